"""Whether the statements of uncertainty come true, on scores whose truth is known.

Run as `python -m benchmarks.coverage`. The tests run the same studies with fewer draws.
"""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy import stats

import thresholdlab as tl
from benchmarks.families import FAMILIES, Family, Mixture
from benchmarks.timing import Result, show, simulation_error
from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.curve.metrics import GOAL_KEYS
from thresholdlab.core.evaluation.models import difference_interval
from thresholdlab.core.selection.goals import Constraint, Goal

MISS = 5.0
RERUN_UNDER = 0.94
SETTINGS = ("plain", "a set prevalence", "random weights", "weights by score", "costs by row")
GOALS = ("f1", "youden", "cost")
OTHER_GOALS = ("eer", "precision with recall>=0.9", "recall with fpr<=0.05")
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


def interval_coverage(
    setting: str, family: Family, positives: int, recall: float, draws: int
) -> dict[str, float]:
    """By metric, how often its interval holds the truth, where about a tenth are positive."""
    rng, prevalence = np.random.default_rng([positives, draws]), 0.1
    threshold = family.grid[np.argmax(family.recall(family.grid) >= recall)]
    in_use = 0.01 if setting == "a set prevalence" else prevalence
    truth = family.truth(threshold, in_use, fn=MISS)
    truth = replace(truth, prior=0.5 if in_use == prevalence else in_use)
    values, hits = {key: float(truth[key]) for key in GOAL_KEYS}, defaultdict(list)
    for _ in range(draws):
        curve = _sampled(setting, family, round(positives / prevalence), prevalence, rng)
        curve = curve.with_prevalence(None if in_use == prevalence else in_use, volume=1)
        for key, found in tl.intervals(curve, threshold, GOAL_KEYS).items():
            if not np.isnan(found.low):
                hits[key].append(found.low - 1e-12 <= values[key] <= found.high + 1e-12)
    return {key: float(np.mean(held)) for key, held in hits.items() if len(held) >= draws / 2}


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


@dataclass(frozen=True)
class Picks:
    """Over many samples: what the bootstrap said of the best threshold, and what was true."""

    optimism: float
    """How much better the pick looks on its own rows than it is."""
    left: float
    """The same for the estimate for new rows."""
    covered: dict[str, float]

    @property
    def removed(self) -> float:
        """Overshooting counts against it too."""
        return 1 - abs(self.left / self.optimism)


def picks(
    families: Sequence[Family], wanted: str, positives: int, draws: int, resamples: int
) -> Picks:
    """`wanted` is a metric, and perhaps "with" and a constraint."""
    optimize, *require = wanted.split(" with ")
    rng, prevalence = np.random.default_rng([positives, draws]), 0.2
    goal = Goal.parse(optimize, require)
    ideals = [
        each.grid[goal.winners(each.truth(each.grid, prevalence, fn=MISS)).argmax()]
        for each in families
    ]
    errors, covered = [], defaultdict(list)
    for seed, (family, ideal) in zip(
        range(draws), itertools.cycle(zip(families, ideals, strict=True))
    ):
        curve = tl.sweep(*draw(family, round(positives / prevalence), prevalence, rng))
        curve = curve.with_costs(fn=MISS).with_prevalence(None, volume=1)
        found = tl.bootstrap(curve, optimize, require=require, n_resamples=resamples, seed=seed)
        truth = float(family.truth(found.point.threshold, prevalence, fn=MISS)[optimize])
        errors.append((found.on_these_rows - truth, found.expected - truth))
        covered["the best threshold"].append(ideal in found.threshold)
        covered["the goal's metric at the pick"].append(truth in found.value)
        covered["the AUC, by the bootstrap"].append(family.auc in found.auc)
    optimism, left = np.mean(errors, axis=0)
    return Picks(optimism, left, {name: float(np.mean(held)) for name, held in covered.items()})


def auc_coverage(setting: str, family: Family, positives: int, draws: int) -> dict[str, float]:
    """By method, how often the AUC's interval holds the truth, where about a fifth are positive."""
    rng = np.random.default_rng([positives, draws])
    curves = [_sampled(setting, family, 5 * positives, 0.2, rng) for _ in range(draws)]
    curves = [each for each in curves if min(each.positives.size, each.negatives.size) > 1]
    return {
        method: float(np.mean([family.auc in tl.auc_interval(c, method=method) for c in curves]))
        for method in ("logit", "delong")
    }


def paired_coverage(
    aucs: tuple[float, float], correlation: float, positives: int, draws: int, optimize: str | None
) -> dict[str, float]:
    """How often the intervals for two models' difference hold it: in AUC, or in a goal.

    The goal's is the difference between the best that each model can do.
    """
    rng, prevalence = np.random.default_rng([positives, draws]), 0.2
    families = list(map(binormal, aucs))
    shifts, covered = [each.positives.mean() for each in families], defaultdict(list)
    bests = [np.nanmax(each.truth(each.grid, prevalence)[optimize or "f1"]) for each in families]
    for seed in range(draws):
        y, _ = draw(families[0], 5 * positives, prevalence, rng)
        noise = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], len(y))
        a, b = (tl.sweep(y, scores) for scores in (noise + np.outer(y, shifts)).T)
        if optimize:
            points = tl.best(a, optimize), tl.best(b, optimize)
            interval = difference_interval((a, b), points, Goal.parse(optimize), seed=seed)
            covered[optimize].append(bests[0] - bests[1] in interval)
        else:
            found, truth = tl.compare_curves(a, b), aucs[0] - aucs[1]
            covered["logit"].append(truth in found.interval)
            covered["delong"].append(found.low <= truth <= found.high)
    return {name: float(np.mean(held)) for name, held in covered.items()}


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


Study = Callable[[int], dict[str, float]]
"""From a number of draws to the coverage of each of some intervals."""


def _measured(studies: dict[str, Study], draws: int, again: int) -> dict[str, dict[str, float]]:
    """Each study's coverage. The lowest of many is mostly bad luck, so low ones are run afresh."""
    found = {}
    for case, study in studies.items():
        found[case] = study(draws)
        if min(share for key, share in found[case].items() if key != "delong") < RERUN_UNDER:
            found[case] = study(again)
    return found


def _lowest(job: str, found: dict[str, float], draws: int, again: int) -> Result:
    worst = min(found, key=found.__getitem__)
    detail = (
        f"lowest for {worst}; mean {np.mean(list(found.values())):.1%}; {draws} trials a "
        f"setting, or if that fell under {RERUN_UNDER:.0%}, a fresh {simulation_error(again)}"
    )
    return Result(f"{job}: lowest coverage", 100 * found[worst], "%", detail=detail)


def _each_lowest(
    jobs: dict[str, str], studies: dict[str, Study], draws: int, again: int
) -> Iterable[Result]:
    """`jobs` has a title for each of the intervals that the studies measure."""
    found = _measured(studies, draws, again)
    for key, job in jobs.items():
        covered = {case: each[key] for case, each in found.items()}
        yield _lowest(f"95% interval for {job}", covered, draws, again)


def _by_method(name: str) -> dict[str, str]:
    return {"logit": name, "delong": f"{name}, by DeLong (for reference)"}


def _interval_results(draws: int = 200, again: int = 800) -> Iterable[Result]:
    sizes, recalls = (10, 20, 100), (0.3, 0.8, 0.98)
    families = (*FAMILIES[1::2], *STRONG[1:])
    cases = list(zip(itertools.product(recalls, sizes), families, strict=True))
    for setting in SETTINGS:
        studies: dict[str, Study] = {
            f"{positives} positives, recall {recall:.0%}": partial(
                interval_coverage, setting, family, positives, recall
            )
            for (recall, positives), family in cases
        }
        found = {
            f"{key}, {case}": covered
            for case, by_key in _measured(studies, draws, again).items()
            for key, covered in by_key.items()
        }
        yield _lowest(f"95% intervals at a fixed threshold, {setting}", found, draws, again)


def _auc_results() -> Iterable[Result]:
    families = (binormal(0.7), FAMILIES[4], FAMILIES[5], FAMILIES[9], *STRONG)
    for setting in ("plain", "random weights", "weights by score"):
        studies: dict[str, Study] = {
            f"{family.name}, {size} positives": partial(auc_coverage, setting, family, size)
            for family, size in itertools.product(families, (10, 50, 200))
        }
        yield from _each_lowest(_by_method(f"the AUC, {setting}"), studies, 150, 800)


def _paired_results() -> Iterable[Result]:
    pairs = {(0.8, 0.8): 0.5, (0.9, 0.8): 0.9, (0.99, 0.95): 0.5, (0.99, 0.8): 0.2}

    def studies(optimize: str | None) -> dict[str, Study]:
        return {
            f"AUC {aucs[0]} and {aucs[1]}, {positives} positives": partial(
                paired_coverage, aucs, correlation, positives, optimize=optimize
            )
            for (aucs, correlation), positives in itertools.product(pairs.items(), (10, 100))
        }

    yield from _each_lowest(_by_method("a difference in AUC"), studies(None), 300, 1000)
    yield from _each_lowest({"f1": "a difference in best F1"}, studies("f1"), 150, 800)


def _bootstrap_results() -> Iterable[Result]:
    for positives, goal in itertools.product((20, 200), GOALS):
        found = picks(FAMILIES, goal, positives, 240, 100)
        detail = f"off by {found.optimism:+.4f} on these rows, {found.left:+.4f} for new rows"
        job = f"Optimism removed, {goal}, {positives} positives"
        yield Result(job, 100 * found.removed, "%", detail=f"{detail}; 240 trials")

    def covered(families: Sequence[Family], goal: str, size: int, draws: int) -> dict[str, float]:
        return picks(families, goal, size, draws, 200).covered

    groups = {"12 families": FAMILIES, "AUC 0.95 to 0.99": STRONG}
    studies: dict[str, Study] = {
        f"{goal}, {group}, {positives} positives": partial(covered, groups[group], goal, positives)
        for positives, group, goal in itertools.product((10, 200), groups, GOALS + OTHER_GOALS)
    }
    names = ("the best threshold", "the goal's metric at the pick", "the AUC, by the bootstrap")
    yield from _each_lowest({name: name for name in names}, studies, 96, 360)


def _guarantee_results() -> Iterable[Result]:
    for require, size in itertools.product(BOUNDS, (400, 4000)):
        job, draws = f"Guarantee of {require} at 95%, {size:,} rows", 100
        failures = np.mean([guarantees(ours, each, require, size, draws)[0] for each in FAMILIES])
        detail = simulation_error(draws * len(FAMILIES))
        yield Result(f"{job}: failures", float(100 * failures), "%", detail=detail)
        mine = np.array([guarantees(ours, each, require, size, 5)[1] for each in FAMILIES])
        peer = np.array([guarantees(_mapie(each), each, require, size, 5)[1] for each in FAMILIES])
        use = "specificity" if "recall" in require else "recall"
        detail = (
            f"{mine.mean():.1%} against {peer.mean():.1%}; "
            f"lower in {np.count_nonzero(mine < peer)} of {len(FAMILIES)} families"
        )
        yield Result(f"{job}: {use} against MAPIE", mine.mean() / peer.mean(), "×", detail=detail)


def run() -> Iterable[Result]:
    yield from _interval_results()
    yield from _auc_results()
    yield from _paired_results()
    yield from _bootstrap_results()
    yield from _guarantee_results()


if __name__ == "__main__":
    show(run())
