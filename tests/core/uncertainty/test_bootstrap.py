import math
from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

import thresholdlab as tl
from tests.oracles import counts_at, random_sample
from thresholdlab.core.selection.goals import Goal
from thresholdlab.core.uncertainty import resampling
from thresholdlab.core.uncertainty.resampling import Draws, Resamples, never_drawn


def normal(size, seed=0, prevalence=0.2):
    rng = np.random.default_rng(seed)
    y = rng.random(size) < prevalence
    return y, rng.normal(size=size) + 1.5 * y


def width(interval):
    return interval.high - interval.low


def test_each_resample_gets_the_pick_and_auc_of_a_curve_of_its_own():
    for seed in range(40):
        y, scores, options = random_sample(seed, 6000 if seed % 8 == 7 else None)
        rng = np.random.default_rng(seed)
        curve = tl.sweep(y, scores, **options).with_prevalence(0.1 if seed % 4 == 1 else None)
        curve = curve.with_costs(fn=rng.lognormal(size=len(y)), tp=-0.5)
        optimize = ("f1", "cost", "mcc")[seed // 3 % 3]
        require = ([], ["precision>=0.6"], ["flagged_count<=12"], [])[seed // 2 % 4]
        binned = resampling.bin_curve(curve)
        batch = Resamples(binned, Draws(binned, rng, 8).in_bag)
        keys = batch.keys(batch.best(Goal.parse(optimize, require)))
        for row, (key, auc) in enumerate(zip(keys, batch.auc(), strict=True)):
            resample = batch.curve(row)
            assert auc == pytest.approx(resample.auc)
            try:
                point = tl.best(resample, optimize, require=require)
            except tl.GoalNotMetError:
                assert math.isnan(key)
                continue
            assert resample.at(curve.oriented(key)).flagged == point.flagged
            if len(y) <= resampling.EXACT_UP_TO:
                assert curve.oriented(key) == point.threshold


def test_both_models_of_a_pair_keep_their_own_counts_and_costs():
    for seed in range(20):
        y, first, options = random_sample(seed, 200)
        rng = np.random.default_rng(seed)
        amounts = rng.lognormal(size=200)
        curves = [
            tl.sweep(y, scores, **options).with_costs(fn=amounts, tp=-0.5)
            for scores in (first, rng.permutation(first))
        ]
        edges = [curve.ranking.keys[:0:-7] for curve in curves]
        for binned in resampling.bin_pair(curves, edges, by_cost=seed % 2 == 0):
            found = Resamples.original(binned).counts(Goal.parse("cost"))
            expected = binned.curve.counts(np.append(np.inf, binned.edges[::-1]))
            for key in ("tp", "fp", "fn", "tn", "cost"):
                assert found[key][0] == pytest.approx(expected[key], abs=1e-9), (seed, key)


@pytest.mark.once
def test_against_a_plain_bootstrap_of_rows():
    (y, scores), rng = normal(120), np.random.default_rng(1)
    weights, picks, aucs, bags = rng.lognormal(0, 0.5, 120), [], [], []
    for _ in range(1200):
        drawn = rng.integers(120, size=120)
        curve = tl.sweep(y[drawn], scores[drawn], sample_weight=weights[drawn])
        picks.append(tl.best(curve, "youden").threshold)
        aucs.append(curve.auc)
        left = np.setdiff1d(range(120), drawn)
        bags.append([counts_at(y[at], scores[at], picks[-1], weights[at]) for at in (drawn, left)])
    tp, fp, fn, tn = np.sum(bags, axis=0).T
    rates = {"recall": tp / (tp + fn), "fpr": fp / (fp + tn)}
    inside, outside = rates["recall"] - rates["fpr"]
    weight = 0.632 / (1 - 0.368 * (1 - outside / inside))
    curve = tl.sweep(y, scores, sample_weight=weights)
    found = tl.bootstrap(curve, "youden", n_resamples=4000)
    for key, (inside, outside) in rates.items():
        expected = found.point[key] + weight * (outside - inside)
        assert found.expected_metrics[key] == pytest.approx(expected, abs=0.012)
    assert found.thresholds.mean() == pytest.approx(np.mean(picks), abs=0.04)
    assert width(found.auc) == pytest.approx(4 * np.std(aucs), rel=0.1)


@pytest.mark.parametrize("plan", [{"confidence": 0.95}, {}])
def test_what_is_expected_is_of_this_threshold_and_not_of_other_resamples(plan):
    """One positive lies far down, and sets the threshold unless a resample lacks it."""
    rng, y = np.random.default_rng(0), np.arange(240) < 35
    scores = np.append(-1.8, rng.normal(size=239)) + 2.5 * y * (np.arange(240) > 0)
    require = "recall>=0.9" if plan else "recall>=0.99"
    record = tl.decide(
        {"label": y, "score": scores}, optimize="specificity", require=require, **plan
    )
    assert record.metrics["specificity"] < 0.1
    assert record.expected["specificity"] == pytest.approx(stats.norm.cdf(-1.8), abs=0.03)
    assert 0.9 < record.expected["recall"] < 1


def test_nothing_is_expected_of_guaranteed_labels_from_fewer_rows():
    y, scores = normal(400)
    labels = tl.sweep_labels(np.c_[y, y], np.c_[scores, scores + y])
    assert tl.decide(labels, require="each recall>=0.9").expected
    assert not tl.decide(labels, require="each recall>=0.9", confidence=0.95).expected


def test_bins_and_buckets_change_little(monkeypatch):
    (y, scores), rng = normal(6000, prevalence=0.4), np.random.default_rng(1)
    curve = tl.sweep(y, scores, sample_weight=rng.lognormal(0, 0.7, 6000))
    curve = curve.with_costs(fn=rng.lognormal(0, 1, 6000))
    options = {"require": "recall>=0.6", "n_resamples": 1500}
    binned = tl.bootstrap(curve, "cost", **options)
    monkeypatch.setattr(resampling, "EXACT_UP_TO", 6000)
    exact = tl.bootstrap(curve, "cost", **options)
    assert binned.expected == pytest.approx(exact.expected, abs=0.03 * width(exact.value))
    assert binned.held == pytest.approx(exact.held, abs=0.04)
    assert binned.thresholds.std() == pytest.approx(exact.thresholds.std(), rel=0.1)
    assert width(binned.auc) == pytest.approx(width(exact.auc), rel=0.1)


@pytest.mark.parametrize(("size", "hits"), [(1, 0), (1, 2), (2, 0), (2, 2), (5, 4), (300, 310)])
def test_cases_left_out_of_a_bucket(size, hits):
    rng, repeats = np.random.default_rng(0), 4000
    found = never_drawn(rng, np.array([size]), np.full((repeats, 1), hits))
    plain = [size - len(set(rng.integers(size, size=hits))) for _ in range(repeats)]
    assert found.mean() == pytest.approx(np.mean(plain), rel=0.01, abs=0.04)
    assert found.std() == pytest.approx(np.std(plain), rel=0.08)


@pytest.mark.parametrize("shift", [0, 4])
def test_the_auc_alone_agrees_with_delong(shift):
    y, scores = normal(100_000)
    curve = tl.sweep(y, scores + shift * y * 0.8)
    found, delong = tl.bootstrap(curve, None).auc, tl.auc_interval(curve)
    assert astuple(found) == pytest.approx((delong.low, delong.high), abs=0.1 * width(delong))


def test_noise_is_expected_to_do_nothing_on_new_rows():
    rng = np.random.default_rng(0)
    curves = (tl.sweep([0, 1] * 10, rng.random(20)) for _ in range(300))
    found = [tl.bootstrap(curve, "youden", n_resamples=60) for curve in curves]
    assert np.mean([each.on_these_rows for each in found]) == pytest.approx(0.23, abs=0.03)
    assert np.mean([each.expected for each in found]) == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize("size", [300, 9000])
def test_only_the_seed_matters_and_not_order_counts_or_direction(size):
    y, scores = normal(size)
    scores, weights = scores.round(1), np.random.default_rng(0).choice([0.5, 1, 4], size)
    (labels, values, each), count = np.unique([y, scores, weights], axis=1, return_counts=True)
    curves = (
        tl.sweep(y, scores, sample_weight=weights),
        tl.sweep(y[::-1], scores[::-1], sample_weight=weights[::-1]),
        tl.sweep(labels, values, sample_weight=each, count=count),
        tl.sweep(y, -scores, sample_weight=weights, lower_is_positive=True),
    )
    first, *others = (tl.bootstrap(curve, n_resamples=50) for curve in curves)
    assert [other.expected for other in others] == pytest.approx([first.expected] * 3)
    assert astuple(others[-1].threshold) == (-first.threshold.high, -first.threshold.low)
    assert tl.bootstrap(curves[0], n_resamples=50, seed=1).expected != first.expected


def test_weights_are_no_larger_sample_and_costs_keep_their_volume():
    y, scores = normal(400)
    plain = tl.bootstrap(tl.sweep(y, scores), "cost")
    heavy = tl.bootstrap(tl.sweep(y, scores, sample_weight=np.full(400, 50)), "cost")
    assert heavy.threshold == plain.threshold
    assert heavy.expected == pytest.approx(50 * plain.expected)
    assert plain.on_these_rows < plain.expected < 1.3 * plain.on_these_rows
    in_use = tl.sweep(y, scores).with_prevalence(0.01, volume=1e6)
    found = tl.bootstrap(in_use, "recall", require="flagged_count<=50000")
    assert found.expected_metrics["flagged_count"] == pytest.approx(50_000, rel=0.2)


@pytest.mark.once
def test_a_bound_that_binds_holds_about_half_the_time_and_a_guarantee_more():
    curve = tl.sweep(*normal(3000))
    tight = tl.bootstrap(curve, "recall", require="fpr<=0.1", n_resamples=300)
    assert 0.35 < tight.held < 0.65
    sure = tl.bootstrap(
        curve,
        "recall",
        require="fpr<=0.1",
        n_resamples=100,
        select=lambda resample: tl.guarantee(resample, "fpr<=0.1"),
    )
    assert sure.point == tl.guarantee(curve, "fpr<=0.1")
    assert sure.held > 0.7
    assert sure.expected_metrics["fpr"] < tight.expected_metrics["fpr"]


def test_resamples_in_which_the_goal_is_out_of_reach_are_counted():
    curve = tl.sweep([1, 0, 1, 0] * 5, [*range(19), -1])
    for select in (None, lambda resample: tl.best(resample, require="precision>=1")):
        found = tl.bootstrap(curve, require="precision>=1", n_resamples=200, select=select)
        assert 0.5 < found.reached < 0.95
        assert len(found.thresholds) == round(200 * found.reached)


def test_edges():
    lone = tl.bootstrap(tl.sweep([0, 0, 1], [1, 2, 3]))
    assert np.isnan([lone.expected, lone.auc.low]).all()
    apart = tl.bootstrap(tl.sweep([0] * 10 + [1] * 10, range(20)))
    assert apart.auc.low == pytest.approx(0.8, abs=0.001)  # Newcombe's limit for 10 and 10
    assert apart.value.low < 0.9
    useless = tl.bootstrap(tl.sweep([1, 0, 0, 0] * 5, range(20)), "accuracy")
    assert useless.threshold.high == math.inf


def test_progress_rises_to_one_and_can_cancel():
    curve, seen = tl.sweep(*normal(1000)), []
    tl.bootstrap(curve, progress=seen.append)
    assert len(seen) > 3 and seen == sorted(seen) and seen[-1] == 1

    def cancel(_):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        tl.bootstrap(curve, progress=cancel)


@pytest.mark.parametrize(
    "options",
    [
        {"n_resamples": 0},
        {"n_resamples": 2.5},
        {"n_resamples": 10**9},
        {"seed": -1},
        {"seed": None},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(tl.InputError, match=next(iter(options))):
        tl.bootstrap(tl.sweep([0, 1], [0, 1]), **options)
