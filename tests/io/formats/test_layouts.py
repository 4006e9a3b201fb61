"""Text as people and programs save it."""

import io

import numpy as np
import pandas as pd
import pytest

import thresholdlab as tl
from tests.io.cases import S, Y, assert_read, text
from thresholdlab import InputError, read_scores
from thresholdlab.core.errors import AmbiguousInputError
from thresholdlab.io.formats.table import read_table

CSV = text("label,score", "{y},{s}")


def german(template):
    return lambda **fields: template.format(**fields).replace(".", ",")


def numpy_text(**options):
    saved = io.BytesIO()
    np.savetxt(saved, np.c_[Y, S], **options)
    return saved.getvalue()


LAYOUTS = {
    **{f"separator {s!r}": text(f"label{s}score", f"{{y}}{s}{{s}}") for s in ";\t| "},
    **{f"no header, {s!r}": text(None, f"{{s}}{s}{{w}}") for s in ",;\t| "},
    "line ends CRLF": text("label,score", "{y},{s}", "\r\n"),
    "line ends CR": text("label,score", "{y},{s}", "\r"),
    "no last line end": CSV.rstrip(),
    "decimal commas": text("label;score", german("{y};{s}")),
    "decimal commas, no header": text(None, german("{s};{w};a;b")),
    "decimal commas, quoted": text("label,score", lambda y, s, **_: f'{y},"{s}"'.replace(".", ",")),
    "commas in titles and names": b"Run 3, March\nBy A, B\n" + text("y;p (0,1)", german("{y};{s}")),
    "semicolons in text": text("tags,label,score", "a;{i},{y},{s}"),
    "pipes in text": text("label,score,tags", "{y},{s},a|{i}"),
    "line breaks in text": text("text,label,score", '"# a, ""b""\n---\n{i}",{y},{s}'),
    "text that looks like comments": text("text,label,score", "# --- {i},{y},{s}"),
    "padding": text(' "note" , label , score ', ' "a, b", {y} , {s} '),
    "aligned columns": text("   label     score", "{y:>8} {s:>9}"),
    "numpy": numpy_text(header="label score"),
    "numpy, no header": numpy_text(),
    "numpy, commas": numpy_text(header="label,score", delimiter=",", footer="the end"),
    "numpy, a header with commas": numpy_text(header="label,score", footer="end here"),
    "numpy, remarks": numpy_text(header="Made on Monday by the script\ny p"),
    "R's write.table": text('"truth" "p"', '"{i}" "{w}" {s}'),
    "pandas' numbered columns": pd.DataFrame(np.c_[Y, S]).to_csv(index=False).encode(),
    "pandas' numbers and index": pd.DataFrame(np.c_[Y, S]).to_csv().encode(),
    "a row number sign": text("#,label,score", "{i},{y},{s}"),
    "export details": b"Model,v2\nRows,40\nSeed,1\n\n" + text("diagnosis,marker", "{w},{s}"),
    "a title and no header": b"Scores of March\n" + text(None, "{y},{s}"),
    "a title over tabs": b"March scores\n" + text(None, "a{i}\t{s}\t{y}"),
    "units": text("label,score\n-,points", "{y},{s}"),
    "two header rows": text("Patient,Result,\nid,label,score", "{i},{y},{s}"),
    "separator after data only": text("label,score", "{y},{s},"),
    "separator after header only": text("label,score,", "{y},{s}"),
    "cells left off": text("label,score,note", lambda i, y, s, **_: f"{y},{s}" + ",x" * (i == 7)),
    "files joined end to end": CSV.replace(b"\n0,0.27\n", b"\nlabel,score\n0,0.27\n"),
    "empty rows": text("\n,\nlabel,score", "{y},{s}\n  \n,"),
    "footnotes": CSV + b"\nSource: the March run,\n(40 rows)\n",
    "markdown": b"```\n" + text("| label | score |\n|---|---:|", "| {y} | {s} |") + b"```\n",
    "psql": text(" label | score\n-------+-------", "     {y} | {s}") + b"(40 rows)\n",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_rows(name):
    scores = read_scores(LAYOUTS[name])
    assert_read(scores)
    assert not scores.left_out


def test_a_first_row_of_0_and_1_is_a_question_unless_the_rest_shows():
    data = b"0,1\n" + text(None, "{y},{s}")
    with pytest.raises(AmbiguousInputError, match="`header`"):
        read_table(data)
    assert len(read_table(data, header="yes")) == 40
    assert len(read_table(data, header="no")) == 41
    assert len(read_table(data + b"1,1\n")) == 42


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CSV + b"1,0,5\n", "Row 42 has 3 cells"),
        (text("label,score", german("{y},{s}")), "Row 2 has 3 cells"),
        (text("a,label,score", lambda i, y, s, **_: '"' * (i == 9) + f"x,{y},{s}"), "Row 11"),
        (
            text("label,score,a", lambda i, y, s, **_: f"{y},{s}," + '"' * (i in (9, 30)) + "x"),
            "11",
        ),
        (b"1,about 0.5\n" + text(None, "{y},{s}"), "Row 1 has 'about 0.5'"),
        (text("label,score\nfraud,high", "{w},{s}"), "Row 2 has 'high'"),
        (text("id label score", "a {y} {s}") + b"1 0.5\n", "Row 42 has 2 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_row_is_named_and_never_dropped(data, message):
    with pytest.raises(InputError, match=message):
        read_scores(data)


def test_codes_and_dates_stay_as_they_were_typed():
    row = {"zip": "00501", "id": "12345678901234567890", "at": "2026-03-01T10:00Z", "ok": "TRUE"}
    data = text(",".join(row) + ",score", ",".join(row.values()) + ",{s}")
    assert read_table(data).rows([0]).iloc[0].to_dict() == row | {"score": 0.591}


def test_every_column_gets_a_name_of_its_own():
    table = read_table(text(", score ,score,Label", "{i},{s},{c},{y}"))
    assert table.columns == ["Unnamed: 0", "score", "score (2)", "Label"]
    assert [table.find(name) for name in ("label", 2, "2")] == ["Label", "score (2)", "score (2)"]
    with pytest.raises(InputError, match=r"no column 'risk'.*'Label'"):
        table.find("risk")


@pytest.mark.parametrize(
    ("data", "cells"),
    [
        (b"score\n0,5\n0,25\n", [0.5, 0.25]),
        (b"0.5\n0.25\n", [0.5, 0.25]),
        (b"true class\nnot spam\nis spam\nnot spam\n", ["not spam", "is spam", "not spam"]),
        (b"cat\ndog\ncat\ndog\ndog\ndog\n", ["cat", "dog", "cat", "dog", "dog", "dog"]),
    ],
)
def test_one_column(data, cells):
    assert [column.to_pylist() for column in read_table(data).data.columns] == [cells]


@pytest.mark.parametrize("shift", [0, 8])
def test_line_breaks_in_cells_deep_in_a_large_file(shift):
    plain = b"1,0.5,a\n0,0.2,b\n" * (2**16 - 1)  # the cell falls across the end of a block
    data = (
        b"label,score,text\n0,0.1," + b"x" * shift + b"\n" + plain + b'1,0.7,"c\n0,0.3,d"\n' + plain
    )
    table = read_table(data)
    assert len(table) == 2**18 - 2
    assert table.data["text"][2**17 - 1].as_py() == "c\n0,0.3,d"


@pytest.mark.parametrize("separator", ["\t", ","])
def test_two_stray_quotes_swallow_no_rows(separator):
    rows = [
        "label,score,text",
        "0,0.1,a",
        '1,0.9,"I said',
        "0,0.2,b",
        "1,0.8,c",
        '0,0.3,no"',
        "1,0.7,d",
    ]
    with pytest.raises(tl.InputError, match=r"Row 3 .* the next 3 rows"):
        tl.read_scores("\n".join(rows).replace(",", separator).encode())


def test_a_censored_first_value_is_no_row_of_units():
    data = b"label,score\nweak,<0.01\na,0.5\nb,0.1\na,0.7\nb,0.2\n"
    assert 0.009 < tl.read_scores(data, rest=True, positive="a").score[0] < 0.01
