import itertools
import math

import numpy as np
import pytest
from scipy import stats

import thresholdlab as tl
from tests.oracles import random_sample
from thresholdlab.core.curve.curve import sweep_rows
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.uncertainty.sums import SplitSum


def matrix(tp, fp, fn, tn, **options):
    return tl.sweep([1, 0, 1, 0], [1, 1, 0, 0], count=[tp, fp, fn, tn], pos_label=1, **options)


def ends(interval):
    return interval.low, interval.high


@pytest.mark.parametrize(
    "cells", [(18, 7, 2, 73), (20, 0, 0, 80), (0, 3, 20, 77), (9e5, 5, 8, 1e9)]
)
@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_shares_get_clopper_and_pearsons_limits(cells, confidence):
    tp, fp, fn, tn = map(int, cells)
    found = tl.intervals(matrix(*cells), 1, confidence=confidence)
    shares = {
        "recall": (tp, fn),
        "fpr": (fp, tn),
        "specificity": (tn, fp),
        "precision": (tp, fp),
        "npv": (tn, fn),
        "accuracy": (tp + tn, fp + fn),
        "flagged": (tp + fp, fn + tn),
    }
    for key, (part, rest) in shares.items():
        exact = stats.binomtest(part, part + rest).proportion_ci(confidence)
        assert ends(found[key]) == pytest.approx(tuple(exact), abs=1e-9), key


@pytest.mark.once
@pytest.mark.parametrize("weights", [None, np.array([1, 2, 6, 10])])
def test_large_samples_agree_with_the_spread_of_new_samples(weights):
    cells = np.array([4000, 3000, 1000, 42_000])
    mass = np.random.default_rng(0).multinomial(50_000, cells / 50_000, 100_000)
    if weights is not None:
        mass = mass * weights * (cells @ weights) / (mass @ weights)[:, None]
    tp, fp, fn, tn = mass.T
    draws = Counts(tp, fp, fn, tn, 4 * fn + fp - 2 * tp)
    curve = matrix(*cells, sample_weight=weights).with_costs(fn=4, tp=-2)
    for key, found in tl.intervals(curve, 1, [*tl.METRICS, "f2"]).items():
        low, high = np.quantile(draws[key], [0.025, 0.975])
        assert ends(found) == pytest.approx((low, high), abs=0.025 * (high - low)), key


@pytest.mark.once
@pytest.mark.parametrize("prevalence", [None, 0.01])
def test_exact_coverage_with_twenty_positives(prevalence):
    """Summed over every matrix, at rates that include the very ends."""
    outcomes = list(itertools.product(range(21), range(31)))
    found = [
        tl.intervals(matrix(tp, fp, 20 - tp, 30 - fp).with_prevalence(prevalence), 1)
        for tp, fp in outcomes
    ]
    bounds = {key: np.array([ends(each[key]) for each in found]).T for key in found[0]}
    tps, fps = np.transpose(outcomes)
    positives = 50 * (prevalence or 0.4)
    for recall, fpr in itertools.product((0, 0.02, 0.3, 0.6, 0.9, 0.99, 1), (0.01, 0.1, 0.5)):
        probability = stats.binom.pmf(tps, 20, recall) * stats.binom.pmf(fps, 30, fpr)
        tp, fp = positives * recall, (50 - positives) * fpr
        truth = Counts(
            tp, fp, positives - tp, 50 - positives - fp, positives - tp + fp, prevalence or 0.5
        )
        for key, (low, high) in bounds.items():
            missed = (truth[key] < low - 1e-12) | (truth[key] > high + 1e-12)
            assert probability[missed].sum() <= 0.06, (key, recall, fpr)


def test_intervals_are_finite_and_widen_with_the_confidence():
    for seed in range(40):
        y, scores, options = random_sample(seed)
        rng = np.random.default_rng(seed)
        curve = tl.sweep(y, scores, **options).with_prevalence(0.03 if seed % 4 == 0 else None)
        curve = curve.with_costs(fn=rng.lognormal(size=len(y)), tn=rng.normal(size=len(y)))
        for threshold in (None, scores.min(), scores.max(), np.median(scores)):
            point = curve.at(threshold)
            narrow, wide = (
                tl.intervals(curve, threshold, [*tl.METRICS, "f0.5"], confidence=confidence)
                for confidence in (0.8, 0.99)
            )
            for key, found in wide.items():
                if math.isnan(point[key]):
                    assert np.isnan(ends(found)).all(), (seed, key)
                else:
                    assert np.isfinite(ends(found)).all(), (seed, key)
                    assert found.low - 1e-9 <= narrow[key].low, (seed, key)
                    assert narrow[key].high <= found.high + 1e-9, (seed, key)
            for key in ("recall", "fpr", "accuracy", "youden", "cost"):
                assert 0 < np.ptp(ends(narrow[key])) < np.ptp(ends(wide[key])), (seed, key)


def test_weights_and_volume_do_not_pass_for_a_larger_sample():
    plain = tl.intervals(matrix(18, 7, 2, 73), 1)
    heavy = tl.intervals(matrix(18, 7, 2, 73, sample_weight=[1000] * 4), 1)
    scaled = tl.intervals(matrix(18, 7, 2, 73).with_prevalence(None, volume=1e5), 1)
    for key in ("recall", "fpr", "f1", "mcc"):
        assert ends(heavy[key]) == pytest.approx(ends(plain[key]))
        assert ends(scaled[key]) == pytest.approx(ends(plain[key]))
    assert ends(heavy["precision"]) == pytest.approx(ends(plain["precision"]))
    assert ends(scaled["cost"]) == pytest.approx(1000 * np.array(ends(plain["cost"])))


def test_heavy_cases_are_allowed_for_only_where_weights_follow_the_score():
    def recall(lowest_positive):
        y, scores = [1, 1, 0, 0, 0], [lowest_positive, 9, 1, 2, 8]
        curve = tl.sweep(y, scores, count=[1, 19, 50, 50, 50], sample_weight=[1, 1, 10, 10, 1])
        return tl.intervals(curve, 8.5)["recall"]

    unweighted = tl.intervals(matrix(19, 0, 1, 150), 1)["recall"]
    assert ends(recall(1.5)) == pytest.approx(ends(unweighted))
    assert recall(7).low < 0.5


def test_a_set_prevalence_is_known():
    found = tl.intervals(matrix(18, 7, 2, 73).with_prevalence(0.1, volume=1000), 1, ["tp", "tpr"])
    assert ends(found["tp"]) == pytest.approx(100 * np.array(ends(found["recall"])))


def test_uneven_amounts_widen_the_cost():
    y, scores, _ = random_sample(2, 5000)
    curve, threshold = tl.sweep(y, scores), np.median(scores)
    amounts = np.random.default_rng(0).lognormal(-0.5, 1, 5000)
    constant, level, uneven = (
        tl.intervals(curve.with_costs(fn=fn, fp=0), threshold)["cost"]
        for fn in (1, np.ones(5000), amounts)
    )
    assert ends(level) == pytest.approx(ends(constant), rel=1e-3)
    assert uneven.high - uneven.low > 1.3 * (constant.high - constant.low)


@pytest.mark.parametrize("weights", [None, np.array([1.0, 2, 3])])
def test_one_class(weights):
    curve = sweep_rows(np.zeros(3, dtype=bool), np.array([0.1, 0.5, 0.9]), weights)
    found = tl.intervals(curve.with_costs(fn=[1, 2, 3]), 0.7)
    assert np.isnan([*ends(found["recall"]), *ends(found["youden"])]).all()
    assert 0 < found["fpr"].low < found["fpr"].high < 1
    assert found["cost"].low < found["cost"].high
    assert "no rows of class 1" in tl.caution(curve)


@pytest.mark.parametrize("length", [0, 5, 4096, 10_000])
def test_split_sums(length):
    left, right = np.random.default_rng(0).random((2, length))
    sums = SplitSum(length, left, None, right, 2.0)
    for cut in (0, length // 2, max(0, length - 1), length):
        terms = 2 * left * right
        assert sums.at(cut) == pytest.approx((terms[cut:].sum(), terms[:cut].sum()))


def test_caution():
    assert tl.caution(matrix(400, 70, 20, 730)) is None
    assert tl.caution(matrix(5, 70, 5, 730).with_classes("fraud", "ok")) == (
        "With only 10 fraud, little is known: a measured recall of 50% could be anything from "
        "18.7% to 81.3%."
    )
    assert "FPR" in tl.caution(matrix(500, 7, 500, 7))
    uneven = tl.caution(matrix(1000, 700, 5, 730, sample_weight=[1, 1, 1000, 1]))
    assert "1,005 labelled 1 count as 7" in uneven


@pytest.mark.parametrize("confidence", [0, 1, 95, math.nan])
def test_a_bad_confidence_is_refused(confidence):
    with pytest.raises(tl.InputError, match="confidence"):
        tl.intervals(matrix(1, 1, 1, 1), 1, confidence=confidence)
