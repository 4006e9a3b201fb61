"""The board as Python sees it, and what its saved page holds."""

import gzip
import json
import math
import re
import shutil
import subprocess
import sys
from base64 import b64decode

import nbformat
import numpy as np
import pandas as pd
import pytest

import thresholdlab as tl
from tests.paths import DATA, ROOT
from thresholdlab.board.lab.state import Lab, lesson_page
from thresholdlab.charts.stops import EVERY_SCORE_UP_TO

FILE = DATA / "breast_cancer.csv"
ROWS = pd.read_csv(FILE)
Y, SCORES = (ROWS["diagnosis"] == "malignant").to_numpy(), ROWS["score"].to_numpy()


def variants(page):
    sheet = json.loads(gzip.decompress(b64decode(re.search('data-packed="(.*?)"', page)[1])))
    others = (each for setting in sheet["settings"] for each in setting["variants"] if each)
    return [sheet["variant"], *others]


def saved(board, folder):
    board.save(folder / "board.html")
    return (folder / "board.html").read_text(encoding="utf-8")


def test_board_is_the_function_however_its_package_was_imported():
    code = (
        "import sys, thresholdlab.board.choice, thresholdlab as tl\n"
        "assert not {'anywidget', 'plotly', 'pyarrow'} & set(sys.modules)\n"
        "import thresholdlab.board.panels\n"
        "from thresholdlab import board\n"
        "assert board is tl.board and board([0, 1], [0.2, 0.7]).threshold == 0.5"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


def test_every_form_of_data_starts_at_the_goals_pick():
    expected = tl.best(tl.sweep(Y, SCORES), "f2").threshold
    scores = tl.read_scores(FILE)
    for data in [(Y, SCORES), (FILE,), (str(FILE),), (ROWS,), (scores,), (scores.curve,)]:
        assert tl.board(*data, optimize="f2").threshold == expected
    assert tl.board(scores, tl.Plan(optimize="f2")).threshold == expected
    flipped = tl.board(~Y, -SCORES, pos_label=False, lower_is_positive=True, optimize="f2")
    assert flipped.threshold == -expected


def test_the_threshold_is_set_observed_and_checked():
    board, seen = tl.board(Y, SCORES), []
    board.observe(lambda change: seen.append(change.new), "threshold")
    board.threshold = np.float32(0.25)
    assert board.point.tp == (Y & (SCORES >= 0.25)).sum()
    board.threshold = None
    assert board.point.flagged == 0
    board.threshold = -1
    assert board.point.flagged == len(Y)
    for wrong in (math.nan, "high"):
        with pytest.raises(tl.InputError, match="must be a number"):
            board.threshold = wrong
    assert seen == [0.25, math.inf, -1] and board.threshold == -1


def test_two_bars_never_cross():
    board = tl.board(Y, SCORES, threshold=0.7, review_from=0.2)
    board.review_from = 0.9
    assert (board.review_from, board.threshold) == (0.7, 0.7)
    with pytest.raises(tl.InputError, match="one bar"):
        tl.board(Y, SCORES).review_from = 0.1


def test_the_browsers_changes_reach_the_plan():
    board = tl.board(Y, SCORES)
    change = {"goal": "prior_adjusted_accuracy", "prior": 0.05, "best": True, "serial": 1}
    board.set_state({"_change": change})
    expected = tl.best(tl.sweep(Y, SCORES).with_prior(0.05), "prior_adjusted_accuracy")
    assert board.threshold == expected.threshold


def test_bad_input_is_refused_and_an_input_is_never_overwritten(tmp_path):
    with pytest.raises(tl.InputError, match="pos_label"):
        tl.board(tl.sweep(Y, SCORES), pos_label=0)
    with pytest.raises(tl.InputError, match="one curve"):
        tl.board(tl.sweep_labels(np.c_[Y, ~Y], np.c_[SCORES, 1 - SCORES]))
    with pytest.raises(tl.InputError, match="y_score"):
        tl.board(Y)
    copy = shutil.copy(FILE, tmp_path / "scores.txt")
    with pytest.raises(tl.InputError, match="one of the inputs"):
        tl.board(copy).save(copy)


def test_a_saved_page_holds_no_rows(tmp_path):
    random, size = np.random.default_rng(0), 50_000
    label = random.random(size) < 0.2
    rows = pd.DataFrame({"label": label, "score": random.beta(1 + 2 * label, 3)})
    rows["email"] = [f"person{number}@example.org" for number in range(size)]
    page = saved(tl.board(rows), tmp_path)
    assert "example.org" not in page + str(variants(page))
    assert page == saved(tl.board(rows.sample(frac=1, random_state=1).iloc[:, :2]), tmp_path)

    (variant,) = variants(page)
    assert json.loads(variant["scene"]["tables"])["flag"]["length"] <= EVERY_SCORE_UP_TO
    spelt = set(map(float, re.findall(r"0\.\d{9,}", json.dumps(variant))))
    assert spelt & set(rows["score"]) <= {rows["score"].min(), rows["score"].max()}
    # Packed numbers are bounded too: four times the rows take no more room.
    more = np.tile(label, 4)
    assert len(saved(tl.board(more, random.beta(1 + 2 * more, 3)), tmp_path)) < 1.05 * len(page)


@pytest.mark.parametrize("key", ["roc", "priors", "beta"])
def test_a_saved_lesson_has_the_labs_answer_and_leaves_the_lab_alone(key):
    lab = Lab.opened({"lesson": key, "threshold": "0.4", "answer": "yes", "model": "bayes"})
    link = lab.link()
    answers = [each["answer"] for each in variants(lesson_page(lab))]
    assert lab.link() == link
    assert any(answer.endswith(lab.answer(lab.scene())) for answer in answers)
    assert all(answers) == bool(lab.lesson.answer)


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    shutil.copy(ROOT / "examples" / "board.ipynb", tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    run = [sys.executable, "-c", "from nbclient.cli import main; main()", "--inplace"]
    subprocess.run([*run, "board.ipynb"], check=True, cwd=tmp_path)
    cells = nbformat.read(tmp_path / "board.ipynb", 4).cells
    curve, board, point, record = (cell.outputs[-1].data for cell in cells if "outputs" in cell)
    assert "application/vnd.jupyter.widget-view+json" in board
    assert all("<table>" in shown["text/html"] for shown in (curve, point, record))
    assert (tmp_path / "board.html").exists()
