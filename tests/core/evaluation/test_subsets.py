"""Folds, splits and segments, against the same rows swept on their own."""

import math

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from sklearn.metrics import roc_auc_score

import thresholdlab as tl
from tests.oracles import cells, counts_at, random_sample


def grouped(seed):
    y, scores, options = random_sample(seed, 400)
    y[:60] = np.arange(60) % 2
    groups, amounts = np.arange(400) % 3, np.random.default_rng(seed).lognormal(size=400)

    def curve(rows=slice(None)):
        chosen = {k: v[rows] if np.ndim(v) else v for k, v in options.items()}
        return tl.sweep(y[rows], scores[rows], **chosen).with_costs(fn=amounts[rows])

    return curve, groups


def test_each_fold_is_scored_at_the_threshold_tuned_on_the_others():
    for seed in range(10):
        curve, groups = grouped(seed)
        key = ("cost", "f1", "youden")[seed % 3]
        found = tl.by_fold(curve(), groups, key)
        for index, fold in enumerate(found.folds):
            own, threshold = curve(groups == index), tl.best(curve(groups != index), key).threshold
            assert fold.point.threshold == threshold
            assert fold.point.metrics() == pytest.approx(own.at(threshold).metrics(), nan_ok=True)
            assert fold.auc == pytest.approx(own.auc)
        assert found.pooled.tp == pytest.approx(sum(fold.point.tp for fold in found.folds))


def test_a_fold_with_one_class_is_undefined_and_left_out_of_the_means():
    y, scores = [0, 1, 1, 0, 1, 0, 0, 0], [0.1, 0.9, 0.3, 0.4, 0.8, 0.2, 0.1, 0.9]
    found = tl.by_fold(tl.sweep(y, scores), list("aaaabbcc"))
    a, b, c = found.folds
    assert math.isnan(c.auc)
    assert math.isnan(c.estimates["f1"].value)
    assert "no positives" in c.mark
    assert found.mean_auc == (roc_auc_score(y[:4], scores[:4]) + 1) / 2
    assert found.mean_value == (a.estimates["f1"].value + b.estimates["f1"].value) / 2


@pytest.mark.once
def test_tuning_on_noise_gains_nothing_out_of_fold():
    rng, y = np.random.default_rng(0), np.arange(20) % 2
    results = [
        tl.by_fold(tl.sweep(y, rng.random(20)), np.arange(20) // 4, "youden") for _ in range(100)
    ]
    assert np.mean([each.tuned["youden"] for each in results]) > 0.18
    assert abs(np.mean([each.pooled["youden"] for each in results])) < 0.08


def test_a_split_tunes_on_one_part_at_the_prevalence_in_use():
    for seed in range(6):
        curve, groups = grouped(seed)
        found = tl.by_split(curve().with_prevalence(0.1), np.where(groups, "valid", "test"))
        tuning, reporting = (curve(rows).with_prevalence(0.1) for rows in (groups > 0, groups == 0))
        threshold = tl.best(tuning).threshold
        assert cells(found.reported) == pytest.approx(cells(reporting.at(threshold)))
        assert found.intervals["f1"].low == pytest.approx(
            tl.intervals(reporting, threshold)["f1"].low
        )


def test_a_limit_on_rows_flagged_is_shared_pro_rata():
    curve = tl.sweep(np.arange(200) >= 100, np.arange(200), pos_label=True)
    found = tl.by_split(curve, ["valid", "test"] * 100, "recall", require="flagged_count<=40")
    assert found.tuned.flagged == found.reported.flagged == 20
    assert not found.missed


def test_the_parts_of_a_split_are_told_by_name():
    def roles(names, **options):
        found = tl.by_split(tl.sweep([0, 0, 1, 1], [1, 2, 3, 4]), names * 2, **options)
        return [each.name for each in found.subsets]

    assert roles(["test", "Valid"]) == ["Valid", "test"]
    assert roles(["train", "test"]) == ["test"]
    assert roles(["Train", "later"], tune_on="train") == ["Train", "later"]
    assert roles(["holdout", "train"], report_on="train") == ["holdout", "train"]
    with pytest.raises(tl.AmbiguousInputError, match="Which part is for tuning"):
        roles(["a", "b"])
    with pytest.raises(tl.InputError, match="no part 'tset'"):
        roles(["test", "train"], report_on="tset")


def test_segments_are_their_own_rows_at_the_shared_threshold():
    for seed in range(10):
        curve, groups = grouped(seed)
        threshold = tl.best(curve()).threshold
        found = tl.by_segment(curve(), groups, threshold, "cost")
        for each in found.segments:
            own = curve(groups == int(each.name))
            point = own.at(threshold)
            assert cells(each.point) == pytest.approx(cells(point))
            assert each.estimates["cost"].value == pytest.approx(1000 * point.cost / point.total)
            assert each.best.threshold == tl.best(own, "cost").threshold
            assert each.estimates["fpr"].low == pytest.approx(
                tl.intervals(own, threshold)["fpr"].low
            )
        costs = [each.estimates["cost"].value for each in found.segments if not each.mark]
        assert costs == sorted(costs, reverse=True)


def test_segments_keep_their_own_prevalences_under_the_one_in_use():
    y, scores, groups = [1, 0, 1, 0, 0], [0.9, 0.6, 0.9, 0.6, 0.7], list("aabbc")
    curve = tl.sweep(y, scores, count=[80, 20, 20, 60, 20]).with_prevalence(0.1, volume=1000)
    found = {each.name: each for each in tl.by_segment(curve, groups, 0.5).segments}
    assert cells(found["a"].point) == pytest.approx((80, 180, 0, 0))
    assert cells(found["b"].point) == pytest.approx((20, 540, 0, 0))
    assert cells(found["c"].point) == pytest.approx((0, 180, 0, 0))
    assert found["a"].positives == 80


def test_small_and_one_class_segments_are_marked_and_left_out_of_the_gaps():
    rng = np.random.default_rng(0)
    groups = np.repeat(["a", "b", "few", "none", "only"], [200, 200, 6, 30, 30])
    y = (np.arange(len(groups)) % 2 == 0) & (groups != "none") | (groups == "only")
    scores = rng.normal(size=len(y)) + y * np.select([groups == "a", groups == "b"], [2, 1], -9)
    found = tl.by_segment(tl.sweep(y, scores), groups, 1)
    assert [(each.name, each.mark) for each in found.segments] == [
        ("b", ""), ("a", ""), ("few", "small"), ("none", "no positives"), ("only", "no negatives"),
    ]  # fmt: skip
    assert math.isnan(found.segments[3].estimates["f1"].value)
    assert found.segments[3].best is None
    table = [counts_at(y[groups == name], scores[groups == name], 1)[::2] for name in "ab"]
    assert found.gaps["recall"].size == pytest.approx((table[0][0] - table[1][0]) / 100)
    assert found.gaps["recall"].p_value == pytest.approx(chi2_contingency(table, False).pvalue)


@pytest.mark.parametrize(
    ("groups", "message"),
    [(np.arange(400), "400 segments"), (np.zeros(400), "same value"), ([1, 2], "2 values for 400")],
)
def test_what_is_no_grouping_is_refused(groups, message):
    with pytest.raises(tl.InputError, match=message):
        tl.by_segment(grouped(0)[0](), groups, 0.5)


def test_a_plan_brings_its_costs_and_prevalence_to_every_kind_of_part():
    y, scores, _ = random_sample(2, 400)
    groups, plain = np.arange(400) % 2, tl.sweep(y, scores)
    priced = plain.with_costs(fn=100).with_prevalence(0.01)
    plan = tl.Plan(cost_fn=100, prevalence=0.01)
    for judge in (
        lambda curve, goal: tl.by_fold(curve, groups, goal).pooled,
        lambda curve, goal: tl.by_split(curve, ["valid", "test"] * 200, goal).reported,
        lambda curve, goal: tl.held_out(curve, curve, goal).reported,
        lambda curve, goal: tl.by_segment(curve, groups, scores[0], goal).segments[0].best,
    ):
        expected = judge(priced, "cost").cost
        assert judge(plain, plan).cost == judge(priced, plan).cost == expected
        assert judge(plain, "cost").cost != expected


def sample(size=600):
    rng = np.random.default_rng(0)
    y = rng.random(size) < 0.4
    return y, (rng.normal(size=size) + y).round(2), np.arange(size) % 3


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
    found = tl.by_split(tl.sweep(y, scores), np.array(["a", "b", None])[folds], tune_on="a")
    assert found.reported_auc == tl.sweep(y[folds == 1], scores[folds == 1]).auc


@pytest.mark.parametrize("sign", [1, -1])
def test_a_kept_threshold_is_not_tuned_again(sign):
    y, scores, folds = sample()
    curve = tl.sweep(y, sign * scores, lower_is_positive=sign < 0)
    expected = [counts_at(y[folds == k], scores[folds == k], 1.5) for k in range(3)]
    found = tl.by_fold(curve, folds, require="recall>=0.9", threshold=sign * 1.5)
    assert [cells(fold.point) for fold in found.folds] == expected
    assert all(fold.missed for fold in found.folds)
    split = tl.by_split(curve, folds, tune_on="0", report_on="2", threshold=sign * 1.5)
    assert [cells(split.tuned), cells(split.reported)] == expected[::2]


@pytest.mark.parametrize("goal", ["precision", "specificity", "f1"])
def test_segments_that_break_a_constraint_come_first_and_the_worst_leads(goal):
    y, names = np.tile([1, 0], 216), np.repeat(["fine", "half", "none"], 144)
    caught = {"fine": np.ones(144), "half": np.arange(144) < 72, "none": np.zeros(144)}
    scores = np.concatenate(list(caught.values())) * np.maximum(y, names == "fine")
    found = tl.by_segment(tl.sweep(y, scores), names, 0.5, goal, require="recall>=0.8")
    assert [each.name for each in found.segments] == ["none", "half", "fine"]
