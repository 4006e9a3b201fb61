"""What is on the lab's screen, worked out from its settings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from thresholdlab.board.choice import Choice
from thresholdlab.board.lab.settings import Values, class_names, setup_of
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.point import Point
from thresholdlab.core.multiclass.scorecard import Scorecard
from thresholdlab.core.selection.plan import Plan
from thresholdlab.simulate.cases import ten_cases
from thresholdlab.simulate.gaussians import Sample
from thresholdlab.simulate.trial import Marks, Trial, curve_of, shared_trial
from thresholdlab.simulate.truth import best_possible

Keep = Callable[[str, Any, Callable[[], Any]], Any]
"""A host's cache. It takes a name, a key, and a function to call when that name's key changes."""


def keep_nothing(name: str, key: Any, compute: Callable[[], Any]) -> Any:
    return compute()


@dataclass(frozen=True, eq=False)
class Scene:
    values: Values
    choice: Choice
    has_model: bool = True
    """Without one, the scores are those of ten cases."""
    keep: Keep = keep_nothing

    @cached_property
    def trial(self) -> Trial:
        setup = setup_of(self.values)
        # Kept here too, so that a busy server never drops the models from under a visitor.
        return self.keep("lab trial", setup, lambda: shared_trial(setup))

    @cached_property
    def card(self) -> Scorecard:
        if self.has_model:
            return self.trial.scorecard(self.remedy, self.rows)
        draw = self.values["separation"], self.values["seed"]
        return self.keep("lab cases", draw, lambda: ten_cases(*draw))

    @cached_property
    def curve(self) -> Curve:
        key = self.card, self.miss_cost, self.plan.prior
        return self.keep("lab curve", key, lambda: self.plan.apply(curve_of(self.card)))

    @property
    def plan(self) -> Plan:
        """The board's goal with the lab's costs."""
        return replace(self.choice.plan, cost_fn=self.miss_cost)

    @property
    def remedy(self) -> str:
        return self.values["remedy"]

    @property
    def miss_cost(self) -> float:
        return self.values["miss_cost"]

    @property
    def rows_name(self) -> str:
        return self.values["rows"]

    @property
    def rows(self) -> Sample:
        """The test rows, or the training rows if those are on show."""
        return self.trial.test if self.rows_name == "test" else self.trial.train

    @property
    def names(self) -> tuple[str, ...]:
        return class_names(self.card.proba.shape[1])

    @property
    def has_bar(self) -> bool:
        return len(self.names) == 2

    @property
    def point(self) -> Point:
        return self.choice.point(self.curve)

    @property
    def limit(self) -> Marks:
        counts = tuple(self.rows.counts.tolist())
        return best_possible(self.trial.setup.gaussians, counts, self.choice.beta)

    def marks(self, remedy: str) -> Marks:
        """How a remedy does on these rows, at the usual cut."""
        return self.trial.marks(remedy, self.rows, self.choice.beta)
