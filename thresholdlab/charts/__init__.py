"""A result in, a Plotly figure out."""

from thresholdlab.charts.calibration import decision_curve, reliability
from thresholdlab.charts.compare import folds, overlay, overlay_metric, segments, sensitivity
from thresholdlab.charts.curves import distribution, goal, metrics
from thresholdlab.charts.tradeoffs import precision_recall, roc, roc_figure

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
