"""Calibration, segments and checks where rows share subjects: a copy of a row is no news."""

import numpy as np
import pytest

import thresholdlab as tl
from thresholdlab.core.sampling.effective_size import whole_group_effect
from thresholdlab.decision.checking.verdicts import missing_share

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
    negatives = curves(200)[1].negatives
    few, many = ((subjects * COPIES, negatives.size) for subjects in (3, 20))
    effect = whole_group_effect(negatives)
    assert missing_share("0", few, None).fails
    assert not missing_share("0", few, None, effect).fails
    assert missing_share("0", many, None, effect).fails
