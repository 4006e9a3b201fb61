"""Adjusting and scoring a million rows of ten classes, beside NumPy and scikit-learn's metrics."""

from __future__ import annotations

import numpy as np
from scipy.special import softmax
from sklearn import metrics

import thresholdlab as tl
from benchmarks.timing import Result, duration, show, side_by_side

ROWS, CLASSES = 1_000_000, 10


def run() -> list[Result]:
    rng = np.random.default_rng(0)
    counts = np.geomspace(5000, 50, CLASSES).round()
    labels = rng.integers(CLASSES, size=ROWS)
    features = rng.normal(size=(ROWS, CLASSES)) + 2 * np.eye(CLASSES)[labels]
    proba = softmax(2 * features + np.log(counts), axis=1)
    answers = {}

    def ours() -> None:
        card = tl.scorecard(labels, tl.adjust_priors(proba, counts))
        means = card.accuracy, card.balanced_accuracy, card.macro_f1, card.macro_auc
        answers["ours"] = [*card.matrix.ravel(), *card.recall, *means]

    def theirs() -> None:
        adjusted = proba / counts
        adjusted /= adjusted.sum(axis=1, keepdims=True)
        predicted = adjusted.argmax(axis=1)
        answers["theirs"] = [
            *metrics.confusion_matrix(labels, predicted).ravel(),
            *metrics.recall_score(labels, predicted, average=None),
            metrics.accuracy_score(labels, predicted),
            metrics.balanced_accuracy_score(labels, predicted),
            metrics.f1_score(labels, predicted, average="macro"),
            metrics.roc_auc_score(labels, adjusted, multi_class="ovr"),
        ]

    fast, slow, em = side_by_side(
        ours, theirs, lambda: tl.estimate_priors(proba, counts), repeats=3
    )
    np.testing.assert_allclose(answers["ours"], answers["theirs"], rtol=1e-9)
    path, once = side_by_side(
        lambda: tl.adjust_priors(proba, counts, strength="best", y_true=labels),
        lambda: metrics.balanced_accuracy_score(labels, (proba / counts).argmax(axis=1)),
        repeats=3,
    )
    return [
        Result(
            "Adjust and score 1M rows of 10 classes, against NumPy and scikit-learn",
            slow / fast,
            "×",
            detail=f"{duration(fast)} against {duration(slow)}",
        ),
        Result("Estimate the priors of 1M rows of 10 classes by EM", em, "s"),
        Result(
            "Find the best of 151 strengths for 1M rows of 10 classes",
            path,
            "s",
            detail=f"scikit-learn scores one in {duration(once)}",
        ),
    ]


if __name__ == "__main__":
    show(run())
