"""Work the dashboard's pages with no browser, which takes a fraction of the time."""

import html
import io
import re
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from streamlit.proto.WidgetStates_pb2 import WidgetState, WidgetStates
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

import thresholdlab as tl
from thresholdlab.ui.paths import page_path
from thresholdlab.ui.workspace.current import STORE, Tab, new_key


def as_file(frame, name="scores.csv"):
    return name, frame.to_csv(index=False).encode()


def words_in(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def label_of(control):
    return re.sub(r"\\(.)", r"\1", getattr(control, "label", ""))


class Screen:
    """A new visitor's tab. Controls and options are named as the visitor reads them."""

    def __init__(self, page="explore", **link):
        self.key = new_key()
        self.open(page, link)

    def open(self, page, link):
        self.app = AppTest.from_string(
            "from thresholdlab.ui.shell import main\nmain()", default_timeout=60
        )
        self.app.query_params.update(link)
        self.app.session_state["tab"] = Tab(new_key(), self.key, has_cookie=True)
        self.app._page_hash = calc_hash(page) * (page != "explore")
        self.page, self.opened = page, {}
        self.run()

    def reload(self):
        self.open(self.page, self.app.query_params)

    def run(self, *changes):
        """Send what a browser would, and again until no work goes on in the background."""
        states = {each.id: each for each in self.app._tree.get_widget_states().widgets}
        states |= self.opened | {each.id: each for each in changes}
        self.app._run(WidgetStates(widgets=states.values()))
        assert not self.app.exception, self.app.exception
        if self.app.get("progress"):
            for _, kept in self.app.session_state["remembered"].values():
                if hasattr(kept, "future"):
                    kept.future.exception()
            self.run()

    def go(self, page):
        self.page = page
        self.app.switch_page(str(page_path(page)))
        self.run()

    @property
    def space(self):
        return STORE.get(self.key, self.app.session_state["tab"].id, None)

    def _markup(self):
        bodies = (each.proto.body for each in self.app.get("html"))
        return [body for body in bodies if not body.startswith("<style")]

    @property
    def text(self):
        return words_in(" ".join(self._markup()))

    @property
    def alerts(self):
        return words_in(" ".join(body for body in self._markup() if 'role="alert"' in body))

    @property
    def errors(self):
        return words_in(" ".join(body for body in self._markup() if "tl-notice tl-error" in body))

    @property
    def lead(self):
        return words_in(next(body for body in self._markup() if "tl-lead-text" in body))

    def row(self, name):
        """The other cells of the first row that begins so, in any table."""
        for row in re.findall("<tr.*?</tr>", " ".join(self._markup()), re.S):
            first, *cells = map(words_in, re.findall("<t[hd][ >].*?</t[hd]>", row, re.S))
            if first.startswith(name):
                return cells
        raise LookupError(name)

    def controls(self, label):
        return [each for each in self.app if label_of(each) == label]

    def control(self, label):
        found = self.controls(label)
        assert found, (label, self.text)
        return found[0]

    def click(self, label):
        """A button, a switch, a section, or an option that is in view."""
        for group in (*self.app.radio, *self.app.get("button_group")):
            if label in group.options:
                one = {"string_value": label}
                many = {"string_array_value": {"data": [label]}}
                return self.run(WidgetState(id=group.id, **one if group.type == "radio" else many))
        popovers = {each.proto.popover.label: each for each in self.app.get("popover")}
        control = popovers[label] if label in popovers else self.control(label)
        if control.type in ("expander", "popover"):
            self.opened[control.proto.id] = WidgetState(id=control.proto.id, bool_value=True)
            return self.run()
        assert not control.disabled
        if control.type == "toggle":
            return self.run(WidgetState(id=control.id, bool_value=not control.value))
        return self.run(WidgetState(id=control.id, trigger_value=True))

    def answer(self, words):
        """Click the first button that holds these words."""
        self.click(next(text for text in map(label_of, self.app.button) if re.search(words, text)))

    def tab(self, title):
        [tabs] = self.app.get("tab_container")
        assert title in [each.label for each in self.app.tabs]
        self.run(WidgetState(id=tabs.proto.id, string_value=title))

    def select(self, label, option):
        menu = self.control(label)
        [text] = (each for each in menu.options if option in (each, each.partition(" (")[0]))
        self.run(WidgetState(id=menu.id, string_value=text))

    def type(self, label, value):
        field = self.control(label)
        typed = (
            {"string_value": str(value)} if field.type == "text_input" else {"double_value": value}
        )
        self.run(WidgetState(id=field.id, **typed))

    def upload(self, file, to="Upload scores or a record", *, use="A replacement"):
        """A path, or a (name, bytes) pair. If asked what the file is, answer with `use`."""
        name, content = (file.name, file.read_bytes()) if isinstance(file, Path) else file
        self.control(to).set_value((name, content, "application/octet-stream"))
        self.run()
        if use and self.space.arrival:
            self.click(use)

    def report(self, **change):
        """Do what the board asks for when one of its controls is let go."""
        self.space.choose(self.space.solver.handle(self.space.choice, change))
        self.run()

    def move(self, threshold, part=None):
        self.report(flag=str(threshold), part=part)

    def threshold(self):
        return self.space.bars.flag

    def counts(self):
        point = self.space.curve.at(self.threshold())
        return point.tp, point.fp, point.fn, point.tn

    def download(self, label):
        with patch("streamlit.download_button") as offer:
            self.click(label)
        del self.app.session_state["download"]
        content = offer.call_args.args[1]()
        return content.encode() if isinstance(content, str) else content

    def rows(self, label, **options):
        return pd.read_csv(io.BytesIO(self.download(label)), **options)

    def record(self):
        self.go("export")
        return tl.read_record(self.download("Decision record"))
