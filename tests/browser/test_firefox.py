"""The board in the installed Firefox, which Playwright cannot drive, so Marionette does."""

import gc
import os
import shutil
import warnings

import pytest

from tests.browser.driver import DRAWN, PATIENCE_MS, free_port
from tests.browser.test_explore import fraud_counts
from tests.browser.test_saved import counts_in
from thresholdlab.board.lab.state import workshop_page

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)  # It imports telnetlib where there is one.
    from marionette_driver import By, Wait
    from marionette_driver.keys import Keys
    from marionette_driver.marionette import Marionette

# Marionette leaves a socket unclosed for each attempt to reach a Firefox that is still starting.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture
def firefox(tmp_path):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if not path:
        assert os.environ.get("THRESHOLDLAB_REQUIRE_ALL") != "1", "Firefox is not installed."
        pytest.skip("Firefox is not installed.")
    client = Marionette(
        bin=path,
        port=free_port(),
        headless=True,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "gecko.log"),
    )
    try:
        client.start_session()
        client.set_window_rect(width=1440, height=1000)
        yield client
    finally:
        client.cleanup()
        gc.collect()


def test_the_board_is_dragged_and_typed_in(firefox, server):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def settle():
        is_settled = f"return Boolean(document.querySelector('.tl-board') && ({DRAWN})())"
        Wait(firefox, timeout=PATIENCE_MS / 1000).until(
            lambda _: firefox.execute_script(is_settled)
        )

    def threshold():
        return float(find(".tl-bar[role=slider]").get_attribute("aria-valuenow"))

    def counts():
        cells = (find(f"[data-cell={cell}]") for cell in ("tp", "fp", "fn", "tn"))
        return tuple(float(cell.text.replace(",", "")) for cell in cells)

    def mouse():
        return firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})

    firefox.navigate(server.url)
    settle()
    assert counts() == fraud_counts(0.5)
    assert firefox.find_elements(By.CSS_SELECTOR, ".tl-panel-roc .js-line")

    mouse().pointer_move(0, 0, origin=find(".tl-grip")).pointer_down().perform()
    for offset in (-150, 60, 200):
        before = threshold()
        mouse().pointer_move(offset, 0, origin=find(".tl-panel-scores .tl-area")).perform()
        Wait(firefox, PATIENCE_MS / 1000).until(lambda _, before=before: threshold() != before)
        assert counts() == fraud_counts(threshold())
    held = counts()
    mouse().pointer_up().perform()
    settle()
    assert counts() == held

    find(".tl-field").click()
    find(".tl-field").send_keys("0.123", Keys.ENTER)
    settle()
    assert (threshold(), counts()) == (0.123, fraud_counts(0.123))


def test_the_workshop_works_from_a_file(firefox, tmp_path):
    (path := tmp_path / "workshop.html").write_text(workshop_page(), encoding="utf-8")
    firefox.navigate(f"{path.as_uri()}#4")
    wait = Wait(firefox, PATIENCE_MS / 1000)

    def shows(prevalence):
        caught = f"{counts_in(lesson='rare', prevalence=prevalence)[0]:,}"
        cells = firefox.find_elements(By.CSS_SELECTOR, "[data-cell=tp]")
        return [cell.text for cell in cells] == [caught]

    wait.until(lambda _: shows("0.5"))
    slider = firefox.find_element(By.CSS_SELECTOR, ".tl-sheet:not([hidden]) input[type=range]")
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(0, 0, origin=slider).pointer_down().pointer_move(
        -74, 0, origin=slider
    ).perform()
    wait.until(lambda _: shows("0.001"))
    assert firefox.find_elements(By.CSS_SELECTOR, ".tl-sketched")
