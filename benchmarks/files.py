"""Score files for timing the commands and the pages."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from thresholdlab.io.formats.write import csv_bytes

SIZES = {"200": 200, "1M": 1_000_000, "10M": 10_000_000}


def write_scores(folder: Path, size: int) -> Path:
    """Two models' scores, all different, with labels and amounts."""
    rng = np.random.default_rng(size)
    label = (rng.random(size) < (0.3 if size < 1000 else 0.05)).astype(np.int8)
    logit = 2 * (rng.normal(size=size) + 2 * label) - 5
    columns = {
        "label": label,
        "score": 1 / (1 + np.exp(-logit)),
        "old_score": (1 / (1 + np.exp(rng.normal(size=size) - logit))).round(7),
        "amount": rng.lognormal(3, 1, size).round(2),
    }
    path = folder / f"scores-{size}.csv"
    path.write_bytes(csv_bytes(columns))
    return path
