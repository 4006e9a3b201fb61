import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.calibration import _SigmoidCalibration
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import brier_score_loss, log_loss

import thresholdlab as tl
from thresholdlab.core.calibration.reliability import break_even, useful_ranges


def honest(seed, size=2000):
    rng = np.random.default_rng(seed)
    risk = expit(rng.normal(-0.5, 1.5, size))
    return rng.random(size) < risk, risk, rng.uniform(0.2, 3, size)


def test_published_calibration_error(reference, published):
    [entry] = published("toplabel_snacks.csv", "ece")
    found = tl.calibration(tl.read_scores(reference / "toplabel_snacks.csv").curve)
    assert found.calibration_error == pytest.approx(entry["expected"], abs=entry["abs_tol"])


@pytest.mark.parametrize("variable", ["all", "none", "famhistory", "marker_risk"])
def test_published_net_benefit(reference, variable):
    data = pd.read_csv(reference / "dcurves_binary.csv")
    rows = pd.read_csv(reference / "ref_dcurves_net_benefit.csv").query("variable == @variable")
    curve = tl.sweep(data.cancer, data.get(variable, data.marker_risk))
    is_model = variable in data
    # The published table takes a model's threshold of 0 as 1e-9.
    found = tl.net_benefit(curve, rows.threshold.clip(1e-9 * is_model), harm=rows.harm.iloc[0])
    values = found["net_benefit" if is_model else f"treat_{variable}"].to_numpy()
    assert values[0] == pytest.approx(rows.net_benefit.iloc[0], abs=1e-9)
    assert values[1:] == pytest.approx(rows.net_benefit.to_numpy()[1:], abs=1e-12)


def test_bins_keep_0_and_1_and_end_on_their_upper_edge():
    assert tl.calibration(tl.sweep([1, 0], [0.92, 1])).calibration_error == pytest.approx(0.46)
    found = tl.calibration(tl.sweep([0, 0, 1, 0, 1], [0, 0.1, 0.3, 1, 1.00001]))
    assert [(each.end, each.cases) for each in found.bins] == [(0.1, 2), (0.3, 1), (1, 2)]
    assert found.certain_and_wrong == 1
    assert np.isfinite(found.log_loss)


def test_measures_honour_weights_direction_and_prevalence():
    for seed in range(6):
        y, risk, weights = honest(seed)
        is_lower = bool(seed % 2)
        scores = 1 - risk if is_lower else risk
        curve = tl.sweep(y, scores, sample_weight=weights, lower_is_positive=is_lower)
        if seed > 2:
            curve = curve.with_prevalence(0.05)
            weights = weights * np.where(y, 0.05 / weights[y].sum(), 0.95 / weights[~y].sum())
        found = tl.calibration(curve)
        assert found.brier == pytest.approx(brier_score_loss(y, risk, sample_weight=weights))
        assert found.log_loss == pytest.approx(log_loss(y, risk, sample_weight=weights))
        misses = np.bincount((risk * 10).astype(int), weights * (y - risk))
        assert found.calibration_error == pytest.approx(np.abs(misses).sum() / weights.sum())
        assert found.is_off == (seed > 2)
        benefit = np.average((risk >= 0.2) * np.where(y, 1, -0.25), weights=weights)
        assert tl.net_benefit(curve, 0.2).net_benefit.item() == pytest.approx(benefit)


def test_intervals_are_exact_and_quantile_bins_are_even():
    y, risk, _ = honest(0)
    for each in tl.calibration(tl.sweep(y, risk), bins=8, binning="quantile").bins:
        assert each.cases == 250
        expected = binomtest(round(each.observed * 250), 250).proportion_ci()
        assert (each.interval.low, each.interval.high) == pytest.approx(tuple(expected))


def test_scores_that_are_not_probabilities_are_refused_but_can_be_recalibrated():
    y, risk, _ = honest(0)
    curve = tl.sweep(y, 600 - 40 * logit(risk), lower_is_positive=True)
    for measure in (tl.calibration, tl.net_benefit):
        with pytest.raises(tl.InputError, match="not probabilities"):
            measure(curve)
    assert tl.recalibrate(curve)([600, 560]) == pytest.approx(expit([0, 1]), abs=0.04)


def test_the_fits_are_scikit_learns():
    y, risk, weights = honest(1)
    scores = expit(4 * logit(risk) + 1)
    curve, x = tl.sweep(y, scores, sample_weight=weights), logit(scores)[:, None]
    platt = _SigmoidCalibration().fit(x, y, weights / min(weights[y].mean(), weights[~y].mean()))
    assert tl.recalibrate(curve)(scores) == pytest.approx(platt.predict(x.ravel()), abs=1e-5)
    isotonic, fit = IsotonicRegression().fit(x, y, weights), tl.recalibrate(curve, "isotonic")
    assert fit(scores) == pytest.approx(isotonic.predict(x))
    assert np.interp(scores, *fit.table().to_numpy().T) == pytest.approx(fit(scores))
    assert tl.calibration(curve).is_off
    assert not tl.calibration(tl.recalibrate(curve).out_of_fold).is_off


def test_recalibration_is_judged_on_cases_that_it_did_not_see():
    rng, gains = np.random.default_rng(0), []
    for _ in range(10):
        y, scores = np.arange(60) % 2, rng.random(60)
        fit = tl.recalibrate(tl.sweep(y, scores), "isotonic")
        gains.append([brier_score_loss(y, fit(scores)), tl.calibration(fit.out_of_fold).brier])
    seen, unseen = np.mean(gains, axis=0)
    assert seen < 0.25 < unseen


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_recalibration_follows_prevalence_and_counts_but_not_row_order(method):
    y, risk, weights = honest(2)
    forwards, backwards = (
        tl.recalibrate(tl.sweep(y[at], risk[at].round(1), sample_weight=weights[at]), method)
        for at in (slice(None), slice(None, None, -1))
    )
    assert tl.calibration(forwards.out_of_fold) == tl.calibration(backwards.out_of_fold)
    counted = tl.sweep([1, 0, 1, 0], [0.9, 0.9, 0.2, 0.2], count=[300, 100, 100, 300])
    fit = tl.recalibrate(counted.with_prevalence(0.1), method)
    # At 10%, the 400 positives stand beside 3,600 negatives.
    up, down = (401 / 402, 1 / 3602) if method == "platt" else (1, 0)
    assert fit([0.9, 0.2]) == pytest.approx([(up + 3 * down) / 4, (up + 27 * down) / 28])
    assert fit.out_of_fold.positives.size == 400


@pytest.mark.parametrize("method", ["platt", "isotonic"])
@pytest.mark.parametrize("ends", [(0, 1), (0.5, 0.5), (7, 7), (-1e200, 1e200)])
def test_recalibration_of_separated_or_constant_scores(method, ends):
    fit = tl.recalibrate(tl.sweep([0, 1] * 20, ends * 20), method)
    apart = [1 / 22, 21 / 22] if method == "platt" else [0, 1]
    assert fit(ends) == pytest.approx([0.5, 0.5] if ends[0] == ends[1] else apart)


def test_break_even_uses_mean_costs():
    curve = tl.sweep([0, 1, 1], [0.1, 0.5, 0.9])
    assert break_even(curve.with_costs(fp=2, fn=[99, 6, 10])) == pytest.approx(0.2)
    assert np.isnan(break_even(curve.with_costs(fp=0)))


@pytest.mark.parametrize("is_lower", [False, True])
@pytest.mark.parametrize("ends", [[0, 1e-40, 1e-30, 1], [0.1, 0.2, 0.3, 0.4], [-1, 0, 1, 2]])
def test_platts_formula_gives_its_probabilities_and_survives_confident_mistakes(is_lower, ends):
    y, risk, _ = honest(3, 200)
    scores = np.append(expit(3 * logit(risk[:-4])), ends)
    curve = tl.sweep(y != is_lower, scores, pos_label=True, lower_is_positive=is_lower)
    fit, names = tl.recalibrate(curve), {"ln": np.log, "exp": np.exp, "max": np.maximum}
    outer, inner = fit.formula.removeprefix("probability = ").split(", where x = ")
    x = eval(inner, names | {"score": scores})
    assert eval(outer, names | {"x": x}) == pytest.approx(fit(scores), abs=1e-6)
    assert tl.sweep(y != is_lower, fit(scores), pos_label=True).auc == pytest.approx(
        curve.auc, abs=1e-3
    )


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_recalibration_never_reverses_the_direction(method):
    fit = tl.recalibrate(tl.sweep([1, 0, 0, 0] * 10, [0.1, 0.7, 0.8, 0.9] * 10), method)
    level = (11 / 12 + 3 / 32) / 4 if method == "platt" else 0.25
    assert fit([0.1, 0.9]) == pytest.approx([level, level])


def test_baselines_are_the_measures_of_a_constant_score():
    y, risk, _ = honest(0)
    found, constant = tl.calibration(tl.sweep(y, risk)), np.full(len(y), y.mean())
    assert found.baseline_brier == pytest.approx(brier_score_loss(y, constant))
    assert found.baseline_log_loss == pytest.approx(log_loss(y, constant))


def test_useful_ranges_beat_both_plain_policies_and_the_greatest_gain_comes_first():
    table = pd.DataFrame(
        {
            "threshold": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
            "net_benefit": [0.5, 0.3, 0.2, 0.1, 0.0, -0.1],
            "treat_all": [0.4, 0.3, 0.1, -0.1, -0.2, -0.3],
        }
    )
    assert useful_ranges(table) == [tl.Interval(0.3, 0.4), tl.Interval(0.1, 0.1)]
    assert useful_ranges(table[4:]) == []
    table.loc[0, "net_benefit"] = 0.7
    assert useful_ranges(table)[0] == tl.Interval(0.1, 0.1)
