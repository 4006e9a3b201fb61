"""Code that carries a decision elsewhere. Users' names enter it only as quoted literals."""

from __future__ import annotations

import math
import re
import shlex
from typing import Any

import numpy as np

from thresholdlab.core.numbers import threshold_text
from thresholdlab.decision.record import Record
from thresholdlab.decision.rule import Rule
from thresholdlab.decision.storage import RecordSource, read_record

_DECODED = "The file's column had to be decoded, so this expects a plain numeric column `score`."


_CONSTANTS = {"flag": "THRESHOLD", "review": "REVIEW_FROM"}


def snippets(record: RecordSource) -> dict[str, str]:
    """Code that makes a record's decisions elsewhere.

    Parameters
    ----------
    record : Record or path
        The decision.

    Returns
    -------
    dict
        Source text under "python", "sql", "sklearn" and "command".

    Examples
    --------
    >>> from thresholdlab import decide
    >>> record = decide({"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8]})
    >>> "THRESHOLD = 0.3" in snippets(record)["python"]
    True
    """
    record = read_record(record)
    return {
        "python": python(record.rule),
        "sql": sql(record.rule),
        "sklearn": sklearn(record.rule),
        "command": command(record),
    }


def python(rule: Rule) -> str:
    thresholds = rule.thresholds.items()
    tests = ", ".join(f"score {_sign(rule)} {_CONSTANTS[action]}" for action, _ in thresholds)
    choices = ", ".join(f'"{action}"' for action, _ in thresholds)
    return _lines(
        "import numpy as np",
        "",
        *(f"{_CONSTANTS[action]} = {_float(value)}" for action, value in thresholds),
        "",
        "",
        "def decide(rows):",
        '    """Each row\'s decision, which is empty where the score is missing."""',
        rule.is_decoded and f"    # {_DECODED}",
        f"    score = np.asarray(rows[{_column(rule)!r}], dtype=float)",
        f"    cases = [np.isnan(score), {tests}]",
        f'    return np.select(cases, ["", {choices}], "pass")',
    )


def sql(rule: Rule) -> str:
    column = '"' + _column(rule).replace('"', '""') + '"'
    cases = [
        f"        WHEN {column} {_sign(rule)} {_double(value)} THEN '{name}'"
        for name, value in rule.thresholds.items()
        if math.isfinite(value)
    ]
    return _lines(
        rule.is_decoded and f"-- {_DECODED}",
        "SELECT *,",
        "    CASE",
        f"        WHEN {column} IS NULL OR NOT ABS({column}) < 1.79e308 THEN NULL  -- or NaN",
        *cases,
        "        ELSE 'pass'",
        "    END AS decision",
        "FROM scores;",
    )


def sklearn(rule: Rule) -> str:
    method = "predict_proba" if rule.is_probability else "decision_function"
    label, thresholds = rule.positive, rule.thresholds
    if rule.lower_is_positive:
        # scikit-learn only knows >=, so the other class begins just above the threshold.
        kind = np.dtype(rule.score_type).type
        label = rule.negative
        thresholds = thresholds.map(lambda value: float(np.nextafter(kind(value), kind(np.inf))))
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
    roles, plan = record.rule.columns, record.plan.changes()
    options: list[tuple[str, Any]] = [
        *roles.as_options().items(),
        *record.rule.reading.items(),
        *(("require", text) for text in plan.pop("require", ())),
        *plan.items(),
    ]
    if record.review:
        options.remove(("optimize", record.plan.optimize))
    if record.by_hand:
        texts = ("none" if math.isinf(value) else value for value in record.rule.thresholds)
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


def _column(rule: Rule) -> str:
    return "score" if rule.is_decoded else str(rule.columns.score)


def _sign(rule: Rule) -> str:
    return "<=" if rule.lower_is_positive else ">="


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
