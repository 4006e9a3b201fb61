import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn import metrics

import thresholdlab as tl
from tests.oracles import for_seeds

OUTPUT, COUNTS = [0.2, 0.2, 0.6], [100, 400, 500]
ADJUSTED = np.array([2.0, 0.5, 1.2]) / 3.7


def log_likelihoods(rng, shares, size, separation=2.0):
    """Labels, and the log-likelihood of each class for unit normals in a row."""
    labels = rng.choice(len(shares), size, p=shares)
    x = rng.normal(separation * labels)
    return labels, -((x[:, None] - separation * np.arange(len(shares))) ** 2) / 2


def posterior(logs, prior):
    return softmax(logs + np.log(prior), axis=1)


def test_the_worked_example_moves_the_prediction_from_class_2_to_class_0():
    assert tl.adjust_priors([OUTPUT], COUNTS) == pytest.approx(ADJUSTED[None, :])
    assert tl.adjust_priors(OUTPUT, [0.1, 0.4, 0.5]) == pytest.approx(ADJUSTED)
    assert tl.adjust_priors([OUTPUT], COUNTS, COUNTS)[0] == pytest.approx(OUTPUT)


@for_seeds(5)
def test_adjusting_gives_the_bayes_posterior_under_the_target(seed):
    rng = np.random.default_rng(seed)
    train, target = rng.dirichlet(np.ones(2 + seed), 2)
    _, logs = log_likelihoods(rng, target, 200)
    proba, expected = posterior(logs, train), posterior(logs, target)
    untouched = proba.copy()
    assert tl.adjust_priors(proba, 900 * train, target) == pytest.approx(expected)
    logits = logs + np.log(train) + 5000
    assert tl.adjust_priors(logits, train, target, logits=True) == pytest.approx(expected)
    assert (proba == untouched).all()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_priors_are_matched_by_name_not_by_order(frame):
    proba = frame({"cat": [0.2], "dog": [0.2], "owl": [0.6]})
    by_frequency = pd.Series(np.repeat(["cat", "dog", "owl"], COUNTS)).value_counts()
    assert tl.adjust_priors(proba, by_frequency)[0] == pytest.approx(ADJUSTED)
    for respelt in ({"OWL": 5, " cat": 1, "Dog": 4}, "OWL=5, cat=1, Dog=4"):
        assert tl.adjust_priors(proba, respelt)[0] == pytest.approx(ADJUSTED)
    assert tl.adjust_priors([OUTPUT], {2: 500, 0.0: 100, "1": 400})[0] == pytest.approx(ADJUSTED)


@pytest.mark.parametrize("row", [[0, np.nan, 1], [0, 1, np.inf], [-np.inf] * 3])
def test_unusable_logits_are_refused(row):
    with pytest.raises(tl.InputError, match=r"row 1 .* missing or infinite logit"):
        tl.adjust_priors([[0, -np.inf, 1], row], COUNTS, logits=True)


def test_two_classes_as_one_column_keep_their_auc():
    labels, logs = log_likelihoods(np.random.default_rng(0), [0.5, 0.5], 2000)
    score = posterior(logs, [0.9, 0.1])[:, 1]
    adjusted = tl.adjust_priors(score, 0.1)
    assert adjusted == pytest.approx(posterior(logs, [0.5, 0.5])[:, 1])
    assert tl.adjust_priors(score, [180, 20])[:, 1] == pytest.approx(adjusted)
    assert tl.sweep(labels, adjusted).auc == pytest.approx(tl.sweep(labels, score).auc, abs=1e-12)


@pytest.mark.parametrize(
    ("proba", "train", "target", "message"),
    [
        ([[0, 0.6, 0.4]], [0, 0.5, 0.5], None, "training prior of class '0' is 0"),
        ([OUTPUT], [1, 2], None, "each of the 3 classes"),
        ([OUTPUT], [1, -2, 3], None, "class '1' must be a count"),
        ([OUTPUT], [1, np.nan, 3], None, "class '1' must be a count"),
        ([OUTPUT], {0: 1, 1: 1}, None, "no training prior for class '2'"),
        ([OUTPUT], {0: 1, 1: 1, 7: 1}, None, "names the class '7'"),
        ([OUTPUT], COUNTS, [0, 0, 0], "Every target prior is 0"),
        ([OUTPUT], COUNTS, "uniformly", "must be 'equal', 'em' or numbers"),
        ([OUTPUT, [1, 0, 0]], COUNTS, [0, 1, 1], "Row 1"),
        ([OUTPUT, [0, 0, 0]], COUNTS, None, "row 1 .* is 0 for every class"),
        ([OUTPUT, [0.5, np.nan, 0]], COUNTS, None, "row 1 .* missing"),
        ([[2.0, -1.0, 0.3]], COUNTS, None, "logits=True"),
        ([], COUNTS, None, "shape"),
        ([["a", "b", "c"]], COUNTS, None, "must be numbers"),
    ],
)
def test_bad_input_is_refused(proba, train, target, message):
    with pytest.raises(tl.InputError, match=message):
        tl.adjust_priors(proba, train, target)


@for_seeds(4)
def test_em_recovers_a_known_shift(seed):
    train, shifted = [0.7, 0.25, 0.05], [0.1, 0.3, 0.6]
    _, logs = log_likelihoods(np.random.default_rng(seed), shifted, 50_000)
    proba = posterior(logs, train)
    assert tl.estimate_priors(proba, train) == pytest.approx(shifted, abs=0.01)
    assert tl.adjust_priors(proba, train, "em").mean(axis=0) == pytest.approx(shifted, abs=0.01)


@for_seeds(12)
def test_em_reaches_the_most_likely_priors_for_weak_models_and_absent_classes(seed):
    rng = np.random.default_rng(seed)
    train, shifted = rng.dirichlet(np.ones(2 + seed % 5), 2)
    shifted[0] *= seed % 2
    _, logs = log_likelihoods(rng, shifted / shifted.sum(), 1000, separation=0.2 + seed / 6)
    estimate = tl.estimate_priors(posterior(logs, train), train)
    # The likelihood is concave, so it is highest where no class's gradient exceeds 1.
    gradient = (np.exp(logs) / (np.exp(logs) @ estimate)[:, None]).mean(axis=0)
    assert gradient.max() == pytest.approx(1, abs=1e-5)


@for_seeds(5)
def test_the_scorecard_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(3 + seed, 20))
    labels, logs = log_likelihoods(rng, shares, 600)
    proba = posterior(logs.round(1), shares)
    card, said = tl.scorecard(labels, proba), proba.argmax(axis=1)
    assert (card.matrix == metrics.confusion_matrix(labels, said)).all()
    assert card.recall == pytest.approx(metrics.recall_score(labels, said, average=None))
    assert card.metrics() == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, said),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, said),
            "macro_f1": metrics.f1_score(labels, said, average="macro"),
            "macro_precision": metrics.precision_score(labels, said, average="macro"),
            "macro_auc": metrics.roc_auc_score(labels, proba, multi_class="ovr"),
            "log_loss": metrics.log_loss(labels, proba),
        }
    )


def test_columns_in_another_order_are_matched_by_name():
    proba = pd.DataFrame({"low": [0.9, 0.2], "high": [0.1, 0.8]})
    assert tl.scorecard(["low", "high"], proba).log_loss == pytest.approx(0.164, abs=5e-4)


def test_what_is_undefined_for_a_class_is_left_out_of_the_mean():
    card = tl.scorecard([0, 0, 1], [[0.7, 0.2, 0.1], [0.8, 0.1, 0.1], [0.6, 0.3, 0.1]])
    assert card.recall == pytest.approx([1, 0, np.nan], nan_ok=True)
    assert (card.balanced_accuracy, card.macro_auc) == (0.5, 1)
    assert card.macro_precision == pytest.approx(2 / 3)


@pytest.mark.parametrize(("labels", "message"), [([0, 5], "class '5'"), ([0, None], "missing")])
def test_a_label_without_a_column_is_refused(labels, message):
    with pytest.raises(tl.InputError, match=message):
        tl.scorecard(labels, [[0.9, 0.1], [0.2, 0.8]])
