"""Files in which a case can have several labels, each with its own score."""
