"""The lessons: what each asks, where it starts, and the parts of the screen that it uses."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from thresholdlab.board.choice import F_BETA
from thresholdlab.board.content import PRIOR_ADJUSTED
from thresholdlab.board.lab import answers
from thresholdlab.board.lab.scene import Scene
from thresholdlab.board.lab.settings import Values


@dataclass(frozen=True, kw_only=True)
class Lesson:
    title: str
    question: str = ""
    task: str = ""
    answer: Callable[[Scene], str] | None = None
    preset: Values = field(default_factory=dict)
    threshold: float = 0.5
    goal: str = F_BETA
    tiles: tuple[str, ...]
    panels: tuple[str, ...] = ()
    """The charts beside the plane and the scores."""
    controls: tuple[str, ...] = ()
    """The settings that are in view. "seed" is the button for a new draw."""
    board_controls: tuple[str, ...] = ()
    """The board's own, as `View.controls` names them."""
    saved_setting: str = "seed"
    """The one setting that can change in a saved page."""
    saved_values: tuple[Any, ...] = ()
    """What it can change to. Seeds count on from the one in use."""
    needs_bar: bool = True
    has_model: bool = True


FREE_PLAY = "free"
_LOGISTIC = {"model": "logistic", "size": 2000}
_ONE_IN_TEN = _LOGISTIC | {"prevalence": 0.1}
_ONE_IN_FIFTY = _LOGISTIC | {"ratio": 49, "prevalence": 0.02}
LESSONS = {
    FREE_PLAY: Lesson(
        title="Free play",
        tiles=("accuracy", "balanced_accuracy", PRIOR_ADJUSTED, "precision", "recall", F_BETA),
        panels=("precision_recall", "roc"),
        controls=("model", "remedy", "ratio", "prevalence", "seed"),
        board_controls=("beta", "prior", "goal", "best"),
        needs_bar=False,
    ),
    "roc": Lesson(
        title="ROC and AUC",
        question="Ten cases have a score each. How well do the scores rank them?",
        task="Drag the bar slowly to the left, a case at a time. Watch the curve and the pairs.",
        answer=answers.roc,
        preset={"separation": 1.0, "seed": 28},
        threshold=math.inf,
        tiles=("recall", "fpr"),
        controls=("separation", "seed"),
        saved_values=(1, 2, 3, 4),
        has_model=False,
    ),
    "paradox": Lesson(
        title="Accuracy paradox",
        question="A model is right about 98 times in 100. Is it any good?",
        task="Drag the bar right until nothing is flagged, then left until most positives are "
        "caught. Watch the accuracy.",
        answer=answers.paradox,
        preset=_ONE_IN_FIFTY | {"test_size": 2000, "separation": 1.6, "target": "equal"},
        goal="balanced_accuracy",
        tiles=("accuracy", "recall", "balanced_accuracy"),
        panels=("goal",),
    ),
    "priors": Lesson(
        title="Divide by the priors",
        question="This model saw few positives in training. Can it do better without retraining?",
        task="Set Remedy to Prior correction. Watch the boundary, the accuracy and the AUC.",
        answer=answers.priors,
        tiles=("accuracy", "recall"),
        panels=("roc",),
        controls=("remedy",),
        saved_setting="remedy",
        saved_values=("none", "priors"),
        needs_bar=False,
    ),
    "rare": Lesson(
        title="Rare positives",
        question="The model stays the same, but positives get rare. Which numbers notice?",
        task="Slide Test prevalence down to 1%. Compare the ROC and precision-recall curves.",
        answer=answers.rarity,
        preset=_LOGISTIC | {"test_size": 10_000, "ratio": 1},
        tiles=("precision", "recall", "fpr"),
        panels=("roc", "precision_recall"),
        controls=("prevalence",),
        saved_setting="prevalence",
        saved_values=(0.01, 0.05, 0.2, 0.5),
    ),
    "beta": Lesson(
        title="What β does",
        question="If misses matter more than false alarms, which way should the threshold move?",
        task="Set β to 0.5 and press Go to best. Then do the same with β at 2.",
        answer=answers.beta,
        preset=_ONE_IN_TEN | {"test_size": 2000},
        tiles=(F_BETA, "precision", "recall"),
        panels=("metrics",),
        board_controls=("beta", "best"),
    ),
    "jitter": Lesson(
        title="The best cut jitters",
        question="You pick the best threshold on 100 rows. Will it do as well on the next 100?",
        task="Press Go to best, then New draw a few times. Watch where the bar lands.",
        answer=answers.jitter,
        preset=_ONE_IN_TEN | {"test_size": 100},
        tiles=(F_BETA,),
        panels=("goal",),
        controls=("test_size", "seed"),
        saved_values=(1, 2, 3, 4, 5, 6, 7),
        board_controls=("best",),
    ),
    "costs": Lesson(
        title="Costs",
        question="A miss costs more than a false alarm. Where should the threshold go?",
        task="Drag the bar to where the cost is lowest. Then change the cost of a miss.",
        answer=answers.costs,
        preset=_ONE_IN_TEN | {"test_size": 2000, "miss_cost": 9},
        goal="cost",
        tiles=("cost",),
        panels=("goal",),
        controls=("miss_cost",),
        saved_setting="miss_cost",
        saved_values=(1, 3, 9, 19, 49),
        board_controls=("best",),
    ),
}
