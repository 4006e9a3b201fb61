"""Calibration: whether scores are probabilities, how to make them so, and their net benefit."""

from thresholdlab.core.calibration.reliability import not_probabilities
from thresholdlab.ui.compare import calibration
from thresholdlab.ui.compare.controls import tabs
from thresholdlab.ui.visitor import visitor
from thresholdlab.ui.widgets import notice

study = calibration.choose_study(visitor())
sections = {
    "Reliability": lambda: calibration.reliability_tab(study),
    "Recalibrate": lambda: calibration.recalibration_tab(visitor(), study),
    "Decision curve": lambda: calibration.decision_tab(visitor(), study),
}
if reason := not_probabilities(study.curve):
    notice(reason)
    del sections["Reliability"]
tabs(f"calibration-{len(sections)}", sections)
