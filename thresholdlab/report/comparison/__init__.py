"""Comparisons as sections of plain text, for the terminal and the page."""
