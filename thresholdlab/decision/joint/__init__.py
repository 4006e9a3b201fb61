"""A threshold for each label or segment, as one rule and one record."""
