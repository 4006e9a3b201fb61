"""What language models, pipelines and competitions write, from the file to each row's decision."""

import json
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

import thresholdlab as tl

rng, SIZE = np.random.default_rng(0), 400
Y = (rng.random(SIZE) < 0.4).astype(int)
P, RIVAL = (expit(rng.normal(size=SIZE) + gap * (Y - 0.5)).round(4) for gap in (1.8, 3))
CLASSES = rng.choice(3, SIZE)
PROBA = softmax(rng.normal(size=(SIZE, 3)) + 1.6 * np.eye(3)[CLASSES], axis=1).round(4)
MARKS = rng.random((SIZE, 2)) < 0.3
SCORES = expit(rng.normal(size=(SIZE, 2)) + 3 * MARKS - 1.5).round(4)
AUC = pytest.approx(roc_auc_score(Y, P), abs=1e-3)
NAMES = np.array(["spam", "toxic"])
LISTS = [NAMES[row].tolist() for row in MARKS]


def with_confidence(p):
    return {"prediction": (p >= 0.5).astype(int), "confidence": np.maximum(p, 1 - p).round(4)}


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


def jsonl(**fields):
    rows = zip(*fields.values(), strict=True)
    return "".join(json.dumps(dict(zip(fields, row, strict=True))) + "\n" for row in rows).encode()


def entries(name="label", floor=0.0):
    return [
        [{name: str(n), "score": s} for n, s in zip(NAMES, row, strict=True) if s > floor]
        for row in SCORES.tolist()
    ]


SAID, SURE = with_confidence(P).values()
WORDS = np.array(["pass", "fail"])


@pytest.mark.parametrize(
    "file",
    [
        csv(expected=Y, answer=SAID, logprob=np.log(SURE)),
        csv(label=Y, prediction=SAID, confidence=10 * SURE),
        csv(human=WORDS[Y], judge=WORDS[SAID], confidence=SURE),
        csv(label=Y, probs=[f"[np.float64({1 - p:.4f}), np.float64({p})]" for p in P]),
        csv(label=Y, probs=[f"tensor([{1 - p:.4f}, {p}], grad_fn=<SoftmaxBackward0>)" for p in P]),
        csv(y_true=[f"[{y}]" for y in Y], y_pred=[f"[{p}]" for p in P]),
    ],
    ids=["log-probability", "out of ten", "judge", "NumPy", "PyTorch", "Keras"],
)
def test_two_classes_are_read_and_decided_from_the_saved_record(file):
    record = tl.read_record(json.dumps(tl.decide(file, n_resamples=0).as_dict()).encode())
    flagged = np.array(tl.apply(record, file)["decision"].to_pylist()) == "flag"
    assert record.auc == AUC
    assert (flagged.sum(), Y[flagged].sum()) == (record.matrix.flagged, record.counts.tp)


def test_code_is_not_offered_where_it_would_misread_the_cells():
    for file in (
        csv(expected=Y, answer=SAID, logprob=np.log(SURE)),
        csv(label=Y, probs=[f"[np.float64({1 - p:.4f}), np.float64({p})]" for p in P]),
    ):
        assert {"python", "sql"} <= tl.snippets(tl.decide(file, n_resamples=0)).not_offered.keys()


def test_a_vector_that_is_not_in_sorted_order_is_matched_by_its_rows():
    file = jsonl(label=np.array(["tech", "arts", "sport"])[CLASSES].tolist(), probs=PROBA.tolist())
    record = tl.decide(file, n_resamples=0)
    assert record.data.positives == np.sum(PROBA.argmax(axis=1) == CLASSES)
    own = tl.read_scores(file, positive="tech")
    assert own.curve.auc == pytest.approx(roc_auc_score(CLASSES == 0, PROBA[:, 0]))


def test_predictions_that_name_no_class_are_pointed_out():
    truth, said = np.array(["neg", "neu", "pos"])[[CLASSES, PROBA.argmax(axis=1)]]
    sure = PROBA.max(axis=1)
    with pytest.raises(tl.InputError, match="Give each class the same name"):
        tl.read_scores(csv(label=truth, pred=np.char.add(said, "x"), conf=sure), predicted="pred")
    notes = tl.read_scores(csv(label=truth, pred=["neg.", *said[1:]], conf=sure)).notes
    assert "No label is 'neg.', which makes 1 prediction wrong." in notes


def test_a_second_models_confidence_is_in_its_own_predictions(command, tmp_path):
    (tmp_path / "a.csv").write_bytes(csv(id=range(SIZE), label=Y, **with_confidence(P)))
    (tmp_path / "b.csv").write_bytes(csv(id=range(SIZE), **with_confidence(RIVAL)))
    found = command("compare", tmp_path / "a.csv", "--model-file", tmp_path / "b.csv").out
    assert f"{roc_auc_score(Y, RIVAL):.3f} for confidence (b)" in " ".join(found.split())
    assert f"{roc_auc_score(Y, P):.3f} for confidence." in " ".join(found.split())


def test_a_submission_has_its_scores_under_the_name_of_the_truth(command, tmp_path):
    first, second, truth = (tmp_path / f"{name}.csv" for name in ("a", "b", "solution"))
    for path, values in (first, P), (second, RIVAL), (truth, Y):
        path.write_bytes(csv(id=range(SIZE), target=values))
    record = tl.decide(tl.read_scores(first, labels=truth), n_resamples=0)
    flagged = np.array(tl.apply(record, first)["decision"].to_pylist()) == "flag"
    assert np.array_equal(flagged, record.threshold <= P)
    found = command("compare", first, "--labels", truth, "--model-file", second).out
    assert f"{roc_auc_score(Y, RIVAL):.3f} for target (b)" in " ".join(found.split())


def test_a_joined_file_leaves_the_cells_as_they_were_typed(command, tmp_path):
    ours, theirs = tmp_path / "a.csv", tmp_path / "b.csv"
    ours.write_bytes(csv(id=range(SIZE), label=Y, score=P, version=["1.1", "1.10"] * 200))
    theirs.write_bytes(csv(id=range(SIZE), rival=RIVAL))
    how = "--per", "version", "--score", "score", "--resamples", 0, "--json"
    found = command("choose", ours, "--model-file", theirs, *how).json
    assert [*found["thresholds"]] == ["1.1", "1.10"]


def test_lists_with_a_floor_keep_the_rows_that_have_one_entry(command, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(jsonl(labels=LISTS, preds=entries(floor=0.1)))
    found = command("choose", tmp_path / "a.jsonl", "--missing-scores", "misses", "--json")
    unscored = {name: own["unscored"] for name, own in found.json["parts"].items()}
    assert unscored == dict(zip(NAMES, (SCORES <= 0.1).sum(axis=0), strict=True))
    assert "They count as never flagged." in found.err


def test_one_line_is_one_case():
    file = jsonl(labels=LISTS, preds=entries())
    record = tl.decide(file, n_resamples=0)
    assert (
        tl.apply(record, file.splitlines(True)[0]).to_pylist()
        == tl.apply(record, file).to_pylist()[:1]
    )


def test_a_label_that_a_row_does_not_list_is_not_the_other_ones_complement():
    record = tl.decide(tl.read_scores(jsonl(labels=LISTS, preds=entries("name")), label="toxic"))
    rows = jsonl(preds=[[{"name": "spam", "score": 0.01}], [{"name": "toxic", "score": 0.99}]])
    assert tl.apply(record, rows)["decision"].to_pylist() == [None, "flag"]


@pytest.mark.parametrize(
    ("file", "cases"),
    [
        (jsonl(labels=[None] * 3 + LISTS[3:], preds=entries()), slice(3, None)),
        (csv(tags=[";".join(own) for own in LISTS], **dict(zip(NAMES, SCORES.T, strict=True))), ()),
        (
            csv(
                labels=[";".join(own).replace("spam", "spam, ads") for own in LISTS],
                **dict(zip(["spam, ads", "toxic"], SCORES.T, strict=True)),
            ),
            (),
        ),
        (
            jsonl(
                human=[dict(zip(NAMES, row, strict=True)) for row in MARKS.tolist()],
                results=[[{"scores": dict(zip(NAMES, r, strict=True))}] for r in SCORES.tolist()],
            ),
            (),
        ),
    ],
    ids=["not yet labelled", "empty is none", "a comma in a name", "a moderation API"],
)
def test_each_label_has_its_own_rows(file, cases):
    found = [own.auc for own in tl.decide(file, n_resamples=0).parts.values()]
    assert found == pytest.approx(roc_auc_score(MARKS[cases], SCORES[cases], average=None))


def test_an_ignored_rating_is_left_out_for_many_labels_as_for_one(command, tmp_path):
    ratings = np.where(np.arange(SIZE)[:, None] < 20, 9, 1 + 3 * MARKS)
    columns = dict(zip([*NAMES, "spam_score", "toxic_score"], [*ratings.T, *SCORES.T], strict=True))
    (tmp_path / "a.csv").write_bytes(csv(**columns))
    how = "--label-above", 2, "--ignore", 9, "--resamples", 0, "--json"
    parts = command("choose", tmp_path / "a.csv", *how).json["parts"]
    assert [own["positives"] for own in parts.values()] == MARKS[20:].sum(axis=0).tolist()


def test_pooling_the_epochs_keeps_to_the_model_that_was_named():
    rows = pd.concat(
        pd.DataFrame({"id": range(SIZE), "model": model, "epoch": at, "label": Y, "score": P / at})
        for model in "ab"
        for at in (1, 2)
    )
    with pytest.raises(tl.InputError) as asked:
        tl.read_scores(rows, only="model=a")
    assert len(tl.read_scores(rows, **asked.value.answers[-1].options)) == 2 * SIZE


@pytest.mark.parametrize("blank", ["NA", ".", "\\N"])
def test_a_blank_subject_is_no_subject_however_it_is_written(blank):
    ids = [blank] * 200 + [f"p{at // 2}" for at in range(200)]
    assert tl.read_scores(csv(patient_id=ids, label=Y, score=P)).curve.n_groups == 300


def test_a_workbooks_dates_and_truth_values_leave_as_they_came(command, tmp_path):
    first = [date(2026, 1, 2), datetime(2026, 1, 2, 9, 30), True, "TRUE story"]
    book = openpyxl.Workbook()
    book.active.append(["day", "seen", "is_new", "note", "label", "score"])
    for y, p in zip(Y.tolist(), P.tolist(), strict=True):
        book.active.append([*first, y, p])
    book.active.append([None, datetime(2026, 1, 3), None, "", 1, 0.9])
    book.save(tmp_path / "a.xlsx")
    tl.decide(tmp_path / "a.xlsx", n_resamples=0).save(tmp_path / "a.json")
    command("apply", tmp_path / "a.json", tmp_path / "a.xlsx", "-o", tmp_path / "b.xlsx")
    before, after = (
        [row[:6] for row in openpyxl.load_workbook(tmp_path / name).active.values]
        for name in ("a.xlsx", "b.xlsx")
    )
    assert after == before


def test_a_document_that_names_its_classes_still_holds_its_cases():
    rows = [{"label": str(WORDS[y]), "score": p} for y, p in zip(Y, P.tolist(), strict=True)]
    document = json.dumps({"model": "m", "labels": WORDS.tolist(), "predictions": rows})
    record = tl.decide(document.encode() + b"\n", n_resamples=0)
    assert record.auc == AUC
    assert len(tl.apply(record, json.dumps({"predictions": rows[:1]}).encode() + b"\n")) == 1


def test_a_column_about_human_review_is_no_truth():
    assert tl.read_scores(csv(label=Y, needs_human_review=CLASSES % 2, score=P)).curve.auc == AUC
