"""A threshold for each curve that is expected to do best on new rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import AMOUNTS
from thresholdlab.core.joint.curves import Curves, Points
from thresholdlab.core.joint.exact import Candidates, best_of, exact_candidates
from thresholdlab.core.joint.totals import JointGoal
from thresholdlab.core.selection.goals import Requirements
from thresholdlab.core.selection.stable import are_separable, gains_and_losses, smoothed_counts

# The candidates that the curves share out, and the fewest for each class of a curve.
_CANDIDATES, _FEWEST = 10_000, 64


def recommend_each(
    curves: Curves,
    optimize: str = "f1",
    *,
    require: Requirements = (),
    average: str | None = None,
    seed: int = 0,
) -> Points:
    """The thresholds with the best total of smoothed counts, of those that meet the constraints.

    The curves are smoothed together, so one with few cases borrows from those that it is like.
    """
    joint = JointGoal.parse(curves, optimize, require, average)
    exact = best_of(joint, exact_candidates(joint))
    cells = set(joint.goal.metric.cells)
    if (cells <= {"tp", "fn"} or cells <= {"fp", "tn"}) and not joint.on_totals:
        return exact  # a one-sided metric goes to each curve's limit, which leaves nothing to weigh

    each, is_tuned = list(curves.values()), curves.is_tuned
    exact_keys = curves.first.oriented(exact.thresholds)
    keys = _spread_keys(each, exact_keys)
    gains, losses = gains_and_losses(each, keys, joint.goal)
    is_smoothed = is_tuned & gains.by_step.any(axis=1) & losses.by_step.any(axis=1)
    if are_separable(gains, losses)[is_smoothed].all():
        return exact
    starts = np.count_nonzero(keys > exact_keys[:, None], axis=1)
    smoothed, is_credible = smoothed_counts(
        gains[is_smoothed], losses[is_smoothed], keys[is_smoothed], starts[is_smoothed]
    )
    is_offered = np.zeros(keys.shape, dtype=bool)
    is_offered[is_smoothed] = is_credible
    is_offered[np.arange(len(curves)), starts] = True

    real = Candidates.of(curves, list(keys))
    expected = {}
    for name in ("cost",) if joint.goal.metric.key == "cost" else AMOUNTS:
        values = getattr(real.counts, name).astype(np.float64).reshape(keys.shape)
        values[is_smoothed] = getattr(smoothed, name)
        expected[name] = values.ravel()
    judged = replace(real, expected=replace(real.counts, **expected), is_offered=is_offered.ravel())
    return best_of(joint, judged)


def _spread_keys(curves: list[Curve], exact_keys: Floats) -> Floats:
    """A row a curve: its exact optimum, and keys that lie closer towards each class's ends."""
    from scipy.special import ndtr

    width = max(_FEWEST, _CANDIDATES // len(curves))
    sizes = np.array([[len(each.positives.keys), len(each.negatives.keys)] for each in curves])
    reach = np.sqrt(2 * np.log(sizes + 1.0))
    shares = ndtr(reach[..., None] * np.linspace(-1, 1, width))
    shares[..., 0], shares[..., -1] = 0, 1
    places = np.rint(shares * (sizes[..., None] - 1)).astype(np.intp)
    keys = np.full((len(curves), 2 * width + 2), np.inf)
    keys[:, -1] = exact_keys
    for row, curve, (first, second) in zip(keys, curves, places, strict=True):
        if len(curve.positives.keys) and len(curve.negatives.keys):
            row[:width] = curve.positives.keys[first]
            row[width:-2] = curve.negatives.keys[second]
    keys.sort(axis=1)
    return keys[:, ::-1].copy()
