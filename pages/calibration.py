"""Calibration: whether scores are probabilities, how to make them so, and their net benefit."""

from thresholdlab.core.calibration.reliability import not_probabilities
from thresholdlab.core.curve.vocabulary import setting
from thresholdlab.ui import calibration
from thresholdlab.ui.calibration import choose_study, show_recalibration_in_use
from thresholdlab.ui.compare import tabs
from thresholdlab.ui.widgets import notice, say
from thresholdlab.ui.workspace import workspace

space = workspace()
show_recalibration_in_use(space)
if study := choose_study(space):
    sections = {
        "Reliability": lambda: calibration.reliability_tab(study),
        "Recalibrate": lambda: calibration.recalibration_tab(space, study),
        "Decision curve": lambda: calibration.decision_tab(space, study),
    }
    if reason := not_probabilities(study.curve):
        notice(reason)
        del sections["Reliability"]
    if use := setting(study.curve.prevalence, None):
        say(f"{use}rates, losses and net benefit are all rescaled to it.", "small")
    tabs(f"calibration-{len(sections)}", sections)
