"""The visitor's work changes only as they ask or as the page says, and Undo takes back a step."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

import thresholdlab as tl
from tests.paths import DATA
from tests.split_rows import cells, split_rows
from tests.ui.driver import Screen, as_file
from thresholdlab.ui.workspace.samples import SAMPLES
from thresholdlab.ui.workspace.state import MOST_STEPS, Workspace

ROWS = split_rows(seed=1).assign(
    market=lambda rows: np.resize(["DE", "FR", "US"], len(rows)),
    reviewed=lambda rows: rows.label.mask(rows.index % 7 == 0, 1 - rows.label),
)
PLAIN = ROWS[ROWS.split != "train"].drop(columns=["split", "patient_id", "reviewed"])
COMMENTS = pd.read_csv(DATA / "moderation.csv").iloc[:, :9]
DIGITS = pd.read_csv(DATA / "digits.csv")


def at_work(rows, page="explore"):
    screen = Screen(page)
    screen.upload(as_file(rows, "mine.csv"))
    assert screen.space.source.name == "mine.csv", screen.text
    return screen


def halves(rows):
    return rows[::2], rows[1::2]


def thresholds(screen):
    return {name: own.flag for name, own in screen.space.points.by_part.items()}


def with_ids(rows):
    return rows.rename_axis("id").reset_index()


STEPS = {
    "label": lambda screen: screen.select("Label", "reviewed"),
    "split": lambda screen: screen.select("Split", "None"),
    "model": lambda screen: screen.upload(
        as_file(with_ids(ROWS).eval("rival = score ** 2")[["id", "rival"]]), use="Another model"
    ),
    "cohort": lambda screen: screen.upload(as_file(with_ids(ROWS)[:99]), use="Another cohort"),
}


@pytest.mark.parametrize("step", STEPS)
def test_undo_takes_back_one_step_and_redo_makes_it_again(step):
    screen = at_work(with_ids(ROWS))
    screen.move(0.3)
    before = screen.space.work
    STEPS[step](screen)
    assert (after := screen.space.work) != before
    screen.click("Undo")
    assert screen.space.work == before
    assert screen.counts() == cells(ROWS[ROWS.split == "valid"], 0.3)
    screen.click("Redo")
    assert screen.space.work == after


@pytest.mark.parametrize("rows", [ROWS, COMMENTS, DIGITS], ids=["two classes", "labels", "many"])
def test_looking_at_every_page_changes_nothing(rows):
    screen = at_work(rows, "decide")
    screen.click("More options")
    work, steps = screen.space.work, len(screen.space.past)
    for page in ("explore", "compare", "calibration", "priors", "export", "decide"):
        screen.go(page)
        for section in screen.app.expander:
            screen.click(section.label)
        for tab in screen.app.tabs:
            screen.tab(tab.label)
        assert (screen.space.work, len(screen.space.past)) == (work, steps), page


def labels_by_hand():
    screen = at_work(COMMENTS, "decide")
    screen.click("Add a constraint")
    screen.select("Constraint 1 applies", "For spam")
    screen.move(0.9, "insult")
    return screen


def test_a_look_at_one_label_keeps_the_thresholds_and_bounds_of_all():
    screen = labels_by_hand()
    before = screen.record()
    screen.select("Label", "toxic")
    assert not screen.record().parts
    screen.click("Back to all the labels")
    after = screen.record()
    assert (after.thresholds, after.plan) == (before.thresholds, before.plan)


def test_a_nudge_from_another_setting_keeps_the_thresholds_set_by_hand_or_says_so():
    screen = labels_by_hand()
    own = thresholds(screen)
    screen.click("0.5 for all")
    screen.click("Your own")
    assert thresholds(screen) == own
    screen.click("0.5 for all")
    screen.move(0.51, "spam")
    assert "take the place of the thresholds that you set" in screen.alerts
    screen.click("Undo")
    screen.click("Your own")
    assert thresholds(screen) == own


def test_trying_a_guarantee_keeps_the_bounds():
    screen = at_work(COMMENTS, "decide")
    for bounds in (0, 1):
        before = screen.space.choice.plan, thresholds(screen)
        assert len(before[0].require) == bounds
        screen.click("Guaranteed")
        screen.click("Exact")
        assert (screen.space.choice.plan, thresholds(screen)) == before
        screen.click("Add a constraint")


def test_next_months_file_keeps_the_segments_their_bounds_and_thresholds():
    first, second = halves(PLAIN)
    screen = at_work(first, "decide")
    screen.select("A threshold for each", "market")
    screen.click("Add a constraint")
    screen.select("Constraint 1 applies", "For FR")
    screen.move(0.77, "DE")
    before = screen.record()
    screen.upload(as_file(second, "next.csv"))
    after = screen.record()
    assert (after.thresholds, after.plan) == (before.thresholds, before.plan)
    assert (after.data.name, after.thresholds["DE"]) == ("next.csv", 0.77)


def test_next_months_file_keeps_the_labels_bounds_and_thresholds():
    screen = labels_by_hand()
    before = screen.record()
    screen.upload(as_file(COMMENTS[::2], "next.csv"))
    after = screen.record()
    assert (after.thresholds, after.plan) == (before.thresholds, before.plan)
    assert (after.data.name, after.thresholds["insult"]) == ("next.csv", 0.9)


def test_next_months_file_keeps_the_abstaining_target():
    first, second = halves(DIGITS)
    screen = at_work(first, "decide")
    screen.click("Abstain when unsure")
    screen.type("Accuracy of those answered, at least", "93%")
    screen.upload(as_file(second, "next.csv"))
    assert screen.control("Accuracy of those answered, at least").value == "93%"
    assert screen.record().data.cases == len(second)


def recalibrated(rows):
    screen = at_work(rows, "calibration")
    screen.tab("Recalibrate")
    screen.select("Method", "Platt")
    screen.click("Use these probabilities")
    return screen


def test_tuning_up_to_a_date_refits_the_recalibration_and_keeps_a_typed_threshold():
    screen = recalibrated(PLAIN)
    screen.move(0.2)
    screen.go("compare")
    screen.tab("Held-out data")
    screen.type("Tune up to", "2026-02")
    record, afresh = screen.record(), recalibrated(PLAIN[PLAIN.date < "2026-03"]).record()
    assert (record.threshold, record.by_hand) == (0.2, True)
    assert record.rule.recalibration == afresh.rule.recalibration is not None


def test_a_new_prevalence_refits_the_recalibration():
    screen = recalibrated(PLAIN)
    screen.click("Prevalence in use")
    screen.type("Positives, %", 2)
    probabilities = screen.record().rule.recalibration(PLAIN.score.to_numpy())
    weights = np.where(PLAIN.label, 0.02 / PLAIN.label.sum(), 0.98 / (1 - PLAIN.label).sum())
    assert probabilities @ weights == pytest.approx(0.02, abs=0.002)


def test_a_reading_option_keeps_an_added_model_and_a_typed_threshold():
    screen = at_work(with_ids(ROWS))
    STEPS["model"](screen)
    screen.move(0.3)
    screen.click("More options")
    screen.type("Text encoding", "latin-1")
    assert screen.space.source.reading == {"encoding": "latin-1"}
    assert "rival" in screen.control("Score").options and screen.threshold() == 0.3


def test_class_priors_is_as_it_was_left_after_a_class_is_opened_in_explore():
    screen = at_work(DIGITS, "priors")
    screen.type("Training priors", "9, 9, 9, 9, 9, 3, 3, 3, 1, 1")
    before = screen.download("Adjusted predictions")
    screen.click("Open in Explore")
    assert "mine.csv, adjusted" in screen.text
    screen.go("priors")
    assert not screen.alerts and screen.download("Adjusted predictions") == before


def test_class_priors_honours_a_chosen_weight():
    counts = np.bincount(pd.read_csv(DATA / "digits_training.csv").label)
    proba, share = DIGITS.iloc[:, 1:].to_numpy(), np.where(counts[DIGITS.label] > 50, 30, 1)
    screen = at_work(DIGITS.assign(share=share), "priors")
    screen.type("Training priors", ", ".join(map(str, counts)))
    screen.click("More options")
    screen.select("Weight", "share")
    screen.click("Before and after: all metrics, and both matrices")
    before, after = (
        accuracy_score(DIGITS.label, each.argmax(axis=1), sample_weight=share)
        for each in (proba, proba / counts)
    )
    assert screen.row("Accuracy")[:2] == [f"{before:.1%}", f"{after:.1%}"] and after < before


@pytest.mark.parametrize("use", [None, "A replacement", "Another cohort"])
def test_a_record_is_tested_on_a_cohort_and_not_tuned_again(use):
    screen, later = Screen("export"), pd.read_csv(DATA / "fraud.csv")[:1000]
    record = tl.read_record(saved := screen.download("Decision record"))
    if use:  # Beside a sample, a file needs no question.
        screen.upload(DATA / "fraud.csv")
    screen.upload(("decision.json", saved))
    screen.upload(as_file(later, "later.csv"), use=use)
    recall = (later.new_score[later.label == "fraud"] >= record.threshold).mean()
    assert any(cell.startswith(f"{recall:.1%}") for cell in screen.row("Recall"))
    assert screen.record().threshold == record.threshold


def every_page_draws(screen):
    for page in ("explore", "decide", "compare", "calibration", "export"):
        screen.go(page)
        assert not screen.errors, page
        for tab in [each.label for each in screen.app.tabs]:
            screen.tab(tab)
            assert not screen.errors, (page, tab)
    assert b"<h1" in screen.download("Report")


def test_a_cohort_without_the_costs_column_leaves_the_page_and_a_note():
    first, second = halves(PLAIN)
    screen = at_work(first, "decide")
    screen.click("Costs")
    screen.type("A miss costs", "amount")
    threshold = screen.threshold()
    screen.upload(as_file(second.drop(columns="amount"), "later.csv"), use="Another cohort")
    every_page_draws(screen)
    assert "later.csv" in screen.text and "no column 'amount'" in screen.text
    assert screen.record().threshold == threshold


def test_a_cohort_may_have_the_same_file_name():
    first, second = halves(PLAIN)
    screen = at_work(first, "decide")
    screen.upload(as_file(second, "mine.csv"), use="Another cohort")
    every_page_draws(screen)
    record = screen.record()
    assert tuple(record.as_dict()["held_out"]["counts"].values()) == cells(second, record.threshold)


@pytest.mark.parametrize("scored", ["valid", "test"])
def test_a_model_may_score_only_some_parts(scored):
    screen = at_work(ROWS.assign(old_score=ROWS.score.pow(2).where(ROWS.split == scored)), "decide")
    every_page_draws(screen)
    screen.click("For a paper")
    assert not screen.errors and screen.download("Table")


def test_another_score_runs_in_its_own_direction():
    screen = Screen()
    screen.upload(as_file(PLAIN[["label"]].assign(score=-PLAIN.score, other_score=PLAIN.score)))
    screen.answer("Lower scores mean '1'")
    assert "score: score, lower is positive" in screen.text
    screen.select("Score", "other_score")
    assert "score: other_score, higher is positive" in screen.text


@pytest.mark.parametrize("name", ["scores.csv", "corrected.csv"])
def test_a_refused_files_correction_takes_its_place(name):
    screen = Screen()
    screen.upload(("scores.csv", b"label,score\n1,0.9\n0,0.2\n1,high\n0,0.4\n"))
    assert "Row 4 has 'high'" in screen.alerts
    screen.upload((name, b"label,score\n1,0.9\n0,0.2\n1,0.8\n0,0.4\n"), use=None)
    assert f"{name}: 4 rows" in screen.text and "What is" not in screen.text
    assert not screen.alerts


def test_next_months_file_may_lack_a_label_and_other_scores_say_what_they_replace():
    screen = labels_by_hand()
    screen.upload(as_file(COMMENTS.drop(columns=["profanity", "profanity_score"]), "next.csv"))
    assert thresholds(screen)["insult"] == 0.9
    screen.upload(as_file(PLAIN, "other.csv"))
    assert "Undo brings them back" in screen.alerts


def test_an_expected_cost_comes_and_goes_with_its_own_scale():
    screen = at_work(
        PLAIN.assign(score=PLAIN.score**4, amount=np.arange(len(PLAIN)) % 90), "decide"
    )
    screen.select("A threshold for each", "market")
    screen.click("Costs")
    screen.type("A miss costs", "amount")
    before = thresholds(screen)
    screen.click("Decide by expected cost")
    assert screen.space.source.recalibration
    screen.move(40, "DE")
    screen.click("Decide by expected cost")
    assert (thresholds(screen), screen.space.choice.by_hand) == (before, None)
    assert "Undo brings them back" in screen.alerts


def test_the_small_print_of_labels_is_about_the_thresholds_in_use():
    screen = at_work(COMMENTS, "decide")
    screen.click("Guaranteed")
    assert "With 95% confidence" in screen.text
    screen.move(0.01, "toxic")
    assert "With 95% confidence" not in screen.text and "Nothing is guaranteed" in screen.text


def test_labels_have_review_zones_from_costs_and_show_their_load():
    screen = at_work(COMMENTS, "decide")
    screen.click("Two thresholds")
    screen.click("The costs of errors and reviews")
    shown, record = screen.row("Sent to review")[0], screen.record()
    assert shown == f"{record.review.matrix.flagged - record.matrix.flagged:,}"
    assert record.plan.review_cost == 0.1


def test_an_open_record_checks_unlabelled_scores_and_says_why_a_file_does_not_fit():
    record = tl.decide(COMMENTS[::2], n_resamples=0)
    screen, later = Screen("export"), COMMENTS[1::2]
    screen.upload(("decision.json", json.dumps(record.as_dict()).encode()))
    screen.upload(as_file(later.filter(like="_score"), "scores.csv"))
    assert "Labels are absent" in screen.text and "The check passed" in screen.text
    screen.upload(as_file(later.drop(columns=["spam", "spam_score"]), "fewer.csv"))
    assert "no column named 'spam_score'" in screen.alerts


def test_undo_has_room_for_any_number_of_changes_of_data():
    space = Workspace.on(SAMPLES["Breast cancer"])
    for step in range(MOST_STEPS + 2):
        space.open(SAMPLES["Breast cancer" if step % 2 else "First names"])
    assert len(space.past) == MOST_STEPS


def test_an_opened_record_keeps_its_recalibration_after_an_expected_cost():
    rows = PLAIN.assign(score=PLAIN.score**4, amount=np.arange(len(PLAIN)) % 90)
    record, screen = tl.decide(rows, recalibrate="isotonic"), at_work(rows, "decide")
    screen.click("Costs")
    screen.type("A miss costs", "amount")
    screen.click("Decide by expected cost")
    screen.upload(("decision.json", json.dumps(record.as_dict()).encode()))
    screen.move(0.4)
    assert screen.space.source.recalibration == record.rule.recalibration


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_a_typed_threshold_flags_the_same_rows_through_a_recalibration_and_back(method):
    screen = Screen()
    screen.move(0.37)
    before = screen.counts()
    screen.space.recalibrate(tl.recalibrate(screen.space.curve, method).probability_map)
    screen.run()
    during = screen.counts()
    assert screen.space.choice.setting == "hand"
    assert during == before if method == "platt" else during[0] >= before[0]
    screen.space.recalibrate(None)
    screen.run()
    assert screen.counts() == during


def test_two_targets_that_cannot_be_guaranteed_keep_their_bars():
    screen = Screen("decide")
    screen.space.follow_plan(rule_out="recall>=0.999", rule_in="specificity>=0.95")
    before = screen.space.bars
    screen.space.follow_plan(confidence=0.99)
    screen.run()
    assert "shares the risk with specificity ≥ 95%" in screen.text
    assert screen.space.bars == before
