"""Labelled rows as a curve for each label or segment, with the rule that reads new rows alike."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.joint.curves import Curves
from thresholdlab.core.joint.sample import Sample
from thresholdlab.core.joint.segments import sweep_segments
from thresholdlab.core.selection.goals import PerThreshold
from thresholdlab.core.text import listed, quoted
from thresholdlab.decision.apply import read_as_recorded, scores_as_recorded
from thresholdlab.decision.joint.record import JointRecord
from thresholdlab.decision.joint.rule import OTHERS, JointRule, written_values
from thresholdlab.decision.record import Data
from thresholdlab.decision.results import data_of
from thresholdlab.decision.rule import Rule, ScoreType, reading_of
from thresholdlab.decision.scale import Scale
from thresholdlab.decision.sources import CellFormat, sources_of
from thresholdlab.io.dataset import DataSet, as_scores, read_held_out
from thresholdlab.io.formats.table import Table
from thresholdlab.io.join import read_joined
from thresholdlab.io.label_scores import LabelScores
from thresholdlab.io.layouts.decoding import Decoding
from thresholdlab.io.layouts.labels import LabelLayout
from thresholdlab.io.roles import Roles
from thresholdlab.io.scores import Scores
from thresholdlab.io.split import recorded_roles

Labelled = Scores | LabelScores | Curves
_UNSET = PerThreshold(np.inf)


def as_labelled(source: Any) -> Labelled:
    """Scores for two classes or for many labels, whichever the source holds."""
    if isinstance(source, Curve):
        return as_scores(source)
    if isinstance(source, Labelled):
        return source
    data = source if isinstance(source, DataSet) else DataSet(read_joined(source))
    return data.label_scores if data.has_many_labels else data.scores


@dataclass(frozen=True, eq=False)
class JointScores:
    """Labelled rows, divided among a rule's labels or segments."""

    source: Labelled
    rule: JointRule
    curves: Curves
    """In the rule's order, and then `OTHERS` if some rows belong to none of its segments."""
    data: Data

    @classmethod
    def of(cls, source: Labelled, per: str | None = None) -> JointScores:
        """For choosing: the rule has the rows' labels or segments, and no thresholds yet."""
        if isinstance(source, Scores):
            rule = _segment_rule(source, str(per))
        elif isinstance(source, Curves) and source.whole is not None:
            names = [name for name in source if name not in source.untuned]
            shared, each = Rule.of(as_scores(source.whole), _UNSET), dict.fromkeys(names, np.inf)
            rule = JointRule.over(shared, each=each, per=per or "segment")
        else:
            rule = _label_rule(source)
        return cls.under(rule, source)

    @classmethod
    def under(cls, rule: JointRule, source: Labelled) -> JointScores:
        """For judging a rule, whose segments the rows may lack or add to."""
        if isinstance(source, Scores):
            return cls(source, rule, _by_segment(rule, source), data_of(source, source.curve))
        given = source if isinstance(source, Curves) else source.curves
        if given.noun != rule.noun:
            raise InputError(f"The record is for {rule.noun}s, and these are {given.noun}s.")
        if given.first.lower_is_positive != rule.lower_is_positive:
            raise InputError("These scores were read in the other direction than the record's.")
        if given.whole is None:
            curves = _by_label(rule, given)
            return cls(source, rule, curves, _label_data(source, curves))
        curves = _segments(rule, given.whole, rule.places(given)[given.codes])
        return cls(source, rule, curves, data_of(as_scores(given.whole), given.whole))

    @classmethod
    def as_recorded(cls, record: JointRecord, source: Any, held_out: Any = None) -> JointScores:
        """A file or frame is read and divided as the record's data was."""
        layout = record.rule.layout
        if not isinstance(source, Curves | LabelScores | Scores | Curve) and layout:
            table = read_as_recorded(record, source)
            roles = replace(recorded_roles(record.roles, table), score=None)
            second, known = read_held_out(held_out, table), layout if layout.truth else None
            source = DataSet(table, roles, held_out=second, layout=known).label_scores
        elif not isinstance(source, Curves | LabelScores):
            source = scores_as_recorded(record, source, held_out)
        return cls.under(record.rule, source)

    @cached_property
    def unscored(self) -> dict[str, int]:
        """For each label, how many of the rows lack its score."""
        source = self.source
        if not isinstance(source, LabelScores):
            return {}
        lacking = np.isnan(source.score).sum(axis=0)
        if source.left_out and source.layout.form != "long":  # Some lack only their truth.
            lacking += np.isnan(source.layout.read(source.table)[source.left_out.rows]).sum(axis=0)
        return dict(zip(source.names, lacking.tolist(), strict=True))

    @property
    def held_out(self) -> JointScores | None:
        other = None if isinstance(self.source, Curves) else self.source.held_out
        return None if other is None else JointScores.under(self.rule, other)


def _segment_rule(scores: Scores, per: str) -> JointRule:
    column = scores.table.find(per)
    if column in (scores.roles.label, *scores.decoding.columns):
        raise InputError(
            f"The column {quoted(column)} holds the labels or the scores. For ",
            Option("per"),
            ", name one of segments, such as markets.",
        )
    names = [name for name in scores.groups(column, blanks=False)[1] if name != OTHERS]
    if len(names) < 2:
        raise InputError(f"The column {quoted(column)} does not name two segments or more.")
    rule = JointRule.over(Rule.of(scores, _UNSET), each=dict.fromkeys(names, np.inf), per=column)
    return _with_spellings(rule, scores.table)


def _with_spellings(rule: JointRule, table: Table) -> JointRule:
    texts = sorted(set(written_values(table, str(rule.per))[1]) - rule.each.keys())
    names, spellings = list(rule.each), dict[str, tuple[str, ...]]()
    for text, place in zip(texts, rule.places(texts), strict=True):
        if place < len(names):
            spellings[names[place]] = (*spellings.get(names[place], ()), text)
    return replace(rule, spellings=spellings)


def _label_rule(source: LabelScores | Curves) -> JointRule:
    if isinstance(source, Curves):
        curves, table, labels = source, None, tuple(source)
        layout = LabelLayout(labels=labels, scores=source.score_names or labels, truth=())
        roles = Roles(lower_is_positive=curves.first.lower_is_positive, multilabel=True)
    else:
        curves, table, layout, roles = source.curves, source.source, source.layout, source.roles
    is_long = layout.form == "long"
    decoding = Decoding(column=layout.scores[0]) if is_long else layout.decoding(layout.labels[0])
    sources: dict[str, CellFormat] = {}
    for column in layout.scores if table else ():
        sources |= sources_of(cast(Table, table), replace(decoding, column=column))
    keys = [tally.keys for curve in curves.values() for tally in (curve.positives, curve.negatives)]
    scale = Scale.of(curves.first.oriented(np.concatenate(keys)))
    rule = JointRule(
        thresholds=_UNSET,
        each=dict.fromkeys(layout.labels, np.inf),
        per=layout.names if is_long else None,
        layout=layout,
        columns=replace(roles, score=decoding.column),
        positive="true labels",
        negative="absent ones",
        score_type=cast(ScoreType, curves.first.dtype.name),
        is_probability=scale is None or scale.is_probability,
        is_decoded=True,
        decoding=decoding,
        reading=reading_of(table) if table else {},
        sources=sources,
        scale=scale,
    )
    return _with_spellings(rule, table) if table and is_long else rule


def _by_segment(rule: JointRule, scores: Scores) -> Curves:
    if rule.layout:
        raise InputError("The record is for several labels, and these scores are for one.")
    return _segments(rule, scores.curve, rule.row_places(scores.table)[scores.kept])


def _segments(rule: JointRule, whole: Curve, places: np.ndarray) -> Curves:
    others = (OTHERS,) if (places == len(rule.each)).any() else ()
    return sweep_segments(whole, (places, [*rule.each, *others]), untuned=others)


def _by_label(rule: JointRule, curves: Curves) -> Curves:
    """The rule's labels, in its order."""
    if list(curves) == list(rule.each):
        return curves
    found = dict(zip(rule.places(curves).tolist(), curves.values(), strict=True))
    if absent := [name for at, name in enumerate(rule.each) if at not in found]:
        raise InputError(f"The record has {listed(absent)}, and these rows have {listed(curves)}.")
    return Curves({name: found[at] for at, name in enumerate(rule.each)})


def _label_data(source: LabelScores | Curves, curves: Curves) -> Data:
    """A row counts as positive if it has any label."""
    if isinstance(source, LabelScores):
        has_label = source.y.any(axis=1)
        cases = np.ones(len(source), np.int64) if source.count is None else source.count
        read: dict[str, Any] = {
            "name": source.name,
            "left_out": len(source.left_out),
            "digest": source.digest,
            "part": source.part_name,
        }
    else:
        sample, digest = Sample.of(curves), hashlib.sha256()
        cases, has_label = sample.cases, np.zeros(len(sample.cases), dtype=bool)
        has_label[np.concatenate(sample.rows[::2])] = True
        for costs, _ in sample.classes():
            for values in costs.tally.keys, costs.tally.weights, costs.tally.cases:
                digest.update(b"none" if values is None else values.tobytes())
        read = {"name": "the data", "left_out": 0, "digest": digest.hexdigest()}
    return Data(
        **read,
        positives=int(cases[has_label].sum()),
        negatives=int(cases[~has_label].sum()),
        subjects=curves.first.n_groups,
    )
