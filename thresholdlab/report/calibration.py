"""Calibration as sections of plain text, for the terminal and the page."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from thresholdlab.core.calibration.recalibration import FOLDS
from thresholdlab.core.calibration.reliability import (
    Calibration,
    not_probabilities,
    round_thresholds,
    useful_ranges,
)
from thresholdlab.core.curve.vocabulary import noun
from thresholdlab.core.numbers import number, span
from thresholdlab.decision.calibration import AS_GIVEN, CalibrationStudy
from thresholdlab.report.text import Section, TextTable

if TYPE_CHECKING:
    import pandas as pd

METHOD_NAMES = {"platt": "Platt", "isotonic": "Isotonic"}
NAMES = {AS_GIVEN: "As given"} | METHOD_NAMES
_LARGE_FACTOR = 1.5


def calibration_section(
    study: CalibrationStudy, harm: float, method: str | None, why_not: str = ""
) -> Section:
    """Reliability, recalibration and net benefit as one. `why_not` stands in for missing fits."""
    given = reliability_section(study)
    after = Section({}, [why_not]) if why_not else recalibration_section(study)
    benefits = study.net_benefits(None, harm, method)
    benefit, first = benefit_section(study, benefits, harm), next(iter(benefits))
    data = {
        "model": study.scores.roles.score,
        "given": given.data,
        "recalibrated": after.data,
        "net_benefit": benefit.data[first],
        "net_benefit_of": first,
        "recalibrated_net_benefit": {m: benefit.data[m] for m in benefits if m != AS_GIVEN},
    }
    return Section(
        data,
        [*given.sentences, *after.sentences, *benefit.sentences],
        [*given.details, *(after.tables or given.tables), *benefit.tables],
    )


def reliability_section(study: CalibrationStudy) -> Section:
    curve, found = study.curve, study.given
    if found is None:
        return Section(None, [not_probabilities(curve)])
    error = number(found.calibration_error, "percent").replace("%", " points")
    verdict = "is more than noise" if found.is_off else "could be noise"
    sentences = [f"The scores miss the observed rate by {error} on average, which {verdict}."]
    if found.is_off_on_average and found.predicted:
        ratio = found.observed / found.predicted
        if (factor := max(ratio, 1 / ratio)) >= _LARGE_FACTOR:
            way = "low" if ratio > 1 else "high"
            sentences.insert(0, f"The scores are about {factor:,.1f} times too {way} on average.")
    if found.is_off:
        worst = found.worst_bin
        sentences.append(
            f"Of the cases given about {_percent(worst.predicted)}, {_percent(worst.observed)} "
            f"are {noun(curve.positive)}."
        )
    sentences.append(
        f"In all, they predict {_percent(found.predicted)} {noun(curve.positive)}, and "
        f"{_percent(found.observed)} are{' at the prevalence in use' if curve.prevalence else ''}."
    )
    if curve.lower_is_positive:
        sentences.append("As lower means positive, the probability is one less the score.")
    if curve.positives.unscored or curve.negatives.unscored:
        sentences.append("This is of the cases that have a score.")
    if found.certain_and_wrong:
        sentences.append(
            f"Cases given a probability of 0 for their true class: {found.certain_and_wrong:,}. "
            "Each counts as a log loss of 36, not as infinite."
        )
    measures = [
        ["Lower is better", "These scores", f"Always saying {_percent(found.observed)}"],
        ["Brier score", _loss(found.brier), _loss(found.baseline_brier)],
        ["Log loss", _loss(found.log_loss), _loss(found.baseline_log_loss)],
        ["Calibration error", _percent(found.calibration_error), "0%"],
    ]
    return Section(found, sentences, [measures], [_bins_table(found)])


def _bins_table(found: Calibration) -> TextTable:
    table = [["Scores", "Cases", "Predicted", "Observed", "95% interval"]]
    for each in found.bins:
        rates = _percent(each.predicted), _percent(each.observed)
        ends = span(each.interval.low, each.interval.high, "percent")
        table.append([f"{each.start:.4g} to {each.end:.4g}", number(each.cases), *rates, ends])
    return table


def recalibration_section(study: CalibrationStudy) -> Section:
    given, judged = study.given, study.recalibrated
    name, after = METHOD_NAMES[study.best_method], judged[study.best_method]
    brier = _loss(after.brier)
    if given is None:
        lead = f"{name} recalibration gives probabilities with a Brier score of {brier}."
    elif study.gains_in("brier") or study.gains_in("log_loss"):
        change = f"the Brier score from {_loss(given.brier)} to {brier}"
        if not study.gains_in("brier"):
            change = f"the log loss from {_loss(given.log_loss)} to {_loss(after.log_loss)}"
        lead = (
            f"{name} recalibration lowers {change}; the calibration error goes from "
            f"{_percent(given.calibration_error)} to {_percent(after.calibration_error)}."
        )
    else:
        lead = (
            f"Recalibration gains little or nothing: the Brier score is {_loss(given.brier)} as "
            f"given, and {brier} with the {name} fit."
        )
    how = f"Judged out of fold: each of {FOLDS} folds is scored by a fit to the others."
    rows = ({AS_GIVEN: given} if given else {}) | judged
    table = [["Lower is better", "Brier score", "Log loss", "Calibration error"]] + [
        [NAMES[kind], _loss(each.brier), _loss(each.log_loss), _percent(each.calibration_error)]
        for kind, each in rows.items()
    ]
    data = {m: vars(judged[m]) | {"formula": study.formula(m)} for m in study.fits}
    return Section(data, [lead, how], [table])


def benefit_section(
    study: CalibrationStudy, drawn: Mapping[str, pd.DataFrame], harm: float
) -> Section:
    """Where each curve from `net_benefits` is useful, and their values at round thresholds."""
    verb = policy_verb(study)
    sentences = [_benefit_sentence(table, kind, verb) for kind, table in drawn.items()]
    method = next((kind for kind in drawn if kind != AS_GIVEN), None)
    found = study.net_benefits(round_thresholds(study.curve), harm, method)
    table = benefit_table({line_name(kind): each for kind, each in found.items()}, verb)
    return Section(
        {kind: each.to_dict("records") for kind, each in drawn.items()}, sentences, [table]
    )


def benefit_table(found: Mapping[str, pd.DataFrame], verb: str) -> TextTable:
    """Several curves' net benefit at the same thresholds, beside acting on all and on none."""
    plain = next(iter(found.values()))
    columns = {name: table["net_benefit"] for name, table in found.items()}
    columns |= {f"{verb} {whom}": plain[f"treat_{whom}"] for whom in ("all", "none")}
    decimals = 4 if plain["threshold"].min() >= 0.002 else 6
    return [["Net benefit, acting from", *columns]] + [
        [f"{100 * threshold:g}%", *(f"{value:z.{decimals}f}" for value in values)]
        for threshold, *values in zip(plain["threshold"], *columns.values(), strict=True)
    ]


def line_name(kind: str) -> str:
    return NAMES[kind] + ("" if kind == AS_GIVEN else ", out of fold")


def policy_verb(study: CalibrationStudy) -> str:
    """What is done to the cases that reach the threshold."""
    return study.curve.words.treat.capitalize()


def _benefit_sentence(table: pd.DataFrame, kind: str, verb: str) -> str:
    policies = f"both {verb}ing all and {verb}ing none".lower()
    what = "the scores as given"
    if kind != AS_GIVEN:
        what = f"the scores after {NAMES[kind]} recalibration (out of fold)"
    if not (ranges := useful_ranges(table)):
        return f"At no threshold shown do {what} beat {policies}."
    low, high = (f"{100 * end:.3g}%" for end in (ranges[0].low, ranges[0].high))
    where = f"at {low}" if low == high else f"at thresholds from {low} to {high}"
    others = ", and at some others" if ranges[1:] else ""
    return f"Acting on {what} beats {policies} {where}{others}."


def _percent(value: float) -> str:
    return number(round(value, 7), "percent")


def _loss(value: float) -> str:
    return f"{value:z#.3g}"
