"""An adjustment of priors as sentences and tables, for the terminal and the page."""

from __future__ import annotations

from typing import Any

import numpy as np

from thresholdlab.core.arrays import Floats, Ints
from thresholdlab.core.multiclass.adjustment import GOALS, STEPS, StrengthPath
from thresholdlab.core.multiclass.scorecard import MEASURES, Scorecard
from thresholdlab.core.numbers import number
from thresholdlab.core.text import counted, listed, quoted
from thresholdlab.decision.adjust import FileAdjustment, FilePredictions
from thresholdlab.report.text import TextTable, shown_change

MOST_CLASSES = 20
"""Tables and charts show no more. Downloads and JSON hold them all."""


def about(predictions: FilePredictions) -> str:
    """The data, and how it was read."""
    scores, columns = predictions.scores, predictions.scores.columns
    used = listed(columns) if len(columns) < 5 else f"{quoted(columns[0])} to {quoted(columns[-1])}"
    truth = f"true labels in {quoted(scores.label)}" if scores.label else "no true labels"
    if predictions.card and (labelled := len(predictions.card.labels)) < len(predictions.proba):
        truth += f" for {labelled:,} of them"
    return (
        f"{scores.name}: {counted(len(predictions.proba), 'row')} and {len(scores.classes):,} "
        f"classes, with scores in {used} and {truth}."
    )


def sentence(adjustment: FileAdjustment) -> str:
    before, after = adjustment.before.card, adjustment.after.card
    moves = {g: (getattr(before, g), getattr(after, g)) for g in GOALS} if before and after else {}
    changed = adjustment.changed
    return _sentence(adjustment.strength, int(changed.sum()), len(changed), moves)


def path_sentence(path: StrengthPath, step: int) -> str:
    values = {goal: getattr(path, goal) for goal in GOALS} if path.sizes.any() else {}
    moves = {goal: (each[0], each[step]) for goal, each in values.items()}
    return _sentence(path.strengths[step], path.changed[step], path.predicted[0].sum(), moves)


def tuning_note(adjustment: FileAdjustment) -> str:
    if not adjustment.tuned_for:
        return ""
    return (
        f"A strength of {adjustment.strength:g} gives the highest "
        f"{MEASURES[adjustment.tuned_for].label.lower()} from 0 to {STEPS[-1]:g}. It was tuned on "
        "these rows, so the result is optimistic: confirm it on others."
    )


def _sentence(
    strength: float, changed: int, rows: int, moves: dict[str, tuple[float, float]]
) -> str:
    opening = (
        f"Adjusting the priors{f' at strength {strength:g}' * bool(strength != 1)} changes "
        f"{f'{changed:,}' if changed else 'none'} of {counted(rows, 'prediction')}"
    )
    if not (moves and changed):
        return f"{opening}."
    return (
        f"{opening}. Accuracy {_movement(*moves['accuracy'])}, and balanced accuracy "
        f"{_movement(*moves['balanced_accuracy'])}."
    )


def shares_text(adjustment: FileAdjustment) -> str:
    """The target priors, by class."""
    shares = ((adjustment.classes[k], adjustment.target[k]) for k in _largest(adjustment.target))
    return " · ".join(f"{quoted(name)} {number(share, 'percent')}" for name, share in shares)


def results(before: Scorecard, after: Scorecard) -> TextTable:
    table = [["", "Before", "After", "Change"]]
    for key, measure in MEASURES.items():
        values = getattr(before, key), getattr(after, key)
        shown = [number(value, measure.style) for value in values]
        table.append([measure.label, *shown, shown_change(*values, measure.style)])
    return table


def shown_classes(adjustment: FileAdjustment) -> Ints:
    """All the classes, or of many, those that gain or lose the most predictions."""
    return _largest(np.abs(adjustment.after.sizes - adjustment.before.sizes))


def omission(adjustment: FileAdjustment) -> str:
    total = len(adjustment.classes)
    if total <= MOST_CLASSES:
        return ""
    return f"Of {total:,} classes, the {MOST_CLASSES} that are affected most are shown."


def by_class(adjustment: FileAdjustment) -> TextTable:
    columns = adjustment.by_class()
    names = columns.pop("class")
    header = [key.replace("train", "training").replace("_", " ").capitalize() for key in columns]
    return [
        ["Class", *header],
        *(
            [names[k], *(_cell(values[k]) for values in columns.values())]
            for k in shown_classes(adjustment)
        ),
    ]


def matrix(card: Scorecard, adjustment: FileAdjustment, title: str) -> TextTable:
    shown = shown_classes(adjustment)
    names = [adjustment.classes[k] for k in shown]
    counts = card.matrix[np.ix_(shown, shown)].tolist()
    return [
        [title, *names],
        *([name, *map(number, row)] for name, row in zip(names, counts, strict=True)),
    ]


def row_sentence(adjustment: FileAdjustment, row_number: int) -> str:
    row, labels = adjustment.before.position(row_number), adjustment.before.scores.labels
    was, now = (
        quoted(adjustment.classes[side.predicted[row]])
        for side in (adjustment.before, adjustment.after)
    )
    move = f"stays class {now}" if was == now else f"moves from class {was} to class {now}"
    label = -1 if labels is None else labels[row]
    truth = "" if label < 0 else f" Its true class is {quoted(adjustment.classes[label])}."
    return f"In row {row_number:,} the prediction {move}.{truth}"


def arithmetic(adjustment: FileAdjustment, row_number: int) -> TextTable:
    row = adjustment.before.position(row_number)
    steps = adjustment.arithmetic(row)
    factors = {
        "÷ training prior": adjustment.train,
        "= ratio": steps["ratio"],
        "× target prior": adjustment.target,
    }
    if (strength := adjustment.strength) != 1:
        lean = adjustment.target / adjustment.train
        factors = {
            "Target ÷ training prior": lean,
            f"× that to the power {strength:g}": lean**strength,
        }
    columns = {
        "Output": steps["output"],
        **factors,
        "= product": steps["product"],
        "Adjusted": steps["adjusted"],
    }
    was, now = adjustment.before.predicted[row], adjustment.after.predicted[row]
    picks = {was: "before", now: "both" if was == now else "after"}
    rows = [
        [adjustment.classes[k], *(_figure(each[k]) for each in columns.values()), picks.get(k, "")]
        for k in _largest(np.maximum(steps["output"], steps["adjusted"]))
    ]
    return [["Class", *columns, "Predicted"], *rows]


def _largest(sizes: Floats | Ints) -> Ints:
    return np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLASSES])


def _movement(before: float, after: float) -> str:
    old, new = number(before, "percent"), number(after, "percent")
    if old == new:
        return f"stays at {new}"
    return f"{'rises' if after > before else 'falls'} from {old} to {new}"


def _cell(value: Any) -> str:
    return number(value, "amount" if isinstance(value, np.integer) else "percent")


def _figure(value: float) -> str:
    """Three significant digits, so that the arithmetic can be followed by hand."""
    return repr(float(f"{value:.3g}"))
