"""Scores for a curve that was swept from arrays, and so has no table."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from thresholdlab.core.curve.curve import Curve
from thresholdlab.io.columns.decode import Decoding
from thresholdlab.io.columns.left_out import LeftOut
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.scores import Scores
from thresholdlab.io.table import Table


def scores_of(curve: Curve) -> Scores:
    """The curve's rows in their order, or its entries where it has only counts."""
    tallies, rows = (curve.positives, curve.negatives), curve.rows
    if rows is None:
        keys = np.concatenate([tally.keys for tally in tallies])
        y = np.arange(len(keys)) < len(curve.positives.keys)
    else:
        keys, y = rows.keys, rows.positives

    def by_row(positives: np.ndarray | None, negatives: np.ndarray | None) -> np.ndarray | None:
        if positives is None or negatives is None:
            return None
        if rows is None:
            return np.concatenate([positives, negatives])
        values = np.zeros(len(y), positives.dtype)  # rows in neither class weigh nothing
        values[rows.order(positive=True)], values[rows.order(positive=False)] = positives, negatives
        return values

    score = np.asarray(curve.oriented(keys), curve.dtype)
    weight = by_row(curve.positives.weights, curve.negatives.weights)
    count = by_row(curve.positives.cases, curve.negatives.cases)
    label = pa.array([curve.negative, curve.positive]).take(y.astype(np.int8))
    columns = {"label": label, "score": score, "weight": weight, "count": count}
    columns = {name: values for name, values in columns.items() if values is not None}
    named: dict[str, Any] = {name: name for name in columns}
    return Scores(
        table=Table(name="the data", data=pa.table(columns), first_row=0),
        roles=Roles(**named, positive=curve.positive, lower_is_positive=curve.lower_is_positive),
        y=y,
        score=score,
        weight=weight,
        count=count,
        positive=curve.positive,
        negative=curve.negative,
        notes=(),
        left_out=LeftOut(np.empty(0, int), {}),
        models=("score",),
        decoding=Decoding(column="score"),
        swept=curve,
    )
