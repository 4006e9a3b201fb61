"""One small data set, and ways to save it."""

import csv
import io
from pathlib import Path

import numpy as np
import openpyxl

SAVED = Path(__file__).parent / "saved"

with (SAVED / "clean.csv").open() as file:
    ROWS = [(int(label), float(score)) for label, score in list(csv.reader(file))[1:]]
Y = np.array([label for label, _ in ROWS])
S = np.array([score for _, score in ROWS])


def text(header, row, end="\n"):
    """The data with each row filled into a template.

    i is its number, y its label, w the label as a word, s its score, c the complement, h the hard
    prediction and m the confidence in that. `row` may also be a function of those.
    """
    lines = [] if header is None else [header]
    for i, (y, s) in enumerate(ROWS):
        c = round(1 - s, 3)
        fields = {"i": i, "y": y, "w": ["ok", "fraud"][y], "s": s, "c": c}
        fields |= {"h": int(s >= 0.5), "m": max(s, c)}
        lines.append(row(**fields) if callable(row) else row.format(**fields))
    return (end.join(lines) + end).encode()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def assert_read(scores):
    """Every label and every score came through, to the last bit."""
    assert scores.y.tolist() == (Y == 1).tolist()
    assert scores.score.tolist() == S.tolist()
