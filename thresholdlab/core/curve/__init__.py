"""Counts by score, the metrics that follow from them, and thresholds as decimals."""
