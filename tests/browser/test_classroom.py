"""The lessons as a room sees them: on a projector, and on phones."""

import re

import pytest
from playwright.sync_api import expect

from thresholdlab.board.lab.lessons import LESSONS

PHONE = {"width": 390, "height": 844}
BAR, PLANE, ROC = ".tl-panel-scores", ".tl-panel-plane", ".tl-panel-roc"
# What each lesson's task says to work or to watch.
WATCHED = {
    "free": [PLANE, ROC, ".tl-counts", ".tl-controls"],
    "roc": [ROC, ".tl-panel-pairs"],
    "paradox": ["[data-metric=accuracy]", "[data-metric=recall]"],
    "priors": [".st-key-lab-remedy", PLANE, "[data-metric=accuracy]", ROC],
    "rare": [".st-key-lab-prevalence", ROC, ".tl-panel-precision-recall"],
    "beta": ["[aria-label=Beta]", ".tl-primary", "[data-metric=fbeta]"],
    "jitter": [".tl-primary", "button:has-text('New draw')", ".tl-panel-goal"],
    "costs": [".st-key-lab-miss_cost", "[data-metric=cost]", ".tl-panel-goal"],
}
# The most ink in any square of 24 pixels, as a share of it.
DENSEST = """(canvas) => {
    const pen = canvas.getContext('2d');
    let most = 0;
    for (let x = 0; x < canvas.width - 24; x += 6) for (let y = 0; y < canvas.height - 24; y += 6) {
        const { data } = pen.getImageData(x, y, 24, 24);
        most = Math.max(most, data.reduce((sum, value, at) => sum + (at % 4 === 3) * value, 0));
    }
    return most / 255 / 24 ** 2;
}"""


def assert_in_view(lab, parts, context):
    lab.main.evaluate("(main) => main.scrollTo(0, 0)")
    screen = lab.page.viewport_size
    for part in parts:
        box = lab.page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] <= screen["height"], (context, part)
        assert box["x"] + box["width"] <= screen["width"], (context, part)


def each_lesson(lab):
    """Open the lessons in turn. The page opens on the first."""
    for at, (key, lesson) in enumerate(LESSONS.items()):
        if at:
            lab.click(lesson.title)
        expect(lab.main.get_by_role("radio", name=lesson.title)).to_be_checked()
        yield key, lesson


def test_the_roc_curve_and_the_pairs_are_built_while_the_bar_is_held(visit):
    lab, labels = visit("lab?lesson=roc"), [1, 1, 0, 1, 1, 0, 0, 1, 0, 0]

    def lit(kind):
        return lab.page.locator(f".tl-{kind}.tl-reached").count()

    assert lit("case") == 0
    lab.hold()
    for flagged in (*range(1, 11), 3):
        lab.drag_to(0.025 + 0.95 * (1 - flagged / 10))
        passed = labels[:flagged]
        right = sum(sum(passed[:at]) for at, label in enumerate(passed) if not label)
        assert (lit("case"), lit("rise"), lit("run")) == (flagged, sum(passed), passed.count(0))
        assert (lit("right-pair"), lit("wrong-pair")) == (right, 5 * passed.count(0) - right)
        assert ("20 of all 25 pairs: AUC 0.800" in lab.main.inner_text()) == (flagged == 10)
    assert "threshold" not in lab.page.url
    lab.release()
    assert lit("case") == 3


@pytest.mark.parametrize("large", ["no", "yes"])
def test_every_lesson_and_its_answer_fit_a_projector(visit, large):
    def fold_the_sidebar(button, width):
        lab.page.locator(button).dispatch_event("click")
        lab.page.wait_for_function(f"document.querySelector('.stMain').offsetWidth === {width}")
        lab.settle()

    lab = visit(f"lab?large={large}", width=1280, height=720)
    for key, lesson in each_lesson(lab):
        parts = [BAR, ".tl-tiles", *WATCHED[key]]
        if lesson.answer:
            lab.click("Show the answer")
            parts.append(".st-key-lab-screen .tl-notice")
        assert_in_view(lab, parts, key)
        fold_the_sidebar("[data-testid=stSidebarCollapseButton] button", 1280)
        assert_in_view(lab, parts, f"{key}, with no sidebar")
        fold_the_sidebar("[data-testid=stExpandSidebarButton]", 1010)


def test_large_type_is_larger_and_outlasts_the_lesson(visit):
    lab = visit("lab?lesson=costs")

    def size():
        return lab.tile("cost").evaluate("(tile) => parseFloat(getComputedStyle(tile).fontSize)")

    usual = size()
    lab.click("Large type")
    assert size() >= 1.3 * usual
    lab.click("Rare positives")
    assert lab.page.url.endswith("lab?lesson=rare&large=yes")


def test_a_lesson_shows_only_what_it_uses(visit):
    lab = visit("lab?lesson=paradox")
    assert lab.main.get_by_role("slider").count() == 1
    assert not lab.main.get_by_role("combobox").count()
    assert lab.page.locator(".tl-tile").count() == 3
    lab.click("What β does")
    assert lab.page.locator(".tl-controls").inner_text().split() == [
        *("Flag", "when", "score", "≥"),
        *("β", "1"),
        *("Go", "to", "best"),
    ]


def test_a_phone_shows_the_bar_and_its_numbers_together(visit):
    lab = visit("lab", **PHONE)
    for key, _ in each_lesson(lab):
        assert_in_view(lab, [BAR, PLANE if key == "free" else ".tl-tiles"], key)
    explore = visit("", **PHONE)
    bar, tiles = (explore.page.locator(part).bounding_box() for part in (BAR, ".tl-tiles"))
    assert 0 < tiles["y"] + tiles["height"] - bar["y"] < 0.6 * PHONE["height"]
    assert_in_view(explore, [BAR, "[data-metric=precision]", "[data-metric=recall]"], "Explore")


def test_hundreds_of_errors_do_not_merge_into_a_blob(visit):
    plane = visit("lab?model=logistic&threshold=none", **PHONE).page.locator(".tl-plane")
    expect(plane).to_have_attribute("aria-label", re.compile(" 500 misclassified"))
    assert 0.05 < plane.evaluate(DENSEST) < 0.35
