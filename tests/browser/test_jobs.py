"""What a clinician, a fraud analyst and a guardrail engineer come to do, from start to end."""

import io
import json
import shlex

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from scipy.stats import beta

from tests.oracles import counts_at
from tests.paths import DATA


def cohort(seed):
    rng = np.random.default_rng(seed)
    is_ill = rng.random(200) < 0.35
    troponin = rng.lognormal(2.3 + 1.4 * is_ill, 0.7).round(1)
    return pd.DataFrame({"Outcome": np.where(is_ill, "MI", "no MI"), "Troponin ng/L": troponin})


def workbook(frame):
    frame.to_excel(book := io.BytesIO(), index=False)
    return book.getvalue()


def open_record(page, record):
    page.upload(("decision.json", record))


def test_the_clinical_job(visit, browser, tmp_path):
    page, data = visit("decide"), cohort(0)
    is_ill, troponin = data.Outcome == "MI", data["Troponin ng/L"]
    page.upload(("cohort.xlsx", workbook(data)))
    page.click("Two thresholds")
    rule_out, rule_in = page.threshold("Review threshold"), page.threshold()
    assert (
        (troponin[is_ill] >= rule_out).mean()
        >= 0.95
        > (troponin[is_ill] > troponin[troponin >= rule_out].min()).mean()
    )
    assert (troponin[~is_ill] < rule_in).mean() >= 0.95

    for name, share in (("Review threshold", 0.1), ("Threshold", 0.8)):
        page.hold(name)
        page.drag_to(share)
        tp, fp, _, _ = counts_at(is_ill, troponin, page.threshold())
        _, _, fn, tn = counts_at(is_ill, troponin, page.threshold("Review threshold"))
        page.expect_counts((tp, fp, fn, tn))
        page.release()
    assert page.threshold("Review threshold") < rule_out < rule_in < page.threshold()
    page.click("Move the bars there")

    page.click("Prevalence in use")
    page.type("Positives, %", 10)
    tp, fp, fn, tn = counts_at(is_ill, troponin, rule_in)
    ppv = 0.1 * tp / (tp + fn) / (0.1 * tp / (tp + fn) + 0.9 * fp / (fp + tn))
    expect(page.main.get_by_role("row", name="Precision (rule-in)")).to_contain_text(f"{ppv:.1%}")
    expect(page.main.get_by_role("row", name="NPV (rule-out)")).to_contain_text(" to ")

    page.go("Export")
    record = page.download("Decision record")
    (tmp_path / "report.html").write_bytes(page.download("Report"))
    second = cohort(1)
    page.upload(("second.xlsx", workbook(second)))
    open_record(page, record)
    page.click("Apply it to this data")
    caught = (second["Troponin ng/L"][second.Outcome == "MI"] >= rule_out).mean()
    expect(page.main.get_by_role("row", name="Recall (rule-out)")).to_contain_text(f"{caught:.1%}")

    context = browser.new_context(offline=True)
    report, asked = context.new_page(), []
    report.on("request", lambda request: asked.append(request.url))
    report.goto((tmp_path / "report.html").as_uri())
    expect(report.get_by_role("heading", level=1)).to_contain_text(f"Troponin ng/L ≥ {rule_in:g}")
    expect(report.locator(".js-plotly-plot")).to_have_count(4)
    assert len(asked) == 1
    for name, start in (("PNG", b"\x89PNG"), ("SVG", b"<svg"), ("CSV", b"from")):
        with report.expect_download() as saved:
            report.get_by_text(name, exact=True).first.click()
        assert start in saved.value.path().read_bytes()[:10]
    context.close()


def test_the_fraud_job(visit, command, tmp_path, monkeypatch):
    data = pd.read_csv(DATA / "fraud.csv")
    is_fraud = data.label == "fraud"
    data["weight"] = np.where(is_fraud, 1, 20)
    data.to_parquet(tmp_path / "payments.parquet")
    page = visit("decide")
    page.upload(tmp_path / "payments.parquet")
    page.click("More options")
    page.select("Weight", "weight")
    page.select("Optimise", "Cost (money)")
    page.type("A miss costs", "price")
    expect(page.page.get_by_role("alert")).to_contain_text("no column 'price'")
    page.type("A miss costs", "amount")
    page.type("A false alarm costs", 2)
    page.click("Add a constraint")
    page.select("Constraint 1", "Rows flagged at most")
    page.type("Constraint 1 bound", "3,000")

    steps = data.assign(change=np.where(is_fraud, -data.amount, 2 * 20)).groupby("new_score")
    totals = steps[["change", "weight"]].sum()[::-1].cumsum()
    cheapest = totals[totals.weight <= 3000].change.idxmin()
    page.expect_counts(counts_at(is_fraud, data.new_score, cheapest, data.weight))
    page.click("If I am wrong about costs or prevalence")
    expect(page.main.get_by_role("figure")).to_have_count(2)
    threshold, counts = page.threshold(), page.counts()

    page.go("Compare")
    expect(page.main).to_contain_text("live_score")
    page.click("Segments")
    expect(page.main).to_contain_text("phone")

    page.go("Export")
    record = page.download("Decision record")
    page.click("Command line")
    line = page.main.locator("code", has_text="thresholdlab choose").inner_text()
    monkeypatch.chdir(tmp_path)
    again, first = command(*shlex.split(line)[1:], "--json").json, json.loads(record)
    # The command names the score and the class, so it has no guesses to announce.
    guesses = ("look like scores", "is taken as the positive class")
    first["notes"] = [note for note in first["notes"] if not any(each in note for each in guesses)]
    assert again == first

    newcomer = visit("export")
    open_record(newcomer, record)
    expect(newcomer.main).to_contain_text(f"Flag when new_score ≥ {threshold}")
    newcomer.upload(tmp_path / "payments.parquet")
    assert json.loads(newcomer.download("Decision record")) == first
    newcomer.go("Decide")
    assert (newcomer.threshold(), newcomer.counts()) == (threshold, counts)
    expect(newcomer.page.get_by_label("A miss costs")).to_have_value("amount")


def test_the_guardrail_job(visit, command, tmp_path):
    data = pd.read_json(DATA / "guardrail.jsonl", lines=True, precise_float=True)
    is_unsafe = data.label == "unsafe"
    page = visit("decide")
    page.upload(DATA / "guardrail.jsonl")
    expect(page.main).to_contain_text("guardrail.jsonl")
    expect(page.main).to_contain_text("logit scale")
    page.select("Optimise", "Recall")
    page.click("Guaranteed")
    page.type("Constraint 1 bound", "0.01%")
    expect(page.main).to_contain_text("This goal is out of reach")
    page.type("Constraint 1 bound", "0.1")
    expect(page.main).to_contain_text("Is that 10% or 0.1%?")
    page.type("Constraint 1 bound", "0.1%")
    _, fp, _, tn = page.counts()
    assert page.counts() == counts_at(is_unsafe, data.score, page.threshold())
    assert beta.ppf(0.95, fp + 1, tn) <= 0.001 < beta.ppf(0.95, fp + 2, tn - 1)

    page.page.locator("[data-cell=fp]").click()
    wrong = data[~is_unsafe & (data.score >= page.threshold())]
    expect(page.main.locator(".st-key-cell-rows tbody td").first).to_have_text(
        wrong.text[wrong.score.idxmin()]
    )

    page.go("Export")
    (tmp_path / "gate.json").write_bytes(record := page.download("Decision record"))
    assert command("check", tmp_path / "gate.json", DATA / "guardrail.jsonl").status == 0
    data.assign(score=data.score**0.01).to_csv(tmp_path / "drifted.csv")
    assert command("check", tmp_path / "gate.json", tmp_path / "drifted.csv").status == 1

    newcomer = visit("export")
    open_record(newcomer, record)
    assert newcomer.download("Decision record") == record
