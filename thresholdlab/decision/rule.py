"""From a raw row to a decision. `apply`, `check`, generated code and downloads all follow it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from thresholdlab.core.arrays import Floats
from thresholdlab.core.calibration.probability_map import ProbabilityMap
from thresholdlab.core.curve.wording import rule_text
from thresholdlab.core.selection.thresholds import Thresholds
from thresholdlab.io.columns.guess_decoding import decoding_of
from thresholdlab.io.columns.roles import Roles
from thresholdlab.io.table import Table, unique_names

DECISIONS = ("pass", "review", "flag")

ScoreType = Literal["float16", "float32", "float64"]


@dataclass(frozen=True, kw_only=True, repr=False)
class Rule:
    """Which columns to read, how they give a score, and where that score is cut."""

    thresholds: Thresholds
    """Infinite for "flag nothing"."""
    columns: Roles
    positive: str
    negative: str
    score_type: ScoreType
    is_probability: bool
    is_decoded: bool
    """Whether the score is worked out from its column, as from a vector or a percentage."""
    reading: dict[str, str] = field(default_factory=dict)
    """The options that the file needed, such as its encoding."""
    recalibration: ProbabilityMap | None = None
    """With one, the thresholds are on its probabilities."""

    @property
    def lower_is_positive(self) -> bool:
        """Of what the thresholds cut. The raw score's direction is in `columns`."""
        return self.columns.lower_is_positive and not self.recalibration

    @property
    def roles(self) -> Roles:
        """The roles that a result depends on. New files need not have the others."""
        return self.columns.essential()

    def with_roles(self, **roles: Any) -> Rule:
        """For a file that names its columns otherwise."""
        return replace(self, columns=replace(self.columns, **roles))

    def decide(self, scores: Floats) -> pa.Array:
        """Each score's decision, which is null where the score is missing."""
        reaches = np.less_equal if self.lower_is_positive else np.greater_equal
        codes = np.zeros(len(scores), dtype=np.int8)
        for action, threshold in reversed(self.thresholds.items()):
            codes[reaches(scores, np.float64(threshold))] = DECISIONS.index(action)
        return pa.array(DECISIONS).take(pa.array(codes, mask=np.isnan(scores)))

    def apply(self, table: Table, notes: list[str] | None = None) -> pa.Table:
        """Every row with a last column, `decision`. What was decoded is added to `notes`."""
        decisions = self.decide(decoding_of(table, self.roles).read(table, notes))
        rows = table.original()
        return rows.append_column(unique_names([*rows.column_names, "decision"])[-1], decisions)

    def __repr__(self) -> str:
        score = "the score" if self.is_decoded else str(self.columns.score)
        flag, *review = (
            rule_text(threshold, lower_is_positive=self.lower_is_positive, score=score)
            for threshold in dict.fromkeys(self.thresholds)
        )
        return "; otherwise ".join([flag, *(text.replace("Flag", "review", 1) for text in review)])
