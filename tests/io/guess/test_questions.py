"""Files that invite a wrong guess are read rightly, or raise a question with the right answer."""

import json
import pickle
import shlex

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from tests.io.cases import S, Y, text
from tests.paths import MISLEADING
from thresholdlab import InputError, read_scores, sweep
from thresholdlab.cli.main import main
from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.io.guess.verify import ask_if_percentages, is_below_chance

AUC = pytest.approx(roc_auc_score(Y, S))
CUT = (S >= 0.5).astype(int)
NOISE = np.arange(40) // 3 % 2
LOGIT = np.log(S / (1 - S))
SHIFT = np.random.default_rng(0).normal(0, 4, 40)
WORDS = np.array(["ham", "spam"])


def question(source, **options):
    with pytest.raises(AmbiguousInputError) as caught:
        read_scores(source, **options)
    return caught.value


def settled(source, answer, **options):
    """The scores after giving this answer, which must be on offer."""
    assert answer in [each.options for each in question(source, **options).answers]
    return read_scores(source, **options | answer)


ASKED = {
    "covariate.csv": "--label stroke",
    "pipeline_top.csv": "--label is_spam",
    "majority_positive.csv": "--positive malignant",
    "p_values.csv": "--positive TRUE --lower-is-positive",
    "unlabelled_code.csv": "--ignore -1",
    "soft_labels.csv": "--label-above 0.45",
    "column_a_class.csv": "--positive Patients",
}


@pytest.mark.parametrize("name", ASKED)
def test_the_command_asks_with_flags_that_work_when_pasted(name, capsys):
    command = ["choose", str(MISLEADING / name), "--json", "--resamples", "0"]
    assert main(command) == 2
    lines = capsys.readouterr().err.splitlines()[1:]
    offered = [shlex.split(line, comments=True) for line in lines]
    assert main([*command, *offered[offered.index(ASKED[name].split())]]) == 0
    assert json.loads(capsys.readouterr().out)["auc"] == AUC
    assert all(main([*command, *flags]) == 0 for flags in offered[:3])


@pytest.mark.parametrize(
    "name", ["two_logits.csv", "ranked_labels.jsonl", "warehouse.jsonl", "log_zero.csv"]
)
def test_one_plausible_reading_is_taken_and_announced(name):
    scores = read_scores(MISLEADING / name)
    assert scores.curve.auc == AUC
    assert scores.notes
    assert read_scores(MISLEADING / name, **vars(scores.roles)).digest == scores.digest


def test_a_cut_of_the_score_is_not_the_truth_beside_a_column_named_like_it():
    assert read_scores(MISLEADING / "own_decision.csv").roles.label == "is_fraud"


def test_a_question_survives_pickling():
    asked = question(MISLEADING / "p_values.csv")
    again = pickle.loads(pickle.dumps(asked))
    assert (again.answers, again.choices, str(again)) == (
        asked.answers,
        ("TRUE", "FALSE"),
        str(asked),
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"target": S > 0.3, "left_us": Y, "p": S},
        {"class": WORDS[CUT], "rater": WORDS[Y], "prob": S},
        {"label": 1 - CUT, "sepsis": Y, "marker": 90 * S},
        {"y": S > 0.45, "relapse": Y, "score": S.round(2)},
        {"label": CUT, "high_risk": Y, "score": S},
        {"label": (S >= 0.5) & (np.arange(40) != 0), "chargeback": Y, "score": S},
        {"class": NOISE, "rescued": Y, "prob": S},
        {"marital_status": NOISE, "readmitted": Y, "prob": S},
        {"smoking_status": np.where(np.arange(40) % 9, CUT, 1 - CUT), "stroke": Y, "prob": S},
        {"label": np.where(np.arange(40) % 9, CUT, 1 - CUT), "is_fraud": Y, "prob": S},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_two_columns_that_could_be_the_truth(columns):
    assert settled(columns, {"label": list(columns)[1]}).y.tolist() == (Y == 1).tolist()


@pytest.mark.parametrize(
    "columns",
    [
        {"label": Y, "is_vip": NOISE, "score": S},
        {"label": Y, "flagged": CUT, "score": S},
        {"label": Y, "kind": WORDS[Y], "score": S},
        {"is_fraud": Y, "is_vip": NOISE, "score": S},
        {"y_true": Y, "label": CUT, "score": S},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_a_second_binary_column_that_the_result_rules_out_is_no_question(columns):
    assert read_scores(columns).roles.label == next(iter(columns))


def test_a_large_file_with_gaps_is_verified_on_some_of_its_rows():
    random = np.random.default_rng(3)
    y = random.random(200_000) < 0.2
    score = np.where(random.random(len(y)) < 0.1, np.nan, random.normal(2.0 * y))
    assert question({"label": score > 1, "left_us": y, "s": score}).choices == ("left_us", "label")
    rows = {"is_fraud": y, "vip": y[::-1], "s": score}
    assert read_scores(rows, missing_scores="drop").roles.label == "is_fraud"


def test_a_lone_label_that_is_a_cut_is_asked_about_but_a_perfect_model_is_not():
    assert settled({"label": CUT, "score": S}, {"label": "label"}).curve.auc == 1
    assert read_scores({"label": Y, "score": (S + 2 * Y) / 3}).curve.auc == 1
    assert read_scores({"y_true": CUT, "score": S}).curve.auc == 1


def test_a_pipelines_output_alone_has_no_truth():
    asked = question({"label": WORDS[CUT], "score": np.maximum(S, 1 - S)})
    assert (asked.choices, "`labels`" in asked.question) == (("label",), True)


@pytest.mark.parametrize("scale", [1, 100])
def test_a_pipeline_whose_labels_are_not_the_truths(scale):
    data = {"junk": Y, "label": WORDS[CUT], "score": (scale * np.maximum(S, 1 - S)).round(3)}
    assert read_scores(data, **question(data).answers[0].options).curve.auc == AUC


def test_a_pipeline_of_many_classes():
    data = {
        "topic": list("aabbcc"),
        "label": list("abbbca"),
        "score": [0.9, 0.4, 0.8, 0.7, 0.9, 0.5],
    }
    scores = settled(data, {"label": "topic"})
    assert (scores.positive, scores.curve.auc) == ("right", 1)


def test_hard_decisions_beside_probabilities_are_a_question():
    assert settled({"label": Y, "risk": CUT, "raw": S}, {"score": "raw"}).curve.auc == AUC
    assert read_scores({"label": Y, "risk": CUT}).roles.score == "risk"


def test_what_the_user_stated_is_obeyed_below_chance():
    data = {"label": Y, "score": 1 - S}
    assert question(data, label="label", score="score").choices == ("1", "0")
    assert 1 - read_scores(data, positive=1).curve.auc == AUC
    assert 1 - read_scores({"label": Y, "score": S}, lower_is_positive=True).curve.auc == AUC


def test_the_other_class_is_not_offered_where_it_would_change_nothing():
    assert question({"label": Y, "p0": S, "p1": 1 - S}).choices == ("1",)


def test_a_table_of_counts_is_judged_by_its_cases():
    rows = {"score": [0.2, 0.2, 0.8, 0.8], "label": [0, 1, 0, 1], "count": [10, 90, 90, 10]}
    assert question(rows).option == "positive"


@pytest.mark.once
@pytest.mark.parametrize("size", [4, 10, 50, 2000])
def test_noise_is_seldom_taken_for_below_chance(size):
    random, y = np.random.default_rng(size), np.arange(2 * size) % 2
    alarms = sum(is_below_chance(sweep(y, random.random(len(y)))) for _ in range(300))
    assert alarms <= 9


def test_a_large_reversed_file_with_rare_positives_is_noticed():
    random, y = np.random.default_rng(1), np.arange(300_000) % 10_000 == 7
    assert question({"y": y, "s": random.normal(-1.5 * y)}).option == "positive"


@pytest.mark.parametrize(
    "columns",
    [
        {"logit_0": SHIFT, "logit_1": SHIFT + LOGIT},
        {"logit_b": SHIFT + LOGIT, "logit_a": SHIFT},
        {"no": SHIFT, "yes": SHIFT + LOGIT, "label": np.array(["no", "yes"])[Y]},
        {"logits": np.c_[SHIFT, SHIFT + LOGIT] + 30},
        {"names": ["['1' '0']"] * 40, "logits": np.c_[SHIFT + LOGIT, SHIFT]},
        {"output": np.c_[SHIFT, SHIFT + LOGIT]},
        {"output": np.c_[SHIFT, SHIFT + LOGIT].astype(np.float32)},
        {"names": [[1, 0]] * 40, "logits": np.c_[SHIFT + LOGIT, SHIFT]},
    ],
)
def test_two_logits_give_their_difference(columns):
    np.testing.assert_allclose(read_scores({"label": Y, **columns}).score, LOGIT, atol=1e-5)


def test_two_logits_named_like_two_models_are_a_question():
    data = {"label": Y, "score_a": SHIFT, "score_b": SHIFT + LOGIT}
    np.testing.assert_allclose(settled(data, {"score": "score_b", "logits": True}).score, LOGIT)
    models = {"label": Y, "score_a": LOGIT, "score_b": LOGIT + SHIFT / 9}
    assert read_scores(models).models == ("score_a", "score_b")


def test_a_logit_that_the_user_picked_is_used_alone():
    data = {"label": Y, "output": np.c_[SHIFT, SHIFT + LOGIT]}
    for options in {"element": 1}, {"logits": False, "positive": 1}:
        assert read_scores(data, **options).score.tolist() == (SHIFT + LOGIT).tolist()


def test_one_of_many_logits_ranks_as_its_softmax():
    logits = np.random.default_rng(2).normal(size=(60, 3)) + np.arange(60)[:, None]
    share = np.exp(logits[:, 2]) / np.exp(logits).sum(axis=1)
    scores = read_scores({"label": np.arange(60) % 3, "logits": logits}, positive=2)
    np.testing.assert_allclose(1 / (1 + np.exp(-scores.score)), share)


def ranked(s):
    return sorted([("spam", s), ("ham", round(1 - s, 3))], key=lambda pair: -pair[1])


@pytest.mark.parametrize(
    "cells",
    [
        [[{"class": k, "p": p} for k, p in ranked(s)] for s in S.tolist()],
        [str([{"score": p, "label": k} for k, p in ranked(s)]) for s in S.tolist()],
        [str([{"label": k, "score": p} for k, p in ranked(s)[:1]]) for s in S.tolist()],
        [json.dumps(dict(ranked(s))) for s in S.tolist()],
        [json.dumps(ranked(s)) for s in S.tolist()],
        pa.array([ranked(s) for s in S.tolist()], pa.map_(pa.string(), pa.float64())),
    ],
    ids=["structs", "repr", "top only", "object", "pairs", "map"],
)
def test_scores_beside_class_names_are_matched_by_name(cells):
    assert read_scores({"truth": WORDS[Y], "output": cells}).score.tolist() == S.tolist()


def test_a_models_own_class_names_are_a_question():
    cells = [json.dumps(dict(ranked(s))) for s in S.tolist()]
    assert settled({"truth": Y, "output": cells}, {"model_positive": "spam"}).curve.auc == AUC


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("suffix", ["_score", "_model"])
def test_the_score_named_after_the_label_is_taken(order, suffix):
    scores = {f"anger{suffix}": NOISE / 2 + S / 9, f"fear{suffix}": S}
    data = {"anger": NOISE, "fear": Y, **dict(list(scores.items())[::order])}
    assert read_scores(data, label="fear").models == (f"fear{suffix}",)
    assert question(data).choices == ("anger", "fear")


def test_labels_and_scores_pair_by_their_whole_subject():
    data = {"severe_toxic": NOISE, "toxic": Y, "severe_toxic_prob": S**2, "toxic_prob": S}
    assert read_scores(data, label="toxic").roles.score == "toxic_prob"
    assert read_scores(data, score="toxic_prob").roles.label == "toxic"
    assert question({"anger": NOISE, "fear": Y, "anger_score": S}, label="fear").option == "score"


def test_ignored_labels_are_left_out_and_counted():
    data = text("label,score", "{y},{s}") + b"unsure,0.5\n9,0.5\n9.0,0.1\n"
    scores = settled(data, {"ignore": ("unsure", "9")})
    assert (scores.curve.auc, len(scores.left_out), scores.unscored) == (AUC, 3, (0, 0))
    assert len(read_scores(data, ignore=["UNSURE", 9], label_above=0.5)) == 40


def test_a_common_code_for_no_label_is_offered_first():
    data = text("label,score", "{y},{s}") + b"-1,0.5\n" * 100
    assert question(data).answers[0].options == {"ignore": "-1"}


def test_ratings_and_shares_can_be_cut():
    stars = {"label": 1 + 3 * Y + NOISE, "score": S}
    assert settled(stars, {"label_above": 2}).curve.auc == AUC
    shares = {"id": range(40), "male": NOISE, "target": (Y + S) / 2, "prediction": S}
    assert settled(shares, {"label": "target", "label_above": 0.5}).curve.auc == AUC
    assert settled(shares, {"label_above": 0.5}, label="target").curve.auc == AUC
    with pytest.raises(InputError, match="No label in 'target' is above 3"):
        read_scores(shares, label_above=3)


def test_a_column_a_class_keeps_the_files_row_numbers():
    data = b"Healthy;Mild;Severe\n1,5;3;7\n2;4,5;\n;5;\n"
    scores = settled(data, {"positive": "Severe", "rest": True})
    assert scores.rows(slice(None)).index.tolist() == [2, 3, 2, 3, 4, 2]
    assert read_scores(data, **vars(scores.roles)).digest == scores.digest


def test_unlabelled_scores_are_not_taken_for_a_column_a_class():
    for columns in {"score": S, "amount": 9 * S}, {"a": S, "b": 1 - S}:
        with pytest.raises(InputError, match="give a file of labels"):
            read_scores(columns)


def test_two_default_indexes_are_not_trusted_as_ids():
    ids = [f"c{i}" for i in range(40)]
    scores, labels = (
        {"": range(40), "case": ids, "score": S},
        {"": range(40), "ref": ids[::-1], "label": Y[::-1]},
    )
    assert settled(scores, {"id": "case=ref"}, labels=labels).curve.auc == AUC
    del labels["ref"]
    assert question(scores, labels=labels).choices == ("Unnamed: 0",)


@pytest.mark.parametrize(
    ("ours", "answer"), [("is_fraud", "is_fraud"), ("label", "predicted label")]
)
def test_a_second_file_does_not_silently_replace_the_truth(ours, answer):
    first, second = {"id": range(40), ours: Y, "score": S}, {"id": range(40), "label": NOISE}
    assert settled(first, {"label": answer}, labels=second).curve.auc == AUC
    assert read_scores(first, labels=second | {"label": Y}).curve.auc == AUC
    assert read_scores(first | {ours: CUT}, labels=second | {"label": Y}).curve.auc == AUC


@pytest.mark.parametrize("name", ["risk", "Predicted (%)", "prob_pct"])
def test_percentages_are_asked_about_only_when_read_as_probabilities(name):
    data = {"label": Y, name: (100 * S).round(1)}
    with pytest.raises(AmbiguousInputError, match="per cent"):
        ask_if_percentages(read_scores(data))
    assert read_scores(data, percent=True).score.tolist() == S.tolist()
    ask_if_percentages(read_scores(data, percent=False))
    ask_if_percentages(read_scores({"label": Y, "troponin": 100 * S}))


def test_vectors_that_may_be_sorted_by_rank_are_a_question():
    truth, risk = [0, 1, 0] * 10, [(0.05 + 0.4 * (n % 3 == 1) + n / 70) for n in range(30)]
    ranked = [sorted([p, 1 - p], reverse=True) for p in risk]
    rows = {"truth": truth, "predicted": [int(p > 0.5) for p in risk], "scores": ranked}
    with pytest.raises(AmbiguousInputError, match="sorted by rank") as asked:
        read_scores(rows)
    assert read_scores(rows, **asked.value.answers[0].options).score == pytest.approx(risk)


@pytest.mark.parametrize("names", ["0123", "abcd"])
def test_a_class_whose_column_is_missing_is_named(names):
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=300)
    p = rng.dirichlet(np.ones(4), 300) / 2 + np.eye(4)[y] * rng.random((300, 1))
    p /= p.sum(axis=1, keepdims=True)
    table = {"label": np.array([*names])[y]} | {f"p_{names[at]}": p[:, at] for at in range(3)}
    with pytest.raises(AmbiguousInputError, match="but the scores are for") as asked:
        read_scores(table)
    assert asked.value.answers[0].options["ignore"] == names[3]
