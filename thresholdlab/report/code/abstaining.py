"""A rule that answers with a class or with `review`, as Python and as SQL."""

from __future__ import annotations

import math
from functools import reduce

from sqlglot import exp

from thresholdlab.report.code import python, sql
from thresholdlab.report.code.recipe import NotOfferedError, Recipe
from thresholdlab.report.code.sql import Node, case, parsed

# Comparing in pairs runs on every database, but grows with the square of the classes.
_MOST_COMPARED_IN_PAIRS = 16


def python_code(recipe: Recipe) -> str:
    return python.python_code(recipe, _PythonWriter(recipe))


class _PythonWriter(python.Writer):
    def score_lines(self) -> list[str]:
        decoding = self.decoding
        if not decoding.classes:
            return [
                *super().score_lines(),
                f"labels = {self.cells(str(decoding.answer))}",
                f"answer = np.array([{self.call('label_text', 'label')} for label in labels], str)",
                'score = np.where(answer == "", np.nan, score)',
            ]
        lines = [f"classes = np.array({list(decoding.classes)})", *self.value_lines()]
        if decoding.is_lone and not decoding.logits:
            return [
                *lines,
                "score = values[:, 0]",
                f"is_positive = score > {decoding.scale / 2}",
                "answer = classes[is_positive.astype(int)]",
            ]
        if decoding.is_lone:
            lines.append("values = np.column_stack([np.zeros(len(values)), values])")
        lines += ["answer = classes[values.argmax(axis=1)]", "score = values.max(axis=1)"]
        if decoding.logits:
            lines.append("score = 1 / np.exp(values - score[:, None]).sum(axis=1)  # softmax")
        return lines

    def value_lines(self) -> list[str]:
        decoding = self.decoding
        if decoding.names or decoding.fields:
            return [
                *self.named_values(),
                "is_listed = ~np.isnan(values)  # A row may list only its likeliest classes.",
                "values[~is_listed & is_listed.any(axis=1, keepdims=True)] = -np.inf",
            ]
        if decoding.length is not None:
            return [f"values = {self.vectors()}"]
        columns = (f"    {self.numbers(name)}," for name in decoding.columns)
        return ["values = np.column_stack([", *columns, "])"]

    def decision_lines(self) -> list[str]:
        test, word = "score >= THRESHOLD", self.decoding.unanswered
        if self.recipe.negative_cuts:
            test = f"np.where(is_positive, {test}, score <= NEGATIVE_THRESHOLD)"
        return [
            f"is_sure = {test}",
            f'return np.select([np.isnan(score), is_sure], ["", answer], "{word}")',
        ]


def sql_code(recipe: Recipe, dialect: str | None) -> str:
    writer, decoding = sql.Writer(recipe, dialect), recipe.decoding
    rows, cut = parsed("scores"), recipe.cuts.values.flag
    if not decoding.classes:
        label = sql.as_text(writer.value(str(decoding.answer)))
        score = writer.score()
        is_missing = parsed(":x IS NULL OR :x = ''", x=label)
        cases = [
            (is_missing, exp.null()),
            (_is_short(score, "<", cut), exp.convert(decoding.unanswered)),
        ]
        return sql.query(
            {"decision": case([*_unless_missing(score), *cases]).else_(label)}, rows, writer
        )
    values, names = _values(writer), list(map(writer.literal, decoding.classes))
    cases = _unless_missing(_total(values))
    if recipe.negative_cuts:
        score, half = values[0], decoding.scale / 2
        is_positive = parsed(f":x > {half}", x=score)
        unsure = (
            exp.and_(is_positive, _is_short(score, "<", cut)),
            exp.and_(
                exp.not_(is_positive), _is_short(score, ">", recipe.negative_cuts.values.flag)
            ),
        )
        cases += [(exp.or_(*unsure), exp.convert(decoding.unanswered)), (is_positive, names[1])]
        return sql.query({"decision": case(cases).else_(names[0])}, rows, writer)
    values = [exp.convert(0), *values] if decoding.is_lone else values
    rows = exp.select("scores.*", _highest(values).as_("top_score")).from_(rows).subquery("scores")
    confidence = top = parsed("scores.top_score")
    if decoding.logits:
        # Some databases fail where the exponential underflows.
        term = "CASE WHEN :x - :top > -700 THEN EXP(1e0 * :x - :top) ELSE 0 END"
        terms = [parsed(term, x=value, top=top) for value in values]
        confidence = parsed("1e0 / (:total)", total=_total(terms))
    cases.append((_is_short(confidence, "<", cut), exp.convert(decoding.unanswered)))
    cases += [(top.eq(value), name) for value, name in zip(values, names, strict=True)]
    return sql.query({"decision": case(cases)}, rows, writer)


def _values(writer: sql.Writer) -> list[Node]:
    decoding = writer.decoding
    if decoding.names or decoding.fields:
        raise NotOfferedError(
            "SQL has no short way to find the likeliest class in a list of names. Use the Python."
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


def _unless_missing(score: Node) -> list[tuple[Node, Node]]:
    return [(parsed(f"(:x) IS NULL OR {sql.IS_NAN.replace(':x', '(:x)')}", x=score), exp.null())]


def _is_short(score: Node, sign: str, cut: float) -> Node:
    """Whether the score fails to reach a cut. An infinite one is reached by all or by none."""
    if math.isinf(cut):
        return parsed("1 = 1" if (cut > 0) == (sign == "<") else "1 = 0")
    return parsed(f":x {sign} {sql.double(cut)}", x=score)
