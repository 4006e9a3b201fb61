"""The data that a visitor can start from. Samples are read once and shared, as none can change."""

from __future__ import annotations

from dataclasses import astuple, dataclass
from pathlib import PurePath
from typing import Any

from thresholdlab.io.roles import Roles
from thresholdlab.simulate.gaussians import MOST_ROWS, gaussian_scores
from thresholdlab.ui.paths import APP_ROOT
from thresholdlab.ui.workspace.source import Source

DATA = APP_ROOT / "data"
SIZES = (100, 200, 500, 1_000, 2_000, 5_000, 10_000, 100_000, 1_000_000, MOST_ROWS)
PERCENTS, MOST_SEPARATION, LAST_SEED = (0.1, 50.0), 6.0, 10**9


def _sample(file: str, about: str, **roles: Any) -> Source:
    link = {"sample": PurePath(file).stem}
    return Source(DATA / file, file, Roles(**roles), about=about, link=link)


SAMPLES = {
    "Card fraud": _sample(
        "fraud.csv",
        "Simulated card payments.",
        score="new_score",
        positive="fraud",
        group="customer",
    ),
    "Breast cancer": _sample(
        "breast_cancer.csv",
        "Real out-of-fold scores on the Wisconsin data of Wolberg, Street and Mangasarian.",
        positive="malignant",
    ),
    "Guardrail": _sample(
        "guardrail.jsonl", "Simulated prompts, with scores piled at 0 and 1.", positive="unsafe"
    ),
    "First names": _sample(
        "first_names.csv",
        "Two naive Bayes models guess a name's gender, scored out of fold. The names are Faker's.",
        score="last_letter",
        positive="female",
    ),
    "Moderation": _sample("moderation.csv", "Simulated comments."),
    "Digits": _sample(
        "digits.csv",
        "A model that saw few of some handwritten digits in training, on an even test set.",
    ),
}


def opening() -> Source:
    """What a new visitor sees. `thresholdlab FILE` replaces this function."""
    return SAMPLES["Card fraud"]


def sample_name(source: Source) -> str | None:
    return next((name for name, each in SAMPLES.items() if each.content is source.content), None)


@dataclass(frozen=True)
class Generator:
    """The settings of generated scores."""

    size: int = 10_000
    percent: float = 5.0
    separation: float = 2.0
    seed: int = 0

    @classmethod
    def read(cls, text: str) -> Generator:
        """From a link. Raises ValueError for settings that the sidebar could not have made."""
        size, percent, separation, seed = text.split("_")
        found = cls(int(size), float(percent), float(separation), int(seed))
        if not (
            found.size in SIZES
            and PERCENTS[0] <= found.percent <= PERCENTS[1]
            and 0 <= found.separation <= MOST_SEPARATION
            and 0 <= found.seed <= LAST_SEED
        ):
            raise ValueError(text)
        return found

    def source(self) -> Source:
        columns = gaussian_scores(
            self.size, prevalence=self.percent / 100, separation=self.separation, seed=self.seed
        )
        return Source(
            columns,
            "gaussian_scores.csv",
            about=f"Two unit normals {self.separation:g} apart; the score is the true probability.",
            link={"generate": "_".join(map(str, astuple(self)))},
        )
