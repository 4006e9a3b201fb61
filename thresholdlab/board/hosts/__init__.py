"""The board outside the dashboard: in a notebook, and as a file."""
