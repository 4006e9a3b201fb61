"""A threshold's results on subsets of rows, and models side by side."""
