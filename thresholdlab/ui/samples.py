from thresholdlab.ui.workspace.samples import DATA, SAMPLES

__all__ = ["DATA", "SAMPLES"]
