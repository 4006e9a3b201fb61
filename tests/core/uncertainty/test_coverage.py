"""The seeded studies of the benchmarks, with fewer draws."""

import inspect

import pytest

from benchmarks import ablation, coverage, groups
from benchmarks.families import FAMILIES, HELD_OUT
from thresholdlab.core.uncertainty import corrections

pytestmark = pytest.mark.once


def lowest(found):
    return min(each.coverage for each in found.values())


@pytest.mark.parametrize("setting", coverage.SETTINGS)
def test_intervals_cover_with_twenty_positives(setting):
    assert lowest(coverage.interval_coverage(setting, FAMILIES[0], 20, 0.8, 300)) >= 0.93


def test_intervals_are_tight_from_thirty_cases_or_twenty_subjects():
    found = [
        coverage.auc_coverage("plain", HELD_OUT[0], 30, 400)["logit"],
        coverage.paired_coverage((0.82, 0.8), 0.99, 30, 400)["welch"],
        *groups.interval_coverage("geometric", 70, 0.1, "one class", 400).values(),
    ]
    assert max(each.width for each in found) <= 1.25
    assert min(each.coverage for each in found) >= 0.93


def test_the_estimate_for_new_rows_removes_most_of_the_optimism():
    whole, left = coverage.optimism(FAMILIES[:2], "youden", 20, 600, 80)
    assert abs(left) <= whole / 3


@pytest.mark.parametrize("require", coverage.BOUNDS)
def test_guarantees_fail_no_more_often_than_stated_and_are_of_use(require):
    failures, use = coverage.guarantees(coverage.ours, FAMILIES[1], require, 600, 500)
    assert failures <= 0.05
    assert use > 0.4


@pytest.mark.parametrize("correlation", [1, 0.9])
def test_guarantees_hold_on_all_past_alerts_and_two_percent_of_the_rest(correlation):
    found = groups.stratified_guarantees(12_000, 0.02, correlation, 120)
    assert max(broken for broken, _ in found.values()) <= 0.07
    assert all(found[bound][1] < 0.1 for bound in ("recall>=0.9", "fpr<=0.05", "precision>=0.8"))


@pytest.mark.parametrize("setting", ["plain", "random weights", "weights by score"])
@pytest.mark.parametrize(("auc", "positives"), [(0.95, 10), (0.99, 50)])
def test_the_auc_interval_covers_where_delongs_does_not(setting, auc, positives):
    found = coverage.auc_coverage(setting, coverage.binormal(auc), positives, 200)
    assert found["logit"].coverage >= 0.93 > found["delong"].coverage


def test_the_interval_for_a_difference_in_auc_covers_where_delongs_does_not():
    found = coverage.paired_coverage((0.99, 0.95), 0.5, 10, 200)
    assert found["welch"].coverage >= 0.93 > found["delong"].coverage


@pytest.mark.parametrize("pair", [((0.85, 0.8), 0.7), ((0.82, 0.8), 0.99)])
def test_the_paired_comparison_has_delongs_power(pair):
    found = coverage.paired_coverage(*pair, 50, 300)
    assert found["welch"].power >= found["delong"].power - 0.05 > 0.25


@pytest.mark.parametrize("goal", ["youden", "cost", "precision with recall>=0.9"])
def test_the_best_threshold_is_covered_from_ten_positives(goal):
    assert lowest(coverage.pick_coverage(coverage.STRONG[0], goal, 10, 120)) >= 0.93


def test_every_correction_has_an_ablation():
    functions = inspect.getmembers(corrections, inspect.isfunction)
    own = {name for name, each in functions if each.__module__ == corrections.__name__}
    assert {name for name in own if name[0] != "_"} == {each.name for each in ablation.ABLATIONS}
