import numpy as np
import pytest
from sklearn.metrics import log_loss

import thresholdlab as tl
from tests.io.cases import SAVED, S, Y
from thresholdlab import InputError
from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.decision.adjust import training_counts
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.formats.table import read_table

VALUES = [[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0.3, 0.5], [0.45, 0.15, 0.4]]


def class_scores(table, columns=None):
    return DataSet(table).class_scores(columns)


def read(header, labels, row="{y},{0},{1},{2}", **options):
    lines = [row.format(*values, y=y) for y, values in zip(labels, VALUES, strict=True)]
    return class_scores(read_table("\n".join([header, *lines]).encode()), **options)


@pytest.mark.parametrize(
    ("header", "labels", "classes", "codes"),
    [
        ("y,p0,p1,p2", "0120", "012", [0, 1, 2, 0]),
        ("y,2,0,1", "0120", "201", [1, 2, 0, 1]),
        ("y,.pred_c,.pred_a,.pred_b", "cabc", "cab", [0, 1, 2, 0]),
        ("y,c_prob,a_prob,b_prob", "CABC", "CAB", [0, 1, 2, 0]),
        ("y,prob_c,prob_a,prob_b", "cbbc", "cab", [0, 2, 2, 0]),
        ("y,prob_c,prob_a,prob_b", "cccc", "cab", [0, 0, 0, 0]),
        ("y,p0,p1,p2", "1231", "123", [0, 1, 2, 0]),
        ("y,0,1,2", "abca", "abc", [0, 1, 2, 0]),
        ("", "abca", "abc", [0, 1, 2, 0]),
    ],
)
def test_columns_are_matched_to_classes(header, labels, classes, codes):
    found = read(header, labels)
    assert (found.classes, found.labels.tolist()) == (tuple(classes), codes)
    assert found.values.tolist() == VALUES


def test_a_vector_in_a_cell():
    found = read("y,probs", "bcab", "{y},[{0} {1} {2}]")
    assert (found.classes, found.labels.tolist()) == (("a", "b", "c"), [1, 2, 0, 1])
    assert found.values.tolist() == VALUES
    assert "in that order" in found.notes[0]


@pytest.mark.parametrize("header", ["id,prob_cat,prob_cow,prob_dog", "id,cat,cow,dog"])
def test_without_labels(header):
    found = read(header, [11, 25, 37, 42])
    assert (found.classes, found.labels) == (("cat", "cow", "dog"), None)
    assert found.values.tolist() == VALUES


def test_logits_are_left_as_they_are():
    found = read("id,logit_a,logit_b,logit_c", "wxyz", "{y},-{0},3{1},{2}")
    assert (found.classes, found.values[0].tolist()) == (("a", "b", "c"), [-0.7, 30.2, 0.1])


def test_columns_can_be_named():
    found = read("y,u,v,w", "wuwu", columns=["w", "u"])
    assert (found.classes, found.labels.tolist()) == (("w", "u"), [0, 1, 0, 1])


def test_columns_in_another_order_give_the_right_log_loss():
    found = class_scores(read_table(b"y,low,high\nlow,.9,.1\nhigh,.2,.8\n"))
    assert log_loss(found.labels, found.values) == pytest.approx(0.164, abs=5e-4)


@pytest.mark.parametrize("name", ["clean.csv", "pycaret.csv", "h2o.csv", "vector_cell.csv"])
def test_two_classes_in_any_layout(name):
    found = class_scores(read_table(SAVED / name))
    assert (found.classes, found.labels.tolist()) == (("0", "1"), Y.tolist())
    np.testing.assert_allclose(found.values, np.c_[1 - S, S])


def test_two_nameless_columns_are_matched_by_the_rows_or_put_in_order():
    assert class_scores(read_table(SAVED / "headerless.tsv")).classes == ("1", "0")
    table = read_table(b"0.9,0.1,1\n0.2,0.8,0\n0.6,0.4,0\n")
    with pytest.raises(InputError, match="in the order '0' and '1'"):
        class_scores(table)
    assert class_scores(table, columns=["1", "0"]).values[:, 1].tolist() == [0.9, 0.2, 0.6]


def test_rows_with_a_gap_are_left_out():
    found = class_scores(read_table(SAVED / "r_write_csv.csv"))
    assert (found.values.shape, found.left_out.by_class) == ((40, 2), {"ok": 1})
    assert found.rows([-1]).index.tolist() == [41]


def test_a_label_without_a_column_is_named():
    with pytest.raises(InputError, match="Row 4 has 'd'"):
        read("y,p_a,p_b,p_c", "abda")


def test_a_table_of_counts_is_not_read_as_one_case_a_row():
    with pytest.raises(InputError, match="table of counts"):
        class_scores(read_table(b"score,label,count\n0.2,0,90\n0.2,1,3\n0.8,1,9\n"))


def test_published_log_loss(reference, published):
    found = class_scores(read_table(reference / "hpc_cv.csv"))
    assert found.classes == ("VF", "F", "M", "L")
    entry = next(e for e in published("hpc_cv.csv", "log_loss") if "weight" not in e["params"])
    loss = log_loss(found.labels, found.values)
    assert loss == pytest.approx(entry["expected"], abs=entry["abs_tol"])


@pytest.mark.parametrize(
    "data",
    [
        b"animal\ncat\ndog\nCat\ncat\n",
        b"id,label\n1,cat\n2,dog\n3,cat\n4,cat\n5,\n",
        b"animal,n\ncat,3\ndog,1\n",
        b"score,label,count\n0.1,cat,2\n0.5,cat,1\n0.5,dog,1\n",
    ],
)
def test_counting_training_labels(data):
    assert DataSet(read_table(data)).label_counts() == {"cat": 3, "dog": 1}


def _training(content, **columns):
    return training_counts(read_table(content), ("a", "b", "c"), **columns)


@pytest.mark.parametrize(
    ("content", "sizes"),
    [
        (b"class,support\na,100\nb,400\nc,500\n", [100, 400, 500]),
        (b"label,proportion\nc,0.5\nb,0.4\na,0.1\n", [0.1, 0.4, 0.5]),
        (b"species,share\na,10%\nb,40%\nc,50%\n", [0.1, 0.4, 0.5]),
        (b",species,images\n0,a,7\n1,b,40\n2,c,500\n", [7, 40, 500]),
        (b"label,n,percent\na,1,10\nb,4,40\nc,5,50\n", [1, 4, 5]),
        (b"id,label\n1,a\n2,b\n3,c\n", [1, 1, 1]),
    ],
)
def test_training_sizes_come_from_a_table_with_a_row_a_class(content, sizes):
    assert _training(content) == sizes


@pytest.mark.parametrize(
    "content",
    [b"class,recall,support\na,.9,100\nb,.8,400\nc,.7,500\n", b"class,weight\na,9\nb,3\nc,2\n"],
)
def test_a_column_that_may_not_be_the_training_sizes_is_a_question(content):
    with pytest.raises(AmbiguousInputError) as caught:
        _training(content)
    assert caught.value.option == "train_count"
    assert _training(content, count=caught.value.choices[-2]) in ([100, 400, 500], [9, 3, 2])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("1,200, 300", [1, 200, 300]),
        ("78%, 19%, 3", [78, 19, 3]),
        ("2=3, 0=78%, 1=19%", [78, 19, 3]),
        ("1.200; 300; 40", [1200, 300, 40]),
    ],
)
def test_typed_priors_with_two_readings_are_a_question(typed, meant):
    proba = [[0.2, 0.2, 0.6]]
    with pytest.raises(AmbiguousInputError) as caught:
        tl.adjust_priors(proba, typed)
    results = [tl.adjust_priors(proba, choice) for choice in caught.value.choices]
    np.testing.assert_allclose(results[0], tl.adjust_priors(proba, meant))


@pytest.mark.parametrize("classes", [("cat", "dog", "owl"), ("p0", "p1", "p2")])
@pytest.mark.parametrize("beside", ["is_vip", "confidence", "both"])
def test_three_classes_without_labels_beside_other_columns(classes, beside):
    proba = np.random.default_rng(0).dirichlet([1, 1, 1], 30)
    extras = {"is_vip": np.arange(30) % 2, "confidence": proba.max(axis=1)}
    extras = {name: cells for name, cells in extras.items() if beside in (name, "both")}
    data = DataSet(read_table(dict(zip(classes, proba.T, strict=True)) | extras))
    scores = data.class_scores()
    assert (scores.columns, scores.label) == (classes, None)
    with pytest.raises(InputError):
        _ = data.scores


def test_a_class_with_no_rows_keeps_its_logit():
    table = read_table(b"label,logit_a,logit_b,logit_c\na,2.5,-1.5,.1\nb,.5,1.5,-2.5\n")
    assert DataSet(table).class_scores().classes == ("a", "b", "c")
