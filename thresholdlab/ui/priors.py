"""The Class priors page: what it has been told, its controls and its results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import streamlit as st

from thresholdlab.board.priors import priors_scene
from thresholdlab.charts.priors import confusion, paired_shares
from thresholdlab.core.arrays import Floats
from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError
from thresholdlab.core.multiclass.adjustment import BEST, GOALS
from thresholdlab.core.multiclass.priors import EM, EQUAL
from thresholdlab.core.multiclass.scorecard import MEASURES, Scorecard
from thresholdlab.core.text import listed
from thresholdlab.decision.adjust import (
    FileAdjustment,
    FilePredictions,
    adjust,
    to_predictions,
    training_counts,
)
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.formats.table import Table, read_table
from thresholdlab.io.probabilities import ClassScores
from thresholdlab.io.roles import NONE, Roles
from thresholdlab.report import priors as report
from thresholdlab.ui.memory import remember
from thresholdlab.ui.mount import show
from thresholdlab.ui.paths import BOARD_STATIC, page_path
from thresholdlab.ui.widgets import (
    ask,
    bound,
    chart,
    details,
    download_csv,
    notice,
    results_table,
    say,
    uploader,
)
from thresholdlab.ui.wording import for_page
from thresholdlab.ui.workspace import SAMPLES, Source, workspace
from thresholdlab.ui.workspace.samples import DATA, sample_name

TYPED = "typed"
TARGETS = {EQUAL: "Equal", TYPED: "Typed", EM: "Estimated"}
SAMPLE = "Digits"


@dataclass(frozen=True)
class Priors:
    columns: tuple[str, ...] = ()
    typed_train: str | None = None
    """Counting a file of labels fills it in."""
    target: str = EQUAL
    typed_target: str = ""
    strength: float = 1.0
    goal: str = GOALS[0]
    is_tuned: bool = False
    """Whether the strength follows the best for the goal."""
    row: int | None = None
    question: AmbiguousInputError | None = None
    """About a file of training labels. Each answer holds the counts that it leads to."""

    @property
    def source(self) -> Source:
        return _source()

    @property
    def logits(self) -> bool:
        return bool(self.source.roles.logits)

    @property
    def scores(self) -> ClassScores:
        source, columns = self.source, self.columns
        return remember("class scores", (source, columns), lambda: _read(source, columns))

    @property
    def train(self) -> str:
        """Until they are typed: the sample's own training counts, or else these rows' shares."""
        if self.typed_train is not None:
            return self.typed_train
        if sample_name(self.source) == SAMPLE:
            labels = read_table(DATA / "digits_training.csv")
            return _as_typed(training_counts(labels, self.scores.classes))
        card, proba = self.predictions.card, self.predictions.proba
        sizes = card.by_class.positives if card else proba.sum(axis=0)
        return _as_typed(max(1, round(size)) for size in sizes.tolist())

    @property
    def is_stand_in(self) -> bool:
        """The samples' models were trained on the shares that their rows have."""
        return self.typed_train is None and not sample_name(self.source)

    def set(self, **changes: Any) -> None:
        workspace().set("priors", replace(priors(), **changes))

    @property
    def predictions(self) -> FilePredictions:
        scores, logits = self.scores, self.logits
        sizes = self.source.roles.weight, self.source.roles.count
        return remember(
            "predictions",
            (scores, logits),
            lambda: to_predictions(scores, logits=logits, sizes=sizes),
        )

    @property
    def plain(self) -> FileAdjustment:
        """At a strength of 1. It keeps the results of all the others."""
        target = self.typed_target if self.target == TYPED else self.target
        inputs = self.predictions, self.train, target
        return remember("adjustment", inputs, lambda: adjust(*inputs))

    @property
    def adjustment(self) -> FileAdjustment:
        plain = self.plain
        is_tuned = self.is_tuned and plain.before.card
        inputs = BEST if is_tuned else self.strength, self.goal
        return remember("at strength", (plain, inputs), lambda: plain.at(*inputs))

    def handle(self, change: dict[str, Any]) -> None:
        """Act on what the board reports. Only "Go to best" moves the slider."""
        self.set(
            strength=change.get("strength", self.adjustment.strength),
            goal=change.get("goal", self.goal),
            is_tuned=bool(change.get("best")),
        )

    def count(self, labels: Table) -> None:
        try:
            self.train_on(training_counts(labels, self.scores.classes))
        except AmbiguousInputError as doubt:
            answers = []
            for column in doubt.choices:
                with suppress(InputError):
                    role = "count" if doubt.option == "train_count" else "column"
                    counts = training_counts(labels, self.scores.classes, **{role: column})
                    answers.append(Answer(column, {"train_prior": _as_typed(counts)}))
            if not answers:
                raise InputError(f"No column of {labels.name} gives the classes' sizes.") from None
            self.set(question=AmbiguousInputError(doubt.question, "train_prior", answers))

    def settle(self, train_prior: str | None = None, target_prior: str | None = None) -> None:
        """Take an answer about the training or the target priors."""
        train, target = train_prior or self.typed_train, target_prior or self.typed_target
        self.set(typed_train=train, typed_target=target, question=None)

    def train_on(self, counts: Iterable[float]) -> None:
        self.set(typed_train=_as_typed(counts), question=None)

    def aim_at(self, target: str) -> None:
        equal = ", ".join("1" for _ in self.scores.classes)
        self.set(target=target, typed_target=self.typed_target or equal)


def priors() -> Priors:
    """This visitor's, for the data on show."""
    return workspace().settings.get("priors") or Priors()


def _as_typed(counts: Iterable[float]) -> str:
    return ", ".join(map(str, counts))


def _source() -> Source:
    """The workspace's data. A draft that only lacks labels will do here, as none are needed."""
    space = workspace()
    return space.draft if space.draft and space.draft.class_scores else space.source.original


def _read(source: Source, columns: tuple[str, ...]) -> ClassScores:
    found = source.class_scores
    if not columns and found and (source.problem or len(found.columns) > 1):
        return found
    if source.problem or source.scores.roles.abstain:
        return source.data.class_scores(columns)
    roles = source.scores.roles
    return DataSet(source.scores.table, roles).class_scores(columns or [str(roles.score)])


_HOW_TO_TYPE = (
    "Counts or shares with commas between them, in the order of the classes, such as "
    "`100, 400, 500`, or by name, such as `cat=10%, dog=90%`."
)


def prior_controls(state: Priors, scores: ClassScores) -> None:
    left, right = st.columns([3, 2], gap="medium")
    with left, st.container(gap="xsmall"):
        bound(
            st.text_input,
            "Training priors",
            state.train,
            lambda text: state.set(typed_train=text.strip() or None),
            key="train-prior",
            placeholder="How many of each class the model learnt from",
            help=_HOW_TO_TYPE,
        )
        say(f"For the classes {listed(scores.classes)}.", "small")
    with right, st.container(gap="xsmall"):
        bound(
            st.segmented_control,
            "Target priors",
            state.target,
            state.aim_at,
            key="target-prior",
            options=list(TARGETS),
            format_func=TARGETS.__getitem__,
            help="The classes' shares where the model is used. Equal priors aim at balanced "
            "accuracy, and the true shares at accuracy. Estimated ones come from the scores alone, "
            "by EM, and need a well-calibrated model.",
        )
        if state.target == TYPED:
            bound(
                st.text_input,
                "Shares in use",
                state.typed_target,
                lambda text: state.set(typed_target=text),
                key="typed-target",
                help=_HOW_TO_TYPE,
            )


def file_controls(state: Priors, scores: ClassScores | None) -> None:
    """`scores` is None if the file could not be read as it stands."""
    with st.container(horizontal=True, gap="xsmall"):
        if scores:
            _count_labels(state)
        if state.source.is_read:
            with st.popover("Columns and logits", icon=":material/view_column:"):
                _columns(state, scores)
        if sample_name(state.source) != SAMPLE:
            sample = SAMPLES[SAMPLE]
            st.button(
                "Try the digits sample", on_click=workspace().open, args=(sample,), type="tertiary"
            )


def reading_problem(state: Priors, problem: InputError) -> None:
    def accept(**options: Any) -> None:
        if options.keys() == {"score"}:
            state.set(columns=(options["score"],))
        else:
            workspace().open(state.source.setting(**options))

    name = state.source.name
    if isinstance(problem, AmbiguousInputError):
        ask(problem, accept, key="priors", about=f"One question about {name}. ")
    else:
        notice(
            f"This page needs a probability for each class, and {name} does not give one as it is "
            f"read. {for_page(problem)}",
            "error",
        )


def _count_labels(state: Priors) -> None:
    """Fill in the training priors from a file of labels."""

    def receive(content: bytes, name: str) -> None:
        try:
            state.count(read_table(content, name=name))
        except InputError as error:
            # The page has no control that names the column, so say which files need none.
            reason = str(error).split(" Name one of ")[0]
            raise InputError(
                f"The training labels were not counted. {reason} A file with one column, or with "
                "a column called label, will do."
            ) from None

    with st.popover("Count training labels", icon=":material/tag:"):
        say("A file with each training row's label, or with a count for each class.")
        uploader("Training labels", receive, key="training-labels", width=340)


def _columns(state: Priors, scores: ClassScores | None) -> None:
    names, label = state.source.table.columns, scores.label if scores else state.source.roles.label
    bound(
        st.selectbox,
        "True labels",
        label if label in names else "",
        lambda column: workspace().open(state.source.setting(label=column or NONE)),
        key="priors-label",
        options=["", *names],
        format_func=lambda name: name or "None",
        width=340,
    )
    bound(
        st.multiselect,
        "A score for each class",
        list(state.columns),
        lambda columns: state.set(columns=tuple(columns)),
        key="priors-columns",
        options=names,
        placeholder="Guessed",
        width=340,
    )
    bound(
        st.toggle,
        "The scores are logits",
        state.logits,
        lambda is_on: workspace().open(state.source.setting(logits=is_on)),
        key="priors-logits",
    )


def priors_board(state: Priors, adjustment: FileAdjustment) -> None:
    plain = state.plain
    scene = remember("priors scene", plain, lambda: priors_scene(plain))
    cursor = {
        "version": scene["version"],
        "step": int(plain.path.strengths.searchsorted(adjustment.strength)),
        "goal": state.goal,
        "note": report.tuning_note(adjustment),
    }
    st.html(BOARD_STATIC / "priors.css")
    show(scene, cursor, state.handle, key="priors")


def before_and_after(adjustment: FileAdjustment, before: Scorecard, after: Scorecard) -> None:
    if (panel := details("Before and after: all metrics, and both matrices")).open:
        with panel, st.container(gap="xsmall"):
            results_table(report.results(before, after))
            for measure in MEASURES.values():
                say(f"{measure.label}: {measure.meaning}", "small")
            left, right = st.columns(2, gap="medium")
            with left:
                matrix(adjustment, before, "Confusion matrix before")
            with right:
                matrix(adjustment, after, "Confusion matrix after")


def shares(adjustment: FileAdjustment, title: str, series: Mapping[str, Floats]) -> None:
    shown = report.shown_classes(adjustment)
    names = [adjustment.classes[k] for k in shown]
    figure = paired_shares(names, {name: each[shown] for name, each in series.items()}, title=title)
    with st.container(gap=None):
        chart(figure, key=_key(title), table=adjustment.by_class)


def matrix(adjustment: FileAdjustment, card: Scorecard, title: str) -> None:
    classes, shown = adjustment.classes, report.shown_classes(adjustment)
    counts, totals = card.matrix[np.ix_(shown, shown)], card.matrix.sum(axis=1)[shown]

    def table() -> dict[str, Any]:
        predicted = zip(classes, card.matrix.T, strict=True)
        return {"true class": list(classes)} | {f"predicted {name}": n for name, n in predicted}

    figure = confusion([classes[k] for k in shown], counts, totals, title=title)
    with st.container(gap=None):
        chart(figure, key=_key(title), table=table)


def arithmetic(state: Priors, adjustment: FileAdjustment) -> None:
    def choose(row: int) -> None:
        adjustment.before.position(row)
        state.set(row=row)

    row = state.row
    if row is None or row not in adjustment.before.row_numbers:
        row = adjustment.example
    with st.container(gap="xsmall"):
        bound(st.number_input, "Row of the file", row, choose, key="row", step=1, width=160)
        say(report.row_sentence(adjustment, row))
        results_table(report.arithmetic(adjustment, row))
        say("Each adjusted probability is its product divided by the sum of the products.", "small")


def download(adjustment: FileAdjustment) -> None:
    name = f"{PurePath(adjustment.before.scores.name).stem}_adjusted.csv"
    download_csv("Adjusted predictions", name, adjustment.rows, type="primary")
    download_csv("Results by class", "classes.csv", adjustment.by_class)


def send_to_explore(adjustment: FileAdjustment) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        name = st.selectbox(
            "One class against the rest",
            adjustment.classes,
            int(adjustment.train.argmin()),
            width=220,
        )
        is_asked = st.button("Open in Explore")
    if is_asked:
        roles = Roles(label="label", score="adjusted_score", positive=name, rest=True)
        title = f"{adjustment.before.scores.name}, adjusted"
        columns = adjustment.one_against_rest(name)
        roles = replace(roles, weight="weight" if "weight" in columns else None)
        workspace().open(Source(columns, title, roles, parent=_source()))
        st.switch_page(page_path("explore"))


def _key(title: str) -> str:
    return title.lower().replace(" ", "_")
