"""The lab's models, and the remedies for imbalance."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats
from thresholdlab.simulate.gaussians import Gaussians, Sample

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
