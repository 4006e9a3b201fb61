"""The board for labels or segments: one of them on the bar, and a table of them all."""
