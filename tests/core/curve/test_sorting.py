import numpy as np
import pytest

from thresholdlab.core.curve.sorting import search, sorted_members, sorted_with_order

KINDS = {
    "normal": lambda x: x,
    "tied": lambda x: x.round(1),
    "saturated": lambda x: 1 - 1e-12 * np.abs(x),
    "last bits": lambda x: np.sign(x) * (1 + np.abs(100 * x).round() * 2.0**-52),
    "around zero": lambda x: (30 * x).round() * 5e-324,
    "huge": lambda x: np.sign(x) * (np.finfo(float).max - np.abs(x) * 1e296),
}


@pytest.mark.parametrize("size", [1, 1000, 2**15, 2**15 + 1, 250_001])
@pytest.mark.parametrize("kind", KINDS)
def test_every_trick_agrees_with_numpy(kind, size):
    values = KINDS[kind](np.random.default_rng(size).normal(size=size))
    original, expected = values.copy(), np.sort(values)
    ordered, order = sorted_with_order(values)
    assert np.array_equal(ordered, expected)
    assert np.array_equal(original[order], expected)
    assert np.array_equal(np.sort(order), np.arange(size))
    assert np.array_equal(values, original)
    for is_member in (np.arange(size) % 2 == 1, values > expected[size // 9], values == values[0]):
        assert np.array_equal(sorted_members(values, is_member), np.sort(values[is_member]))
    assert np.array_equal(search(expected[::3], expected), expected[::3].searchsorted(expected))
