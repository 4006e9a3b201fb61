"""How much of the true metric each way of choosing a threshold gives up."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.stats import gmean
from sklearn.model_selection import StratifiedKFold

import thresholdlab as tl
from benchmarks.families import HELD_OUT, SHARP, TUNED, Family
from benchmarks.timing import Result, show, side_by_side
from thresholdlab.core.arrays import Floats, Ints
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.selection.goals import Goal

SIZES = (200, 1000, 5000)
PREVALENCES = (0.1, 0.3)
KEYS = ("f1", "youden", "cost")
MISS_COST = 5


def merits(counts: Counts) -> Floats:
    return np.stack([Goal.parse(key).merit(counts) for key in KEYS])


def counted(tp: Floats, fp: Floats, positives: Floats, negatives: Floats) -> Counts:
    return Counts(tp, fp, positives - tp, negatives - fp, fp + MISS_COST * (positives - tp))


def cross_validated(y: Ints, scores: Floats) -> Floats:
    """The rule of scikit-learn's TunedThresholdClassifierCV by default, for scores already made."""
    grid = np.linspace(scores.min(), scores.max(), 100)
    total = np.zeros((len(KEYS), len(grid)))
    for _, fold in StratifiedKFold(5).split(scores, y):
        own = np.linspace(scores[fold].min(), scores[fold].max(), len(grid))
        flagged, labels = scores[fold] >= own[:, None], (y[fold] == 1, y[fold] == 0)
        counts = counted(*(flagged[:, each].sum(axis=1) for each in labels), *map(np.sum, labels))
        total += [np.interp(grid, own, merit) for merit in merits(counts)]
    return grid[total.argmax(axis=1)]


def bootstrap_averaged(y: Ints, scores: Floats, rng: np.random.Generator) -> Floats:
    """The mean of the best thresholds of 50 resamples, the method of cutpointr."""
    order = np.argsort(-scores)
    draws = rng.integers(len(y), size=(50, len(y)))
    times = np.stack([np.bincount(draw, minlength=len(y)) for draw in draws])
    tp, fp = (times * y[order]).cumsum(axis=1), (times * (1 - y[order])).cumsum(axis=1)
    merit = merits(counted(tp, fp, tp[:, -1:], fp[:, -1:]))
    return scores[order][merit.argmax(axis=-1)].mean(axis=1)


def choices(y: Ints, scores: Floats, rng: np.random.Generator) -> Floats:
    """The thresholds of `recommend` and then of each rival, for each metric."""
    curve = tl.sweep(y, scores).with_costs(fn=MISS_COST)
    ours = [[pick(curve, key).threshold for key in KEYS] for pick in (tl.recommend, tl.best)]
    return np.array([*ours, cross_validated(y, scores), bootstrap_averaged(y, scores, rng)])


def mean_regrets(family: Family, size: int, prevalence: float, repeats: int) -> Floats:
    """By method and metric: the true merit of the truly best threshold, less that of the chosen."""
    rng = np.random.default_rng([size, round(100 * prevalence), *family.name.encode()])
    chosen = np.array([choices(*family.draw(size, prevalence, rng), rng) for _ in range(repeats)])
    top = merits(family.truth(family.grid, prevalence, fn=MISS_COST)).max(axis=1)
    reached = merits(family.truth(chosen, prevalence, fn=MISS_COST)).mean(axis=1)
    return top - np.diagonal(reached, axis1=0, axis2=2)


def advantage(family: Family, *, sizes: Sequence[int] = SIZES, repeats: int = 60) -> Floats:
    """Each rival's regret over that of `recommend`, as a geometric mean over the settings."""
    settings = itertools.product(sizes, PREVALENCES)
    regrets = gmean(np.hstack([mean_regrets(family, *each, repeats) for each in settings]), axis=1)
    return regrets[1:] / regrets[0]


def against_rivals(group: str, families: Sequence[Family]) -> Result:
    ratios = np.array([advantage(family) for family in families])
    worst, (argmax, tuned, averaged) = ratios[:, 0].argmin(), gmean(ratios)
    detail = f"least {ratios[worst, 0]:.2f}× ({families[worst].name}); "
    detail += f"`TunedThresholdClassifierCV` {tuned:.2f}×; bootstrap averaging {averaged:.2f}×"
    return Result(f"The argmax, {group} families", argmax, "×", detail)


def speed(size: int) -> Result:
    curve = tl.sweep(*TUNED[0].draw(size, 0.1, np.random.default_rng(0)))
    [seconds] = side_by_side(lambda: tl.recommend(curve))
    return Result(f"`recommend` on a curve of {size:,} rows", seconds * 1000, "ms")


def run() -> Iterable[Result]:
    yield against_rivals("tuned", TUNED)
    yield against_rivals("held-out", HELD_OUT)
    yield against_rivals("sharp-edged", SHARP)
    yield speed(200)
    yield speed(10_000_000)


if __name__ == "__main__":
    show(run())
