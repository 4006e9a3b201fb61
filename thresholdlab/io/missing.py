"""Rows without a score or a label, and whether leaving them out could bias the answer."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from thresholdlab.core.errors import AmbiguousInputError, Answer
from thresholdlab.core.text import counted, quoted
from thresholdlab.io import names
from thresholdlab.io.guess.survey import Column
from thresholdlab.io.roles import NONE, Roles
from thresholdlab.io.rows import RowsNote

_FEWEST, _MANY, _NEGLIGIBLE = 5, 0.02, 0.001
"""So many rows, and such a share of a class, are worth a question. A guarantee allows less."""
_CLEAR_KS, _LEAST_GAP, _MOST_ROWS = 2.1, 0.1, 20_000
_OF_SAMPLING = names.FILLER | frozenset(
    {"sample", "sampling", "survey", "case", "row", "instance", "inverse", "ipw", "design", "final"}
)


@dataclass(frozen=True)
class Gaps:
    """What two classes, or one of many labels, lack. Each pair is of positives and negatives."""

    complete: tuple[int, int] = (0, 0)
    unscored: tuple[int, int] = (0, 0)
    unlabelled: int = 0
    """Of the rows that have a score."""
    is_sample: bool = True
    """Whether those score like the labelled ones."""
    blank: int = 0
    """With neither a score nor a label."""

    @classmethod
    def of(cls, truth: np.ndarray, score: np.ndarray, cases: np.ndarray | None = None) -> Gaps:
        """`truth` is 1, 0, or negative where there is no label."""
        is_scored, is_labelled = ~np.isnan(score), truth >= 0
        sizes = np.bincount(2 * (truth.clip(-1) + 1) + is_scored, cases, 6).astype(int).tolist()
        is_sample = _are_alike(score[is_scored & is_labelled], score[is_scored & ~is_labelled])
        return cls((sizes[5], sizes[3]), (sizes[4], sizes[2]), sizes[1], is_sample, sizes[0])

    @property
    def lacking(self) -> int:
        """How many cases have no score, with a label or without."""
        return sum(self.unscored) + self.blank

    def question(self, roles: Roles, *, guarantees: bool = False) -> AmbiguousInputError | None:
        """What is to be settled before any result, or before a guarantee."""
        fewest, share = (1, _NEGLIGIBLE) if guarantees else (_FEWEST, _MANY)
        if roles.missing_scores is None and any(
            lacking >= fewest and lacking > share * (lacking + size)
            for lacking, size in zip(self.unscored, self.complete, strict=True)
        ):
            return AmbiguousInputError(
                f"{self._unscored(roles)} Such a case is never flagged in use. Are they misses?",
                "missing_scores",
                [
                    Answer("Yes, count them as never flagged", {"missing_scores": "misses"}),
                    Answer("No, only cases with a score matter", {"missing_scores": "drop"}),
                ],
            )
        is_many = guarantees and self.unlabelled > share * min(self.complete)
        is_biased = not self.is_sample and (guarantees or not roles.ignore)
        if roles.missing_labels or roles.weight or not (is_many or is_biased):
            return None
        answers = [
            Answer("Unknown: give only volume and precision", {"missing_labels": "unknown"}),
            Answer("They are negatives", {"missing_labels": "negative"}),
        ]
        drop = Answer(
            "They do not matter, or were left unlabelled at random", {"missing_labels": "drop"}
        )
        why = "A guarantee holds only if the labelled rows are a random sample."
        if not self.is_sample:
            why = (
                "They score differently from the labelled rows, which are then no sample, so "
                "recall and the AUC cannot be known. For those, label a random sample of the rest "
                "and give weights."
            )
        return AmbiguousInputError(
            f"{counted(self.unlabelled, 'row')} with a score {_lack(self.unlabelled)} a label. "
            f"{why} What are they?",
            "missing_labels",
            [drop, *answers] if self.is_sample else [*answers, drop],
        )

    def _unscored(self, roles: Roles) -> str:
        if not roles.is_labelled:
            cases = self.lacking + sum(self.complete) + self.unlabelled
            return f"{self.lacking:,} of {cases:,} cases have no score."
        (up, down), (positives, negatives) = self.unscored, self.complete
        return (
            f"{up:,} of {up + positives:,} positives and {down:,} of {down + negatives:,} "
            "negatives have no score."
        )

    def notes(self, roles: Roles) -> Iterator[str]:
        """Which rows the results are for, where the user has said what becomes of the others."""
        yield from self.score_notes(roles)
        yield from self.label_notes(roles)

    def score_notes(self, roles: Roles) -> Iterator[str]:
        has_unscored = any(self.unscored) if roles.is_labelled else self.lacking
        if has_unscored and roles.missing_scores == "misses":
            yield RowsNote(f"{self._unscored(roles)} They count as never flagged.")
        elif has_unscored and roles.missing_scores:
            only = "Results and guarantees are only for cases with one."
            yield RowsNote(f"{self._unscored(roles)} {only}")

    def label_notes(self, roles: Roles) -> Iterator[str]:
        lacking = f"{counted(self.unlabelled, 'row')} {_lack(self.unlabelled)} a label"
        if self.unlabelled and roles.missing_labels == "unknown":
            yield RowsNote(
                f"{lacking}, so recall is unknown, and all rows count for the volume. To know it, "
                "label a random sample of them and give weights."
            )
        elif self.unlabelled and roles.missing_labels == "drop":
            yield RowsNote(f"{lacking}. Results and guarantees are only for rows like the others.")


def _lack(rows: int) -> str:
    return "lacks" if rows == 1 else "lack"


def _are_alike(first: np.ndarray, second: np.ndarray) -> bool:
    """By Kolmogorov and Smirnov's test, but for a gap too small to matter."""
    if min(len(first), len(second)) < _FEWEST:
        return True
    first, second = (np.sort(each[:: len(each) // _MOST_ROWS + 1]) for each in (first, second))
    at = np.concatenate([first, second])
    shares = [each.searchsorted(at, "right") / len(each) for each in (first, second)]
    noise = math.sqrt(1 / len(first) + 1 / len(second))
    return bool(np.abs(shares[0] - shares[1]).max() < max(_LEAST_GAP, _CLEAR_KS * noise))


def weights_question(columns: Iterable[Column], roles: Roles) -> AmbiguousInputError | None:
    """For a guarantee, where a column that looks like sampling weights is not applied."""
    named = (c for c in columns if names.is_just(c.title, names.WEIGHT, _OF_SAMPLING))
    found = [c.name for c in named if roles.weight is None and c.is_numeric and c.levels > 1]
    if not found:
        return None
    return AmbiguousInputError(
        f"If {quoted(found[0])} holds sampling weights, a guarantee without them would be false. "
        "Which column holds the weights, if any?",
        "weight",
        [*found, NONE],
    )
