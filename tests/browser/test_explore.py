import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn import metrics as sk

from tests.oracles import counts_at
from tests.paths import DATA, SAVED

FRAUD = pd.read_csv(DATA / "fraud.csv")
IS_FRAUD = FRAUD.label == "fraud"


def fraud_counts(threshold):
    return counts_at(IS_FRAUD, FRAUD.new_score, threshold)


@pytest.mark.parametrize(("size", "lower"), [(60, True), (50_000, False)])
def test_counts_follow_the_bar_before_release(visit, size, lower):
    rng = np.random.default_rng(size)
    y = rng.random(size) < 0.3
    scores = 500 + 80 * (rng.normal(size=size) + (-1.5 if lower else 1.5) * y)
    page = visit()
    page.upload(("mine.csv", pd.DataFrame({"label": y, "score": scores}).to_csv().encode()))
    if lower:
        page.click(page.main.get_by_role("button", name="Lower scores mean 'True'"))
    page.hold()
    seen = []
    for share in (0.25, 0.45, 0.7):
        page.drag_to(share)
        seen.append(page.counts())
        assert seen[-1] == counts_at(y, scores, page.threshold(), lower_is_positive=lower)
        expect(page.tile("recall")).to_contain_text(f"{100 * seen[-1][0] / y.sum():.0f}"[0])
    assert len(set(seen)) == 3
    dragged = page.threshold()
    page.release()
    page.go("Export")
    expect(page.main).to_contain_text(f"Flag when score {'≤' if lower else '≥'} {dragged:.15g}")
    page.go("Explore")
    page.expect_counts(seen[-1])


def test_the_first_view_is_a_whole_board_with_markers_where_plotly_draws_the_values(visit):
    page = visit("explore")
    assert not page.page.get_by_role("dialog").count()
    box = page.page.locator(".tl-board").bounding_box()
    assert box["y"] + box["height"] <= 900
    page.expect_counts(fraud_counts(0.5))
    expect(page.main).to_contain_text(f"AUC {sk.roc_auc_score(IS_FRAUD, FRAUD.new_score):.3f}")
    tp, fp, fn, tn = page.counts()
    drawn = page.page.locator(".tl-panel-roc .tl-chart").evaluate(
        """(chart, [x, y]) => {
            const { xaxis, yaxis } = chart._fullLayout, box = chart.getBoundingClientRect();
            return [box.x + xaxis._offset + xaxis.l2p(x), box.y + yaxis._offset + yaxis.l2p(y)];
        }""",
        [fp / (fp + tn), tp / (tp + fn)],
    )
    box = page.page.locator(".tl-panel-roc .tl-marker").bounding_box()
    assert [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2] == pytest.approx(
        drawn, abs=1
    )


def test_typing_and_arrow_keys(visit):
    page, data = visit(), pd.read_csv(SAVED / "clean.csv")
    page.upload(SAVED / "clean.csv")
    page.type("Threshold, typed", "0,4271")
    assert (page.threshold(), page.counts()) == (0.4271, counts_at(data.label, data.score, 0.4271))
    flagged = sum(page.counts()[:2])
    for key, change in (("ArrowLeft", 1), ("ArrowLeft", 2), ("ArrowRight", 1)):
        page.press(page.bar(), key)
        assert page.counts() == counts_at(data.label, data.score, page.threshold())
        assert sum(page.counts()[:2]) == flagged + change
    page.bar().press("End")
    expect(page.bar()).to_have_attribute("aria-valuetext", "flag nothing")
    expect(page.tile("precision")).to_have_text("–")
    expect(page.main).to_contain_text("undefined, as nothing is flagged")
    page.type("Threshold, typed", "high")
    expect(page.main).to_contain_text("'high' is not a threshold")
    page.expect_counts((0, 0, 10, 30))


def test_touch_and_clicking_a_curve(visit):
    page = visit(has_touch=True)
    page.page.locator(".tl-panel-scores .tl-area").tap(position={"x": 200, "y": 30})
    page.settle()
    assert page.threshold() < 0.1
    assert page.counts() == fraud_counts(page.threshold())
    area = page.page.locator(".tl-panel-precision-recall .tl-area")
    box = area.bounding_box()
    area.click(position={"x": 0.3 * box["width"], "y": 0.1 * box["height"]})
    page.settle()
    assert page.counts() == fraud_counts(page.threshold())
    assert page.counts()[0] / 500 == pytest.approx(0.29, abs=0.05)


def test_beta_and_prior_update_while_they_move_and_go_to_best(visit):
    page = visit()
    tp, fp, fn, tn = page.counts()
    for name in ("Prior", "Beta"):
        slider = page.page.get_by_role("slider", name=name)
        box = slider.bounding_box()
        slider.hover()
        page.page.mouse.down()
        page.page.mouse.move(box["x"] + 0.75 * box["width"], box["y"] + box["height"] / 2, steps=3)
        expect(slider).not_to_have_attribute("aria-valuetext", "1" if name == "Beta" else "50%")
        value = float(slider.get_attribute("aria-valuetext").rstrip("%"))
        if name == "Beta":
            score = sk.fbeta_score(IS_FRAUD, FRAUD.new_score >= 0.5, beta=value)
            expect(page.tile("fbeta")).to_have_text(f"{score:.3f}")
        else:
            accuracy = value * tp / (tp + fn) + (100 - value) * tn / (tn + fp)
            expect(page.tile("prior_adjusted_accuracy")).to_have_text(f"{accuracy:.1f}%")
        page.release()
    page.click("Go to best")
    precision, recall, _ = sk.precision_recall_curve(IS_FRAUD, FRAUD.new_score)
    top = ((1 + value**2) * precision * recall / (value**2 * precision + recall)).max()
    expect(page.tile("fbeta")).to_have_text(f"{top:.3f}")
    expect(page.main).to_contain_text(
        f"The default 0.5 gives {score:.3f}, so the gain is {top - score:.3f}"
    )
    page.page.get_by_label("Goal").select_option("youden")
    page.click("Go to best")
    fpr, tpr, _ = sk.roc_curve(IS_FRAUD, FRAUD.new_score)
    expect(page.tile("youden")).to_have_text(f"{(tpr - fpr).max():.3f}")


def test_a_metric_lights_its_cells_and_a_cell_lists_its_rows(visit):
    page = visit()
    tp, fp, _, _ = page.counts()
    page.tile("precision").hover()
    expect(page.main).to_contain_text(f"{tp:.0f} / ({tp:.0f} + {fp:.0f})")
    expect(page.page.locator('.tl-cell[data-light="on"] b')).to_have_text(
        [f"{tp:.0f}", f"{fp:.0f}"]
    )
    page.click(page.page.locator("[data-cell=fp]"))
    expected = FRAUD[~IS_FRAUD & (FRAUD.new_score >= 0.5)].sort_values("new_score")
    expect(page.main.locator(".st-key-cell-rows tbody td").first).to_have_text(
        str(expected.id.iloc[0])
    )
    listed = page.download("All of them as CSV").decode().splitlines()
    assert [line.split(",")[1] for line in listed[1:]] == expected.id.astype(str).tolist()


def test_generated_scores_and_a_prevalence_reach_every_page(visit):
    page = visit()
    page.click("Or generate scores")
    page.click("Generate")
    page.click("Go to best")
    tp, fp, fn, tn = page.counts()
    at_own_prevalence = page.threshold()
    assert (tp + fn, fp + tn) == (500, 9500)
    page.click("Prevalence in use")
    page.type("Positives, %", 0.1)
    page.type("Volume", 1_000_000)
    tp, fp, fn, tn = page.counts()
    assert (tp + fn, fp + tn) == pytest.approx((1000, 999_000), abs=1)
    assert page.threshold() > at_own_prevalence
    expect(page.page.get_by_role("slider", name="Prior")).to_have_count(0)
    expect(page.tile("prior_adjusted_accuracy")).to_be_hidden()
    page.go("Decide")
    page.expect_counts((tp, fp, fn, tn))
    expect(page.main).to_contain_text("Per 1,000,000 cases at 0.1% prevalence")


def test_real_and_rescaled_counts_are_each_named(visit):
    page = visit()
    tp, fp, fn, _ = fraud_counts(0.5)
    page.click("Prevalence in use")
    page.type("Positives, %", 1)
    assert page.counts()[2] == pytest.approx(fn / 5, abs=0.5)
    expect(page.main).to_contain_text("Confusion matrix, rescaled")
    expect(page.main).to_contain_text(
        f"In the data itself: {tp:.0f} caught, {fn:.0f} missed, {fp:.0f} wrongly flagged"
    )
    page.page.locator("[data-cell=fn]").click()
    shown = page.page.locator("[data-cell=fn]").inner_text()
    expect(page.main).to_contain_text(f"The data has {fn:.0f}, which the board rescales to {shown}")
    page.go("Decide")
    expect(page.main.get_by_role("columnheader", name="On these rows", exact=True)).to_have_count(0)


def test_curves_and_the_prior_are_explained_and_no_tile_repeats_another(visit):
    page = visit()
    line = page.page.locator(".tl-explanation:visible")
    for node, words in (
        (".tl-panel-roc header b", "a positive outranks a negative"),
        (".tl-panel-precision-recall header b", "Average precision (AP) is"),
        ("input[aria-label=Prior]", "and no count"),
    ):
        page.page.locator(node).hover()
        expect(line).to_contain_text(words)
    page.page.get_by_label("Goal").select_option("balanced_accuracy")
    expect(page.tile("prior_adjusted_accuracy")).to_be_hidden()
    page.settle()
    page.page.get_by_role("slider", name="Prior").press("ArrowRight")
    expect(page.tile("prior_adjusted_accuracy")).to_be_visible()


def test_long_names_stay_apart_and_raw_units_are_offered_no_logit(visit):
    stem = "suspected_acute_coronary_syndrome_at_admission_"
    data = pd.read_csv(SAVED / "clean.csv")
    labels = np.where(data.label, f"{stem}positive", f"{stem}negative")
    page = visit()
    page.click("Logit")
    expect(page.main).to_contain_text("logit scale")
    frame = pd.DataFrame({"label": labels, "score": 900 * data.score})
    page.upload(("long.csv", frame.to_csv(index=False).encode()))
    if (question := page.page.get_by_role("combobox", name="Your answer")).count():
        question.click()
        page.click(page.page.get_by_role("option", name="positive").first)
    expect(page.page.locator(".tl-class")).to_have_text(["suspecte…positive", "suspecte…negative"])
    expect(page.main.get_by_text("Logit", exact=True)).to_have_count(0)
    expect(page.main.get_by_role("radio", name="Quantile")).to_be_checked()
    expect(page.main).to_contain_text("quantile scale")


def test_tapping_a_count_on_a_phone_brings_its_rows_on_screen(visit):
    page = visit(width=390, height=844, has_touch=True)
    page.page.locator("[data-cell=fp]").tap()
    expect(page.main.locator(".st-key-cell-rows tbody tr").first).to_be_in_viewport()
