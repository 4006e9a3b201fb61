"""Guesses tested by their result. What the user stated is never questioned."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from thresholdlab.core.curve.curve import Curve, sweep_rows
from thresholdlab.core.curve.parts import Curves, rows_of
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Message, Option
from thresholdlab.core.numbers import number
from thresholdlab.core.text import joined, listed, quoted
from thresholdlab.core.uncertainty.sizes import critical_value, weight_sums
from thresholdlab.io.formats import names
from thresholdlab.io.formats.arrays import to_arrow
from thresholdlab.io.guess.labels import BINARY, HINTED, LABEL, NAMED_IN_SCORES, TRUTH, label_ranks
from thresholdlab.io.guess.resolve import Guesser
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.layouts.cells import read_classes, read_numbers
from thresholdlab.io.roles import Roles

if TYPE_CHECKING:
    from thresholdlab.io.scores import Scores

_CLEAR_Z, _CLEAR_GAP = 2.33, 0.05
"""An AUC is clearly off chance if it is this many standard errors from a half, and this far."""
_FAIR, _SUSPICIOUS, _NEARLY_A_CUT = 0.75, 0.95, 0.995
_ENOUGH_ROWS = 30
_FEWEST_IN_A_CUT = 10
_MOST_ROWS, _ROWS_A_CLASS = 50_000, 5000


def verify(scores: Scores, guess: Guesser) -> None:
    """Raise a question if a guess gives a result that no sound reading would."""
    given = guess.given
    if guess.decoding or given.abstain or (given.is_oriented and given.label and given.score):
        return
    own = Separation(scores.y, scores.score)
    if given.label is None:
        _verify_label(scores, guess, own)
    if given.score is None and given.logits is None:
        _verify_lone_logit(scores, guess, own)
    is_tallied = scores.count is not None or scores.weight is not None
    if (
        not given.is_oriented
        and (is_tallied or own.curve.auc < 0.5)
        and is_below_chance(scores.curve)
    ):
        can_swap = _can_swap_classes(scores, guess)
        raise direction_question(scores.curve, scores.decoding.column, can_swap=can_swap)


def is_below_chance(curve: Curve, among: int = 1) -> bool:
    """Whether the AUC is under a half by more than noise, or every pair of several is reversed.

    Noise allows for the curve being one `among` so many.
    """
    z, clear = _z(curve), max(_CLEAR_Z, critical_value(1 - 0.02 / among))
    is_reversed = curve.auc == 0 and z < -1.5 and among == 1
    return (z < -clear and curve.auc < 0.5 - _CLEAR_GAP) or is_reversed


def verify_labels(curves: Curves, given: Roles) -> None:
    """Ask of each of many labels what is asked of two classes."""
    judged = {name: curve for name, curve in curves.items() if not curve.lacking}

    def is_cut(curve: Curve) -> bool:
        rows = rows_of(curve)
        known = rows.positives | rows.negatives
        return Separation(rows.positives[known], rows.keys[known]).is_tight_cut

    # A rare label can be ranked perfectly by luck, and then lies as close to the others.
    cuts = [
        name
        for name, curve in judged.items()
        if curve.auc == 1
        and min(curve.positives.size, curve.negatives.size) >= _FEWEST_IN_A_CUT
        and is_cut(curve)
    ]
    if cuts and not given.multilabel:
        question = Message(
            f"The truth for {listed(cuts)} is a cut of its own score, so it may be the model's own "
            "decision. If the truth is in another file, give that with ",
            Option("labels"),
            ". Is it in these columns?",
        )
        raise AmbiguousInputError(
            question, "multilabel", [Answer("Yes, these are the true labels", {"multilabel": True})]
        )
    below = [name for name, curve in judged.items() if is_below_chance(curve, len(judged))]
    if below and not given.is_oriented:
        aucs = joined(f"{judged[name].auc:.3f} for {quoted(name)}" for name in below)
        answers = [
            Answer("Higher is positive for every label", {"positive": "1"}),
            Answer("Lower is positive for every label", {"lower_is_positive": True}),
        ]
        question = Message(
            f"The AUC is {aucs}, which is clearly below chance. A column may be misplaced, or hold "
            "the score for the label's absence. Which way do the scores run?"
        )
        is_most = len(below) > len(judged) / 2
        raise AmbiguousInputError(
            question, "lower_is_positive", answers[::-1] if is_most else answers
        )


def ask_if_percentages(scores: Scores) -> None:
    """Call this before taking scores for probabilities. Elsewhere their scale does not matter."""
    column, (low, high) = scores.decoding.column, scores.curve.score_range
    is_named = "%" in column or names.mentions(column, names.PERCENTAGE)
    is_possible = 0 <= low <= high <= 100 and not scores.curve.is_probability
    if is_named and is_possible and scores.roles.percent is None:
        raise AmbiguousInputError(
            f"{quoted(column)} runs from {low:g} to {high:g}. Are those probabilities in per cent?",
            "percent",
            [
                Answer("Yes, 50 is a probability of a half", {"percent": True}),
                Answer("No, they are points on a scale", {"percent": False}),
            ],
        )


def _z(curve: Curve) -> float:
    """Mann and Whitney's statistic, at effective sample sizes."""
    m, n = (float(weight_sums(tally).size) for tally in (curve.positives, curve.negatives))
    return (curve.auc - 0.5) / math.sqrt((m + n + 1) / (12 * m * n)) if m and n else 0.0


@dataclass(frozen=True, eq=False)
class Separation:
    """How well scores tell two classes apart, either way round, on enough rows to judge."""

    y: np.ndarray
    score: np.ndarray

    @cached_property
    def curve(self) -> Curve:
        step = max(1, len(self.y) // _MOST_ROWS)
        if not 200 < np.count_nonzero(self.y[::step]) < len(self.y[::step]) - 200:
            step = 1
        sides = (step * np.flatnonzero(side) for side in (self.y[::step], ~self.y[::step]))
        rows = np.concatenate([at[:: len(at) // _ROWS_A_CLASS + 1] for at in sides])
        rows = rows[np.isfinite(self.score[rows])]
        return sweep_rows(self.y[rows], self.score[rows])

    @property
    def auc(self) -> float:
        return max(self.curve.auc, 1 - self.curve.auc)

    @property
    def is_clear(self) -> bool:
        return abs(_z(self.curve)) > _CLEAR_Z and self.auc > 0.5 + _CLEAR_GAP

    @property
    def is_cut(self) -> bool:
        """Scores that were rounded after the cut can tie across it."""
        return self.is_clear and self.auc >= _NEARLY_A_CUT

    @property
    def is_tight_cut(self) -> bool:
        """A perfect model leaves room between the classes. A threshold leaves next to none."""
        if not self.is_cut or len(self.y) < _ENOUGH_ROWS:
            return False
        lower, upper = sorted((self.score[self.y], self.score[~self.y]), key=np.mean)
        gap, spread = upper.min() - lower.max(), upper.max() - lower.min()
        return bool(0 <= gap < 0.1 * spread)


def _verify_label(scores: Scores, guess: Guesser, own: Separation) -> None:
    if scores.roles.rest or scores.roles.correctness:
        return
    label = guess.columns[str(scores.roles.label)]
    ranks = label_ranks(guess.columns.values(), scores.roles.columns() - {label.name})
    rank = ranks.pop(label, LABEL)
    if own.is_cut:  # the truth may then be a column such as `high_risk`
        spare = (c for c in guess.candidates.free if names.suggests_score(c.title))
        ranks |= {c: BINARY for c in spare if not names.mentions(c.title, names.PREDICTED)}
    name, score = quoted(label.name), quoted(scores.roles.score)
    if rivals := _rivals(scores, own, rank, ranks):
        question = "Which column holds the true labels?"
        if own.is_cut:
            question = (
                f"{name} is a cut of {score}, so it may be the model's own decision. {question}"
            )
        is_likely = own.is_clear and not own.is_cut
        choices = [label.name, *rivals] if is_likely else [*rivals, label.name]
        raise AmbiguousInputError(question, "label", choices)
    if rank < TRUTH and own.is_tight_cut:
        doubt = f"{name} is a cut of {score}, so it may be the model's own decision."
    elif rank < TRUTH and scores.roles.predicted is None and _is_like_confidence(scores, own):
        doubt = f"{score} begins at a half, so {name} may be the prediction that it is sure of."
    elif rank < NAMED_IN_SCORES and guess.candidates.has_many_classes:
        doubt = f"The scores are for several classes, but {name} has two."
    else:
        return
    question = Message(
        doubt,
        " If the truth is in another file, give that with ",
        Option("labels"),
        ". Is it in this column?",
    )
    raise AmbiguousInputError(question, "label", [label.name])


def _is_like_confidence(scores: Scores, own: Separation) -> bool:
    low, high = own.curve.score_range
    is_in_range = 0.5 < low < 0.55 and 0.8 < high <= 1
    return len(scores) >= _ENOUGH_ROWS and is_in_range and own.curve.auc < _FAIR


def _rivals(scores: Scores, own: Separation, rank: int, others: dict[Column, int]) -> list[str]:
    """The other columns that could be the truth, by their names and by how the scores fit them."""
    is_doubted = own.is_cut or (rank < TRUTH and (not own.is_clear or own.auc > _SUSPICIOUS))
    is_decision = own.is_tight_cut or (own.is_cut and len(scores) < _ENOUGH_ROWS)
    found = []
    for column, theirs in others.items():
        is_replaced = theirs >= HINTED and scores.roles.label in scores.table.joined
        # Beside `label`, `is_fraud` could be the truth, but `previous_fraud` is a feature.
        is_event = theirs > HINTED or names.is_just(column.title, names.EVENT)
        is_as_likely = rank < NAMED_IN_SCORES or (rank == LABEL and is_event)
        if not (is_doubted or is_replaced or is_as_likely):
            continue
        other = _against(scores, column)
        if other is None or (other.is_cut and not own.is_cut):  # a copy, or the model's decision
            continue
        # Where the scores say nothing about either, only a plain name can decide.
        if other.is_clear or is_replaced or is_decision or (rank < LABEL and not own.is_clear):
            found.append(column.name)
    return found


def _against(scores: Scores, column: Column) -> Separation | None:
    """The scores against another binary column. None if it only repeats the label."""
    if not column.is_binary:
        return None
    table = column.table
    is_common = len(column.keys) > 1 and min(column.keys.values()) >= _ENOUGH_ROWS
    step = max(1, len(scores) // _MOST_ROWS) if is_common and not table.joined else 1
    rows = np.arange(0, len(scores), step)
    at = scores.kept[rows] if scores.left_out else rows
    try:
        cells = table.data.select([column.name]).take(to_arrow(at))
        classes = read_classes(replace(table, data=cells), column.name)
    except InputError:  # the sample missed that it has very many values
        return None
    if len(classes) < 2:
        return None
    known = classes.codes >= 0
    y = classes.codes[known] != np.argmax(classes.sizes)
    is_copy = np.count_nonzero(y == scores.y[rows][known]) in (0, len(y))
    return None if is_copy else Separation(y, scores.score[rows][known])


def _verify_lone_logit(scores: Scores, guess: Guesser, own: Separation) -> None:
    """Two models are better than their difference. Two classes' logits are worse."""
    score = guess.columns[scores.decoding.column]
    siblings = guess.candidates.siblings(score)
    if len(siblings) != 1 or scores.decoding.logits or not guess.candidates.are_logits(score):
        return
    values = scores.left_out.dropped_from(
        read_numbers(scores.table, siblings[0].name, strict=False)
    )
    other, difference = (Separation(scores.y, each) for each in (values, scores.score - values))
    if difference.is_clear and difference.auc > max(own.auc, other.auc) + 0.02:
        first, second = (score, *siblings) if difference.curve.auc > 0.5 else (*siblings, score)
        both = f"Two classes' logits: {quoted(first.name)} less {quoted(second.name)}"
        raise AmbiguousInputError(
            f"{quoted(score.name)} and {quoted(siblings[0].name)} say more as a difference than "
            "alone. What are they?",
            "score",
            [
                Answer(both, {"score": first.name, "logits": True}),
                *(Answer(f"{quoted(c.name)} alone", {"score": c.name}) for c in (score, *siblings)),
            ],
        )


def _can_swap_classes(scores: Scores, guess: Guesser) -> bool:
    """Not where each class has a score of its own, for the other then has the same AUC."""
    decoding = scores.decoding
    has_own = decoding.predicted or decoding.logits or guess.columns[decoding.column].width > 1
    is_paired = not guess.given.score and any(len(m) > 1 for m in guess.candidates.by_class)
    return not (scores.roles.rest or has_own or is_paired)


def direction_question(curve: Curve, column: str, *, can_swap: bool) -> AmbiguousInputError:
    """For scores that are below chance with a class and a direction that were only guessed."""
    positive, negative = curve.positive, curve.negative
    lower = {"positive": positive, "lower_is_positive": True}
    return AmbiguousInputError(
        f"With {quoted(positive)} as the positive class, {quoted(column)} has an AUC of "
        f"{number(curve.auc, 'score')}, which is below chance. How do the scores run?",
        "positive",
        [
            *[Answer(f"Higher scores mean {quoted(negative)}", {"positive": negative})] * can_swap,
            Answer(f"Lower scores mean {quoted(positive)}", lower),
            Answer("Neither: the model is worse than chance", {"positive": positive}),
        ],
    )
