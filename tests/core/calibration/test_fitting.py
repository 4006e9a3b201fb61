import dataclasses
import json

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.calibration import _SigmoidCalibration
from sklearn.isotonic import IsotonicRegression

import thresholdlab as tl
from thresholdlab.core.calibration.recalibration import ProbabilityMap, fit_probability_map


def sigmoid(x, y):
    return _SigmoidCalibration().fit(x, y).predict(x)


def test_platt_on_few_separable_rows_is_scikit_learns_sigmoid():
    y = np.arange(30) >= 15
    for seed in range(12):
        scores = np.sort(np.random.default_rng(seed).random(30)) * (1, 800)[seed % 2]
        is_lower = seed % 3 == 0
        curve = tl.sweep(y != is_lower, scores, pos_label=True, lower_is_positive=is_lower)
        expected = sigmoid(scores, y != is_lower)
        assert tl.recalibrate(curve)(scores) == pytest.approx(expected, abs=1e-4)


def test_pooling_many_rows_leaves_the_fit_as_it_is():
    rng = np.random.default_rng(0)
    log_odds = rng.standard_t(4, 100_000) - 2
    y = rng.random(len(log_odds)) < expit(log_odds)
    expected = sigmoid(log_odds, y)
    for scores in (600 + 40 * log_odds, expit(log_odds / 4)):
        assert fit_probability_map(tl.sweep(y, scores))(scores) == pytest.approx(expected, abs=2e-5)


def test_isotonic_falls_where_lower_is_positive():
    rng = np.random.default_rng(0)
    scores = rng.integers(300, 850, 500)
    y = rng.random(500) < expit((550 - scores) / 80)
    fit = fit_probability_map(tl.sweep(y, scores, lower_is_positive=True), "isotonic")
    expected = IsotonicRegression(increasing=False, out_of_bounds="clip").fit(scores, y)
    between = np.arange(200, 900, 0.5)
    assert fit(between) == pytest.approx(expected.predict(between))


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_a_map_survives_json_and_gives_a_score_the_same_bits_in_any_company(method):
    rng = np.random.default_rng(0)
    scores = expit(rng.normal(0, 4, 1000))
    curve = tl.sweep(rng.random(1000) < expit(logit(scores) / 3), scores)
    fit = fit_probability_map(curve, method)
    assert fit == tl.recalibrate(curve, method).probability_map
    copy = ProbabilityMap(**json.loads(json.dumps(dataclasses.asdict(fit))))
    assert [copy(score).item() for score in scores] == fit(scores).tolist()
    low, missing, high = fit([-np.inf, np.nan, np.inf])
    assert np.isnan(missing)
    assert 0 <= low <= fit(scores).min() < fit(scores).max() <= high <= 1


def test_rare_events_get_bins_that_suit_them_and_honest_scores_pass():
    alarms = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        risk = expit(rng.normal(-5, 0.8, 20_000))
        y = rng.random(len(risk)) < risk
        low = tl.calibration(tl.sweep(y, risk / 3))
        assert len(low.bins) >= 10
        assert low.is_off_on_average
        alarms += tl.calibration(tl.sweep(y, risk)).is_off
    assert alarms <= 2
    assert len(tl.calibration(tl.sweep(y, risk / 3), binning="uniform").bins) == 1
