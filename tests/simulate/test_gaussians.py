import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm
from sklearn.metrics import precision_recall_curve, roc_auc_score

from thresholdlab.core.errors import InputError
from thresholdlab.simulate.gaussians import Gaussians, class_counts
from thresholdlab.simulate.truth import best_possible

WORLDS = {
    "classic": Gaussians(),
    "correlated": Gaussians(spreads=(1.5, 1.5), correlations=(0.7, 0.7)),
    "noisy": Gaussians(noise=0.2),
    "alike": Gaussians(separation=0),
    "unequal": Gaussians(spreads=(2, 0.6), correlations=(-0.5, 0.8), noise=0.05),
    "extreme": Gaussians(separation=6, spreads=(2.5, 0.5), correlations=(0, 0.9)),
    "three": Gaussians(spreads=(1, 0.5, 2), correlations=(0, 0.9, -0.3), noise=0.1),
    "five": Gaussians(spreads=(1,) * 5, correlations=(0,) * 5),
}


def test_the_classic_classes_lie_one_unit_either_side():
    assert Gaussians().means.tolist() == [[-1, 0], [1, 0]]


def test_neighbours_are_the_separation_apart():
    means = WORLDS["five"].means
    assert np.linalg.norm(means - np.roll(means, 1, axis=0), axis=1) == pytest.approx([2] * 5)


def test_draws_and_densities_have_the_stated_covariance():
    world = Gaussians(spreads=(2, 0.5), correlations=(0.6, -0.8))
    sample = world.draw((100_000, 100_000), (0,))
    for label, covariance in enumerate([[[4, 2.4], [2.4, 4]], [[0.25, -0.2], [-0.2, 0.25]]]):
        points = sample.points[sample.labels == label]
        assert np.cov(points.T) == pytest.approx(np.array(covariance), rel=0.02)
        expected = multivariate_normal(world.means[label], covariance).pdf(points[:50])
        assert world.densities(points[:50])[:, label] == pytest.approx(expected)


def test_other_settings_move_the_same_points():
    near, far = Gaussians().draw((9, 3), (1,)), Gaussians(separation=4).draw((9, 30), (1,))
    assert far.points[:12] - near.points == pytest.approx(np.array([[-1, 0]] * 9 + [[1, 0]] * 3))


@pytest.mark.parametrize("name", ["noisy", "unequal", "three"])
def test_the_posterior_is_calibrated(name):
    world = WORLDS[name]
    counts = class_counts(300_000, 9, world.classes)
    sample = world.draw(counts, (2,))
    probability = world.posterior(sample.points, counts)[:, -1]
    for rows in np.array_split(np.argsort(probability), 10):
        share = np.mean(sample.labels[rows] == world.classes - 1)
        assert share == pytest.approx(probability[rows].mean(), abs=0.01)


def test_the_classic_limits_are_the_known_ones():
    limit = best_possible(Gaussians(), (500, 500))
    assert limit.accuracy == pytest.approx(norm.cdf(1), abs=1e-12)
    assert limit.auc == pytest.approx(norm.cdf(np.sqrt(2)), abs=1e-6)
    noisy = best_possible(WORLDS["noisy"], (1, 1)).accuracy
    assert noisy == pytest.approx(0.8 * norm.cdf(1) + 0.2 * norm.cdf(-1))


@pytest.mark.once
@pytest.mark.parametrize("ratio", [1, 9])
@pytest.mark.parametrize("name", WORLDS)
def test_the_limits_agree_with_a_large_simulation(name, ratio):
    world = WORLDS[name]
    counts = class_counts(200_000, ratio, world.classes)
    sample, limit = world.draw(counts, (3,)), best_possible(world, counts, 2.0)
    labels, proba = sample.labels, world.posterior(sample.points, counts)
    even = world.posterior(sample.points, [1] * world.classes).argmax(axis=1)
    recalls = [np.mean(even[labels == k] == k) for k in range(world.classes)]
    aucs = [roc_auc_score(labels == k, proba[:, k]) for k in range(world.classes)]
    assert limit.accuracy == pytest.approx(np.mean(proba.argmax(axis=1) == labels), abs=0.005)
    assert limit.balanced_accuracy == pytest.approx(np.mean(recalls), abs=0.005)
    assert limit.auc == pytest.approx(np.mean(aucs), abs=0.005)
    if world.classes == 2:
        precision, recall, _ = precision_recall_curve(labels, proba[:, 1])
        f2 = 5 * precision * recall / np.maximum(4 * precision + recall, 1e-300)
        assert limit.f_beta == pytest.approx(f2.max(), abs=0.007)
    else:
        assert np.isnan(limit.f_beta)


@pytest.mark.parametrize("classes", [2, 3, 4, 5])
@pytest.mark.parametrize("ratio", [1 / 999, 1, 2.5, 1000])
@pytest.mark.parametrize("size", [20, 201, 10_000])
def test_counts_add_up_and_no_class_is_empty(size, ratio, classes):
    counts = class_counts(size, ratio, classes)
    assert sum(counts) == size
    assert min(counts) >= 1


@pytest.mark.parametrize(
    "options",
    [
        {"noise": 0.5},
        {"spreads": (0, 1)},
        {"correlations": (0, 1)},
        {"spreads": (1, 1, 1)},
        {"separation": float("nan")},
    ],
)
def test_impossible_classes_are_refused(options):
    with pytest.raises(InputError):
        Gaussians(**options)
