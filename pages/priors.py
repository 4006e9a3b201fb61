"""Class priors: move a model's probabilities from its training priors to those in use."""

import streamlit as st

from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.multiclass.priors import EM
from thresholdlab.decision.adjust import FileAdjustment
from thresholdlab.report import priors as report
from thresholdlab.ui.priors import (
    Priors,
    arithmetic,
    before_and_after,
    download,
    file_controls,
    prior_controls,
    priors,
    priors_board,
    reading_problem,
    send_to_explore,
    shares,
)
from thresholdlab.ui.widgets import ask, notice, say
from thresholdlab.ui.wording import for_page


def class_priors(state: Priors) -> None:
    headline = st.container(gap="xsmall")
    try:
        before = state.predictions
    except InputError as problem:
        with headline:
            reading_problem(state, problem)
        file_controls(state, None)
        return
    with headline:
        notes = [state.source.about, *before.scores.notes, *before.notes]
        say(" ".join([report.about(before), *map(for_page, notes)]), "small")
        if before.scores.left_out:
            notice(before.scores.left_out.sentence, "warning")
        adjustment = verdict(state)
    file_controls(state, before.scores)
    prior_controls(state, before.scores)
    if adjustment:
        if state.target == EM:
            say(f"Estimated from the scores: {report.shares_text(adjustment)}.", "small")
        priors_board(state, adjustment)
        if omission := report.omission(adjustment):
            say(f"{omission} The recalls and the downloads hold them all.", "small")
        if not before.card:
            say("With a column of true labels, accuracy and the matrix show too.", "small")
        with st.container(horizontal=True, vertical_alignment="bottom", gap="small"):
            download(adjustment)
            if before.card:
                send_to_explore(adjustment)
        if before.card and adjustment.after.card:
            before_and_after(adjustment, before.card, adjustment.after.card)
        how_it_works(state, adjustment)


def verdict(state: Priors) -> FileAdjustment | None:
    if state.question:
        ask(state.question, state.settle, key="prior")
    if state.is_stand_in:
        whose = "classes" if state.predictions.card else "probabilities"
        notice(
            f"The training priors are a stand-in, taken from these rows' own {whose}. Type how "
            "many of each class the model learnt from, or count them from a file of labels."
        )
    try:
        return state.adjustment
    except AmbiguousInputError as doubt:
        if not state.question:
            ask(doubt, state.settle, key="prior")
    except InputError as problem:
        notice(problem, "error")
    return None


def how_it_works(state: Priors, adjustment: FileAdjustment) -> None:
    st.subheader("How it works", anchor=False)
    say(
        "A model favours the classes that it saw most in training. Dividing each probability by "
        "its class's share in training, and multiplying by its share in use, takes that lean out "
        "without training again. The strength is the power to which that ratio is raised."
    )
    both = {"Training": adjustment.train, "Target": adjustment.target}
    shares(adjustment, "Priors by class", both)
    arithmetic(state, adjustment)


class_priors(priors())
