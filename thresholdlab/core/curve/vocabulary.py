"""The words for what a threshold does, from which every sentence is built.

A model that may abstain has the usual curve, of right against wrong predictions by confidence. To
flag a row is to answer it. Only the words and the metrics on show differ.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thresholdlab.core.curve.metrics import ABSTAINING_KEYS, STANDARD_KEYS, Counts, Metric, metric
from thresholdlab.core.numbers import number, threshold_text
from thresholdlab.core.text import capitalised


@dataclass(frozen=True, kw_only=True, eq=False)
class Vocabulary:
    flag: str
    flags: str
    flagged: str
    flagging: str
    passes: str
    """What becomes of the other rows, as a decision."""
    passed: str
    treat: str
    """What acting on a probability is called in a decision curve."""
    score: str
    scores: str
    positives: str
    negatives: str
    base_rate: str
    class_suffix: str = ""
    class_rates: tuple[str, str]
    """The share flagged of the positives, and of the negatives."""
    cells: Mapping[str, str]
    cell_meanings: Mapping[str, str] = field(default_factory=dict)
    """Where the metrics' own do not fit."""
    matrix: str
    otherwise: str = ""
    flag_nothing: str
    outcome: str
    """With metrics' keys, class sizes and class names in braces."""
    zones: str = ""
    """The same for two thresholds."""
    flips: tuple[str, str]
    """What a second rule does otherwise than a first."""
    keys: tuple[str, ...]
    """The metrics that a full table lists."""
    rates: tuple[str, ...]
    """The few that stand beside any goal."""
    errors: tuple[str, ...]
    """The rates of the two kinds of error."""
    gaps: tuple[str, ...]
    """The rates that should not differ between segments."""
    charts: tuple[str, ...]

    def cases(self, label: str) -> str:
        """A class's name, to follow a number."""
        return noun(label) + self.class_suffix

    def threshold(self, value: float) -> str:
        return f"{self.flag} nothing" if math.isinf(value) else threshold_text(value)

    def rule(self, thresholds: Sequence[float], score: str, *, lower_is_positive: bool) -> str:
        """For the threshold that flags, and any other that reviews."""
        sign = "≤" if lower_is_positive else "≥"
        tests = [
            self.flag_nothing
            if math.isinf(value)
            else f"{action} when {score} {sign} {threshold_text(value)}{self.otherwise}"
            for action, value in zip((self.flag, "review"), dict.fromkeys(thresholds), strict=False)
        ]
        return capitalised("; otherwise ".join(tests))

    def sentence(self, counts: Counts, positive: str, negative: str) -> str:
        """What a threshold does, with the user's own class names."""
        if not counts.flagged and self.otherwise:
            return f"{self.flags.capitalize()} no cases, and sends them all to {self.passes}."
        values = {key: number(counts[key], metric(key).style) for key in ("tp", "fp", *self.keys)}
        sizes = {"positives": number(counts.positives), "negatives": number(counts.negatives)}
        return self.outcome.format(
            positive=noun(positive), negative=noun(negative), **sizes, **values
        )

    def why_undefined(self, counts: Counts) -> Any:
        """The reason for a metric's dash, or a list of reasons for arrays of counts."""
        reasons = (
            (counts.positives, f"there are no {self.positives}"),
            (counts.negatives, f"there are no {self.negatives}"),
            (counts.flagged, f"nothing is {self.flagged}"),
            (counts.passed, f"everything is {self.flagged}"),
            (counts.fp, "there are no false alarms"),
            (counts.tn, "no negative passes"),
        )
        is_empty = [np.equal(size, 0) for size, _ in reasons]
        return np.select(is_empty, [reason for _, reason in reasons], "").tolist()


FLAGGING = Vocabulary(
    flag="flag",
    flags="flags",
    flagged="flagged",
    flagging="flagging",
    passes="pass",
    passed="passed",
    treat="treat",
    score="score",
    scores="scores",
    positives="positives",
    negatives="negatives",
    base_rate="prevalence",
    class_rates=("{recall}", "FPR"),
    cells={"tp": "caught", "fn": "missed", "fp": "wrongly flagged", "tn": "rightly passed"},
    matrix="Confusion matrix",
    flag_nothing="flag nothing",
    outcome="Catches {tp} of {positives} {positive} ({recall}), "
    "and wrongly flags {fp} of {negatives} {negative} ({fpr}).",
    zones="Flags {flagged}, sends {reviewed} to review and passes {passed}. "
    "That misses {fn} of {positives} {positive} and wrongly flags {fp} of {negatives} {negative}.",
    flips=(
        "The second rule catches {newly_caught} {positive} that the first misses, and misses "
        "{newly_missed} that the first catches.",
        "It wrongly flags {new_false_alarms} {negative} that the first passes, and clears "
        "{cleared_false_alarms} that the first flags.",
    ),
    keys=STANDARD_KEYS,
    rates=("precision", "recall", "fpr"),
    errors=("fnr", "fpr"),
    gaps=("recall", "fpr", "flagged"),
    charts=("scores", "metrics", "roc", "precision-recall"),
)
ANSWERING = Vocabulary(
    flag="answer",
    flags="answers",
    flagged="answered",
    flagging="answering",
    passes="review",
    passed="reviewed",
    treat="answer",
    score="confidence",
    scores="confidence",
    positives="right predictions",
    negatives="wrong predictions",
    base_rate="the accuracy of all predictions",
    class_suffix=" predictions",
    class_rates=("share answered", "share answered"),
    cells={
        "tp": "answered rightly",
        "fp": "answered wrongly",
        "fn": "needlessly reviewed",
        "tn": "errors held back",
    },
    cell_meanings={
        "tp": "Right predictions that are given as answers.",
        "fp": "Wrong predictions that are given as answers.",
        "fn": "Right predictions that go to review all the same.",
        "tn": "Wrong predictions that go to review instead.",
    },
    matrix="Predictions",
    otherwise="; otherwise review",
    flag_nothing="send every case to review",
    outcome="Answers {coverage} of cases at {selective_accuracy} accuracy, "
    "and sends {review_rate} to review.",
    flips=(
        "Of the cases that the first rule reviews, the second answers {newly_caught} rightly and "
        "{new_false_alarms} wrongly.",
        "Of those that the first answers, it reviews {newly_missed} right predictions and "
        "{cleared_false_alarms} wrong ones.",
    ),
    keys=ABSTAINING_KEYS,
    rates=("coverage", "selective_accuracy"),
    errors=("risk", "review_rate"),
    gaps=("coverage",),
    charts=("risk-coverage", "scores", "metrics"),
)


UNLABELLED = replace(
    FLAGGING,
    negatives="cases",
    cells={"tp": "flagged", "fn": "passed", "fp": "flagged", "tn": "passed"},
    cell_meanings=dict.fromkeys(("tp", "fp"), "Rows that are flagged.")
    | dict.fromkeys(("fn", "tn"), "Rows that pass."),
    matrix="Decisions",
    outcome="Flags {fp} of {negatives} cases ({flagged}). What it misses is unknown.",
    zones="Flags {flagged}, sends {reviewed} to review and passes {passed}.",
    keys=("flagged", "flagged_count"),
    rates=("flagged", "flagged_count"),
    errors=(),
    gaps=("flagged",),
    charts=("scores",),
)


def vocabulary_for(*, abstains: bool, is_labelled: bool = True) -> Vocabulary:
    return UNLABELLED if not is_labelled else ANSWERING if abstains else FLAGGING


def zones_sentence(
    upper: Counts, lower: Counts, positive: str, negative: str, words: Vocabulary
) -> str:
    sizes = {
        "flagged": upper.flagged,
        "reviewed": lower.flagged - upper.flagged,
        "passed": lower.passed,
        "fn": lower.fn,
        "fp": upper.fp,
        "positives": upper.positives,
        "negatives": upper.negatives,
    }
    texts = {name: number(size) for name, size in sizes.items()}
    return words.zones.format(positive=noun(positive), negative=noun(negative), **texts)


def setting(prevalence: float | None, volume: float | None) -> str:
    """What goes before a sentence whose counts were rescaled to use."""
    parts = [f"per {number(volume)} cases"] if volume else []
    parts += [f"at {number(prevalence, 'percent')} prevalence"] if prevalence else []
    return f"{' '.join(parts).capitalize()}: " if parts else ""


def noun(label: str) -> str:
    """A class name that can follow a number: "500 fraud" reads well, "500 1" does not."""
    is_word = label[:1].isalpha() and label.casefold() not in ("true", "false", "yes", "no")
    return label if is_word and len(label) > 1 else f"labelled {label}"


def in_prose(metric: Metric) -> str:
    """A metric's label inside a sentence, where only names and acronyms keep their capitals."""
    is_name = metric.key == "youden" or not metric.label[1:].islower()
    return metric.label if is_name else metric.label.lower()
