"""Deciding by expected cost against the best single threshold, on rows that neither has seen."""

from __future__ import annotations

import timeit
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import thresholdlab as tl
from benchmarks.timing import Result, show
from tests.paths import DATA

DRAWS = 100
COSTS = {"cost_fn": "amount", "cost_fp": 5, "n_resamples": 0}
SCORES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "calibrated": lambda p: p,
    "trained on equal classes": lambda p: expit(logit(p) + 3),
    "overconfident": lambda p: expit(3 * logit(p)),
    "ranks": lambda p: expit(logit(p) / 4) ** 3 * 1000,
}


def simulated(rng: np.random.Generator, size: int, spread: float, name: str) -> pd.DataFrame:
    p = expit(rng.normal(-4, 2, size))
    amount = rng.lognormal(4 - spread**2 / 2, spread, size)
    return pd.DataFrame({"label": rng.random(size) < p, "score": SCORES[name](p), "amount": amount})


def costs(tuning: pd.DataFrame, new: pd.DataFrame) -> Iterator[float]:
    for expected_cost in (False, True):
        flags = tl.decide(tuning, expected_cost=expected_cost, **COSTS).predict(new) == "flag"
        yield np.where(new.label, new.amount * ~flags, 5 * flags).sum()


def saving(job: str, pairs: Iterator[tuple[pd.DataFrame, pd.DataFrame]]) -> Result:
    plain, expected = np.array([[*costs(*pair)] for pair in pairs]).T
    error = 100 * (plain - expected).std(ddof=1) / len(plain) ** 0.5 / plain.mean()
    detail = f"standard error {error:.1f}; dearer in {(expected > plain).sum()} of {len(plain)}"
    return Result(f"Saved: {job}", 100 * (1 - expected.sum() / plain.sum()), "%", detail)


def run() -> Iterator[Result]:
    rng, fraud = np.random.default_rng(0), pd.read_csv(DATA / "fraud.csv")
    for model in ("new_score", "live_score"):
        rows = pd.DataFrame(
            {"label": fraud.label == "fraud", "score": fraud[model], "amount": fraud.amount}
        )
        halves = (rng.random(len(rows)) < 0.5 for _ in range(DRAWS))
        yield saving(
            f"halves of the fraud sample, `{model}`", ((rows[h], rows[~h]) for h in halves)
        )
    settings = [(5000, 1.5, name) for name in SCORES]
    for size, spread, name in [*settings, (500, 1.5, "overconfident"), (5000, 0.1, "calibrated")]:
        pairs = (
            (simulated(rng, size, spread, name), simulated(rng, 20_000, spread, name))
            for _ in range(DRAWS)
        )
        yield saving(f"{name}, {size:,} rows{', amounts nearly equal' * (spread < 1)}", pairs)
    record = tl.decide(fraud)
    seconds = min(timeit.repeat(lambda: record.predict(0.3), number=2000, repeat=5)) / 2000
    yield Result("`record.predict` on one score", 1e6 * seconds, "µs")


if __name__ == "__main__":
    show(run())
