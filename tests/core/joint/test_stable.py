import numpy as np
import pytest
from scipy import stats

import thresholdlab as tl
from benchmarks import labels
from benchmarks.families import HELD_OUT
from tests.core.joint.test_exact import brute_force, labelled, random_goal
from tests.oracles import counts_at, for_seeds


@for_seeds(80)
def test_it_meets_the_goal_on_these_rows_or_refuses_as_best_does(seed):
    y, scores = labelled(seed, 40, 2 + seed % 5)
    key, average, require = random_goal(np.random.default_rng(seed))
    is_lower = seed % 3 == 0
    scores = -scores if is_lower else scores
    curves = tl.sweep_labels(y, scores, lower_is_positive=is_lower)
    try:
        tl.best(curves, key, average=average, require=require)
    except tl.GoalNotMetError:
        with pytest.raises(tl.GoalNotMetError):
            tl.recommend(curves, key, average=average, require=require)
        return
    found = tl.recommend(curves, key, average=average, require=require)
    columns = zip(y.T, scores.T, found.thresholds, strict=True)
    cells = [counts_at(*column, lower_is_positive=is_lower) for column in columns]
    assert brute_force([cells], key, average, require) == pytest.approx(found[key])


def test_a_common_rescaling_and_the_order_of_labels_do_not_matter():
    y, scores = labelled(0, 300, 8)
    expected = tl.recommend(tl.sweep_labels(y, scores)).counts.flagged
    found = tl.recommend(tl.sweep_labels(y[::-1, ::-1], np.exp(scores)[::-1, ::-1]))
    assert found.counts.flagged[::-1].tolist() == expected.tolist()


def test_rare_labels_gain_from_labels_like_them():
    ratios = [labels.advantage(lambda _, f=f: labels.alike(f), 2) for f in HELD_OUT]
    assert (stats.gmean(ratios)[:2] >= [4, 1.5]).all()


def test_unrelated_labels_lose_nothing():
    assert (labels.advantage(labels.unrelated, 8)[:2] >= 1).all()
