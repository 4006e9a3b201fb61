"""The board in real JupyterLab."""

import os
import secrets
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.driver import Visit, free_port

CELLS = [
    "import thresholdlab as tl\n"
    "y, s = [0, 0, 1, 0, 1, 1], [0.1, 0.3, 0.35, 0.6, 0.7, 0.9]\n"
    "board = tl.board(y, s)\n"
    "board",
    "print('read', board.threshold, board.point.tp, other.threshold)",
    "board.threshold = 0.8",
    "other = tl.board(y, s, threshold=0.2)\nother",
]


@pytest.fixture
def jupyterlab(tmp_path):
    """The address of a server of our own, and of a notebook on it."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "board.ipynb")
    port, token, log = free_port(), secrets.token_hex(), tmp_path / "log"
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    env = {name: str(tmp_path / name) for name in folders} | {"JUPYTER_TOKEN": token}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"),
        "--expose-app-in-browser",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=tmp_path, env=os.environ | env, stderr=file)
    try:
        deadline = time.monotonic() + 120
        while "is running at" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}", f"/lab/tree/board.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


class Notebook(Visit):
    def settle(self):
        self.page.wait_for_function(
            """() => !document.querySelector('.tl-board:not([data-settled="true"])') &&
            window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"""
        )

    def run(self, index):
        self.page.evaluate(
            """(index) => {
                jupyterapp.shell.currentWidget.content.activeCellIndex = index;
                return jupyterapp.commands.execute("notebook:run-cell");
            }""",
            index,
        )
        return self.page.locator(".jp-Notebook .jp-Cell").nth(index).locator(".jp-OutputArea")


def test_the_bar_and_python_follow_each_other(browser, jupyterlab):
    host, path = jupyterlab
    lab = Notebook(browser, host + path, height=2400)

    def show(cell, threshold):
        """One at a time: anywidget gives a board 2 s to load, which drawing another can use up."""
        bar = lab.run(cell).get_by_role("slider", name="Threshold")
        expect(bar).to_have_attribute("aria-valuenow", threshold)
        lab.settle()
        return bar

    first = show(0, "0.5")
    show(3, "0.2")

    area = lab.page.locator(".tl-panel-scores .tl-area").first
    first.drag_to(area, target_position={"x": 0.05 * area.bounding_box()["width"], "y": 50})
    expect(first).to_have_attribute("aria-valuenow", "0.1")
    lab.settle()
    expect(lab.run(1)).to_contain_text("read 0.1 3 0.2")

    lab.run(2)
    expect(first).to_have_attribute("aria-valuenow", "0.8")
    expect(lab.page.locator("[data-cell=tp]")).to_have_text(["1", "3"])
    for _ in range(2):
        first.press("ArrowDown")
    expect(first).to_be_focused()
    lab.settle()
    expect(lab.run(1)).to_contain_text(f"read {first.get_attribute('aria-valuenow')} 2 0.2")

    board = lab.page.locator(".tl-board").first
    expect(board).to_have_css("color", "rgb(0, 0, 0)")
    lab.page.evaluate(
        "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
    )
    expect(board).to_have_css("color", "rgb(255, 255, 255)")
    lab.context.close()
    assert not lab.errors
    assert not [url for url in lab.requests if not url.startswith((host, "blob:", "data:"))]
