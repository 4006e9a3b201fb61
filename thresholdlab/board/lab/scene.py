"""The lab's settings, and what is on its screen under them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from thresholdlab.board.choice import Choice, Solver
from thresholdlab.board.messages import Keep, keeper
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import Point
from thresholdlab.core.curve.parts import ALL, Curves
from thresholdlab.core.multiclass.scorecard import Scorecard
from thresholdlab.core.selection.plan import Plan
from thresholdlab.simulate.gaussians import MOST_CLASSES, Gaussians, Sample, ten_cases
from thresholdlab.simulate.trial import (
    MODELS,
    REMEDIES,
    TARGETS,
    Experiment,
    Marks,
    Setup,
    curve_of,
    shared_experiment,
)
from thresholdlab.simulate.truth import best_possible

Values = dict[str, Any]
MOST_SEED = 999_999


@dataclass(frozen=True)
class Setting:
    label: str
    default: Any
    options: Sequence[Any]
    text: Callable[[Any], str] = "{:,}".format
    help: str | None = None

    def read(self, typed: str) -> Any:
        """The option that a link names, or the nearest number. ValueError if there is none."""
        if isinstance(self.default, str):
            return self.options[self.options.index(typed)]
        wanted = within(typed, self.options[0], self.options[-1])
        if isinstance(self.options, range):
            return round(wanted)
        return min(self.options, key=lambda option: abs(option - wanted))


def within(typed: str, low: float, high: float) -> float:
    if math.isnan(value := float(typed)):
        raise ValueError(typed)
    return min(max(value, low), high)


def _menu(label: str, default: str, names: Mapping[str, str], help: str | None = None) -> Setting:
    return Setting(label, default, list(names), names.__getitem__, help)


def _tenths(low: int, high: int) -> list[float]:
    return [step / 10 for step in range(low, high + 1)]


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


_CLASSIC = Setup()
_SIZES = (20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
_YES_OR_NO = {"no": "No", "yes": "Yes"}
SECTIONS = ("remedies", "repeat", "imbalance", "validation")

SETTINGS = {
    "model": _menu("Model", _CLASSIC.model, MODELS),
    "remedy": _menu(
        "Remedy",
        "none",
        REMEDIES,
        "Prior correction rescales the model's probabilities, without retraining. The others "
        "train it again as if the classes were equally common.",
    ),
    "ratio": Setting(
        "Training imbalance",
        _CLASSIC.ratio,
        (1, 2, 3, 4, 9, 19, 49, 99, 200, 500, 1000),
        "1:{}".format,
        "Rows of the rarest class to rows of the commonest. Each class keeps at least one row.",
    ),
    "prevalence": Setting(
        "Test prevalence",
        _CLASSIC.prevalence,
        (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9),
        _percent,
        "The positives' share of the test rows. With more classes, the last one's share of the "
        "first and last together.",
    ),
    "classes": Setting("Classes", _CLASSIC.classes, range(2, MOST_CLASSES + 1)),
    "size": Setting("Training rows", _CLASSIC.size, _SIZES),
    "test_size": Setting("Test rows", _CLASSIC.test_size, _SIZES),
    "separation": Setting(
        "Separation",
        _CLASSIC.gaussians.separation,
        _tenths(0, 60),
        help="The distance between neighbouring classes' centres.",
    ),
    "noise": Setting(
        "Label noise",
        0.0,
        (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4),
        _percent,
        "The share of each class's rows, in training and test, that belong to another class.",
    ),
    "miss_cost": Setting(
        "Cost of a miss",
        1,
        (0.1, 0.2, 0.5, 1, 2, 3, 5, 9, 19, 49, 99),
        help="A false alarm costs 1.",
    ),
    "target": _menu(
        "Correct towards",
        _CLASSIC.target,
        TARGETS,
        "The priors for prior correction and the Bayes-optimal boundary. The test set's are best "
        "for accuracy, and equal ones for balanced accuracy.",
    ),
    "seed": Setting("Seed", _CLASSIC.seed, range(MOST_SEED + 1)),
    **{f"spread{k}": Setting("Spread", 1.0, _tenths(5, 25)) for k in range(MOST_CLASSES)},
    **{f"correlation{k}": Setting("Correlation", 0.0, _tenths(-9, 9)) for k in range(MOST_CLASSES)},
    "rows": _menu("Rows on show", "test", {"test": "Test rows", "training": "Training rows"}),
    "folds": Setting("Folds", 5, range(2, 11)),
    "answer": _menu("Show the answer", "no", _YES_OR_NO),
    "large": _menu("Large type", "no", _YES_OR_NO),
    **{section: _menu(f"Open {section}", "no", _YES_OR_NO) for section in SECTIONS},
}
DEFAULTS = {name: setting.default for name, setting in SETTINGS.items()}


def setup_of(values: Values) -> Setup:
    labels = range(values["classes"])
    gaussians = Gaussians(
        separation=values["separation"],
        spreads=tuple(values[f"spread{k}"] for k in labels),
        correlations=tuple(values[f"correlation{k}"] for k in labels),
        noise=values["noise"],
    )
    names = "size", "ratio", "test_size", "prevalence", "model", "target", "seed"
    return Setup(gaussians=gaussians, **{name: values[name] for name in names})


def class_names(classes: int) -> tuple[str, ...]:
    return ("negative", "positive") if classes == 2 else tuple("ABCDE"[:classes])


@dataclass(frozen=True, eq=False)
class Scene:
    values: Values
    choice: Choice
    has_model: bool = True
    """Without one, the scores are those of ten cases."""
    keep: Keep = field(default_factory=keeper)

    @cached_property
    def experiment(self) -> Experiment:
        setup = setup_of(self.values)
        # Kept here too, so that a busy server never drops the models from under a visitor.
        return self.keep("lab experiment", setup, lambda: shared_experiment(setup))

    @cached_property
    def card(self) -> Scorecard:
        if self.has_model:
            return self.experiment.scorecard(self.remedy, self.rows)
        draw = self.values["separation"], self.values["seed"]
        return self.keep("lab cases", draw, lambda: ten_cases(*draw))

    @cached_property
    def curve(self) -> Curve:
        key = self.card, self.miss_cost, self.plan.prior
        return self.keep("lab curve", key, lambda: self.plan.apply(curve_of(self.card)))

    @property
    def solver(self) -> Solver:
        return self.keep("lab solver", self.curve, lambda: Solver(Curves.of(self.curve)))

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
        return self.experiment.test if self.rows_name == "test" else self.experiment.train

    @property
    def names(self) -> tuple[str, ...]:
        return class_names(self.card.proba.shape[1])

    @property
    def has_bar(self) -> bool:
        return len(self.names) == 2

    @property
    def point(self) -> Point:
        return self.solver.points(self.choice).point(ALL)

    @property
    def limit(self) -> Marks:
        counts = tuple(self.rows.counts.tolist())
        return best_possible(self.experiment.setup.gaussians, counts, self.choice.beta)

    def marks(self, remedy: str) -> Marks:
        """How a remedy does on these rows, at the usual cut."""
        return self.experiment.marks(remedy, self.rows, self.choice.beta)
