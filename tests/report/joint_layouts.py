"""Raw rows for labels and for segments, under names that are awkward in code."""

import numpy as np
import pyarrow as pa

from tests.report import layouts

LABELS = ["toxic", "it's", 'say "hi"', "select", "größe", "x`y", "a b"]
# Each segment with its other spellings. The last two differ only by an accent.
SEGMENTS = [
    ["web", " Web", "WEB "],
    ["O'Brien"],
    ['"); DROP TABLE scores; --'],
    ["back\\slash"],
    ["7", "7.0"],
    ["NA"],
    ["None"],
    ["Éire", "ÉIRE", "éire"],
    ["eire"],
]


def labelled(form, rng, size=150, labels=LABELS):
    """The rows, the columns of truth among them, and the truth and scores as arrays."""
    y = rng.random((size, len(labels))) < 0.3
    p = (
        1 / (1 + np.exp(1 - 2 * y - rng.normal(size=y.shape) - rng.normal(size=len(labels))))
    ).round(2)
    lists = [[name for name, has in zip(labels, row, strict=True) if has] for row in y]
    columns = {"id": range(size)}
    if form in ("columns", "float32", "text"):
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


def segmented(layout, rng, *, is_lower):
    """The rows and how to read them. Only the second half has the segment 'new'."""
    rows, options = layouts.draw(layout, rng, 800, is_lower=is_lower)
    known = [*(text for texts in SEGMENTS for text in texts), "", None]
    cells = [known[at % len(known)] for at in range(len(rows))]
    cells[400::9] = ["new"] * len(cells[400::9])
    return rows.append_column("the market", pa.array(cells)), options
