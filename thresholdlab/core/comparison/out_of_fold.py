"""Honest scores from a scikit-learn estimator."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, as_vector
from thresholdlab.core.errors import InputError
from thresholdlab.core.labels import split_classes


def out_of_fold(
    estimator: Any,
    features: Any,
    y_true: ArrayLike,
    *,
    pos_label: Any = None,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    seed: int = 0,
) -> Floats:
    """Each row's score for the positive class, from a copy of the estimator that never saw it.

    The score is `predict_proba`, or failing that `decision_function`. `cv` is a number of shuffled,
    stratified folds, which keep `groups` together, or any scikit-learn splitter.
    """
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, cross_val_predict

    labels = as_vector(y_true, "y_true")
    is_positive, _, _ = split_classes(labels, pos_label, length=np.shape(features)[0])
    if isinstance(cv, int):
        fewest = min(int(is_positive.sum()), int((~is_positive).sum()))
        if not 2 <= cv <= fewest:
            raise InputError(
                f"cv must be from 2 to the smaller class's size, {fewest}, but is {cv}."
            )
        splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
        cv = splitter(cv, shuffle=True, random_state=seed)
    method = next(
        (m for m in ("predict_proba", "decision_function") if hasattr(estimator, m)), None
    )
    if method is None:
        raise InputError(
            "The estimator gives no scores: it needs predict_proba or decision_function."
        )
    scores = cross_val_predict(estimator, features, labels, groups=groups, cv=cv, method=method)
    # scikit-learn orders the classes by sorting them, and a single score speaks for the second.
    is_second = labels[is_positive.argmax()] > labels[is_positive.argmin()]
    if scores.ndim == 2:
        return scores[:, int(is_second)]
    return scores if is_second else -scores
