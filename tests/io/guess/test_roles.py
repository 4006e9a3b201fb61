"""Guessing what each column is for, and asking where a guess could be wrong."""

import numpy as np
import pytest

import thresholdlab as tl
from tests.io.cases import S, Y, assert_read, text
from thresholdlab import InputError, read_scores
from thresholdlab.core.errors import AmbiguousInputError


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("y_pred,y_score,y_true", "{h},{s},{y}"),
        ("label,true_label,score", "{h},{y},{s}"),
        ("reference,label,score", "R{i},{y},{s}"),
        ("id,age,sex,is_fraud,model", "{i},3{i},{h},{y},{s}"),
        ("credit_score,label,probability", "7{i}1,{y},{s}"),
        ("score,label,probability", "7{i}1,{y},{s}"),
        ("smoker,disease,marker", "{h},{y},{s}"),
        ("class,label,p", lambda i, y, s, **_: f"{i % 3},{y},{s}"),
        ("label,prob_0,prob_1", "{y},{c},{s}"),
        ("label,proba_0.0,proba_1.0", "{y}.0,{c},{s}"),
        ("label,p0,p1", lambda y, s, c, **_: f"{bool(y)},{c},{s}"),
        ("label,prob_negative,prob_positive", "{y},{c},{s}"),
        ("is_fraud,prob_legit,prob_fraud", "{y},{c},{s}"),
        ("label,p_not_fraud,p_fraud", "{w},{c},{s}"),
        ("kind,ok,fraud", "{w},{c},{s}"),
        ("label,p_bird,p_ok,p_fraud", "{w},0.0,{c},{s}"),
        ("label,one_minus,score", "{y},{c},{s}"),
        ("label,features,rawPrediction,probability", "{y},[1 2 3],[-{s} {s}],[{c} {s}]"),
        ("label,probs", "{w},[{s} {c}]"),
        ("label,prediction,score", "{y},LABEL_{h},{m}"),
        ("patient,outcome,score_threshold,pred_time,problem_id,x", "{i}07,{y},0.5,1{i}.5,{i}3,{s}"),
        ("y,true_prob,p_hat", "{y},{c}1,{s}"),
        ("truth,label,score", "{y},{h},{m}"),
        ("label,predicted,confidence", "{y},{h},{m}"),
        ("label,predicted,confidence", "{y},{h},{s}"),
        ("a,b,score", "{h},{y},{s}"),
        ("label,target,score", "{h},{y},{s}"),
        ("label,label,score", "{h},{y},{s}"),
        ("label,p0,p1", "{w},{c},{s}"),
        ("label,p0,p1", lambda y, c, s, **_: f"{y + 1},{c},{s}"),
        ("label,prob_a,prob_b", "{y},{c},{s}"),
        ("label,top1,top1_prob", "{y},{h},{m}"),
        ("label,score,word_count,weight", "{y},{s},{i}2,1.{i}"),
    ],
)
def test_the_layouts_that_tools_write(header, row):
    scores = read_scores(text(header, row))
    assert_read(scores)
    assert scores.weight is None
    assert scores.count is None


@pytest.mark.parametrize(
    ("header", "row", "option", "answer"),
    [
        ("label,probs", "{w},[0 {c} {s}]", "element", "2"),
        ("label,answer,confidence", "{y},{h},{m}", "label", "label"),
        ("id,label,score,count", "x{i},{y},{s},{i}", "count", "none"),
    ],
)
def test_two_readings_are_a_question_that_its_answer_settles(header, row, option, answer):
    with pytest.raises(AmbiguousInputError, match=f"`{option}[`=]") as caught:
        read_scores(text(header, row))
    assert caught.value.option == option
    assert answer in caught.value.choices
    assert "--" not in caught.value.question
    assert_read(read_scores(text(header, row), **{option: answer}))


@pytest.mark.parametrize(
    ("no", "yes", "positive"),
    [
        (["no", "No ", "NO"], [" yes", "Yes", " yes"], "yes"),
        (["FALSE"], ["TRUE"], "TRUE"),
        (["−1", "-1"], ["+1", "1"], "1"),
        (["1"], ["2"], "2"),
        (["0.0", "0"], ["1.0", "1"], "1"),
        (["None"], ["Tumour"], "Tumour"),
        (["-"], ["+"], "+"),
    ],
)
def test_labels_as_they_are_typed(no, yes, positive):
    def row(i, y, s, **_):
        spellings = yes if y else no
        return f"{spellings[i % len(spellings)]},{s}"

    scores = read_scores(text("label,score", row))
    assert_read(scores)
    assert scores.positive == positive


def test_the_positive_class_is_not_chosen_by_sort_order():
    data = {"y": ["fraud", "fraud", "ok", "ok"], "s": [0.9, 0.8, 0.2, 0.1]}
    assert (read_scores(data).positive, read_scores(data).curve.auc) == ("fraud", 1)
    assert read_scores(data, positive="OK").curve.auc == 0
    with pytest.raises(InputError, match=r"'spam'.*'fraud' and 'ok'"):
        read_scores(data, positive="spam")


@pytest.mark.parametrize("positive", [0, "0.0", False, "no"])
def test_the_positive_class_is_found_in_any_spelling(positive):
    assert read_scores(text("label,p0,p1", "{y},{c},{s}"), positive=positive).roles.score == "p0"


def test_scores_are_neither_flipped_nor_rescaled():
    assert read_scores({"y": [1, 1, 0, 0], "s": [0.1, 0.2, 0.8, 0.9]}, positive=1).curve.auc == 0
    assert read_scores(b"y,s\n0,300\n1,700\n").score.tolist() == [300, 700]


def test_a_column_named_after_a_class_scores_that_class():
    data = text("label,prob_ok", "{w},{c}")
    assert read_scores(data).positive == "ok"
    assert read_scores(data).curve.auc == pytest.approx(0.856667, abs=1e-6)
    lower = read_scores(data, lower_is_positive=True)
    assert (lower.positive, lower.curve.auc) == ("fraud", read_scores(data).curve.auc)
    assert "`lower_is_positive`" in read_scores(data, positive="fraud").notes[0]


def test_confidence_is_not_taken_for_the_probability_of_a_positive():
    data = {"y": [0, 0, 1, 1], "predicted": [0, 0, 1, 1], "s": [0.95, 0.9, 0.7, 0.6]}
    for scores in read_scores(data), read_scores(data, score="s"):
        assert (scores.curve.auc, scores.roles.predicted) == (1, "predicted")
        assert scores.score.tolist() == [0.05, 0.1, 0.7, 0.6]
    assert read_scores(data, predicted="none", positive=1).curve.auc == 0


def test_confidence_in_per_cent():
    data = {"y": [0, 0, 1, 1], "pred": [0, 0, 1, 1], "confidence": [95, 90, 70, 60]}
    assert read_scores(data).score.tolist() == [5, 10, 70, 60]


def test_a_confidence_that_dips_below_a_half_is_a_question():
    data = {"y": [0, 0, 1, 1], "pred": [0, 0, 1, 1], "confidence": [0.95, 0.4, 0.7, 0.6]}
    with pytest.raises(AmbiguousInputError) as caught:
        read_scores(data)
    assert (caught.value.option, caught.value.choices) == ("predicted", ("pred", "none"))


@pytest.mark.parametrize("names", [("model_1", "model_2"), ("score_0", "score_1"), ("lr", "rf")])
def test_numbered_models_are_not_taken_for_classes(names):
    scores = read_scores({"label": Y, names[0]: S, names[1]: S**2, "age": 20 + 7 * Y})
    assert_read(scores)
    assert scores.models == names
    assert f"Using '{names[0]}'" in scores.notes[0]


def test_each_model_has_its_own_pair_of_class_columns():
    columns = {"a_p0": 1 - S, "a_p1": S, "b_p0": 1 - S**2, "b_p1": S**2}
    assert read_scores({"label": Y, **columns}).models == ("a_p1", "b_p1")


def test_predictions_alone_are_not_the_truth():
    with pytest.raises(InputError, match="`labels`"):
        read_scores(text("predict,p0,p1", "{h},{c},{s}"))


def test_text_in_the_score_column_does_not_pass_the_role_on():
    with pytest.raises(InputError, match="Row 2 has 'high'"):
        read_scores(text("label,score,x", "{y},high,{s}"))


def test_a_stray_third_label_is_named_even_with_a_positive_class():
    data = text("label,score", "{w},{s}") + b"frau,0.5\n"
    for options in ({}, {"positive": "fraud"}):
        with pytest.raises(InputError, match=r"Row 42 has 'frau'.*third label"):
            read_scores(data, **options)
    scores = read_scores(data, positive="fraud", rest=True)
    assert (scores.y.sum(), len(scores), scores.negative) == (10, 41, "not fraud")


def test_three_classes_under_hugging_faces_names_are_a_question_with_no_cut_to_offer():
    rows = {"label": ["LABEL_0", "LABEL_1", "LABEL_2"] * 20, "score": np.linspace(0, 1, 60)}
    with pytest.raises(AmbiguousInputError, match="third label") as asked:
        read_scores(rows)
    assert not any("label_above" in answer.options for answer in asked.value.answers)


def test_guesses_from_a_sample_are_checked_on_every_row():
    y, score = np.zeros(50_000, int), np.linspace(0, 1, 50_000)
    y[1234] = 1
    assert read_scores({"a": y, "b": score}).y.sum() == 1
    y[40_001] = 7
    with pytest.raises(InputError, match="Row 40,001 has '7'"):
        read_scores({"a": y, "b": score})


def test_a_column_for_each_of_many_classes_allows_one_against_the_rest():
    data = b"y,p_b,p_c,p_a\na,.1,.2,.7\nb,.6,.3,.1\nc,.2,.5,.3\na,.3,.3,.4\n"
    with pytest.raises(AmbiguousInputError) as caught:
        read_scores(data)
    assert (caught.value.option, caught.value.choices) == ("positive", ("a", "b", "c"))
    for scores in read_scores(data, positive="a"), read_scores(data, score="p_a"):
        assert scores.score.tolist() == [0.7, 0.1, 0.3, 0.4]
        assert scores.y.tolist() == [True, False, False, True]


def test_the_confidence_in_one_of_many_classes_scores_being_right():
    data = b"truth,pred,confidence\na,a,.9\nb,c,.4\nc,c,.8\nb,b,.7\na,,.5\n"
    scores = read_scores(data)
    assert (scores.positive, scores.y.tolist()) == ("right", [True, False, True, True])
    assert "right or wrong" in scores.notes[0]
    assert read_scores(data, **vars(scores.roles)).digest == scores.digest
    with pytest.raises(InputError, match="cannot score one class"):
        read_scores(data, positive="a", rest=True)


COUNTS = "{}\n0.2,0,90\n0.2,1,1\n0.5,0,8\n0.5,1,4\n0.9,0,2\n0.9,1,15\n"


@pytest.mark.parametrize("name", ["count", "n", "Freq", "count_star()"])
def test_a_table_of_counts_is_recognised(name):
    scores = read_scores(COUNTS.format(f"score,label,{name}").encode())
    point = scores.curve.at(0.5)
    assert (point.tp, point.fp, point.fn, point.tn) == (19, 10, 1, 90)
    assert scores.weight is None


def test_counts_of_distinct_scores_are_recognised():
    scores = read_scores(text("score,label,count", "{s}{i}1,{y},1"))
    assert scores.count.tolist() == [1] * 40


@pytest.mark.parametrize("header", ["score,label,patients", ""])
def test_what_might_be_counts_is_a_question(header):
    with pytest.raises(AmbiguousInputError, match="`count`"):
        read_scores(COUNTS.format(header).encode())


def test_the_rarer_class_is_the_one_with_fewer_cases_not_rows():
    data = b"score,label,count\n0.1,a,500\n0.5,b,1\n0.7,b,2\n0.9,b,3\n"
    assert read_scores(data).positive == "b"


def test_weights_are_suggested_and_the_other_roles_are_filled_in():
    def row(i, y, s, **_):
        region, part = "NA" if i % 2 else "EU", "test" if i % 7 else "train"
        return f"{y},{s},2.5,${i}.50,{region},{i % 5},{part}"

    scores = read_scores(text("label,score,sample_weight,amount,region,fold,part", row))
    roles = scores.roles
    assert (roles.amount, roles.segment, roles.fold) == ("amount", "region", "fold")
    assert (roles.split, roles.weight, scores.models) == ("part", None, ("score",))
    assert "`weight`" in scores.notes[-1]


@pytest.mark.parametrize(
    ("classes", "columns"),
    [("01", ["prob_fold_0"]), ("01", ["prob_seed_0"]), ("01", ["p_model_0"]),
     (("no", "yes"), ["prob_no_smote", "prob_smote"]),
     (("no", "yes"), ["score_with_age", "score_no_age"])],
)  # fmt: skip
def test_a_stray_word_or_digit_names_no_class(classes, columns):
    data = {"label": [classes[i] for i in (0, 0, 1, 0, 1)]}
    scores = tl.read_scores(data | {name: [0.1, 0.2, 0.8, 0.3, 0.6] for name in columns})
    assert (scores.positive, scores.models) == (classes[1], tuple(columns))
