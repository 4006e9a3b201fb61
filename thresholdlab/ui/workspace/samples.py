"""The data that a visitor can start from. Samples are read once and shared, as none can change."""

from __future__ import annotations

from thresholdlab.io.columns.roles import Roles
from thresholdlab.ui.server import APP_ROOT
from thresholdlab.ui.workspace.source import Source

DATA = APP_ROOT / "data"


def _sample(file: str, about: str, **roles: str) -> Source:
    return Source(DATA / file, file, Roles(**roles), about=about)  # type: ignore[arg-type]


SAMPLES = {
    "Card fraud": _sample(
        "fraud.csv", "Simulated payments, with amounts, segments and two models.", score="new_score"
    ),
    "Breast cancer": _sample(
        "breast_cancer.csv",
        "Real out-of-fold scores on the Wisconsin data of Wolberg, Street and Mangasarian.",
    ),
    "Guardrail": _sample("guardrail.jsonl", "Simulated prompts, with scores piled at 0 and 1."),
    "First names": _sample(
        "first_names.csv",
        "Two naive Bayes models guess a name's gender, scored out of fold. The names are Faker's.",
        score="last_letter",
        positive="female",
    ),
}

FIRST = SAMPLES["Card fraud"]


def opening() -> Source:
    """What a new visitor sees. `thresholdlab FILE` replaces this function."""
    return FIRST
