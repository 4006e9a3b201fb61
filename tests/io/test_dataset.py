from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import thresholdlab as tl
from tests.io.cases import SAVED, S, Y, assert_read
from thresholdlab.cli.inputs import for_terminal
from thresholdlab.io.dataset import DataSet, as_scores
from thresholdlab.io.formats.table import read_table
from thresholdlab.io.roles import ROLES, Roles
from thresholdlab.ui.wording import for_page

FRAME = pd.DataFrame({"label": Y, "score": S})


def test_every_role_has_a_row_and_a_field():
    assert set(ROLES) == {field.name for field in fields(Roles)}


def test_only_roles_that_change_results_are_essential():
    roles = Roles(label="y", score="s", weight="w", amount="a", segment="g", fold="f", split="p")
    assert roles.essential().columns() == {"y", "s", "w"}


@pytest.mark.parametrize("name", ["clean.csv", "pycaret.csv", "h2o.csv", "r_write_csv.csv"])
def test_both_views_agree_on_two_classes(name):
    data = DataSet(read_table(SAVED / name))
    binary, by_class = data.scores, data.class_scores()
    positive = by_class.classes.index(binary.positive)
    assert (by_class.labels == positive).tolist() == binary.y.tolist()
    assert by_class.values[:, positive].tolist() == binary.score.tolist()


def test_a_declined_label_is_not_guessed():
    data = DataSet(read_table(FRAME), Roles(label="none"))
    assert data.class_scores().labels is None
    assert (data.scores.y.any(), data.scores.score.tolist()) == (False, S.tolist())
    assert not data.scores.curve.is_labelled


def test_scores_come_from_a_path_a_frame_or_a_curve():
    for source in SAVED / "clean.csv", FRAME, tl.read_scores(FRAME), tl.sweep(Y, S):
        assert_read(as_scores(source))


@pytest.mark.parametrize("lower", [False, True])
def test_a_curve_gives_back_its_rows_and_keeps_its_assumptions(lower):
    for seed in range(5):
        weight, count = np.random.default_rng(seed).integers(0, 4, (2, len(Y)))
        curve = tl.sweep(Y, S, sample_weight=weight, count=count, lower_is_positive=lower)
        curve = curve.with_costs(fn=9).with_prevalence(0.01)
        scores, used = as_scores(curve), weight * count > 0
        assert scores.curve is curve
        assert scores.score.tolist() == S.tolist()
        assert scores.weight.tolist() == (weight * used).tolist()
        assert scores.count.tolist() == (count * used).tolist()
        assert DataSet(scores.table, scores.roles).scores.curve.auc == pytest.approx(curve.auc)


def test_a_curve_of_counts_is_decided_as_its_rows_are():
    record = tl.decide(tl.sweep_frame(FRAME, label="label", score="score"), resamples=0)
    expected = tl.decide(FRAME, resamples=0)
    assert (record.threshold, record.counts) == (expected.threshold, expected.counts)


def test_a_curve_from_a_table_keeps_its_columns():
    curve = tl.read_scores(FRAME.assign(new_score=S**2, amount=S * 9), score="new_score").curve
    assert as_scores(curve.with_prevalence(0.1)).roles.score == "new_score"
    assert curve.column("amount").tolist() == (S * 9).tolist()


def test_scikit_learns_keywords_are_understood():
    scores = tl.read_scores(FRAME.assign(w=1 + S), pos_label=0, sample_weight="w")
    assert (scores.positive, scores.weight.tolist()) == ("0", (1 + S).tolist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lable": "y"}, "no option 'lable'"),
        ({"pos_label": 1, "positive": 0}, "twice"),
        ({"sample_weight": S}, "no column"),
    ],
)
def test_keywords_that_cannot_be_used_are_refused(options, message):
    with pytest.raises(tl.InputError, match=message):
        tl.read_scores(FRAME, **options)


def test_a_dask_frame_is_sent_to_sweep_frame():
    frame = pytest.importorskip("dask.dataframe").from_pandas(FRAME, npartitions=2)
    with pytest.raises(tl.InputError, match="sweep_frame"):
        tl.read_scores(frame)


def test_each_interface_words_options_its_own_way_and_leaves_cells_alone():
    with pytest.raises(tl.InputError) as caught:
        tl.read_scores(b"label,score\na,.1\na,.2\nb,.8\nb,.9\nx --label,.5\n")
    assert "`positive='a'` `rest`" in str(caught.value)
    assert "--positive 'x --label' --one-vs-rest" in for_terminal(caught.value)
    assert "“One class against the rest”" in for_page(caught.value)
    assert "'x --label'" in for_page(caught.value)
