"""What Compare draws."""

import io

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser.driver import as_file
from tests.paths import DATA
from tests.split_rows import split_rows


def tab(visitor, name):
    if (found := visitor.page.get_by_role("tab", name=name)).get_attribute(
        "aria-selected"
    ) != "true":
        visitor.click(found)


def lead(visitor):
    return visitor.main.locator(".tl-lead-text").first


def row(visitor, name):
    return visitor.main.locator("tr", has=visitor.page.get_by_role("rowheader", name=name)).first


def test_names_stay_text_and_what_cannot_apply_offers_a_sample(visit):
    visitor, rng = visit("compare"), np.random.default_rng(0)
    markup, y = "![x](/none.png) <b>b</b>", np.arange(200) % 2
    columns = {
        "label": y,
        f"score {markup}": rng.random(200) + y / 2,
        "score": rng.random(200) + y / 4,
    }
    visitor.upload(as_file(pd.DataFrame(columns | {"segment": np.repeat([markup, "b"], 100)})))
    expect(lead(visitor)).to_contain_text(markup)
    tab(visitor, "Segments")
    expect(row(visitor, markup)).to_be_visible()
    assert not [url for url in visitor.requests if "none.png" in url]
    tab(visitor, "Folds")
    visitor.click("Try the first names sample")
    expect(lead(visitor)).to_contain_text("Over 10 folds")


def test_the_periods_follow_the_bar_while_it_is_dragged(visit):
    visitor = visit("compare")
    tab(visitor, "Over time")
    visitor.select("Period", "Month")
    expect(lead(visitor)).to_contain_text("Threshold 0.5 stopped holding in 2026-10")

    def pictures():
        canvases = visitor.page.locator(".tl-timeline")
        return canvases.evaluate_all("(all) => all.map((each) => each.toDataURL())")

    seen = [pictures()]
    visitor.hold()
    for share in (0.3, 0.5):
        visitor.drag_to(share)
        seen.append(pictures())
    assert [len(set(chart)) for chart in zip(*seen, strict=True)] == [3, 3]
    visitor.release()
    threshold, fraud = visitor.threshold(), pd.read_csv(DATA / "fraud.csv")
    expect(lead(visitor)).to_contain_text(f"Threshold {threshold} ")
    periods = pd.read_csv(io.BytesIO(visitor.download("Download the periods")))
    flagged = (fraud.new_score >= threshold).groupby(fraud.date.str[:7]).sum()
    assert periods.cases_flagged.tolist() == flagged.tolist()


def test_its_charts_and_tables_fit_and_long_names_stay_apart(visit):
    visitor, rows = visit("compare"), split_rows()
    stem = "score_of_the_gradient_boosted_trees_trained_in_spring_"
    visitor.click("Gain, lift and other metrics")
    expect(visitor.main.get_by_role("figure")).to_have_count(6)
    tab(visitor, "Held-out data")
    visitor.type("Tune up to", "2026-06")
    tables = visitor.main.locator(".tl-table")
    assert set(tables.evaluate_all("(all) => all.map((t) => t.scrollWidth - t.clientWidth)")) == {0}
    tab(visitor, "Models")
    models = {f"{stem}v{power}": rows.score**power for power in (1, 2)}
    visitor.upload(as_file(rows[["label", "score"]].assign(**models)))
    for selector in ("[data-testid=stMultiSelect] [data-tag]", ".legendtext"):
        for ending in ("…v1", "…v2"):
            expect(visitor.main.locator(selector, has_text=ending).first).to_be_visible()


def test_with_millions_of_rows_the_paired_comparison_follows(visit):
    visitor, rng = visit("compare"), np.random.default_rng(0)
    y = rng.random(2_000_000) < 0.05
    scores = {f"score_{gap}": (rng.normal(size=len(y)) + gap * y).round(2) for gap in (2, 1)}
    visitor.upload(("many.parquet", pd.DataFrame({"label": y} | scores).to_parquet()))
    expect(lead(visitor)).to_contain_text("score_2 beats score_1")
    expect(visitor.main.get_by_role("figure")).to_have_count(3)
