"""Code for a threshold for each label or segment, from the parts of the code for one."""

from __future__ import annotations

from dataclasses import replace

from thresholdlab.core.text import quoted
from thresholdlab.decision.joint.rule import JointRule, decision_column
from thresholdlab.decision.sources import CellFormat
from thresholdlab.report.code import python, sql
from thresholdlab.report.code.recipe import Cuts, NotOfferedError, Recipe, recipe_of

# SQL tries every place in a list for every label.
_MOST_NAMED_LABELS = 30
_LONGEST_SQL_NAME = 255


def joint_python(rule: JointRule) -> str:
    return _python_by_row(rule) if rule.per else _python_by_column(rule)


def joint_sql(rule: JointRule, dialect: str | None) -> str:
    if rule.per:
        shared = sql.Writer(_shared_recipe(rule), dialect)
        (score, rows), cases = sql.decoded(shared), []
        for name, texts in _spellings(rule).items():
            own = sql.cases_of(score, sql.Writer(_recipe(rule, name), dialect))
            cases.append((shared.is_among(rule.per, texts), sql.case(own)))
        cases += sql.cases_of(score, shared)
        return sql.query({"decision": sql.decision(score, cases)}, rows, shared)
    if rule.layout and rule.layout.form == "named" and len(rule.each) > _MOST_NAMED_LABELS:
        raise NotOfferedError("SQL would have to search each list for every label. Use the Python.")
    decisions = {}
    for name in rule.each:
        writer = sql.Writer(_recipe(rule, name), dialect)
        score = writer.score()
        decisions[decision_column(name)] = sql.decision(score, sql.cases_of(score, writer))
    return sql.query(decisions, sql.parsed("scores"), writer)


def joint_sklearn(rule: JointRule) -> str:
    raise NotOfferedError(
        f"scikit-learn has no classifier with a threshold for each {rule.noun}. Use the Python."
    )


def _recipe(rule: JointRule, name: str) -> Recipe:
    recipe = recipe_of(rule.part(name))
    # One label's score says nothing about another's, as it would between two classes.
    return replace(recipe, negative_cuts=None, remark="") if rule.layout else recipe


def _shared_recipe(rule: JointRule) -> Recipe:
    """With the column that names each row's part among its sources."""
    recipe, column = recipe_of(rule.shared), str(rule.per)
    source = rule.sources.get(column, CellFormat((column,)))
    if source.form != "plain":
        raise NotOfferedError(f"Short code would misread the cells of {quoted(column)}.")
    remark = "The cuts are on raw scores, and equal the record's thresholds." * bool(recipe.remark)
    return replace(recipe, sources=recipe.sources | {column: source}, remark=remark)


def _python_by_column(rule: JointRule) -> str:
    assert rule.layout
    recipes = {name: _recipe(rule, name) for name in rule.each}
    first = next(iter(recipes.values()))
    sources = {name: source for each in recipes.values() for name, source in each.sources.items()}
    writer = python.Writer(replace(first, sources=sources))
    if rule.layout.form == "columns":
        columns = (f"    {writer.numbers(name)}," for name in rule.layout.scores)
        values = ["values = np.column_stack([", *columns, "])"]
    else:
        values = writer.score_lines()[:-1]  # All but the line that picks the first label's.
    cuts = {decision_column(name): recipe.cuts for name, recipe in recipes.items()}
    flag = f"score {first.cuts.sign} threshold"
    body = [
        *values,
        "return {",
        f'    name: np.select([np.isnan(score), {flag}], ["", "flag"], "pass")',
        "    for (name, threshold), score in zip(THRESHOLDS.items(), values.T)",
        "}",
    ]
    return python.module(writer, _constant("THRESHOLDS", cuts), body)


def _python_by_row(rule: JointRule) -> str:
    shared, recipes = _shared_recipe(rule), [_recipe(rule, name) for name in rule.each]
    writer, places = python.Writer(shared), {text.lower(): at for text, at in rule.matches.items()}
    constants = []
    parts = f"[{writer.call('name_of', 'cell')} for cell in {writer.cells(str(rule.per))}]"
    body = [*writer.score_lines(), f"parts = {parts}"]
    for prefix, side in ("", "cuts"), ("NEGATIVE_", "negative_cuts"):
        if cuts := getattr(shared, side):
            each = {name: getattr(recipes[at], side) for name, at in sorted(places.items())}
            constants += _constant(f"{prefix}THRESHOLDS", each)
            constants += [f"{prefix}SHARED = {_cut(cuts)}  # For a blank or unseen {rule.noun}."]
            found = f"{prefix}THRESHOLDS.get(part, {prefix}SHARED) for part in parts"
            body.append(f"{prefix.lower()}threshold = np.array([{found}])")
    body += [line.lower() for line in writer.decision_lines()]  # Its constants are arrays here.
    return python.module(writer, constants, body)


def _constant(name: str, cuts: dict[str, Cuts]) -> list[str]:
    return [f"{name} = {{", *(f"    {key!r}: {_cut(each)}," for key, each in cuts.items()), "}"]


def _cut(cuts: Cuts) -> str:
    """Nothing reaches NaN, not even an infinite score."""
    cut = cuts.values.flag
    return "np.nan" if cut == cuts.unreachable else python.float_code(cut)


def _spellings(rule: JointRule) -> dict[str, list[str]]:
    """For each part, the texts that put a row in it."""
    names = list(rule.each)
    found: dict[str, list[str]] = {name: [] for name in names}
    for text, place in rule.matches.items():
        if len(text) > _LONGEST_SQL_NAME or "\0" in text:
            raise NotOfferedError(f"Databases cannot all match the name {quoted(names[place])}.")
        found[names[place]].append(text)
    return found
