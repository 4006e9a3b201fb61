"""The board in a notebook. Its other half is `static/notebook.js`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import anywidget
import traitlets

from thresholdlab.board.choice import Choice, Solver
from thresholdlab.board.hosts.saved import board_page, script, styles, view_for
from thresholdlab.board.messages import Board
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.labels import takes_arrays
from thresholdlab.core.curve.metrics import MetricName, Point
from thresholdlab.core.curve.parts import ALL, Curves, PerThreshold, Placement
from thresholdlab.core.errors import InputError, Option
from thresholdlab.core.numbers import threshold_text
from thresholdlab.core.selection.plan import Plan, plan_of
from thresholdlab.core.text import clinical_terms, is_clinical
from thresholdlab.io.dataset import read_scores
from thresholdlab.io.formats.write import refuse_data_file, write_file
from thresholdlab.io.scores import Scores

_ACTIONS = {"threshold": "flag", "review_from": "review"}


class LiveBoard(anywidget.AnyWidget):
    """The live board as a notebook widget. Made by `board`.

    Attributes
    ----------
    threshold : float
        Where the bar stands. Set it to move the bar; None or infinity flags nothing.
    review_from : float or None
        Where the second bar stands, if there is one.
    """

    _esm = script("notebook")
    _css = styles()
    _scene = traitlets.Dict().tag(sync=True)
    _cursor = traitlets.Dict().tag(sync=True)
    _change = traitlets.Dict().tag(sync=True)
    _remarks = traitlets.Unicode().tag(sync=True)
    # Not `Any`, which lets None past the validator.
    threshold = traitlets.TraitType[float, float | None](None)
    review_from = traitlets.TraitType[float | None, float | None](None)

    def __init__(
        self, curve: Curve, choice: Choice, remarks: Sequence[str] = (), source: Any = None
    ) -> None:
        self._solver, self._choice, self._board = Solver(Curves.of(curve)), choice, Board()
        self._is_clinical = is_clinical()
        self._inputs = [os.fspath(source)] if isinstance(source, str | os.PathLike) else []
        self._draw()  # First, so that a notebook never hears of a board without its scene.
        super().__init__(_remarks=" ".join(remarks))

    @property
    def point(self) -> Point:
        """The counts and metrics at `threshold`."""
        return self._solver.points(self._choice).point(ALL)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the board as one HTML page that works offline. It holds counts, and no rows."""
        with clinical_terms(self._is_clinical):
            page = board_page(self._solver, self._choice)
        refuse_data_file(os.fspath(path))
        write_file(os.fspath(path), page.encode(), inputs=self._inputs)

    @traitlets.validate(*_ACTIONS)
    def _as_threshold(self, proposal: Any) -> float | None:
        if proposal.trait.name == "threshold" or self._choice.plan.has_zones:
            return self._solver.curves.first.at(proposal.value).threshold
        if proposal.value is not None:
            raise InputError("This board has one bar. Make one with ", Option("review_from"), ".")
        return None

    @traitlets.observe(*_ACTIONS)
    def _move_bar(self, event: Any) -> None:
        action = _ACTIONS[event.name]
        if event.new != getattr(self._solver.bars(self._choice), action):
            self._choice = self._solver.handle(self._choice, {action: repr(event.new)})
            self._draw()

    @traitlets.observe("_change")
    def _follow_browser(self, event: Any) -> None:
        with clinical_terms(self._is_clinical):
            self._choice = self._solver.handle(self._choice, event.new)
        if "prior" in event.new:
            self._solver = self._solver.at_prior(self._choice.plan.prior)
        self._draw()

    def _draw(self) -> None:
        with clinical_terms(self._is_clinical):
            bars, shown = self._solver.bars(self._choice), self._solver.shown(self._choice)
            messages = self._board.messages(self._solver.curves.first, shown, bars, view_for(shown))
        self._scene = messages["scene"]
        self._cursor = messages["cursor"] | {"serial": self._change.get("serial", 0)}
        with self.hold_trait_notifications():
            self.threshold, self.review_from = bars.flag, bars.review

    def __repr__(self) -> str:
        return f"LiveBoard(threshold={threshold_text(self.threshold)})"


@takes_arrays
def board(
    data: Any,
    plan: Plan | MetricName | None = None,
    *,
    threshold: float | None = None,
    review_from: float | None = None,
    **options: Any,
) -> LiveBoard:
    """Make the live board, to drag in a notebook or to save as a page.

    Parameters
    ----------
    data : Curve, Scores, data frame or path
        The labels and scores, or `y_true, y_score` in its place.
    plan : Plan, optional
        The goal and the assumptions. The bar starts at its pick. Without one it starts at 0.5, or
        at the best F1 if the scores are no probabilities.
    threshold, review_from : float, optional
        Start the bar here instead, and a second bar from which rows are reviewed.
    **options
        The fields of `Plan`, and the options of `sweep` or, for a frame or path, of `read_scores`.

    Returns
    -------
    LiveBoard
        A widget with a `threshold` to read and set, the `point` there, and `save`.

    Examples
    --------
    >>> live = board([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], optimize="f1")
    >>> live.threshold
    0.3
    >>> live.threshold = 0.5
    >>> live.point.tp
    1
    """
    stated = {each.name: options.pop(each.name) for each in fields(Plan) if each.name in options}
    curve, remarks = _read(data, options)
    if review_from is not None and threshold is None:
        raise InputError("A threshold to review from needs a threshold to flag from too.")
    settled = plan_of(plan, stated | {"review_from": review_from}, abstains=curve.abstains)
    choice, curve = (
        Choice.of(settled, "each" if plan or stated else "opening"),
        settled.apply(curve),
    )
    if threshold is not None:
        choice = choice.placing(Placement(PerThreshold(threshold, review_from)))
    return LiveBoard(curve, choice.revised(prior=curve.prior), remarks, source=data)


def _read(source: Any, options: dict[str, Any]) -> tuple[Curve, Sequence[str]]:
    """The curve, and what the reader guessed or left out."""
    if isinstance(source, Curves):
        raise InputError(
            f"A board shows one curve. Pick one, as in curves[{next(iter(source))!r}]."
        )
    if not isinstance(source, Curve | Scores):
        source = read_scores(source, **options)
    elif options:
        raise InputError(Option(next(iter(options))), " is no option for scores already read.")
    return (source, ()) if isinstance(source, Curve) else (source.curve, source.notes)
