"""The lessons. Each answer is worked out from what is on the screen."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from thresholdlab.board.choice import F_BETA
from thresholdlab.core.curve.metrics import f_beta
from thresholdlab.core.curve.point import Point
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.selection.exact import best
from thresholdlab.simulate.studies import retune
from thresholdlab.ui.lab.scene import Scene
from thresholdlab.ui.lab.settings import Values
from thresholdlab.ui.memory import remember


@dataclass(frozen=True, kw_only=True)
class Lesson:
    title: str
    question: str = ""
    task: str = ""
    answer: Callable[[Scene], str] | None = None
    preset: Values = field(default_factory=dict)
    goal: str = F_BETA
    panel: str = "precision_recall"
    """The chart beside the ROC curve."""
    controls: tuple[str, ...] = ("model", "remedy", "ratio", "prevalence")
    """The settings that are always in view."""
    needs_bar: bool = True


def _paradox(scene: Scene) -> str:
    point, nothing = scene.point, scene.curve.at(None)
    balanced = best(scene.curve, "balanced_accuracy")
    return (
        f"Flagging nothing is {_percent(nothing['accuracy'])} accurate and catches no one. This "
        f"threshold is {_percent(point['accuracy'])} accurate and catches {_caught(point)}. The "
        f"best balanced accuracy, {_percent(balanced['balanced_accuracy'])} {_at(balanced)}, "
        f"catches {_caught(balanced)} and is {_percent(balanced['accuracy'])} accurate. "
        "Accuracy mostly measures the commoner class."
    )


def _priors(scene: Scene) -> str:
    before, after, setup = scene.marks("none"), scene.marks("priors"), scene.trial.setup
    train, target = (np.divide(n, sum(n)) for n in (setup.train_counts, setup.target_prior))
    steps = "Dividing each probability by its class's share in training"
    if setup.target == "test" and np.ptp(setup.test_counts) > setup.classes:
        steps += " and multiplying by its share in the test"
    answer = (
        f"{steps} takes accuracy from {_percent(before.accuracy)} to {_percent(after.accuracy)}; "
        f"the limit in the long run is {_percent(scene.limit.accuracy)}. The AUC is "
        f"{_score(before.auc)} before and {_score(after.auc)} after."
    )
    if not scene.has_bar:
        return answer
    weights = target / train
    cut = number(weights[0] / weights.sum())
    return f"{answer} The ranking stays: it is the same as cutting the old scores at {cut}."


def _rarity(scene: Scene) -> str:
    point, curve = scene.point, scene.curve
    if not point.flagged:
        return "Nothing is flagged, so there is no precision. Drag the bar to the left."
    common, rare = (curve.with_prevalence(share).at(point.threshold) for share in (0.5, 0.001))
    return (
        f"At {_percent(curve.sample_prevalence)} prevalence, {number(point.tp)} of "
        f"{number(point.flagged)} flags are right: precision {_percent(point['precision'])}. The "
        f"same threshold gives {_percent(common['precision'])} at 50% prevalence and "
        f"{_percent(rare['precision'])} at 0.1%. Recall ({_percent(point['recall'])}), FPR "
        f"({_percent(point['fpr'])}) and AUC ({_score(curve.auc)}) each look within one class, "
        "so prevalence only adds noise to them."
    )


def _beta(scene: Scene) -> str:
    sentences = []
    for beta in sorted({0.5, 2, scene.choice.beta}):
        point = best(scene.curve, f_beta(beta).key)
        sentences.append(
            f"{f_beta(beta).label} is best {_at(point)}: precision "
            f"{_percent(point['precision'])}, recall {_percent(point['recall'])}."
        )
    return " ".join([*sentences, "A larger β counts misses more, and so pulls the cut down."])


def _jitter(scene: Scene) -> str:
    aim, counts = f_beta(scene.choice.beta), scene.rows.counts.tolist()
    point = best(scene.curve, aim.key)
    tuned = remember(
        "lab retuning",
        (scene.card, aim.key),
        lambda: retune(scene.trial, scene.remedy, counts, aim.key),
    )
    low, high = np.quantile(tuned.thresholds, [0.05, 0.95], method="nearest")
    return (
        f"Here the best {aim.label} is {_score(point[aim.key])}, {_at(point)}. On "
        f"{len(tuned.thresholds)} more samples of {sum(counts):,} rows, with the same model, nine "
        f"in ten best thresholds lie from {number(low)} to {number(high)}. They average "
        f"{_score(tuned.apparent.mean())} on the rows that chose them, and "
        f"{_score(tuned.actual.mean())} on new rows. Choose on one set and report on another."
    )


def _costs(scene: Scene) -> str:
    cost, curve = scene.miss_cost, scene.curve
    rule, cheapest = 1 / (1 + cost), best(curve, "cost")
    return (
        f"Flag when the probability of a positive times {cost:g} outweighs that of a negative: "
        f"from 1 / (1 + {cost:g}) = {number(rule)}, if the scores are true probabilities. On these "
        f"rows that costs {number(curve.at(rule).cost)}, against {number(curve.at(0.5).cost)} at "
        f"0.5. The cheapest in hindsight is {number(cheapest.cost)}, {_at(cheapest)}."
    )


def _percent(share: float) -> str:
    return number(share, "percent")


def _score(value: float) -> str:
    return number(value, "score")


def _caught(point: Point) -> str:
    return f"{number(point.tp)} of {number(point.positives)}"


def _at(point: Point) -> str:
    return f"at {threshold_text(point.threshold)}" if point.flagged else "by flagging nothing"


FREE_PLAY = "free"
_ONE_IN_TEN = {"model": "logistic", "size": 2000, "prevalence": 0.1}
LESSONS = {
    FREE_PLAY: Lesson(title="Free play"),
    "paradox": Lesson(
        title="Accuracy paradox",
        question="A model is right about 98 times in 100. Is it any good?",
        task="Drag the bar right until nothing is flagged, then left until most positives are "
        "caught. Watch the accuracy.",
        answer=_paradox,
        preset={
            "model": "logistic", "size": 2000, "test_size": 2000, "ratio": 49, "prevalence": 0.02,
            "separation": 1.6, "target": "equal",
        },
        goal="balanced_accuracy",
        panel="goal",
    ),
    "priors": Lesson(
        title="Divide by the priors",
        question="This model saw few positives in training. Can it do better without retraining?",
        task="Set Remedy to Prior correction. Watch the boundary, the accuracy and the AUC.",
        answer=_priors,
        needs_bar=False,
    ),
    "rare": Lesson(
        title="Rare positives",
        question="The model stays the same, but positives get rare. Which numbers notice?",
        task="Slide Test prevalence down to 1%. Compare the ROC and precision-recall curves.",
        answer=_rarity,
        preset={"model": "logistic", "size": 2000, "test_size": 10_000, "ratio": 1},
    ),
    "beta": Lesson(
        title="What β does",
        question="If misses matter more than false alarms, which way should the threshold move?",
        task="Set β to 0.5 and press Go to best. Then do the same with β at 2.",
        answer=_beta,
        preset=_ONE_IN_TEN | {"test_size": 2000},
        panel="metrics",
    ),
    "jitter": Lesson(
        title="The best cut jitters",
        question="You pick the best threshold on 100 rows. Will it do as well on the next 100?",
        task="Press Go to best, then New draw a few times. Watch where the bar lands.",
        answer=_jitter,
        preset=_ONE_IN_TEN | {"test_size": 100},
        panel="goal",
        controls=("model", "remedy", "test_size", "prevalence"),
    ),
    "costs": Lesson(
        title="Costs",
        question="A miss costs more than a false alarm. Where should the threshold go?",
        task="Drag the bar to where the cost is lowest. Then change the cost of a miss.",
        answer=_costs,
        preset=_ONE_IN_TEN | {"test_size": 2000, "miss_cost": 9},
        goal="cost",
        panel="goal",
        controls=("model", "remedy", "miss_cost", "separation"),
    ),
}  # fmt: skip
