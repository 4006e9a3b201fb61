"""What a visitor has told the Class priors page about the workspace's data."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError
from thresholdlab.core.multiclass.priors import EM, EQUAL
from thresholdlab.core.multiclass.strength import BEST, GOALS
from thresholdlab.decision.adjust import (
    FileAdjustment,
    FilePredictions,
    adjust,
    to_predictions,
    training_counts,
)
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.probabilities import ClassScores
from thresholdlab.io.table import Table, read_table
from thresholdlab.ui.memory import remember
from thresholdlab.ui.workspace import Source, workspace
from thresholdlab.ui.workspace.samples import DATA, sample_name

TYPED = "typed"
TARGETS = {EQUAL: "Equal", TYPED: "Typed", EM: "Estimated"}
SAMPLE = "Digits"


@dataclass
class Priors:
    columns: tuple[str, ...] = ()
    train: str = ""
    """As typed. Counting a file of labels fills it in."""
    target: str = EQUAL
    typed_target: str = ""
    strength: float = 1.0
    goal: str = GOALS[0]
    is_tuned: bool = False
    """Whether the strength follows the best for the goal."""
    row: int | None = None
    question: AmbiguousInputError | None = None
    """About a file of training labels. Each answer holds the counts that it leads to."""

    @property
    def source(self) -> Source:
        return _source()

    @property
    def logits(self) -> bool:
        return bool(self.source.roles.logits)

    @property
    def scores(self) -> ClassScores:
        source, columns = self.source, self.columns
        return remember("class scores", (source, columns), lambda: _read(source, columns))

    @property
    def predictions(self) -> FilePredictions:
        scores, logits = self.scores, self.logits
        return remember(
            "predictions", (scores, logits), lambda: to_predictions(scores, logits=logits)
        )

    @property
    def plain(self) -> FileAdjustment:
        """At a strength of 1. It keeps the results of all the others."""
        target = self.typed_target if self.target == TYPED else self.target
        inputs = self.predictions, self.train, target
        return remember("adjustment", inputs, lambda: adjust(*inputs))

    @property
    def adjustment(self) -> FileAdjustment:
        plain = self.plain
        is_tuned = self.is_tuned and plain.before.card
        inputs = BEST if is_tuned else self.strength, self.goal
        adjustment = remember("at strength", (plain, inputs), lambda: plain.at(*inputs))
        self.strength = adjustment.strength
        return adjustment

    def handle(self, change: dict[str, Any]) -> None:
        """Act on what the board reports. Only "Go to best" moves the slider."""
        self.strength = change.get("strength", self.strength)
        self.goal = change.get("goal", self.goal)
        self.is_tuned = bool(change.get("best"))

    def count(self, labels: Table) -> None:
        try:
            self.train_on(training_counts(labels, self.scores.classes))
        except AmbiguousInputError as doubt:
            answers = []
            for column in doubt.choices:
                with suppress(InputError):
                    role = "count" if doubt.option == "train_count" else "column"
                    counts = training_counts(labels, self.scores.classes, **{role: column})
                    answers.append(Answer(column, {"train_prior": _as_typed(counts)}))
            if not answers:
                raise InputError(f"No column of {labels.name} gives the classes' sizes.") from None
            self.question = AmbiguousInputError(doubt.question, "train_prior", answers)

    def settle(self, answer: Answer) -> None:
        """Take an answer about the training or the target priors."""
        self.train = answer.options.get("train_prior", self.train)
        self.typed_target = answer.options.get("target_prior", self.typed_target)
        self.question = None

    def train_on(self, counts: Iterable[float]) -> None:
        self.train, self.question = _as_typed(counts), None

    def aim_at(self, target: str) -> None:
        self.target = target
        self.typed_target = self.typed_target or ", ".join("1" for _ in self.scores.classes)


def priors() -> Priors:
    """This visitor's, for the data on show. The sample comes with its training priors."""

    def start() -> Priors:
        state = Priors()
        if sample_name(state.source) == SAMPLE and state.source.class_scores:
            state.count(read_table(DATA / "digits_training.csv"))
        return state

    return workspace().keep(f"priors {id(_source().content)}", start)


def _as_typed(counts: Iterable[float]) -> str:
    return ", ".join(map(str, counts))


def _source() -> Source:
    """The workspace's data. A draft that only lacks labels will do here, as none are needed."""
    space = workspace()
    return space.draft if space.draft and space.draft.class_scores else space.source


def _read(source: Source, columns: tuple[str, ...]) -> ClassScores:
    found = source.class_scores
    if not columns and found and (source.problem or len(found.columns) > 1):
        return found
    if source.problem or source.scores.roles.abstain:
        return source.data.class_scores(columns)
    roles = source.scores.roles
    return DataSet(source.scores.table, roles).class_scores(columns or [str(roles.score)])
