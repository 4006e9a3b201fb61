"""Expected cost, budgets by the day, a new model at the old volume, and goals without labels."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import thresholdlab as tl

COSTS = {"cost_fn": "amount", "cost_fp": 5}


def payments(seed=0, size=4000, days=40):
    """`score` is the true probability of fraud."""
    rng = np.random.default_rng(seed)
    score = expit(rng.normal(-3, 2, size)).round(6)
    return pd.DataFrame(
        {
            "label": (rng.random(size) < score).astype(int),
            "score": score,
            "amount": rng.lognormal(3, 1.5, size).round(2),
            "market": rng.choice(["north", "south"], size),
            "date": np.datetime64("2026-01-05") + rng.integers(days, size=size).astype("m8[D]"),
        }
    )


def flags(record, rows, decision="flag"):
    return (tl.apply(record, rows)["decision"] == decision).to_numpy()


def test_the_threshold_is_on_the_expected_saving_and_is_the_cheapest_there():
    rows = payments()
    record = tl.decide(rows, **COSTS, cost_tp="0.1*amount", expected_cost=True)
    saving = rows.score * 0.9 * rows.amount - (1 - rows.score) * 5

    def cost(is_flagged):
        of_fraud = np.where(is_flagged, 0.1, 1) * rows.amount
        return np.where(rows.label, of_fraud, 5 * is_flagged).sum()

    assert record.rule.recalibration is None
    assert (flags(record, rows) == (saving >= record.threshold)).all()
    assert record.metrics["cost"] == pytest.approx(cost(flags(record, rows)))
    assert record.metrics["cost"] == pytest.approx(min(cost(saving >= at) for at in saving))


@pytest.mark.parametrize("score", [np.sqrt, lambda p: 700 + 30 * np.log(p / (1 - p))])
def test_scores_that_are_no_true_probabilities_are_recalibrated_first(score):
    rows, later = (each.assign(score=score(each.score)) for each in (payments(), payments(1)))
    record = tl.decide(rows, **COSTS, expected_cost=True)
    true = payments(1).eval("score * amount >= 5 * (1 - score)")
    assert record.rule.recalibration and (flags(record, later) == true).mean() > 0.95


def test_costs_by_row_bring_the_offer_with_what_it_would_save():
    plain = tl.decide(payments(), **COSTS)
    better = tl.decide(payments(), **COSTS, expected_cost=True, n_resamples=200)
    [offer] = (note for note in plain.notes if "expected_cost" in note)
    assert f"{better.expected['cost']:,.0f} on new rows against" in offer and "saves" in offer
    assert not any("expected_cost" in note for note in tl.decide(payments(), cost_fn=20).notes)


def test_a_row_with_no_amount_gets_no_decision_and_constant_costs_are_refused():
    record = tl.decide(payments(), **COSTS, expected_cost=True, n_resamples=0)
    assert record.predict(0.9, amount=None) is None
    assert (record.predict(0.02, amount=5000), record.predict(0.3, amount=1)) == ("flag", "pass")
    with pytest.raises(tl.InputError, match="amount"):
        tl.apply(record, {"score": [0.5]})
    with pytest.raises(tl.InputError, match="costs differ"):
        tl.decide(payments(), cost_fn=20, expected_cost=True)


@pytest.mark.parametrize(("limit", "total"), [("10/day", 400), ("70 a week", 400)])
def test_a_limit_by_the_period_is_that_for_all_the_days(limit, total):
    rows = payments()
    for option in (
        lambda size: {"require": [f"flagged_count<={size}"], "optimize": "recall"},
        lambda size: {"capacity": size, "cost_fn": 10},
    ):
        by_period, in_all = (tl.decide(rows, n_resamples=0, **option(n)) for n in (limit, total))
        assert by_period.rule.thresholds == in_all.rule.thresholds
        assert any("is for all 4,000 cases" in note for note in in_all.notes)
        assert tl.read_record(json.dumps(by_period.as_dict()).encode()).plan == by_period.plan


@pytest.mark.parametrize(
    ("option", "decision"),
    [
        ({"require": "flagged<=10/day", "optimize": "recall"}, "flag"),
        ({"capacity": "10/day"}, "review"),
    ],
)
@pytest.mark.parametrize("per", [None, "market"])
def test_the_days_that_overflow_are_counted(option, decision, per):
    rows, per = payments(), per if decision == "flag" else None
    record = tl.decide(rows, n_resamples=0, per=per, **option)
    daily = rows.assign(is_in=flags(record, rows, decision)).groupby("date").is_in.sum()
    told = f"overflows in {(daily > 10).sum()} of 40 days, and the busiest has {daily.max()}."
    assert any(told in note for note in record.notes)


@pytest.mark.parametrize("option", [{"require": "flagged_count<=10/day"}, {"capacity": "10/day"}])
def test_a_daily_limit_fails_when_traffic_doubles_and_not_on_a_longer_file(option):
    record = tl.decide(payments(), cost_fn=30, n_resamples=0, **option)
    for later, fails in (payments(1, 8000, 80), False), (payments(1, 8000, 40), True):
        [verdict] = (each for each in tl.check(record, later).verdicts if each.constraint)
        assert verdict.fails == fails


def test_a_daily_limit_needs_dates_or_a_span():
    rows = payments().drop(columns="date")
    with pytest.raises(tl.InputError, match="needs each row's date"):
        tl.decide(rows, capacity="10/day")
    assert tl.best(rows, "recall", require="flagged_count<=10/day over 40 days").flagged <= 400


def retrained(rows):
    noise = np.random.default_rng(9).normal(size=len(rows))
    return rows.assign(score=500 + 40 * (np.log(rows.score) + noise))


@pytest.mark.parametrize("per", [None, "market"])
@pytest.mark.parametrize("on", ["flagged", "fpr", "recall"])
def test_a_new_model_matches_each_parts_rate(on, per):
    old, rows = tl.decide(payments(), per=per, n_resamples=0), retrained(payments(1))
    new = tl.decide(rows, match=old, match_on=on)
    whose = {"flagged": rows.label >= 0, "fpr": rows.label == 0, "recall": rows.label == 1}[on]
    for name, then in old.by_part.items():
        own = flags(new, rows)[whose & ((rows.market == name) | (per is None))]
        assert 0 <= (own.mean() - then.matrix[on]) * (1 if on == "recall" else -1) < 2 / len(own)
    assert "match an earlier record's" in new.provenance and "goes from" in new.notes[0]


@pytest.mark.parametrize("plan", [{}, {"per": "market"}, {"capacity": 0.1, "cost_fn": 9}])
def test_matching_needs_no_labels(plan, command, tmp_path):
    old, rows = tl.decide(payments(), n_resamples=0, **plan), retrained(payments(1))
    old.save(tmp_path / "old.json")
    rows.drop(columns="label").to_csv(file := tmp_path / "new.csv", index=False)
    words = "choose", file, "--match", tmp_path / "old.json"
    told = command(*words, "--save", saved := tmp_path / "new.json")
    new = tl.read_record(saved)
    assert new.rule.placement == tl.decide(rows, match=old).rule.placement
    assert "no labels" in told.out and not {"recall", "precision", "fpr"} & new.metrics.keys()
    assert not any(word in told.out.lower() for word in ("recall", "precision", "wrongly", "auc"))
    assert tl.check(new, retrained(payments(2))).passed
    assert not tl.check(new, rows.assign(score=rows.score + 40)).passed
    assert command("report", saved, file, "-o", tmp_path / "report.html").status == 0
    assert "needs labels" in command(*words, "--match-on", "recall").err


def test_each_label_is_matched_without_labels():
    def labelled(seed):
        parts = {name: payments(seed + at, 1500) for at, name in enumerate(("spam", "hate"))}
        columns = ({name: own.label, f"{name}_score": own.score} for name, own in parts.items())
        return pd.concat(map(pd.DataFrame, columns), axis=1)

    old, scores = tl.decide(labelled(0), n_resamples=0), labelled(5).filter(like="_score") ** 2
    decided = tl.apply(tl.decide(scores, match=old), scores)
    for name, then in old.parts.items():
        share = (decided[f"{name}_decision"] == "flag").mean()
        assert share == pytest.approx(then.matrix["flagged"], abs=0.001)


def test_a_limit_on_volume_needs_no_labels_and_other_goals_say_so():
    rows = payments().drop(columns="label")
    assert flags(tl.decide(rows, require="flagged<=2%"), rows).sum() == 80
    assert flags(tl.decide(rows, require="flagged<=3/day"), rows).sum() == 120
    each = flags(tl.decide(rows, require="flagged<=2%", per="market"), rows)
    by_market = pd.Series(each).groupby(rows.market)
    assert each.sum() == 80
    assert (by_market.sum() - 0.02 * by_market.size()).abs().max() < 1
    with pytest.raises(tl.InputError, match="Without labels"):
        tl.decide(rows, require="recall>=0.9")


def test_on_very_many_rows_the_offer_is_near_what_expected_cost_saves():
    rng = np.random.default_rng(0)
    p = rng.beta(0.5, 2, 250_000)
    rows = {"label": rng.random(len(p)) < p, "score": p, "amount": rng.lognormal(2, 1.2, len(p))}
    costs = {"cost_fn": "amount", "cost_fp": 5}
    single = tl.decide(rows, **costs, n_resamples=20)
    saved = (
        1
        - tl.decide(rows, **costs, expected_cost=True, n_resamples=0).metrics["cost"]
        / single.metrics["cost"]
    )
    offered = re.search(r"which saves (\d+)%", " ".join(single.notes))
    assert int(offered[1]) == pytest.approx(100 * saved, abs=1.5)


def test_one_threshold_gives_no_review_zone_to_match():
    rows = {"label": [0, 1] * 20, "score": np.linspace(0, 1, 40)}
    with pytest.raises(tl.InputError, match="no review zone to match"):
        tl.decide(rows, match=tl.decide(rows), review_cost=0.3)
