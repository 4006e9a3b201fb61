from . import charts as charts
from .api import (
    auc_interval as auc_interval,
    best as best,
    best_zones as best_zones,
    bootstrap as bootstrap,
    by_fold as by_fold,
    by_period as by_period,
    by_segment as by_segment,
    by_split as by_split,
    calibration as calibration,
    caution as caution,
    compare_curves as compare_curves,
    compare_models as compare_models,
    cost_sensitivity as cost_sensitivity,
    flips as flips,
    guarantee as guarantee,
    held_out as held_out,
    intervals as intervals,
    net_benefit as net_benefit,
    partial_auc as partial_auc,
    prevalence_sensitivity as prevalence_sensitivity,
    recalibrate as recalibrate,
    recommend as recommend,
    sweep_segments as sweep_segments,
    target_zones as target_zones,
    zones as zones,
)
from .board.hosts.notebook import LiveBoard as LiveBoard, board as board
from .core.calibration.recalibration import (
    ProbabilityMap as ProbabilityMap,
    Recalibration as Recalibration,
)
from .core.calibration.reliability import Calibration as Calibration
from .core.curve.curve import Curve as Curve, sweep as sweep
from .core.curve.labels import sweep_labels as sweep_labels
from .core.curve.metrics import (
    METRICS as METRICS,
    Metric as Metric,
    Point as Point,
    metric as metric,
)
from .core.curve.parts import Curves as Curves, Points as Points
from .core.errors import AmbiguousInputError as AmbiguousInputError, InputError as InputError
from .core.evaluation.models import (
    Flips as Flips,
    ModelComparison as ModelComparison,
    ModelResult as ModelResult,
    PairedComparison as PairedComparison,
)
from .core.evaluation.out_of_fold import out_of_fold as out_of_fold
from .core.evaluation.periods import PeriodResults as PeriodResults
from .core.evaluation.rules import RuleComparison as RuleComparison, compare_rules as compare_rules
from .core.evaluation.subsets import (
    Evaluation as Evaluation,
    FoldResults as FoldResults,
    HeldOut as HeldOut,
    SegmentResults as SegmentResults,
    Subset as Subset,
)
from .core.multiclass.priors import (
    adjust_priors as adjust_priors,
    estimate_priors as estimate_priors,
)
from .core.multiclass.scorecard import Scorecard as Scorecard, scorecard as scorecard
from .core.selection.goals import GoalNotMetError as GoalNotMetError
from .core.selection.parts import choose_each as choose_each
from .core.selection.plan import Plan as Plan
from .core.selection.zones import Zones as Zones
from .core.text import clinical_terms as clinical_terms
from .core.uncertainty.bootstrap import Bootstrap as Bootstrap
from .core.uncertainty.delong import (
    AucComparison as AucComparison,
    AucInterval as AucInterval,
    compare_auc as compare_auc,
)
from .core.uncertainty.intervals import Interval as Interval
from .decision.apply import apply as apply
from .decision.check import Check as Check, check as check
from .decision.decide import decide as decide
from .decision.record import Record as Record, read_record as read_record
from .decision.rule import Rule as Rule
from .estimator import ThresholdClassifier as ThresholdClassifier
from .io.dataset import read_scores as read_scores
from .io.engines.frames import sweep_frame as sweep_frame
from .io.scores import Scores as Scores
from .report.code import snippets as snippets
from .report.page import html_report as html_report
from .report.paper import MarkerTable as MarkerTable, marker_table as marker_table
