"""Choosing the scores and the priors."""

from __future__ import annotations

from functools import partial

import streamlit as st

from thresholdlab.core.errors import AmbiguousInputError, Answer, InputError
from thresholdlab.core.text import listed
from thresholdlab.io.columns.roles import NONE
from thresholdlab.io.probabilities import ClassScores
from thresholdlab.io.table import read_table
from thresholdlab.ui.priors.state import SAMPLE, TARGETS, TYPED, Priors
from thresholdlab.ui.sidebar.questions import answers
from thresholdlab.ui.widgets import bound, notice, say, uploader
from thresholdlab.ui.wording import for_page
from thresholdlab.ui.workspace import SAMPLES, workspace
from thresholdlab.ui.workspace.samples import sample_name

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
            partial(setattr, state, "train"),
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
            required=True,
            help="The classes' shares where the model is used. Equal priors aim at balanced "
            "accuracy, and the true shares at accuracy. Estimated ones come from the scores alone, "
            "by EM, and need a well-calibrated model.",
        )
        if state.target == TYPED:
            bound(
                st.text_input,
                "Shares in use",
                state.typed_target,
                partial(setattr, state, "typed_target"),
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
    def answer(choice: Answer) -> None:
        if choice.options.keys() == {"score"}:
            state.columns = (choice.options["score"],)
        else:
            workspace().open(state.source.setting(**choice.options))

    name = state.source.name
    if isinstance(problem, AmbiguousInputError):
        notice(f"One question about {name}. {for_page(problem.question)}", "warning")
        answers({each.label: partial(answer, each) for each in problem.answers}, key="priors")
    else:
        notice(
            f"This page needs a probability for each class, and {name} does not give one as it is "
            f"read. {for_page(problem)}",
            "error",
        )


def ask_about_priors(state: Priors, doubt: AmbiguousInputError) -> None:
    notice(doubt.question, "warning")
    answers({each.label: partial(state.settle, each) for each in doubt.answers}, key="prior")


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
        st.selectbox,
        "True labels",
        label if label in names else None,
        lambda column: workspace().open(state.source.setting(label=column or NONE)),
        key="priors-label",
        options=names,
        index=None,
        placeholder="None",
        width=340,
    )
    bound(
        st.multiselect,
        "A score for each class",
        list(state.columns),
        lambda columns: setattr(state, "columns", tuple(columns)),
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
