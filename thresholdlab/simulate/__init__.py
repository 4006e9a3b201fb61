"""Gaussian data, models fitted on it, and its closed-form truth."""
