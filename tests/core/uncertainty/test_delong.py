import math
from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import thresholdlab as tl
from tests.oracles import random_sample


def plain_covariance(y, first, second, sample_weight=None, lower_is_positive=False):
    """DeLong's 2×2 matrix from every pair, with each row's pull on the AUC times its weight."""
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    up, down = weights[y == 1] / weights[y == 1].sum(), weights[y == 0] / weights[y == 0].sum()
    wins = np.array([np.sign(s[y == 1, None] - s[y == 0]) / 2 for s in (first, second)])
    wins -= (up @ wins @ down)[:, None, None]
    pulls = ((wins @ down * up, up), (up @ wins * down, down))
    return sum(pull @ pull.T / (1 - shares @ shares) for pull, shares in pulls)


@pytest.mark.once
def test_the_weighted_variance_is_that_of_new_samples():
    rng, aucs, variances = np.random.default_rng(0), [], []
    for _ in range(1500):
        y = rng.random(1500) < 0.3
        scores = rng.normal(size=1500) + y
        weights = np.where(scores > 0.5, 1, 6 * (rng.random(1500) < 1 / 6))
        curve = tl.sweep(y, scores, sample_weight=weights)
        aucs.append(curve.auc)
        variances.append(tl.auc_interval(curve).variance)
    assert np.mean(variances) == pytest.approx(np.var(aucs), rel=0.1)


def test_against_every_pair():
    for seed in range(30):
        y, first, options = random_sample(seed, 150)
        second = np.round(first / first.std() + np.random.default_rng(seed).normal(size=150), 1)
        matrix = plain_covariance(y, first, second, **options)
        curve = tl.sweep(y, first, **options)
        assert tl.auc_interval(curve).variance == pytest.approx(matrix[0, 0])
        found = tl.compare_auc(y, first, second, method="delong", **options)
        z = (curve.auc - tl.sweep(y, second, **options).auc) / math.sqrt([1, -1] @ matrix @ [1, -1])
        assert found.covariance == pytest.approx(matrix[0, 1])
        assert (found.z, found.p_value) == pytest.approx((z, 2 * stats.norm.sf(abs(z))))


def test_the_default_test_is_welchs_on_the_placements():
    rng, y = np.random.default_rng(0), np.arange(75) < 15
    first, second = rng.normal(size=(2, 75)) + np.outer([2, 1], y)
    wins = np.subtract(*(1.0 * (s[y, None] > s[~y]) for s in (first, second)))
    # The two classes' means are both the difference, so one is centred to be compared with.
    welch = stats.ttest_ind(wins.mean(1), wins.mean(0) - wins.mean(), equal_var=False)
    found, limits = tl.compare_auc(y, first, second), welch.confidence_interval()
    assert (found.p_value, found.low) == pytest.approx((welch.pvalue, limits.low))
    assert found.high >= limits.high - 1e-12


@pytest.mark.parametrize("method", ["welch", "delong"])
def test_the_p_value_and_the_interval_give_one_verdict(method):
    verdicts = set()
    for seed in range(150):
        rng = np.random.default_rng(seed)
        size = rng.choice([6, 20, 200])
        y, confidence = np.arange(size) % 3 == 0, rng.choice([0.8, 0.95, 0.99])
        models = (rng.normal(size=(2, size)) + rng.uniform(0, 5, (2, 1)) * y).round(seed % 2)
        options = [{}, {"groups": np.arange(size) // 2}, {"sample_weight": rng.random(size)}]
        found, mirrored = (
            tl.compare_auc(y, *pair, confidence=confidence, method=method, **options[seed % 3])
            for pair in (models, models[::-1])
        )
        verdicts.add((found.p_value < 1 - confidence, 0 not in found.interval))
        assert found.low <= found.difference <= found.high
        assert (mirrored.low, mirrored.high) == pytest.approx((-found.high, -found.low), abs=1e-9)
    assert verdicts == {(True, True), (False, False)}


def test_counts_are_repeated_rows():
    for seed in range(6):
        y, first, _ = random_sample(seed, 80)
        rng = np.random.default_rng(seed)
        second, count, weights = rng.normal(size=80), rng.integers(0, 5, 80), rng.random(80)
        counted = tl.compare_auc(y, first, second, count=count, sample_weight=weights)
        *rows, weights = (np.repeat(column, count) for column in (y, first, second, weights))
        repeated = tl.compare_auc(*rows, sample_weight=weights)
        assert np.hstack(astuple(counted)) == pytest.approx(np.hstack(astuple(repeated)))


def test_asah(reference, published):
    data = pd.read_csv(reference / "asah.csv")

    def interval(score):
        return tl.auc_interval(
            tl.sweep(data.outcome, data[score], pos_label="Poor"), method="delong"
        )

    def paired(a, b, **_):
        return tl.compare_auc(data.outcome, data[a], data[b], pos_label="Poor", method="delong")

    def unpaired(a, b, **_):
        variances = np.array([interval(a).variance, interval(b).variance])
        statistic = paired(a, b).difference / math.sqrt(variances.sum())
        freedom = variances.sum() ** 2 / (variances**2 / (len(data) - 1)).sum()
        return statistic, 2 * stats.t.sf(abs(statistic), freedom)

    measures = {
        "delong_variance": lambda score: interval(score).variance,
        "delong_ci95": lambda score: astuple(interval(score))[:2],
        "delong_covariance": lambda a, b: paired(a, b).covariance,
        "delong_paired[z,p,diff_lo,diff_hi]": lambda a, b: [
            getattr(paired(a, b), name) for name in ("z", "p_value", "low", "high")
        ],
        "delong_unpaired[D,p]": unpaired,
    }
    for name, measure in measures.items():
        for entry in published("asah.csv", name):
            expected = pytest.approx(entry["expected"], abs=entry["abs_tol"], rel=0)
            assert measure(**entry["params"]) == expected


def test_large_classes_do_not_overflow():
    curve = tl.sweep(np.repeat([0, 1], 50_000), np.tile([0.2, 0.8], 50_000))
    assert curve.auc == 0.5
    assert math.sqrt(tl.auc_interval(curve).variance) == pytest.approx(0.00158, abs=5e-6)


def test_one_positive_gives_no_interval():
    y, scores = [0, 0, 1, 0], [1, 2, 3, 4]
    assert np.isnan(astuple(tl.auc_interval(tl.sweep(y, scores)))).all()
    assert math.isnan(tl.compare_auc(y, scores, scores[::-1]).p_value)


def test_the_same_ranking_does_not_differ():
    for seed in range(5):
        y, scores, options = random_sample(seed, 100)
        found = tl.compare_auc(y, scores, 2 * scores, **options)
        assert (found.z, found.p_value) == (0, 1)
        assert astuple(found.interval) == pytest.approx((0, 0), abs=1e-6)


@pytest.mark.parametrize("weights", [None, np.full(50, 0.1)])
def test_classes_that_do_not_overlap_are_not_taken_for_certainty(weights):
    y, scores = np.repeat([0, 1], [40, 10]), np.arange(50)
    found = tl.auc_interval(tl.sweep(y, scores, sample_weight=weights), method="delong")
    assert astuple(found) == pytest.approx((0.025**0.1, 1, 0))
    found = tl.auc_interval(tl.sweep(y, -scores, sample_weight=weights), method="delong")
    assert astuple(found) == pytest.approx((0, 1 - 0.025**0.1, 0))
    against_constant = tl.compare_auc(y, scores, np.zeros(50), sample_weight=weights)
    assert against_constant.p_value == pytest.approx(2 / 1.5**10)
    assert 0 < against_constant.low < 0.5 < against_constant.high


def test_curves_must_share_their_rows():
    curve = tl.sweep([0, 1, 0, 1], [1, 2, 3, 4])
    with pytest.raises(tl.InputError, match="same rows"):
        tl.compare_curves(curve, tl.sweep([1, 0, 0, 1], [1, 2, 3, 4]))
    with pytest.raises(tl.InputError, match="both scores of each row"):
        tl.compare_curves(curve, replace(curve, rows=None))
    with pytest.raises(tl.InputError, match="score_b has 3 values"):
        tl.compare_auc([0, 1, 0, 1], [1, 2, 3, 4], [1, 2, 3])


def test_the_default_is_the_logit_interval_moved_towards_newcombes():
    rng = np.random.default_rng(0)
    for shift in (0.5, 2, 3):
        positives, negatives = rng.normal(shift, size=10), rng.normal(size=40)
        wins = positives[:, None] > negatives
        auc, parts = wins.mean(), np.array([stats.sem(wins.mean(axis)) ** 2 for axis in (1, 0)])
        t = stats.t.ppf(0.975, parts.sum() ** 2 / (parts**2 / [9, 39]).sum())
        low = special.expit(special.logit(auc) - t * np.sqrt(parts.sum()) / (auc * (1 - auc)))
        true = np.linspace(0, 1, 100_001)
        variance = (
            true * (1 - true) * (1 + 24 * ((1 - true) / (2 - true) + true / (1 + true))) / 400
        )
        newcombe = true[np.abs(auc - true) <= 1.959964 * np.sqrt(variance)].min()

        y, scores = np.arange(50) < 10, np.append(positives, negatives)
        found, mirrored = (tl.auc_interval(tl.sweep(y, sign * scores)) for sign in (1, -1))
        moved = min(0, newcombe - low) / max(1, 10 * (1 - auc))
        assert found.low == pytest.approx(low + moved, abs=2e-5)
        assert (mirrored.low, mirrored.high) == pytest.approx((1 - found.high, 1 - found.low))


def test_the_default_treats_counts_as_rows_and_even_weights_as_none():
    rng = np.random.default_rng(0)
    y, count = np.arange(40) < 8, rng.integers(1, 4, 40)
    scores = rng.normal(size=40) + 2 * y
    rows = np.repeat(y, count), np.repeat(scores, count)
    expected = pytest.approx(astuple(tl.auc_interval(tl.sweep(*rows))))
    assert astuple(tl.auc_interval(tl.sweep(y, scores, count=count))) == expected
    downsampled = tl.sweep(*rows, sample_weight=np.where(rows[0], 1, 20))
    assert astuple(tl.auc_interval(downsampled)) == expected


def test_the_default_comes_to_delongs_on_large_samples():
    y = np.arange(200_000) < 20_000
    curve = tl.sweep(y, np.random.default_rng(0).normal(size=200_000) + 3.3 * y)
    ours, delong = (tl.auc_interval(curve, method=each) for each in ("logit", "delong"))
    assert ours.high - ours.low == pytest.approx(delong.high - delong.low, rel=0.03)
    with pytest.raises(tl.InputError, match="'logit' or 'delong'"):
        tl.auc_interval(curve, method="wald")
