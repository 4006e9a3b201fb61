import pandas as pd

import thresholdlab as tl


def test_a_saved_record_and_a_path_give_the_same_report_with_names_as_text(tmp_path):
    name = "<img src=x>{{ 7 * 7 }}"
    rows = pd.DataFrame({"label": [name, "ok", name, "ok"], "score": [0.1, 0.9, 0.2, 0.8]})
    # The record's column is not the one that would be guessed.
    rows.assign(other=[9, 2, 4, 5]).to_csv(tmp_path / "rows.csv", index=False)
    scores = tl.read_scores(tmp_path / "rows.csv", score="other", positive=name)
    record = tl.decide(scores)
    record.save(tmp_path / "decision.json")
    page = tl.html_report(tmp_path / "decision.json", tmp_path / "rows.csv")
    assert page == tl.html_report(record, scores)
    assert '<th scope="row">&lt;img src=x&gt;{{ 7 * 7 }}</th>' in page
    assert "<img src=x>" not in page
