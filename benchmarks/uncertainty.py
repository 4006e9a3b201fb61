"""The speed of the bootstrap and DeLong beside the peers, and of the rest at 10M rows.

Run as `python -m benchmarks.uncertainty`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import thresholdlab as tl
from benchmarks.timing import Result, duration, show, side_by_side
from thresholdlab.core.arrays import Bools, Floats


def _rows(size: int) -> tuple[Bools, Floats, Floats]:
    """Labels with 5% positives, and two models' scores."""
    rng = np.random.default_rng(0)
    y = rng.random(size) < 0.05
    scores = rng.normal(size=size) + 1.5 * y
    return y, scores, scores + rng.normal(scale=0.05, size=size)


def _race(
    job: str, peer: str, ours: Callable[[], Any], theirs: Callable[[], Any], gap: float
) -> Result:
    """Both must give the same numbers, to within `gap`."""
    np.testing.assert_allclose(ours(), theirs(), rtol=0, atol=gap, err_msg=job)
    mine, other = side_by_side(ours, theirs, repeats=3, warm_up=False)
    detail = f"{duration(mine)}; {peer} {duration(other)}"
    return Result(job, other / mine, "×", detail=detail)


def _bootstraps() -> Iterable[Result]:
    import rapidstats

    y, scores, _ = _rows(100_000)
    peer = rapidstats.Bootstrap(iterations=1000, seed=0)

    def auc() -> tuple[float, ...]:
        curve = tl.sweep(y, scores)
        found = tl.bootstrap(curve, None).auc
        return found.low, curve.auc, found.high

    def youden() -> tuple[float, ...]:
        found = tl.bootstrap(tl.sweep(y, scores), "youden")
        # Our interval allows for the optimism of the search, so that is put back.
        optimism = found.on_these_rows - found.expected
        return found.value.low + optimism, found.on_these_rows, found.value.high + optimism

    job = "1,000 bootstraps at 100k rows"
    yield _race(f"{job}: AUC", "rapidstats", auc, lambda: peer.roc_auc(y, scores), 0.001)
    # The greatest Youden's J is the KS statistic.
    yield _race(
        f"{job}: best threshold", "rapidstats", youden, lambda: peer.max_ks(y, scores), 0.003
    )


def _delong() -> Iterable[Result]:
    import pauc

    y, first, second = _rows(1_000_000)

    def interval() -> tuple[float, float]:
        found = tl.auc_interval(tl.sweep(y, first), method="delong")
        return found.low, found.high

    def roc(scores: Floats) -> Any:
        return pauc.ROC(y.astype(int), scores, direction="<")

    yield _race("DeLong interval, 1M rows", "pauc", interval, lambda: pauc.ci_auc(roc(first)), 1e-9)
    yield _race(
        "DeLong paired test, 1M rows",
        "pauc",
        lambda: tl.compare_auc(y, first, second).z,
        lambda: pauc.compare(roc(first), roc(second)).stat,
        1e-6,
    )


def _at_ten_million() -> Iterable[Result]:
    y, scores, _ = _rows(10_000_000)
    amounts = np.random.default_rng(1).lognormal(3, 1.2, len(y))
    curve = tl.sweep(y, scores).with_costs(fn=amounts, fp=5)
    jobs: dict[str, Callable[[], object]] = {
        "Intervals for every metric": lambda: tl.intervals(curve, 1.2),
        "Guarantee of FPR": lambda: tl.guarantee(curve, "fpr<=0.001"),
        "Guarantee of precision": lambda: tl.guarantee(curve, "precision>=0.7"),
        "Cheapest zones": lambda: tl.best_zones(curve, capacity=0.05, review_cost=0.2),
        "Sensitivity to costs": lambda: tl.cost_sensitivity(curve, 1.2),
        "Sensitivity to prevalence": lambda: tl.prevalence_sensitivity(curve, 1.2, "cost"),
        "1,000 bootstraps of the cheapest threshold": lambda: tl.bootstrap(curve, "cost"),
    }
    for job, call in jobs.items():
        [seconds] = side_by_side(call, repeats=3)
        yield Result(f"{job}, 10M rows", 1000 * seconds, "ms", detail="with costs by row")


def run() -> Iterable[Result]:
    yield from _bootstraps()
    yield from _delong()
    yield from _at_ten_million()


if __name__ == "__main__":
    show(run())
