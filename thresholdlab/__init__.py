"""Explore and choose a classifier's decision threshold.

>>> import thresholdlab as tl
>>> curve = tl.sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
>>> tl.best(curve, "f1").threshold
0.3
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from thresholdlab.core.bootstrap import Bootstrap, bootstrap
from thresholdlab.core.calibration import calibration, net_benefit
from thresholdlab.core.comparison import compare_models, flips, partial_auc
from thresholdlab.core.curve import Curve
from thresholdlab.core.delong import auc_interval, compare_auc, compare_curves
from thresholdlab.core.errors import GoalNotMetError, InputError
from thresholdlab.core.folding import out_of_fold
from thresholdlab.core.guarantee import guarantee
from thresholdlab.core.intervals import Interval, caution, intervals
from thresholdlab.core.metrics import METRICS, metric
from thresholdlab.core.multiclass import scorecard
from thresholdlab.core.plan import Plan
from thresholdlab.core.point import Point
from thresholdlab.core.priors import adjust_priors, estimate_priors
from thresholdlab.core.recalibration import recalibrate
from thresholdlab.core.recommend import recommend
from thresholdlab.core.segments import by_segment
from thresholdlab.core.selection import best
from thresholdlab.core.sensitivity import cost_sensitivity, prevalence_sensitivity
from thresholdlab.core.sweep import sweep
from thresholdlab.core.validation import by_fold, by_split, held_out
from thresholdlab.core.zones import Zones, best_zones, target_zones, zones

if TYPE_CHECKING:
    from thresholdlab import charts
    from thresholdlab.io.decision import decide
    from thresholdlab.io.frames import sweep_frame
    from thresholdlab.io.monitor import apply, check
    from thresholdlab.io.record import Record, read_record
    from thresholdlab.io.scores import read_scores
    from thresholdlab.report.code import snippets
    from thresholdlab.report.page import html_report

# Work on arrays should not wait for Arrow or Plotly to load.
_ON_FIRST_USE = {
    "Record": "io.record",
    "apply": "io.monitor",
    "check": "io.monitor",
    "decide": "io.decision",
    "html_report": "report.page",
    "read_record": "io.record",
    "read_scores": "io.scores",
    "snippets": "report.code",
    "sweep_frame": "io.frames",
}

__all__ = [
    "METRICS",
    "Bootstrap",
    "Curve",
    "GoalNotMetError",
    "InputError",
    "Interval",
    "Plan",
    "Point",
    "Record",
    "Zones",
    "adjust_priors",
    "apply",
    "auc_interval",
    "best",
    "best_zones",
    "bootstrap",
    "by_fold",
    "by_segment",
    "by_split",
    "calibration",
    "caution",
    "charts",
    "check",
    "compare_auc",
    "compare_curves",
    "compare_models",
    "cost_sensitivity",
    "decide",
    "estimate_priors",
    "flips",
    "guarantee",
    "held_out",
    "html_report",
    "intervals",
    "metric",
    "net_benefit",
    "out_of_fold",
    "partial_auc",
    "prevalence_sensitivity",
    "read_record",
    "read_scores",
    "recalibrate",
    "recommend",
    "scorecard",
    "snippets",
    "sweep",
    "sweep_frame",
    "target_zones",
    "zones",
]


def __getattr__(name: str) -> Any:
    if name == "charts":
        return import_module("thresholdlab.charts")
    if name in _ON_FIRST_USE:
        return getattr(import_module(f"thresholdlab.{_ON_FIRST_USE[name]}"), name)
    raise AttributeError(f"module 'thresholdlab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
