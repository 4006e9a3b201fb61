"""Messages as the page words them, with each option called by its control's label."""

from __future__ import annotations

import re

from thresholdlab.core.errors import Option, worded
from thresholdlab.io.roles import ROLES

CONTROLS = {key: role.label for key, role in ROLES.items()} | {
    "labels": "Upload scores or a record",
    "id": "Join on the column",
    "model_direction": "Lower is positive for",
    "any_scale": "Apply it anyway",
    "cost_fn": "A miss costs",
    "cost_fp": "A false alarm costs",
    "cost_tp": "A catch costs",
    "cost_tn": "A right pass costs",
    "expected_cost": "Decide by expected cost",
    "match": "Match its volume",
    "per": "A threshold for each",
    "sheet": "Sheet",
    "encoding": "Text encoding",
    "header": "First row is a header",
    "decimal": "Decimal mark",
}


def for_page(message: str | Exception) -> str:
    return worded(message, _as_control)


def literal(text: str) -> str:
    """Users' text for a button's label, which Streamlit would read as Markdown."""
    joined = re.sub(r"(?<=[-<>~])(?=[->=])", "\N{WORD JOINER}", text)  # Or -> becomes an arrow.
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", joined)


def _as_control(option: Option) -> str:
    label = CONTROLS.get(option.name, option.name.replace("_", " ").capitalize())
    if option.value is False:
        return f"“{label}” off"
    return f"“{label}”" if option.value is None else f"“{label}: {option.value}”"
