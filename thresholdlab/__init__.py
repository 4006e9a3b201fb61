"""Explore and choose a classifier's decision threshold.

>>> import thresholdlab as tl
>>> curve = tl.sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
>>> tl.best(curve, "f1").threshold
0.3
"""

from typing import TYPE_CHECKING, Any

from thresholdlab.core.curve import Curve
from thresholdlab.core.errors import GoalNotMetError, InputError
from thresholdlab.core.metrics import METRICS, metric
from thresholdlab.core.point import Point
from thresholdlab.core.recommend import recommend
from thresholdlab.core.selection import best
from thresholdlab.core.sweep import sweep

if TYPE_CHECKING:
    from thresholdlab.io.scores import read_scores

__all__ = [
    "METRICS",
    "Curve",
    "GoalNotMetError",
    "InputError",
    "Point",
    "best",
    "metric",
    "read_scores",
    "recommend",
    "sweep",
]


def __getattr__(name: str) -> Any:
    """The reader loads on first use, so that work on arrays does not wait for Arrow."""
    if name == "read_scores":
        from thresholdlab.io.scores import read_scores

        return read_scores
    raise AttributeError(f"module 'thresholdlab' has no attribute {name!r}")
