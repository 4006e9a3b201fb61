import math
from decimal import ROUND_FLOOR, Context
from fractions import Fraction

import numpy as np
import pytest

import thresholdlab as tl
from tests.oracles import cells, counts_at, every_threshold, exact_metric, for_seeds, random_sample
from tests.paths import DATA
from thresholdlab.core.curve.decimals import shortest_between
from thresholdlab.core.selection.exact import nearest
from thresholdlab.core.selection.goals import Constraint, Goal


def random_limits(rng):
    keys = rng.choice(["recall", "precision", "fpr", "flagged", "npv", "f1"], rng.integers(0, 3))
    return [(key, rng.choice([">=", "<="]), f"0.{rng.integers(1, 10)}") for key in keys]


@for_seeds(200)
def test_best_equals_brute_force(seed):
    y, scores, options = random_sample(seed)
    rng = np.random.default_rng(seed)
    key, limits = rng.choice(list(tl.METRICS)), random_limits(rng)
    feasible = []
    for threshold in every_threshold(scores, **options):
        counts = counts_at(y, scores, threshold, **options)
        value, *limited = (exact_metric(k, *counts) for k in (key, *(k for k, _, _ in limits)))
        if None not in (value, *limited) and all(
            found >= Fraction(bound) if sign == ">=" else found <= Fraction(bound)
            for found, (_, sign, bound) in zip(limited, limits, strict=True)
        ):
            feasible.append((value if tl.metric(key).higher_is_better else -value, counts))
    curve, require = tl.sweep(y, scores, **options), ["".join(limit) for limit in limits]
    if not feasible:
        with pytest.raises(tl.GoalNotMetError):
            tl.best(curve, key, require=require)
        return
    top = max(value for value, _ in feasible)
    tied = [counts for value, counts in feasible if value == top]
    winners = [
        each
        for each in tied
        if not any(other != each and other[0] >= each[0] and other[1] <= each[1] for other in tied)
    ]
    point = tl.best(curve, key, require=require)
    assert cells(point) == pytest.approx(winners[0])
    assert counts_at(y, scores, point.threshold, **options) == winners[0]
    assert (point.tied_until is not None) == (len(winners) > 1)


@for_seeds(40)
def test_pruned_search_equals_trying_every_score(seed):
    y, scores, options = random_sample(seed, 20_000)
    rng = np.random.default_rng(seed)
    curve = tl.sweep(y, scores, **options).with_prevalence(0.03 if seed % 4 == 0 else None)
    curve = curve.with_costs(tp=5, fp=rng.normal(2, 9, len(y)), fn=rng.lognormal(1, 2, len(y)))
    keys = curve.ranking.keys
    counts = curve.counts(keys)
    for key in tl.METRICS:
        goal = Goal.parse(key, ["".join(limit) for limit in random_limits(rng)])
        winners = curve.thresholds(keys[goal.winners(counts)][[0, -1]]).tolist()
        point = nearest(curve, goal)
        last = point.threshold if point.tied_until is None else point.tied_until
        assert [point.threshold, last] == winners


@for_seeds(40)
def test_costs_by_row_equal_brute_force(seed):
    y, scores, options = random_sample(seed)
    amount = np.random.default_rng(seed).integers(0, 200, len(y))
    weights = options.get("sample_weight", 1)
    totals = []
    for threshold in every_threshold(scores, **options):
        flagged = scores <= threshold if options["lower_is_positive"] else scores >= threshold
        each = np.where(y, np.where(flagged, 5, amount), np.where(flagged, 20, -0.01 * amount))
        totals.append((each * weights).sum())
    curve = tl.sweep(y, scores, **options).with_costs(tp=5, fp=20, fn=amount, tn=-0.01 * amount)
    assert curve.table("cost")["cost"].tolist() == pytest.approx(totals)
    assert tl.best(curve, "cost")["cost"] == pytest.approx(min(totals))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@for_seeds(5)
def test_thresholds_are_the_shortest_decimals_that_hold_in_either_type(dtype, seed):
    rng = np.random.default_rng(seed)
    reach = {np.float64: 40, np.float32: 30, np.float16: 3}[dtype]
    values = rng.normal(size=300) * 10.0 ** rng.integers(-reach, reach, 300)
    values = np.concatenate(
        [values, np.round(rng.normal(size=200), 2), [0, 1, -1, 0.1, 1000]]
    ).astype(dtype)
    up, down = (np.nextafter(values[::3], dtype(end)) for end in (np.inf, -np.inf))
    ordered = np.unique(np.concatenate([values, up, down])).astype(np.float64)
    found = shortest_between(ordered[:-1], ordered[1:], dtype)
    narrow = np.float16 if dtype is np.float16 else np.float32
    for below, above, threshold in zip(ordered[:-1], ordered[1:], found, strict=True):
        with np.errstate(over="ignore"):
            kinds = [float, narrow] if narrow(below) < narrow(above) else [float]
            highest = min(float(kind(above)) for kind in kinds)
            floors = (
                float(Context(digits, ROUND_FLOOR).create_decimal(repr(highest)))
                for digits in range(1, 18)
            )
            shortest = next(f for f in floors if all(kind(f) > kind(below) for kind in kinds))
        assert threshold == shortest == shortest_between(below[None], above[None], dtype)
        assert below < threshold <= above


@for_seeds(30)
def test_a_threshold_flags_the_same_rows_of_a_real_column(seed):
    rng = np.random.default_rng(seed)
    scores, is_lower = rng.random(200).round(seed % 4 + 1), seed % 2 == 1
    curve = tl.sweep(rng.random(200) < 0.3, scores, lower_is_positive=is_lower)
    stored, reaches = scores.astype(np.float32), np.less_equal if is_lower else np.greater_equal
    for row in curve.table([]).itertuples():
        assert reaches(stored.astype(float), row.threshold).sum() == row.tp + row.fp
        assert reaches(stored, np.float32(row.threshold)).sum() == row.tp + row.fp


def test_a_tie_goes_to_the_threshold_that_catches_more_with_no_more_false_alarms():
    point = tl.best(DATA / "breast_cancer.csv", "precision", require="recall>=0.1")
    assert (point.tp, point.fp, point.tied_until) == (145, 0, None)


def test_a_threshold_that_float32_would_blur_is_replaced():
    scores = np.array([0.1, 0.7, 0.9], dtype=np.float32)
    point = tl.sweep([0, 1, 1], scores).at(0.7)
    assert (scores >= point.threshold).sum() == point.flagged
    assert (scores.astype(float) >= point.threshold).sum() == point.flagged


@pytest.mark.parametrize(
    ("y", "scores", "key", "threshold"),
    [
        ([0, 1], [0.7, 0.71606768], "f1", 0.71),
        ([0, 1], [0.7151, 0.7158], "f1", 0.7157),
        ([0, 1], [0.6, 0.7], "f1", 0.69),
        ([0, 1], [0.6, 0.72], "f1", 0.7),
        ([1, 0], [0.2, 0.8], "youden", math.inf),
        ([1, 1, 0], [0.2, 0.6, 0.9], "f1", 0.2),
        ([0, 0, 1], [0.001, 0.002, 0.004], "f1", 0.004),
        ([0, 1], [300, 700], "f1", 700),
    ],
)
def test_known_answers(y, scores, key, threshold):
    assert tl.best(tl.sweep(y, scores), key).threshold == threshold


def test_capacity_never_splits_a_tie():
    point = tl.best(tl.sweep([1, 0, 0], [0.9, 0.9, 0.1]), "recall", require="flagged_count<=1")
    assert point.threshold == math.inf
    assert "The next step flags 2" in point.notes[0]


def test_an_impossible_goal_gives_the_nearest():
    with pytest.raises(tl.GoalNotMetError, match="precision 50") as caught:
        tl.best(tl.sweep([1, 0], [0.2, 0.8]), "f1", require=["precision>=0.9"])
    assert caught.value.nearest["precision"] == 0.5


def test_clashing_constraints_say_what_each_allows():
    curve = tl.sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])
    with pytest.raises(
        tl.GoalNotMetError, match=r"Keeping FPR ≤ 0% allows recall 50\.0%, at 0\.89"
    ):
        tl.best(curve, require=["recall>=1", "fpr<=0"])


@pytest.mark.parametrize(
    ("text", "read"),
    [("FPR ≤ 0.1%", "fpr<=0.001"), (" sensitivity >= .95", "recall>=0.95"),
     ("flagged_count<=1,500", "flagged_count<=1500"), ("LR+ > 1e1", "lr_plus>10"),
     ("recall>=0,950", "recall>=0.95")],
)  # fmt: skip
def test_constraints_as_people_type_them(text, read):
    assert str(Constraint.parse(text)) == read


@pytest.mark.parametrize(
    ("text", "message"),
    [("recall>=95", "add %"), ("flagged<=500", "flagged_count"), ("recall=0.9", ">= or <="),
     ("recal>=0.9", "no metric"), ("recall>=high", "Cannot read"), ("fp<=5%", "an amount")],
)  # fmt: skip
def test_bad_constraints_are_explained(text, message):
    with pytest.raises(tl.InputError, match=message):
        Constraint.parse(text)


def test_a_single_threshold_is_shortened_like_many():
    scores = np.sort(np.random.default_rng(0).normal(size=300).astype(np.float32)).astype(float)
    pairs = np.append(-np.inf, scores), np.append(scores, np.inf)
    singly = [
        shortest_between(*np.array(pair)[:, None], np.float32).item()
        for pair in zip(*pairs, strict=True)
    ]
    assert singly == shortest_between(*pairs, np.float32).tolist()
