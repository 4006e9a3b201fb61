"""How numbers and missing values are spelt in cells: patterns that Python and Arrow both read."""

from __future__ import annotations

import re
from collections.abc import Iterable

# "None" is not here, because it can be the name of a class.
MISSING = r"|na|n/a|n\.a\.|#n/a|#na|<na>|-?nan|null|\\n|-+|–|—|\?|\.|#[a-z/0]+[!?]"
NO_NUMBER = MISSING + "|none|missing"

PLAIN = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"
CURRENCY = r"(?:US|[RAC])?[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł"
VECTOR = r"(?:tensor|array|densevector|c)?\(?[\[({]([-+0-9.,;e\sinfa]*)[\])}]\)?"
LIMIT = "[<>≤≥]=? *"  # before a value that a test could not measure, as in <10

_LEAD = "[-+]?[1-9][0-9]{0,2}"
EITHER_MARK = _LEAD + "[.,][0-9]{3}"  # 1,234 and 1.234 each have two readings
THOUSANDS = _LEAD + r"\.[0-9]{3}"
POINT_DECIMAL = rf"(?:{_LEAD}(?:,[0-9]{{3}})+(?:\.[0-9]+)?|[-+]?[0-9]*\.[0-9]+(?:e[-+]?[0-9]+)?)"
COMMA_DECIMAL = rf"(?:{_LEAD}(?:\.[0-9]{{3}})+(?:,[0-9]+)?|[-+]?[0-9]*,[0-9]+(?:e[-+]?[0-9]+)?)"

_missing = re.compile(NO_NUMBER, re.I).fullmatch
_numeric = re.compile(rf"{PLAIN}|{POINT_DECIMAL}|{COMMA_DECIMAL}", re.I).fullmatch
_vector = re.compile(VECTOR, re.I).fullmatch
_units = re.compile(rf"^{LIMIT}|{CURRENCY}|%|^[('−]|\)$|(?<=\d)[\s'’](?=\d{{3}}\b)").sub


def is_missing(cell: str) -> bool:
    return bool(_missing(cell))


def is_vector(cell: str) -> bool:
    return bool(_vector(cell)) and not is_numeric(cell)


def is_numeric(cell: str) -> bool:
    """Whether a cell looks like a number in any country's style, with or without its unit."""
    return len(cell) < 400 and bool(_numeric(cell) or _numeric(_units("", cell).strip()))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """ "point" or "comma", where the cells that leave no doubt all agree."""
    bare = {_units("", cell).strip() for cell in cells if len(cell) < 40}
    clear = [cell for cell in bare if not re.fullmatch(EITHER_MARK, cell)]
    styles = {"point": POINT_DECIMAL, "comma": COMMA_DECIMAL}
    seen = [name for name, form in styles.items() if any(map(re.compile(form).fullmatch, clear))]
    return seen[0] if len(seen) == 1 else None
