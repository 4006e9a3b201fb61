"""The dashboard: shell, visitor state, shared widgets and the live board."""
