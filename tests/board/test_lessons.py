"""The lessons' boards and answers, which need no dashboard."""

import re

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from thresholdlab.board.choice import GOALS
from thresholdlab.board.lab.cases import Walk
from thresholdlab.board.lab.lessons import LESSONS
from thresholdlab.board.lab.state import Lab, view_of
from thresholdlab.board.messages import Board
from thresholdlab.charts.stops import stops_of


def opened(**link):
    lab = Lab.opened({"answer": "yes"} | {name: str(value) for name, value in link.items()})
    scene = lab.scene()
    return scene, lab.answer(scene)


def numbers_after(words, answer):
    return [float(text) for text in re.findall(r"\d+(?:\.\d+)?", answer.split(words)[1])]


@pytest.mark.parametrize("key", LESSONS)
def test_a_link_is_enough_to_build_a_board(key):
    scene, answer = opened(lesson=key)
    bars, view = scene.solver.bars(scene.choice), view_of(LESSONS[key], scene)
    layout = Board().messages(scene.curve, scene.choice, bars, view)["scene"]["layout"]
    assert ('"pairs"' if key == "roc" else '"surface"') in layout
    assert bool(answer) == (key != "free")


def test_the_share_of_right_pairs_is_the_auc():
    for seed in range(30):
        scene, answer = opened(lesson="roc", seed=seed, separation=seed / 10, classes=4)
        auc = roc_auc_score(scene.card.labels, scene.card.proba[:, 1])
        assert Walk.of(stops_of(scene.curve)).right_pairs(10) == round(25 * auc), seed
        assert f"{25 * auc:.0f} / 25 = {auc:.3f}" in answer, seed


@pytest.mark.parametrize("remedy", ["none", "priors", "weights"])
@pytest.mark.parametrize("rows", ["test", "training"])
def test_the_priors_answer_quotes_the_accuracy_on_screen(remedy, rows):
    scene, answer = opened(lesson="priors", remedy=remedy, rows=rows, threshold=0.3)
    accuracy = np.mean((scene.card.proba[:, 1] >= 0.3) == scene.card.labels)
    place = {"none": "from {} to", "priors": "to {};", "weights": "on screen, it is {}."}[remedy]
    assert place.format(f"{accuracy:.1%}") in answer
    # Odds of 3 to 7 after correction were 3 to 63 before it.
    assert "old scores at 0.0455" in answer


def test_the_rarity_answer_predicts_the_other_prevalence_under_correction():
    even, _ = opened(lesson="rare", remedy="priors")
    _, answer = opened(lesson="rare", remedy="priors", prevalence=0.01)
    assert numbers_after("it is about", answer)[0] == pytest.approx(
        100 * even.point["recall"], abs=6
    )


def test_the_costs_answer_allows_for_scores_that_carry_another_prior():
    scene, answer = opened(lesson="costs", remedy="weights", threshold=0.4)
    flagged, is_positive = scene.card.proba[:, 1] >= 0.4, scene.card.labels == 1
    cost = (flagged & ~is_positive).sum() + 9 * (~flagged & is_positive).sum()
    assert "moves the cut to 0.5." in answer
    assert f"against {cost:,} where the bar stands" in answer
    assert "moves the cut" not in opened(lesson="costs")[1]


def test_the_jitter_answer_is_for_the_goal_on_screen():
    for goal in GOALS:
        scene, answer = opened(lesson="jitter", goal=goal, miss_cost=5, threshold="best")
        threshold = scene.point.threshold
        assert ("nothing flagged" if np.isinf(threshold) else f"at {threshold:g}.") in answer, goal
        assert "–" not in answer, goal
    apparent, actual = numbers_after("average", opened(lesson="jitter", goal="cost")[1])[:2]
    assert apparent < actual < 2 * apparent


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ({"lesson": "paradox", "prevalence": 0.5}, "there is no paradox"),
        ({"lesson": "paradox", "prevalence": 0.9}, "Flagging everything is 90.0% accurate"),
        ({"lesson": "rare", "rows": "training"}, "the test prevalence does not change"),
        ({"lesson": "beta", "separation": 6, "test_size": 20}, "one cut suits them all"),
        ({"lesson": "costs", "classes": 3}, "needs a threshold"),
    ],
)
def test_the_moral_changes_with_the_settings(link, expected):
    assert expected in opened(**link)[1]


@pytest.mark.parametrize("size", ["20", "1000"])
def test_classes_that_coincide_give_one_score(size):
    lab = Lab.opened({"model": "bayes", "separation": "0", "test_size": size})
    assert len(lab.scene().curve.table()) == 2 and lab.frame("ratio", 3)["layout"]


def test_no_early_draw_of_the_roc_lesson_is_below_chance():
    lab = Lab.opened({"lesson": "roc"})
    seeds = range(lab.values["seed"], lab.values["seed"] + 12)
    assert min(lab.at("seed", seed).scene().curve.auc for seed in seeds) > 0.5
