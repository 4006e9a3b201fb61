"""Explore and choose a classifier's decision threshold.

>>> import thresholdlab as tl
>>> curve = tl.sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
>>> tl.best(curve, "f1").threshold
0.3
"""

from thresholdlab.core.curve import Curve
from thresholdlab.core.errors import GoalNotMetError, InputError
from thresholdlab.core.metrics import METRICS, metric
from thresholdlab.core.point import Point
from thresholdlab.core.recommend import recommend
from thresholdlab.core.selection import best
from thresholdlab.core.sweep import sweep

__all__ = [
    "METRICS",
    "Curve",
    "GoalNotMetError",
    "InputError",
    "Point",
    "best",
    "metric",
    "recommend",
    "sweep",
]
