"""The file and the priors on a visitor's Class priors page. They outlast a page switch."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import streamlit as st

from thresholdlab.core.errors import InputError
from thresholdlab.core.multiclass.priors import EM, EQUAL
from thresholdlab.decision.adjust import (
    FileAdjustment,
    FilePredictions,
    adjust,
    to_predictions,
    training_counts,
)
from thresholdlab.io.probabilities import ClassScores
from thresholdlab.io.table import Table, read_table
from thresholdlab.ui.memory import remember
from thresholdlab.ui.samples import DATA, SAMPLES
from thresholdlab.ui.source import Source
from thresholdlab.ui.visitor import visitor

TYPED = "typed"
TARGETS = {EQUAL: "Equal", TYPED: "Typed", EM: "Estimated"}
DIGITS = Source(
    DATA / "digits.csv",
    "digits.csv",
    about="A model that saw few of some handwritten digits in training, on an even test set.",
)


@dataclass
class Priors:
    source: Source
    columns: tuple[str, ...] = ()
    logits: bool = False
    train: str = ""
    """As typed. Counting a file of labels fills it in."""
    target: str = EQUAL
    typed_target: str = ""
    row: int | None = None
    followed: Source | None = None
    """The sidebar's file when the page last looked, so that only a new one takes over."""

    @property
    def scores(self) -> ClassScores:
        return class_scores(self.source, self.columns)

    @property
    def predictions(self) -> FilePredictions:
        scores, logits = self.scores, self.logits
        return remember(
            "predictions", (scores, logits), lambda: to_predictions(scores, logits=logits)
        )

    @property
    def adjustment(self) -> FileAdjustment:
        target = self.typed_target if self.target == TYPED else self.target
        inputs = self.predictions, self.train, target
        return remember("adjustment", inputs, lambda: adjust(*inputs))

    def open(self, source: Source) -> None:
        """Another file starts afresh. The same one, read in another way, keeps its priors."""
        if source.content is not self.source.content:
            vars(self).update(vars(Priors(source, followed=self.followed)))
        self.source, self.row = source, None

    def open_sample(self) -> None:
        vars(self).update(vars(replace(_sample(), followed=self.followed)))

    def count(self, labels: Table) -> None:
        self.train_on(training_counts(labels, self.scores.classes))

    def train_on(self, counts: Iterable[float]) -> None:
        self.train = ", ".join(map(str, counts))

    def aim_at(self, target: str) -> None:
        self.target = target
        self.typed_target = self.typed_target or ", ".join("1" for _ in self.scores.classes)


def priors() -> Priors:
    """This visitor's, on their latest file. Without one, that is the digits."""
    if "priors" not in st.session_state:
        st.session_state["priors"] = replace(_sample())
    state, latest = st.session_state["priors"], visitor().draft or visitor().source
    is_sample = any(latest.content is sample.content for sample in SAMPLES.values())
    if (
        isinstance(latest.content, bytes | str | Path)
        and not is_sample
        and latest is not state.followed
    ):
        state.open(latest)
        state.followed = latest
    return state


def class_scores(source: Source, columns: tuple[str, ...] = ()) -> ClassScores:
    return remember("class scores", (source, columns), lambda: source.data.class_scores(columns))


def has_class_scores(source: Source) -> bool:
    """Whether the page can read this file as it stands."""

    def attempt() -> bool:
        try:
            class_scores(source)
        except InputError:
            return False
        return True

    return source.is_read and remember("has class scores", source, attempt)


@cache
def _sample() -> Priors:
    sample = Priors(DIGITS)
    sample.count(read_table(DATA / "digits_training.csv"))
    return sample
