"""The board as one page that needs no server. Its other half is `static/saved.js`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from thresholdlab.board.choice import F_BETA, Choice
from thresholdlab.board.content import PRIOR_ADJUSTED, Sliders
from thresholdlab.board.hosts import bundle
from thresholdlab.board.messages import Board
from thresholdlab.board.view import View, usual_tiles
from thresholdlab.core.curve.curve import Curve
from thresholdlab.report.markup import TEMPLATES

Variant = dict[str, Any]
"""All that the page needs for one curve: the board's messages, and the plan's picks."""


def view_for(choice: Choice) -> View:
    """The board on its own, with a tile for each metric of the goal."""
    if choice.plan.has_zones:
        return View(panels=(), controls=())
    bounded = [each.metric.key for each in choice.plan.goal.constraints]
    return View(tiles=tuple(dict.fromkeys([*usual_tiles(), choice.goal, *bounded])))


def board_page(curve: Curve, choice: Choice) -> str:
    """The page for a curve that the choice's plan has been applied to. It holds no rows."""
    variant = variant_of(curve, choice, view_for(choice))
    goal = f"When this was saved, the goal was the {choice.plan.describe()}."
    return page("Where to put the threshold", [variant], task=goal)


def page(
    title: str,
    variants: Sequence[Variant],
    *,
    first: int = 0,
    task: str = "",
    setting: str = "",
    next_label: str = "",
) -> str:
    """Several variants get a menu called `setting`, and with `next_label` a button too."""
    template = TEMPLATES.from_string((bundle.STATIC / "page.html").read_text(encoding="utf-8"))
    return template.render(
        title=title,
        variants=variants,
        first=first,
        task=task,
        setting=setting,
        next_label=next_label,
        styles=bundle.styles(),
        script=bundle.script("saved"),
    )


def variant_of(
    curve: Curve, choice: Choice, view: View, *, name: str = "", answer: str = ""
) -> Variant:
    # Another goal would need another scene.
    view = replace(view, controls=tuple(each for each in view.controls if each != "goal"))
    board = Board()

    def best(**change: float) -> dict[str, Any]:
        moved = curve.with_prior(change["prior"]) if "prior" in change else curve
        trial = replace(choice)
        trial.handle(change | {"best": True}, moved)
        cursor = board.messages(curve, choice, trial.thresholds(moved), view)["cursor"]
        return {"bars": cursor["bars"], "note": " ".join(trial.notes)}

    variant: Variant = {"name": name, "answer": answer}
    variant |= board.messages(curve, choice, choice.thresholds(curve), view)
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
