"""Guesses at the roles that the user did not give, and the questions where two are plausible."""
