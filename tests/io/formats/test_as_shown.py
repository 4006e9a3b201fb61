"""Cells are read as their owner saw them, or the reason why not is named."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import thresholdlab as tl
from tests.io.cases import ROWS, S, Y, assert_read
from tests.paths import FAULTS
from thresholdlab.io.formats.table import read_table


def test_formulas_that_were_never_calculated_are_named(command):
    found = command("choose", FAULTS / "uncalculated.xlsx")
    assert (found.status, "'score' has 67 formulas that were never" in found.err) == (2, True)


def test_padded_ids_keep_their_zeros_beside_formulas_that_are_not_needed():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["id", "label", "score", "twice"])
    for at, (y, s) in enumerate(ROWS, 2):
        book.active.append([at, y, s, f"=2*C{at}"])
        book.active.cell(at, 1).number_format = "00000"
    book.save(saved)
    scores = tl.read_scores(saved.getvalue())
    assert_read(scores)
    assert scores.rows([0, 39]).id.tolist() == ["00002", "00041"]


def test_a_leading_space_stays_beside_line_breaks_in_cells():
    table = read_table(b'text,label,score\n" a\nb",1,0.9\n c,0,0.2\n')
    assert table.original()["text"].to_pylist() == [" a\nb", " c"]


def test_months_with_two_digits_of_the_year_and_one_bad_date():
    months = ["Jan-25", "Feb-25"] * 19 + ["Dec-24", "soon"]
    times = tl.read_scores({"label": Y, "score": S, "month": months}).times
    assert times[[0, 38, 39]].astype("datetime64[D]").astype(str).tolist() == [
        "2025-01-01",
        "2024-12-01",
        "NaT",
    ]
    scores = tl.read_scores({"label": Y, "score": S, "month": months}, tune_until="2025-01")
    assert "Left out 1 row lacking a date." in scores.notes


def test_two_columns_of_dates_are_a_question_when_dates_are_needed():
    days = pd.date_range("2026-01-01", periods=40)
    rows = {"signup_date": days - pd.Timedelta(days=400), "order_date": days, "y": Y, "p": S}
    scores = tl.read_scores(rows)
    for needs_dates in scores.dated, lambda: tl.read_scores(rows, tune_until="2026-01-20"):
        with pytest.raises(tl.AmbiguousInputError) as asked:
            needs_dates()
        assert asked.value.choices == ("order_date", "signup_date")


@pytest.mark.parametrize("typed", ["dog: 5000, cat: 1200", "{'dog': 5000, 'cat': 1200}"])
def test_priors_by_name_with_colons(typed):
    found = tl.adjust_priors([[0.5, 0.5]], typed, classes=["cat", "dog"])
    np.testing.assert_allclose(found, [[5000 / 6200, 1200 / 6200]])


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_few_rows_of_a_large_file_keep_their_spelling(end):
    lines = [f"{at:06},+{at},0.{at % 97}0" for at in range(150_000)]
    table = read_table(end.join(["id,phone,score", *lines, ""]).encode())
    rows = [149_999, 0, *np.random.default_rng(0).integers(0, len(lines), 50), 0]
    assert [",".join(row) for row in table.rows(rows).to_numpy()] == [lines[at] for at in rows]
