import numpy as np
import pytest
from scipy import special, stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

import thresholdlab as tl
from benchmarks import regret
from benchmarks.families import FAMILIES, HELD_OUT, SHARP, TUNED
from tests.oracles import cells, counts_at, for_seeds, random_sample
from thresholdlab.core.curve.curve import sweep_rows
from thresholdlab.core.selection.goals import Goal
from thresholdlab.core.selection.smoothing import smoothed_share

NORMALS = TUNED[0]
KEYS = ["f1", "youden", "mcc", "cost"]
LIMITS = [[], [], ["recall>=0.7"], ["fpr<=0.2"], ["precision>=0.8"], ["flagged<=0.3", "npv>=0.6"]]


def sample(seed=0, size=400, prevalence=0.25, family=NORMALS):
    return family.draw(size, prevalence, np.random.default_rng(seed))


def times_lower(curves, key, true_merit, grid=NORMALS.grid, require=()):
    """The argmax's mean regret over that of `recommend`."""
    chosen = np.array(
        [[f(c, key, require=require).threshold for f in (tl.best, tl.recommend)] for c in curves]
    )
    exact, stable = np.max(true_merit(grid)) - true_merit(chosen).mean(axis=0)
    return exact / stable


@for_seeds(300)
def test_it_is_a_real_point_that_meets_the_goal_or_the_same_refusal(seed):
    y, scores, options = random_sample(seed, None if seed % 20 else 6000)
    rng = np.random.default_rng(seed)
    key, require = rng.choice([*tl.METRICS, "cost", "f2"]), LIMITS[rng.integers(len(LIMITS))]
    costs = {cell: rng.integers(-2, 6, rng.choice([None, len(y)])) for cell in ("tp", "fp", "fn")}
    curve = tl.sweep(y, scores, **options).with_costs(**costs)
    try:
        tl.best(curve, key, require=require)
    except tl.GoalNotMetError as expected:
        with pytest.raises(tl.GoalNotMetError) as raised:
            tl.recommend(curve, key, require=require)
        assert str(raised.value) == str(expected)
        assert repr(raised.value.nearest) == repr(expected.nearest)
        return
    point = tl.recommend(curve, key, require=iter(require))
    assert cells(point) == pytest.approx(counts_at(y, scores, point.threshold, **options))
    assert point.threshold in curve.table([]).threshold.to_numpy()
    assert Goal.parse(key, require).shortfall(point) == 0
    assert not np.isnan(point[key])


@for_seeds(30)
def test_row_order_never_matters(seed):
    y, scores, options = random_sample(seed, 300 if seed % 4 else 9000)
    amounts = np.random.default_rng(seed).lognormal(size=len(y))
    weights = options.pop("sample_weight", np.ones(len(y)))

    def pick(order):
        curve = tl.sweep(y[order], scores[order], sample_weight=weights[order], **options)
        curve = curve.with_costs(fn=amounts[order])
        return [tl.recommend(curve, key).threshold for key in KEYS]

    assert pick(np.random.default_rng(1).permutation(len(y))) == pick(slice(None))


@pytest.mark.parametrize("key", KEYS)
@for_seeds(3)
def test_the_scale_and_direction_of_scores_do_not_matter(key, seed):
    y, scores = sample(seed)
    expected = cells(tl.recommend(tl.sweep(y, scores), key))
    for rescaled in (np.exp(9 * scores), special.expit(7 * scores), 1e6 + scores**3):
        assert cells(tl.recommend(tl.sweep(y, rescaled), key)) == expected
    assert cells(tl.recommend(tl.sweep(y, -scores, lower_is_positive=True), key)) == expected


@for_seeds(8)
def test_counts_are_rows_and_equal_weights_are_nothing(seed):
    y, scores = sample(seed, 150)
    count = np.random.default_rng(seed).integers(1, 9, len(y))
    repeated = tl.sweep(y.repeat(count), scores.repeat(count))
    assert cells(tl.recommend(tl.sweep(y, scores, count=count))) == cells(tl.recommend(repeated))
    for weight in (1e-6, 1000):
        weighted = tl.sweep(y, scores, sample_weight=np.full(len(y), weight))
        assert tl.recommend(weighted).threshold == tl.recommend(tl.sweep(y, scores)).threshold


@pytest.mark.parametrize("key", ["f1", "mcc", "cost", "prior_adjusted_accuracy"])
def test_prevalence_acts_as_weights_by_class_do(key):
    y, scores = sample(size=1000, prevalence=0.5)
    curve = tl.sweep(y, scores)
    weighted = tl.sweep(y, scores, sample_weight=np.where(y, 1, 9)).with_prior(0.1)
    threshold = tl.recommend(curve.with_prevalence(0.1, volume=1e6), key).threshold
    assert threshold == tl.recommend(weighted, key).threshold
    assert threshold > tl.recommend(curve, key).threshold + 0.5


def test_constant_costs_give_the_closed_form_however_they_are_written():
    y, scores = sample(size=20_000)
    curve = tl.sweep(y, scores)
    threshold = tl.recommend(curve.with_costs(fp=2, fn=20), "cost").threshold
    assert threshold == pytest.approx(0.75 + np.log(3 * 2 / 20) / 1.5, abs=0.05)
    for same in ({"tp": -9, "fn": 1, "fp": 4, "tn": 3}, {"fn": np.full(len(y), 10.0)}):
        assert tl.recommend(curve.with_costs(**same), "cost").threshold == threshold


@pytest.mark.parametrize("key", [*KEYS, "accuracy", "f2", "recall", "precision"])
@pytest.mark.parametrize(("negatives", "positives"), [(1, 1), (3, 2), (500, 3), (5000, 5000)])
def test_separate_classes_are_cut_where_best_cuts_them(key, negatives, positives):
    y = np.repeat([0, 1], [negatives, positives])
    curve = tl.sweep(y, np.arange(len(y)))
    point = tl.recommend(curve, key)
    assert point.threshold == tl.best(curve, key).threshold
    assert point.fp == 0
    assert point.fn == 0 or key == "precision"


def test_one_stray_label_does_not_move_the_cut_from_the_gap():
    y = np.repeat([0, 1], [300, 100])
    y[20] = 1
    assert tl.recommend(tl.sweep(y, np.arange(400))).threshold == 300


@pytest.mark.parametrize(
    ("y", "scores", "expected"),
    [
        ([1, 0, 1, 0], [0.5] * 4, 0.5),
        ([1, 0], [0.2, 0.8], 0.2),
        ([1, 1, 0], [0.2, 0.6, 0.9], 0.2),
        ([0] * 9 + [1] + [0] + [1] * 5, [0] * 10 + [1] * 6, 1),
    ],
)
def test_the_smallest_samples(y, scores, expected):
    assert tl.recommend(tl.sweep(y, scores, pos_label=1)).threshold == expected


@pytest.mark.parametrize("is_positive", [True, False])
def test_a_segment_of_one_class(is_positive):
    curve = sweep_rows(np.full(5000, is_positive), np.arange(5000.0))
    assert tl.recommend(curve, "accuracy")["accuracy"] == 1


@pytest.mark.parametrize(
    ("key", "limit"),
    [("recall", "fpr<=0.1"), ("recall", "precision>=0.7"), ("specificity", "recall>=0.9")],
)
@for_seeds(10)
def test_a_one_sided_metric_goes_to_its_limit_and_wastes_nothing(seed, key, limit):
    curve = tl.sweep(*sample(seed, 300 if seed % 3 else 30_000))
    stable, exact = (pick(curve, key, require=limit) for pick in (tl.recommend, tl.best))
    assert stable.threshold == exact.threshold


def test_a_narrow_range_between_landmarks_is_found():
    curve = tl.sweep(*sample(size=200_000))
    point = tl.recommend(curve, require=["flagged_count>=9001", "flagged_count<=9003"])
    assert 9001 <= point.flagged <= 9003


@pytest.mark.parametrize("family", FAMILIES + SHARP, ids=lambda family: family.name)
def test_it_nears_the_exact_optimum_in_a_large_sample(family):
    curve = tl.sweep(*sample(size=300_000, family=family))
    assert tl.recommend(curve)["f1"] == pytest.approx(tl.best(curve)["f1"], abs=1e-3)


@pytest.mark.parametrize("cases", [10**6, 10**12])
@for_seeds(10)
def test_wiggles_that_are_not_noise_are_followed(seed, cases):
    shares = np.random.default_rng(seed).random(300)
    count = (np.concatenate([shares, 1 - shares]) * cases).astype(int)
    curve = tl.sweep(np.repeat([1, 0], 300), np.tile(np.arange(300), 2), count=count)
    assert tl.recommend(curve, "youden").threshold == tl.best(curve, "youden").threshold


def test_a_real_step_is_found():
    curves = [tl.sweep(*sample(seed, 3000, 0.3, SHARP[0])) for seed in range(20)]
    assert [tl.recommend(c).threshold for c in curves] == pytest.approx([0.7] * 20, abs=0.005)


def test_the_smoothed_share_is_near_the_true_chance():
    y, scores = sample(size=20_000)
    y, scores = y[np.argsort(-scores)].astype(float), np.sort(scores)[::-1]
    true = special.expit(1.5 * (scores - 0.75) - np.log(3))
    share = smoothed_share(y[None], 1 - y[None], scores[None], jump_after=np.array([5000]))
    assert np.abs(share - true).mean() < 0.005


def test_it_beats_the_argmax_with_very_rare_positives():
    curves = (tl.sweep(*sample(seed, 10_000, 0.001)) for seed in range(100))
    assert times_lower(curves, "youden", lambda t: NORMALS.truth(t, 0.001)["youden"]) > 1.3


@pytest.mark.parametrize(
    "coarsen", [lambda s: np.floor(s * 4) / 4, lambda s: np.where(s < 0, -9, np.minimum(s, 2))]
)
def test_it_beats_the_argmax_with_ties_and_piles(coarsen):
    samples = (sample(seed, 600) for seed in range(100))
    curves = [tl.sweep(y, coarsen(scores)) for y, scores in samples]
    levels = np.unique(coarsen(NORMALS.grid[1:]))

    def true_f1(thresholds):
        return NORMALS.truth(levels[levels.searchsorted(thresholds)], 0.25)["f1"]

    assert times_lower(curves, "f1", true_f1, levels) > 2


def test_it_beats_the_argmax_when_low_scores_were_sampled_thinly():
    def curve(seed):
        y, scores = sample(seed, 3000)
        chance = np.clip(special.expit(scores - 1), 0.1, 1)
        kept = np.random.default_rng([seed, 1]).random(len(y)) < chance
        return tl.sweep(y, scores, sample_weight=kept / chance)

    assert times_lower(map(curve, range(80)), "f1", lambda t: NORMALS.truth(t, 0.25)["f1"]) > 2


@pytest.mark.parametrize("tilt", [-0.7, 0, 0.7])
def test_it_beats_the_argmax_when_a_miss_costs_its_amount(tilt):
    def curve(seed):
        y, scores = sample(seed, 2000)
        noise = np.random.default_rng([seed, 1]).lognormal(-0.5, 1, len(y))
        amounts = 4 * noise * np.exp(tilt * (scores - 1.5) - tilt**2 / 2)
        return tl.sweep(y, scores).with_costs(tp=1, fp=1, fn=amounts)

    def true_saving(thresholds):
        recovered = 0.25 * 4 * stats.norm.sf(thresholds, 1.5 + tilt)
        return recovered - NORMALS.truth(thresholds, 0.25).flagged

    assert times_lower(map(curve, range(80)), "cost", true_saving) > 1.5


@pytest.mark.once
@pytest.mark.parametrize("families", [TUNED, HELD_OUT], ids=["tuned", "held out"])
def test_the_study_in_brief(families):
    ratios = np.array([regret.advantage(each, sizes=[1000], repeats=25) for each in families])
    assert (stats.gmean(ratios) >= [3, 3, 1.5]).all()
    assert ratios[:, 0].min() >= 1


class Scores(ClassifierMixin, BaseEstimator):
    def fit(self, scores, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, scores):
        return scores[:, 0]


def test_the_study_uses_the_rule_that_scikit_learn_does():
    y, scores = sample()
    tuned = TunedThresholdClassifierCV(Scores(), scoring=make_scorer(f1_score))
    expected = tuned.fit(scores[:, None], y).best_threshold_
    assert regret.cross_validated(y, scores)[0] == pytest.approx(expected)


@pytest.mark.parametrize("family", FAMILIES + SHARP, ids=lambda family: family.name)
def test_each_family_draws_what_its_truth_says(family):
    curve = tl.sweep(*sample(size=100_000, family=family))
    point = tl.best(curve)
    shares = np.array(cells(point)) / point.total
    assert shares == pytest.approx(cells(family.truth(point.threshold, 0.25)), abs=0.005)
    assert curve.auc == pytest.approx(family.auc, abs=0.005)
