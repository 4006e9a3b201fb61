"""Out-of-fold scores from a scikit-learn estimator."""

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

    Parameters
    ----------
    estimator : scikit-learn classifier
        Its `predict_proba` gives the score, or failing that its `decision_function`.
    features : array-like
        What the estimator is fitted on, a row a case.
    y_true : array-like
        The labels, of two classes.
    pos_label : optional
        The positive class. By default the conventional one (1, true, yes), or else the rarer.
    cv : int or splitter, default 5
        A number of shuffled, stratified folds, or any scikit-learn splitter.
    groups : array-like, optional
        Rows with the same value stay in the same fold.
    seed : int, default 0
        For the shuffle.

    Returns
    -------
    numpy.ndarray
        A score for each row, in the rows' order.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> out_of_fold(DecisionTreeClassifier(), [[1], [2], [8], [9]], [0, 0, 1, 1], cv=2).tolist()
    [0.0, 0.0, 1.0, 1.0]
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
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    if not hasattr(estimator, method):
        raise InputError("The estimator needs predict_proba or decision_function to give scores.")
    scores = cross_val_predict(estimator, features, labels, groups=groups, cv=cv, method=method)
    # scikit-learn orders the classes by sorting them, and a single score speaks for the second.
    is_second = labels[is_positive.argmax()] > labels[is_positive.argmin()]
    if scores.ndim == 2:
        return scores[:, int(is_second)]
    return scores if is_second else -scores
