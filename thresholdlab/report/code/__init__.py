"""Code that carries a decision elsewhere. Users' names enter it only as quoted literals."""

from __future__ import annotations

import math
import shlex
from typing import Any

from thresholdlab.core.curve.metrics import VOLUME
from thresholdlab.core.errors import InputError, Message
from thresholdlab.core.numbers import threshold_text
from thresholdlab.core.text import listed, quoted
from thresholdlab.decision.record import Record, RecordSource, read_record
from thresholdlab.io.roles import as_arguments
from thresholdlab.report.code.python import python_code, sklearn_code
from thresholdlab.report.code.recipe import DIALECTS, NotOfferedError, recipe_of

__all__ = ["DIALECTS", "LANGUAGES", "Snippets", "snippet", "snippets"]

LANGUAGES = ("python", "sql", "sklearn", "command")


class Snippets(dict[str, str]):
    """Code by language. `not_offered` says, for each language that is missing, why."""

    def __init__(self) -> None:
        super().__init__()
        self.not_offered: dict[str, str] = {}


def snippets(record: RecordSource, *, dialect: str | None = None) -> Snippets:
    """Code that makes a record's decisions elsewhere, from the raw columns.

    Parameters
    ----------
    record : Record or path
        The decision.
    dialect : str, optional
        The database that the SQL is for, such as "postgres", "mysql", "sqlite", "duckdb" or
        "spark". By default it is standard SQL, which a database either reads rightly or refuses.

    Returns
    -------
    dict
        Source text under "python", "sql", "sklearn" and "command". Code that could not be right
        for this rule is left out, and the attribute `not_offered` gives the reason.

    Examples
    --------
    >>> from thresholdlab import decide
    >>> record = decide({"label": [0, 0, 1, 1], "score": [10, 40, 35, 80]})
    >>> code = snippets(record, dialect="mysql")
    >>> "THRESHOLD = 30.0" in code["python"], list(code.not_offered)
    (True, ['sklearn'])
    """
    read, code = read_record(record), Snippets()
    for language in LANGUAGES:
        try:
            code[language] = snippet(read, language, dialect)
        except NotOfferedError as reason:
            code.not_offered[language] = Message(*reason.parts)
    return code


def snippet(record: Record, language: str, dialect: str | None = None) -> str:
    """The code in one language. Raises NotOfferedError where none could be right."""
    dialect = None if dialect is None else str(dialect).lower().replace("postgresql", "postgres")
    if dialect is not None and dialect not in DIALECTS:
        raise InputError(f"There is no dialect {quoted(dialect)}. There are {listed(DIALECTS)}.")
    if language == "sql":
        from thresholdlab.report.code.sql import sql_code

        return sql_code(recipe_of(record.rule), dialect)
    if language == "python":
        return python_code(recipe_of(record.rule))
    return sklearn_code(record.rule) if language == "sklearn" else command_line(record)


def command_line(record: Record) -> str:
    rule, plan, name = record.rule, record.plan.changes(), record.data.name
    file = "-" if name == "standard input" else f"./{name}" if name.startswith("-") else name
    if record.origin and rule.recalibration:  # Only the record holds a map fitted to other data.
        return shlex.join(["thresholdlab", "report", "decision.json", file])
    options: dict[str, Any] = rule.columns.as_options() | rule.reading | plan
    if record.held_out:
        options["held_out"] = record.held_out.file
    if rule.columns.abstain:
        options["positive"] = None  # It is always the right predictions.
    if record.review or record.plan.optimize == VOLUME:
        del options["optimize"]
    if rule.recalibration:
        options["recalibrate"] = rule.recalibration.method
    is_own_metric = record.plan.goal.metric.is_own  # Only Python can search by one.
    if is_own_metric:
        options.pop("optimize")
    if record.by_hand or is_own_metric:
        texts = ("none" if math.isinf(value) else value for value in rule.thresholds)
        options.update(zip(("threshold", "review_from"), texts, strict=False))
        options["threshold_for"] = [
            f"{name}={'/'.join('none' if math.isinf(cut) else threshold_text(cut) for cut in own)}"
            for name, own in rule.each.items()
            if own != rule.thresholds
        ]
    if rule.division.layout:
        options["score"] = None  # The layout is found afresh.
    words = [
        word
        for option, value in options.items()
        if value is not None
        for word in as_arguments(
            option, threshold_text(value) if isinstance(value, float) else value
        )
    ]
    return shlex.join(["thresholdlab", "choose", file, *words])
