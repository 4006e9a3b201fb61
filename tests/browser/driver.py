"""Start the real dashboard and work it in Chromium. The benchmarks use this too."""

import contextlib
import copy
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

COMMAND = [sys.executable, "-m", "thresholdlab"]
PAGES = ("Explore", "Decide", "Compare", "Calibration", "Imbalance lab", "Class priors", "Export")
PATIENCE_MS = 60_000
SHORT_SESSIONS = {"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "1"}
"""For a server on which a lost connection soon outlasts Streamlit's own session."""
DRAWN = """() => document.querySelector('[data-test-script-state="notRunning"]')
    && document.querySelector('.tl-notice, .tl-board, .tl-small-text, h1, h2, h3')
    && !document.querySelector('.tl-board:not([data-settled="true"]), [data-stale="true"]')
    && !document.querySelector('[data-drawn="false"]')
    && !document.querySelector('[data-testid="stSkeleton"], [data-testid="stProgress"]')
    && [...document.querySelectorAll('.stBidiComponent')].every(
        (node) => node.querySelector('[class^="tl-"]')
            || node.closest('[class*="-cursor"], [class*="-delivery-"], .st-key-page-script'))"""
"""Nothing is running, and every component that shows anything has shown it."""
SETTLED = f"""(since = 0) => window.runs?.asked > since && runs.answered === runs.asked
    && ({DRAWN})()"""
"""More runs than `since` were asked for, and the answer to the last is drawn."""

expect.set_options(timeout=PATIENCE_MS)


def free_port():
    """A port that the system gives to nobody else for a minute, as it has just had a connection."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        with socket.create_connection(probe.getsockname()):
            probe.accept()[0].close()
        return probe.getsockname()[1]


@contextlib.contextmanager
def serve(*arguments, command=COMMAND, cwd=None, env=None, host="127.0.0.1"):
    """A dashboard on a port of its own. Yields its process, with `.url` and `.log()`."""
    port = free_port()
    is_plain = "streamlit" in command
    quiet = ["--server.headless=true", "--server.port"] if is_plain else ["--no-browser", "--port"]
    words = [*command, *map(str, arguments), *quiet, str(port)]
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        server = subprocess.Popen(
            words, stdout=log, stderr=log, cwd=cwd, env=os.environ | (env or {})
        )
        server.url, server.log = f"http://{host}:{port}", (Path(folder) / "log").read_text
        try:
            wait_for(server)
            yield server
        finally:
            server.kill()
            server.wait()


def wait_for(server):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1200):
        assert server.poll() is None, server.log()
        with contextlib.suppress(OSError), direct.open(f"{server.url}/_stcore/health"):
            return
        time.sleep(0.1)
    raise TimeoutError(server.log())


def wait_until(is_so):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextlib.contextmanager
def chromium():
    """The browser named by $CHROMIUM, or else one on the PATH, or else Playwright's own."""
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


def as_file(frame, name="scores.csv"):
    return name, frame.to_csv(index=False).encode()


class Visit:
    """One visitor, in a browser context of their own. An action waits for the server's answer."""

    def __init__(self, browser, url, *, width=1440, height=900, **options):
        self.context = browser.new_context(viewport={"width": width, "height": height}, **options)
        self.context.add_init_script(path=Path(__file__).with_name("runs.js"))
        self.requests, self.errors = [], []
        self._open(url)

    def new_tab(self):
        """The same visitor at the same address, in another tab."""
        tab = copy.copy(self)
        tab._open(self.page.url)
        return tab

    def _open(self, url):
        self.page = self.context.new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.main = self.page.get_by_test_id("stMain")
        self.sidebar = self.page.get_by_test_id("stSidebar")
        self.goto(url)

    def goto(self, url):
        self.page.goto(url)
        self.settle()

    def leave_for(self, url):
        """Keep nothing of the visitor but the scripts that the tab has fetched and compiled."""
        for page in self.context.pages:
            if page is not self.page:
                page.close()
        self.page.evaluate("try { localStorage.clear(); sessionStorage.clear() } catch {}")
        self.context.set_offline(False)
        self.page.goto(url)
        self.page.mouse.up()
        self.page.mouse.move(0, 0)
        self.context.clear_cookies()

    def settle(self, since=0):
        """Wait until all that the page has asked for is drawn. Drawing it can ask for more."""
        while True:
            self.page.wait_for_function(SETTLED, arg=since, polling=20)
            self.next_frame()
            if self.is_settled():
                break
        assert not self.page.get_by_test_id("stException").count(), "the page raised an exception"

    def is_settled(self):
        return self.page.evaluate(f"Boolean(({SETTLED})())")

    @contextlib.contextmanager
    def answered(self):
        """Wait for the run that the actions within ask for, be it at once or after a delay."""
        since = self.page.evaluate("window.runs.asked")
        yield
        self.settle(since)

    def go(self, title):
        self.click(self.sidebar.get_by_role("link", name=title))
        expect(self.page).to_have_title(f"{title} · ThresholdLab")

    def reload(self):
        self.page.reload()
        self.settle()

    def reload_slowly(self, widget):
        """Reload, and let the script of one of Streamlit's widgets come only after all the rest."""
        late, pattern = [], f"**/{widget}.*.js"
        self.page.route(pattern, lambda route: late.append(route))
        self.page.reload()
        self.page.wait_for_function("window.runs.asked && runs.answered === runs.asked", polling=20)
        wait_until(lambda: self.next_frame() or late)
        self.page.wait_for_timeout(300)
        for route in late:
            route.continue_()
        self.page.unroute(pattern)
        self.settle()

    def disconnect(self):
        self.context.set_offline(True)
        self.page.evaluate("window.socket.close()")
        app = self.page.get_by_test_id("stApp")
        expect(app).not_to_have_attribute("data-test-connection-state", "CONNECTED")

    def reconnect(self):
        with self.answered():
            self.context.set_offline(False)

    def send(self, file, within=None):
        """Hand an uploader a path, or a (name, bytes) pair, and wait only until it has arrived."""
        if isinstance(file, tuple):
            file = {"name": file[0], "mimeType": "application/octet-stream", "buffer": file[1]}
        with self.page.expect_response(
            lambda response: "upload_file" in response.url and response.request.method == "PUT"
        ):
            (within or self.sidebar).locator("input[type=file]").first.set_input_files(file)

    def upload(self, file, within=None, *, use="A replacement"):
        """Send a file and wait for the page. If asked what the file is, answer with `use`."""
        with self.answered():
            self.send(file, within)
        if use and self.main.locator(".st-key-second-file-question").count():
            self.click(use)

    def text(self, text):
        """The button, expander, switch or option that has exactly this text."""
        return self.page.get_by_text(text, exact=True).locator("visible=true").first

    def click(self, target):
        """Click a locator or a `text`. It must be one that the server hears of."""
        with self.answered():
            (self.text(target) if isinstance(target, str) else target).click()

    def press(self, target, key):
        with self.answered():
            target.press(key)

    def close_popover(self):
        self.page.keyboard.press("Escape")
        expect(self.page.get_by_test_id("stPopoverBody")).to_have_count(0)
        self.settle()

    def _reach(self, menu):
        """A menu closes when anything around it scrolls, as an expander does while it opens."""
        menu.wait_for()
        self.page.wait_for_function(
            "[...document.querySelectorAll('details')].every((e) => !e.getAnimations().length)",
            polling=20,
        )
        menu.scroll_into_view_if_needed()
        self.next_frame()

    def select(self, label, option):
        """Pick from one of Streamlit's menus."""
        box = self.page.get_by_role("combobox", name=label).first
        self._reach(box)
        name = re.compile(rf"^{re.escape(option)}( \(.*\))?$")
        is_picked = name.match(box.input_value())
        box.click()
        box.fill(option)
        # The server does not hear of an option that is picked again.
        with contextlib.nullcontext() if is_picked else self.answered():
            self.page.get_by_role("option", name=name).click()

    def escape_from(self, menu, typed=None):
        """Open one of Streamlit's menus, perhaps search it, and leave it with Escape."""
        self._reach(menu)
        menu.click()
        if typed is not None:
            menu.fill(typed)
        for _ in range(2):  # The first may only close the list.
            menu.press("Escape")
        menu.blur()
        self.settle()

    def field(self, label):
        return self.page.get_by_label(label, exact=True).and_(self.page.locator("input")).first

    def type(self, label, text):
        self.field(label).fill(str(text))
        self.press(self.field(label), "Enter")

    def bar(self, name="Threshold"):
        return self.page.get_by_role("slider", name=name, exact=True)

    def threshold(self, name="Threshold"):
        return float(self.bar(name).get_attribute("aria-valuenow"))

    def counts(self):
        """(tp, fp, fn, tn) as the board shows them."""
        cells = (self.page.locator(f"[data-cell={cell}]") for cell in ("tp", "fp", "fn", "tn"))
        return tuple(float(cell.inner_text().replace(",", "")) for cell in cells)

    def expect_counts(self, counts):
        """Wait for the board to show these (tp, fp, fn, tn)."""
        for cell, count in zip(("tp", "fp", "fn", "tn"), counts, strict=True):
            expect(self.page.locator(f"[data-cell={cell}]")).to_have_text(f"{count:,.0f}")

    def tile(self, key):
        return self.page.locator(f"[data-metric={key}]")

    def hold(self, name="Threshold"):
        """Press the mouse on a bar and keep it down."""
        self.bar(name).hover()
        self.page.mouse.down()

    def drag_to(self, share):
        """Move the mouse to a share of the way along the score axis, and let a frame be drawn."""
        box = self.page.locator(".tl-panel-scores .tl-area").bounding_box()
        self.page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2, steps=3)
        self.next_frame()

    def next_frame(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def release(self):
        self.page.mouse.up()
        self.settle()

    def drag(self, share, name="Threshold"):
        self.hold(name)
        self.drag_to(share)
        self.release()

    def slider(self, label):
        return self.page.locator(f'input[type="range"][aria-label="{label}"]:visible')

    def hold_slider(self, label):
        """Press one of Streamlit's sliders and keep it down, once its frames have arrived."""
        self.slider(label).locator("xpath=ancestor::*[@data-rac][1]").hover()
        self.page.wait_for_selector('.tl-board[data-frames="all"]')
        self.page.mouse.down()

    def slide_to(self, label, step):
        """Move the held thumb to a step, and let two frames be drawn."""
        box = self.slider(label).locator("xpath=ancestor::*[@data-rac][2]").bounding_box()
        share = step / int(self.slider(label).get_attribute("max"))
        self.page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        self.page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def download(self, label, nth=0):
        def ask():
            with self.page.expect_download() as started:
                self.click(self.page.get_by_role("button", name=label).nth(nth))
            return started.value

        # Streamlit deletes a file that is not fetched before two runs or sessions end, be they
        # other visitors'. A user would then ask again.
        if (file := ask()).failure() == "canceled":
            file = ask()
        return Path(file.path()).read_bytes()
