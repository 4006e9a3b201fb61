"""Readings of a table, and the one question."""
