"""Code that carries a decision elsewhere. Users' names enter it only as quoted literals."""

from __future__ import annotations

import math
import re
import shlex
from typing import Any

import numpy as np

from thresholdlab.core.wording import threshold_text
from thresholdlab.io.record import Record
from thresholdlab.io.roles import NONE

_DECODED = "The file's column had to be decoded, so this expects a plain numeric column `score`."


def snippets(record: Record) -> dict[str, str]:
    """The decision as "python", "sql", "sklearn" and "command"."""
    return {
        "python": python(record),
        "sql": sql(record),
        "sklearn": sklearn(record),
        "command": command(record),
    }


def python(record: Record) -> str:
    sign = _sign(record)
    names = ("THRESHOLD", "REVIEW_FROM")[: len(record.cuts)]
    tests = ", ".join(f"score {sign} {name}" for name in names)
    choices = '"flag", "review"' if record.review else '"flag"'
    return _lines(
        "import numpy as np",
        "",
        *(
            f"{name} = {_float(value)}"
            for name, value in zip(names, record.thresholds, strict=True)
        ),
        "",
        "",
        "def decide(rows):",
        '    """Each row\'s decision, which is empty where the score is missing."""',
        record.data.is_decoded and f"    # {_DECODED}",
        f"    score = np.asarray(rows[{_column(record)!r}], dtype=float)",
        f"    cases = [np.isnan(score), {tests}]",
        f'    return np.select(cases, ["", {choices}], "pass")',
    )


def sql(record: Record) -> str:
    column = '"' + _column(record).replace('"', '""') + '"'
    cases = [
        f"        WHEN {column} {_sign(record)} {_double(value)} THEN '{name}'"
        for name, value in zip(("flag", "review"), record.thresholds, strict=False)
        if math.isfinite(value)
    ]
    return _lines(
        record.data.is_decoded and f"-- {_DECODED}",
        "SELECT *,",
        "    CASE",
        f"        WHEN {column} IS NULL OR NOT ABS({column}) < 1.79e308 THEN NULL  -- or NaN",
        *cases,
        "        ELSE 'pass'",
        "    END AS decision",
        "FROM scores;",
    )


def sklearn(record: Record) -> str:
    method = "predict_proba" if record.data.is_probability else "decision_function"
    label, thresholds = record.positive, record.thresholds
    if record.lower_is_positive:
        # scikit-learn only knows >=, so the other class begins just above the threshold.
        kind = np.dtype(record.data.score_type).type
        label = record.negative
        thresholds = tuple(float(np.nextafter(kind(value), kind(np.inf))) for value in thresholds)
    lines = [
        line
        for name, value in zip(("classifier", "review_or_flag"), thresholds, strict=False)
        for line in (
            f"{name} = FixedThresholdClassifier(",
            "    FrozenEstimator(model),",
            f"    threshold={_float(value)},",
            f"    pos_label={_label(label)!r},",
            f'    response_method="{method}",',
            ")",
        )
    ]
    return _lines(
        "from sklearn.frozen import FrozenEstimator",
        "from sklearn.model_selection import FixedThresholdClassifier",
        "",
        f"# `model` is your fitted classifier. Its {method} for pos_label gave the scores.",
        *lines,
    )


def command(record: Record) -> str:
    """The `thresholdlab choose` line that gives this record again."""
    roles, plan = record.columns, record.plan.changes()
    options: list[tuple[str, Any]] = [
        ("label", roles.label),
        ("score", roles.score),
        ("positive", roles.positive),
        ("lower_is_positive", roles.lower_is_positive),
        ("one_vs_rest", roles.rest),
        ("weight", roles.weight or None),
        ("count", NONE if roles.count == "" else roles.count),
        ("predicted", NONE if roles.predicted == "" else roles.predicted),
        ("element", roles.element),
        *record.data.reading.items(),
        *(("require", text) for text in plan.pop("require", ())),
        *plan.items(),
    ]
    if record.review:
        options.remove(("optimize", record.plan.optimize))
    if record.by_hand:
        texts = ("none" if math.isinf(value) else value for value in record.thresholds)
        options += zip(("threshold", "review_from"), texts, strict=False)
    name = record.data.name
    words = ["-" if name == "standard input" else f"./{name}" if name.startswith("-") else name]
    for option, value in options:
        flag = "--" + option.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            text = threshold_text(value) if isinstance(value, float) else str(value)
            words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return shlex.join(["thresholdlab", "choose", *words])


def _column(record: Record) -> str:
    return "score" if record.data.is_decoded else str(record.columns.score)


def _sign(record: Record) -> str:
    return "<=" if record.lower_is_positive else ">="


def _float(value: float) -> str:
    return repr(value) if math.isfinite(value) else f'float("{value}")'


def _double(value: float) -> str:
    """With an exponent, SQL reads a number as a double, like the scores, and not as a decimal."""
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


def _label(name: str) -> str | int | bool:
    """A class as scikit-learn most likely holds it."""
    if name.casefold() in ("true", "false"):
        return name.casefold() == "true"
    return int(float(name)) if re.fullmatch(r"-?\d{1,15}(\.0*)?", name) else name


def _lines(*lines: str | bool) -> str:
    return "".join(f"{line}\n" for line in lines if line is not False)
