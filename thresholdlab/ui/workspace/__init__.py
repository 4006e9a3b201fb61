"""One workspace a visitor: what it holds, where it is kept, and the address that carries it."""

from thresholdlab.ui.workspace.current import keep_in_step, workspace, write_address
from thresholdlab.ui.workspace.samples import SAMPLES
from thresholdlab.ui.workspace.source import Source
from thresholdlab.ui.workspace.state import Workspace

__all__ = ["SAMPLES", "Source", "Workspace", "keep_in_step", "workspace", "write_address"]
