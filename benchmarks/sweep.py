"""The sweep beside its peers. Each peer takes the quickest route through its public functions."""

from __future__ import annotations

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import rapidstats.metrics
import score_analysis
import scors
from sklearn import metrics

import thresholdlab as tl
from benchmarks.timing import Result, duration, show, side_by_side

Answer = tuple[float, float, float]
"""AUC, average precision and the best F1."""


def sample(
    size: int, prevalence: float = 0.05, decimals: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(size)
    labels = (rng.random(size) < prevalence).astype(np.int64)
    scores = 1 / (1 + np.exp(2 - 1.5 * labels - rng.normal(size=size)))
    return labels, scores if decimals is None else scores.round(decimals)


def ours(y: np.ndarray, s: np.ndarray, w: np.ndarray | None = None) -> Answer:
    curve = tl.sweep(y, s, sample_weight=w)
    return curve.auc, curve.average_precision, tl.best(curve, "f1")["f1"]


def with_scikit_learn(y: np.ndarray, s: np.ndarray, w: np.ndarray | None = None) -> Answer:
    _, fp, _, tp, _ = metrics.confusion_matrix_at_thresholds(y, s, sample_weight=w)
    return _from_counts(tp, fp)


def with_score_analysis(y: np.ndarray, s: np.ndarray) -> Answer:
    scores, thresholds = score_analysis.Scores.from_labels(y, s), np.unique(s)
    counts = scores.cm(thresholds)
    return _from_counts(counts.tp()[::-1], counts.fp()[::-1])


def with_polars_ds(y: np.ndarray, s: np.ndarray) -> Answer:
    rates = pl.DataFrame({"y": y, "s": s}).select(polars_ds.query_tpr_fpr("y", "s")).to_series()
    tpr, fpr = (np.sort(rates.struct.field(name).to_numpy()) for name in ("tpr", "fpr"))
    return _from_counts(tpr * y.sum(), fpr * (len(y) - y.sum()))


def with_rapidstats(y: np.ndarray, s: np.ndarray, w: np.ndarray | None = None) -> Answer:
    table = rapidstats.metrics.confusion_matrix_at_thresholds(
        y, s, metrics=["fbeta"], sample_weight=w
    )
    auc = rapidstats.metrics.roc_auc(y, s, w)
    return auc, rapidstats.metrics.average_precision(y, s, w), table["value"].max()


def _from_counts(tp: np.ndarray, fp: np.ndarray) -> Answer:
    gain = np.diff(tp, prepend=0)
    auc = np.diff(fp, prepend=0) @ (tp - gain / 2) / (tp[-1] * fp[-1])
    precision = tp / np.maximum(tp + fp, 1e-300)
    return auc, gain @ precision / tp[-1], (2 * tp / (tp + fp + tp[-1])).max()


PEERS = {
    "score-analysis": with_score_analysis,
    "polars-ds": with_polars_ds,
    "rapidstats": with_rapidstats,
}


def race(job: str, mine: Callable, peers: dict[str, Callable], *data: np.ndarray) -> Result:
    expected = mine(*data)
    for name, peer in peers.items():
        # Some peers sum in single precision or drop the last step of the average precision.
        if not np.allclose(peer(*data), expected, atol=1e-3, rtol=0):
            raise AssertionError(f"{name} gives {peer(*data)}, and we give {expected}")
    repeats = 3 if len(data[0]) > 10**6 else 7
    own, *others = side_by_side(
        *(partial(each, *data) for each in (mine, *peers.values())), repeats=repeats, warm_up=False
    )
    fastest, name = min(zip(others, peers, strict=True))
    return Result(
        job,
        fastest / own,
        "×",
        detail=f"{duration(own)} against {name}'s {duration(fastest)}",
    )


def every_threshold(y: np.ndarray, s: np.ndarray) -> Result:
    own, peer = side_by_side(
        lambda: tl.sweep(y, s).table(["f1"]),
        lambda: score_analysis.Scores.from_labels(y, s).cm(np.unique(s)),
    )
    detail = f"{duration(own)} against {duration(peer)} for score-analysis's counts alone"
    return Result("Sweep and a table of every threshold: 1M rows", peer / own, "×", detail=detail)


def text_labels(y: np.ndarray, s: np.ndarray) -> Result:
    names = pd.Series(np.where(y, "fraud", "genuine"))
    own, compared = side_by_side(lambda: tl.sweep(names, s), lambda: tl.sweep(names == "fraud", s))
    job = "Sweep of 1M pandas text labels: time over comparing them first"
    return Result(job, own / compared, "×", detail=f"{duration(own)} against {duration(compared)}")


def peak_bytes_a_row(job: Callable, *data: np.ndarray) -> float:
    tracemalloc.start()
    job(*data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / len(data[0])


def run() -> Iterator[Result]:
    job, learn = "Sweep, AUC, average precision and best F1", {"scikit-learn": with_scikit_learn}
    small, large = sample(10**6), sample(10**7)
    for name, data in (("1M", small), ("10M", large)):
        yield race(f"{job}: {name} rows", ours, PEERS, *data)
        yield race(f"The same beside scikit-learn: {name} rows", ours, learn, *data)
    yield race("The same: 100 rows", ours, PEERS | learn, *sample(100, 0.3))
    yield race("The same: 10k rows", ours, PEERS, *sample(10**4))
    yield race("The same: 1M rows with heavy ties", ours, PEERS, *sample(10**6, decimals=2))
    yield race("The same: 1M rows, balanced", ours, PEERS, *sample(10**6, 0.5))
    weights = np.random.default_rng(1).lognormal(size=10**6)
    weighing = {"rapidstats": with_rapidstats}
    yield race("The same: 1M rows, weighted", ours, weighing, *sample(10**6), weights)
    labels, scores = small
    areas = {"scors": scors.roc_auc, "rapidstats": rapidstats.metrics.roc_auc}
    yield race(
        "AUC alone: 1M rows", lambda y, s: tl.sweep(y, s).auc, areas, labels.astype(bool), scores
    )
    yield every_threshold(*small)
    yield text_labels(*small)

    for millions, prevalence in product((1, 10), (0.05, 0.5)):
        data = sample(millions * 10**6, prevalence)
        yield Result(
            f"Peak memory above the inputs: {millions}M rows, {prevalence:.0%} positives",
            peak_bytes_a_row(ours, *data),
            "bytes a row",
            detail=f"scikit-learn: {peak_bytes_a_row(with_scikit_learn, *data):.0f}",
        )
    less, more = side_by_side(lambda: ours(*small), lambda: ours(*large))
    yield Result(
        "Growth in time from 1M to 10M rows", more / less, "×", detail="n log n grows by 11.7×"
    )


if __name__ == "__main__":
    show(run())
