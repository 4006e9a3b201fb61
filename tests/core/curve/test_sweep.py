import math
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sk

import thresholdlab as tl
from tests.oracles import cells, counts_at, every_threshold, exact_metric, for_seeds, random_sample


@for_seeds(60)
def test_table_agrees_with_brute_force(seed):
    y, scores, options = random_sample(seed)
    table = tl.sweep(y, scores, **options).table([*tl.METRICS, "f2"])
    assert table["score"].tolist() == every_threshold(scores, **options)
    for row in table.to_dict("records"):
        expected = counts_at(y, scores, row["threshold"], **options)
        assert expected == counts_at(y, scores, row["score"], **options)
        for key in [*tl.METRICS, "f2"]:
            truth = exact_metric(key, *expected)
            assert row[key] == pytest.approx(
                math.nan if truth is None else float(truth), nan_ok=True
            )


@for_seeds(66)
def test_areas_and_metrics_agree_with_scikit_learn(seed):
    y, scores, options = random_sample(seed, 300_000 if seed >= 60 else None)
    curve = tl.sweep(y, scores, **options)
    keys = -scores if options["lower_is_positive"] else scores
    weight = {"sample_weight": options.get("sample_weight")}
    assert curve.auc == pytest.approx(sk.roc_auc_score(y, keys, **weight), abs=1e-10)
    assert curve.average_precision == pytest.approx(
        sk.average_precision_score(y, keys, **weight), abs=1e-10
    )
    point, flagged = curve.at(scores[0]), keys >= keys[0]
    assert point["f0.5"] == pytest.approx(sk.fbeta_score(y, flagged, beta=0.5, **weight))
    assert point["kappa"] == pytest.approx(sk.cohen_kappa_score(y, flagged, **weight), abs=1e-10)


@for_seeds(20)
def test_row_order_changes_not_even_the_last_bit(seed):
    y, scores, _ = random_sample(2 * seed + 1, 500)
    rng = np.random.default_rng(seed)
    weights, order = rng.random(500), rng.permutation(500)
    first = tl.sweep(y, scores, sample_weight=weights)
    second = tl.sweep(y[order], scores[order], sample_weight=weights[order])
    pd.testing.assert_frame_equal(first.table(), second.table(), check_exact=True)
    assert (first.auc, first.average_precision) == (second.auc, second.average_precision)


def test_counts_stand_for_repeated_rows():
    y, scores, _ = random_sample(7, 40)
    count = np.random.default_rng(0).integers(0, 5, 40)
    counted, repeated = (
        tl.sweep(y, scores, count=count),
        tl.sweep(y.repeat(count), scores.repeat(count)),
    )
    pd.testing.assert_frame_equal(counted.table(), repeated.table())
    assert counted.positives.size == repeated.positives.size
    assert tl.sweep(y, scores, sample_weight=np.full(40, 9)).positives.size == y.sum()


def test_prevalence_moves_counts_and_predictive_values_but_not_rates():
    curve = tl.sweep([1] * 10 + [0] * 10, [1] * 9 + [0] + [1] * 2 + [0] * 8)
    point = curve.with_prevalence(0.01, volume=1e6).at(1)
    assert cells(point) == pytest.approx((9_000, 198_000, 1_000, 792_000))
    assert point["precision"] == pytest.approx(0.9 * 0.01 / (0.9 * 0.01 + 0.2 * 0.99))
    assert point["prior_adjusted_accuracy"] == pytest.approx(point["accuracy"])
    assert point["cost"] == pytest.approx(199_000)
    assert curve.with_prior(0.2).at(1)["prior_adjusted_accuracy"] == pytest.approx(0.82)


def test_average_precision_at_a_prevalence_is_that_of_reweighted_rows():
    y, scores, _ = random_sample(4, 200)
    weights = np.where(y, 0.02 / y.sum(), 0.98 / (1 - y).sum())
    assert tl.sweep(y, scores).with_prevalence(0.02).average_precision == pytest.approx(
        sk.average_precision_score(y, scores, sample_weight=weights)
    )


@pytest.mark.parametrize("lower", [False, True])
def test_rows_of_a_cell_come_nearest_the_threshold_first(lower):
    sign = -1 if lower else 1
    scores = sign * np.array([0.9, 0.6, 0.7, 0.1, 0.4, 0.8, 0.5])
    curve = tl.sweep([0, 0, 0, 1, 1, 1, 0], scores, lower_is_positive=lower)
    assert curve.rows_in("fp", sign * 0.5, limit=3).tolist() == [6, 1, 2]
    assert curve.rows_in("fn", sign * 0.5).tolist() == [4, 3]
    assert curve.rows_in("tn", sign * 0.5).tolist() == []


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pl.Series, pd.Categorical])
def test_inputs_of_every_kind(kind):
    curve = tl.sweep(kind(["fraud", "fraud", "ok", "ok"]), pl.Series([0.9, 0.8, 0.2, 0.1]))
    assert (curve.positive, curve.auc) == ("fraud", 1)
    assert "2 positives ('fraud')" in repr(curve)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [([1, 1, 0], "1"), ([-1, 1, 1], "1"), ([1, 1, 2], "2"), (["no", "Yes", "Yes"], "Yes"),
     (["spam", "spam", "not spam"], "spam"), (["a", "b", "b"], "a"), ([True, True, False], "True")],
)  # fmt: skip
def test_default_positive_class(labels, positive):
    assert tl.sweep(labels, [1, 2, 3]).positive == positive


@pytest.mark.parametrize(
    ("y", "scores", "options", "message"),
    [
        ([0, 0], [0.1, 0.9], {}, "only one class"),
        ([0, 1, 1], [0.1, math.nan, 0.9], {}, "row 1"),
        ([0, 1], [0.1, math.inf], {}, "finite"),
        ([0, 1], [0.1, "high"], {}, "'high'"),
        ([0, 1], [1, 2**60], {}, "too large"),
        ([1, 0, 1], [0.2, 0.5, 0.9], {"sample_weight": [-1, 1, 2]}, "row 0 .* negative"),
        ([1, 0], [0.2, 0.5], {"sample_weight": [0, 1]}, "weighs nothing"),
        ([1, 0], [0.2, 0.5], {"count": [1.5, 1]}, "whole number"),
        ([0, 1, 2], [1, 2, 3], {}, "row 2 .* third label"),
        (["a", math.nan, "a"], [1, 2, 3], {}, "row 1 .* missing"),
        ([0, None, 0], [1, 2, 3], {}, "row 1 .* missing"),
        ([math.nan, 1, 0], [1, 2, 3], {}, "row 0 .* missing"),
        (pd.array(["a", None, "b"], dtype="string"), [1, 2, 3], {}, "row 1 .* missing"),
        (["a", "b"], [1, 2], {"pos_label": 1}, "'a' and 'b'"),
        ([0, 1], [[0.4, 0.6], [0.3, 0.7]], {}, r"proba\[:, 1\]"),
        ([0, 1], [1, 2, 3], {}, "2 values for 3 rows"),
        ([], [], {}, "empty"),
    ],
)
def test_bad_input_is_named(y, scores, options, message):
    with pytest.raises(tl.InputError, match=message):
        tl.sweep(y, scores, **options)


def test_ties_move_together():
    curve = tl.sweep([1, 0, 1, 0], [0.5] * 4)
    assert (curve.auc, len(curve.table())) == (0.5, 2)


def test_a_score_equal_to_the_threshold_is_flagged():
    assert tl.sweep([0, 1], [0.2, 0.5]).at(0.5).tp == 1


def test_direction_never_flips_by_itself():
    assert tl.sweep([1, 1, 0, 0], [0.1, 0.2, 0.8, 0.9]).auc == 0


def test_nothing_flagged():
    point = tl.sweep([1, 0], [0.2, 0.8]).at(0.9)
    assert math.isnan(point["precision"])
    assert (point["recall"], point["f1"]) == (0, 0)


def test_average_precision_is_not_a_trapezoid():
    assert tl.sweep([1] + [0] * 9, [0.3] * 10).average_precision == pytest.approx(0.1)


def test_f_beta_is_not_f_alpha():
    point = tl.sweep([1, 1, 1, 1, 0], [0.9, 0.1, 0.1, 0.1, 0.1]).at(0.5)
    assert (point["f2"], point["f0.6547"]) == pytest.approx((0.2941, 0.5263), abs=1e-4)


def test_counts_are_whole_numbers_whatever_the_score_type():
    point = tl.sweep([1] * 2999 + [0], np.ones(3000, dtype=np.float16)).at(0.5)
    assert point.tp == 2999
    assert isinstance(point.tp, int)


def test_importing_is_light():
    code = "import sys, thresholdlab as tl; tl.best(tl.sweep([0, 1], [0, 1])); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"streamlit", "plotly", "sklearn", "pandas", "scipy"} & set(loaded)
