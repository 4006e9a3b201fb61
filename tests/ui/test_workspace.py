import math
from dataclasses import replace

import pytest

from thresholdlab.board.choice import Choice
from thresholdlab.core.curve.parts import PerThreshold, Placement
from thresholdlab.core.selection.plan import Plan
from thresholdlab.ui.workspace import SAMPLES, Source, Workspace
from thresholdlab.ui.workspace.current import arrive, follow_link, link_of
from thresholdlab.ui.workspace.state import Work
from thresholdlab.ui.workspace.store import Store

FRAUD = SAMPLES["Card fraud"]


def upload(name="mine.csv"):
    """About 0.5 MB once it is read."""
    return Source(b"label,score\n" + b"1,0.9\n0,0.1\n" * 4500, name)


class Server:
    def __init__(self, **limits):
        self.now, self.tabs = 0, set()
        self.store = Store(self.tabs.__contains__, clock=lambda: self.now, **limits)

    def enter(self, name):
        self.tabs.add(name)
        return self.store.get(name, name, lambda: Workspace.on(FRAUD))

    def wait(self, minutes):
        self.store.expire()
        self.now += 60 * minutes
        self.store.expire()


def test_the_time_to_expiry_runs_from_when_the_last_tab_closed():
    server = Server()
    server.enter("a").open(upload())
    server.wait(600)
    server.tabs.clear()
    server.wait(59)
    assert server.enter("a").source.name == "mine.csv"
    server.tabs.clear()
    server.wait(61)
    assert server.enter("a").source is FRAUD
    assert "mine.csv expired after 60 minutes" in server.enter("a").news


def test_room_is_made_from_those_longest_away_and_never_from_an_open_tab():
    server = Server(gigabytes=0.0012)
    for name in "ab":
        server.enter(name).open(upload(name))
    server.enter("c").open(upload("c"))
    assert server.enter("c").source is FRAUD
    assert "no room" in server.enter("c").news
    for name in "ab":
        server.tabs.remove(name)
        server.wait(1)
    server.enter("c").open(upload("c"))
    assert [server.enter(name).source.name for name in "abc"] == ["fraud.csv", "b", "c"]
    assert "to make room" in server.enter("a").news


def test_a_visitors_own_undo_gives_way_to_their_next_file():
    space = Server(gigabytes=0.0012).enter("a")
    for name in "abcd":
        space.open(upload(name))
    assert [work.source.name for work in (*space.past, space)] == ["c", "d"]


def test_looking_through_the_samples_never_pushes_an_upload_out_of_undo():
    space = Workspace.on(mine := upload())
    for sample in [*SAMPLES.values()] * 3:
        space.open(sample)
    while space.past:
        space.undo()
    assert space.source is mine


@pytest.mark.parametrize(
    "choice",
    [
        Choice.of(Plan(optimize="f2", require=("recall>=0.8", "fpr<=0.1"))),
        Choice.of(Plan(cost_fn="0.5*amount", prevalence=0.011, volume=1e6, seed=3)),
        Choice(Plan(capacity=0.02)).placing(Placement(PerThreshold(0.9, 1e-7))),
        Choice(Plan()).placing(Placement(PerThreshold(math.inf))),
    ],
)
def test_an_address_gives_the_same_work_back(choice):
    source = FRAUD.setting(score="live_score", segment="", lower_is_positive=True)
    space = Workspace.on(SAMPLES["Guardrail"])
    arrive(space, link_of(Workspace(Work(source, choice))))
    assert space.scores.roles == source.scores.roles
    for name in ("plan", "by_hand", "setting"):
        assert getattr(space.choice, name) == getattr(choice, name)


@pytest.mark.parametrize(
    "link",
    [
        {"sample": "../app"},
        {"generate": "99999999999_5_2_0"},
        {"generate": "x"},
        {"sample": "fraud", "threshold": "nan"},
        {"sample": "fraud", "score": "nothing"},
        {"sample": "fraud", "cost_fn": "nothing"},
        {"sample": "fraud", "prior": "2"},
        {"sample": "fraud", "volume": "-1"},
    ],
)
def test_a_damaged_address_changes_nothing_and_says_so(link):
    space = Workspace.on(SAMPLES["Guardrail"])
    arrive(space, link)
    assert space.source is SAMPLES["Guardrail"]
    assert space.news.startswith("This address could not be opened.")


def test_a_logit_axis_gives_way_on_scores_that_are_not_probabilities():
    space = Workspace.on(FRAUD)
    space.preferences["scale"] = "logit"
    assert space.scale_for(space.curve) == "logit"
    space.open(Source(b"label,score\n1,700\n0,300\n1,650\n0,400\n", "raw.csv"))
    assert space.scale_for(space.curve) == "quantile"


def move(space, part, threshold):
    space.choose(space.solver.moved(space.choice, part, "flag", threshold))


@pytest.fixture
def space():
    opened = Workspace.on(SAMPLES["Moderation"])
    move(opened, "spam", 0.9)
    return opened


def test_labels_thresholds_outlast_a_new_reading_only_on_the_same_scale(space):
    space.open(space.source.setting(group="none"))
    assert (space.choice.setting, space.points.by_part["spam"].flag) == ("hand", 0.9)
    space.open(space.source.setting(lower_is_positive=True))
    assert space.choice.setting == "each"
    space.undo()
    assert (space.choice.setting, space.points.by_part["spam"].flag) == ("hand", 0.9)


def test_other_data_drops_them_and_undo_brings_them_back(space):
    space.open(SAMPLES["Card fraud"])
    assert not space.points.placement.each
    space.undo()
    assert space.points.by_part["spam"].flag == 0.9


def test_a_bar_moved_on_another_page_moves_the_picked_label(space):
    space.choose(replace(space.choice, picked="hate"))
    assert space.scores.positive == "hate"
    move(space, space.focus, 0.25)
    found = space.points.by_part
    assert [found[name].flag for name in ("hate", "spam", "toxic")] == [0.25, 0.9, 0.5]
    assert space.bars == PerThreshold(0.25)


def test_a_link_carries_flag_nothing(space):
    move(space, "hate", math.inf)
    other = Workspace.on(SAMPLES["Card fraud"])
    follow_link(other, link_of(space))
    assert other.points.placement == space.points.placement
    assert other.points.by_part["hate"].flag == math.inf


@pytest.mark.parametrize(
    "link",
    [
        {"sample": "moderation", "thresholds": "[1"},
        {"sample": "moderation", "thresholds": '[{"spam":NaN},null]'},
        {"sample": "moderation", "thresholds": '[{"nobody":0.2},null]'},
        {"sample": "moderation", "prevalence": "0.1"},
        {"sample": "fraud", "per": "nothing"},
        {"sample": "digits", "per": "label"},
    ],
    ids=str,
)
def test_a_link_that_does_not_fit_changes_nothing(space, link):
    before = space.work
    follow_link(space, link)
    assert space.work is before and "could not be opened" in space.news


def test_segments_outlast_another_score_but_not_becoming_the_label(space):
    follow_link(space, {"sample": "fraud", "per": "segment"})
    space.open(space.source.setting(score="live_score"))
    assert space.choice.plan.per == "segment"
    space.open(space.source.setting(label="segment", positive="web", rest=True))
    assert space.scores.positive == "web" and not space.points.placement.each
