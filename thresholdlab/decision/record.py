"""The decision record: a rule, the plan that chose it and the evidence, and its file.

These classes may change freely, because what is stored is in `schema`.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import UNSET
from msgspec.structs import asdict

from thresholdlab.core.calibration.recalibration import ProbabilityMap
from thresholdlab.core.curve.metrics import Counts, metric
from thresholdlab.core.curve.parts import ALL, AVERAGES, OTHERS, PerThreshold, Thresholds
from thresholdlab.core.curve.vocabulary import setting, zones_sentence
from thresholdlab.core.errors import InputError
from thresholdlab.core.evaluation.rules import Rival
from thresholdlab.core.numbers import number
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import Displayed, capitalised, counted, quoted
from thresholdlab.decision.cell_formats import CellFormat
from thresholdlab.decision.parts import Division
from thresholdlab.decision.rule import Rule
from thresholdlab.decision.scale import Scale
from thresholdlab.decision.schema import SCHEMAS, CommonV1, RecordV1, RecordV3
from thresholdlab.io.formats.jsontext import RECORD_FORMAT
from thresholdlab.io.formats.table import READING_OPTIONS
from thresholdlab.io.formats.write import refuse_data_file, to_json, write_file
from thresholdlab.io.layouts.decoding import Decoding
from thresholdlab.io.layouts.labels import LabelLayout
from thresholdlab.io.roles import Roles
from thresholdlab.io.rows import RowsNote

Number = float | None
"""None is undefined, or for a threshold or the end of an interval, infinite."""
Ends = tuple[Number, Number]


BASES = {
    "": "set{where}, not picked by the goal.",
    "shared": "chosen{where} as the one for all that gives the {goal}.",
    "flagged": "set{where} to match an earlier record's share flagged.",
    "fpr": "set{where} to match an earlier record's FPR.",
    "recall": "set{where} to match an earlier record's recall.",
}


def title_of(name: str, part: str) -> str:
    """What to call some rows: `scores.csv`, or `'valid' in scores.csv`."""
    return name if part in ("", name) else f"{part} in {name}"


@dataclass(frozen=True)
class Cells:
    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float


@dataclass(frozen=True)
class Quantile:
    """A threshold, and the share of cases that it flags, with that share's 95% interval."""

    threshold: float
    share: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What one threshold did."""

    counts: Cells
    metrics: dict[str, Number]
    intervals: dict[str, Ends]
    """At 95%, for a threshold that is taken as given."""
    expected: dict[str, Number] = field(default_factory=dict)
    """On new rows, where the choice was repeated on resamples."""
    threshold_interval: Ends | None = None

    @property
    def matrix(self) -> Counts:
        return Counts(**vars(self.counts))


@dataclass(frozen=True, kw_only=True)
class Data:
    """The rows that were counted. None of them is kept."""

    name: str
    positives: int
    negatives: int
    left_out: int
    digest: str
    unscored: tuple[int, int] | None = None
    """Where rows were left out: the positives and the negatives that had no score."""
    part: str = ""
    """Which rows of divided data these are, to follow "tuned on" or "reported on"."""
    subjects: int | None = None
    """How many there are, if some have several rows."""

    @property
    def cases(self) -> int:
        return self.positives + self.negatives

    @property
    def title(self) -> str:
        return title_of(self.name, self.part)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The earlier data on which thresholds were chosen."""

    name: str
    positives: int
    negatives: int
    by_hand: bool
    basis: str = ""

    def __str__(self) -> str:
        cases = self.positives + self.negatives
        positives = f", {self.positives:,} of them positive" * bool(self.positives)
        return f"{self.name} ({cases:,} cases{positives})"


@dataclass(frozen=True, kw_only=True)
class Result(Evidence):
    """What a rule did on some rows. Its own evidence is that of the threshold that flags."""

    data: Data
    review: Evidence | None = None
    """For a second threshold, from which rows are reviewed."""
    zones: dict[str, Any] | None = None
    auc: Number
    auc_interval: Ends
    auc_error: float = 0.0
    average_precision: Number

    @property
    def evidence(self) -> PerThreshold[Evidence]:
        return PerThreshold(self, self.review)

    @property
    def quantiles(self) -> list[float]:
        """Of the scores, where they are kept."""
        return []

    def has_same_results(self, other: Result) -> bool:
        """Whether both count the same rows, and count and price them alike.

        A digest changes with the rows' order, and with the last bit of a recalibration or a
        softmax, which processors round differently. So rows are also known by their results.
        """
        is_identical = self.data.digest == other.data.digest
        has_costs = "cost" in self.metrics and "cost" in other.metrics
        has_quantiles = bool(self.quantiles and other.quantiles)

        def results(own: Result) -> list[float]:
            found = [*vars(own.counts).values(), has_costs and (own.metrics["cost"] or 0)]
            if not is_identical:
                found += own.data.positives, own.data.negatives, own.auc or 0
                found += own.average_precision or 0, *(own.quantiles if has_quantiles else ())
            return found

        ours, theirs = results(self), results(other)
        is_telling = is_identical or has_quantiles or 0 < (self.auc or 0) < 1
        return is_telling and len(ours) == len(theirs) and all(map(math.isclose, ours, theirs))


@dataclass(frozen=True, kw_only=True)
class ConstraintResult:
    """How a constraint, a target or the review capacity fared on the held-out rows."""

    constraint: str
    metric: str
    """A metric's key, or for the capacity "reviewed", a share, or "reviewed_count", by the day."""
    value: Number
    """A count or a cost is rescaled to the size of the tuning rows, as its bound is for those."""
    held: bool
    fails: bool
    """Whether it was missed by more than sampling noise."""
    missed_by: tuple[str, ...] = ()
    """For a constraint on each part: those that missed it."""


@dataclass(frozen=True, kw_only=True)
class HeldOutResult(Result):
    """The result on rows that had no part in choosing the thresholds."""

    constraints: tuple[ConstraintResult, ...] = ()

    @property
    def file(self) -> str | None:
        """The name of the second file, if the rows came in one."""
        return self.data.name if self.data.part == self.data.name else None


@dataclass(frozen=True, kw_only=True)
class PartResult(Evidence):
    """What one label's or segment's thresholds did."""

    positives: int
    negatives: int
    auc: Number
    auc_interval: Ends = (None, None)
    review: Evidence | None = None
    distribution: tuple[Quantile, ...] = ()
    held_out: dict[str, Number] = field(default_factory=dict)
    """Its metrics on the held-out rows."""
    unscored: int = 0
    """For a label: the cases that lacked its score."""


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
class Record(Result, Displayed):
    """A decision that can be saved, checked and applied.

    Its own `counts`, `metrics`, `intervals` and `expected` are those of the threshold that flags,
    on the rows that it was tuned on. Where rows were held out, `held_out` has their result. With
    labels or segments, its counts are summed, its metrics are totals under the plan's average, and
    `parts` has each one's own.
    """

    rule: Rule
    plan: Plan
    by_hand: bool
    """Whether the threshold was given, rather than found by the plan."""
    basis: str = ""
    """What else set a threshold that was given: a key of `BASES`."""
    out_of_reach: bool = False
    """Whether it stands in for a goal that no threshold could meet."""
    origin: Origin | None = None
    """Where the threshold was chosen, if not on `data`."""
    held_out: HeldOutResult | None = None
    resamples: int = 0
    distribution: tuple[Quantile, ...] = ()
    """Of the scores, for checking rows that have no labels. Release 0.1.0 recorded none."""
    notes: tuple[str, ...] = ()
    parts: dict[str, PartResult] = field(default_factory=dict)
    """By label or segment. Empty where there is one threshold for all the rows."""
    totals: dict[str, dict[str, Number]] = field(default_factory=dict)
    """The macro and the micro average of each metric."""
    alternatives: dict[Rival, Alternative] = field(default_factory=dict)
    """The goal's total with a threshold "each", the "shared" one and the "default" of 0.5."""
    difference: Ends = (None, None)
    """On new rows, at 95%: the goal's total with a threshold each, less with the shared one."""
    winner: Literal["each", "shared"] | None = None
    """Which of those two is better on new rows, beyond noise."""
    gap: Number = None
    """The most by which other thresholds could do better on these rows. 0 proves these best."""

    @property
    def threshold(self) -> float:
        """Of a rule with one part. Infinite for "flag nothing"."""
        if self.parts:
            raise AttributeError(
                f"There is one for each {self.rule.division.noun}: use `thresholds`."
            )
        return self.shared_threshold

    @property
    def thresholds(self) -> dict[str, float]:
        """By label or segment, in order. One part is called "all"."""
        return {
            name: own.flag for name, own in (self.rule.each or {ALL: self.rule.thresholds}).items()
        }

    @property
    def shared_threshold(self) -> float:
        """The best single threshold for all, which a blank or unseen segment gets."""
        return self.rule.thresholds.flag

    @property
    def by_part(self) -> Mapping[str, PartResult | Record]:
        """`parts`, or where there is one part, the record itself as that."""
        return self.parts or dict.fromkeys([ALL], self)

    @property
    def quantiles(self) -> list[float]:
        """Those of `distribution`, part after part."""
        return [each.threshold for own in self.by_part.values() for each in own.distribution]

    @property
    def roles(self) -> Roles:
        """The roles that give its rows again. Release 0.1.0 pooled the parts of a split."""
        columns = self.rule.columns
        knows_parts = self.distribution or self.parts or columns.tune_on or columns.tune_until
        return columns if knows_parts else columns.undivided()

    def part(self, name: str) -> Record:
        """One label's or segment's thresholds, as a record of their own."""
        own = vars(self.parts[name]).copy()
        del own["held_out"], own["unscored"]
        sizes = {"positives": own.pop("positives"), "negatives": own.pop("negatives")}
        return Record(
            **own,
            rule=self.rule.part(name),
            plan=self.plan.for_one(name),
            by_hand=self.by_hand,
            basis=self.basis,
            out_of_reach=self.out_of_reach,
            data=replace(self.data, **sizes),
            average_precision=None,
        )

    @property
    def as_origin(self) -> Origin:
        """Where its thresholds were first chosen, for a record of them on other data."""
        data = self.data
        return self.origin or Origin(
            name=data.title,
            positives=data.positives,
            negatives=data.negatives,
            by_hand=self.by_hand,
            basis=self.basis,
        )

    def predict(self, score: Any, /, **columns: Any) -> Any:
        """Decide as `apply` does: "flag", "review" or "pass", an answer, or None with no score.

        `score` is one score, a row as a dict, an array of scores or a data frame. Keywords give
        other columns, as in `predict(0.3, amount=120)`. Many labels get a dict by label.
        """
        return self.rule.predict(score, columns)

    @property
    def sentence(self) -> str:
        plan, classes = self.plan, (self.rule.positive, self.rule.negative)
        use = setting(plan.prevalence, plan.volume)
        if self.review:
            return use + zones_sentence(self.matrix, self.review.matrix, *classes, self.rule.words)
        total = number(
            math.nan if (value := self.metrics[plan.optimize]) is None else value,
            plan.goal.metric.style,
        )
        in_all = f" {capitalised(plan.total_name())} is {'undefined' if value is None else total}."
        return use + self.rule.words.sentence(self.matrix, *classes) + in_all * bool(self.parts)

    @property
    def is_summed(self) -> bool:
        """Whether its metrics are simply those of all the cases, and so no average."""
        return self.rule.division.splits_rows and self.plan.average != "macro"

    @property
    def is_plural(self) -> bool:
        """Whether it has more than one threshold."""
        return bool(self.parts or self.review)

    @property
    def provenance(self) -> str:
        """How and where the threshold was chosen."""
        goal, origin = self.plan.describe(), self.origin
        where = f" on {origin}" if origin else ""
        this_was, it_is = (
            ("These thresholds were", "They are")
            if self.is_plural
            else ("This threshold was", "It is")
        )
        if self.out_of_reach:
            how = f"The goal was the {goal}. It was out of reach{where}, so this stands in for it."
        elif (origin or self).by_hand:
            goal = replace(self.plan, confidence=None).describe()
            how = f"{this_was} " + BASES[(origin or self).basis].format(where=where, goal=goal)
        else:
            how = f"Chosen{where} as the {goal}." if origin else f"The {goal}."
        return f"{how} {it_is} applied unchanged to {self.data.title}." if origin else how

    def as_dict(self) -> dict[str, Any]:
        """The fields of the saved file, in the oldest version that holds all of them."""
        newest = msgspec.json.decode(to_json(_flattened(self), compact=True), type=RecordV3)
        whole = stored = msgspec.to_builtins(newest)
        for version, schema in SCHEMAS[:-1]:
            with suppress(msgspec.ValidationError):
                older = msgspec.convert(whole | {"version": version}, schema)
                if _record_from(older) == _record_from(newest):
                    stored = msgspec.to_builtins(older)
                    break
        return {name: stored[name] for name in _LEADING if name in stored} | stored

    def save(self, path: str | os.PathLike[str], *, inputs: Iterable[str | Path] = ()) -> None:
        """Write the record as JSON, whole or not at all, and never over one of `inputs`."""
        second = self.held_out.file if self.held_out else None
        refuse_namesake(Path(path), self.data.name, self.rule.reading.get("labels"), second)
        refuse_data_file(Path(path))
        write_file(Path(path), to_json(self.as_dict()), inputs=inputs)

    def __repr__(self) -> str:
        notes = [str(note) for note in self.notes if isinstance(note, RowsNote)]
        lacking = f"Left out {counted(self.data.left_out, 'row')} lacking a score or label."
        return " ".join(
            [f"{self.rule}.", self.sentence, *(notes or [lacking] * bool(self.data.left_out))]
        )


NEWEST_VERSION = SCHEMAS[-1][0]
LARGEST_RECORD = 64 << 20
"""A record takes about 3 kB for each label."""
_LEADING = ("format", "version", "threshold", "thresholds", "shared_threshold")
_OF_PARTS = ("parts", "totals", "alternatives", "difference", "winner", "gap")
_TYPES: dict[str, Any] = {
    "columns": Roles,
    "decoding": Decoding,
    "sources": dict[str, CellFormat],
    "scale": Scale,
    "origin": Origin,
    "held_out": HeldOutResult,
    "distribution": tuple[Quantile, ...],
    "recalibration": ProbabilityMap,
    "counts": Cells,
    "review": Evidence,
    "layout": LabelLayout,
    "parts": dict[str, PartResult],
    "alternatives": dict[Rival, Alternative],
}

# The file keeps these of the rule's fields in `data`, and the others at its top level.
_IN_DATA = ("score_type", "is_probability", "is_decoded", "reading")

RecordSource = Record | bytes | str | os.PathLike[str]


def read_record(source: RecordSource) -> Record:
    """Open a decision record that this or an earlier release saved.

    Parameters
    ----------
    source : path, bytes or Record
        The file, or its content. A record comes back as it is.

    Returns
    -------
    Record

    Raises
    ------
    InputError
        If the file is no record, is damaged or is from a later release.

    Examples
    --------
    >>> import json
    >>> from thresholdlab import decide
    >>> record = decide({"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8]})
    >>> read_record(json.dumps(record.as_dict()).encode()) == record
    True
    """
    if isinstance(source, Record):
        return source
    try:
        if not isinstance(source, bytes):
            with Path(source).open("rb") as file:
                source = file.read(LARGEST_RECORD + 1)
        if len(source) > LARGEST_RECORD:
            raise InputError("This is no decision record: it is larger than 64 MB.")
        # The standard library also takes the byte-order marks and UTF-16 that editors leave.
        stored = json.loads(source)
        if not isinstance(stored, dict) or stored.get("format") != RECORD_FORMAT:
            raise InputError("This is no decision record. `thresholdlab choose --save` writes one.")
        version = msgspec.convert(stored.get("version"), int)
        if version > NEWEST_VERSION:
            raise InputError(
                f"This record has format version {version}, and this release reads up to "
                f"version {NEWEST_VERSION}. Upgrade ThresholdLab."
            )
        of_version = [schema for each, schema in SCHEMAS if each == version] or [RecordV1]
        return _checked(
            _record_from(msgspec.convert(stored, of_version[-("thresholds" in stored)]))
        )
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot open {error.filename}: {error.strerror}.") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"This is no decision record, or a damaged one: {error}.") from None


def refuse_namesake(path: str | Path, *inputs: str | None) -> None:
    """A record knows its inputs by name alone, so nothing is written to a file of such a name."""
    if Path(path).name in (Path(name).name for name in inputs if name):
        raise InputError(f"{str(path)!r} is named like an input. Write to another file.")


def _flattened(record: Record) -> dict[str, Any]:
    """Every field of the live classes, where the newest version keeps it."""
    own, rule = _fields(record), _fields(record.rule)
    del own["rule"], rule["saving"]  # The plan has those costs.
    shared, each, division = (rule.pop(name) for name in ("thresholds", "each", "division"))
    of_parts = {name: own.pop(name) for name in _OF_PARTS} | {
        "thresholds": record.thresholds,
        "shared_threshold": shared.flag,
        "review_thresholds": {name: cuts.review for name, cuts in each.items() if record.review},
        "per": division.column,
        "spellings": division.spellings,
        "layout": division.layout,
    }
    data = _fields(record.data) | {name: rule.pop(name) for name in _IN_DATA}
    return {
        **own,
        **rule,
        **(of_parts if record.parts else {"threshold": shared.flag}),
        "format": RECORD_FORMAT,
        "version": NEWEST_VERSION,
        "notes": [str(note) for note in record.notes],
        "lower_is_positive": record.rule.lower_is_positive,
        "review": record.review and _fields(record.review) | {"threshold": shared.outer},
        "data": data,
    }


def _record_from(stored: CommonV1) -> Record:
    """What an older version lacks takes the live classes' defaults."""
    own, data = {k: v for k, v in asdict(stored).items() if v is not UNSET}, asdict(stored.data)
    for name, kind in _TYPES.items():
        if own.get(name) is not None:
            own[name] = msgspec.convert(msgspec.to_builtins(own[name]), kind)
    if not own.get("recalibration"):
        own["columns"] = replace(own["columns"], lower_is_positive=stored.lower_is_positive)
    nothing = -math.inf if stored.lower_is_positive else math.inf

    def cuts(flag: Number, review: Number) -> Thresholds:
        given = [flag, *[review] * bool(stored.review)]
        if not all(value is None or math.isfinite(value) for value in given):
            raise InputError("This record is damaged: a threshold is no number.")
        return PerThreshold(*(nothing if value is None else value for value in given))

    if (
        shared := own.pop("shared_threshold" if "thresholds" in own else "threshold", UNSET)
    ) is UNSET:
        raise InputError("This record is damaged: its threshold is missing.")
    reviews = own.pop("review_thresholds", {})
    each = {name: cuts(flag, reviews.get(name)) for name, flag in own.pop("thresholds", {}).items()}
    division = Division(
        names=tuple(each),
        column=own.pop("per", None),
        spellings=own.pop("spellings", {}),
        layout=own.pop("layout", None),
    )
    plan = Plan(**asdict(stored.plan))
    rule = Rule(
        saving=plan.costs if plan.expected_cost else None,
        thresholds=cuts(shared, stored.review.threshold if stored.review else None),
        each=each,
        division=division,
        **{each.name: own.pop(each.name) for each in fields(Rule) if each.name in own},
        **{name: data.pop(name) for name in _IN_DATA},
    )
    for name in ("format", "version", "lower_is_positive"):
        del own[name]
    own.update(plan=plan, data=Data(**data))
    return Record(rule=rule, **own)


def _fields(instance: Any) -> dict[str, Any]:
    return {each.name: getattr(instance, each.name) for each in fields(instance)}


def _checked(record: Record) -> Record:
    if fault := next(_faults(record), None):
        raise InputError(f"This record is damaged: {fault}.")
    return record


def _faults(record: Record) -> Iterator[str]:
    rule, plan, held_out, parts = record.rule, record.plan, record.held_out, record.parts
    division, layout, decoding = rule.division, rule.division.layout, rule.decoding
    if any(
        bool(each.review) != plan.has_zones
        for each in filter(None, (record, held_out, *parts.values()))
    ):
        yield "its plan and its thresholds disagree on zones"
    if not rule.each.keys() <= parts.keys() <= {*rule.each, OTHERS}:
        yield "its thresholds and its results name different parts"
    if bool(parts) != bool(division.noun) or (
        layout and bool(division.column) != (layout.form == "long")
    ):
        yield "it does not say how to tell its parts apart"
    if layout and (layout.labels, len(layout.scores)) != (
        division.names,
        len(rule.each) if layout.form == "columns" else 1,
    ):
        yield "its thresholds and its columns do not pair up"
    if parts and not (plan.average and len(record.totals) == len(AVERAGES)):
        yield "it lacks its totals"
    results: list[dict[str, Any]] = [*record.totals.values()]
    for name, own in record.by_part.items():
        for threshold, evidence in zip(
            rule.placement[name], filter(None, (own, own.review)), strict=True
        ):
            if math.isinf(threshold) and evidence.matrix.flagged:
                yield f"the threshold{f' for {quoted(name)}' * bool(parts)} is missing"
        results += [own.expected] * bool(parts and record.expected)
    wanted = {plan.optimize, *(each.metric.key for each in plan.goal.constraints)}
    for evidence in (*record.evidence, *(held_out.evidence if held_out else ()), *parts.values()):
        results += [evidence.metrics, evidence.intervals]
        if lacking := {metric(key).key for key in evidence.metrics} - evidence.intervals.keys():
            yield f"it lacks results for {min(lacking)}"
    yield from (
        f"it lacks results for {key}" for key in wanted if any(key not in r for r in results)
    )
    if not {record.basis, record.as_origin.basis} <= BASES.keys():
        yield "it gives an unknown basis for its threshold"
    if not rule.columns.score:
        yield "it names no score column"
    if rule.recalibration:
        rule.recalibration(0.0)  # Points that do not pair up raise here.
    if decoding and not 0 <= (decoding.element or 0) < (decoding.length or 1):
        yield "its element lies outside its vectors"
    if unknown := rule.reading.keys() - {*READING_OPTIONS, "labels", "model_file", "id"}:
        yield f"{min(unknown)!r} is no way of reading a file"
