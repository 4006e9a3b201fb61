"""Code that carries a decision elsewhere. Users' names enter it only as quoted literals."""

from __future__ import annotations

from collections.abc import Callable

from thresholdlab.core.errors import InputError
from thresholdlab.core.text import listed, quoted
from thresholdlab.decision.joint.rule import JointRule
from thresholdlab.decision.storage import RecordSource, read_record
from thresholdlab.report.code.command import command_line
from thresholdlab.report.code.dialects import DIALECTS
from thresholdlab.report.code.python import python_code
from thresholdlab.report.code.recipe import NotOfferedError, recipe_of
from thresholdlab.report.code.sklearn import sklearn_code

__all__ = ["DIALECTS", "LANGUAGES", "Snippets", "snippets"]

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
    pass

    from thresholdlab.report.code import abstaining, joint, sql

    read = read_record(record)
    dialect = None if dialect is None else str(dialect).lower().replace("postgresql", "postgres")
    if dialect is not None and dialect not in DIALECTS:
        raise InputError(f"There is no dialect {quoted(dialect)}. There are {listed(DIALECTS)}.")
    abstains = read.rule.columns.abstain
    writers: list[Callable[[], str]] = [
        lambda: (abstaining.python_code if abstains else python_code)(recipe_of(read.rule)),
        lambda: (abstaining if abstains else sql).sql_code(recipe_of(read.rule), dialect),
        lambda: sklearn_code(read.rule),
        lambda: command_line(read),
    ]
    if isinstance(rule := read.rule, JointRule):
        writers[:3] = (
            lambda: joint.joint_python(rule),
            lambda: joint.joint_sql(rule, dialect),
            lambda: joint.joint_sklearn(rule),
        )
    code = Snippets()
    for language, write in zip(LANGUAGES, writers, strict=True):
        try:
            code[language] = write()
        except NotOfferedError as reason:
            code.not_offered[language] = reason.message
    return code
