"""The sweep against values that other projects have published."""

import pandas as pd
import pytest

import thresholdlab as tl
from tests.oracles import cells


def read(reference, name):
    return pd.read_csv(reference / name)


def test_asah(reference, published):
    data = read(reference, "asah.csv")
    for entry in published("asah.csv", "auc"):
        curve = tl.sweep(data.outcome, data[entry["params"]["score"]], pos_label="Poor")
        assert curve.auc == pytest.approx(entry["expected"], abs=entry["abs_tol"])
    curve = tl.sweep(data.outcome, data.s100b, pos_label="Poor")
    cuts = read(reference, "ref_asah_s100b_coords.csv")
    assert [cells(curve.at(cut)) for cut in cuts.threshold] == [cells(r) for r in cuts.itertuples()]
    assert len(curve.table()) == len(cuts)
    midpoint = published("asah.csv", "youden_threshold_midpoint")[0]["expected"]
    assert cells(tl.best(curve, "youden")) == cells(curve.at(midpoint))


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("roc-auc", lambda curve: curve.auc),
        ("average-precision", lambda curve: curve.average_precision),
        ("precision", lambda curve: curve.at(0.5)["precision"]),
        ("recall", lambda curve: curve.at(0.5)["recall"]),
        ("f_meas", lambda curve: curve.at(0.5)["f1"]),
        ("f_meas_beta_.5", lambda curve: curve.at(0.5)["f0.5"]),
        ("mcc", lambda curve: curve.at(0.5)["mcc"]),
        ("[accuracy,kappa]", lambda curve: [curve.at(0.5)[key] for key in ("accuracy", "kappa")]),
    ],
)
def test_two_class_example(reference, published, name, measure):
    data = read(reference, "two_class_example.csv")
    for entry in published("two_class_example.csv", name):
        weights = data.weight if "weight" in entry["params"] else None
        curve = tl.sweep(data.truth, data.Class1, pos_label="Class1", sample_weight=weights)
        assert measure(curve) == pytest.approx(entry["expected"], abs=entry["abs_tol"])


def test_nab(reference, published):
    data = read(reference, "nab_ec2_latency.csv")
    [entry] = published("nab_ec2_latency.csv", "counts")
    point = tl.sweep(data.label, data.anomaly_score).at(entry["params"]["threshold"])
    assert list(cells(point)) == entry["expected"]


@pytest.mark.parametrize("first", ["threshold", "lowest_flagged_score"])
def test_names(reference, published, first):
    data = read(reference, "names_nb.csv")
    [entry] = published("names_nb.csv", f"best_f1[{first},f1,tp,fp,fn,tn]")
    scores = data[entry["params"]["score"]]
    point = tl.best(tl.sweep(data.label, scores), "f1")
    found = [scores[scores >= point.threshold].min(), point["f1"], *cells(point)]
    assert found == pytest.approx(entry["expected"], abs=entry["abs_tol"])
