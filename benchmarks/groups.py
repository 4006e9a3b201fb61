"""Coverage and broken guarantees where rows share subjects, and the speed of resampling them.

Run as `python -m benchmarks.groups`, with a number of trials a setting if 500 will not do.
"""

from __future__ import annotations

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

import thresholdlab as tl
from benchmarks.timing import Result, duration, show, simulation_error
from thresholdlab.core.arrays import Bools, Floats, Ints
from thresholdlab.core.curve.metrics import Counts
from thresholdlab.core.selection.goals import Constraint

SEPARATION, PREVALENCE, THRESHOLD = 2.5, 0.3, 1.5
METRICS = ("recall", "fpr", "precision", "f1", "flagged")
BOUNDS = ("recall>=0.9", "fpr<=0.05", "precision>=0.8", "npv>=0.95", "flagged<=0.3")
SIZES: dict[str, Callable[[np.random.Generator, int], Ints]] = {
    "geometric": lambda rng, groups: rng.geometric(1 / 8, groups),
    "lognormal": lambda rng, groups: np.ceil(rng.lognormal(1, 1.3, groups)).astype(int),
    "Pareto": lambda rng, groups: np.ceil(2 * rng.pareto(1.3, groups)).clip(1, 500).astype(int),
}


@dataclass(frozen=True)
class Sample:
    y: Bools
    scores: Floats
    rival: Floats
    """A second model's scores, which are just as good."""
    groups: Ints


def simulate(rng: np.random.Generator, sizes: Ints, correlation: float) -> Sample:
    """Unit normal classes. A subject's rows share this much of their score, and of their label."""
    groups = np.repeat(np.arange(len(sizes)), sizes)

    def noise() -> Floats:
        shared, own = rng.normal(size=len(sizes))[groups], rng.normal(size=len(groups))
        return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own

    y, errors = noise() < ndtri(PREVALENCE), noise()
    return Sample(y, SEPARATION * y + errors, SEPARATION * y + 0.8 * errors + 0.6 * noise(), groups)


def truth(threshold: float) -> Counts:
    tp, fp = PREVALENCE * ndtr(SEPARATION - threshold), (1 - PREVALENCE) * ndtr(-threshold)
    return Counts(tp, fp, PREVALENCE - tp, 1 - PREVALENCE - fp)


def covers(sample: Sample) -> dict[str, bool]:
    """Whether each 95% interval holds the true value."""
    curve, rival = (
        tl.sweep(sample.y, s, groups=sample.groups) for s in (sample.scores, sample.rival)
    )
    found = tl.intervals(curve, THRESHOLD, METRICS)
    return {key: truth(THRESHOLD)[key] in found[key] for key in METRICS} | {
        "AUC": ndtr(SEPARATION / np.sqrt(2)) in tl.auc_interval(curve),
        "difference in AUC": 0 in tl.compare_curves(curve, rival).interval,
    }


def breaks(sample: Sample) -> dict[str, bool | None]:
    """Whether each 95% guarantee is false. None where it was refused."""
    curve, found = tl.sweep(sample.y, sample.scores, groups=sample.groups), {}
    for bound in BOUNDS:
        try:
            point = tl.guarantee(curve, bound)
        except tl.GoalNotMetError:
            found[bound] = None
        else:
            found[bound] = not Constraint.parse(bound).is_met(truth(point.threshold))
    return found


def _honesty(trials: int) -> Iterable[Result]:
    rng = np.random.default_rng(0)
    covered, broken, refused = defaultdict(list), defaultdict(list), defaultdict(list)
    for sizes, groups, correlation in product(SIZES.values(), (100, 1000), (0, 0.3, 0.8)):
        samples = [simulate(rng, sizes(rng, groups), correlation) for _ in range(trials)]
        intervals, guarantees = list(map(covers, samples)), list(map(breaks, samples[::2]))
        for key in intervals[0]:
            covered[key].append(100 * np.mean([each[key] for each in intervals]))
        for bound in BOUNDS:
            broken[bound].append(100 * np.mean([each[bound] is True for each in guarantees]))
            refused[bound].append(100 * np.mean([each[bound] is None for each in guarantees]))
    for key, shares in covered.items():
        detail = f"lowest of 18 settings ({simulation_error(trials)}); mean {np.mean(shares):.1f}%"
        yield Result(f"With groups, the 95% interval of {key} covers", min(shares), "%", detail)
    for bound, shares in broken.items():
        detail = (
            f"highest of 18 settings ({simulation_error(len(guarantees))}); "
            f"mean {np.mean(shares):.1f}%; refused in {np.mean(refused[bound]):.0f}%"
        )
        yield Result(f"With groups, a 95% guarantee of `{bound}` breaks", max(shares), "%", detail)


def _errors_in_large_groups(trials: int) -> Iterable[Result]:
    """The hardest case: a subject's FPR grows with its size, and most samples lack the largest."""
    rng = np.random.default_rng(0)

    def negatives(name: str, groups: int) -> tuple[Floats, Ints]:
        sizes = SIZES[name](rng, groups)
        codes, means = np.repeat(np.arange(groups), sizes), rng.normal(0.3 * np.log(sizes))
        return np.sqrt(0.3) * means[codes] + np.sqrt(0.7) * rng.normal(size=len(codes)), codes

    for name in ("lognormal", "Pareto"):
        population = np.sort(negatives(name, 500_000)[0])
        covered = broken = 0
        for _ in range(trials):
            scores, codes = negatives(name, 200)
            y = np.arange(len(codes) + 1) == len(codes)
            curve = tl.sweep(y, np.append(scores, 9), groups=np.append(codes, 0))
            fpr = 1 - population.searchsorted(THRESHOLD) / len(population)
            covered += fpr in tl.intervals(curve, THRESHOLD, "fpr")["fpr"]
            with suppress(tl.GoalNotMetError):
                threshold = tl.guarantee(curve, "fpr<=0.05").threshold
                broken += 1 - population.searchsorted(threshold) / len(population) > 0.05
        job, detail = f"With errors in the largest of 200 {name} groups", simulation_error(trials)
        yield Result(f"{job}, the FPR's interval covers", 100 * covered / trials, "%", detail)
        yield Result(f"{job}, `fpr<=0.05` breaks", 100 * broken / trials, "%", detail)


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


if __name__ == "__main__":
    show(_speed())
    trials = int(sys.argv[1]) if sys.argv[1:] else 500
    show(_errors_in_large_groups(2 * trials))
    show(_honesty(trials))
