from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import precision_score, recall_score

import thresholdlab as tl
from thresholdlab.core.evaluation.periods import Timeline
from thresholdlab.io.layouts.dates import as_times

MONDAY = np.datetime64("2024-01-01")
DAY = np.timedelta64(1, "D")
AT_THE_BOUND = 2 + norm.ppf(0.1)
GOAL = tl.Plan(optimize="precision", require=["recall>=0.9"])


def year(seed, positives=2.0, negatives=0.0, prevalence=0.2, size=26_000):
    """Labels, scores and dates. Each class's mean score, and the prevalence, may vary by week."""
    rng = np.random.default_rng(seed)
    days = rng.integers(364, size=size)
    up, down, share = (
        np.broadcast_to(x, 52)[days // 7] for x in (positives, negatives, prevalence)
    )
    y = rng.random(size) < share
    return y, rng.normal(size=size) + np.where(y, up, down), MONDAY + DAY * days


def step(before, after, week, until=52):
    return np.where((np.arange(52) >= week) & (np.arange(52) < until), after, before)


def follow(rows, threshold=AT_THE_BOUND, plan=GOAL, **options):
    return tl.by_period(
        tl.sweep(*rows[:2]), rows[2], threshold, plan, **{"retune": False} | options
    )


@pytest.mark.parametrize(
    ("every", "code"),
    [("day", "D"), ("week", "W"), ("month", "M"), ("quarter", "Q"), ("year", "Y")],
)
def test_periods_are_those_of_pandas(every, code):
    rng = np.random.default_rng(0)
    for first in ("1969-06-15", "2023-12-30"):
        times = pd.Timestamp(first) + pd.to_timedelta(rng.uniform(0, 380, 500), "D")
        timeline = Timeline.of(times, every)
        starts = [timeline.starts[index] for index in timeline.codes]
        assert starts == list(times.to_period(code).start_time.date)


def test_the_unit_suits_the_span():
    units = [
        Timeline.of(MONDAY + DAY * np.array([0, days])).every for days in (9, 364, 900, 3000, 9000)
    ]
    assert units == ["day", "week", "month", "quarter", "year"]


def test_dates_come_in_many_types_and_keep_their_local_day():
    late = pd.Series(pd.to_datetime(["2025-01-31 23:30", None])).dt.tz_localize("US/Pacific")
    for times in (late, list(late), [date(2025, 1, 31), None], ["2025-01-31T23:30", " "]):
        timeline = Timeline.of(as_times(times), "month")
        assert (timeline.names, list(timeline.codes)) == (["2025-01"], [0, 1])


def test_only_a_period_that_the_dates_do_not_cover_is_partial():
    assert Timeline.of(MONDAY + DAY * np.arange(2, 28), "week").partial == {0}
    assert Timeline.of(MONDAY + DAY * np.arange(27), "week").partial == {3}
    assert not Timeline.of(pd.bdate_range("2024-01-01", "2024-02-02"), "week").partial
    assert not Timeline.of(pd.date_range("2024-01-01", "2024-12-01", freq="MS"), "month").partial


@pytest.mark.parametrize(
    ("times", "every", "message"),
    [
        (["01/02/2025"] * 4, None, "year first"),
        ([1, 2, 3, 4], None, "where a date such as"),
        ([None] * 4, None, "No row has a date"),
        (["2025-01-01"] * 4, None, "one day"),
        (["2025-01-01", "2025-02-01"], None, "2 values for 4 rows"),
        (["2025-01-01", "2025-02-01"] * 2, "fortnight", "'quarter' or 'year'"),
        (["0001-01-01", "9999-12-31"] * 2, None, "limit is 400"),
    ],
)
def test_bad_dates_are_refused(times, every, message):
    with pytest.raises(tl.InputError, match=message):
        tl.by_period(tl.sweep([0, 1, 0, 1], [1, 2, 3, 4]), times, 2, every=every)


def test_each_period_agrees_with_scikit_learn_and_scipy():
    y, score, days = year(0, size=3000)
    days[:7] = np.datetime64("NaT", "D")
    days[days.astype("datetime64[M]") == np.datetime64("2024-03")] -= 31 * DAY
    found = follow((y, score, days), 1.0, every="month")
    assert found.undated == 7
    assert found.periods[2].mark == "empty"
    assert np.isnan(found.table().loc[2, ["recall", "precision", "cases_flagged"]].to_list()).all()
    for period in found.periods[:2] + found.periods[3:]:
        rows = days.astype("datetime64[M]") == np.datetime64(period.name)
        truth, flags = y[rows], score[rows] >= 1
        recall = period.estimates["recall"]
        assert recall.value == pytest.approx(recall_score(truth, flags))
        assert period.estimates["precision"].value == pytest.approx(precision_score(truth, flags))
        exact = binomtest(int((truth & flags).sum()), int(truth.sum())).proportion_ci()
        assert (recall.low, recall.high) == pytest.approx(exact)
        assert period.flagged.value == flags.sum()


def test_lower_scores_can_be_the_positive_ones():
    y, score, days = year(1, positives=step(2, 1.3, 20))
    mirrored = tl.by_period(tl.sweep(y, -score, lower_is_positive=True), days, -AT_THE_BOUND, GOAL)
    found = follow((y, score, days), retune=True)
    assert (mirrored.stopped, mirrored.moved) == (found.stopped, found.moved)
    assert mirrored.retuning.retuned == found.retuning.retuned


@pytest.mark.parametrize(
    ("cause", "drift"),
    [
        ("recall", lambda week: {"positives": step(2, 1.3, week)}),
        ("fpr", lambda week: {"negatives": step(0, 0.6, week)}),
        ("prevalence", lambda week: {"prevalence": step(0.2, 0.08, week)}),
    ],
)
def test_a_planted_drift_is_dated_and_explained(cause, drift):
    for seed, week in enumerate((4, 17, 30, 41, 50)):
        found = follow(year(seed, **drift(week)))
        assert abs(found.stopped.periods.start - week) <= 1
        assert cause in [change.subject for change in found.moved]


def test_a_bad_spell_is_found_before_a_later_and_larger_drift():
    means = np.minimum(step(2, 1.1, 10, until=12), step(2, 1, 35))
    assert follow(year(0, positives=means)).stopped.periods == range(10, 12)


def test_a_drift_within_the_bound_is_told_but_is_no_alarm():
    plan = tl.Plan(optimize="specificity", require=["recall>=0.9"])
    found = follow(year(0, positives=step(3.2, 2.3, 15)), plan=plan)
    assert found.stopped is None
    assert [(change.subject, change.periods.start) for change in found.moved] == [("recall", 15)]
    twice = np.minimum(step(4, 2.3, 15), step(4, 1.7, 47))
    assert follow(year(0, positives=twice, size=100_000), plan=plan).stopped.periods.start == 47


def test_a_constraint_that_never_held_is_no_drift():
    found = follow(year(0), threshold=2)
    assert (found.stopped, found.never_met) == (None, ("recall ≥ 90%",))


def test_a_limit_on_an_amount_is_shared_between_periods():
    plan = tl.Plan(optimize="recall", require=["flagged_count<=10000"])
    assert follow(year(0), plan=plan).never_met == ()
    found = follow(year(0, negatives=step(0, 0.5, 40)), plan=plan)
    assert (found.stopped.subject, found.stopped.periods.start) == ("flagged_count", 40)


@pytest.mark.once
def test_steady_years_at_the_bound_seldom_raise_an_alarm():
    assert sum(bool(follow(year(seed, size=10_000)).stopped) for seed in range(40)) <= 4


@pytest.mark.once
def test_repeated_subjects_raise_no_more_alarms():
    alarms = {"grouped": 0, "ungrouped": 0}
    for seed in range(20):
        rng = np.random.default_rng(seed)
        subject = rng.integers(800, size=16_000)
        y = (rng.random(800) < 0.3)[subject]
        score = 0.9 * rng.normal(size=800)[subject] + 0.436 * rng.normal(size=16_000) + 2 * y
        days = MONDAY + DAY * (
            (rng.integers(364, size=800)[subject] + rng.integers(21, size=16_000)) % 364
        )
        for name, groups in (("grouped", subject), ("ungrouped", None)):
            curve = tl.sweep(y, score, groups=groups)
            alarms[name] += bool(
                tl.by_period(curve, days, AT_THE_BOUND, GOAL, retune=False).stopped
            )
    assert alarms["grouped"] <= 2 < alarms["ungrouped"]


def test_no_later_row_affects_an_earlier_threshold():
    plans = [
        GOAL,
        tl.Plan(cost_fn=5, prevalence=0.02),
        tl.Plan(optimize="recall", require=["flagged_count<=500"], volume=2000),
        tl.Plan(require=["fpr<=0.1"], confidence=0.9),
    ]
    for seed, plan in enumerate(plans * 2):
        rows, other, month = year(seed, size=3000), year(99, 0.5, 1, 0.6, size=5000), 3 + seed
        edge = np.datetime64(f"2024-{month + 1:02}-01")
        changed = [
            np.concatenate([mine[rows[2] < edge], theirs[other[2] >= edge]])
            for mine, theirs in zip(rows, other, strict=True)
        ]
        before, after = (
            follow(each, plan=plan, every="month", retune=True).retuning.thresholds
            for each in (rows, changed)
        )
        assert before[: month + 1] == after[: month + 1]
        assert before[month] is not None
        assert before[month + 1 :] != after[month + 1 :]


def test_retuning_uses_the_latest_periods_and_starts_after_the_tuning():
    y, score, days = rows = year(0)
    found = follow(rows, every="month", retune=True, tuned_until="2024-03-31")
    march = days.astype("datetime64[M]") == np.datetime64("2024-03")
    pick = GOAL.choose(tl.sweep(y[march], score[march])).flag.threshold
    assert found.retuning.thresholds[:4] == (None, None, None, pick)


@pytest.mark.once
def test_retuning_is_better_only_where_there_is_something_to_gain():
    def verdict(rows, threshold=AT_THE_BOUND, plan=GOAL):
        return follow(rows, threshold, plan, retune=True).retuning.verdict

    shifted = year(0, positives=step(2, 1, 20), negatives=step(0, -1, 20))
    assert verdict(shifted) == verdict(shifted, 1.4, "f1") == verdict(year(0), -0.5) == "better"
    at_the_optimum = {verdict(year(seed), 1, "youden") for seed in range(5)}
    assert "worse" in at_the_optimum
    assert "better" not in at_the_optimum
    assert sum(verdict(year(seed)) == "better" for seed in range(10)) <= 1
