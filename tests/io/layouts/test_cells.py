from pathlib import Path

import numpy as np
import pytest

from thresholdlab import InputError, read_scores
from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.io.formats.table import read_table
from thresholdlab.io.layouts.cells import read_numbers, read_vectors

NAN = np.nan


def table(*cells, **options):
    lines = ["label\tvalue", *(f"{i % 2}\t{cell}" for i, cell in enumerate(cells))]
    return read_table("\n".join(lines).encode(), **options)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["59.1%", "0,7 %", "100%", "0"], [0.591, 0.007, 1, 0]),
        (["$1,234.50", "-$3", "($12.00)", "USD 1,000"], [1234.5, -3, -12, 1000]),
        (["1.234,50 €", "1.234", "0,5", "1.234.567"], [1234.5, 1234, 0.5, 1234567]),
        (["1 234 567,5", "1\xa0234", "1'234.5"], [1234567.5, 1234, 1234.5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["0,5", "0.25", "1,5E-03"], [0.5, 0.25, 0.0015]),
        (["−0.5", " +2 ", "'3", "０．５", "1e−3"], [-0.5, 2, 3, 0.5, 0.001]),
        (["1", "", "NA", "n/a", "None", "#DIV/0!", "-", "NaN", "2"], [1, *[NAN] * 7, 2]),
    ],
)
def test_numbers_as_they_are_typed(cells, expected):
    np.testing.assert_array_equal(read_numbers(table(*cells), "value"), expected)


def test_a_comma_before_three_digits_is_a_question():
    with pytest.raises(AmbiguousInputError, match=r"Row 3 has '1,234'.*`decimal`"):
        read_numbers(table("12", "1,234"), "value")
    assert read_numbers(table("12", "1,234", decimal="comma"), "value").tolist() == [12, 1.234]
    assert read_numbers(table("12", "1,234", decimal="point"), "value").tolist() == [12, 1234]


@pytest.mark.parametrize(
    "cells",
    [
        ["2.364", "644"],
        ["644"] * 400 + ["2.364"],
        ["2.364"] * 400 + ["", "644"],
        ["2.364 €", "644 €"],
    ],
)
def test_a_point_before_three_digits_beside_hundreds_is_a_question(cells):
    with pytest.raises(AmbiguousInputError, match=r"'2.364.*`decimal`"):
        read_numbers(table(*cells), "value")
    assert np.nanmax(read_numbers(table(*cells, decimal="comma"), "value")) == 2364
    assert np.nanmax(read_numbers(table(*cells, decimal="point"), "value")) == 644
    assert np.nanmax(read_numbers(table(*cells, "1.08"), "value")) == 644


def test_files_with_thousands_and_a_detection_limit():
    files = Path(__file__).parents[1] / "formats" / "files"
    with pytest.raises(AmbiguousInputError, match="`decimal`"):
        read_scores(files / "thousands.csv")
    limited = read_scores(files / "detection_limit.csv")
    for scores in limited, read_scores(files / "thousands.csv", decimal="comma"):
        assert scores.curve.auc == pytest.approx(0.856667, abs=1e-6)
    assert any("1 value beyond a limit, such as '<10'" in note for note in limited.notes)


@pytest.mark.parametrize(
    ("cell", "limit", "away"),
    [("<10", 10, -1), ("> 90", 90, 1), ("≤0,5", 0.5, -1), (">=1e3", 1000, 1), ("<-2", -2, -1)],
)
def test_a_value_beyond_a_limit_is_read_alike_in_any_company(cell, limit, away):
    for others in [cell], ["3", "<NA>", "200"], ["<1"] * 5:
        assert read_numbers(table(cell, *others), "value")[0] == np.nextafter(limit, away * np.inf)
    with pytest.raises(InputError, match="Row 2"):
        read_numbers(table(cell, "1"), "value", censored=False)


def test_one_column_shows_the_decimal_mark_of_another():
    assert read_numbers(read_table(b"p;amount\n0,5;1.250\n0,25;80\n"), "amount")[0] == 1250
    assert read_numbers(read_table(b"p;amount\n0.5;1,250\n0.25;80\n"), "amount")[0] == 1250


@pytest.mark.parametrize("cell", ["high", "<LOD", "1,2,3", "0.5 0.6", "1.2.3", "5 mg", "1e%"])
def test_other_text_names_its_row_and_value(cell):
    with pytest.raises(InputError, match=f"Row 4 has '{cell}' in the column 'value'"):
        read_numbers(table("0.5", "0.25", cell, "0.75"), "value")


def test_a_bare_number_among_percentages_is_refused():
    with pytest.raises(InputError, match=r"Row 3 has '42.7'"):
        read_numbers(table("59.1%", "42.7"), "value")


@pytest.mark.parametrize(
    "cell",
    ["[0.25,0.75]", "[0.25 0.75 ]", "(2.5e-01, .75)", "{0.25,0.75}", "tensor([0.25, 0.75])"],
)
def test_vectors_as_programs_print_them(cell):
    values = read_vectors(table(cell, "", cell), "value")
    np.testing.assert_array_equal(values, [[0.25, 0.75], [NAN, NAN], [0.25, 0.75]])


@pytest.mark.parametrize("cell", ["[0.5]", "[0.5, x]", "oops"])
def test_a_broken_vector_names_its_row(cell):
    with pytest.raises(InputError, match="Row 3"):
        read_vectors(table("[0.1, 0.9]", cell, "[0.2, 0.8]"), "value")
