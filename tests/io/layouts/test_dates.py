"""Dates as people write them."""

import io

import numpy as np
import pandas as pd
import pytest

import thresholdlab as tl

DAYS = pd.date_range("2025-12-20", periods=40)
MOMENTS = DAYS + pd.to_timedelta(np.arange(40) * 2003, "s")
ROWS = pd.DataFrame({"label": [0, 1] * 20, "score": np.tile([0.2, 0.7], 20) + np.arange(40) / 999})
EAST = MOMENTS.tz_localize("UTC").tz_convert("Asia/Kolkata")
DAY_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"]
DAY_FORMS += ["%Y/%m/%d", "%Y%m%d", "%a, %d %b %Y"]
MOMENT_FORMS = ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"]
MOMENT_FORMS += ["%Y-%m-%d %H:%M:%S UTC"]
WRITTEN = {form: (DAYS.strftime(form), DAYS) for form in DAY_FORMS}
WRITTEN |= {form: (MOMENTS.strftime(form), MOMENTS) for form in MOMENT_FORMS}
WRITTEN |= {
    "offsets": ([each.isoformat() for each in EAST], EAST.tz_localize(None)),
    "seconds": (MOMENTS.as_unit("s").asi8, MOMENTS),
    "milliseconds": (MOMENTS.as_unit("ms").asi8, MOMENTS),
    "serial": ((DAYS - pd.Timestamp("1899-12-30")).days, DAYS),
}


def as_file(dates):
    return ROWS.assign(date=dates).to_csv(index=False).encode()


@pytest.mark.parametrize("name", WRITTEN)
def test_written_dates(name):
    written, meant = WRITTEN[name]
    assert tl.read_scores(as_file(written)).times.tolist() == meant.to_pydatetime().tolist()
    gappy = tl.read_scores(as_file([None, *map(str, written[1:])])).times
    assert gappy.tolist() == [None, *meant.to_pydatetime()[1:]]
    assert len(tl.read_scores(as_file(written), tune_until="3 Jan 2026")) == 15


def test_typed_dates():
    workbook = io.BytesIO()
    ROWS.assign(seen=MOMENTS).to_excel(workbook, index=False)
    zoned = ROWS.assign(seen=EAST)
    for source in workbook.getvalue(), ROWS.assign(seen=MOMENTS):
        assert tl.read_scores(source).times.tolist() == MOMENTS.to_pydatetime().tolist()
    on_their_own_clock = EAST.tz_localize(None).to_pydatetime().tolist()
    for source in zoned, zoned.to_parquet():
        assert tl.read_scores(source).times.tolist() == on_their_own_clock


def test_the_order_is_asked_only_when_the_dates_are_needed():
    file = as_file(["03/04/2026", "05/04/2026"] * 20)
    scores = tl.read_scores(file)
    with pytest.raises(tl.InputError, match="day or its month") as asked:
        _ = scores.times
    first = [tl.read_scores(file, **each.options).times[0] for each in asked.value.answers]
    assert first == [np.datetime64("2026-04-03"), np.datetime64("2026-03-04")]


@pytest.mark.parametrize("cell", ["31/02/2026", "today", "3 Jan", "12/31/2026", "2026-01-01 25:00"])
def test_one_cell_that_is_no_date_is_undated_and_more_are_named(cell):
    days = DAYS.strftime("%d/%m/%Y")
    assert np.isnat(tl.read_scores(as_file([*days[1:], cell])).times).nonzero()[0].tolist() == [39]
    with pytest.raises(tl.InputError, match="Row 39 has"):
        _ = tl.read_scores(as_file([*days[3:], *[cell] * 3])).times


@pytest.mark.parametrize("date", ["soon", "03/01/2026", "2020-01-01"])
def test_a_date_that_cannot_divide_is_refused(date):
    with pytest.raises(tl.InputError, match="tune_until"):
        tl.read_scores(as_file(DAYS), tune_until=date)


def test_durations_and_birthdays_are_no_time():
    assert tl.read_scores(ROWS.assign(time=range(0, 4000, 100), birth_date=DAYS)).times is None
