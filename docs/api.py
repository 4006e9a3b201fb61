"""Write the API reference from the docstrings: `python docs/api.py`."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import griffe

import thresholdlab as tl

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """\
# API reference

These are the public names after `import thresholdlab as tl`. For a guided start, see
[the library](library.md). A function of `tl` that takes a curve also takes labels and scores, a
data frame or a path. `python docs/api.py` writes this page from the docstrings."""


def public(module: ModuleType, prefix: str) -> dict[str, Any]:
    return {f"{prefix}.{name}": getattr(module, name) for name in module.__all__}


def groups() -> dict[str, dict[str, Any]]:
    names = public(tl, "tl")
    return {
        "Functions": {name: each for name, each in names.items() if is_function(each)},
        "Classes": {name: each for name, each in names.items() if inspect.isclass(each)},
        "Charts": public(tl.charts, "tl.charts"),
    }


def is_function(thing: Any) -> bool:
    return callable(thing) and not inspect.isclass(thing)


def sections(docstring: str | None) -> list[griffe.DocstringSection]:
    return griffe.Docstring(docstring or "").parse("numpy", warnings=False)


def documented(docstring: str | None) -> set[str]:
    """The names of the parameters and attributes that a docstring lists."""
    return {
        entry.name.lstrip("*")
        for section in sections(docstring)
        if section.kind.value in ("parameters", "other parameters", "attributes")
        for entry in section.value
    }


def signature(name: str, function: Any) -> str:
    """Without annotations, as the docstring gives the types in the reader's terms."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return f"{name}{inspect.Signature(parameters)}"


def bullet(entry: griffe.DocstringElement) -> str:
    name = f"`{entry.name}`" if getattr(entry, "name", "") else ""
    kind = f"*{entry.annotation}*" if entry.annotation else ""
    term = ", ".join(filter(None, (name, kind)))
    return "- " + ": ".join(filter(None, (term, " ".join(entry.description.split()))))


def prose(text: str) -> Iterator[str]:
    for paragraph in text.split("\n\n"):
        yield f"```python\n{paragraph}\n```" if paragraph.startswith(">>>") else paragraph


def paragraphs(docstring: str | None) -> Iterator[str]:
    for section in sections(docstring):
        match section:
            case griffe.DocstringSectionText():
                yield from prose(section.value)
            case griffe.DocstringSectionExamples():
                for _, text in section.value:
                    yield from prose(text)
            case griffe.DocstringSectionAdmonition():
                yield f"**{section.title}**"
                yield from prose(section.value.contents)
            case _:
                yield f"**{section.kind.value.capitalize()}**"
                yield "\n".join(map(bullet, section.value))


@cache
def source() -> griffe.Object | griffe.Alias:
    """The package as written, because a field's docstring does not survive an import."""
    return griffe.load("thresholdlab", search_paths=[PAGE.parent.parent])


def describe_class(cls: type) -> Iterator[str]:
    """Its docstring, then a line for each public member that the docstring does not list."""
    written = source().modules_collection[f"{cls.__module__}.{cls.__name__}"]
    docstring = written.docstring.value if written.docstring else ""
    yield from paragraphs(docstring)
    listed = documented(docstring)
    lines, plain = [], []
    for name, member in written.all_members.items():
        if name.startswith("_") or name in listed:
            continue
        term = signature(name, getattr(cls, name)) if member.is_function else name
        summary = member.docstring.value.split("\n\n")[0] if member.docstring else ""
        if summary:
            lines.append(bullet(griffe.DocstringAttribute(term, description=summary)))
        else:
            plain.append(f"`{term}`")
    if lines or plain:
        yield f"**Members** {', '.join(plain)}".strip()
    if lines:
        yield "\n".join(lines)


def reference() -> Iterator[str]:
    yield INTRODUCTION
    for title, things in groups().items():
        links = (f"[`{name}`](#{name.replace('.', '').lower()})" for name in things)
        yield f"**{title}:** {', '.join(links)}"
    yield "`tl.METRICS` maps each key in the [table of metrics](library.md#metrics) to its metric."
    for title, things in groups().items():
        yield f"## {title}"
        for name, thing in things.items():
            yield f"### `{name}`"
            if is_function(thing):
                yield f"`{signature(name, thing)}`"
                yield from paragraphs(thing.__doc__)
            else:
                yield from describe_class(thing)


def page() -> str:
    return "\n\n".join(reference()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
