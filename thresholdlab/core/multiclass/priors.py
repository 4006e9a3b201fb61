"""Moving a classifier's probabilities from the priors it was trained with to those in use."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Floats, as_share
from thresholdlab.core.classes import class_keys, class_positions, without_affixes
from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.multiclass.adjustment import BEST, as_strength, class_weights, strength_path
from thresholdlab.core.multiclass.scorecard import (
    as_probabilities,
    class_names,
    label_positions,
    likeliest,
)
from thresholdlab.core.numbers import typed_number
from thresholdlab.core.text import listed, quoted

EQUAL, EM = "equal", "em"

_SEPARATORS = (r"[;\n]", ",", r",\s+", r",?\s+", ":")
_EM_TOLERANCE = 1e-10
_EM_ROUNDS = 500


def adjust_priors(
    proba: ArrayLike,
    train_prior: Any,
    target_prior: Any = None,
    *,
    strength: float | str = 1.0,
    y_true: ArrayLike | None = None,
    classes: Sequence[Any] | None = None,
    logits: bool = False,
) -> Floats:
    """Divide each class's probability by its training prior and multiply by its target prior.

    Parameters
    ----------
    proba : array-like or data frame
        A row a case and a column a class. With two classes, the positive class's column is enough.
    train_prior : sequence, dict, Series or float
        The classes' counts or shares in training, in the order of the columns or by name. With two
        classes, the positive class's share is enough.
    target_prior : as `train_prior`, "equal" or "em", optional
        The classes' shares in use. They are equal by default, and "em" estimates them from `proba`.
    strength : float or "best", default 1
        The power to which the ratio of the priors is raised: 0 changes nothing, and above 1 the
        rare classes gain more. "best" is the one from 0 to 3 with the highest balanced accuracy.
    y_true : array-like, optional
        The true classes, which "best" needs. Its result on these same rows is optimistic.
    classes : sequence, optional
        The columns' classes. By default a frame's column names, or 0, 1, 2 and so on.
    logits : bool, default False
        Whether `proba` holds logits, which a softmax then makes probabilities.

    Returns
    -------
    numpy.ndarray
        Rows that sum to 1 or, for one column and one share, the positive class's probabilities.

    Examples
    --------
    >>> adjust_priors([[0.2, 0.2, 0.6]], [100, 400, 500]).round(3).tolist()
    [[0.541, 0.135, 0.324]]
    >>> adjust_priors([0.1, 0.5], 0.1).round(3).tolist()
    [0.5, 0.9]
    >>> adjust_priors([0.1, 0.5], 0.1, strength=0.5).round(3).tolist()
    [0.25, 0.75]
    """
    values, names, kept = _as_rows(proba, train_prior, classes, logits)
    train = training_prior(train_prior, names)
    target = target_for(target_prior, values, train, names)
    if strength == BEST:
        labels = None if y_true is None else label_positions(y_true, names, len(values))
        strength = strength_path(values, labels, train, target).best()
    return reweighted(values, class_weights(train, target, as_strength(strength)))[kept]


def reweighted(proba: Floats, weights: Floats) -> Floats:
    """Checked probabilities times their classes' weights, rescaled to sum to 1."""
    adjusted = proba * weights
    totals = np.einsum("ij->i", adjusted)
    if not totals.all():
        raise InputError(
            f"Row {totals.argmin()} (from 0) has probability only in classes whose target prior "
            "is 0. Give those classes a prior above 0."
        )
    top = likeliest(adjusted)
    adjusted /= totals[:, None]
    # Dividing can round two products to a tie, which would go to the earlier class.
    tied = np.flatnonzero(likeliest(adjusted) != top)
    adjusted[tied, top[tied]] = np.nextafter(adjusted[tied, top[tied]], 1)
    return adjusted


def estimate_priors(
    proba: ArrayLike,
    train_prior: Any,
    *,
    classes: Sequence[Any] | None = None,
    logits: bool = False,
) -> Floats:
    """Estimate each class's share of unlabelled rows, by EM (Saerens et al. 2002).

    The estimate is as good as the probabilities were calibrated under the training priors.

    Parameters
    ----------
    proba : array-like or data frame
        A row a case and a column a class.
    train_prior : sequence, dict, Series or float
        The classes' counts or shares in training, in the order of the columns or by name.
    classes : sequence, optional
        The columns' classes. By default a frame's column names, or 0, 1, 2 and so on.
    logits : bool, default False
        Whether `proba` holds logits, which a softmax then makes probabilities.

    Returns
    -------
    numpy.ndarray
        A share for each column. They sum to 1.

    Examples
    --------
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
    keyword = prior.casefold() if isinstance(prior, str) else None
    if keyword == EM:
        return _most_likely_prior(proba, train)
    if prior is None or keyword == EQUAL:
        return np.full(len(classes), 1 / len(classes))
    if keyword and keyword.isalpha():
        raise InputError(f"The target prior must be {EQUAL!r}, {EM!r} or numbers, not {prior!r}.")
    return _as_shares(prior, classes, "target prior")


def in_class_order(
    sizes: Collection[tuple[Any, Any]],
    classes: Sequence[str],
    name: str,
    missing: int | None = None,
) -> list[Any]:
    """Sizes by class name as a list. A class that is not named gets `missing`, or is refused."""
    positions = class_positions([label for label, _ in sizes], classes, f"A {name}")
    found = {position: size for position, (_, size) in zip(positions, sizes, strict=True)}
    if len(found) < len(sizes):
        repeated = classes[max(positions, key=positions.count)]
        raise InputError(f"There are two {name}s for class {quoted(repeated)}.")
    ordered = [found.get(position, missing) for position in range(len(classes))]
    if None in ordered:
        raise InputError(f"There is no {name} for class {quoted(classes[ordered.index(None)])}.")
    return ordered


def _read_priors(text: str, classes: Sequence[str], name: str) -> list[float]:
    """Counts or shares as people type them: `10%, 90%`, `1:9` or `dog=9 cat=1`."""
    for label in sorted(classes, key=len, reverse=True) if "=" not in text else ():
        if not label.isdigit() or "," in text:  # 1:9 is a ratio
            text = re.sub(
                rf"""(?i)(?<![^\s,;{{])["']?({re.escape(label)})["']?\s*:\s*""", r"\1=", text
            )
    for separator in _SEPARATORS:
        parts = [
            part.strip() for part in re.split(separator, text.strip(" [](){}")) if part.strip()
        ]
        if len(parts) == len(classes):
            break
    else:
        raise InputError(
            f"Give {len(classes):,} counts or shares with commas between them, one each for "
            f"{listed(classes)}, in that order or as name=number."
        )
    option = "train_prior" if name == "training prior" else "target_prior"
    if separator == "," and re.search(r"\d,\d", text) and re.search(r",\s", text):
        question = (
            f"Some commas in {quoted(text)} could be inside a number, which would leave fewer than "
            f"{len(classes)} {name}s. Correct them, or say that every comma parts two classes."
        )
        raise AmbiguousInputError(question, option, [", ".join(parts)])
    labels, _, texts = zip(*(part.rpartition("=") for part in parts), strict=True)
    if (meant := _in_one_unit([each.strip() for each in texts])) is not None:
        choices = [
            "; ".join(
                f"{label}={size}".removeprefix("=")
                for label, size in zip(labels, sizes, strict=True)
            )
            for sizes in meant
        ]
        question = f"The {name}s {quoted(text)} are not all written alike. Which are meant?"
        raise AmbiguousInputError(question, option, choices)
    if all("=" in part for part in parts):
        parts = in_class_order(list(zip(map(str.strip, labels), texts, strict=True)), classes, name)
    return [_typed_size(part) for part in parts]


def _in_one_unit(texts: list[str]) -> list[list[str]] | None:
    """The readings of sizes that mix units, as `78%, 19%, 3` and `1.200, 300` may."""
    sizes = [_typed_size(text) for text in texts]
    percentages = ["%" in text for text in texts]
    if math.isclose(sum(sizes), 1, abs_tol=0.02):
        return None
    if any(percentages) and any(size and not p for size, p in zip(sizes, percentages, strict=True)):
        return [
            [
                f"{100 * size:.12g}%" if "%" in text or size < 1 else f"{text}%"
                for text, size in zip(texts, sizes, strict=True)
            ]
        ]
    grouped = [bool(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text)) for text in texts]
    if any(grouped) and any(text.isdecimal() and int(text) >= 10 for text in texts):
        pairs = list(zip(texts, grouped, strict=True))
        return [
            [text.replace(".", "") if is_grouped else text for text, is_grouped in pairs],
            [text + "0" * is_grouped for text, is_grouped in pairs],
        ]
    return None


def _typed_size(text: str) -> float:
    if (size := typed_number(text)) is None:
        raise InputError(f"{quoted(text)} is not a count or a share, such as 1200, 0.4 or 40%.")
    return size


def _as_rows(
    proba: Any, train_prior: Any, classes: Sequence[Any] | None, logits: bool
) -> tuple[Floats, tuple[str, ...], Any]:
    """The checked matrix, its classes, and the index that gives a result the caller's shape."""
    has_sizes = isinstance(train_prior, Sized) and not isinstance(train_prior, str)
    values = as_probabilities(proba, logits=logits, row_of=len(train_prior) if has_sizes else None)
    kept: Any = slice(None)
    if np.ndim(proba) == 1 and not has_sizes:
        kept = np.s_[:, 1]
    elif np.ndim(proba) == 1 and len(values) < np.size(proba):
        kept = 0
    return values, class_names(proba, values.shape[1], classes), kept


def _as_shares(prior: Any, classes: Sequence[str], name: str) -> Floats:
    if isinstance(prior, str):
        prior = _read_priors(prior, classes, name)
    elif hasattr(prior, "keys"):
        prior = in_class_order(dict(prior).items(), classes, name)
    try:
        sizes = np.asarray(prior, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"The {name}s must be counts or shares, not {prior!r}.") from None
    if sizes.ndim == 0 and len(classes) == 2:
        positive = 0 if class_keys(without_affixes(list(classes))).get("yes") == 0 else 1
        share = as_share(
            float(sizes), f"A single {name}, the share of class {classes[positive]!r},"
        )
        sizes = np.where(np.arange(2) == positive, share, 1 - share)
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
        change, curvature = first - prior, second - 2 * first + prior
        if np.abs(change).max() < _EM_TOLERANCE:
            break
        length = math.hypot(*change) / max(math.hypot(*curvature), 1e-14)
        start, prior = prior, second
        while length > 1:
            # A share that reached 0 could never grow again.
            trial = np.maximum(start + 2 * length * change + length**2 * curvature, second / 10)
            stepped, likelihood = step(trial / trial.sum())
            if likelihood >= to_beat:
                prior = stepped
                break
            length /= 4
    return prior / prior.sum()
