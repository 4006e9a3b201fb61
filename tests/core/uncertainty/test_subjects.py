"""Calibration, segments and checks where rows share subjects: a copy of a row is no news."""

from dataclasses import replace

import numpy as np
import pytest

import thresholdlab as tl
from benchmarks.groups import SIZES, simulate
from thresholdlab.decision.verdicts import missing_share

COPIES = 10


def curves(size=600):
    """Of independent rows, and of the same with each row repeated, with and without groups."""
    rng = np.random.default_rng(0)
    scores = rng.random(size)
    y = rng.random(size) < scores
    copies = y.repeat(COPIES), scores.repeat(COPIES)
    groups = np.arange(size).repeat(COPIES)
    return tl.sweep(y, scores), tl.sweep(*copies, groups=groups), tl.sweep(*copies)


def test_reliability_bins_count_subjects():
    once, grouped, naive = (tl.calibration(curve, bins=5) for curve in curves())
    for one, many in zip(once.bins, grouped.bins, strict=True):
        assert vars(many.interval) == pytest.approx(vars(one.interval), abs=0.02)
    assert naive.is_off and not grouped.is_off


def test_recalibration_is_judged_on_subjects_that_it_never_saw():
    once, grouped, naive = (tl.recalibrate(c, "isotonic").out_of_fold for c in curves(100))
    assert grouped.n_groups == 100
    assert naive.auc > once.auc + 0.02 > grouped.auc


def test_gaps_between_segments_count_subjects():
    once, grouped, naive = (
        tl.by_segment(curve, np.arange(len(curve.rows.keys)) * 3 // len(curve.rows.keys), 0.5)
        for curve in curves()
    )
    for key, gap in once.gaps.items():
        assert (
            naive.gaps[key].p_value < gap.p_value <= grouped.gaps[key].p_value < gap.p_value + 0.15
        )


def test_a_few_subjects_without_scores_do_not_fail_a_check():
    grouped = curves(200)[1]
    record = tl.decide(grouped, n_resamples=0)

    def fails(subjects, negatives):
        return missing_share(record, "0", subjects * COPIES, [negatives], None).fails

    assert fails(3, replace(grouped.negatives, groups=None))
    assert not fails(3, grouped.negatives)
    assert fails(20, grouped.negatives)


@pytest.mark.once
def test_the_paired_limits_cover_where_one_model_fails_in_the_largest_groups():
    rng = np.random.default_rng(0)

    def compared(groups):
        sizes = SIZES["Pareto"](rng, groups)
        rows = simulate(rng, sizes, 0.8)
        worse = rows.rival - 0.3 * rows.y * np.log(sizes)[rows.groups]
        return tl.compare_auc(rows.y, rows.scores, worse, groups=rows.groups)

    truth, found = compared(50_000).difference, [compared(100) for _ in range(150)]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.93
    found += [compared(1000) for _ in range(20)]
    is_significant = [each.p_value < 0.05 for each in found]
    assert any(is_significant)
    assert is_significant == [0 not in each.interval for each in found]


def test_two_models_that_are_perfect_on_few_cases_may_still_differ():
    y = np.arange(50) >= 40
    models = {"a": tl.sweep(y, np.arange(50)), "b": tl.sweep(y, y)}
    interval = tl.compare_models(models, "f1").duel().interval
    recall = 10 / (10 - np.log(0.05))
    assert -interval.low == interval.high == pytest.approx(1 - 2 * recall / (1 + recall))
