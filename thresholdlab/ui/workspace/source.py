"""A visitor's data as it came in, and how it is to be read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from thresholdlab.core.calibration.recalibration import ProbabilityMap
from thresholdlab.core.errors import InputError, Message
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.formats.table import READING_OPTIONS, Table
from thresholdlab.io.join import join_models, read_joined
from thresholdlab.io.label_scores import LabelScores
from thresholdlab.io.layouts.labels import LabelLayout
from thresholdlab.io.probabilities import ClassScores
from thresholdlab.io.roles import ROLES, Roles
from thresholdlab.io.scores import Cases, Scores

# Beside the table: the decoded labels and scores, and their sorted copies.
_BYTES_A_ROW = 32
_SHAPES_THE_TABLE = {*READING_OPTIONS, "labels", "id", "version", "models"}


class AddedModel(NamedTuple):
    """Another file's scores, kept so that they can be joined again to another reading."""

    table: Table
    id: str | None
    roles: Roles

    def added_to(self, table: Table) -> Table:
        return join_models(DataSet(table, self.roles).scores, self.table, self.id)


@dataclass(frozen=True, eq=False)
class Source:
    content: Any
    """An upload's bytes, generated columns, or a path that the server's owner chose."""
    name: str
    roles: Roles = field(default_factory=Roles)
    reading: dict[str, str] = field(default_factory=dict)
    """Options of `read_table`."""
    about: str = ""
    link: dict[str, str] = field(default_factory=dict)
    """What gives this data again when it stands in an address. An upload has nothing."""
    labels: Any = None
    """An uploaded table or the owner's path, joined on the column `id`."""
    id: str | None = None
    models: tuple[AddedModel, ...] = ()
    parent: Source | None = None
    """The data that these columns were worked out from."""
    recalibration: ProbabilityMap | None = None
    layout: LabelLayout | None = None
    """A record's, for many labels' scores that come without their truth."""
    version: object = None
    """For a path, the file's state on disk."""

    @cached_property
    def table(self) -> Table:
        table = read_joined(self.content, self.labels, id=self.id, name=self.name, **self.reading)
        for model in self.models:
            table = model.added_to(table)
        return table

    @property
    def original(self) -> Source:
        return self.parent or self

    def with_model(self, other: Table, id: str | None) -> Source:
        """With another file's scores. The roles are stated, as those could change a guess."""
        roles = self.scores.roles
        table, model = join_models(self.scores.raw, other, id), AddedModel(other, id, roles)
        widened = self.setting(models=(*self.models, model), **vars(roles))
        vars(widened)["table"] = table
        return widened

    @cached_property
    def data(self) -> DataSet:
        return DataSet(self.table, self.roles, self.recalibration, layout=self.layout)

    @property
    def scores(self) -> Scores:
        return self.data.scores

    @property
    def cases(self) -> Cases:
        return self.data.cases

    @cached_property
    def label_scores(self) -> LabelScores | None:
        """A truth and a score for each of many labels, if that is what the table holds."""
        return self.cases if not self.problem and isinstance(self.cases, LabelScores) else None

    def beside(self, cohort: Source, needed: Iterable[str]) -> Cases:
        """The cases with a second cohort held out, or else with a note on why it cannot be."""
        lacking = tuple(name for name in needed if name not in cohort.table.columns)
        known = self._beside.setdefault(cohort, {})
        if lacking not in known:
            try:
                for name in lacking:
                    cohort.table.find(name)
                known[lacking] = replace(self.data, held_out=cohort.table).cases
            except InputError as error:
                note = Message(f"{cohort.name} is not held out. ", *error.parts)
                known[lacking] = replace(self.cases, notes=(*self.cases.notes, note))
        return known[lacking]

    @cached_property
    def _beside(self) -> WeakKeyDictionary[Source, dict[tuple[str, ...], Cases]]:
        return WeakKeyDictionary()

    @cached_property
    def problem(self) -> InputError | None:
        """What stands in the way of choosing thresholds on it."""
        try:
            self.cases  # noqa: B018
        except InputError as error:
            return error.with_traceback(None)
        return None

    @cached_property
    def class_scores(self) -> ClassScores | None:
        """A score for each class, if the table can be read so."""
        try:
            return self.data.class_scores()
        except InputError:
            return None

    @property
    def is_usable(self) -> bool:
        """Whether there is a page that can work on it as it stands."""
        if not self.problem:
            return True
        found = self.class_scores
        return found is not None and (
            len(found.classes) > 2 or (found.label is None and len(found.columns) > 1)
        )

    @property
    def is_read(self) -> bool:
        return "table" in vars(self)

    @property
    def is_own(self) -> bool:
        """Whether the visitor brought any of it, so that no address can give it back."""
        return not self.link or isinstance(self.labels, Table) or bool(self.models)

    def held(self) -> dict[int, int]:
        """About how many bytes each part takes, by its identity, as sources can share parts."""
        parts = {id(self.content): len(self.content)} if isinstance(self.content, bytes) else {}
        for table in (self.labels, *(model.table for model in self.models)):
            parts |= {id(table): table.data.nbytes} if isinstance(table, Table) else {}
        parts |= self.parent.held() if self.parent else {}
        if self.is_read and (self.is_own or "generate" in self.link):
            width = len(self.label_scores.names) if self.label_scores else 1
            parts[id(self.table)] = self.table.data.nbytes + _BYTES_A_ROW * len(self.table) * width
        return parts

    def setting(self, **options: Any) -> Source:
        """The same content with other roles, options for reading, or fields."""
        keeps_table = not options.keys() & _SHAPES_THE_TABLE
        roles = {name: options.pop(name) for name in ROLES.keys() & options}
        reading = {name: options.pop(name) for name in options.keys() & READING_OPTIONS}
        fields: dict[str, Any] = {
            "roles": replace(self.roles, **roles),
            "reading": self.reading | reading,
        }
        changed = replace(self, **fields | options)
        if keeps_table and self.is_read:
            vars(changed)["table"] = self.table
        return changed
