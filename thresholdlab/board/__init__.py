"""The live board: everything on it follows the threshold while it is dragged."""
