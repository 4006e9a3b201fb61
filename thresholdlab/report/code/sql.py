"""A rule as a query on a table called `scores`, in the user's dialect by way of SQLGlot."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from functools import reduce
from typing import Any

import sqlglot
from sqlglot import exp

from thresholdlab.core.errors import Option
from thresholdlab.core.text import quoted
from thresholdlab.decision.sources import REPLACEMENTS
from thresholdlab.report.code.dialects import DIALECTS
from thresholdlab.report.code.recipe import Cuts, NotOfferedError, Recipe

Node = Any
Step = str | int

_WRITTEN_AS = {None: "postgres", "mariadb": "mysql"}
_WITH_ARRAYS = ("duckdb", "spark", "databricks", "bigquery", "snowflake", "trino")
_KEYWORDS = {word for words in sqlglot.Tokenizer.KEYWORDS for word in words.split()}
_PLAIN_NAME = re.compile("[a-z_][a-z0-9_]*")
# PostgreSQL, DuckDB and Spark rank NaN above every number, whatever its sign.
IS_NAN = ":x > 0 AND -1e0 * :x > 0"
# Just short of infinity, which has no literal that every database reads.
_HUGE = "1.797e308"
# The step is to the next double, so that "<10" lies just below 10.
_FROM_TEXT = """CASE WHEN :last IN ('0', '1', '2', '3', '4', '5', '6', '7', '8', '9', '%')
    THEN :x + CASE :first WHEN '<' THEN -1 WHEN '>' THEN 1 ELSE 0 END
    * (ABS(:x) * 1.2e-16 + 1e-300) END"""


def sql_code(recipe: Recipe, dialect: str | None) -> str:
    writer = Writer(recipe, dialect)
    score, rows = decoded(writer)
    return query({"decision": decision(score, cases_of(score, writer))}, rows, writer)


def decoded(writer: Writer) -> tuple[Node, Node]:
    """The score as a column, and the rows that have it."""
    score, rows = writer.score(), parsed("scores")
    if not isinstance(score, exp.Column):
        inner = exp.select("scores.*", score.as_("decoded_score")).from_("scores")
        rows, score = inner.subquery("scores"), parsed("scores.decoded_score")
    return score, rows


def cases_of(score: Node, writer: Writer) -> list[tuple[Node, Node]]:
    """Each test of a score, with its decision."""
    recipe = writer.recipe
    cases = _cases(score, recipe.cuts)
    if recipe.negative_cuts:
        is_positive, is_negative = writer.sides()
        negative_cases = _cases(score, recipe.negative_cuts)
        cases = [(is_positive, case(cases)), (is_negative, case(negative_cases))]
    return cases


def decision(score: Node, cases: list[tuple[Node, Node]]) -> Node:
    return case([(parsed(IS_NAN, x=score), exp.null()), *cases])


def query(decisions: dict[str, Node], rows: Node, writer: Writer) -> str:
    recipe, dialect = writer.recipe, writer.dialect
    added = (
        exp.alias_(value, name if name == "decision" else writer.identifier(name), copy=False)
        for name, value in decisions.items()
    )
    select = exp.select("scores.*", *added).from_(rows)
    remark = f"-- {recipe.remark}\n" if recipe.remark else ""
    return f"{remark}{select.sql(_WRITTEN_AS.get(dialect, dialect), pretty=True)};\n"


def _cases(score: Node, cuts: Cuts) -> list[tuple[Node, Node]]:
    """With no ELSE, so that a missing score gets no decision."""
    any_number = ":x >= 0 OR :x < 0"
    tests: dict[str, str] = {
        action: f":x {cuts.sign} {double(cut)}" if math.isfinite(cut) else any_number
        for action, cut in cuts.values.items()
        if cut != cuts.unreachable
    }
    outer = cuts.values.outer
    short_of = f":x {'>' if cuts.is_lower else '<'} {double(outer)}"
    tests["pass"] = short_of if math.isfinite(outer) else any_number
    return [(parsed(test, x=score), exp.convert(action)) for action, test in tests.items()]


class Writer:
    """A recipe's cells as expressions in one dialect."""

    def __init__(self, recipe: Recipe, dialect: str | None) -> None:
        self.recipe, self.decoding, self.dialect = recipe, recipe.decoding, dialect

    def score(self) -> Node:
        decoding, column, length = self.decoding, self.decoding.column, self.decoding.length
        if decoding.names or decoding.fields:
            values = [self.named(name) for name in self.recipe.classes]
            score = (
                exp.func("COALESCE", *values) if self.recipe.negative_cuts else self.pick(values)
            )
        elif length is not None:
            values = [self.item(column, position) for position in range(length)]
            score = parsed(
                "CASE WHEN :last IS NOT NULL AND :beyond IS NULL THEN :x END",
                last=self.value(column, length - 1),
                beyond=self.value(column, length),
                x=self.pick(values, decoding.element or 0),
            )
        else:
            score = self.pick([self.number(name) for name in (column, *decoding.other_columns)])
        for is_infinite, end in (f"< -{_HUGE}", decoding.lowest), (f"> {_HUGE}", decoding.highest):
            if end is not None:
                test = f":x {is_infinite} AND NOT ({IS_NAN})"
                score = parsed(f"CASE WHEN {test} THEN {double(end)} ELSE :x END", x=score)
        return score

    def sides(self) -> list[Node]:
        """Tests for whether a row's number is about the positive class, and about the negative."""
        if not self.decoding.predicted:  # A row may list only the likelier class.
            return [parsed(":x IS NOT NULL", x=self.named(name)) for name in self.recipe.classes]
        label = parsed("LOWER(TRIM(:x))", x=as_text(self.value(self.decoding.predicted)))
        return [label.isin(*map(self.label, names)) for names in self.recipe.spellings]

    def is_among(self, column: str, names: Iterable[str]) -> Node:
        """Whether a cell is one of these texts, but for letter case and spaces around it."""
        cell = parsed("LOWER(TRIM(:x))", x=as_text(self.value(column)))
        if self.dialect in ("mysql", "mariadb"):  # Their collations take "é" for "e".
            cell = exp.cast(cell, "BINARY")
        return cell.isin(*map(self.label, names))

    def label(self, name: str) -> Node:
        """Databases differ in which letters beyond ASCII they can lower."""
        literal = self.literal(name)
        return literal if name == name.lower() else exp.Lower(this=literal)

    def literal(self, text: str) -> Node:
        if self.dialect is None and re.search(r"['\\]", text):
            raise _needs_dialect(f"Databases differ in how they quote {quoted(text)}")
        return exp.convert(text)

    def pick(self, values: list[Node], position: int = 0) -> Node:
        if not self.decoding.logits:
            return values[position]
        others = [parsed("1e0 * :x", x=value) for value in values]  # in double precision
        own = others.pop(position)
        if len(others) == 1:
            return parsed(":own - :other", own=own, other=others[0])
        terms: list[Node] = [exp.Exp(this=other) for other in others]
        return parsed(":own - LN(:total)", own=own, total=reduce(lambda a, b: a + b, terms))

    def named(self, name: str) -> Node:
        """The number that goes with a class's name, wherever in the list it stands."""
        column, names = self.decoding.column, self.decoding.names or self.decoding.column
        label, score = self.decoding.fields[:1], self.decoding.fields[1:]
        return case(
            (
                as_text(self.value(names, at, *label)).eq(self.literal(name)),
                self.item(column, at, *score),
            )
            for at in range(len(self.recipe.classes))
        )

    def number(self, column: str) -> Node:
        source, value = self.recipe.sources[column], self.value(column)
        if source.form == "boolean":
            return parsed("CASE WHEN :x THEN 1 WHEN NOT :x THEN 0 END", x=value)
        if source.form not in REPLACEMENTS:
            return self.item(column) if len(source.path) > 1 else value
        text = bare = parsed("TRIM(:x)", x=as_text(value))
        for old, new in REPLACEMENTS[source.form]:
            bare = exp.func("REPLACE", bare, exp.convert(old), exp.convert(new))
        # SQLite lacks the standard's SUBSTRING ... FROM, and SQL Server lacks SUBSTR.
        name = "SUBSTRING" if self.dialect == "tsql" else "SUBSTR"
        first, last = (
            exp.Anonymous(this=name, expressions=[text.copy(), start, exp.convert(1)])
            for start in (exp.convert(1), parsed("LENGTH(:x)", x=text))
        )
        return parsed(_FROM_TEXT, first=first, last=last, x=exp.cast(bare, "DOUBLE"))

    def item(self, column: str, *steps: Step) -> Node:
        return exp.cast(self.value(column, *steps), "DOUBLE")

    def value(self, column: str, *steps: Step) -> Node:
        """A cell, or what lies at these positions and fields within it."""
        source = self.recipe.sources[column]
        name, path = str(source.path[0]), [*source.path[1:], *steps]
        # A name after a table's can never be taken for a string, as "score" alone is by MySQL.
        cell = exp.column(self.identifier(name), "scores")
        if source.form in ("printed", "spark", "by label"):
            raise NotOfferedError(
                f"SQL has no sure way to read the lists in {quoted(name)}. Use the Python, or "
                "choose the threshold on a column that holds the score alone."
            )
        if not path:
            return cell
        if self.dialect is None:
            raise _needs_dialect(f"Databases differ in how they read inside {quoted(name)}")
        if self.dialect not in _WITH_ARRAYS:
            return self.in_json(cell, path, is_text=source.form == "json" and len(source.path) == 1)
        if source.form == "json":
            whole = reduce(self.step, source.path[1:], cell)
            return self.in_json(whole, steps, is_text=True)
        return reduce(self.step, path, cell)

    def step(self, whole: Node, step: Step) -> Node:
        if isinstance(step, str):
            return exp.Dot(this=whole, expression=self.identifier(step))
        if self.dialect in ("spark", "databricks", "trino"):  # Their brackets fail beyond the end.
            name = "ELEMENT_AT" if self.dialect == "trino" else "TRY_ELEMENT_AT"
            return exp.Anonymous(this=name, expressions=[whole, exp.convert(step + 1)])
        return exp.Bracket(this=whole, expressions=[exp.convert(step)], offset=0, safe=True)

    def in_json(self, cell: Node, steps: Iterable[Step], *, is_text: bool) -> Node:
        """Databases without lists of their own hold them as JSON."""
        path = "$" + "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps)
        if not re.fullmatch(r"\$(\[\d+\]|\.[A-Za-z_]\w*)*", path, re.ASCII):
            raise NotOfferedError(f"{DIALECTS[str(self.dialect)]} may misread the path {path!r}.")
        if self.dialect == "postgres":  # TO_JSON takes arrays, records and JSON alike.
            cell = parsed("CAST(NULLIF(:x, '') AS JSON)" if is_text else "TO_JSON(:x)", x=cell)
        elif is_text:
            cell = parsed("NULLIF(:x, '')", x=cell)
        if self.dialect in ("mysql", "mariadb"):  # MariaDB lacks ->>.
            return exp.Anonymous(this="JSON_VALUE", expressions=[cell, exp.convert(path)])
        return parsed(f"JSON_EXTRACT_STRING(:x, '{path}')", x=cell)

    def identifier(self, name: str) -> Node:
        """Quotes differ between databases, and on Snowflake make a name case-sensitive."""
        is_plain = _PLAIN_NAME.fullmatch(name) and name.upper() not in _KEYWORDS
        return exp.to_identifier(
            name, quoted=not is_plain or self.dialect not in (None, "snowflake")
        )


def _needs_dialect(reason: str) -> NotOfferedError:
    return NotOfferedError(f"{reason}. Name yours with ", Option("dialect"), ".")


def parsed(template: str, **parts: Node) -> Node:
    """The template with an expression for each :name. Users' text enters only as such parts."""
    tree = sqlglot.parse_one(template.replace(":", "$"), read="duckdb")
    return tree.transform(lambda n: parts[n.name].copy() if isinstance(n, exp.Placeholder) else n)


def case(cases: Iterable[tuple[Node, Node]]) -> Node:
    return exp.Case(ifs=[exp.If(this=test, true=result) for test, result in cases])


def as_text(value: Node) -> Node:
    return exp.cast(value, "VARCHAR(255)")


def double(value: float) -> str:
    """With an exponent, SQL reads a number as a double, like the scores, and not as a decimal."""
    return repr(value) if "e" in repr(value) else f"{value!r}e0"
