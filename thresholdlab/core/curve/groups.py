"""Rows that share a subject, such as a patient or a customer, and so are not independent."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from thresholdlab.core.arrays import Ints, Numbers, as_vector, refuse_rows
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


def deal_groups(
    codes: Ints,
    traits: Sequence[Numbers],
    cases: Ints | None,
    rng: np.random.Generator,
    strata: Numbers | None = None,
) -> Ints:
    """Each entry's group's place, from 0, in a random order of the groups.

    Groups are told apart by their entries' `traits`, so neither their names nor the order of the
    rows has a say. With `strata`, a value for each code, they are in order of that first.
    """
    hashes = hashed(np.zeros(len(codes), dtype=np.uint64), *traits)
    fingerprints = np.zeros(int(codes.max()) + 1, dtype=np.uint64)
    np.add.at(fingerprints, codes, hashes if cases is None else hashes * cases.astype(np.uint64))
    present = np.flatnonzero(np.bincount(codes))
    order = rng.permutation(present[np.argsort(fingerprints[present])])
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    places = np.empty(len(fingerprints), dtype=np.int64)
    places[order] = np.arange(len(order))
    return places[codes]


def hashed(bits: Numbers, *traits: Numbers) -> Numbers:
    """Hashes of 64 bits, with each entry's traits mixed in: multiply and fold, twice."""
    for trait in traits:
        bits = bits + (trait + 0.0).astype(np.float64, copy=False).view(np.uint64)
        for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
            bits = (bits + np.uint64(1)) * np.uint64(factor)
            bits ^= bits >> np.uint64(32)
    return bits
