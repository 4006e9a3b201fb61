import pandas as pd
from playwright.sync_api import expect

from tests.binned import counts_on_rows, draw


def test_the_board_is_exact_on_a_summary(visit, command, tmp_path):
    y, score = draw("probabilities")
    pd.DataFrame({"label": y, "score": score}).to_parquet(tmp_path / "rows.parquet")
    assert command("summarize", tmp_path, "-o", tmp_path / "counts.csv").status == 0
    visitor = visit()
    visitor.upload(tmp_path / "counts.csv")
    expect(visitor.main).to_contain_text("the AUC is within")
    visitor.hold()
    for share in (0.13, 0.37, 0.81):
        visitor.drag_to(share)
        on_rows = counts_on_rows(y, score, [visitor.threshold()]).ravel().tolist()
        assert list(visitor.counts()[:2]) == on_rows
    visitor.release()
    assert (
        list(visitor.counts()[:2])
        == counts_on_rows(y, score, [visitor.threshold()]).ravel().tolist()
    )
