"""Out-of-fold scores from a scikit-learn estimator."""

from __future__ import annotations

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, Ints, Numbers, as_vector
from thresholdlab.core.classes import split_classes
from thresholdlab.core.errors import InputError
from thresholdlab.core.text import listed, quoted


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
    labels = as_vector(y_true, "y_true")
    is_positive, _, _ = split_classes(labels, pos_label, length=np.shape(features)[0])
    fewest = min(int(is_positive.sum()), int((~is_positive).sum()))
    if isinstance(cv, int) and not 2 <= cv <= fewest:
        raise InputError(f"cv must be from 2 to the smaller class's size, {fewest}, but is {cv}.")
    splits = splits_of(cv, features, labels, groups, seed)
    rows = np.concatenate([split.test for split in splits])
    if not np.array_equal(np.sort(rows), np.arange(len(labels))):
        raise InputError("To score every row, cv must hold each out exactly once.")
    models = fitted_on(splits, estimator, features, labels)
    scores = held_out_scores(models, splits, features, labels[is_positive.argmax()])
    return scores[np.argsort(rows)]


class TrainTest(NamedTuple):
    train: Ints
    test: Ints


def splits_of(cv: Any, features: Any, labels: Numbers, groups: Any, seed: Any) -> list[TrainTest]:
    """A number is of folds, and a share is held out. Groups stay whole, and classes stratify."""
    from sklearn import model_selection as folds

    if isinstance(cv, Integral):
        if labels.ndim == 1:
            kind = folds.StratifiedKFold if groups is None else folds.StratifiedGroupKFold
        else:
            kind = folds.KFold if groups is None else folds.GroupKFold
        cv = kind(cv, shuffle=True, random_state=seed)
    elif isinstance(cv, float):
        kind = folds.StratifiedShuffleSplit if labels.ndim == 1 else folds.ShuffleSplit
        kind = kind if groups is None else folds.GroupShuffleSplit
        cv = kind(1, test_size=cv, random_state=seed)
    return [
        TrainTest(*map(np.asarray, pair))
        for pair in folds.check_cv(cv).split(features, labels, groups)
    ]


def fitted_on(
    splits: list[TrainTest], estimator: Any, features: Any, labels: Numbers, **options: Any
) -> list[Any]:
    """A copy of the estimator for each split. The options are `cross_validate`'s."""
    from sklearn.model_selection import cross_validate

    return cross_validate(
        estimator,
        features,
        labels,
        cv=splits,
        scoring=_unscored,
        return_estimator=True,
        error_score="raise",
        **options,
    )["estimator"]


def held_out_scores(
    models: list[Any], splits: list[TrainTest], features: Any, positive: Any
) -> Floats:
    """Each model's scores for its own test rows, end to end."""
    from sklearn.utils import _safe_indexing, get_tags, indexable

    [features] = indexable(features)
    scores = []
    for model, split in zip(models, splits, strict=True):
        rows = _safe_indexing(features, split.test)
        if get_tags(model).input_tags.pairwise:
            rows = _safe_indexing(rows, split.train, axis=1)
        scores.append(model_scores(model, rows, positive))
    return np.concatenate(scores)


def model_scores(model: Any, features: Any, positive: Any) -> Floats:
    """A fitted model's scores for the positive class or, if that is None, a column a label."""
    scores = getattr(model, _response_method(model))(features)
    if isinstance(scores, list):
        # A label that training never saw has only the column of its absence.
        seen = zip(scores, model.classes_, strict=True)
        return np.column_stack([each[:, classes == 1].sum(axis=1) for each, classes in seen])
    if positive is None:
        return np.asarray(scores)
    is_positive = np.asarray(model.classes_) == positive
    if len(is_positive) != 2 or not is_positive.any():
        raise InputError(
            f"The model was fitted on the classes {listed(model.classes_)}, but needs "
            f"{quoted(positive)} and one other. Use folds whose training rows have both."
        )
    if scores.ndim == 2:
        return scores[:, is_positive.argmax()]
    return scores if is_positive[1] else -scores  # a single score speaks for the second class


def _response_method(estimator: Any) -> str:
    for method in ("predict_proba", "decision_function"):
        if hasattr(estimator, method):
            return method
    raise InputError("The estimator needs predict_proba or decision_function to give scores.")


def _unscored(*_: Any) -> float:
    return 0.0
