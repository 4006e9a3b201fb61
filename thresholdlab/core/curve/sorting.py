"""Sorting and searching, where the time goes. Every trick for speed is here."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from thresholdlab.core.arrays import Bools, Floats, Ints, Numbers

First = TypeVar("First")
Second = TypeVar("Second")

# Below this many values, starting a thread costs more than it saves.
THREADED_FROM = 100_000
PACKED_FROM = 20_000
_BLOCK = 32_768
_LOWEST = np.finfo(np.float64).min


def both(
    first: Callable[[], First], second: Callable[[], Second], *, size: int
) -> tuple[First, Second]:
    """Run two NumPy jobs, side by side if `size` values make that worthwhile."""
    if size < THREADED_FROM:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(second)
        return first(), pending.result()


def in_blocks(compute: Callable[[slice], dict[str, Numbers]], length: int) -> dict[str, Numbers]:
    """Columns that are computed a block of rows at a time, so that the work stays in the cache."""
    first = compute(slice(0, _BLOCK))
    if length <= _BLOCK:
        return first
    columns = {name: np.empty(length, values.dtype) for name, values in first.items()}

    def fill(starts: range) -> None:
        for block in (slice(start, start + _BLOCK) for start in starts):
            for name, values in (compute(block) if block.start else first).items():
                columns[name][block] = values

    starts = range(0, length, _BLOCK)
    both(lambda: fill(starts[::2]), lambda: fill(starts[1::2]), size=length)
    return columns


def sorted_members(values: Floats, is_member: Bools) -> Floats:
    """The chosen values, ascending. Of many, those below and above a pivot get a thread each."""
    ordered = np.empty(np.count_nonzero(is_member), dtype=values.dtype)

    def fill(part: Floats, is_taken: Bools) -> None:
        # Faster than indexing by the mask, whose branches are mispredicted when classes are even.
        values.take(is_taken.nonzero()[0], out=part, mode="clip").sort()

    if len(ordered) < THREADED_FROM:
        fill(ordered, is_member)
        return ordered
    stride = len(ordered) // 499
    sample = np.sort(np.append(values[::stride][is_member[::stride]], values[0]))
    is_low = values < sample[len(sample) // 2]
    is_low &= is_member
    low, high = np.split(ordered, [np.count_nonzero(is_low)])
    both(lambda: fill(low, is_low), lambda: fill(high, is_member ^ is_low), size=len(ordered))
    return ordered


def sorted_with_order(values: Floats) -> tuple[Floats, Ints]:
    """Float64 values below infinity, ascending, and the position each came from.

    `sort` is several times as fast as `argsort`, so each position rides in its value's last bits.
    """
    if len(values) < PACKED_FROM:
        order = np.argsort(values)
        return values[order], order
    bits = len(values).bit_length()
    packed = np.maximum(values, _LOWEST).view(np.int64)  # -inf has no bits to lend
    packed &= -1 << bits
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


def remembered(function: Callable[..., First]) -> Callable[..., First]:
    """Like `functools.cache`, but results are dropped with the first argument, which is large."""
    results: WeakKeyDictionary[Any, dict[Any, First]] = WeakKeyDictionary()

    @wraps(function)
    def cached(owner: Any, *arguments: Any) -> First:
        known = results.setdefault(owner, {})
        if arguments not in known:
            known[arguments] = function(owner, *arguments)
        return known[arguments]

    return cached
