"""A metric at one threshold as a share of some cells among others, and its design effect."""

from __future__ import annotations

from collections.abc import Mapping

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.sampling.effective_size import WeightSums, design_effect, split

SHARES = {
    "recall": (("tp",), ("fn",)),
    "fnr": (("fn",), ("tp",)),
    "fpr": (("fp",), ("tn",)),
    "specificity": (("tn",), ("fp",)),
    "precision": (("tp",), ("fp",)),
    "fdr": (("fp",), ("tp",)),
    "npv": (("tn",), ("fn",)),
    "accuracy": (("tp", "tn"), ("fp", "fn")),
    "flagged": (("tp", "fp"), ("fn", "tn")),
    "flagged_count": (("tp", "fp"), ("fn", "tn")),
    "coverage": (("tp", "fp"), ("fn", "tn")),
    "selective_accuracy": (("tp",), ("fp",)),
    "risk": (("fp",), ("tp",)),
    "review_rate": (("fn", "tn"), ("tp", "fp")),
}
WITHIN_A_CLASS = {"recall", "fnr", "fpr", "specificity"}


def cell_sums(curve: Curve, key: float) -> dict[str, WeightSums]:
    """The cases in each cell of the confusion matrix at a key, as they were sampled."""
    (tp, fn), (fp, tn) = (
        split(tally, int(tally.keys.searchsorted(key)))
        for tally in (curve.positives, curve.negatives)
    )
    return {"tp": tp, "fn": fn, "fp": fp, "tn": tn}


def share_sums(cells: Mapping[str, WeightSums], metric: str) -> tuple[WeightSums, WeightSums]:
    """The cases that a share counts, and the rest of those that it is a share of."""
    part, rest = (
        sum((cells[name] for name in names), WeightSums(0.0, 0.0)) for names in SHARES[metric]
    )
    return part, rest


def share_size(cells: Mapping[str, WeightSums], metric: str) -> float:
    """How many independent, unweighted cases a share rests on."""
    part, rest = share_sums(cells, metric)
    return (part + rest).size / design_effect(part, rest)


def metric_design_effect(curve: Curve, key: float, metric: str) -> float:
    """A share's own design effect. Any other metric takes the largest of those that it rests on."""
    if curve.n_groups is None:
        return 1.0
    cells = cell_sums(curve, key)
    if metric in WITHIN_A_CLASS or (metric in SHARES and not curve.prevalence):
        return design_effect(*share_sums(cells, metric))
    shares = ["recall", "fpr"] if curve.prevalence else ["recall", "fpr", "precision"]
    return max(design_effect(*share_sums(cells, each)) for each in shares)
