"""The controls in which a goal is stated. Each change lets the plan place the threshold again."""

from thresholdlab.ui.goal.constraints import constraint_controls
from thresholdlab.ui.goal.controls import goal_controls
from thresholdlab.ui.goal.method import method_controls
from thresholdlab.ui.goal.objective import cost_panel, metric_controls

__all__ = [
    "constraint_controls",
    "cost_panel",
    "goal_controls",
    "method_controls",
    "metric_controls",
]
