"""Rows that share a subject, such as a patient or a customer, and so are not independent."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Ints, as_vector, refuse_rows
from thresholdlab.core.errors import InputError


def group_codes(groups: ArrayLike, length: int) -> Ints:
    """A small whole number for each row's group. Such numbers are returned as they came.

    >>> group_codes(["ann", "bo", "ann"], 3).tolist()
    [0, 1, 0]
    """
    labels = as_vector(groups, "groups", length)
    if labels.dtype.kind == "i" and labels.min() >= 0 and labels.max() <= 2 * length:
        return labels
    import pandas as pd

    try:
        codes = pd.factorize(labels)[0]
    except TypeError:
        raise InputError("groups must hold one name or number a row.") from None
    refuse_rows(codes < 0, labels, "groups", "is missing")
    return codes


def count_groups(*codes: Ints) -> int:
    """How many different groups all these codes name."""
    is_present = np.zeros(max(int(each.max(initial=-1)) for each in codes) + 1, dtype=bool)
    for each in codes:
        is_present[each] = True
    return int(np.count_nonzero(is_present))
