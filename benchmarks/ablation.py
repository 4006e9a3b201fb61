"""What each correction of our own is worth: coverage with it and without, where it matters most.

Run as `python -m benchmarks.ablation`. A correction that this cannot tell from nothing should go.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks import coverage, groups
from benchmarks.coverage import STRONG, binormal
from benchmarks.families import FAMILIES
from benchmarks.timing import Result, show
from thresholdlab.core.uncertainty import corrections


@dataclass(frozen=True)
class Ablation:
    name: str
    """Of a function in `corrections`."""
    without: Callable[..., Any]
    where: str
    holds: Callable[[int], float]
    """From a number of draws to how often the claim is true."""
    draws: int = 2000

    def both(self, draws: int) -> tuple[float, float]:
        """With the correction and without it, on the same samples."""
        with patch.object(corrections, self.name, self.without):
            plain = self.holds(draws)
        return self.holds(draws), plain


def _covered(key: str, study: Callable[..., Any], *setting: Any) -> Callable[[int], float]:
    return lambda draws: study(*setting, draws)[key].coverage


def _mean_alone(cell: Any, sums: Any, _: Any) -> tuple[Any, Any]:
    total, linear, square = sums
    mean = total / (mass := cell.mass or 1)
    error = np.sqrt(max(square - 2 * mean * linear + mean**2 * cell.squares, 0)) / mass
    return np.full(2, mean), np.full(2, error)


ABLATIONS = (
    Ablation(
        "presumed_alike",
        lambda correlation, _: correlation,
        "the FPR, 40 groups",
        _covered("fpr", groups.interval_coverage, "geometric", 40, 0.8, "one class"),
    ),
    Ablation(
        "larger_subjects",
        lambda *_: 0,
        "a guarantee, errors in the largest lognormal groups",
        lambda draws: 1 - groups.large_groups("lognormal", draws)[1],
        6000,
    ),
    Ablation(
        "jackknife_error",
        lambda _: 0,
        "the same",
        lambda draws: 1 - groups.large_groups("lognormal", draws)[1],
        6000,
    ),
    Ablation(
        "unseen_weights",
        lambda tally, *_: (corrections.row_sums(tally).unit,) * 2,
        "recall, weights by score, 20 positives",
        _covered("recall", coverage.interval_coverage, "weights by score", FAMILIES[4], 20, 0.8),
    ),
    Ablation(
        "with_extreme_cost",
        _mean_alone,
        "costs by row, 20 positives",
        _covered("cost", coverage.interval_coverage, "costs by row", FAMILIES[0], 20, 0.3),
    ),
    Ablation(
        "towards_newcombe",
        lambda _, low, *__: low,
        "AUC 0.99, 10 positives",
        _covered("logit", coverage.auc_coverage, "plain", binormal(0.99), 10),
    ),
    Ablation(
        "furthest_lead",
        lambda *_: -1,
        "AUC 0.99 against 0.95, 10 positives",
        _covered("welch", coverage.paired_coverage, (0.99, 0.95), 0.5, 10),
    ),
    Ablation(
        "less_optimism",
        lambda low, value, high, expected: np.array([low, high]) + np.nan_to_num(expected - value),
        "J at the pick, AUC 0.99, 10 positives",
        _covered("the goal's metric at the pick", coverage.pick_coverage, STRONG[1], "youden", 10),
        500,
    ),
    Ablation(
        "furthest_picks",
        lambda curve, goal, edges, sizes, lowest, confidence: [lowest],
        "the best threshold, AUC 0.95, 10 positives",
        _covered("the best threshold", coverage.pick_coverage, STRONG[0], "youden", 10),
        500,
    ),
    Ablation(
        "unseen_losses",
        lambda *_: np.zeros(2),
        "best F1 at AUC 0.99 against 0.95, 10 positives",
        _covered("f1", coverage.goal_coverage, (0.99, 0.95), 0.5, 10),
    ),
    Ablation(
        "pseudo_count",
        lambda *_, **__: 0,
        "macro recall of 97%, 3 labels of 5 positives",
        _covered("macro recall", coverage.total_coverage, 3, 5, 0.97, 0),
    ),
    Ablation(
        "with_bias",
        lambda _: np.zeros(2),
        "macro F1, 100 labels of 5 positives",
        _covered("macro f1", coverage.total_coverage, 100, 5, 0.6, 0),
        500,
    ),
)


def run() -> Iterable[Result]:
    for each in ABLATIONS:
        ours, plain = each.both(each.draws)
        detail = f"{plain:.1%} without; {each.draws:,} trials"
        yield Result(f"`{each.name}`: {each.where}", 100 * ours, "%", detail)


if __name__ == "__main__":
    show(run())
