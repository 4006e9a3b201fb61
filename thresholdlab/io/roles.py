"""What each column of a table is for.

A role is a row of `ROLES` and a field of `Roles`. Flags, controls and guesses follow from the row.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, get_args

from thresholdlab.core.errors import InputError, Option, require_among
from thresholdlab.io import names

if TYPE_CHECKING:
    from thresholdlab.io.formats.table import Table

NONE = "none"
CHOICES = {"missing_scores": ("misses", "drop"), "missing_labels": ("unknown", "negative", "drop")}

ColumnKind = Literal[
    "labels", "scores", "predictions", "sizes", "amounts", "groups", "subjects", "times"
]
Setting = Literal[
    "class", "part", "date", "text", "choice", "values", "number", "position", "switch", "either"
]
"""A "switch" is off unless it is turned on. An "either" is on, off, or None while unsaid."""


@dataclass(frozen=True)
class Role:
    key: str
    kind: ColumnKind | Setting
    """What its column holds, or else what sort of setting it is."""
    label: str
    meaning: str
    words: frozenset[str] = frozenset()
    """Words that suggest it in a column's name."""
    flag: str = ""
    """Its name on the command line, where that is not the key."""
    is_main: bool = False
    """Whether the dashboard shows it before "More options"."""
    is_guessed: bool = True
    is_offered: bool = True
    """Whether it has a flag and a control."""
    changes_results: bool = True

    @property
    def is_column(self) -> bool:
        return self.kind in get_args(ColumnKind)

    @property
    def option(self) -> str:
        return self.flag or self.key


_main = partial(Role, is_main=True)
_extra = partial(Role, changes_results=False)
_ROWS = (
    _main("label", "labels", "Label", "The true labels", names.LABEL | names.TRUTH),
    _main("score", "scores", "Score", "The scores", names.SCORE),
    _main("positive", "class", "Positive class", "The positive class (1, true, yes or the rarer)"),
    _main("lower_is_positive", "switch", "Lower is positive", "Flag when score <= threshold"),
    _main(
        "abstain", "switch", "Abstain when unsure", "Answer confident cases, and review the rest"
    ),
    Role(
        "rest",
        "switch",
        "One class against the rest",
        "All other classes are negative",
        flag="one_vs_rest",
    ),
    Role("weight", "sizes", "Weight", "Sampling weights", names.WEIGHT, is_guessed=False),
    Role("count", "sizes", "Count", "How many cases each row stands for", names.COUNT),
    Role("predicted", "predictions", "Predicted label", "What the score is the confidence in"),
    Role("element", "position", "Element", "The score's position, from 0, in a vector"),
    Role("logits", "either", "Logits", "Take the class's logit against the other classes'"),
    Role("model_positive", "text", "Model's positive", "What the model calls the positive class"),
    Role("percent", "either", "Percentages", "The scores are probabilities from 0 to 100"),
    Role("ignore", "values", "Ignore label", "A label that marks rows to leave out"),
    Role("label_above", "number", "Label above", "A numeric label is positive above this"),
    Role("only", "values", "Only rows with", "COL=VALUE: one of several stacked models or epochs"),
    Role("missing_scores", "choice", "Missing scores", "Cases with no score: misses or drop"),
    Role(
        "missing_labels",
        "choice",
        "Missing labels",
        "Rows with no label: unknown, negative or drop",
    ),
    Role("stacked", "switch", "A column a class", "Each column holds the scores of one class"),
    Role(
        "multilabel", "switch", "Many labels", "A case can have several labels, each with a score"
    ),
    Role("correctness", "switch", "Right or wrong", "Is the prediction right?", is_offered=False),
    Role("split", "groups", "Split", "The parts to tune and to report on", names.SPLIT),
    Role("tune_on", "part", "Tune on", "The part to choose on (by default the validation part)"),
    Role("report_on", "part", "Report on", "The part to hold out (by default the test part)"),
    Role("group", "subjects", "Group", "The subject, such as a patient, that rows share"),
    Role("time", "times", "Time", "Each row's date or time"),
    Role("tune_until", "date", "Tune until", "The last date to tune on; later rows are held out"),
    Role("day_first", "either", "Day first", "In a date such as 03/04/2026, the day comes first"),
    _extra("fold", "groups", "Fold", "Cross-validation folds", names.FOLD),
    _extra("segment", "groups", "Segment", "Groups to compare", names.SEGMENT),
    _extra("amount", "amounts", "Amount", "Offered as the cost of a miss", names.AMOUNT),
)
ROLES = {role.key: role for role in _ROWS}
COMMAND_ROLES = tuple(role for role in _ROWS if role.is_offered and role.changes_results)


def words_for(*kinds: ColumnKind) -> frozenset[str]:
    """The words that suggest a role of one of these kinds."""
    return frozenset(word for role in _ROWS if role.kind in kinds for word in role.words)


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Columns by name or by position from 0. None leaves a role to be guessed.

    A column is declined with "none", which reads back as the empty string. So `if roles.count:`
    tells whether there is such a column.
    """

    label: str | None = None
    score: str | None = None
    positive: str | None = None
    lower_is_positive: bool = False
    predicted: str | None = None
    weight: str | None = None
    count: str | None = None
    amount: str | None = None
    segment: str | None = None
    fold: str | None = None
    split: str | None = None
    element: int | None = None
    rest: bool = False
    correctness: bool = False
    abstain: bool = False
    logits: bool | None = None
    model_positive: str | None = None
    percent: bool | None = None
    ignore: tuple[str, ...] = ()
    label_above: float | None = None
    stacked: bool = False
    tune_on: str | None = None
    report_on: str | None = None
    group: str | None = None
    time: str | None = None
    tune_until: str | None = None
    day_first: bool | None = None
    multilabel: bool = False
    only: tuple[str, ...] = ()
    missing_scores: str | None = None
    missing_labels: str | None = None

    def __post_init__(self) -> None:
        for key in ("ignore", "only"):
            given: Any = () if getattr(self, key) is None else getattr(self, key)
            is_several = isinstance(given, Iterable) and not isinstance(given, str)
            object.__setattr__(self, key, tuple(map(str, given if is_several else [given])))
        for key, choices in CHOICES.items():
            object.__setattr__(self, key, value := getattr(self, key) or None)
            require_among(Option(key), value or choices[0], choices)
        for key in ("tune_on", "report_on", "tune_until"):  # Python may give a number or a date
            if (value := getattr(self, key)) is not None:
                object.__setattr__(self, key, str(value))

    @property
    def is_labelled(self) -> bool:
        """Whether there are labels, and they can speak for the rows that have none."""
        return self.label != "" and self.missing_labels != "unknown"

    @property
    def is_oriented(self) -> bool:
        """Whether the positive class or the direction is stated."""
        return self.positive is not None or self.lower_is_positive

    def located(self, table: Table, keys: Collection[str] = ROLES) -> Roles:
        """The same roles with these columns as the table spells them."""
        found: dict[str, Any] = {}
        for key in keys:
            if ROLES[key].is_column and (column := getattr(self, key)) is not None:
                is_none = str(column) in ("", NONE) and column not in table.columns
                found[key] = "" if is_none and key != "score" else table.find(column)
        return replace(self, **found)

    def found_in(self, table: Table) -> Roles:
        """Like `located`, but a column that is missing is left for the view to report."""
        roles = self
        for key in (role.key for role in _ROWS if role.is_column):
            try:
                roles = roles.located(table, [key])
            except InputError:
                missing: dict[str, Any] = {key: str(getattr(self, key))}
                roles = replace(roles, **missing)
        return roles

    def columns(self) -> set[str]:
        """The columns that have a role."""
        return {column for role in _ROWS if role.is_column and (column := getattr(self, role.key))}

    def only_among(self, columns: Collection[str]) -> tuple[str, ...]:
        """Those of `only` that are about one of these columns."""
        return tuple(each for each in self.only if each.partition("=")[0] in columns)

    def without(self, *keys: str) -> Roles:
        """The same roles with these columns declined."""
        declined: dict[str, Any] = dict.fromkeys(keys, "")
        return replace(self, **declined)

    def undivided(self) -> Roles:
        """The same roles for all rows together."""
        return replace(self, split="", tune_on=None, report_on=None, tune_until=None)

    def divided_if_asked(self) -> Roles:
        """For rows with no labels, which have nothing to leak: no split is guessed."""
        return self if self.split or self.tune_on or self.report_on else replace(self, split="")

    def essential(self) -> Roles:
        """The roles for all rows of a new file, which need not have the other columns."""
        extras = (role.key for role in _ROWS if not role.changes_results)
        return replace(self.undivided().without(*extras), group=self.group and None, time=None)

    def as_options(self) -> dict[str, Any]:
        """The command's options that state these roles.

        >>> Roles(label="y", rest=True, count="", fold="cv").as_options()
        {'label': 'y', 'one_vs_rest': True, 'count': 'none'}
        """
        options = {}
        for role in COMMAND_ROLES:
            value = getattr(self, role.key)
            if value == "":
                value = NONE
            if value not in (None, ()) and (value is not False or role.kind == "either"):
                options[role.option] = value
        return options


def as_arguments(name: str, value: Any = True) -> list[str]:
    """The words that give an option its value on the command line.

    >>> as_arguments("rest"), as_arguments("percent", False), as_arguments("ignore", ("9", "-a"))
    (['--one-vs-rest'], ['--no-percent'], ['--ignore', '9', '--ignore=-a'])
    """
    flag = (ROLES[name].option if name in ROLES else name).replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    if isinstance(value, tuple | list):
        return [word for each in value for word in as_arguments(name, each)]
    is_like_flag = re.fullmatch(r"-(?!\d*\.?\d+$).+", str(value), re.DOTALL)
    return [f"--{flag}={value}"] if is_like_flag else [f"--{flag}", str(value)]
