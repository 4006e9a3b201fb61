"""Choosing the scores and the priors."""

from __future__ import annotations

from functools import partial

import streamlit as st

from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.text import listed
from thresholdlab.io.columns.roles import NONE
from thresholdlab.io.probabilities import ClassScores
from thresholdlab.io.table import read_table
from thresholdlab.ui.priors.state import DIGITS, TARGETS, TYPED, Priors
from thresholdlab.ui.source import Source
from thresholdlab.ui.widgets import bound, notice, say, uploader
from thresholdlab.ui.wording import for_page

_HOW_TO_TYPE = (
    "Counts or shares with commas between them, in the order of the classes, such as "
    "`100, 400, 500`, or by name, such as `cat=10%, dog=90%`."
)


def prior_controls(state: Priors, scores: ClassScores) -> None:
    left, right = st.columns([3, 2], gap="medium")
    with left, st.container(gap="xsmall"):
        bound(
            st.text_input, "Training priors", state.train, partial(setattr, state, "train"),
            key="train-prior", placeholder="How many of each class the model learnt from",
            help=_HOW_TO_TYPE,
        )  # fmt: skip
        say(f"For the classes {listed(scores.classes)}.", "small")
    with right, st.container(gap="xsmall"):
        bound(
            st.segmented_control, "Target priors", state.target, state.aim_at, key="target-prior",
            options=list(TARGETS), format_func=TARGETS.__getitem__, required=True,
            help="The classes' shares where the model is used. Equal priors aim at balanced "
            "accuracy, and the true shares at accuracy. Estimated ones come from the scores alone, "
            "by EM, and need a well-calibrated model.",
        )  # fmt: skip
        if state.target == TYPED:
            bound(
                st.text_input, "Shares in use", state.typed_target,
                partial(setattr, state, "typed_target"), key="typed-target", help=_HOW_TO_TYPE,
            )  # fmt: skip


def file_controls(state: Priors, scores: ClassScores | None) -> None:
    """`scores` is None if the file could not be read as it stands."""
    with st.container(horizontal=True, gap="xsmall"):
        with st.popover("Upload class scores", icon=":material/upload:"):
            _upload_scores(state)
        if scores:
            _count_labels(state)
        if state.source.is_read:
            with st.popover("Columns and logits", icon=":material/view_column:"):
                _columns(state, scores)
        if state.source.content is not DIGITS.content:
            st.button("Try the digits sample", on_click=state.open_sample, type="tertiary")


def reading_problem(state: Priors, problem: InputError) -> None:
    if not isinstance(problem, AmbiguousInputError):
        reason = for_page(problem)
        notice(f"{state.source.name} cannot be adjusted as it is read. {reason}", "error")
        return

    def answer(choice: str) -> None:
        if problem.option == "score":
            state.columns = (choice,)
        else:
            state.open(state.source.setting(**{problem.option: choice}))

    notice(f"One question about {state.source.name}. {problem.question}", "warning")
    bound(
        st.selectbox, "Your answer", None, answer, key="priors-answer", options=problem.choices,
        index=None, width=360,
    )  # fmt: skip


def _upload_scores(state: Priors) -> None:
    say("A column of probabilities for each class, named after it. True labels are optional.")
    uploader("Class scores", lambda *file: state.open(Source(*file)), key="class-scores", width=340)


def _count_labels(state: Priors) -> None:
    """Fill in the training priors from a file of labels."""

    def receive(content: bytes, name: str) -> None:
        try:
            state.count(read_table(content, name=name))
        except InputError as error:
            reason = getattr(error, "question", str(error)).split(" Name one of ")[0]
            raise InputError(
                f"The training labels were not counted. {reason} A file with one column, or with "
                "a column called label, will do."
            ) from None

    with st.popover("Count training labels", icon=":material/tag:"):
        say("A file with each training row's label, or with a count for each class.")
        uploader("Training labels", receive, key="training-labels", width=340)
        if card := state.predictions.card:
            st.button(
                "Count the labels beside the scores",
                on_click=state.train_on,
                args=(card.by_class.positives,),
                help="Only if these rows have the same class shares as the training rows had.",
            )


def _columns(state: Priors, scores: ClassScores | None) -> None:
    names, label = state.source.table.columns, scores.label if scores else state.source.roles.label
    bound(
        st.selectbox, "True labels", label if label in names else None,
        lambda column: state.open(state.source.setting(label=column or NONE)),
        key="priors-label", options=names, index=None, placeholder="None", width=340,
    )  # fmt: skip
    bound(
        st.multiselect, "A score for each class", list(state.columns),
        lambda columns: setattr(state, "columns", tuple(columns)),
        key="priors-columns", options=names, placeholder="Guessed", width=340,
    )  # fmt: skip
    bound(
        st.toggle, "The scores are logits", state.logits, partial(setattr, state, "logits"),
        key="priors-logits",
    )  # fmt: skip
