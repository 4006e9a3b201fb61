"""A threshold for each label or segment, from the file to the record and back."""

import itertools
import json
import shlex
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

import thresholdlab as tl
from tests.paths import DATA
from thresholdlab.io.formats.write import to_json

MODERATION, FRAUD = DATA / "moderation.csv", DATA / "fraud.csv"
BUDGET = ["--score", "new_score", "--per", "segment", "--cost-fn", "amount", "--cost-fp", 5]


def labelled(seed=0, size=600, names=("a", "b", "c"), share=0.2):
    rng, frame = np.random.default_rng(seed), {}
    for at, name in enumerate(names):
        y = rng.random(size) < share
        logit = rng.normal(2.5 * y - 1.5 + at % 3 - 1)
        frame |= {name: y.astype(int), f"{name}_score": (1 / (1 + np.exp(-logit))).round(3)}
    return pd.DataFrame(frame)


def segmented(seed=0, size=900, shifts=(-1.5, 0, 1.5)):
    rng = np.random.default_rng(seed)
    y, market = rng.random(size) < 0.25, rng.integers(3, size=size)
    score = rng.normal(2 * y + np.take(shifts, market)).round(2)
    return pd.DataFrame(
        {"label": y.astype(int), "score": score, "market": np.take(["EU", "UK", "US"], market)}
    )


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("average", ["macro", "micro"])
def test_totals_are_scikit_learns_on_what_apply_writes(command, tmp_path, average):
    record, out = tmp_path / "r.json", tmp_path / "out.csv"
    stored = command("choose", MODERATION, "--average", average, "--save", record, "--json").json
    assert (stored["version"], "threshold" in stored) == (3, False)
    names, rows = list(stored["thresholds"]), pd.read_csv(MODERATION, dtype=str)
    unlabelled = saved(rows.drop(columns=names), tmp_path / "new.csv")
    assert command("apply", record, unlabelled, "-o", out).status == 0
    decided = pd.read_csv(out, dtype=str)
    assert decided.iloc[:, : -len(names)].equals(rows.drop(columns=names))
    truth, flags = rows[names] == "1", decided[[f"{name}_decision" for name in names]] == "flag"
    for key, score in ("f1", f1_score), ("recall", recall_score), ("precision", precision_score):
        expected = score(truth.to_numpy(), flags.to_numpy(), average=average, zero_division=np.nan)
        assert stored["metrics"][key] == pytest.approx(expected)


def test_a_budget_over_segments_matches_brute_force():
    for seed in range(5):
        rows = segmented(seed, 36)
        record = tl.decide(rows, per="market", cost_fn=4, require=["flagged<=30%"], n_resamples=0)
        options = [
            [
                (
                    (flag := part.score >= cut).sum(),
                    (4 * part.label * ~flag + (1 - part.label) * flag).sum(),
                )
                for cut in (*part.score, np.inf)
            ]
            for _, part in rows.groupby("market")
        ]
        sums = (np.sum(picks, axis=0) for picks in itertools.product(*options))
        assert record.metrics["cost"] == min(cost for flagged, cost in sums if flagged <= 10.8)


def test_a_floor_holds_in_each_segment():
    rows = segmented()
    record = tl.decide(rows, per="market", optimize="precision", require=["each recall>=0.8"])
    caught = tl.apply(record, rows).query("label == 1").groupby("market").decision
    assert caught.apply(lambda each: (each == "flag").mean()).min() >= 0.8


def test_the_verdict_follows_whether_segments_differ(command, tmp_path):
    unlike = command("choose", saved(segmented(), tmp_path / "a.csv"), "--per", "market")
    alike = tl.decide(segmented(shifts=(0, 0, 0)), per="market")
    assert "each segment beats one shared threshold" in unlike.out
    assert "0.5 for all" not in unlike.out  # These scores are no probabilities.
    assert alike.winner != "each"
    assert alike.alternatives["each"].value >= alike.alternatives["shared"].value
    assert alike.alternatives["each"].expected < alike.alternatives["each"].value


def test_a_label_with_no_positives_is_named_and_shares_the_threshold(command, tmp_path):
    path = saved(labelled().assign(c=0), tmp_path / "a.csv")
    result = command("choose", path, "--require", "each precision>=0.6", "--save", tmp_path / "r")
    record = tl.read_record(tmp_path / "r")
    assert "'c' cannot be tuned" in result.out
    assert record.thresholds["c"] == record.shared_threshold
    assert tl.check(record, path, strict=True).passed
    assert tl.check(record, labelled(1).assign(c=0)).untested == ("c",)


def test_blank_and_unseen_segments_get_the_shared_threshold():
    rows = segmented()
    rows.loc[::5, "market"] = None
    record = tl.decide(rows, per="MARKET", optimize="recall", require=["flagged<=20%"])
    assert list(record.thresholds) == ["EU", "UK", "US"]
    assert (tl.apply(record, rows).decision == "flag").sum() == record.matrix.flagged <= 180
    markets, notes = [" eu", "us", "Mars", None, ""], []
    cuts = np.array(
        [record.thresholds["EU"], record.thresholds["US"], *[record.shared_threshold] * 3]
    )
    new = pl.DataFrame({"market": markets * 2, "score": [*cuts, *np.nextafter(cuts, -9)]})
    assert tl.apply(record, new, notes=notes)["decision"].to_list() == ["flag"] * 5 + ["pass"] * 5
    assert "6 rows whose segment is blank or new" in notes[0]


@pytest.mark.parametrize(
    "words",
    [
        [MODERATION, "--method", "stable", "--average", "micro"],
        [MODERATION, "--require", "fpr<=5%", "--confidence", "0.9"],
        [MODERATION, "--cost-fn", 4, "--require", "micro precision>=0.7"],
        [MODERATION, "--threshold-for", "spam=none", "--threshold-for", "hate=0.25"],
        [FRAUD, *BUDGET, "--require", "flagged<=2%", "--tune-until", "2026-09-30"],
        [FRAUD, *BUDGET, "--prevalence", "1%", "--volume", 1000, "--recalibrate", "platt"],
    ],
)
def test_the_command_line_gives_the_record_again(command, monkeypatch, words):
    stored = command("choose", *words, "--json").json
    record = tl.read_record(json.dumps(stored).encode())
    assert json.loads(to_json(record.as_dict())) == stored
    monkeypatch.chdir(DATA)
    again = command(*shlex.split(tl.snippets(record)["command"])[1:], "--json").json
    # The command states the positive class, which then needs no note.
    notes = [note for note in stored["notes"] if "taken as the positive class" not in note]
    assert again == stored | {"notes": notes}


def test_evaluate_counts_given_thresholds(command):
    rows = pd.read_csv(MODERATION)
    result = command(
        "evaluate", MODERATION, "--threshold", 0.5, "--threshold-for", "SPAM=0.9", "--json"
    )
    for name, cut in ("toxic", 0.5), ("spam", 0.9):
        caught = (rows[name] & (rows[f"{name}_score"] >= cut)).sum()
        assert result.json["parts"][name]["counts"]["tp"] == caught
    assert tl.decide(labelled(), thresholds=np.array([0.1, 0.2, 0.3])).thresholds["c"] == 0.3
    missed = command("choose", MODERATION, "--threshold", 0.9, "--require", "each recall>=0.5")
    assert (missed.status, "do not give recall ≥ 50% for" in missed.out) == (1, True)


@pytest.mark.parametrize(("make", "options"), [(labelled, {}), (segmented, {"per": "market"})])
def test_held_out_rows_are_reported_and_never_tuned_on(make, options):
    tuning, later = make(0), make(1)
    both = pd.concat([tuning.assign(split="valid"), later.assign(split="test")])
    options = options | {"require": ["each recall>=0.7"]}
    record, alone = tl.decide(both, **options), tl.decide(tuning, **options)
    now = tl.check(alone, later).now
    assert (record.thresholds, record.counts) == (alone.thresholds, alone.counts)
    assert record.held_out.counts == now.counts == tl.check(record, both).now.counts
    assert record.alternatives["each"].held_out == now.metrics["f1"]
    worst = min(part.metrics["recall"] for part in now.parts.values())
    assert record.held_out.constraints[0].value == worst


def test_a_second_file_is_held_out_for_labels(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = saved(labelled(0), "a.csv"), saved(labelled(1), "b.csv")
    stored = command("choose", first, "--held-out", second, "--save", "r.json", "--json").json
    assert (
        stored["held_out"]["counts"] == command("check", "r.json", second, "--json").json["counts"]
    )
    assert command(*shlex.split(tl.snippets("r.json")["command"])[1:], "--json").json == stored
    assert "Held out" in command("report", "r.json", first, "--held-out", second, "-o", "-").out


def test_repeated_subjects_widen_the_intervals():
    rows = labelled(size=200)
    copies = pd.concat([rows.assign(patient_id=[f"p{at}" for at in range(200)])] * 6)
    grouped, loose = (tl.decide(each) for each in (copies, copies.drop(columns="patient_id")))
    assert grouped.data.subjects == 200
    assert np.ptp(grouped.intervals["f1"]) > 2 * np.ptp(loose.intervals["f1"])
    assert grouped.expected["f1"] < loose.expected["f1"]


def test_a_check_names_the_label_that_broke(command, tmp_path):
    names = [f"l{at}" for at in range(20)]
    record = tl.decide(labelled(0, names=names), require=["each recall>=0.8"], n_resamples=0)
    record.save(tmp_path / "r.json")
    later = labelled(1, names=names)
    assert tl.check(record, later).passed
    for cells, kind in (later.l7_score / 3, "constraint"), (later.l8_score, "auc"):
        failed = [v for v in tl.check(record, later.assign(l7_score=cells)).verdicts if v.fails]
        assert ("l7", kind) in [(each.part, each.kind) for each in failed]
        assert {each.part for each in failed} <= {"l7", None}
    assert tl.check(record, later.assign(**later[names][::2])).passed  # Half have no truth.
    later.loc[::2, "l3_score"] = np.nan
    result = command("check", tmp_path / "r.json", saved(later, tmp_path / "later.csv"))
    assert result.status == 1
    assert "for 'l3': scores are missing for 50.0% of the rows" in " ".join(result.out.split())
    assert tl.check(record, later[:2]).outcome != "passed"


def test_a_check_fails_on_totals_and_takes_other_segments():
    record = tl.decide(segmented(2), per="market", cost_fn=3, require=["flagged<=25%"])
    later = segmented(1, 3000)
    assert tl.check(record, later).passed
    shifted = tl.check(record, later.assign(score=later.score + 1))
    assert ("flagged<=0.25", "drift") in [(v.constraint, v.cause) for v in shifted.verdicts]
    lowered = tl.check(record, later.assign(score=later.score - 1.5))
    assert [each.kind for each in lowered.verdicts if each.fails and not each.part] == ["goal"]
    assert {each.part for each in lowered.verdicts if each.fails} == {None, "EU", "UK", "US"}
    unscored = tl.check(record, later.assign(score=later.score.where(later.index % 4 > 0)))
    assert {each.kind for each in unscored.verdicts if each.fails} == {"missing"}
    one = tl.check(record, later.query("market == 'UK'"))
    assert one.untested == ("EU", "US")
    renamed = tl.check(record, later.replace({"UK": "GB"}))
    assert renamed.now.parts["(blank or new)"].matrix.total == (later.market == "UK").sum()


@pytest.mark.once
def test_many_bounds_raise_few_false_alarms():
    names = [f"l{at}" for at in range(25)]

    def curves(seed):
        rows = labelled(seed, 400, names)
        return tl.sweep_labels(rows[names], rows[[f"{name}_score" for name in names]])

    plan = tl.Plan(optimize="precision", require=["each recall>=0.8"])
    checks = [
        tl.check(tl.decide(curves(seed), plan, n_resamples=0), curves(99 + seed))
        for seed in range(12)
    ]
    assert all(any(not verdict.is_met for verdict in each.verdicts) for each in checks)
    assert sum(not each.passed for each in checks) <= 1


def test_a_bound_that_tuning_only_seemed_to_meet_is_foreseen(command, tmp_path):
    names = [f"l{at}" for at in range(30)]
    path = saved(labelled(0, 600, names, share=0.02), tmp_path / "a.csv")
    goal = ["--optimize", "recall", "--require", "precision>=0.6", "--save", tmp_path / "r"]
    assert "misses macro precision ≥ 60%" in " ".join(command("choose", path, *goal).out.split())
    later = saved(labelled(1, 6000, names, share=0.02), tmp_path / "b.csv")
    result = command("check", tmp_path / "r", later, "--json")
    assert (result.status, result.json["constraints"][0]["cause"]) == (1, "luck")


def test_a_record_from_arrays_never_cuts_the_truth():
    rows = labelled()
    truth, scores = rows[["a", "b", "c"]], rows[["a_score", "b_score", "c_score"]]
    record = tl.decide(tl.sweep_labels(truth, scores))
    assert record.thresholds == tl.decide(rows).thresholds
    assert (tl.apply(record, rows).a_decision == "flag").sum() == record.parts["a"].matrix.flagged
    assert tl.check(record, rows).now.counts == record.counts
    same_names = tl.decide(tl.sweep_labels(truth, scores.set_axis(truth.columns, axis=1)))
    with pytest.raises(tl.InputError, match="hold the true labels"):
        tl.apply(same_names, rows)


def test_segments_as_curves_decide_like_a_column():
    rows = segmented()
    curves = tl.sweep_segments(tl.sweep(rows.label, rows.score), rows.market)
    record = tl.decide(curves, per="market")
    assert record.thresholds == tl.decide(rows, per="market").thresholds
    assert (tl.apply(record, rows).decision == "flag").sum() == record.matrix.flagged
    assert tl.check(record, curves).is_own_data


def test_scores_on_another_scale_are_refused():
    rows = labelled()
    with pytest.raises(tl.InputError, match="like percentages"):
        tl.apply(tl.decide(rows, threshold=0.5), rows.assign(b_score=100 * rows.b_score))


def test_a_thousand_labels_fit_in_a_record(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.random((40, 1000)) < 0.3
    record = tl.decide(tl.sweep_labels(truth, rng.normal(truth)), n_resamples=0)
    record.save(tmp_path / "r.json")
    assert tl.read_record(tmp_path / "r.json") == record


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            ["choose", FRAUD, "--score", "new_score", "--average", "macro"],
            "--average is for several",
        ),
        (["choose", FRAUD, "--score", "new_score", "--require", "each recall>=.5"], "for several"),
        (["choose", FRAUD, "--score", "new_score", "--threshold-for", "web=1"], "named by --per"),
        (["choose", FRAUD, *BUDGET, "--capacity", 10], "review zone"),
        (["choose", FRAUD, "--score", "new_score", "--per", "label"], "holds the labels"),
        (["choose", FRAUD, "--score", "new_score", "--per", "nowhere"], "no column 'nowhere'"),
        (["choose", FRAUD, "--score", "new_score", "--per", "customer"], "from 2 to 200"),
        (["choose", FRAUD, *BUDGET, "--per", "label"], "--per takes one value"),
        (["compare", MODERATION], "--label toxic"),
        (["choose", MODERATION, "--per", "id"], "Leave out --per"),
        (["choose", MODERATION, "--capacity", 10], "review zone"),
        (["choose", MODERATION, "--recalibrate", "platt"], "one column of scores"),
        (["choose", MODERATION, "--prevalence", "1%"], "Leave out --prevalence"),
        (["choose", MODERATION, "--threshold-for", "nice=0.5"], "no label 'nice'"),
        (["choose", MODERATION, "--threshold-for", "0.5"], "NAME=T"),
    ],
)
def test_what_cannot_be_honoured_is_refused(command, words, message):
    result = command(*words)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_work_on_one_threshold_refuses_a_plan_for_many():
    rows, plan = segmented(), tl.Plan(per="market")
    curve = tl.sweep(rows.label, rows.score)
    record = tl.decide(rows, plan, n_resamples=0)
    for attempt in (
        lambda: plan.choose(curve),
        lambda: tl.held_out(curve, curve, plan),
        lambda: tl.by_segment(curve, rows.market, 0.5, optimize=plan),
    ):
        with pytest.raises(tl.InputError, match="Leave out"):
            attempt()
    assert not hasattr(record, "threshold")


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: stored["thresholds"].pop("b"),
        lambda stored: stored["thresholds"].update(b=None),
        lambda stored: stored["thresholds"].update(b="high"),
        lambda stored: stored["parts"]["a"]["metrics"].clear(),
        lambda stored: stored["layout"]["scores"].pop(),
        lambda stored: stored.update(layout=None),
        lambda stored: stored.pop("shared_threshold"),
        lambda stored: stored.pop("thresholds"),
    ],
)
def test_a_damaged_record_is_refused(damage):
    stored = json.loads(to_json(tl.decide(labelled(), n_resamples=0).as_dict()))
    damage(stored)
    with pytest.raises(tl.InputError, match="damaged"):
        tl.read_record(to_json(stored))


def test_the_report_shows_names_as_text_and_takes_a_second_cohort():
    name = "<img src=x onerror=alert(1)>"
    rows, later = (segmented(seed).replace({"UK": name}) for seed in (0, 1))
    record = tl.decide(rows, per="market")
    own, other = tl.html_report(record, rows), tl.html_report(record, later)
    assert name not in own + record._repr_html_() + tl.check(record, later)._repr_html_()
    assert "&lt;img src=x" in own
    assert ("cross-validation" in own, "cross-validation" in other) == (True, False)
    assert tl.check(record, later).now.sentence in other


def test_apply_and_the_code_match_a_segment_alike():
    record = tl.decide(segmented(), per="market", thresholds={"EU": -9}, threshold=9)
    markets = {
        "EU": "flag",
        " eU ": "flag",
        "EU\t": "pass",
        "E\N{ZERO WIDTH SPACE}U": "pass",
        "\uff25U": "pass",
    }
    rows, code = pd.DataFrame({"market": list(markets), "score": 0.5}), tl.snippets(record)
    exec(code["python"], namespace := {})
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("scores", database)
        assert pd.read_sql(code["sql"], database).decision.tolist() == [*markets.values()]
    assert namespace["decide"](rows).tolist() == [*markets.values()]
    assert tl.apply(record, rows).decision.tolist() == [*markets.values()]


@pytest.mark.parametrize(
    ("make", "options", "truth"),
    [(segmented, {"per": "market"}, "label"), (labelled, {}, [*"abc"])],
)
def test_rows_without_labels_are_checked_by_their_scores(make, options, truth):
    record, later = tl.decide(make(0), n_resamples=0, **options), make(1)
    found = tl.check(record, later.drop(columns=truth))
    assert (found.passed, found.now) == (True, None)
    total = {None} if "per" in options else set()
    assert {each.part for each in found.verdicts} == {*record.thresholds, *total}
    assert to_json(tl.check(record, later, unlabelled=True).as_dict()) == to_json(found.as_dict())
