"""The board with no host: what it sends is what counting the rows gives."""

import base64
import json

import numpy as np

import thresholdlab as tl
from tests.oracles import counts_at, random_sample
from thresholdlab.board.choice import Choice, Solver
from thresholdlab.board.messages import Board
from thresholdlab.board.panels import View
from thresholdlab.core.curve.parts import PerThreshold

Y, SCORES, _ = random_sample(2, 60)


def column(table, name):
    def unpack(key, dtype):
        return np.frombuffer(base64.b64decode(table["columns"][name][key]), dtype)

    return unpack("values", np.float32)[unpack("codes", np.uint16)].tolist()


def thresholds(table):
    return [float(text) for text in table["columns"]["now"]["texts"]]


def test_each_of_two_bars_reaches_the_other_and_no_further():
    for sign in (1, -1):
        options = {"lower_is_positive": sign < 0}
        review, flag = np.sort(sign * SCORES)[[20, 40]] * sign
        bars = PerThreshold(flag, review)
        sent = Board().messages(tl.sweep(Y, SCORES, **options), Choice(), bars, View(panels=()))
        tables = json.loads(sent["scene"]["tables"])
        for action, first in (("flag", 1), ("review", 0)):
            table = tables[action]
            for index, moved in list(enumerate(thresholds(table)))[first:]:
                upper, lower = (moved, review) if action == "flag" else (flag, moved)
                tp, fp, _, _ = counts_at(Y, SCORES, upper, **options)
                _, _, fn, tn = counts_at(Y, SCORES, lower, **options)
                shown = [
                    column(table, cell)[index] for cell in ("tp", "fp", "fn", "tn", "reviewed")
                ]
                assert shown == [tp, fp, fn, tn, 60 - tp - fp - fn - tn]
            assert min(column(table, "reviewed")) == 0
            assert column(sent["cursor"]["bars"][action]["row"], "reviewed") == [20]


def test_a_moved_bar_changes_the_cursor_and_not_the_scene():
    curve, choice, board = tl.sweep(Y, SCORES), Choice(), Board()
    solver = Solver(tl.Curves.of(curve))
    before = board.messages(curve, choice, solver.bars(choice), View())
    choice = solver.handle(choice, {"flag": "0.25"})
    after = board.messages(curve, choice, solver.bars(choice), View())
    assert after["scene"] is before["scene"]
    assert column(after["cursor"]["bars"]["flag"]["row"], "fp") == [counts_at(Y, SCORES, 0.25)[1]]


def test_the_goals_chart_follows_the_prior():
    curve, board, view = tl.sweep(Y, SCORES), Board(), View(panels=("goal",))
    for prior in (0.5, 0.9):
        choice = Choice(tl.Plan(optimize="prior_adjusted_accuracy", prior=prior))
        sent = board.messages(choice.plan.apply(curve), choice, PerThreshold(0.0), view)
        line = json.loads(sent["scene"]["layout"])["panels"][-1]["figure"]["data"][0]["y"]
        flagging_everything = np.frombuffer(base64.b64decode(line["bdata"]), np.float32)[-1]
        assert flagging_everything == np.float32(prior)
