"""A rule as a query on a table called `scores`, in the user's dialect by way of SQLGlot."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sqlglot
from sqlglot import exp

from thresholdlab.core.curve.costs import cost_columns
from thresholdlab.core.errors import Option
from thresholdlab.core.text import listed, quoted
from thresholdlab.decision.cell_formats import REPLACEMENTS
from thresholdlab.report.code.recipe import DIALECTS, Cuts, NotOfferedError, Recipe, saving_formula

Node = Any
Step = str | int

_WRITTEN_AS = {None: "postgres", "mariadb": "mysql"}
_WITH_ARRAYS = ("duckdb", "spark")
# Our tests cannot run these, so they get arithmetic and comparisons of plain columns, and no more.
_NEVER_RUN = ("bigquery", "databricks", "redshift", "snowflake", "trino", "tsql")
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
# Comparing in pairs runs on every database, but grows with the square of the classes.
_MOST_COMPARED_IN_PAIRS = 16
# SQL tries every place in a list for every label.
_MOST_NAMED_LABELS = 30
_LONGEST_NAME = 255


def sql_code(recipe: Recipe, dialect: str | None) -> str:
    writer, outputs, rows = Writer(recipe, dialect), recipe.division.outputs, parsed("scores")
    if recipe.decoding.classes or recipe.decoding.answer:
        answer, rows = _answer(writer, rows)
        return _query({"decision": answer}, rows, writer)
    if None in outputs.values():
        if not isinstance(score := writer.score(), exp.Column):
            score, rows = _as_column(score, "decoded_score", rows)
        if recipe.saving:
            score, rows = _saving(writer, score, rows)
        return _query({"decision": _decision(score, writer)}, rows, writer)
    if (recipe.decoding.names or recipe.decoding.fields) and len(outputs) > _MOST_NAMED_LABELS:
        raise NotOfferedError("SQL would have to search each list for every label. Use the Python.")
    own = {name: Writer(recipe.parts[str(part)], dialect) for name, part in outputs.items()}
    return _query({name: _decision(each.score(), each) for name, each in own.items()}, rows, writer)


def _as_column(value: Node, name: str, rows: Node) -> tuple[Node, Node]:
    """A value that is used several times, and the rows that have it."""
    inner = exp.select("scores.*", value.as_(name)).from_(rows)
    return parsed(f"scores.{name}"), inner.subquery("scores")


def _saving(writer: Writer, score: Node, rows: Node) -> tuple[Node, Node]:
    costs, fit = writer.recipe.saving or {}, writer.recipe.recalibration
    if fit and fit.method == "isotonic":
        raise NotOfferedError("SQL has no short way to follow an isotonic fit. Use the Python.")
    if fit:
        odds = ":x"
        if fit.floors:
            log = "LN(CASE WHEN {0} < {1} THEN {1} ELSE {0} END)"
            odds = (
                "(" + " - ".join(map(log.format, (":x", "1e0 - :x"), map(double, fit.floors))) + ")"
            )
        line = parsed(f"{double(fit.slope)} * {odds} + {double(fit.intercept)}", x=score)
        line, rows = _as_column(line, "fitted_log_odds", rows)
        # Some databases fail where the exponential is out of range.
        curve = "CASE WHEN :x < -700 THEN 0 WHEN :x > 700 AND -1e0 * :x < 0 THEN 1 ELSE {} END"
        probability = parsed(curve.format("1e0 / (1e0 + EXP(-1e0 * :x))"), x=line)
        score, rows = _as_column(probability, "fitted_probability", rows)
    names = {name: f"c{at}" for at, name in enumerate(cost_columns(costs))}
    formula = saving_formula(
        costs, "(1e0 * :p)", {n: f"(1e0 * :{c})" for n, c in names.items()}, double
    )
    amounts = {short: writer.number(name) for name, short in names.items()}
    return _as_column(parsed(formula, p=score, **amounts), "expected_saving", rows)


def _decision(score: Node, writer: Writer) -> Node:
    def cases(recipe: Recipe) -> list[tuple[Node, Node]]:
        own = _cases(score, recipe.cuts)
        if not recipe.negative_cuts:
            return own
        return [
            *zip(writer.sides(), map(case, (own, _cases(score, recipe.negative_cuts))), strict=True)
        ]

    by_part = [(test, case(cases(own))) for test, own in writer.part_tests()]
    return case([(parsed(IS_NAN, x=score), exp.null()), *by_part, *cases(writer.recipe)])


def _answer(writer: Writer, rows: Node) -> tuple[Node, Node]:
    """Each row's class or the word for review, and the rows to select that from."""
    decoding, unanswered = writer.decoding, exp.convert(writer.decoding.unanswered)

    def is_short(score: Node, sign: str = "<", side: str = "cuts") -> Node:
        def cut(recipe: Recipe) -> Node:  # A confidence is finite, so infinity need only be huge.
            return parsed(double(float(np.clip(getattr(recipe, side).values.flag, -1e308, 1e308))))

        by_part = [(test, cut(own)) for test, own in writer.part_tests()]
        found = case(by_part).else_(cut(writer.recipe)) if by_part else cut(writer.recipe)
        return parsed(f":x {sign} :cut", x=score, cut=found)

    if not decoding.classes:
        writer.require_tested("writes a predicted label as text")
        label, score = as_text(writer.value(str(decoding.answer))), writer.score()
        is_blank = parsed(":x IS NULL OR :x = ''", x=label)
        cases = [_unless_missing(score), (is_blank, exp.null()), (is_short(score), unanswered)]
        return case(cases).else_(label), rows
    values, names = _values(writer), list(map(writer.literal, decoding.classes))
    cases = [_unless_missing(_total(values))]
    if writer.recipe.negative_cuts:
        is_positive = parsed(f":x > {decoding.scale / 2}", x=values[0])
        unsure = (
            exp.and_(is_positive, is_short(values[0])),
            exp.and_(exp.not_(is_positive), is_short(values[0], ">", "negative_cuts")),
        )
        return case([*cases, (exp.or_(*unsure), unanswered), (is_positive, names[1])]).else_(
            names[0]
        ), rows
    values = [exp.convert(0), *values] if decoding.is_lone else values
    if len(values) > _MOST_COMPARED_IN_PAIRS:
        writer.require_tested("takes the highest of many columns")
    top, rows = _as_column(_highest(values), "top_score", rows)
    confidence = top
    if decoding.logits:
        # Some databases fail where the exponential underflows.
        term = "CASE WHEN :x - :top > -700 THEN EXP(1e0 * :x - :top) ELSE 0 END"
        terms = [parsed(term, x=value, top=top) for value in values]
        confidence = parsed("1e0 / (:total)", total=_total(terms))
    cases.append((is_short(confidence), unanswered))
    cases += [(top.eq(value), name) for value, name in zip(values, names, strict=True)]
    return case(cases), rows


def _values(writer: Writer) -> list[Node]:
    decoding = writer.decoding
    if decoding.lists_classes:
        raise NotOfferedError(
            "SQL has no short way to find the likeliest class that a row lists. Use the Python."
        )
    if decoding.length is None:
        return [writer.number(name) for name in decoding.columns]
    return [writer.item(decoding.column, position) for position in range(decoding.length)]


def _highest(values: list[Node]) -> Node:
    if len(values) > _MOST_COMPARED_IN_PAIRS:
        return exp.func("GREATEST", *values)
    cases = [
        (exp.and_(*(value >= later for later in values[at + 1 :])), value.copy())
        for at, value in enumerate(values[:-1])
    ]
    return case(cases).else_(values[-1])


def _total(values: list[Node]) -> Node:
    return reduce(lambda total, value: exp.Add(this=total, expression=value.copy()), values)


def _unless_missing(score: Node) -> tuple[Node, Node]:
    return parsed(f"(:x) IS NULL OR {IS_NAN.replace(':x', '(:x)')}", x=score), exp.null()


def _query(decisions: dict[str, Node], rows: Node, writer: Writer) -> str:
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

    def require_tested(self, how: str) -> None:
        if self.dialect in _NEVER_RUN:
            raise NotOfferedError(
                f"We cannot test how {DIALECTS[self.dialect]} {how}, so that SQL is not offered. "
                "Use the Python, or choose on plain columns of numbers and words."
            )

    def name_in(self, column: str) -> Node:
        """A label or a segment, as text without outer spaces."""
        cell = self.value(column)
        return parsed("TRIM(:x)", x=cell if self.dialect in _NEVER_RUN else as_text(cell))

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
        label = exp.Lower(this=self.name_in(self.decoding.predicted))
        return [label.isin(*map(self.label, names)) for names in self.recipe.spellings]

    def part_tests(self) -> list[tuple[Node, Recipe]]:
        """Where a column names each row's part: the tests for those, with their recipes."""
        division, found = self.recipe.division, []
        if not division.column:
            return []
        cell = self.name_in(division.column)
        # Names that differ only in letter case are tested first, to the letter.
        cased = {text: at for text, at in division.exact_matches.items() if text != text.lower()}
        lowered = {
            t: at for t, at in (division.matches | division.exact_matches).items() if t not in cased
        }
        if cased:
            self.require_tested("tells capitals from small letters")
        if cased and self.dialect is None:
            raise _needs_dialect(f"Not every database tells {listed(division.exact_matches)} apart")
        for matches, value, spell in (
            (cased, cell, self.literal),
            (lowered, exp.Lower(this=cell.copy()), self.label),
        ):
            if self.dialect in ("mysql", "mariadb"):  # Their collations take "é" for "e".
                value = exp.cast(value, "BINARY")
            for at, name in enumerate(division.names):
                texts = [text for text, place in matches.items() if place == at]
                if any(len(text) > _LONGEST_NAME or "\0" in text for text in texts):
                    raise NotOfferedError(f"Databases cannot all match the name {quoted(name)}.")
                found += (
                    [(value.isin(*map(spell, texts)), self.recipe.parts[name])] if texts else []
                )
        return found

    def label(self, name: str) -> Node:
        """Databases differ in which letters beyond ASCII they can lower."""
        if not re.match("[a-z]", name, re.I) or name.lower() in ("true", "false"):
            self.require_tested(f"writes {quoted(name)} as text")
        literal = self.literal(name)
        return literal if name == name.lower() else exp.Lower(this=literal)

    def literal(self, text: str) -> Node:
        if not re.fullmatch(r"[\w ().-]*", text, re.ASCII):
            self.require_tested(f"reads the name {quoted(text)}")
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
        # SQLite lacks the standard's SUBSTRING ... FROM.
        first, last = (
            exp.Anonymous(this="SUBSTR", expressions=[text.copy(), start, exp.convert(1)])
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
        if path or source.form != "plain":
            self.require_tested(f"reads the cells of {quoted(name)}")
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
        if self.dialect == "spark":  # Its brackets fail beyond the end.
            return exp.Anonymous(this="TRY_ELEMENT_AT", expressions=[whole, exp.convert(step + 1)])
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
    return _tree(template).transform(
        lambda n: parts[n.name].copy() if isinstance(n, exp.Placeholder) else n
    )


@lru_cache(maxsize=64)
def _tree(template: str) -> Node:
    return sqlglot.parse_one(template.replace(":", "$"), read="duckdb")


def case(cases: Iterable[tuple[Node, Node]]) -> Node:
    return exp.Case(ifs=[exp.If(this=test, true=result) for test, result in cases])


def as_text(value: Node) -> Node:
    return exp.cast(value, "VARCHAR(255)")


def double(value: float) -> str:
    """With an exponent, SQL reads a number as a double, like the scores, and not as a decimal."""
    return repr(value) if "e" in repr(value) else f"{value!r}e0"
