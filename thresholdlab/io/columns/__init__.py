"""The roles of a table's columns, and the questions about them."""
