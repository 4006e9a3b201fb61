"""Messages as the page words them, with each option called by its control's label."""

from __future__ import annotations

from thresholdlab.core.errors import Option, worded
from thresholdlab.io.columns.roles import ROLES

CONTROLS = {key: role.label for key, role in ROLES.items()} | {
    "labels": "Labels in a second file",
    "id": "Join on the column",
    "logits": "The scores are logits",
    "sheet": "Sheet",
    "encoding": "Text encoding",
}


def for_page(message: str | Exception) -> str:
    return worded(message, _as_control)


def _as_control(option: Option) -> str:
    label = CONTROLS.get(option.name, option.name.replace("_", " ").capitalize())
    return f"“{label}”" if option.value is None else f"“{label}: {option.value}”"
