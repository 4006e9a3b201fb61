"""One data set as different tools save it, and public files with published results."""

import subprocess
import sys

import pytest

import thresholdlab as tl
from tests.io.cases import SAVED, assert_read

FILES = sorted(path.name for path in SAVED.glob("[a-z]*"))


@pytest.mark.parametrize("name", FILES)
def test_each_file_reads_the_same_with_no_options(name):
    scores = tl.read_scores(SAVED / name)
    assert_read(scores)
    point = scores.curve.at(0.5)
    assert (point.tp, point.fp, point.fn, point.tn) == (7, 4, 3, 26)
    assert scores.curve.auc == pytest.approx(0.856667, abs=1e-6)


@pytest.mark.parametrize("name", FILES)
def test_resolved_roles_replay(name):
    first = tl.read_scores(SAVED / name)
    again = tl.read_scores((SAVED / name).read_bytes(), **vars(first.roles))
    assert (again.roles, again.digest) == (first.roles, first.digest)


def test_complementary_scores_without_names_are_one_model():
    assert tl.read_scores(SAVED / "headerless.tsv").models == ("1",)


def test_names_are_kept_as_written():
    assert tl.read_scores(SAVED / "excel_german.csv").rows([0]).to_dict("index") == {
        3: {"Prüfer": "Süd 0", "Label": "WAHR", "Score": "0,591"}
    }
    marked = tl.read_scores(SAVED / "markup_names.csv")
    assert (marked.positive, marked.negative) == ("<b>bad</b> ![x](x.png)", "__ok__ %{y}")


def test_small_files_are_read_without_the_slow_imports():
    script = (
        "import sys, thresholdlab as tl\n"
        "for path in sys.argv[1:]: tl.read_scores(path).curve\n"
        "print({'pandas', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    # Arrow imports pandas to build columns from Python values, as it must for JSON.
    paths = [str(SAVED / name) for name in FILES if not name.endswith(".jsonl")]
    command = [sys.executable, "-c", script, *paths]
    assert subprocess.check_output(command, text=True) == "set()\n"


@pytest.mark.parametrize(
    ("name", "label", "positive", "models"),
    [
        ("asah.csv", "outcome", "Poor", ("s100b", "ndka", "wfns")),
        ("dcurves_binary.csv", "cancer", "TRUE", ("cancerpredmarker", "marker_risk")),
        ("nab_ec2_latency.csv", "label", "1", ("anomaly_score",)),
        ("names_nb.csv", "label", "1", ("simple", "complex")),
        ("segment.csv", "Class", "good", ("logistic_pred_good", "nb_pred_good")),
        ("softmax_imdb.csv", "label", "1", ("p1",)),
        ("toplabel_snacks.csv", "true_label", "right", ("confidence",)),
        ("two_class_example.csv", "truth", "Class2", ("Class2",)),
    ],
)
def test_public_files_load(reference, name, label, positive, models):
    scores = tl.read_scores(reference / name)
    assert (scores.roles.label, scores.positive, scores.models) == (label, positive, models)
    assert not scores.left_out


def test_published_areas_with_and_without_weights(reference, published):
    for entry in published("two_class_example.csv", "roc-auc"):
        path = reference / "two_class_example.csv"
        scores = tl.read_scores(path, positive="Class1", **entry["params"])
        assert scores.curve.auc == pytest.approx(entry["expected"], abs=entry["abs_tol"])


def test_one_class_of_four_against_the_rest(reference):
    from sklearn.metrics import roc_auc_score

    scores = tl.read_scores(reference / "hpc_cv.csv", positive="M")
    frame = scores.rows(slice(None))
    assert (scores.roles.score, scores.roles.fold, scores.negative) == ("M", "Resample", "not M")
    assert scores.curve.auc == pytest.approx(roc_auc_score(frame["obs"] == "M", frame["M"]))
