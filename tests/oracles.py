"""Slow, plain answers to test against, and random data to ask them about."""

import functools
import inspect
import math
from fractions import Fraction

import numpy as np


def for_seeds(count):
    """Run a test once for each `seed` below `count`, and name the seed that fails."""

    def decorate(test):
        @functools.wraps(test)
        def looped(**arguments):
            for seed in range(count):
                try:
                    test(seed=seed, **arguments)
                except BaseException as error:  # pytest's own failures are not Exceptions
                    error.add_note(f"seed = {seed}")
                    raise

        others = [p for p in inspect.signature(test).parameters.values() if p.name != "seed"]
        looped.__signature__ = inspect.Signature(others)
        return looped

    return decorate


def random_sample(seed, size=None):
    """Labels, scores and sweep options, with ties, weights and both directions by turns."""
    rng = np.random.default_rng(seed)
    size = size or int(rng.integers(2, 60))
    y = rng.random(size) < rng.uniform(0.05, 0.8)
    y[:2] = True, False
    scores = (rng.normal(size=size) + y * rng.uniform(-1, 3)) * 10.0 ** rng.integers(-3, 4)
    if seed % 2:
        step = scores.std() / rng.choice([1, 4, size / 4])
        scores = np.round(scores / step) * step
    options = {"lower_is_positive": seed % 3 == 0}
    if seed % 5 < 2:
        options["sample_weight"] = rng.choice([0, 0.1, 0.7, 1, 2.5], size)
        options["sample_weight"][:2] = 0.3
    return y.astype(int), -scores if options["lower_is_positive"] else scores, options


def counts_at(y, scores, threshold, sample_weight=None, lower_is_positive=False):
    """(tp, fp, fn, tn) by the definition."""
    y, scores = np.asarray(y, dtype=bool), np.asarray(scores)
    weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight)
    flagged = scores <= threshold if lower_is_positive else scores >= threshold
    cells = (y & flagged, ~y & flagged, y & ~flagged, ~y & ~flagged)
    return tuple(math.fsum(weights[cell]) for cell in cells)


def every_threshold(scores, sample_weight=None, lower_is_positive=False):
    """All candidates, from "flag nothing" onwards."""
    scores = np.asarray(scores) if sample_weight is None else scores[sample_weight > 0]
    found = sorted(set(scores.tolist()), reverse=not lower_is_positive)
    return [-math.inf if lower_is_positive else math.inf, *found]


def cells(point):
    return point.tp, point.fp, point.fn, point.tn


def exact_metric(key, tp, fp, fn, tn):
    """Textbook formulas in rational arithmetic; None where undefined."""
    tp, fp, fn, tn = (Fraction(str(round(cell, 9))) for cell in (tp, fp, fn, tn))
    n, recall, fpr = tp + fp + fn + tn, tp / (tp + fn), fp / (fp + tn)
    chance = ((tp + fp) * (tp + fn) + (fn + tn) * (fp + tn)) / n**2
    formulas = {
        "precision": lambda: tp / (tp + fp),
        "recall": lambda: recall,
        "specificity": lambda: 1 - fpr,
        "fpr": lambda: fpr,
        "fnr": lambda: 1 - recall,
        "npv": lambda: tn / (tn + fn),
        "fdr": lambda: 1 - tp / (tp + fp),
        "accuracy": lambda: (tp + tn) / n,
        "balanced_accuracy": lambda: (recall + 1 - fpr) / 2,
        "prior_adjusted_accuracy": lambda: (recall + 1 - fpr) / 2,
        "f1": lambda: 2 * tp / (2 * tp + fp + fn),
        "f2": lambda: 5 * tp / (5 * tp + fp + 4 * fn),
        "mcc": lambda: math.copysign(
            math.sqrt((tp * tn - fp * fn) ** 2 / ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
            tp * tn - fp * fn,
        ),
        "kappa": lambda: ((tp + tn) / n - chance) / (1 - chance),
        "youden": lambda: recall - fpr,
        "flagged": lambda: (tp + fp) / n,
        "lift": lambda: recall / ((tp + fp) / n),
        "lr_plus": lambda: recall / fpr,
        "lr_minus": lambda: (1 - recall) / (1 - fpr),
        "eer": lambda: max(fpr, 1 - recall),
        "gmean": lambda: math.sqrt(recall * (1 - fpr)),
        "closest_topleft": lambda: math.sqrt(fpr**2 + (1 - recall) ** 2),
        "cost": lambda: fp + fn,
        "flagged_count": lambda: tp + fp,
        "tp": lambda: tp,
        "fp": lambda: fp,
        "fn": lambda: fn,
        "tn": lambda: tn,
    }
    try:
        return formulas[key]()
    except ZeroDivisionError:
        return None
