import numpy as np
import pytest
from scipy import stats

import thresholdlab as tl
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.uncertainty.totals import Sample, total_estimates

RATES = ["precision", "recall", "f1"]


def labels(seed, rows=400, shares=(0.2,) * 8, shifts=0):
    rng = np.random.default_rng(seed)
    y = rng.random((rows, len(shares))) < shares
    return y, rng.normal(1.5 * y + shifts)


def truth(thresholds, shares):
    tp, fp = shares * stats.norm.sf(thresholds - 1.5), (1 - shares) * stats.norm.sf(thresholds)
    return Counts(tp, fp, shares - tp, 1 - shares - fp)


def widths(intervals):
    return [each.high - each.low for each in intervals.values()]


@pytest.mark.once
@pytest.mark.parametrize("average", ["macro", "micro"])
@pytest.mark.parametrize("copies", [1, 6])
def test_intervals_cover_with_rare_labels_and_labels_that_go_together(average, copies):
    shares = np.geomspace(0.01, 0.3, 12 // copies)
    true = truth(1.2, shares)
    if average == "micro":
        true = Counts(true.tp.sum(), true.fp.sum(), true.fn.sum(), true.tn.sum())
    covered = []
    for seed in range(150):
        curves = tl.sweep_labels(*(np.tile(each, copies) for each in labels(seed, 600, shares)))
        found = total_estimates(curves.at(1.2, average=average), RATES)
        covered.append([np.mean(true[key]) in interval for key, interval in found.items()])
    assert np.mean(covered, axis=0).min() >= 0.92
    assert np.mean(covered) < 0.995


def test_copies_of_a_label_or_of_a_row_in_its_group_add_nothing():
    y, scores = labels(0, 3000, (0.3,))
    alone = widths(tl.intervals(tl.sweep(y, scores), 1.0, metrics=RATES))
    copied = tl.sweep_labels(np.tile(y, 9), np.tile(scores, 9)).at(1.0)
    assert widths(total_estimates(copied, RATES)) == pytest.approx(alone, rel=0.05)
    grouped = tl.sweep_labels(y.repeat(4, 0), scores.repeat(4, 0), groups=np.arange(12_000) // 4)
    assert widths(total_estimates(grouped.at(1.0), RATES)) == pytest.approx(alone, rel=0.05)


def test_the_interval_of_costs_by_row_is_that_of_their_mean():
    y, scores = (each[:, 0] for each in labels(0, 2000))
    amounts = np.random.default_rng(0).lognormal(size=2000)
    whole = tl.sweep(y, scores).with_costs(fn=amounts)
    points = tl.sweep_segments(whole, np.arange(2000) % 2).at(1.0)
    found = total_estimates(points, ["cost"], average="macro")["cost"]
    paid = np.where(scores >= 1, ~y, y * amounts)
    expected = stats.ttest_1samp(2000 * paid, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected))
    summed, alone = (
        total_estimates(points, ["cost"])["cost"],
        tl.intervals(whole, 1, "cost")["cost"],
    )
    assert (summed.low, summed.high) == pytest.approx((alone.low, alone.high))


@pytest.mark.once
def test_the_estimate_is_free_of_the_optimism_and_the_verdict_of_noise():
    found = [tl.compare_rules(tl.sweep_labels(*labels(seed, 200))) for seed in range(25)]
    true = np.mean([truth(each.each.points.thresholds, 0.2)["f1"] for each in found])
    assert np.mean([each.each.points["f1"] for each in found]) > true + 0.03
    assert np.mean([each.each.value for each in found]) == pytest.approx(true, abs=0.015)
    assert sum(each.winner == "each" for each in found) <= 1


def test_a_real_gain_is_found_and_a_half_is_tried_on_probabilities():
    y, scores = labels(0, shifts=np.linspace(-2, 2, 8))
    found = tl.compare_rules(tl.sweep_labels(y, stats.norm.cdf(scores)), tl.Plan(method="stable"))
    assert "each label beats one shared threshold" in found.verdict
    assert found.default.value == pytest.approx(tl.sweep_labels(y, scores).at(0)["f1"])
    assert tl.compare_rules(tl.sweep_labels(y, scores)).default is None


def test_row_order_never_matters():
    y, scores = labels(0)

    def estimate(order):
        found = tl.compare_rules(tl.sweep_labels(y[order], scores[order].round(1)))
        return found.each.value, found.shared.value, found.difference.low

    assert estimate(slice(None)) == pytest.approx(estimate(slice(None, None, -1)))


def test_folds_share_out_counts_and_keep_groups_whole():
    count, groups = np.arange(400) % 7, np.arange(400) // 10
    curves = tl.sweep_labels(*labels(0), count=count)
    folds = np.array(Sample.of(curves).deal(5, 0))
    assert (folds.sum(axis=0) == count).all()
    assert np.ptp(folds, axis=0).max() == np.ptp(folds.sum(axis=1)) == 1
    folds = np.array(Sample.of(tl.sweep_labels(*labels(0), count=count, groups=groups)).deal(5, 0))
    assert (folds.sum(axis=0) == count).all()
    assert (folds.reshape(5, 40, 10).any(axis=2).sum(axis=0) == 1).all()


@pytest.mark.parametrize("options", [{}, {"prevalence": 0.1, "volume": 5000}])
def test_a_budget_of_rows_is_shared_among_the_folds(options):
    y, scores = (each[:, 0] for each in labels(0, 5000))
    curves = tl.sweep_segments(tl.sweep(y, scores), np.arange(5000) % 3)
    plan = tl.Plan(optimize="recall", require=["flagged_count<=500"], **options)
    found = tl.compare_rules(curves, plan)
    assert found.each.held_out["flagged_count"] == pytest.approx(500, rel=0.08)
    assert found.winner != "each"


@pytest.mark.parametrize(
    "goal",
    [
        {"require": ["each precision>=0.8"]},
        {"require": ["0 precision>=0.8", "1 precision>=0.8"]},
        {"rule_out": "recall>=0.9", "rule_in": "precision>=0.8"},
    ],
)
def test_a_rare_label_that_a_fold_cannot_tune_spoils_no_other_estimate(goal):
    rng = np.random.default_rng(0)
    truth = np.c_[rng.random(4000) < 0.3, np.arange(4000) < 10]
    scores = rng.normal(size=truth.shape) + truth * [1.5, 0] + [20, 0]
    scores[0, 1] = 9  # Only this case gives the rare label any precision.
    record = tl.decide(truth, scores, **goal)
    common = record.parts["0"]
    assert common.expected["precision"] == pytest.approx(0.8, abs=0.02)
    assert common.expected["recall"] == pytest.approx(common.metrics["recall"], abs=0.02)
    assert any("out of reach for '1'" in note for note in record.notes)
