"""How a rule's parts are told apart. All that differs between the kinds of part is here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thresholdlab.core.arrays import Floats, Ints
from thresholdlab.core.classes import NO, YES, class_keys, key
from thresholdlab.core.curve.parts import ALL, OTHERS, Curves
from thresholdlab.core.curve.segments import BLANK_GROUP, MOST_GROUPS, sweep_segments
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.selection.plan import refuse_unfit
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.decision.cell_formats import spellings_of
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.multilabel import guess_layout
from thresholdlab.io.label_scores import LabelScores
from thresholdlab.io.layouts.cells import cells_as_text, written_cells
from thresholdlab.io.layouts.decoding import Decoding, find_named
from thresholdlab.io.layouts.labels import LabelLayout
from thresholdlab.io.roles import Roles
from thresholdlab.io.scores import Cases


@dataclass(frozen=True, kw_only=True)
class Division:
    """Segments are named by a `column`, and labels have a `layout`. With neither there is one part.

    Labels in long form have both.
    """

    names: tuple[str, ...] = ()
    column: str | None = None
    """The column that names each row's part."""
    spellings: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Other ways in which that column wrote a name."""
    layout: LabelLayout | None = None
    """Where each label's score is."""

    @classmethod
    def of(cls, cases: Cases, per: str | None = None) -> Division:
        """The labels that the cases have, or their segments in the column `per`."""
        if isinstance(cases, LabelScores):
            refuse_unfit("label", {"per": per})
            layout = cases.layout
            column = layout.names if layout.form == "long" else None
            return cls(names=layout.labels, column=column, layout=layout)._spelt_as_in(cases.source)
        if (swept := cases.swept_curves) is not None:
            names = tuple(name for name in swept if name not in swept.untuned)
            return cls(names=names, column=per or "segment")
        if per is None:
            return cls()
        column = cases.table.find(per)
        if column in (cases.roles.label, *cases.for_part(ALL).decoding.columns):
            raise InputError(
                f"The column {quoted(column)} holds the labels or the scores. For ",
                Option("per"),
                ", name one of segments, such as markets.",
            )
        names = tuple(name for name in cases.groups(column)[1] if name not in (BLANK_GROUP, OTHERS))
        if not 2 <= len(names) <= MOST_GROUPS:
            raise InputError(
                f"The column {quoted(column)} names {counted(len(names), 'segment')}, and there "
                f"can be from 2 to {MOST_GROUPS}."
            )
        return cls(names=names, column=column)._spelt_as_in(cases.table)

    @property
    def noun(self) -> str:
        """What a part is. Empty where there is only one."""
        return "label" if self.layout else "segment" if self.column else ""

    @property
    def per(self) -> str | None:
        """The column of segments, as a plan names it."""
        return None if self.layout else self.column

    @property
    def splits_rows(self) -> bool:
        """Whether each case is in one part, so that the parts' counts add up to the cases'."""
        return self.layout is None

    @property
    def outputs(self) -> dict[str, str | None]:
        """The columns that deciding adds, each with the part that it is for if it is for one."""
        if self.layout and not self.column:
            return {f"{name}_decision": name for name in self.names}
        return {"decision": None}

    def __str__(self) -> str:
        return counted(len(self.names), self.noun) + f" in {quoted(self.per)}" * bool(self.per)

    def curves(self, cases: Cases) -> Curves:
        """These parts' curves in order, and then `OTHERS` if some rows belong to no segment."""
        given = cases.swept_curves or cases.curves
        if (given.whole is None) != (self.layout is not None):
            kinds = ("many labels", "one column of scores")[:: 1 if self.layout else -1]
            raise InputError(f"The record is for {kinds[0]}, and these rows have {kinds[1]}.")
        if given.whole is None:
            return self._in_order(given)
        if not self.column:
            return cases.curves
        if given.codes is None:
            places = self.row_places(cases.table)[cases.kept]
        else:
            places = self._places(given)[given.codes]
        others = [OTHERS] * bool((places == len(self.names)).any())
        return sweep_segments(given.whole, (places, [*self.names, *others]))

    def scores(self, table: Table, decoding: Decoding, notes: list[str]) -> dict[str, PartScores]:
        """Each part's rows of a table, with their scores. No labels are needed."""
        if self.layout and not self.column:
            columns = zip(self.names, self._label_scores(table, notes).T, strict=True)
            return {name: PartScores(slice(None), own) for name, own in columns}
        scores = decoding.read(table, notes)
        if not self.column:
            return {ALL: PartScores(slice(None), scores)}
        places, names = self.row_places(table), (*self.names, OTHERS)
        ends = np.bincount(places, minlength=len(names)).cumsum()
        members = np.split(np.argsort(places, kind="stable"), ends[:-1])
        if len(others := members[-1]):
            codes, texts = written_cells(table, find_named(table, self.column))
            cells = sorted({texts[code] for code in np.unique(codes[others])} - {""})
            notes.append(
                f"The shared threshold applies to {counted(len(others), 'row')} whose {self.noun} "
                + (f"is blank or new: {listed(cells)}." if cells else "is blank.")
            )
        return {
            name: PartScores(rows, scores[rows]) for name, rows in zip(names, members, strict=True)
        }

    @cached_property
    def matches(self) -> dict[str, int]:
        """The texts that put a row in a part in any letter case, with its place among the names.

        A cell is compared without outer spaces, and no more loosely, because that is all that a
        database can do.
        """
        texts = {*YES, *NO}
        for name in self.names:
            seen = (name, *self.spellings.get(name, ()))
            texts.update(spellings_of([*seen, name.lower(), name.upper(), key(name)]))
            texts.update(text.strip(" ") for text in seen if text.strip(" ") != text.strip())
        known = self._keys
        return {text: known[key(text)] for text in sorted(texts) if key(text) in known}

    @cached_property
    def exact_matches(self) -> dict[str, int]:
        """The names that differ only in spelling, and so are first matched to the letter."""
        return {name: at for at, name in enumerate(self.names) if key(name) not in self._keys}

    @cached_property
    def lookup(self) -> dict[str, int]:
        """A cell is looked up here as it is, and failing that in lower case."""
        return {text.lower(): place for text, place in self.matches.items()} | self.exact_matches

    def row_places(self, table: Table) -> Ints:
        """Each row's part, or one past the last. A number may also match as it was read."""
        column, known, none = find_named(table, str(self.column)), self.lookup, len(self.names)

        def places(codes: Ints, texts: list[str]) -> Ints:
            bare = (text.strip(" ") for text in texts)
            return np.array([known.get(t, known.get(t.lower(), none)) for t in bare], np.intp)[
                codes
            ]

        found = places(*written_cells(table, column))
        if (is_other := found == none).any():
            found[is_other] = places(*cells_as_text(table.data[column]))[is_other]
        return found

    def by_column(self, source: Any) -> Any:
        """An array with a score for each label, under their columns' names. Other data stays."""
        columns = self.layout.scores if self.layout else ()
        if len(columns) < 2 or not isinstance(source, np.ndarray | list):
            return source
        scores = np.asarray(source)
        fits = scores.dtype.kind in "iuf" and scores.shape[-1:] == (len(columns),)
        return dict(zip(columns, scores.T, strict=True)) if fits else source

    def own_names(self, names: Iterable[str]) -> list[str | None]:
        """Each of these as it is spelt here, or None if it names no part."""
        known = [*self.names, None]
        return [known[place] for place in self._places(names)]

    @cached_property
    def _keys(self) -> dict[str, int]:
        shared = {each for each, size in Counter(map(key, self.names)).items() if size > 1}
        return {each: at for each, at in class_keys(self.names).items() if each not in shared}

    def _places(self, texts: Iterable[str]) -> Ints:
        """Each name's place however it is spelt, and one past the last for any other."""
        exact, none = self.exact_matches, len(self.names)
        return np.array(
            [exact.get(t.strip(), self._keys.get(key(t), none)) for t in texts], np.intp
        )

    def _spelt_as_in(self, table: Table) -> Division:
        if not self.column:
            return self
        texts = sorted(set(written_cells(table, find_named(table, self.column))[1]) - {*self.names})
        spellings: dict[str, tuple[str, ...]] = {}
        for text, place in zip(texts, self._places(texts), strict=True):
            if place < len(self.names):
                spellings[self.names[place]] = (*spellings.get(self.names[place], ()), text)
        return replace(self, spellings=spellings)

    def _in_order(self, curves: Curves) -> Curves:
        if tuple(curves) == self.names:
            return curves
        found = dict(zip(self._places(curves).tolist(), curves.values(), strict=True))
        if absent := [name for at, name in enumerate(self.names) if at not in found]:
            raise InputError(
                f"The record has {listed(absent)}, and these rows have {listed(curves)}."
            )
        return Curves({name: found[at] for at, name in enumerate(self.names)})

    def _label_scores(self, table: Table, notes: list[str]) -> Floats:
        assert self.layout
        # A record made from arrays may know a label's scores by a name that a file gives its truth.
        found = None if self.layout.truth else guess_layout(table, Roles(multilabel=True))
        if found and set(found.truth) & set(self.layout.scores):
            raise InputError(
                f"The record takes scores from {listed(self.layout.scores)}, but in {table.name} "
                "those hold the true labels. Give the scores alone, under those names."
            )
        return self.layout.read(table, notes)


class PartScores(NamedTuple):
    rows: Ints | slice
    scores: Floats
