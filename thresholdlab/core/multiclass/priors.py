"""Moving a classifier's probabilities from the priors it was trained with to those in use."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, as_share
from thresholdlab.core.errors import InputError
from thresholdlab.core.multiclass.scorecard import as_probabilities, class_names, positions

EQUAL, EM = "equal", "em"

_EM_TOLERANCE = 1e-10
_EM_ROUNDS = 500


def adjust_priors(
    proba: ArrayLike,
    train_prior: Any,
    target_prior: Any = None,
    *,
    classes: Sequence[Any] | None = None,
    logits: bool = False,
) -> Floats:
    """Divide each class's probability by its training prior and multiply by its target prior.

    `proba` has a row a case and a column a class, and the rows that come back sum to 1. Priors are
    counts or shares: in the order of the columns, or by name, as a dict or `value_counts()`. The
    names are `classes`, or a frame's columns, or 0, 1, 2... The target is equal priors by default,
    and "em" estimates it from `proba`.

    >>> adjust_priors([[0.2, 0.2, 0.6]], [100, 400, 500]).round(3).tolist()
    [[0.541, 0.135, 0.324]]

    With two classes, the positive class's probabilities and its shares are enough:

    >>> adjust_priors([0.1, 0.5], 0.1).round(3).tolist()
    [0.5, 0.9]
    """
    values, names, kept = _as_rows(proba, train_prior, classes, logits)
    train = training_prior(train_prior, names)
    adjusted = values * (target_for(target_prior, values, train, names) / train)
    totals = np.einsum("ij->i", adjusted)
    if not totals.all():
        raise InputError(
            f"Row {totals.argmin()} (from 0) gives a chance only to classes whose target prior is "
            "0. Give those classes a prior above 0."
        )
    adjusted /= totals[:, None]
    return adjusted[kept]


def estimate_priors(
    proba: ArrayLike,
    train_prior: Any,
    *,
    classes: Sequence[Any] | None = None,
    logits: bool = False,
) -> Floats:
    """Each class's share of these unlabelled rows, by EM (Saerens et al. 2002).

    The estimate is as good as the probabilities were calibrated under the training priors.

    >>> estimate_priors([[0.8, 0.2]] * 7 + [[0.2, 0.8]] * 13, [1, 1]).round(3).tolist()
    [0.25, 0.75]
    """
    values, names, _ = _as_rows(proba, train_prior, classes, logits)
    return _most_likely_prior(values, training_prior(train_prior, names))


def training_prior(prior: Any, classes: Sequence[str]) -> Floats:
    """Counts or shares as shares in the order of `classes`. None may be 0, as they divide."""
    shares = _as_shares(prior, classes, "training prior")
    if shares.min() < 1e-300:
        raise InputError(
            f"The training prior of class {classes[int(shares.argmin())]!r} is 0, and a "
            "probability cannot be divided by 0. Give the count that the model was trained on."
        )
    return shares


def target_for(prior: Any, proba: Floats, train: Floats, classes: Sequence[str]) -> Floats:
    """The target as shares: equal, estimated from checked probabilities, or as given."""
    if prior is None or isinstance(prior, str):
        if prior == EM:
            return _most_likely_prior(proba, train)
        if prior in (None, EQUAL):
            return np.full(len(classes), 1 / len(classes))
        raise InputError(f"The target prior must be {EQUAL!r}, {EM!r} or numbers, not {prior!r}.")
    return _as_shares(prior, classes, "target prior")


def _as_rows(
    proba: Any, train_prior: Any, classes: Sequence[Any] | None, logits: bool
) -> tuple[Floats, tuple[str, ...], Any]:
    """The checked matrix, its classes, and the index that gives a result the caller's shape."""
    values = as_probabilities(proba, logits=logits, row_of=_size(train_prior))
    kept: Any = slice(None)
    if np.ndim(proba) == 1 and np.isscalar(train_prior):
        kept = np.s_[:, 1]
    elif np.ndim(proba) == 1 and len(values) < np.size(proba):
        kept = 0
    return values, class_names(proba, values.shape[1], classes), kept


def _size(prior: Any) -> int | None:
    return len(prior) if hasattr(prior, "__len__") else None


def _as_shares(prior: Any, classes: Sequence[str], name: str) -> Floats:
    if hasattr(prior, "keys"):
        prior = _in_order(dict(prior), classes, name)
    try:
        sizes = np.asarray(prior, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"The {name}s must be counts or shares, not {prior!r}.") from None
    if sizes.ndim == 0 and len(classes) == 2:
        share = as_share(float(sizes), f"A single {name}, the share of class {classes[1]!r},")
        sizes = np.array([1 - share, share])
    if sizes.shape != (len(classes),):
        raise InputError(f"Give a {name} for each of the {len(classes)} classes, not {sizes.size}.")
    for label, size in zip(classes, sizes, strict=True):
        if not 0 <= size < np.inf:
            raise InputError(
                f"The {name} of class {label!r} must be a count or a share, but it is {size:g}."
            )
    if not sizes.any():
        raise InputError(f"Every {name} is 0.")
    sizes = np.ldexp(sizes, -np.frexp(sizes.max())[1])  # exact, and the sum cannot overflow
    return sizes / sizes.sum()


def _in_order(by_name: dict[Any, Any], classes: Sequence[str], name: str) -> list[Any]:
    found = dict(zip(positions(list(by_name), classes, f"A {name}"), by_name.values(), strict=True))
    if len(found) < len(by_name):
        raise InputError(f"A class is given two {name}s.")
    for position, label in enumerate(classes):
        if position not in found:
            raise InputError(f"There is no {name} for class {label!r}.")
    return [found[position] for position in range(len(classes))]


def _most_likely_prior(proba: Floats, train: Floats) -> Floats:
    """EM with squared extrapolation (Varadhan and Roland 2008), as plain EM can take 10⁴ steps."""
    ratios = proba / train

    def step(prior: Floats) -> tuple[Floats, float]:
        """The mean of the rows adjusted to a prior, and that prior's log-likelihood."""
        totals = ratios @ prior
        return prior * ((1 / totals) @ ratios) / len(ratios), float(np.log(totals).mean())

    prior = train
    for _ in range(_EM_ROUNDS):
        first, _ = step(prior)
        second, to_beat = step(first)
        change, bend = first - prior, second - 2 * first + prior
        if np.abs(change).max() < _EM_TOLERANCE:
            break
        stride = math.hypot(*change) / max(math.hypot(*bend), 1e-14)
        start, prior = prior, second
        while stride > 1:
            # A share that reached 0 could never grow again.
            leap = np.maximum(start + 2 * stride * change + stride**2 * bend, second / 10)
            landing, likelihood = step(leap / leap.sum())
            if likelihood >= to_beat:
                prior = landing
                break
            stride /= 4
    return prior / prior.sum()
