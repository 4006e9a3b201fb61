"""A seeded random walk, in which the screen, the downloads and a plain count must always agree.

The next action starts as soon as the screen is right, with no pause for the page to come to rest.
"""

import io
import json
import random
import time
from collections import deque
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser.driver import PATIENCE_MS, SHORT_SESSIONS, serve
from tests.oracles import counts_at

STEPS, MOST_UNDOS = 240, 5
"""The dashboard goes further back, but not through more data sets."""
CELLS = ("tp", "fp", "fn", "tn")
BOARD = """() => {
    const field = document.querySelector('.tl-field');
    const counts = ['tp', 'fp', 'fn', 'tn'].map(
        (cell) => document.querySelector(`[data-cell=${cell}]`)?.textContent);
    const isShown = field && counts.every((count) => /^\\d+$/.test(count));
    return isShown ? [field.value, ...counts.map(Number)] : null;
}"""
# Reports every threshold and counts that a frame shows, also between two actions.
WATCH_THE_FRAMES = f"""let last;
(function watch() {{
    const now = ({BOARD})();
    if (now && String(now) !== last && location.search === '?data=own') window.saw(now);
    last = String(now);
    requestAnimationFrame(watch);
}})()"""


@dataclass(frozen=True, eq=False)
class File:
    name: str
    rows: pd.DataFrame

    def counts(self, threshold):
        return counts_at(self.rows.label, self.rows.score, threshold)

    def best_f1(self):
        """The lowest flagged score. Of equally good ones, the highest."""

        def f1(threshold):
            tp, fp, fn, _ = self.counts(threshold)
            return 2 * tp / (2 * tp + fp + fn)

        return max(np.unique(self.rows.score)[::-1], key=f1)


def made_up(size):
    rng = np.random.default_rng(size)
    label = (rng.random(size) < 0.35).astype(int)
    score = rng.beta(2 + 2 * label, 4 - 2 * label).round(2)
    ids = [f"case-{size}-{row}" for row in range(size)]
    return File(f"week_{size}.csv", pd.DataFrame({"id": ids, "label": label, "score": score}))


FILES = {size: made_up(size) for size in (90, 140, 200)}


@dataclass(frozen=True)
class Work:
    """What the user should have, going by what they did."""

    file: File
    threshold: float = 0.5
    placed_by: str = "nobody"

    def at_best(self):
        return Work(self.file, self.file.best_f1(), "goal")

    @property
    def flagged(self):
        return self.file.rows.score >= self.threshold

    def allows(self, threshold):
        """A goal's threshold may be any that flags the same rows. The user's own stays as it is."""
        if self.placed_by == "goal":
            return self.flagged.equals(self.file.rows.score >= threshold)
        return threshold == self.threshold


def read_threshold(text):
    return np.inf if text in (None, "flag nothing") else float(text)


class Walk:
    def __init__(self, visitor, seed):
        self.visitor, self.page, self.random = visitor, visitor.page, random.Random(seed)
        self.field = visitor.field("Threshold, typed")
        self.title, self.work = "Explore", Work(FILES[90])
        self.history, self.undone, self.records = deque(maxlen=MOST_UNDOS), [], []
        self.send(self.work.file)

    def actions(self):
        """What can be done now, and how often it is."""
        actions = {self.change_page: 8, self.upload: 3, self.reload: 2}
        if self.history:
            actions[self.undo] = 3
        if self.undone:
            actions[self.redo] = 12
        if self.records:
            actions[self.open_record] = 3
        if self.title == "Export":
            return actions | {self.download_record: 6, self.download_decisions: 3}
        actions |= {self.drag: 14, self.press_an_arrow: 14, self.type: 14, self.type_and_leave: 9}
        actions |= {self.download_a_cell: 3, self.lose_the_connection: 3}
        return actions | ({self.go_to_best: 6} if self.title == "Explore" else {})

    def is_right(self):
        work = self.work
        if not self.visitor.is_settled():
            return False
        if f"{work.file.name}: {len(work.file.rows)} rows" not in self.visitor.main.inner_text():
            return False
        if self.title == "Export":
            rule = self.page.locator(".st-key-decision .tl-lead-text").all_inner_texts()
            return bool(rule) and work.allows(read_threshold(rule[0].partition("≥ ")[2] or None))
        threshold, *counts = self.page.evaluate(BOARD) or ["nan"]
        is_counted = tuple(counts) == work.file.counts(work.threshold)
        return is_counted and work.allows(read_threshold(threshold))

    def check(self):
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not self.is_right():
            shown = self.page.evaluate(BOARD)
            assert time.monotonic() < deadline, (shown, self.visitor.main.inner_text())
            self.page.wait_for_timeout(30)

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def send(self, file):
        self.visitor.send((file.name, file.rows.to_csv(index=False).encode()))

    def place(self, threshold):
        self.step_to(Work(self.work.file, threshold, "hand"))

    def step_to(self, work):
        if work != self.work:
            self.replace_work(work)
        else:  # It is a step only if it cleared a note, so the count of steps is lost.
            self.forget_the_steps()

    def replace_work(self, work):
        self.history.append(self.work)
        self.undone.clear()
        self.work = work

    def forget_the_steps(self):
        self.history.clear()
        self.undone.clear()

    def arrive(self):
        """Decide applies the goal to a threshold that nobody has placed."""
        if self.title == "Decide" and self.work.placed_by == "nobody":
            self.work = self.work.at_best()

    def write(self):
        threshold = round(self.random.uniform(0.05, 0.95), self.random.choice([1, 2, 4]))
        self.field.fill(str(threshold))
        self.place(threshold)

    def type(self):
        self.write()
        self.field.press("Enter")

    def type_and_leave(self):
        """Go on to something else without Enter."""
        self.write()
        onwards = (self.change_page, self.upload, self.undo, self.go_to_best, self.drag)
        action = self.random.choice([action for action in onwards if action in self.actions()])
        action()
        if action in (self.go_to_best, self.drag):  # The board may send both changes as one.
            self.forget_the_steps()

    def drag(self):
        self.visitor.hold()
        for _ in range(2):
            self.visitor.drag_to(self.random.uniform(0.05, 0.95))
        self.place(read_threshold(self.field.input_value()))
        self.page.mouse.up()

    def press_an_arrow(self):
        self.visitor.bar().focus()
        key = self.random.choice(["ArrowLeft", "ArrowRight"])
        self.page.keyboard.down(key)
        self.visitor.next_frame()
        self.place(read_threshold(self.field.input_value()))
        self.page.keyboard.up(key)

    def go_to_best(self):
        self.press("Go to best")
        self.step_to(self.work.at_best())

    def change_page(self):
        others = [title for title in ("Explore", "Decide", "Export") if title != self.title]
        if self.random.random() < 0.15:
            self.visitor.go(self.random.choice(["Compare", "Calibration", "Class priors"]))
        self.title = self.random.choice(others)
        self.visitor.go(self.title)
        self.arrive()

    def reload(self):
        self.page.reload()

    def lose_the_connection(self):
        self.visitor.disconnect()
        self.random.choice([self.type, self.drag])()
        self.page.wait_for_timeout(self.random.choice([0, 1500]))
        self.visitor.reconnect()

    def upload(self):
        file = self.random.choice([each for each in FILES.values() if each is not self.work.file])
        self.send(file)
        self.press("A replacement")
        # The columns are the same, so a threshold stays where it is unless the goal placed it.
        work = replace(self.work, file=file)
        self.replace_work(work.at_best() if work.placed_by == "goal" else work)

    def undo(self):
        self.travel("Undo", self.history, self.undone)

    def redo(self):
        self.travel("Redo", self.undone, self.history)

    def travel(self, label, origin, other):
        self.visitor.click(label)
        other.append(self.work)
        self.work = origin.pop()
        self.arrive()

    def open_record(self):
        content, recorded = self.random.choice(self.records)
        self.visitor.upload(("decision.json", content))
        if recorded.file is self.work.file:
            self.replace_work(recorded)
            return
        self.title = "Export"
        tp, _, fn, _ = self.work.file.counts(recorded.threshold)
        recall = self.page.locator(".st-key-opened-record tr", has_text="Recall").first
        if tp and fn:
            expect(recall.locator("td").nth(1)).to_have_text(f"{tp / (tp + fn):.1%}")
        if self.random.random() < 0.5:
            self.press("Close the record")
        else:
            self.press("Apply it to this data")
            self.replace_work(Work(self.work.file, recorded.threshold, "hand"))
        expect(recall).to_have_count(0)

    def download_record(self):
        record = json.loads(content := self.visitor.download("Decision record"))
        threshold, work = read_threshold(record["threshold"]), self.work
        assert work.allows(threshold)
        assert tuple(record["counts"][cell] for cell in CELLS) == work.file.counts(work.threshold)
        assert record["data"]["name"] == work.file.name
        assert record["by_hand"] == (work.placed_by != "goal")
        placed_by = "hand" if record["by_hand"] else "goal"
        self.records.append((content, replace(work, threshold=threshold, placed_by=placed_by)))

    def download_decisions(self):
        saved = pd.read_csv(io.BytesIO(self.visitor.download("Rows with their decisions")))
        assert saved.id.equals(self.work.file.rows.id)
        assert (saved.decision == "flag").equals(self.work.flagged)

    def download_a_cell(self):
        if not self.page.locator(".st-key-cell-rows").count():
            self.page.locator("[data-cell=fp]").click()
        self.write()
        saved = pd.read_csv(io.BytesIO(self.visitor.download("All of them as CSV")))
        rows = self.work.file.rows
        assert sorted(saved.id) == sorted(rows.id[self.work.flagged & (rows.label == 0)])


def test_the_screen_the_downloads_and_a_plain_count_always_agree(visit):
    with serve(env=SHORT_SESSIONS) as server:
        visitor, frames = visit(at=server), []
        visitor.context.expose_function("saw", lambda frame: frames.append(frame))
        visitor.context.add_init_script(WATCH_THE_FRAMES)
        walk, done = Walk(visitor, seed=1), set()
        walk.check()
        visitor.reload()
        for step in range(STEPS):
            actions = walk.actions()
            [action] = walk.random.choices(list(actions), list(actions.values()))
            print(step, walk.title, walk.work.file.name, walk.work.threshold, action.__name__)
            action()
            walk.check()
            done.add(action)
        assert "Traceback" not in server.log()
    assert len(done) == 15
    assert len(frames) > STEPS / 2
    for threshold, *counts in frames:
        assert tuple(counts) == FILES[sum(counts)].counts(read_threshold(threshold))
