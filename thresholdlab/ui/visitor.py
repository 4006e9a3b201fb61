"""One visitor's data and choices, which every page shares and nobody else can reach."""

from __future__ import annotations

from dataclasses import dataclass, field

import streamlit as st

from thresholdlab.board.choice import Choice
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.plan import Plan
from thresholdlab.decision.record import Record
from thresholdlab.io.scores import Scores
from thresholdlab.ui import samples
from thresholdlab.ui.memory import forget, remember
from thresholdlab.ui.source import Source


@dataclass
class Visitor:
    source: Source
    choice: Choice = field(default_factory=Choice)
    draft: Source | None = None
    """Data that could not be loaded as it stands, kept so that its columns can be put right."""
    problem: InputError | None = None
    """What is wrong with the draft."""
    second_file: tuple[str, bytes] | None = None
    """The name and content of held-out data that goes with the loaded file."""
    record: Record | None = None
    """An opened record that is waiting for its data."""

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

    def dismiss(self) -> None:
        self.draft = self.problem = None

    def open(self, source: Source) -> None:
        """Switch to other data. If it cannot be read, what is loaded stays as it was."""
        try:
            scores = source.scores
        except InputError as error:
            self.draft, self.problem = source, error.with_traceback(None)
            return
        before, choice = self.scores, self.choice
        if source.content is not self.source.content:
            self.choice, self.second_file = Choice(), None
        elif scores.table is not before.table or _scale(scores) != _scale(before):
            plan = (
                choice.plan if scores.table is before.table else choice.plan.without_cost_columns()
            )
            self.choice = Choice(plan, beta=choice.beta)
        self.source, self.draft, self.problem = source, None, None
        forget()


def visitor() -> Visitor:
    if "visitor" not in st.session_state:
        st.session_state["visitor"] = newcomer = Visitor(samples.FIRST)
        newcomer.open(samples.opening())
    return st.session_state["visitor"]


def _scale(scores: Scores) -> tuple[object, ...]:
    """What a threshold depends on for its meaning."""
    roles = scores.roles
    return roles.score, roles.element, roles.predicted, roles.lower_is_positive, scores.positive
