"""Clinical terms, the table of markers, the ROC figure and the metrics that lead a report."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import roc_auc_score

import thresholdlab as tl
from tests.paths import DATA
from tests.split_rows import cells, split_rows
from thresholdlab.core.uncertainty.delong import roc_band
from thresholdlab.report.paper import Markers, leading_and_rest

ROWS = split_rows(seed=1).drop(columns="patient_id")
OTHER_TERMS = re.compile(r"(?i)(?<!average )\b(recall|precision)\b(?![<>])")


def test_each_thread_has_its_own_terms():
    barrier = Barrier(4)

    def label(is_on):
        with tl.clinical_terms(is_on):
            barrier.wait()
            found = tl.metric("recall").label
            barrier.wait()
        return found, tl.metric("recall").label

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(label, [True, False] * 2))
    assert found == [("Sensitivity", "Recall"), ("Recall", "Recall")] * 2


@pytest.mark.parametrize(
    "words",
    [
        ["choose", "--optimize", "ppv", "--require", "sensitivity>=0.9"],
        ["choose", "--rule-out", "recall>=0.95", "--rule-in", "precision>=0.99"],
        ["evaluate", "--threshold", "0.5"],
        ["compare", "--optimize", "recall", "--require", "fpr<=0.05"],
    ],
)
def test_commands_use_clinical_terms_throughout(words, command):
    plain, clinical = (
        command(*words, DATA / "breast_cancer.csv", *switch).out for switch in ([], ["--clinical"])
    )
    assert OTHER_TERMS.search(plain) and not OTHER_TERMS.search(clinical)
    assert "Sensitivity" in clinical and "PPV" in clinical


def test_terms_change_neither_numbers_nor_the_users_names():
    rows = {"label": ["recall", "ok", "ok", "recall"] * 9, "precision": [0.9, 0.1, 0.6, 0.4] * 9}
    scores = tl.read_scores(rows, score="precision", positive="recall")
    plain = tl.decide(scores, resamples=0)
    with tl.clinical_terms():
        record = tl.decide(scores, resamples=0)
        assert "when precision ≥" in str(record) and "of 18 recall" in str(record)
    assert record.as_dict() | {"notes": ()} == plain.as_dict() | {"notes": ()}


def test_the_table_has_each_marker_on_each_cohort():
    rows = ROWS.assign(
        second_score=np.random.default_rng(0).random(len(ROWS)) * 0.8 + ROWS.label / 5
    )
    rows["third_score"] = 1 - rows.score**2
    scores = tl.read_scores(rows, score="score")
    record = tl.decide(scores, optimize="youden", resamples=0)
    table = Markers.of(record, scores).table
    assert table.rows[0][2:] == ["valid", "test"]
    assert [row[0].split()[0] for row in table.rows[1:] if row[0]] == ["score", "second_score"]
    assert "“third_score” is left out" in table.notes[-1]
    test = rows[rows.split == "test"]
    tp, _, fn, _ = cells(test, record.threshold)
    low, high = binomtest(tp, tp + fn).proportion_ci()
    assert table.rows[3][1::2] == ["Recall", f"{tp / (tp + fn):.1%} ({low:.1%} to {high:.1%})"]
    assert table.rows[10][3].startswith(f"{roc_auc_score(test.label, test.second_score):.3f} (")
    turned = Markers.of(record, scores, directions={"third_score": True}).table.rows
    assert turned[17][0].startswith("third_score ≤") and turned[18][2:] == turned[2][2:]


def test_a_further_cohort_is_a_further_column_and_names_stay_text():
    scores = tl.read_scores(ROWS.rename(columns={"score": "<b>"}), score="<b>")
    record = tl.decide(scores, rule_out="recall>=0.95", rule_in="specificity>=0.95", resamples=0)
    later = tl.check(record, scores.table.data.select(["label", "<b>"])).now
    table = tl.marker_table(record, later)
    assert {len(row) for row in table.rows} == {5} and table.rows[1][4].startswith("1,200 (")
    assert "<b>" not in table.html and str(table).count("\t") == 4 * len(table.rows)


@pytest.mark.once
@pytest.mark.parametrize(("size", "repeats"), [(40, 1), (400, 1), (60, 5)])
def test_the_band_covers_the_true_curve_and_is_no_wider_than_it_need_be(size, repeats):
    rng, at = np.random.default_rng(0), [20, 40, 120, 240]
    y, subject = np.repeat([0, 1], size * repeats), np.arange(2 * size * repeats) // repeats
    bands = [
        roc_band(tl.sweep(y, rng.normal(size=2 * size)[subject] + 1.2 * y, groups=subject))
        for _ in range(60)
    ]
    truth = norm.cdf(1.2 + norm.ppf(bands[0].fpr[at]))
    low, high = (np.array([getattr(band, end)[at] for band in bands]) for end in ("low", "high"))
    assert np.mean((low <= truth) & (truth <= high)) >= 0.93
    slope = norm.pdf(norm.ppf(truth)) / norm.pdf(norm.ppf(fpr := bands[0].fpr[at]))
    error = np.sqrt((truth * (1 - truth) + slope**2 * fpr * (1 - fpr)) / size)
    assert np.all((high - low).mean(axis=0) < 1.4 * 2 * 1.96 * error)


def test_the_figure_is_square_and_marks_each_cut_off():
    valid = ROWS[ROWS.split == "valid"]
    figure = tl.charts.roc_figure({"<CRP>": tl.sweep(valid.label, valid.score)}, [0.3, 0.7])
    _, _, line, cuts = figure.data
    auc = roc_auc_score(valid.label, valid.score)
    assert line.name.startswith(f"&lt;CRP&gt;: AUC {auc:.3f} (95% CI")
    assert figure.layout.yaxis.scaleanchor == "x"
    for x, y, cut in zip(cuts.x, cuts.y, (0.3, 0.7), strict=True):
        tp, fp, fn, tn = cells(valid, cut)
        assert (x, y) == pytest.approx((fp / (fp + tn), tp / (tp + fn)))
    for scores in ([0.5] * 4, [0, 0, 1, 1], [1, 1, 0, 0]):
        band = json.loads(tl.charts.roc_figure(tl.sweep([0, 0, 1, 1], scores)).to_json())
        assert band["data"][1]["fill"] == "toself"


@pytest.mark.parametrize(
    ("plan", "first"),
    [
        ({"optimize": "f2", "require": ["fnr<=0.2"]}, ["F2", "FNR", "Recall", "Precision"]),
        ({"optimize": "youden"}, ["Youden's J", "Recall", "Specificity"]),
        ({"cost_fn": 5}, ["Cost", "Recall"]),
        ({"rule_out": "recall>=0.95", "rule_in": "specificity>=0.95"}, ["Recall (rule-out)"]),
    ],
)
def test_a_report_leads_with_eight_metrics_that_fit_the_goal(plan, first):
    record = tl.decide(ROWS, resamples=0, **plan)
    (_, *leading), (_, *rest) = leading_and_rest(record)
    assert len(leading) == 8 and [row[0] for row in leading[: len(first)]] == first
    page = tl.html_report(record, ROWS)
    above, below = page.split("Other metrics")
    assert all(f'"row">{row[0]}<' not in above.split("By marker")[0] for row in rest)
    assert f">{rest[0][0]}<" in below and "95% CI" in above
