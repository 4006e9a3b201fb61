"""From one curve and each row's segment to a curve for each segment."""

from __future__ import annotations

from collections.abc import Iterable

from thresholdlab.core.comparison.parts import Grouping, Parts
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.joint.curves import Curves


def sweep_segments(curve: Curve, segments: Grouping, *, untuned: Iterable[str] = ()) -> Curves:
    """Split a curve by segment, so that each can have a threshold of its own under one goal.

    Parameters
    ----------
    curve : Curve, Scores, data frame or path
        The labels and scores. Its weights, costs and prevalence carry over.
    segments : array-like
        Each row's segment, such as its market.
    untuned : list of str, optional
        Segments that keep the shared threshold, such as that of the rows with none. They count in
        the summed counts, but not in macro averages, and no bound on each segment binds them.

    Returns
    -------
    Curves
        A curve for each segment, in sorted order, whose counts add up to the whole's. `best`,
        `recommend` and `guarantee` take it, and judge the summed counts by default.

    Examples
    --------
    >>> from thresholdlab import best, sweep
    >>> curve = sweep([0, 1, 1, 0, 0, 1], [1, 2, 3, 4, 5, 6])
    >>> found = best(sweep_segments(curve, ["EU"] * 3 + ["US"] * 3), "cost")
    >>> found.thresholds.tolist(), found["cost"], found.shared["cost"]
    ([2.0, 6.0], 0.0, 2.0)
    """
    parts = Parts(curve, segments, "segments")
    by_name = dict(zip(parts.names, parts.shares(), strict=True))
    return Curves(by_name, curve, parts.codes, tuple(untuned))
