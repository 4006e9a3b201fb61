"""How often `check` passes healthy data, and how often it catches a damaged model.

Run as `python -m benchmarks.check`. The tests run the same study with fewer draws.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

import thresholdlab as tl
from benchmarks.families import FAMILIES, Family
from benchmarks.timing import Result, show

ROWS, PREVALENCE, DRAWS = 3000, 0.15, 960
PLANS: dict[str, dict[str, Any]] = {
    "best F1": {},
    "set by hand": {"threshold": None},
    "stable F1": {"method": "stable"},
    "least cost": {"cost_fn": 10},
    "a set prevalence": {"prevalence": 0.02},
    "recall bound": {"optimize": "precision", "require": ["recall>=0.9"]},
    "precision bound": {"optimize": "recall", "require": ["precision>=0.6"]},
    "count bound": {"optimize": "recall", "require": ["flagged_count<=300"]},
    "guarantee": {"require": ["fpr<=0.05"], "confidence": 0.95},
    "review capacity": {"capacity": 300, "cost_fn": 5},
    "review cost": {"review_cost": 0.3, "cost_fn": 5},
    "rule-out and rule-in": {"rule_out": "recall>=0.95", "rule_in": "specificity>=0.95"},
}
PARTS, PART_DRAWS = 30, 300
PLANS_FOR_PARTS: dict[str, dict[str, Any]] = {
    "best F1": {},
    "least cost": {"cost_fn": 5},
    "recall bound on each": {"optimize": "precision", "require": "each recall>=0.8"},
    "a budget": {"optimize": "recall", "require": "flagged<=0.1"},
}


def draw(family: Family, rng: np.random.Generator, shuffled: float = 0.0) -> dict[str, Any]:
    y, scores = family.draw(ROWS, rng.binomial(ROWS, PREVALENCE) / ROWS, rng)
    damaged = round(shuffled * ROWS)
    scores[:damaged] = rng.permutation(scores[:damaged])
    return {"label": y, "score": scores}


def rates(plan: str, families: Sequence[Family], draws: int, resamples: int) -> tuple[float, float]:
    """The share of like samples that pass, and of those with a third shuffled that fail."""
    rng, outcomes = np.random.default_rng(draws), []
    for family in itertools.islice(itertools.cycle(families), draws):
        rows, options = draw(family, rng), PLANS[plan]
        if "threshold" in options:
            options = {"threshold": np.quantile(rows["score"], 1 - PREVALENCE)}
        with contextlib.suppress(tl.GoalNotMetError):
            record = tl.decide(rows, n_resamples=resamples, **options)
            healthy, damaged = (tl.check(record, draw(family, rng, part)) for part in (0, 1 / 3))
            outcomes.append((healthy.passed, damaged.outcome == "failed"))
    passed, caught = np.mean(outcomes, axis=0)
    return float(passed), float(caught)


def draw_parts(kind: str, rng: np.random.Generator, lowered: float = 0.0) -> tl.Curves:
    """Binormal parts with 15 to 600 positives. The first has 300, and its scores are `lowered`."""
    positives = np.append(300, np.geomspace(15, 600, PARTS - 1))
    if kind == "labels":
        y = rng.random((ROWS, PARTS)) < positives / ROWS
        return tl.sweep_labels(
            y, rng.normal(size=y.shape) + 2 * y - lowered * (np.arange(PARTS) == 0)
        )
    part = np.repeat(np.arange(PARTS), (4 * positives).astype(int))
    y = rng.random(len(part)) < 0.25
    scores = rng.normal(size=len(part)) + 2 * y - lowered * (part == 0)
    return tl.sweep_segments(tl.sweep(y, scores), part)


def part_rates(kind: str, plan: str, draws: int) -> tuple[float, float]:
    """The share of like samples that pass, and of damaged ones that name the damaged part."""
    rng, normal, outcomes = np.random.default_rng(draws), NormalDist(), []
    for _ in range(draws):
        record = tl.decide(draw_parts(kind, rng), **PLANS_FOR_PARTS[plan])
        margin = 2 - record.thresholds["0"]
        lowered = margin - normal.inv_cdf(max(normal.cdf(margin) - 0.25, 0.001))
        healthy, damaged = (tl.check(record, draw_parts(kind, rng, by)) for by in (0, lowered))
        outcomes.append((healthy.passed, any(v.fails and v.part == "0" for v in damaged.verdicts)))
    passed, caught = np.mean(outcomes, axis=0)
    return float(passed), float(caught)


def run() -> Iterable[Result]:
    for plan, options in PLANS.items():
        # Resampling is slow for other ways of choosing, and a check must do without it anyway.
        is_exact = "threshold" not in options and tl.Plan(**options).is_exact
        passed, caught = rates(plan, FAMILIES, DRAWS, 50 if is_exact else 0)
        yield Result(plan[0].upper() + plan[1:], 100 * passed, "%", f"catches {caught:.1%}")
    for kind, plan in itertools.product(("labels", "segments"), PLANS_FOR_PARTS):
        passed, caught = part_rates(kind, plan, PART_DRAWS)
        yield Result(f"{PARTS} {kind}, {plan}", 100 * passed, "%", f"catches {caught:.1%}")


if __name__ == "__main__":
    show(run())
