"""Comparisons of awkward data are drawn and worded without a fault, and stay small."""

import re

import numpy as np
import pytest

import thresholdlab as tl
from tests.oracles import random_sample
from thresholdlab.charts.priors import confusion
from thresholdlab.decision.calibration import CalibrationStudy
from thresholdlab.decision.compare import Validation
from thresholdlab.report import calibration as calibration_words
from thresholdlab.report.models import models_section
from thresholdlab.report.subsets import folds_section, held_out_section, segments_section

PLANS = (
    tl.Plan(),
    tl.Plan(cost_fn=5, prevalence=0.02),
    tl.Plan(optimize="precision", require=("recall>=0.5", "flagged_count<=9"), volume=100),
    tl.Plan(optimize="mcc", method="stable"),
    tl.Plan(require=("fpr<=0.3",), confidence=0.8),
    tl.Plan(optimize="lr_plus"),
    tl.Plan(optimize="youden", require=("precision>=0.99",)),
)


def awkward_samples():
    """Two models' curves, groups, a threshold and a plan."""
    for seed in range(35):
        (y, scores, options), rng = random_sample(seed), np.random.default_rng(seed)
        models = {"a": scores, "b": rng.integers(0, 1 + seed % 4, len(y)) / 3}
        curves = {name: tl.sweep(y, each, pos_label=1, **options) for name, each in models.items()}
        groups = np.append([0, 1], rng.integers(0, 4, len(y) - 2))
        yield curves, groups, None if seed % 4 == 0 else scores[0], PLANS[seed % len(PLANS)]


def assert_drawn(values, expected):
    assert list(values) == pytest.approx(list(expected), nan_ok=True, rel=1e-5)


def assert_worded(section):
    texts = [section.sentences, section.tables, section.details]
    assert not re.search(r"\b(nan|inf|None(?! of))\b", str(texts))


def test_overlays_mark_each_model_at_its_best_threshold():
    for curves, _, _, plan in awkward_samples():
        found = tl.compare_models(curves, plan)
        assert_worded(models_section(found, found.duel()))
        best = {name: found.standings[name].point for name in curves}
        points = {name: point for name, point in best.items() if point}
        marks = {name: point.threshold for name, point in points.items()}
        for key, figure in (
            ("lift", tl.charts.overlay(found.curves, "lift", marks)),
            (plan.optimize, tl.charts.overlay_metric(found.curves, plan.optimize, marks)),
        ):
            drawn = [trace.y[0] for trace in figure.data if trace.mode == "markers"]
            assert_drawn(drawn, [point[key] for point in points.values()])


def test_folds_are_drawn_at_their_aucs():
    for curves, groups, _, plan in awkward_samples():
        found = {name: tl.by_fold(curve, groups, plan) for name, curve in curves.items()}
        held = tl.held_out(curves["a"], curves["b"], plan)
        assert_worded(folds_section(found))
        assert_worded(held_out_section(Validation("x", "y", {"a": held}, {}, {})))
        dots, mean = tl.charts.folds(found).data[2:]
        assert len(dots.y) == len(set(groups))
        assert_drawn(dots.y, found["b"].table().auc)
        assert_drawn(mean.y, [found["b"].table().auc.mean()] * 2)


def test_segments_are_drawn_on_their_own_rows_with_their_intervals():
    for curves, groups, threshold, plan in awkward_samples():
        found = tl.by_segment(curves["a"], groups, threshold, plan)
        assert_worded(segments_section(found))
        total = sum(each.point.total for each in found.segments)
        assert total == pytest.approx(found.overall.total)
        *shared, own, _ = tl.charts.segments(found).data
        table, key = found.table(), plan.optimize
        assert sum(len(dots.x) for dots in shared) == len(set(groups))
        for dots in shared:
            rows = table.iloc[dots.y]
            assert list(dots.text) == list(rows.segment)
            assert_drawn(dots.x, rows[key])
            assert_drawn(dots.error_x.arrayminus, rows[key] - rows[f"{key}_low"])
        assert_drawn(own.x, table[f"own_{key}"])


def test_calibration_charts_hold_the_bins_and_the_net_benefit():
    for curves, _, _, plan in awkward_samples():
        study = CalibrationStudy(None, plan.apply(curves["b"]), 10, "uniform")
        assert_worded(calibration_words.reliability_section(study))
        dots, bins = tl.charts.reliability(study.given).data[0], study.given.table()
        assert_drawn(dots.x, bins.predicted)
        assert_drawn(dots.y + dots.error_y.array, bins.high)
        benefit = tl.net_benefit(study.curve)
        assert_worded(calibration_words.benefit_section(study, {"given": benefit}, 0))
        scores, treat_all, _ = tl.charts.decision_curve(benefit).data
        assert_drawn(scores.y, benefit.net_benefit)
        assert_drawn(treat_all.y, benefit.treat_all)


def test_an_overlay_holds_exact_points_and_does_not_grow_with_the_rows():
    rng = np.random.default_rng(0)
    y = rng.random(300_000) < 0.1
    curve = tl.sweep(y, rng.normal(size=len(y)) + y)
    line = tl.charts.overlay({"<b>a": curve}, "gain").data[0]
    assert line.name == "&lt;b&gt;a"
    assert len(line.x) < 2000
    point = curve.at(line.customdata[500])
    assert (line.x[500], line.y[500]) == pytest.approx((point["flagged"], point["recall"]))


def test_long_names_stay_distinct_wherever_they_differ():
    curve, stem = tl.sweep([0, 1], [0.2, 0.8]), "gradient_boosted_trees_" * 2
    names = [f"{stem}{depth}_{stem}{seed}" for depth in (4, 8) for seed in (0, 1)]
    shown = [line.name for line in tl.charts.overlay(dict.fromkeys(names, curve)).data[:-1]]
    assert len(set(shown)) == 4
    assert max(map(len, shown)) <= 28


def test_an_overlay_draws_each_model_as_its_own_chart_does():
    curve = tl.sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    for kind in ("roc", "precision_recall"):
        with tl.clinical_terms():
            alone, among = getattr(tl.charts, kind)(curve), tl.charts.overlay({"a": curve}, kind)
        assert among.data[0].y.tolist() == alone.data[0].y.tolist()
        assert among.layout.xaxis.title.text == alone.layout.xaxis.title.text


def test_a_metric_by_threshold_is_level_between_two_scores():
    curve = tl.sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    line = tl.charts.overlay_metric({"a": curve}).data[0]
    assert line.line.shape == "hv"
    assert line.y[line.x >= 0.5][-1] == pytest.approx(curve.at(0.5).f1)


def test_a_weighted_matrix_shows_short_numbers_and_tells_its_classes_apart():
    names, counts = ["billing_refund_request", "billing_cancel_request"], np.diag([0.1 + 0.2, 1])
    figure = confusion(names, counts, counts.sum(axis=1), title="")
    assert "0.30000" not in str(figure.data[0].text)
    assert len(set(figure.layout.xaxis.ticktext)) == 2
