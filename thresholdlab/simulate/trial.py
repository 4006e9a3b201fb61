"""One experiment: draw training and test rows, fit a model, and score it."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.core.curve.curve import Curve, sweep_rows
from thresholdlab.core.curve.metrics import Counts, f_beta
from thresholdlab.core.errors import require_among
from thresholdlab.core.multiclass.priors import adjust_priors
from thresholdlab.core.multiclass.scorecard import Scorecard
from thresholdlab.simulate.gaussians import Gaussians, Sample, class_counts, require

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
        require_among("The model", self.model, MODELS)
        require_among("The target", self.target, TARGETS)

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

    >>> experiment = Experiment(Setup(model="logistic"))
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
        require_among("The remedy", remedy, REMEDIES)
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


shared_experiment = lru_cache(maxsize=64)(Experiment)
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
