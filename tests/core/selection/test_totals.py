import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import thresholdlab as tl
from tests.oracles import counts_at, every_threshold, exact_metric, for_seeds
from thresholdlab.core.selection.goals import Goal
from thresholdlab.core.selection.totals import JointGoal, best_shared

MICRO = [
    key for key in [*tl.METRICS, "f2"] if key not in ("mcc", "eer", "gmean", "closest_topleft")
]
BOUNDS = ["recall>=0.6", "precision>=0.5", "fpr<=0.25", "flagged<0.5", "flagged>=0.4", "fp<=3"]


def labelled(seed, rows=9, labels=3):
    rng = np.random.default_rng(seed)
    y = rng.random((rows, labels)) < rng.uniform(0.05, 0.5, labels)
    y[:2] = [[True], [False]]
    return y, rng.normal(1.5 * y + rng.normal(size=labels)).round(0 if seed % 2 else 3)


def total(key, average, cells):
    if average == "micro" or tl.metric(key).style == "amount":
        return exact_metric(key, *np.sum(cells, axis=0).tolist())
    values = [exact_metric(key, *each) for each in cells]
    return None if None in values else sum(values) / len(values)


def brute_force(combinations, key, average, require):
    def holds(bound, cells):
        parts = [[each] for each in cells] if bound.scope == "each" else [cells]
        values = [total(bound.metric.key, bound.scope or average, part) for part in parts]
        return all(value is not None and bound.shortfall(float(value)) == 0 for value in values)

    bounds = Goal.parse(key, require).constraints
    feasible = (cells for cells in combinations if all(holds(bound, cells) for bound in bounds))
    values = [value for cells in feasible if (value := total(key, average, cells)) is not None]
    return (max if tl.metric(key).higher_is_better else min)(values, default=None)


def random_goal(rng):
    scopes = rng.choice(["", "each ", "macro ", "micro "], rng.integers(3))
    require = [scope + rng.choice(BOUNDS) for scope in scopes]
    return str(rng.choice(MICRO)), str(rng.choice(["macro", "micro"])), require


@for_seeds(120)
def test_the_thresholds_are_the_best_of_all_combinations(seed, capfd):
    (y, scores), (key, average, require) = (
        labelled(seed, 7),
        random_goal(np.random.default_rng(seed)),
    )
    options = {"lower_is_positive": seed % 3 == 0}
    scores = -scores if options["lower_is_positive"] else scores
    columns = list(zip(y.T, scores.T, strict=True))
    each = [
        [counts_at(*c, t, **options) for t in every_threshold(c[1], **options)] for c in columns
    ]
    expected = brute_force(itertools.product(*each), key, average, require)
    curves = tl.sweep_labels(y, scores, **options)
    if expected is None:
        with pytest.raises(tl.GoalNotMetError):
            tl.best(curves, key, average=average, require=require)
        return
    found = tl.best(curves, key, average=average, require=require)
    cells = [counts_at(*c, t, **options) for c, t in zip(columns, found.thresholds, strict=True)]
    assert brute_force([cells], key, average, require) == pytest.approx(expected)
    assert (found[key], found.gap) == (pytest.approx(expected), 0)
    assert not capfd.readouterr().out


@for_seeds(80)
def test_the_shared_threshold_is_the_best_single_one(seed):
    (y, scores), (key, average, require) = (
        labelled(seed, 14),
        random_goal(np.random.default_rng(seed)),
    )

    def cells(threshold):
        return [counts_at(*column, threshold) for column in zip(y.T, scores.T, strict=True)]

    expected = brute_force(map(cells, every_threshold(scores.ravel())), key, average, require)
    found = best_shared(JointGoal(tl.sweep_labels(y, scores), Goal.parse(key, require), average))
    assert brute_force([cells(found.thresholds[0])], key, average, require) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("average", ["macro", "micro"])
def test_totals_agree_with_scikit_learn(average):
    y, scores = labelled(0, 500, 70)
    weights = np.random.default_rng(0).random(500)
    found = tl.best(tl.sweep_labels(y, scores, sample_weight=weights), "f1", average=average)
    expected = metrics.precision_recall_fscore_support(
        y, scores >= found.thresholds, average=average, sample_weight=weights
    )
    assert [found[key] for key in ("precision", "recall", "f1")] == pytest.approx(expected[:3])


@for_seeds(4)
def test_a_large_budget_is_spent_within_the_stated_gap(seed):
    y, scores = labelled(2 * seed, 900, 6)
    curves = tl.sweep_labels(y, scores)
    found = tl.best(curves, "recall", average="micro", require="flagged_count<=700")
    most = np.zeros(701)  # caught, by the number flagged, as each label is added
    for curve in curves.values():
        table = curve.table([]).query("tp + fp <= 700")
        shifted = [np.pad(most + row.tp, (row.tp + row.fp, 0))[:701] for row in table.itertuples()]
        most = np.max(shifted, axis=0)
    assert found["flagged_count"] <= 700
    assert found["recall"] <= most[-1] / y.sum() <= found["recall"] + found.gap + 1e-12
    assert found.gap < 0.002


def test_a_label_with_no_positives_is_named_and_gets_the_shared_threshold():
    truth = pd.DataFrame({"spam": [1, 0, 1, 0], "threat": [0] * 4})
    scores = pd.DataFrame({"threat": [0.7, 0.1, 0.1, 0.1], "spam": [0.8, 0.2, 0.6, 0.4]})
    found = tl.best(tl.sweep_labels(truth, scores), "f1")
    assert found.thresholds.tolist() == [0.6, 0.6]
    assert (found["f1"], found.total("precision", "micro")) == (1, 2 / 3)
    assert "'threat' cannot be tuned" in found.notes[0]
    assert found.curves.score_names == ("spam", "threat")


@pytest.mark.parametrize(
    ("truth", "scores", "message"),
    [
        ([0, 1], [0.1, 0.9], "a column a label"),
        ([[0, 1]], [[0.1]], "shape"),
        ([[0, 2], [1, 0]], [[0.1, 0.2]] * 2, "'1' at row 0 .* is not 0 or 1"),
        ([[0, 1], [1, 0]], [[0.1, np.nan]] * 2, "score for '1' at row 0"),
        (
            pd.DataFrame({"a": [1], "b": [0]}),
            pd.DataFrame({"c": [1], "a": [0]}),
            "no column for 'b'",
        ),
    ],
)
def test_bad_input_is_named(truth, scores, message):
    with pytest.raises(tl.InputError, match=message):
        tl.sweep_labels(truth, scores)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, int, object])
@pytest.mark.parametrize("order", ["C", "F"])
def test_each_curve_is_that_of_its_own_sweep(dtype, order):
    y, scores = labelled(1, 300, 260)
    y, scores = y.astype(dtype, order), (3.3 * scores).astype(dtype, order)
    options, before = {"lower_is_positive": order == "C"}, scores.copy()
    curves = tl.sweep_labels(y, scores, **options)
    assert (scores == before).all()
    for at in (0, 127, 128, 259):
        alone = tl.sweep(y[:, at] == 1, scores[:, at], pos_label=True, **options)
        pd.testing.assert_frame_equal(curves[str(at)].table(), alone.table())
        assert curves[str(at)].rows_in("fp", 1).tolist() == alone.rows_in("fp", 1).tolist()


def test_scores_are_matched_to_labels_by_name_with_a_common_affix():
    truth = pd.DataFrame({"toxic": [1, 0], "severe_toxic": [0, 1]})
    scores = pd.DataFrame({"severe_toxic": [0.1, 0.3], "toxic": [0.8, 0.5]})
    for named in (scores, scores.add_suffix("_score"), scores.add_prefix("p_")):
        assert tl.best(tl.sweep_labels(truth, named)).thresholds.tolist() == [0.8, 0.3]


def test_a_shared_threshold_breaks_ties_as_one_curve_does():
    for seed in range(30):
        y, scores = labelled(seed)
        pooled = tl.sweep(y.ravel(), scores.ravel())
        for key in ("precision", "recall", "fpr", "f1"):
            shared = tl.best(tl.sweep_labels(y, scores), key, average="micro").shared.summed
            expected = tl.best(pooled, key)
            assert (shared.tp, shared.fp) == (expected.tp, expected.fp), (seed, key)
