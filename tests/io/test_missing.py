"""Every row is accounted for, and no guarantee rests on the rows that happen to be left."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import thresholdlab as tl
from tests.paths import FAULTS
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.ui.workspace.source import Source

UNSCORED, REVIEWED = FAULTS / "unscored.csv", FAULTS / "reviewed_only.csv"
GUARANTEE = {"require": "recall>=0.8", "confidence": 0.95, "resamples": 0}


def first_answer(source, **options):
    with pytest.raises(tl.AmbiguousInputError) as asked:
        tl.decide(source, **options)
    return asked.value.answers[0].options


@pytest.mark.parametrize(
    ("name", "answer", "flags"),
    [
        ("unscored.csv", {"missing_scores": "misses"}, "--missing-scores misses"),
        ("reviewed_only.csv", {"missing_labels": "unknown"}, "--missing-labels unknown"),
        ("department.csv", {"split": "none"}, "--split none"),
    ],
)
def test_the_command_the_library_and_the_page_ask_alike(command, name, answer, flags):
    path = FAULTS / name
    found = command("choose", path, "--require", "recall>=0.8", "--confidence", "0.95")
    assert (found.status, flags in found.err.splitlines()[1]) == (2, True)
    assert first_answer(pd.read_csv(path), **GUARANTEE) == answer
    page = Source(path.read_bytes(), name)
    assert page.problem.answers[0].options == answer
    assert len(page.setting(**answer).scores) == 200


def test_a_case_with_no_score_is_never_flagged(command, tmp_path):
    rows, scores = pd.read_csv(UNSCORED), tl.read_scores(UNSCORED, missing_scores="misses")
    with pytest.raises(GoalNotMetError, match=r"76\.7%"):
        tl.decide(scores, require="recall>=0.8")
    for options in {}, {"cost_fn": 1000}, {"require": "recall>=0.6", "confidence": 0.95}:
        record = tl.decide(scores, resamples=20, **options)
        caught = ((tl.apply(record, rows).decision == "flag") & (rows.label == 1)).sum()
        assert (record.counts.tp, record.counts.fn) == (caught, 60 - caught)
        assert record.threshold_interval[0] is not None
    record.save(tmp_path / "record.json")
    assert tl.check(tmp_path / "record.json", rows).now.counts == record.counts
    assert "never flagged" in command("report", tmp_path / "record.json", UNSCORED, "-o", "-").out
    assert "never flagged" in repr(record) and "never flagged" in record._repr_html_()
    with pytest.raises(tl.InputError, match="no probability"):
        tl.decide(scores, recalibrate="platt")


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("per", [None, "shop"])
@pytest.mark.parametrize(
    "goal",
    [
        {},
        {"cost_fn": 1000},
        {"method": "stable"},
        {"cost_fn": 1000, "method": "stable"},
        {"threshold": 0.5},
    ],
    ids=str,
)
def test_no_search_flags_a_case_with_no_score_and_its_record_takes_its_own_rows(
    lower, per, goal, tmp_path
):
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.3
    s = np.where(rng.random(600) < 0.15, np.nan, rng.beta(1 + y, 1))
    rows = pd.DataFrame({"label": y, "score": s, "shop": rng.choice([*"abcd"], 600)})
    scores = tl.read_scores(rows, missing_scores="misses", lower_is_positive=lower)
    tl.decide(scores, per=per, resamples=0, **goal).save(path := tmp_path / "record.json")
    record = tl.read_record(path)
    flagged = (tl.apply(record, rows).decision == "flag").fillna(False).to_numpy(bool)
    assert (record.counts.tp, record.counts.fp) == ((flagged & y).sum(), (flagged & ~y).sum())
    assert tl.check(record, rows) and tl.check(record, rows.drop(columns="label"))
    worse = tl.check(record, rows.assign(score=rows.score.where(rows.index % 2 == 0)))
    [missing, _] = (each for each in worse.verdicts if each.kind == "missing")
    assert missing.fails and missing.recorded == pytest.approx(np.isnan(s[y]).mean())


def test_a_guarantee_says_which_rows_it_is_for():
    record = tl.decide(tl.read_scores(UNSCORED, missing_scores="drop"), **GUARANTEE)
    assert "guarantees are only for cases with one" in repr(record)


def test_one_of_many_labels_lacks_scores():
    rng = np.random.default_rng(0)
    y = rng.random((200, 2)) < 0.4
    s = np.where(y & (rng.random(y.shape) < [0.3, 0]), np.nan, rng.normal(2.0 * y))
    rows = {"a": y[:, 0], "a_score": s[:, 0], "b": y[:, 1], "b_score": s[:, 1]}
    assert first_answer(rows) == {"missing_scores": "misses"}
    found = Source(rows, "rows").setting(missing_scores="misses").cases
    for curve in found.curves["a"], found.for_part("a").curve:
        assert curve.at(-99).fn == np.isnan(s).sum()


@pytest.mark.parametrize("bound", ["flagged<=10%", "precision>=0.8"])
def test_labels_above_an_old_threshold_give_volume_and_precision_alone(command, bound):
    rows, record = pd.read_csv(REVIEWED), tl.decide(REVIEWED, require=bound)
    flagged = rows[rows.score >= record.threshold]
    assert record.metrics["flagged"] == len(flagged) / 200
    assert len(flagged) == 20 if "flagged" in bound else flagged.label.mean() >= 0.8
    assert f"the precision is {flagged.label.mean():.1%}" in repr(record)
    assert ("recall" in record.metrics, record.auc) == (False, None)
    found = command("choose", REVIEWED, "--require", bound)
    assert (found.status, (found.out + found.err).count("recall is unknown")) == (0, 1)


def test_rows_in_no_part_are_counted_and_checked(command):
    rows = pd.read_csv(path := FAULTS / "blank_part.csv")
    record = tl.decide(rows, resamples=0)
    assert "Left out 121 rows of 200" in repr(record)
    assert "121 rows" in command("choose", path).err.splitlines()[0]
    broken = rows.assign(score=rows.score.where(rows.split.notna(), 1 - rows.score))
    assert (tl.check(record, broken).cases, tl.check(record, broken).outcome) == (159, "failed")


@pytest.mark.parametrize("unlabelled", [False, True])
@pytest.mark.parametrize("more", [{"holdout": [1] + [0] * 9}, {"usage": ["train", "test"]}])
def test_a_check_drops_no_rows_by_a_guess(more, unlabelled):
    rows = pd.read_csv(FAULTS / "department.csv")[["label", "score"]]
    new = rows.assign(**{name: np.resize(cells, 200) for name, cells in more.items()})
    found = tl.check(tl.decide(rows, resamples=0), new, unlabelled=unlabelled)
    assert (found.cases, "All rows are used" in found.notes[0]) == (200, True)


def draw(rng, size=3000):
    y = rng.random(size) < 0.1
    return y, rng.normal(2.0 * y)


def test_what_only_matters_to_a_guarantee_is_asked_then():
    y, score = draw(rng := np.random.default_rng(0))
    topics = [
        "maths",
        "physics",
        "art",
        "music",
        "history",
        "french",
        "biology",
        "drama",
        "latin",
        "sport",
    ]
    for more, answer in (
        ({"sample_weight": 1 + 9 * (score < 0)}, {"weight": "sample_weight"}),
        ({"subject": rng.choice(topics, len(y))}, {"group": "none"}),
        ({"label": np.where(rng.random(len(y)) < 0.1, np.nan, y)}, {"missing_labels": "drop"}),
    ):
        rows = {"label": y, "score": score} | more
        assert tl.decide(rows, resamples=0).data.subjects is None
        assert first_answer(rows, **GUARANTEE) == answer
        assert tl.decide(tl.read_scores(rows, **answer), **GUARANTEE).plan.confidence


def recall_in_use(how, threshold):
    """Positives score N(2, 1), and those without a score are missed."""
    if how == "scores by class":
        return 0.9 * norm.sf(threshold - 2)
    return norm.sf(max(threshold, 0.5 if how == "scores by score" else -np.inf) - 2)


@pytest.mark.once
@pytest.mark.parametrize(
    "how", ["scores by class", "scores by score", "labels by class", "labels by score", "sampled"]
)
def test_a_guarantee_holds_or_is_not_given(how):
    rng, draws, given, broken = np.random.default_rng(1), 200, 0, 0
    for _ in range(draws):
        y, score = draw(rng)
        coin, rows = rng.random(len(y)), {"label": y * 1.0, "score": score}
        lacking = y & (coin < 0.1) if "class" in how else score < (0.5 if "scores" in how else 1.5)
        if how == "sampled":
            rows["weight"], lacking = np.where(lacking, 4.0, 1.0), lacking & (coin > 0.25)
        column = "score" if "scores" in how else "label"
        rows[column] = np.where(lacking, np.nan, rows[column])
        options = first_answer(rows, **GUARANTEE)  # so nothing is guaranteed unasked
        options = {"weight": "weight"} if how == "sampled" else options
        try:
            record = tl.decide(tl.read_scores(rows, **options), **GUARANTEE)
        except (GoalNotMetError, tl.InputError):
            continue
        given, broken = given + 1, broken + (recall_in_use(how, record.threshold) < 0.8)
    assert broken <= 17  # 10 are expected at most, and 18 or more have a probability of 1%
    assert given > draws / 2 or "labels" in how


def test_a_case_with_no_score_has_no_expected_saving():
    rng = np.random.default_rng(0)
    p = rng.random(2000)
    rows = pd.DataFrame(
        {"label": rng.random(2000) < p, "score": p, "amount": rng.integers(0, 3, 2000) * 9}
    )
    rows.loc[rows.score < 0.02, "score"] = np.nan
    scores = tl.read_scores(rows, missing_scores="misses")
    record = tl.decide(scores, cost_fn="amount", cost_fp=5, expected_cost=True, threshold=-9)
    assert (
        record.matrix.flagged
        == rows.score.count()
        == tl.apply(record, rows).decision.eq("flag").sum()
    )


def test_many_cases_with_no_score_keep_their_own_costs():
    rng = np.random.default_rng(0)
    y, s, amount = rng.random(60_000) < 0.5, rng.random(60_000), rng.random(60_000)
    s[amount > 0.9] = np.nan
    scores = tl.read_scores({"label": y, "score": s, "amount": amount}, missing_scores="misses")
    record = tl.decide(scores, cost_fn="amount", cost_fp=0, threshold=0.5)
    assert record.metrics["cost"] == pytest.approx(amount[y & ~(s >= 0.5)].sum())


def test_models_that_lack_different_scores_are_compared_on_all_rows():
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.4
    both = {
        name: np.where(rng.random(3000) < 0.1, np.nan, rng.normal(2.0 * y))
        for name in ("score", "old_score")
    }
    scores = tl.read_scores({"label": y, **both}, missing_scores="misses")
    found = tl.compare_models({name: scores.for_model(name).curve for name in both}, "f1").duel()
    first, second = (roc_auc_score(y, np.nan_to_num(each, nan=-99)) for each in both.values())
    assert abs(found.auc.difference) == pytest.approx(abs(first - second))


def test_unknown_labels_compare_no_models(command):
    found = command("compare", REVIEWED, "--missing-labels", "unknown")
    assert (found.status, found.out) == (2, "") and "needs labels" in found.err
