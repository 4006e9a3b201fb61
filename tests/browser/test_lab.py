import io
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.driver import serve
from thresholdlab.board.lab.lessons import LESSONS
from thresholdlab.simulate.trial import Experiment, Setup, curve_of

# Where the thick line crosses the top of the plane, which no point reaches, in the plane's units.
BOUNDARY_X = """() => {
    const canvas = document.querySelector('.tl-plane');
    const { data } = canvas.getContext('2d').getImageData(0, 2, canvas.width, 1);
    const inked = [...Array(canvas.width).keys()].filter((x) => data[4 * x + 3] > 200);
    return (8 * (inked[0] + inked.at(-1) + 1)) / 2 / canvas.width - 4;
}"""
HAS_CLASSES = "(count) => (new URLSearchParams(location.search).get('classes') ?? '2') === count"


def link(lab):
    return dict(parse_qsl(urlsplit(lab.page.url).query))


def counts(experiment, threshold, remedy="none"):
    point = curve_of(experiment.scorecard(remedy)).at(threshold)
    return point.tp, point.fp, point.fn, point.tn


def slider(lab, name):
    return lab.page.get_by_role("slider", name=name)


def test_everything_moves_before_the_bar_is_released(visit):
    lab, experiment = visit("lab?model=bayes"), Experiment(Setup(model="bayes"))
    marker, places = lab.page.locator(".tl-panel-roc .tl-marker"), set()
    lab.hold()
    for share in (0.8, 0.3, 0.08):
        lab.drag_to(share)
        cut = lab.threshold()
        # The Bayes rule's log odds are 2x − ln 9.
        expected = np.log(9 * cut / (1 - cut)) / 2
        assert lab.page.evaluate(BOUNDARY_X) == pytest.approx(expected, abs=0.04)
        _, fp, fn, _ = shown = lab.counts()
        assert shown == counts(experiment, cut)
        assert f" {fp + fn:.0f} misclassified" in lab.page.locator(".tl-plane").get_attribute(
            "aria-label"
        )
        places.add(marker.bounding_box()["y"])
        assert link(lab) == {"model": "bayes"}
    assert len(places) == 3
    lab.release()
    assert float(link(lab)["threshold"]) == cut


def test_a_lesson_link_opens_on_a_cold_server(visit):
    with serve() as cold:
        lab = visit("lab?lesson=priors&remedy=priors&threshold=0.4&beta=2&answer=yes", at=cold)
        experiment = Experiment(Setup())
        lab.expect_counts(counts(experiment, 0.4, "priors"))
        expect(lab.main).to_contain_text(LESSONS["priors"].question)
        expect(lab.main).to_contain_text(f"to {lab.tile('accuracy').inner_text()};")
        expect(lab.page.locator(".tl-tiles")).to_contain_text("F2")
        assert "Traceback" not in cold.log()


def test_the_address_gives_another_visitor_the_same_picture(visit):
    lab = visit("lab")
    lab.select("Model", "Random forest")
    lab.click("New draw")
    lab.click("More")
    lab.press(slider(lab, "Spread, positive"), "ArrowRight")
    lab.close_popover()
    for name in ("Beta", "Prior"):
        lab.press(lab.page.get_by_role("slider", name=name, exact=True), "ArrowRight")
    lab.type("Threshold, typed", 0.125)
    lab.click("Large type")
    lab.click("Remedies side by side")
    assert link(lab) == {
        "model": "forest",
        "seed": "43",
        "spread1": "1.1",
        "beta": "1.25",
        "prior": "0.55",
        "threshold": "0.125",
        "large": "yes",
        "remedies": "yes",
    }
    other = visit(f"lab?{urlsplit(lab.page.url).query}")
    for part in (".tl-table", ".tl-sentence", ".tl-tiles", ".tl-counts"):
        texts = [each.page.locator(part).all_inner_texts() for each in (lab, other)]
        assert texts[0] == texts[1] != []


def test_back_undoes_a_change_and_another_page_does_not(visit):
    lab = visit("lab")
    start = lab.counts()
    lab.select("Remedy", "Prior correction")
    corrected = lab.counts()
    assert corrected == counts(Experiment(Setup()), 0.5, "priors")
    with lab.answered():
        lab.page.go_back()
    expect(lab.page.locator("[data-cell=tp]")).to_have_text(f"{start[0]:.0f}")
    lab.select("Remedy", "Prior correction")
    lab.go("Explore")
    lab.go("Imbalance lab")
    assert (lab.counts(), link(lab)) == (corrected, {"remedy": "priors"})
    lab.click("Reset")
    assert (lab.counts(), link(lab)) == (start, {})


def test_the_studies_run_and_the_controls_keep_their_values(visit):
    lab = visit("lab?classes=5&model=logistic&validation=yes&imbalance=yes")
    lab.click("Repeat 100 times")
    for text in ("Over 100 draws", "Accuracy by imbalance", "AUC by fold", "Says E"):
        expect(lab.main).to_contain_text(text)
    expect(slider(lab, "Training imbalance")).to_have_attribute("aria-valuetext", "1:9")
    lab.click("New draw")
    assert set(link(lab)) == {"classes", "model", "validation", "imbalance", "repeat", "seed"}
    tables = lab.page.get_by_role("button", name="This chart's table").count()
    assert tables
    for nth in range(tables):
        assert len(pd.read_csv(io.BytesIO(lab.download("This chart's table", nth)))) >= 5


def test_the_scores_download_and_go_to_explore(visit):
    lab = visit("lab?threshold=0.2&remedy=weights")
    shown = lab.counts()
    data, scores = (pd.read_csv(io.BytesIO(lab.download(name))) for name in ("Data", "Test scores"))
    assert data.value_counts(["split", "label"]).sort_values().tolist() == [20, 180, 500, 500]
    assert ((scores.score >= 0.2) & (scores.label == "positive")).sum() == shown[0]
    lab.click("Use these scores")
    expect(lab.page).to_have_title("Explore · ThresholdLab")
    lab.expect_counts(shown)


@pytest.mark.parametrize(
    "query",
    [
        "lesson=costs&miss_cost=19&threshold=best",
        "lesson=beta&beta=2&rows=training&threshold=0.3",
        "lesson=roc&threshold=0.5",
    ],
)
def test_explore_gets_the_same_counts_and_goal(visit, query):
    lab = visit(f"lab?{query}")
    if "roc" not in query:
        lab.click("Go to best")
    shown, tile = lab.counts(), lab.page.locator("[data-metric]").first
    key, value = tile.get_attribute("data-metric"), tile.inner_text()
    lab.click("Use these scores")
    expect(lab.page).to_have_title("Explore · ThresholdLab")
    assert (lab.counts(), lab.tile(key).inner_text()) == (shown, value)
    if "roc" not in query:
        lab.type("Threshold, typed", 0.9)
        lab.click("Go to best")
        lab.expect_counts(shown)


def test_with_many_classes_both_pages_say_why_the_counts_differ(visit):
    lab = visit("lab?classes=4")
    reason = "Explore cuts class D's probability against the rest"
    expect(lab.main).to_contain_text(reason)
    lab.click("Use these scores")
    expect(lab.page).to_have_title("Explore · ThresholdLab")
    expect(lab.main).to_contain_text(reason)
    tp, _, fn, _ = lab.counts()
    assert tp + fn == 250


def test_the_answer_follows_the_screen_under_prior_correction(visit):
    lab = visit("lab?lesson=rare&remedy=priors&answer=yes")
    even = lab.tile("recall").inner_text()
    for _ in range(6):
        lab.press(slider(lab, "Test prevalence"), "ArrowLeft")
    rare = lab.tile("recall").inner_text()
    assert (link(lab)["prevalence"], rare != even) == ("0.01", True)
    expect(lab.page.locator(".tl-notice")).to_contain_text(f"recall, now {rare}, moves too")


def test_quick_presses_on_classes_leave_the_plane_drawn(visit):
    lab = visit("lab?model=logistic")
    lab.click("More")
    for key, pause, classes in (("Right", 0, 4), ("Left", 60, 2), ("Right", 250, 4)):
        for _ in range(2):
            slider(lab, "Classes").press(f"Arrow{key}")
            lab.page.wait_for_timeout(pause)  # The pace of the presses is what is tried.
        lab.page.wait_for_function(HAS_CLASSES, arg=str(classes))
        lab.settle()
        plane = lab.page.locator(".tl-figure, .tl-panel-plane")
        expect(plane.locator(".scatterlayer .point")).to_have_count(1000)
