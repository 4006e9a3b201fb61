"""Labels and segments, from an upload to `thresholdlab apply`, against counts made here."""

import io
import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import f1_score

from tests.browser.driver import COMMAND

HOSTILE = "<img src=x onerror=alert(1)> **b**"
LONG = [f"a very long name that many of the labels begin with, number {n}" for n in (1, 2)]
NAMES = ["toxic", "spam", HOSTILE, *LONG, "never"]


@pytest.fixture(scope="module")
def comments():
    random, columns = np.random.default_rng(1), {}
    for at, (name, share) in enumerate(zip(NAMES, (0.3, 0.2, 0.1, 0.15, 0.1, 0), strict=True)):
        y = random.random(800) < share
        logit = 2.5 * y + random.normal(size=800) - 0.6 * at
        columns |= {name: y.astype(int), f"{name}_score": (1 / (1 + np.exp(-logit))).round(3)}
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def payments():
    random = np.random.default_rng(2)
    market, y = (
        random.choice(["DE", "FR", "US", ""], 1500, p=[0.4, 0.3, 0.28, 0.02]),
        random.random(1500) < 0.15,
    )
    logit = 2.5 * y + random.normal(size=1500) - 2 + 1.5 * (market == "FR")
    score = (1 / (1 + np.exp(-logit))).round(3)
    return pd.DataFrame({"label": y.astype(int), "score": score, "market": market})


def as_file(name, frame):
    return name, frame.to_csv(index=False).encode()


def row(visit, name):
    header = visit.page.locator(".tl-parts bdi").get_by_text(name, exact=True)
    return header.locator("xpath=../..")


def thresholds(visit):
    rows = visit.page.locator(".tl-parts-body [role=row]").evaluate_all(
        "all => all.map(r => [r.querySelector('bdi').textContent, r.children[2].textContent])"
    )
    return {name: float(text.replace("flag nothing", "inf")) for name, text in rows}


def total(visit, name):
    return float(visit.page.locator(f'[data-total="{name}"]').inner_text().replace(",", ""))


def pick(visit, name):
    row(visit, name).click()
    visit.settle()


def assert_totals(visit, comments):
    cuts = thresholds(visit)
    flagged = np.column_stack([comments[f"{name}_score"] >= cuts[name] for name in NAMES])
    for average, among in (("micro", range(6)), ("macro", range(5))):
        expected = f1_score(comments[NAMES], flagged, labels=list(among), average=average)
        assert total(visit, f"{average} f1") == pytest.approx(expected, abs=5.1e-4)
    return cuts


def applied(folder, record, file):
    (folder / "decision.json").write_bytes(record)
    (folder / "new.csv").write_bytes(file[1])
    words = [*COMMAND, "apply", folder / "decision.json", folder / "new.csv"]
    return pd.read_csv(io.BytesIO(subprocess.run(words, capture_output=True, check=True).stdout))


def test_labels_from_upload_to_apply(visit, comments, tmp_path):
    you, file = visit(), as_file("comments.csv", comments)
    you.upload(file)
    assert assert_totals(you, comments) == dict.fromkeys(NAMES, 0.5)
    expect(row(you, "never")).to_contain_text("no positives")
    assert not you.main.locator("img").count()

    pick(you, "spam")
    you.hold()
    you.drag_to(0.8)
    assert assert_totals(you, comments)["spam"] > 0.6  # while the bar is still held
    you.release()

    you.go("Decide")
    expect(you.main).to_contain_text("You have moved thresholds by hand")
    you.click("Micro")
    answer = you.main.locator(".st-key-answer")
    for text in ("One shared threshold", "0.5 for all", "On new rows", "'never' cannot be tuned"):
        expect(answer).to_contain_text(text)
    pick(you, HOSTILE)
    you.type("Threshold, typed", 0.4321)
    you.reload()
    cuts = assert_totals(you, comments)
    assert cuts[HOSTILE] == 0.4321 and len(set(cuts.values())) > 4

    you.go("Export")
    record = you.download("Decision record")
    assert json.loads(record)["by_hand"]
    downloaded = pd.read_csv(io.BytesIO(you.download("Rows with their decisions")))
    for decided in (applied(tmp_path, record, file), downloaded):
        for name, cut in cuts.items():
            is_flagged = decided[f"{name}_decision"] == "flag"
            assert is_flagged.tolist() == (comments[f"{name}_score"] >= cut).tolist()
    assert b"<img src=x" not in you.download("Report")

    other = visit()
    other.upload(("decision.json", record))
    other.upload(file)
    other.go("Explore")
    assert thresholds(other) == cuts
    other.upload(as_file("later.csv", comments[:500]))
    other.upload(("decision.json", record))
    expect(other.main.locator(".st-key-opened-record")).to_contain_text("The check")
    other.click("Apply it to this data")
    other.go("Explore")
    assert assert_totals(other, comments[:500]) == cuts


def test_segments_from_upload_to_apply(visit, payments, tmp_path):
    you, file = visit("decide"), as_file("payments.csv", payments)
    you.upload(file)
    single = you.threshold()
    you.select("A threshold for each", "market")
    you.select("Optimise", "Precision")
    you.click("Add a constraint")
    you.type("Constraint 1 bound", "80%")
    you.click("Each segment")
    for market, cut in thresholds(you).items():
        positives = payments[(payments.market == market) & (payments.label == 1)]
        assert positives.empty or (positives.score >= cut).mean() >= 0.8

    you.select("Optimise", "F-beta")
    pick(you, "FR")
    you.hold()
    you.drag_to(0.85)
    cuts = thresholds(you)
    flagged = payments.score >= payments.market.replace("", "(blank or new)").map(cuts)
    assert total(you, "micro f1") == pytest.approx(f1_score(payments.label, flagged), abs=5.1e-4)
    you.release()

    you.page.locator("[data-cell=fn]").click()
    missed = payments[~flagged & (payments.market == "FR") & (payments.label == 1)]
    listed = pd.read_csv(io.BytesIO(you.download("All of them as CSV")))
    assert sorted(listed.score) == sorted(missed.score) and set(listed.market) == {"FR"}

    you.go("Compare")
    expect(you.main).to_contain_text("This page works with one threshold")
    you.go("Export")
    record = you.download("Decision record")
    assert (applied(tmp_path, record, file).decision == "flag").tolist() == flagged.tolist()

    you.go("Decide")
    you.select("A threshold for each", "No: one for all rows")
    assert you.threshold() == single
    you.upload(("decision.json", record))
    assert thresholds(you) == cuts


def test_the_table_by_keyboard_and_a_link_to_it(visit):
    you = visit("?sample=moderation")
    page, names = you.page, you.page.locator(".tl-parts bdi")
    heading = page.get_by_role("columnheader", name="Positives")
    heading.get_by_role("button").press("Enter")
    expect(heading).to_have_attribute("aria-sort", "ascending")
    sizes = page.locator(".tl-parts-body [role=row] > :nth-child(2)").all_text_contents()
    assert list(map(int, sizes)) == sorted(map(int, sizes))

    page.locator(".tl-parts-body [tabindex='0']").focus()
    for key in ("Home", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    you.settle()
    name = names.nth(1).inner_text()
    expect(row(you, name)).to_have_attribute("aria-selected", "true")
    expect(row(you, name)).to_be_focused()
    you.bar().press("PageDown")
    you.settle()
    cuts = thresholds(you)
    assert [each for each, cut in cuts.items() if cut != 0.5] == [name]
    assert thresholds(visit("?" + page.url.partition("?")[2])) == cuts

    you.click("Best for each")
    assert thresholds(you) != cuts
    you.click("Your own")
    assert thresholds(you) == cuts


def test_other_pages_take_the_picked_label_or_say_why_not(visit, comments):
    you = visit()
    you.upload(as_file("comments.csv", comments))
    pick(you, "never")
    you.go("Calibration")
    expect(you.main).to_contain_text("needs rows with and without 'never'")
    you.select("Label on this page", "spam")
    you.go("Compare")
    expect(you.main).to_contain_text("works on 'spam' alone")
    you.go("Class priors")
    expect(you.main).to_contain_text("can have several labels")
    you.go("Explore")
    expect(row(you, "spam")).to_have_attribute("aria-selected", "true")
    you.select("Label", "spam")
    expect(you.main.locator(".tl-parts")).to_have_count(0)
    you.click("Back to all the labels")
    expect(row(you, "toxic")).to_be_visible()
