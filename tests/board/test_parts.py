"""The table of labels or segments, against scikit-learn."""

import base64
import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

import thresholdlab as tl
from thresholdlab.board.choice import Choice, Solver
from thresholdlab.board.parts import PartsTable
from thresholdlab.core.selection.plan import Plan

PLAN = Plan(average="macro")


def labels(seed=0):
    random = np.random.default_rng(seed)
    y = random.random((120, 4)) < [0.4, 0.2, 0.1, 0]
    return y, (0.3 * y + 0.7 * random.random(y.shape)).round(2)


def looked_up(column):
    values = np.frombuffer(base64.b64decode(column["values"]), np.float32)
    return values[np.frombuffer(base64.b64decode(column["codes"]), np.uint16)]


@pytest.mark.parametrize("at", [0, 3], ids=["with positives", "with none"])
def test_totals_at_every_threshold_agree_with_scikit_learn(at):
    y, score = labels()
    curves, thresholds = tl.sweep_labels(y, score), np.array([0.5, 0.6, np.inf, 0.55])
    tried = np.array([np.inf, 0.9, 0.61, 0.3, 0])
    columns = PartsTable(curves.at(thresholds), list(curves)[at], PLAN).columns(tried)
    for stop, thresholds[at] in enumerate(tried):
        for average, among in (("micro", [0, 1, 2, 3]), ("macro", [0, 1, 2])):
            expected = precision_recall_fscore_support(
                y, score >= thresholds, labels=among, average=average, zero_division=np.nan
            )
            found = [
                looked_up(columns[f"{average} {k}"])[stop] for k in ("precision", "recall", "f1")
            ]
            assert found == pytest.approx(expected[:3], abs=5.1e-4, nan_ok=True)


def test_the_table_names_a_label_with_no_positives_and_sorts_flag_nothing_last():
    curves = tl.sweep_labels(*labels())
    table = json.loads(
        PartsTable(curves.at([0.5, 0.6, None, 0.5]), next(iter(curves)), PLAN).message
    )
    assert table["remarks"] == ["", "", "", "no positives"]
    assert np.argmax(table["columns"][1]["values"]) == 2


def test_a_move_that_a_pick_overtakes_stays_with_its_own_label():
    solver, choice = Solver(tl.sweep_labels(*labels())), Choice(PLAN)
    for _ in range(2):  # the board repeats a change until it is answered
        choice = solver.handle(choice, {"moves": [["0", "flag", "0.7"]], "pick": "1"})
    assert solver.points(choice).thresholds.tolist() == [0.7, 0.5, 0.5, 0.5]
    assert (choice.picked, choice.setting) == ("1", "hand")


def test_a_typing_error_moves_nothing():
    solver = Solver(tl.sweep_labels(*labels()))
    choice = solver.handle(Choice(PLAN), {"moves": [["0", "flag", "high"]]})
    assert solver.points(choice).thresholds.tolist() == [0.5] * 4
    assert choice.is_untouched and "high" in choice.notes[0]


def test_trying_a_preset_keeps_the_thresholds_set_by_hand():
    solver = Solver(curves := tl.sweep_labels(*labels()))
    tried = solver.moved(Choice(PLAN), "0", "flag", 0.123).following()
    assert solver.points(tried).thresholds.tolist() == tl.best(curves, "f1").thresholds.tolist()
    back = replace(tried, setting="hand")
    assert solver.points(back).thresholds.tolist() == [0.123, 0.5, 0.5, 0.5]
