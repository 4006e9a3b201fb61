"""Rows that share a subject."""

import math

import numpy as np
import pytest
from scipy.stats import beta
from sklearn.metrics import roc_auc_score

import thresholdlab as tl
from benchmarks.groups import SIZES, grouped_guarantees, interval_coverage, simulate, truth
from thresholdlab.core.curve.segments import Partition
from thresholdlab.core.curve.tally import group_folds
from thresholdlab.core.evaluation.models import difference_interval
from thresholdlab.core.selection.goals import Constraint, Goal
from thresholdlab.core.uncertainty import resampling
from thresholdlab.core.uncertainty.intervals import probability_of_holding
from thresholdlab.core.uncertainty.resampling import GroupDraws, Resamples


def subjects(seed=0, groups=200, correlation=0.5):
    rng = np.random.default_rng(seed)
    return simulate(rng, SIZES["geometric"](rng, groups), correlation)


def curve_of(sample, **options):
    return tl.sweep(sample.y, sample.scores, groups=sample.groups, **options)


def width(interval):
    return interval.high - interval.low


def paired(a, b, optimize="f1"):
    points = tl.best(a, optimize), tl.best(b, optimize)
    return difference_interval((a, b), points, Goal.parse(optimize))


def everything(y, scores, rival, amounts, **options):
    """Every number that groups have a say in."""
    a, b = (tl.sweep(y, each, **options).with_costs(fn=amounts) for each in (scores, rival))
    resampled = tl.bootstrap(a, "cost", n_resamples=30)
    ranges = [
        *tl.intervals(a, 1.0, ["recall", "precision", "f1", "cost"]).values(),
        *(tl.auc_interval(a), tl.compare_curves(a, b).interval, paired(a, b, "cost")),
        *(resampled.value, resampled.threshold, resampled.auc),
    ]
    numbers = [end for each in ranges for end in (each.low, each.high)]
    numbers.append(tl.guarantee(a, "recall>=0.7").threshold)
    holds = probability_of_holding(a, 1.0, Constraint.parse("recall>=0.9"))
    return [*numbers, resampled.expected, tl.recommend(a, "f1").threshold, holds]


def test_one_row_a_group_is_the_ungrouped_answer():
    s = subjects()
    rows = s.y, s.scores, s.rival, np.abs(s.rival)
    assert everything(*rows, groups=[f"p{i}" for i in range(len(s.y))]) == everything(*rows)


@pytest.mark.parametrize("groups", [100, 5000])
@pytest.mark.parametrize("weighted", [False, True])
def test_row_order_and_group_names_change_nothing(groups, weighted):
    s, rng = subjects(groups=groups), np.random.default_rng(1)
    rows = np.array([s.y, s.scores.round(1), s.rival.round(1), rng.integers(1, 4, len(s.y))])
    weights, order = rng.integers(1, 4, len(s.y)) / 3, rng.permutation(len(s.y))
    names = rng.permutation(groups).astype(str)[s.groups]
    first = everything(*rows, groups=s.groups, sample_weight=weights if weighted else None)
    second = everything(
        *rows[:, order], groups=names[order], sample_weight=weights[order] if weighted else None
    )
    assert second == pytest.approx(first, rel=1e-9)


def test_counts_are_repeated_rows():
    s = subjects()
    count = np.random.default_rng(0).integers(0, 4, len(s.y))
    y, scores, groups = (np.repeat(each, count) for each in (s.y, s.scores, s.groups))
    found = []
    for curve in (curve_of(s, count=count), tl.sweep(y, scores, groups=groups)):
        f1, auc = tl.intervals(curve, 1.0)["f1"], tl.auc_interval(curve)
        threshold = tl.guarantee(curve, "fpr<=0.1").threshold
        found.append([f1.low, f1.high, auc.low, auc.variance, threshold, curve.n_groups])
    assert found[0] == pytest.approx(found[1])


def test_copying_each_row_within_its_subject_adds_no_certainty():
    s = subjects(groups=100, correlation=0)
    rows = s.y, s.scores, s.rival, np.abs(s.rival)
    once = np.array(everything(*rows)[:10]).reshape(-1, 2)
    copies = [np.repeat(each, 10) for each in rows]
    tenfold = np.array(everything(*copies, groups=np.arange(len(s.y)).repeat(10))[:10]).reshape(
        -1, 2
    )
    ratios = np.diff(tenfold).ravel() / np.diff(once).ravel() / [1, 1, 1, 10, 1]
    assert np.all((ratios > 0.9) & (ratios < 1.1)), ratios


def test_without_an_error_the_limit_is_that_of_as_many_cases_as_subjects():
    curve = tl.sweep([1] * 400 + [0] * 400, [1] * 400 + [0] * 400, groups=np.arange(800) // 10)
    assert tl.intervals(curve, 1)["recall"].low == pytest.approx(beta.ppf(0.025, 40, 1))


def test_unrelated_rows_cost_little_width():
    s = subjects(groups=1000, correlation=0)
    grouped, plain = curve_of(s), tl.sweep(s.y, s.scores)
    for key, found in tl.intervals(grouped, 1.5).items():
        assert width(found) <= 1.25 * width(tl.intervals(plain, 1.5, key)[key]), key


def obuchowski(y, first, second, groups):
    """The covariance of two AUCs, as in Biometrics 53 (1997), 567-578."""
    clusters, m, n = np.unique(groups), y.sum(), (~y).sum()
    i10, i01, i = len(set(groups[y])), len(set(groups[~y])), len(clusters)

    def components(scores):
        psi = (np.sign(scores[y][:, None] - scores[~y]) + 1) / 2
        v10, v01, auc = psi.mean(axis=1), psi.mean(axis=0), psi.mean()
        x = [v10[groups[y] == c].sum() - (groups[y] == c).sum() * auc for c in clusters]
        z = [v01[groups[~y] == c].sum() - (groups[~y] == c).sum() * auc for c in clusters]
        return np.array(x), np.array(z)

    (x1, z1), (x2, z2) = components(first), components(second)
    s10 = i10 / ((i10 - 1) * m) * (x1 @ x2)
    s01 = i01 / ((i01 - 1) * n) * (z1 @ z2)
    s11 = i / (i - 1) * (x1 @ z2 + x2 @ z1)
    return s10 / m + s01 / n + s11 / (m * n)


def test_auc_variance_and_paired_test_are_obuchowskis():
    for seed in range(5):
        s = subjects(seed, groups=30)
        a, b = s.scores.round(1), s.rival.round(1)
        aa, ab, bb = (obuchowski(s.y, *pair, s.groups) for pair in ((a, a), (a, b), (b, b)))
        assert tl.auc_interval(tl.sweep(s.y, a, groups=s.groups)).variance == pytest.approx(aa)
        found = tl.compare_auc(s.y, a, b, groups=s.groups)
        assert found.covariance == pytest.approx(ab)
        assert found.z == pytest.approx(found.difference / math.sqrt(aa + bb - 2 * ab))


def test_a_pair_must_be_grouped_alike():
    s = subjects()
    renamed = tl.sweep(s.y, s.rival, groups=500 - s.groups)
    assert tl.compare_curves(curve_of(s), renamed).z == pytest.approx(
        tl.compare_auc(s.y, s.scores, s.rival, groups=s.groups).z
    )
    for groups in (None, s.groups // 2):
        with pytest.raises(tl.InputError, match="same groups"):
            tl.compare_curves(curve_of(s), tl.sweep(s.y, s.rival, groups=groups))


def test_groups_are_drawn_and_left_out_whole():
    # Group g has g + 1 rows, which alone have the score g.
    groups = np.repeat(np.arange(12), np.arange(1, 13))
    binned = resampling.bin_curve(tl.sweep(np.arange(78) % 2, groups, groups=groups))
    draws = GroupDraws(binned.pools, np.random.default_rng(0), 50)
    inside, outside = (
        sum(cases @ np.eye(12)[each.bins] for cases, each in zip(side, binned.classes, strict=True))
        / np.arange(1, 13)
        for side in (draws.in_bag, draws.out_of_bag)
    )
    assert np.all(inside % 1 == 0) and np.all(inside.sum(axis=1) == 12)
    assert np.array_equal(outside, inside == 0)


@pytest.mark.once
@pytest.mark.parametrize("pools", [4000, 150])
def test_resamples_spread_as_a_plain_loop_over_groups_does(pools, monkeypatch):
    monkeypatch.setattr(resampling, "MOST_POOLS", pools)
    s, rng = subjects(groups=400, correlation=0.8), np.random.default_rng(0)
    times = rng.multinomial(400, [1 / 400] * 400, 300)
    loop = [roc_auc_score(s.y, s.scores, sample_weight=each[s.groups]) for each in times]
    binned = resampling.bin_curve(curve_of(s))
    ours = Resamples(binned, GroupDraws(binned.pools, rng, 300).in_bag).auc()
    assert ours.std() == pytest.approx(np.std(loop), rel=0.2)


def test_the_paired_difference_counts_subjects():
    s = subjects(groups=60, correlation=0)
    once = paired(tl.sweep(s.y, s.scores), tl.sweep(s.y, s.rival))
    ids, y = np.arange(len(s.y)).repeat(10), s.y.repeat(10)
    tenfold = paired(*(tl.sweep(y, each.repeat(10), groups=ids) for each in (s.scores, s.rival)))
    assert width(tenfold) == pytest.approx(width(once), rel=0.25)


@pytest.mark.once
@pytest.mark.parametrize(("sizes", "correlation"), [("geometric", 0.8), ("lognormal", 0.3)])
def test_intervals_cover_and_guarantees_hold(sizes, correlation):
    for key, found in interval_coverage(sizes, 150, correlation, "mixed", 150).items():
        assert found.coverage >= 0.93, key
    guaranteed = grouped_guarantees(sizes, 150, correlation, "mixed", 120)
    assert max(broken for broken, _ in guaranteed.values()) <= 0.05
    assert guaranteed["recall>=0.9"][1] < 0.5


def test_one_subject_with_two_rows_of_ten_costs_little_width():
    """As for a small segment of data/fraud.csv."""
    y, scores = np.repeat([1, 0, 1, 0], [5, 5, 7, 352]), np.repeat([1, 0], [10, 359])
    groups = np.r_[0, 1, 2, 3, 4, 5, 5, 7:369]
    found = tl.intervals(tl.sweep(y, scores, groups=groups), 1)["precision"]
    assert (found.low, found.high) == pytest.approx(
        beta.ppf([0.025, 0.975], [5, 6], [6, 5]), abs=0.07
    )


def test_the_design_effect_is_the_larger_of_the_jackknifes_and_kishs():
    rng, size = np.random.default_rng(0), 6
    errors = rng.binomial(size, rng.beta(2, 3, 200))
    scores = np.append(np.arange(size) < errors[:, None], 1)
    curve = tl.sweep(np.arange(1201) == 1200, scores, groups=np.arange(1201) // size)
    share = errors.mean() / size
    left_out = (errors.sum() - errors) / (1200 - size)
    effect = 199 * left_out.var() / (share * (1 - share) / 1200)
    wrong, right = errors.sum() / effect, (1200 - errors.sum()) / effect
    expected = beta.ppf([0.025, 0.975], [wrong, wrong + 1], [right + 1, right])
    found = tl.intervals(curve, 1)["fpr"]
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-4)


def test_errors_that_grow_with_a_groups_size_widen_the_interval():
    sizes = np.repeat([1, 2, 4, 8, 16, 64], [64, 32, 16, 8, 4, 1])
    groups, rng = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(0)
    rates = np.log2(sizes) / 12
    found = []
    for each in (rates[groups], np.full(len(groups), rates[groups].mean())):
        scores = np.append(rng.random(len(groups)) < each, 1)
        curve = tl.sweep(np.arange(len(scores)) == len(groups), scores, groups=np.append(groups, 0))
        found.append(tl.intervals(curve, 1)["fpr"])
    # Larger groups would go on past the largest one's 50%.
    assert found[0].high > 0.6 and found[1].high < 0.35


def test_a_guarantee_says_that_it_is_approximate():
    curve = curve_of(subjects(groups=500))
    [note] = tl.guarantee(curve, "fpr<=0.05").notes
    assert "approximate" in note and "like these 500" in note
    s = subjects(groups=500)
    labels = tl.sweep_labels(np.c_[s.y, s.y], np.c_[s.scores, s.rival], groups=s.groups)
    assert "approximate" in " ".join(tl.guarantee(labels, "fpr<=0.05").notes)
    found = tl.target_zones(curve, rule_out="recall>=0.95", rule_in="fpr<=0.03", confidence=0.95)
    assert "approximate" in found.upper.notes[0]
    assert truth(found.review_from)["recall"] >= 0.95 and truth(found.flag_from)["fpr"] <= 0.03


@pytest.mark.parametrize(
    ("groups", "bound", "needed"),
    [(10, "recall>=0.5", 20), (10, "precision>=0.5", 20), (100, "fpr<=0.01", 299)],
)
def test_a_guarantee_is_refused_with_too_few_groups(groups, bound, needed):
    s = simulate(np.random.default_rng(0), np.full(groups, 100), 0)
    tl.guarantee(tl.sweep(s.y, s.scores), bound)
    with pytest.raises(tl.GoalNotMetError, match=f"at least {needed} subjects"):
        tl.guarantee(curve_of(s), bound)


def test_a_guarantee_made_on_resamples_keeps_its_margin():
    curve = curve_of(subjects(groups=400, correlation=0.8))
    found = tl.bootstrap(
        curve, "recall", select=lambda c: tl.guarantee(c, "fpr<=0.1"), n_resamples=60
    )
    assert np.median(found.thresholds) == pytest.approx(found.point.threshold, abs=0.08)


def test_the_probability_of_holding_counts_subjects():
    s, wanted = subjects(groups=40, correlation=0), Constraint.parse("recall>=0.85")
    once = tl.sweep(s.y, s.scores)
    rows = s.y.repeat(30), s.scores.repeat(30)
    grouped, naive = tl.sweep(*rows, groups=np.arange(len(s.y)).repeat(30)), tl.sweep(*rows)
    at = tl.best(once, "precision", require="recall>=0.88").threshold
    held = [probability_of_holding(each, at, wanted) for each in (once, grouped, naive)]
    assert held[1] == pytest.approx(held[0], abs=0.07) and held[2] > 0.99


def test_the_stable_pick_counts_subjects():
    picks = []
    for seed in range(15):
        s = subjects(seed, groups=40, correlation=0)
        rows = s.y.repeat(30), s.scores.repeat(30)
        grouped = tl.sweep(*rows, groups=np.arange(len(s.y)).repeat(30))
        curves = tl.sweep(s.y, s.scores), grouped, tl.sweep(*rows)
        picks.append([tl.recommend(each, "f1").threshold for each in curves])
    once, grouped, naive = np.transpose(picks)
    assert np.abs(grouped - once).sum() < np.abs(naive - once).sum() / 3


def test_folds_keep_groups_whole_and_share_out_each_class():
    curve = curve_of(subjects(groups=40, correlation=0.8))
    tallies = curve.positives, curve.negatives
    folds = group_folds(*tallies, 5, np.random.default_rng(0))
    pairs = [set(zip(t.groups, f, strict=True)) for t, f in zip(tallies, folds, strict=True)]
    assert len(pairs[0] | pairs[1]) == 40
    assert all(np.ptp(np.bincount([fold for _, fold in each])) <= 1 for each in pairs)


def test_a_part_is_as_if_swept_alone():
    s = subjects()
    is_second = np.arange(len(s.y)) % 3 == 0
    part = Partition(curve_of(s), is_second, "parts").sample(np.array([False, True]))
    alone = tl.sweep(s.y[is_second], s.scores[is_second], groups=s.groups[is_second])
    assert part.n_groups == alone.n_groups
    assert vars(tl.intervals(part, 1)["f1"]) == pytest.approx(vars(tl.intervals(alone, 1)["f1"]))


def test_caution_names_the_subjects():
    assert "come from 2" in tl.caution(
        curve_of(simulate(np.random.default_rng(0), np.full(20, 200), 0.2))
    )


@pytest.mark.parametrize("groups", [[0] * 8, [0, 0, 0, 0, 1, 1, 1, 1], [0, 1] * 4])
def test_one_or_two_groups_claim_little(groups):
    curve = tl.sweep([0, 1] * 4, [1, 3, 4, 5, 2, 2, 0, 6], groups=groups)
    assert width(tl.intervals(curve, 3)["recall"]) > 0.85
    assert not width(tl.auc_interval(curve)) < 0.5
    assert not width(tl.bootstrap(curve, n_resamples=20).value) < 0.5


def test_bad_groups_are_refused():
    with pytest.raises(tl.InputError, match=r"groups at row 1 .* is missing"):
        tl.sweep([0, 1, 0], [1, 2, 3], groups=["a", None, "a"])
    with pytest.raises(tl.InputError, match="2 values for 3 rows"):
        tl.sweep([0, 1, 0], [1, 2, 3], groups=["a", "a"])
