"""Between what is on screen and a decision record, in both directions."""

from __future__ import annotations

from dataclasses import replace

import streamlit as st

from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.core.text import counted, quoted
from thresholdlab.decision.checking.check import check
from thresholdlab.decision.decide import record_of, resample_scores
from thresholdlab.decision.record import Record, title_of
from thresholdlab.io.label_scores import LabelScores
from thresholdlab.io.scores import Scores
from thresholdlab.report import check as check_report, summary
from thresholdlab.report.parts import broken_constraints
from thresholdlab.ui.joint import state as joint_state
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.widgets import notice, remarks, results_table, say
from thresholdlab.ui.wording import CONTROLS, for_page
from thresholdlab.ui.workspace import SAMPLES, Source, Workspace, workspace
from thresholdlab.ui.workspace.restore import adopt, as_on_show, as_recorded, digest_of, restore


def answer_record(space: Workspace) -> Record:
    """The record of what the plan picks. Its estimate for new rows joins it when ready."""
    scores, curve, plan = space.scores, space.curve, space.choice.plan
    answer = space.choice.answer(curve)
    resampled = in_background(
        "resamples",
        answer,
        lambda progress: resample_scores(scores, plan, progress=progress),
        label="Repeating the choice on resamples",
        is_slow=len(scores) > 20_000 or not plan.is_exact,
    )
    points = answer.points
    if points is None:
        raise GoalNotMetError(answer.problem)
    return remember(
        "answer record",
        (answer, resampled),
        lambda: record_of(scores, curve, plan, points, resampled, by_hand=False),
    )


def goal_problem(space: Workspace) -> str:
    """Why the plan, which was to place the threshold, could not."""
    choice = space.choice
    return choice.answer(space.curve).problem if choice.origin == "plan" else ""


def is_at_answer(space: Workspace) -> bool:
    return space.choice.origin == "plan" and not goal_problem(space)


def current_record(space: Workspace) -> Record:
    """The record of where the bars stand."""
    if is_at_answer(space):
        return answer_record(space)
    curve, choice = space.curve, space.choice
    points = choice.thresholds(curve).map(curve.at)
    record = record_of(space.scores, curve, choice.plan, points, by_hand=True)
    if problem := goal_problem(space):
        return replace(record, out_of_reach=True, notes=(str(problem), *record.notes))
    return record


def record_remarks(record: Record) -> None:
    """The small print, with each note on a line of its own.

    A constraint that failed on held-out rows is a warning. How the data was read is left out, as
    it stands at the top of the page.
    """
    broken = broken_constraints(record)
    for sentence in broken:
        notice(sentence, "warning")
    remarks(each for each in summary.remarks(record) if each not in (*broken, *record.notes))
    for note in record.notes:
        if note not in workspace().cases.notes:
            say(note, "small")


def record_to_export(space: Workspace) -> Record | None:
    """Draw any opened record against the data, and return the record that downloads are made of.

    That is None while it is being made.
    """
    if not (record := space.record):
        if joint := space.joint:
            if joint.origin == "start" and joint.picked is None:
                joint.follow_plan()
            return joint_state.current_record(space, joint)
        if space.choice.origin == "start" and space.choice.placed is None:
            space.choice.follow_plan()  # nobody has seen a threshold yet, so none was "set"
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
    with st.container(horizontal=True, gap="xsmall"):
        if read is not None and st.button(
            CONTROLS["any_scale"] if doubt else "Apply it to this data"
        ):
            try:
                adopt(space, record, read)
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


def _open_on(space: Workspace, record: Record, sample: Source) -> None:
    if not restore(space, record, sample):
        space.open(sample)


def _differences(record: Record, scores: Scores | LabelScores) -> str:
    if digest_of(record, scores) == record.data.digest:
        return "Those are the rows on show."
    scores = scores.held_out or scores
    if isinstance(scores, LabelScores):
        rows = counted(len(scores), "row")
        return (
            f"These are other rows or scores: {rows} of {title_of(scores.name, scores.part_name)}."
        )
    rule, curve, roles = record.rule, scores.curve, scores.roles
    title = title_of(scores.name, scores.part_name)
    text = (
        f"Those had {counted(record.data.positives, 'positive')}. These are other rows or scores: "
        f"{counted(curve.positives.size + curve.negatives.size, 'row')} of {title}, with "
        f"{counted(curve.positives.size, 'positive')}."
    )
    pairs = [
        (roles.score, rule.columns.score),
        (roles.label, rule.columns.label),
        (scores.positive, rule.positive),
    ]
    if renamed := [f"{quoted(now)} for {quoted(then)}" for now, then in pairs if now != then]:
        text += f" The roles on show stand in for the record's: {', '.join(renamed)}."
    return text


def _recorded_against_now(record: Record, scores: Scores | LabelScores) -> None:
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
