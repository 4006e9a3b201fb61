"""Between what is on screen and a decision record, in both directions."""

from __future__ import annotations

from dataclasses import replace

import streamlit as st

from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.core.text import counted, quoted
from thresholdlab.decision.check import check
from thresholdlab.decision.decide import decide, with_outlook
from thresholdlab.decision.record import Record, title_of
from thresholdlab.decision.results import is_made_on
from thresholdlab.io.scores import Cases
from thresholdlab.report import check as check_report, summary
from thresholdlab.report.summary import broken_constraints
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.widgets import notice, remarks, results_table, say
from thresholdlab.ui.wording import CONTROLS, for_page
from thresholdlab.ui.workspace import SAMPLES, Source, Workspace, workspace
from thresholdlab.ui.workspace.intake import adopt, as_on_show, as_recorded, restore


def answer_record(space: Workspace) -> Record:
    """The outline of what the plan picks. Its estimate for new rows joins it when ready."""
    study, answer = space.study, space.answer
    if answer.problem or (points := answer.points) is None:
        raise GoalNotMetError(answer.problem)
    record = remember("answer record", answer, lambda: study.outline(points, by_hand=False))
    estimated = in_background(
        "resamples",
        answer,
        lambda progress: with_outlook(record, study, points, progress=progress),
        label="Repeating the choice on resamples",
        is_slow=len(study.cases) * len(study.curves) > 20_000 or not study.plan.is_exact,
    )
    return estimated or record


def goal_problem(space: Workspace) -> str:
    """Why the plan, which was to place the thresholds, could not."""
    return space.answer.problem if space.choice.setting in ("each", "shared") else ""


def is_at_answer(space: Workspace) -> bool:
    return space.choice.setting == "each" and not goal_problem(space)


def current_record(space: Workspace) -> Record:
    """The outline of where the bars stand, which says truly how they came to stand there."""
    if is_at_answer(space):
        return answer_record(space)
    study, points, choice = space.study, space.points, space.choice
    problem = goal_problem(space)

    def make() -> Record:
        if choice.is_untouched and not study.curves.are_probabilities:
            # Such scores have no 0.5, so their bars open at the best F1.
            opening = replace(
                study.plan.without_zones(), optimize="f1", require=(), confidence=None
            )
            best = replace(study, plan=replace(opening, method="exact"))
            return best.outline(points, by_hand=False)
        record = study.outline(points, by_hand=True)
        if problem:
            return replace(record, out_of_reach=True, notes=(str(problem), *record.notes))
        if earlier := choice.record:
            return with_origin(record, earlier)
        return replace(record, basis="shared") if choice.setting == "shared" else record

    key = study.curves, study.plan, points.by_part, points.placement.shared, choice.setting
    return remember("record", (*key, choice.record), make)


def with_origin(record: Record, earlier: Record) -> Record:
    """A record of an earlier one's thresholds, on the same rows or on others."""
    record = replace(record, out_of_reach=earlier.out_of_reach)
    if not record.has_same_results(earlier):
        return replace(record, origin=earlier.as_origin)
    notes = tuple(dict.fromkeys([*earlier.notes * bool(earlier.basis), *record.notes]))
    return replace(
        record, by_hand=earlier.by_hand, basis=earlier.basis, origin=earlier.origin, notes=notes
    )


def record_remarks(record: Record, *, besides: str = "", lead: str = "") -> None:
    """The small print, with each note on a line of its own.

    A constraint that failed on held-out rows is a warning. How the data was read is left out, as
    it stands at the top of the page.
    """
    broken = broken_constraints(record)
    for sentence in broken:
        notice(sentence, "warning")
    skipped = (*broken, *record.notes, besides, "")
    remarks(each for each in (lead, *summary.remarks(record)) if each not in skipped)
    for note in record.notes:
        if note not in workspace().cases.notes:
            say(note, "small")


def record_to_export(space: Workspace) -> Record:
    """Draw any opened record against the data, and return it or else `current_record`."""
    if not (record := space.record):
        return current_record(space)
    with st.container(border=True, gap="xsmall", key="opened-record"):
        _opened(space, record)
    return record


def _opened(space: Workspace, record: Record) -> None:
    target = space.cohort or space.source
    read = remember("as recorded", (record, target), lambda: _reading(record, target))
    size = counted(record.data.cases, "row")
    say(f"This record was made on {size} of {record.data.title}.", "lead")
    doubt = read and remember("scale", (record, read), lambda: _other_scale(record, read))
    if read is not None:
        say(_differences(record, read.cases))
        if doubt:
            notice(doubt, "error")
        _recorded_against_now(record, read.cases)
    else:
        labels = record.rule.reading.get("labels")
        files = f"{record.data.name}, and then its labels, {labels}," if labels else "that file"
        say(f"It holds no rows. Upload {files} to carry on from it, or other data to test it on.")
        if target.is_own and (
            reason := remember("unfit", (record, target), lambda: _unfit(record, target))
        ):
            notice(f"{target.name} does not fit it. {reason}", "warning")
    with st.container(horizontal=True, gap="xsmall"):
        if read is not None and st.button(
            CONTROLS["any_scale"] if doubt else "Apply it to this data"
        ):
            try:
                adopt(space, record, read)
                st.rerun()
            except InputError as error:
                notice(error, "error")
        if not space.source.problem and st.button(
            "Match its volume",
            help="For a new model: set thresholds on the scores on show that flag the same share.",
        ):
            try:
                adopt(space, decide(space.cases, match=record), space.source)
                st.rerun()
            except InputError as error:
                notice(error, "error")
        for name, sample in SAMPLES.items():
            if sample.name == record.data.name and sample.content is not space.source.content:
                label = f"Open the {name.lower()} sample"
                st.button(label, on_click=_open_on, args=(space, record, sample))
        st.button("Close the record", on_click=space.dismiss, args=("record",), type="tertiary")


def _reading(record: Record, source: Source) -> Source | None:
    """With the record's roles or else those on show, unless that would test it on a mere sample."""
    found = as_recorded(record, source)
    return found if found or "sample" in source.link else as_on_show(record, source)


def _other_scale(record: Record, source: Source) -> str:
    try:
        if source.label_scores:
            record.rule.require_scale(source.table)
        else:
            record.rule.with_roles(**vars(source.scores.roles)).require_scale(source.scores.table)
    except InputError as error:
        return for_page(error)
    return ""


def _unfit(record: Record, source: Source) -> str:
    try:
        check(record, source.table)
    except InputError as error:
        return for_page(error)
    return ""


def _open_on(space: Workspace, record: Record, sample: Source) -> None:
    if not restore(space, record, sample):
        space.open(sample)


def _differences(record: Record, cases: Cases) -> str:
    if is_made_on(record, cases):
        return "Those are the rows on show."
    cases, rule = cases.held_out or cases, record.rule
    positives, negatives = cases.class_sizes
    noun = rule.words.positives.removesuffix("s")
    text = (
        f"Those had {counted(record.data.positives, noun)}. These are other rows or scores: "
        f"{counted(positives + negatives, 'row')} of {title_of(cases.name, cases.part_name)}, with "
        f"{counted(positives, noun)}."
    )
    pairs = [(cases.roles.score, rule.columns.score), (cases.roles.label, rule.columns.label)]
    pairs += [(whole.positive, rule.positive)] if (whole := cases.curves.whole) else []
    if renamed := [
        f"{quoted(now)} for {quoted(then)}" for now, then in pairs if now and now != then
    ]:
        text += f" The roles on show stand in for the record's: {', '.join(renamed)}."
    return text


def _recorded_against_now(record: Record, scores: Cases) -> None:
    try:
        result = remember("check", (record, scores), lambda: check(record, scores))
    except InputError as error:
        notice(error, "error")
        return
    say(" ".join(check_report.opening(result)))
    results_table(check_report.table(result))
    *findings, conclusion = check_report.findings(result)
    for finding in findings:
        say(finding, "small")
    notice(conclusion, "info" if result.passed else "warning")
