"""Calibration: whether scores are honest chances, how to make them so, and their net benefit."""

from thresholdlab.core.calibration.reliability import not_probabilities
from thresholdlab.ui.compare.calibration import (
    choose_subject,
    decision_tab,
    recalibration_tab,
    reliability_tab,
)
from thresholdlab.ui.compare.lineup import tabs
from thresholdlab.ui.visitor import visitor
from thresholdlab.ui.widgets import notice

subject = choose_subject(visitor())
sections = {
    "Reliability": lambda: reliability_tab(subject),
    "Recalibrate": lambda: recalibration_tab(visitor(), subject),
    "Decision curve": lambda: decision_tab(visitor(), subject),
}
if reason := not_probabilities(subject.curve):
    notice(reason)
    del sections["Reliability"]
tabs(f"calibration-{len(sections)}", sections)
