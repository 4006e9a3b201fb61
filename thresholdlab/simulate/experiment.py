"""One experiment: draw training and test rows, fit a model, and set it beside the truth."""

from __future__ import annotations

import math
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, running_total
from thresholdlab.core.curve.curve import Curve, sweep_rows
from thresholdlab.core.curve.metrics import Counts, f_beta
from thresholdlab.core.errors import InputError
from thresholdlab.core.multiclass.priors import adjust_priors
from thresholdlab.core.multiclass.scorecard import Scorecard
from thresholdlab.simulate.gaussians import Gaussians, Sample, class_counts, lattice, require

MODELS = {
    "logistic": "Logistic regression",
    "naive_bayes": "Naive Bayes",
    "network": "Neural network",
    "forest": "Random forest",
    "bayes": "Bayes-optimal rule",
}
REMEDIES = {
    "none": "None",
    "priors": "Prior correction",
    "weights": "Class weights",
    "oversample": "Oversampling",
    "undersample": "Undersampling",
}
Predictor = Callable[[Floats], Floats]
"""Gives each point's probability for every class."""

# Warning filters and thread limits belong to the whole process, so one fit at a time sets them.
_SOLVER = threading.Lock()


def fit(
    model: str, train: Sample, truth: Gaussians, remedy: str = "none", seed: int = 0
) -> Predictor:
    """Fit a model, with classes made equal first if the remedy is to weigh or resample them."""
    if model == "bayes":
        priors = train.counts if remedy == "none" else [1.0] * truth.classes
        return lambda points: truth.posterior(points, priors)
    if remedy in ("oversample", "undersample"):
        train = resampled(train, remedy, seed)
    weights = (train.counts.mean() / train.counts)[train.labels] if remedy == "weights" else None
    estimator = _estimator(model, truth.classes)
    if model in ("logistic", "network"):
        _solve(estimator, train, weights)
    else:
        estimator.fit(train.points, train.labels, sample_weight=weights)
    return estimator.predict_proba


def resampled(train: Sample, remedy: str, seed: int) -> Sample:
    """Equal classes, by repeating rows of the smaller ones or dropping rows of the larger."""
    rng = np.random.default_rng(seed)
    size = train.counts.max() if remedy == "oversample" else train.counts.min()
    members = (np.flatnonzero(train.labels == label) for label in range(len(train.counts)))
    return train.take(np.concatenate([np.resize(rng.permutation(rows), size) for rows in members]))


def _estimator(model: str, classes: int) -> Any:
    if model == "logistic":
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression()
    if model == "naive_bayes":
        from sklearn.naive_bayes import GaussianNB

        return GaussianNB()
    if model == "network":
        from sklearn.neural_network import MLPClassifier

        return MLPClassifier(
            solver="lbfgs", hidden_layer_sizes=(classes,), activation="logistic", random_state=42
        )
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(40, min_samples_leaf=3, max_leaf_nodes=128, random_state=42)


def _solve(estimator: Any, train: Sample, weights: Floats | None) -> None:
    """Fit on one thread, as more only slow a fit this small, and accept the last iteration."""
    from sklearn.exceptions import ConvergenceWarning

    with _SOLVER, _thread_pools().limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        estimator.fit(train.points, train.labels, sample_weight=weights)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


TARGETS = {"test": "The test set's priors", "equal": "Equal priors"}
MOST_ROWS = 100_000


@dataclass(frozen=True, kw_only=True)
class Setup:
    """All that decides an experiment. The last class is the positive one.

    The defaults are the classic experiment: 180 negatives and 20 positives, tested on 500 of each.
    """

    gaussians: Gaussians = field(default_factory=Gaussians)
    size: int = 200
    ratio: float = 9
    """How many training rows the first class has for each of the last."""
    test_size: int = 1000
    prevalence: float = 0.5
    """The last class's share of the test rows that belong to the first or the last."""
    model: str = "network"
    target: str = "test"
    """The priors that prior correction moves to."""
    seed: int = 42

    def __post_init__(self) -> None:
        require("The training size", self.size, 20, MOST_ROWS)
        require("The test size", self.test_size, 20, MOST_ROWS)
        require("The imbalance", self.ratio, 1, 1000)
        require("The test prevalence", self.prevalence, 0.001, 0.999)
        require("The seed", self.seed, 0, 2**32)
        _require_among("model", self.model, MODELS)
        _require_among("target", self.target, TARGETS)

    @property
    def classes(self) -> int:
        return self.gaussians.classes

    @property
    def train_counts(self) -> tuple[int, ...]:
        return class_counts(self.size, self.ratio, self.classes)

    @property
    def test_counts(self) -> tuple[int, ...]:
        return class_counts(self.test_size, 1 / self.prevalence - 1, self.classes)

    @property
    def target_prior(self) -> tuple[int, ...]:
        return self.test_counts if self.target == "test" else (1,) * self.classes

    def prior_under(self, remedy: str) -> float:
        """The last class's prior that a remedy's probabilities carry."""
        known = {"none": self.train_counts, "priors": self.target_prior}
        counts = known.get(remedy, (1,) * self.classes)
        return counts[-1] / sum(counts)


@dataclass(frozen=True)
class Marks:
    """How well a rule does. With more than two classes, F-beta and AUC are means over them."""

    accuracy: float
    balanced_accuracy: float
    f_beta: float
    auc: float

    @classmethod
    def of(cls, counts: Counts, auc: float, beta: float) -> Marks:
        """For a two-class matrix, or the best of each over an array of them."""
        keys = "accuracy", "balanced_accuracy", f_beta(beta).key
        accuracy, balanced, f = (float(np.max(counts[key])) for key in keys)
        return cls(accuracy, balanced, f, auc)


class Experiment:
    """A setup's rows, and its models, each fitted when it is first needed.

    >>> experiment = Trial(Setup(model="logistic"))
    >>> experiment.marks("priors").accuracy > experiment.marks("none").accuracy + 0.05
    True
    """

    def __init__(self, setup: Setup, train: Sample | None = None) -> None:
        self.setup = setup
        self.train = train or setup.gaussians.draw(setup.train_counts, (setup.seed, 0))
        self.test = setup.gaussians.draw(setup.test_counts, (setup.seed, 1))
        self._fitted: dict[str, Predictor] = {}
        self._cards: dict[tuple[str, Sample], Scorecard] = {}

    def predict(self, remedy: str, points: Floats) -> Floats:
        """Each point's probability for every class."""
        _require_among("remedy", remedy, REMEDIES)
        setup = self.setup
        if remedy == "priors":
            return self.correct(self.predict("none", points))
        if remedy not in self._fitted:
            self._fitted[remedy] = fit(setup.model, self.train, setup.gaussians, remedy, setup.seed)
        return self._fitted[remedy](points)

    def correct(self, proba: Floats) -> Floats:
        return adjust_priors(proba, self.train.counts, self.setup.target_prior)

    def scorecard(self, remedy: str, rows: Sample | None = None) -> Scorecard:
        """The probabilities for the test rows, or for others, beside their labels. It is kept."""
        rows = rows or self.test
        if (remedy, rows) not in self._cards:
            if remedy == "priors":
                proba = self.correct(self.scorecard("none", rows).proba)
            else:
                proba = self.predict(remedy, rows.points)
            self._cards[remedy, rows] = Scorecard(rows.labels, proba)
        return self._cards[remedy, rows]

    def marks(self, remedy: str, rows: Sample | None = None, beta: float = 1.0) -> Marks:
        return marks_of(self.scorecard(remedy, rows), beta)


shared_trial = lru_cache(maxsize=64)(Experiment)
"""An experiment follows from its setup alone, so a room that opens one link can share it."""


def curve_of(card: Scorecard) -> Curve:
    """The last class against the rest."""
    is_positive = card.labels == card.proba.shape[1] - 1
    return sweep_rows(is_positive, card.proba[:, -1].copy()).with_classes("positives", "negatives")


def marks_of(card: Scorecard, beta: float = 1.0) -> Marks:
    """At the usual cut: 0.5 with two classes, and with more the most probable one."""
    if card.proba.shape[1] > 2:
        f = card.macro(f_beta(beta).key)
        return Marks(card.accuracy, card.balanced_accuracy, f, card.macro_auc)
    curve = curve_of(card)
    return Marks.of(curve.at(0.5), curve.auc, beta)


def majority(experiment: Experiment, rows: Sample) -> Scorecard:
    """Always saying the class that was commonest in training."""
    answer: Floats = np.eye(experiment.setup.classes)[experiment.train.counts.argmax()]
    return Scorecard(rows.labels, np.tile(answer, (len(rows.labels), 1)))


def _require_among(name: str, value: str, options: dict[str, str]) -> None:
    if value not in options:
        raise InputError(f"There is no {name} {value!r}. Choose from {', '.join(options)}.")


_STEPS = 201
_DEVIATIONS = 4.5


@lru_cache(maxsize=256)
def best_possible(gaussians: Gaussians, counts: tuple[int, ...], beta: float = 1.0) -> Marks:
    """Each metric's own limit, for classes in these proportions.

    The best mean F-beta of more than two classes has no known rule, and is NaN.

    >>> round(best_possible(Gaussians(), (500, 500)).accuracy, 4)  # Φ(1)
    0.8413
    """
    priors = np.array(counts) / sum(counts)
    if gaussians.classes == 2:
        recall, fpr = ideal_roc(gaussians)
        tp, fp = priors[1] * recall, priors[0] * fpr
        return Marks.of(Counts(tp, fp, priors[1] - tp, priors[0] - fp), _area(recall, fpr), beta)
    masses = _masses(gaussians)
    joint = masses * priors
    areas = [_area(*_roc(own, np.delete(joint, k, 1).sum(1))) for k, own in enumerate(joint.T)]
    balanced = masses.max(axis=1).sum() / gaussians.classes
    return Marks(float(joint.max(axis=1).sum()), float(balanced), math.nan, float(np.mean(areas)))


def ideal_roc(gaussians: Gaussians) -> tuple[Floats, Floats]:
    """Recall and FPR of the Bayes rule for two classes, from flagging nothing to everything."""
    from scipy.special import ndtr

    first, second = gaussians.factors
    if not np.array_equal(first, second):
        return _roc(*_masses(gaussians).T[::-1])
    # With one covariance the rule cuts a line on which the classes are unit normals this far apart.
    distance = np.linalg.norm(np.linalg.solve(first, gaussians.means[1] - gaussians.means[0]))
    cuts = np.concatenate([[np.inf], (distance / 2 + 6) * np.linspace(1, -1, 4001), [-np.inf]])
    fpr, recall = gaussians.mixing @ ndtr([-distance / 2 - cuts, distance / 2 - cuts])
    return recall, fpr


def _masses(gaussians: Gaussians) -> Floats:
    """Each class's share in each cell of a fine grid."""
    densities = gaussians.densities(
        lattice(gaussians.reach(_DEVIATIONS) * np.linspace(-1, 1, _STEPS))
    )
    return densities / densities.sum(axis=0)


def _roc(positives: Floats, negatives: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(negatives / positives)
    recall, fpr = (running_total(mass[order]) / mass.sum() for mass in (positives, negatives))
    return recall, fpr


def _area(recall: Floats, fpr: Floats) -> float:
    return float(np.trapezoid(recall, fpr))


_GRID_STEPS = 101
_GRID_DEVIATIONS = 3.2
_MOST_SHOWN = 1200
_LEAST_SHOWN = 120


@dataclass(frozen=True, eq=False)
class Terrain:
    axis: Floats
    """The grid's coordinates, the same across and up."""
    proba: Floats
    """The probabilities under the chosen remedy, shaped (y, x, classes)."""
    default: Floats
    """A boundary: points shaped (n, 2), with a row of NaN between its pieces."""
    corrected: Floats
    optimal: Floats


def terrain(experiment: Experiment, remedy: str) -> Terrain:
    gaussians = experiment.setup.gaussians
    # Whole units, so that small changes move the points and not the frame.
    axis = np.ceil(gaussians.reach(_GRID_DEVIATIONS) - 0.25) * np.linspace(-1, 1, _GRID_STEPS)
    points, shape = lattice(axis), (_GRID_STEPS, _GRID_STEPS, -1)
    default = experiment.predict("none", points)
    known = {"none": default, "priors": experiment.correct(default)}
    chosen = known[remedy] if remedy in known else experiment.predict(remedy, points)
    ideal = gaussians.posterior(points, experiment.setup.target_prior)
    lines = (boundary(axis, proba.reshape(shape)) for proba in (*known.values(), ideal))
    return Terrain(axis, chosen.reshape(shape), *lines)


def boundary(axis: Floats, proba: Floats) -> Floats:
    """Where the most probable class changes. Each class draws its border with the later ones."""
    from contourpy import contour_generator

    logs, winner = np.log(np.maximum(proba, 1e-6)), proba.argmax(axis=2)
    pieces = [np.empty((0, 2))]
    for label in range(proba.shape[2] - 1):
        lead = np.ma.array(
            logs[..., label] - logs[..., label + 1 :].max(axis=2), mask=winner < label
        )
        for line in contour_generator(axis, axis, lead).lines(0):
            pieces += [np.asarray(line), np.full((1, 2), np.nan)]
    return np.concatenate(pieces)


def shown_rows(sample: Sample) -> Ints:
    """A readable number of rows, in proportion, except that a rare class is not thinned away."""
    counts = sample.counts
    kept = np.minimum(counts, np.maximum(_LEAST_SHOWN, counts * _MOST_SHOWN // counts.sum()))
    return np.concatenate([np.flatnonzero(sample.labels == k)[:n] for k, n in enumerate(kept)])
