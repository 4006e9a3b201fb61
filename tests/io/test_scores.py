import numpy as np
import pytest

from tests.io.cases import SAVED, S, Y, text
from thresholdlab import InputError, read_scores
from thresholdlab.io.formats.table import read_table
from thresholdlab.io.guess.scores import decoding_of
from thresholdlab.io.scores import align

GAPS = b"""label,a,b,amount,region
1,0.9,0.8,"$1,200.50",NA
1,,0.7,,EU
0,0.3,,5,
,0.5,0.5,x,Asia
0,0.1,0.2,7,eu
1,0.6,0.4,8,NA
"""


def test_rows_left_out_are_counted_by_class_and_can_be_seen():
    scores = read_scores(GAPS)
    assert scores.score.tolist() == [0.9, 0.3, 0.1, 0.6]
    assert scores.left_out.by_class == {"1": 1, "(no label)": 1}
    assert scores.table.rows(scores.left_out.rows).index.tolist() == [3, 5]
    assert scores.rows([1, 3]).index.tolist() == [4, 7]
    assert scores.rows(scores.y).index.tolist() == [2, 7]
    assert scores.describe_left_out() == (
        "Left out 2 rows lacking a score or label: 1 of class '1', 1 with no label. See rows 3, 5."
    )


def test_none_beside_true_and_false_is_a_missing_label():
    scores = read_scores(b"label,score\nTrue,0.9\nNone,0.5\nFalse,0.1\n")
    assert scores.left_out.by_class == {"(no label)": 1}


def test_amounts_line_up_and_only_usable_rows_need_one():
    scores = read_scores(GAPS.replace(b",x,", b",,"))
    assert scores.numbers("amount").tolist() == [1200.5, 5, 7, 8]
    with pytest.raises(InputError, match="Row 3 has nothing in the column 'amount'"):
        scores.for_model("b").numbers("amount")


def test_groups_line_up_and_name_the_missing():
    codes, names = read_scores(GAPS).groups("region")
    assert [names[code].upper() for code in codes] == ["NA", "(MISSING)", "EU", "NA"]
    assert len(names) == 3


def test_groups_of_numbers_are_in_numerical_order():
    scores = read_scores({"y": Y, "s": S, "fold": np.arange(40) % 12 + 1.0})
    assert scores.groups("fold")[1] == [str(fold) for fold in range(1, 13)]


def test_aligned_models_share_their_rows():
    models = align(read_scores(GAPS), ["a", "b"])
    assert models["a"].score.tolist() == [0.9, 0.1, 0.6]
    assert models["b"].score.tolist() == [0.8, 0.2, 0.4]
    assert models["a"].y.tolist() == models["b"].y.tolist() == [True, False, True]
    assert models["b"].rows([1]).index.tolist() == [6]


def test_another_model_keeps_the_class_the_direction_and_the_weights():
    data = {"y": Y, "a": S, "b": S**2, "w": 1.5 + Y}
    other = read_scores(data, positive=0, lower_is_positive=True, weight="w").for_model("b")
    assert (other.positive, other.roles.lower_is_positive) == ("0", True)
    assert (other.score.tolist(), other.weight.tolist()) == ((S**2).tolist(), (1.5 + Y).tolist())


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b"y,s,w\n1,.2,-1\n0,.5,1\n1,.9,2\n", {"weight": "w"}, "Row 2 has '-1'"),
        (b"y,s,w\n1,.2,1\n0,.5,\n1,.9,2\n", {"weight": "w"}, "Row 3 has nothing"),
        (b"y,s,w\n1,.2,1\n0,.5,0\n1,.9,2\n", {"weight": "w"}, "No row of class '0'"),
        (b"y,s,count\n1,.2,1\n0,.5,2.5\n", {}, "Row 3 has '2.5'"),
        (b"y,s\n0,.1\n0,.9\n", {}, "only one class, '0'"),
        (b"y,s\n0,.1\n1,\n0,.9\n", {}, "No row of class '1'"),
        (b"y,s\n0,.1\n1,.9\n", {"label": "y", "score": "y"}, "both"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_place(data, options, message):
    with pytest.raises(InputError, match=message):
        read_scores(data, **options)


def test_the_digest_follows_the_data_and_not_its_format():
    digest = read_scores(SAVED / "clean.csv").digest
    assert read_scores(SAVED / "excel_german.csv").digest == digest
    assert read_scores({"y": Y, "s": np.nextafter(S, 1)}).digest != digest
    assert read_scores({"y": Y, "s": S, "w": 1.0 + Y}, weight="w").digest != digest


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("vector_cell.csv", "probability", '"[{c},{s}]"'),
        ("pycaret.csv", "prediction_score,prediction_label", "{m},{h}"),
        ("r_write_csv.csv", ".pred_ok,.pred_fraud", "{c},{s}"),
        ("excel_unicode.txt", "id,score", "{i},{s}"),
    ],
)
def test_resolved_roles_decode_a_file_without_labels(name, header, row):
    roles = read_scores(SAVED / name).roles
    table = read_table(text(header, row))
    assert decoding_of(table, roles).read(table).tolist() == S.tolist()


def test_decoding_keeps_every_row_and_needs_no_positive_prediction():
    roles = read_scores(SAVED / "pycaret.csv").roles
    table = read_table(b"prediction_label,prediction_score\n0,0.75\n0,\n,0.9\n")
    np.testing.assert_array_equal(decoding_of(table, roles).read(table), [0.25, np.nan, np.nan])
    table = read_table(b"prediction_label,prediction_score\ncat,0.75\ndog,0.9\n")
    with pytest.raises(InputError, match="Which one means '1'"):
        decoding_of(table, roles).read(table)
