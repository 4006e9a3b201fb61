"""Experiments that take many fits or many test sets."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace
from functools import lru_cache

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError
from thresholdlab.core.evaluation.subsets import FoldResults, by_fold
from thresholdlab.core.multiclass.scorecard import Scorecard
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.uncertainty.bootstrap import Progress
from thresholdlab.simulate.gaussians import require
from thresholdlab.simulate.trial import Experiment, Marks, Setup, curve_of

RATIOS = (1, 2, 4, 9, 20, 50, 100, 300, 1000)
_POOL = 20_000
# Draws take turns, so a room that starts the same study together computes it once.
_TURN = threading.Lock()


@dataclass(frozen=True, eq=False)
class Draws:
    """Each of `Marks`' fields for every fresh draw, before and after prior correction."""

    before: dict[str, Floats]
    after: dict[str, Floats]


def repeat(setup: Setup, draws: int = 100, *, progress: Progress | None = None) -> Draws:
    """Run the experiment again on the seeds that follow its own."""
    found = []
    for draw in range(draws):
        with _TURN:
            found.append(_before_and_after(replace(setup, seed=setup.seed + draw)))
        if progress:
            progress((draw + 1) / draws)
    names = [field.name for field in fields(Marks)]
    return Draws(*(dict(zip(names, side.T, strict=True)) for side in np.swapaxes(found, 0, 1)))


def by_imbalance(
    setup: Setup, draws: int = 10, *, progress: Progress | None = None
) -> dict[float, Draws]:
    """`repeat` at each imbalance that the training size can hold, keyed by the true ratio."""
    setups = {}
    for each in (replace(setup, ratio=ratio) for ratio in RATIOS):
        setups[each.train_counts[0] / each.train_counts[-1]] = each
    found = {}
    for step, ratio in enumerate(sorted(setups)):
        found[ratio] = repeat(setups[ratio], draws, progress=_part(progress, step, len(setups)))
    return found


@dataclass(frozen=True, eq=False)
class Validation:
    """The last class against the rest, on the training rows."""

    by_fold: FoldResults
    training: Curve
    out_of_fold: Curve


def cross_validate(
    experiment: Experiment,
    remedy: str = "none",
    folds: int = 5,
    *,
    progress: Progress | None = None,
) -> Validation:
    """Stratified k-fold. The remedy is applied inside each fold, so held-out rows never leak."""
    train = experiment.train
    require("The number of folds", folds, 2, 10)
    if train.counts.min() < 2:
        raise InputError(
            "A class has only one training row, so the model that holds it out would never see "
            "that class. Raise the training size or lower the imbalance."
        )
    # The rows come class by class, so dealing them out in turn stratifies them.
    fold_of = np.arange(len(train.labels)) % folds
    proba = np.empty((len(fold_of), experiment.setup.classes))
    for fold in range(folds):
        held, kept = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
        card = Experiment(experiment.setup, train.take(kept)).scorecard(remedy, train.take(held))
        proba[held] = card.proba
        if progress:
            progress((fold + 1) / folds)
    training = curve_of(experiment.scorecard(remedy, train))
    unseen = curve_of(Scorecard(train.labels, proba))
    return Validation(by_fold(unseen, fold_of + 1, threshold=0.5), training, unseen)


@dataclass(frozen=True, eq=False)
class Retuning:
    """The best threshold of one model on each of many samples."""

    thresholds: Floats
    apparent: Floats
    """The metric on the sample that chose the threshold."""
    actual: Floats
    """The metric at that threshold on a great many other rows."""


def retune(
    experiment: Experiment,
    remedy: str,
    counts: Sequence[int],
    plan: Plan,
    samples: int = 100,
) -> Retuning:
    """Choose the best threshold again on fresh samples of so many negatives and positives."""
    gaussians, seed = experiment.setup.gaussians, experiment.setup.seed
    fresh = (gaussians.draw((_POOL, _POOL), (seed, stream)) for stream in (2, 3))
    pool, others = (
        Scorecard(rows.labels, experiment.predict(remedy, rows.points)) for rows in fresh
    )
    # At the samples' size, so that counts and costs compare with theirs.
    judge = curve_of(others).with_prevalence(counts[1] / sum(counts), volume=sum(counts))
    judge = plan.price(judge).with_prior(plan.prior)
    rng, key, found = np.random.default_rng(seed), plan.optimize, []
    for _ in range(samples):
        rows = rng.integers(_POOL, size=sum(counts)) + np.repeat([0, _POOL], counts)
        sample = curve_of(Scorecard(pool.labels[rows], pool.proba[rows]))
        point = plan.choose(plan.apply(sample)).flag
        found.append((point.threshold, point[key], judge.at(point.threshold)[key]))
    return Retuning(*np.transpose(found))


@lru_cache(maxsize=4096)
def _before_and_after(setup: Setup) -> tuple[tuple[float, ...], ...]:
    experiment = Experiment(setup)
    return astuple(experiment.marks("none")), astuple(experiment.marks("priors"))


def _part(progress: Progress | None, step: int, steps: int) -> Progress | None:
    return progress and (lambda share: progress((step + share) / steps))
