"""Sorting and searching, where the time goes. Every trick for speed is here."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from thresholdlab.core.arrays import Floats, Ints

First = TypeVar("First")
Second = TypeVar("Second")

# Below this many values, starting a thread costs more than it saves.
THREADED_FROM = 100_000
PACKED_FROM = 20_000


def both(
    first: Callable[[], First], second: Callable[[], Second], *, size: int
) -> tuple[First, Second]:
    """Run two NumPy jobs, side by side if `size` values make that worthwhile."""
    if size < THREADED_FROM:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(second)
        return first(), pending.result()


def sort_in_place(values: Floats) -> None:
    if len(values) < THREADED_FROM:
        values.sort()
        return
    middle = len(values) // 2
    values.partition(middle)
    both(values[:middle].sort, values[middle:].sort, size=len(values))


def sorted_with_order(values: Floats) -> tuple[Floats, Ints]:
    """Finite float64 values ascending, and the position each came from.

    `sort` is several times as fast as `argsort`, so each position rides in its value's last bits.
    """
    if len(values) < PACKED_FROM:
        order = np.argsort(values)
        return values[order], order
    bits = len(values).bit_length()
    packed = values.view(np.int64) & (-1 << bits)
    packed |= np.arange(len(values), dtype=np.min_scalar_type(-len(values)))
    packed.view(np.float64).sort()
    order = packed & ((1 << bits) - 1)
    ordered = values.take(order)
    if (ordered[1:] < ordered[:-1]).any():
        # Some values differ only in the bits that were borrowed. Sort those that agree in the rest.
        packed >>= bits
        agrees = np.concatenate([[False], packed[1:] == packed[:-1], [False]])
        unsure = np.flatnonzero(agrees[1:] | agrees[:-1])
        settled = unsure[np.argsort(ordered[unsure])]
        ordered[unsure], order[unsure] = ordered[settled], order[settled]
    return ordered, order


def search(haystack: Floats, needles: Floats) -> Ints:
    """`searchsorted` for ascending needles."""
    if len(needles) < THREADED_FROM:
        return haystack.searchsorted(needles)
    middle = len(needles) // 2
    halves = both(
        lambda: haystack.searchsorted(needles[:middle]),
        lambda: haystack.searchsorted(needles[middle:]),
        size=len(needles),
    )
    return np.concatenate(halves)
