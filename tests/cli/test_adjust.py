import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

from tests.paths import DATA

EXAMPLE = "p0,p1,p2\n0.2,0.2,0.6\n"
PETS = "truth,p_owl,p_cat,p_dog\ncat,0.6,0.2,0.2\nowl,0.9,0.05,0.05\ndog,0.1,0.1,0.8\n"


@pytest.fixture
def adjust(command, tmp_path):
    def run(text, *words):
        (tmp_path / "in.csv").write_text(text)
        return command("adjust", tmp_path / "in.csv", *words)

    return run


def rows(result):
    assert result.status == 0, result.err
    return pd.read_csv(io.StringIO(result.out))


def test_the_worked_example(adjust):
    example = adjust(EXAMPLE, "--train-prior", "100,400,500", "--json").json["example"]
    assert example["ratio"] == pytest.approx([2.0, 0.5, 1.2])
    assert (example["before"], example["after"]) == ("2", "0")
    result = adjust(EXAMPLE, "--train-prior", "100,400,500")
    assert rows(result).iloc[0, 3:].tolist() == pytest.approx([20 / 37, 5 / 37, 12 / 37, 2, 0])
    assert "moves from class '2' to class '0'" in result.err


@pytest.mark.parametrize(
    "typed",
    [
        "500,100,400",
        "50% 10% 40%",
        "0,5; 0,1; 0,4",
        "5:1:4",
        "5,000; 1,000; 4,000",
        "[.5, .1, .4]",
        "Cat=1, dog=4, owl=5",
    ],
)
def test_priors_as_people_type_them(adjust, typed):
    result = adjust(PETS, "--train-prior", typed, "--json").json
    assert result["classes"] == ["owl", "cat", "dog"]
    assert result["train_prior"] == pytest.approx([0.5, 0.1, 0.4])
    assert [result[when]["metrics"]["accuracy"] for when in ("before", "after")] == [2 / 3, 1]


def test_the_digits_gain_what_dividing_by_the_counts_gains(command, tmp_path):
    digits, training = pd.read_csv(DATA / "digits.csv"), pd.read_csv(DATA / "digits_training.csv")
    expected = (digits.iloc[:, 1:].to_numpy() / np.bincount(training.label)).argmax(axis=1)
    words = "--train-labels", DATA / "digits_training.csv", "-o", tmp_path / "out.csv"
    result = command("adjust", DATA / "digits.csv", *words)
    assert (pd.read_csv(tmp_path / "out.csv").predicted_after == expected).all()
    assert f"to {accuracy_score(digits.label, expected):.1%}" in result.out


def test_em_estimates_the_target_without_labels(adjust):
    text = "p0,p1\n" + "0.8,0.2\n" * 7 + "0.2,0.8\n" * 13
    result = adjust(text, "--train-prior", "1,1", "--target-prior", "em", "--json").json
    assert result["target_prior"] == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("p0,p1\n90,10\n50,50\n", ["--score", "p0", "--score", "p1"], [0.5, 0.9]),
        ("label,score\n0,0.1\n1,0.5\n", [], [0.5, 0.9]),
        (f"logit_0,logit_1\n{np.log(9)},0.0\n-3.5,-3.5\n", ["--logits"], [0.5, 0.9]),
        ("label,score\n0,0.0\n1,0.5\n", ["--logits"], [0.9, 1 / (1 + np.exp(-0.5) / 9)]),
    ],
)
def test_percentages_one_column_and_logits(adjust, text, words, expected):
    adjusted = rows(adjust(text, "--train-prior", "9,1", *words)).adjusted_1
    assert adjusted.tolist() == pytest.approx(expected)


def test_every_row_comes_back_in_place_and_text_stays_text(adjust):
    text = "note,y,p_a,p_b\n=1+1,a,0.9,0.1\nx,b,,\ny,,0.6,0.4\nz,b,0.6,0.4\n"
    result = adjust(text, "--train-prior", "4,1")
    assert rows(result).note.tolist() == ["'=1+1", "x", "y", "z"]
    assert rows(result).predicted_after.fillna("").tolist() == ["a", "", "b", "b"]
    assert "1 of class 'b'" in result.err and "for 2 of them" in result.err
    assert "Accuracy rises from 50.0% to 100%" in result.err


def test_cells_that_were_not_computed_leave_as_they_came(adjust):
    result = adjust("zip,version,p_a,p_b\n00501,1.10,0.9,0.1\n", "--train-prior", "4,1")
    cells = pd.read_csv(io.StringIO(result.out), dtype=str)
    assert (cells.zip[0], cells.version[0]) == ("00501", "1.10")


def test_a_doubt_about_the_training_labels_names_their_own_option(adjust, tmp_path):
    (tmp_path / "train.csv").write_text("a,b\n0.5,0.1\n0.7,0.2\n0.8,0.3\n")
    result = adjust(PETS, "--train-labels", tmp_path / "train.csv")
    assert result.status == 2 and "with --train-label." in result.err


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("p0,p1,p2\n0,.6,.4\n.2,.4,.4\n", ["0,.5,.5"], "training prior of class '0' is 0"),
        ("score,label,count,up_to,is_positive\n.1,0,5,.2,0\n.3,1,5,.4,1\n", ["1,1"], "of counts"),
        (PETS, ["1,2"], "Give 3 counts or shares"),
        (PETS, ["1,2,x"], "'x' is not a count"),
        (PETS, ["cat=1,dog=1,eel=1"], "names the class 'eel'"),
        (PETS, ["cat=1,dog=1,dog=1"], "two training priors for class 'dog'"),
        (PETS, ["1,1,1", "--row", "9"], "from 2 to 4"),
        ("label,logit_0,logit_1\n0,2.5,-1.5\n1,0.5,1.5\n", ["1,1"], "Row 2 .*--logits"),
        ("p0,p1\n.5,.5\n1,0\n", ["1,1", "--target-prior", "0,1"], "Row 3"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(adjust, text, words, message):
    result = adjust(text, "--train-prior", *words)
    assert (result.status, result.out) == (2, "")
    assert pd.Series([result.err]).str.contains(message).all(), result.err


def test_the_training_labels_are_never_written_over(adjust, tmp_path):
    labels = tmp_path / "train.csv"
    labels.write_text("label\ncat\ndog\nowl\n")
    assert adjust(PETS, "--train-labels", labels, "-o", labels).status == 2
    assert labels.read_text() == "label\ncat\ndog\nowl\n"


def test_published_multiclass_results(command, reference, published):
    result = command("adjust", reference / "hpc_cv.csv", "--train-prior", "1,1,1,1", "--json")
    ours = result.json["before"]["metrics"]
    found = {
        "auc_macro": ours["macro_auc"],
        "macro_f1": ours["macro_f1"],
        "log_loss": ours["log_loss"],
        "precision[macro,micro]": [ours["macro_precision"], ours["accuracy"]],
    }
    for name, value in found.items():
        [entry] = published("hpc_cv.csv", name)
        assert value == pytest.approx(entry["expected"], abs=entry["abs_tol"])


def test_the_strength_is_given_or_tuned_and_tuning_is_called_optimistic(command):
    digits, training = DATA / "digits.csv", DATA / "digits_training.csv"
    table, counts = pd.read_csv(digits), np.bincount(pd.read_csv(training).label)

    def predicted(strength):
        return (table.iloc[:, 1:].to_numpy() / counts**strength).argmax(axis=1)

    given = command("adjust", digits, "--train-labels", training, "--strength", "0.37")
    assert (rows(given).predicted_after == predicted(0.37)).all()
    assert "optimistic" not in given.err
    words = "--strength", "best", "--optimize", "accuracy", "--json"
    best = command("adjust", digits, "--train-labels", training, *words)
    top = max(accuracy_score(table.label, predicted(step / 50)) for step in range(151))
    assert best.json["after"]["metrics"]["accuracy"] == top
    assert accuracy_score(table.label, predicted(best.json["strength"])) == top
    assert "optimistic" in best.err


def test_the_best_strength_needs_labels(adjust):
    result = adjust(EXAMPLE, "--train-prior", "1,4,5", "--strength", "best")
    assert (result.status, result.out) == (2, "")
    assert "needs the true labels" in result.err
