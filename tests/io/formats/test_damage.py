"""Whatever is done to a file, the reader gives a sound result or its own error."""

import contextlib
import gzip
import io
import zipfile

import numpy as np
import pandas as pd

from tests.io.cases import ROWS, SAVED, S, Y, text, workbook
from thresholdlab import InputError
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.formats.table import read_table

FRAME = pd.DataFrame({"label": Y, "score": S, "note": "a"})
BOOK = workbook(Data=[("label", "score"), *ROWS])
FILES = [
    *(path.read_bytes() for path in sorted(SAVED.glob("[a-z]*"))),
    text("score label count", "{s}{i} {y} {i}"),
    text("y,p_ok,p_fraud,p_other,fold", "{w},{c},{s},0.0,{h}"),
    gzip.compress((SAVED / "clean.csv").read_bytes(), mtime=0),
    FRAME.to_parquet(),
    FRAME.to_json().encode(),
    BOOK,
]
JUNK = [
    *(bytes([byte]) for byte in b'",;\t|\n\r \0\xff#[]{}%-.e\\'),
    b"nan",
    b"inf",
    b"1e999",
    b"NA",
]


def damage(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 5)):
        # Half of the damage falls on the start, which decides how the rest is read.
        at = int(rng.integers(min(len(data), 60 if rng.random() < 0.5 else 10**6) + 1))
        length = int(rng.integers(1, 30))
        match int(rng.integers(6)):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + length]
            case 2:
                data[at : at + 1] = rng.bytes(1)
            case 3:
                data[at:at] = data[at : at + length]
            case 4:
                data[at:at] = JUNK[rng.integers(len(JUNK))]
            case 5:
                data = data.replace(data[at : at + 1] or b",", JUNK[rng.integers(len(JUNK))])
    return bytes(data)


def damage_inside(book, rng):
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as whole, zipfile.ZipFile(saved, "w") as broken:
        for name in whole.namelist():
            is_hit = "sheet" in name or rng.random() < 0.1
            broken.writestr(name, damage(whole.read(name), rng) if is_hit else whole.read(name))
    return saved.getvalue()


def check(data):
    try:
        table = read_table(data)
    except InputError:
        return
    assert len(table.rows([0, -1])) == 2
    with contextlib.suppress(InputError):
        scores = DataSet(table).scores
        assert np.isfinite(scores.score).all()
        assert len(scores) + len(scores.left_out) == len(table)
        assert 0 <= scores.curve.auc <= 1
    with contextlib.suppress(InputError):
        found = DataSet(table).class_scores()
        assert found.values.shape == (len(table) - len(found.left_out), len(found.classes))
    with contextlib.suppress(InputError):
        assert min(DataSet(table).label_counts().values()) >= 0


def test_damaged_files():
    rng = np.random.default_rng(0)
    for _ in range(20):
        for data in FILES:
            check(damage(data, rng))
        check(damage_inside(BOOK, rng))
