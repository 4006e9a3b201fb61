import numpy as np
import pytest
from scipy import stats

import thresholdlab as tl


def labels(seed, rows=400, width=8):
    rng = np.random.default_rng(seed)
    y = rng.random((rows, width)) < 0.4
    return y, rng.normal(2.0 * y)


@pytest.mark.parametrize(
    ("require", "holds"),
    [
        ("fpr<=0.1", lambda t: stats.norm.sf(t) <= 0.1),
        ("each recall>=0.8", lambda t: stats.norm.sf(t - 2) >= 0.8),
    ],
)
def test_it_holds_for_all_labels_at_once(require, holds):
    samples = (tl.sweep_labels(*labels(seed)) for seed in range(150))
    found = [tl.guarantee(curves, require, confidence=0.8) for curves in samples]
    # Each label's own guarantee would hold for all eight about a fifth of the time.
    assert 0.78 <= np.mean([holds(each.thresholds).all() for each in found]) <= 0.95
    assert all(holds(each.shared.thresholds).all() for each in found)


def test_labels_with_too_few_cases_are_named():
    y, scores = labels(0, width=3)
    y[10:, 1] = y[:, 2] = False
    curves = tl.sweep_labels(y, scores, names=["common", "rare", "absent"])
    with pytest.raises(tl.GoalNotMetError, match=r"because of 'rare' and 'absent'.* at least 39 "):
        tl.guarantee(curves, "recall>=0.9")
    found = tl.guarantee(curves, "fpr<=0.1")
    assert found.thresholds[2] == found.shared.thresholds[0] == found.thresholds.max()
    assert (found.counts["fpr"] < 0.1).all()


@pytest.mark.parametrize("require", ["micro fpr<=0.1", "f1>=0.5", []])
def test_what_cannot_be_guaranteed_is_refused(require):
    with pytest.raises(tl.InputError, match="guarantee"):
        tl.guarantee(tl.sweep_labels(*labels(0)), require)
