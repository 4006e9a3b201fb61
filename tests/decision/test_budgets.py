"""A limit by the day is about all the cases that come in a day, whichever of them a file has."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import thresholdlab as tl

DAYS, GOAL = 60, {"optimize": "recall", "require": "flagged_count<=10/day", "n_resamples": 0}


def traffic(seed=0, a_day=200):
    rng, size = np.random.default_rng(seed), DAYS * a_day
    label = (rng.random(size) < 0.05).astype(int)
    return pd.DataFrame(
        {
            "date": np.datetime64("2026-03-01") + rng.integers(DAYS, size=size).astype("m8[D]"),
            "label": label,
            "score": expit(rng.normal(size=size) + 2 * label - 2).round(4),
            "market": rng.choice(["EU", "US"], size),
        }
    )


ROWS = traffic()
IS_ODD = ROWS.index % 2 == 1


def a_day(record, decision="flag"):
    return np.sum(tl.apply(record, ROWS).decision == decision) / DAYS


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (ROWS, {}),
        (ROWS.assign(label=ROWS.label.mask(IS_ODD)), {}),
        (ROWS.assign(split=np.where(IS_ODD, "valid", "test")), {}),
        (ROWS[(ROWS.label == 1) | (ROWS.index % 5 == 0)], {"prevalence": 0.05}),
        (ROWS.assign(date=ROWS.date.mask(ROWS.index == 7, np.datetime64("2025-01-01"))), {}),
        (ROWS.assign(date=ROWS.date.mask(IS_ODD)), {}),
    ],
    ids=["whole", "half labelled", "split", "downsampled", "a stray date", "half dated"],
)
def test_the_threshold_keeps_to_the_limit_on_all_the_traffic(rows, options):
    record = tl.decide(rows, **GOAL, **options)
    assert a_day(record) == pytest.approx(10, rel=0.12)
    assert tl.check(record, ROWS[::-1].assign(score=ROWS.score * 0.95))


@pytest.mark.parametrize(
    "goal", [GOAL, GOAL | {"per": "market"}, {"capacity": "10/day", "cost_fn": 9, "n_resamples": 0}]
)
@pytest.mark.parametrize("unlabelled", [False, True])
def test_twice_the_traffic_fails_the_limit_with_or_without_labels(goal, unlabelled):
    record, busy = tl.decide(ROWS, **goal), traffic(1, 400)
    assert tl.check(record, traffic(1), unlabelled=unlabelled)
    [failed] = (v for v in tl.check(record, busy, unlabelled=unlabelled).verdicts if v.fails)
    decided = tl.apply(record, busy).decision == ("review" if "capacity" in goal else "flag")
    assert failed.value == pytest.approx(decided.sum() / DAYS)
    assert failed.cause == (None if unlabelled else "drift")


def test_a_check_without_dates_says_what_it_assumes():
    record, later = tl.decide(ROWS, **GOAL), traffic(1).drop(columns="date")
    for unlabelled in (False, True):
        assert "no dates" in " ".join(tl.check(record, later, unlabelled=unlabelled).notes)


def test_an_expected_cost_claims_nothing_that_its_amounts_or_its_steps_cannot_bear():
    rows = ROWS.assign(amount=1 + ROWS.index % 90)
    how = {"cost_fn": "amount", "expected_cost": True, "recalibrate": "isotonic"}
    assert not tl.decide(rows, **how).expected
    with pytest.raises(tl.InputError, match="Isotonic steps"):
        tl.decide(rows, require="recall>=0.8", confidence=0.95, **how)
    with pytest.raises(tl.InputError, match="gives the label away"):
        tl.decide(rows.assign(amount=rows.amount * rows.label), **how)


@pytest.mark.once
def test_healthy_data_passes_the_check_of_a_small_isotonic_record():
    def draw(size):
        label = rng.random(size) < 0.3
        return {"label": label, "score": rng.normal(size=size) + 1.5 * label}

    rng = np.random.default_rng(0)
    records = (tl.decide(draw(200), recalibrate="isotonic", n_resamples=100) for _ in range(100))
    assert np.mean([tl.check(record, draw(4000)).passed for record in records]) >= 0.9
