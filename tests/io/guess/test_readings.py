"""The kinds of file that people publish are read rightly, or the first answer is right."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import thresholdlab as tl
from tests.paths import FAULTS
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.formats.table import read_table
from thresholdlab.io.roles import Roles
from thresholdlab.ui.workspace.source import Source

AUC, ACCURACY = pytest.approx(0.898631, abs=2e-4), pytest.approx(0.885)


def first_answer(error):
    return shlex.split(error.splitlines()[1], comments=True)


@pytest.mark.parametrize(
    ("name", "asks"),
    [
        ("baseline_first.csv", False),
        ("feature_first.csv", False),
        ("truth_twice.csv", False),
        ("detections.csv", False),
        ("two_logits.csv", False),
        ("ticks.csv", True),
    ],
)
def test_the_command_the_library_and_the_page_agree(command, name, asks):
    run, source = ("choose", FAULTS / name, "--json", "--resamples", "0"), FAULTS / name
    found, page, options = command(*run), Source(source.read_bytes(), name), {}
    assert (found.status, bool(page.problem)) == (2 * asks, asks)
    if asks:
        found, options = command(*run, *first_answer(found.err)), page.problem.answers[0].options
    assert (found.json["auc"], found.json["data"]["positives"]) == (AUC, 60)
    assert tl.read_scores(source, **options).curve.auc == AUC
    assert page.setting(**options).scores.curve.auc == AUC


def test_stacked_models_are_models_to_compare(command, tmp_path):
    path = FAULTS / "stacked_models.csv"
    rows, scores = pd.read_csv(path), tl.read_scores(path)
    aucs = [roc_auc_score(g.truth, g.probability) for _, g in rows.groupby("model", sort=False)]
    assert [scores.for_model(name).curve.auc for name in scores.models] == pytest.approx(aucs)
    other = tl.read_scores(path, score=scores.models[1])
    assert (other.roles.score, other.curve.auc) == ("probability", pytest.approx(aucs[1]))
    record = tl.decide(other, resamples=0)
    assert "200 rows of 400" in " ".join(record.notes)
    record.save(tmp_path / "record.json")
    assert command("check", tmp_path / "record.json", path, "--json").json["auc"] == record.auc
    assert len(tl.read_scores(path, only="none")) == 400


RNG = np.random.default_rng(0)
N = 300
IDS, Y3 = np.arange(N), (RNG.random((N, 3)) < 0.3) * 1
S3 = (1 / (1 + np.exp(1 - 2 * Y3 - RNG.normal(size=(N, 3))))).round(5)
Y, S = Y3[:, 0], S3[:, 0]
WORDS = np.array(["ok", "fraud"])


def answers(rows):
    with pytest.raises(tl.AmbiguousInputError) as asked:
        tl.decide(rows, resamples=0)
    assert len(asked.value.answers) <= 5
    return asked.value.answers


@pytest.mark.parametrize("ids", [{}, {"id": IDS}])
@pytest.mark.parametrize(("column", "first"), [("epoch", 2), ("features", 0)])
def test_other_copies_of_the_cases_are_a_question(ids, column, first):
    copies = [pd.DataFrame({column: n, **ids, "y": Y, "p": S ** (n + 1)}) for n in range(3)]
    options = answers(pd.concat(copies))[0].options
    assert tl.read_scores(pd.concat(copies), **options).score == pytest.approx(S ** (first + 1))


def test_stacked_models_are_not_pooled_however_they_are_stacked():
    own = pd.DataFrame({"y": Y, "p": S})
    uneven = pd.concat([own.assign(model="a"), own[9:].assign(model="b")])
    assert answers(uneven)[0].options == {"only": ("model=a",)}
    both = pd.concat([own.assign(model="a"), own.assign(model="b")])
    twice = pd.concat([both.assign(task="x"), both.assign(task="z", y=1 - both.y)])
    assert len(tl.read_scores(twice, **answers(twice)[0].options)) == N


def test_a_column_of_models_with_other_cases_is_no_stack():
    rows = {"id": IDS, "model": WORDS[IDS % 2], "y": Y, "p": S}
    assert len(tl.read_scores(rows)) == N


def by_label(values, pattern, labels=("bill", "login", "refund")):
    return {pattern.format(label): values[:, at] for at, label in enumerate(labels)}


def long_form(column):
    return {"id": IDS.repeat(3), column: ["a", "b", "c"] * N, "y_true": Y3.ravel(), "p": S3.ravel()}


@pytest.mark.parametrize(
    "rows",
    [
        by_label(Y3, "{}_human") | by_label(S3, "{}_model"),
        by_label(Y3, "{}") | by_label(S3, "{}_score", ("bill", "login", "refunds")),
        {"labels": [str(row * 1.0) for row in Y3], "probs": [*map(str, S3)]},
        long_form("task"),
    ],
    ids=["unknown affixes", "a misnamed pair", "printed arrays", "stacked tasks"],
)
def test_many_labels(rows):
    found = DataSet(read_table(rows)).cases
    assert (found.y.tolist(), found.score.tolist()) == ((Y3 == 1).tolist(), S3.tolist())


def test_labels_under_an_unknown_name_are_the_first_answer():
    rows = long_form("finding")
    assert DataSet(read_table(rows), Roles(**answers(rows)[0].options)).cases.y.sum() == Y3.sum()
    assert len(tl.decide(FAULTS / "paired_names.csv", resamples=0).thresholds) == 3


@pytest.mark.parametrize(
    "rows",
    [
        {"Churn": np.array(["No", "Yes"])[Y], "P (Churn=No)": 1 - S, "P (Churn=Yes)": S},
        {"label": Y}
        | {
            f"{kind}_{model}": values
            for model, own in zip("abcdefg", [S, *(S**n for n in range(2, 8))], strict=True)
            for kind, values in (("pred", (own > 0.5) * 1), ("conf", np.maximum(own, 1 - own)))
        },
        {"lr_true": Y, "lr_prob": S, "rf_true": Y, "rf_prob": S**2},
        {"judge": S > 0.4, "judge_score": S, "human": Y},
        {"is_member": Y3[:, 1], "returned": Y, "score": S},
        {"outcome": np.array(["TN", "FP", "FN", "TP"])[2 * Y + (S > 0.5)], "sepsis": Y, "risk": S},
    ],
    ids=[
        "a class after =",
        "predictions with confidences",
        "copies",
        "a cut",
        "a feature",
        "errors",
    ],
)
def test_the_rows_decide(rows):
    scores = tl.read_scores(rows)
    assert (scores.y.tolist(), scores.score) == ((Y == 1).tolist(), pytest.approx(S))


def test_each_answer_is_a_whole_reading():
    noisy = np.where(IDS % 4, Y, Y3[:, 1])
    found = answers({"b": noisy, "a": Y, "coin": Y3[:, 2], "score": S})
    assert [each.options for each in found] == [{"label": "a"}, {"label": "b"}]
    assert f"({Y.sum()} of {N}), AUC {roc_auc_score(Y, S):.3f}" in found[0].label


def test_coded_classes_beside_named_columns_are_three_classes(command):
    path = FAULTS / "coded_classes.csv"
    found = DataSet(read_table(path)).class_scores()
    assert np.mean(found.values.argmax(axis=1) == found.labels) == ACCURACY
    assert Source(path.read_bytes(), path.name).is_usable
    adjusted = command("adjust", path, "--train-prior", "1,1,1", "--json").json
    assert adjusted["before"]["metrics"]["accuracy"] == ACCURACY
    assert command("choose", path, "--json", "--resamples", "0").json["data"]["positives"] == 177
    assert tl.decide(path, resamples=0).data.positives == 177
    assert "Which one" in command("choose", path, "--require", "recall>=0.9").err


def test_only_the_stray_row_is_offered_to_be_left_out(command):
    path = FAULTS / "stray_class.csv"
    for run in ("choose", path), ("adjust", path, "--train-prior", "1,1,1"):
        assert first_answer(command(*run).err) == ["--ignore", "yew"]
        assert command(*run, "--ignore", "yew").status == 0


def harmless(rng, y, s):
    said = (s >= 0.5) * 1
    return {
        "id": rng.permutation(len(y)),
        "age": (40 + 5 * y + 9 * rng.normal(size=len(y))).round(),
        "utilisation": rng.random(len(y)),
        "bureau_score": rng.integers(300, 850, len(y)),
        "is_member": rng.integers(0, 2, len(y)),
        "smoker": np.where(rng.random(len(y)) < 0.2, y, rng.integers(0, 2, len(y))),
        "colour": rng.choice(["red", "green", "blue"], len(y)),
        "true_name": WORDS[y],
        "label_id": y,
        "predicted": said,
        "flagged": s > 0.8,
        "correct": said == y,
        "error_type": np.array(["TN", "FP", "FN", "TP"])[2 * y + said],
        "confidence": np.maximum(s, 1 - s),
        "loss": -np.log(np.where(y, s, 1 - s)),
        "p_other": 1 - s,
        "dummy_score": np.full(len(y), y.mean()),
        "chance_prob": rng.random(len(y)),
    }


@pytest.mark.parametrize("seed", range(60))
def test_harmless_columns_in_any_order_change_nothing(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([300, 3000])
    y = (rng.random(size) < rng.uniform(0.1, 0.5)) * 1
    s = 1 / (1 + np.exp(0.9 - 1.8 * y - rng.normal(size=size)))
    clean = {rng.choice(["label", "y_true", "is_fraud"]): y, rng.choice(["score", "lr_prob"]): s}
    rows = clean | {
        name: cells for name, cells in harmless(rng, y, s).items() if rng.random() < 0.5
    }
    scores = tl.read_scores({str(name): rows[name] for name in rng.permutation([*rows])})
    assert (scores.y.tolist(), scores.score) == ((y == 1).tolist(), pytest.approx(s))


def test_rare_positives_in_a_large_file_are_found_to_try_the_scores_on():
    rng = np.random.default_rng(0)
    y = np.arange(200_000) % 2000 == 777
    rows = {"label": y, "old_score": rng.random(len(y)), "new_score": rng.normal(2.0 * y)}
    assert tl.read_scores(rows).roles.score == "new_score"
