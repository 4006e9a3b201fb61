"""A plan on labels and segments: exactly, stably and with a guarantee."""

import itertools
import pickle

import numpy as np
import pytest
from scipy import stats

import thresholdlab as tl
from benchmarks import labels
from benchmarks.families import HELD_OUT
from tests.core.selection.test_totals import brute_force, labelled, random_goal
from tests.oracles import counts_at, for_seeds


def markets(seed, rows):
    rng = np.random.default_rng(seed)
    market, y = np.arange(rows) % 3, rng.random(rows) < 0.3
    y[:6] = [True] * 3 + [False] * 3
    scores = rng.normal(1.5 * y + market).round(1 if seed % 2 else 3)
    return y, scores, market, rng.lognormal(1, 1, rows)


@pytest.mark.parametrize("require", ["flagged<=0.3", "each recall>=0.6", "flagged_count<=5"])
@for_seeds(12)
def test_least_cost_by_row_is_the_best_of_all_combinations(seed, require):
    y, scores, market, amounts = markets(seed, 15)
    weights = np.random.default_rng(seed).uniform(0.5, 2, 15) if seed % 3 else np.ones(15)
    curve = tl.sweep(y, scores, pos_label=True, sample_weight=weights)
    curve = curve.with_costs(tp=1, fp=1, fn=amounts)
    if seed % 4 == 0:
        curve = curve.with_prevalence(0.1)
        by_class = np.where(y, 0.1 / weights[y].sum(), 0.9 / weights[~y].sum())
        weights = weights * by_class * weights.sum()

    def cost(thresholds):
        flagged = scores >= np.asarray(thresholds)[market]
        recalls = np.bincount(market, weights * y * flagged) / np.bincount(market, weights * y)
        is_met = {
            "flagged<=0.3": np.average(flagged, weights=weights) <= 0.3,
            "each recall>=0.6": recalls.min() >= 0.6,
            "flagged_count<=5": weights @ flagged <= 5,
        }
        return weights @ np.where(flagged, 1, y * amounts) if is_met[require] else np.inf

    found = tl.best(tl.sweep_segments(curve, market), "cost", require=require)
    options = [[*scores[market == each], np.inf] for each in range(3)]
    least = min(map(cost, itertools.product(*options)))
    assert [found["cost"], cost(found.thresholds)] == pytest.approx([least, least])
    shared = min(cost([each] * 3) for each in [*scores, np.inf])
    assert cost(found.shared.thresholds) == pytest.approx(shared)


def test_a_plan_prices_segments_as_it_does_the_whole():
    y, scores, market, _ = markets(0, 600)
    curve, plan = tl.sweep(y, scores), tl.Plan(cost_fn=20, prevalence=0.02, require=["flagged<=5%"])
    found = tl.choose_each(tl.sweep_segments(curve, market), plan)
    alone = plan.choose(plan.apply(curve)).flag
    assert found.summed.positives == pytest.approx(12)
    assert found.shared.thresholds[0] == alone.threshold
    assert found["cost"] < found.shared["cost"] == pytest.approx(alone["cost"])


@pytest.mark.parametrize("pick", [tl.best, tl.recommend])
def test_a_segment_with_no_positives_gets_the_shared_threshold_within_its_own_bounds(pick):
    curve = tl.sweep([0, 0, 1, 1, 0, 0, 0, 0], [1, 2, 3, 4, 1, 2, 5, 6])
    curves = tl.sweep_segments(curve, list("aaaabbbb"))
    assert pick(curves).thresholds.tolist() == [3, 3]
    bounded = pick(curves, require=["each fpr<=0.25", "each recall>=0.9"])
    assert bounded.counts["fpr"].tolist() == [0, 0.25]
    assert "'b' cannot be tuned" in bounded.notes[0]


def test_labels_take_constant_costs_and_no_prevalence():
    curves = tl.sweep_labels([[1, 0], [0, 1], [1, 1]], [[0.8, 0.1], [0.6, 0.3], [0.5, 0.2]])
    assert tl.choose_each(curves, tl.Plan(cost_fn=5)).thresholds.tolist() == [0.5, 0.2]
    assert tl.choose_each(curves, tl.Plan(cost_fp=5)).thresholds.tolist() == [0.8, 0.2]
    refused = {"prevalence": 0.1}, {"cost_fn": "amount"}, {"capacity": 2}
    for options, message in zip(refused, ["prevalence", "is no number", "review"], strict=True):
        with pytest.raises(tl.InputError, match=message):
            tl.choose_each(curves, tl.Plan(**options))


@pytest.mark.parametrize("options", [{}, {"method": "stable"}, {"confidence": 0.9}])
def test_an_untuned_segment_keeps_the_shared_threshold(options):
    y, scores, market, _ = markets(0, 900)
    curves = tl.sweep_segments(tl.sweep(y, scores), market, untuned=["0"])
    found = tl.compare_rules(curves, tl.Plan(cost_fn=2, require=["each recall>=0.7"], **options))
    points = pickle.loads(pickle.dumps(found)).each.points
    assert points.thresholds[0] == points.shared.thresholds[0] != points.thresholds[2]
    assert points.counts["recall"][0] < 0.7 <= points.counts["recall"][1:].min()
    assert points["tp"] == np.sum(y & (scores >= points.thresholds[market]))
    assert not found.notes


@for_seeds(80)
def test_stable_thresholds_meet_the_goal_on_these_rows_or_refuse_as_best_does(seed):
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


@pytest.mark.once
def test_rare_labels_gain_from_labels_like_them():
    ratios = [labels.advantage(lambda _, f=f: labels.alike(f), 2) for f in HELD_OUT]
    assert (stats.gmean(ratios)[:2] >= [4, 1.5]).all()


@pytest.mark.once
def test_unrelated_labels_lose_nothing():
    assert (labels.advantage(labels.unrelated, 8)[:2] >= 1).all()


def separated(seed, rows=400, width=8):
    rng = np.random.default_rng(seed)
    y = rng.random((rows, width)) < 0.4
    return y, rng.normal(2.0 * y)


@pytest.mark.once
@pytest.mark.parametrize(
    ("require", "holds"),
    [
        ("fpr<=0.1", lambda t: stats.norm.sf(t) <= 0.1),
        ("each recall>=0.8", lambda t: stats.norm.sf(t - 2) >= 0.8),
    ],
)
def test_a_guarantee_holds_for_all_labels_at_once(require, holds):
    samples = (tl.sweep_labels(*separated(seed)) for seed in range(150))
    found = [tl.guarantee(curves, require, confidence=0.8) for curves in samples]
    # Each label's own guarantee would hold for all eight about a fifth of the time.
    assert 0.78 <= np.mean([holds(each.thresholds).all() for each in found]) <= 0.95
    assert all(holds(each.shared.thresholds).all() for each in found)


def test_labels_with_too_few_cases_are_named():
    y, scores = separated(0, width=3)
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
        tl.guarantee(tl.sweep_labels(*separated(0)), require)
