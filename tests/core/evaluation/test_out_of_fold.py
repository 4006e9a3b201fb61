import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import thresholdlab as tl


@pytest.mark.parametrize("estimator", [GaussianNB(), RidgeClassifier()])
@pytest.mark.parametrize("positive", [None, "benign", "malignant"])
def test_scores_speak_for_the_positive_class(estimator, positive):
    data = load_breast_cancer(as_frame=True)
    labels = pd.Series(data.target_names[data.target])
    scores = tl.out_of_fold(estimator, data.data, labels, pos_label=positive)
    assert tl.sweep(labels, scores, pos_label=positive).auc > 0.95


def test_a_model_that_memorises_learns_nothing_from_its_own_row_or_group():
    rng = np.random.default_rng(0)
    features, labels = rng.random((300, 3)).repeat(2, axis=0), rng.integers(0, 2, 300).repeat(2)
    memory = KNeighborsClassifier(1)
    assert tl.sweep(labels, tl.out_of_fold(memory, features, labels)).auc > 0.8
    apart = tl.out_of_fold(memory, features, labels, groups=np.arange(600) // 2)
    assert tl.sweep(labels, apart).auc == pytest.approx(0.5, abs=0.1)


def test_too_many_folds():
    with pytest.raises(tl.InputError, match="smaller class's size, 2"):
        tl.out_of_fold(GaussianNB(), [[1], [2], [3], [4], [5]], [0, 0, 0, 1, 1])
