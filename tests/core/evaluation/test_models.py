import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import thresholdlab as tl
from tests.oracles import cells, random_sample
from thresholdlab.core.selection.plan import Plan


def two_models(seed, size=400, shifts=(1.5, 1.5)):
    rng = np.random.default_rng(seed)
    y = rng.random(size) < 0.3
    common = rng.normal(size=size)
    return y, *(y * shift + 0.7 * common + 0.7 * rng.normal(size=size) for shift in shifts)


def paired(y, a, b, *goal, **options):
    curves = {"a": tl.sweep(y, a, **options), "b": tl.sweep(y, b, **options)}
    return tl.compare_models(curves, *goal).duel("a", "b")


def test_published_partial_aucs_and_paired_tests(reference, published):
    data = pd.read_csv(reference / "asah.csv")
    curves = {
        name: tl.sweep(data.outcome, data[name], pos_label="Poor") for name in data.columns[1:]
    }
    found = tl.compare_models(curves, "youden")
    for name, field in (("raw", "partial_auc"), ("mcclish", "standardised_partial_auc")):
        for entry in published("asah.csv", f"partial_auc_{name}"):
            value = getattr(found.standings[entry["params"]["score"]], field)
            assert value == pytest.approx(entry["expected"], abs=entry["abs_tol"])
    for entry in published("asah.csv", "delong_paired[z,p,diff_lo,diff_hi]"):
        test = found.duel(**entry["params"], method="delong").auc
        values = [test.z, test.p_value, test.low, test.high]
        assert values == pytest.approx(entry["expected"], abs=entry["abs_tol"])


def test_partial_auc_is_scikit_learns():
    for seed in range(40):
        y, scores, options = random_sample(seed)
        curve, limit = tl.sweep(y, scores, **options), [0.01, 0.1, 0.37, 0.5, 1][seed // 8]
        expected = roc_auc_score(
            y, curve.oriented(scores), sample_weight=options.get("sample_weight"), max_fpr=limit
        )
        assert tl.partial_auc(curve, limit, standardised=True) == pytest.approx(expected)


def test_models_rank_by_the_goal_and_one_that_cannot_meet_it_comes_last():
    y, weak, strong = two_models(0, shifts=(1, 3))
    curves = {
        "flat": tl.sweep(y, 0 * weak),
        "weak": tl.sweep(y, weak),
        "strong": tl.sweep(y, strong),
    }
    found = tl.compare_models(curves, "cost", require="precision>=0.5")
    assert list(found.standings) == list(found.table().model) == ["strong", "weak", "flat"]
    expected = tl.best(curves["weak"], "cost", require="precision>=0.5")
    assert cells(found.standings["weak"].point) == cells(expected)
    assert "No threshold gives precision" in found.standings["flat"].problem
    assert found.duel().is_clear
    assert found.duel().interval.high < 0
    assert not found.duel("strong", "flat").is_clear


def test_a_model_does_not_differ_from_a_rescaling_of_itself():
    y, a, _ = two_models(1)
    found = paired(y, a, np.exp(a))
    assert (found.difference, found.interval, found.auc.p_value) == (0, tl.Interval(0, 0), 1)


@pytest.mark.once
@pytest.mark.parametrize("goal", [Plan(), Plan(optimize="recall", require=("fpr<=0.05",))])
def test_equally_good_models_are_seldom_told_apart(goal):
    assert sum(paired(*two_models(seed), goal).is_clear for seed in range(40)) <= 4


@pytest.mark.once
@pytest.mark.parametrize("setting", ["plain", "weights", "amounts", "prevalence"])
def test_the_paired_interval_is_that_of_a_plain_bootstrap(setting):
    y, a, b = two_models(2, 1500, (2, 1.5))
    rng = np.random.default_rng(0)
    extra, key = rng.lognormal(size=len(y)), "cost" if setting == "amounts" else "f1"

    def curves(rows):
        weights = extra[rows] if setting == "weights" else None
        for name, scores in (("a", a), ("b", b)):
            curve = tl.sweep(y[rows], scores[rows], sample_weight=weights)
            curve = curve.with_costs(fn=extra[rows]) if setting == "amounts" else curve
            yield name, curve.with_prevalence(0.1) if setting == "prevalence" else curve

    draws = rng.integers(len(y), size=(300, len(y)))
    values = np.array([[tl.best(curve, key)[key] for _, curve in curves(rows)] for rows in draws])
    low, high = np.quantile(values[:, 0] - values[:, 1], [0.025, 0.975])
    found = tl.compare_models(dict(curves(slice(None))), key).duel("a", "b").interval
    assert [found.low, found.high] == pytest.approx([low, high], abs=0.15 * (high - low))


def test_counts_direction_and_row_order_leave_a_paired_comparison_as_it_is():
    y, a, b = (np.round(each) for each in two_models(3, shifts=(2, 1)))
    unique, count = np.unique(np.stack([y, a, b]), axis=1, return_counts=True)
    expected = paired(y, a, b).interval
    assert paired(*unique, count=count).interval == expected
    assert paired(y[::-1], -a[::-1], -b[::-1], lower_is_positive=True).interval == expected


def test_flips_are_the_rows_decided_differently():
    for seed in range(15):
        y, a, options = random_sample(seed)
        b, sign = np.roll(a, 1), -1 if options["lower_is_positive"] else 1
        weights = options.get("sample_weight", np.ones(len(y)))
        found = tl.flips(tl.sweep(y, a, **options), a[0], tl.sweep(y, b, **options), b[0])
        before, after = sign * a >= sign * a[0], sign * b >= sign * b[0]
        assert found.rows.tolist() == np.flatnonzero((before != after) & (weights > 0)).tolist()
        assert found.newly_missed == pytest.approx(weights[before & ~after & (y == 1)].sum())
        assert found.new_false_alarms == pytest.approx(weights[after & ~before & (y == 0)].sum())


@pytest.mark.parametrize(
    "plan", [Plan(cost_fn=100), Plan(cost_fn="2*amount", cost_fp=5), Plan(prevalence=0.01)]
)
def test_a_plan_means_what_it_does_to_decide(plan):
    y, a, b = two_models(4)
    rows = pd.DataFrame({"y": y, "a": a, "b": b, "amount": np.arange(len(y)) / 10})
    models = {name: tl.read_scores(rows, label="y", score=name) for name in "ab"}
    found = tl.compare_models({name: each.curve for name, each in models.items()}, plan)
    for name, scores in models.items():
        point, record = found.standings[name].point, tl.decide(scores, plan, n_resamples=0)
        assert point.threshold == record.threshold != tl.best(scores.curve, plan.optimize).threshold
        assert point[plan.optimize] == pytest.approx(record.metrics[plan.optimize])


def test_constraints_given_beside_a_plan_are_added_to_it():
    y, a, _ = two_models(4)
    found = tl.compare_models({"a": tl.sweep(y, a)}, Plan(cost_fn=100), require="fpr<=0.01")
    assert found.standings["a"].point["fpr"] <= 0.01
