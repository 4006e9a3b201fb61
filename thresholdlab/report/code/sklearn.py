"""A rule as a scikit-learn classifier around the model that gave the scores."""

from __future__ import annotations

import numpy as np

from thresholdlab.core.text import quoted
from thresholdlab.decision.rule import Rule
from thresholdlab.decision.sources import spellings_of
from thresholdlab.io.layouts.decoding import Decoding
from thresholdlab.report.code.python import float_code
from thresholdlab.report.code.recipe import NotOfferedError, cuts_of


def sklearn_code(rule: Rule) -> str:
    method = _response_method(rule)
    cuts = cuts_of(rule, Decoding(column=""))
    label, thresholds = rule.positive, cuts.values
    if cuts.is_lower:
        # scikit-learn only knows >=, so the other class begins just above the threshold.
        kind = np.dtype(rule.score_type).type
        label = rule.negative
        thresholds = thresholds.map(lambda value: float(np.nextafter(kind(value), kind(np.inf))))
    names = [name.lower() for name in spellings_of([label])]
    classifiers = [
        f"{name} = FixedThresholdClassifier(\n"
        "    FrozenEstimator(model),\n"
        f"    threshold={float_code(value)},\n"
        "    pos_label=pos_label,\n"
        f'    response_method="{method}",\n'
        ")\n"
        for name, value in zip(("classifier", "review_or_flag"), thresholds, strict=False)
    ]
    return (
        "from sklearn.frozen import FrozenEstimator\n"
        "from sklearn.model_selection import FixedThresholdClassifier\n\n"
        f"# `model` is your fitted classifier. Its {method} for pos_label gave the scores.\n"
        f"(pos_label,) = (c for c in model.classes_ if str(c).lower() in {names})\n"
        + "".join(classifiers)
    )


def _response_method(rule: Rule) -> str:
    roles, scale, decoding = rule.columns, rule.scale, rule.decoding
    if roles.rest or roles.correctness or roles.label_above is not None or roles.ignore:
        raise NotOfferedError(
            "scikit-learn's threshold is for a model of two classes, and "
            f"{quoted(rule.positive)} against {quoted(rule.negative)} is not known to be those."
        )
    if decoding and (decoding.logits or decoding.percent or decoding.scale != 1):
        scale_is_known = False
    elif scale.is_probability if scale else rule.is_probability:
        return "predict_proba"
    elif scale:
        scale_is_known = scale.low < 0 < scale.high and not rule.is_decoded
    else:  # A record of version 1 shows its scale only by a negative threshold.
        scale_is_known = min(rule.thresholds) < 0 and not rule.is_decoded
    if not scale_is_known:
        raise NotOfferedError(
            "These scores are not on the scale of predict_proba or decision_function, so "
            "scikit-learn would apply the threshold to other numbers."
        )
    return "decision_function"
