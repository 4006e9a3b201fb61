"""The screen's counts, `apply`, the Python and the SQL agree row by row, on raw input."""

import os
from collections import Counter
from dataclasses import dataclass
from itertools import cycle, product

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import thresholdlab as tl
from tests.decision.test_after_launch import COSTS, payments
from tests.needs import SPARKS
from tests.report import databases, layouts
from thresholdlab.decision.record import Record
from thresholdlab.io.formats.write import to_json

pytestmark = SPARKS

PLANS = [{}, {"rule_out": "recall>=0.9", "rule_in": "specificity>=0.9"}]
VARIANTS = list(product([False, True], PLANS, [None, "platt", "isotonic"]))
# These have no SQL in any dialect, and only these may have none.
WITHOUT_SQL = {"printed vector"}
PART_PLANS = [{}, {"rule_out": "recall>=0.95", "rule_in": "specificity>=0.95"}]
HALF = 400
"""Rows with segments: so many are recorded, and as many are new."""
ON_SPARK = {"columns in zones", "float32", "text", "not finite", "vector", "named", "long"}
ON_SPARK |= {"plain in zones", "read as blank", "abstaining columns"}


@dataclass
class Case:
    layout: str
    record: Record
    rows: pa.Table
    """The recorded rows, and then new ones."""
    decisions: list


def make_case(layout, rng, is_lower, plan, recalibrate):
    rows, options = layouts.draw(layout, rng, 240, is_lower=is_lower)
    scores = tl.read_scores(rows[:120], missing_scores="drop", **options)
    if layout == "boolean" and plan:
        plan = {"threshold": 0.5, "review_from": 0.5}
    record = tl.decide(scores, recalibrate=recalibrate, n_resamples=0, **plan)
    record = tl.read_record(to_json(record.as_dict()))
    unlabelled = rows.drop_columns("truth")
    decisions = tl.apply(record, unlabelled)["decision"].to_pylist()
    return Case(layout, record, rows, decisions)


@pytest.fixture(scope="module")
def cases():
    rng = np.random.default_rng(0)
    every = list(product(layouts.NAMES, VARIANTS))
    # A fifth of them has every layout and every variant. The rest take a few minutes more.
    step = 1 if os.environ.get("THRESHOLDLAB_EXHAUSTIVE") else 5
    return [make_case(layout, rng, *variant) for layout, variant in every[::step]]


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres", "mariadb", "spark"])
def database(request):
    """A dialect, and run(table, sql), which gives the rows of the result."""
    dialect = request.param
    if dialect == "spark":
        opened = databases.spark(request.getfixturevalue("spark"))
    else:
        opened = getattr(databases, "duck" if dialect == "duckdb" else dialect)()
    with opened as run:
        yield dialect, run


def one_of_each_layout(cases):
    return {case.layout: case for case in cases}.values()


def decided(run, rows, sql):
    return [row[-1] for row in sorted(run(rows, sql), key=lambda row: row[0])]


def test_apply_gives_the_counts_on_screen(cases):
    for case in cases:
        second_cohort = tl.check(case.record, case.rows[120:]).now
        for record, part in (case.record, slice(120)), (second_cohort, slice(120, None)):
            truths = case.rows["truth"].to_pylist()
            found = Counter(zip(truths[part], case.decisions[part], strict=True))
            for cut, actions in zip(record.evidence, (["flag"], ["flag", "review"]), strict=False):
                tp, fp = (sum(found[truth, each] for each in actions) for truth in ("spam", "ham"))
                assert (tp, fp) == (cut.counts.tp, cut.counts.fp), (case.layout, case.record)
            assert found["spam", None] + found["ham", None] == record.data.left_out


def test_the_python_decides_as_apply_does(cases):
    for case in cases:
        names = {}
        exec(tl.snippets(case.record)["python"], names)
        for frame in case.rows.to_pandas(), pl.from_arrow(case.rows):
            found = [decision or None for decision in names["decide"](frame)]
            assert found == case.decisions, (case.layout, case.record)


def test_the_sql_decides_as_apply_does(cases, database):
    dialect, run = database
    for case in one_of_each_layout(cases) if dialect == "spark" else cases:  # Spark is slow.
        code = tl.snippets(case.record, dialect=dialect)
        assert ("sql" in code.not_offered) == (case.layout in WITHOUT_SQL), case.layout
        if "sql" in code:
            assert decided(run, case.rows, code["sql"]) == case.decisions, code["sql"]


def test_an_expected_saving_is_cut_alike_everywhere(database):
    (dialect, run), rows = database, payments(size=500).drop(columns="date")
    rows = rows.assign(score=rows.score.round(2), amount=rows.amount.round()).reset_index()
    points = rows.assign(score=700 - 90 * rows.score)
    for table, options in (
        (rows, {"threshold": 0.0}),
        (rows, {"cost_tp": "-0.02*amount", "cost_tn": 0.5, "capacity": 0.1}),
        (rows.assign(score=np.sqrt(rows.score)), {"per": "market"}),
        (points, {}),
        (points, {"recalibrate": "isotonic"}),
    ):
        scores = tl.read_scores(table[:400], score="score", lower_is_positive=table is points)
        record = tl.decide(scores, **COSTS, expected_cost=True, n_resamples=0, **options)
        table = table.assign(amount=table.amount.where(table.index != 450))
        table = pa.table(table.assign(score=table.score.where(table.index != 451)))
        decisions, names = tl.apply(record, table)["decision"].to_pylist(), {}
        assert decisions[:400].count("flag") == record.matrix.flagged and decisions.count(None) == 2
        code = tl.snippets(record, dialect=dialect)
        exec(code["python"], names)
        assert [each or None for each in names["decide"](table.to_pandas())] == decisions
        assert ("sql" in code) == ("recalibrate" not in options)
        assert "sql" not in code or decided(run, table, code["sql"]) == decisions


def test_the_default_sql_is_right_or_is_refused(cases, database):
    dialect, run = database
    for case in one_of_each_layout(cases):
        if sql := tl.snippets(case.record).get("sql"):
            try:
                found = decided(run, case.rows, sql)
            except Exception:
                assert dialect in ("mariadb", "spark"), sql
                assert case.layout not in ("plain", "float32", "percentages", "not finite"), sql
            else:
                assert found == case.decisions, sql


@pytest.mark.parametrize("lower_is_positive", [False, True])
def test_sql_on_scores_that_are_missing_or_infinite(database, lower_is_positive):
    dialect, run = database
    rows = pa.table({"id": range(5), "score": [None, np.nan, -np.inf, np.inf, 0.7]})
    scores = tl.read_scores({"y": [0, 1], "score": [0.5, 0.5]}, lower_is_positive=lower_is_positive)
    ends = ["flag", "pass"] if lower_is_positive else ["pass", "flag"]
    for plan, expected in [
        ({"threshold": 0.7}, [None, None, *ends, "flag"]),
        ({"optimize": "flagged"}, [None, None, "pass", "pass", "pass"]),
    ]:
        record = tl.decide(scores, n_resamples=0, **plan)
        assert tl.apply(record, rows)["decision"].to_pylist() == expected
        assert decided(run, rows, tl.snippets(record, dialect=dialect)["sql"]) == expected


@pytest.mark.parametrize("recalibrate", [None, "isotonic"])
@pytest.mark.parametrize("layout", ["plain", "confidence"])
def test_a_real_column_is_cut_like_its_export(database, layout, recalibrate):
    """The threshold is chosen on 0.7, and the table holds 0.699999988."""
    dialect, run = database
    p = np.repeat([0.1, 0.3, 0.6, 0.7, 0.9], 16)
    columns, options = layouts.layouts(p)[layout]
    for lowest in 0.3, 0.7, 0.9:
        is_spam = (p > lowest) | (p == lowest) & (np.arange(80) % 4 > 0)
        rows = pa.table({"id": range(80), "truth": np.where(is_spam, "spam", "ham"), **columns})
        scores = tl.read_scores(
            rows, label="truth", positive="spam", **{"score": "score"} | options
        )
        record = tl.decide(scores, recalibrate=recalibrate, n_resamples=0)
        real = rows.set_column(
            rows.num_columns - 1, rows.column_names[-1], rows.columns[-1].cast(pa.float32())
        )
        found = decided(run, real, tl.snippets(record, dialect=dialect)["sql"])
        assert found == np.where(p >= lowest, "flag", "pass").tolist()


@dataclass
class PartsCase:
    layout: str
    record: Record
    rows: pa.Table
    decisions: dict
    """By the name of the column that `apply` adds."""

    @classmethod
    def of(cls, layout, record, rows, truth):
        record = tl.read_record(to_json(record.as_dict()))
        unlabelled = rows.drop_columns(truth)
        decided = tl.apply(record, unlabelled)
        assert decided.select(unlabelled.column_names).to_string() == unlabelled.to_string()
        return cls(layout, record, rows, decided.drop_columns(unlabelled.column_names).to_pydict())


def label_cases(rng):
    for form in "columns", "float32", "text", "not finite", "vector", "named", "long":
        names = ["toxic", "it's", "größe"] if form == "named" else layouts.LABELS
        rows, truth = layouts.labelled(form, rng, labels=names)
        for name, plan in zip((form, f"{form} in zones"), PART_PLANS, strict=True):
            yield PartsCase.of(name, tl.decide(rows, n_resamples=0, **plan), rows, truth)
        rows, truth = layouts.labelled(form, rng, labels=["toxic", "spam"])
        first = next(iter(tl.decide(rows, n_resamples=0).thresholds))
        record = tl.decide(rows, thresholds={first: None})
        yield PartsCase.of(f"{form} by hand", record, rows, truth)


def segment_case(layout, rows, options, names=tuple(layouts.SEGMENTS), **plan):
    rows = layouts.with_segments(rows, names)
    scores = tl.read_scores(rows[:HALF], missing_scores="drop", **options)
    record = tl.decide(scores, per="the market", n_resamples=0, **plan)
    assert record.thresholds.keys() == {*names}
    return PartsCase.of(layout, record, rows, ["truth"])


def segment_cases(rng):
    variants = cycle(product([False, True], [None, "platt"], PART_PLANS))
    for layout, (is_lower, recalibrate, plan) in zip(layouts.NAMES, variants, strict=False):
        drawn = layouts.draw(layout, rng, 2 * HALF, is_lower=is_lower)
        plan = {} if layout == "boolean" else plan
        yield segment_case(layout, *drawn, recalibrate=recalibrate, **plan)
    drawn = layouts.draw("plain", rng, 2 * HALF, is_lower=False)
    yield segment_case("plain in zones", *drawn, **PART_PLANS[1])
    yield segment_case("read as blank", *drawn, [*layouts.SEGMENTS, *layouts.READ_AS_BLANK])
    for layout in "columns", "logits", "vector", "confidence", "lone":
        rows = layouts.classified(layout, size=2 * HALF)[0]
        rows = rows.add_column(0, "id", pa.array(range(len(rows))))
        options = {"label": "truth", "abstain": True}
        yield segment_case(f"abstaining {layout}", rows, options, require=["accuracy>=90%"])


@pytest.fixture(scope="module")
def parts_cases():
    rng = np.random.default_rng(1)
    return [*label_cases(rng), *segment_cases(rng)]


def decisions_by_part(case):
    """On the recorded rows."""
    rows, names = case.rows.to_pydict(), case.record.thresholds
    if len(case.decisions) > 1:
        return {name: case.decisions[f"{name}_decision"] for name in names}
    owners = rows["the market"][:HALF] if "the market" in rows else rows["label"]
    pairs = list(zip(owners, case.decisions["decision"], strict=False))
    return {name: [d for own, d in pairs if (own or "").strip() == name] for name in names}


def test_apply_gives_each_parts_counts(parts_cases):
    for case in parts_cases:
        record, reviewed = case.record, 0
        for name, decisions in decisions_by_part(case).items():
            part, found = record.parts[name], Counter(decisions)
            if record.rule.columns.abstain:
                answered = len(decisions) - found["review"] - found[None]
                assert answered == part.matrix.flagged, (case.layout, name)
                continue
            reviewed += found["review"]
            for cut, actions in (part, ["flag"]), (part.review or part, ["flag", "review"]):
                assert sum(found[a] for a in actions) == cut.matrix.flagged, (case.layout, name)
        assert bool(reviewed) == bool(record.review), case.layout


def test_a_segment_is_known_by_its_other_spellings():
    names = list(layouts.SEGMENTS)
    places = {text: at for at, name in enumerate(names) for text in (name, *layouts.SEGMENTS[name])}
    places |= dict.fromkeys(["new", "", None], len(names))
    drawn = layouts.draw("plain", np.random.default_rng(0), 2 * HALF, is_lower=False)
    given = {name: at for at, name in enumerate(names)}
    record = segment_case("plain", *drawn, thresholds=given, threshold=len(names)).record
    for shift, expected in (0, "flag"), (-0.5, "pass"):
        rows = {"the market": [*places], "score": [at + shift for at in places.values()]}
        decided = tl.apply(record, pa.table(rows), any_scale=True)
        assert decided["decision"].to_pylist() == [expected] * len(places)


def test_the_python_decides_each_part_as_apply_does(parts_cases):
    for case in parts_cases:
        names, code = {}, tl.snippets(case.record, dialect="duckdb")
        if case.layout == "read as blank":
            assert "pandas reads the name 'NA' as a blank" in code.not_offered["python"]
            continue
        exec(code["python"], names)
        for frame in case.rows.to_pandas(), pl.from_arrow(case.rows):
            found = names["decide"](frame)
            found = found if isinstance(found, dict) else {"decision": found}
            found = {name: [each or None for each in column] for name, column in found.items()}
            assert found == case.decisions, case.layout


def test_the_sql_decides_each_part_as_apply_does(parts_cases, database):
    dialect, run = database
    for case in parts_cases:
        if dialect == "spark" and case.layout not in ON_SPARK:
            continue
        code = tl.snippets(case.record, dialect=dialect)
        assert ("sql" in code.not_offered) == (case.layout in WITHOUT_SQL), case.layout
        if "sql" in code:
            rows = sorted(run(case.rows, code["sql"]), key=lambda row: row[0])
            found = list(map(list, zip(*rows, strict=True)))[-len(case.decisions) :]
            assert found == list(case.decisions.values()), code["sql"]
