"""One model's scores, laid out in the ways that tools write them."""

import json

import numpy as np
import pyarrow as pa

ODD = 'it\'s "the" `score`; -- {x} \\ $(ü)'


def layouts(p):
    """For each layout, its columns and the options that read it. `p` has two decimals."""
    q, is_spam = (1 - p).round(2), p >= 0.5
    top = np.maximum(p, q)
    said = np.where(is_spam, "spam", "ham")
    logit = np.log((p + 0.01) / (q + 0.01))
    pairs = [[b, a] for a, b in zip(p.tolist(), q.tolist(), strict=True)]
    ranked = [
        sorted(zip(["ham", "spam"], pair, strict=True), key=lambda e: -e[1]) for pair in pairs
    ]
    entries = [[{"label": name, "prob": value} for name, value in row] for row in ranked]
    whole = (100 * p).round().astype(int)
    limited = np.select([whole < 20, whole > 70], ["<20", ">70"], whole.astype(str))
    confidence = {"score": "confidence", "predicted": "said"}
    return {
        "plain": ({"score": p}, {}),
        "odd name": ({ODD: p}, {"score": ODD}),
        "keyword": ({"order": whole * 7}, {"score": "order"}),
        "float32": ({"score": p.astype(np.float32)}, {}),
        "not finite": (
            {"score": np.select([p < 0.1, p > 0.85, p == 0.5], [-np.inf, np.inf, np.nan], logit)},
            {},
        ),
        "boolean": ({"score": is_spam}, {}),
        "percentages": ({"score": (100 * p + 0.1).round(1).clip(0, 100)}, {"percent": True}),
        "per cent signs": ({"score": [f"{value} %" for value in whole]}, {}),
        "decimal commas": ({"score": [str(value).replace(".", ",") for value in p]}, {}),
        "limits": ({"score": limited}, {}),
        "confidence": ({"said": said, "confidence": top}, confidence),
        "float32 confidence": ({"said": said, "confidence": top.astype(np.float32)}, confidence),
        "confidence to 100": ({"said": said, "confidence": (100 * top).round()}, confidence),
        "boolean prediction": (
            {"said": is_spam, "confidence": top},
            confidence | {"model_positive": "true"},
        ),
        "odd prediction": (
            {"said": np.where(is_spam, "É's \\", "Fine"), "confidence": top},
            confidence | {"model_positive": "É's \\"},
        ),
        "vector": ({"score": pairs}, {"element": 1}),
        "vector as JSON": ({"score": list(map(json.dumps, pairs))}, {"element": 1}),
        "printed vector": (
            {"score": [f"tensor({np.array(pair)})" for pair in pairs]},
            {"element": 1},
        ),
        "logits": (
            {"score": np.column_stack([q, q + logit]).tolist()},
            {"element": 1, "logits": True},
        ),
        "three logits": (
            {"score": np.column_stack([q, q + logit, p]).tolist()},
            {"element": 1, "logits": True},
        ),
        "logit columns": (
            {"logit_ham": q, "logit_spam": q + logit},
            {"score": "logit_spam", "logits": True},
        ),
        "struct": ({"out": [{"p": value} for value in p]}, {"score": "out.p"}),
        "names beside": (
            {
                "labels": [[name for name, _ in row] for row in ranked],
                "score": [[value for _, value in row] for row in ranked],
            },
            {},
        ),
        "entries": ({"score": entries}, {}),
        "entries as JSON": ({"score": list(map(json.dumps, entries))}, {}),
        "top entry": ({"score": [row[:1] for row in entries]}, {}),
    }


NAMES = list(layouts(np.array([0.5])))


def draw(name, rng, size, *, is_lower):
    """A table with an id, a truth and some empty cells, and the options that read it."""
    is_spam = rng.random(size) < 0.4
    p = (1 / (1 + np.exp(-rng.normal(np.where(is_spam != is_lower, 0.8, -0.8))))).round(2)
    columns, options = layouts(p)[name]
    table = {"id": np.arange(size), "truth": np.where(is_spam, "spam", "ham")}
    for column, cells in columns.items():
        table[column] = pa.array(cells).take(pa.array(range(size), mask=rng.random(size) < 0.03))
    stated = {"label": "truth", "score": "score", "positive": "spam", "lower_is_positive": is_lower}
    return pa.table(table), stated | options
