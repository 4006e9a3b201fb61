"""How likely a constraint is to hold on new rows, and the guarantee that is offered beside it."""

import numpy as np
import pytest
from scipy import stats

import thresholdlab as tl
from benchmarks.coverage import binormal, draw
from thresholdlab.core.selection.goals import Constraint
from thresholdlab.core.uncertainty.intervals import probability_of_holding
from thresholdlab.decision.results import guarantee_offer

FAMILY = binormal(0.92)


def sample(positives, **options):
    return tl.sweep(*FAMILY.draw(5 * positives, 0.2, np.random.default_rng(0)), **options)


def offer(curve, **options):
    plan = tl.Plan(**options)
    return guarantee_offer(tl.choose_each(tl.Curves.of(curve), plan), plan)


@pytest.mark.parametrize("weights", [None, np.full(500, 7.0)])
def test_recall_follows_the_law_of_its_order_statistic(weights):
    curve = sample(100, sample_weight=weights)
    for caught in (90, 93, 96):
        threshold = curve.positives.keys[-caught]
        found = probability_of_holding(curve, threshold, Constraint.parse("recall>=0.9"))
        assert found == pytest.approx(stats.binom.cdf(caught - 1, 100, 0.9), abs=0.025)


@pytest.mark.once
@pytest.mark.parametrize(
    ("optimize", "require", "prevalence"),
    [
        ("specificity", "recall>=0.9", None),
        ("recall", "fpr<=0.05", None),
        ("recall", "precision>=0.7", None),
        ("recall", "precision>=0.3", 0.05),
        ("recall", "flagged<=0.2", None),
    ],
)
def test_it_is_how_often_the_constraint_does_hold(optimize, require, prevalence):
    rng, wanted, said, held = np.random.default_rng(0), Constraint.parse(require), [], []
    for _ in range(300):
        curve = tl.sweep(*draw(FAMILY, 500, 0.2, rng)).with_prevalence(prevalence)
        threshold = tl.best(curve, optimize, require=require).threshold
        said.append(probability_of_holding(curve, threshold, wanted))
        held.append(wanted.is_met(FAMILY.truth(threshold, prevalence or 0.2)))
    assert np.mean(said) == pytest.approx(np.mean(held), abs=0.1)


def test_the_record_says_it_and_offers_the_guaranteed_threshold():
    curve, plan = sample(100), {"optimize": "precision", "require": ["recall>=0.9"]}
    notes = " ".join(tl.decide(curve, n_resamples=0, **plan).notes)
    sure = tl.decide(curve, offer(curve, **plan).plan, n_resamples=0)
    assert "about 4 in 10" in notes
    assert f"guaranteed threshold, {sure.threshold}." in notes
    assert offer(curve, **plan).thresholds == sure.rule.thresholds
    assert sure.metrics["recall"] >= 0.95
    assert "in 10" not in " ".join(sure.notes)


def test_too_few_labels_are_counted():
    found = offer(sample(20), optimize="precision", require=["recall>=0.9"])
    assert found.thresholds is None
    assert "9 more than the 20" in found.refusal


def test_both_targets_are_offered():
    found = offer(sample(200), rule_out="recall>=0.95", rule_in="specificity>=0.95")
    assert found.thresholds.review < found.thresholds.flag


def test_nothing_is_offered_with_room_to_spare_or_without_an_exact_test():
    assert offer(sample(100), require=["recall>=0.2"]) is None
    assert offer(sample(100), optimize="recall", require=["mcc>=0.5"]) is None
