"""The imbalance lab: its settings and link, its lessons, and the parts of its page."""
