"""The Compare page: its models, and a tab for each kind of comparison."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from thresholdlab.board.periods import PeriodPanels
from thresholdlab.charts.compare import (
    TRADE_OFFS,
    folds,
    overlay,
    overlay_metric,
    overlay_table,
    segments,
)
from thresholdlab.charts.stops import Stops, stops_of
from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import STANDARD_KEYS, metric
from thresholdlab.core.curve.parts import PerThreshold
from thresholdlab.core.curve.vocabulary import setting
from thresholdlab.core.errors import AmbiguousInputError, InputError
from thresholdlab.core.evaluation.models import (
    MOST_MODELS,
    ModelComparison,
    PairedComparison,
    compare_models,
    flips,
)
from thresholdlab.core.evaluation.periods import UNITS, retuned_thresholds, with_retuning
from thresholdlab.core.evaluation.subsets import by_segment, filled
from thresholdlab.core.numbers import read_threshold, threshold_text
from thresholdlab.decision.compare import (
    Lineup,
    ask_directions,
    history_of,
    read_direction,
    read_models,
    usual_models,
)
from thresholdlab.io.formats.arrays import is_number
from thresholdlab.io.scores import Scores
from thresholdlab.report.models import flip_sentences, models_section
from thresholdlab.report.subsets import (
    caveats,
    folds_section,
    held_out_section,
    history_sentences,
    periods_section,
    retuning_sentences,
    segments_section,
)
from thresholdlab.report.text import Section, stacked_tables
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.mount import board, handler
from thresholdlab.ui.widgets import (
    ask,
    bound,
    chart,
    details,
    download_csv,
    free_columns,
    notice,
    offer_sample,
    plainly,
    results_table,
    say,
    uploader,
)
from thresholdlab.ui.workspace import SAMPLES, Source, Workspace, workspace
from thresholdlab.ui.workspace.intake import add_file


def ranked(lineup: Lineup) -> ModelComparison:
    limit = settings().get("max_fpr", 0.1)
    return remember(
        "ranked", (lineup, limit), lambda: compare_models(lineup.curves, lineup.plan, max_fpr=limit)
    )


def settings() -> Mapping[str, Any]:
    """What the visitor has picked for this data. It outlasts a reload, and returns on Undo."""
    return workspace().settings


def setter(name: str) -> Callable[[Any], None]:
    return lambda value: workspace().set(name, value)


def kept_widget(widget: Callable[..., Any], label: str, default: Any, **options: Any) -> Any:
    """A widget whose value is kept in `settings`, under its label."""
    value = settings().get(label, default)
    if "options" in options and value not in options["options"]:
        value = default
    bound(widget, label, value, setter(label), key=f"compare {label}", **options)
    return value


def menu(label: str, options: Sequence[Any], default: Any, width: int = 220, **more: Any) -> Any:
    return kept_widget(st.selectbox, label, default, options=options, width=width, **more)


def group_column(scores: Scores, label: str, guess: str | None) -> str | None:
    """A menu of the free columns, if there are any."""
    options = free_columns(scores, guess)
    return menu(label, options, guess or None, placeholder="Choose") if options else None


def set_roles(**roles: Any) -> None:
    """Change roles for every page. What cannot be read so is refused, unless it is a question."""
    space = workspace()
    source = space.source.setting(**roles)
    if source.problem and not isinstance(source.problem, AmbiguousInputError):
        raise source.problem
    space.open(source)


def tune_until(scores: Scores) -> None:
    """A field for the last date to tune on, if the data has dates."""

    def store(date: str) -> None:
        set_roles(tune_until=date.strip() or None)
        if (space := workspace()).choice.is_untouched:
            space.change(choice=space.choice.following(), is_step=False)

    if scores.has_dates:
        bound(
            st.text_input,
            "Tune up to",
            scores.roles.tune_until or "",
            store,
            key="compare tune until",
            placeholder="A date or a month",
            width=170,
            help="Every page then tunes on the rows up to this date, and reports on later ones.",
        )


def tabs(key: str, draw: Mapping[str, Callable[[], None]]) -> None:
    """Tabs of which only the open one runs. If it refuses the data, it says so in place."""
    kept = workspace().preferences
    places: list[Any] = []
    bound(
        lambda _label, **options: places.extend(st.tabs(list(draw), **options)),
        key,
        kept[key] if kept.get(key) in draw else next(iter(draw)),
        lambda title: kept.update({key: title}),
        key=" ".join([key, *draw]),  # Other tabs are another widget to Streamlit.
    )
    for tab, content in zip(places, draw.values(), strict=True):
        if tab.open:
            with tab:
                plainly(content)()


def conclude(sentences: Sequence[str]) -> None:
    """The result, and under it what qualifies it."""
    with st.container(gap="xsmall"):
        say(sentences[0], "lead")
        if sentences[1:]:
            say(" ".join(sentences[1:]))


def show(section: Section) -> None:
    conclude(section.sentences)
    for table in section.tables:
        results_table(table)


def show_details(label: str, section: Section) -> None:
    if (panel := details(label)).open:
        with panel:
            for table in section.details:
                results_table(table)


_EXAMPLE = SAMPLES["First names"]


def choose_models(space: Workspace) -> Lineup:
    scores, plan = space.scores, space.plan.without_zones()
    options = _score_columns(scores)

    def store(columns: list[str]) -> None:
        if columns:
            read_models(scores, columns)  # A column that cannot be used is refused under the menu.
        space.set("models", tuple(columns))

    chosen = [name for name in chosen_models(scores) if name in options]
    with st.container(gap="xsmall", width=340):
        bound(
            st.multiselect,
            "Models",
            chosen,
            store,
            key="models",
            options=options,
            max_selections=MOST_MODELS,
            placeholder="Choose score columns",
        )
    # The score in use leads, as a second cohort is decoded and recalibrated as the first model is.
    columns = sorted(chosen, key=lambda name: name != scores.roles.score)
    models = read_directed(scores, columns or usual_models(scores)[:1])
    return remember("lineup", (models, plan), lambda: Lineup(models, plan))


def chosen_models(scores: Scores) -> Sequence[str]:
    chosen = settings().get("models")
    return usual_models(scores) if chosen is None else chosen


def read_directed(scores: Scores, columns: list[str], name: str = "models") -> dict[str, Scores]:
    """The models, each in the direction that the visitor gave. The sidebar has the first's."""
    others = set(columns) - {scores.roles.score}
    given = {column: lower for column, lower in given_directions().items() if column in others}
    return remember(name, (scores, columns, given), lambda: read_models(scores, columns, given))


def directions_settled(scores: Scores, models: dict[str, Scores]) -> bool:
    """Whether every model's direction is known. If not, this asks."""

    def accept(model_direction: str) -> None:
        _direct(dict([read_direction(model_direction)]))

    try:
        ask_directions(models, settled=[str(scores.roles.score), *given_directions()])
    except AmbiguousInputError as question:
        ask(question, accept, key="direction")
        return False
    return True


def add_model() -> None:
    if (panel := st.popover("Add a model", key="add-model", on_change="rerun")).open:
        with panel:
            say("Its scores are matched to these rows by id. Your labels stay the truth.", "small")
            id = kept_widget(st.text_input, "Join on the column", "", placeholder="The shared ids")
            receive = partial(_add_model, id.strip() or None)
            uploader("Another model's file", receive, key="model-file")


def choose_directions(space: Workspace, lineup: Lineup) -> None:
    if others := [name for name in lineup.models if name != space.scores.roles.score]:
        with st.popover("Directions"):
            bound(
                st.multiselect,
                "Lower is positive for",
                [name for name in others if lineup.models[name].roles.lower_is_positive],
                lambda lower: _direct({name: name in lower for name in others}),
                key="lower-models",
                options=others,
                placeholder="None of them",
                help="For a model such as a credit score. The sidebar sets the score in use.",
            )


def worked_example(space: Workspace) -> None:
    if space.source.content is _EXAMPLE.content:
        return
    st.space("stretch")
    about = "A sample in which two models guess a first name's gender, over ten folds."
    if not space.source.is_own:
        st.button("Worked example", on_click=_open_example, help=about)
        return
    with st.popover("Worked example"):
        say(f"{about} It takes the place of {space.source.name}, which Undo brings back.", "small")
        st.button("Open the example", on_click=_open_example)


def show_caveats(space: Workspace, lineup: Lineup) -> None:
    scores = space.scores
    if space.plan.has_zones:
        notice("Decide has two thresholds. Models and segments are compared at one.")
    if scores.recalibration and scores.roles.score in lineup.models:
        notice(f"{scores.roles.score} is compared as the probabilities fitted on Calibration.")
    for warning in (*scores.table.conflicts, *lineup.notes(scores)):
        if warning not in space.news:
            notice(warning, "warning")


def given_directions() -> dict[str, bool]:
    """By model, whether the visitor has said that lower is positive."""
    return dict(settings().get("directions", {}))


def _direct(directions: Mapping[str, bool]) -> None:
    workspace().set("directions", {**given_directions(), **directions})


def _add_model(id: str | None, content: bytes, name: str) -> None:
    add_file(workspace(), Source(content, name), "model", id=id)


def _open_example() -> None:
    workspace().open(_EXAMPLE)
    workspace().preferences["compare"] = "Folds"


def _score_columns(scores: Scores) -> list[str]:
    roles = scores.roles
    taken = {roles.label, roles.weight, roles.count, roles.fold, roles.segment, roles.split}
    taken |= {*scores.decoding.columns}  # The other classes' scores are no rival models.
    free = [f.name for f in scores.table.data.schema if is_number(f.type) and f.name not in taken]
    return list(dict.fromkeys([*usual_models(scores), *scores.models, *free]))


_MANY_ROWS = 2_000_000


def models_tab(lineup: Lineup) -> None:
    if len(lineup.curves) < 2:
        reason = "Comparing models takes two or more score columns for the same rows."
        offer_sample(f"{reason} Pick another under “Models”, or use “Add a model”.", "First names")
        return
    found = ranked(lineup)
    a, b = _pair(found)
    with st.container():
        pair = _paired(lineup, found, a, b)
        show(models_section(found, pair) if pair else models_section(found))
    _charts(lineup, found)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _partial_limit(found.max_fpr)
        download_csv("The table of models", "models.csv", found.table, type="tertiary")


def _paired(lineup: Lineup, found: ModelComparison, a: str, b: str) -> PairedComparison | None:
    """Pairing takes most of the time, so with many rows the page is drawn without waiting."""
    key = lineup, a, b
    if len(lineup.scores) < _MANY_ROWS:
        return remember("pair", key, lambda: found.duel(a, b))
    label = "Testing whether the gap is more than noise"
    return in_background("slow pair", key, lambda _: found.duel(a, b), label=label, is_slow=True)


def _pair(found: ModelComparison) -> tuple[str, str]:
    names = list(found.standings)
    if len(names) == 2:
        return names[0], names[1]
    with st.container(horizontal=True):
        a = menu("Test", names, names[0])
        others = [name for name in names if name != a]
        return a, menu("Against", others, others[0])


def _partial_limit(limit: float) -> None:
    bound(
        st.number_input,
        "Partial AUC up to FPR, %",
        round(100 * limit, 10),
        lambda percent: workspace().set("max_fpr", percent / 100),
        key="max-fpr",
        min_value=0.001,
        max_value=100.0,
        step=1.0,
        format="%g",
        width=190,
        help="The area under the ROC curve's start. Standardised, random is 0.5 and perfect 1.",
    )


def _charts(lineup: Lineup, found: ModelComparison) -> None:
    stops: dict[str, Stops] = remember(
        "model stops", lineup, lambda: {n: stops_of(c, "linear") for n, c in lineup.curves.items()}
    )
    marks = {name: each.point.threshold for name, each in found.standings.items() if each.point}

    def draw_row(kinds: tuple[str, str], key: str, name: str) -> None:
        """Two trade-offs, and a metric against the threshold."""
        *places, last = st.columns(3)
        for place, kind in zip(places, kinds, strict=True):
            with place:
                points = partial(overlay_table, stops, *TRADE_OFFS[kind][1:])
                chart(overlay(stops, kind, marks), key=f"models-{kind}", table=points)
        with last:
            points = partial(overlay_table, stops, key)
            chart(overlay_metric(stops, key, marks), key=name, table=points)

    draw_row(("roc", "precision_recall"), lineup.plan.optimize, "models-goal")
    say("Markers show each model's own best threshold.", "small")
    if (panel := details("Gain, lift and other metrics")).open:
        with panel:
            key = menu("Metric", STANDARD_KEYS, "recall", format_func=lambda k: metric(k).label)
            draw_row(("gain", "lift"), key, "models-metric")


_TUNING = "Tuning the thresholds"


def folds_tab(space: Workspace, lineup: Lineup) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = group_column(lineup.scores, "Fold column", lineup.scores.roles.fold)
        kept = _kept_threshold(space, lineup) if column else {}
    if not column:
        offer_sample("This needs a column with each row's cross-validation fold.", "First names")
        return
    work = partial(lineup.by_fold, column, kept)
    if found := in_background("folds", (lineup, work.args), work, label=_TUNING):
        section = folds_section(found)
        show(section)
        tables = {name: each.table() for name, each in found.items()}
        chart(folds(found), key="folds", table=partial(stacked_tables, tables, "model"))
        show_details("Fold by fold", section)


def held_out_tab(space: Workspace, lineup: Lineup) -> None:
    scores = space.scores
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not space.cohort:
            _split_menus(scores)
            tune_until(scores)
        kept = _kept_threshold(space, lineup) if scores.held_out else {}
        _second_file(space)
    if scores.held_out is None:
        notice(
            "This needs rows to report on: a part such as 'test', the rows after a date, or a "
            "second file with the same columns."
        )
        st.button(
            "Try the card fraud sample, tuned up to September",
            on_click=lambda: workspace().open(SAMPLES["Card fraud"].setting(tune_until="2026-09")),
        )
        return
    if left_out := scores.held_out.describe_left_out():
        notice(f"{scores.held_out.part_name}: {left_out}", "warning")
    work = partial(lineup.held_out, scores, kept)
    if found := in_background("held out", (lineup, work.args), work, label=_TUNING):
        show(held_out_section(found))


def _kept_threshold(space: Workspace, lineup: Lineup) -> dict[str, float]:
    """The threshold that the pages share, by its model, if it is to be checked and not tuned."""
    name = str(space.scores.roles.score)
    if name not in lineup.models:
        return {}
    threshold = space.bars.flag
    is_kept = kept_widget(
        st.segmented_control,
        "Threshold to check",
        space.choice.setting == "hand" or space.plan.has_zones,
        options={False: "Tune it", True: f"Keep {threshold_text(threshold)}"},
        help="Keep the threshold that you set for the score in use. Other models are still tuned.",
    )
    return {name: threshold} if is_kept else {}


def _split_menus(scores: Scores) -> None:
    """They set the roles, so that every page divides the rows alike."""
    roles = scores.roles

    def role_menu(
        label: str, value: str | None, options: list[str], store: Callable[[str], None]
    ) -> None:
        options = list(dict.fromkeys([*options, *filter(None, [value])]))
        key = f"compare {label}"
        bound(st.selectbox, label, value or None, store, key=key, options=options, width=170)

    afresh = partial(set_roles, tune_on=None, report_on=None)
    if columns := free_columns(scores, roles.split):
        role_menu("Split column", roles.split, columns, lambda column: afresh(split=column))
    if column := roles.split:
        parts = remember("split parts", scores, lambda: filled(scores.whole.groups(column)[1]))
        others = [part for part in parts if part != roles.tune_on]
        role_menu("Tune on", roles.tune_on, parts, lambda part: afresh(tune_on=part))
        role_menu("Report on", roles.report_on, others, lambda part: set_roles(report_on=part))


def _second_file(space: Workspace) -> None:
    def keep(content: bytes, name: str) -> None:
        add_file(workspace(), Source(content, name), "cohort")

    if space.cohort:
        st.button("Drop the second file", on_click=lambda: workspace().change(cohort=None))
        return
    with st.popover("Use a second file"):
        say("The threshold is tuned on the loaded data and scored on this file.", "small")
        uploader("Second file", keep, key="second-file")


_SUITED = "To suit the dates"


def time_tab(space: Workspace) -> None:
    scores = space.scores
    try:
        scores.times  # noqa: B018
    except AmbiguousInputError as question:
        return ask(question, set_roles, key="time")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        every = menu("Period", [_SUITED, *UNITS], _SUITED, 190, format_func=str.capitalize)
        tune_until(scores)
    subject = scores, space.plan, None if every == _SUITED else every
    panels = remember("period panels", subject, lambda: PeriodPanels(history_of(*subject)))
    history, threshold = panels.history, space.bars.flag
    found = panels.results(threshold)

    conclude(history_sentences(found))
    shown, view = (
        space.solver.shown(space.choice, space.focus, with_answer=False),
        panels.view(space.scale_for(space.curve)),
    )
    board(space.curve, shown, PerThreshold(threshold), view, handler(space.focus), key="periods")
    work = partial(retuned_thresholds, history)
    if retuned := in_background("retuning", history, work, label="Tuning again on the past"):
        found = with_retuning(found, history, retuned)
    if remarks := [*retuning_sentences(found), *caveats(found)]:
        say(" ".join(remarks))
    counted_on = f" The counts are of {scores.part_name}." if scores.part_name else ""
    say(
        "Bars are 95% intervals, which are approximate and fainter while you drag. A hollow dot "
        f"is a partial period.{counted_on}",
        "small",
    )
    show_details("Period by period", periods_section(found))
    download_csv("Download the periods", "periods.csv", found.table)


def segments_tab(space: Workspace, lineup: Lineup) -> None:
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        column = group_column(space.scores, "Segment column", space.scores.roles.segment)
    if not column:
        offer_sample("This needs a column of groups, such as regions or channels.", "Card fraud")
        return
    plan = lineup.plan
    keys = list(dict.fromkeys([plan.optimize, *space.curve.words.gaps, *space.curve.words.rates]))
    with controls:
        key = menu("Chart", keys, keys[0], format_func=lambda key: metric(key).label, width=160)
        scores, curve, threshold = _rule(space, lineup)
    with st.spinner("Working through the segments"):
        found = remember(
            "segments",
            (curve, column, threshold, plan),
            lambda: by_segment(curve, scores.groups(column), threshold, plan),
        )
    section = segments_section(found)
    conclude(section.sentences)
    chart(segments(found, key), key="segments", table=found.table)
    if scaled := setting(plan.prevalence, plan.volume):
        say(f"{scaled}each class is scaled alike in every segment.", "small")
    results_table(section.tables[0])
    say(
        "Brackets hold 95% intervals. A segment's own best threshold is tuned on its own rows, "
        "so its result is optimistic, most of all in a small segment.",
        "small",
    )


def _rule(space: Workspace, lineup: Lineup) -> tuple[Scores, Curve, float]:
    """The score in use at the threshold that the pages share, or another model at its best."""
    names = list(dict.fromkeys([str(space.scores.roles.score), *lineup.curves]))
    name = menu("Segments of", names, names[0]) if len(names) > 1 else names[0]
    if name == names[0]:
        label, hint = "Go to the best threshold", "This moves it on every page."
        is_best = space.choice.setting == "each"
        st.button(label, on_click=space.follow_plan, disabled=is_best, help=hint)
        return space.scores, space.curve, space.bars.flag
    standing = ranked(lineup).standings[name]
    if standing.point is None:
        raise InputError(standing.problem)
    return lineup.models[name], lineup.curves[name], standing.point.threshold


_SHOWN = 1000


def flips_tab(space: Workspace, lineup: Lineup) -> None:
    names, scores = list(lineup.curves), lineup.scores
    with st.container(horizontal=True, vertical_alignment="top"):
        a = menu("First model", names, names[min(1, len(names) - 1)])
        place = st.container(width=170)
        b = menu("Second model", names, names[0])
        second = _threshold(lineup, "Second threshold", b, _best(lineup, b))
    # One model is set against itself at the shared threshold, and two each at their best.
    is_shared = a == b == space.scores.roles.score
    usual = space.bars.flag if is_shared else _best(lineup, a)
    with place:
        first = _threshold(lineup, "First threshold", a, usual)
    rules = lineup.curves[a], first, lineup.curves[b], second
    found = remember("flips", rules, lambda: flips(*rules))
    conclude(flip_sentences(found, scores))
    if not len(found.rows):
        return
    st.dataframe(lineup.flipped_rows(found, _SHOWN), alt="The rows whose decision flips")
    with st.container(horizontal=True, vertical_alignment="center"):
        download_csv("All of them as CSV", "flips.csv", lambda: lineup.flipped_rows(found))
        if len(found.rows) > _SHOWN:
            say(f"The first {_SHOWN:,} are listed.", "small")


def _best(lineup: Lineup, name: str) -> float | None:
    point = ranked(lineup).standings[name].point
    return point.threshold if point else None


def _threshold(lineup: Lineup, label: str, model: str, usual: float | None) -> float | None:
    key = f"{label} {model}"

    def store(typed: str) -> None:
        workspace().set(key, (read_threshold(typed),) if typed.strip() else ())

    threshold = lineup.curves[model].at(*settings().get(key) or (usual,)).threshold
    with st.container(width=170, gap="xsmall"):
        bound(st.text_input, label, threshold_text(threshold), store, key=label)
    return threshold
