"""Turning what callers pass (lists, NumPy, pandas, Polars) into checked arrays."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thresholdlab.core.errors import InputError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Numbers = NDArray[Any]

_LARGEST_EXACT_INTEGER = 2**53

PROBABILITY_SLACK = 1e-3
"""How far outside 0 to 1 a model's rounding can take a probability."""


def as_vector(values: ArrayLike, name: str, length: int | None = None) -> NDArray[Any]:
    """One value a row. A single-column table counts as a vector."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values. Leave those rows out first.")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must hold one value a row: {error}") from None
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        array = np.asarray(values, dtype=object)  # Or a NaN among words would become "nan".
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        hint = " Pass one column, such as proba[:, 1]." if array.ndim == 2 else ""
        raise InputError(f"{name} must hold one value a row, but its shape is {array.shape}.{hint}")
    if length is not None and len(array) != length:
        raise InputError(f"{name} has {len(array):,} values for {length:,} rows.")
    if len(array) == 0:
        raise InputError(f"{name} is empty.")
    return array


def as_numbers(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    """Finite floats. Narrow floats keep their type, on which a safe threshold depends."""
    array = as_vector(values, name, length)
    if array.dtype.kind in "iu":
        too_large = (array > _LARGEST_EXACT_INTEGER) | (array < -_LARGEST_EXACT_INTEGER)
        refuse_rows(too_large, array, name, "is too large to be held exactly")
    if array.dtype.kind not in "fiubOUST":
        raise InputError(f"{name} must be real numbers, but its type is {array.dtype}.")
    if array.dtype.kind != "f" or array.dtype.itemsize > 8:
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError):
            refuse_rows(np.array([not _is_number(v) for v in array]), array, name, "is no number")
            raise
    finite = np.isfinite(array)
    if not finite.all():
        refuse_rows(~finite, array, name, "is not a finite number")
    return array


def as_weights(values: ArrayLike, name: str, length: int) -> Floats:
    weights = as_numbers(values, name, length).astype(np.float64, copy=False)
    refuse_rows(weights < 0, weights, name, "is negative")
    return weights


def as_counts(values: ArrayLike, name: str, length: int) -> Ints:
    counts = as_weights(values, name, length)
    refuse_rows(counts != np.floor(counts), counts, name, "is not a whole number")
    if counts.sum() > _LARGEST_EXACT_INTEGER:
        raise InputError(f"{name} adds up to more cases than can be counted exactly.")
    return counts.astype(np.int64)


def as_money(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    """Amounts small enough that their sums and squares stay finite."""
    amounts = as_numbers(values, name, length).astype(np.float64, copy=False)
    if max(amounts.max(), -amounts.min()) > 1e50:
        refuse_rows(np.abs(amounts) > 1e50, amounts, name, "is too large")
    return amounts


def as_share(value: float, name: str) -> float:
    """A number strictly between 0 and 1."""
    if not 0 < value < 1:
        raise InputError(f"{name} must be between 0 and 1, such as 0.05 for 5%, but it is {value}.")
    return float(value)


def as_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"The seed must be a whole number from 0 up, but it is {seed!r}.")
    return int(seed)


def is_improbable(values: Any) -> Any:
    """Which values lie outside 0 to 1, by more than a model's rounding. A NaN does not."""
    return (values < -PROBABILITY_SLACK) | (values > 1 + PROBABILITY_SLACK)


def are_probabilities(values: Floats) -> bool:
    """Whether none of the values `is_improbable`."""
    ends = (end.reduce(values, axis=None, initial=0.5) for end in (np.fmin, np.fmax))
    return not any(map(is_improbable, ends))


def refuse_rows(bad: Bools, values: NDArray[Any], name: str, problem: str) -> None:
    """Raise an error that names the first bad row, if there is one."""
    if bad.any():
        row, total = int(bad.argmax()), np.count_nonzero(bad)
        others = f" ({total:,} rows in all)" if total > 1 else ""
        value = values[row : row + 1].tolist()[0]
        where = f" at row {row} (from 0)" if len(values) > 1 else ""
        raise InputError(f"{name}{where} {problem}: {value!r}{others}.")


def running_total(values: Numbers) -> Numbers:
    """Sums of the first 0, 1, ... n values, which do not drift or depend on the order of terms."""
    total = np.zeros(len(values) + 1, dtype=values.dtype)
    if values.dtype.kind != "f" or len(values) == 0:
        np.cumsum(values, out=total[1:])
        return total
    # Rounded to the spacing of a number above any sum, the values add up without error.
    # What the rounding took off is so small that its own error is lost in the last step.
    ceiling = 4.0 * len(values) * max(values.max(), -values.min())
    part = values + ceiling
    part -= ceiling
    np.cumsum(part, out=total[1:])
    np.subtract(values, part, out=part)
    total[1:] += np.cumsum(part, out=part)
    return total


def run_starts(ordered: Numbers) -> Ints:
    """Where each run of equal values begins."""
    is_new = np.empty(len(ordered), dtype=bool)
    is_new[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return is_new.nonzero()[0]


def distinct(*arrays: Floats) -> Floats:
    """The different values in all the arrays, ascending."""
    merged = np.concatenate(arrays)
    merged.sort()
    return merged[run_starts(merged)]


def mean_of_defined(values: ArrayLike) -> float:
    """The mean of those that are not NaN, or NaN if all are."""
    defined = np.extract(~np.isnan(values), values)
    return float(defined.mean()) if len(defined) else np.nan


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True
