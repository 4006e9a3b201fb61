"""The seeded study of benchmarks/coverage.py, with fewer draws."""

import pytest

from benchmarks import coverage
from benchmarks.families import FAMILIES

pytestmark = pytest.mark.once


@pytest.mark.parametrize("setting", coverage.SETTINGS)
def test_intervals_cover_with_twenty_positives(setting):
    found = coverage.interval_coverage(setting, FAMILIES[0], 20, 0.8, 300)
    assert min(found.values()) >= 0.93


def test_the_estimate_for_new_rows_removes_most_of_the_optimism():
    found = coverage.picks(FAMILIES[:2], "youden", 20, 600, 80)
    assert found.removed >= 2 / 3
    assert min(found.covered.values()) >= 0.93


@pytest.mark.parametrize("require", coverage.BOUNDS)
def test_guarantees_fail_no_more_often_than_stated_and_are_of_use(require):
    failures, use = coverage.guarantees(coverage.ours, FAMILIES[1], require, 600, 500)
    assert failures <= 0.05
    assert use > 0.4


@pytest.mark.parametrize("setting", ["plain", "random weights", "weights by score"])
@pytest.mark.parametrize(("auc", "positives"), [(0.95, 10), (0.99, 50)])
def test_the_auc_interval_covers_where_delongs_does_not(setting, auc, positives):
    found = coverage.auc_coverage(setting, coverage.binormal(auc), positives, 200)
    assert found["logit"] >= 0.93 > found["delong"]


def test_the_interval_for_a_difference_in_auc_covers_where_delongs_does_not():
    found = coverage.paired_coverage((0.99, 0.95), 0.5, 10, 200, None)
    assert found["logit"] >= 0.93 > found["delong"]


@pytest.mark.parametrize("goal", ["youden", "cost", "precision with recall>=0.9"])
def test_the_best_threshold_is_covered_from_ten_positives(goal):
    assert min(coverage.picks(coverage.STRONG[:2], goal, 10, 150, 100).covered.values()) >= 0.93
