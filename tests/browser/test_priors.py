import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import confusion_matrix

from tests.paths import DATA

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


def test_a_file_from_the_sidebar_is_linked_to_and_its_names_stay_text(visit):
    visitor = visit()
    visitor.upload(PETS)
    visitor.click(visitor.main.get_by_role("link", name=re.compile("Class priors")))
    expect(visitor.main).to_contain_text("The training priors are a stand-in")
    expect(visitor.main).not_to_contain_text("One question")
    expect(visitor.page.get_by_role("textbox", name="Training priors")).to_have_value("2, 1, 1")
    labels = "label\n" + "cat\n" + f"{IMAGE}\n" * 4 + "owl\n" * 5
    upload_in(visitor, "Count training labels", ("train.csv", labels.encode()))
    expect(visitor.page.get_by_role("textbox", name="Training priors")).to_have_value("5, 1, 4")
    expect(lead(visitor)).to_contain_text("Accuracy rises from 75.0% to 100%")
    expect(visitor.main.get_by_role("rowheader", name=IMAGE)).to_be_visible()
    assert not [url for url in visitor.requests if "x.png" in url]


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
