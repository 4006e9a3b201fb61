"""Every page can be read and worked: by keyboard, by screen reader, in the dark and on a phone."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.driver import PAGES

OURS = ".tl-board, .tl-table, .tl-notice, .tl-lead-text, .tl-body-text, .tl-small-text"
CLIPPED = """() => [...document.querySelectorAll(
        '[data-testid=stMain], .tl-cell, .tl-tile, .tl-card header, .tl-controls, .tl-matrix')]
    .filter((node) => node.scrollWidth > node.clientWidth + 1
        || (node.matches('.tl-cell, .tl-matrix') && node.scrollHeight > node.clientHeight + 1))
    .map((node) => node.className + ': ' + node.innerText.slice(0, 40))"""
PATHS = ("", "decide", "compare", "calibration", "lab", "priors", "export")


def serious_violations(page):
    found = Axe().run(page.page, context=OURS).response
    assert found["passes"]
    serious = (each for each in found["violations"] if each["impact"] in ("serious", "critical"))
    return [(each["id"], each["nodes"][0]["html"]) for each in serious]


def test_every_page_says_what_it_is_for_passes_axe_and_fits_a_laptop(visit):
    page = visit()
    expect(page.main).to_contain_text("ThresholdLab helps you choose")
    expect(page.main).to_contain_text("Sample data")
    for title in PAGES:
        page.go(title)
        expect(page.main.get_by_role("heading", level=1)).to_have_text(title)
        upload = page.sidebar.locator("input[type=file]")
        expect(upload).to_have_count(0 if title == "Imbalance lab" else 1)
        assert serious_violations(page) == [], title
        for width, height in ((1280, 720), (1440, 900)):
            page.page.set_viewport_size({"width": width, "height": height})
            page.settle()
            assert page.page.evaluate(CLIPPED) == [], (title, width)


def test_axe_finds_nothing_serious_in_the_dark(visit):
    page = visit(color_scheme="dark")
    for title in PAGES:
        page.go(title)
        assert serious_violations(page) == [], title


def test_nothing_is_clipped_on_a_phone(visit, server):
    page = visit(width=390, height=844)
    for path in PATHS:
        page.goto(f"{server.url}/{path}")
        assert page.page.evaluate(CLIPPED) == [], path


def test_the_board_works_from_the_keyboard_alone(visit):
    page = visit()
    keyboard, before = page.page.keyboard, page.counts()
    page.page.get_by_label("Threshold, typed").focus()
    for _ in range(4):
        keyboard.press("Tab")
    keyboard.press("Enter")
    page.settle()
    at_best = page.counts()
    keyboard.press("Tab")
    keyboard.press("PageUp")
    page.settle()
    assert sum(before[:2]) != sum(at_best[:2]) > sum(page.counts()[:2])
    keyboard.press("Tab")
    keyboard.press("Space")
    page.settle()
    assert "False negatives" in page.main.locator(".st-key-cell-rows").inner_text()
