"""Ordinary files open with no question, and a question holds the right answer."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import thresholdlab as tl

RNG = np.random.default_rng(0)
Y = (RNG.random(400) < 0.3) * 1
Z = RNG.normal(size=400) + 1.6 * Y - 0.8
S = 1 / (1 + np.exp(-Z))
COIN, NOISE = RNG.integers(0, 2, 400), RNG.random(400)


@pytest.mark.parametrize(
    "rows",
    [
        {"previous_default": Y & COIN, "score": S},
        {"male": COIN, "score": 0.7 * Y + 0.3 * NOISE},
        {"score": 0.5 + 0.49 * S},
    ],
    ids=["a related feature", "a perfect model", "similarities from a half"],
)
def test_no_needless_question(rows):
    scores = tl.read_scores({"label": Y} | rows)
    assert scores.curve.auc == pytest.approx(roc_auc_score(Y, rows["score"]))


def test_the_truth_is_found_beside_two_models_own_labels():
    rows = {"fraud": Y, "lr_label": S > 0.5, "lr_score": S, "rf_label": NOISE > 0.5}
    assert tl.read_scores(rows | {"rf_score": NOISE}).roles.label == "fraud"


def test_two_logits_of_which_one_names_its_class():
    rows = {"label": Y, "logit_no": 9 * NOISE - 5, "logit_yes": 9 * NOISE - 5 + Z}
    scores = tl.read_scores(rows, score="logit_yes", logits=True)
    assert scores.curve.auc == pytest.approx(roc_auc_score(Y, Z))
