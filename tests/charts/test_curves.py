import numpy as np
import pytest
from scipy.special import expit, ndtr

import thresholdlab as tl
from tests.oracles import counts_at, random_sample
from thresholdlab.charts.curves import histogram
from thresholdlab.charts.stops import PIXELS, SCALES, score_axis, stops_of
from thresholdlab.core.curve.parts import PerThreshold
from thresholdlab.simulate.gaussians import gaussian_scores


@pytest.mark.parametrize("scale", SCALES)
def test_stops_are_bounded_exact_and_at_least_one_a_pixel(scale):
    for seed in range(6):
        y, scores, options = random_sample(seed, 100_000)
        scores = expit(3 * scores / scores.std()) if seed > 2 else scores
        curve = tl.sweep(y, scores, **options)
        stops = stops_of(curve, scale)
        assert len(stops.keys) <= 2500, seed
        for index in np.linspace(0, len(stops.keys) - 1, 12).astype(int):
            tp, fp, _, _ = counts_at(y, scores, stops.thresholds[index], **options)
            assert (stops.counts.tp[index], stops.counts.fp[index]) == pytest.approx((tp, fp)), seed
        everywhere = stops.axis.position(curve.oriented(curve.ranking.keys))
        reaches = np.sort(stops.reaches)
        nearest = np.interp(everywhere, reaches, np.arange(len(reaches))).round().astype(int)
        assert np.abs(reaches[nearest] - everywhere).max() <= 2 / PIXELS, seed


def test_small_data_stops_at_every_score():
    y, scores, _ = random_sample(2, 1500)
    assert stops_of(tl.sweep(y, scores)).keys[1:].tolist() == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    ("make", "scale"),
    [(lambda x: 100 + 15 * x, "linear"), (expit, "linear"), (lambda x: expit(12 * x - 6), "logit"),
     (lambda x: np.exp(3 * x), "quantile"), (lambda x: 50 * np.exp(x), "quantile")],
)  # fmt: skip
def test_piled_up_scores_get_room(make, scale):
    rng = np.random.default_rng(0)
    y = rng.random(5000) < 0.1
    assert score_axis(tl.sweep(y, make(rng.normal(size=5000) + y))).scale == scale


@pytest.mark.parametrize("lower", [False, True])
def test_each_class_fills_its_own_histogram(lower):
    y, scores = np.array([1, 1, 0, 0, 0, 0]), np.array([1.0, 0.31, 0.0, 0.0, 0.31, 0.66])
    edges, shares = histogram(stops_of(tl.sweep(y, scores, lower_is_positive=lower)))
    for share, members in zip(shares, (y == 1, y == 0), strict=True):
        assert share == pytest.approx(np.histogram(scores[members], edges)[0] / members.sum())


def test_the_drawn_curves_enclose_the_stated_areas():
    y, scores, _ = random_sample(7, 300)
    curve = tl.sweep(y, scores)
    roc, steps = tl.charts.roc(curve, 0).data, tl.charts.precision_recall(curve).data[0]
    assert np.trapezoid(roc[0].y, roc[0].x) == pytest.approx(curve.auc, abs=1e-6)
    assert (roc[2].x[0], roc[2].y[0]) == (curve.at(0)["fpr"], curve.at(0)["recall"])
    assert np.diff(steps.x) @ steps.y[1:] == pytest.approx(curve.average_precision, abs=1e-6)


def test_each_metric_is_drawn_at_its_thresholds_and_both_thresholds_are_marked():
    rows = {"label": [0, 0, 1, 0, 1, 1], "score": [1, 2, 3, 4, 5, 6]}
    both = PerThreshold(5, review=3)
    chart = tl.charts.metrics(rows, both, ["recall", "cost"])
    recall, cost = chart.data
    assert recall.customdata.tolist() == [np.inf, 6, 5, 4, 3, 2, 1]
    assert 3 * recall.y == pytest.approx([0, 1, 2, 2, 3, 3, 3])
    assert (cost.y.tolist(), cost.yaxis) == ([3, 2, 1, 2, 1, 2, 3], "y2")
    at = score_axis(tl.sweep(*rows.values())).position
    assert [shape.x0 for shape in chart.layout.shapes] == [at(5), at(3)]
    dots = tl.charts.roc(rows, both).data[-1]
    assert (dots.x, dots.y) == ((0, 1 / 3), (2 / 3, 1))


def test_the_sensitivity_chart_draws_the_cost_at_each_factor():
    curve = tl.sweep([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6])
    best, given, _ = tl.charts.sensitivity(tl.cost_sensitivity(curve, 5)).data
    # At 5 there is one miss, and at 3 one false alarm.
    assert given.y == pytest.approx(given.x)
    assert best.y == pytest.approx(np.minimum(best.x, 1))


def test_the_goal_chart_shades_what_is_feasible_and_near_the_best():
    curve = tl.sweep([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6])
    _, feasible, near = tl.charts.goal(curve, 3, "f1", require="recall>=1").data
    at = score_axis(curve).position
    assert (min(feasible.x[:4]), max(feasible.x[:4])) == (0, at(3))
    assert set(near.x[:4]) == {float(at(2)), float(at(3))}


@pytest.mark.parametrize(
    "scores",
    [
        [5, 5],
        [0, 1],
        [-1e300, 1e300],
        [1e-300, 2e-300],
        [1, 1 + 2e-16],
        [0, 5e-324],
        [-1e-310, 1e-310],
        [-1.5e308, 1.5e308],
        [1e15, 1e15 + 1],
    ],
)
@pytest.mark.parametrize("scale", SCALES)
def test_awkward_scores_still_draw(scores, scale):
    stops = stops_of(tl.sweep([0, 1], scores), scale)
    assert np.isfinite(stops.reaches).all()
    assert np.isfinite(tl.charts.distribution(stops).data[0].x).all()


def test_class_names_stay_text():
    chart = tl.charts.distribution(tl.sweep(["<b>x</b>", "%{y}", "%{y}"], [3, 2, 1]))
    assert [trace.name for trace in chart.data] == ["&lt;b&gt;x&lt;/b&gt;", "%&#123;y}"]


def test_generated_scores_match_their_closed_form():
    columns = gaussian_scores(200_000, prevalence=0.1, separation=1.5)
    assert columns["label"].sum() == 20_000
    assert tl.sweep(*columns.values()).auc == pytest.approx(ndtr(1.5 / 2**0.5), abs=0.005)
    assert columns["score"].mean() == pytest.approx(0.1, abs=0.002)
