"""The lab's page below its controls: the picture, the tables, the studies and the downloads."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from thresholdlab.board.lab.scene import SETTINGS, Scene, class_names
from thresholdlab.board.lab.state import LIVE, Lab, lesson_page, plane_of, view_of, workshop_page
from thresholdlab.charts import compare as compare_charts, lab as charts
from thresholdlab.core.curve.metrics import f_beta
from thresholdlab.core.errors import InputError
from thresholdlab.core.multiclass.scorecard import Scorecard
from thresholdlab.core.numbers import number, span, threshold_text
from thresholdlab.core.text import joined
from thresholdlab.io.roles import Roles
from thresholdlab.report.text import stacked_tables
from thresholdlab.simulate.gaussians import Sample
from thresholdlab.simulate.studies import Draws, Validation, by_imbalance, cross_validate, repeat
from thresholdlab.simulate.trial import (
    MODELS,
    REMEDIES,
    Experiment,
    Marks,
    Setup,
    majority,
    marks_of,
)
from thresholdlab.simulate.truth import best_possible
from thresholdlab.ui.lab.controls import control, visitors_lab
from thresholdlab.ui.live import Frames, Slider
from thresholdlab.ui.memory import in_background, remember
from thresholdlab.ui.mount import board
from thresholdlab.ui.paths import page_path
from thresholdlab.ui.widgets import bound, chart, download, download_csv, notice, say, table
from thresholdlab.ui.workspace import Source, workspace


def picture(lab: Lab, scene: Scene) -> None:
    if scene.has_bar:
        solver = scene.solver

        def handle(change: dict[str, Any]) -> None:
            lab.choice = solver.handle(lab.choice, change)

        bars, view = solver.bars(scene.choice), view_of(lab.lesson, scene)
        now = replace(lab, values=dict(lab.values))
        sliders = {
            f"lab-{name}": Slider(
                SETTINGS[name].options, now.values[name], partial(now.frame, name)
            )
            for name in LIVE
        }
        frames = remember("frames", now, lambda: Frames(sliders))
        board(scene.curve, solver.shown(scene.choice), bars, view, handle, key="lab", frames=frames)
    else:
        _many_classes(scene, plane_of(scene).figure)


def row_picker(lab: Lab, scene: Scene) -> None:
    def listed(counts: tuple[int, ...]) -> str:
        return joined(f"{count:,} {name}" for count, name in zip(counts, scene.names, strict=True))

    setup = scene.experiment.setup
    with st.container(horizontal=True, vertical_alignment="center"):
        control(lab, "rows", widget=st.segmented_control, label_visibility="collapsed")
        say(f"Trained on {listed(setup.train_counts)} rows; tested on {listed(setup.test_counts)}.")


def _many_classes(scene: Scene, figure: go.Figure) -> None:
    card, names = scene.card, scene.names
    say(
        f"Gets {number(card.accuracy, 'percent')} of the rows right, and "
        f"{number(card.recall[-1], 'percent')} of class {names[-1]}.",
        "lead",
    )
    left, right = st.columns([3, 2])
    with left:
        figure.update_xaxes(constrain="domain").update_yaxes(constrain="domain", scaleanchor="x")
        chart(figure, key="lab-plane", table=lambda: score_columns(card, scene.rows))
    with right:
        st.subheader("Confusion matrix", anchor=False)
        table(
            ["True class", *(f"Says {name}" for name in names), "Recall"],
            (
                [name, *map(number, counts.tolist()), number(recall, "percent")]
                for name, counts, recall in zip(names, card.matrix, card.recall, strict=True)
            ),
        )
        say(
            "With more than two classes there is no single threshold: each row gets its most "
            "probable class. Try each remedy and watch the rare classes' recall.",
            "small",
        )
        choice = scene.choice
        bound(
            st.select_slider,
            "β, for macro F-beta below",
            choice.beta,
            lambda beta: setattr(
                visitors_lab(), "choice", choice.aiming_at(choice.goal, beta=beta)
            ),
            key="lab-beta",
            options=sorted({0.25, 0.5, 1.0, 2.0, 4.0, choice.beta}),
            format_func="{:g}".format,
        )


_DRAWS_A_RATIO = 10


def before_and_after(scene: Scene) -> None:
    beta = scene.choice.beta
    rules = {
        "Always say the majority": marks_of(majority(scene.experiment, scene.rows), beta),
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
    experiment, remedy, folds = study = scene.experiment, scene.remedy, lab.values["folds"]
    try:
        found = in_background(
            "lab validation",
            study,
            lambda report: cross_validate(experiment, remedy, folds, progress=report),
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
        figure = compare_charts.folds({"Held out": found.by_fold}).update_layout(height=380)
        chart(figure, key="lab-fold-auc", table=found.by_fold.table)
    with right:
        chart(charts.overfit(found), key="lab-fold-roc", table=lambda: _roc_table(found))


def _validation_sentence(found: Validation, rarest: str) -> str:
    sentence = (
        f"The AUC{rarest and f' of class {rarest} against the rest'} is "
        f"{number(found.training.auc, 'score')} on the rows that the model was fitted to, and "
        f"{number(found.by_fold.mean_auc, 'score')} on average over the held-out folds."
    )
    if empty := sum(bool(fold.mark) for fold in found.by_fold.folds):
        sentence += (
            f" There are too few positives to go round, so the AUC is undefined in {empty} of "
            f"the {len(found.by_fold.folds)} folds, and the mean leaves those out."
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
    curves = {"training": found.training, "out of fold": found.out_of_fold}
    return stacked_tables(
        {name: own.table(["fpr", "recall"]) for name, own in curves.items()}, "rows"
    )


def handover(lab: Lab, scene: Scene) -> None:
    experiment, remedy, card = scene.experiment, scene.remedy, scene.card
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Use these scores", type="primary", help="Open the rows on show in Explore."):
            workspace().change(source=_source(scene), choice=replace(scene.choice, plan=scene.plan))
            st.switch_page(page_path("explore"))
        if scene.has_model:
            download_csv("Data", "lab_data.csv", lambda: data_columns(experiment))
            download_csv(
                "Test scores", "lab_scores.csv", lambda: score_columns(experiment.scorecard(remedy))
            )
        else:
            download_csv("Scores", "lab_scores.csv", lambda: score_columns(card))
        download(
            "Save as a page",
            f"lesson-{lab.lesson_key}.html",
            lambda: lesson_page(lab),
            "text/html",
            disabled=not scene.has_bar,
            help="One file to hand out, which drags with no server. It needs two classes.",
        )
        download(
            "The whole workshop",
            "workshop.html",
            workshop_page,
            "text/html",
            help="Every lesson in one file, with its sliders, for students to open offline.",
        )
    if not scene.has_bar:
        say(_why_counts_differ(scene), "small")


def data_columns(experiment: Experiment) -> dict[str, Any]:
    train, test = experiment.train, experiment.test
    points, labels = np.vstack([train.points, test.points]), np.append(train.labels, test.labels)
    return {
        "split": np.repeat(["train", "test"], [len(train.labels), len(test.labels)]),
        "feature_1": points[:, 0],
        "feature_2": points[:, 1],
        "label": np.array(class_names(experiment.setup.classes))[labels],
    }


def score_columns(card: Scorecard, rows: Sample | None = None) -> dict[str, Any]:
    """The labels and the probabilities, and the features of `rows` if they are given."""
    names = class_names(card.proba.shape[1])
    columns = {"label": np.array(names)[card.labels]}
    if rows:
        columns |= {"feature_1": rows.points[:, 0], "feature_2": rows.points[:, 1]}
    if len(names) == 2:
        return columns | {"score": card.proba[:, 1]}
    return columns | {f"p_{name}": card.proba[:, k] for k, name in enumerate(names)}


def _source(scene: Scene) -> Source:
    columns = score_columns(scene.card)
    roles = Roles(
        label="label", score=[*columns][-1], positive=scene.names[-1], rest=not scene.has_bar
    )
    return Source(columns, "Imbalance lab", roles, about=_about(scene))


def _about(scene: Scene) -> str:
    if not scene.has_model:
        return "The ten cases of the first lesson."
    model, remedy = MODELS[scene.experiment.setup.model], REMEDIES[scene.remedy].lower()
    about = f"{model}, on its {scene.rows_name} rows; remedy: {remedy}."
    return about if scene.has_bar else f"{about} {_why_counts_differ(scene)}"


def _why_counts_differ(scene: Scene) -> str:
    return (
        f"Explore cuts class {scene.names[-1]}'s probability against the rest, whereas the lab "
        "gives each row its most probable class, so their counts can differ."
    )
