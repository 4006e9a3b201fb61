"""A threshold for each of many labels: the time it takes, and the true macro F1 that it loses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit
from scipy.stats import gmean
from sklearn.metrics import precision_recall_curve

import thresholdlab as tl
from benchmarks.families import FAMILIES, HELD_OUT, SHARP, TUNED, Family
from benchmarks.timing import Result, duration, show, side_by_side
from thresholdlab.core.arrays import Bools, Floats
from thresholdlab.core.curve.metrics import Counts

LABELS, ROWS = 40, 2000
PREVALENCES = np.geomspace(0.002, 0.2, LABELS)


@dataclass(frozen=True)
class Label:
    """A family's scores at some prevalence, stretched and shifted."""

    family: Family
    prevalence: float
    stretch: float = 1.0
    shift: float = 0.0

    def draw(self, rng: np.random.Generator) -> tuple[Bools, Floats]:
        positives = max(1, rng.binomial(ROWS, self.prevalence))
        y, scores = self.family.draw(ROWS, positives / ROWS, rng)
        return y == 1, self.stretch * scores + self.shift

    def regrets(self, thresholds: Floats) -> Floats:
        tp, fp = self.family.on_grid
        share = self.prevalence
        best = Counts(share * tp, (1 - share) * fp, share * (1 - tp), 0)["f1"].max()
        return best - self.family.truth((thresholds - self.shift) / self.stretch, share)["f1"]


def alike(family: Family) -> list[Label]:
    """Labels of one model, whose scores move with the prevalence as log odds do."""
    return [Label(family, share, shift=logit(share) / 2) for share in PREVALENCES]


def unrelated(rng: np.random.Generator) -> list[Label]:
    """Each label has a family, a scale and a place of its own."""
    families = FAMILIES + SHARP
    return [
        Label(families[rng.integers(len(families))], share, rng.lognormal(0, 1), rng.normal(0, 5))
        for share in PREVALENCES
    ]


def regrets(labels: Sequence[Label], rng: np.random.Generator) -> Floats:
    """The true macro F1 lost on one sample: by `recommend`, and then by each rival."""
    y, scores = map(np.column_stack, zip(*(label.draw(rng) for label in labels), strict=True))
    curves = tl.sweep_labels(y, scores)
    exact = tl.best(curves)
    own = [tl.recommend(curve).threshold for curve in curves.values()]
    chosen = [tl.recommend(curves).thresholds, exact.thresholds, own, exact.shared.thresholds]
    return np.mean(list(map(Label.regrets, labels, np.transpose(chosen))), axis=0)


def advantage(make: Callable[[np.random.Generator], list[Label]], repeats: int) -> Floats:
    """Each rival's mean regret over that of `recommend`."""
    generators = map(np.random.default_rng, range(repeats))
    ours, *rivals = np.mean([regrets(make(rng), rng) for rng in generators], axis=0)
    return np.array(rivals) / ours


def against_rivals(group: str, families: Sequence[Family], repeats: int = 20) -> Result:
    ratios = [advantage(lambda _, f=f: alike(f), repeats) for f in families]
    return _regret_result(f"{group} families", gmean(ratios))


def _regret_result(where: str, ratios: Floats) -> Result:
    argmax, own, shared = ratios
    detail = f"each label's own `recommend` {own:.2f}×; one shared threshold {shared:.2f}×"
    return Result(f"Regret of the argmax over `recommend`'s, {where}", argmax, "×", detail)


def looped(y: Bools, scores: Floats) -> list[float]:
    """Each label's best F1, by scikit-learn."""
    curves = (precision_recall_curve(*pair) for pair in zip(y.T, scores.T, strict=True))
    return [(2 * p * r / (p + r).clip(1e-300)).max() for p, r, _ in curves]


def many_labels(labels: int = 1000, rows: int = 10_000) -> tuple[Bools, Floats]:
    rng = np.random.default_rng(0)
    y = rng.random((rows, labels)) < np.geomspace(0.002, 0.2, labels)
    return y, expit(rng.normal(2.0 * y - 3))


def speed() -> Iterable[Result]:
    y, scores = many_labels()
    assert np.allclose(tl.best(tl.sweep_labels(y, scores)).counts["f1"], looped(y, scores))
    theirs, *ours = side_by_side(
        lambda: looped(y, scores),
        lambda: tl.best(tl.sweep_labels(y, scores)),
        lambda: tl.recommend(tl.sweep_labels(y, scores)),
    )
    for kind, seconds in zip(("Exact", "Stable"), ours, strict=True):
        job = f"{kind} thresholds for 1,000 labels of 10,000 rows, with the sweep"
        detail = f"{duration(seconds)} against {duration(theirs)} for a loop over scikit-learn"
        yield Result(job, theirs / seconds, "×", detail)


def run() -> Iterable[Result]:
    yield from speed()
    yield against_rivals("tuned", TUNED)
    yield against_rivals("held-out", HELD_OUT)
    yield _regret_result("unrelated labels", advantage(unrelated, 40))


if __name__ == "__main__":
    show(run())
