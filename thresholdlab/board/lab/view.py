"""The board that a lesson shows."""

from __future__ import annotations

from dataclasses import replace

from thresholdlab.board.choice import F_BETA
from thresholdlab.board.content import PRIOR_ADJUSTED
from thresholdlab.board.lab.cases import case_panels
from thresholdlab.board.lab.lessons import Lesson
from thresholdlab.board.lab.scene import Scene
from thresholdlab.board.panels import Plane
from thresholdlab.board.view import View
from thresholdlab.charts import lab as charts
from thresholdlab.simulate.terrain import shown_rows, terrain


def view_of(lesson: Lesson, scene: Scene) -> View:
    """The lesson's own parts, and those for any goal, β or cost that a link brings to it."""
    choice = scene.choice
    tiles, controls = list(lesson.tiles), list(lesson.board_controls)
    if choice.goal != lesson.goal:
        tiles.append(choice.goal)
        controls += ["goal", "best"]
    if scene.miss_cost != 1:
        tiles.append("cost")
    if choice.beta != 1:
        tiles.append(F_BETA)
        controls.append("beta")
    if choice.plan.prior != 0.5:
        tiles.append(PRIOR_ADJUSTED)
        controls.append("prior")
    view = View(
        panels=lesson.panels,
        tiles=tuple(dict.fromkeys(tiles)),
        controls=tuple(controls),
        scale="linear",
        arrangement="lesson" if lesson.answer else "plane",
    )
    if not scene.has_model:
        return replace(view, own_panels=case_panels)
    # Chosen by the setup and not by the draw, so that the axis holds still between draws.
    is_rare = scene.trial.setup.prior_under(scene.remedy) < 0.03
    return replace(view, plane=plane_of(scene), scale="logit" if is_rare else "linear")


def plane_of(scene: Scene) -> Plane:
    return scene.keep("lab plane", scene.card, lambda: _plane(scene))


def _plane(scene: Scene) -> Plane:
    land, rows, shown = terrain(scene.trial, scene.remedy), scene.rows, shown_rows(scene.rows)
    some = f"{len(shown):,} of " if len(shown) < len(rows.labels) else ""
    title = f"{some}{len(rows.labels):,} {scene.rows_name} rows"
    title += ", errors marked" if scene.has_bar else ""
    figure = charts.plane(land, rows.take(shown), scene.names, title)
    scores, is_positive = scene.card.proba[:, -1], rows.labels == len(scene.names) - 1
    return Plane(figure, land.axis, land.proba[..., -1], rows.points, scores, is_positive, shown)
