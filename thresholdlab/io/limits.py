"""The largest input that the reader takes. docs/files.md states these."""

from thresholdlab.core.errors import InputError

GB = 2**30
MAX_UPLOAD = 1 * GB
MAX_FILE = 8 * GB
MAX_UNPACKED = 2 * GB
MAX_COLUMNS = 5_000
MAX_CELLS = 1_000_000_000
MAX_JSON_CELLS = 200_000_000
MAX_SHEET_CELLS = 20_000_000
MAX_CLASSES = 1_000
MAX_NESTING = 32


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{what} is over the limit of {limit / GB:g} GB. Keep only the columns that you need, "
            "or reduce it to a table of counts with `thresholdlab summarize`."
        )


def check_shape(rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    for size, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, max_cells, "cells"),
    ):
        if size > limit:
            raise InputError(
                f"The table has {size:,} {what} or more, and the limit is {limit:,}. "
                "Keep only the rows and columns that you need."
            )
