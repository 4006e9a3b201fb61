"""Each generated snippet is run, and must give the recorded counts."""

import json
import shlex
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import thresholdlab as tl
from thresholdlab.io.formats.write import to_json
from thresholdlab.report.code import DIALECTS

COLUMN = 'it\'s "the" score; -- {x} \\ $(ü)'
PLANS = {
    "f1": {},
    "nothing": {"optimize": "flagged"},
    "by hand": {"threshold": 0.7},
    "zones": {"rule_out": "recall>=0.97", "rule_in": "specificity>=0.97"},
    "guarantee": {"require": ["fpr<=0.1"], "confidence": 0.9, "cost_tp": -2, "seed": 3},
}


@pytest.fixture(
    params=[(d, lower) for d in (np.float64, np.float32) for lower in (False, True)], ids=str
)
def case(request):
    """A fitted model, its features, and its scores as a frame and as read."""
    dtype, lower = request.param
    rng = np.random.default_rng(0)
    label = np.where(rng.random(3000) < 0.3, "-bad one", "ok")
    features = (rng.normal(size=(3000, 2)) + (label != "ok")[:, None]).astype(dtype)
    model = LogisticRegression().fit(features, label)
    # Older scikit-learn fits in float64 whatever the features are.
    model.coef_, model.intercept_ = model.coef_.astype(dtype), model.intercept_.astype(dtype)
    frame = pd.DataFrame({"label": label, COLUMN: model.predict_proba(features)[:, int(lower)]})
    assert frame[COLUMN].dtype == dtype
    roles = {"score": COLUMN, "positive": "-bad one", "lower_is_positive": lower}
    return model, features, frame, tl.read_scores(frame, **roles)


def assert_counts(record, labels, decisions):
    is_positive, decisions = np.asarray(labels) == record.rule.positive, np.asarray(decisions)
    for cut, names in zip(record.evidence, (["flag"], ["flag", "review"]), strict=False):
        taken = np.isin(decisions, names)
        assert ((taken & is_positive).sum(), (taken & ~is_positive).sum()) == (
            cut.counts.tp,
            cut.counts.fp,
        )


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_snippets_give_the_recorded_counts(case, plan, command, tmp_path):
    model, features, frame, scores = case
    record = tl.decide(scores, n_resamples=0, **plan)
    code, names = tl.snippets(record), {"model": model}
    assert_counts(record, frame.label, tl.apply(record, frame)["decision"])

    exec(code["python"], names)
    assert_counts(record, frame.label, names["decide"](frame))
    assert_counts(record, frame.label, names["decide"](pl.from_pandas(frame)))

    with duckdb.connect() as engine:
        decided = engine.register("scores", frame).sql(code["sql"]).df()
    assert_counts(record, decided.label, decided.decision)
    with closing(sqlite3.connect(":memory:")) as engine:
        frame.to_sql("scores", engine, index=False)
        labels, _, decisions = zip(*engine.execute(code["sql"]), strict=True)
    assert_counts(record, labels, decisions)

    exec(code["sklearn"], names)
    flag, review = (
        names.get(name, names["classifier"]).predict(features) == record.rule.positive
        for name in ("classifier", "review_or_flag")
    )
    assert_counts(record, frame.label, np.select([flag, review], ["flag", "review"], "pass"))

    frame.to_parquet(tmp_path / "scores.parquet")
    _, verb, _, *options = shlex.split(code["command"])
    again = command(verb, tmp_path / "scores.parquet", *options, "--resamples", 0, "--json")
    assert again.out == to_json(record.as_dict()).decode().replace(scores.name, "scores.parquet")


def test_margins_use_the_decision_function():
    rng = np.random.default_rng(0)
    label = rng.integers(0, 2, 400)
    features = rng.normal(size=(400, 2)) + label[:, None]
    names = {"model": LinearSVC().fit(features, label)}
    scores = tl.read_scores({"label": label, "score": names["model"].decision_function(features)})
    record = tl.decide(scores, n_resamples=0)
    exec(tl.snippets(record)["sklearn"], names)
    assert names["classifier"].predict(features).sum() == record.matrix.flagged


@pytest.mark.parametrize("classes", [("0", "1"), (0, 1), (0.0, 1.0), (False, True), ("No", "Yes")])
@pytest.mark.parametrize("recalibrate", [None, "platt", "isotonic"])
def test_scikit_learn_finds_the_class_whatever_its_type(classes, recalibrate):
    rng = np.random.default_rng(0)
    is_positive = rng.integers(0, 2, 400)
    features, label = (
        rng.normal(size=(400, 2)) + is_positive[:, None],
        np.take(classes, is_positive),
    )
    names = {"model": LogisticRegression().fit(features, label)}
    frame = pd.DataFrame({"label": label, "score": names["model"].predict_proba(features)[:, 1]})
    record = tl.decide(frame.to_csv(index=False).encode(), recalibrate=recalibrate, n_resamples=0)
    exec(tl.snippets(record)["sklearn"], names)
    flagged = names["classifier"].predict(features) == classes[1]
    assert flagged.tolist() == [d == "flag" for d in tl.apply(record, frame)["decision"]]


@pytest.mark.parametrize(
    ("label", "score", "options", "reason"),
    [
        ([0, 0, 1, 1], [10, 40, 35, 80], {}, "not on the scale"),
        ([0, 0, 1, 1], [10, 40, 35, 80], {"percent": True}, "not on the scale"),
        ([0, 0, 1, 1], [-3, -1, -2, -0.1], {}, "not on the scale"),
        (list("abcc"), [0.1, 0.4, 0.3, 0.8], {"positive": "c", "rest": True}, "two classes"),
    ],
)
def test_scikit_learn_code_that_would_be_wrong_is_not_offered(label, score, options, reason):
    scores = tl.read_scores({"label": label, "score": score}, **options)
    code = tl.snippets(tl.decide(scores, n_resamples=0))
    assert list(code) == ["python", "sql", "command"]
    assert reason in code.not_offered["sklearn"]


@pytest.mark.parametrize("top", [1, 2], ids=["top class", "every class"])
def test_python_reads_a_pipelines_json(top):
    truths, lines = ["spam", "ham", "spam", "ham", "spam", "ham"], []
    for truth, p in zip(truths, [0.9, 0.2, 0.6, 0.7, 0.4, 0.1], strict=True):
        entries = [{"label": "spam", "score": p}, {"label": "ham", "score": round(1 - p, 1)}]
        lines.append({"truth": truth, "out": sorted(entries, key=lambda e: -e["score"])[:top]})
    text = "\n".join(map(json.dumps, lines))
    record, names = tl.decide(tl.read_scores(text.encode(), positive="spam"), threshold=0.4), {}
    exec(tl.snippets(record)["python"], names)
    assert names["decide"](pd.DataFrame(lines)).tolist() == ["flag", "pass", *["flag"] * 3, "pass"]


TOP_K = {
    "entries": lambda top: [{"label": name, "score": p} for name, p in top.items()],
    "object": lambda top: top,
}


@pytest.mark.parametrize("cell", TOP_K.values(), ids=TOP_K)
@pytest.mark.parametrize(("classes", "k"), [(4, 2), (4, 3), (12, 3), (150, 5)])
def test_abstaining_on_rows_that_list_only_their_likeliest_classes(cell, classes, k, tmp_path):
    """Of 150 classes, some are listed and never true."""
    rng, kinds = np.random.default_rng(0), np.array([f"LABEL_{at}" for at in range(classes)])
    proba = rng.dirichlet(np.full(classes, 1.5 / classes), 400)
    truth = kinds[[rng.choice(classes, p=row) for row in proba]]
    lines = [
        {"truth": own, "out": cell({kinds[at]: row[at] for at in np.argsort(-row)[:k]})}
        for own, row in zip(truth, proba, strict=True)
    ]
    text = [json.dumps(line).encode() + b"\n" for line in lines]
    tl.decide(b"".join(text), threshold=0.6, n_resamples=0).save(tmp_path / "d.json")
    record, names = tl.read_record(tmp_path / "d.json"), {}
    expected = np.where(proba.max(axis=1) >= 0.6, kinds[proba.argmax(axis=1)], "review")

    assert (record.data.cases, record.matrix.tp) == (400, np.sum(expected == truth))
    assert tl.check(record, b"".join(text)).passed
    for size in 400, 2, 1:  # Few rows leave some classes out altogether.
        assert tl.apply(record, b"".join(text[:size]))["decision"].to_pylist() == [*expected[:size]]
    code = tl.snippets(record)
    exec(code["python"], names)
    assert names["decide"](pd.DataFrame(lines)).tolist() == [*expected]
    assert "sql" in code.not_offered


def test_a_class_that_one_row_of_many_lists_is_still_its_answer():
    pairs = [("a", "b"), ("b", "a"), ("c", "a")] * 20_000
    pairs[31_337] = ("rare", "a")
    text = "\n".join(
        json.dumps({"truth": "abcca"[at % 5], "out": {first: 0.5 + at % 7 / 20, second: 0.1}})
        for at, (first, second) in enumerate(pairs)
    ).encode()
    record = tl.decide(text, abstain=True, threshold=0.5, n_resamples=0)
    assert tl.apply(record, text)["decision"].to_pylist() == [first for first, _ in pairs]


def test_a_stray_blank_among_the_classes_scores_leaves_its_row_unanswered():
    rows = {
        "truth": list("abcabc"),
        "p_a": [0.8, 0.1, 0.5, None, 0.1, 0.1],
        "p_b": [0.1, 0.8, 0.3, 0.1, 0.7, 0.2],
        "p_c": [0.1, 0.1, 0.2, 0.1, 0.2, 0.7],
    }
    record = tl.decide(rows, threshold=0.6, n_resamples=0)
    assert tl.apply(record, rows)["decision"].to_pylist() == ["a", "b", "review", None, "b", "c"]


def test_the_command_prints_code_or_says_why_not(command, tmp_path):
    record = tmp_path / "d.json"
    tl.decide({"label": [0, 1], "score": [[0.9, 0.1], [0.2, 0.8]]}).save(record)
    assert "--dialect" in command("code", record, "sql").err
    assert command("code", record, "sql", "--dialect", "access").status == 2
    for dialect in DIALECTS:
        printed, code = (
            command("code", record, "sql", "--dialect", dialect),
            tl.snippets(record, dialect=dialect),
        )
        assert printed.out == code.get("sql", "")
        assert ("sql" in code) == (dialect not in NEVER_RUN) == ("cannot test" not in printed.err)


NEVER_RUN = ("bigquery", "databricks", "redshift", "snowflake", "trino", "tsql")


@pytest.mark.parametrize("dialect", NEVER_RUN)
def test_sql_that_is_never_run_is_only_of_plain_numbers_and_words(dialect):
    def code(per=None, **columns):
        rows = {"label": [0, 0, 1, 1], "score": [0.1, 0.3, 0.6, 0.9]} | columns
        return tl.snippets(tl.decide(rows, per=per, threshold=0.5), dialect=dialect)

    assert "CAST" not in code()["sql"] + code("market", market=["EU", "US"] * 2)["sql"]
    for names in (["東京", "大阪"], [1.0, 2.0], [True, False], ["App", "app"], ["it's", "ok"]):
        assert "cannot test" in code("market", market=names * 2).not_offered["sql"]
    for cells in (["10%", "30%", "60%", "90%"], [{"p": p} for p in (0.1, 0.3, 0.6, 0.9)]):
        assert "cannot test" in code(score=cells).not_offered["sql"]
