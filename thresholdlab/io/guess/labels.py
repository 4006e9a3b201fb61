"""Which column holds the truth, and how it reads as two classes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thresholdlab.core.classes import NO, YES, find_class, is_yes_and_no, key
from thresholdlab.core.errors import (
    AmbiguousInputError,
    Answer,
    InputError,
    Message,
    NoLabelsError,
    Option,
)
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.io import names
from thresholdlab.io.formats.parsed import MAX_CLASSES
from thresholdlab.io.formats.table import Table
from thresholdlab.io.guess.scores import Candidates, Reading
from thresholdlab.io.guess.survey import CLEAR_GAP, ENOUGH_ROWS, Column, Fit, determines
from thresholdlab.io.layouts.cells import ABSENT, Classes
from thresholdlab.io.roles import Roles, words_for

OTHER_ROLES = words_for("groups", "sizes") | names.COVARIATE | {"positives", "negatives"}
BESIDE_SCORES = "predicted "
"""Goes before the name of a column of labels when a second file has one of that name."""
_OF_TRUTH = names.TRUTH | names.LABEL
_SURELY_TRUTH = frozenset({"true", "truth", "actual", "gold", "gt", "groundtruth"})
_SIDES = frozenset({"true", "false", "positive", "negative", "pos", "neg"})
_OF_COHORTS = frozenset({"group", "cohort", "patient", "key", "subject"})
_MOST_MODELS = 12
_TICKS = YES | {"x", "✓", "✔", "*"}

# How much a column looks like the true labels. The first counts only if the scores fit it.
UNNAMED, FAINTLY, BINARY, HINTED, LABEL, TRUTH, JOINED = range(7)


def label_rank(column: Column) -> int | None:
    """By its name and its own values. None rules it out."""
    title, is_truth = column.title, names.mentions(column.title, names.TRUTH)
    if column.name in (BESIDE_SCORES + name for name in column.table.joined):
        return LABEL
    if not column.is_categorical or (names.mentions(title, names.PREDICTED) and not is_truth):
        return None
    keys = column.keys
    recurs = column.is_binary or 2 * len(keys) <= keys.total()
    if names.suggests_score(title) and not is_truth:
        return UNNAMED if column.is_binary else None  # as `high_risk` may be
    if is_about_errors(column):
        return BINARY + names.is_just(title, names.OF_ERRORS) if column.is_binary else None
    if names.is_just(title, _OF_TRUTH, names.CODE):
        return FAINTLY if not recurs else TRUTH if is_truth else LABEL  # a `reference` can be an id
    if not keys or column.is_id or names.is_just(title, OTHER_ROLES, frozenset()):
        return UNNAMED if column.is_binary and names.mentions(title, _OF_COHORTS) else None
    if len(keys) == 1:  # a sample can miss a few rare positives
        is_sampled = len(column.sample) < len(column.table) and keys.keys() <= NO
        return FAINTLY if is_sampled or is_ticked(column) else None
    is_human = names.is_just(title, frozenset({"human"}), names.LABEL | {"verdict", "judgment"})
    if (names.mentions(title, _SURELY_TRUTH) or is_human) and recurs:
        return LABEL
    if column.is_binary:
        return HINTED if names.mentions(title, names.EVENT | _OF_TRUTH) else BINARY
    if len(keys) == keys.total() or len(keys) > MAX_CLASSES:
        return None
    return FAINTLY if not title or (recurs and names.mentions(title, _OF_TRUTH)) else UNNAMED


def is_about_errors(column: Column) -> bool:
    """Whether its name or its values say how a prediction fared."""

    def says_so(text: str) -> bool:
        words = set(names.words(text))
        return names.mentions(text, names.OF_ERRORS) or (len(words) > 1 and words - {"is"} < _SIDES)

    is_named = says_so(column.title) and not names.mentions(column.title, names.LABEL)
    return is_named or (1 < len(column.keys) <= 4 and all(map(says_so, column.keys)))


def is_ticked(column: Column) -> bool:
    """Whether some rows have a mark, such as x, and the others nothing."""
    keys = column.keys
    return len(keys) == 1 and keys.keys() <= _TICKS and keys.total() < len(column.sample)


@dataclass(frozen=True, eq=False)
class Truth:
    """A column tried as the truth, with the scores that would go with it."""

    column: Column
    found: Candidates

    @cached_property
    def reading(self) -> Reading | None:
        found, sizes = self.found, self.found.truth.sizes
        named = next((c for c in found.columns if c.name == found.roles.score), None)
        if len(sizes) < 2:
            return None
        if len(sizes) > 2 and not found.scored and (top := found.top_class(named)):
            return top
        # Among strays the second commonest class stands out, and among ratings the last.
        positive = found.truth.positive() if len(sizes) == 2 else int(np.argsort(sizes)[-2])
        positive = len(sizes) - 1 if self.column.is_numeric and not found.scored else positive
        ways = found.readings(positive, named)
        # A feature fits other features, so in doubt the best named score is the one to try.
        return max(ways, key=lambda each: found.ranks.get(each.score, 0), default=None)

    @cached_property
    def fit(self) -> Fit:
        return self.reading.fit if self.reading else Fit(np.empty(0), np.empty(0))

    def fit_among(self, rows: np.ndarray) -> Fit:
        return Fit(self.reading.y[rows], self.reading.values[rows]) if self.reading else self.fit

    @property
    def score(self) -> str:
        return self.reading.score.name if self.reading else ""

    @property
    def predicted(self) -> str:
        return str(self.reading.options.get("predicted", "")) if self.reading else ""

    @cached_property
    def is_decision(self) -> bool:
        """Whether the model made it: a cut of its score, or its first or second choice."""
        found, codes = self.found, self.found.truth.codes
        if found.scored:
            if not (columns := found.for_every_class):
                return False
            rows = np.column_stack([c.vectors if c.is_vector else c.numbers for c in columns])
            is_top = rows == rows.max(axis=1, keepdims=True)
            tops = np.where(is_top.sum(axis=1) == 1, is_top.argmax(axis=1), ABSENT)
            is_told = len(codes) >= ENOUGH_ROWS and not columns[0].is_ranked
            seconds = rows.argsort(axis=1)[:, -2]
            return is_told and (determines(tops, codes) or determines(seconds, codes))
        if self.reading is None or self.reading.score.is_flag:
            return False
        others = (c for c in found.likely[:_MOST_MODELS] if c.is_graded and len(found.classes) == 2)
        is_cut = self.fit.is_cut and not self.predicted
        return is_cut or any(Fit(codes, column.numbers).is_cut for column in others)

    @property
    def has_scores(self) -> bool:
        """Whether the file has the kind of scores that so many classes need."""
        return self.column.is_binary or bool(self.found.scored or self.predicted)

    @property
    def is_sound(self) -> bool:
        is_clear = self.fit.is_clear or (self.has_scores and not self.column.is_binary)
        return is_clear and not self.is_decision

    @cached_property
    def rank(self) -> int:
        column, found = self.column, self.found
        rank = label_rank(column) or UNNAMED
        if column.name in column.table.joined and rank > FAINTLY:
            return JOINED if rank >= LABEL else TRUTH
        own = [word for word in names.subject(column.title) if len(word) > 3]
        is_echoed = own and all(word in self.score.casefold() for word in own)  # `cancer_risk`
        is_echoed = is_echoed and rank >= BINARY and names.suggests_score(self.score)
        if (is_echoed and not self.is_decision) or self.names_scores:
            return max(rank, LABEL)
        if len(found.classes) > 2 and (found.scored or self.predicted):
            said = [column.name for column in found.predictions]
            return max(rank, HINTED if found.scored or self.predicted in said else BINARY)
        # With no name to speak for it, a column is a truth only if the scores predict it.
        is_unfit = self.fit.noise < 0.08 and self.fit.lift < max(CLEAR_GAP, 3 * self.fit.noise)
        is_only = len(found.columns) == 2 and is_yes_and_no(column.keys)
        if rank <= BINARY and column.title and is_unfit and not is_only:
            return UNNAMED
        fits = self.is_sound if names.suggests_score(column.title) else self.fit.is_clear
        return max(rank, FAINTLY) if fits and len(column.keys) == 2 else rank

    @cached_property
    def names_scores(self) -> bool:
        """Whether its values name columns of scores, as `fraud` does `.pred_fraud`."""
        found = self.found
        return not (self.column.is_numeric or is_yes_and_no(self.column.keys)) and any(
            key(found.classes[code]) in key(column.name)
            for model in found.by_class
            if 2 * len(model) >= len(found.classes)
            for code, column in model.items()
            if len(found.classes[code]) > 1 or len(model) > 1
        )

    def is_twin_of(self, other: Truth) -> bool:
        ours, theirs = self.found.truth.codes, other.found.truth.codes
        return determines(ours, theirs) and determines(theirs, ours)

    def follows_from(self, other: Truth) -> bool:
        """Whether it only grades the other's classes, or says if the model got them right."""
        if other is self or is_about_errors(other.column) or other.rank == UNNAMED:
            return False
        if not (other.is_sound and other.has_scores and other.reading):
            return False
        if len(self.found.classes) > 2 and not (self.found.scored or self.predicted):
            return determines(self.found.truth.codes, other.found.truth.codes)
        if not is_about_errors(self.column) or (self.fit.lift == 0.5 and not self.predicted):
            return False
        truth, own = other.found.truth.codes, self.found.truth.codes
        fits = (Fit(np.where(truth == side, own, ABSENT), other.reading.values) for side in (0, 1))
        return len(other.found.classes) > 2 or all(f.lift == 0.5 or f.noise == np.inf for f in fits)

    def challenges(self, top: Truth) -> bool:
        """Whether it leaves a doubt beside a better named column that the scores fit too."""
        if top.predicted == self.column.name:  # a pipeline calls its own answer `label`
            is_pipeline = names.mentions(top.column.title, names.LABEL) or self.rank == top.rank
            is_settled = top.rank >= TRUTH or top.names_scores or top.predicted in top.score
            return is_pipeline and not is_settled
        if self.rank == top.rank or (top.rank == JOINED and self.rank >= HINTED):
            return self.has_scores >= top.has_scores
        if top.rank >= TRUTH or not self.has_scores:
            return False
        if top.rank < LABEL or not top.has_scores:
            return self.fit.lift > 0.6 * top.fit.lift
        if top.fit.lift > 0.48 and self.fit.lift > 0.3:  # `label` may be a rounded score's cut
            return True
        # Beside `label`, `is_fraud` could be the truth, but `previous_fraud` is a feature.
        return names.is_just(self.column.title, names.EVENT) and not top.names_scores


def likeliest(trials: list[Truth]) -> list[Truth]:
    """The truth, or else the columns that may be it. Of those that say the same, one stays."""

    def order(each: Truth) -> tuple[object, ...]:
        rank = each.rank, each.is_sound, not each.is_decision, each.has_scores
        return *rank, each.column.keys.total(), is_yes_and_no(each.column.keys), each.fit.auc > 0.5

    distinct: list[Truth] = []
    for trial in sorted(trials, key=order, reverse=True):
        twin = next(filter(trial.is_twin_of, distinct), None)
        if twin and trial.names_scores > twin.names_scores:
            vars(trial)["rank"] = twin.rank
            distinct[distinct.index(twin)] = trial
        elif not twin and trial.rank > UNNAMED and not any(map(trial.follows_from, trials)):
            distinct.append(trial)
    if not distinct:
        return []
    top, *others = distinct
    sound = [each for each in others if each.is_sound and each.has_scores]
    sound.sort(key=lambda each: (each.rank, each.fit.lift), reverse=True)
    if top.is_sound:
        found = [top, *(each for each in sound if each.challenges(top))]
        if top.rank < LABEL:
            found.sort(key=lambda each: (each.rank >= HINTED, each.fit.lift), reverse=True)
        return sorted(found, key=lambda each: (each.predicted, each.score) != ("label", "score"))
    if top.is_decision and top.rank >= TRUTH:
        return [top]
    if not top.has_scores and (fitting := [t for t in others if t.has_scores and t.fit.is_clear]):
        return likeliest(fitting)
    if sound:
        is_outdone = top.fit.is_cut or top.rank <= BINARY
        is_named = sound[0].rank >= min(top.rank, HINTED)
        return likeliest(sound) if is_outdone and is_named else [*sound, top]
    floor = FAINTLY if top.fit.is_cut else top.rank
    peers = [t for t in others if t.rank >= floor and t.has_scores >= top.has_scores]
    if not top.is_decision:
        return [top, *(each for each in peers if not each.is_decision)]
    peers = [each for each in peers if not each.is_decision or each.rank == top.rank]
    return [*(each for each in peers if not is_about_errors(each.column)), top]


def label_question(trials: list[Truth]) -> AmbiguousInputError | None:
    """What is to be asked about the likeliest columns, if anything."""
    top, name = trials[0], quoted(trials[0].column.name)
    answers = [
        Answer(each.column.name, {"label": each.column.name})
        if not is_ticked(each.column)
        else Answer("A blank is a no", {"label": each.column.name, "missing_labels": "negative"})
        for each in trials
    ]
    if len(trials) > 1:
        cuts = [t for t in trials if t.is_decision and t.reading and not t.found.scored][:1]
        why = [f"{quoted(t.column.name)} may be the model's own decision. " for t in cuts]
        return AmbiguousInputError(
            f"{''.join(why)}Which column holds the true labels?", "label", answers
        )
    if is_ticked(top.column):
        return AmbiguousInputError(
            f"{name} has only marks and blanks. What is a blank?", "label", answers
        )
    if top.rank >= TRUTH or not top.reading:
        return None
    score, values = quoted(top.reading.score.name), top.reading.values
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_folded = len(values) >= ENOUGH_ROWS and 0.5 < low < 0.55 and 0.8 < high <= 1
    if (
        top.is_decision
        and len(values) >= ENOUGH_ROWS
        and (top.fit.is_cut or (top.found.scored and top.rank < LABEL))
    ):
        doubt = f"{name} is a cut of {score}, so it may be the model's own decision."
    elif is_folded and top.fit.auc < 0.75 and not top.predicted and top.rank > FAINTLY:
        doubt = f"{score} begins at a half, so {name} may be the prediction that it is sure of."
    elif top.rank < LABEL and top.column.is_binary and any(len(s) > 2 for s in top.found.sets):
        doubt = f"The scores are for several classes, but {name} has two."
    else:
        return None
    other = " If the truth is in another file, give that with ", Option("labels")
    return AmbiguousInputError(Message(doubt, *other, ". Is it in this column?"), "label", answers)


def graded_label(columns: Iterable[Column], taken: Collection[str] = ()) -> Column | None:
    """A column that is named as the truth but holds fractions, such as the raters' share."""
    found = (
        column
        for column in columns
        if column.name not in taken and column.name in (column.table.joined or [column.name])
        if column.is_graded and not names.suggests_score(column.title)
        if names.mentions(column.title, names.TRUTH | names.LABEL)
    )
    return max(found, key=lambda c: names.is_just(c.title, names.TRUTH | names.LABEL), default=None)


def no_label(table: Table, *, can_join: bool = True) -> InputError:
    join = (", or give a file of labels with ", Option("labels")) if can_join else ()
    return NoLabelsError(
        f"No column of {table.name} looks like the true labels. Name one of "
        f"{listed(table.columns, 'or')} with ",
        Option("label"),
        *join,
        ".",
    )


_MOST_CLASSES_OFFERED = 10


def graded_question(label: Column, rivals: Sequence[Column] = ()) -> AmbiguousInputError:
    """For labels such as the share of raters who said yes."""
    others = [Answer(f"The truth is in {quoted(c.name)}", {"label": c.name}) for c in rivals]
    named = {"label": label.name} if rivals else {}
    return AmbiguousInputError(
        f"{quoted(label.name)} holds numbers from {label.values.min():g} to "
        f"{label.values.max():g}, not two classes. Above which is a row positive?",
        "label_above",
        [*(Answer(each.label, {**named, **each.options}) for each in _cuts(label)), *others],
    )


def stray_question(
    table: Table, roles: Roles, classes: Classes, scored: Sequence[str]
) -> InputError:
    """For labels of classes that have no scores, among several that have."""
    strays = [name for name in classes.names if find_class(scored, name) is None]
    cell = table.describe_cell(str(roles.label), classes.first_row(classes.names.index(strays[0])))
    found = f"{cell}, but the scores are for {listed(scored)}."
    if len(strays) >= len(classes) / 2:
        return InputError(f"{found} Name each column of scores after its class.")
    size = sum(classes.sizes[classes.names.index(name)] for name in strays)
    meaning = f"Leave out the {counted(size, 'row')} labelled {listed(strays, 'or')}"
    answer = Answer(meaning, {"ignore": _one_or_all([*roles.ignore, *strays])})
    return AmbiguousInputError(f"{found} Is that a mistake in the file?", "ignore", [answer])


def third_label_question(label: Column, classes: Classes, roles: Roles) -> InputError:
    strays = _strays(classes)
    others = [name for name in classes.names if name != strays[0]]
    cell = label.table.describe_cell(label.name, classes.first_row(classes.names.index(strays[0])))
    found = f"{cell}, {'a third' if len(others) == 2 else 'another'} label beside {listed(others)}."
    if len(classes) > _MOST_CLASSES_OFFERED and not label.is_numeric:
        how = Option("label"), ", or tell one class from the others with ", Option("positive")
        return InputError(found, " Name another column with ", *how, " and ", Option("rest"), ".")
    left, answers = [*roles.ignore, *strays[:-2]], []
    if len(classes) <= _MOST_CLASSES_OFFERED and roles.positive not in left:
        meaning = f"Leave out the rows labelled {listed(left, 'or')}"
        answers.append(Answer(meaning, {"ignore": _one_or_all(left)}))
    answers += _cuts(label) if label.is_numeric and roles.positive is None else []
    for name in classes.names[:_MOST_CLASSES_OFFERED] if not roles.positive else [roles.positive]:
        answers.append(Answer(f"{quoted(name)} against the rest", {"positive": name, "rest": True}))
    question = f"{found} If that is no mistake in the file, what are the two classes?"
    return AmbiguousInputError(question, next(iter(answers[0].options)), answers)


def _one_or_all(values: list[str]) -> str | tuple[str, ...]:
    return values[0] if len(values) == 1 else tuple(values)


def _strays(classes: Classes) -> list[str]:
    """The classes from the likeliest stray: a yes and a no come last, and else the commonest."""
    keys = [key(name) for name in classes.names]
    pairs = [{"0", "1"}] if {"0", "1"} <= set(keys) else []
    pairs += [{a, b} for a in keys[:20] for b in keys[:20] if is_yes_and_no({a, b})]
    usual = pairs[0] if pairs else set()

    def rank(code: int) -> tuple[bool, int, int]:
        return keys[code] in usual, classes.sizes[code], -classes.first_row(code)

    return [classes.names[code] for code in sorted(range(len(classes)), key=rank)]


def _cuts(label: Column) -> list[Answer]:
    """The usual cuts of a share, or else each step of a short scale, or else the quartiles."""
    levels = np.unique(label.values)
    if label.is_share:
        below = levels[levels < 0.5]
        cuts = [(below[-1] + 0.5) / 2] if 0.5 in levels and len(below) else []
        cuts += [0.5, 0.0]
    elif len(levels) <= _MOST_CLASSES_OFFERED:
        cuts = levels.tolist()
    else:
        cuts = np.quantile(label.values, [0.5, 0.75, 0.25], method="lower").tolist()
    cuts = [cut for cut in cuts if levels[0] <= cut < levels[-1]] or [np.mean(levels[[0, -1]])]
    short = dict.fromkeys(float(f"{cut:.6g}") for cut in cuts)
    return [Answer(f"Positive above {cut:g}", {"label_above": cut}) for cut in short]
