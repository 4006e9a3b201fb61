"""Files of every kind, the questions that they raise, and what is carried from one to the next."""

import io

import pandas as pd
import pytest

import thresholdlab as tl
from tests.paths import ROOT, SAVED
from tests.ui.driver import Screen, as_file

pytestmark = pytest.mark.once
AT_HALF = (7, 4, 3, 26)
CLEAN = pd.read_csv(SAVED / "clean.csv")
WITH_IDS = CLEAN.rename_axis("id").reset_index()


def workbook(**sheets):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for name, rows in sheets.items():
            rows.to_excel(writer, sheet_name=name, index=False)
    return book.getvalue()


def test_files_as_tools_save_them():
    screen = Screen()
    for name in ("excel_unicode.txt", "pycaret.csv", "guardrail.jsonl", "excel_german.csv"):
        screen.upload(SAVED / name)
        assert f"{name}: 40 rows" in screen.text and screen.counts() == AT_HALF
    assert "Prüfer" in screen.text


def test_one_click_sets_every_option_of_an_answer():
    screen = Screen()
    for name, answer, reading in (
        ("majority_positive.csv", "Higher scores mean 'malignant'", "diagnosis = malignant"),
        ("pipeline_top.csv", "'score' as the confidence in 'label'", "is_spam = 1"),
        ("covariate.csv", "for 'stroke'", "stroke = 1"),
        ("majority_positive.csv", "Lower scores mean 'benign'", "score, lower is positive"),
    ):
        screen.upload(ROOT / "tests/io/misleading" / name)
        assert f"One question about {name}" in screen.alerts
        screen.answer(answer)
        assert reading in screen.text and "One question" not in screen.text
        assert screen.counts() == (AT_HALF[::-1] if "malignant" in answer else AT_HALF)
        assert screen.record().auc == pytest.approx(257 / 300)
        screen.go("explore")


def test_a_refusal_names_the_control_and_no_flag():
    screen = Screen()
    screen.upload(("scores.csv", b"id,score\na,0.9\nb,0.2\nc,0.7\nd,0.4\n"))
    assert "“Upload scores or a record”" in screen.alerts and "--" not in screen.text


def test_a_failed_upload_loses_nothing():
    screen = Screen()
    screen.upload(SAVED / "headerless.tsv")
    assert screen.counts() == AT_HALF
    screen.move(0.3)
    before = screen.space.work
    screen.upload(("bad.csv", b"label,score\n1,0.9\n0,0.2\n1,high\n0,0.4\n"))
    assert "Row 4 has 'high'" in screen.alerts and screen.space.work is before


def test_the_guess_can_be_changed_and_rows_left_out_seen():
    screen = Screen()
    screen.upload(SAVED / "r_write_csv.csv")
    assert "Left out 1 row" in screen.alerts
    screen.click("Rows left out")
    assert screen.app.dataframe[0].value.index.tolist() == [42]
    screen.select("Score", ".pred_ok")
    screen.move(0.5)
    assert screen.counts() == AT_HALF[::-1]
    screen.select("Positive class", "fraud")
    screen.move(0.5)
    assert screen.counts() == (3, 26, 7, 4)
    screen.click("Reverse the direction")
    assert screen.record().auc == pytest.approx(257 / 300)


def test_a_workbook_sheet_and_labels_from_a_second_file():
    screen, book = Screen(), workbook(Pilot=WITH_IDS[:10], Main=WITH_IDS)
    screen.upload(("study.xlsx", book))
    screen.click("Main")
    assert screen.counts() == AT_HALF
    for sheet, rows in (("Pilot", 10), ("Main", 40)):
        screen.select("Sheet", sheet)
        assert sum(screen.counts()) == rows
    screen.upload(("later.xlsx", book))
    screen.click("Pilot")
    screen.click("Another cohort")
    assert sum(screen.counts()) == 40
    screen.select("Or try a sample", "Guardrail")
    screen.upload(as_file(WITH_IDS[["id", "score"]]))
    screen.upload(as_file(WITH_IDS[["id", "label"]][::-1], "truth.csv"), use="Its labels")
    screen.move(0.5)
    assert screen.counts() == AT_HALF


def test_a_second_file_can_be_another_model_or_another_cohort():
    screen, rows = Screen(), WITH_IDS
    rival = rows.assign(rival=rows.score**2, label=rows.label.mask(rows.id == 0, 1 - rows.label))
    screen.upload(as_file(rows))
    screen.move(0.3)
    before = screen.counts()
    screen.upload(as_file(rival.drop(columns="score")[::-1], "rival.csv"), use="Another model")
    assert "rival.csv" in screen.alerts
    screen.upload(as_file(rows[:30], "later.csv"), use="Another cohort")
    assert "Second cohort: later.csv" in screen.text and screen.counts() == before
    screen.select("Score", "rival")
    screen.move(0.25)
    assert screen.counts() == AT_HALF


def test_many_answers_are_a_menu():
    header = ",".join(f"p_k{k}" for k in range(13))
    rows = (",".join([f"k{k}", *(".4" if j == k else ".05" for j in range(13))]) for k in range(13))
    screen = Screen()
    screen.upload(("many.csv", "\n".join([f"label,{header}", *rows]).encode()))
    screen.select("Your answer", "k7")
    assert "positive: label = k7" in screen.text


def test_other_data_keeps_the_goal_where_it_applies():
    link = {"optimize": "mcc", "prevalence": "0.011", "cost_fn": "amount", "threshold": "best"}
    screen = Screen(sample="fraud", **link)
    assert screen.control("Positives, %").value == 1.1
    screen.upload(SAVED / "clean.csv")
    assert "prevalence in use was for other classes" in screen.alerts
    assert "costs by row do not fit" in screen.alerts
    assert screen.threshold() == tl.best(tl.sweep(CLEAN.label, CLEAN.score), "mcc").threshold


def test_another_score_or_sheet_leads_to_the_goals_pick():
    screen, rows = Screen("export"), CLEAN.assign(other=CLEAN.score**2)
    screen.upload(("study.xlsx", workbook(Main=rows, Pilot=rows[:20])))
    screen.click("Main")
    for menu, choice, size in (
        ("Score", "other", 40),
        ("Sheet", "Main", 40),
        ("Sheet", "Pilot", 20),
    ):
        screen.select(menu, choice)
        record, best = screen.record(), tl.best(tl.sweep(rows.label[:size], rows.other[:size]))
        assert (record.threshold, record.by_hand) == (best.threshold, False)


def test_the_generator_loses_nothing_and_its_address_gives_the_same_scores():
    screen = Screen()
    screen.upload(SAVED / "clean.csv")
    screen.move(0.3)
    before = screen.space.work
    screen.click("Or generate scores")
    screen.type("Seed", 3)
    assert screen.space.work is before
    screen.click("Generate")
    generated = screen.counts()
    screen.type("Seed", 4)
    assert generated != screen.counts() == Screen(**screen.app.query_params).counts()
    screen.click("Undo")
    assert screen.space.work is before
