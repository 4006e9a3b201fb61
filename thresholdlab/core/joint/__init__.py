"""Several curves, such as labels or segments, with a threshold each under one goal."""
