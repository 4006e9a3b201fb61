"""From a raw row to its decisions, where each label or segment has a threshold of its own."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from thresholdlab.core.arrays import Floats, Ints
from thresholdlab.core.classes import NO, YES, class_keys, key
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.decision.rule import Rule, other_scale
from thresholdlab.decision.scale import scale_difference
from thresholdlab.decision.sources import spellings_of
from thresholdlab.io.formats.arrays import as_text, factorize, to_arrow
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.multilabel import guess_layout
from thresholdlab.io.layouts.decoding import Decoding, find_named
from thresholdlab.io.layouts.labels import LabelLayout
from thresholdlab.io.roles import Roles

OTHERS = "(blank or new)"
"""What results call the rows that belong to no segment of the rule."""


@dataclass(frozen=True, kw_only=True, repr=False)
class JointRule(Rule):
    """A threshold for each label or segment. Its own `thresholds` hold the shared one."""

    each: dict[str, float]
    per: str | None = None
    """The column that names a row's segment, or in long form its label."""
    spellings: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Other ways in which that column wrote a name."""
    layout: LabelLayout | None = None
    """For labels: where their scores are."""

    @classmethod
    def over(cls, shared: Rule, **own: Any) -> JointRule:
        """With the fields of the rule for the shared threshold."""
        return cls(**_single_fields(shared), **own)

    @property
    def noun(self) -> str:
        return "label" if self.layout else "segment"

    @cached_property
    def shared(self) -> Rule:
        """The rule for a row whose segment is blank or unseen."""
        return Rule(**_single_fields(self))

    def part(self, name: str) -> Rule:
        """The rule for one label or segment alone."""
        threshold = self.each.get(name, self.thresholds.flag)
        rule = replace(self.shared, thresholds=PerThreshold(threshold))
        if self.layout is None:
            return rule
        rule = replace(rule, positive=name, negative=f"not {name}")
        if self.per:
            return rule
        decoding = self.layout.decoding(name)
        return replace(
            rule,
            columns=replace(rule.columns, score=decoding.column),
            decoding=decoding,
            is_decoded=decoding != Decoding(column=decoding.column),
        )

    def with_roles(self, **roles: Any) -> Rule:
        if self.layout and (named := roles.keys() & {"label", "score"}):
            raise InputError(
                "The record says where each label is. Leave out ", Option(min(named)), "."
            )
        return super().with_roles(**roles)

    def require_scale(self, table: Table) -> None:
        if self.per:
            return super().require_scale(table)
        # All labels are judged together, as a rare one says little about the scale.
        if difference := scale_difference(
            self.label_scores(table).ravel(),
            self.scale,
            is_probability=self.is_probability,
            thresholds=self.each.values(),
        ):
            raise other_scale("The labels' scores", difference)

    def label_scores(self, table: Table, notes: list[str] | None = None) -> Floats:
        """A column a label."""
        assert self.layout
        # A record made from arrays may know a label's scores by a name that a file gives its truth.
        found = None if self.layout.truth else guess_layout(table, Roles(multilabel=True))
        if found and set(found.truth) & set(self.layout.scores):
            raise InputError(
                f"The record takes scores from {listed(self.layout.scores)}, but in {table.name} "
                "those hold the true labels. Give the scores alone, under those names."
            )
        return self.layout.read(table, notes)

    def places(self, texts: Iterable[str]) -> Ints:
        """Each name's place in `each`, however it is spelt, and one past the last for any other."""
        known = class_keys(list(self.each))
        return np.array([known.get(key(text), len(self.each)) for text in texts], np.intp)

    @cached_property
    def matches(self) -> dict[str, int]:
        """The texts that put a row in a part, with its place in `each`.

        A cell is compared without letter case and outer spaces, and no more loosely, because that
        is all that a database can do.
        """
        texts = {*YES, *NO}
        for name in self.each:
            seen = (name, *self.spellings.get(name, ()))
            texts.update(spellings_of([*seen, name.lower(), name.upper(), key(name)]))
            texts.update(text.strip(" ") for text in seen if text.strip(" ") != text.strip())
        ordered = sorted(texts)
        places = zip(ordered, self.places(ordered).tolist(), strict=True)
        return {text: place for text, place in places if place < len(self.each)}

    def row_places(self, table: Table) -> Ints:
        codes, texts = written_values(table, str(self.per))
        known = {text.lower(): place for text, place in self.matches.items()}
        places = [known.get(text.strip(" ").lower(), len(self.each)) for text in texts]
        return np.array(places, np.intp)[codes]

    def decisions(self, table: Table, notes: list[str]) -> dict[str, pa.Array]:
        """`decision`, or a column such as `toxic_decision` for each label."""
        if self.per:
            return {"decision": self._by_row(table, notes)}
        scores = zip(self.each, self.label_scores(table, notes).T, strict=True)
        return {decision_column(name): self.part(name).decide(own) for name, own in scores}

    @property
    def added_columns(self) -> int:
        return 1 if self.per else len(self.each)

    def _by_row(self, table: Table, notes: list[str]) -> pa.Array:
        scores, places = self.decoding_for(table).read(table, notes), self.row_places(table)
        rules, order = [*map(self.part, self.each), self.shared], np.argsort(places, kind="stable")
        members = np.split(order, np.bincount(places, minlength=len(rules)).cumsum()[:-1])
        if len(others := members[-1]):
            codes, texts = written_values(table, str(self.per))
            values = listed(sorted({texts[code] for code in np.unique(codes[others])}))
            notes.append(
                f"The shared threshold applies to {counted(len(others), 'row')} whose {self.noun} "
                f"is blank or new: {values}."
            )
        decided = [rule.decide(scores[rows]) for rule, rows in zip(rules, members, strict=True)]
        return pa.concat_arrays(decided).take(to_arrow(np.argsort(order)))

    def __repr__(self) -> str:
        where = f" in {quoted(self.per)}" if self.layout is None else ""
        return f"A threshold for each of {counted(len(self.each), self.noun)}{where}"


def decision_column(label: str) -> str:
    return f"{label}_decision"


def written_values(table: Table, column: str) -> tuple[Ints, list[str]]:
    """Each row's code, and the different cells as text that the codes index."""
    codes, values = factorize(table.data[find_named(table, column)])
    return codes, [text or "" for text in as_text(values).to_pylist()]


def _single_fields(rule: Rule) -> dict[str, Any]:
    return {each.name: getattr(rule, each.name) for each in fields(Rule)}
