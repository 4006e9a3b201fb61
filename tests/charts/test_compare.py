"""Comparisons of awkward data are drawn and worded without a fault, and stay small."""

import re

import numpy as np
import pytest

import thresholdlab as tl
from tests.oracles import random_sample
from thresholdlab.report import calibration as calibration_words
from thresholdlab.report import comparison as words

PLANS = (
    tl.Plan(),
    tl.Plan(cost_fn=5, prevalence=0.02),
    tl.Plan(optimize="precision", require=("recall>=0.5", "flagged_count<=9"), volume=100),
    tl.Plan(optimize="mcc", method="stable"),
    tl.Plan(require=("fpr<=0.3",), confidence=0.8),
    tl.Plan(optimize="lr_plus"),
    tl.Plan(optimize="youden", require=("precision>=0.99",)),
)


@pytest.mark.parametrize("seed", range(70))
def test_awkward_samples(seed):
    (y, scores, options), plan = random_sample(seed), PLANS[seed % len(PLANS)]
    rng = np.random.default_rng(seed)
    other = rng.integers(0, 1 + seed % 4, len(y)) / 3
    curves = {
        name: plan.apply(tl.sweep(y, values, pos_label=1, **options))
        for name, values in (("a", scores), ("b", other))
    }
    groups = np.append([0, 1], rng.integers(0, 4, len(y) - 2))
    models = tl.compare_models(curves, plan)
    folds = {name: tl.by_fold(curve, groups, plan) for name, curve in curves.items()}
    segments = tl.by_segment(curves["a"], groups, None if seed % 4 == 0 else scores[0], plan)
    held, given = tl.held_out(curves["a"], curves["b"], plan), tl.calibration(curves["b"])
    benefit = tl.net_benefit(curves["b"])
    texts = [
        words.duel_sentences(models, models.duel()), words.model_table(models),
        words.fold_sentences(folds), words.fold_summary(folds), words.fold_table(folds["a"], "a"),
        words.segment_sentences(segments), words.segment_table(segments),
        words.held_out_sentences({"a": held}, "x", "y"), words.held_out_table(held, "a", "x", "y"),
        calibration_words.calibration_sentences(given, curves["b"]),
        calibration_words.measures_table(given), calibration_words.benefit_sentence(benefit),
    ]  # fmt: skip
    assert not re.search(r"\b(nan|inf|None(?! of))\b", str(texts))
    assert sum(each.point.total for each in segments.segments) == pytest.approx(
        segments.overall.total
    )
    assert len(segments.table()) == len(folds["a"].table()) == len(set(groups))
    marks = {name: each.point.threshold for name, each in models.standings.items() if each.point}
    figures = [
        tl.charts.overlay(curves, "lift", marks), tl.charts.folds(folds),
        tl.charts.overlay_metric(curves, plan.optimize, marks), tl.charts.segments(segments),
        tl.charts.reliability(given), tl.charts.decision_curve(benefit),
    ]  # fmt: skip
    assert all(figure.data for figure in figures)


def test_an_overlay_holds_exact_points_and_does_not_grow_with_the_rows():
    rng = np.random.default_rng(0)
    y = rng.random(300_000) < 0.1
    curve = tl.sweep(y, rng.normal(size=len(y)) + y)
    line = tl.charts.overlay({"<b>a": curve}, "gain").data[0]
    assert line.name == "&lt;b&gt;a"
    assert len(line.x) < 2000
    point = curve.at(line.customdata[500])
    assert (line.x[500], line.y[500]) == pytest.approx((point["flagged"], point["recall"]))
