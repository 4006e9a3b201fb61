"""Saved boards and lessons, opened from disk with no network."""

import contextlib
import json
from itertools import product

import numpy as np
import pytest
from playwright.sync_api import expect
from plotly.offline import get_plotlyjs

import thresholdlab as tl
from tests.browser.driver import Visit
from thresholdlab.board.lab.lessons import LESSONS
from thresholdlab.board.lab.state import Lab, lesson_page, workshop_page

RANDOM = np.random.default_rng(0)
Y = RANDOM.random(20_000) < 0.2
SCORES = RANDOM.beta(1 + 2 * Y, 3)
NAME = "</script><b>$x$ {{y}}</b>"


class Offline(Visit):
    def settle(self):
        self.page.wait_for_selector('.tl-board[data-settled="true"]')

    @contextlib.contextmanager
    def answered(self):
        yield
        self.settle()


@pytest.fixture
def opened(browser, tmp_path):
    """opened(board or page) opens it as a file, which may ask for nothing else."""
    path, visits = tmp_path / "page.html", []

    def open_file(content):
        path.write_bytes(content) if isinstance(content, bytes) else content.save(path)
        visits.append(Offline(browser, path.as_uri(), offline=True))
        return visits[-1]

    yield open_file
    for each in visits:
        each.context.close()
        assert not each.errors
        assert {url for url in each.requests if not url.startswith("blob:")} == {path.as_uri()}


def counted(threshold):
    flagged = threshold <= SCORES
    return tuple(cell.sum() for cell in (Y & flagged, ~Y & flagged, Y & ~flagged, ~Y & ~flagged))


def test_a_saved_board_drags_steps_and_takes_typing(opened):
    file = opened(tl.board(np.where(Y, NAME, "ok"), SCORES, threshold=0.4321987))
    expect(file.page.locator(".tl-sentence")).to_contain_text(NAME)
    assert file.counts() == counted(0.4321987)
    file.drag(0.2)
    dragged = file.threshold()
    assert dragged < 0.25 and file.counts() == counted(dragged)
    file.bar().press("ArrowRight")
    file.settle()
    assert file.threshold() > dragged and file.counts() == counted(file.threshold())

    note = file.page.locator(".tl-explanation.tl-note")
    file.type("Threshold, typed", 0.7123456)
    nearest = file.threshold()
    assert 0 < abs(nearest - 0.7123456) < 0.002 and file.counts() == counted(nearest)
    expect(note).to_contain_text("no counts for 0.7123456")
    file.type("Threshold, typed", "high")
    expect(note).to_contain_text("is not a threshold")
    assert file.threshold() == nearest
    file.type("Threshold, typed", 0.4321987)
    assert file.counts() == counted(0.4321987)
    file.type("Threshold, typed", "flag nothing")
    assert file.counts() == counted(np.inf)

    file.page.get_by_role("slider", name="Beta").press("End")
    file.click("Go to best")
    expected = tl.best(tl.sweep(Y, SCORES), "f10")
    assert file.threshold() == expected.threshold
    expect(file.tile("fbeta")).to_have_text(f"{expected['f10']:.3f}")


def test_two_saved_bars_always_show_their_own_counts(opened):
    file = opened(tl.board(Y, SCORES, threshold=0.7, review_from=0.3))
    for name, share in (("Threshold", 0.5), ("Review threshold", 0.6), ("Threshold", 0.9)):
        file.drag(share, name)
        assert abs(file.threshold(name) - share) < 0.05
        upper, lower = counted(file.threshold()), counted(file.threshold("Review threshold"))
        assert file.counts() == (*upper[:2], *lower[2:])


def test_a_saved_lesson_moves_its_boundary_and_changes_its_remedy(opened):
    def expected(**link):
        lab = Lab.opened({"lesson": "priors", "answer": "yes"} | link)
        point = lab.scene().point
        return (point.tp, point.fp, point.fn, point.tn), lab.answer(lab.scene())

    lab = Lab.opened({"lesson": "priors"})
    file = opened(lesson_page(lab).encode())
    expect(file.page.get_by_role("heading")).to_have_text(lab.lesson.question)
    file.click("Show the answer")
    expect(file.page.locator(".tl-answer")).to_contain_text(expected()[1])
    plane = file.page.locator(".tl-plane")
    before = plane.evaluate("(canvas) => canvas.toDataURL()")
    file.drag(0.2)
    assert plane.evaluate("(canvas) => canvas.toDataURL()") != before
    assert file.counts() == expected(threshold=str(file.threshold()))[0]
    file.page.get_by_label("Remedy").select_option("Prior correction")
    file.settle()
    assert file.counts() == expected(threshold=str(file.threshold()), remedy="priors")[0]


def test_the_dashboard_saves_its_board_and_its_lesson(visit, opened):
    dashboard = visit()
    dashboard.type("Threshold, typed", 0.123)
    counts = dashboard.counts()
    dashboard.go("Export")
    file = opened(dashboard.download("Live board"))
    assert (file.threshold(), file.counts()) == (0.123, counts)

    lab = visit("lab?lesson=jitter")
    file = opened(lab.download("Save as a page"))
    for button in ("Go to best", "New draw", "New draw"):
        for each in (lab, file):
            each.click(button)
        assert (file.threshold(), file.counts()) == (lab.threshold(), lab.counts())


def counts_in(**link):
    point = Lab.opened(link).scene().point
    return point.tp, point.fp, point.fn, point.tn


def test_the_workshop_holds_every_lesson_with_its_sliders(opened):
    file = opened(workshop_page().encode())
    cell, place = "[data-cell=tp]:visible", ".tl-sheet:visible"
    for key, lesson in LESSONS.items():
        file.page.get_by_role("link", name=lesson.title).click()
        expect(file.page.locator(f'{place} .tl-board[data-settled="true"]')).to_be_visible()
        expect(file.page.locator(f"{place} [data-cell=fn]")).to_have_text(
            f"{counts_in(lesson=key)[2]:,}"
        )
        expect(file.page.locator(place)).to_contain_text("Separation:")

    file.page.get_by_role("link", name="Rare positives").click()
    box = file.slider("Test prevalence").bounding_box()
    file.slider("Test prevalence").hover()
    file.page.mouse.down()
    for share, prevalence in (0.99, "0.9"), (0.01, "0.001"):
        file.page.mouse.move(box["x"] + share * box["width"], box["y"] + 5)
        file.next_frame()
        caught = f"{counts_in(lesson='rare', prevalence=prevalence)[0]:,}"
        assert file.page.locator(cell).inner_text() == caught
    file.page.mouse.up()
    expect(file.page.locator(".tl-sketched")).to_have_count(0)
    expect(file.page.locator(cell)).to_have_text(caught)


def test_the_papers_figure_is_whole_in_another_font(browser, tmp_path):
    curves = {"A marker whose name is long enough to need another line": tl.sweep(Y, SCORES)}
    figure = tl.charts.roc_figure(curves | {"CRP": tl.sweep(Y, SCORES.round(1))}, 0.4)
    with contextlib.closing(browser.new_page()) as page:
        page.add_script_tag(content=get_plotlyjs())
        save = "(f) => Plotly.toImage(f, {format: 'svg', ...f.layout, imageDataOnly: true})"
        svg = page.evaluate(save, json.loads(figure.to_json()))
        for font in ("Arial", "DejaVu Sans"):
            page.set_content(f"<style>text {{ font-family: '{font}' !important }}</style>{svg}")
            frame, legend = (
                page.locator(each).first.bounding_box() for each in ("svg", ".legend .bg")
            )
            boxes = [each.bounding_box() for each in page.locator(".legendtext").all()]
            assert len(boxes) == 2
            for box, outer in product(boxes, (frame, legend)):
                assert box["x"] + box["width"] <= outer["x"] + outer["width"]
                assert box["y"] + box["height"] <= outer["y"] + outer["height"] + 1
