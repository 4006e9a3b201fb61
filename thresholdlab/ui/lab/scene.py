"""What is on the lab's screen, worked out from its settings."""

from __future__ import annotations

from dataclasses import dataclass

from thresholdlab.board.choice import Choice
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.point import Point
from thresholdlab.core.multiclass.scorecard import Scorecard
from thresholdlab.simulate.gaussians import Sample
from thresholdlab.simulate.trial import Marks, Trial, curve_of, shared_trial
from thresholdlab.simulate.truth import best_possible
from thresholdlab.ui.lab.settings import Values, class_names, setup_of
from thresholdlab.ui.memory import remember


@dataclass(frozen=True, eq=False)
class Scene:
    trial: Trial
    remedy: str
    rows: Sample
    """The test rows, or the training rows if those are on show."""
    card: Scorecard
    curve: Curve
    choice: Choice
    miss_cost: float

    @property
    def names(self) -> tuple[str, ...]:
        return class_names(self.trial.setup.classes)

    @property
    def has_bar(self) -> bool:
        return self.trial.setup.classes == 2

    @property
    def rows_name(self) -> str:
        return "test" if self.rows is self.trial.test else "training"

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


def scene_of(values: Values, choice: Choice) -> Scene:
    setup, remedy, cost = setup_of(values), values["remedy"], values["miss_cost"]
    # Kept here too, so that a busy server never drops the models from under a visitor.
    trial = remember("lab trial", setup, lambda: shared_trial(setup))
    rows = trial.test if values["rows"] == "test" else trial.train
    card = trial.scorecard(remedy, rows)
    priced = remember("lab priced", (card, cost), lambda: curve_of(card).with_costs(fn=cost))
    prior = choice.plan.prior
    curve = remember("lab curve", (priced, prior), lambda: priced.with_prior(prior))
    return Scene(trial, remedy, rows, card, curve, choice, cost)
