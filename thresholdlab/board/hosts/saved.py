"""The board as one page that needs no server. Its other half is `static/saved.js`."""

from __future__ import annotations

import gzip
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from plotly.offline import get_plotlyjs

from thresholdlab.board.choice import F_BETA, Choice, Solver
from thresholdlab.board.content import PRIOR_ADJUSTED, Sliders
from thresholdlab.board.messages import Board
from thresholdlab.board.panels import View, usual_tiles
from thresholdlab.io.formats.write import to_json
from thresholdlab.report.text import TEMPLATES

Variant = dict[str, Any]
"""All that the page needs for one curve: the board's messages, and the plan's picks."""


@dataclass(frozen=True, kw_only=True)
class SavedSetting:
    label: str
    control: Literal["slider", "menu", "button"]
    names: Sequence[str]
    variants: Sequence[Variant | None]
    """One for each name. None stands for the sheet's own."""


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """One board, and what it becomes as each of some settings is changed."""

    name: str = ""
    title: str
    task: str
    about: str = ""
    variant: Variant
    settings: Sequence[SavedSetting] = ()

    @property
    def packed(self) -> str:
        return _packed(to_json({"variant": self.variant, "settings": self.settings}, compact=True))


def view_for(choice: Choice) -> View:
    """The board on its own, with a tile for each metric of the goal."""
    if choice.plan.has_zones:
        return View(panels=(), controls=())
    bounded = [each.metric.key for each in choice.plan.goal.constraints]
    return View(tiles=tuple(dict.fromkeys([*usual_tiles(), choice.goal, *bounded])))


def board_page(solver: Solver, choice: Choice) -> str:
    """The page for one curve. It holds no rows."""
    variant = variant_of(solver, choice, view_for(choice))
    goal = f"When this was saved, the goal was the {choice.plan.describe()}."
    title = "Where to put the threshold"
    return page(title, [Sheet(title=title, task=goal, variant=variant)])


def page(title: str, sheets: Sequence[Sheet]) -> str:
    """Several sheets get a row of links."""
    template = TEMPLATES.from_string((STATIC / "page.html").read_text(encoding="utf-8"))
    return template.render(title=title, sheets=sheets, styles=styles(), script=script("saved"))


def variant_of(solver: Solver, choice: Choice, view: View, *, answer: str = "") -> Variant:
    # Another goal would need another scene.
    view = replace(view, controls=tuple(each for each in view.controls if each != "goal"))
    board, curve = Board(), solver.curves.first

    def best(**change: float) -> dict[str, Any]:
        other = solver.at_prior(change.get("prior", curve.prior))
        aimed = other.handle(choice, change | {"best": True})
        cursor = board.messages(curve, choice, other.bars(aimed), view)["cursor"]
        return {"bars": cursor["bars"], "note": " ".join(other.shown(aimed).notes)}

    variant: Variant = {"answer": answer}
    variant |= board.messages(curve, solver.shown(choice), solver.bars(choice), view)
    if view.shows("best"):
        sliders = Sliders.of(choice, curve, movable=True)
        if choice.goal == F_BETA and view.shows("beta"):
            variant["best"] = {"by": "beta", "options": [best(beta=beta) for beta in sliders.betas]}
        elif choice.goal == PRIOR_ADJUSTED and view.shows("prior"):
            variant["best"] = {
                "by": "prior",
                "options": [best(prior=prior) for prior in sliders.priors],
            }
        else:
            variant["best"] = best()
    return variant


STATIC = Path(__file__).with_name("static")
_BOARD = Path(__file__).parents[1]


def script(host: str) -> str:
    """One JavaScript module. It exports what the host's own script makes of Plotly."""
    sources = _read("*.js")
    parts = {"sources": sources, "entry": f"hosts/static/{host}.js", "plotly": _packed_plotly()}
    # No "<" is left that could end a page's script element.
    argument = to_json(parts, compact=True).decode().replace("<", r"\u003c")
    return f"{sources['hosts/static/start.js']}\nexport default await start({argument});\n"


def styles() -> str:
    return "\n".join(_read("*.css").values())


def _read(pattern: str) -> dict[str, str]:
    return {
        path.relative_to(_BOARD).as_posix(): path.read_text(encoding="utf-8")
        for folder in (_BOARD / "static", STATIC)
        for path in sorted(folder.rglob(pattern))
    }


@cache
def _packed_plotly() -> str:
    return _packed(get_plotlyjs().encode())


def _packed(content: bytes) -> str:
    return b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()
