"""A scikit-learn classifier that chooses its own threshold."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, has_fit_parameter

from thresholdlab.core.arrays import Floats, Numbers, as_vector, as_weights
from thresholdlab.core.classes import split_classes
from thresholdlab.core.curve.curve import sweep, sweep_rows
from thresholdlab.core.curve.labels import column_names, sweep_labels
from thresholdlab.core.curve.metrics import CELLS, MetricName, metric
from thresholdlab.core.curve.parts import ALL, Curves
from thresholdlab.core.curve.tally import group_codes
from thresholdlab.core.errors import InputError
from thresholdlab.core.evaluation.out_of_fold import (
    TrainTest,
    fitted_on,
    held_out_scores,
    model_scores,
    splits_of,
)
from thresholdlab.core.selection.parts import assumed, choose_each
from thresholdlab.core.selection.plan import Plan
from thresholdlab.core.text import listed
from thresholdlab.decision.decide import decide

_COSTS = tuple(f"cost_{cell}" for cell in CELLS)
_OF_POSITIVES = ("cost_tp", "cost_fn")
_ANY_TARGET = {"accept_sparse": True, "ensure_2d": False, "dtype": None, "input_name": "y"}


def _model_has(method: str) -> Callable[[ThresholdClassifier], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class ThresholdClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a classifier, choose its threshold on out-of-fold scores, and predict with it.

    Parameters
    ----------
    estimator : scikit-learn classifier
        Its `predict_proba` gives the score, or failing that its `decision_function`. A
        `FrozenEstimator` is not fitted again, and all the rows given to `fit` choose its threshold.
    optimize : str or function, optional
        The metric, which `score` follows too. By default it is as in `Plan`.
    require : str or list of str, optional
        Constraints, such as "recall>=0.9".
    method : {"stable", "exact"}, default "stable"
        The threshold expected to do best on new rows, or the optimum on these.
    confidence : float, optional
        Guarantee the constraints. A guarantee is for one fitted model, so `estimator_` is then
        fitted on the training rows of the last split of `cv` only, and certified on its test rows.
    cv : int, float or splitter, default 5
        A number of shuffled, stratified folds, a share to hold out once, or any splitter.
    cost_tp, cost_fp, cost_fn, cost_tn : float
        Each outcome's cost. Give costs by row to `fit`.
    prevalence : float, optional
        The positives' share in use.
    pos_label : optional
        The positive class. By default the conventional one (1, true, yes), or else the rarer.
    average : {"macro", "micro"}, default "macro"
        How a multi-label target's metrics are totalled.
    n_jobs : int, optional
        How many folds are fitted at once.
    random_state : int, default 0
        For the folds and for resampling.

    Attributes
    ----------
    threshold_ : float or numpy.ndarray
        A row is positive from this score up. A multi-label target has one for each label.
    estimator_ : classifier
        The model that predicts.
    curve_ : Curve or Curves
        The held-out scores that chose the threshold. A pickle leaves them out.
    plan_ : Plan
        The goal, as it was pursued.
    classes_, pos_label_
        The classes, and the positive one.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(2000, weights=[0.9], random_state=0)
    >>> model = ThresholdClassifier(LogisticRegression(), optimize="f2").fit(X, y)
    >>> model.threshold_ < 0.5
    True
    """

    # Under metadata routing these reach `fit` and `score` without being asked for.
    __metadata_request__fit: ClassVar = dict.fromkeys(("sample_weight", "groups", "costs"), True)
    __metadata_request__score: ClassVar = dict.fromkeys(("sample_weight", "costs"), True)

    def __init__(
        self,
        estimator: Any,
        *,
        optimize: MetricName | None = None,
        require: Any = (),
        method: str = "stable",
        confidence: float | None = None,
        cv: Any = 5,
        cost_tp: float = 0.0,
        cost_fp: float = 1.0,
        cost_fn: float = 1.0,
        cost_tn: float = 0.0,
        prevalence: float | None = None,
        pos_label: Any = None,
        average: str = "macro",
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.optimize = optimize
        self.require = require
        self.method = method
        self.confidence = confidence
        self.cv = cv
        self.cost_tp = cost_tp
        self.cost_fp = cost_fp
        self.cost_fn = cost_fn
        self.cost_tn = cost_tn
        self.prevalence = prevalence
        self.pos_label = pos_label
        self.average = average
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        costs: Any = None,
        **params: Any,
    ) -> Self:
        """Fit the model and choose its threshold.

        `sample_weight` counts in the choice, and in the fit if the estimator takes weights. Rows
        that share one of `groups` stay in one fold and count as one subject. `costs` gives costs
        by row, as in `{"fn": amounts}`, or as a data frame, which a search can split into folds.
        Other keywords go to the estimator's `fit`, or under metadata routing, where it sends them.
        """
        labels = self._read_target(y)
        check_consistent_length(X, labels)
        by_row = _costs_by_row(costs)
        self.plan_ = self._plan(by_row)
        if sample_weight is not None:
            sample_weight = as_vector(sample_weight, "sample_weight", len(labels))
        params = self._routed({"sample_weight": sample_weight, "groups": groups}, params)
        splits, scores = self._fit_and_score(X, labels, groups, params)
        self.__dict__.pop("record_", None)
        rows = np.concatenate([split.test for split in splits])
        bounds_an_amount = any(c.metric.style == "amount" for c in self.plan_.goal.constraints)
        if bounds_an_amount and len(rows) != len(labels):
            # The bound is for the rows given, however many of them the splitter scores.
            volume = len(labels) if sample_weight is None else sample_weight.sum()
            self.plan_ = replace(self.plan_, volume=volume)
        if groups is None and len(np.unique(rows)) < len(rows):
            groups = np.arange(len(labels))  # repeated splits score a case several times

        def held_out(values: Any, name: str) -> Any:
            return None if values is None else as_vector(values, name, len(labels))[rows]

        options = {"sample_weight": held_out(sample_weight, "sample_weight")}
        options["groups"] = held_out(groups, "groups")
        columns = {name: held_out(values, name) for name, values in by_row.items()}
        if self.pos_label_ is None:
            curves = sweep_labels(labels[rows], scores, names=self._names, **options)
            unlearned = tuple(compress(curves, self._is_unlearned(labels, splits)))
            curves = replace(curves, untuned=unlearned)
        else:
            curves = Curves.of(sweep(labels[rows], scores, pos_label=self.pos_label_, **options))
        self._choose(_with_columns(curves, columns))
        is_positive = labels[rows] == (1 if self.pos_label_ is None else self.pos_label_)
        cells = is_positive.reshape(len(rows), -1)
        self._mean_costs = {
            name: float(np.average(costs, weights=(cells == (name in _OF_POSITIVES)).sum(axis=1)))
            for name, costs in columns.items()
        }
        return self

    def predict(self, X: Any) -> Numbers:
        """The positive class where the score reaches the threshold, or 0 or 1 for each label."""
        is_second = self.decision_function(X) > 0
        if self.pos_label_ is None:
            return is_second.astype(self._target_type)
        return self.classes_[is_second.astype(int)]

    @available_if(_model_has("predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """The model's own probabilities, which the threshold does not change."""
        check_is_fitted(self)
        if self.pos_label_ is None:
            return model_scores(self.estimator_, X, None)
        return self.estimator_.predict_proba(X)

    def decision_function(self, X: Any) -> Floats:
        """How far the score is past the threshold: above 0 for `classes_[1]`, or for a label."""
        check_is_fitted(self)
        scores = model_scores(self.estimator_, X, self.pos_label_).astype(np.float64)
        # A score at the threshold is flagged, and "flag nothing" must leave the ranking.
        edge = np.nextafter(self.threshold_, -np.inf)
        is_open = np.isfinite(self.threshold_)
        beyond = np.where(
            is_open, scores - np.where(is_open, edge, 0), -np.logaddexp(0, -scores) - 1
        )
        is_first = self.pos_label_ is not None and self.pos_label_ == self.classes_[0]
        return np.where(beyond == 0, np.finfo(float).tiny, -beyond) if is_first else beyond

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, costs: Any = None) -> float:
        """The goal's metric of the predictions, negated if less is better. Amounts are per case.

        Costs by row that are not given here are taken at their mean in `fit`.
        """
        check_is_fitted(self)
        by_row, labels = _costs_by_row(costs), check_array(y, **_ANY_TARGET)
        check_consistent_length(X, labels)
        if self.pos_label_ is not None and (unseen := set(np.unique(labels)) - set(self.classes_)):
            raise InputError(f"y has {listed(sorted(unseen))}, which the model was not fitted on.")
        named: dict[str, Any] = self._mean_costs | {name: name for name in by_row}
        plan = replace(self.plan_, volume=None, **named)
        weights = (
            None
            if sample_weight is None
            else as_weights(sample_weight, "sample_weight", labels.shape[0])
        )
        if self.pos_label_ is None:
            curves = sweep_labels(labels, self.predict(X), names=self._names, sample_weight=weights)
        else:
            flags = (self.predict(X) == self.pos_label_).astype(np.float64)
            curves = Curves.of(sweep_rows(column_or_1d(labels) == self.pos_label_, flags, weights))
        columns = {name: as_vector(cost, name, labels.shape[0]) for name, cost in by_row.items()}
        curves = _with_columns(curves, columns)
        points, goal = assumed(curves, plan).at(1.0, average=plan.average), plan.goal.metric
        value = points[goal.key] / (points.summed.total if goal.style == "amount" else 1)
        return value if goal.higher_is_better else -value

    @cached_property
    def record_(self) -> Any:
        """The decision with its intervals and its estimate for new rows, made when asked for."""
        check_is_fitted(self)
        record = decide(self.curve_, self.plan_)
        return replace(record, notes=(*record.notes, self._account))

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Numbers:
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        to_fit = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=to_fit)

    def __getstate__(self) -> dict[str, Any]:
        """With the record in place of the rows' scores and labels."""
        state = dict(super().__getstate__())
        if state.pop("curve_", None) is not None:
            state["record_"] = self.record_
        return state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "threshold_")

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.multi_label = bool(
            inner.classifier_tags and inner.classifier_tags.multi_label
        )
        return tags

    def _read_target(self, y: Any) -> Numbers:
        if y is None:
            raise InputError(
                "ThresholdClassifier requires y to be passed, but the target y is None."
            )
        labels = check_array(y, **_ANY_TARGET)
        kind = type_of_target(labels, input_name="y", raise_unknown=True)
        if kind == "multilabel-indicator":
            labels = labels.toarray() if hasattr(labels, "toarray") else labels
            self.classes_, self.pos_label_ = np.arange(labels.shape[1]), None
            self._target_type = labels.dtype
            self._names = column_names(y) or None
            return labels
        if kind != "binary":
            raise InputError(
                f"Only binary classification is supported, or many labels, but y is {kind}."
            )
        labels = column_or_1d(labels, warn=True)
        is_positive, _, _ = split_classes(labels, self.pos_label, length=len(labels))
        self.classes_, self.pos_label_ = np.unique(labels), labels[is_positive.argmax()]
        return labels

    def _plan(self, by_row: dict[str, Any]) -> Plan:
        costs: dict[str, Any] = {name: getattr(self, name) for name in _COSTS}
        costs |= {name: name for name in by_row}
        return Plan(
            optimize=metric(self.optimize).key if self.optimize else "",
            require=self.require,
            method=self.method if self.confidence is None else "exact",
            confidence=self.confidence,
            prevalence=self.prevalence,
            average=self.average if self.pos_label_ is None else None,
            seed=self.random_state or 0,
            **costs,
        )

    def _routed(self, ours: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        """What the estimator's `fit` is given."""
        ours = {name: value for name, value in ours.items() if value is not None}
        if get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **ours, **params).estimator.fit)
        taken = ((_keyword(self.estimator, name), value) for name, value in ours.items())
        return {name: value for name, value in taken if name} | params

    def _fit_and_score(
        self, X: Any, labels: Numbers, groups: Any, params: dict[str, Any]
    ) -> tuple[list[TrainTest], Floats]:
        """Set `estimator_`, and give the splits with the scores of their test rows."""
        if isinstance(self.estimator, FrozenEstimator):
            self.estimator_ = self.estimator
            self._account = "The scores are the frozen model's, on rows taken to be new to it."
            every_row = TrainTest(train=np.arange(0), test=np.arange(len(labels)))
            return [every_row], model_scores(self.estimator, X, self.pos_label_)
        cv = 5 if self.cv is None else self.cv
        if isinstance(cv, Integral) and labels.ndim == 1:
            cv = min(int(cv), max(2, np.unique(labels, return_counts=True)[1].min()))
        splits = splits_of(cv, X, labels, groups, self.random_state)
        if self.confidence is not None:
            splits = splits[-1:]
            _require_new_subjects(splits[0], groups, len(labels))
        models = fitted_on(splits, self.estimator, X, labels, params=params, n_jobs=self.n_jobs)
        if self.confidence is None:
            self.estimator_ = clone(self.estimator).fit(X, labels, **params)
            self._account = (
                f"The scores are out of fold, from {len(splits)} models. The model that predicts "
                "was then fitted on all rows, so its scores may run a little differently."
            )
        else:
            [self.estimator_], [split] = models, splits
            self._account = (
                f"The guarantee is for the model fitted on {len(split.train):,} rows and certified "
                f"on {len(split.test):,} others. It does not hold for a model that is fitted again."
            )
        return splits, held_out_scores(models, splits, X, self.pos_label_)

    def _choose(self, curves: Curves) -> None:
        points = choose_each(curves, self.plan_)
        self.curve_: Any = points.curves.whole or points.curves
        self.threshold_: Any = points.thresholds if curves.noun else points.thresholds.item()
        if curves.untuned:
            self._account += (
                f" The shared threshold applies to {listed(curves.untuned)}, where a model was "
                "scored on a class that it never saw."
            )

    def _is_unlearned(self, labels: Numbers, splits: list[TrainTest]) -> Iterable[bool]:
        """Labels whose scores say nothing of the model that predicts, as a fold lacked a class."""
        if self.confidence is not None or isinstance(self.estimator, FrozenEstimator):
            return ()
        is_constant = [(labels[each.train] == labels[each.train[0]]).all(axis=0) for each in splits]
        return np.any(is_constant, axis=0) & (labels != labels[0]).any(axis=0)


def _require_new_subjects(split: TrainTest, groups: Any, length: int) -> None:
    codes = np.arange(length) if groups is None else group_codes(groups, length)
    if np.isin(codes[split.test], codes[split.train]).any():
        raise InputError(
            "A guarantee needs subjects that the model never saw, but cv puts some on both sides "
            "of its last split. Give a number of folds, or a splitter such as GroupKFold."
        )


def _costs_by_row(costs: Any) -> dict[str, Any]:
    """A mapping or a data frame, by the names that the costs have in a plan."""
    cells = [] if costs is None else list(getattr(costs, "columns", costs))
    if unknown := set(cells) - set(CELLS):
        raise InputError(f"costs has the keys {', '.join(CELLS)}, and not {min(unknown)!r}.")
    return {f"cost_{cell}": costs[cell] for cell in cells}


def _with_columns(curves: Curves, columns: dict[str, Floats]) -> Curves:
    column = partial(_column, columns)
    priced = {name: replace(curve, column=column) for name, curve in curves.items()}
    return replace(curves, by_name=priced) if curves.noun else Curves.of(priced[ALL])


def _column(columns: dict[str, Floats], name: str, _needed: Any) -> Floats:
    return columns[name]


def _keyword(estimator: Any, name: str) -> str | None:
    """The keyword under which `fit` takes the weights or the groups, if it does."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return (inner := _keyword(last, name)) and f"{step}__{inner}"
    if has_fit_parameter(estimator, name):
        return name
    if name == "groups":  # A search hands them to its splitter.
        is_taken = "groups" in get_routing_for_object(getattr(estimator, "cv", None)).consumes(
            "split", ["groups"]
        )
        return name if is_taken and hasattr(estimator, "estimator") else None
    if members := getattr(estimator, "estimators", None):
        last = getattr(estimator, "final_estimator", None)
        fitted = [each for _, each in (*members, ("", last)) if each not in ("drop", None)]
        return name if all(_keyword(each, name) == name for each in fitted) else None
    # Other wrappers take any keyword too, but refuse it unless metadata routing is on.
    is_search = hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")
    hands_on = is_search or type(estimator) is RFE
    return _keyword(estimator.estimator, name) if hands_on else None
