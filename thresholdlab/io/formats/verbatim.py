"""The numbers of a text file as they were typed, where that is more than their values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from thresholdlab.io import spelling
from thresholdlab.io.arrays import is_text, matches, take, to_numpy
from thresholdlab.io.formats.parsed import AS_FLOAT, AS_INTEGER

FIRST_CELLS = 100
UNPADDED = r"-?(?:inf|(?:0|[1-9][0-9]{0,14}|(?:0|[1-9][0-9]*)?\.[0-9]+)(?:e[-+]?[0-9]+)?)"


@dataclass
class TypedCells:
    """A text file's cells. It is parsed for their spelling when that is first needed."""

    data: pa.Table
    read_body: Callable[[pa.csv.ConvertOptions], pa.Table]

    @cached_property
    def text(self) -> pa.Table:
        numeric = [str(j) for j, kind in enumerate(self.data.schema.types) if not is_text(kind)]
        types = dict.fromkeys(numeric, pa.string())
        return self.read_body(pa.csv.ConvertOptions(column_types=types, include_columns=numeric))

    def take(
        self, positions: np.ndarray | None, indices: np.ndarray, *, as_text: bool = False
    ) -> pa.Table:
        """Numbers stay numbers where they print as they were typed, unlike +4912345 or 1.10."""
        rows = indices if positions is None else positions[indices]
        data = take(self.data, rows)
        for j, field in enumerate(data.schema):
            if not is_text(field.type):
                text = take(self.text.select([str(j)]), rows)[0]
                if as_text or not data[j].cast(pa.string()).fill_null("").equals(text):
                    mark = AS_INTEGER if pa.types.is_integer(field.type) else AS_FLOAT
                    data = data.set_column(j, pa.field(field.name, text.type, metadata=mark), text)
        return data

    def with_doubtful_as_text(self) -> pa.Table:
        """The table with 2.364 left unread where it could be 2,364, to be asked about if used."""
        data = self.data
        for j, field in enumerate(data.schema):
            if pa.types.is_floating(field.type) and could_be_thousands(self.text[str(j)]):
                data = data.set_column(j, field.name, self.text[str(j)])
        return data


def could_be_thousands(text: pa.ChunkedArray) -> bool:
    """Whether cells such as 2.364 stand beside ones such as 644, and none settles it."""
    either = rf"[^0-9]*(?:(?:{spelling.THOUSANDS}|[0-9]{{1,3}})[^0-9]*)?"
    return bool(
        all(matches(cells.drop_null(), either).all() for cells in (text[:FIRST_CELLS], text))
        and matches(text, r".*[0-9]\.[0-9].*").any()
        and matches(text, r"[^0-9]*[0-9]{2,3}[^0-9]*").any()
    )


def with_numbers(data: pa.Table) -> pa.Table:
    """For a format with types: numbers that were kept as text, unless their spelling matters."""
    for j, field in enumerate(data.schema):
        if field.metadata in (AS_INTEGER, AS_FLOAT):
            is_missing = pc.is_in(data[j], pa.array(pa.csv.ConvertOptions().null_values))
            text = pc.if_else(is_missing, None, pc.replace_substring(data[j], ",", "."))
            if _are_measurements(text.drop_null()):
                kind = pa.int64() if field.metadata == AS_INTEGER else pa.float64()
                data = data.set_column(j, field.name, text.cast(kind))
    return data


def _are_measurements(text: pa.ChunkedArray) -> bool:
    """Whether their values say it all, as for 1.0 and 1e-05, or 0.590 among three decimals."""
    if not matches(text, UNPADDED).all():
        return False
    if not matches(text.filter(pc.ends_with(text, "0")), r".*\.[0-9]+0").any():
        return True
    decimals = pc.subtract(pc.binary_length(text), pc.find_substring(text, "."))
    return bool(np.ptp(to_numpy(decimals)) == 0)
