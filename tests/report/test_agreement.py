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
from tests.needs import SPARKS
from tests.report import databases, joint_layouts, layouts
from thresholdlab.decision.record import Record
from thresholdlab.io.formats.write import to_json

pytestmark = SPARKS

PLANS = [{}, {"rule_out": "recall>=0.9", "rule_in": "specificity>=0.9"}]
VARIANTS = list(product([False, True], PLANS, [None, "platt", "isotonic"]))
# These have no SQL in any dialect, and only these may have none.
WITHOUT_SQL = {"printed vector"}


@dataclass
class Case:
    layout: str
    record: Record
    rows: pa.Table
    """The recorded rows, and then new ones."""
    decisions: list


def make_case(layout, rng, is_lower, plan, recalibrate):
    rows, options = layouts.draw(layout, rng, 240, is_lower=is_lower)
    scores = tl.read_scores(rows[:120], **options)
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
class JointCase:
    layout: str
    record: Record
    rows: pa.Table
    decisions: dict
    """By the name of the column that `apply` adds."""


def joint_case(layout, record, rows, truth):
    record = tl.read_record(to_json(record.as_dict()))
    unlabelled = rows.drop_columns(truth)
    decided = tl.apply(record, unlabelled)
    assert decided.select(unlabelled.column_names).to_string() == unlabelled.to_string()
    return JointCase(
        layout, record, rows, decided.drop_columns(unlabelled.column_names).to_pydict()
    )


@pytest.fixture(scope="module")
def joint_cases():
    rng, found = np.random.default_rng(1), []
    for form in "columns", "float32", "text", "vector", "named", "long":
        for labels in joint_layouts.LABELS, ["toxic", "spam"]:
            if form == "named" and len(labels) > 2:
                labels = ["toxic", "it's", "größe"]
            rows, truth = joint_layouts.labelled(form, rng, labels=labels)
            record = tl.decide(rows, n_resamples=0)
            if len(labels) == 2:
                record = tl.decide(rows, thresholds={next(iter(record.thresholds)): None})
            found.append(joint_case(form, record, rows, truth))
    variants = cycle(product([False, True], [None, "platt"]))
    for layout, (is_lower, recalibrate) in zip(layouts.NAMES, variants, strict=False):
        rows, options = joint_layouts.segmented(layout, rng, is_lower=is_lower)
        scores = tl.read_scores(rows[:400], **options)
        record = tl.decide(scores, per="the market", recalibrate=recalibrate, n_resamples=0)
        assert len(record.thresholds) == len(joint_layouts.SEGMENTS)
        found.append(joint_case(layout, record, rows, ["truth"]))
    return found


def test_apply_gives_each_parts_counts(joint_cases):
    segments = {text: at for at, texts in enumerate(joint_layouts.SEGMENTS) for text in texts}
    for case in joint_cases:
        record, rows = case.record, case.rows.to_pydict()
        if record.rule.noun == "segment":
            owners = [segments.get(cell) for cell in rows["the market"][:400]]
            names = {segments.get(name): name for name in record.parts}
            flags = zip(owners, case.decisions["decision"], strict=False)
            found = Counter(names[owner] for owner, decision in flags if decision == "flag")
        elif case.layout == "long":
            flags = zip(rows["label"], case.decisions["decision"], strict=True)
            found = Counter(name for name, decision in flags if decision == "flag")
        else:
            found = {
                name: case.decisions[f"{name}_decision"].count("flag") for name in record.parts
            }
        for name, part in record.parts.items():
            assert found[name] == part.matrix.flagged, (case.layout, name)


def test_the_python_decides_each_part_as_apply_does(joint_cases):
    for case in joint_cases:
        names = {}
        exec(tl.snippets(case.record, dialect="duckdb")["python"], names)
        for frame in case.rows.to_pandas(), pl.from_arrow(case.rows):
            found = names["decide"](frame)
            found = found if isinstance(found, dict) else {"decision": found}
            found = {name: [each or None for each in column] for name, column in found.items()}
            assert found == case.decisions, case.layout


def test_the_sql_decides_each_part_as_apply_does(joint_cases, database):
    dialect, run = database
    for case in joint_cases[:14:2] if dialect == "spark" else joint_cases:
        code = tl.snippets(case.record, dialect=dialect)
        assert ("sql" in code.not_offered) == (case.layout in WITHOUT_SQL), case.layout
        if "sql" in code:
            rows = sorted(run(case.rows, code["sql"]), key=lambda row: row[0])
            found = list(map(list, zip(*rows, strict=True)))[-len(case.decisions) :]
            assert found == list(case.decisions.values()), code["sql"]
