import math
import re
from functools import partial

import numpy as np
import pytest
from scipy import stats

import thresholdlab as tl
from tests.oracles import cells, for_seeds, random_sample
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.selection.binomial_tests import cases_needed, fdr_spans
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.selection.guarantee import _sample
from thresholdlab.report.methods import methods


def normal(size, shift=2.5, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(size) < 0.3
    return y, rng.normal(size=size) + shift * y


@for_seeds(24)
def test_rates_against_a_binomial_test_of_every_threshold(seed):
    y, scores, options = random_sample(seed, 900)
    curve = tl.sweep(y, scores, lower_is_positive=options["lower_is_positive"])
    table = curve.table()[1:]
    cases = {
        "specificity>=0.8": (table.fp, table.fp + table.tn, -1),
        "flagged<=0.2": (table.tp + table.fp, 900, -1),
        "recall>=0.8": (table.fn, table.tp + table.fn, 0),
    }
    for require, (errors, size, end) in cases.items():
        certified = table.threshold[stats.binom.cdf(errors, size, 0.2) <= 0.1]
        if certified.empty:
            with pytest.raises(tl.GoalNotMetError):
                tl.guarantee(curve, require, confidence=0.9)
            continue
        # Of those with as few false alarms, the one that catches most.
        equals = certified[table.fp[certified.index] == table.fp[certified.index[end]]]
        assert tl.guarantee(curve, require, confidence=0.9).threshold == equals.iloc[-1]
        best = tl.guarantee(curve, require, confidence=0.9, optimize="f1")
        assert best.threshold == table.threshold[table.f1[certified.index].idxmax()]


@for_seeds(30)
def test_precision_against_a_plain_walk(seed):
    y, scores, options = random_sample(seed, 5000)
    curve = tl.sweep(y, scores, lower_is_positive=options["lower_is_positive"])
    table, rate = curve.table()[1:], (0.1, 0.3, 0.6)[seed // 3 % 3]
    fp, depth = table.fp.to_numpy(), (table.tp + table.fp).to_numpy()
    count = math.floor(math.log2(5000 / cases_needed(rate, 0.05))) + 1
    starts = cases_needed(rate, 0.05 / count) * 2 ** np.arange(count)
    certified = np.zeros(len(table), dtype=bool)
    for start in starts:
        size = np.maximum(depth, start)
        shares = ((starts >= start) & (starts <= size[:, None])).sum(axis=1)
        passes = stats.binom.cdf(fp, size, rate) <= shares * 0.05 / count
        certified |= np.logical_and.accumulate(passes) & (depth >= start)
    keys, found = curve.ranking.keys[1:], np.zeros(len(table), dtype=bool)
    for low, high in fdr_spans(_sample(curve), rate, 0.05):
        found |= (low <= keys) & (keys <= high)
    assert found.tolist() == certified.tolist()


@pytest.mark.once
@pytest.mark.parametrize(
    ("require", "weight", "prevalence"),
    [
        (["precision>=0.6"], 1, None),
        (["precision>=0.334"], 3, None),
        (["precision>=0.28"], 1, 0.1),
        (["fpr<=0.25", "recall>=0.47"], 3, None),
        (["flagged<=0.3"], 1, 0.1),
        (["flagged<=0.3"], 3, None),
    ],
)
def test_bounds_that_tied_scores_just_miss(require, weight, prevalence):
    """Precision is just under its bound at each of 40 tied scores, so every search is tempted."""
    rng, bounds = np.random.default_rng(0), [*map(Constraint.parse, require)]
    positives = np.append(0.001, np.full(40, 0.599 / 40 * 0.5))
    negatives = np.append(0.499, np.full(40, 0.401 / 40 * 0.5))
    share = prevalence or positives.sum() / (positives.sum() + weight * negatives.sum())
    y, scores = np.repeat([1, 0], 41), np.tile(np.arange(41), 2)

    def breaks_a_bound(choose, curve):
        try:
            flagged = np.arange(41) >= choose(curve, require=require).threshold
        except tl.GoalNotMetError:
            return False
        tp = share * positives[flagged].sum() / positives.sum()
        fp = (1 - share) * negatives[flagged].sum() / negatives.sum()
        return not all(bound.is_met(Counts(tp, fp, share - tp, 1 - share - fp)) for bound in bounds)

    weights = np.where(y, 1, weight)
    curves = [
        tl.sweep(y, scores, count=count, sample_weight=weights).with_prevalence(prevalence)
        for count in rng.multinomial(2000, np.append(positives, negatives), size=300)
    ]
    guaranteed, plain = (
        np.mean([breaks_a_bound(choose, curve) for curve in curves])
        for choose in (partial(tl.guarantee, confidence=0.8), partial(tl.best, optimize="recall"))
    )
    # The plain search shows that the temptation is real.
    assert guaranteed <= 0.2 < plain


def test_most_recall_means_on_new_rows():
    curve = tl.sweep([0] * 500 + [1] * 50, range(550))
    assert tl.guarantee(curve, "fpr<=0.01", optimize="tpr") == tl.guarantee(curve, "fpr<=0.01")
    assert tl.guarantee(curve, "fpr<=0.01").fp == 1


def test_one_percent_takes_299_negatives():
    def curve(negatives):
        y = ["ok"] * negatives + ["fraud"] * 5
        return tl.sweep(y, range(len(y)))

    point = tl.guarantee(curve(299), "fpr<=1%")
    assert cells(point) == (5, 0, 0, 299)
    assert point.notes == ("With 95% confidence, FPR ≤ 1% on new data drawn like these rows.",)
    with pytest.raises(tl.GoalNotMetError, match="at least 299 ok, which is 1 more") as error:
        tl.guarantee(curve(298), "fpr<=1%")
    assert error.value.nearest.tp == 5


@pytest.mark.parametrize("require", ["precision>=0.95", ["recall>=0.85", "fpr<=0.12"]])
def test_the_labels_asked_for_would_do(require):
    y, scores = normal(150)
    with pytest.raises(tl.GoalNotMetError, match="more labels") as error:
        tl.guarantee(tl.sweep(y, scores), require)
    more = int(re.search(r"about ([\d,]+)", str(error.value))[1].replace(",", ""))
    times = 1 + more / 150
    tl.guarantee(tl.sweep(y, scores, count=np.full(150, math.ceil(1.1 * times))), require)
    with pytest.raises(tl.GoalNotMetError):
        tl.guarantee(tl.sweep(y, scores, count=np.full(150, max(1, int(0.8 * times)))), require)


def test_goals_out_of_reach():
    with pytest.raises(tl.GoalNotMetError, match="No threshold gives precision"):
        tl.guarantee(tl.sweep([1, 0], [0.2, 0.8]), "precision>=0.9")
    piled = tl.sweep([0, 0, 1], [0, 1, 1], count=[900, 100, 50])
    with pytest.raises(tl.GoalNotMetError, match="would not help"):
        tl.guarantee(piled, "fpr<=0.05")
    with pytest.raises(tl.GoalNotMetError, match="No number of labels"):
        tl.guarantee(piled, "recall>=1")


def test_weights():
    y, scores = normal(2000)
    plain, by_class = tl.sweep(y, scores), tl.sweep(y, scores, sample_weight=np.where(y, 1, 10))
    for curve in (by_class, plain.with_prevalence(0.04)):
        for require in ("fpr<=0.02", "recall>=0.9"):
            assert tl.guarantee(curve, require).threshold == tl.guarantee(plain, require).threshold
        point = tl.guarantee(curve, "precision>=0.5")
        assert 0.5 < point["precision"] < 0.75


def stratified(size=20_000):
    """All the scores above 1.5, and one in 50 of the rest."""
    y, scores = normal(size)
    return y, scores, np.where(scores > 1.5, 1, 50 * (np.arange(size) % 50 == 0))


def test_uneven_weights_get_a_guarantee_that_says_it_is_approximate():
    y, scores, weights = stratified()
    rows = {"label": y, "score": scores, "w": weights}
    record = tl.decide(tl.read_scores(rows, weight="w"), require="recall>=0.9", confidence=0.95)
    assert "approximate, because the weights vary" in " ".join(record.notes)
    assert "so the guarantee is approximate" in methods(record)
    assert stats.norm.sf(record.threshold, 2.5) >= 0.9
    labels = tl.sweep_labels(np.c_[y, y], np.c_[scores, scores], sample_weight=weights)
    assert "weights vary" in " ".join(tl.guarantee(labels, "fpr<=0.05").notes)


@pytest.mark.parametrize("require", ["recall>=0.9", "fpr<=0.02", "precision>=0.9", "npv>=0.9"])
def test_uneven_weights_count_by_neither_their_scale_nor_the_direction(require):
    y, scores, weights = stratified()
    found = tl.guarantee(tl.sweep(y, scores, sample_weight=weights), require)
    other = tl.sweep(
        y[::-1], -scores[::-1], sample_weight=weights[::-1] / 64, lower_is_positive=True
    )
    assert tl.guarantee(other, require).threshold == -found.threshold


def test_a_few_heavy_cases_without_an_error_do_not_vouch_for_their_stratum():
    """Five negatives stand for a fifth of them, and all five happen to pass."""
    y, scores = np.arange(4105) < 100, np.r_[np.full(100, 3), np.linspace(-3, 1, 4000), [-1] * 5]
    weights = np.r_[np.ones(4100), [200] * 5]
    with pytest.raises(tl.GoalNotMetError):
        tl.guarantee(tl.sweep(y, scores, sample_weight=weights), "fpr<=0.1")
    assert tl.intervals(tl.sweep(y, scores, sample_weight=weights), 2)["fpr"].high > 0.1


def test_a_stratum_that_shows_no_positive_may_still_hold_some():
    y, scores, weights = stratified(2000)
    weights[y & (weights > 1)] = 0
    curve = tl.sweep(y, scores, sample_weight=weights)
    assert curve.at(1.5)["recall"] == 1
    with pytest.raises(tl.GoalNotMetError, match="more labels"):
        tl.guarantee(curve, "recall>=0.9")


def test_joint_bounds_share_the_risk_and_repeats_do_not():
    curve = tl.sweep(*normal(2000))
    joint = tl.guarantee(curve, ["fpr<=0.2", "recall>=0.7"])
    assert joint.threshold == tl.guarantee(curve, "fpr<=0.2", confidence=0.975).threshold
    assert tl.guarantee(curve, ["specificity>=0.5", "fpr<=0.2"]) == tl.guarantee(curve, "fpr<=0.2")


@pytest.mark.parametrize("require", ["f1>=0.5", "fpr>=0.1", "recall<=0.5", "recall>=0", []])
def test_what_cannot_be_guaranteed_is_refused(require):
    with pytest.raises(tl.InputError):
        tl.guarantee(tl.sweep(*normal(500)), require)
