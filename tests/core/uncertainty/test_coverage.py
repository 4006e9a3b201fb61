"""The seeded study of benchmarks/coverage.py, with fewer draws."""

import pytest

from benchmarks import coverage
from benchmarks.families import FAMILIES


@pytest.mark.parametrize("setting", coverage.SETTINGS)
def test_intervals_cover_with_twenty_positives(setting):
    found = coverage.interval_coverage(setting, FAMILIES[0], 20, 0.8, 300)
    assert min(found.values()) >= 0.93


def test_the_estimate_for_new_rows_removes_most_of_the_optimism():
    found = coverage.picks(FAMILIES[:2], "youden", 20, 600, 80)
    assert found.removed >= 2 / 3
    assert found.covered["the goal's metric at the pick"] >= 0.93
    assert min(found.covered.values()) >= 0.8


@pytest.mark.parametrize("require", coverage.BOUNDS)
def test_guarantees_fail_no_more_often_than_stated_and_are_of_use(require):
    failures, use = coverage.guarantees(coverage.ours, FAMILIES[1], require, 600, 500)
    assert failures <= 0.05
    assert use > 0.4
