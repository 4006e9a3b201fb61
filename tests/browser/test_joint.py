"""Labels and segments, from an upload to `thresholdlab apply`, against counts made here."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import f1_score

import thresholdlab as tl
from tests.browser.driver import as_file
from tests.oracles import counts_at
from tests.paths import DATA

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
    visit.click(row(visit, name))


def assert_totals(visit, comments):
    cuts = thresholds(visit)
    flagged = np.column_stack([comments[f"{name}_score"] >= cuts[name] for name in NAMES])
    for average, among in (("micro", range(6)), ("macro", range(5))):
        expected = f1_score(comments[NAMES], flagged, labels=list(among), average=average)
        assert total(visit, f"{average} f1") == pytest.approx(expected, abs=5.1e-4)
    return cuts


@pytest.fixture
def applied(command, tmp_path):
    """applied(record, frame) gives the rows as `thresholdlab apply` decides them."""

    def run(record, frame):
        (tmp_path / "decision.json").write_bytes(record)
        frame.to_csv(tmp_path / "new.csv", index=False)
        result = command("apply", tmp_path / "decision.json", tmp_path / "new.csv")
        assert result.status == 0, result.err
        return pd.read_csv(io.StringIO(result.out))

    return run


def test_labels_from_upload_to_apply(visit, comments, applied):
    you, file = visit(), as_file(comments, "comments.csv")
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
    for decided in (applied(record, comments), downloaded):
        for name, cut in cuts.items():
            is_flagged = decided[f"{name}_decision"] == "flag"
            assert is_flagged.tolist() == (comments[f"{name}_score"] >= cut).tolist()
    assert b"<img src=x" not in you.download("Report")

    other = visit()
    other.upload(("decision.json", record))
    other.upload(file)
    other.go("Explore")
    assert thresholds(other) == cuts
    other.upload(as_file(comments[:500], "later.csv"))
    other.upload(("decision.json", record))
    expect(other.main.locator(".st-key-opened-record")).to_contain_text("The check")
    other.click("Apply it to this data")
    other.go("Explore")
    assert assert_totals(other, comments[:500]) == cuts


def test_a_bound_names_its_label_on_the_page_and_in_what_is_exported(visit, comments, applied):
    def recall(name, is_flagged):
        return is_flagged[comments[name] == 1].mean()

    you = visit("decide")
    you.upload(as_file(comments, "comments.csv"))
    free, scores = thresholds(you), comments[f"{HOSTILE}_score"]
    assert recall(HOSTILE, scores >= free[HOSTILE]) < 0.95
    you.click("Add a constraint")
    you.select("Constraint 1 applies", f"For {HOSTILE}")
    you.type("Constraint 1 bound", "95%")
    wanted = f"recall ≥ 95% for '{HOSTILE}'"
    expect(you.main.locator(".st-key-answer")).to_contain_text(wanted)
    cuts = thresholds(you)
    assert recall(HOSTILE, scores >= cuts[HOSTILE]) >= 0.95
    assert [name for name in NAMES[:-1] if cuts[name] != free[name]] == [HOSTILE]

    you.go("Export")
    expect(you.main.locator(".st-key-decision")).to_contain_text(wanted)
    assert not you.main.locator("img").count()
    record = you.download("Decision record")
    [bound] = tl.read_record(record).plan.goal.constraints
    assert (bound.part, bound.metric.key, bound.bound) == (HOSTILE, "recall", 0.95)
    decided = applied(record, comments)[f"{HOSTILE}_decision"]
    assert (decided == "flag").tolist() == (scores >= cuts[HOSTILE]).tolist()


def test_a_label_has_two_bars_and_export_decides_as_they_do(visit, comments, applied):
    def bars():
        return you.threshold(), you.threshold("Review threshold")

    you, (y, scores) = visit("decide"), (comments.spam, comments.spam_score)
    you.upload(as_file(comments, "comments.csv"))
    you.click("Two thresholds")
    cuts = {"toxic": bars()}
    pick(you, "spam")
    flag, review = bars()
    assert (scores[y == 1] >= review).mean() >= 0.95 and (scores[y == 0] < flag).mean() >= 0.95
    for name, share in (("Review threshold", 0.2), ("Threshold", 0.93)):
        you.hold(name)
        you.drag_to(share)
        upper, lower = (counts_at(y, scores, cut) for cut in bars())
        assert you.counts() == upper[:2] + lower[2:]
        now = thresholds(you)
        caught = sum((comments[n] & (comments[f"{n}_score"] >= now[n])).sum() for n in NAMES)
        recall = you.page.locator('[data-total="micro recall"]').inner_text()
        assert (now["spam"], recall) == (
            you.threshold(),
            f"{caught / comments[NAMES].sum().sum():.1%}",
        )
        row = you.page.locator('.tl-parts [aria-selected="true"] [role=gridcell]')
        assert tuple(map(float, row.all_inner_texts()[1:3])) == bars()
        you.release()
        you.expect_counts(upper[:2] + lower[2:])
    cuts["spam"] = bars()
    assert cuts["spam"][1] < review <= flag < cuts["spam"][0]

    you.go("Export")
    record = you.download("Decision record")
    downloaded = pd.read_csv(io.BytesIO(you.download("Rows with their decisions")))
    for name, (flag, review) in cuts.items():
        shown = you.main.locator(".st-key-part-table tr", has_text=name)
        expect(shown).to_contain_text(re.compile(rf"{flag}\s*{review}"))
        own = comments[f"{name}_score"]
        expected = np.select([own >= flag, own >= review], ["flag", "review"], "pass").tolist()
        for decided in (applied(record, comments), downloaded):
            assert decided[f"{name}_decision"].tolist() == expected


def test_abstaining_has_a_threshold_for_each_segment(visit, applied):
    scans = pd.read_csv(DATA / "digits.csv")
    proba = scans.iloc[:, 1:].to_numpy()
    said, top = proba.argmax(axis=1), proba.max(axis=1)
    scans["scanner"] = np.resize(["flatbed", "phone", "fax"], len(scans))
    you = visit("decide")

    def answered():
        sure = top >= scans.scanner.map(thresholds(you)).to_numpy()
        expect(you.page.locator('[data-total="micro coverage"]')).to_have_text(f"{sure.mean():.1%}")
        assert not re.search("flag|catch|caught|recall", you.main.inner_text(), re.IGNORECASE)
        return sure

    you.upload(as_file(scans, "scans.csv"))
    you.click("Abstain when unsure")
    you.select("A threshold for each", "scanner")
    you.type("Accuracy of those answered, at least", "95%")
    best, sure = thresholds(you), answered()
    assert len(set(best.values())) == 3 and (said == scans.label)[sure].mean() >= 0.95
    pick(you, "phone")
    you.drag(0.9)
    assert [name for name, cut in thresholds(you).items() if cut != best[name]] == ["phone"]
    expected = np.where(answered(), said.astype(str), "review").tolist()

    you.go("Export")
    downloaded = pd.read_csv(io.BytesIO(you.download("Rows with their decisions")))
    for decided in (applied(you.download("Decision record"), scans), downloaded):
        assert decided.decision.tolist() == expected


def test_segments_from_upload_to_apply(visit, payments, applied):
    you, file = visit("decide"), as_file(payments, "payments.csv")
    you.upload(file)
    single = you.threshold()
    you.select("A threshold for each", "market")
    you.select("Optimise", "Precision")
    you.click("Add a constraint")
    you.type("Constraint 1 bound", "80%")
    you.select("Constraint 1 applies", "For each segment")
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
    expect(you.main).to_contain_text("This page works on all the rows, with the shared one")
    you.go("Export")
    record = you.download("Decision record")
    assert (applied(record, payments).decision == "flag").tolist() == flagged.tolist()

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
    you.press(you.bar(), "PageDown")
    cuts = thresholds(you)
    assert [each for each, cut in cuts.items() if cut != 0.5] == [name]
    assert thresholds(visit("?" + page.url.partition("?")[2])) == cuts

    you.click("Best for each")
    assert thresholds(you) != cuts
    you.click("Your own")
    assert thresholds(you) == cuts


def test_other_pages_take_the_picked_label_or_say_why_not(visit, comments):
    you = visit()
    you.upload(as_file(comments, "comments.csv"))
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


def test_totals_stand_under_their_headings_with_one_threshold_or_two(visit):
    you = visit("decide?sample=moderation")

    def assert_in_line():
        heading = you.page.locator(".tl-parts-head [role=columnheader]", has_text="Recall")
        boxes = (
            heading.bounding_box(),
            you.page.locator('[data-total="macro recall"]').bounding_box(),
        )
        assert boxes[0]["x"] == pytest.approx(boxes[1]["x"], abs=2)

    assert_in_line()
    you.click("Two thresholds")
    assert_in_line()
    you.click("Guarantee both on new rows")
    expect(you.main).to_contain_text("This goal is out of reach")
    expect(you.main).to_contain_text("the best thresholds for these rows, with no guarantee")
    you.click("0.5 for all")
    expect(you.main).to_contain_text("0.5 for all is in use")
