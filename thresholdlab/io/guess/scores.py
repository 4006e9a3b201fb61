"""Which column holds the scores for a truth. Names put them in order, and the rows try them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from thresholdlab.core.arrays import are_probabilities
from thresholdlab.core.classes import NO, YES, find_class, key
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Option
from thresholdlab.core.text import listed, quoted
from thresholdlab.io import names
from thresholdlab.io.formats.arrays import as_text
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.survey import (
    ENOUGH_ROWS,
    Column,
    Fit,
    columns_by_class,
    correlation,
    determines,
    look_like_logits,
)
from thresholdlab.io.layouts.cells import ABSENT, Classes, read_classes
from thresholdlab.io.layouts.decoding import Decoding, find_named
from thresholdlab.io.roles import NONE, Roles, words_for

NOT_SCORES = words_for("labels", "groups", "sizes") | {"sample"}
_OF_REAL_MODELS = frozenset({"forest", "reconstruction"})  # despite `random` and `error`
_OF_ANSWERS = names.PREDICTED | {"response", "guess", "choice", "model", "llm", "judge", "verdict"}
_MOST_UNNAMED_MODELS, _MOST_TRIED = 20, 60
_FAR = 0.1
"""The lead in AUC by which a column replaces one that is at chance."""

# How much a column looks like a score.
UNLIKELY, NUMBER, SHARE, NAMED, NAMED_SHARE, PLAINLY = range(6)


def score_rank(column: Column) -> int | None:
    title = column.title
    named = names.suggests_score(title)
    if column.is_vector:
        if names.mentions(title, names.TRUTH | names.LABEL) and not named:
            return None
        return (NAMED_SHARE + names.mentions(title, names.PROBABILITY)) if named else NUMBER
    if not column.is_numeric:
        # Better to report the text in `score` than to pass on to some other column.
        return NAMED if names.is_just(title, names.PROBABILITY | {"score"}) else None
    is_plain = names.is_just(title, names.SCORE)
    if column.is_flag:
        is_hard = names.mentions(title, names.PREDICTED | names.LABEL)
        return None if not named else UNLIKELY if is_hard else NAMED
    if not is_plain and (column.is_id or names.is_just(title, NOT_SCORES, names.FILLER)):
        return None
    if names.mentions(title, names.BOOKKEEPING) and not (named and title[-1].isdigit()):
        return UNLIKELY
    if names.mentions(title, names.NOT_SCORE) and not names.mentions(title, _OF_REAL_MODELS):
        return SHARE if named else NUMBER
    if named:
        return NAMED + column.is_share + is_plain
    if names.mentions(title, names.METHOD) and column.is_graded:
        return SHARE + column.is_share
    if names.mentions(title, names.WEIGHT | names.COVARIATE | names.AMOUNT) or column.levels == 1:
        return UNLIKELY
    return SHARE if column.is_share else NUMBER


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to take a column as the score, with the roles that say so."""

    score: Column
    y: np.ndarray
    values: np.ndarray
    """On the sampled rows, ranked as the decoded scores will be."""
    options: dict[str, Any] = field(default_factory=dict)
    others: tuple[Reading, ...] = ()
    """Where the rows leave a doubt, the less likely ways."""

    @cached_property
    def fit(self) -> Fit:
        return Fit(self.y, self.values)


@dataclass(frozen=True, eq=False)
class Candidates:
    """The columns that could be scores for a truth, whose `codes` are for the sampled rows."""

    table: Table
    columns: Sequence[Column]
    sets: Sequence[list[Column]]
    truth: Classes
    roles: Roles

    @property
    def classes(self) -> tuple[str, ...]:
        return self.truth.names

    @cached_property
    def free(self) -> list[Column]:
        taken = self.roles.columns() - {self.roles.score, self.roles.amount, self.roles.predicted}
        return [column for column in self.columns if column.name not in taken]

    @cached_property
    def predictions(self) -> list[Column]:
        """The columns that are named as the model's labels, and hold these classes."""
        is_true = names.mentions(self.roles.label or "", names.TRUTH)
        return [
            column
            for column in self.free
            if names.mentions(column.title, _OF_ANSWERS | names.LABEL)
            if not names.mentions(column.title, names.TRUTH) and column.holds(self.classes)
            if names.suggests_score(column.title)
            or (column.title == "label" and is_true)
            or not determines(column.codes, self.truth.codes)
        ]

    @cached_property
    def by_class(self) -> list[dict[int, Column]]:
        """For each model, its column for each class, as the names or else the rows show."""
        usable = [c for c in self.free if not (c in self.predictions or c.is_vector or c.is_flag)]
        named = columns_by_class(usable, self.classes, self.roles.label or "")
        sets = [each for each in self.sets if len(each) == len(self.classes)]
        if len(self.classes) > 2 and not (named or sets):  # logits need not be called so
            alike = groupby((c for c in usable if c.is_graded), lambda c: names.words(c.title)[:-1])
            sets = [own for stem, run in alike if len(own := [*run]) == len(self.classes) and stem]
        for group in sets:
            known = next((model for model in named if set(model.values()) <= set(group)), None)
            if known is None:
                named += filter(None, [self._matched(group)])
            elif len(group) == 2 and len(known) == 1:
                ((code, column),) = known.items()
                known[1 - code] = group[1 - group.index(column)]
            elif known.items() <= (whole := self._matched(group)).items():
                known.update(whole)
        return named

    def _matched(self, group: list[Column]) -> dict[int, Column]:
        order = self._order(np.column_stack([column.numbers for column in group]))
        return {code: group[at] for code, at in enumerate(order)}

    def positions_in(self, vectors: Column) -> list[int]:
        """Of each class's number. They are in sorted order, unless the rows show otherwise."""
        is_open = vectors.width == len(self.classes) > 2 and not (
            vectors.is_named or vectors.is_ranked
        )
        return (self._order(vectors.vectors) if is_open else []) or [*range(vectors.width)]

    def _order(self, values: np.ndarray) -> list[int]:
        """Each class's column is the one that is highest in its rows. Empty if that is unclear."""
        known = (self.truth.codes >= 0) & np.isfinite(values).all(axis=1)
        values, codes, size = values[known], self.truth.codes[known], values.shape[1]
        if len(codes) < 2:
            return []
        values = values - values.mean(axis=1, keepdims=True)
        values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)
        lifts = np.zeros((size, size))
        np.add.at(lifts, codes, values)
        order = lifts.argmax(axis=1)
        if lifts.trace() >= 0.9 * lifts.max(axis=1).sum():  # a rare class's best may be luck
            order = np.arange(size)
        fit = Fit((order[codes, None] == np.arange(size)).ravel(), values.ravel())
        is_sure = len(set(order.tolist())) == size and fit.auc > 0.5 + 3.5 * fit.noise
        return order.tolist() if is_sure else []

    @cached_property
    def ranks(self) -> dict[Column, int]:
        ranks = {column: score_rank(column) for column in self.free}
        for column in self.predictions:
            if ranks.get(column) is not None and len(column.keys) <= len(self.classes):
                ranks[column] = UNLIKELY
        for model in self.by_class:
            for column in model.values():
                is_plain = len(model) == len(self.classes) and column.is_share
                ranks[column] = PLAINLY if is_plain else max(NAMED, ranks[column] or 0)
        return {column: rank for column, rank in ranks.items() if rank is not None}

    @property
    def likely(self) -> list[Column]:
        """The columns that are named as scores."""
        return [column for column, rank in self.ranks.items() if rank >= NAMED]

    @cached_property
    def _class_of(self) -> dict[Column, int]:
        return {column: code for model in self.by_class[::-1] for code, column in model.items()}

    def class_of(self, column: Column) -> int | None:
        return self._class_of.get(column)

    def model_of(self, column: Column) -> dict[int, Column]:
        return next((model for model in self.by_class if column in model.values()), {})

    def siblings(self, score: Column) -> list[Column]:
        """The same model's columns for other classes, or else those named like this one."""
        model, own = list(self.model_of(score).values()), names.words(score.title)
        alike = (
            column
            for column in self.ranks
            if column.is_numeric and len(words := names.words(column.title)) == len(own) > 1
            if words[:-1] == own[:-1] or words[1:] == own[1:]
        )
        whole = (group for group in self.sets if {score, *model} <= set(group))
        return [c for c in next(whole, model if len(model) > 1 else alike) if c is not score]

    def are_logits(self, score: Column) -> bool:
        """Whether the score and the other classes' beside it look like logits."""
        if score.is_vector:
            values = score.vectors
        elif score.is_numeric:
            values = np.column_stack([c.numbers for c in (score, *self.siblings(score))])
        else:
            return False
        is_signed = names.mentions(score.title, names.LOGIT) or bool(np.any(values < 0))
        return is_signed and look_like_logits(values)

    @cached_property
    def for_every_class(self) -> list[Column]:
        """A column for each class, or one of vectors or of a lone score. Empty if unclear."""
        sizes, enough = self.truth.sizes, 0.9 * sum(self.truth.sizes)
        for model in self.by_class:
            if len(model) > 1 and sum(sizes[code] for code in model) >= enough:
                first = next(iter(model.values()))
                own = {first, *self.siblings(first)}
                return [column for column in self.columns if column in own]
        if sets := [group for group in self.sets if self.ranks.keys() >= set(group)]:
            return sets[0]
        ranks = {c: rank for c, rank in self.ranks.items() if c.is_vector or not c.is_whole}
        best = max(ranks, key=ranks.__getitem__, default=None)
        if best is None or best.is_vector or len(self.classes) == 2:
            return [best] if best and best.is_vector else []
        plain = [column for column in ranks if not column.is_vector]
        alike = plain if ranks[best] < SHARE else [c for c in plain if c in self.siblings(best)]
        if len(alike := [c for c in plain if c is best or c in alike]) > 1:
            return [] if all(column.is_share for column in alike) else alike
        return [] if self.classes or list(ranks.values()).count(ranks[best]) > 1 else [best]

    @cached_property
    def scored(self) -> list[int]:
        """The classes that have scores of their own, where there are more than two."""
        columns, size = self.for_every_class, len(self.classes)
        if columns and columns[0].is_vector:
            return list(range(size)) if columns[0].width >= size > 2 else []
        codes = max(self.by_class, key=len, default={})
        return list(codes) if len(codes) > 2 else []

    def readings(self, positive: int, named: Column | None = None) -> list[Reading]:
        """The likeliest way to score this class, followed by any that are in doubt."""
        if named:
            own = self.read(named, positive)
            return [own, *own.others]
        if not (usable := sorted(self._usable(positive), key=self._preference, reverse=True)):
            return []
        tried = [self.read(column, positive) for column in usable[:_MOST_TRIED]]
        tried = [r for r in tried if not any(_is_derived(r, each) for each in tried[:4])] or tried
        first, rank = tried[0], self._preference(tried[0].score)[0]
        if not (first.score.is_numeric or first.score.is_vector):
            return [first]
        likely = [each for each in tried[1:] if self.ranks[each.score] > UNLIKELY]
        lift = max(each.fit.lift for each in (first, *likely))

        def is_luck(fit: Fit) -> bool:
            return not fit.is_clear or fit.lift < min(4 * fit.noise, lift / 3)

        is_constant = first.score.is_numeric and first.score.levels == 1
        better = [r for r in likely if r.fit.beats(first.fit, _FAR) and not is_luck(r.fit)]
        better = better or [r for r in likely if is_constant and r.fit.lift]
        if better and is_luck(first.fit):
            is_plain = names.is_just(first.score.title, names.SCORE) and not is_constant
            if self.ranks[better[0].score] < (NAMED if is_plain else min(rank, SHARE)):
                return [*better, first]
            first = better[0]
        elif not (_is_of_a_model(first.score) or rank == PLAINLY):  # Features are scores too.
            better = [r for r in better if rank <= NUMBER or r.fit.beats(first.fit, 1.5 * _FAR)]
            if models := [r for r in better if _is_of_a_model(r.score)]:
                first = models[0]
            elif rank <= NAMED and (
                better := [r for r in better if self.ranks[r.score] >= min(rank, SHARE)]
            ):
                return [*sorted(better, key=lambda each: -each.fit.lift), first]
        if first.score.is_flag and (finer := [r for r in likely if r.score.is_graded]):
            return [*finer, first]
        if rank == UNLIKELY and first.score not in self.predictions:
            tried.sort(key=lambda each: -each.fit.lift)
            return [each for each in tried if each.fit.is_clear] or tried
        ways = [first, *self._other_classes(first, positive)]
        return [*sorted(ways, key=lambda each: -each.fit.auc), *first.others]

    def _usable(self, positive: int) -> list[Column]:
        """Not the columns for other classes, where this one has its own."""
        others = {
            c for m in self.by_class if positive in m for c in m.values() if c is not m[positive]
        }
        return [column for column in self.ranks if column not in others]

    def _preference(self, column: Column) -> tuple[int, bool, bool]:
        """Of scores that look alike, the one named after the label: `fear_score` for `fear`."""
        rank, subject = self.ranks[column], names.subject(self.roles.label or "")
        own = names.subject(column.title)
        if subject and subject <= own and rank > UNLIKELY:
            return max(rank, NAMED_SHARE) if rank >= NAMED else rank, subject == own, True
        return min(rank, NUMBER) if self.is_for_another_label(column) else rank, False, False

    def is_for_another_label(self, column: Column) -> bool:
        """As `anger_score` is beside `anger`, unless that is the model's own cut of it."""
        mark = self._marks.get(names.subject(column.title))
        if mark is None or self.model_of(column) or not column.is_numeric:
            return False
        return not Fit(mark.codes, column.numbers).is_cut

    @cached_property
    def _marks(self) -> dict[frozenset[str], Column]:
        """The file's other labels by what they are about, if its label is one of several such."""
        own = names.subject(self.roles.label or "")
        marks = (c for c in self.free if own and not names.suggests_score(c.title) and c.is_binary)
        return {about: c for c in marks if (about := names.subject(c.title)) and about != own}

    def _other_classes(self, first: Reading, positive: int) -> list[Reading]:
        """The same model's other columns, where nothing says which class each is for."""
        score = first.score
        if self.class_of(score) is not None or not score.is_fractional or first.options:
            return []
        others = self.siblings(score)
        opposed = [c for c in others if correlation(score.numbers, c.numbers) < -0.5]
        opposed = others if any(score in group for group in self.sets) else opposed
        found = [self.read(column, positive) for column in opposed]
        if len(others) != 1 or not self.are_logits(score):
            return found
        # Two models are better than their difference. Two classes' logits are worse.
        pair = [self.read(column, positive, logits=True) for column in (score, *others)]
        joint = max(pair, key=lambda each: each.fit.auc)
        is_better = all(joint.fit.beats(self.read(c, positive).fit, 0.02) for c in (score, *others))
        return [joint, self.read(others[0], positive)] if is_better else found

    def read(self, score: Column, positive: int, *, logits: bool = False) -> Reading:
        codes = self.truth.codes
        y = np.where(codes < 0, ABSENT, codes == positive)
        if score.is_vector:
            rows = score.vectors
            at = self.positions_in(score)[positive] if score.width == len(self.classes) else -1
            values = rows[:, at] - rows.mean(axis=1) * (score.width > 1)
        else:
            values = score.numbers
            if (logits or len(self.model_of(score)) > 1) and self.are_logits(score):
                values = values - np.max([c.numbers for c in self.siblings(score)], axis=0)
        plain = Reading(score, y, values, {"logits": True} if logits else {})
        is_open = self.roles.predicted is None and len(self.classes) == 2 and not logits
        if not (is_open and score.is_numeric and self.class_of(score) is None):
            return plain
        return self._as_confidence(plain, y, positive)

    def _as_confidence(self, plain: Reading, y: np.ndarray, positive: int) -> Reading:
        """A confidence is high for both of the model's labels, and a score for only one."""
        score = plain.score
        shares = (
            np.exp(score.numbers)
            if _is_log(score)
            else score.numbers / confidence_scale(score.values)
        )
        if score.is_flag or not are_probabilities(shares):
            return plain
        is_named = names.mentions(score.title, names.CONFIDENCE)
        is_likely = score.is_share or _is_log(score) or self.ranks.get(score, 0) >= NAMED
        is_folded = is_likely and not np.any(shares < 0.4999)
        named = self.predictions_for(score)
        spare = [c for c in self.free if is_folded and c.is_binary and len(c.keys) == 2]
        ways = []
        for column in named[:1] or [c for c in spare if not determines(y, c.codes)]:
            options: dict[str, Any] = {"predicted": column.name}
            said = column.codes_among(self.classes)
            if not column.holds(self.classes):  # the model has its own names for the classes
                side = int(Fit(y, np.where(column.codes == 1, shares, 1 - shares)).auc > 0.5)
                said = np.where(column.codes == side, positive, 1 - positive)
                options["model_positive"] = column.cells[int(np.argmax(column.codes == side))]
            cut = Fit(said == positive, shares).auc
            if (said == positive).all() or cut == 1 or (cut == 0 and not is_folded):
                continue
            values = np.where(said < 0, np.nan, np.where(said == positive, shares, 1 - shares))
            way = Reading(score, y, values, options)
            ways += [way] * (is_folded or way.fit.lift < 0.495)
        if not ways:
            return plain
        best = max(ways, key=lambda each: each.fit.auc)
        if (named and is_folded) or (best.fit.beats(plain.fit, _FAR) and best.fit.auc > 0.5):
            return best
        is_doubtful = named and is_named and not plain.fit.beats(best.fit, _FAR)
        plain = replace(plain, options={"predicted": NONE}) if is_doubtful else plain
        return replace(best, others=(plain,)) if is_doubtful else plain

    def predictions_for(self, score: Column) -> list[Column]:
        """With several models, a score goes with the prediction whose name is most like its own."""
        own = set(names.words(score.title))
        order, added = self.table.columns, self.table.models
        joined = order[order.index(added[0]) :] if added else ()  # Each file has its own.
        others = (c for c in self.predictions if (c.name in joined) == (score.name in joined))
        others = (column for column in others if column is not score)
        return sorted(others, key=lambda column: -len(own & set(names.words(column.title))))

    def top_class(self, named: Column | None) -> Reading | None:
        """Among many classes: a predicted label with its confidence, tried on being right."""
        scores = [c for c in self.ranks if c.is_numeric and not self.model_of(c)]
        scores = [
            c
            for c in scores
            if c.is_share or _is_log(c) or names.mentions(c.title, names.CONFIDENCE)
        ]
        score = named or max(scores, key=self.ranks.__getitem__, default=None)
        if score is None or not score.is_numeric or self.roles.predicted == "":
            return None
        unnamed = (c for c in self.free if len(c.keys if c.is_categorical else ()) > 2)
        spare = (c for c in unnamed if c.holds(self.classes) and not c.is_id)
        stated = [c for c in self.columns if c.name == self.roles.predicted]
        for column in stated or self.predictions_for(score) or spare:
            said, codes = column.codes_among(self.classes), self.truth.codes
            is_right = said == codes
            # Two columns of small numbers share their values too, but agree only by chance.
            by_chance = np.mean(said[:200, None] == codes[:200])
            is_named = column in self.predictions
            is_told = is_named and (len(codes) < ENOUGH_ROWS or not column.is_numeric)
            agrees = is_told or by_chance + 0.15 < is_right.mean() < 1 + is_named
            if stated or (len(column.keys) > 2 and agrees):
                options = {"predicted": column.name}
                return Reading(score, is_right, score.numbers, options)
        return None

    def models(self, score: Column, positive: int) -> tuple[str, ...]:
        """This column and those that look like other models' scores for the same class."""
        floor = SHARE if self.ranks.get(score, NUMBER) > NUMBER else NUMBER
        unnamed = sum(rank == SHARE for rank in self.ranks.values())
        floor = NAMED if unnamed > _MOST_UNNAMED_MODELS else floor  # so many are features
        own = {c for group in self.sets if score in group for c in group}
        found = {
            column
            for column in self._usable(positive)
            if column.is_numeric and self.ranks[column] >= floor and column not in own
            if self.class_of(column) in (None, positive) and not self.is_for_another_label(column)
        }
        return tuple(c.name for c in self.columns if c in found or c is score)


def _is_derived(reading: Reading, source: Reading) -> bool:
    """Whether it is another score's distance from a half or from the truth, as a loss is."""
    if reading is source or not (source.score.is_share and source.score.is_graded):
        return False
    if not reading.score.is_graded or not source.fit.is_clear or source.fit.lift == 0.5:
        return False
    own, other = reading.score.numbers, source.score.numbers
    gaps = [abs(other - 0.5)]
    if reading.fit.lift < source.fit.lift or reading.fit.lift == 0.5:
        y = (source.y == 1) == (Fit(source.y, other).auc > 0.5)
        gaps += [abs(other - y), other - y]
    is_copy = abs(correlation(own, other)) > 0.99
    return not is_copy and any(abs(correlation(own, gap)) > 0.995 for gap in gaps)


def _is_of_a_model(column: Column) -> bool:
    words = names.PROBABILITY | names.PREDICTED | names.METHOD
    return column.is_vector or names.mentions(column.title, words)


def no_score(table: Table) -> InputError:
    return InputError(
        f"No column of {table.name} looks like scores. Its columns are "
        f"{listed(table.columns)}: name one with ",
        Option("score"),
        ".",
    )


def ranked_question(found: Candidates, score: Column, element: int | None) -> AmbiguousInputError:
    """For vectors that may be sorted by rank, as a pipeline's top classes are."""
    answers = [
        Answer(
            f"By rank: the first is the confidence in {quoted(column.name)}",
            {"element": 0, "predicted": column.name},
        )
        for column in found.predictions
    ]
    return AmbiguousInputError(
        f"In every cell of {quoted(score.name)} the numbers fall, so they may be sorted by rank. "
        "Then the file needs the classes' names, or the predicted label, beside them. "
        "How are they ordered?",
        "element",
        [*answers, Answer("By class, the same in every row", {"element": element})],
    )


def confidence_scale(values: np.ndarray) -> int:
    """1, or 10 for marks out of ten, or 100 where confidences are in per cent."""
    return 100 if np.any(values > 10) else 10 if np.any(values > 1.5) else 1


def _is_log(column: Column) -> bool:
    """Whether it holds logarithms of probabilities, as a language model gives for its answer."""
    is_named = re.search(r"log[\W_]?(?:p\b|prob|lik)", column.title, re.I)
    return bool(is_named) and column.is_numeric and not np.any(column.values > 0)


def decoding_of(
    table: Table, roles: Roles, classes: Sequence[str] = (), other_columns: Sequence[str] = ()
) -> Decoding:
    """The decoding that settled roles imply for this table, whose true classes may be known."""
    if roles.score is None:
        raise InputError("Name the column of scores with ", Option("score"), ".")
    score = Column(table, find_named(table, roles.score))
    decoding = Decoding(column=score.name, percent=bool(roles.percent))
    if score.is_named and roles.element is None:
        decoding = replace(score.decoding, percent=decoding.percent, logits=bool(roles.logits))
        said = decoding.named_scores(table).classes
        return _with_labels(decoding, said, said, roles, classes)
    if score.is_vector:
        decoding = replace(decoding, length=score.width, element=_element(score, roles))
    if roles.logits:
        if score.width == 1 and not other_columns:
            raise InputError(
                f"No other class has a logit beside {quoted(score.name)}. Name the columns after "
                "their classes, or drop ",
                Option("logits"),
                ".",
            )
        decoding = replace(decoding, logits=True, other_columns=tuple(other_columns))
    if roles.predicted and roles.correctness and roles.abstain:
        return replace(decoding, answer=find_named(table, roles.predicted))
    if not roles.predicted or roles.correctness:
        return decoding
    predicted = find_named(table, roles.predicted)
    scale = 100 if roles.percent else confidence_scale(replace(decoding, percent=False).read(table))
    decoding = replace(decoding, predicted=predicted, scale=scale, is_log=_is_log(score))
    said = _predicted_labels(table, predicted)
    cells = as_text(table.data[predicted]).unique().drop_null().to_pylist()
    spellings = sorted(cell for cell in cells if key(cell) in map(key, said))
    return _with_labels(decoding, said, spellings, roles, classes)


def _element(score: Column, roles: Roles) -> int:
    if str(roles.element) not in map(str, range(score.width)):
        raise InputError(
            f"The column {quoted(score.name)} has {score.width} numbers in a cell. "
            "Say which is the score with ",
            Option("element"),
            f", from 0 to {score.width - 1}.",
        )
    return int(roles.element or 0)


def _predicted_labels(table: Table, column: str) -> tuple[str, ...]:
    said = read_classes(table, column)
    if len(said) > 2:
        stray = said.first_row(said.sizes.index(min(said.sizes)))
        raise InputError(
            f"{table.describe_cell(column, stray)}. The predictions are {listed(said.names)}, "
            "but a confidence gives a score only where there are two."
        )
    return said.names


def _with_labels(
    decoding: Decoding,
    said: Sequence[str],
    spellings: Sequence[str],
    roles: Roles,
    classes: Sequence[str],
) -> Decoding:
    """With the model's labels for each side. A side that it never predicts keeps its own name."""
    positive = str(roles.model_positive or roles.positive)
    negatives = [name for name in classes if name != roles.positive]
    same = next((each for each in (YES, NO) if key(positive) in each), frozenset())
    own = [s for s in spellings if key(s) == key(positive)]
    own = own or [s for s in spellings if key(s) in same]
    if not own and roles.model_positive and len(said) > 1:
        raise InputError(f"The model's classes are {listed(said)}, not {quoted(positive)}.")
    is_unknown = bool(classes and said) and find_class(classes, said[0]) is None
    if not own and not roles.model_positive and (len(said) > 1 or is_unknown):
        question = f"The model's classes are {listed(said)}. Which one means {quoted(positive)}?"
        choices = said if len(said) > 1 else (*said, positive)
        raise AmbiguousInputError(question, "model_positive", choices)
    others = [s for s in spellings if s not in own] or negatives
    return replace(
        decoding, positive_labels=tuple(own or [positive]), negative_labels=tuple(others)
    )
