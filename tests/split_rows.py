"""Rows in three parts and in order of time, on which the model did too well in training."""

import numpy as np
import pandas as pd


def split_rows(seed=0, size=400):
    rng = np.random.default_rng(seed)
    part = np.repeat(["train", "valid", "test"], size)
    label = (rng.random(len(part)) < 0.4).astype(int)
    margin = rng.normal(size=len(part)) + np.where(part == "train", 5, 1.8) * (label - 0.5)
    return pd.DataFrame(
        {
            "patient_id": [f"P{row // 2}" for row in range(len(part))],
            "date": np.datetime64("2026-01-01")
            + (np.arange(len(part)) * 90 // len(part)).astype("m8[D]"),
            "split": part,
            "label": label,
            "score": (1 / (1 + np.exp(-margin))).round(4),
            "amount": rng.integers(1, 20, len(part)),
        }
    )


def cells(rows, threshold):
    """tp, fp, fn and tn, counted plainly."""
    flagged, positive = rows.score >= threshold, rows.label == 1
    pairs = ((flagged, positive), (flagged, ~positive), (~flagged, positive), (~flagged, ~positive))
    return tuple(int((decision & truth).sum()) for decision, truth in pairs)
