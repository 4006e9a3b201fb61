"""The board of Class priors: what `static/priors.js` looks up for each strength."""

from __future__ import annotations

import hashlib

import numpy as np

from thresholdlab.board.content import Column, measured, pack, spelt
from thresholdlab.charts.style import told_apart
from thresholdlab.core.arrays import Ints
from thresholdlab.core.multiclass.adjustment import GOALS
from thresholdlab.core.multiclass.scorecard import MEASURES
from thresholdlab.core.numbers import number
from thresholdlab.core.text import in_terms
from thresholdlab.decision.adjust import FileAdjustment
from thresholdlab.io.formats.write import to_json
from thresholdlab.report import priors as report

_HINT = (
    "At 0 the model is as it came, at 1 it is divided by the priors, and beyond 1 it leans more."
)


def priors_scene(adjustment: FileAdjustment) -> dict[str, str]:
    """A table with a row for each strength, and the layout that shows it."""
    path = adjustment.path
    shown, steps = report.shown_classes(adjustment), range(len(path.strengths))
    has_labels, rows = bool(path.sizes.any()), len(adjustment.before.proba)
    shares = path.recall if has_labels else path.predicted / rows
    columns: dict[str, Column] = {
        "strength": {"texts": [f"{strength:g}" for strength in path.strengths]},
        "sentence": spelt([report.path_sentence(path, step) for step in steps]),
        "changed": measured(path.changed),
        **{f"share {k}": measured(shares[:, k], "percent") for k in range(shares.shape[1])},
    }
    tiles = [{"column": "changed", "label": "Predictions changed", "before": f"of {rows:,}"}]
    if has_labels:
        columns |= {goal: measured(getattr(path, goal), "percent") for goal in GOALS}
        columns |= _cells(path.matrices(shown), path.sizes[shown])
        tiles[:0] = [
            {
                "column": goal,
                "label": MEASURES[goal].label,
                "before": f"{number(getattr(path, goal)[0], 'percent')} uncorrected",
            }
            for goal in GOALS
        ]
    layout = {
        "strengths": path.strengths,
        "classes": adjustment.classes,
        "inMatrix": shown,
        "shortNames": told_apart(adjustment.classes),
        "hasLabels": has_labels,
        "tiles": tiles,
        "goals": [[goal, MEASURES[goal].label] for goal in GOALS] * has_labels,
        "sharesTitle": in_terms("{Recall} by class") if has_labels else "Predictions by class",
        "hint": _HINT,
    }
    table = {"length": len(steps), "columns": columns}
    packed = to_json({"layout": layout, "table": table}, compact=True)
    return {"version": hashlib.sha256(packed).hexdigest(), "packed": packed.decode()}


def _cells(matrices: Ints, sizes: Ints) -> dict[str, Column]:
    """Each cell's count, with the depth of its shade for a value."""
    # The square root lets a small share of errors show.
    shades = np.sqrt(np.abs(matrices) / np.where(sizes, sizes, 1)[:, None])
    return {
        f"cell {i} {j}": {
            "texts": list(map(number, matrices[:, i, j].round(6).tolist())),
            "values": pack(shades[:, i, j]),
        }
        for i, j in np.ndindex(matrices.shape[1:])
    }
