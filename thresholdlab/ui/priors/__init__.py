"""The parts of the Class priors page."""
