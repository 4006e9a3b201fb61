"""Reports, tables and files say what happened."""

import html
import os
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import streamlit as st

import thresholdlab as tl
from tests.decision.test_after_launch import COSTS, payments, retrained
from thresholdlab.board.choice import Choice
from thresholdlab.report import summary
from thresholdlab.report.page import report_of
from thresholdlab.report.paper import Markers
from thresholdlab.ui import records
from thresholdlab.ui.workspace import Source, intake
from thresholdlab.ui.workspace.state import Workspace

CHOSEN, BY_HAND = "The choice was the highest F1", "set, not picked by the goal"


def workspace(rows, name="first.csv"):
    return Workspace.on(Source(rows.to_csv(index=False).encode(), name))


def as_it_opens():
    return workspace(retrained(payments()))


def typed():
    space = as_it_opens()
    space.choose(space.solver.moved(space.choice, None, "flag", 450))
    return space


def shared():
    space = workspace(payments())
    space.choose(Choice.of(tl.Plan(per="market", average="micro"), "shared"))
    return space


def carried(**options):
    record, space = tl.decide(workspace(payments()).cases, **options), workspace(payments(1), "b")
    intake.adopt(space, record, space.source)
    return space


def reopened_out_of_reach():
    space = workspace(payments())
    space.follow_plan(require=("recall>=0.99", "precision>=0.99"))
    record, space = records.current_record(space), workspace(payments())
    intake.open_record(space, record)
    return space


def matched():
    space = workspace(retrained(payments(1)))
    intake.adopt(space, tl.decide(space.cases, match=tl.decide(payments())), space.source)
    return space


@pytest.mark.parametrize(
    ("setting", "origin"),
    [
        (as_it_opens, CHOSEN),
        (typed, BY_HAND),
        (shared, "chosen as the one for all that gives the highest F1"),
        (carried, r"Chosen on first.csv \(4,000 cases.*highest F1. It is applied unchanged to b"),
        (lambda: carried(threshold=0.3), "set on first.csv .*not picked by the goal"),
        (reopened_out_of_reach, "It was out of reach"),
        (matched, "to match an earlier record's share flagged"),
    ],
)
def test_a_report_states_how_its_threshold_was_really_set(setting, origin, monkeypatch):
    monkeypatch.setattr(st, "session_state", {})
    monkeypatch.setattr(records, "in_background", lambda *_, **__: None)
    space = setting()
    page = html.unescape(tl.html_report(records.current_record(space), space.cases))
    methods = re.search(r"Methods</h2>(.*?)</p>", page, re.S)[1]
    assert re.search(origin, methods)
    assert all(other == origin or other not in methods for other in (CHOSEN, BY_HAND))


def test_costs_on_a_smaller_cohort_are_compared_per_the_same_number_of_cases():
    rows, later = payments(size=8000), payments(1, 2000).eval("amount = 3 * amount")
    record = tl.decide(rows, **COSTS, n_resamples=0)
    now = tl.check(record, later).now
    [row] = (row for row in summary.change(record, now) if row[0].startswith("Cost"))
    cost = 4 * now.metrics["cost"]
    assert row[0] == "Cost per 8,000 cases" and row[2:4] == [
        f"{cost:,.0f}",
        f"+{cost - record.metrics['cost']:,.0f}",
    ]
    both = tl.decide(tl.read_scores(rows, held_out=later), **COSTS, n_resamples=0)
    assert summary.results(both)[1][-1].startswith(f"{cost:,.0f} (")


def test_rescaled_counts_come_with_the_real_ones():
    record = tl.decide(rows := payments(), threshold=0.3, prevalence=0.001)
    real = tl.sweep(rows.label, rows.score).at(0.3)
    told = f"{real.tp} of {real.positives} caught, and {real.fp} of {real.negatives:,} wrongly"
    assert any(told in each for each in summary.remarks(record))


def markers():
    rows = payments(size=900).rename(columns={"score": "crp_score"})
    noise = np.random.default_rng(1).normal(size=(2, 900))
    rows = rows.assign(pct_score=noise[0] + rows.label, wbc_score=noise[1] + rows.label)
    return rows.assign(split=["valid", "test"] * 450).drop(columns="date")


def test_the_paper_has_the_chosen_markers_by_name_at_their_given_cut_offs():
    scores = tl.read_scores(markers(), score="crp_score")
    record, chosen = tl.decide(scores, threshold=0.2), {"pct_score": 0.75}
    found = Markers.of(record, scores, chosen)
    assert [row[0] for row in found.table.rows if row[0]][1:] == [
        "crp_score ≥ 0.2",
        "pct_score ≥ 0.75",
    ]
    page = html.unescape(report_of(record, scores, cut_offs=chosen))
    assert "pct_score, test:" in page and "wbc_score" not in page


def test_a_validation_cohort_gets_a_paired_test_and_net_benefit(command, tmp_path):
    (rows := markers()).to_csv(file := tmp_path / "rows.csv", index=False)
    found = command("compare", file, "--model", "crp_score", "--model", "pct_score", "--json")
    test, held = rows[rows.split == "test"], found.json["held_out"]
    expected = tl.compare_auc(test.label, test.crp_score, test.pct_score)
    assert held["tests"]["pct_score"]["p_value"] == pytest.approx(expected.p_value)
    for row in held["benefits"]["crp_score"]:
        acted, odds = test.crp_score >= row["threshold"], row["threshold"] / (1 - row["threshold"])
        gain = np.where(test.label, 1, -odds)[acted].sum() / len(test)
        assert row["net_benefit"] == pytest.approx(gain)
    assert held["benefits"]["pct_score"]


def test_monthly_snapshots_go_by_month_and_a_change_is_dated_where_there_are_rows():
    rows = payments(size=6000)
    months = np.datetime64("2026-01") + np.repeat([0, 1, 2, 5, 6, 7], 1000).astype("m8[M]")
    score = np.where(months >= np.datetime64("2026-06"), rows.score / 9, rows.score)
    found = tl.by_period(rows.label, score, months.astype("M8[D]"), 0.2)
    assert (found.every, found.stopped_in.name) == ("month", "2026-06")


def test_labels_that_have_not_arrived_are_suspected(command, tmp_path):
    rows = payments(size=20_000, days=180)
    for is_late in (False, True):
        rows.loc[is_late & (rows.date >= "2026-06-01"), "label"] = 0
        rows.to_csv(file := tmp_path / "rows.csv", index=False)
        told = " ".join(command("compare", file, "--every", "month").out.split())
        assert ("labels may be late" in told) == is_late


def test_the_formula_for_percent_scores_works_on_the_file(command, tmp_path):
    rows = payments().assign(score=lambda rows: (100 * rows.score).round(4))
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    found = command(
        "compare",
        file,
        "--percent",
        "--recalibrated",
        out := tmp_path / "out.csv",
        "--recalibration",
        "platt",
        "--json",
    )
    formula = found.json["calibration"]["recalibrated"]["platt"]["formula"]
    outer, x = re.fullmatch("probability = (.*), where x = (.*)", formula).groups()
    names = {"ln": np.log, "max": np.maximum, "exp": np.exp, "score": rows.score}
    assert np.allclose(eval(outer, names | {"x": eval(x, names)}), pd.read_csv(out).probability)


@pytest.fixture
def shipped(tmp_path):
    payments().to_csv(tmp_path / "jan.csv", index=False)
    tl.decide(tmp_path / "jan.csv", n_resamples=0).save(tmp_path / "d.json")
    return tmp_path / "d.json", tmp_path / "jan.csv"


@pytest.mark.parametrize("name", ["feb.csv", "feb.json", "feb.parquet"])
def test_a_data_file_is_not_replaced_by_a_record_a_report_or_code(name, shipped, command, tmp_path):
    (other := tmp_path / name).write_text(content := '[{"label": 1, "score": 0.5}]')
    assert command("choose", shipped[1], "--save", other).status == 2
    assert command("report", *shipped, "-o", other).status == 2
    assert command("code", shipped[0], "python", "-o", other).status == 2
    assert other.read_text() == content
    assert command("choose", shipped[1], "--save", shipped[0]).status == 0


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout and signals")
def test_a_log_is_appended_to_and_a_killed_command_leaves_no_draft(shipped, tmp_path):
    (log := tmp_path / "log").write_text("before\n")
    with log.open("a") as file:
        words = ["code", shipped[0], "python", "-o", "/dev/stdout"]
        subprocess.run([sys.executable, "-m", "thresholdlab", *words], stdout=file, check=True)
    assert log.read_text().startswith("before\nimport numpy")

    slow = "import os, time, sys; os.fsync = lambda _: time.sleep(60)\n"
    slow += "from thresholdlab.cli.main import main; sys.exit(main())"
    with subprocess.Popen([sys.executable, "-c", slow, *words[:-1], tmp_path / "out.py"]) as job:
        while not list(tmp_path.glob(".*.tmp")) and job.poll() is None:
            time.sleep(0.02)
        job.terminate()
    assert job.returncode == 128 + signal.SIGTERM and not list(tmp_path.glob(".*.tmp"))


def test_apply_announces_what_it_changes_and_what_looks_wrong(shipped, command, tmp_path):
    cells = ["+1 555", "@bob", "-", "=1+1", "@SUM(A1)", "+1-555"] * 100
    rows = pd.DataFrame({"note": cells, "score": 0.9, "decision": "pass"})
    rows.to_csv(file := tmp_path / "new.csv", index=False)
    told = command("apply", shipped[0], file, "-o", out := tmp_path / "out.csv").err
    assert [cell[0] == "'" for cell in pd.read_csv(out).note[:6]] == [False] * 3 + [True] * 3
    assert "before 300 cells in 'note'" in told and "already have 'decision'" in told
    assert "This flags 100%, against" in told
    assert "note:" not in command("apply", *shipped, "-o", out).err
