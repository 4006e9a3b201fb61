"""`ThresholdClassifier` beside scikit-learn's `TunedThresholdClassifierCV`, on real data."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from sklearn import datasets
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    StratifiedKFold,
    StratifiedShuffleSplit,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import thresholdlab as tl
from benchmarks.timing import Result, duration, show, side_by_side

SPLITS = 20
MODEL = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))


def tasks() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    cancer, diabetes = datasets.load_breast_cancer(), datasets.load_diabetes()
    digits, wine = datasets.load_digits(), datasets.load_wine()
    return {
        "breast cancer": (cancer.data, cancer.target == 0),
        "diabetes": (diabetes.data, diabetes.target > np.quantile(diabetes.target, 0.8)),
        "digit 8": (digits.data, digits.target == 8),
        "digit 9": (digits.data, digits.target == 9),
        "wine 1": (wine.data, wine.target == 1),
    }


def held_out(goal: str) -> Result:
    """Both tune on the same folds of one half, and are scored on the other half."""
    means, differences = {}, []
    folds, score = StratifiedKFold(5, shuffle=True, random_state=0), get_scorer(goal)
    rivals = (
        tl.ThresholdClassifier(MODEL, optimize=goal, cv=folds),
        TunedThresholdClassifierCV(MODEL, scoring=goal, cv=folds),
    )
    for name, (features, is_positive) in tasks().items():
        y = is_positive.astype(int)
        halves = StratifiedShuffleSplit(SPLITS, test_size=0.5, random_state=0).split(features, y)
        values = [
            [score(each.fit(features[train], y[train]), features[test], y[test]) for each in rivals]
            for train, test in halves
        ]
        means[name] = np.mean(values, axis=0)
        differences += [ours - theirs for ours, theirs in values]
    detail = "; ".join(f"{name} {a:.3f} against {b:.3f}" for name, (a, b) in means.items())
    job = f"Held-out {tl.metric(goal).label}, ours less scikit-learn's"
    return Result(job, 100 * float(np.mean(differences)), "points", detail=detail)


def choosing(size: int) -> Result:
    """Around a model that is already fitted, so that only scoring and choosing are timed."""
    features, y = datasets.make_classification(size, 5, weights=[0.9], random_state=0)
    fitted = LogisticRegression().fit(features, y)
    ours = tl.ThresholdClassifier(FrozenEstimator(fitted), optimize="f1")
    theirs = TunedThresholdClassifierCV(fitted, scoring="f1", cv="prefit", refit=False)
    mine, peer = side_by_side(
        lambda: ours.fit(features, y), lambda: theirs.fit(features, y), repeats=3
    )
    detail = f"{duration(mine)} against {duration(peer)}"
    return Result(f"The choosing step, {size:,} rows", peer / mine, "×", detail=detail)


def results() -> Iterator[Result]:
    with threadpool_limits(1):
        yield from map(held_out, ("f1", "balanced_accuracy"))
    yield from map(choosing, (1_000, 100_000))


if __name__ == "__main__":
    show(results())
