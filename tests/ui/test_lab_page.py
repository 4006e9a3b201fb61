"""The lab's links and lessons, without a browser."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from thresholdlab.board.choice import GOALS
from thresholdlab.board.lab.lessons import LESSONS
from thresholdlab.board.lab.scene import DEFAULTS, SETTINGS, setup_of
from thresholdlab.board.lab.state import Lab
from thresholdlab.core.curve.parts import PerThreshold, Placement
from thresholdlab.simulate import trial

RUBBISH = ["", "x", "nan", "inf", "-inf", "-5", "0", "1e999", "1e-999", "<b>", "9" * 5000, "1,000"]


def random_link(rng):
    """Small sizes, as those are where things break."""
    link = {
        name: str(setting.options[rng.integers(len(setting.options))])
        for name, setting in SETTINGS.items()
    }
    return link | {
        "lesson": str(rng.choice(list(LESSONS))),
        "classes": str(rng.choice([2, 2, 2, 3, 5])),
        "size": str(rng.choice([20, 50, 200])),
        "test_size": str(rng.choice([20, 200])),
        "goal": str(rng.choice(list(GOALS))),
        "threshold": str(rng.choice(["best", "none", "0", "1", "-3", str(rng.random())])),
        "beta": str(rng.uniform(0.1, 10)),
        "prior": str(rng.uniform(0.01, 0.9)),
    }


def opened(link):
    app = AppTest.from_string(
        "import runpy\nfrom thresholdlab.ui.paths import page_path\n"
        "runpy.run_path(str(page_path('lab')))",
        default_timeout=60,
    )
    app.query_params.update(link)
    return app


def page(link):
    return text_of(opened(link))


def text_of(app):
    assert not app.run().exception
    return " ".join(element.proto.body for element in app.get("html"))


def test_the_threshold_beta_and_prior_correction_never_refit(monkeypatch):
    fits, fit = [], trial.fit
    monkeypatch.setattr(trial, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    app = opened({"seed": "987654"})
    app.run()
    trial.shared_experiment.cache_clear()
    lab = app.session_state["lab state"]
    lab.choice = replace(lab.choice.placing(Placement(PerThreshold(0.25))), beta=2.0)
    lab.values["remedy"] = "priors"
    assert "Your threshold: 0.25" in text_of(app)
    assert len(fits) == 1


def test_a_link_carries_the_whole_state():
    for seed in range(20):
        lab = Lab.opened(random_link(np.random.default_rng(seed)))
        assert not lab.ignored, seed
        assert Lab.opened(lab.link()) == lab, seed


def test_a_link_holds_only_what_differs_from_the_lesson():
    assert Lab.opened({}).link() == {}
    link = {"lesson": "costs", "miss_cost": "1", "threshold": "0.123456789", "beta": "2"}
    assert Lab.opened(link | {"model": "logistic"}).link() == link


def test_numbers_move_to_the_nearest_on_offer_and_nonsense_is_named():
    link = {"ratio": "1e9", "size": "210", "seed": "-4", "model": "svm", "noise": "nan", "ref": "1"}
    lab = Lab.opened(link | {"lesson": "nope"})
    assert lab.values == DEFAULTS | {"ratio": 1000, "seed": 0}
    assert lab.ignored == ("model", "noise", "lesson")


@pytest.mark.parametrize("text", RUBBISH, ids=lambda text: text[:8])
def test_rubbish_in_every_parameter_opens_sanely(text):
    link = dict.fromkeys([*SETTINGS, "lesson", "threshold", "beta", "prior", "goal"], text)
    lab = Lab.opened(link)
    assert setup_of(lab.values).classes in range(2, 6)
    assert not math.isnan(lab.choice.by_hand.shared.flag)
    assert "Before: no remedy" in page(link | {"classes": "2"})


@pytest.mark.parametrize("key", LESSONS)
def test_presets_are_on_offer(key):
    assert all(value in SETTINGS[name].options for name, value in LESSONS[key].preset.items())


def test_any_mix_of_settings_gives_a_page():
    closed = {"repeat": "no", "imbalance": "no", "answer": "yes"}
    for seed in range(30):
        text = page(random_link(np.random.default_rng(seed)) | closed)
        assert "Best possible" in text or "of the 25 pairs" in text, seed
        assert not re.search(r"\b(nan|inf)\b", text), seed


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ({"lesson": "roc"}, "is 20 / 25 = 0.800"),
        ({"lesson": "paradox"}, "Flagging nothing is 98.0% accurate"),
        ({"lesson": "paradox", "prevalence": "0.1"}, "Flagging nothing is 90.0% accurate"),
        ({"lesson": "priors"}, "cutting the old scores at 0.1."),
        ({"lesson": "priors", "ratio": "4"}, "cutting the old scores at 0.2."),
        ({"lesson": "rare", "threshold": "0", "prevalence": "0.01"}, "100 of 10,000 flags"),
        ({"lesson": "rare", "threshold": "none"}, "Nothing is flagged"),
        ({"lesson": "beta", "beta": "3"}, "F3 is best at"),
        ({"lesson": "jitter", "test_size": "50"}, "100 more samples of 50 rows"),
        ({"lesson": "costs", "miss_cost": "19"}, "1 / (1 + 19) = 0.05"),
    ],
)
def test_answers_follow_the_screen_and_wait_to_be_asked(link, expected):
    assert expected in page(link | {"answer": "yes"})
    assert expected not in page(link)
