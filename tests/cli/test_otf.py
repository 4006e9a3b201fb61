import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

NAMES = ["thr", "prc", "fdr", "tpr", "tnr", "fpr", "acc", "npv", "fms"]
SMALL = "1\t0.9\n0\t0.7\n1\t0.71606768\n1\t0.2\n0\t0.2\n0\t0.1\n"


@pytest.fixture
def otf(command, tmp_path):
    def run(text, *words):
        (tmp_path / "in.tsv").write_text(text)
        scores = () if "-P" in words else ("-P", 1)
        return command("otf", "-I", tmp_path / "in.tsv", "-A", 0, *scores, *words)

    return run


def by_hand(y, score, threshold, alpha=0.5):
    flag = score >= threshold
    tp, fp, fn, tn = (np.float64((a & b).sum()) for b in (flag, ~flag) for a in (y, ~y))
    with np.errstate(invalid="ignore"):
        prc, tpr, tnr = tp / (tp + fp), tp / (tp + fn), tn / (tn + fp)
        fms = tp / (alpha * (tp + fp) + (1 - alpha) * (tp + fn))
        values = threshold, prc, 1 - prc, tpr, tnr, 1 - tnr, (tp + tn) / len(y), tn / (tn + fn), fms
    return dict(zip(NAMES, values, strict=True))


def draw(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(60) < 0.4
    score = rng.normal(y).round(1 + 8 * (seed % 2))
    return (
        y,
        score,
        "".join(f"{a:d}\t{b!r}\n" for a, b in zip(y.tolist(), score.tolist(), strict=True)),
    )


def table(text, names):
    return pd.read_csv(io.StringIO(text), sep="\t", names=names)


def test_the_published_names(reference, tmp_path):
    names = pd.read_csv(reference / "names_nb.csv")
    rows = zip(names.simple, names.label, strict=True)
    text = "".join(f"name{n}\t{p}\t{1 - p}\t{label}\n" for n, (p, label) in enumerate(rows))

    def piped(words):
        line = [sys.executable, "-m", "thresholdlab", "otf", "-A", "3", "-P", "1", *words]
        return subprocess.run(line, input=text, text=True, capture_output=True, check=True).stdout

    found = piped(["--target", "fms", "--argument", "thr", "--argval", "0"])
    assert found == "Optimal threshold = 0.8\tTarget function = 0.910156\tArgument = 0.8\n"
    piped(["-x", "thr", "-y", "fms", "-p", tmp_path / "out.txt", "-a", "0.7"])
    curve = table((tmp_path / "out.txt").read_text(), ["thr", "fms"])
    assert len(curve) == names.simple.nunique() and curve.thr.is_monotonic_increasing
    expected = [by_hand(names.label == 1, names.simple, t, 0.7)["fms"] for t in curve.thr]
    assert curve.fms.tolist() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("target", NAMES)
@pytest.mark.parametrize("argument", ["thr", "prc", "tpr", "npv"])
def test_the_optimum_is_that_of_brute_force_and_gives_its_own_result(otf, target, argument):
    for seed in range(2):
        y, score, text = draw(seed)
        tried = [by_hand(y, score, t) for t in [*score, *[np.inf] * (target != "thr")]]
        best = np.nanmax([each[target] for each in tried if each[argument] >= 0.55])
        out = otf(text, "-t", target, "-Y", argument, "-M", 0.55).out
        threshold, value, bounded = (float(field.split(" = ")[1]) for field in out.split("\t"))
        own = by_hand(y, score, threshold)
        assert (value, bounded) == pytest.approx((own[target], own[argument]), rel=1e-5)
        assert bounded >= 0.55
        if target == "thr":
            assert score[score >= threshold].min() == best
        else:
            assert own[target] == pytest.approx(best)


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_the_table_has_every_metric_at_every_distinct_score(otf, alpha):
    y, score, text = draw(0)
    found = table(otf(text, "-O", "-", "-a", alpha).out, NAMES)
    expected = pd.DataFrame([by_hand(y, score, t, alpha) for t in found.thr])
    assert np.unique(score).searchsorted(found.thr).tolist() == list(range(len(set(score))))
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-5, nan_ok=True)


def test_long_options_and_letters_do_what_the_short_ones_do(otf, command, tmp_path):
    short = "-q 0 -w 1 -a 0.7 -t fms -Y tpr -M 0.5 -p - -x thr -y prc -n 3 -O - -F %T:%F"
    long = (
        "--actualcol 0 --predictedcol=1 --pc 0 --nc 1 --alpha 0.7 --target F --argument r "
        "--argval 0.5 --plot - --xaxis T --yaxis p --points 3 --output - --formatstring %T:%F"
    )
    expected = otf(SMALL, *short.split())
    assert expected.status == 0
    assert command("otf", "--inputfile", tmp_path / "in.tsv", *long.split()).out == expected.out
    assert otf(SMALL, "--C", "0.5", "--auc").out == otf(SMALL, "--auc").out != ""
    assert otf(SMALL, "--outputfile", "-", "-F", "%A", "-a", "0.7").out == "0.7\n" * 5


def test_a_layout_of_ones_own(otf):
    assert otf(SMALL, "-O", "-", "-F", "t=%T:%r%%").out.splitlines()[-1] == "t=0.8\t0.333333%"


def test_alpha_is_not_beta(otf):
    text = "1\t0.9\n0\t0.5\n" + "1\t0.1\n" * 3
    out = otf(text, "-a", 0.7, "-t", "fms", "-Y", "prc", "-M", 1).out
    assert "Target function = 0.526316" in out


def test_a_threshold_gets_the_digits_that_it_needs(otf):
    out = otf("0\t0.71606761\n1\t0.71606768\n", "-t", "acc").out
    assert out == "Optimal threshold = 0.71606767\tTarget function = 1\n"
    assert otf(SMALL, "-t", "acc", "-Y", "thr", "-M", 0.712).out.endswith("Argument = 0.716\n")


def test_ties_move_together(otf):
    assert otf("1\t.5\n0\t.5\n1\t.5\n0\t.5\n", "-p", "-", "--auc").out == "0\t0\n1\t1\nAUC = 0.5\n"


def test_a_thinned_curve_keeps_its_ends(otf):
    points = table(otf(draw(1)[2], "-p", "-", "-n", 7).out, ["x", "y"])
    assert len(points) == 7 and points.x.is_monotonic_increasing
    assert points.iloc[[0, -1]].to_numpy().tolist() == [[0, 0], [1, 1]]


def test_labels_by_name_or_by_cut_and_other_rows_ignored(otf):
    text = 'label\tscore\nm\t0.9\t"stray\r\n\nf\t0.3\n?\tjunk\nm\t0.2\nf\tNA\n'
    result = otf(text, "-q", "m", "-w", "f", "--auc")
    assert result.out == "AUC = 0.5\n"
    assert "Ignored 2 rows" in result.err and "1 of class 'f'" in result.err
    assert otf("3\t.9\n2\t.8\n2.5\t.85\n", "-C", 2, "--auc").out == "AUC = 1\n"
    assert otf("+1.0\t.9\n-1\t.8\n", "-w", -1, "--auc").out == "AUC = 1\n"


def test_a_bound_out_of_reach_gives_no_threshold(otf):
    result = otf("1\t.2\n0\t.8\n", "-t", "tpr", "-Y", "prc")
    assert (result.status, result.out) == (1, "")
    assert "prc >= 0.95. The nearest is 0.2, with prc 0.5" in result.err


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        (SMALL, [], "Nothing is asked for"),
        (SMALL, ["--auc", "-a", 2], "alpha, not beta"),
        (SMALL, ["-O", "-", "-F", "%T:%z"], "-F takes"),
        (SMALL, ["--auc", "-q", 0], "the same label"),
        (SMALL, ["--auc", "-q", "yes"], "the label 'yes'"),
        (SMALL, ["--auc", "-P", 2], "Row 1 has 2 tab-separated cells"),
        ("1\t.5\n\n2\tx\n0\tabc\n", ["--auc"], "Row 4 has 'abc'"),
        ("1\t.5\n0\tinf\n", ["--auc"], "Row 2"),
        ("\n", ["--auc"], "no rows"),
        ("", ["--auc"], "no rows"),
    ],
)
def test_bad_input_is_refused(otf, text, words, message):
    result = otf(text, *words)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_the_input_is_never_written_over(otf, tmp_path):
    assert otf(SMALL, "-O", tmp_path / "in.tsv").status == 2
    assert (tmp_path / "in.tsv").read_text() == SMALL


def test_quoted_cells(command, tmp_path):
    (tmp_path / "in.tsv").write_text('"a"\t"0.9"\t"1"\nb"\t0.2\t0\n"c"\t"0.95"\t"0"\n')
    assert command("otf", "-I", tmp_path / "in.tsv", "-A", 2, "-P", 1, "--auc").out == "AUC = 0.5\n"
