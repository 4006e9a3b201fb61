"""Whether the statements of uncertainty come true, on scores whose truth is known.

Run as `python -m benchmarks.coverage`. The tests run the same studies with fewer draws.
"""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import stats

import thresholdlab as tl
from benchmarks.families import FAMILIES, HELD_OUT, Family, Mixture
from benchmarks.timing import Result, show
from benchmarks.trials import EDGE, LARGE, Setting, Trial, measured, results
from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.curve.metrics import GOAL_KEYS
from thresholdlab.core.evaluation.models import difference_interval
from thresholdlab.core.selection.goals import Constraint, Goal
from thresholdlab.core.uncertainty.totals import total_estimates

MISS = 5.0
SETTINGS = ("plain", "a set prevalence", "random weights", "weights by score", "costs by row")
GOALS = ("f1", "youden", "cost")
OTHER_GOALS = ("eer", "precision with recall>=0.9", "recall with fpr<=0.05")
PAIRS = (
    ((0.8, 0.8), 0.5),
    ((0.9, 0.8), 0.9),
    ((0.99, 0.95), 0.5),
    ((0.99, 0.8), 0.2),
    ((0.85, 0.8), 0.7),
    ((0.82, 0.8), 0.99),
)
"""Two models' AUCs, and the correlation of their scores within a class."""
BOUNDS = ("fpr<=0.05", "recall>=0.8", "precision>=0.7")


@cache
def binormal(auc: float, spread: float = 1.0) -> Family:
    shift = stats.norm.ppf(auc) * np.hypot(1, spread)
    return Family(f"AUC {auc}, spread {spread:g}", stats.norm(), stats.norm(shift, spread))


STRONG = (
    binormal(0.95),
    binormal(0.99),
    binormal(0.99, spread=2),
    Family("a few hard positives", stats.norm(), Mixture(0.1, stats.norm(0.5), stats.norm(5))),
)


def draw(
    family: Family, size: int, prevalence: float, rng: np.random.Generator
) -> tuple[Bools, Floats]:
    """Independent rows, so that the number of positives varies too."""
    positives = np.clip(rng.binomial(size, prevalence), 2, size - 2)
    y, scores = family.draw(size, positives / size, rng)
    return y == 1, scores


@measured
def interval_coverage(
    setting: str, family: Family, positives: int, recall: float, draws: int
) -> Iterator[Trial]:
    """Each metric at a fixed threshold, where about a tenth are positive."""
    rng, prevalence = np.random.default_rng([positives, draws]), 0.1
    threshold = family.grid[np.argmax(family.recall(family.grid) >= recall)]
    in_use = 0.01 if setting == "a set prevalence" else prevalence
    truth = family.truth(threshold, in_use, fn=MISS)
    truth = replace(truth, prior=0.5 if in_use == prevalence else in_use)
    values = {key: float(truth[key]) for key in GOAL_KEYS}
    for _ in range(draws):
        curve = _sampled(setting, family, round(positives / prevalence), prevalence, rng)
        curve = curve.with_prevalence(None if in_use == prevalence else in_use, volume=1)
        point = curve.at(threshold)
        for key, found in tl.intervals(curve, threshold, GOAL_KEYS).items():
            yield key, point[key], found, values[key]


def _sampled(
    setting: str, family: Family, size: int, prevalence: float, rng: np.random.Generator
) -> tl.Curve:
    y, scores = draw(family, size, prevalence, rng)
    weights = rng.lognormal(0, 1, size) if setting == "random weights" else None
    if setting == "weights by score":
        # Every high score is labelled, and a fifth of the low ones.
        y, scores = draw(family, 2 * size, prevalence, rng)
        weights = np.where(family.fpr(scores) < 0.2, 1.0, 5.0)
        weights[rng.random(2 * size) > 1 / weights] = 0
    amounts = rng.lognormal(-0.72, 1.2, size) if setting == "costs by row" else 1.0
    return tl.sweep(y, scores, sample_weight=weights).with_costs(fn=MISS * amounts)


def _bootstraps(
    families: Sequence[Family], wanted: str, positives: int, draws: int, resamples: int
) -> Iterator[tuple[tl.Curve, tl.Bootstrap, float]]:
    """With the true value at each pick. `wanted` is a metric, and perhaps "with" and a bound."""
    optimize, *require = wanted.split(" with ")
    rng = np.random.default_rng([positives, draws])
    for seed, family in zip(range(draws), itertools.cycle(families)):
        curve = tl.sweep(*draw(family, 5 * positives, 0.2, rng))
        curve = curve.with_costs(fn=MISS).with_prevalence(None, volume=1)
        found = tl.bootstrap(curve, optimize, require=require, n_resamples=resamples, seed=seed)
        yield curve, found, float(family.truth(found.point.threshold, 0.2, fn=MISS)[optimize])


def optimism(*study: Any) -> tuple[float, float]:
    """How much better the pick looks on its own rows than it is, and the same for new rows."""
    errors = [
        (own.on_these_rows - true, own.expected - true) for _, own, true in _bootstraps(*study)
    ]
    return tuple(np.mean(errors, axis=0))


@measured
def pick_coverage(family: Family, wanted: str, positives: int, draws: int) -> Iterator[Trial]:
    """The bootstrap's intervals. A threshold is on the scale of the share of cases passed."""
    goal = Goal.parse((words := wanted.split(" with "))[0], words[1:])
    ideal = family.grid[goal.winners(family.truth(family.grid, 0.2, fn=MISS)).argmax()]
    for curve, found, truth in _bootstraps([family], wanted, positives, draws, 200):
        cuts = [found.point.threshold, found.threshold.low, found.threshold.high, ideal]
        pick, low, high, best = 1 - family.truth(cuts, 0.5)["flagged"]
        yield "the best threshold", pick, tl.Interval(low, high), best
        yield "the goal's metric at the pick", found.expected, found.value, truth
        yield "the AUC, by the bootstrap", curve.auc, found.auc, family.auc


@measured
def auc_coverage(setting: str, family: Family, positives: int, draws: int) -> Iterator[Trial]:
    """By method, where about a fifth are positive."""
    rng = np.random.default_rng([positives, draws])
    for _ in range(draws):
        curve = _sampled(setting, family, 5 * positives, 0.2, rng)
        for method in ("logit", "delong"):
            yield method, curve.auc, tl.auc_interval(curve, method=method), family.auc


def _pairs(
    aucs: tuple[float, float], correlation: float, positives: int, draws: int
) -> Iterator[list[tl.Curve]]:
    """Two binormal models of the same rows, of which about a fifth are positive."""
    rng, shifts = np.random.default_rng([positives, draws]), np.sqrt(2) * stats.norm.ppf(aucs)
    for _ in range(draws):
        y, _ = draw(binormal(aucs[0]), 5 * positives, 0.2, rng)
        noise = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], len(y))
        yield [tl.sweep(y, scores) for scores in (noise + np.outer(y, shifts)).T]


@measured
def paired_coverage(
    aucs: tuple[float, float], correlation: float, positives: int, draws: int
) -> Iterator[Trial]:
    """The difference in AUC, by method."""
    for a, b in _pairs(aucs, correlation, positives, draws):
        for method in ("welch", "delong"):
            found = tl.compare_curves(a, b, method=method)
            yield method, found.difference, found.interval, aucs[0] - aucs[1]


@measured
def goal_coverage(
    aucs: tuple[float, float], correlation: float, positives: int, draws: int
) -> Iterator[Trial]:
    """The difference between the best F1 that each model can reach."""
    first, second = (np.nanmax(f.truth(f.grid, 0.2)["f1"]) for f in map(binormal, aucs))
    for seed, (a, b) in enumerate(_pairs(aucs, correlation, positives, draws)):
        points = tl.best(a), tl.best(b)
        found = difference_interval((a, b), points, Goal.parse("f1"), seed=seed)
        yield "f1", points[0]["f1"] - points[1]["f1"], found, first - second


@measured
def total_coverage(
    labels: int, positives: int, recall: float, correlation: float, draws: int
) -> Iterator[Trial]:
    """Averages over binormal labels, whose truths and whose scores have this correlation."""
    rng, family = np.random.default_rng([positives, draws]), binormal(0.95)
    threshold = family.positives.isf(recall)
    for _ in range(draws):
        own, shared = (rng.normal(size=(2, 10 * positives, width)) for width in (labels, 1))
        latent, noise = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
        y = latent < stats.norm.ppf(0.1)
        points = tl.sweep_labels(y, noise + y * family.positives.mean()).at(threshold)
        for average in ("macro", "micro"):
            for key, found in total_estimates(points, ("recall", "f1"), average=average).items():
                yield f"{average} {key}", found.value, found, family.truth(threshold, 0.1)[key]


Certify = Callable[[Bools, Floats, Constraint], float | None]


def ours(y: Bools, scores: Floats, bound: Constraint) -> float | None:
    with contextlib.suppress(tl.GoalNotMetError):
        return tl.guarantee(tl.sweep(y, scores), bound).threshold
    return None


def guarantees(
    certify: Certify, family: Family, require: str, size: int, draws: int
) -> tuple[float, float]:
    """How often the bound fails, and the mean use: recall, or specificity when recall is bound.

    A refusal does not fail, and is of no use.
    """
    rng, prevalence, bound = np.random.default_rng(size), 0.25, Constraint.parse(require)
    failures = use = 0.0
    for _ in range(draws):
        threshold = certify(*draw(family, size, prevalence, rng), bound)
        if threshold is not None:
            truth = family.truth(threshold, prevalence)
            failures += bound.shortfall(bound.metric(truth)) > 0
            use += truth["specificity" if bound.metric.key == "recall" else "recall"]
    return float(failures / draws), float(use / draws)


def _mapie(family: Family) -> Certify:
    """MAPIE with its defaults. It wants probabilities, so it gets each score's true quantile."""
    from mapie.risk_control import BinaryClassificationController

    grid = family.grid[:0:-1]
    quantiles = 1 - (family.recall(grid) + family.fpr(grid)) / 2

    def predict(scores: Floats) -> Floats:
        share = np.interp(scores, grid, quantiles)
        return np.column_stack([1 - share, share])

    def certify(y: Bools, scores: Floats, bound: Constraint) -> float | None:
        controller = BinaryClassificationController(predict, bound.metric.key, bound.bound, 0.95)
        with warnings.catch_warnings(action="ignore"):
            found = controller.calibrate(scores, y.astype(int)).best_predict_param
        return None if found is None else float(np.interp(found, quantiles, grid))

    return certify


def _kind(positives: float, *, is_near_edge: bool) -> str:
    return "" if positives < 30 else EDGE if is_near_edge else LARGE


def _effective(setting: str, positives: int) -> float:
    """Either kind of weights leaves about a third of the positives' worth."""
    return positives / 3 if "weights" in setting else positives


def _interval_results() -> Iterable[Result]:
    grid = itertools.product((0.3, 0.8, 0.98), (10, 20, 100))
    cases = [
        (*case, family) for case, family in zip(grid, (*FAMILIES[1::2], *STRONG[1:]), strict=True)
    ]
    cases += [(0.75, size, family) for family in HELD_OUT[:3] for size in (30, 100)]
    for setting in SETTINGS:
        settings = []
        for recall, size, family in cases:
            cases_worth = _effective(setting, size)
            fpr = np.interp(recall, *family.on_grid)
            errors = cases_worth * min(1 - recall, 9 * fpr)
            study = partial(interval_coverage, setting, family, size, recall)
            name = f"{size} positives, recall {recall:.0%}"
            settings.append(Setting(name, study, _kind(cases_worth, is_near_edge=errors < 5)))
        yield from results(f"Metrics, {setting}", settings, 500)


def _auc_results() -> Iterable[Result]:
    families = (binormal(0.7), *FAMILIES[4:6], *HELD_OUT[:4], *STRONG)
    for setting in ("plain", "random weights", "weights by score"):
        settings = [
            Setting(
                f"{family.name}, {size} positives",
                partial(auc_coverage, setting, family, size),
                _kind(_effective(setting, size), is_near_edge=family.auc > 0.955),
            )
            for family, size in itertools.product(families, (10, 30, 50, 200))
        ]
        peer = {"delong": "The same by DeLong"} if setting == "plain" else {}
        yield from results({"logit": f"The AUC, {setting}"} | peer, settings, 600)


def _paired_results() -> Iterable[Result]:
    def settings(study: Callable[..., Any], pairs: Sequence[Any]) -> list[Setting]:
        return [
            Setting(
                f"AUC {aucs[0]} and {aucs[1]}, correlation {correlation}, {size} positives",
                partial(study, aucs, correlation, size),
                _kind(size, is_near_edge=aucs[0] > 0.955),
            )
            for (aucs, correlation), size in itertools.product(pairs, (10, 30, 100))
        ]

    jobs = {"welch": "A difference in AUC", "delong": "The same by DeLong"}
    yield from results(jobs, settings(paired_coverage, PAIRS), 1000)
    yield from results({"f1": "A difference in best F1"}, settings(goal_coverage, PAIRS[:4]), 300)

    def lost(size: int) -> float:
        found = (paired_coverage(*pair, size, 4000) for pair in PAIRS[1:])
        return 100 * max(own["delong"].power - own["welch"].power for own in found)

    detail = "; ".join(f"{size}: {lost(size):.1f}" for size in (10, 20, 100)) + "; 4,000 trials"
    yield Result("Most power lost to DeLong's test: 30 positives", lost(30), "points", detail)


def _total_results() -> Iterable[Result]:
    settings = [
        Setting(
            f"{labels} labels of {size} positives, recall {recall:.0%}, correlation {correlation}",
            partial(total_coverage, labels, size, recall, correlation),
            _kind(size, is_near_edge=size * (1 - recall) < 5),
        )
        for labels, size, recall, correlation in itertools.product(
            (3, 20), (5, 30), (0.6, 0.97), (0, 0.7)
        )
    ]
    yield from results("Averages over labels", settings, 400)


def _bootstrap_results() -> Iterable[Result]:
    few, many = (
        100 * min(1 - abs(left / whole) for whole, left in found)
        for found in ([optimism(FAMILIES, goal, n, 600, 100) for goal in GOALS] for n in (20, 200))
    )
    yield Result("Least optimism removed: 20 positives", few, "%", f"200: {many:.1f}; 600 trials")
    families = itertools.cycle([*FAMILIES[::2], *STRONG, FAMILIES[1]])
    settings = [
        Setting(
            f"{goal}, {family.name}, {size} positives",
            partial(pick_coverage, family, goal, size),
            _kind(size, is_near_edge=family.auc > 0.945),
        )
        for size, goal in itertools.product((10, 30, 200), GOALS + OTHER_GOALS)
        for family in itertools.islice(families, 3)
    ]
    names = ("the best threshold", "the goal's metric at the pick", "the AUC, by the bootstrap")
    yield from results({name: name[0].upper() + name[1:] for name in names}, settings, 200)


def _guarantee_results() -> Iterable[Result]:
    draws, sizes = 100, (400, 4000)

    def mean(peer: bool, *study: Any) -> Floats:
        found = [guarantees(_mapie(each) if peer else ours, each, *study) for each in FAMILIES]
        return np.mean(found, axis=0)

    for require in BOUNDS:
        few, many = (100 * mean(False, require, size, draws)[0] for size in sizes)
        gains = (mean(False, require, n, 5)[1] / mean(True, require, n, 5)[1] for n in sizes)
        use = "specificity" if "recall" in require else "recall"
        detail = f"4,000: {many:.1f}; {use} {' and '.join(f'{x:.2f}×' for x in gains)} MAPIE's"
        detail += f"; {draws * len(FAMILIES):,} trials"
        yield Result(f"`{require}` breaks: 400 rows", few, "%", detail)


def run() -> Iterable[Result]:
    yield from _interval_results()
    yield from _auc_results()
    yield from _paired_results()
    yield from _total_results()
    yield from _bootstrap_results()
    yield from _guarantee_results()


if __name__ == "__main__":
    show(run())
