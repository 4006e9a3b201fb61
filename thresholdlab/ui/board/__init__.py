"""The live board: everything on it follows the threshold while it is dragged."""

from thresholdlab.ui.board.component import GOALS, LINES, TILES, View, board
from thresholdlab.ui.board.panels import Plane

__all__ = ["GOALS", "LINES", "TILES", "Plane", "View", "board"]
