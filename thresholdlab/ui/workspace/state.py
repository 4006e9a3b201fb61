"""One visitor's data and choices, which every page shares and nobody else can reach."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from thresholdlab.board.choice import Choice
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.plan import Plan
from thresholdlab.decision.record import Record
from thresholdlab.io.scores import Scores
from thresholdlab.ui.memory import forget, remember
from thresholdlab.ui.workspace.source import Source

Kept = TypeVar("Kept")


@dataclass(eq=False)
class Workspace:
    """Pages read these fields, and change the data only through the methods."""

    source: Source
    choice: Choice = field(default_factory=Choice)
    """The plan and the threshold."""
    cohort: Source | None = None
    """Other cases with the same columns, on which to validate."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What pages have been told about this data. It goes with the data, and returns on Undo."""
    preferences: dict[str, Any] = field(default_factory=dict)
    """What pages have been told that holds for any data."""
    record: Record | None = None
    """An opened record that was not made on this data."""
    draft: Source | None = None
    """Data that could not be loaded as it stands, kept so that its columns can be put right."""
    problem: InputError | None = None
    second_file: tuple[str, bytes] | None = None

    @property
    def scores(self) -> Scores:
        return self.source.scores

    @property
    def curve(self) -> Curve:
        """The data's curve under the plan's costs, prior and prevalence."""
        plan = self.choice.plan
        priced = self.priced(plan)
        use = priced, plan.prior, plan.prevalence, plan.volume
        return remember("curve", use, lambda: plan.apply(priced))

    def priced(self, plan: Plan) -> Curve:
        scores = self.scores
        return remember("priced", (scores, plan.costs), lambda: plan.price(scores.curve))

    def keep(self, name: str, make: Callable[[], Kept]) -> Kept:
        """A page's own settings for this data, made when first asked for."""
        if name not in self.settings:
            self.settings[name] = make()
        return self.settings[name]

    def open(self, source: Source, choice: Choice | None = None) -> None:
        """Switch to other data, or another reading of it. Data that cannot be read is a draft."""
        try:
            source.scores  # noqa: B018
        except InputError as error:
            self.draft, self.problem = source, error.with_traceback(None)
            return
        if source.content is not self.source.content:
            self.cohort, self.settings = None, {}
            self.choice = Choice()
        self.source, self.draft, self.choice = source, None, choice or self.choice
        forget()

    def recalibrate(self, recalibration: Callable[[Scores], Scores] | None) -> None:
        """Let every page work on recalibrated scores, or with None on the scores as they came."""
        self.open(self.source.setting(recalibration=recalibration))

    def dismiss(self) -> None:
        self.draft = None
