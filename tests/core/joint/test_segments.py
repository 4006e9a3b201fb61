import itertools
import pickle

import numpy as np
import pytest

import thresholdlab as tl
from tests.oracles import for_seeds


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
    for options, message in zip(refused, ["prevalence", "is a number", "review"], strict=True):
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
