import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.datasets import make_multilabel_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import thresholdlab as tl

MODEL = LogisticRegression()


def draw(seed=0, size=600):
    rng = np.random.default_rng(seed)
    y = (rng.random(size) < 0.2).astype(int)
    return rng.normal(size=(size, 2)) + np.outer(y, [1.5, 0]), y


def test_scikit_learns_checks():
    results = check_estimator(tl.ThresholdClassifier(MODEL), on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 50


def test_the_exact_choice_is_the_best_on_out_of_fold_scores():
    (X, y), folds = draw(), StratifiedKFold(4)
    scores = cross_val_predict(MODEL, X, y, cv=folds, method="predict_proba")[:, 1]
    precision, recall, cuts = (each[: len(y)] for each in precision_recall_curve(y, scores))
    model = tl.ThresholdClassifier(
        MODEL, optimize="precision", require="recall>=0.8", method="exact", cv=folds
    ).fit(X, y)
    expected = cuts[np.where(recall >= 0.8, precision, 0).argmax()]
    assert np.array_equal(scores >= model.threshold_, scores >= expected)
    refitted = LogisticRegression().fit(X, y).predict_proba(X)[:, 1]
    assert np.array_equal(model.predict(X), refitted >= model.threshold_)


@pytest.mark.parametrize("inner", [MODEL, LinearSVC()], ids=["probability", "margin"])
def test_the_positive_class_may_sort_first(inner):
    X, y = draw()
    named = tl.ThresholdClassifier(inner).fit(X, np.where(y, "fraud", "ok"))
    assert named.pos_label_ == "fraud"
    assert np.array_equal(
        named.predict(X) == "fraud", tl.ThresholdClassifier(inner).fit(X, y).predict(X)
    )


def test_costs_by_row_and_weights_give_the_cheapest_cut_of_a_frozen_model():
    (X, y), rng = draw(1), np.random.default_rng(1)
    frozen = FrozenEstimator(LogisticRegression().fit(*draw(2)))
    amounts, weights = pd.Series(rng.lognormal(2, 1, len(y))), rng.random(len(y))
    model = tl.ThresholdClassifier(frozen, method="exact", cost_fp=3)
    model.fit(X, y, weights, costs={"fn": amounts})
    scores = frozen.predict_proba(X)[:, 1]

    def cost(is_flagged):
        return weights @ np.where(y, amounts * ~is_flagged, 3 * is_flagged)

    least = min(cost(scores >= cut) for cut in scores)
    assert cost(model.predict(X) == 1) == pytest.approx(least)
    record = pickle.loads(pickle.dumps(model)).record_
    assert (record.threshold, record.metrics["cost"]) == (model.threshold_, pytest.approx(least))


def test_a_guarantee_holds_for_the_model_that_predicts():
    broken = []
    for seed in range(150):
        model = tl.ThresholdClassifier(MODEL, require="fpr<=0.1", confidence=0.9, cv=2)
        fitted = model.fit(*draw(seed, 400)).estimator_
        cut = np.log(model.threshold_ / (1 - model.threshold_)) - fitted.intercept_[0]
        broken.append(norm.sf(cut / np.linalg.norm(fitted.coef_)) > 0.1)
    assert 0 < np.mean(broken) <= 0.14
    assert "fitted on 200 rows and certified on 200 others" in model.record_.notes[-1]


def test_groups_stay_in_one_fold():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(100), 5)
    X, y = rng.normal(size=(100, 3))[subjects], rng.integers(2, size=100)[subjects]
    model = tl.ThresholdClassifier(KNeighborsClassifier(1))
    assert model.fit(X, y).curve_.auc > 0.95
    assert model.fit(X, y, groups=subjects).curve_.auc < 0.65
    assert model.curve_.n_groups == 100


def test_splitters_that_skip_or_repeat_rows():
    X, y = draw()
    ordered = tl.ThresholdClassifier(MODEL, cv=TimeSeriesSplit(5)).fit(X, y).curve_
    assert (ordered.positives.size, ordered.at(None).total) == (y[100:].sum(), 500)
    folds = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    assert tl.ThresholdClassifier(MODEL, cv=folds).fit(X, y).curve_.n_groups == 600


def test_it_works_around_a_pipeline_and_inside_a_search():
    X, y = draw()
    X, weights = pd.DataFrame(X, columns=["a", "b"]), np.where(y, 1.0, 9.0)
    model = tl.ThresholdClassifier(make_pipeline(StandardScaler(), MODEL))
    weighted = model.fit(X, y, weights).predict_proba(X)[:, 1]
    assert np.average(weighted, weights=weights) == pytest.approx(
        np.average(y, weights=weights), 0.02
    )
    search = GridSearchCV(model, {"optimize": ["f0.25", "f4"]}, scoring="recall", cv=2).fit(X, y)
    assert search.best_params_ == {"optimize": "f4"}


def test_a_goal_out_of_reach_is_said():
    with pytest.raises(tl.GoalNotMetError):
        tl.ThresholdClassifier(MODEL, require=["recall>=0.99", "precision>=0.9"]).fit(*draw())


@pytest.mark.parametrize("inner", [OneVsRestClassifier(MODEL), MultiOutputClassifier(MODEL)])
def test_many_labels_get_a_threshold_each(inner):
    X, y = make_multilabel_classification(400, 8, n_classes=3, n_labels=1, random_state=0)
    folds = KFold(3)
    model = tl.ThresholdClassifier(inner, method="exact", cv=folds).fit(X, y)
    for label, threshold in enumerate(model.threshold_):
        scores = cross_val_predict(MODEL, X, y[:, label], cv=folds, method="predict_proba")[:, 1]
        most = max(f1_score(y[:, label], scores >= cut) for cut in scores[y[:, label] == 1])
        assert f1_score(y[:, label], scores >= threshold) == pytest.approx(most)
        refitted = LogisticRegression().fit(X, y[:, label]).predict_proba(X)[:, 1]
        assert np.array_equal(model.predict(X)[:, label], refitted >= threshold)
    assert list(model.record_.thresholds.values()) == model.threshold_.tolist()


def test_a_label_that_a_fold_never_saw_gets_the_shared_threshold():
    X, y = draw()
    labels = np.column_stack([y, np.arange(len(y)) == 7])
    model = tl.ThresholdClassifier(KNeighborsClassifier()).fit(X, labels)
    assert model.threshold_[1] == tl.best(model.curve_).shared.thresholds[0] > 0
    assert not model.predict(X)[:, 1].all()
    assert list(model.record_.thresholds.values()) == model.threshold_.tolist()
    assert "'1'" in model.record_.notes[-1]


@pytest.mark.parametrize(
    "cv",
    [
        RepeatedKFold(n_splits=3, n_repeats=3, random_state=0),
        ShuffleSplit(1, test_size=0.3, random_state=0),
    ],
)
def test_a_bound_on_a_count_is_for_the_rows_given_whatever_the_splitter(cv):
    X, y = draw(size=3000)
    model = tl.ThresholdClassifier(MODEL, optimize="recall", require="flagged_count<=300", cv=cv)
    assert model.fit(X, y).predict(X).sum() == pytest.approx(300, rel=0.2)


def test_no_guarantee_comes_from_subjects_that_the_model_saw():
    X, y = draw()
    model = tl.ThresholdClassifier(MODEL, require="fpr<=0.2", confidence=0.9, cv=TimeSeriesSplit())
    with pytest.raises(tl.InputError, match="never saw"), pytest.warns(match="is ignored"):
        model.fit(X, y, groups=np.arange(len(y)) % 200)


def test_costs_in_a_frame_follow_their_rows_into_folds():
    X, y = draw()
    costs, train = pd.DataFrame({"fn": np.exp(2 * X[:, 1])}), np.arange(0, len(y), 2)
    options = {"cv": [(train, train + 1)], "params": {"costs": costs}, "return_estimator": True}
    [found] = cross_validate(tl.ThresholdClassifier(MODEL), X, y, **options)["estimator"]
    direct = tl.ThresholdClassifier(MODEL).fit(X[train], y[train], costs={"fn": costs.fn[train]})
    assert found.threshold_ == direct.threshold_
