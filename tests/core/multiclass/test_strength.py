import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

import thresholdlab as tl
from tests.oracles import for_seeds
from thresholdlab.core.errors import InputError
from thresholdlab.core.multiclass.adjustment import STEPS, strength_path


def sample(seed, rows=150):
    """By turns with tied and zero probabilities, equal priors, and a target prior of 0."""
    rng = np.random.default_rng(seed)
    width = int(rng.integers(2, 9))
    proba = rng.dirichlet(np.full(width, 0.7), rows)
    train, target = rng.choice([1.0, 2, 4, 50], width), rng.choice([1.0, 2], width)
    if seed % 2:
        proba = proba.round(1)
    if seed % 4 == 0:
        target[0] = 0
    labels = np.array([rng.choice(width, p=row / row.sum()) for row in proba / train])
    return proba, labels, train / train.sum(), target / target.sum()


@for_seeds(24)
def test_every_step_is_what_adjusting_at_that_strength_predicts(seed):
    proba, labels, train, target = sample(seed)
    labels[:10] = -1
    classes = np.arange(proba.shape[1])
    path = strength_path(proba, labels, train, target)
    matrices, some = path.matrices(classes), path.matrices(classes[1:])
    for step, strength in enumerate(STEPS):
        predicted = tl.adjust_priors(proba, train, target, strength=strength).argmax(axis=1)
        assert (path.predicted[step] == np.bincount(predicted, minlength=len(classes))).all()
        assert path.changed[step] == np.sum(predicted != proba.argmax(axis=1))
        assert path.accuracy[step] == pytest.approx(np.mean(predicted[10:] == labels[10:]))
        if step % 30 == 0:
            expected = confusion_matrix(labels[10:], predicted[10:], labels=classes)
            assert (matrices[step] == expected).all()
            assert (some[step] == expected[1:, 1:]).all()


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@for_seeds(2)
def test_the_best_strength_beats_every_step(seed):
    proba, labels, train, _ = sample(2 * seed + 2)
    scores = [balanced_accuracy_score(labels, (proba / train**t).argmax(axis=1)) for t in STEPS]
    best = tl.adjust_priors(proba, train, strength="best", y_true=labels)
    assert balanced_accuracy_score(labels, best.argmax(axis=1)) == pytest.approx(max(scores))
    path = strength_path(proba, labels, train, np.ones_like(train))
    assert path.balanced_accuracy == pytest.approx(scores)


def test_of_equally_good_strengths_the_plain_correction_wins():
    halves = np.array([0.5, 0.5])
    assert strength_path(np.eye(2), np.arange(2), np.array([0.9, 0.1]), halves).best() == 1


def test_strength_is_the_power_of_the_priors_ratio():
    assert tl.adjust_priors([[0.2, 0.8]], [1, 4], strength=0)[0] == pytest.approx([0.2, 0.8])
    assert tl.adjust_priors([[0.2, 0.8]], [1, 4], strength=2)[0] == pytest.approx([0.8, 0.2])


@pytest.mark.parametrize("strength", [-1, 11, float("nan"), "much", None, "best"])
def test_a_strength_that_cannot_be_used_is_refused(strength):
    with pytest.raises(InputError, match="strength"):
        tl.adjust_priors([[0.2, 0.8]], [1, 4], strength=strength)
