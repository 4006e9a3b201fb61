"""The probability of a positive as a smooth function of rank, by logistic regression.

A *step* is what one candidate threshold flags beyond the one before. Arrays have a row a curve and
a column a step, from the top down. A step may be empty.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thresholdlab.core.arrays import Floats, Ints, run_starts

_MOST_ROUNDS = 60
_TOLERANCE = 0.001
# So many problems at a time stay in the processor's cache.
_BLOCK = 64


def fit_logistic(
    terms: Floats, positives: Floats, cases: Floats, scales: Floats, offset: Floats | None = None
) -> tuple[Floats, Floats]:
    """The likeliest coefficients, and the log evidence by Laplace's approximation.

    `terms` has the axes problem, bin and term. `scales` has a row for each model, with its terms'
    prior standard deviations. The results' first axes are problem and model.
    """
    offset = np.zeros(cases.shape) if offset is None else offset
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(terms), _BLOCK))
    fits = [_fit(terms[at], positives[at], cases[at], scales, offset[at]) for at in blocks]
    coefficients, evidence = map(np.concatenate, zip(*fits, strict=True))
    return coefficients, evidence


def log_likelihood(log_odds: Floats, positives: Floats, cases: Floats) -> Floats:
    # The same as logaddexp(0, log_odds), and several times as fast.
    softplus = np.maximum(log_odds, 0) + np.log(1 + np.exp(-np.abs(log_odds)))
    return positives * log_odds - cases * softplus


def _fit(
    terms: Floats, positives: Floats, cases: Floats, scales: Floats, offset: Floats
) -> tuple[Floats, Floats]:
    """Newton's method on coefficients that are scaled to unit priors. Finished fits drop out."""
    shape = len(terms), len(scales)
    design = (terms[:, None] * scales[:, None]).reshape(-1, *terms.shape[1:])
    positives, cases, offset = (each.repeat(len(scales), 0) for each in (positives, cases, offset))
    share = positives.sum(axis=1, keepdims=True) / cases.sum(axis=1, keepdims=True)
    observed = np.log((positives + share) / (cases - positives + 1 - share))
    trial, curvatures = _newton_step(design, observed, positives, cases, offset)
    scaled, log_posterior = trial.copy(), np.full(len(trial), -np.inf)
    active = np.arange(len(trial))
    for _ in range(_MOST_ROUNDS):
        likelihood = log_likelihood(offset + np.matvec(design, trial), positives, cases)
        reached = likelihood.sum(axis=1) - np.vecdot(trial, trial) / 2
        is_higher = (reached >= log_posterior[active])[:, None]
        scaled[active] = current = np.where(is_higher, trial, scaled[active])
        log_posterior[active] = np.maximum(reached, log_posterior[active])
        log_odds = offset + np.matvec(design, current)
        update, curvature = _newton_step(design, log_odds, positives, cases, offset)
        is_done = np.vecdot(update - current, np.matvec(curvature, update - current)) < _TOLERANCE
        # Where a step overshot, half of it is tried.
        trial = np.where(is_higher, update, (current + trial) / 2)
        curvatures[active] = curvature
        if is_done.all():
            break
        if is_done.any():
            active, design, trial, positives, cases, offset = (
                each[~is_done] for each in (active, design, trial, positives, cases, offset)
            )
    evidence = log_posterior - np.linalg.slogdet(curvatures).logabsdet / 2
    return scaled.reshape(*shape, -1) * scales, evidence.reshape(shape)


def _newton_step(
    design: Floats, log_odds: Floats, positives: Floats, cases: Floats, offset: Floats
) -> tuple[Floats, Floats]:
    """The next coefficients, and the log posterior's curvature."""
    from scipy.special import expit

    share = expit(log_odds)
    variance = cases * share * (1 - share)
    curvature = (design * variance[..., None]).mT @ design + np.eye(design.shape[-1])
    target = np.vecmat(variance * (log_odds - offset) + positives - cases * share, design)
    return np.linalg.solve(curvature, target[..., None])[..., 0], curvature


_KNOTS = 20
# Many curves get coarser splines, as the time grows with the cube of the knots.
_MANY_CURVES, _KNOTS_FOR_MANY = 200, 8

# Each model's prior standard deviations, in log odds: of the level, the slope, a bend and the jump.
_Model = tuple[float, float, float, float]
_SMOOTH: list[_Model] = [(10, 5, bend, 0) for bend in (0.2, 0.6, 1.5, 4, 10)]
_JUMPING: list[_Model] = [(10, 5, bend, 5) for bend in (0.2, 0.6, 1.5, 4, 10)]
# These are departures from what all the curves have in common, from close to loose.
_BORROWING: list[_Model] = [(0.1, 0.05, 0.02, 0), (0.5, 0.2, 0.05, 0), (1.2, 0.5, 0.15, 0)]

# The jump is tried where noise makes the rows look most like one, so it must win by a margin.
_JUMP_PENALTY = 4.5

# A rise between two plateaus is tried at these distances from the best split, with these widths.
_RISES = np.array(
    [(away, width) for away in (-0.3, -0.15, 0, 0.15, 0.3) for width in (0.08, 0.16, 0.3)]
)
_PLATEAU_PENALTY = 5.0

_FEWEST_TO_BORROW = 4
# No curve counts for more than about this many positives in what all have in common.
_MOST_POSITIVES = 30
# The common fit's prior standard deviations: of a bend along the score, and of one along the FPR.
_COMMON = [(0.15, 0.05), (0.03, 0.3), (0.03, 1.5), (1, 0.05)]
_COMMON_KNOTS = 8
# A curve's own priors are vague on purpose, which costs them about this much log evidence.
_VAGUENESS = 5.0
_MIXING_ROUNDS = 30


def smoothed_share(positives: Floats, negatives: Floats, keys: Floats, jump_after: Ints) -> Floats:
    """The probability of a positive at each step, given the cases that the steps hold.

    Logistic splines from stiff to flexible, with and without a jump after so many steps, are
    averaged by how well they explain the cases. Among several curves, so are splines that stay near
    a fit to them all, which alone reads `keys`: the lowest score of each step.
    """
    from scipy.special import expit, softmax

    steps = _Steps(positives, positives + negatives, jump_after)
    smooth, smooth_evidence = _averaged(*steps.fit(_SMOOTH))
    jumping, jump_evidence = _averaged(*steps.fit(_JUMPING))
    without_jump = np.matvec(steps.terms[..., :-1], jumping[:, :-1])
    plateaus, plateau_evidence = _two_plateaus(steps)
    with_jump = _with_jump(without_jump, jumping[:, -1:], steps)
    shares = expit(np.matvec(steps.terms, smooth)), with_jump, plateaus
    evidence = np.stack(
        [smooth_evidence, jump_evidence - _JUMP_PENALTY, plateau_evidence - _PLATEAU_PENALTY]
    )
    own = (softmax(evidence, axis=0)[..., None] * shares).sum(axis=0)
    if len(positives) < _FEWEST_TO_BORROW:
        return own

    common = _common_log_odds(steps, keys)
    departures, borrowed_evidence = steps.fit(_BORROWING, steps.means(common[..., None])[..., 0])
    weights = _mixed(
        np.column_stack([np.logaddexp.reduce(evidence) + _VAGUENESS, borrowed_evidence])
    )
    borrowed = expit(common[:, None] + departures @ steps.terms.mT)
    return weights[:, :1] * own + np.vecmat(weights[:, 1:], borrowed)


@dataclass(frozen=True, eq=False)
class _Steps:
    """The steps, their places on a spline, and the few bins that it is fitted to."""

    positives: Floats
    cases: Floats
    jump_after: Ints

    @property
    def knots(self) -> int:
        return _KNOTS if len(self.cases) < _MANY_CURVES else _KNOTS_FOR_MANY

    @cached_property
    def prevalence(self) -> Floats:
        return self.positives.sum(axis=1, keepdims=True) / self.cases.sum(axis=1, keepdims=True)

    @cached_property
    def shift(self) -> Floats:
        """Half the distance between two unit normals with the same AUC."""
        from scipy.special import ndtri

        positives, negatives = self.positives, self.cases - self.positives
        pairs = np.vecdot(positives.cumsum(axis=1) - positives / 2, negatives)
        auc = pairs / (positives.sum(axis=1) * negatives.sum(axis=1))
        return ndtri(auc.clip(0.01, 0.99))[:, None] / np.sqrt(2)

    @cached_property
    def position(self) -> Floats:
        """Where each step's rank would lie if the classes were those normals.

        For them the log odds are a straight line on this scale, and for most they bend little.
        """
        from scipy.special import ndtr, ndtri

        grid = np.linspace(9, -9, 10 * self.knots)
        share, shift = self.prevalence, self.shift
        above = share * ndtr(shift - grid) + (1 - share) * ndtr(-shift - grid)
        size = self.cases.sum(axis=1, keepdims=True)
        ranks = np.clip(self.cases.cumsum(axis=1) - self.cases / 2, 0.5, size - 0.5) / size
        pairs = zip(ndtri(ranks), ndtri(np.minimum(above, 1 - 1e-15)), strict=True)
        return np.array([np.interp(rank, scale, grid) for rank, scale in pairs])

    @cached_property
    def terms(self) -> Floats:
        """Along a last axis, the design: a level, a slope, a bend at each knot and a jump."""
        lowest, span = self.position[:, -1:], self._span
        knots = lowest + span * np.linspace(0, 1, self.knots + 2)[1:-1]
        # Scaled so that the slope wanders as far in a unit of position, however close the knots.
        scale = np.sqrt(span / (self.knots + 1)) / 2
        terms = np.ones((self.knots + 3, *self.cases.shape))
        terms[1], terms[-1] = self.position, self._is_above - 0.5
        terms[2:-1] = np.abs(self.position - knots.T[..., None]) * scale
        return terms.transpose(1, 2, 0)

    def sums(self, values: Floats) -> Floats:
        """Values by step, with any further axis, added up by bin."""
        width, rest = 2 * self.knots + 1, values.shape[2:]
        starts = run_starts(self._bins)
        sums = np.zeros((len(values) * width, *rest))
        sums[self._bins[starts]] = np.add.reduceat(values.reshape(-1, *rest), starts)
        return sums.reshape(len(values), width, *rest)

    def means(self, terms: Floats) -> Floats:
        """Terms by step, averaged over each bin's cases."""
        return self.sums(terms * self.cases[..., None]) / self.binned[1][..., None].clip(1e-300)

    @cached_property
    def binned(self) -> tuple[Floats, Floats]:
        """The positives and the cases."""
        return self.sums(self.positives), self.sums(self.cases)

    def fit(self, models: list[_Model], offset: Floats | None = None) -> tuple[Floats, Floats]:
        """For each curve and model, the coefficients and the log evidence."""
        scales = np.repeat(models, [1, 1, self.knots, 1], axis=1)
        return fit_logistic(self.mean_terms, *self.binned, scales, offset)

    @cached_property
    def mean_terms(self) -> Floats:
        return self.means(self.terms)

    @cached_property
    def _span(self) -> Floats:
        return (self.position[:, :1] - self.position[:, -1:]).clip(1e-9)

    @cached_property
    def _is_above(self) -> Floats:
        return (np.arange(self.cases.shape[1]) < self.jump_after[:, None]).astype(np.float64)

    @cached_property
    def _bins(self) -> Ints:
        """Each step's bin, numbered through all the curves. No bin straddles the jump."""
        count = 2 * self.knots
        bins = ((self.position - self.position[:, -1:]) * count / self._span).clip(0, count - 1)
        firsts = (count + 1) * np.arange(len(bins))[:, None]
        return (firsts + bins.astype(np.intp) + self._is_above.astype(np.intp)).ravel()


def _two_plateaus(steps: _Steps) -> tuple[Floats, Floats]:
    """The share if it rises from one level to another, as between two clusters, and the evidence.

    A spline that is flexible enough for the rise follows the noise on the plateaus.
    """
    from scipy.special import expit

    excess = (steps.positives - steps.prevalence * steps.cases).cumsum(axis=1)
    split = np.take_along_axis(steps.position, excess.argmax(axis=1, keepdims=True), axis=1)
    away, width = _RISES.T[..., None]
    rises = np.tanh(((steps.mean_terms[..., 1] - split)[:, None] - away) / width)
    terms = np.stack([np.ones(rises.shape), rises], axis=-1).reshape(-1, rises.shape[-1], 2)
    positives, cases = (each.repeat(len(_RISES), axis=0) for each in steps.binned)
    fitted, evidence = fit_logistic(terms, positives, cases, np.array([[10, 5]]))
    shapes = np.broadcast_to(_RISES, (len(split), *_RISES.shape))
    parameters = np.dstack([fitted.reshape(shapes.shape), shapes])
    mean, evidence = _averaged(parameters, evidence.reshape(len(split), -1))
    level, height, away, width = mean.T[..., None]
    return expit(level + height * np.tanh((steps.position - split - away) / width)), evidence


def _averaged(parameters: Floats, log_evidence: Floats) -> tuple[Floats, Floats]:
    """For each curve, its models' parameters averaged by their evidence, and its log mean."""
    total = np.logaddexp.reduce(log_evidence, axis=1)
    weights = np.exp(log_evidence - total[:, None])
    return np.vecmat(weights, parameters), total - np.log(log_evidence.shape[1])


def _common_log_odds(steps: _Steps, keys: Floats) -> Floats:
    """One fit to all the curves, from a step's score, its FPR and the prevalence.

    The score tells most where the curves share a scale, and the FPR where they do not.
    """
    from scipy.special import logit, ndtri

    positives, cases = steps.binned
    scale = np.sort(keys[steps.cases > 0])
    scale = scale[:: 1 + len(scale) // 1000]
    score = 6 * (scale.searchsorted(keys) / len(scale) - 0.5)
    negatives = steps.cases - steps.positives
    above = negatives.cumsum(axis=1) - negatives / 2 + 0.5
    tail = -ndtri(above / (negatives.sum(axis=1, keepdims=True) + 1))
    straight = [
        np.ones(tail.shape),
        np.broadcast_to(logit(steps.prevalence), tail.shape),
        score,
        tail,
    ]
    bends = [np.abs(score - knot) for knot in np.linspace(-2.3, 2.3, _COMMON_KNOTS)]
    bends += [np.abs(tail - knot) for knot in np.linspace(-0.5, 3, _COMMON_KNOTS)]
    terms = np.stack(straight + bends).transpose(1, 2, 0)
    weight = 1 / (1 + positives.sum(axis=1, keepdims=True) / _MOST_POSITIVES)
    coefficients, evidence = fit_logistic(
        steps.means(terms).reshape(1, cases.size, -1),
        (weight * positives).reshape(1, -1),
        (weight * cases).reshape(1, -1),
        np.array([[10, 2, 2, 2, *np.repeat(model, _COMMON_KNOTS)] for model in _COMMON]),
    )
    return terms @ coefficients[0, evidence.argmax()]


def _mixed(log_evidence: Floats) -> Floats:
    """Each curve's weight on each model, under the mix of models that explains the curves best.

    This is empirical Bayes by the EM algorithm, and it is what learns how much to borrow.
    """
    evidence = np.exp(log_evidence - log_evidence.max(axis=1, keepdims=True))
    mix = np.ones(evidence.shape[1])
    for _ in range(_MIXING_ROUNDS):
        mix = (evidence * mix / (evidence @ mix)[:, None]).sum(axis=0) + 0.25
    # A rare curve cannot show that it differs, so it borrows only if most curves are close.
    mix[1:] *= (mix[1:-1].sum() / mix.sum()) ** 3
    return evidence * mix / (evidence @ mix)[:, None]


def _with_jump(log_odds: Floats, jump: Floats, steps: _Steps) -> Floats:
    """The share when the log odds jump by so much, averaged over where they may do it."""
    from scipy.special import expit

    sides = np.stack([log_odds + jump / 2, log_odds - jump / 2])
    as_above, as_below = log_likelihood(sides, steps.positives, steps.cases)
    after = np.cumulative_sum(as_above - as_below, axis=1, include_initial=True)
    places = np.exp(after - after.max(axis=1, keepdims=True))
    places[:, 1:] *= steps.cases > 0
    is_below = places.cumsum(axis=1)[:, :-1] / places.sum(axis=1, keepdims=True)
    return (1 - is_below) * expit(sides[0]) + is_below * expit(sides[1])
