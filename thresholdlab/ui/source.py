from thresholdlab.ui.workspace import Source

__all__ = ["Source"]
