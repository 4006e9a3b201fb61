"""The lessons: what each asks, where it starts, and its answer, worked out from the screen."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from thresholdlab.board.choice import F_BETA
from thresholdlab.board.content import PRIOR_ADJUSTED
from thresholdlab.board.lab.cases import Walk
from thresholdlab.board.lab.scene import Scene, Values
from thresholdlab.charts.stops import stops_of
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Point, f_beta
from thresholdlab.core.curve.vocabulary import in_prose
from thresholdlab.core.multiclass.priors import adjust_priors
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.selection.exact import best
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.simulate.studies import retune
from thresholdlab.simulate.trial import REMEDIES, curve_of

# Priors closer than this move a threshold by too little to mention.
_SAME_PRIOR = 0.005


def roc(scene: Scene) -> str:
    walk, point = Walk.of(stops_of(scene.curve)), scene.point
    right, pairs = walk.right_pairs(len(walk.cases)), walk.pairs(len(walk.cases))
    return (
        f"The positive has the higher score in {right} of the {pairs} pairs, and each of those is "
        f"one square under the curve. So the area under it, the AUC, is {right} / {pairs} = "
        f"{_score(scene.curve.auc)}. A threshold only picks a point on the curve: this one is "
        f"{number(point.tp)} up and {number(point.fp)} to the right."
    )


def paradox(scene: Scene) -> str:
    point, curve = scene.point, scene.curve
    balanced = best(curve, "balanced_accuracy")
    if curve.sample_prevalence > 0.5:
        idle = f"Flagging everything is {_percent(curve.sample_prevalence)} accurate."
    else:
        idle = f"Flagging nothing is {_percent(curve.at(None)['accuracy'])} accurate."
    if abs(curve.sample_prevalence - 0.5) < _SAME_PRIOR:
        moral = "With classes of equal size, as here, there is no paradox."
    else:
        moral = "Accuracy mostly measures the commoner class."
    return (
        f"{idle} This threshold is {_percent(point['accuracy'])} accurate and catches "
        f"{_caught(point)}. The best balanced accuracy, {_percent(balanced['balanced_accuracy'])} "
        f"{_at(balanced)}, catches {_caught(balanced)} and is {_percent(balanced['accuracy'])} "
        f"accurate. {moral}"
    )


def priors(scene: Scene) -> str:
    setup = scene.experiment.setup
    steps = "Dividing each probability by its class's share in training"
    if setup.target == "test" and np.ptp(setup.test_counts) > setup.classes:
        steps += " and multiplying by its share in the test"
    before, after = (_accuracy(scene, remedy) for remedy in ("none", "priors"))
    sentences = [
        f"{steps} takes accuracy{f' {_at(scene.point)}' if scene.has_bar else ''} from {before} to "
        f"{after}; the limit in the long run is {_percent(scene.limit.accuracy)}. The AUC is "
        f"{_score(scene.marks('none').auc)} before and {_score(scene.marks('priors').auc)} after."
    ]
    if scene.has_bar and 0 < (threshold := scene.point.threshold) < 1:
        cut = _under_prior(threshold, setup.prior_under("priors"), setup.prior_under("none"))
        sentences.append(
            f"The ranking stays: it is the same as cutting the old scores at {number(cut)}."
        )
    if scene.remedy not in ("none", "priors"):
        remedy = REMEDIES[scene.remedy].lower()
        sentences.append(f"With {remedy}, as on screen, it is {_accuracy(scene, scene.remedy)}.")
    return " ".join(sentences)


def rarity(scene: Scene) -> str:
    point, curve = scene.point, scene.curve
    if not point.flagged:
        return "Nothing is flagged, so there is no precision. Drag the bar to the left."
    here = (
        f"At {_percent(curve.sample_prevalence)} prevalence, {number(point.tp)} of "
        f"{number(point.flagged)} flags are right: precision {_percent(point['precision'])}."
    )
    if scene.rows_name == "training":
        return f"{here} These are the training rows, which the test prevalence does not change."
    if scene.remedy == "priors" and scene.experiment.setup.target == "test":
        even, rare = (_corrected_to(scene, share).at(point.threshold) for share in (0.5, 0.01))
        return (
            f"{here} Prior correction moves the scores with the prevalence, so this threshold's "
            f"recall, now {_percent(point['recall'])}, moves too: it is about "
            f"{_percent(even['recall'])} at 50% and {_percent(rare['recall'])} at 1%. The "
            f"ranking stays, so prevalence only adds noise to the AUC ({_score(curve.auc)})."
        )
    even, rare = (curve.with_prevalence(share).at(point.threshold) for share in (0.5, 0.001))
    return (
        f"{here} The same threshold gives {_percent(even['precision'])} at 50% prevalence and "
        f"{_percent(rare['precision'])} at 0.1%. At a fixed threshold, recall "
        f"({_percent(point['recall'])}) and FPR ({_percent(point['fpr'])}) each look within one "
        f"class, so prevalence only adds noise to them and to the AUC ({_score(curve.auc)})."
    )


def beta(scene: Scene) -> str:
    aims = [f_beta(each) for each in sorted({0.5, 2, scene.choice.beta})]
    points = [best(scene.curve, aim.key) for aim in aims]
    sentences = [
        f"{aim.label} is best {_at(point)}: precision {_percent(point['precision'])}, recall "
        f"{_percent(point['recall'])}."
        for aim, point in zip(aims, points, strict=True)
    ]
    if points[0].threshold == points[-1].threshold:
        moral = "A larger β counts misses more, but on these rows one cut suits them all."
    else:
        moral = "A larger β counts misses more, and so pulls the cut down."
    return " ".join([*sentences, moral])


def jitter(scene: Scene) -> str:
    plan, counts = scene.plan, scene.rows.counts.tolist()
    aim = plan.goal.metric
    try:
        point = plan.choose(scene.curve).flag
        tuned = scene.keep(
            "lab retuning",
            (scene.card, plan),
            lambda: retune(scene.experiment, scene.remedy, counts, plan),
        )
    except GoalNotMetError:
        return f"On rows like these, {in_prose(aim)} can be undefined at every threshold."
    low, high = (
        number(cut) if np.isfinite(cut) else "flagging nothing"
        for cut in np.quantile(tuned.thresholds, [0.05, 0.95], method="nearest")
    )
    apparent, actual = (number(each.mean(), aim.style) for each in (tuned.apparent, tuned.actual))
    return (
        f"Here the best {in_prose(aim)} is {number(point[aim.key], aim.style)}, {_at(point)}. On "
        f"{len(tuned.thresholds)} more samples of {sum(counts):,} rows, with the same model, nine "
        f"in ten best thresholds lie from {low} to {high}. They average {apparent} on the rows "
        f"that chose them, and {actual} on new rows. Choose on one set and report on another."
    )


def costs(scene: Scene) -> str:
    cost, curve = scene.miss_cost, scene.curve
    cut, cheapest = 1 / (1 + cost), best(curve, "cost")
    rule = (
        f"Flag when the probability of a positive times {cost:g} outweighs that of a negative: "
        f"from 1 / (1 + {cost:g}) = {number(cut)}, if the scores are true probabilities."
    )
    assumed, actual = scene.experiment.setup.prior_under(scene.remedy), curve.sample_prevalence
    if abs(assumed / actual - 1) > _SAME_PRIOR:
        cut = _under_prior(cut, actual, assumed)
        rule += (
            f" These assume {_percent(assumed)} positives where the rows have {_percent(actual)}, "
            f"which moves the cut to {number(cut)}."
        )
    return (
        f"{rule} On these rows that costs {number(curve.at(cut).cost)}, against "
        f"{number(scene.point.cost)} where the bar stands. The cheapest in hindsight is "
        f"{number(cheapest.cost)}, {_at(cheapest)}."
    )


def _accuracy(scene: Scene, remedy: str) -> str:
    """On the rows on show, and where the bar stands if there is one."""
    card = scene.experiment.scorecard(remedy, scene.rows)
    if not scene.has_bar:
        return _percent(card.accuracy)
    return _percent(curve_of(card).at(scene.point.threshold)["accuracy"])


def _corrected_to(scene: Scene, prevalence: float) -> Curve:
    """The test rows' curve, had prior correction aimed at another prevalence."""
    card = scene.experiment.scorecard("none")
    proba = adjust_priors(card.proba, scene.experiment.train.counts, (1 - prevalence, prevalence))
    return curve_of(replace(card, proba=proba))


def _under_prior(probability: float, old: float, new: float) -> float:
    """What a probability becomes when the positives' prior changes."""
    proba = [[1 - probability, probability]]
    return float(adjust_priors(proba, (1 - old, old), (1 - new, new))[0, 1])


def _percent(share: float) -> str:
    return number(share, "percent")


def _score(value: float) -> str:
    return number(value, "score")


def _caught(point: Point) -> str:
    return f"{number(point.tp)} of {number(point.positives)}"


def _at(point: Point) -> str:
    if np.isinf(point.threshold):
        return "with nothing flagged"
    return f"at {threshold_text(point.threshold)}"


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
        answer=roc,
        preset={"separation": 1.0, "seed": 139},
        threshold=math.inf,
        tiles=("recall", "fpr"),
        controls=("separation", "seed"),
        has_model=False,
    ),
    "paradox": Lesson(
        title="Accuracy paradox",
        question="A model is right about 98 times in 100. Is it any good?",
        task="Drag the bar right until nothing is flagged, then left until most positives are "
        "caught. Watch the accuracy.",
        answer=paradox,
        preset=_ONE_IN_FIFTY | {"test_size": 2000, "separation": 1.6, "target": "equal"},
        goal="balanced_accuracy",
        tiles=("accuracy", "recall", "balanced_accuracy"),
        panels=("goal",),
    ),
    "priors": Lesson(
        title="Divide by the priors",
        question="This model saw few positives in training. Can it do better without retraining?",
        task="Set Remedy to Prior correction. Watch the boundary, the accuracy and the AUC.",
        answer=priors,
        tiles=("accuracy", "recall"),
        panels=("roc",),
        controls=("remedy",),
        needs_bar=False,
    ),
    "rare": Lesson(
        title="Rare positives",
        question="The model stays the same, but positives get rare. Which numbers notice?",
        task="Slide Test prevalence down to 1%. Compare the ROC and precision-recall curves.",
        answer=rarity,
        preset=_LOGISTIC | {"test_size": 10_000, "ratio": 1},
        tiles=("precision", "recall", "fpr"),
        panels=("roc", "precision_recall"),
        controls=("prevalence",),
    ),
    "beta": Lesson(
        title="What β does",
        question="If misses matter more than false alarms, which way should the threshold move?",
        task="Set β to 0.5 and press Go to best. Then do the same with β at 2.",
        answer=beta,
        preset=_ONE_IN_TEN | {"test_size": 2000},
        tiles=(F_BETA, "precision", "recall"),
        panels=("metrics",),
        board_controls=("beta", "best"),
    ),
    "jitter": Lesson(
        title="The best cut jitters",
        question="You pick the best threshold on 100 rows. Will it do as well on the next 100?",
        task="Press Go to best, then New draw a few times. Watch where the bar lands.",
        answer=jitter,
        preset=_ONE_IN_TEN | {"test_size": 100},
        tiles=(F_BETA,),
        panels=("goal",),
        controls=("test_size", "seed"),
        board_controls=("best",),
    ),
    "costs": Lesson(
        title="Costs",
        question="A miss costs more than a false alarm. Where should the threshold go?",
        task="Drag the bar to where the cost is lowest. Then change the cost of a miss.",
        answer=costs,
        preset=_ONE_IN_TEN | {"test_size": 2000, "miss_cost": 9},
        goal="cost",
        tiles=("cost",),
        panels=("goal",),
        controls=("miss_cost",),
        board_controls=("best",),
    ),
}
