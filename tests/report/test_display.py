"""Results as notebooks show them, and frames as they come back."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import thresholdlab as tl

NAME = "<b>R&D</b>"
ROWS = {"label": ["ok", "ok", "ok", NAME, NAME] * 20, "score": [0.1, 0.2, 0.6, 0.4, 0.9] * 20}
CURVE = tl.sweep(ROWS["label"], ROWS["score"])


def test_results_are_tables_in_which_users_text_stays_text():
    record = tl.decide(ROWS, threshold=0.5)
    is_positive = np.array(ROWS["label"]) == NAME
    curves = tl.sweep_labels(pd.DataFrame({NAME: is_positive}), pd.DataFrame({NAME: ROWS["score"]}))
    for result in (CURVE, record, tl.check(record, ROWS), curves, tl.best(curves, "f1")):
        html = result._repr_html_()
        assert "<table>" in html and NAME not in html and "&lt;b&gt;R&amp;D" in html


def test_the_tables_hold_the_counts():
    assert "<td>0.833</td>" in CURVE._repr_html_()  # 5 of 6 pairs
    assert "Negatives</th><td>40</td><td>20</td>" in CURVE.at(0.5)._repr_html_()
    assert "Review</th><td>20</td><td>20</td>" in tl.zones(CURVE, 0.3, 0.8)._repr_html_()


def test_a_frame_comes_back_as_the_kind_that_went_in():
    record, expected = tl.decide(ROWS, threshold=0.5), ["flag", "pass", None]
    new = {"score": [0.7, 0.2, None], "decision": ["a", "b", "c"]}
    frame = pd.DataFrame(new, pd.Index([7, 7, 3], name="case")).astype({"decision": "category"})
    frame[0] = [{"a": 1}, None, "mixed"]
    before = frame.copy()
    decided = tl.apply(record, frame)
    pd.testing.assert_frame_equal(decided.iloc[:, :-1], before)
    pd.testing.assert_frame_equal(frame, before)
    assert pa.array(decided.iloc[:, -1]).to_pylist() == expected

    decided = tl.apply(record, pl.DataFrame(new))
    assert decided[:, :-1].equals(pl.DataFrame(new)) and decided[:, -1].to_list() == expected
    for other in (new, pa.table(new)):
        assert tl.apply(record, other).columns[-1].to_pylist() == expected


def test_a_column_for_each_class_comes_back_as_a_row_for_each_cell():
    wide = {"healthy": [1.0, 2.0, 3.5], "sick": [3.0, 5.0, None]}
    record = tl.decide(tl.read_scores(wide, stacked=True, positive="sick"), threshold=3.2)
    for kind in (pd.DataFrame, pl.DataFrame):
        decided = tl.apply(record, kind(wide))
        assert isinstance(decided, kind)
        assert list(decided["decision"]) == ["pass", "pass", "flag", "pass", "flag"]
