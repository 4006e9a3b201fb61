"""The record of a threshold for each label or segment."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from thresholdlab.core.curve import vocabulary
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.numbers import number
from thresholdlab.decision.joint.rule import JointRule
from thresholdlab.decision.record import Evidence, Number, Record
from thresholdlab.io.roles import Roles

Ends = tuple[Number, Number]
Candidate = Literal["each", "shared", "default"]
"""A threshold for each, one shared threshold, and 0.5."""


@dataclass(frozen=True, kw_only=True)
class Part(Evidence):
    """What one label's or segment's threshold did."""

    positives: int
    negatives: int
    auc: Number
    auc_interval: Ends
    held_out: dict[str, Number] = field(default_factory=dict)
    """Its metrics on the held-out rows."""
    unscored: int = 0
    """For a label: the rows that lacked its score."""


@dataclass(frozen=True, kw_only=True)
class Alternative:
    """The goal's total under one way of setting the thresholds."""

    value: Number
    is_met: bool
    """Whether it meets the constraints on these rows."""
    expected: Number = None
    """On new rows, by cross-validation."""
    interval: Ends = (None, None)
    """Of that estimate, at 95%."""
    held_out: Number = None


@dataclass(frozen=True, kw_only=True, repr=False)
class JointRecord(Record):
    """A decision with a threshold for each label or segment, to save, check and apply.

    Its own `counts` are summed, and its `metrics`, `intervals` and `expected` are totals under the
    plan's average. `parts` has those of each label or segment. Among labels, its `data` counts a
    row as positive if it has any.
    """

    rule: JointRule
    parts: dict[str, Part]
    totals: dict[str, dict[str, Number]]
    """The macro and the micro average of each metric."""
    alternatives: dict[Candidate, Alternative] = field(default_factory=dict)
    difference: Ends = (None, None)
    """On new rows, at 95%: the goal's total with a threshold each, less with the shared one."""
    winner: Literal["each", "shared"] | None = None
    """Which of those two is better on new rows, beyond noise."""
    gap: Number = None
    """The most by which other thresholds could do better on these rows. 0 proves these best."""

    @property
    def thresholds(self) -> dict[str, float]:
        """By label or segment, in order. Infinite for "flag nothing"."""
        return dict(self.rule.each)

    @property
    def shared_threshold(self) -> float:
        """The best single threshold for all, which a blank or unseen segment gets."""
        return self.rule.thresholds.flag

    @property
    def threshold(self) -> float:
        raise AttributeError(f"There is one for each {self.rule.noun}: use `thresholds`.")

    @property
    def roles(self) -> Roles:
        return self.rule.columns

    @property
    def provenance(self) -> str:
        return (
            super()
            .provenance.replace("This threshold was", "These thresholds were")
            .replace("It is applied", "They are applied")
        )

    @property
    def sentence(self) -> str:
        plan, key = self.plan, self.plan.optimize
        counts = vocabulary.sentence(self.matrix, self.rule.positive, self.rule.negative)
        value, name = self.metrics[key], plan.total_name()
        total = "undefined" if value is None else number(value, metric(key).style)
        setting = vocabulary.setting(plan.prevalence, plan.volume)
        return f"{setting}{counts} {name[0].upper()}{name[1:]} is {total}."

    def part(self, name: str) -> Record:
        """One label's or segment's threshold, as a record of its own."""
        own = vars(self.parts[name]).copy()
        del own["held_out"], own["unscored"]
        sizes = {"positives": own.pop("positives"), "negatives": own.pop("negatives")}
        return Record(
            **own,
            rule=self.rule.part(name),
            plan=self.plan.for_one(),
            by_hand=True,
            data=replace(self.data, **sizes),
            average_precision=None,
        )

    def as_dict(self) -> dict[str, Any]:
        from thresholdlab.decision.joint.storage import joint_fields

        return joint_fields(self)
