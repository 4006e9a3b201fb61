import io
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.paths import DATA


def test_from_class_probabilities_to_answers_and_reviews(visit, command, tmp_path):
    digits = pd.read_csv(DATA / "digits.csv")
    proba = digits.iloc[:, 1:].to_numpy()
    said, top = proba.argmax(axis=1), proba.max(axis=1)
    visitor = visit()

    def check_the_screen():
        sure, right = top >= visitor.threshold(), said == digits.label.to_numpy()
        expect(visitor.main.locator(".tl-sentence")).to_have_text(
            f"Answers {sure.mean():.1%} of cases at {right[sure].mean():.1%} accuracy, "
            f"and sends {1 - sure.mean():.1%} to review."
        )
        assert not re.search("flag|catch|caught|recall", visitor.main.inner_text(), re.IGNORECASE)
        return sure

    visitor.upload(DATA / "digits.csv")
    visitor.click(visitor.main.get_by_role("button", name="Abstain when unsure"))
    expect(visitor.main).to_contain_text("Risk-coverage curve")
    first = check_the_screen()
    visitor.hold()
    visitor.drag_to(0.8)
    assert check_the_screen().sum() != first.sum()
    visitor.release()

    visitor.go("Decide")
    visitor.type("Accuracy of those answered, at least", "95%")
    visitor.click("Guarantee it on new rows")
    visitor.click("Limit the reviews")
    assert 0.8 <= check_the_screen().mean() < 0.81
    visitor.click("Reach an accuracy")
    expect(visitor.main).to_contain_text("With 95% confidence, accuracy of those answered ≥ 95%")
    expected = np.where(check_the_screen(), said.astype(str), "review").tolist()

    visitor.go("Export")
    saved = pd.read_csv(io.BytesIO(visitor.download("Rows with their decisions")))
    (tmp_path / "decision.json").write_bytes(visitor.download("Decision record"))
    applied = command("apply", tmp_path / "decision.json", DATA / "digits.csv").out
    assert (
        saved.decision.tolist() == pd.read_csv(io.StringIO(applied)).decision.tolist() == expected
    )
    for page in "Compare", "Calibration":
        visitor.go(page)

    newcomer = visit()
    newcomer.upload(DATA / "digits.csv")
    newcomer.upload(tmp_path / "decision.json")
    newcomer.go("Export")
    expect(newcomer.main).to_contain_text(f"Answers {np.mean(np.array(expected) != 'review'):.1%}")
    expect(newcomer.main.get_by_role("button", name="Report")).to_be_visible()
