import contextlib
import json
import math

import numpy as np
import pytest
from scipy.stats import norm

import thresholdlab as tl
from tests.oracles import every_threshold, for_seeds, random_sample
from thresholdlab.core.curve import tally
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.selection.goals import Constraint

Y, SCORES = [0, 0, 1, 0, 0, 1, 0, 1, 1, 1], range(10)


def test_each_zone():
    found = tl.zones(tl.sweep(Y, SCORES).with_costs(fn=10), 3, 6, review_cost=0.5)
    assert found.as_dict() == {
        "review_from": 3,
        "flag_from": 6,
        "cost": 12.5,
        "pass": {"positives": 1, "negatives": 2, "share": 0.3, "error_rate": 1 / 3},
        "review": {"positives": 1, "negatives": 2, "share": 0.3, "error_rate": 0},
        "flag": {"positives": 3, "negatives": 1, "share": 0.4, "error_rate": 0.25},
    }
    json.dumps(found.as_dict(), allow_nan=False)
    empty = tl.zones(tl.sweep(Y, SCORES), 3, None)
    assert math.isnan(empty.flagged.error_rate) and empty.as_dict()["flag_from"] is None


@for_seeds(120)
def test_cheapest_zones_against_every_pair(seed, monkeypatch):
    monkeypatch.setattr(tally, "_LANDMARKS_A_CLASS", 4 if seed % 4 > 1 else 1024)
    y, scores, options = random_sample(seed, 150 if seed % 4 > 1 else None)
    rng, y = np.random.default_rng(seed), y == 1
    costs = {"tp": -1.0, "fp": 1.0, "fn": 3.0, "tn": 0.0}
    if seed % 7 < 3:
        costs |= {"fn": rng.integers(0, 9, len(y)), "fp": rng.integers(-1, 4, len(y))}
    capacity, review_cost = rng.choice([None, 0, 0.2, 1, 7, 30]), rng.choice([0, 0.1, 0.5, 50])
    curve = tl.sweep(y, scores, **options).with_costs(**costs)
    mass = options.get("sample_weight", np.ones(len(y)))
    if seed % 11 < 3:
        curve = curve.with_prevalence(0.1, volume=200)
        mass = mass * np.where(y, 20 / mass[y].sum(), 180 / mass[~y].sum())

    thresholds = np.array(every_threshold(scores, **options))[:, None]
    above = scores <= thresholds if options["lower_is_positive"] else scores >= thresholds
    flag, review = above[:, None], above[None] & ~above[:, None]
    right, wrong = np.where(y, costs["tp"], costs["tn"]), np.where(y, costs["fn"], costs["fp"])
    cost = np.where(review, right + review_cost, np.where(flag == y, right, wrong)) @ mass
    reviewed, room = review @ mass, math.inf if capacity is None else capacity
    allowed = np.triu(reviewed <= (room * mass.sum() if room < 1 else room) + 1e-9)
    winners = allowed & (cost <= cost[allowed].min() + 1e-9)
    winners &= reviewed <= reviewed[winners].min() + 1e-9
    upper, lower = np.argwhere(winners)[0]

    found = tl.best_zones(curve, capacity=capacity, review_cost=review_cost)
    assert found.cost == pytest.approx(cost[upper, lower])
    assert (found.lower.flagged, found.upper.flagged) == pytest.approx(above[[lower, upper]] @ mass)


@for_seeds(120)
def test_targets_against_every_pair(seed):
    y, scores, options = random_sample(seed)
    curve, rng = tl.sweep(y, scores, **options), np.random.default_rng(seed)
    out = Constraint.parse(f"{rng.choice(['recall', 'npv'])}>={rng.choice([0.4, 0.7, 0.95])}")
    into = Constraint.parse(f"{rng.choice(['tnr', 'ppv'])}>={rng.choice([0.4, 0.7, 0.9])}")
    points = [curve.at(threshold) for threshold in every_threshold(scores, **options)]
    lowers, uppers = ([p.flagged for p in points if each.is_met(p)] for each in (out, into))
    sizes = [lower - upper for lower in lowers for upper in uppers if lower >= upper]
    if not sizes:
        with pytest.raises(tl.GoalNotMetError):
            tl.target_zones(curve, rule_out=out, rule_in=into)
        return
    found = tl.target_zones(curve, rule_out=out, rule_in=into)
    assert out.is_met(found.lower) and into.is_met(found.upper)
    assert found.reviewed.total == pytest.approx(min(sizes))


def test_targets_that_cross_without_sharing_a_threshold():
    curve = tl.sweep([1, 0, 0, 0, 1, 1, 0], [7, 6, 5, 4, 3, 2, 1])
    found = tl.target_zones(
        curve, rule_out=["npv>=0.5", "flagged_count>=3", "tp<=1"], rule_in=["precision>=0.5"]
    )
    assert (found.review_from, found.flag_from) == (5, 6)
    with pytest.raises(tl.GoalNotMetError, match="swapped"):
        tl.target_zones(curve, rule_out="specificity>=0.9", rule_in="recall>=0.9")


def test_bad_input_is_refused():
    curve = tl.sweep(Y, SCORES)
    with pytest.raises(tl.InputError, match="lies above"):
        tl.zones(curve, 6, 3)
    with pytest.raises(tl.InputError, match="lies below"):
        tl.zones(tl.sweep(Y, SCORES, lower_is_positive=True), 3, 6)
    with pytest.raises(tl.InputError, match="capacity"):
        tl.best_zones(curve, capacity=math.nan)
    with pytest.raises(tl.InputError, match="cost of a review"):
        tl.best_zones(curve, review_cost=-1)
    with pytest.raises(tl.InputError, match="both targets"):
        tl.target_zones(curve, rule_out="recall>=0.9", rule_in=None)


@pytest.mark.once
@pytest.mark.parametrize("prevalence", [None, 0.1])
@pytest.mark.parametrize(
    ("rule_out", "rule_in"), [("recall>=0.9", "specificity>=0.9"), ("npv>=0.97", "precision>=0.6")]
)
def test_guaranteed_targets_hold_on_the_population(rule_out, rule_in, prevalence):
    rng, share, broken = np.random.default_rng(0), prevalence or 0.3, {None: [], 0.9: []}

    def holds(target, threshold):
        recall, fpr = norm.sf(threshold, [1.8, 0])
        cells = share * recall, (1 - share) * fpr, share * (1 - recall), (1 - share) * (1 - fpr)
        return Constraint.parse(target).is_met(Counts(*cells))

    for _ in range(150):
        y = rng.random(3000) < 0.3
        curve = tl.sweep(y, rng.normal(1.8 * y)).with_prevalence(prevalence)
        for confidence, outcomes in broken.items():
            with contextlib.suppress(tl.GoalNotMetError):
                found = tl.target_zones(
                    curve, rule_out=rule_out, rule_in=rule_in, confidence=confidence
                )
                outcomes.append(
                    not (holds(rule_out, found.review_from) and holds(rule_in, found.flag_from))
                )
    assert len(broken[0.9]) > 130
    assert np.mean(broken[0.9]) <= 0.13 < 0.5 < np.mean(broken[None])


def test_guaranteed_targets_that_one_threshold_meets_review_nothing():
    rows = tl.sweep([0] * 300 + [1] * 300, range(600))
    record = tl.decide(
        rows, rule_out="recall>=0.9", rule_in="specificity>=0.9", confidence=0.95, n_resamples=0
    )
    assert list(record.rule.thresholds) == [300, 300]
    assert "With 95% confidence, recall ≥ 90% and specificity ≥ 90%" in record.notes[0]
