"""What holds for one threshold holds for many, and for a model that may abstain."""

import json

import numpy as np
import pandas as pd
import pytest

import thresholdlab as tl
from benchmarks.check import part_rates
from tests.paths import DATA, ROOT
from thresholdlab.io.formats.write import to_json
from thresholdlab.report.summary import constraint_sentence
from thresholdlab.ui.compare import _score_columns

FAULTS = ROOT / "tests" / "faults"


def segments(sizes, seed=0, prevalence=0.2):
    rng = np.random.default_rng(seed)
    market = np.repeat(list(sizes), list(sizes.values()))
    label = (rng.random(len(market)) < prevalence).astype(int)
    score = (1 / (1 + np.exp(1 - rng.normal(size=len(label)) - 1.5 * label))).round(4)
    return pd.DataFrame({"market": market, "label": label, "score": score})


def failing_parts(result):
    return {each.part for each in result.verdicts if each.fails} - {None}


def test_a_dead_label_fails_the_check_and_is_named(command, tmp_path):
    rows = pd.read_csv(DATA / "moderation.csv")
    tl.decide(rows[::2]).save(tmp_path / "labels.json")
    later = rows[1::2]
    assert tl.check(tmp_path / "labels.json", later)
    later.assign(toxic_score=later.toxic_score / 2).to_csv(tmp_path / "later.csv", index=False)
    for how in ([], ["--unlabelled"]):
        found = command("check", tmp_path / "labels.json", tmp_path / "later.csv", *how)
        assert (found.status, "FAILED for 'toxic'" in found.out) == (1, True)


def test_a_dead_segment_of_thirty_fails_the_check():
    sizes = {f"m{at}": 400 for at in range(30)}
    record, later = tl.decide(segments(sizes), per="market"), segments(sizes, seed=1)
    later.loc[later.market == "m7", "score"] /= 10
    assert failing_parts(tl.check(record, later)) == {"m7"}


@pytest.mark.once
@pytest.mark.parametrize("kind", ["labels", "segments"])
def test_thirty_parts_pass_when_healthy_and_fail_when_one_is_not(kind):
    passed, caught = part_rates(kind, "best F1", 20)
    assert passed >= 0.9
    assert caught >= 0.95


def test_a_part_that_stops_in_one_month_is_dated():
    sizes = {"a": 6000, "b": 6000}
    record, later = tl.decide(segments(sizes), per="market"), segments(sizes, seed=1)
    later["date"] = np.datetime64("2026-01-01") + (np.arange(len(later)) % 365).astype("m8[D]")
    later.loc[(later.market == "b") & (later.date >= "2026-12-01"), "score"] /= 10
    for unlabelled in (False, True):
        found = tl.check(record, later, every="month", unlabelled=unlabelled)
        dated = {(v.part, v.period) for v in found.verdicts if v.kind == "period" and v.fails}
        assert dated == {("b", "2026-12"), (None, "2026-12")}


def test_labels_that_are_the_models_own_cut_are_a_question():
    with pytest.raises(tl.AmbiguousInputError, match="own decision"):
        tl.decide(FAULTS / "own_decisions.csv")


def test_a_label_below_chance_is_a_question(command, tmp_path):
    rows = pd.read_csv(DATA / "moderation.csv")
    rows.assign(toxic_score=1 - rows.toxic_score).to_csv(file := tmp_path / "r.csv", index=False)
    asked = command("choose", file)
    assert (asked.status, "for 'toxic'" in asked.err, "--positive 1" in asked.err) == (
        2,
        True,
        True,
    )
    assert "below 0.5 for 'toxic'" in command("choose", file, "--positive", "1").out


@pytest.mark.parametrize("average", ["macro", "micro"])
def test_a_total_is_a_total(average):
    rows = segments({"big": 4000, "small": 500, "tiny": 500})
    record = tl.decide(rows, per="market", average=average, require="flagged<=5%", n_resamples=0)
    assert 0.04 < (tl.apply(record, rows).decision == "flag").mean() <= 0.05


def test_a_segment_with_no_positives_gives_up_its_share_of_a_budget():
    rows = segments({"a": 150, "b": 150, "none": 300})
    rows.loc[rows.market == "none", "label"] = 0
    record = tl.decide(rows, per="market", optimize="recall", require="flagged<=10%")
    a, b = (
        np.append(0, own.sort_values("score", ascending=False).label.cumsum())
        for _, own in rows[rows.market != "none"].groupby("market")
    )
    assert record.counts.tp == max(a[spent] + b[60 - spent] for spent in range(61))
    assert record.gap == 0
    free = tl.decide(rows, per="market")
    assert (free.thresholds["none"], free.gap) == (free.shared_threshold, None)


def test_an_infinite_score_is_the_highest_or_lowest_for_a_label_too():
    rows = pd.read_csv(DATA / "moderation.csv")
    rows.loc[:1, "toxic_score"] = np.inf, -np.inf
    record = tl.decide(rows, n_resamples=0)
    decided = tl.apply(tl.read_record(to_json(record.as_dict())), rows).toxic_decision
    assert decided[:2].tolist() == ["flag", "pass"]
    assert (decided == "flag").sum() == record.parts["toxic"].matrix.flagged


def test_the_same_counts_get_one_interval():
    rows = pd.DataFrame(
        {
            "label": [1] * 20 + [0] * 40,
            "score": [0.1] + [0.9] * 24 + [0.2] * 35,
            "market": [*"ab"] * 30,
        }
    )
    one, each = (tl.decide(rows, threshold=0.5, per=per) for per in (None, "market"))
    assert each.intervals["recall"] == pytest.approx((0.7513, 0.9987), abs=1e-4)
    assert each.intervals == {key: one.intervals[key] for key in each.intervals}


@pytest.mark.parametrize("parts", [("train", "test"), ("train", "valid", "test"), ("dev", "test")])
def test_a_split_has_one_guess(parts):
    rows = segments(dict.fromkeys(parts, 200)).rename(columns={"market": "split"})
    found = tl.by_split(tl.sweep(rows.label, rows.score), rows.split)
    record = tl.decide(rows, n_resamples=0)
    assert found.tuned.threshold == record.threshold
    assert (found.reported and found.reported.tp) == (record.held_out and record.held_out.counts.tp)


def test_names_that_differ_as_text_stay_apart(command):
    rows = segments({"App": 100, "app": 100, " web": 50, "web": 50})
    by_array = tl.by_segment(tl.sweep(rows.label, rows.score), rows.market, 0.5)
    record = tl.decide(rows, per="market", n_resamples=0)
    assert (
        {each.name for each in by_array.segments} == {*record.thresholds} == {"App", "app", "web"}
    )
    flagged = (tl.apply(record, rows).decision == "flag").groupby(rows.market.str.strip()).sum()
    assert flagged.to_dict() == {name: own.matrix.flagged for name, own in record.parts.items()}
    releases = command("choose", FAULTS / "versions.csv", "--per", "release", "--json").json
    assert {"2.1", "2.10"} <= releases["thresholds"].keys()


def test_a_time_falls_in_its_own_month():
    times = ["2026-01-31T23:30-05:00", "2026-03-01T00:30+02:00"] * 20
    rows = pd.DataFrame({"label": [0, 0, 1, 1] * 10, "score": np.arange(40) / 40, "date": times})
    scores = tl.read_scores(rows, label="label")
    for given in (times, scores.times, [pd.Timestamp(each) for each in times]):
        found = tl.by_period(scores, given, 0.5, every="month").periods
        assert [each.positives + each.negatives for each in found] == [20, 0, 20]
        assert found[0].name == "2026-01"


@pytest.mark.parametrize(
    ("names", "kind", "offered"),
    [
        (["+44", "+1"], str, {"python", "sql"}),
        (["NA", "EU"], str, {"sql"}),
        (["2.1", "2.10"], str, set()),
        (["2026-01-01 10:00", "2026-01-02 10:00"], "datetime64[us]", set()),
        ([0.1, 0.3], "float32", set()),
    ],
)
def test_code_for_segments_agrees_or_is_not_offered(names, kind, offered, tmp_path):
    duckdb = pytest.importorskip("duckdb")
    rows = segments(dict.fromkeys(names, 200))
    rows["market"] = rows.market.astype(kind)
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    source = file if kind is str else rows
    record = tl.decide(source, per="market", n_resamples=0)
    code, wanted = (
        tl.snippets(record, dialect="duckdb"),
        pd.array(tl.apply(record, source)["decision"]),
    )
    assert code.keys() - {"command"} == offered
    if "python" in code:
        exec(code["python"], found := {})
        assert list(found["decide"](pd.read_csv(file))) == list(map(str, wanted))
    for as_text in (True, False) * ("sql" in code):
        with duckdb.connect() as database:
            types = {"market": "VARCHAR"} if as_text else {"score": "DOUBLE"}
            database.read_csv(str(file), dtype=types).create("scores")
            assert [row[-1] for row in database.sql(code["sql"]).fetchall()] == list(
                map(str, wanted)
            )


def test_abstaining_has_its_own_table_and_no_rival_classes():
    scores = tl.read_scores(DATA / "digits.csv", abstain=True)
    assert {"coverage", "risk"} <= {*scores.curve.table().columns}
    assert _score_columns(scores) == [scores.roles.score]


def test_an_option_is_honoured_or_refused(command):
    assert tl.decide(segments({"a": 100, "b": 100}), per="market", n_resamples=10).resamples == 10
    with pytest.raises(TypeError, match="seed"):
        tl.recommend(DATA / "breast_cancer.csv", seed=1)
    twice = command("choose", DATA / "fraud.csv", "--score", "new_score", "--score", "live_score")
    assert (twice.status, "--score takes one value" in twice.err) == (2, True)


def test_a_bound_can_name_its_part():
    require = ["toxic precision>=0.95", "Spam recall>=0.99"]
    record, free = (
        tl.decide(DATA / "moderation.csv", require=r, n_resamples=0) for r in (require, ())
    )
    assert record.parts["toxic"].metrics["precision"] >= 0.95
    assert record.parts["spam"].metrics["recall"] >= 0.99
    moved = {name for name, own in free.thresholds.items() if own != record.thresholds[name]}
    assert moved == {"toxic", "spam"}
    with pytest.raises(tl.InputError, match="no label 'tocsin'"):
        tl.decide(DATA / "moderation.csv", require="tocsin recall>=0.9")


@pytest.mark.parametrize(
    "name", ["hate", "hate speech", "each", "balanced", "<18", "it's", 'a "b"']
)
def test_any_name_survives_in_a_bound(name):
    plan = tl.Plan(require=[f'"{name}" accuracy>=90%'])
    [bound] = plan.goal.constraints
    assert (bound.part, bound.metric.key, bound.bound) == (name, "accuracy", 0.9)


def test_each_part_gets_the_review_zone_that_it_would_alone():
    rows, targets = (
        segments({"a": 500, "b": 300}),
        {"rule_out": "recall>=0.9", "rule_in": "fpr<=0.05"},
    )
    record = tl.decide(rows, per="market", **targets)
    for name, own in rows.groupby("market"):
        assert record.rule.each[name] == tl.decide(own, n_resamples=0, **targets).rule.thresholds


@pytest.mark.parametrize("options", [{}, {"recalibrate": "platt"}, {"per": "market"}])
def test_a_record_knows_its_rows_in_any_order_and_to_the_last_bit_but_no_others(options):
    rng = np.random.default_rng(0)
    y = np.arange(400) < 100
    rows = pd.DataFrame({"label": y, "score": rng.beta(2 + 2 * y, 3), "market": [*"ab"] * 200})
    record = tl.decide(rows, n_resamples=0, **options)
    nudged = rows.assign(score=np.nextafter(rows.score, 1))
    for same in rows.sample(frac=1, random_state=0), nudged:
        assert tl.check(record, same).is_own_data
        assert "applied unchanged" not in tl.html_report(record, same)
    assert not tl.check(record, rows.assign(score=rng.beta(2 + 2 * y, 3))).is_own_data


def test_the_same_counts_at_other_costs_are_other_rows():
    rows = segments({"a": 1200}).assign(amount=np.random.default_rng(0).lognormal(3, 1, 1200))
    record = tl.decide(rows, cost_fn="amount", cost_fp=5)
    dearer = tl.check(record, rows.assign(amount=rows.amount * 50)[::-1])
    assert not dearer.is_own_data
    assert not dearer


@pytest.mark.parametrize("how", [[], ["--unlabelled"]])
def test_missing_scores_are_counted_in_cases(command, tmp_path, how):
    rows = segments({"a": 1200})
    table = rows.groupby(["label", rows.score.round(1)]).size().rename("n").reset_index()
    tl.decide(tl.read_scores(table, count="n")).save(tmp_path / "record.json")
    lost = pd.DataFrame({"label": [0, 1], "n": np.bincount(rows.label)})
    pd.concat([table, lost]).to_csv(tmp_path / "later.csv", index=False)
    found = command("check", tmp_path / "record.json", tmp_path / "later.csv", *how)
    assert found.status == 1
    assert "scores are missing for 50.0% of" in found.out


def with_gaps(rows):
    return rows.assign(score=rows.score.mask(np.arange(len(rows)) % 13 == 0))


def long_form(size=600):
    rows = segments(dict.fromkeys(["toxic", "spam", "threat"], size))
    return rows.rename(columns={"label": "truth", "market": "label"}).assign(id=[*range(size)] * 3)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (long_form(), "--missing-scores misses"),
        (segments({"a": 900}), "--missing-scores drop --label none --require flagged<=10%"),
        (
            segments({"a": 900}).pipe(lambda r: r.assign(label=r.label.where(r.score > 0.3))),
            "--missing-scores drop --require flagged<=10%",
        ),
        (segments({"a": 500, "b": 400}), "--missing-scores misses --per market"),
    ],
    ids=["long form", "no labels", "some labels", "segments"],
)
def test_rows_with_missing_scores_pass_their_own_check(command, tmp_path, rows, options):
    record, first, again = (tmp_path / name for name in ("record.json", "a.csv", "b.csv"))
    with_gaps(rows).to_csv(first, index=False)
    with_gaps(rows)[::-1].to_csv(again, index=False)
    assert command("choose", first, *options.split(), "--save", record).status == 0
    assert command("check", record, again, "--unlabelled").status == 0


@pytest.mark.parametrize(
    ("bound", "most_flagged"), [("b tn>=290", 10), ("b fp<=4", 4), ("each accuracy>=0.8", 60)]
)
def test_a_bound_binds_a_segment_of_one_class(bound, most_flagged):
    rows = segments({"a": 900, "b": 300})
    rows.loc[rows.market == "b", ["label", "score"]] = np.c_[[0] * 300, np.linspace(0, 1, 300)]

    def flagged(**plan):
        threshold = tl.decide(rows, per="market", n_resamples=0, **plan).thresholds["b"]
        return np.count_nonzero(rows.score[rows.market == "b"] >= threshold)

    assert flagged(require=bound) <= most_flagged < flagged()


def test_a_month_of_positives_alone_can_miss_a_bound_on_those_caught(command, tmp_path):
    rows = segments({"a": 1200})
    tl.decide(rows, require="tp>=150", optimize="precision").save(tmp_path / "record.json")
    rows["date"] = np.datetime64("2026-01-01") + (np.arange(1200) % 90).astype("m8[D]")
    rows.loc[rows.date >= "2026-03-01", ["label", "score"]] = 1, 0.01
    rows.to_csv(tmp_path / "later.csv", index=False)
    found = command("check", tmp_path / "record.json", tmp_path / "later.csv", "--every", "month")
    assert "no negatives; misses true positives" in found.out


@pytest.mark.parametrize("form", ["wide", "long"])
def test_labels_without_truth_match_a_records_shares(command, tmp_path, form):
    rows = long_form() if form == "long" else pd.read_csv(DATA / "moderation.csv")
    record = tl.decide(rows, n_resamples=0)
    record.save(tmp_path / "record.json")
    truth = ["truth"] if form == "long" else list(record.thresholds)
    rows.drop(columns=truth).to_csv(tmp_path / "new.csv", index=False)
    options = (
        "--label",
        "none",
        "--match",
        tmp_path / "record.json",
        "--save",
        tmp_path / "new.json",
    )
    assert command("choose", tmp_path / "new.csv", *options).status == 0
    matched = tl.read_record(tmp_path / "new.json")
    for name, own in record.parts.items():
        assert matched.parts[name].metrics["flagged"] == pytest.approx(own.metrics["flagged"])


def wide_form(size=300):
    parts = dict(list(segments(dict.fromkeys(["toxic", "spam", "threat"], size)).groupby("market")))
    truth = {name: own.label.to_numpy() for name, own in parts.items()}
    return pd.DataFrame(truth | {f"{n}_score": own.score.to_numpy() for n, own in parts.items()})


def test_renamed_labels_never_make_a_check_the_weaker_one():
    rows = wide_form()
    record, names = tl.decide(rows), ["toxic", "spam", "threat"]
    wrong = rows.assign(**{name: 1 - rows[name] for name in names})
    with pytest.raises(tl.InputError, match="'spam_true' may hold the labels"):
        tl.check(record, wrong.rename(columns={name: f"{name}_true" for name in names}))
    capitals = tl.check(record, wrong.rename(columns={name: name.upper() for name in names}))
    assert capitals.outcome == "failed" and "Not among" not in str(capitals.notes)
    assert tl.check(record, tl.apply(record, rows.drop(columns=names))).passed


@pytest.mark.parametrize("option", ["--positive=0", "--percent", "--model-positive=0"])
def test_many_labels_refuse_what_they_would_ignore(command, option):
    found = command("choose", DATA / "moderation.csv", option)
    assert (found.status, f"Leave out {option.split('=')[0]}." in found.err) == (2, True)


def test_whole_numbers_are_the_scores_of_many_labels_only_when_asked(command, tmp_path):
    rows = wide_form()
    points = rows.assign(**{n: (rows[n] * 10_000).round().astype(int) for n in rows if "_" in n})
    expected = tl.decide(rows, n_resamples=0).counts
    points.to_csv(tmp_path / "points.csv", index=False)
    found = command("choose", tmp_path / "points.csv", "--multilabel", "--json")
    assert found.json["counts"] == vars(expected)
    ranks = rows.filter(like="_score").rank(method="first", ascending=False).astype(int)
    assert tl.decide(ranks.add_suffix("_rank").join(rows), n_resamples=0).counts == expected


def test_one_parts_review_threshold_is_kept():
    record = tl.decide(wide_form(), threshold=0.5, thresholds={"spam": (0.8, 0.4)})
    assert [*record.rule.each["spam"], *record.rule.each["toxic"]] == [0.8, 0.4, 0.5, 0.5]


def test_a_record_matched_to_its_own_rows_flags_the_same_however_they_are_spelt():
    rows = segments({"x": 200, "y": 200, "": 200})
    bounds = ["x recall>=0.99", "y recall>=0.3"]
    record = tl.decide(rows, per="market", optimize="precision", require=bounds, n_resamples=0)
    again = rows.assign(market=rows.market.str.upper())
    matched, decisions = tl.decide(again, match=record), tl.apply(record, again).decision
    assert tl.apply(matched, again).decision.equals(decisions)
    assert f"would flag {(decisions == 'flag').mean():.1%} of" in " ".join(matched.notes)


def test_a_bound_on_an_amount_says_that_it_is_on_the_sum():
    rows, bound = segments({"x": 200, "y": 200}), "macro flagged_count<=20"
    record = tl.decide(rows, per="market", optimize="recall", require=bound, n_resamples=0)
    assert record.matrix.flagged <= 20 and "≤ 20 in total" in record.plan.describe()


def test_missing_scores_are_told_by_label_and_bound_what_one_can_reach(command, tmp_path):
    rows = wide_form()
    rows.loc[:59, "spam_score"], rows.loc[:29, "toxic_score"] = np.nan, np.nan
    rows.to_csv(file := tmp_path / "gaps.csv", index=False)
    lost, positives = rows.spam[:60].sum(), rows.spam.sum()
    found = command("choose", file, "--missing-scores", "misses")
    said = " ".join((found.out + found.err).split())
    assert f"For 'spam', {lost} of {positives} positives" in said and "'toxic' too" in said
    found = command("choose", file, "--missing-scores", "misses", "--require", "spam recall>=0.99")
    assert f"has recall {1 - lost / positives:.1%}" in " ".join((found.out + found.err).split())


def test_calibration_is_of_the_cases_that_have_a_score():
    rows = with_gaps(segments({"a": 900}))
    misses, dropped = (tl.read_scores(rows, missing_scores=way).curve for way in ("misses", "drop"))
    for binning in ("uniform", "quantile"):
        assert tl.calibration(misses, binning=binning) == tl.calibration(dropped, binning=binning)


def test_a_report_on_segments_charts_only_what_is_known():
    rows = segments({"x": 200, "y": 200})
    for own, has_chart in (rows, True), (rows.drop(columns="label"), False):
        report = tl.html_report(tl.decide(own, per="market", require="flagged<=5%"), own)
        assert ("<figure>" in report, "<h2>Charts" in report) == (has_chart, has_chart)


def test_the_cost_of_segments_with_reviews_is_that_of_their_decisions(command, tmp_path):
    rows = segments({"x": 400, "y": 400})
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    record = tl.decide(rows, per="market", cost_fn=5, review_cost=0.25)
    decided = pd.crosstab(rows.label, tl.apply(record, rows).decision)
    cost = 5 * decided["pass"][1] + decided["flag"][0] + 0.25 * decided["review"].sum()
    assert record.zones["cost"] == pytest.approx(cost)
    found = command("choose", file, "--per", "market", "--cost-fn", 5, "--review-cost", 0.25)
    assert "reviews included" in found.out and "Cost" not in found.out


def test_without_labels_a_volume_and_a_stated_split_apply(command, tmp_path):
    rows = segments({"early": 600, "late": 400}).drop(columns="label")
    record = tl.decide(rows, require="flagged_count<=500", volume=10_000)
    assert (rows.score >= record.threshold).sum() == 50
    with pytest.raises(tl.InputError, match="need labels"):
        tl.decide(rows, require="flagged<=5%", prevalence=0.01)
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    parts = "--split", "market", "--tune-on", "early", "--report-on", "late"
    found = command("choose", file, "--require", "flagged<=10%", *parts, "--json")
    assert found.json["threshold"] == tl.decide(rows[:600], require="flagged<=10%").threshold
    record.save(tmp_path / "record.json")
    assert command("check", tmp_path / "record.json", file, *parts, "--json").json["cases"] == 400


def test_compare_cuts_the_same_expected_saving_as_choose(command, tmp_path):
    rows = segments({"a": 900}).assign(amount=np.random.default_rng(0).lognormal(3, 1, 900))
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    options = "--cost-fn", "amount", "--cost-fp", 20, "--expected-cost", "--json"
    chosen, compared = (command(name, file, *options) for name in ("choose", "compare"))
    assert "Recalibrated" in compared.err
    assert f'"threshold": {chosen.json["threshold"]}' in json.dumps(compared.json)


@pytest.mark.parametrize("first", [{}, {"toxic": (0.7, None)}])
def test_the_usual_number_of_resamples_and_any_order_of_thresholds_serve_labels(first):
    assert tl.decide(wide_form(), n_resamples=1000).resamples == 5
    record = tl.decide(wide_form(), threshold=0.5, thresholds=first | {"spam": (0.8, 0.4)})
    assert record.rule.each["spam"].review == 0.4


def test_a_rule_decides_bare_scores_as_it_does_rows():
    rows = segments({"a": 400})
    record = tl.decide(rows, recalibrate="platt", n_resamples=0)
    decided = record.rule.decide(rows.score.to_numpy())
    assert decided.to_pylist() == tl.apply(record, rows).decision.tolist()


def test_a_bad_month_that_no_one_segment_shows_fails_in_total():
    sizes = {f"m{at}": 600 for at in range(20)}
    record = tl.decide(segments(sizes), per="market", threshold=0.4, require="recall>=0.7")
    later = segments(sizes, seed=1)
    later["date"] = np.datetime64("2026-01-01") + (np.arange(len(later)) * 7 % 365).astype("m8[D]")
    assert tl.check(record, later, every="month")
    later.loc[(later.label == 1) & (later.date >= "2026-12-01"), "score"] *= 0.7
    found = tl.check(record, later, every="month")
    assert [(v.part, v.period) for v in found.verdicts if v.fails] == [(None, "2026-12")]
    december = later[(later.label == 1) & (later.date >= "2026-12-01")]
    assert found.history.flag.periods[-1].point.tp == np.sum(december.score >= 0.4)


@pytest.mark.parametrize("is_lower", [False, True])
def test_without_labels_the_total_counts_a_new_mix_and_new_segments(is_lower):
    def rows(sizes, seed):
        found = segments(sizes, seed)
        return found.assign(score=1 - found.score) if is_lower else found

    scores = tl.read_scores(rows({"a": 3000, "b": 1000}, 0), lower_is_positive=is_lower)
    cuts = {"a": 0.2, "b": 0.6} if is_lower else {"a": 0.8, "b": 0.4}
    record = tl.decide(scores, per="market", thresholds=cuts, threshold=0.5)
    assert tl.check(record, rows({"a": 3000, "b": 1000}, 1), unlabelled=True)
    for sizes in ({"a": 1000, "b": 3000}, {"renamed": 3000, "b": 1000}):
        found = tl.check(record, later := rows(sizes, 1), unlabelled=True)
        [total] = (each for each in found.verdicts if each.fails)
        flagged = np.mean(tl.apply(record, later).decision == "flag")
        assert (total.part, total.value, found.cases) == (None, pytest.approx(flagged), 4000)


def test_a_bound_on_a_part_with_no_rows_cannot_be_told():
    sizes = {"a": 900, "b": 900, "c": 900}
    record = tl.decide(segments(sizes), per="market", require="c recall>=0.8", n_resamples=0)
    assert tl.check(record, segments(sizes, seed=1).query("market != 'c'")).outcome == "cannot tell"
    with pytest.raises(tl.InputError, match="takes no bound"):
        blanks = segments({"a": 900, "b": 900, "": 900})
        tl.decide(blanks, per="market", require='"(blank or new)" recall>=0.8')


def test_a_miss_on_held_out_rows_names_its_part():
    later = segments({"a": 900, "b": 900}, seed=1)
    later["score"] = later.score.where(later.market == "b", later.score / 3).clip(upper=1)
    later.loc[later.market == "b", "score"] **= 0.5
    scores = tl.read_scores(segments({"a": 900, "b": 900}), held_out=later)
    record = tl.decide(scores, per="market", require="each recall>=0.8", n_resamples=0)
    [saved] = tl.read_record(to_json(record.as_dict())).held_out.constraints
    assert "was missed by 'a', by more than" in constraint_sentence(saved)


def test_a_total_without_cross_validation_is_expected_near_its_recorded_value():
    rows = segments({"a": 4000, "b": 4000})
    rows.loc[rows.market == "b", "score"] /= 10
    record = tl.decide(rows, per="market", n_resamples=0)
    [goal] = (v for v in tl.check(record, rows[::2]).verdicts if v.kind == "goal" and not v.part)
    assert record.alternatives["shared"].value < record.metrics["f1"] - 0.05 < goal.recorded


def test_without_labels_a_budget_is_shared_evenly():
    rows = segments({"a": 2000, "b": 1000, "c": 1000}).drop(columns="label")
    for limit in ("flagged_count<=200", "flagged<=5%"):
        parts = tl.decide(rows, per="market", require=limit).parts.values()
        assert [own.matrix.flagged for own in parts] == pytest.approx([100, 50, 50], abs=1)


def test_without_labels_a_small_budget_is_still_spent():
    rows = segments({f"m{at}": 50 for at in range(40)}).drop(columns="label")
    record = tl.decide(rows, per="market", require="flagged_count<=30")
    assert (record.matrix.flagged, max(own.counts.fp for own in record.parts.values())) == (30, 1)
    named = tl.decide(rows, per="market", require=["flagged<=0.1", "m3 flagged>=0.5"])
    assert tl.check(named, rows[rows.market != "m3"]).outcome != "passed"


def test_a_shared_threshold_that_misses_the_bounds_never_wins():
    rows = segments({"a": 2000, "b": 2000})
    rows.loc[rows.market == "b", "score"] /= 10
    bounds = ["each recall>=0.95", "each fpr<=0.7"]
    assert tl.decide(rows, per="market", require=bounds).winner == "each"


def test_a_guarantee_by_name_says_what_each_part_was_tuned_for():
    bounds = ["a precision>=0.5", "b recall>=0.5"]
    record = tl.decide(
        segments({"a": 3000, "b": 3000}), per="market", require=bounds, confidence=0.9
    )
    assert "highest" not in record.provenance
    assert any("recall for 'a'; specificity for 'b'" in note for note in record.notes)


def test_abstaining_takes_a_review_cost_beside_a_bound(command):
    how = "--abstain", "--cost-fp", 10, "--review-cost", 1, "--require", "review<=20%"
    found = command("choose", DATA / "digits.csv", *how, "--resamples", 0, "--json")
    assert found.json["metrics"]["review_rate"] <= 0.2
