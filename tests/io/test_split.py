"""Parts to tune and report on, and the subjects that rows share."""

import numpy as np
import pandas as pd
import pytest

import thresholdlab as tl
from tests.paths import DATA
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.formats.table import read_table
from thresholdlab.io.scores import align


def frame(size=120, seed=0, **more):
    rng = np.random.default_rng(seed)
    y = rng.random(size) < 0.35
    columns = {name: np.resize(np.array(values, object), size) for name, values in more.items()}
    rows = {"label": np.where(y, "cat", "dog"), "score": 0.2 * y + 0.8 * rng.random(size)}
    return pd.DataFrame(rows | columns).infer_objects()


@pytest.mark.parametrize(
    ("column", "parts", "given", "tune_on", "report_on"),
    [
        ("split", ["train", "valid", "test"], {}, "valid", "test"),
        ("Set", ["Test", "Training"], {}, "Test", None),
        ("usage", ["train", "dev", "holdout"], {}, "dev", "holdout"),
        ("cohort", ["validation", "derivation"], {}, "derivation", "validation"),
        ("cohort", ["Development cohort", "External"], {}, "Development cohort", "External"),
        ("is_test", [0, 1], {}, 1, None),
        ("is_train", [True, False], {}, False, None),
        ("is_test", [0, 1], {"tune_on": 0}, 0, 1),
        ("split", ["train", "valid", "test"], {"tune_on": "TRAIN"}, "train", "test"),
        ("split", ["train", "valid", "test"], {"tune_on": "test"}, "test", None),
        ("split", ["train", "valid", "test"], {"report_on": "valid"}, "test", "valid"),
        ("split", ["valid", "test", None], {}, "valid", "test"),
        ("site", ["Leeds", "York"], {"split": "site", "report_on": "York"}, "Leeds", "York"),
    ],
)
def test_the_names_settle_the_parts(column, parts, given, tune_on, report_on):
    rows = frame(**{column: parts})
    scores = tl.read_scores(rows, **given)
    assert scores.score.tolist() == rows.score[rows[column] == tune_on].tolist()
    later = [] if scores.held_out is None else scores.held_out.score.tolist()
    assert later == rows.score[rows[column] == report_on].tolist()
    assert f"{column!r} splits the rows" in scores.notes[0]
    assert scores.whole.score.tolist() == tl.read_scores(rows, split="none").score.tolist()
    assert len(scores.whole) == len(scores.table) == 120


@pytest.mark.parametrize("parts", [["A", "B"], [0, 1], ["train", "cal", "valid", "test"]])
def test_other_names_are_a_question_that_every_answer_settles(parts):
    rows = frame(split=parts)
    with pytest.raises(tl.InputError, match="Which part") as asked:
        tl.read_scores(rows)
    sizes = {len(tl.read_scores(rows, **answer.options)) for answer in asked.value.answers}
    assert sizes == {120 // len(parts), 120}


@pytest.mark.parametrize(
    "more",
    [
        {"arm": ["test", "control"]},
        {"mode": ["train", "bus", "car"]},
        {"test": [0, 1, 1]},
        {"subset": ["chat", "code"]},
        {"department": ["Training", "Development", "Sales"]},
        {"environment": ["dev", "test", "prod"]},
        {"split": [0, 1, 2, 3, 4]},
    ],
)
def test_lookalikes_are_no_split(more):
    assert len(tl.read_scores(frame(**more), label="label")) == 120


@pytest.mark.parametrize(
    "more",
    [
        {"transfer": ["internal", "external"]},
        {"is_test": [1] * 4 + [0] * 116},
        {"training": [0, 1]},
        {"department": ["Training", "Development"]},
        {"environment": ["dev", "test"]},
        {"holdout": [1] + [0] * 9},
    ],
)
def test_what_may_be_a_feature_is_a_question(more):
    with pytest.raises(tl.AmbiguousInputError, match="Which column, if any") as asked:
        tl.read_scores(frame(**more))
    assert [answer.options for answer in asked.value.answers] == [
        {"split": name} for name in ("none", *more)
    ]


@pytest.mark.parametrize(
    ("more", "group"),
    [
        ({"customer": ["new", "returning", "vip"]}, None),
        ({"account_type_id": [2, 3, 4]}, None),
        ({"device_name": ["phone", "tablet", "laptop"]}, None),
        ({"num_card": [1, 2, 3]}, None),
        ({"subject": ["S1", "S2", "S3"]}, "subject"),
        ({"customer_tier_id": [2, 3, 4], "bank_account_id": range(30)}, "bank_account_id"),
    ],
)
def test_categories_are_not_subjects(more, group):
    assert tl.read_scores(frame(**more)).roles.group == group


def test_no_other_row_affects_the_tuning_part():
    days = pd.date_range("2026-01-01", periods=120).strftime("%Y-%m-%d")
    for seed in range(10):
        for more, given in (
            ({"split": ["valid"] * 40 + ["test"] * 70 + ["train"] * 10}, {}),
            ({"date": days}, {"tune_until": days[39]}),
        ):
            rows = frame(seed=seed, patient=[f"p{n % 17}" for n in range(120)], **more)
            rows.loc[:39, "label"] = ["cat"] * 12 + ["dog"] * 28
            rows.loc[:11, "score"] += 0.5
            changed, rng = rows.copy(), np.random.default_rng(seed)
            changed.loc[40:, "label"] = rng.choice(["cat", "dog"], 80, p=[1 - seed / 50, seed / 50])
            changed.loc[40:, "score"] = rng.choice([-np.inf, np.nan, 7, 0.5], 80)
            changed.loc[40:, "patient"] = "a"
            first, second = (tl.read_scores(each, **given) for each in (rows, changed))
            assert (first.digest, first.positive) == (second.digest, second.positive)
            assert (first.roles, first.decoding) == (second.roles, second.decoding)
            assert first.subjects.tolist() == second.subjects.tolist()


def test_columns_and_left_out_rows_line_up_with_their_part():
    rows = frame(split=["valid", "test"], amount=range(120), other=np.linspace(0, 1, 120))
    rows.loc[[2, 3], "score"] = rows.loc[[4, 7], "other"] = rows.loc[9, "amount"] = np.nan
    scores = tl.read_scores(rows, score="score")
    assert (scores.left_out.rows.tolist(), scores.held_out.left_out.rows.tolist()) == ([2], [3])
    assert scores.numbers("amount")[:3].tolist() == list(scores.rows([0, 1, 2]).index) == [0, 4, 6]
    with pytest.raises(tl.InputError, match="Row 9 has"):
        scores.held_out.numbers("amount")
    for model in align(scores, ["score", "other"]).values():
        assert (model.kept[:2].tolist(), model.held_out.kept[:3].tolist()) == ([0, 6], [1, 5, 9])
    halved = scores.recalibrated(lambda values: values / 2).held_out
    assert halved.score.tolist() == (scores.held_out.score / 2).tolist()


def test_the_view_for_many_classes_keeps_every_row_but_only_one_parts_labels():
    found = DataSet(read_table(frame(split=["train", "valid", "test"]))).class_scores()
    assert (len(found), np.flatnonzero(found.labels >= 0).tolist()) == (120, [*range(1, 120, 3)])


def test_a_second_file_is_read_as_the_first_was():
    later = frame(seed=1).assign(label=["cat"] * 100 + ["dog"] * 20)
    scores = tl.read_scores(frame(), held_out=later)
    assert (len(scores), scores.held_out.positive, scores.held_out.y.sum()) == (120, "cat", 100)


def test_a_date_divides_what_the_model_was_not_trained_on():
    rows = frame(split=["train", "test"], at=pd.date_range("2026-01-01 18:00", periods=120))
    scores = tl.read_scores(rows, tune_until="2026-02")
    assert scores.kept.tolist() == list(range(1, 59, 2))
    assert scores.held_out.kept.tolist() == list(range(59, 120, 2))
    assert len(scores.out_of_sample) == len(scores.out_of_sample.times) == 60


def test_a_record_of_version_1_still_reads_all_rows(command, tmp_path):
    records = (DATA.parent / "tests/released/records").glob("*.json")
    record = next(path for path in records if '"split": "split"' in path.read_text())
    rows = pd.read_csv(DATA / "fraud.csv").assign(split=["train"] * 7000 + ["test"] * 3000)
    rows.to_csv(tmp_path / "fraud.csv", index=False)
    found = command("check", record, tmp_path / "fraud.csv", "--json").json
    assert found["data"]["digest"] == tl.read_record(record).data.digest


def test_summarize_counts_one_part(command, tmp_path):
    pytest.importorskip("duckdb")
    rows = frame(21_000, part=["train"] * 20_500 + ["valid"] * 300 + ["test"] * 200)
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    for options, size in ((), 300), (("--tune-on", "test"), 200), (("--split", "none"), 21_000):
        found = command("summarize", file, "-o", tmp_path / "counts.csv", *options)
        assert found.status == 0, found.err
        assert tl.read_scores(tmp_path / "counts.csv").count.sum() == size


@pytest.mark.parametrize("name", ["patient", "PatientID", "customer_no", "subject_id", "group_id"])
def test_a_subject_that_repeats_anywhere_is_used(name):
    ids = [f"s{n}" for n in range(5000)]
    assert tl.read_scores(frame(5000, **{name: ids})).subjects is None
    ids[4000] = ids[77]
    scores = tl.read_scores(frame(5000, **{name: ids}))
    assert (scores.roles.group, scores.curve.n_groups) == (name, 4999)
    assert any(repr(name) in note for note in scores.notes)
    assert tl.read_scores(frame(5000, **{name: ids}), group="none").curve.n_groups is None


def test_blanks_are_each_a_subject_whatever_the_order():
    rows = frame(patient=["a", None, "b", "", "c", "NA"])
    scores, backwards = tl.read_scores(rows), tl.read_scores(rows[::-1])
    assert scores.curve.n_groups == 3 + 60
    assert scores.subjects.tolist() == backwards.subjects[::-1].tolist()


def test_a_case_is_repeated_only_if_it_keeps_its_label():
    once = frame(id=range(120))
    assert tl.read_scores(pd.concat([once, once])).curve.n_groups == 120
    assert tl.read_scores(frame(id=range(24))).subjects is None
    assert tl.read_scores(frame(patient_age=range(20, 60))).subjects is None


def test_subjects_in_both_parts_are_reported():
    scores = tl.read_scores(frame(split=["valid", "test"], patient=range(15)))
    assert "share 15 subjects" in scores.notes[-1]
    assert (
        "share" not in tl.read_scores(frame(split=["valid", "test"], patient=range(16))).notes[-1]
    )


def test_by_split_sees_all_parts_of_scores_that_were_divided():
    rows = frame(split=["train", "test"])
    pooled, scores = tl.read_scores(rows, split="none"), tl.read_scores(rows)
    wanted = tl.by_split(pooled.curve, rows.split, tune_on="train").reported
    for source in (scores, scores.curve, rows):
        for parts in (scores.groups("split"), rows.split):
            found = tl.by_split(source, parts, tune_on="train").reported
            assert (found.threshold, found.tp, found.fp) == (wanted.threshold, wanted.tp, wanted.fp)
    with pytest.raises(tl.InputError, match="only the rows of 'test'"):
        tl.by_split(scores.curve.with_prevalence(0.01), rows.split)
