"""One model's scores, laid out in the ways that tools write them."""

import json
from itertools import cycle, islice

import numpy as np
import pyarrow as pa
from scipy.special import softmax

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


LABELS = ["toxic", "it's", 'say "hi"', "select", "größe", "x`y", "a b"]
# Each segment, with the other spellings that only new rows have.
SEGMENTS = {
    "web": [" Web", "WEB "],
    "O'Brien": [],
    '"); DROP TABLE scores; --': [],
    "back\\slash": [],
    "7": ["7.0"],
    "+44": [],
    "Éire": ["ÉIRE", "éire"],
    "eire": [],
    "App": [" App"],
    "app": ["app "],
}
READ_AS_BLANK = ["NA", "None"]
"""By pandas."""


def labelled(form, rng, size=150, labels=LABELS):
    """Rows with a score for each label, and the columns of truth among them."""
    y = rng.random((size, len(labels))) < 0.3
    p = (
        1 / (1 + np.exp(1 - 2 * y - rng.normal(size=y.shape) - rng.normal(size=len(labels))))
    ).round(2)
    lists = [[name for name, has in zip(labels, row, strict=True) if has] for row in y]
    columns = {"id": range(size)}
    if form == "not finite":
        p = np.select([p < 0.05, p > 0.85], [-np.inf, np.inf], np.log((p + 0.01) / (1.01 - p)))
    if form in ("columns", "float32", "text", "not finite"):
        p[3, 1] = np.nan
        p = p.astype(np.float32 if form == "float32" else float)
        truth = {name: y[:, at].astype(int) for at, name in enumerate(labels)}
        for at, name in enumerate(labels):
            cells = [None if np.isnan(x) else f"{100 * x:.0f}%" for x in p[:, at]]
            columns[f"{name}_score"] = (
                cells if form == "text" else pa.array(p[:, at], from_pandas=True)
            )
    elif form == "vector":
        truth, columns["scores"] = {"labels": y.astype(int).tolist()}, p.tolist()
    elif form == "named":
        truth = {"tags": lists}
        columns["output"] = [
            [{"label": labels[at], "score": row[at]} for at in np.argsort(-row)] for row in p
        ]
    else:
        truth = {"truth": y.ravel().astype(int)}
        columns = {
            "n": range(y.size),
            "id": np.repeat([f"c{at}" for at in range(size)], len(labels)),
        }
        columns |= {"label": labels * size, "score": p.ravel()}
    return pa.table(columns | truth), list(truth)


def with_segments(rows, names=tuple(SEGMENTS)):
    """Only the second half of the rows has other spellings, and segments that are new."""
    first = [*names, " web ", "", None]
    second = [*first, *(text for texts in SEGMENTS.values() for text in texts), "new", "APP"]
    half = len(rows) // 2
    cells = [*islice(cycle(first), half), *islice(cycle(second), len(rows) - half)]
    return rows.append_column("the market", pa.array(cells))


WIDTHS = {"many columns": 20, "lone": 2, "lone logit": 2, "lone percent": 2, "two confidence": 2}
"""The number of classes, in layouts where it is not the usual."""


def classified(layout, seed=0, size=400):
    """Rows in a layout, with each one's true class, predicted class and confidence."""
    rng, width = np.random.default_rng(seed), WIDTHS.get(layout, 3 - (layout == "two columns"))
    names = np.array([f"kind{letter}" for letter in "abcdefghijklmnopqrst"[:width]])
    logits = (3 * rng.normal(size=(size, width))).round(2)
    exact = softmax(logits, axis=1)
    truth = names[[rng.choice(width, p=row) for row in exact]]
    proba = exact if "logit" in layout else exact.round(2 if width == 2 else 4)
    said, top = names[proba.argmax(axis=1)], proba.max(axis=1)
    by_class = {f"p_{name}": proba[:, k] for k, name in enumerate(names)}
    entries = [
        [{"label": str(n), "prob": p} for n, p in zip(names, row.tolist(), strict=True)][::-1]
        for row in proba
    ]
    columns = {
        "logits": {f"logit_{name}": logits[:, k] for k, name in enumerate(names)},
        "vector": {"probs": proba.tolist()},
        "named": {"scores": entries},
        "confidence": {"predicted": said, "confidence": top},
        "two confidence": {"predicted": said, "confidence": top},
        "lone": {"p_kindb": proba[:, 1]},
        "lone percent": {"p_kindb": (100 * proba[:, 1]).round()},
        "lone logit": {"logit_kindb": logits[:, 1] - logits[:, 0]},
    }.get(layout, by_class)
    return pa.table({"truth": truth, **columns}), truth, said, top
