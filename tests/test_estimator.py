import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import norm
from sklearn import clone, config_context
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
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


def test_score_follows_the_goal_so_a_search_picks_the_cheaper_model():
    X, y = draw(size=3000)
    model = tl.ThresholdClassifier(DecisionTreeClassifier(random_state=0), cost_fn=30)
    search = GridSearchCV(model, {"estimator__max_depth": [None, 3]}).fit(X, y)
    flagged = search.predict(X)
    assert search.best_params_ == {"estimator__max_depth": 3}
    assert search.score(X, y) == pytest.approx(-np.where(y, 30 * (1 - flagged), flagged).mean())
    plain = tl.ThresholdClassifier(MODEL).fit(X, y)
    assert plain.score(X, y) == pytest.approx(f1_score(y, plain.predict(X)))
    amounts = np.arange(len(y), dtype=float)
    by_row = tl.ThresholdClassifier(MODEL).fit(X, y, costs={"fn": amounts})
    costs = np.where(y, amounts * (1 - by_row.predict(X)), by_row.predict(X))
    assert by_row.score(X, y, costs={"fn": amounts}) == pytest.approx(-costs.mean())


@pytest.mark.parametrize(
    "inner",
    [
        VotingClassifier([("a", MODEL), ("b", GaussianNB())], voting="soft"),
        StackingClassifier([("a", MODEL)], cv=2),
        GridSearchCV(MODEL, {"max_iter": [200]}, cv=GroupKFold(2)),
    ],
)
def test_weights_and_groups_reach_an_ensemble_or_a_search(inner):
    (X, y), groups = draw(), np.arange(600) // 3
    weights, given = 1.0 + 9 * y, {"groups": groups} if isinstance(inner, GridSearchCV) else {}
    model = tl.ThresholdClassifier(inner, cv=2).fit(X, y, weights, groups=groups)
    expected = clone(inner).fit(X, y, sample_weight=weights, **given)
    assert np.allclose(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("is_asked", [True, False])
def test_metadata_routing_decides_who_gets_the_weights(is_asked):
    (X, y), groups = draw(), np.arange(600) // 3
    weights = 1.0 + 9 * y
    with config_context(enable_metadata_routing=True):
        inner = LogisticRegression().set_fit_request(sample_weight=is_asked)
        search = GridSearchCV(tl.ThresholdClassifier(inner), {"method": ["exact"]}, cv=2)
        model = search.fit(X, y, sample_weight=weights, groups=groups).best_estimator_
    expected = clone(MODEL).fit(X, y, weights if is_asked else None)
    assert np.allclose(model.estimator_.coef_, expected.coef_)
    assert model.curve_.is_weighted and model.curve_.n_groups == 200


@pytest.mark.parametrize("positive", [0, 1])
def test_the_decision_functions_sign_is_the_prediction(positive):
    X, y = draw()
    model = tl.ThresholdClassifier(DecisionTreeClassifier(max_depth=2), pos_label=positive)
    model = model.fit(X, y)
    model.threshold_ = model.predict_proba(X)[0, positive]
    expected = np.where(
        model.predict_proba(X)[:, positive] >= model.threshold_, positive, 1 - positive
    )
    assert ((model.decision_function(X) > 0) == expected).all() and (
        model.predict(X) == expected
    ).all()


def test_many_labels_keep_their_thresholds_in_one_vs_rest_and_have_an_auc():
    X, Y = make_multilabel_classification(300, n_classes=3, random_state=0)
    each = OneVsRestClassifier(tl.ThresholdClassifier(GaussianNB(), optimize="f2")).fit(X, Y)
    assert ([own.predict(X) for own in each.estimators_] == each.predict(X).T).all()
    model = tl.ThresholdClassifier(MultiOutputClassifier(GaussianNB()))
    assert (cross_validate(model, X, Y, scoring="roc_auc", cv=2)["test_score"] > 0.6).all()


def test_cv_may_be_none_or_a_share():
    X, y = draw()
    X, y = X[np.argsort(y)], np.sort(y)
    found = [tl.ThresholdClassifier(MODEL, cv=cv).fit(X, y) for cv in (None, 5, 0.3)]
    assert found[0].threshold_ == found[1].threshold_ and found[2].curve_.cases == 180


def test_a_pickle_does_not_grow_with_the_rows_and_keeps_its_record():
    small, large = (tl.ThresholdClassifier(MODEL).fit(*draw(size=n)) for n in (2000, 50_000))
    assert len(pickle.dumps(large)) < 1.2 * len(pickle.dumps(small)) < 20_000
    assert pickle.loads(pickle.dumps(large)).record_ == large.record_
    assert large.fit(*draw()).record_.data.cases == 600


def labelled_frame():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    is_present = 1.5 * X[:, :3] + rng.normal(size=(300, 3)) > 1
    return X, pd.DataFrame(is_present.astype(int), columns=["spam", "hate", "threat"])


@pytest.mark.parametrize("wrapper", [OneVsRestClassifier, ClassifierChain])
def test_weights_are_kept_from_a_wrapper_that_would_refuse_them(wrapper):
    (X, Y), weights = labelled_frame(), np.arange(1.0, 301)
    model = tl.ThresholdClassifier(wrapper(MODEL), cv=2).fit(X, Y, weights)
    assert model.curve_["spam"].is_weighted
    assert np.allclose(model.predict_proba(X), wrapper(MODEL).fit(X, Y).predict_proba(X))


def test_labels_keep_their_names_and_take_costs_by_row():
    (X, Y), amounts = labelled_frame(), np.linspace(1, 9, 300)
    model = tl.ThresholdClassifier(OneVsRestClassifier(MODEL), require="hate precision>=0.9", cv=2)
    record, flags = model.fit(X, Y, costs={"fn": amounts}).record_, model.predict(X)
    assert record.parts["hate"].metrics["precision"] >= 0.9
    costs = np.where(Y, amounts[:, None] * (1 - flags), flags)
    assert model.score(X, Y, costs={"fn": amounts}) == pytest.approx(-costs.mean())
    scores, expected = model.predict_proba(X), np.where(flags[:, 1], "flag", "pass").tolist()
    assert record.predict(scores)["hate"].tolist() == expected
    assert record.predict(scores[0])["hate"] == expected[0]
    assert tl.apply(record, scores)["hate_decision"].to_pylist() == expected


def test_weights_are_kept_from_a_stack_whose_last_model_would_refuse_them():
    X, y = draw()
    stack = StackingClassifier([("a", MODEL)], final_estimator=KNeighborsClassifier(), cv=2)
    assert tl.ThresholdClassifier(stack, cv=2).fit(X, y, 1.0 + y).curve_.is_weighted


def test_an_arrow_table_names_the_labels():
    X, Y = labelled_frame()
    model = tl.ThresholdClassifier(OneVsRestClassifier(MODEL), cv=2).fit(X, pa.table(Y))
    assert list(model.curve_) == list(Y)


def test_score_refuses_labels_that_are_not_those_of_the_rows():
    rows, labels = np.arange(40.0)[:, None], np.arange(40) // 20
    model = tl.ThresholdClassifier(LogisticRegression()).fit(rows, labels)
    for wrong in (labels[:10], labels.astype(str)):
        with pytest.raises(ValueError, match=r"inconsistent numbers|not fitted on"):
            model.score(rows, wrong)
