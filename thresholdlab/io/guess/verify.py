"""Guesses tested by their result. What the user stated is never questioned."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from thresholdlab.core.classes import YES, key
from thresholdlab.core.curve.curve import Curve, rows_of
from thresholdlab.core.curve.parts import Curves
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError, Message, Option
from thresholdlab.core.numbers import number
from thresholdlab.core.text import joined, listed, quoted
from thresholdlab.core.uncertainty.sizes import critical_value, weight_sums
from thresholdlab.io import names
from thresholdlab.io.guess.resolve import Guesser, ManyClassesError
from thresholdlab.io.guess.survey import CLEAR_GAP, CLEAR_Z, Fit
from thresholdlab.io.roles import Roles

if TYPE_CHECKING:
    from thresholdlab.io.scores import Scores

_FEWEST_IN_A_CUT, _MOST_ANSWERS, _MOST_ROWS = 10, 5, 50_000
_OF_A_READING = frozenset(
    {
        "label",
        "score",
        "positive",
        "predicted",
        "ignore",
        "label_above",
        "model_positive",
        "element",
    }
)


def verified(read: Callable[[Guesser], Scores], guess: Guesser) -> Scores:
    """The scores, or else one question whose answers are whole readings that have been tried."""

    def tried(guess: Guesser) -> Scores:
        scores = read(guess)
        _verify_direction(scores, guess)
        return scores

    def completed(answer: Answer, first: Answer, depth: int = 0) -> Iterator[Answer]:
        try:
            scores = tried(replace(guess, given=replace(guess.given, **answer.options)))
        except AmbiguousInputError as more:
            if depth > 2 or not _is_about_reading(more):
                yield answer
                return
            for each in more.answers[: 1 + (answer is first)]:
                meaning = answer.label if _is_plain(each) else each.label
                yield from completed(
                    Answer(meaning, {**answer.options, **each.options}), first, depth + 1
                )
        except InputError:
            return
        else:
            meaning = "" if _is_plain(answer) else f"{answer.label}: "
            yield Answer(meaning + _described(scores), answer.options)

    try:
        return tried(guess)
    except AmbiguousInputError as doubt:
        if not _is_about_reading(doubt):
            raise
        whole = (
            each
            for answer in doubt.answers[: 2 * _MOST_ANSWERS]
            for each in completed(answer, doubt.answers[0])
        )
        answers = list(islice(whole, _MOST_ANSWERS)) or doubt.answers[:_MOST_ANSWERS]
        raise AmbiguousInputError(doubt.question, doubt.option, answers) from None


def _is_about_reading(doubt: AmbiguousInputError) -> bool:
    return doubt.option in _OF_A_READING and not isinstance(doubt, ManyClassesError)


def _is_plain(answer: Answer) -> bool:
    return answer.label in ("", *answer.options.values())


def _described(scores: Scores) -> str:
    roles, (positives, negatives) = scores.roles, scores.class_sizes
    if not roles.is_labelled:
        return str(roles.score)
    about = f"{quoted(roles.label)} = {quoted(scores.positive)}"
    about = (
        f"{quoted(roles.predicted)} being right about {quoted(roles.label)}"
        if roles.correctness and roles.predicted
        else about
    )
    how = f" as the confidence in {quoted(roles.predicted)}" if scores.decoding.predicted else ""
    how += " against the other logits" * scores.decoding.logits
    return (
        f"{quoted(roles.score)}{how} for {about} ({positives:,} of {positives + negatives:,}), "
        f"AUC {number(scores.curve.auc, 'score')}"
    )


def _verify_direction(scores: Scores, guess: Guesser) -> None:
    given = guess.given
    if guess.decoding or given.abstain or given.is_oriented or not scores.is_labelled:
        return
    step = len(scores) // _MOST_ROWS + 1
    rough = Fit(scores.y[::step], scores.score[::step])
    is_tallied = scores.count is not None or scores.weight is not None
    is_upright = rough.is_clear and rough.auc > 0.5 and not is_tallied
    if not is_upright and is_below_chance(scores.curve):
        can_swap = _can_swap_classes(scores, guess)
        raise direction_question(scores.curve, scores.decoding.column, can_swap=can_swap)


def is_below_chance(curve: Curve, among: int = 1) -> bool:
    """Whether the AUC is under a half by more than noise, or every pair of several is reversed.

    Noise allows for the curve being one `among` so many.
    """
    z, clear = _z(curve), max(CLEAR_Z, critical_value(1 - 0.02 / among))
    is_reversed = curve.auc == 0 and z < -1.5 and among == 1
    return (z < -clear and curve.auc < 0.5 - CLEAR_GAP) or is_reversed


def verify_labels(curves: Curves, given: Roles) -> None:
    """Ask of each of many labels what is asked of two classes."""
    judged = {name: curve for name, curve in curves.items() if not curve.lacking}

    def is_cut(curve: Curve) -> bool:
        rows = rows_of(curve)
        known = rows.positives | rows.negatives
        return Fit(rows.positives[known], rows.keys[known]).is_cut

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
    ways = [Answer(f"Higher scores mean {quoted(negative)}", {"positive": negative})] * can_swap
    is_marked = key(positive) in YES  # Then it is the class that is looked for.
    ways.insert(0 if is_marked else 1, Answer(f"Lower scores mean {quoted(positive)}", lower))
    return AmbiguousInputError(
        f"With {quoted(positive)} as the positive class, {quoted(column)} has an AUC of "
        f"{number(curve.auc, 'score')}, which is below chance. How do the scores run?",
        "positive",
        [*ways, Answer("The model is worse than chance", {"positive": positive})],
    )
