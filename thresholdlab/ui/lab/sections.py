"""The lower part of the lab's page: the tables and the studies."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import streamlit as st

from thresholdlab.board.lab.scene import Scene
from thresholdlab.board.lab.state import Lab
from thresholdlab.charts import lab as charts
from thresholdlab.core.curve.metrics import f_beta
from thresholdlab.core.errors import InputError
from thresholdlab.core.numbers import number, span, threshold_text
from thresholdlab.simulate.models import REMEDIES
from thresholdlab.simulate.studies import Draws, Validation, by_imbalance, cross_validate, repeat
from thresholdlab.simulate.trial import Marks, Setup, majority, marks_of
from thresholdlab.simulate.truth import best_possible
from thresholdlab.ui.lab.controls import control
from thresholdlab.ui.memory import in_background
from thresholdlab.ui.widgets import chart, notice, say, table

_DRAWS_A_RATIO = 10


def before_and_after(scene: Scene) -> None:
    beta = scene.choice.beta
    rules = {
        "Always say the majority": marks_of(majority(scene.trial, scene.rows), beta),
        "Before: no remedy": scene.marks("none"),
        "After: prior correction": scene.marks("priors"),
    }
    if scene.remedy not in ("none", "priors"):
        rules[f"After: {REMEDIES[scene.remedy].lower()}"] = scene.marks(scene.remedy)
    if scene.has_bar and (point := scene.point).threshold != 0.5:
        name = f"Your threshold: {threshold_text(point.threshold)}"
        rules[name] = Marks.of(point, scene.curve.auc, beta)
    st.subheader("Before and after", anchor=False)
    _marks_table("Rule", rules | {"Best possible": scene.limit}, scene)
    cut = "cut at 0.5" if scene.has_bar else "take the most probable class"
    unknown = "" if scene.has_bar else " For macro F-beta no best rule is known."
    say(
        f"On the {scene.rows_name} rows; before and after both {cut}. Best possible is each "
        f"metric's limit on endless rows, so a lucky sample can pass it.{unknown}",
        "small",
    )


def remedies(scene: Scene) -> None:
    _marks_table("Remedy", {label: scene.marks(key) for key, label in REMEDIES.items()}, scene)
    say(
        "Prior correction reuses the fitted model. The others fit it again as if the classes were "
        "equal: by weighing rare rows more, by repeating them, or by dropping common rows.",
        "small",
    )


def repeats(setup: Setup) -> None:
    draws = in_background(
        "lab repeat",
        setup,
        lambda report: repeat(setup, progress=report),
        label="Fitting 100 models",
    )
    if draws is None:
        return
    before, after = draws.before["accuracy"], draws.after["accuracy"]
    ends = np.quantile([before, after], [0.05, 0.95], axis=1).T
    middles = [span(low, high, "percent") for low, high in ends]
    say(
        f"Over {len(before)} draws, prior correction takes the mean accuracy from "
        f"{number(before.mean(), 'percent')} to {number(after.mean(), 'percent')}, and raises it "
        f"in {(after > before).sum()} of them. Nine in ten lie from {middles[0]} before, and "
        f"from {middles[1]} after. The mean AUC is {number(draws.before['auc'].mean(), 'score')} "
        f"before and {number(draws.after['auc'].mean(), 'score')} after."
    )
    limit = best_possible(setup.gaussians, setup.test_counts).accuracy
    chart(charts.spread(draws, limit), key="lab-draws", table=lambda: _draw_columns(setup, [draws]))


def imbalance(setup: Setup) -> None:
    # The study sets the ratio itself, so moving that control need not start it again.
    setup = replace(setup, ratio=1)
    found = in_background(
        "lab imbalance",
        setup,
        lambda report: by_imbalance(setup, _DRAWS_A_RATIO, progress=report),
        label="Fitting models at each imbalance",
    )
    if found is None:
        return
    limit = best_possible(setup.gaussians, setup.test_counts).accuracy
    ratios = {"ratio": np.repeat(list(found), _DRAWS_A_RATIO)}
    chart(
        charts.imbalance(found, "accuracy", limit),
        key="lab-by-imbalance",
        table=lambda: ratios | _draw_columns(setup, list(found.values())),
    )
    more = " More training rows reach further." if max(found) < 900 else ""
    say(
        f"The mean of {_DRAWS_A_RATIO} draws of {setup.size:,} training rows at each imbalance, "
        f"in a band from the worst draw to the best.{more}",
        "small",
    )


def validation(lab: Lab, scene: Scene) -> None:
    control(lab, "folds", width=280)
    trial, remedy, folds = study = scene.trial, scene.remedy, lab.values["folds"]
    try:
        found = in_background(
            "lab validation",
            study,
            lambda report: cross_validate(trial, remedy, folds, progress=report),
            label="Fitting a model for each fold",
        )
    except InputError as error:
        notice(error)
        return
    if found is None:
        return
    say(_validation_sentence(found, "" if scene.has_bar else scene.names[-1]))
    left, right = st.columns(2)
    with left:
        by_fold = {"fold": np.arange(1, folds + 1), "auc": found.fold_aucs}
        chart(charts.fold_aucs(found), key="lab-fold-auc", table=lambda: by_fold)
    with right:
        chart(charts.overfit(found), key="lab-fold-roc", table=lambda: _roc_table(found))


def _validation_sentence(found: Validation, rarest: str) -> str:
    sentence = (
        f"The AUC{rarest and f' of class {rarest} against the rest'} is "
        f"{number(found.training.auc, 'score')} on the rows that the model was fitted to, and "
        f"{number(found.mean_auc, 'score')} on average over the held-out folds."
    )
    if empty := np.isnan(found.fold_aucs).sum():
        sentence += (
            f" There are too few positives to go round, so the AUC is undefined in {empty} of "
            f"the {len(found.fold_aucs)} folds, and the mean leaves those out."
        )
    return sentence


def _marks_table(heading: str, rules: dict[str, Marks], scene: Scene) -> None:
    macro, f = "" if scene.has_bar else "Macro ", f_beta(scene.choice.beta).label
    table(
        [heading, "Accuracy", "Balanced accuracy", f"{macro}{f}", f"{macro}AUC"],
        (
            [
                name,
                *(number(share, "percent") for share in (marks.accuracy, marks.balanced_accuracy)),
                *(number(score, "score") for score in (marks.f_beta, marks.auc)),
            ]
            for name, marks in rules.items()
        ),
    )


def _draw_columns(setup: Setup, runs: list[Draws]) -> dict[str, Any]:
    columns = {
        "seed": np.concatenate([setup.seed + np.arange(len(run.after["auc"])) for run in runs])
    }
    for key in ("accuracy", "balanced_accuracy", "auc"):
        columns[f"{key}_before"] = np.concatenate([run.before[key] for run in runs])
        columns[f"{key}_after"] = np.concatenate([run.after[key] for run in runs])
    return columns


def _roc_table(found: Validation) -> Any:
    import pandas as pd

    curves = {"training": found.training, "out of fold": found.out_of_fold}
    tables = [curve.table(["fpr", "recall"]).assign(rows=name) for name, curve in curves.items()]
    return pd.concat(tables, ignore_index=True)
