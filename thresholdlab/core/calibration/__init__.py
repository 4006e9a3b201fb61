"""Whether scores are probabilities, and how to make them so."""
