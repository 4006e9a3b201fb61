from thresholdlab.ui.workspace import Workspace as Visitor, workspace as visitor

__all__ = ["Visitor", "visitor"]
