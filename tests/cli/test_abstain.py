"""Abstaining, from each layout of scores to the decisions of `apply`, the Python and the SQL."""

import io
import json
import re
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import accuracy_score

import thresholdlab as tl
from tests.oracles import for_seeds
from tests.paths import DATA
from tests.report import databases
from tests.report.layouts import WIDTHS, classified
from thresholdlab.core.errors import InputError
from thresholdlab.io.formats.write import to_json

DIGITS = DATA / "digits.csv"
LAYOUTS = ["columns", "logits", "vector", "confidence", "named", "two columns", *WIDTHS]
OPTIONS = {"lone logit": {"logits": True}, "lone percent": {"percent": True}}


def decide(layout, rows, **plan):
    scores = tl.read_scores(rows, abstain=True, **OPTIONS.get(layout, {}))
    return tl.read_record(to_json(tl.decide(scores, n_resamples=0, **plan).as_dict()))


@pytest.mark.parametrize("layout", LAYOUTS)
@for_seeds(3)
def test_it_answers_as_many_as_any_threshold_that_is_accurate_enough(layout, seed):
    rows, truth, said, top = classified(layout, seed)
    cuts = [top >= cut for cut in np.unique(top.round(12)) - 1e-12]
    sure = next(each for each in cuts if np.mean(said[each] == truth[each]) >= 0.9)
    record = decide(layout, rows, require=["accuracy>=90%"])
    assert record.metrics["coverage"] == pytest.approx(sure.mean())
    assert record.metrics["selective_accuracy"] == accuracy_score(truth[sure], said[sure])
    decisions = tl.apply(record, rows.drop_columns("truth"))["decision"].to_pylist()
    assert decisions == np.where(sure, said, "review").tolist()
    assert tl.check(record, rows)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_code_decides_as_apply_does_on_new_rows_with_gaps(layout):
    new = classified(layout, seed=1, size=200)[0].drop_columns("truth")
    last = new.columns[-1]
    gappy = pa.array([None, *last.to_pylist()[1:]], last.type)
    new = new.set_column(new.num_columns - 1, new.column_names[-1], gappy)
    for plan in {"require": ["accuracy>=90%"]}, {"threshold": np.inf}, {"recalibrate": "platt"}:
        record = decide(layout, classified(layout)[0], **plan)
        expected = tl.apply(record, new)["decision"].to_pylist()
        assert expected[0] is None
        scope = {}
        exec(tl.snippets(record)["python"], scope)
        assert [each or None for each in scope["decide"](new.to_pandas())] == expected
        for dialect, opened in ("sqlite", databases.sqlite), ("duckdb", databases.duck):
            code = tl.snippets(record, dialect=dialect)
            assert ("sql" in code) == (layout != "named")
            if "sql" in code:
                with opened() as run:
                    assert [row[-1] for row in run(new, code["sql"])] == expected


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_recorded_command_gives_the_record_again(layout, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    classified(layout)[0].to_pandas().to_parquet("rows.parquet")
    record = decide(layout, "rows.parquet", require=["review<=30%"])
    again = command(*shlex.split(tl.snippets(record)["command"])[1:], "--json", "--resamples", 0)
    assert again.json, again.err
    assert (again.json["threshold"], again.json["version"]) == (record.threshold, 2)
    assert record.plan.optimize == "selective_accuracy"


@pytest.mark.once
def test_the_guarantee_holds_as_often_as_it_says():
    """With uniform confidences that are calibrated, the accuracy from t on is (1 + t) / 2."""
    rng, held = np.random.default_rng(0), []
    for _ in range(60):
        top = rng.uniform(0.5, 1, 1500)
        truth = (rng.random(1500) < top).astype(int)
        rows = {"truth": truth, "predicted": np.ones(1500, int), "confidence": top}
        scores = tl.read_scores(rows, abstain=True, predicted="predicted", label="truth")
        record = tl.decide(scores, require="accuracy>=85%", confidence=0.9, n_resamples=0)
        held.append((1 + record.threshold) / 2 >= 0.85)
    assert np.mean(held) >= 0.85


def test_nothing_that_people_read_speaks_of_flags(command, tmp_path):
    saved, page = tmp_path / "r.json", tmp_path / "r.html"
    chosen = command("choose", DIGITS, "--abstain", "--require", "accuracy>=97%", "--save", saved)
    assert "Answers 46.6% of cases at 97.1% accuracy, and sends 53.4% to review." in chosen.out
    assert command("report", saved, DIGITS, "-o", page).status == 0
    report = re.search("<main>.*</main>", page.read_text(), re.DOTALL)[0]
    assert "Risk-coverage" in report
    flips = "--flips", tmp_path / "flips.csv"
    texts = [
        chosen.out,
        re.sub("<[^>]*>", " ", report),
        command("check", saved, DIGITS).out,
        command("check", saved, DIGITS, "--unlabelled").out,
        command("compare", DIGITS, "--abstain", "--calibration", "--threshold", 0.99, *flips).out,
        command("evaluate", DIGITS, "--abstain", "--threshold", "none").out,
        command(
            "choose",
            DIGITS,
            "--abstain",
            "--require",
            "accuracy>=99%",
            "--require",
            "coverage>=99%",
        ).err,
    ]
    for text in texts:
        assert text
        assert not re.search(
            "flag|catch|caught|false alarm|recall|treat all", text, re.IGNORECASE
        ), text


def test_a_check_fails_when_the_answers_go_wrong():
    digits = pd.read_csv(DIGITS)
    record = tl.decide(digits, abstain=True, require="accuracy>=97%", n_resamples=0)
    digits.loc[::5, "label"] = 0
    assert tl.check(record, digits).outcome == "failed"


def test_a_label_with_its_confidence_abstains_unasked():
    rows, _, said, top = classified("confidence")
    record = tl.decide(rows, threshold=0.8)
    assert json.loads(to_json(record.as_dict()))["version"] == 2
    decisions = tl.apply(record, rows)["decision"].to_pylist()
    assert decisions == np.where(top >= 0.8, said, "review").tolist()


def test_a_class_without_a_score_is_always_answered_wrongly():
    rows = {"truth": [*"abcabc", "other"], "p_a": [0.8, 0.1, 0.1] * 2 + [0.8]}
    rows |= {"p_b": [0.1, 0.8, 0.1] * 2 + [0.1], "p_c": [0.1, 0.1, 0.8] * 2 + [0.1]}
    record = tl.decide(rows, abstain=True, threshold=0.5)
    assert (record.counts.tp, record.counts.fp) == (6, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule_out": "recall>=0.9", "rule_in": "precision>=0.9"}, "one threshold"),
        ({"threshold": 0.9, "review_from": 0.5}, "one threshold"),
        ({"require": "coverage>=0.5", "confidence": 0.95}, "guarantee is for the accuracy"),
        ({"capacity": 100}, "share"),
        ({"prevalence": 0.1}, "no positive class"),
    ],
)
def test_a_plan_that_cannot_abstain_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        tl.decide(DIGITS, abstain=True, **options)


def test_scores_that_are_no_probabilities_are_refused():
    with pytest.raises(InputError, match="outside 0 to 1"):
        tl.decide({"label": [0, 1, 1, 0], "score": [3, 40, 25, 30]}, abstain=True)
    record = decide("lone", classified("lone")[0])
    with pytest.raises(InputError, match="same scale"):
        tl.apply(record, classified("lone percent")[0])


def test_segments_periods_and_held_out_rows_are_compared_as_answers(command, tmp_path):
    rows, rng = pd.read_csv(DIGITS), np.random.default_rng(0)
    rows["region"] = rng.choice(["north", "south"], len(rows))
    rows["split"] = rng.choice(["valid", "test"], len(rows))
    rows["date"] = np.datetime64("2026-01-01") + rng.integers(120, size=len(rows)).astype("m8[D]")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    parts = "--segment", "region", "--split", "split", "--every", "month"
    found = command(
        "compare", tmp_path / "rows.csv", "--abstain", "--require", "accuracy>=95%", *parts
    )
    assert found.status == 0, found.err
    assert all(word in found.out for word in ("south", "2026-04", "On 'test'", "Cases answered"))
    assert re.search(r"^Reported on 'test' +240 of 364 ", found.out, re.MULTILINE)
    assert "P0" not in found.out  # The model's name is its column's, p0.
    assert not re.search("flag|catch|caught|false alarm|recall", found.out, re.IGNORECASE), (
        found.out
    )


@pytest.mark.parametrize("layout", ["columns", "confidence"])
def test_a_class_called_review_is_not_taken_for_abstaining(layout):
    text = classified(layout)[0].to_pandas().to_csv(index=False).replace("kindb", "review")
    rows = pd.read_csv(io.StringIO(text))
    record = decide(layout, rows, require=["accuracy>=0.9"])
    decided, code = tl.apply(record, rows).decision.tolist(), tl.snippets(record)
    assert decided.count("(review)") == len(rows) - record.matrix.flagged > 0
    assert "review" in decided
    exec(code["python"], namespace := {})
    assert namespace["decide"](rows).tolist() == decided
    assert "'(review)'" in code["sql"]
    assert tl.check(record, rows).is_own_data


def test_scores_of_another_kind_than_the_records_are_refused():
    answering = tl.read_scores(DIGITS, abstain=True)
    flagging = tl.read_scores({"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8]})
    labels = tl.sweep_labels([[0, 1], [1, 0]], [[0.2, 0.7], [0.6, 0.1]])
    for own, other in (answering, flagging), (flagging, answering), (flagging, labels):
        record = tl.decide(own, n_resamples=0)
        for use in tl.check, tl.html_report:
            with pytest.raises(InputError, match="The record "):
                use(record, other)
