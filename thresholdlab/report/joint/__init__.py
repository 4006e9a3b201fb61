"""A threshold for each label or segment, in words, tables and a report."""
