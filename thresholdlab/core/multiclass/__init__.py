"""A probability for each of many classes."""
