"""Thresholds that are kept, folds that are blank, and segments that break a constraint."""

import numpy as np
import pytest

import thresholdlab as tl
from tests.oracles import counts_at


def sample(size=600):
    rng = np.random.default_rng(0)
    y = rng.random(size) < 0.4
    return y, (rng.normal(size=size) + y).round(2), np.arange(size) % 3


def cells(point):
    return point.tp, point.fp, point.fn, point.tn


@pytest.mark.parametrize("blank", [np.nan, None, "", "NA"])
def test_a_blank_fold_is_neither_scored_nor_tuned_on(blank):
    y, scores, folds = sample()
    with_blanks = folds.astype(str).astype(object)
    with_blanks[:100] = blank
    found = tl.by_fold(tl.sweep(y, scores), with_blanks)
    expected = tl.by_fold(tl.sweep(y[100:], scores[100:]), folds[100:])
    assert found.table().equals(expected.table())
    assert (found.tuned, found.without_fold) == (expected.tuned, 100)


def test_a_blank_part_is_not_the_one_reported_on():
    y, scores, folds = sample()
    found = tl.by_split(tl.sweep(y, scores), np.array(["a", "b", None])[folds])
    assert found.reported_auc == tl.sweep(y[folds == 1], scores[folds == 1]).auc


@pytest.mark.parametrize("sign", [1, -1])
def test_a_kept_threshold_is_not_tuned_again(sign):
    y, scores, folds = sample()
    curve = tl.sweep(y, sign * scores, lower_is_positive=sign < 0)
    expected = [counts_at(y[folds == k], scores[folds == k], 1.5) for k in range(3)]
    found = tl.by_fold(curve, folds, require="recall>=0.9", threshold=sign * 1.5)
    assert [cells(fold.point) for fold in found.folds] == expected
    assert all(fold.missed for fold in found.folds)
    split = tl.by_split(curve, folds, threshold=sign * 1.5)
    assert [cells(split.tuned), cells(split.reported)] == expected[::2]


@pytest.mark.parametrize("goal", ["precision", "specificity", "f1"])
def test_segments_that_break_a_constraint_come_first_and_the_worst_leads(goal):
    y, names = np.tile([1, 0], 216), np.repeat(["fine", "half", "none"], 144)
    caught = {"fine": np.ones(144), "half": np.arange(144) < 72, "none": np.zeros(144)}
    scores = np.concatenate(list(caught.values())) * np.maximum(y, names == "fine")
    found = tl.by_segment(tl.sweep(y, scores), names, 0.5, goal, require="recall>=0.8")
    assert [each.name for each in found.segments] == ["none", "half", "fine"]
