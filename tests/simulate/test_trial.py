import warnings
from dataclasses import astuple

import numpy as np
import pytest
from sklearn import metrics
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from thresholdlab.core.errors import InputError
from thresholdlab.simulate.gaussians import Gaussians, lattice
from thresholdlab.simulate.trial import (
    MODELS,
    REMEDIES,
    Experiment,
    Setup,
    majority,
    marks_of,
    resampled,
)
from thresholdlab.simulate.truth import boundary, shown_rows, terrain

FIVE = Gaussians(spreads=(1, 0.5, 2.5, 1, 1), correlations=(0, 0.9, 0, -0.9, 0), noise=0.1)


def test_the_default_is_the_classic_experiment():
    experiment = Experiment(Setup())
    assert (experiment.train.counts.tolist(), experiment.test.counts.tolist()) == (
        [180, 20],
        [500, 500],
    )
    network = MLPClassifier(
        solver="lbfgs", hidden_layer_sizes=(2,), activation="logistic", random_state=42
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(experiment.train.points, experiment.train.labels)
    proba = network.predict_proba(experiment.test.points)
    assert experiment.scorecard("none").proba == pytest.approx(proba, abs=1e-4)
    assert (experiment.scorecard("priors").predicted == (proba / [0.9, 0.1]).argmax(axis=1)).all()


@pytest.mark.parametrize("gaussians", [Gaussians(), FIVE])
def test_marks_match_scikit_learn(gaussians):
    experiment = Experiment(Setup(gaussians=gaussians, model="logistic", prevalence=0.2))
    labels, proba = experiment.test.labels, experiment.scorecard("priors").proba
    said, is_binary = proba.argmax(axis=1), gaussians.classes == 2
    assert astuple(experiment.marks("priors", beta=2)) == pytest.approx(
        (
            metrics.accuracy_score(labels, said),
            metrics.balanced_accuracy_score(labels, said),
            metrics.fbeta_score(labels, said, beta=2, average="binary" if is_binary else "macro"),
            metrics.roc_auc_score(labels, proba[:, 1] if is_binary else proba, multi_class="ovr"),
        )
    )


@pytest.mark.parametrize("remedy", list(REMEDIES)[1:])
@pytest.mark.parametrize("model", MODELS)
def test_every_remedy_helps_every_model(model, remedy):
    experiment = Experiment(Setup(model=model, size=1000, ratio=19))
    assert experiment.marks(remedy).accuracy > experiment.marks("none").accuracy + 0.03


@pytest.mark.parametrize("gaussians", [Gaussians(), Gaussians(separation=0, noise=0.4), FIVE])
@pytest.mark.parametrize("model", MODELS)
def test_one_positive_in_training_and_test(model, gaussians):
    options = {"size": 20, "ratio": 1000, "test_size": 20, "prevalence": 0.001}
    experiment = Experiment(Setup(gaussians=gaussians, model=model, **options))
    assert experiment.train.counts[-1] == experiment.test.counts[-1] == 1
    for remedy in REMEDIES:
        assert np.isfinite(astuple(experiment.marks(remedy))).all()
        assert terrain(experiment, remedy).proba.sum(axis=2) == pytest.approx(1, abs=1e-4)


def test_fitting_leaves_the_warning_filters_alone():
    Experiment(Setup()).marks("none")
    before = list(warnings.filters)
    Experiment(Setup(seed=1)).marks("none")
    assert warnings.filters == before


def test_resampling_makes_classes_equal_from_their_own_rows():
    train = Experiment(Setup()).train
    rows = {(*point, label) for point, label in zip(train.points, train.labels, strict=True)}
    for remedy, size, different in (("oversample", 180, 200), ("undersample", 20, 40)):
        found = resampled(train, remedy, 0)
        kept = {(*point, label) for point, label in zip(found.points, found.labels, strict=True)}
        assert found.counts.tolist() == [size, size]
        assert kept <= rows
        assert len(kept) == different


def test_the_majority_is_the_training_sets():
    experiment = Experiment(Setup(prevalence=0.7))
    assert astuple(marks_of(majority(experiment, experiment.test))) == (0.3, 0.5, 0, 0.5)


def test_the_bayes_boundaries_lie_where_the_formula_says():
    land = terrain(Experiment(Setup(model="bayes")), "none")
    for line, x in ((land.default, np.log(9) / 2), (land.corrected, 0), (land.optimal, 0)):
        assert line[:-1, 0] == pytest.approx(x, abs=1e-6)
        assert (np.nanmin(line[:, 1]), np.nanmax(line[:, 1])) == (-4, 4)


def test_a_boundary_between_many_classes_runs_only_where_the_leaders_tie():
    world, axis = Gaussians(spreads=(1,) * 5, correlations=(0,) * 5), np.linspace(-4, 4, 101)
    line = boundary(axis, world.posterior(lattice(axis), [1] * 5).reshape(101, 101, 5))
    proba = world.posterior(line[~np.isnan(line[:, 0])], [1] * 5)
    second, first = np.sort(proba)[:, -2:].T
    assert (first - second).max() < 0.02
    assert len({frozenset(pair) for pair in np.argsort(proba)[first > 0.3, -2:]}) == 5


def test_thinning_keeps_a_rare_class():
    test = Experiment(Setup(test_size=10_000, prevalence=0.005)).test
    assert test.take(shown_rows(test)).counts.tolist() == [1194, 50]


@pytest.mark.parametrize(
    "options", [{"model": "svm"}, {"size": 3}, {"prevalence": 1}, {"seed": -1}]
)
def test_impossible_setups_are_refused(options):
    with pytest.raises(InputError):
        Setup(**options)
