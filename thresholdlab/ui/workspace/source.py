"""A visitor's data as it came in, and how it is to be read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from thresholdlab.io.columns.roles import ROLES, Roles
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.join import read_joined
from thresholdlab.io.scores import Scores
from thresholdlab.io.table import Table


@dataclass(frozen=True, eq=False)
class Source:
    content: Any
    """An upload's bytes, generated columns, or a path that the server's owner chose."""
    name: str
    roles: Roles = field(default_factory=Roles)
    reading: dict[str, str] = field(default_factory=dict)
    """Options of `read_table`."""
    labels: Any = None
    """A second file, joined on the column `id`."""
    id: str | None = None
    about: str = ""
    labels_name: str | None = None
    recalibration: Callable[[Scores], Scores] | None = None

    @cached_property
    def table(self) -> Table:
        return read_joined(
            self.content,
            self.labels,
            id=self.id,
            labels_name=self.labels_name,
            name=self.name,
            **self.reading,
        )

    @cached_property
    def data(self) -> DataSet:
        return DataSet(self.table, self.roles)

    @cached_property
    def scores(self) -> Scores:
        """After any recalibration. `data.scores` has them as they came."""
        return self.recalibration(self.data.scores) if self.recalibration else self.data.scores

    @property
    def is_read(self) -> bool:
        return "table" in vars(self)

    def setting(self, **options: Any) -> Source:
        """The same content, with other roles or options for reading it."""
        roles = {name: options.pop(name) for name in ROLES.keys() & options}
        join = {name: options.pop(name) for name in {"labels", "labels_name", "id"} & set(options)}
        recalibration = options.pop("recalibration", None)
        changed = replace(
            self,
            roles=replace(self.roles, **roles),
            reading=self.reading | options,
            recalibration=recalibration,
            **join,
        )
        if self.is_read and not (join or options):
            vars(changed)["table"] = self.table
        return changed
