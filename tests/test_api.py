"""The public names, and the forms in which they take data."""

import pickle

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
