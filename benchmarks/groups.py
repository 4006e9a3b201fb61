"""Coverage and broken guarantees where rows share subjects or were sampled in strata.

Run as `python -m benchmarks.groups`, with a number of trials a setting if 500 will not do.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

import thresholdlab as tl
from benchmarks.timing import Result, duration, show
from benchmarks.trials import LARGE, RERUN_TIMES, Measured, Setting, Trial, measured, results
from thresholdlab.core.arrays import Bools, Floats, Ints
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.evaluation.models import difference_interval
from thresholdlab.core.selection.goals import Constraint, Goal

SEPARATION, PREVALENCE, THRESHOLD = 2.5, 0.3, 1.5
METRICS = ("recall", "fpr", "precision", "f1", "flagged")
BOUNDS = ("recall>=0.9", "fpr<=0.05", "precision>=0.8", "npv>=0.95", "flagged<=0.3")
STRICT_BOUNDS = ("recall>=0.7", "fpr<=0.01", "precision>=0.95")
SIZES: dict[str, Callable[[np.random.Generator, int], Ints]] = {
    "geometric": lambda rng, groups: rng.geometric(1 / 8, groups),
    "lognormal": lambda rng, groups: np.ceil(rng.lognormal(1, 1.3, groups)).astype(int),
    "Pareto": lambda rng, groups: np.ceil(2 * rng.pareto(1.3, groups)).clip(1, 500).astype(int),
    "equal": lambda rng, groups: np.full(groups, 5),
    # These two are for checking only.
    "Poisson": lambda rng, groups: 1 + rng.poisson(2, groups),
    "2 or 20": lambda rng, groups: rng.choice([2, 20], groups, p=[0.7, 0.3]),
}
MIXED = [*product(("geometric", "lognormal", "Pareto"), (100, 1000), (0, 0.3, 0.8), ["mixed"])]
COPIES = [*product(("Poisson", "geometric"), [200], [0.3], ["copies"])]


@dataclass(frozen=True)
class Sample:
    y: Bools
    scores: Floats
    rival: Floats
    """A second model's scores, which are just as good."""
    groups: Ints


def simulate(
    rng: np.random.Generator, sizes: Ints, correlation: float, design: str = "mixed"
) -> Sample:
    """Unit normal classes. A subject's rows share this much of their score, and of their label.

    In the design "one class" they share all of the label. In "copies" they do too, and that share
    of the subjects have one score throughout while the others' rows are unrelated.
    """
    groups = np.repeat(np.arange(len(sizes)), sizes)
    alike = (rng.random(len(sizes)) < correlation)[groups] if design == "copies" else correlation

    def noise(share: Floats | float = alike) -> Floats:
        shared, own = rng.normal(size=len(sizes))[groups], rng.normal(size=len(groups))
        return np.sqrt(1.0 * share) * shared + np.sqrt(1.0 - share) * own

    y, errors = noise(alike if design == "mixed" else 1) < ndtri(PREVALENCE), noise()
    return Sample(y, SEPARATION * y + errors, SEPARATION * y + 0.8 * errors + 0.6 * noise(), groups)


def truth(threshold: float) -> Counts:
    tp, fp = PREVALENCE * ndtr(SEPARATION - threshold), (1 - PREVALENCE) * ndtr(-threshold)
    return Counts(tp, fp, PREVALENCE - tp, 1 - PREVALENCE - fp)


def _samples(
    sizes: str, groups: int, correlation: float, design: str, draws: int
) -> Iterator[Sample]:
    rng = np.random.default_rng([groups, draws, round(10 * correlation), *map(ord, sizes + design)])
    samples = (simulate(rng, SIZES[sizes](rng, groups), correlation, design) for _ in range(draws))
    return (each for each in samples if each.y.any())


def _curves(sample: Sample, separation: float = SEPARATION) -> list[tl.Curve]:
    scores = np.array([sample.scores, sample.rival]) + (separation - SEPARATION) * sample.y
    return [tl.sweep(sample.y, each, pos_label=True, groups=sample.groups) for each in scores]


@measured
def interval_coverage(*setting: Any) -> Iterator[Trial]:
    """The arguments are those of `_samples`."""
    for sample in _samples(*setting):
        for separation in (1.5, SEPARATION):
            (curve, rival), auc = _curves(sample, separation), ndtr(separation / np.sqrt(2))
            paired = tl.compare_curves(curve, rival)
            yield f"an AUC of {auc:.2f}", curve.auc, tl.auc_interval(curve), auc
            yield f"a difference at {auc:.2f}", paired.difference, paired.interval, 0
        point = curve.at(THRESHOLD)
        for key, found in tl.intervals(curve, THRESHOLD, METRICS).items():
            yield key, point[key], found, truth(THRESHOLD)[key]


@measured
def goal_coverage(*setting: Any) -> Iterator[Trial]:
    for a, b in map(_curves, _samples(*setting)):
        points = tl.best(a), tl.best(b)
        found = difference_interval((a, b), points, Goal.parse("f1"))
        yield "a difference in best F1", points[0]["f1"] - points[1]["f1"], found, 0


def guarantees(
    curves: Iterable[tl.Curve], truth: Callable[[float], Counts], bounds: Sequence[str] = BOUNDS
) -> dict[str, Floats]:
    """By bound, how often its 95% guarantee is false and how often it is refused."""

    def outcome(curve: tl.Curve, bound: str) -> tuple[bool, bool]:
        try:
            return not Constraint.parse(bound).is_met(
                truth(tl.guarantee(curve, bound).threshold)
            ), False
        except tl.GoalNotMetError:
            return False, True

    outcomes = [[outcome(curve, bound) for bound in bounds] for curve in curves]
    return dict(zip(bounds, np.mean(outcomes, axis=0), strict=True))


def grouped_guarantees(*setting: Any) -> dict[str, Floats]:
    return guarantees((tl.sweep(s.y, s.scores, groups=s.groups) for s in _samples(*setting)), truth)


def stratified_guarantees(
    rows: int, rate: float, correlation: float, draws: int
) -> dict[str, Floats]:
    """Labels for all of an old model's alerts, a quarter of the rows, and this share of the rest.

    The old model's errors have this correlation with the new one's.
    """
    rng = np.random.default_rng([rows, draws, round(100 * correlation)])

    def curve() -> tl.Curve:
        y, (errors, other) = rng.random(rows) < PREVALENCE, rng.normal(size=(2, rows))
        old = SEPARATION * y + correlation * errors + np.sqrt(1 - correlation**2) * other
        weights = np.where(old > 1.9, 1, (rng.random(rows) < rate) / rate)
        return tl.sweep(y, SEPARATION * y + errors, sample_weight=weights)

    return guarantees((curve() for _ in range(draws)), truth, (*BOUNDS, *STRICT_BOUNDS))


def _failing_in_large_groups(
    rng: np.random.Generator, sizes: str, groups: int
) -> tuple[Floats, Ints]:
    """Negatives whose FPR grows with their subject's size. Most samples lack the largest."""
    rows = SIZES[sizes](rng, groups)
    codes, means = np.repeat(np.arange(groups), rows), rng.normal(0.3 * np.log(rows))
    return np.sqrt(0.3) * means[codes] + np.sqrt(0.7) * rng.normal(size=len(codes)), codes


@cache
def _population(sizes: str) -> Floats:
    return np.sort(_failing_in_large_groups(np.random.default_rng(0), sizes, 500_000)[0])


def large_groups(sizes: str, draws: int) -> tuple[Measured, float]:
    """How the FPR's interval does on 200 such subjects, and how often `fpr<=0.05` breaks."""
    rng, population, curves = np.random.default_rng(draws), _population(sizes), []
    for _ in range(draws):
        scores, codes = _failing_in_large_groups(rng, sizes, 200)
        y = np.arange(len(codes) + 1) == len(codes)
        curves.append(tl.sweep(y, np.append(scores, 9), groups=np.append(codes, 0)))

    def true(threshold: float) -> Counts:
        passed = population.searchsorted(threshold)
        return Counts(1, len(population) - passed, 0, passed)

    @measured
    def study() -> Iterator[Trial]:
        for curve in curves:
            found = tl.intervals(curve, THRESHOLD, "fpr")["fpr"]
            yield "fpr", curve.at(THRESHOLD)["fpr"], found, true(THRESHOLD)["fpr"]

    return study()["fpr"], guarantees(curves, true, ["fpr<=0.05"])["fpr<=0.05"][0]


def _speed() -> Iterable[Result]:
    from sklearn.metrics import precision_recall_curve, roc_auc_score

    rng = np.random.default_rng(0)
    sample = simulate(rng, 1 + rng.multinomial(90_000, rng.dirichlet(np.ones(10_000))), 0.5)
    start = time.process_time()
    tl.bootstrap(tl.sweep(sample.y, sample.scores, groups=sample.groups), "f1", n_resamples=1000)
    ours, start, timed = time.process_time() - start, time.process_time(), 20
    for _ in range(timed):
        times = np.bincount(rng.integers(10_000, size=10_000), minlength=10_000)
        rows = np.repeat(np.arange(len(sample.y)), times[sample.groups])
        roc_auc_score(sample.y[rows], sample.scores[rows])
        precision, recall, _ = precision_recall_curve(sample.y[rows], sample.scores[rows])
        np.argmax(precision * recall / np.maximum(precision + recall, 1e-12))
    theirs = (time.process_time() - start) * 1000 / timed
    detail = f"{duration(ours)} of CPU; a scikit-learn loop {duration(theirs)}, from {timed} turns"
    job = "1,000 resamples of 10,000 groups (100,000 rows): AUC and best F1"
    yield Result(job, theirs / ours, "×", detail)


def _interval_results(trials: int) -> Iterable[Result]:
    def settings(study: Callable[..., Any], designs: Iterable[tuple[Any, ...]]) -> list[Setting]:
        return [
            Setting(
                f"{groups:,} {sizes} groups, {design}, correlation {correlation}",
                partial(study, sizes, groups, correlation, design),
                LARGE,
            )
            for sizes, groups, correlation, design in designs
        ]

    # 70 subjects of one class each are about 20 positive ones.
    few = [
        *product(("equal", "geometric", "Poisson", "2 or 20"), (70, 200), (0.1, 0.6), ["one class"])
    ]
    names = dict.fromkeys(METRICS, "Metrics")
    for auc in ("0.86", "0.96"):
        names |= {f"an AUC of {auc}": "The AUC", f"a difference at {auc}": "A difference in AUC"}
    yield from results(names, settings(interval_coverage, [*MIXED, *few]), trials)
    yield from results(
        "A difference in best F1",
        settings(goal_coverage, [*MIXED[:3], *MIXED[6:9], *few[:6]]),
        trials // 3,
    )
    yield from results("Metrics and AUCs, with copies", settings(interval_coverage, COPIES), trials)


def _guarantee_results(
    kind: str, study: Callable[..., dict[str, Floats]], settings: Iterable[Any], trials: int
) -> Iterable[Result]:
    """As for the intervals, a setting that looks bad is run afresh for longer."""
    studies = []
    for setting in settings:
        found = study(*setting, trials)
        is_bad = max(broken for broken, _ in found.values()) > 0.05
        studies.append(study(*setting, RERUN_TIMES * trials) if is_bad else found)
    broken, refused = 100 * np.array([[*each.values()] for each in studies]).T
    worst = [*studies[0]][broken.max(axis=1).argmax()]
    detail = f"`{worst}`; {refused.mean():.0f}% refused; {trials:,} trials"
    yield Result(f"Guarantees break at most, with {kind}", broken.max(), "%", detail)


def run(trials: int = 500) -> Iterable[Result]:
    yield from _speed()
    yield from _interval_results(trials)
    for sizes in ("lognormal", "Pareto"):
        found, broken = large_groups(sizes, 4 * trials)
        detail = (
            f"width {found.width:.2f}; `fpr<=0.05` breaks in {broken:.1%}; {4 * trials:,} trials"
        )
        job = f"The FPR, with errors in the largest of 200 {sizes} groups"
        yield Result(job, 100 * found.coverage, "%", detail)
    yield from _guarantee_results("groups", grouped_guarantees, MIXED, trials)
    yield from _guarantee_results("copies", grouped_guarantees, COPIES, trials)
    strata = product((2000, 20_000), (0.02, 0.2), (1, 0.95, 0.5))
    yield from _guarantee_results("strata", stratified_guarantees, strata, 2 * trials)


if __name__ == "__main__":
    show(run(*map(int, sys.argv[1:])))
