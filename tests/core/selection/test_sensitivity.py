import numpy as np
import pytest

import thresholdlab as tl
from tests.oracles import counts_at, every_threshold, for_seeds, random_sample


@for_seeds(12)
def test_costs_against_setting_them_anew(seed):
    y, scores, options = random_sample(seed, 9000 if seed % 4 == 0 else 60)
    miss = np.random.default_rng(seed).lognormal(size=len(y)) if seed % 3 else 3.0
    curve = tl.sweep(y, scores, **options).with_prevalence(0.2 if seed % 2 else None)
    assumed = curve.with_costs(tp=-1, fn=miss - 1, fp=2)
    threshold = tl.best(assumed, "cost").threshold
    table = tl.cost_sensitivity(assumed, threshold)
    assert table.loss[table.factor == 1].item() == 0
    average = np.average(miss * np.ones(len(y)), weights=y * options.get("sample_weight", 1))
    for row in table.itertuples():
        actual = curve.with_costs(tp=-1, fn=row.factor * miss - 1, fp=2)
        chosen, least = actual.at(threshold).cost, tl.best(actual, "cost").cost
        assert (row.value, row.best_value, row.loss) == pytest.approx(
            (chosen, least, chosen - least), abs=1e-7
        )
        assert row.ratio == pytest.approx(row.factor * average / 2)


@for_seeds(12)
def test_prevalence_against_every_threshold(seed):
    y, scores, options = random_sample(seed)
    curve = tl.sweep(y, scores, **options)
    threshold = tl.best(curve).threshold
    thresholds = [threshold, *every_threshold(scores, **options)]
    tp, fp, fn, tn = np.transpose([counts_at(y, scores, each, **options) for each in thresholds])
    table = tl.prevalence_sensitivity(curve, threshold)
    assert table.prevalence[len(table) // 2] == pytest.approx(curve.sample_prevalence)
    for row in table.itertuples():
        hits, alarms = row.prevalence * tp / (tp + fn), (1 - row.prevalence) * fp / (fp + tn)
        f1 = 2 * hits / (hits + row.prevalence + alarms)
        assert (row.value, row.loss) == pytest.approx((f1[0], f1.max() - f1[0]))


def test_constraints_that_stop_holding():
    curve = tl.sweep([0, 1, 0, 1, 1, 0], [1, 2, 3, 4, 5, 5])
    table = tl.prevalence_sensitivity(
        curve, 2, "recall", require="precision>=0.6", prevalences=[0.01, 0.45, 0.5]
    )
    assert table.met.tolist() == [False, False, True]
    assert table.loss.tolist() == pytest.approx([np.nan, -1 / 3, 0], nan_ok=True)


def test_bad_ranges_are_refused():
    curve = tl.sweep([0, 1], [0, 1])
    with pytest.raises(tl.InputError, match="factors"):
        tl.cost_sensitivity(curve, 1, factors=[1, 0])
    with pytest.raises(tl.InputError, match="prevalence"):
        tl.prevalence_sensitivity(curve, 1, prevalences=[5])
