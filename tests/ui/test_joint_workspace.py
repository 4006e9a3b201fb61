"""Thresholds for labels and segments in the workspace, as data, links and pages change."""

import pytest

from thresholdlab.core.curve.parts import PerThreshold
from thresholdlab.ui.workspace import SAMPLES, Workspace
from thresholdlab.ui.workspace.current import follow_link, link_of


@pytest.fixture
def space():
    opened = Workspace(SAMPLES["Moderation"])
    opened.joint.move("spam", 0.9, opened.labels.curves)
    return opened


def test_thresholds_outlast_a_new_reading_only_on_the_same_scale(space):
    space.open(space.source.setting(group="none"))
    assert (space.joint.setting, space.joint.placed.of("spam")) == ("hand", 0.9)
    space.open(space.source.setting(lower_is_positive=True))
    assert space.joint.setting == "each"
    space.undo()
    assert (space.joint.setting, space.joint.placed.of("spam")) == ("hand", 0.9)


def test_other_data_drops_them_and_undo_brings_them_back(space):
    space.open(SAMPLES["Card fraud"])
    assert space.joint is None
    space.undo()
    assert space.joint.placed.of("spam") == 0.9


def test_a_bar_moved_on_another_page_moves_the_picked_label(space):
    space.joint.picked = "hate"
    assert narrow_to_one(space, space.joint)
    assert space.scores.positive == "hate"
    space.choice.placed = PerThreshold(0.25)
    take_back(space, space.joint)
    assert [space.joint.placed.of(name) for name in ("hate", "spam", "toxic")] == [0.25, 0.9, 0.5]


def test_a_link_carries_flag_nothing(space):
    space.joint.move("hate", float("inf"), space.labels.curves)
    other = Workspace(SAMPLES["Card fraud"])
    follow_link(other, link_of(space))
    assert other.joint.placed == space.joint.placed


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
    before = space.source, space.joint
    follow_link(space, link)
    assert (space.source, space.joint) == before and "could not be opened" in space.news


def test_segments_outlast_another_score_but_not_becoming_the_label(space):
    follow_link(space, {"sample": "fraud", "per": "segment"})
    space.open(space.source.setting(score="live_score"))
    assert space.joint.plan.per == "segment"
    space.open(space.source.setting(label="segment", positive="web", rest=True))
    assert space.scores.positive == "web" and space.joint is None
