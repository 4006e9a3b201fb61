import base64

import numpy as np
import pytest

import thresholdlab as tl
from thresholdlab.board.periods import PeriodPanels
from thresholdlab.core.evaluation.periods import History

PLANS = [
    tl.Plan(optimize="precision", require=["recall>=0.9"]),
    tl.Plan(cost_fn=5, cost_tp=-20, require=["flagged_count<=900"]),
    tl.Plan(optimize="mcc", require=["lr_plus>=2"], prevalence=0.01),
]


def panels_of(plan, sign=1):
    rng = np.random.default_rng(0)
    y, month = rng.random(6000) < 0.2, rng.choice([0, 1, 3, 4], 6000)
    curve = tl.sweep(y, sign * (rng.normal(size=6000) + 2 * y), lower_is_positive=sign < 0)
    return PeriodPanels(
        History(curve, np.datetime64("2025-01") + month.astype("m8[M]"), plan, "month")
    )


def drawn(frame):
    """The values, lower and upper limits and bounds, as read off the frame's own axis."""
    ends = [text.replace(",", "").replace("%", "e-2") for text in frame["ticks"][::2]]
    high, low = map(float, ends)
    heights = np.frombuffer(base64.b64decode(frame["heights"]), np.uint8).reshape(3, -1)
    values = np.where(heights == 255, np.nan, low + heights / 254 * (high - low))
    return values, low + np.array(frame["bounds"]) / 254 * (high - low), high - low


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("plan", PLANS)
def test_frames_draw_each_periods_results(plan, sign):
    panels = panels_of(plan, sign)
    columns = panels.view().own_columns
    thresholds = sign * np.array([np.inf, *np.linspace(4, -4, 81)])
    moving = columns(thresholds)
    for stop in (21, 31, 41):
        periods = panels.results(thresholds[stop]).periods
        for name, column in columns(thresholds[stop : stop + 1]).items():
            key = name.removeprefix("periods_")
            estimates = [each.estimates.get(key, each.flagged) for each in periods]
            truth = np.array([(each.value, each.low, each.high) for each in estimates]).T
            exact, _, height = drawn(column["texts"][0])
            assert exact == pytest.approx(truth, abs=height / 250, nan_ok=True)
            near, _, height = drawn(moving[name]["texts"][stop])
            assert near[0] == pytest.approx(truth[0], abs=height / 250, nan_ok=True)
            assert near[1:] == pytest.approx(truth[1:], abs=height / 6, nan_ok=True)


def test_a_bound_is_drawn_where_it_lies():
    for plan, key, bound in ((PLANS[0], "recall", 0.9), (PLANS[1], "flagged_count", 150)):
        column = panels_of(plan).view().own_columns(np.array([1.0]))[f"periods_{key}"]
        _, bounds, height = drawn(column["texts"][0])
        assert bounds == pytest.approx([bound], abs=height / 250)
