"""Explore and choose a classifier's decision threshold.

>>> import thresholdlab as tl
>>> curve = tl.sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
>>> tl.best(curve, "f1").threshold
0.3
"""

from typing import TYPE_CHECKING, Any

from thresholdlab.core.bootstrap import Bootstrap, bootstrap
from thresholdlab.core.curve import Curve
from thresholdlab.core.delong import auc_interval, compare_auc, compare_curves
from thresholdlab.core.errors import GoalNotMetError, InputError
from thresholdlab.core.guarantee import guarantee
from thresholdlab.core.intervals import Interval, caution, intervals
from thresholdlab.core.metrics import METRICS, metric
from thresholdlab.core.multiclass import scorecard
from thresholdlab.core.point import Point
from thresholdlab.core.priors import adjust_priors, estimate_priors
from thresholdlab.core.recommend import recommend
from thresholdlab.core.selection import best
from thresholdlab.core.sensitivity import cost_sensitivity, prevalence_sensitivity
from thresholdlab.core.sweep import sweep
from thresholdlab.core.zones import Zones, best_zones, target_zones, zones

if TYPE_CHECKING:
    from thresholdlab.io.scores import read_scores

__all__ = [
    "METRICS",
    "Bootstrap",
    "Curve",
    "GoalNotMetError",
    "InputError",
    "Interval",
    "Point",
    "Zones",
    "adjust_priors",
    "auc_interval",
    "best",
    "best_zones",
    "bootstrap",
    "caution",
    "compare_auc",
    "compare_curves",
    "cost_sensitivity",
    "estimate_priors",
    "guarantee",
    "intervals",
    "metric",
    "prevalence_sensitivity",
    "read_scores",
    "recommend",
    "scorecard",
    "sweep",
    "target_zones",
    "zones",
]


def __getattr__(name: str) -> Any:
    """The reader loads on first use, so that work on arrays does not wait for Arrow."""
    if name == "read_scores":
        from thresholdlab.io.scores import read_scores

        return read_scores
    raise AttributeError(f"module 'thresholdlab' has no attribute {name!r}")
