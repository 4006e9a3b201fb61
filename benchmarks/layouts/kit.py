"""Invented columns, and the readings that scikit-learn makes of them."""

from __future__ import annotations

import csv
import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

Array = np.ndarray
Reading = list[tuple[int, int, float]]
"""The positives, negatives and AUC of each curve: one for two classes, or one a class or label."""

_WORDS = ("blue", "kettle", "near", "the", "old", "bridge,", "runs", "late", "again", "today")


@dataclass
class Layout:
    header: str | Sequence[str]
    """Names, which one string separates by commas. In JSON, `a.b` is nested."""
    columns: Sequence[Any]
    """In the header's order. A single value fills its column."""
    right: list[Reading]
    """The readings to accept, the likeliest first."""
    ask: bool = False
    """Whether a careful person might ask a question before reading it."""
    form: str = "csv"
    """csv, tsv, jsonl or json."""
    text: Callable[[list[dict[str, Any]]], str] | None = None
    """Writes the records in some other way."""

    def write(self, stem: Path) -> Path:
        names = self.header.split(",") if isinstance(self.header, str) else self.header
        cells = [c.tolist() if isinstance(c, np.ndarray) else c for c in self.columns]
        size = max(len(c) for c in cells if isinstance(c, list))
        rows = list(zip(*(c if isinstance(c, list) else [c] * size for c in cells), strict=True))
        records = [_nested(zip(names, row, strict=True), "json" in self.form) for row in rows]
        path = stem.with_suffix(f".{self.form}")
        with path.open("w", encoding="utf-8", newline="") as file:
            if self.text:
                file.write(self.text(records))
            elif self.form == "json":
                json.dump(records, file, indent=1)
            elif self.form == "jsonl":
                file.writelines(json.dumps(record) + "\n" for record in records)
            else:
                mark = "\t" if self.form == "tsv" else ","
                csv.writer(file, delimiter=mark, lineterminator="\n").writerows([names, *rows])
        return path


def _nested(cells: Iterable[tuple[str, Any]], nest: bool) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, value in cells:
        *parents, last = name.split(".") if nest else [name]
        inner = record
        for parent in parents:
            inner = inner.setdefault(parent, {})
        inner[last] = value
    return record


class Draw:
    """Seeded columns, each as long as the last truth drawn."""

    def __init__(self, name: str) -> None:
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.n = 0

    def truth(self, share: float = 0.35, n: int = 400) -> Array:
        self.n = n
        return (self.rng.random(n) < share).astype(int)

    def classes(self, k: int, n: int = 400) -> Array:
        self.n = n
        return self.rng.permutation(np.arange(n) % k)

    def labels(self, k: int, n: int = 400) -> Array:
        """A row for each label."""
        return np.array([self.truth(share, n) for share in np.linspace(0.35, 0.08, k)])

    def margin(self, y: Array, gap: float = 2) -> Array:
        return (gap * (self.rng.normal(size=y.shape) + gap * (y - 0.5))).round(6)

    def prob(self, y: Array, gap: float = 2, digits: int = 8) -> Array:
        return expit(self.margin(y, gap)).round(digits)

    def models(self, y: Array, count: int, digits: int = 8) -> list[Array]:
        return [self.prob(y, self.rng.uniform(1.2, 2.2), digits) for _ in range(count)]

    def logits(self, y: Array, gap: float = 2) -> Array:
        """A row for each class."""
        return self.margin(np.eye(y.max() + 1)[y].T, gap)

    def probs(self, y: Array, gap: float = 2, digits: int = 8) -> Array:
        return softmax(self.logits(y, gap), axis=0).round(digits)

    def sizes(self, count: int, y: Array | int = 0, scale: float = 10) -> Array:
        """Positive features, which lean towards `y`."""
        return (scale * self.rng.lognormal(0.4 * y, 0.5, (count, self.n))).round(4)

    def shares(self, count: int, y: Array | int = 0) -> Array:
        return self.rng.beta(2 + y, 6, (count, self.n)).round(5)

    def whole(self, low: int, high: int) -> Array:
        return self.rng.integers(low, high + 1, self.n)

    def pick(self, *values: Any) -> Array:
        return np.array(values, dtype=object)[self.whole(0, len(values) - 1)]

    def index(self) -> Array:
        return self.rng.permutation(5 * self.n)[: self.n]

    def ids(self, pattern: str = "{}") -> Array:
        return each(pattern, self.index())

    def hashes(self) -> Array:
        return each("{:015x}", self.whole(0, 2**60))

    def words(self) -> Array:
        return np.array([" ".join(row) for row in self.rng.choice(_WORDS, (self.n, 7))])

    def days(self) -> Array:
        return (np.datetime64("2024-01-01") + np.sort(self.whole(0, 700))).astype(str)

    def stack(self, y: Array, count: int) -> tuple[Array, Array, Callable[[Array], Array]]:
        """The cases `count` times over: each row's truth and copy, and how to repeat a column."""
        cases = len(y)
        self.n = cases * count
        return np.tile(y, count), np.arange(self.n) // cases, lambda c: np.resize(c, cases * count)


def each(pattern: str, *columns: Iterable[Any]) -> Array:
    return np.array([pattern.format(*row) for row in zip(*columns, strict=True)])


def heads(pattern: str, names: str | Iterable[Any]) -> str:
    """Part of a header: the pattern once for each name."""
    return ",".join(map(pattern.format, names.split(",") if isinstance(names, str) else names))


def named(codes: Array, names: str) -> Array:
    return np.array(names.split(","))[codes.astype(int)]


def cut(score: Array, at: float = 0.5) -> Array:
    return (score >= at).astype(int)


def outcome(y: Array, predicted: Array) -> Array:
    return named(2 * y + predicted, "TN,FP,FN,TP")


def blank(column: Array, where: Array) -> Array:
    return np.where(where, None, column)


def weave(*blocks: Iterable[Any]) -> list[Any]:
    """The first column of each block, then the second of each, and so on."""
    return [column for group in zip(*blocks, strict=True) for column in group]


def _curve(y: Array, score: Array) -> tuple[int, int, float]:
    return int(np.sum(y == 1)), int(np.sum(y == 0)), float(roc_auc_score(y, score))


def two(y: Array, *models: Array) -> list[Reading]:
    """Two classes, by any one of the real models."""
    return [[_curve(y, score)] for score in models]


def labels(truths: Iterable[Array], scores: Iterable[Array]) -> list[Reading]:
    return [[_curve(y, score) for y, score in zip(truths, scores, strict=True)]]


def top(y: Array, predicted: Array, confidence: Array) -> list[Reading]:
    """Whether the predicted class is right, by its confidence."""
    return two(y == predicted, confidence)


def many(y: Array, probs: Array) -> list[Reading]:
    """Each class against the rest, or the likeliest class. One class alone is not the file."""
    return labels([y == k for k in range(len(probs))], probs) + top(
        y, probs.argmax(0), probs.max(0)
    )


def stacked(copy: Array, read: Callable[..., list[Reading]], *columns: Array) -> list[Reading]:
    """One copy of the cases, or all of them side by side, but never pooled."""
    alone = [read(*(c[..., copy == k] for c in columns)) for k in np.unique(copy)]
    together = [[curve for one in way for curve in one] for way in zip(*alone, strict=True)]
    return [reading for ways in alone for reading in ways] + together
