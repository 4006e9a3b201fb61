"""The public names, and the forms in which they take data."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import thresholdlab as tl
from tests.paths import DATA

FILE = DATA / "breast_cancer.csv"


@pytest.fixture(params=["path", "text", "frame", "scores", "curve"])
def source(request):
    scores = tl.read_scores(FILE)
    forms = {"path": FILE, "text": str(FILE), "scores": scores, "curve": scores.curve}
    return (forms | {"frame": pd.read_csv(FILE)})[request.param]


def test_every_form_of_data_gives_one_answer(source):
    curve = tl.read_scores(FILE).curve
    expected = tl.best(curve, "f2")
    record = tl.decide(source, optimize="f2", resamples=0)
    assert tl.best(source, "f2").threshold == record.threshold == expected.threshold
    assert tl.intervals(curve=source, threshold=0.5) == tl.intervals(curve, 0.5)
    assert tl.compare_models({"a": source}).standings["a"].auc == curve.auc
    assert tl.check(record, source).now.counts == record.counts
    assert str(record.rule) in tl.html_report(record, source)


def test_a_plan_prices_a_column_wherever_it_is_passed():
    scores = tl.read_scores(DATA / "fraud.csv", score="new_score")
    plan = tl.Plan(cost_fn="2*amount", cost_fp=5, prevalence=0.01)
    by_hand = scores.curve.with_costs(fn=2 * scores.numbers("amount"), fp=5).with_prevalence(0.01)
    expected = tl.best(by_hand, "cost").threshold
    assert tl.decide(scores, plan, n_resamples=0).threshold == expected
    assert tl.compare_models({"a": scores}, plan).standings["a"].point.threshold == expected


@pytest.mark.parametrize("typed", ["1,500", "$1,500", "1500", "1.5e3", "1,500.00 €"])
def test_a_number_is_typed_alike_everywhere(typed, command):
    assert tl.Plan(cost_fn=typed).cost_fn == 1500
    assert tl.Plan(require=[f"flagged_count<={typed}"]).require == ("flagged_count<=1500",)
    found = command("choose", FILE, "--capacity", typed, "--volume", typed, "--json").json["plan"]
    assert found["capacity"] == found["volume"] == 1500


def test_every_public_name_loads_and_can_be_sent_to_another_process():
    for name in set(tl.__all__) - {"METRICS", "charts"}:
        assert pickle.loads(pickle.dumps(getattr(tl, name))) is getattr(tl, name)


def test_a_cost_may_be_blank_where_it_does_not_apply():
    rows = b"label,score,loss\n1,0.9,30\n0,0.8,\n1,0.4,50\n0,0.2,\n"
    record = tl.decide(rows, threshold=0.85, cost_fn="loss*2")
    assert record.metrics["cost"] == 100
    with pytest.raises(tl.InputError, match="Row 3 has nothing in the column 'loss'"):
        tl.decide(rows, cost_fp="loss")


def test_several_curves_are_taken_by_keyword_or_refused_plainly():
    curves = tl.sweep_labels([[1, 0], [0, 1], [1, 1]], [[0.8, 0.1], [0.6, 0.3], [0.9, 0.2]])
    for choose in (tl.best, tl.recommend):
        found = choose(curve=curves, optimize="f1", average="micro")
        assert (found.thresholds.tolist(), found.average) == ([0.8, 0.2], "micro")
    with pytest.raises(tl.InputError, match="several labels"):
        tl.best(curves["0"], average="macro")
    with pytest.raises(tl.InputError, match="one curve"):
        tl.intervals(curves, 0.5)


def arrays(seed=0, size=400):
    rng = np.random.default_rng(seed)
    y = rng.random(size) < 0.3
    return pd.Series(np.where(y, "spam", "ok")), pd.Series(
        1 / (1 + np.exp(1 - 2 * y - rng.normal(size=size)))
    )


@pytest.mark.parametrize("kind", [pd.Series, np.asarray, list])
def test_labels_and_scores_work_wherever_a_curve_does(kind):
    y, s = map(kind, arrays())
    curve = tl.sweep(y, s)
    assert tl.best(y, s) == tl.best(curve) and tl.best(y, s, "f2") == tl.best(curve, "f2")
    assert tl.best(y, s, pos_label="ok") == tl.best(tl.sweep(y, s, pos_label="ok"))
    assert tl.guarantee(y, s, "recall>=0.8") == tl.guarantee(curve, "recall>=0.8")
    assert tl.intervals(y, s, 0.5) == tl.intervals(curve, 0.5)
    assert tl.best(y, s).precision == tl.best(curve)["precision"]
    record = tl.decide(y, s, require="recall>=0.8")
    assert record == tl.decide(curve, require="recall>=0.8")
    assert (
        tl.check(record, *arrays(1)).now.counts == tl.check(record, tl.sweep(*arrays(1))).now.counts
    )
    assert tl.html_report(record, y, s) == tl.html_report(record, curve)
    assert record.predict(s).tolist() == tl.apply(record, {"score": s})["decision"].to_pylist()


def test_predict_decides_one_row_as_apply_does():
    y, s = arrays()
    rows = pd.DataFrame({"label": y, "score": s, "market": ["EU", "US"] * 200})
    for options in ({}, {"recalibrate": "platt"}, {"capacity": 0.2}, {"per": "market"}):
        record = tl.decide(rows, n_resamples=0, **options)
        expected = tl.apply(record, rows[:40])["decision"].tolist()
        assert [
            record.predict(r.score, market=r.market) for r in rows[:40].itertuples()
        ] == expected
        assert [record.predict(row) for row in rows[:40].to_dict("records")] == expected
        assert record.predict(rows[:40]).tolist() == expected
    record = tl.decide(y, s)
    assert (record.predict(record.threshold), record.predict(float("nan"))) == ("flag", None)
    with pytest.raises(tl.InputError, match="percentages"):
        record.predict(73)
    labels = tl.decide(np.eye(2)[[0, 1, 0, 1]], np.eye(2)[[0, 1, 0, 1]], names=["a", "b"])
    assert labels.predict({"a": 1.0, "b": 0.0}) == {"a": "flag", "b": "pass"}


def test_predict_imports_neither_streamlit_nor_plotly(tmp_path):
    tl.decide(*arrays()).save(path := tmp_path / "d.json")
    script = "import sys, thresholdlab as tl; tl.read_record(sys.argv[1]).predict(0.3)\n"
    script += "assert not {'streamlit', 'plotly'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script, path], check=True)


def wavy(tp, fp, fn, tn):
    return np.sin(tp / 7) * np.cos(fp / 11) + tp / (tp + fn)


@pytest.mark.parametrize("own", [wavy, lambda tp, fp, fn, tn: max(tp - 2 * fp, 0) % 37])
def test_a_metric_of_ones_own_need_not_be_monotone(own):
    y, s = arrays(size=12_000)
    table = tl.sweep(y, s).table([])
    values = [own(*row) for row in table[["tp", "fp", "fn", "tn"]].to_numpy()]
    point = tl.best(y, s, own)
    assert own(point.tp, point.fp, point.fn, point.tn) == max(values) == point[own]


def test_a_record_names_its_own_metric_and_stores_no_code(tmp_path, command):
    def profit(tp, fp, fn, tn):
        return 9 * tp - 4 * fp

    record = tl.decide(*arrays(), profit)
    assert record.threshold == tl.best(*arrays(), profit).threshold and record.expected
    record.save(path := tmp_path / "d.json")
    assert (
        tl.read_record(path).provenance == "The highest profit." and "9 *" not in path.read_text()
    )
    y, s = arrays(1)
    pd.DataFrame({"label": y, "score": s}).to_csv(file := tmp_path / "new.csv", index=False)
    assert "holds no code for profit" in command("check", path, file).out
    assert command("report", path, file, "-o", tmp_path / "report.html").status == 0
    assert "--threshold" in command("code", path, "command").out
    same_name = (lambda tp, fp, fn, tn: tp - fp), (lambda tp, fp, fn, tn: 5 * tp - fp)
    assert len({tl.decide(*arrays(), each, n_resamples=0).threshold for each in same_name}) == 2


def test_a_limit_by_the_day_is_never_taken_for_a_total():
    y = np.tile([0, 1], 1500)
    days = np.arange("2026-01-01", "2026-01-31", dtype="datetime64[D]").repeat(100)
    curve, limit = tl.sweep(y, np.arange(3000) % 100), "flagged_count<=40/day"
    assert not tl.by_period(curve, days, 80, require=limit).never_met
    assert tl.by_period(curve, days, 20, require=limit).never_met
    with pytest.raises(tl.InputError, match="needs each row's date"):
        tl.by_segment(curve, np.arange(3000) % 3, 80, require=limit)


@pytest.mark.parametrize("search", [tl.best, tl.recommend, tl.guarantee])
def test_one_curve_refuses_a_bound_on_a_part(search):
    with pytest.raises(tl.InputError, match="There is one threshold here"):
        search(FILE, require="benign precision>=0.9")


def test_arrays_as_other_libraries_give_them():
    y, scores = np.array([0, 1, 1, 1]), np.array([0.1, 0.6, 0.7, 0.9])
    assert tl.best(y, scores[:, None]).tp == 3
    assert tl.sweep([f"LABEL_{each}" for each in y], scores).auc == 1
    with pytest.raises(tl.InputError, match="The cell"):
        tl.sweep(y, scores).rows_in("FP", 0.5)


Y = np.arange(600) % 5 == 0
SCORES = (np.random.default_rng(0).normal(size=600) + 1.5 * Y).round(3)


@pytest.mark.parametrize(
    ("assume", "options"),
    [
        (lambda curve: curve.with_costs(fn=10), {"cost_fn": 10}),
        (lambda curve: curve.with_prevalence(0.01), {"prevalence": 0.01}),
        (lambda curve: curve.with_prior(0.9), {"prior": 0.9}),
    ],
)
def test_what_is_set_on_a_curve_is_recorded_and_carried_to_other_rows(assume, options):
    curve = tl.sweep(Y, SCORES)
    assert tl.decide(assume(curve), "cost").plan == tl.Plan(optimize="cost", **options)
    found = tl.held_out(assume(curve), curve, "cost")
    assert found.reported["cost"] == found.tuned["cost"]
    standings = tl.compare_models({"a": curve, "b": assume(curve)}, "cost").standings
    assert standings["a"].point["cost"] == standings["b"].point["cost"]


def test_costs_that_a_record_cannot_hold_are_needed_for_its_check():
    curve = tl.sweep(Y, SCORES).with_costs(fn=np.arange(600))
    record = tl.decide(curve, "cost")
    assert record.plan.cost_fn == "cost_fn"
    assert tl.check(record, curve).is_own_data
    assert tl.check(record, {"label": Y, "score": SCORES, "cost_fn": np.arange(600)}).is_own_data
    with pytest.raises(tl.InputError, match="'cost_fn' is no number"):
        tl.check(record, Y, SCORES)


@pytest.mark.parametrize("kind", [bool, int, float, str])
def test_a_record_takes_the_arrays_that_it_was_made_on(kind):
    record = tl.decide(Y.astype(kind), SCORES, recalibrate="platt", n_resamples=0)
    assert tl.check(record, Y.astype(kind), SCORES).is_own_data


def test_other_data_cannot_have_the_other_class_as_positive():
    words = np.where(Y, "fraud", "ok")
    enriched = Y | (np.arange(600) < 60)
    first, second = tl.sweep(words, SCORES), tl.sweep(words[enriched], SCORES[enriched])
    with pytest.raises(tl.InputError, match="positive class was 'fraud'"):
        tl.held_out(first, second)
    with pytest.raises(tl.InputError, match="positive class was 'fraud'"):
        tl.check(tl.decide(first), second)


def test_a_record_of_a_counted_frame_reads_that_frame():
    frame = pd.DataFrame({"y": Y, "risk": SCORES, "score": -SCORES})
    record = tl.decide(tl.sweep_frame(frame, label="y", score="risk"))
    assert np.sum(tl.apply(record, frame).decision == "flag") == record.matrix.flagged
    assert tl.check(record, frame)


def test_predict_takes_a_row_a_column_or_a_frame_with_more_columns():
    frame = pd.DataFrame({"label": Y, "score": SCORES, "market": np.resize(["a", "b"], 600)})
    record, by_market = tl.decide(frame), tl.decide(frame, per="market")
    expected = tl.apply(record, frame).decision.tolist()
    assert frame[:9].apply(record.predict, axis=1).tolist() == expected[:9]
    assert record.predict(SCORES[:, None]).tolist() == expected
    found = by_market.predict(frame[["score"]], market=frame.market)
    assert found.tolist() == tl.apply(by_market, frame).decision.tolist()


def test_columns_are_matched_by_what_differs_in_their_names():
    truth = pd.DataFrame({"is_toxic": Y, "is_spam": ~Y})
    curves = tl.sweep_labels(truth, pd.DataFrame({"p_Spam": -SCORES, "p_Toxic": SCORES}))
    assert curves["is_toxic"].auc == tl.sweep(Y, SCORES).auc
    proba = pd.DataFrame({"p_1": [0.1], "p_0": [0.9]})
    for prior in (0.1, {1: 10, 0: 90}):
        assert tl.adjust_priors(proba, prior)[0] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    "call",
    [
        lambda: tl.decide(Y, SCORES, cost_fn=SCORES),
        lambda: tl.decide(Y, SCORES, per=Y),
        lambda: tl.best(Y, SCORES, lambda y_true, y_pred: 0),
        lambda: tl.compare_models([FILE, FILE]),
        lambda: tl.guarantee(Y, SCORES, "fpr<=0.1", confidence=None),
        lambda: tl.sweep_labels(np.c_[Y, Y], np.ma.masked_greater(np.c_[SCORES, SCORES], 2)),
        lambda: tl.decide(Y, SCORES, recalibrate="platt", threshold=30),
    ],
)
def test_a_natural_mistake_gets_a_message(call):
    with pytest.raises(tl.InputError):
        call()


@pytest.mark.parametrize("wanted", ["recall>=0.999", "fpr<=0.0001", "precision>=0.8"])
def test_a_guarantee_out_of_reach_names_a_bound_within_reach(wanted):
    with pytest.raises(tl.GoalNotMetError) as refusal:
        tl.guarantee(Y, SCORES, wanted)
    nearest = str(refusal.value).partition("enough for ")[2].removesuffix(".")
    assert tl.guarantee(Y, SCORES, nearest).tp
    if wanted.startswith("recall"):  # With no miss, the limit is 0.05 ** (1 / 120) = 97.53%.
        assert nearest == "recall ≥ 97.5%"
