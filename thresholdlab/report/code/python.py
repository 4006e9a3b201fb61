"""A rule as a Python function of a data frame."""

from __future__ import annotations

import math

from thresholdlab.decision.sources import REPLACEMENTS
from thresholdlab.report.code.recipe import Cuts, Recipe

_CONSTANTS = {"flag": "THRESHOLD", "review": "REVIEW_FROM"}

# The functions that generated code may call. Each is included only if it is called.
_HELPERS = {
    "inside": """
def inside(cell, *steps):
    for step in steps:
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
    return "" if cell is None or cell != cell else str(cell).strip(" ").lower()
""",
    "among": """
def among(labels, names):
    return np.array([str(label).strip().lower() in names for label in labels], dtype=bool)
""",
}
_IMPORTS = {"items": ("ast", "json"), "vector": ("re",)}


def python_code(recipe: Recipe, writer: Writer | None = None) -> str:
    writer = writer or Writer(recipe)
    body = [*writer.score_lines(), *writer.decision_lines()]
    constants = _constants(recipe.cuts, "")
    constants += _constants(recipe.negative_cuts, "NEGATIVE_") if recipe.negative_cuts else []
    return module(writer, constants, body)


def module(writer: Writer, constants: list[str], body: list[str]) -> str:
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


def _constants(cuts: Cuts, prefix: str) -> list[str]:
    return [
        f"{prefix}{_CONSTANTS[action]} = "
        + ("np.nan  # Nothing reaches it." if cut == cuts.unreachable else float_code(cut))
        for action, cut in cuts.values.items()
    ]


class Writer:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.decoding = recipe, recipe.decoding
        self.calls: set[str] = set()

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
        if decoding.names or decoding.fields:
            lines = self.named_lines()
        elif decoding.length is not None:
            lines = [f"values = {self.vectors()}", *self.pick(decoding.element or 0)]
        elif decoding.other_columns:
            columns = [
                f"    {self.numbers(name)}," for name in (decoding.column, *decoding.other_columns)
            ]
            lines = ["values = np.column_stack([", *columns, "])", *self.pick(0)]
        else:
            lines = [f"score = {self.numbers(decoding.column)}"]
        for sign, end in ("-", decoding.lowest), ("", decoding.highest):
            if end is not None:
                lines.append(f"score = np.where(score == {sign}np.inf, {end!r}, score)")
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

    def decision_lines(self) -> list[str]:
        cuts, negative_cuts = self.recipe.cuts, self.recipe.negative_cuts
        actions, lines = [action for action, _ in cuts.values.items()], []
        for action in actions:
            test = f"score {cuts.sign} {_CONSTANTS[action]}"
            if negative_cuts:
                otherwise = f"score {negative_cuts.sign} NEGATIVE_{_CONSTANTS[action]}"
                test = f"np.where(is_positive, {test}, {otherwise})"
            lines.append(f"{action} = {test}")
        names = ", ".join(f'"{action}"' for action in actions)
        cases = ", ".join(actions)
        return [*lines, f'return np.select([np.isnan(score), {cases}], ["", {names}], "pass")']
