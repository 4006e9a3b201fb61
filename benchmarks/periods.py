"""How often a steady year raises an alarm, and how closely a drift is dated.

Run it from the repository's root: python -m benchmarks.periods [YEARS]
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from statistics import NormalDist
from typing import Any

import numpy as np

import thresholdlab as tl
from benchmarks.timing import Result, show

ROWS, SUBJECTS = 26_000, 1000
AT_THE_BOUND = 2 + NormalDist().inv_cdf(0.1)
GOAL = tl.Plan(optimize="precision", require=["recall>=0.9"])
SETTINGS = {
    "independent rows": {},
    "2% positives": {"prevalence": 0.02},
    "subjects that recur all year": {"stay": 364},
    "subjects that stay three weeks": {"stay": 21},
}


def run(years: int = 400) -> Iterable[Result]:
    seeds, detail = range(years), f"{years} years"
    for name, setting in SETTINGS.items():
        alarms = [_stopped(_year(seed, **setting)) is not None for seed in seeds]
        job = f"No alarm: {name}"
        yield Result(job, 100 - 100 * np.mean(alarms), "%", detail)
    for name, drift in (("scores", {"shift": -0.7}), ("prevalence", {"thinning": 0.4})):
        weeks = [5 + seed % 44 for seed in seeds]
        found = [_stopped(_year(seed, week=week, **drift)) for seed, week in enumerate(weeks)]
        hits = [
            at is not None and abs(at - week) <= 1 for at, week in zip(found, weeks, strict=True)
        ]
        yield Result(
            f"A drift in the {name} dated to within a week", 100 * np.mean(hits), "%", detail
        )
    yield from _without_labels(range(years // 2))


def _without_labels(seeds: range) -> Iterable[Result]:
    for name, change, should_pass in (
        ("healthy years that pass", {}, True),
        ("healthy years that pass, with subjects", {"stay": 21}, True),
        ("years that fail after a shift of 0.2 SD in the last month", {"all_by": 0.2}, False),
    ):
        right = []
        for seed in seeds:
            earlier = _year(seed, stay=change.get("stay", 0))
            record = tl.decide(earlier, plan=GOAL, n_resamples=0)
            later = _year(len(seeds) + seed, week=48, **change)
            del later["label"]
            right.append(tl.check(record, later, every="week").passed == should_pass)
        yield Result(f"Without labels: {name}", 100 * np.mean(right), "%", f"{len(seeds)} years")


def _stopped(rows: dict[str, Any]) -> int | None:
    curve = tl.sweep(rows["label"], rows["score"], groups=rows.get("customer"))
    found = tl.by_period(curve, rows["date"], AT_THE_BOUND, GOAL, retune=False)
    return found.stopped.periods.start if found.stopped else None


def _year(
    seed: int,
    *,
    prevalence: float = 0.2,
    stay: float = 0,
    week: int = 52,
    shift: float = 0,
    all_by: float = 0,
    thinning: float = 1,
) -> dict[str, Any]:
    """From `week`, the positives' scores `shift`, or their share thins, or all scores move.

    With a `stay` in days, rows come from subjects of unequal size, with a correlation of 0.6.
    """
    rng = np.random.default_rng(seed)
    day, draw, noise, more = (
        rng.integers(364, size=ROWS),
        rng.random(ROWS),
        rng.normal(size=ROWS),
        {},
    )
    if stay:
        shares = rng.lognormal(0, 0.7, SUBJECTS)
        more["customer"] = who = rng.choice(SUBJECTS, ROWS, p=shares / shares.sum())
        day = (rng.integers(364, size=SUBJECTS)[who] + rng.integers(int(stay), size=ROWS)) % 364
        draw = rng.random(SUBJECTS)[who]
        noise = 0.6**0.5 * rng.normal(size=SUBJECTS)[who] + 0.4**0.5 * noise
    is_late = day >= 7 * week
    label = draw < prevalence * np.where(is_late, thinning, 1)
    score = noise + label * (2 + shift * is_late) + all_by * is_late
    return {
        "label": label,
        "score": score,
        "date": np.datetime64("2024-01-01") + day.astype("m8[D]"),
        **more,
    }


if __name__ == "__main__":
    show(run(*map(int, sys.argv[1:])))
