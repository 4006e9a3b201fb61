"""A rule as a Python function of a data frame, or as a scikit-learn classifier."""

from __future__ import annotations

import math
import re

import numpy as np

from thresholdlab.core.curve.costs import cost_columns
from thresholdlab.core.curve.parts import Action
from thresholdlab.core.text import quoted
from thresholdlab.decision.cell_formats import REPLACEMENTS, spellings_of
from thresholdlab.decision.rule import Rule
from thresholdlab.io.layouts.decoding import Decoding
from thresholdlab.report.code.recipe import Cuts, NotOfferedError, Recipe, cuts_of, saving_formula

_NAMES = {
    "flag": ("THRESHOLD", "THRESHOLDS", "SHARED"),
    "review": ("REVIEW_FROM", "REVIEW_THRESHOLDS", "REVIEW_SHARED"),
}
"""Of one part's cut, of the cuts by part, and of the shared cut."""
_READ_AS_MISSING = r"#N/A( N/A)?|#NA|-?NaN|-?nan|<NA>|N/A|NA|NULL|None|n/a|null"

# The functions that generated code may call. Each is included only if it is called.
_HELPERS = {
    "inside": """
def inside(cell, *steps):
    for step in steps:
        if isinstance(cell, dict):
            cell = cell.get(step)
        else:
            cell = cell[step] if hasattr(cell, "__len__") and len(cell) else None
    return cell
""",
    "number": '''
def number(cell, replacements):
    """A number from text such as "59%". A value such as "<10" lies just beyond its limit."""
    text = written = str(cell).strip()
    if not any(character.isdigit() for character in text):
        return np.nan
    for old, new in replacements if isinstance(cell, str) else ():
        text = text.replace(old, new)
    towards = {"<": -np.inf, ">": np.inf}.get(written[0], float(text))
    return np.nextafter(float(text), towards)
''',
    "items": '''
def items(cell):
    """A list, whether it is held as one or as text. It is empty for an empty cell."""
    if isinstance(cell, str):
        text = cell.strip()
        try:
            cell = json.loads(text)
        except ValueError:
            cell = ast.literal_eval(text) if text.startswith(("[", "{")) else None
    return [cell] if isinstance(cell, dict) else list(cell) if np.iterable(cell) else []
''',
    "vector": '''
def vector(cell, length):
    """The numbers in a list, in its text, or in a vector of Spark ML."""
    if isinstance(cell, str):
        cell = re.findall(r"[-+]?(?:[\\d.]+(?:e[-+]?\\d+)?|inf)|nan|null", cell.lower())
        cell = [] if cell in (["nan"], ["null"]) else [n.replace("null", "nan") for n in cell]
    elif isinstance(cell, dict):
        at = dict(zip(cell["indices"] if cell["type"] == 0 else range(length), cell["values"]))
        cell = [at.get(position, 0) for position in range(length)]
    values = np.array(list(cell) if np.iterable(cell) else [], dtype=float)
    if len(values) not in (0, length):
        raise ValueError(f"{length} numbers were expected in a cell, not {len(values)}.")
    return values if len(values) else np.full(length, np.nan)
''',
    "label_text": """
def label_text(label):
    text = str(label).strip().removesuffix(".0" if isinstance(label, float) else "")
    return "" if text.lower() in ("nan", "none", "<na>") else text
""",
    "name_of": """
def name_of(cell):
    return "" if cell is None or cell != cell else str(cell).strip(" ")
""",
    "cut_for": """
def cut_for(parts, cuts, shared):
    return np.array([cuts.get(part, cuts.get(part.lower(), shared)) for part in parts])
""",
    "among": """
def among(labels, names):
    return np.array([str(label).strip().lower() in names for label in labels], dtype=bool)
""",
}
_IMPORTS = {"items": ("ast", "json"), "vector": ("re",)}


def python_code(recipe: Recipe) -> str:
    writer = Writer(recipe)
    body = [*writer.score_lines(), *writer.saving_lines()]
    constants, lookups = writer.thresholds()
    return _module(writer, constants, [*body, *lookups, *writer.decision_lines()])


def _module(writer: Writer, constants: list[str], body: list[str]) -> str:
    """The function `decide` with this body, after all that it needs."""
    recipe, helpers = writer.recipe, [name for name in _HELPERS if name in writer.calls]
    modules = sorted({each for name in helpers for each in _IMPORTS.get(name, ())})
    return "\n".join(
        [
            *(f"import {each}" for each in modules),
            *([""] if modules else []),
            "import numpy as np",
            "",
            *([f"# {recipe.remark}"] if recipe.remark else []),
            *constants,
            *("\n" + _HELPERS[name].rstrip("\n") for name in helpers),
            "\n\ndef decide(rows):",
            '    """Each row\'s decision, which is empty where the score is missing."""',
            *(f"    {line}" for line in body),
            "",
        ]
    )


def float_code(value: float) -> str:
    return repr(value) if math.isfinite(value) else f'float("{value}")'


def _cut(cuts: Cuts, action: Action) -> str:
    """Nothing reaches NaN, not even an infinite score."""
    return "np.nan" if (cut := cuts.values[action]) == cuts.unreachable else float_code(cut)


class Writer:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.decoding = recipe, recipe.decoding
        self.calls: set[str] = set()
        self.is_by_column = None not in recipe.division.outputs.values()

    def call(self, helper: str, *arguments: object) -> str:
        self.calls.add(helper)
        return f"{helper}({', '.join(map(str, arguments))})"

    def cells(self, column: str) -> str:
        source = self.recipe.sources[column]
        name, *steps = source.path[:-1] if source.form == "by label" else source.path
        if not steps:
            return f"rows[{name!r}]"
        return f"[{self.call('inside', 'cell', *map(repr, steps))} for cell in rows[{name!r}]]"

    def numbers(self, column: str) -> str:
        source, cells = self.recipe.sources[column], self.cells(column)
        if source.form == "by label":
            entries = self.entries("cell", "label", "score")
            cells = f"[{entries}.get({source.path[-1]!r}) for cell in {cells}]"
        elif source.form in REPLACEMENTS:
            cells = (
                f"[{self.call('number', 'cell', REPLACEMENTS[source.form])} for cell in {cells}]"
            )
        return f"np.asarray({cells}, dtype=float)"

    def entries(self, cell: str, name: str, score: str) -> str:
        return f"{{str(e[{name!r}]): e[{score!r}] for e in {self.call('items', cell)}}}"

    def score_lines(self) -> list[str]:
        """Lines that set `score` and, where its class varies by row, `is_positive`."""
        decoding = self.decoding
        if decoding.classes:
            return self.top_class_lines()
        if self.is_by_column:
            lines = [*self.value_lines(), "score = values"]
        elif decoding.names or decoding.fields:
            lines = self.named_lines()
        elif decoding.length is not None or decoding.other_columns:
            lines = [*self.value_lines(), *self.pick(decoding.element or 0)]
        else:
            lines = [f"score = {self.numbers(decoding.column)}"]
        for sign, end in ("-", decoding.lowest), ("", decoding.highest):
            if end is not None:
                lines.append(f"score = np.where(score == {sign}np.inf, {end!r}, score)")
        if decoding.answer:
            lines += [
                f"labels = {self.cells(decoding.answer)}",
                f"answer = np.array([{self.call('label_text', 'label')} for label in labels], str)",
                'score = np.where(answer == "", np.nan, score)',
            ]
        if decoding.predicted:
            positives, negatives = (
                [name.lower() for name in names] for names in self.recipe.spellings
            )
            lines += [
                f"labels = {self.cells(decoding.predicted)}",
                f"is_positive = {self.call('among', 'labels', positives)}",
                f"score = np.where(is_positive | among(labels, {negatives}), score, np.nan)",
            ]
        return lines

    def saving_lines(self) -> list[str]:
        """Lines that put the expected saving in the place of `score`, if the cuts are on that."""
        costs, fit = self.recipe.saving, self.recipe.recalibration
        if not costs:
            return []
        lines, probability = [], "score"
        if fit and fit.method == "isotonic":
            probability = f"np.interp(score, {list(fit.scores)}, {list(fit.probabilities)})"
        elif fit:
            if fit.floors:
                odds = "np.log(np.maximum(score, {!r})) - np.log(np.maximum(1 - score, {!r}))"
                lines.append(f"score = {odds.format(*fit.floors)}")
            probability = f"1 / (1 + np.exp(-({fit.slope!r} * score + {fit.intercept!r})))"
        names = {name: f"amount_{at + 1}" for at, name in enumerate(cost_columns(costs))}
        return [
            *lines,
            f"p = {probability}",
            *(f"{short} = {self.numbers(name)}" for name, short in names.items()),
            f"score = {saving_formula(costs, 'p', names, repr)}  # The expected saving.",
        ]

    def value_lines(self) -> list[str]:
        """Lines that set `values`, with a column for each class or label."""
        decoding = self.decoding
        if decoding.names or decoding.fields:
            return self.named_values()
        if decoding.length is not None:
            return [f"values = {self.vectors()}"]
        columns = (
            f"    {self.numbers(name)}," for name in (decoding.column, *decoding.other_columns)
        )
        return ["values = np.column_stack([", *columns, "])"]

    def top_class_lines(self) -> list[str]:
        decoding = self.decoding
        lines = [f"classes = np.array({list(decoding.classes)})", *self.value_lines()]
        if decoding.lists_classes:
            lines += [
                "is_listed = ~np.isnan(values)  # A row may list only its likeliest classes.",
                "values[~is_listed & is_listed.any(axis=1, keepdims=True)] = -np.inf",
            ]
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

    def vectors(self) -> str:
        length = self.decoding.length or len(self.recipe.classes)
        each = self.call("vector", "cell", length)
        return (
            f"np.reshape([{each} for cell in {self.cells(self.decoding.column)}], (-1, {length}))"
        )

    def pick(self, position: int) -> list[str]:
        if not self.decoding.logits:
            return [f"score = values[:, {position}]"]
        return [
            f"others = np.delete(values, {position}, axis=1)",
            'with np.errstate(invalid="ignore"):',
            f"    score = values[:, {position}] - np.logaddexp.reduce(others, axis=1)",
        ]

    def named_values(self) -> list[str]:
        decoding, classes = self.decoding, list(self.recipe.classes)
        if decoding.names:
            names = f"map(str, {self.call('items', 'names')})"
            lines = [
                f"pairs = zip({self.cells(decoding.names)}, {self.vectors()})",
                f"named = [dict(zip({names}, numbers)) for names, numbers in pairs]",
            ]
        else:
            entries = self.entries("cell", *decoding.fields)
            lines = [f"named = [{entries} for cell in {self.cells(decoding.column)}]"]
        return [
            *lines,
            f"values = [[row.get(name) for name in {classes}] for row in named]",
            f"values = np.array(values, dtype=float).reshape(-1, {len(classes)})",
        ]

    def named_lines(self) -> list[str]:
        lines = self.named_values()
        if not self.recipe.negative_cuts:
            return [*lines, *self.pick(0)]
        return [
            *lines,
            "is_positive = ~np.isnan(values[:, 0])  # A row may list only the likelier class.",
            "score = np.where(is_positive, values[:, 0], values[:, 1])",
        ]

    def thresholds(self) -> tuple[list[str], list[str]]:
        """The constants, and where the cuts differ by part, the lines that look them up."""
        recipe, division, constants, lines = self.recipe, self.recipe.division, [], []
        keys: dict[str, str | None] = division.outputs
        if column := division.column:
            if lost := [name for name in division.names if re.fullmatch(_READ_AS_MISSING, name)]:
                raise NotOfferedError(
                    f"pandas reads the name {quoted(lost[0])} as a blank cell. Give that "
                    f"{division.noun} another name, or use the SQL or `thresholdlab apply`."
                )
            keys = {text: division.names[at] for text, at in sorted(division.lookup.items())}
            lines.append(
                f"parts = [{self.call('name_of', 'cell')} for cell in {self.cells(column)}]"
            )
        for prefix, side in ("", "cuts"), ("NEGATIVE_", "negative_cuts"):
            cuts = getattr(recipe, side)
            for action, _ in cuts.values.items() if cuts else ():
                one, each, shared = (prefix + name for name in _NAMES[action])
                if not recipe.parts:
                    constants.append(f"{one} = {_cut(cuts, action)}")
                    continue
                own = ((key, getattr(recipe.parts[str(name)], side)) for key, name in keys.items())
                constants += [
                    f"{each} = {{",
                    *(f"    {key!r}: {_cut(part, action)}," for key, part in own),
                    "}",
                ]
                if column:
                    constants.append(
                        f"{shared} = {_cut(cuts, action)}  # For a blank or unseen {division.noun}."
                    )
                found = (
                    self.call("cut_for", "parts", each, shared)
                    if column
                    else f"np.array([*{each}.values()])"
                )
                lines.append(f"{one.lower()} = {found}")
        return constants, lines

    def decision_lines(self) -> list[str]:
        recipe, decoding, lines = self.recipe, self.decoding, []
        actions = [action for action, _ in recipe.cuts.values.items()]
        for action in actions:
            name, other = _NAMES[action][0], f"NEGATIVE_{_NAMES[action][0]}"
            name, other = (name.lower(), other.lower()) if recipe.parts else (name, other)
            test = f"score {recipe.cuts.sign} {name}"
            if recipe.negative_cuts:
                test = f"np.where(is_positive, {test}, score {recipe.negative_cuts.sign} {other})"
            lines.append(f"{action} = {test}")
        outcomes, otherwise = ", ".join(f'"{action}"' for action in actions), "pass"
        if decoding.classes or decoding.answer:
            outcomes, otherwise = "answer", decoding.unanswered
        decided = (
            f'np.select([np.isnan(score), {", ".join(actions)}], ["", {outcomes}], "{otherwise}")'
        )
        if self.is_by_column:
            return [*lines, f"decided = {decided}", "return dict(zip(THRESHOLDS, decided.T))"]
        return [*lines, f"return {decided}"]


def sklearn_code(rule: Rule) -> str:
    if rule.each:
        raise NotOfferedError(
            "scikit-learn has no classifier with a threshold for each "
            f"{rule.division.noun}. Use the Python."
        )
    if rule.saving:
        raise NotOfferedError("scikit-learn's threshold cannot read an amount. Use the Python.")
    method = _response_method(rule)
    cuts = cuts_of(rule, Decoding(column=""))
    label, thresholds = rule.positive, cuts.values
    if cuts.is_lower:
        # scikit-learn only knows >=, so the other class begins just above the threshold.
        kind = np.dtype(rule.score_type).type
        label = rule.negative
        thresholds = thresholds.map(lambda value: float(np.nextafter(kind(value), kind(np.inf))))
    names = [name.lower() for name in spellings_of([label])]
    classifiers = [
        f"{name} = FixedThresholdClassifier(\n"
        "    FrozenEstimator(model),\n"
        f"    threshold={float_code(value)},\n"
        "    pos_label=pos_label,\n"
        f'    response_method="{method}",\n'
        ")\n"
        for name, value in zip(("classifier", "review_or_flag"), thresholds, strict=False)
    ]
    return (
        "from sklearn.frozen import FrozenEstimator\n"
        "from sklearn.model_selection import FixedThresholdClassifier\n\n"
        f"# `model` is your fitted classifier. Its {method} for pos_label gave the scores.\n"
        f"(pos_label,) = (c for c in model.classes_ if str(c).lower() in {names})\n"
        + "".join(classifiers)
    )


def _response_method(rule: Rule) -> str:
    roles, scale, decoding = rule.columns, rule.scale, rule.decoding
    if roles.rest or roles.correctness or roles.label_above is not None or roles.ignore:
        raise NotOfferedError(
            "scikit-learn's threshold is for a model of two classes, and "
            f"{quoted(rule.positive)} against {quoted(rule.negative)} is not known to be those."
        )
    if decoding and (decoding.logits or decoding.percent or decoding.scale != 1):
        scale_is_known = False
    elif scale.is_probability if scale else rule.is_probability:
        return "predict_proba"
    elif scale:
        scale_is_known = scale.low < 0 < scale.high and not rule.is_decoded
    else:  # A record of version 1 shows its scale only by a negative threshold.
        scale_is_known = min(rule.thresholds) < 0 and not rule.is_decoded
    if not scale_is_known:
        raise NotOfferedError(
            "These scores are not on the scale of predict_proba or decision_function, so "
            "scikit-learn would apply the threshold to other numbers."
        )
    return "decision_function"
