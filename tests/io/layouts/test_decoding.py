"""A decoding reads new rows as it read the first, whatever the other rows hold."""

from dataclasses import replace

import numpy as np
import pytest

import thresholdlab as tl
from tests.io.cases import S, Y, text
from thresholdlab.core.calibration.recalibration import fit_probability_map
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.formats.table import read_table
from thresholdlab.io.roles import Roles

IS_FLAGGED = S >= 0.5
LAYOUTS = {
    "percent confidence": {"pred": IS_FLAGGED, "confidence": (100 * np.maximum(S, 1 - S)).round(1)},
    "vector": {"probs": np.c_[1 - S, S]},
    "logits": {"logit_0": S[::-1] - 3, "logit_1": S[::-1] + S},
    "top entry": {"out": [str([{"label": int(s >= 0.5), "p": max(s, 1 - s)}]) for s in S.tolist()]},
    "infinities": {"score": np.select([S.min() == S, S.max() == S], [-np.inf, np.inf], S)},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_row_alone_gives_the_score_that_it_gave_among_all(layout):
    scores = tl.read_scores({"label": Y, **LAYOUTS[layout]})
    assert scores.curve.auc == pytest.approx(0.856667, abs=1e-6)
    rows = scores.table.data.select(scores.decoding.columns)
    alone = [scores.decoding.read(read_table(rows.slice(i, 1))).item() for i in range(40)]
    assert alone == scores.score.tolist()


@pytest.mark.parametrize(
    ("layout", "new", "message"),
    [
        ("vector", {"probs": [[0.1, 0.2, 0.7]]}, "has 3 numbers in a cell, where a list of 2"),
        ("vector", {"probs": [0.7]}, "has one number"),
        ("percent confidence", {"pred": ["cat"], "confidence": [70]}, "has 'cat'"),
        ("percent confidence", {"pred": [True], "confidence": [170]}, "from 0 to 100"),
        ("top entry", {"out": ['[{"label": 2, "p": 0.9}]']}, "has scores for '2'"),
        ("top entry", {"out": ["[{"]}, "where a list of entries"),
    ],
)
def test_rows_of_another_layout_are_refused(layout, new, message):
    decoding = tl.read_scores({"label": Y, **LAYOUTS[layout]}).decoding
    with pytest.raises(tl.InputError, match=message):
        decoding.read(read_table(new))


def test_a_recorded_column_is_never_a_position():
    first = tl.read_scores(text("label,0,1", "{y},{c},{s}"))
    other = read_table(text("label,p0,p1", "{y},{c},{s}"))
    with pytest.raises(tl.InputError, match="no column named '1'"):
        first.decoding.read(other)
    with pytest.raises(tl.InputError, match="no column named '1'"):
        _ = DataSet(other, first.roles, decoding=first.decoding).scores


@pytest.mark.parametrize("scale", [1e-12, 1, 1e9])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_infinities_rank_beyond_the_rest_and_stay_near_them(scale, dtype):
    values = (scale * np.array([-np.inf, -3.2, -0.4, np.inf])).astype(dtype)
    score = tl.read_scores({"y": [0, 0, 1, 1], "s": values}).score
    assert np.all(np.diff(score) > 0)
    assert np.ptp(score) < 3 * np.ptp(values[1:3])


def test_a_recalibrated_data_set_has_probabilities_and_keeps_its_raw_roles():
    data = DataSet(read_table({"label": Y, "credit": 800 - 500 * S}), Roles(lower_is_positive=True))
    fitted = fit_probability_map(data.scores.curve)
    scores = replace(data, recalibration=fitted).scores
    assert scores.score.tolist() == fitted(800 - 500 * S).tolist()
    assert scores.curve.auc == pytest.approx(data.scores.curve.auc)
    assert (scores.curve.lower_is_positive, scores.roles) == (False, data.scores.roles)
    assert scores.raw.digest == data.scores.digest


def test_blank_cells_of_costs_folds_and_scores():
    scores = tl.read_scores(
        b"y,s,loss,fold,count\n1,,,a,50\n1,.9,5,a,1\n0,.1,,b,1\n0,.2,,,1\n",
        count="count",
        missing_scores="drop",
    )
    np.testing.assert_array_equal(scores.curve.column("loss", scores.y), [5, np.nan, np.nan])
    with pytest.raises(tl.InputError, match="Row 4 has nothing in the column 'loss'"):
        scores.curve.column("loss", ~scores.y)
    codes, names = scores.groups("fold")
    assert (codes.tolist(), names, scores.unscored) == ([0, 1, 2], ["a", "b", "(missing)"], (50, 0))
