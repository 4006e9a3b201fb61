"""Which parts a board has."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from thresholdlab.board.choice import F_BETA
from thresholdlab.board.content import PRIOR_ADJUSTED
from thresholdlab.board.panels import Panel, Plane
from thresholdlab.board.table import Column
from thresholdlab.charts.stops import Stops
from thresholdlab.core.arrays import Floats
from thresholdlab.core.terms import CLINICAL_KEYS, is_clinical

TILES = ("precision", "recall", F_BETA, "fpr", "accuracy", PRIOR_ADJUSTED, "mcc", "flagged")
LINES = ("precision", "recall", F_BETA)


def usual_tiles() -> tuple[str, ...]:
    return (*CLINICAL_KEYS, "youden", "accuracy") if is_clinical() else TILES


def usual_lines() -> tuple[str, ...]:
    return CLINICAL_KEYS[:3] if is_clinical() else LINES


@dataclass(frozen=True, kw_only=True)
class View:
    """The scores by class and the matrix are always there. Two bars bring tiles of their own."""

    panels: tuple[str, ...] = ("metrics", "roc", "precision_recall")
    """Any of these and "goal"."""
    lines: tuple[str, ...] = field(default_factory=usual_lines)
    tiles: tuple[str, ...] = field(default_factory=usual_tiles)
    scale: str = "auto"
    plane: Plane | None = None
    has_goal_controls: bool = True
    controls: tuple[str, ...] = ("beta", "prior", "goal", "best")
    """Which of the goal's controls stand beside the threshold."""
    lists_rows: bool = False
    arrangement: str = ""
    """A layout in board.css."""
    own_panels: Callable[[Stops], list[Panel]] | None = None
    """Makes all the panels, in place of the usual ones."""
    own_columns: Callable[[Floats], dict[str, Column]] | None = None
    """Makes what those panels or a table of labels look up, for each of some thresholds."""
    subject: str = ""
    """Which of several labels or segments the threshold is for."""

    def shows(self, control: str) -> bool:
        return self.has_goal_controls and control in self.controls
