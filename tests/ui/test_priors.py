"""The Class priors page."""

import numpy as np
import pandas as pd
import pytest

from tests.oracles import counts_at
from tests.paths import DATA
from tests.ui.driver import Screen

pytestmark = pytest.mark.once


def test_the_page_uses_the_loaded_data_and_hands_the_digits_on():
    digits, training = pd.read_csv(DATA / "digits.csv"), pd.read_csv(DATA / "digits_training.csv")
    ratios = digits.iloc[:, 1:].to_numpy() / np.bincount(training.label)
    screen = Screen("priors")
    assert "fraud.csv: 10,000 rows" in screen.text
    assert screen.control("Training priors").value in ("9500, 500", "500, 9500")
    screen.click("Try the digits sample")
    saved = screen.rows("Adjusted predictions")
    assert (saved.predicted_after == ratios.argmax(axis=1)).all()
    by_class = (saved.predicted_after == saved.label).groupby(saved.label).mean()
    assert screen.rows("Results by class").recall_after.tolist() == pytest.approx(by_class.tolist())

    screen.select("One class against the rest", "8")
    screen.click("Open in Explore")
    assert screen.counts() == counts_at(saved.label == 8, saved.adjusted_8, 0.5)
    screen.click("Undo")
    screen.go("priors")
    assert "digits.csv: 899 rows" in screen.text


def test_the_worked_example_without_labels_outlasts_a_page_switch():
    screen = Screen("priors")
    screen.upload(("example.csv", b"p0,p1,p2\n0.2,0.2,0.6\n"))
    assert "The training priors are a stand-in" in screen.text
    screen.type("Training priors", "0, 400, 500")
    assert "class '0' is 0" in screen.errors
    screen.type("Training priors", "100, 400, 500")
    screen.go("explore")
    assert "this page needs two classes" in screen.text
    screen.reload()
    screen.go("priors")
    assert "moves from class '2' to class '0'" in screen.text and "stand-in" not in screen.text
    assert [screen.row(name)[2] for name in "012"] == ["2.0", "0.5", "1.2"]
    screen.type("Training priors", "100,400, 500")
    screen.click("100, 400, 500")
    screen.click("Typed")
    screen.type("Shares in use", "10%, 40%, 50%")
    assert screen.rows("Adjusted predictions").adjusted_2[0] == pytest.approx(0.6)


def test_logits_are_refused_until_they_are_declared():
    screen = Screen("priors")
    screen.upload(("logits.csv", b"label,logit_a,logit_b,logit_c\na,2.5,-1.5,.1\nb,.5,1.5,-2.5\n"))
    assert "outside 0 to 1" in screen.errors
    screen.click("The scores are logits")
    screen.type("Training priors", "a=1, b=1, c=1")
    assert screen.rows("Adjusted predictions").predicted_after.tolist() == ["a", "b"]
    screen.click("Estimated")
    assert "a softmax makes them probabilities" in screen.text
    assert "Estimated from the scores" in screen.text
