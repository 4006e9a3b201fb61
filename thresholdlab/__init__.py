"""Explore and choose a classifier's decision threshold.

>>> import thresholdlab as tl
>>> curve = tl.sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
>>> tl.best(curve, "f1").threshold
0.3
"""

import lazy_loader

import thresholdlab.board as _board_package  # noqa: F401
from thresholdlab.core.text import Displayed

# `board` is the function. Python binds a subpackage's name only on its first import, which is past.
globals().pop("board", None)

# The public names are in __init__.pyi. Work on arrays should not wait for Arrow or Plotly to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _as_html(result: object) -> str:
    from thresholdlab.report.display import as_html

    return as_html(result)


Displayed.render = _as_html
