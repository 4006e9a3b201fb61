"""The look that all charts share. The colours suit colour-blind readers, light pages and dark."""

from __future__ import annotations

import html
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

POSITIVE = "#DD6B12"
NEGATIVE = "#2B87C8"
ACCENT = "#7C66E0"
GOOD = "#109C74"
NEUTRAL = "#868C98"
SERIES_COLOURS = (ACCENT, GOOD, "#CC6FA3", "#B39400", NEUTRAL, "#2AA8B8", "#A0674B")
"""For metrics and models, which must not be mistaken for classes."""
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
SHARE_RANGE = (-0.03, 1.03)
GUIDE = {"color": NEUTRAL, "width": 1, "dash": "dot"}

_ALWAYS_SHOWN = 24
_AXIS = {
    "gridcolor": "rgba(134,140,152,0.18)",
    "zeroline": False,
    "automargin": True,
    "title": {"standoff": 8, "font": {"size": 13}},
}
# Set explicitly, because importing Streamlit swaps Plotly's default for one with placeholders.
_TEMPLATE = {
    "layout": {
        "font": {"family": '"Source Sans", system-ui, sans-serif', "size": 13, "color": "#6F7684"},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "colorway": SERIES_COLOURS,
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def figure(
    traces: Iterable[dict[str, Any]], *, title: str = "", height: int = 340, **layout: Any
) -> go.Figure:
    """A figure in the house style, from plain trace dictionaries and layout options."""
    house = {
        "template": _TEMPLATE,
        "title": {"text": title, "x": 0, "xref": "paper", "font": {"size": 15}},
        "height": height,
        "margin": {"l": 52, "r": 16, "t": 44 if title else 12, "b": 44},
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"},
    }
    return go.Figure(list(traces), house | layout)


def axis(title: str, **options: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **options}


def share_axis(title: str) -> dict[str, Any]:
    return axis(title, range=SHARE_RANGE, tickformat=".0%")


def series_line(index: int) -> dict[str, Any]:
    """The nth series' line: told apart by its dashes as well as its colour."""
    return {
        "color": SERIES_COLOURS[index % len(SERIES_COLOURS)],
        "dash": DASHES[index % len(DASHES)],
    }


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def told_apart(names: Sequence[str]) -> list[str]:
    """Names for places that cut them short. Those that begin alike lose their middle instead.

    >>> told_apart(["gradient_boosted_trees_2024_v1", "gradient_boosted_trees_2024_v2", "logit"])
    ['gradient…v1', 'gradient…v2', 'logit']
    """
    groups: dict[str, set[str]] = {}
    for name in names:
        groups.setdefault(name[:_ALWAYS_SHOWN], set()).add(name)
    short: dict[str, str] = {}
    for alike in (sorted(group) for group in groups.values() if len(group) > 1):
        shared = os.path.commonprefix(alike)  # noqa: RUF071
        # From the start of the word in which they part, if that is near.
        word = re.search(r"[^\W_]{0,8}$", shared)
        start = word.start() if word else len(shared)
        ends = told_apart([name[start:] for name in alike])
        short |= {name: f"{name[:8]}…{end}" for name, end in zip(alike, ends, strict=True)}
    found = [short.get(name, name) for name in names]
    return found if len(set(found)) == len(set(names)) else list(names)


def plain(text: str) -> str:
    """Users' text, shown as it is in names, titles, ticks and hover templates."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def band(x: Any, low: Any, high: Any, colour: str) -> dict[str, Any]:
    """The trace that shades between two lines."""
    return {
        "x": np.concatenate([x, x[::-1]]).astype(np.float32),
        "y": np.concatenate([high, low[::-1]]).astype(np.float32),
        "mode": "none",
        "fill": "toself",
        "fillcolor": translucent(colour, 0.16),
        "hoverinfo": "skip",
        "showlegend": False,
    }


def upright(x: float, line: dict[str, Any]) -> dict[str, Any]:
    """The shape of a line from the bottom of a chart to its top."""
    return {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}


def shortened(names: Iterable[str], longest: int) -> dict[str, str]:
    """Labels for which long names lose their middle, as long as they stay apart.

    >>> [*shortened(["card_fraud_a_rule", "card_fraud_b_rule", "a_complaint_by_post"], 14).values()]
    ['card_fraud_a_rule', 'card_fraud_b_rule', 'a_complai…post']
    """
    labels, head = {name: name for name in names}, longest * 2 // 3
    long = [name for name in labels if len(name) > longest]
    for name, label in zip(long, told_apart(long), strict=True):
        labels[name] = (
            label if len(label) <= longest else f"{label[:head]}…{label[head - longest + 1 :]}"
        )
    uses = Counter(labels.values())
    return {name: plain(label if uses[label] == 1 else name) for name, label in labels.items()}
