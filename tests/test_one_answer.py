"""For each kind of data and each operation, the page, the command and the library agree."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
import streamlit as st

import thresholdlab as tl
from tests.paths import ROOT
from thresholdlab.board.choice import Choice
from thresholdlab.core.selection import plan as plans
from thresholdlab.decision.decide import recalibrated
from thresholdlab.io.formats.write import to_json
from thresholdlab.io.roles import Roles, as_arguments
from thresholdlab.report.check import as_data
from thresholdlab.ui import records
from thresholdlab.ui.workspace import Source, Workspace

KINDS = {
    "two classes": {},
    "labels": {},
    "segments": {"per": "market"},
    "abstaining": {"abstain": True},
    "abstaining by segment": {"abstain": True, "per": "market"},
}
PLANS = {
    "usual": {},
    "bound": {"require": ["precision>=0.7"]},
    "bound on each": {"require": ["each precision>=0.7"]},
    "named bounds": {"require": ["north precision>=0.8", "south precision>=0.6"]},
    "guarantee": {"require": ["precision>=0.6"], "confidence": 0.9},
    "stable": {"method": "stable"},
    "costs": {"cost_fn": 4},
    "costs by row": {"cost_fn": "amount", "cost_fp": 20},
    "expected cost": {"cost_fn": "amount", "cost_fp": 20, "expected_cost": True},
    "daily budget": {"require": ["flagged_count<=1/day"], "optimize": "recall"},
    "targets": {"rule_out": "recall>=0.95", "rule_in": "specificity>=0.95"},
    "review cost": {"review_cost": 0.3, "cost_fp": 2},
    "capacity": {"capacity": 0.2},
    "prevalence": {"prevalence": 0.1},
    "recalibrated": {"recalibrate": "platt"},
    "by hand": {"threshold": 0.6},
    "held out": {"tune_until": "2026-04"},
}
REFUSED = {
    "two classes": {"bound on each", "named bounds"},
    "labels": {"capacity", "prevalence", "recalibrated", "expected cost"},
    "segments": {"capacity"},
    "abstaining": {"bound on each", "named bounds", "targets", "prevalence", "expected cost"},
    "abstaining by segment": {"targets", "prevalence", "expected cost"},
}


@cache
def rows_of(kind, seed=0, size=900):
    rng = np.random.default_rng(seed)
    rows = {
        "date": np.datetime64("2026-01-01") + rng.integers(181, size=size).astype("m8[D]"),
        "market": rng.choice(["north", "south", "west"], size),
        "amount": rng.integers(5, 200, size),
    }
    if kind.startswith("abstaining"):
        truth = rng.integers(3, size=size)
        odds = np.exp(rng.normal(size=(size, 3)) + 1.6 * np.eye(3)[truth])
        shares = (odds / odds.sum(axis=1, keepdims=True)).round(4)
        rows["label"] = np.array(["cat", "dog", "owl"])[truth]
        return pd.DataFrame(rows | dict(zip(["p_cat", "p_dog", "p_owl"], shares.T, strict=True)))
    for truth, score in (
        [(name, f"{name}_score") for name in ("north", "south", "west")]
        if kind == "labels"
        else [("label", "score")]
    ):
        rows[truth] = (rng.random(size) < 0.3).astype(int)
        rows[score] = (1 / (1 + np.exp(1.5 - rng.normal(size=size) - 2 * rows[truth]))).round(3)
    return pd.DataFrame(rows)


def by_library(file, options):
    options = dict(options)
    roles = {name: options.pop(name) for name in options.keys() & {"tune_until", "abstain"}}
    return tl.decide(Source(file, file.name, Roles(**roles)).data, **options)


def by_page(file, options):
    options = dict(options)
    roles = {name: options.pop(name) for name in options.keys() & {"tune_until", "abstain"}}
    method, threshold = options.pop("recalibrate", None), options.pop("threshold", None)
    space = Workspace.on(Source(file.read_bytes(), file.name, Roles(**roles)))
    plan = plans.plan_of(None, options, abstains="abstain" in roles)
    space.choose(Choice.of(plan))
    if method:
        space.recalibrate(recalibrated(space.cases, plan, method).recalibration)
    if threshold:
        for part in [None, *space.study.division.names]:
            space.choose(space.solver.moved(space.choice, part, "flag", threshold))
    if problem := records.goal_problem(space):
        raise tl.InputError(problem)
    return space, space.study.detailed(records.current_record(space))


def words_of(options):
    return [word for name, value in options.items() for word in as_arguments(name, value)]


def as_json(value):
    return json.loads(to_json(value))


@pytest.fixture(autouse=True)
def without_a_browser(monkeypatch):
    monkeypatch.setattr(st, "session_state", {})
    monkeypatch.setattr(records, "in_background", lambda _n, _key, work, **_: work(None))


@pytest.mark.parametrize("goal", PLANS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_way_in_gives_one_answer(kind, goal, command, tmp_path):
    file, later, saved = tmp_path / "rows.csv", tmp_path / "later.csv", tmp_path / "decision.json"
    rows_of(kind).to_csv(file, index=False)
    rows_of(kind, seed=1).to_csv(later, index=False)
    options = KINDS[kind] | PLANS[goal]
    chosen = command("choose", file, *words_of(options), "--json", "--save", saved)

    if goal in REFUSED[kind]:
        with pytest.raises(tl.InputError) as refusal:
            by_library(file, options)
        with pytest.raises(tl.InputError, match=re.escape(str(refusal.value))):
            by_page(file, options)
        assert chosen.status == 2
        assert str(refusal.value)[:30] in chosen.err
        return

    record, (space, shown) = by_library(file, options), by_page(file, options)
    assert chosen.status == 0, chosen.err
    assert as_json(record.as_dict()) == as_json(shown.as_dict()) == chosen.json
    assert tl.read_record(saved).rule == record.rule

    decided = tl.apply(record, file).to_pandas().filter(like="decision")
    assert command("apply", saved, file, "-o", tmp_path / "out.csv").status == 0
    assert pd.read_csv(tmp_path / "out.csv")[decided.columns].equals(decided)
    assert tl.apply(shown, space.source.table).to_pandas()[decided.columns].equals(decided)
    if not options.keys() & {"tune_until", "prevalence"}:
        reviewed = ["pass", "review"]
        assert (~decided.isin(reviewed)).sum().sum() == space.points.summed.flagged

    names = {}
    exec(command("code", saved, "python").out, names)
    coded = names["decide"](pd.read_csv(file))
    coded = coded if isinstance(coded, dict) else {"decision": coded}
    assert {name: list(own) for name, own in coded.items()} == decided.to_dict("list")

    for how in (
        {},
        {"unlabelled": True},
        {"every": "month"},
        {"unlabelled": True, "every": "month"},
    ):
        found = command("check", saved, later, *words_of(how), "--json")
        assert found.json == as_json(as_data(tl.check(record, later, **how)))
        assert command("check", saved, later, *words_of(how)).status == found.status < 2

    if goal in ("usual", "targets", "held out"):
        assert command("report", saved, file, "-o", tmp_path / "report.html").status == 0
        pages = (tmp_path / "report.html").read_text("utf-8"), tl.html_report(shown, space.cases)
        assert len({re.sub(r"<figure>.*</figure>", "", page, flags=re.S) for page in pages}) == 1


def test_the_docs_list_every_refusal():
    limits = (ROOT / "docs" / "labels.md").read_text("utf-8").partition("## Limits")[2]
    for kind, option in plans._REFUSED:
        [row] = re.findall(rf"^\| {kind}s? \|.*", limits, re.I | re.M)
        assert f"`--{option.replace('_', '-')}`" in row
