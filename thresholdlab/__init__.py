"""Explore and choose a classifier's decision threshold.

>>> import thresholdlab as tl
>>> curve = tl.sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
>>> tl.best(curve, "f1").threshold
0.3
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from thresholdlab.core.calibration.recalibration import recalibrate
from thresholdlab.core.calibration.reliability import calibration, net_benefit
from thresholdlab.core.comparison.models import compare_models, flips, partial_auc
from thresholdlab.core.comparison.out_of_fold import out_of_fold
from thresholdlab.core.comparison.segments import by_segment
from thresholdlab.core.comparison.validation import by_fold, by_split, held_out
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import METRICS, metric
from thresholdlab.core.curve.point import Point
from thresholdlab.core.curve.sweep import sweep
from thresholdlab.core.errors import InputError
from thresholdlab.core.multiclass.priors import adjust_priors, estimate_priors
from thresholdlab.core.multiclass.scorecard import scorecard
from thresholdlab.core.selection.exact import best
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.core.selection.guarantee import guarantee
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.selection.sensitivity import cost_sensitivity, prevalence_sensitivity
from thresholdlab.core.selection.stable import recommend
from thresholdlab.core.selection.zones import Zones, best_zones, target_zones, zones
from thresholdlab.core.uncertainty.bootstrap import Bootstrap, bootstrap
from thresholdlab.core.uncertainty.delong import auc_interval, compare_auc, compare_curves
from thresholdlab.core.uncertainty.intervals import Interval, caution, intervals

if TYPE_CHECKING:
    from thresholdlab import charts
    from thresholdlab.decision.apply import apply
    from thresholdlab.decision.check import check
    from thresholdlab.decision.decide import decide
    from thresholdlab.decision.record import Record
    from thresholdlab.decision.storage import read_record
    from thresholdlab.io.engines.frames import sweep_frame
    from thresholdlab.io.scores import read_scores
    from thresholdlab.report.code import snippets
    from thresholdlab.report.page import html_report

# Work on arrays should not wait for Arrow or Plotly to load.
_ON_FIRST_USE = {
    "Record": "decision.record",
    "apply": "decision.apply",
    "check": "decision.check",
    "decide": "decision.decide",
    "html_report": "report.page",
    "read_record": "decision.storage",
    "read_scores": "io.scores",
    "snippets": "report.code",
    "sweep_frame": "io.engines.frames",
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
