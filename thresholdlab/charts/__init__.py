"""A result in, a Plotly figure out."""

from thresholdlab.charts.curves import distribution, goal, metrics, precision_recall, roc

__all__ = ["distribution", "goal", "metrics", "precision_recall", "roc"]
