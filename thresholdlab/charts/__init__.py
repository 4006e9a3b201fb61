"""A result in, a Plotly figure out."""

from thresholdlab.charts.assumptions import sensitivity
from thresholdlab.charts.calibration import decision_curve, reliability
from thresholdlab.charts.compare import folds, overlay, overlay_metric, segments
from thresholdlab.charts.curves import distribution, goal, metrics
from thresholdlab.charts.paper import roc_figure
from thresholdlab.charts.tradeoffs import precision_recall, roc

__all__ = [
    "decision_curve",
    "distribution",
    "folds",
    "goal",
    "metrics",
    "overlay",
    "overlay_metric",
    "precision_recall",
    "reliability",
    "roc",
    "roc_figure",
    "segments",
    "sensitivity",
]
