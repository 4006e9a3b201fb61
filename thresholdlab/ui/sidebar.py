"""Getting data in and settling how it is read: the sidebar, its questions and the data's facts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import streamlit as st

from thresholdlab.core.curve.vocabulary import FLAGGING
from thresholdlab.core.errors import AmbiguousInputError, InputError, NoLabelsError
from thresholdlab.core.numbers import number, read_number
from thresholdlab.core.text import counted
from thresholdlab.decision.record import title_of
from thresholdlab.io.dataset import DataSet
from thresholdlab.io.roles import CHOICES, NONE, ROLES, Role, Roles
from thresholdlab.io.scores import Cases, Scores
from thresholdlab.io.split import parts_of
from thresholdlab.ui.memory import remember
from thresholdlab.ui.mount import PREVALENCE, dial
from thresholdlab.ui.widgets import (
    Tone,
    answers,
    bound,
    details,
    download,
    notice,
    offer_answers,
    percent_of,
    say,
    share_of,
    table,
    uploader,
)
from thresholdlab.ui.wording import CONTROLS, for_page
from thresholdlab.ui.workspace import SAMPLES, Source, Workspace, samples
from thresholdlab.ui.workspace.current import follow_link
from thresholdlab.ui.workspace.intake import (
    Use,
    add_file,
    first_file,
    receive,
    reread,
    uses_of_second_file,
)


def sidebar(space: Workspace, *, has_prevalence: bool) -> None:
    with st.sidebar.container(gap="xsmall"):
        _upload(space)
        _samples(space)
        with st.container(gap="xsmall"):
            _loaded(space)
        _generator(space)
        column_controls(space)
        if has_prevalence and not (
            space.source.problem or space.focus or space.cases.curves.first.words is not FLAGGING
        ):
            _prevalence(space)
        bound(
            st.toggle,
            "Clinical terms",
            space.preferences.get("clinical", False),
            lambda is_on: space.preferences.update(clinical=is_on),
            key="clinical",
            help="Sensitivity, specificity, PPV, NPV and likelihood ratios, on every page and in "
            "what you export.",
        )


def _upload(space: Workspace) -> None:
    uploader(
        "Upload scores or a record",
        lambda content, name: receive(space, content, name),
        key="upload",
        help="Labels and scores in a text file, workbook, Parquet or JSON; a decision record; or a "
        "second file, with labels, another model or a cohort to hold out. It goes no further than "
        "the machine that runs this dashboard.",
    )
    template = (samples.DATA / "template.csv").read_bytes
    download("Template CSV", "template.csv", template, "text/csv", type="tertiary")


def _samples(space: Workspace) -> None:
    bound(
        st.selectbox,
        "Or try a sample",
        samples.sample_name(space.draft or space.source),
        lambda name: space.open(SAMPLES[name]) if name else None,
        key="sample",
        options=list(SAMPLES),
        placeholder="Choose a sample",
    )


def _loaded(space: Workspace) -> None:
    """What can be taken back: the last step, and a second cohort."""
    if space.past or space.future:
        before = space.past[-1].source if space.past else space.source
        with st.container(horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"):
            st.button("Undo", on_click=space.undo, size="small", disabled=not space.past)
            st.button("Redo", on_click=space.redo, size="small", disabled=not space.future)
        if before.content is not space.source.content:
            say(f"Undo goes back to {before.name}", "small")
    if space.cohort:
        with st.container(horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"):
            st.button("Remove", on_click=lambda: space.change(cohort=None), size="small")
            say(f"Second cohort: {space.cohort.name}", "small")


def _generator(space: Workspace) -> None:
    if not (panel := details("Or generate scores")).open:
        return
    loaded = space.source.link.get("generate")
    settings = (
        samples.Generator.read(loaded)
        if loaded
        else space.preferences.get("generator", samples.Generator())
    )

    def change(**changes: Any) -> None:
        changed = space.preferences["generator"] = replace(settings, **changes)
        # Generated scores follow the controls. Other data is replaced only by the button.
        if loaded and not space.source.is_own:
            space.change(source=changed.source(), choice=space.choice, is_step=False)

    def control(widget: Any, label: str, name: str, **options: Any) -> None:
        value, key = getattr(settings, name), f"generate-{name}"
        bound(widget, label, value, lambda new: change(**{name: new}), key=key, **options)

    least, most = samples.PERCENTS
    with panel:
        control(st.select_slider, "Rows", "size", options=samples.SIZES, format_func="{:,}".format)
        control(
            st.slider,
            "Positives",
            "percent",
            min_value=least,
            max_value=most,
            step=0.1,
            format="%.1f%%",
        )
        control(
            st.slider,
            "Separation",
            "separation",
            min_value=0.0,
            max_value=samples.MOST_SEPARATION,
            step=0.1,
            format="%.1f",
        )
        control(st.number_input, "Seed", "seed", min_value=0, max_value=samples.LAST_SEED)
        st.button(
            "Generate",
            on_click=lambda: space.open(settings.source()),
            type="primary",
            width="stretch",
        )


def _prevalence(space: Workspace) -> None:
    plan = space.choice.plan
    observed = space.scores.curve.sample_prevalence

    def revise(**changes: Any) -> None:
        space.choose(space.choice.revised(**changes))

    def switch(is_on: bool) -> None:
        if is_on:
            start = {"prevalence": min(0.999, float(f"{observed:.3g}"))}
            revise(**space.settings.get("prevalence", start))
        else:
            was = {"prevalence": plan.prevalence, "volume": plan.volume}
            space.set("prevalence", was, choice=space.choice.revised(prevalence=None, volume=None))

    is_on = (plan.prevalence, plan.volume) != (None, None)
    bound(
        st.toggle,
        "Prevalence in use",
        is_on,
        switch,
        key="has-prevalence",
        help="The positives' share where the model will run, if it differs from this data's. It "
        "rescales counts, predictive values, costs and the best threshold, and leaves the scores "
        "as they are. The board's **Assumed prior** weighs only the prior-adjusted accuracy. "
        "**Class priors** changes the probabilities themselves.",
    )
    if not is_on:
        return
    dial(space, PREVALENCE, label_visibility="collapsed")
    left, right = st.columns(2, gap="xsmall")
    with left:
        bound(
            st.number_input,
            "Positives, %",
            percent_of(plan.prevalence or observed),
            lambda percent: revise(prevalence=share_of(percent)),
            key="prevalence",
            step=0.1,
            format="%g",
        )
    with right:
        bound(
            st.number_input,
            "Volume",
            plan.volume and int(plan.volume),
            lambda volume: revise(volume=volume),
            key="volume",
            min_value=1,
            max_value=10**15,
            placeholder="cases",
            value=None,
        )
    say("Counts are rescaled to this share. The scores stay as they are.", "small")


_DEPENDENTS = {
    "label": ("positive", "ignore", "label_above", "model_positive"),
    "score": ("element", "predicted", "logits", "percent", "model_positive", "lower_is_positive"),
    "multilabel": ("label", "score", "positive"),
    "split": ("tune_on", "report_on"),
    "tune_on": ("report_on",),
    "time": ("tune_until", "day_first"),
}
"""The roles that are guessed afresh when another changes."""
_COLUMN_OF = {"tune_on": "split", "report_on": "split", "tune_until": "time", "day_first": "time"}
"""The settings that mean nothing without a column."""
_ON_SHOW_IN_USE = ("split", "tune_on", "report_on", "group", "time", "tune_until")
_FOR_LABELS = {
    "lower_is_positive",
    "weight",
    "count",
    "ignore",
    "day_first",
    "only",
    *CHOICES,
    *_ON_SHOW_IN_USE,
}
_READING_CHOICES = {"header": ("yes", "no"), "decimal": ("point", "comma")}
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 3, 30


def column_controls(space: Workspace) -> None:
    source = space.draft or space.source
    is_upload = isinstance(source.content, bytes)
    # A new key opens the panel afresh for each upload, so that the guess is seen.
    key = f"columns-{id(source.content)}" if is_upload else "columns"
    if not (panel := details("Columns", key=key, expanded=is_upload)).open:
        return
    with panel, st.container(gap="xsmall"):
        if source.is_read:
            preview(source, key="preview")
            if len(source.table.sheets) > 1:
                _choose(space, "sheet", source.table.sheet, source.table.sheets)
            _one_label(space, source)
            _roles(space, source, main=True)
        if (more := details("More options")).open:
            with more:
                _more(space, source)


def preview(source: Source, *, key: str) -> None:
    first = source.table.original(slice(_PREVIEW_ROWS), flat=True)
    first = first.select(range(min(first.num_columns, _PREVIEW_COLUMNS)))
    columns = (["" if cell is None else str(cell)[:24] for cell in c.to_pylist()] for c in first)
    with st.container(key=key):
        table(first.column_names, zip(*columns, strict=True))


def _one_label(space: Workspace, source: Source) -> None:
    """From many labels to one of them as two classes, and back."""
    if labels := source.label_scores:
        bound(
            st.selectbox,
            CONTROLS["label"],
            None,
            _setter(space, "label"),
            key="one-label-alone",
            options=labels.names,
            placeholder="All the labels",
            help="Work on one label alone, as for a review capacity or a recalibration.",
        )
    elif source.roles.label and remember(
        "has many labels", source.table, lambda: DataSet(source.table).has_many_labels
    ):
        st.button("Back to all the labels", on_click=_setter(space, "multilabel"), args=(True,))


def _more(space: Workspace, source: Source) -> None:
    if source.is_read:
        _roles(space, source, main=False)
    if source.labels:
        _type(space, "id", source.id)
    if isinstance(source.content, bytes):
        _type(space, "encoding", source.reading.get("encoding"))
        for option, choices in _READING_CHOICES.items():
            _choose(space, option, source.reading.get(option), choices)


def _roles(space: Workspace, source: Source, *, main: bool) -> None:
    cases = _cases(source)
    roles = (cases or source).roles
    for key, role in ROLES.items():
        has_column = bool(getattr(roles, _COLUMN_OF.get(key, key)))
        is_main = role.is_main or (key in _ON_SHOW_IN_USE and has_column)
        is_moot = key in _COLUMN_OF and not has_column and cases is not None
        is_moot |= bool(source.label_scores) and key not in _FOR_LABELS
        if role.is_offered and is_main == main and not is_moot:
            _control(space, source, role)


def _cases(source: Source) -> Cases | None:
    return None if source.problem else source.cases


def _control(space: Workspace, source: Source, role: Role) -> None:
    key, scores = role.key, _cases(source)
    value = getattr(scores.roles if scores else source.roles, key)
    hint = None if role.is_main else role.meaning
    if source.roles.abstain and key in ("positive", "lower_is_positive"):
        return
    if role.is_column:
        _choose(space, key, value, (scores or source).table.columns, hint)
    elif role.kind in ("switch", "either"):
        bound(st.toggle, role.label, bool(value), _setter(space, key), key=f"role-{key}", help=hint)
    elif role.kind == "class" and isinstance(scores, Scores):
        names = sorted([scores.positive, scores.negative])
        if scores.negative == f"not {scores.positive}":
            names = remember("classes", scores, lambda: scores.groups(scores.roles.label or "")[1])
        _choose(space, key, scores.positive, names)
    elif role.kind == "part" and scores:
        parts = remember(
            "split names", scores, lambda: parts_of(scores.table, scores.roles.split or "")[1]
        )
        if key == "tune_on":
            _choose(space, key, value, parts)
        else:
            _choose(
                space, key, value, [part for part in parts if part != scores.roles.tune_on], hint
            )
    elif role.kind == "choice":
        _choose(space, key, value, CHOICES[key], hint)
    elif role.kind == "values":
        _type(space, key, ", ".join(value), _values, hint)
    elif role.kind in ("number", "position"):
        _type(space, key, value, read_number if role.kind == "number" else _position, hint)
    else:
        _type(space, key, value, hint=hint)


def _setter(space: Workspace, option: str) -> Callable[[Any], None]:
    def store(value: Any) -> None:
        source = space.draft or space.source
        if option == "sheet" and value == source.table.sheet:
            return
        afresh = {key: getattr(Roles(), key) for key in _DEPENDENTS.get(option, ())}
        changed = source.setting(**afresh | {option: value})
        if option == "sheet" and changed.problem:  # the roles go only if this sheet lacks them
            changed = changed.setting(**vars(Roles()))
        reread(space, changed)

    return store


def _choose(
    space: Workspace,
    option: str,
    value: str | None,
    choices: Sequence[str],
    meaning: str | None = None,
) -> None:
    """A menu for one option. An optional role, which shows its `meaning`, can be "None"."""
    bound(
        st.selectbox,
        CONTROLS[option],
        value if value in choices else "" if meaning else None,
        _setter(space, option),
        key=f"role-{option}",
        options=[*[""] * bool(meaning), *choices],
        format_func=lambda choice: choice or "None",
        help=meaning,
        placeholder="Choose",
    )


def _type(
    space: Workspace,
    option: str,
    value: object,
    read: Callable[[str], Any] = str,
    hint: str | None = None,
) -> None:
    bound(
        st.text_input,
        CONTROLS[option],
        "" if value is None else str(value),
        lambda text: _setter(space, option)(read(text) if text.strip() else None),
        key=f"typed-{option}",
        help=hint,
    )


def _position(text: str) -> int:
    if not text.strip().isdecimal():
        raise InputError(f"{text!r} is not a whole number from 0.")
    return int(text)


def _values(text: str) -> list[str]:
    return [value.strip() for value in text.split(",")]


_MOST_PAIRS = 400
_USES: dict[Use, str] = {
    "labels": "Its labels",
    "model": "Another model",
    "cohort": "Another cohort",
    "replace": "A replacement",
}


def questions(space: Workspace, *, with_draft: bool) -> None:
    if space.news:
        _dismissable(space, "news", space.news)
    if space.link:
        text = f"This address is for other data. {space.source.name} stays until you open it."
        _dismissable(space, "link", text)
        st.button("Open the address", on_click=follow_link, args=(space, space.link))
    if space.arrival:
        _ask_use(space, space.arrival)
    elif space.draft and with_draft:
        reading_problem(space, space.draft)


def reading_problem(space: Workspace, source: Source) -> None:
    """Why two classes and a score cannot be read from this data, and the ways forward."""

    def accept(**options: Any) -> None:
        reread(space, source.setting(**options))

    problem = source.problem
    question = problem if isinstance(problem, AmbiguousInputError) else None
    tone: Tone = "warning" if question else "error"
    text = f"{source.name} cannot be used yet. {for_page(problem or '')}"
    if question:
        text = f"One question about {source.name}. {for_page(question.question)}"
    with st.container(border=True, gap="xsmall", key=f"question-{source is space.draft}"):
        if source is space.draft:
            _dismissable(space, "draft", text, tone)
        else:
            notice(text, tone)
        if question:
            offer_answers(question, accept, key=str(id(source)))
        if isinstance(problem, NoLabelsError):
            st.button(
                "Go on without labels",
                on_click=partial(accept, label=NONE),
                help="Choose a threshold by how much it flags, or to match an earlier record.",
            )
        if source.is_read:
            preview(source, key=f"preview-{id(source)}")
        say("“Columns”, in the sidebar, changes how it is read.", "small")


def _ask_use(space: Workspace, file: Source) -> None:
    def put_to(use: Use) -> None:
        space.news = ""
        try:
            add_file(space, file, use, id=st.session_state.get(f"join-{id(file)}"))
        except InputError as error:
            space.news = f"{file.name} was not added. {for_page(error)}"

    with st.container(border=True, gap="xsmall", key="second-file-question"):
        text = f"You already have {first_file(space).name}. What is {file.name}?"
        _dismissable(space, "arrival", text, "info")
        uses = uses_of_second_file(space)
        answers({_USES[use]: partial(put_to, use) for use in uses}, key="use")
        preview(file, key="preview-second")
        if "labels" not in uses:
            return
        st.selectbox(
            CONTROLS["id"],
            key=f"join-{id(file)}",
            options=_id_choices(first_file(space), file),
            index=None,
            placeholder="Guessed",
            width=260,
        )


def _id_choices(first: Source, second: Source) -> list[str]:
    """The columns that both files have, and then pairs of those that only one has."""
    ours, theirs = first.table.columns, second.table.columns
    shared = [column for column in ours if column in theirs]
    pairs = (f"{a}={b}" for a in ours for b in theirs if a not in shared and b not in shared)
    return [*shared, *islice(pairs, _MOST_PAIRS)]


def _dismissable(space: Workspace, name: str, text: str, tone: Tone = "warning") -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        notice(text, tone)
        st.button(
            "Dismiss", key=f"dismiss-{name}", on_click=space.dismiss, args=(name,), type="tertiary"
        )


_MOST_ROWS_LISTED = 1000


def data_status(space: Workspace) -> None:
    scores = space.cases
    curve = scores.curves.first
    kind = "Sample data, " if "sample" in space.source.link else "Showing " * bool(scores.part_name)
    size = sum(scores.class_sizes)
    group = f" ({scores.roles.group})" if scores.roles.group else ""
    subjects = f" from {counted(curve.n_groups, 'subject')}{group}" if curve.n_groups else ""
    facts = [
        f"{kind}{title_of(scores.name, scores.part_name)}: {number(size)} "
        f"{'cases' if scores.roles.count else 'rows'}{subjects}",
        *_reading(scores),
        *([f"weighted by {scores.roles.weight}"] if scores.roles.weight else []),
        *(["recalibrated"] if space.source.recalibration else []),
    ]
    notes = map(for_page, scores.notes)
    say(" ".join([" · ".join(facts) + ".", space.source.about, *notes]), "small")
    if scores.left_out:
        notice(scores.describe_left_out(), "warning")
        if (panel := details("Rows left out")).open:
            panel.dataframe(scores.table.rows(scores.left_out.rows[:_MOST_ROWS_LISTED]))
    if scores.held_out and scores.held_out.left_out:
        notice(f"Held out: {scores.held_out.describe_left_out()}", "warning")
    if scores.curves.whole and not scores.roles.abstain and curve.auc < 0.5:
        _offer_reversal(space)


def _reading(scores: Cases) -> list[str]:
    roles = scores.roles
    direction = f"{'lower' if roles.lower_is_positive else 'higher'} is positive"
    if not isinstance(scores, Scores):
        return [direction]
    if not scores.curve.is_labelled:
        return ["no labels", f"score: {roles.score}, {direction}"]
    share = number(scores.curve.sample_prevalence, "percent")
    if roles.abstain:
        return [f"truth: {roles.label}", f"{share} of all predictions are right"]
    return [
        f"positive: {roles.label} = {scores.positive} ({share})",
        f"score: {roles.score}, {direction}",
    ]


def _offer_reversal(space: Workspace) -> None:
    reversed_source = space.source.setting(
        lower_is_positive=not space.scores.roles.lower_is_positive
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(
            f"The AUC is {space.scores.curve.auc:.3f}, below chance. The scores may run the "
            "other way, or belong to the other class.",
            "warning",
        )
        st.button("Reverse the direction", on_click=space.open, args=(reversed_source,))
