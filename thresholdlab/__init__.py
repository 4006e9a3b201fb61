"""Explore and choose a classifier's decision threshold.

>>> import thresholdlab as tl
>>> curve = tl.sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
>>> tl.best(curve, "f1").threshold
0.3
"""

import lazy_loader

# The public names are in __init__.pyi. Work on arrays should not wait for Arrow or Plotly to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
