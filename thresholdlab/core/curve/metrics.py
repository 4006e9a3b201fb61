"""Counts, and the one table of metrics. Menus, help, searches, docs and tests all read it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from inspect import signature
from operator import add
from typing import Any, NamedTuple

import numpy as np

from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import Style, number, threshold_text
from thresholdlab.core.text import Displayed, following_terms

CELLS = ("tp", "fp", "fn", "tn")
AMOUNTS = (*CELLS, "cost")
MetricName = str | Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Counts:
    """Confusion matrices: numbers, or arrays that broadcast against each other."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any
    cost: Any = np.nan
    prior: float = 0.5

    @staticmethod
    def stacked(parts: Sequence[Counts]) -> Counts:
        """Several matrices, or arrays of them, as one array."""
        amounts = (np.concatenate([getattr(p, name) for p in parts], None) for name in AMOUNTS)
        return Counts(**dict(zip(AMOUNTS, amounts, strict=True)), prior=parts[0].prior)

    @staticmethod
    def of_classes(positives: Iterable[Any], negatives: Iterable[Any], prior: float) -> Counts:
        """From each class's flagged mass, passed mass and cost."""
        (tp, fn, up), (fp, tn, down) = positives, negatives
        return Counts(tp, fp, fn, tn, up + down, prior)

    def map(self, convert: Callable[[Any], Any]) -> Counts:
        """With each cell, and the cost, converted."""
        return Counts(**{name: convert(getattr(self, name)) for name in AMOUNTS}, prior=self.prior)

    def summed(self) -> Counts:
        """An array of matrices as one."""
        return self.map(lambda values: values.sum().item())

    @property
    def positives(self) -> Any:
        return self.tp + self.fn

    @property
    def negatives(self) -> Any:
        return self.fp + self.tn

    @property
    def flagged(self) -> Any:
        return self.tp + self.fp

    @property
    def passed(self) -> Any:
        return self.fn + self.tn

    @property
    def total(self) -> Any:
        return self.positives + self.negatives

    def __getitem__(self, key: str) -> Any:
        return metric(key)(self)

    def __getattr__(self, key: str) -> Any:
        return metric_attribute(self, key)


def metric_attribute(result: Any, key: str) -> Any:
    """`result[key]`, for a `__getattr__` that offers each metric by its name."""
    if key in _BY_NAME or re.fullmatch(r"f\d+", key):
        return result[key]
    raise AttributeError(f"{type(result).__name__!r} object has no attribute {key!r}")


class Share(NamedTuple):
    """A proportion of the cases: the cells that it counts, and the other cells of its whole."""

    part: tuple[str, ...]
    rest: tuple[str, ...]

    @property
    def complement(self) -> Share:
        return Share(self.rest, self.part)

    @property
    def whole(self) -> set[str]:
        return {*self.part, *self.rest}

    def sums(self, cells: Mapping[str, Any]) -> tuple[Any, Any]:
        """The part and the rest, from anything that is known for each cell and can be added."""
        part, rest = (reduce(add, map(cells.__getitem__, names)) for names in self)
        return part, rest


@following_terms("label", "meaning")
@dataclass(frozen=True)
class Metric:
    """A function of the counts, with what people need in order to read it.

    Ours are monotone in TP and in FP while the class totals stay fixed, which speeds up `best`.
    """

    key: str
    label: str
    meaning: str
    formula: str
    """With {tp}, {fp}, {fn}, {tn} and {prior} where the current numbers go."""
    compute: Callable[[Counts], Any]
    higher_is_better: bool = True
    style: Style = "percent"
    bounds: tuple[float, float] = (0.0, 1.0)
    synonyms: tuple[str, ...] = ()
    peaks_at_positives: bool = False
    """Whether any further false alarm does harm, so that only positives' scores can be best."""
    share: Share | None = None
    """Where it is a proportion of the cases, or the number of those."""

    @property
    def is_own(self) -> bool:
        """Whether it is the user's function, of which nothing is assumed."""
        return self.key.startswith(_OWN)

    @property
    def cells(self) -> tuple[str, ...]:
        """The cells of the matrix that make this metric."""
        return tuple(cell for cell in CELLS if f"{{{cell}}}" in self.formula)

    @property
    def is_within_a_class(self) -> bool:
        """Whether it is made of the positives alone, or of the negatives."""
        return {*self.cells} <= {"tp", "fn"} or {*self.cells} <= {"fp", "tn"}

    @property
    def suits_one_class(self) -> bool:
        """With one class, F1 or precision would say only which class that is."""
        is_of_all = self.key in ("accuracy", "flagged", VOLUME, *ABSTAINING_KEYS)
        return self.style == "amount" or self.is_within_a_class or is_of_all

    def __call__(self, counts: Counts) -> Any:
        # Floats, because products of large counts overflow integers.
        tp, fp, fn, tn = (np.asarray(getattr(counts, cell), dtype=np.float64) for cell in CELLS)
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.compute(Counts(tp, fp, fn, tn, counts.cost, counts.prior))


def f_beta(beta: float) -> Metric:
    if not 1e-6 <= beta <= 1e6:
        raise InputError(f"Beta must be between 0.000001 and 1,000,000, but it is {beta:g}.")
    name = np.format_float_positional(float(beta), trim="-")
    miss, hit = beta**2, 1 + beta**2
    hits = f"{hit:.6g}×{{tp}}"
    misses = "{fn}" if beta == 1 else f"{miss:.6g}×{{fn}}"
    emphasis = "as much as" if beta == 1 else f"{beta:.4g} times as much as"
    return Metric(
        f"f{name}",
        f"F{beta:.4g}",
        "{Precision} and {recall} in one number, with {recall} counting "
        + emphasis
        + " {precision}.",
        f"{hits} / ({hits} + {misses} + {{fp}})",
        lambda c: hit * c.tp / (hit * c.tp + miss * c.fn + c.fp),
        style="score",
        peaks_at_positives=True,
    )


def _determinant(c: Counts) -> Any:
    return c.tp * c.tn - c.fp * c.fn


def _ratio(top: Any, bottom: Any) -> Any:
    return np.where(bottom == 0, np.nan, top / bottom)


def _cell(key: str, label: str, meaning: str) -> Metric:
    is_right = key in ("tp", "tn")
    return Metric(
        key, label, meaning, f"{{{key}}}", lambda c: getattr(c, key), is_right, "amount", _FROM_ZERO
    )


def _share(
    key: str, label: str, meaning: str, part: str, whole: str, is_good: bool = True, **more: Any
) -> Metric:
    """The cells in `part` over those in `whole`, each written as in "tp fp"."""
    counted = tuple(cell for cell in CELLS if cell in part)
    share = Share(counted, tuple(cell for cell in CELLS if cell in whole and cell not in part))

    def written(cells: str) -> str:
        terms = " + ".join(f"{{{cell}}}" for cell in cells.split())
        return f"({terms})" if " " in cells else terms

    def compute(counts: Counts) -> Any:
        some, others = share.sums(vars(counts))
        return some / (some + others)

    formula = f"{written(part)} / {written(whole)}"
    return Metric(key, label, meaning, formula, compute, is_good, share=share, **more)


_FROM_ZERO = (0.0, np.inf)
_EVERY = " ".join(CELLS)
_ALL = "({tp} + {fp} + {fn} + {tn})"
_RECALL = "{tp} / ({tp} + {fn})"
_SPECIFICITY = "{tn} / ({tn} + {fp})"
_DETERMINANT = "({tp}×{tn} − {fp}×{fn})"

# fmt: off
_STANDARD = (
    _share("precision", "{Precision}", "The share of flagged rows that are truly positive (PPV).",
           "tp", "tp fp", synonyms=("ppv", "positive_predictive_value")),
    _share("recall", "{Recall}", "The share of positives that are caught (sensitivity, TPR).",
           "tp", "tp fn", synonyms=("sensitivity", "tpr", "true_positive_rate")),
    _share("specificity", "Specificity", "The share of negatives that pass.",
           "tn", "tn fp", synonyms=("tnr", "selectivity", "true_negative_rate")),
    _share("fpr", "FPR", "False positive rate: the share of negatives that are flagged.",
           "fp", "fp tn", False, synonyms=("false_positive_rate", "fallout")),
    _share("fnr", "FNR", "False negative rate: the share of positives that are missed.",
           "fn", "tp fn", False, synonyms=("false_negative_rate", "miss_rate")),
    _share("npv", "NPV", "Negative predictive value: the share of passed rows that are negative.",
           "tn", "tn fn", synonyms=("negative_predictive_value",)),
    _share("fdr", "FDR", "False discovery rate: the share of flagged rows that are false alarms.",
           "fp", "tp fp", False, synonyms=("false_discovery_rate",)),
    _share("accuracy", "Accuracy", "The share of all rows that get the right decision.",
           "tp tn", _EVERY, synonyms=("acc",), peaks_at_positives=True),
    Metric("balanced_accuracy", "Balanced accuracy",
           "The mean of {recall} and specificity.",
           f"({_RECALL} + {_SPECIFICITY}) / 2",
           lambda c: (c.tp / c.positives + c.tn / c.negatives) / 2, peaks_at_positives=True),
    Metric("prior_adjusted_accuracy", "Prior-adjusted accuracy",
           "Accuracy if the positives' share were the prior.",
           f"{{prior}} × {_RECALL} + (1 − {{prior}}) × {_SPECIFICITY}",
           lambda c: c.prior * c.tp / c.positives + (1 - c.prior) * c.tn / c.negatives,
           synonyms=("prior_accuracy", "adjusted_accuracy")),
    f_beta(1),
    Metric("mcc", "MCC", "Matthews' correlation between the decision and the truth.",
           f"{_DETERMINANT} / √(({{tp}}+{{fp}})({{tp}}+{{fn}})({{tn}}+{{fp}})({{tn}}+{{fn}}))",
           lambda c: _determinant(c) / np.sqrt(c.flagged * c.passed * c.positives * c.negatives),
           style="score", bounds=(-1.0, 1.0), synonyms=("matthews", "phi")),
    Metric("kappa", "Kappa", "Cohen's kappa: agreement with the truth beyond what chance gives.",
           f"2{_DETERMINANT} / (({{tp}}+{{fp}})({{fp}}+{{tn}}) + ({{tp}}+{{fn}})({{fn}}+{{tn}}))",
           lambda c: 2 * _determinant(c) / (c.flagged * c.negatives + c.positives * c.passed),
           style="score", bounds=(-1.0, 1.0), synonyms=("cohen_kappa",)),
    Metric("youden", "Youden's J",
           "{Recall} minus FPR: the ROC point's height above chance.",
           f"{_RECALL} − {{fp}} / ({{fp}} + {{tn}})",
           lambda c: _determinant(c) / (c.positives * c.negatives),
           style="score", bounds=(-1.0, 1.0), synonyms=("j", "youden_j", "informedness"),
           peaks_at_positives=True),
    _share("flagged", "Flagged", "The share of all rows that are flagged.",
           "tp fp", _EVERY, False, synonyms=("flagged_share",)),
    Metric("lift", "Lift", "How many times as common positives are among flagged rows as overall.",
           f"({{tp}} / ({{tp}} + {{fp}})) / (({{tp}} + {{fn}}) / {_ALL})",
           lambda c: c.tp * c.total / (c.flagged * c.positives), style="ratio", bounds=_FROM_ZERO),
    Metric("lr_plus", "LR+", "Positive likelihood ratio: what a flag multiplies the odds by.",
           f"({_RECALL}) / ({{fp}} / ({{fp}} + {{tn}}))",
           lambda c: _ratio(c.tp * c.negatives, c.fp * c.positives),
           style="ratio", bounds=_FROM_ZERO, synonyms=("lr+", "plr", "lr_pos")),
    Metric("lr_minus", "LR−", "Negative likelihood ratio: what a pass multiplies the odds by.",
           f"({{fn}} / ({{tp}} + {{fn}})) / ({_SPECIFICITY})",
           lambda c: _ratio(c.fn * c.negatives, c.tn * c.positives),
           False, "ratio", _FROM_ZERO, ("lr-", "nlr", "lr_neg")),
    Metric("cost", "Cost", "The total cost; gains are negative. By default an error costs 1.",
           "the costs of {tp} hits, {fp} false alarms, {fn} misses and {tn} right passes",
           lambda c: c.cost, False, "amount", (-np.inf, np.inf), ("money",)),
)
_MISS_RATE, _FPR = "{fn} / ({tp} + {fn})", "{fp} / ({fp} + {tn})"
_CRITERIA = (
    Metric("eer", "Equal error rate",
           "The larger of FPR and FNR, which is least where the two are equal.",
           f"max({_FPR}, {_MISS_RATE})",
           lambda c: np.maximum(c.fp / c.negatives, c.fn / c.positives), False,
           synonyms=("equal_error_rate",)),
    Metric("gmean", "Geometric mean", "The geometric mean of {recall} and specificity.",
           f"√({_RECALL} × {_SPECIFICITY})",
           lambda c: np.sqrt(c.tp * c.tn / (c.positives * c.negatives)), style="score",
           synonyms=("geometric_mean", "g_mean")),
    Metric("closest_topleft", "Distance to top-left",
           "How far the ROC point lies from the top-left corner.",
           f"√(({_FPR})² + ({_MISS_RATE})²)",
           lambda c: np.hypot(c.fp / c.negatives, c.fn / c.positives), False, "score",
           (0.0, 2**0.5), ("topleft", "top_left", "closest_to_top_left", "roc01")),
)
_COUNTS = (
    Metric("flagged_count", "Rows flagged", "How many rows are flagged.", "{tp} + {fp}",
           lambda c: c.flagged, False, "amount", _FROM_ZERO, ("n_flagged",),
           share=Share(("tp", "fp"), ("fn", "tn"))),
    _cell("tp", "True positives", "Positives that are flagged."),
    _cell("fp", "False positives", "Negatives that are flagged: false alarms."),
    _cell("fn", "False negatives", "Positives that pass: misses."),
    _cell("tn", "True negatives", "Negatives that pass."),
)
# For a curve of right against wrong predictions, on which to flag a row is to answer it.
_ABSTAINING = (
    _share("coverage", "Coverage", "The share of all cases that are answered.",
           "tp fp", _EVERY, synonyms=("answered",)),
    _share("selective_accuracy", "Accuracy of those answered",
           "The share of answers that are right (selective accuracy).", "tp", "tp fp"),
    _share("risk", "Risk", "The share of answers that are wrong.",
           "fp", "tp fp", False, synonyms=("selective_risk",)),
    _share("review_rate", "Share reviewed", "The share of all cases that go to review.",
           "fn tn", _EVERY, False, synonyms=("review", "abstention")),
)
_VOLUME = _share("volume", "Volume", "The share of rows flagged, as a goal that needs no labels.",
                 "tp fp", _EVERY)
# fmt: on
VOLUME = _VOLUME.key

METRICS = {entry.key: entry for entry in _STANDARD + _CRITERIA + _COUNTS}
STANDARD_KEYS = tuple(entry.key for entry in _STANDARD)
ABSTAINING_KEYS = tuple(entry.key for entry in _ABSTAINING)
GOAL_KEYS = tuple(entry.key for entry in _STANDARD + _CRITERIA)
"""The standard metrics, and the criteria that are only of use for choosing."""
_BY_NAME = {
    name: entry
    for entry in (*METRICS.values(), *_ABSTAINING, _VOLUME)
    for name in (entry.key, *entry.synonyms)
}


_OWN = "own:"


class OwnKey(str):
    """The key of a user's metric, which carries its function. A file keeps only the text."""

    function: Callable[..., Any]


def _own_metric(name: MetricName) -> Metric:
    """One that a record merely names is undefined everywhere."""
    if isinstance(name, Metric):
        return name
    if callable(name):
        try:
            with suppress(ValueError):  # Compiled code may have no signature.
                signature(name).bind(*CELLS)
        except TypeError:
            raise InputError("A metric of your own takes tp, fp, fn and tn.") from None
        called = re.sub(r"\W", "", getattr(name, "__name__", "")).replace("lambda", "")
        key = OwnKey(_OWN + (called or "your metric"))
        key.function = name
        name = key
    function = getattr(name, "function", lambda tp, *_: tp * np.nan)

    def compute(c: Counts) -> Any:
        cells = np.broadcast_arrays(c.tp, c.fp, c.fn, c.tn)
        try:
            values = np.asarray(function(*cells), np.float64) + np.zeros(cells[0].shape)
        except (TypeError, ValueError):  # It is written for single numbers.
            each = map(function, *(cell.flat for cell in cells))
            values = np.fromiter(each, np.float64).reshape(cells[0].shape)
        return np.where(np.isfinite(values), values, np.nan)

    label = name.removeprefix(_OWN)
    formula, bounds = label + "({tp}, {fp}, {fn}, {tn})", (-np.inf, np.inf)
    return Metric(name, label, "Your own metric.", formula, compute, style="score", bounds=bounds)


def as_metrics(names: Iterable[str] | str) -> list[Metric]:
    return [metric(name) for name in ([names] if isinstance(names, str) else names)]


def metric(name: MetricName) -> Metric:
    """Look up a metric.

    Parameters
    ----------
    name : str or function
        A key of `METRICS`, a synonym such as "sensitivity", or any F-beta, such as "f2" or "f0.5".
        A function of tp, fp, fn and tn is a metric of your own, of which more is better.

    Returns
    -------
    Metric
        Its `key`, `label`, `meaning`, `formula` and direction. Call it on a point for its value.

    Examples
    --------
    >>> metric("sensitivity").key, metric("f2").label
    ('recall', 'F2')
    """
    if isinstance(name, str) and name in _BY_NAME:
        return _BY_NAME[name]
    if callable(name) or str(name).startswith(_OWN):
        return _own_metric(name)
    key = re.sub(r"(?<=\w)[ .-](?=[a-z])", "_", str(name).strip().casefold())
    if key in _BY_NAME:
        return _BY_NAME[key]
    if beta := re.fullmatch(r"f(\d+\.?\d*|\.\d+)(_score)?", key):
        return f_beta(float(beta[1]))
    raise InputError(
        f"There is no metric {name!r}. Choose from {', '.join(METRICS)}, or an F-beta such as f2."
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Point(Counts, Displayed):
    """A threshold with its counts. Any metric is `point.f1` or `point["f1"]`."""

    threshold: float
    """Infinite for "flag nothing"."""
    tied_until: float | None = None
    """After a search: the equally good threshold that flags the most, if there is another."""
    notes: tuple[str, ...] = ()
    """What else the search has to say, in sentences."""

    def __getitem__(self, key: str) -> float:
        return float(metric(key)(self))

    def metrics(self, extra: Iterable[str] = ()) -> dict[str, float]:
        """The standard metrics, and any others named, by key."""
        return {metric(key).key: self[key] for key in (*STANDARD_KEYS, *extra)}

    def as_dict(self, extra: Iterable[str] = ()) -> dict[str, Any]:
        return {
            "threshold": None if math.isinf(self.threshold) else self.threshold,
            "counts": {cell: getattr(self, cell) for cell in CELLS},
            "metrics": self.metrics(extra),
        }

    def __repr__(self) -> str:
        cells = ", ".join(f"{cell}={number(getattr(self, cell))}" for cell in CELLS)
        rates = ", ".join(f"{key}={self[key]:.3f}" for key in ("precision", "recall", "f1"))
        return f"Point(threshold={threshold_text(self.threshold)}, {cells}, {rates})"
