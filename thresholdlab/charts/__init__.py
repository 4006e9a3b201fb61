"""A result in, a Plotly figure out."""

from thresholdlab.charts.assumptions import sensitivity
from thresholdlab.charts.curves import distribution, goal, metrics, precision_recall, roc

__all__ = ["distribution", "goal", "metrics", "precision_recall", "roc", "sensitivity"]
