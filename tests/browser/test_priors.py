import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import confusion_matrix

from tests.binned import counts_on_rows
from tests.paths import DATA

EXAMPLE = ("example.csv", b"p0,p1,p2\n0.2,0.2,0.6\n")
IMAGE = "![x](x.png)<b>"
PETS = (
    "pets.csv",
    f"truth,owl,cat,{IMAGE}\ncat,.6,.2,.2\nowl,.9,.05,.05\n{IMAGE},.1,.1,.8\nowl,.7,.1,.2\n".encode(),
)


def lead(visitor):
    return visitor.main.locator(".tl-lead-text, .tl-sentence")


def upload_in(visitor, popover, file):
    visitor.text(popover).click()
    visitor.upload(file, visitor.page.get_by_test_id("stPopoverBody"))
    visitor.close_popover()


def test_the_page_uses_the_loaded_data_and_hands_the_digits_on(visit):
    digits, training = pd.read_csv(DATA / "digits.csv"), pd.read_csv(DATA / "digits_training.csv")
    ratios = digits.iloc[:, 1:].to_numpy() / np.bincount(training.label)
    visitor = visit("priors")
    expect(visitor.main).to_contain_text("fraud.csv: 10,000 rows")
    visitor.click("Try the digits sample")
    expect(lead(visitor)).to_contain_text(f"to {(ratios.argmax(1) == digits.label).mean():.1%}")
    saved = pd.read_csv(io.BytesIO(visitor.download("Adjusted predictions")))
    assert (saved.predicted_after == ratios.argmax(axis=1)).all()
    recalls = pd.read_csv(io.BytesIO(visitor.download("Results by class"))).recall_after
    by_class = (saved.predicted_after == saved.label).groupby(saved.label).mean()
    assert recalls.tolist() == pytest.approx(by_class.tolist())

    visitor.select("One class against the rest", "8")
    visitor.click("Open in Explore")
    expect(visitor.page).to_have_title("Explore · ThresholdLab")
    flagged = counts_on_rows((saved.label == 8).to_numpy(), saved.adjusted_8.to_numpy(), [0.5])
    assert list(visitor.counts()[:2]) == flagged.ravel().tolist()
    visitor.click("Undo")
    visitor.go("Class priors")
    expect(visitor.main).to_contain_text("digits.csv: 899 rows")


def test_the_worked_example_without_labels_outlasts_a_page_switch(visit):
    visitor = visit("priors")
    visitor.upload(EXAMPLE)
    expect(lead(visitor)).to_contain_text("How many of each class")
    visitor.type("Training priors", "0, 400, 500")
    expect(visitor.main.get_by_role("alert")).to_contain_text("class '0' is 0")
    visitor.type("Training priors", "100, 400, 500")
    visitor.go("Explore")
    expect(visitor.main).to_contain_text("this page needs two classes")
    visitor.reload()
    visitor.go("Class priors")
    expect(visitor.main).to_contain_text("moves from class '2' to class '0'")
    expect(visitor.main.locator("tbody td:nth-child(4)")).to_have_text(["2.0", "0.5", "1.2"])
    visitor.type("Training priors", "100,400, 500")
    visitor.click("100, 400, 500")
    visitor.click("Typed")
    visitor.type("Shares in use", "10%, 40%, 50%")
    expect(lead(visitor)).to_contain_text("changes none")


def test_a_file_from_the_sidebar_is_linked_to_and_its_names_stay_text(visit):
    visitor = visit()
    visitor.upload(PETS)
    visitor.click(visitor.main.get_by_role("link", name=re.compile("Class priors")))
    expect(lead(visitor)).to_contain_text("How many of each class")
    expect(visitor.main).not_to_contain_text("One question")
    visitor.text("Count training labels").click()
    visitor.click("Count the labels beside the scores")
    visitor.close_popover()
    expect(visitor.page.get_by_role("textbox", name="Training priors")).to_have_value("2, 1, 1")
    labels = "label\n" + "cat\n" + f"{IMAGE}\n" * 4 + "owl\n" * 5
    upload_in(visitor, "Count training labels", ("train.csv", labels.encode()))
    expect(visitor.page.get_by_role("textbox", name="Training priors")).to_have_value("5, 1, 4")
    expect(lead(visitor)).to_contain_text("Accuracy rises from 75.0% to 100%")
    expect(visitor.main.get_by_role("rowheader", name=IMAGE)).to_be_visible()
    assert not [url for url in visitor.requests if "x.png" in url]


def test_logits_are_refused_until_they_are_declared(visit):
    visitor = visit("priors")
    visitor.upload(("logits.csv", b"label,logit_a,logit_b,logit_c\na,2.5,-1.5,.1\nb,.5,1.5,-2.5\n"))
    expect(visitor.main.get_by_role("alert")).to_contain_text("outside 0 to 1")
    visitor.text("Columns and logits").click()
    visitor.click("The scores are logits")
    visitor.close_popover()
    visitor.type("Training priors", "a=1, b=1, c=1")
    visitor.click("Estimated")
    expect(visitor.main).to_contain_text("a softmax makes them probabilities")
    expect(lead(visitor)).to_contain_text("of 2 predictions")


def test_the_results_follow_the_strength_while_it_is_held_and_leave_as_shown(visit, command):
    digits, training = pd.read_csv(DATA / "digits.csv"), DATA / "digits_training.csv"
    counts = np.bincount(pd.read_csv(training).label)
    visitor = visit("priors")
    visitor.upload(DATA / "digits.csv")
    visitor.type("Training priors", ", ".join(map(str, counts)))
    slider = visitor.bar("Strength")

    def check_the_screen():
        visitor.next_frame()
        strength = float(slider.get_attribute("aria-valuetext"))
        predicted = (digits.iloc[:, 1:].to_numpy() / counts**strength).argmax(axis=1)
        matrix = confusion_matrix(digits.label, predicted)
        recalls = matrix.diagonal() / matrix.sum(axis=1)
        cells, shares = (
            visitor.main.locator(f"[data-{n}]").all_inner_texts() for n in ("cell", "share")
        )
        assert list(map(int, cells)) == matrix.ravel().tolist()
        assert [float(text[:-1]) for text in shares] == pytest.approx(100 * recalls, abs=0.051)
        assert visitor.tile("accuracy").inner_text() == f"{np.mean(predicted == digits.label):.1%}"
        assert visitor.tile("balanced_accuracy").inner_text() == f"{recalls.mean():.1%}"
        return strength

    box, seen = slider.bounding_box(), set()
    slider.hover()
    visitor.page.mouse.down()
    for share in 0.02, 0.9, 0.2:
        visitor.page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        seen.add(strength := check_the_screen())
    assert len(seen) == 3
    visitor.release()
    visitor.go("Explore")
    visitor.go("Class priors")
    assert check_the_screen() == strength
    adjust = "adjust", DATA / "digits.csv", "--train-labels", training, "--strength"
    assert visitor.download("Adjusted predictions").decode() == command(*adjust, strength).out

    visitor.click("Go to best")
    expect(visitor.main).to_contain_text("optimistic")
    assert check_the_screen() == command(*adjust, "best", "--json").json["strength"]
    assert visitor.download("Adjusted predictions").decode() == command(*adjust, "best").out
