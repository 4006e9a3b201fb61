"""Every layout of many labels gives the same truth and scores."""

import json

import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import thresholdlab as tl
from tests.paths import DATA
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.formats.table import read_table
from thresholdlab.io.join import read_joined
from thresholdlab.io.layouts.labels import LabelLayout
from thresholdlab.io.roles import Roles

NAMES = ["risk", "self_harm", "toxic"]
RNG = np.random.default_rng(0)
Y = RNG.random((80, 3)) < 0.3
S = (0.3 * Y + 0.7 * RNG.random((80, 3))).round(4)
IDS = {"id": np.arange(80)}
LISTS = [[name for name, has in zip(NAMES, row, strict=True) if has] for row in Y]


def columns(values, pattern="{}"):
    return {pattern.format(name): values[:, at] for at, name in enumerate(NAMES)}


def csv(*parts):
    return (
        pd.DataFrame({k: v for part in parts for k, v in part.items()}).to_csv(index=False).encode()
    )


def jsonl(**fields):
    rows = (dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True))
    return "\n".join(map(json.dumps, rows)).encode()


def long_form(**more):
    rows = {"id": np.repeat(range(80), 3), "label": NAMES * 80}
    return csv(rows, {"truth": Y.ravel() * 1, "score": S.ravel()}, more)


def by_name(values):
    return [dict(zip(NAMES, row, strict=True)) for row in values.tolist()]


SCORES = columns(S, "{}_score")
FILES = {
    "suffix": csv(IDS, columns(Y * 1), SCORES),
    "prefixes": csv(columns(Y, "y_true_{}"), columns(S, "y_pred_{}")),
    "decisions too": csv(
        columns(Y, "is_{}"), columns((S > 0.5) * 1, "{}_pred"), columns(S, "p_{}")
    ),
    "words": csv(columns(np.where(Y, "yes", "no")), columns(S, "bert {}")),
    "nested": jsonl(labels=by_name(Y), scores=by_name(S)),
    "two files": (csv(IDS, columns(S)), csv({"id": IDS["id"][::-1]}, columns(Y[::-1] * 1))),
    "two files in order": (csv(columns(S)), csv(columns(Y * 1))),
    "printed list": csv({"labels": LISTS}, SCORES),
    "pipes": csv({"tags": ["|".join(each) for each in LISTS]}, columns(S)),
    "spaces": csv({"tags": [" ".join(each) for each in LISTS]}, columns(S, "prob_{}")),
    "json list": jsonl(labels=LISTS, scores=by_name(S)),
    "beside names": jsonl(truth=LISTS, labels=[NAMES[::-1]] * 80, scores=S[:, ::-1].tolist()),
    "vectors": jsonl(labels=(Y * 1).tolist(), probs=S.tolist()),
    "positions": jsonl(labels=[np.flatnonzero(row).tolist() for row in Y], probs=S.tolist()),
    "long": long_form(),
}


def data_set(file, **roles):
    return DataSet(read_joined(*file if isinstance(file, tuple) else [file]), Roles(**roles))


@pytest.mark.parametrize("name", FILES)
def test_a_layout_is_recognised_with_no_options(name):
    data = data_set(FILES[name])
    found = data.label_scores
    assert data.kind == "many labels"
    assert list(found.names) == (["0", "1", "2"] if name in ("vectors", "positions") else NAMES)
    assert (found.y.tolist(), found.score.tolist()) == (Y.tolist(), S.tolist())
    aucs = [curve.auc for curve in found.curves.values()]
    assert aucs == pytest.approx(roc_auc_score(Y, S, average=None))
    assert [found.for_part(each).curve.auc for each in found.names] == aucs


@pytest.mark.parametrize("name", sorted(FILES.keys() - {"vectors", "positions"}))
def test_one_label_can_be_picked_and_read_again(name):
    with pytest.raises(tl.InputError) as asked:
        _ = data_set(FILES[name]).scores
    assert list(asked.value.choices) == NAMES
    data = data_set(FILES[name], label="toxic")
    assert data.kind == "two classes"
    for scores in data.scores, DataSet(data.table, data.scores.roles).scores:
        assert (scores.y.tolist(), scores.score.tolist()) == (Y[:, 2].tolist(), S[:, 2].tolist())


@pytest.mark.parametrize("name", FILES)
def test_a_stored_layout_reads_rows_without_truth(name):
    data = data_set(FILES[name])
    layout = msgspec.json.decode(msgspec.json.encode(data.label_scores.layout), type=LabelLayout)
    table = read_table(data.table.data.drop_columns(list(layout.truth)))
    if layout.form == "long":
        table, layout = layout.widened(table, is_labelled=False)
    assert layout.read(table).tolist() == S.tolist()


@pytest.mark.parametrize("blank", [np.nan, -1])
def test_a_blank_truth_is_left_out_for_its_label_only(blank):
    truth = Y * 1.0
    truth[:20, 1] = truth[0] = blank
    found = data_set(csv(columns(truth), SCORES)).label_scores
    assert found.left_out.rows.tolist() == [0]
    assert found.curves["risk"].auc == pytest.approx(roc_auc_score(Y[1:, 0], S[1:, 0]))
    for curve in found.curves["self_harm"], found.for_part("self_harm").curve:
        assert curve.auc == pytest.approx(roc_auc_score(Y[20:, 1], S[20:, 1]))
        assert curve.at(0.5).total == 60


def test_a_stray_truth_is_named_and_can_be_ignored():
    truth = (Y * 1).astype(object)
    truth[5, 1] = "unsure"
    with pytest.raises(tl.InputError, match="Row 7 has 'unsure'"):
        _ = data_set(csv(columns(truth), SCORES)).label_scores
    found = data_set(csv(columns(truth), SCORES), ignore="unsure").label_scores
    assert found.known.sum(axis=0).tolist() == [80, 79, 80]


def test_split_group_and_weights_apply_to_every_label():
    more = {"split": ["valid"] * 50 + ["test"] * 30, "user_id": np.arange(80) // 4, "w": S[:, 0]}
    wide = csv(columns(Y * 1), SCORES, more)
    for file in wide, long_form(**{name: np.repeat(each, 3) for name, each in more.items()}):
        found = data_set(file, weight="w").label_scores
        assert (found.score.tolist(), found.held_out.y.tolist()) == (
            S[:50].tolist(),
            Y[50:].tolist(),
        )
        toxic = found.curves["toxic"]
        assert toxic.auc == pytest.approx(
            roc_auc_score(Y[:50, 2], S[:50, 2], sample_weight=S[:50, 0])
        )
        assert (toxic.n_groups, len(found.for_part("toxic").held_out)) == (13, 30)


def test_long_form_may_list_one_label_after_another():
    rows, names = pd.read_csv(DATA / "moderation.csv"), ["insult", "toxic"]
    parts = (rows[["id"]].assign(label=n, truth=rows[n], score=rows[f"{n}_score"]) for n in names)
    assert (
        DataSet(read_table(pd.concat(parts))).label_scores.y.tolist() == rows[names].values.tolist()
    )


def test_a_second_file_is_held_out():
    table = read_table(FILES["long"])
    found = DataSet(table, held_out=read_table(FILES["long"])).label_scores
    assert found.held_out.score.tolist() == S.tolist()
    assert found.for_part("toxic").held_out.y.tolist() == Y[:, 2].tolist()


TRUTH, SCORE = Y[:, 0] * 1, S[:, 0]
MODELS = {
    "lr": (S[:, 0] > 0.5) * 1,
    "lr_prob": S[:, 0],
    "rf": (S[:, 1] > 0.5) * 1,
    "rf_prob": S[:, 1],
}
NOT_MANY = {
    "covariates": {"label": TRUTH, "score": SCORE} | columns(Y[::-1] * 1) | SCORES,
    "models' decisions": {"fraud": TRUTH} | MODELS,
    "one hot": {"cat": TRUTH, "dog": 1 - TRUTH, "p_cat": SCORE, "p_dog": 1 - SCORE},
    "segments": IDS | {"category": ["a", "b"] * 40, "label": TRUTH, "score": SCORE},
    "same truth": {
        "id": np.arange(80) // 2,
        "category": ["a", "b"] * 40,
        "label": np.repeat(TRUTH[:40], 2),
        "score": SCORE,
    },
    "classes": {"label": np.where(TRUTH, "cat", "dog"), "p_cat": SCORE, "p_dog": 1 - SCORE},
}


@pytest.mark.parametrize("name", NOT_MANY)
def test_two_classes_are_not_taken_for_many_labels(name):
    assert data_set(csv(NOT_MANY[name])).kind == "two classes"


def test_many_labels_can_be_asked_for():
    assert data_set(csv(NOT_MANY["covariates"]), multilabel=True).kind == "many labels"


def test_the_samples_kinds():
    kinds = [DataSet(read_table(DATA / f"{n}.csv")).kind for n in ("fraud", "digits", "moderation")]
    assert kinds == ["two classes", "many classes", "many labels"]


def test_a_label_that_lacks_its_scores_or_its_truth_is_named():
    rows = pd.DataFrame(columns(Y * 1) | columns(S, "{}_score"))
    for damaged, note in (
        (rows.assign(toxic_score=None), "for lack of scores: 'toxic'."),
        (rows.drop(columns="toxic_score"), "for lack of scores: 'toxic'."),
        (rows.drop(columns="toxic"), "for lack of a truth: 'toxic_score'."),
    ):
        found = DataSet(read_table(csv(damaged))).label_scores
        assert found.names == ("risk", "self_harm") and found.notes[-1].endswith(note)


def test_scored_features_beside_a_truth_and_its_score_are_not_labels():
    rows = {"is_fraud": Y[:, 2] * 1, "score": S[:, 2], "has_email": Y[:, 0], "has_phone": Y[:, 1]}
    data = DataSet(read_table(rows | {"email_score": S[:, 0], "phone_score": S[:, 1]}))
    assert not data.has_many_labels
    rows = columns(Y) | columns(S, "{}_score") | {"flagged": Y.any(1), "score": S.max(1)}
    assert DataSet(read_table(rows)).has_many_labels
    rows |= columns(S**2, "{}_score_v2") | {"removed": Y[:, 2], "score": 0.5 + 0 * S[:, 0]}
    assert DataSet(read_table(rows)).has_many_labels


def test_a_record_for_one_label_of_long_form_reads_long_form(command, tmp_path):
    scores = tl.read_scores(long_form(), label="toxic")
    (tmp_path / "long.csv").write_bytes(long_form())
    command("choose", tmp_path / "long.csv", "--label", "toxic", "--save", tmp_path / "r.json")
    record = tl.read_record(tmp_path / "r.json")
    unlabelled = {"label": NAMES * 80, "score": S.ravel()}
    wanted = np.full((80, 3), None)
    wanted[:, 2] = np.where(S[:, 2] >= record.threshold, "flag", "pass")
    for rows in (long_form(), unlabelled):
        assert tl.apply(record, rows)["decision"].to_pylist() == wanted.ravel().tolist()
        assert tl.check(record, rows)
    assert str(tl.check(record, long_form())) == str(tl.check(record, scores))
    assert {"python", "sql"} <= tl.snippets(record).not_offered.keys()
