"""`sweep_frame` on each engine, against the same rows in memory."""

import subprocess
import sys

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import thresholdlab as tl
from tests.binned import SHAPES, assert_exact, counts_on_rows, draw
from tests.needs import SPARKS
from thresholdlab.io.formats.write import table_bytes


@SPARKS
def test_parquet_that_spark_ml_wrote_opens_with_no_options(spark, tmp_path):
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.linalg import Vectors

    rng = np.random.default_rng(0)
    cases = [
        (float(y), Vectors.sparse(3, {1: x}) if i % 2 else Vectors.dense([0, x, 0]))
        for i, y in enumerate(np.arange(60) % 3 == 0)
        for x in [float(rng.normal(2 * y))]
    ]
    rows = spark.createDataFrame(cases, ["label", "features"])
    scored = LogisticRegression(maxIter=5).fit(rows).transform(rows).coalesce(1)
    scored.write.parquet(str(tmp_path / "scored"))
    [path] = (tmp_path / "scored").glob("*.parquet")
    scores, expected = tl.read_scores(path), scored.collect()
    assert scores.score.tolist() == [row.probability[1] for row in expected]
    assert scores.y.tolist() == [row.label == 1 for row in expected]
    assert scores.table.data["features"].to_pylist() == [
        list(r.features.toArray()) for r in expected
    ]
    written = pq.read_table(pa.BufferReader(table_bytes(scores.table.original(), "x.parquet")))
    assert written.equals(pq.read_table(path))


@pytest.fixture(params=["duckdb", "polars", "dask", pytest.param("spark", marks=SPARKS)])
def frame_of(request, tmp_path):
    """frame_of(column=values, ...) is a lazy frame over a Parquet file."""
    readers = {
        "duckdb": duckdb.connect().read_parquet,
        "polars": pl.scan_parquet,
        "dask": lambda path: dd.read_parquet(path, split_row_groups=True),
        "spark": lambda path: request.getfixturevalue("spark").read.parquet(path),
    }

    def make(**columns):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.parquet"
        pq.write_table(pa.table(columns), path, row_group_size=200_000)
        return readers[request.param](str(path))

    return make


def binned(y, score, **options):
    return tl.sweep_frame(pl.LazyFrame({"y": y, "s": score}), label="y", score="s", **options)


@pytest.mark.parametrize("lower", [False, True])
def test_few_distinct_scores_give_the_curve_of_sweep(frame_of, lower):
    y, score = draw("float32", 3000)
    labels, count = np.where(y, "fraud", "ok"), np.random.default_rng(0).integers(0, 4, len(y))
    frame = frame_of(**{"true label": labels, "model.score": score, "label": count})
    options = {"label": "true label", "score": "model.score", "count": "label"}
    ours = tl.sweep_frame(frame, lower_is_positive=lower, **options)
    exact = tl.sweep(labels, score, count=count, lower_is_positive=lower)
    pd.testing.assert_frame_equal(ours.table(), exact.table(), check_exact=True)
    assert (ours.positive, ours.negative, ours.auc_error, ours.rows) == ("fraud", "ok", 0, None)


def test_bins_are_exact_at_every_threshold_on_every_engine(frame_of):
    y, score = draw("piled at 0 and 1")
    weight = np.random.default_rng(0).exponential(size=len(y))
    frame = frame_of(y=y.astype(int), s=score, w=weight)
    curve = tl.sweep_frame(frame, label="y", score="s", sample_weight="w")
    assert curve.auc_error > 0
    assert_exact(curve, y, score, weight=weight)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"s": [0.1, None, 0.9]}, "1 row with no score"),
        ({"s": np.array([0.1, np.nan, 0.9])}, "1 row with no score"),
        ({"y": ["a", None, "b"]}, "1 row with no score in 's' or no label"),
        ({"y": np.array([0, np.nan, 1])}, "or no label"),
        ({"s": [0.1, np.inf, 0.9]}, "In 1 row, 's' is not a number"),
        ({"s": [1, 2**60, 3]}, "In 1 row, 's' is not a number"),
        ({"s": ["a", "b", "c"]}, "must hold numbers"),
        ({"y": [0, 1, 2]}, "two classes, but the column 'y' has '0', '1' and '2'"),
        ({"y": [0, 0, 0]}, "two classes"),
        ({"w": [-1.0, 1, 2]}, "In 1 row, 'w' is not a weight"),
        ({"w": [None, 1.0, 2]}, "In 1 row, 'w' is not a weight"),
        ({"w": [0.0, 1, 2]}, "No row of class '0'"),
    ],
)
def test_bad_rows_are_refused(frame_of, columns, message):
    frame = frame_of(**{"y": [0, 1, 1], "s": [0.1, 0.5, 0.9], "w": [1.0, 1, 1]} | columns)
    with pytest.raises(tl.InputError, match=message):
        tl.sweep_frame(frame, label="y", score="s", sample_weight="w")


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_of_scores_keeps_its_counts_and_its_bound(shape):
    y, score = draw(shape)
    lower = len(shape) % 2 == 1
    curve = binned(y, score, lower_is_positive=lower)
    exact = assert_exact(curve, y, score)
    assert (curve.bins is None) == (shape == "few values")
    # Rule for rule, the thresholds are those that the rows themselves would give.
    assert curve.table(()).threshold.isin(exact.table(()).threshold).all()
    assert curve.average_precision == pytest.approx(exact.average_precision, abs=1e-3)


@pytest.fixture(scope="module", params=[False, True])
def many(request):
    y, score = draw("float32")
    score = -score if request.param else score
    return y, score, binned(y, score, lower_is_positive=request.param)


def assert_on_rows(points, y, score, curve):
    thresholds = [point.threshold for point in points]
    found = counts_on_rows(y, score, thresholds, lower=curve.lower_is_positive)
    assert found.T.tolist() == [[point.tp, point.fp] for point in points]


def test_every_way_of_choosing_gives_a_threshold_between_bins(many):
    curve = many[2]
    zones = tl.target_zones(curve, rule_out="recall>=0.95", rule_in="specificity>=0.95")
    points = [
        tl.best(curve, "f1"),
        tl.best(curve, "recall", require=["flagged_count<=20000"]),
        tl.recommend(curve, "mcc"),
        tl.guarantee(curve, "fpr<=0.01"),
        zones.lower,
        zones.upper,
    ]
    assert_on_rows(points, *many)
    assert not any("inside" in note for point in points for note in point.notes)


def test_a_threshold_inside_a_bin_is_moved_and_says_so(many):
    _, score, curve = many
    asked = score[:300].tolist()
    points = [curve.at(threshold) for threshold in asked]
    assert_on_rows(points, *many)
    moved = [point.threshold != t for point, t in zip(points, asked, strict=True)]
    assert [bool(point.notes) for point in points] == moved
    assert sum(moved) > 100


@pytest.mark.parametrize("lower", [False, True])
def test_round_thresholds_are_never_inside_a_bin(lower):
    y, score = draw("probabilities")
    score = score.round(6)
    curve, asked = binned(y, score, lower_is_positive=lower), [k / 1000 for k in range(1001)]
    points = [curve.at(threshold) for threshold in asked]
    assert [point.threshold for point in points] == asked
    assert_on_rows(points, y, score, curve)


def test_bins_stay_fine_in_both_tails():
    table = binned(*draw("raw units")).table(())
    for passed, flagged in (("fn", "tp"), ("tn", "fp")):
        tail = np.minimum(table[flagged][:-1].to_numpy(), table[passed][1:].to_numpy())
        assert (np.diff(table[flagged]) <= 0.021 * (tail + 50) + 1).all()


def test_rare_positives_are_all_kept_apart():
    y, score = draw("probabilities", prevalence=0.002)
    curve, exact = binned(y, score), tl.sweep(y, score)
    assert curve.auc_error == 0
    assert tl.best(curve, "f1").as_dict() == tl.best(exact, "f1").as_dict()


def test_uneven_weights_keep_intervals_as_wide_as_on_the_rows():
    y, score = draw("probabilities", 20_000)
    score, weight = score.round(1), np.random.default_rng(0).lognormal(size=len(y))
    frame = pl.LazyFrame({"y": y, "s": score, "w": weight})
    curves = (
        tl.sweep_frame(frame, label="y", score="s", sample_weight="w"),
        tl.sweep(y, score, sample_weight=weight),
    )
    assert tl.auc_interval(curves[0]).low == pytest.approx(tl.auc_interval(curves[1]).low, abs=1e-6)
    ours, exact = (tl.intervals(curve, 0.3)["recall"] for curve in curves)
    # Counts keep no sum of cubed weights, which sizes the one case that each limit adds. With each
    # score's mean weight alone, the interval would be over a third too narrow.
    assert ours.high - ours.low == pytest.approx(exact.high - exact.low, rel=0.02)


def test_categories_and_a_chosen_positive_class():
    frame = pd.DataFrame({"y": pd.Categorical(["a", "b", "b"], ["a", "b", "c"]), "s": [1, 2, 3]})
    for native in (frame, pl.from_pandas(frame), duckdb.from_df(frame), dd.from_pandas(frame)):
        assert tl.sweep_frame(native, label="y", score="s").auc == 0
        assert tl.sweep_frame(native, label="y", score="s", pos_label="b").auc == 1


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ("scores.csv", "Cannot sweep a str"),
        (pl.LazyFrame({"y": [0, 1]}), "no column 's'"),
        (pl.LazyFrame({"y": [0], "s": [0.5]}).head(0), "no rows"),
        (pl.LazyFrame({"y": range(5000), "s": range(5000)}), "over 1,000 different values"),
        (duckdb.sql("SELECT random() < 0.5 y, random() s FROM range(900000)"), "other rows"),
    ],
)
def test_a_frame_that_cannot_be_swept_is_refused(frame, message):
    with pytest.raises(tl.InputError, match=message):
        tl.sweep_frame(frame, label="y", score="s")


def test_the_package_loads_without_any_engine():
    code = "import sys, thresholdlab; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"narwhals", "duckdb", "polars", "pyarrow"} & set(loaded)
