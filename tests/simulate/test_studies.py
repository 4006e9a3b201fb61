import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from thresholdlab.core.errors import InputError
from thresholdlab.core.selection.plan import Plan
from thresholdlab.simulate.studies import by_imbalance, cross_validate, repeat, retune
from thresholdlab.simulate.trial import Experiment, Setup
from thresholdlab.simulate.truth import best_possible


def test_prior_correction_gains_over_nine_points_and_keeps_the_auc():
    shares = []
    draws = repeat(Setup(), progress=shares.append)
    assert draws.after["accuracy"].mean() - draws.before["accuracy"].mean() > 0.09
    assert draws.after["accuracy"].mean() < 0.8413
    # A saturated network gives scores that differ only in their last bits, and those can tie.
    assert draws.after["auc"] == pytest.approx(draws.before["auc"], abs=0.002)
    assert np.median(np.abs(draws.after["auc"] - draws.before["auc"])) == 0
    assert draws.before["accuracy"][0] == Experiment(Setup()).marks("none").accuracy
    assert shares == [step / 100 for step in range(1, 101)]


def test_imbalance_hurts_only_the_uncorrected_rule():
    found = by_imbalance(Setup(model="bayes", size=100), 3)
    before, after = (
        [getattr(draws, side)["accuracy"].mean() for draws in found.values()]
        for side in ("before", "after")
    )
    assert (min(found), max(found)) == (1, 99)
    assert before[0] == after[0]
    assert before[-1] < 0.6
    assert np.ptp(after) == 0


@pytest.mark.parametrize(("remedy", "weight"), [("none", None), ("weights", "balanced")])
def test_cross_validation_matches_scikit_learn(remedy, weight):
    experiment = Experiment(Setup(model="logistic"))
    points, labels, fold = experiment.train.points, experiment.train.labels, np.arange(200) % 5
    model = LogisticRegression(class_weight=weight)
    scores = cross_val_predict(
        model, points, labels, cv=PredefinedSplit(fold), method="predict_proba"
    )
    found = cross_validate(experiment, remedy)
    assert np.bincount(fold[labels == 1]).tolist() == [4] * 5
    assert found.out_of_fold.auc == pytest.approx(roc_auc_score(labels, scores[:, 1]))
    assert [each.auc for each in found.by_fold.folds] == pytest.approx(
        [roc_auc_score(labels[fold == k], scores[fold == k, 1]) for k in range(5)]
    )


def test_oversampled_rows_do_not_leak_into_the_held_out_fold():
    found = cross_validate(Experiment(Setup(model="forest", size=500)), "oversample")
    assert found.training.auc > 0.99 > 0.94 > found.out_of_fold.auc


def test_folds_without_a_positive_are_left_out_of_the_mean():
    found = cross_validate(Experiment(Setup(ratio=99)), "priors", 10)
    defined = [fold.auc for fold in found.by_fold.folds if not np.isnan(fold.auc)]
    assert len(defined) == 2
    assert found.by_fold.mean_auc == np.mean(defined)


def test_one_positive_cannot_be_cross_validated():
    with pytest.raises(InputError, match="only one training row"):
        cross_validate(Experiment(Setup(ratio=1000)))


def test_the_best_threshold_is_less_optimistic_as_samples_grow():
    experiment = Experiment(Setup(model="bayes"))
    small, large = (retune(experiment, "none", (9 * size, size), Plan()) for size in (10, 500))
    limit = best_possible(experiment.setup.gaussians, (9, 1)).f_beta
    assert small.apparent.mean() > limit + 0.04
    assert small.actual.mean() < limit - 0.02
    assert (large.apparent.mean(), large.actual.mean()) == pytest.approx((limit, limit), abs=0.02)
    assert large.thresholds.std() < small.thresholds.std() / 2
