"""A seeded random walk, in which the screen, the downloads and a plain count must always agree.

After each step, nothing in the server's work may have changed but what the step asked for, and
Undo and Redo must give back every field. The next action starts as soon as the screen is right,
with no pause for the page to come to rest.
"""

import io
import random
import sys
import time
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import thresholdlab as tl
from tests.browser.driver import PATIENCE_MS, SHORT_SESSIONS, as_file, serve
from tests.oracles import counts_at
from tests.paths import ROOT
from thresholdlab.io.roles import ROLES

STEPS, MOST_UNDOS = 160, 4
"""The dashboard goes further back, but not through more data sets."""
THRESHOLDS = {"setting", "by_hand", "notes"}
GOALS = {
    "F-beta": lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
    "Accuracy": lambda tp, fp, fn, tn: tp + tn,
}
BOARD = """() => {
    const field = document.querySelector('[aria-label="Threshold, typed"]');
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
    kind: str
    rows: pd.DataFrame
    truth: pd.Series
    """With `score`, what the board counts: the first label, or whether a prediction is right."""
    score: pd.Series

    @property
    def name(self):
        return f"week_{len(self.rows)}.csv"

    def counts(self, threshold):
        return counts_at(self.truth, self.score, threshold)

    def best(self, goal):
        """The lowest flagged score. Of equally good ones, the highest."""
        return max(np.unique(self.score)[::-1], key=lambda cut: GOALS[goal](*self.counts(cut)))


def made_up(kind, size):
    rng = np.random.default_rng(size)
    rows = pd.DataFrame({"id": [f"case-{size}-{row}" for row in range(size)]})

    def scored():
        truth = (rng.random(size) < 0.35).astype(int)
        return pd.Series(truth), pd.Series(rng.beta(2 + 2 * truth, 4 - 2 * truth).round(2))

    truth, score = scored()
    if kind == "two classes":
        dates = pd.date_range("2026-01-01", periods=size)
        rows = rows.assign(label=truth, score=score, patient_id=rows.index // 2, date=dates)
    elif kind == "labels":
        rows = rows.assign(spam=truth, spam_score=score)
        rows["toxic"], rows["toxic_score"] = scored()
    else:
        label = rng.integers(3, size=size)
        proba = np.array(
            [rng.multinomial(1000, rng.dirichlet(1 + np.eye(3)[k] * 2)) for k in label]
        )
        rows = rows.assign(label=label, **{f"p{k}": proba[:, k] / 1000 for k in range(3)})
        truth, score = pd.Series(proba.argmax(axis=1) == label), pd.Series(proba.max(axis=1) / 1000)
    return File(kind, rows, truth, score)


KINDS = {90: "two classes", 140: "two classes", 110: "labels", 170: "labels", 200: "many classes"}
FILES = {size: made_up(kind, size) for size, kind in KINDS.items()}


@dataclass(frozen=True)
class Work:
    """What the user should have, going by what they did."""

    file: File
    threshold: float = 0.5
    placed_by: str = "nobody"
    goal: str = "F-beta"
    """Of `GOALS`, or else "abstain"."""
    group: str = "patient_id"
    record: "Work | None" = field(default=None, compare=False)
    """The one that was last opened."""

    def at_best(self):
        return replace(self, threshold=self.file.best(self.goal), placed_by="goal")

    @property
    def has_board(self):
        return self.file.kind != "many classes" or self.goal == "abstain"

    @property
    def has_its_record(self):
        record = self.record
        is_kept = record and (self.placed_by == "goal" or self.threshold == record.threshold)
        return is_kept and self.goal == record.goal

    @property
    def flagged(self):
        return self.file.score >= self.threshold

    def allows(self, threshold):
        """A goal's threshold may be any that flags the same rows. The user's own stays as it is."""
        if self.placed_by == "goal":
            return self.flagged.equals(self.file.score >= threshold)
        return threshold == self.threshold


@dataclass
class Step:
    """What one action may do to the server's work."""

    may_change: set = field(default_factory=set)
    must_give: dict | None = None


def read_threshold(text):
    return np.inf if text is None or text.endswith(" nothing") else float(text)


class Walk:
    def __init__(self, visitor, server, seed):
        self.visitor, self.server, self.random = visitor, server, random.Random(seed)
        self.title, self.work, self.other_tab = "Explore", Work(FILES[90]), None
        self.history, self.undone, self.records = deque(maxlen=MOST_UNDOS), [], []
        self.send(self.work.file)
        self.check_the_screen()
        self.held, self.step = self.on_the_server(), Step()

    @property
    def page(self):
        return self.visitor.page

    @property
    def field(self):
        return self.visitor.field("Threshold, typed")

    def actions(self):
        """What can be done now, and how often it is."""
        kind, title = self.work.file.kind, self.title
        actions = {self.change_page: 9, self.upload: 7, self.switch_tabs: 5}
        actions |= {self.reload: 1, self.reload_slowly: 2, self.escape_from_a_menu: 5}
        actions |= {self.undo: 8} if self.history else {}
        actions |= {self.redo: 12} if self.undone else {}
        if not self.work.has_board:
            return actions | {self.abstain: 50}
        if kind == "two classes":
            actions |= {self.change_the_group: 3}
            actions |= {self.open_record: 6} if self.records else {}
            actions |= {self.go_to_best: 8} if title == "Explore" else {}
        if title == "Export":
            return actions | {self.download_record: 12, self.download_decisions: 6}
        actions |= {self.change_the_goal: 6} if title == "Decide" and kind != "many classes" else {}
        actions |= {self.drag: 7, self.press_an_arrow: 7, self.type: 7, self.type_and_leave: 7}
        return actions | {self.download_a_cell: 3, self.lose_the_connection: 3}

    def take(self, action):
        self.step = step = Step()
        action()
        self.check_the_screen()
        # A toast covers Export's first button for as long as the mouse is on it.
        self.page.locator("[data-testid=stToast] button").evaluate_all(
            "(all) => all.forEach((x) => x.click())"
        )
        before, self.held = self.held, self.on_the_server()
        changed = {name: (was, self.held[name]) for name, was in (step.must_give or before).items()}
        assert not {n: v for n, v in changed.items() if v[0] != v[1] and n not in step.may_change}

    def on_the_server(self):
        return self.visitor.context.request.get(f"{self.server.url}/work").json()

    def is_right(self):
        work, text = self.work, self.visitor.is_settled() and self.visitor.main.inner_text()
        if not text or not work.has_board:
            return text and f"{work.file.name} has a score for each class" in text
        if f"{work.file.name}: {len(work.file.rows)} rows" not in text:
            return False
        if ("(patient_id)" in text) != (work.file.kind == "two classes" and work.group != "None"):
            return False
        if self.title == "Export":
            decision = self.page.locator(".st-key-decision")
            if work.file.kind == "labels":
                return work.allows(read_threshold(decision.locator("td").first.inner_text()))
            rule = decision.locator(".tl-lead-text").first.inner_text().partition(";")[0]
            return work.allows(read_threshold(rule.partition("≥ ")[2] or None))
        threshold, *counts = self.page.evaluate(BOARD) or ["nan"]
        is_counted = tuple(counts) == work.file.counts(work.threshold)
        return is_counted and work.allows(read_threshold(threshold))

    def check_the_screen(self):
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not self.is_right():
            shown = self.page.evaluate(BOARD)
            assert time.monotonic() < deadline, (shown, self.visitor.main.inner_text())
            self.page.wait_for_timeout(30)

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def send(self, file):
        self.visitor.send(as_file(file.rows, file.name))

    def place(self, threshold):
        self.step_to(replace(self.work, threshold=threshold, placed_by="hand"), THRESHOLDS)

    def step_to(self, work, may_change):
        if work != self.work:
            self.replace_work(work, may_change)
        else:  # It is a step only if it cleared a note, so the count of steps is lost.
            self.step.may_change |= may_change
            self.forget_the_steps()

    def replace_work(self, work, may_change):
        self.leave_in(self.history)
        self.undone.clear()
        self.work = work
        self.step.may_change |= may_change

    def leave_in(self, steps):
        """The server's work is known unless this action has changed it already."""
        steps.append((self.work, None if self.step.may_change else self.held))

    def forget_the_steps(self):
        self.history.clear()
        self.undone.clear()

    def arrive(self):
        """Decide applies the goal to a threshold that nobody has placed."""
        if self.title == "Decide" and self.work.placed_by == "nobody" and self.work.has_board:
            self.work = self.work.at_best()
            self.step.may_change |= {"setting"}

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
        self.step_to(self.work.at_best(), THRESHOLDS)

    def change_the_goal(self):
        [goal] = GOALS.keys() - {self.work.goal}
        self.visitor.select("Optimise", goal)
        self.replace_work(replace(self.work, goal=goal).at_best(), {"optimize", "setting", "notes"})

    def change_the_group(self):
        [group] = {"patient_id", "None"} - {self.work.group}
        self.visitor.select("Group", group)
        self.replace_work(replace(self.work, group=group), {"group"})

    def abstain(self):
        self.visitor.click("Abstain when unsure")
        file, target = self.work.file, float(self.on_the_server()["require"].split(">=")[1][:-3])
        threshold = min(cut for cut in file.score if file.truth[file.score >= cut].mean() >= target)
        work = Work(file, threshold, "goal", "abstain")
        self.replace_work(
            work, {"abstain", "optimize", "require", "average", "adopted", "cell", *THRESHOLDS}
        )

    def escape_from_a_menu(self):
        menus = self.page.locator("[data-testid=stSelectbox] [role=combobox]:visible").all()
        self.visitor.escape_from(self.random.choice(menus), self.random.choice([None, "", "zz"]))

    def change_page(self):
        others = [title for title in ("Explore", "Decide", "Export") if title != self.title]
        if self.random.random() < 0.15:
            self.visitor.go(self.random.choice(["Compare", "Calibration", "Class priors"]))
        self.title = self.random.choice(others)
        self.visitor.go(self.title)
        self.arrive()

    def reload(self):
        self.page.reload()

    def reload_slowly(self):
        self.visitor.reload_slowly(self.random.choice(["Selectbox", "Selectbox", "Checkbox"]))

    def switch_tabs(self):
        """The other tab shows the work as it was left, until it is used."""
        here = self.visitor, self.title, self.work
        self.visitor, self.title, left = self.other_tab or (self.visitor.new_tab(), *here[1:])
        self.other_tab = here
        self.page.bring_to_front()
        if self.title == "Export" and left.has_board and self.work.has_board:
            self.check_the_record(left)
        else:
            self.change_page()

    def lose_the_connection(self):
        self.visitor.disconnect()
        self.random.choice([self.type, self.drag])()
        self.page.wait_for_timeout(self.random.choice([0, 1500]))
        self.visitor.reconnect()

    def upload(self):
        old = self.work
        files = [each for each in FILES.values() if each is not old.file]
        # A record that is still in use is tested on the next file, on Export.
        if is_tested := old.has_its_record:
            files = [f for f in files if f.kind != "many classes" and f is not old.record.file]
        file = self.random.choice(files)
        self.send(file)
        self.press("A replacement")
        if is_tested:
            self.title = "Export"
            self.visitor.click("Close the record")
        # With the same columns, a threshold stays where it is unless the goal placed it.
        work, may_change = replace(old, file=file), {"name"}
        if file.kind != old.file.kind:
            work = replace(work, group="patient_id")
            may_change |= {"average", "adopted", "cell", *ROLES, *THRESHOLDS}
        if old.goal == "abstain":
            work, may_change = Work(file), may_change | {"optimize", "require"}
        if file.kind != old.file.kind and work.has_board:
            is_picked = work.placed_by == "goal" or work.goal != "F-beta" or self.title != "Explore"
            work = replace(
                work, threshold=0.5, placed_by="goal" if is_picked else "nobody", record=None
            )
        self.replace_work(work.at_best() if work.placed_by == "goal" else work, may_change)

    def undo(self):
        self.travel("Undo", self.history, self.undone)

    def redo(self):
        self.travel("Redo", self.undone, self.history)

    def travel(self, label, origin, other):
        self.visitor.click(label)
        self.leave_in(other)
        self.work, held = origin.pop()
        self.step.must_give, self.step.may_change = held, set() if held else set(self.held)
        self.arrive()

    def open_record(self):
        content, recorded = self.random.choice(self.records)
        self.visitor.upload(("decision.json", content))
        may_change = {"adopted", "cell", "optimize", *ROLES, *THRESHOLDS}
        if recorded.file is self.work.file:
            self.replace_work(replace(recorded, record=recorded), may_change)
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
            work = replace(recorded, file=self.work.file, placed_by="hand", record=recorded)
            self.replace_work(work, may_change)
        expect(recall).to_have_count(0)

    def check_the_record(self, work):
        record = tl.read_record(content := self.visitor.download("Decision record"))
        threshold = next(iter(record.thresholds.values()))
        assert work.allows(threshold) and record.data.name == work.file.name
        assert record.by_hand == (work.placed_by != "goal")
        if work.file.kind != "labels":
            assert tuple(vars(record.counts).values()) == work.file.counts(work.threshold)
        placed_by = "hand" if record.by_hand else "goal"
        return content, replace(work, threshold=threshold, placed_by=placed_by)

    def download_record(self):
        saved = self.check_the_record(self.work)
        self.records += [saved] * (self.work.file.kind == "two classes")

    def download_decisions(self):
        saved = pd.read_csv(io.BytesIO(self.visitor.download("Rows with their decisions")))
        assert saved.id.equals(self.work.file.rows.id)
        decisions = saved.filter(like="decision").iloc[:, 0]
        assert (~decisions.isin(["pass", "review"])).equals(self.work.flagged)

    def download_a_cell(self):
        if not self.page.locator(".st-key-cell-rows").count():
            self.visitor.click(self.page.locator("[data-cell=fp]"))
            self.held = self.on_the_server()  # Undo would come back to this.
        self.write()
        saved = pd.read_csv(io.BytesIO(self.visitor.download("All of them as CSV")))
        file = self.work.file
        assert sorted(saved.id) == sorted(file.rows.id[self.work.flagged & (file.truth == 0)])


def test_the_work_changes_only_as_asked_and_always_agrees_with_a_plain_count(visit):
    command = [sys.executable, "-m", "tests.browser.watched"]
    with serve(command=command, cwd=ROOT, env=SHORT_SESSIONS) as server:
        # With an option it gets a context of its own, so that no later test is watched.
        visitor, frames = visit(at=server, has_touch=False), []
        visitor.context.expose_function("saw", lambda frame: frames.append(frame))
        visitor.context.add_init_script(WATCH_THE_FRAMES)
        walk, done, kinds = Walk(visitor, server, seed=1), set(), set()
        visitor.reload()
        for step in range(STEPS):
            actions, work = walk.actions(), walk.work
            [action] = walk.random.choices(list(actions), list(actions.values()))
            print(step, walk.title, work.file.name, work.threshold, work.placed_by, action.__name__)
            walk.take(action)
            done.add(action)
            kinds.add(work.file.kind)
        assert "Traceback" not in server.log()
    assert (len(done), len(kinds)) == (21, 3)
    assert len(frames) > STEPS / 2
    for threshold, *counts in frames:
        assert tuple(counts) == FILES[sum(counts)].counts(read_threshold(threshold))
