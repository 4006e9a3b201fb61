"""For a paper: the table of markers by cohort, and the metrics that a report leads with."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from thresholdlab.core.curve.curve import Curve
from thresholdlab.core.curve.metrics import metric
from thresholdlab.core.curve.parts import Thresholds
from thresholdlab.core.curve.vocabulary import setting
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import threshold_text
from thresholdlab.core.selection.goals import GoalNotMetError
from thresholdlab.core.text import CLINICAL_KEYS, is_clinical
from thresholdlab.decision.compare import read_models, usual_models
from thresholdlab.decision.decide import decide
from thresholdlab.decision.record import Record, RecordSource, Result, read_record
from thresholdlab.io.guess.verify import is_below_chance
from thresholdlab.io.scores import Scores
from thresholdlab.report import summary
from thresholdlab.report.summary import cohort_name
from thresholdlab.report.text import TEMPLATES, TextTable, shown, shown_span

_LEADING = 8
_DIAGNOSTIC = (*CLINICAL_KEYS, "youden", "accuracy")
_DIAGNOSTIC_GOALS = {"youden", "specificity", "npv", "lr_plus", "lr_minus", "closest_topleft"}
_OPERATIONAL = ("recall", "precision", "fpr", "flagged", "f1", "npv", "specificity", "mcc")
_RULE_OUT, _RULE_IN = ("recall", "specificity", "npv", "lr_minus"), (*CLINICAL_KEYS[:3], "lr_plus")


@dataclass(frozen=True)
class MarkerTable:
    """Estimates with their 95% intervals. As text it is separated by tabs."""

    rows: TextTable
    """The header first."""
    notes: tuple[str, ...]

    @property
    def html(self) -> str:
        """A page that a word processor opens as a table."""
        return TEMPLATES.get_template("markers.html").render(markers=self)

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return "\n".join(["\t".join(row) for row in self.rows] + list(self.notes))


def marker_table(*records: RecordSource) -> MarkerTable:
    """Tabulate markers by cohort, as "estimate (95% CI)".

    Parameters
    ----------
    *records : Record or path
        A decision for each marker, which is named after its score column. Its tuning rows and any
        held-out rows are a cohort each. For a further cohort, add `check(record, data).now`.

    Returns
    -------
    MarkerTable
        Its `rows` of text, and `html` for a word processor. A notebook shows it as a table.

    Examples
    --------
    >>> from thresholdlab import decide
    >>> record = decide({"label": [0, 0, 1, 1] * 5, "score": [0.1, 0.4, 0.35, 0.8] * 5})
    >>> marker_table(record).rows[3]
    ['', 'Recall', '100% (69.2% to 100%)']
    """
    opened = list(map(read_record, records))
    if any(not is_marker(each) for each in opened):
        raise InputError("The table is for markers of two classes, with the same cut-offs for all.")
    # By marker and cut-off, then by measure, then by cohort.
    blocks: dict[str, dict[str, dict[str, str]]] = {}
    cohorts: dict[str, None] = {}
    for record in opened:
        block = blocks.setdefault(_marker(record), {})
        for result in filter(None, (record, record.held_out)):
            cohort = cohort_name(result.data.name, result.data.part)
            cohorts[cohort] = None
            for measure, cell in _cells(record, result).items():
                if block.setdefault(measure, {}).setdefault(cohort, cell) != cell:
                    raise InputError(f"Two cohorts are called {cohort}. Rename one of the files.")
    rows = [["Marker", "Estimate (95% CI)", *cohorts]]
    for marker, block in blocks.items():
        for place, (measure, cells) in enumerate(block.items()):
            rows.append([marker * (place == 0), measure, *(cells.get(c, "") for c in cohorts)])
    return MarkerTable(rows, tuple(dict.fromkeys(n for each in opened for n in _footnotes(each))))


def is_marker(record: Record) -> bool:
    """Whether it is of two classes, with the same cut-offs for all the rows."""
    return not (record.parts or record.rule.saving) and "roc" in record.rule.words.charts


@dataclass(frozen=True)
class Markers:
    """A record's marker and others of the same rows, each with its scores and its cut-offs."""

    found: list[tuple[Record, Scores]]
    skipped: tuple[str, ...]

    @classmethod
    def of(
        cls,
        record: Record,
        scores: Scores,
        cut_offs: Mapping[str, float | None] | None = None,
        directions: Mapping[str, bool] | None = None,
    ) -> Markers:
        """`cut_offs` names the others, by default all. One that has none gets the plan's pick."""
        found, skipped = [(record, scores)], []
        usual = dict.fromkeys(usual_models(scores))
        for column, cut in (usual if cut_offs is None else cut_offs).items():
            # In a later cohort, a marker that is tuned there would have an unfair lead.
            if column == scores.roles.score or (record.origin and cut is None):
                continue
            try:
                (model,) = read_models(scores, [column], directions).values()
                if column not in (directions or ()) and is_below_chance(model.curve):
                    raise InputError("It seems to run the other way, so give its direction.")
                found.append((decide(model, record.plan, threshold=cut, n_resamples=0), model))
            except (InputError, GoalNotMetError) as error:
                skipped.append(f"“{column}” is left out. {error}")
        return cls(found, tuple(skipped))

    @property
    def table(self) -> MarkerTable:
        table = marker_table(*(record for record, _ in self.found))
        return MarkerTable(table.rows, (*table.notes, *self.skipped))

    @property
    def curves(self) -> dict[str, tuple[Curve, Thresholds]]:
        """Each marker in each cohort, by name."""
        return {
            f"{record.rule.columns.score}"
            + f", {cohort_name(rows.name, rows.part_name)}" * bool(scores.held_out): (
                rows.curve,
                record.rule.thresholds,
            )
            for record, scores in self.found
            for rows in filter(None, (scores, scores.held_out))
        }


def leading_and_rest(record: Record) -> tuple[TextTable, TextTable]:
    """All the results in two tables: about eight metrics that fit the goal, and the others."""
    header, *rows = summary.results(record, everything=True)
    found = summary.key_results(record, everything=True)
    cuts = [(cut is record, key) for cut, key, _ in found]
    wanted = [each for each in _leading(record) if each in cuts]
    wanted = wanted if len(cuts) > _LEADING else cuts
    rest = [row for row, cut in zip(rows, cuts, strict=True) if cut not in wanted]
    return [header, *(rows[cuts.index(cut)] for cut in wanted)], [header, *rest] if rest else []


def _leading(record: Record) -> list[tuple[bool, str]]:
    """Each metric's key, after whether it is of the threshold that flags."""
    plan = record.plan
    bounded = [(action == "flag", each.metric.key) for action, each in plan.targets]
    if record.review:
        wanted = [*((False, key) for key in _RULE_OUT), *((True, key) for key in _RULE_IN)]
        return sorted(dict.fromkeys([*bounded, *wanted]), key=lambda each: each[0])
    stated = list(dict.fromkeys([plan.optimize, *(key for _, key in bounded)]))
    is_diagnostic = is_clinical() or _DIAGNOSTIC_GOALS.intersection(stated)
    keys = list(dict.fromkeys([*stated, *(_DIAGNOSTIC if is_diagnostic else _OPERATIONAL)]))
    return [(True, key) for key in keys[: max(_LEADING, len(stated))]]


def _marker(record: Record) -> str:
    rule = record.rule
    sign = "≤" if rule.lower_is_positive else "≥"
    names = summary.cut_names(record.plan)
    cuts = ", ".join(
        f"{sign} {threshold_text(cut)}" + f" ({names[action]})" * bool(record.review)
        for action, cut in rule.thresholds.items()
    )
    return f"{rule.columns.score}{' (recalibrated)' * bool(rule.recalibration)} {cuts}"


def _cells(record: Record, result: Result) -> dict[str, str]:
    data, auc = result.data, shown_span(result.auc_interval, "score")
    cells = {
        "Cases (positive)": f"{data.cases:,} ({data.positives:,})",
        "AUC": f"{shown(result.auc, 'score')} ({auc})",
    }
    if data.subjects:
        cells = {"Subjects": f"{data.subjects:,}"} | cells
    if record.review:
        wanted = _leading(record)
        found = summary.key_results(record, result, everything=True)
        found = [(cut, key, suffix) for cut, key, suffix in found if (cut is result, key) in wanted]
    else:
        found = [(result, key, "") for key in CLINICAL_KEYS if key in result.metrics]
    return cells | {metric(key).label + end: summary.estimate(cut, key) for cut, key, end in found}


def _footnotes(record: Record) -> Iterable[str]:
    where, origin = str(record.origin or record.data.title), record.origin or record
    if origin.basis or record.out_of_reach:
        yield f"For “{record.rule.columns.score}”: {record.provenance}"
    elif origin.by_hand:
        yield f"The cut-off for “{record.rule.columns.score}” was set by hand, not searched for."
    else:
        yield (
            f"Cut-offs were chosen on {where} as the {record.plan.describe()}, so the estimates on "
            "those cases may be optimistic."
        )
    if record.plan.prevalence:
        yield f"{setting(record.plan.prevalence, None)}predictive values are rescaled."
