"""The guide's Bayesian logistic regression, with many small effects and a few large ones.

    f = intercept + X (B u + b_1 + ... + b_L),    risk = (1 - e) sigmoid(f)

The diffuse part has u ~ N(0, tau I) along the principal directions B, and the data choose tau.

A single effect b_l sits on one column, and has a size from a heavy-tailed prior. Its posterior is exact given
the other effects, and spreads over the columns that the data cannot tell apart. An effect that the data do
not need spreads over all columns and so comes to almost nothing. This is the model known as SuSiE.

The ceiling 1 - e lets a few non-cases look just like cases, as treated patients do, without flattening the
slopes at the low end, where a screen's cut-off lies.

Each row's likelihood is replaced by a Gaussian factor in f, refined as in expectation propagation. Given
these, u is integrated out exactly. Nothing is tuned by cross-validation, so three rows of a class are enough.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from mcbpso_jax.fitness.guide.likelihood import (
    lines_of,
    ramps_of,
    softplus,
    spread,
    strongest_columns,
    support,
)
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.learners.models.additive import AdditiveModel

# Columns on which fewer than these shares of the rows stand out get a smaller prior, in proportion.
COMMON_FOR_DIFFUSE = 0.3
COMMON_FOR_SINGLE = 0.1


# Log tau has a normal prior.
TAUS = np.geomspace(1e-3, 30.0, 48)
TAU_MEDIAN, TAU_LOG_SPREAD = 0.4, 1.2
TAU_LOG_PRIOR = -0.5 * (np.log(TAUS / TAU_MEDIAN) / TAU_LOG_SPREAD) ** 2
# e is this times the share of non-cases.
LOOKALIKES = 0.1
# Each of these sweeps adds this many columns to those among which single effects are sought. A column that
# matters only beside others shows itself in the residuals of the second look.
SCREENING_SWEEPS = (0, 2)
CANDIDATES = 96
SWEEPS = 12
# Within a sweep, the single effects and tau are updated in turn this many times.
TURNS = 2
# A step is halved, down to the least, while it loses more than this share of the log-likelihood and 1 more.
TOLERATED_LOSS, LEAST_STEP = 0.02, 0.01
# A row's factor moves this share of the way to its new value.
DAMPING = 0.8
# Taking a row's own factor out of its posterior leaves at least this share of the precision.
LEAST_PRECISION_LEFT = 0.05
# Putting it back takes away at most this share of the variance.
MOST_VARIANCE_REMOVED = 0.7
# A factor alone moves its row's logit at most this far past zero.
LONGEST_OVERSHOOT = 4.0
LEAST_CURVATURE = 1e-6

EFFECTS = 12
# Log-odds per standard deviation, from 1/8 to 4. Each doubling is about a third as likely.
VARIANCES = np.geomspace(0.125, 4.0, 6) ** 2
VARIANCE_PRIOR = softmax(-0.75 * np.log(VARIANCES))
# The evidence for a column that was screened out, against that for no effect at all.
SCREENED_OUT = 0.3

MAX_COMPONENTS = 64
EXACT_COLUMNS = 384
# On a wider table they are found from a random start, with this many spare and in this many passes.
SPARE_COMPONENTS, PASSES = 10, 3


def fit_regression(problem: Problem, weights: np.ndarray, seed: int) -> tuple[AdditiveModel, np.ndarray]:
    """The model, in the problem's own columns, and about what each row's logit would be had it been left out.

    A column that has ramps is replaced by their sum. Knots are at quantiles, so that is close to the normal
    score of its rank, which no long tail can distort.
    """
    ramps = ramps_of(problem)
    lines, first, line_of = np.unique(lines_of(problem), return_index=True, return_inverse=True)
    X, scale = problem.X, np.ones(problem.X.shape[1], np.float32)
    if len(ramps):
        X = X.copy()
        X[:, lines] = np.add.reduceat(X[:, ramps], first, axis=1)
        changed = np.union1d(lines, ramps)
        scale[changed] = spread(X[:, changed], weights)
        X /= scale

    share, chance = _priors(problem, support(X, weights) / weights.sum() + 1e-9)
    model, left_out = fit_bayes(X, problem.y, weights, principal_directions(X, weights, share, seed), chance)
    coef = model.coef / scale
    coef[ramps] += coef[lines][line_of]
    coef[lines] = 0
    return AdditiveModel(coef, model.intercept), left_out


def _priors(problem: Problem, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's share of the usual variance of a small effect, and its chance of a single effect.

    An item's columns share one prior, so that having many is no advantage, and its ramps share another.
    """
    is_ramp = np.isin(np.arange(len(held)), ramps_of(problem))
    kind = 2 * problem.column_item + is_ramp
    width = np.bincount(kind)[kind]
    share = np.minimum(held / COMMON_FOR_DIFFUSE, 1) / np.where(is_ramp, width, np.sqrt(width))
    chance = np.minimum(held / COMMON_FOR_SINGLE, 1) / width
    return share, chance / chance.sum()


class Likelihood(NamedTuple):
    """The outcomes, how many independent rows each counts for, and e."""

    y: np.ndarray
    weights: np.ndarray
    lookalikes: float

    def log_likelihood(self, f: np.ndarray) -> float:
        """Up to a constant."""
        numerator = np.where(self.y, f, softplus(f + np.log(self.lookalikes)))
        return float(self.weights @ (numerator - softplus(f)))


class Factors(NamedTuple):
    """Each row's Gaussian factor, exp(shift f - precision f² / 2)."""

    precision: np.ndarray
    shift: np.ndarray


def fit_bayes(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, directions: np.ndarray, chance: np.ndarray
) -> tuple[AdditiveModel, np.ndarray]:
    """The posterior mean of f, and about what each row's would be had that row been left out.

    Args:
        weights: (rows,) how many independent rows each counts for.
        directions: B, (columns, components).
        chance: (columns,) the prior probability that a single effect sits on each column.
    """
    base = float(np.average(y, weights=weights))
    outcomes = Likelihood(y, weights, LOOKALIKES * (1 - base))
    coef, f, tau = np.zeros(X.shape[1]), np.full(len(y), logit(base)), float(TAUS[0])
    curvature = weights * base * (1 - base)
    factors = Factors(curvature, weights * (y - base) + curvature * f)
    design, kept, effects = X @ directions, np.empty(0, int), np.empty((EFFECTS, 0))

    for sweep in range(SWEEPS):
        if sweep in SCREENING_SWEEPS:
            strongest = strongest_columns(X, weights * (y - expit(f)), factors.precision, CANDIDATES)
            new = np.setdiff1d(strongest, kept)
            kept, effects = np.append(kept, new), np.pad(effects, ((0, 0), (0, len(new))))
            design = np.column_stack([design, X[:, new]])
        diffuse, tau, mean, variance, doubt = _posterior(design, factors, effects, chance[kept], tau)
        proposed = (directions @ diffuse.astype(np.float32)).astype(np.float64)
        proposed[kept] += effects.sum(axis=0)
        step = _safe_step(outcomes, f, mean)
        coef, f = coef + step * (proposed - coef), f + step * (mean - f)
        fitted_to, factors = factors, _refine(factors, outcomes, f, variance)
    left_out = _without_own_factor(fitted_to, weights, f, variance + doubt())[0]
    return AdditiveModel(coef, float(np.mean(f - X @ coef.astype(np.float32)))), left_out


def _posterior(
    design: np.ndarray, factors: Factors, effects: np.ndarray, chance: np.ndarray, tau: float
) -> tuple[np.ndarray, float, np.ndarray, np.ndarray, Callable[[], np.ndarray]]:
    """Update `effects` in place under fixed factors. Returns u, tau, and each row's mean and variance of f.

    That variance takes the single effects as known. The function returned last gives what they add to it.
    `design` holds X B and then the candidate columns.
    """
    n, total = design.shape[1] - len(chance), factors.precision.sum()
    centred = design - (factors.precision / total).astype(np.float32) @ design
    scaled = centred * np.sqrt(factors.precision, dtype=np.float32)[:, None]
    hessian, score = (scaled.T @ scaled).astype(np.float64), factors.shift.astype(np.float32) @ centred
    # Turned to the eigenvectors of their own block, the diffuse effects are independent.
    information, rotation = np.linalg.eigh(hessian[:n, :n])
    information = np.maximum(information, 0)
    overlap, diffuse_score = rotation.T @ hessian[:n, n:], score[:n] @ rotation

    for _ in range(TURNS):
        # The single effects see the likelihood with u integrated out.
        explained = overlap.T * (tau / (1 + tau * information))
        squares = update_effects(
            effects, hessian[n:, n:] - explained @ overlap, score[n:] - explained @ diffuse_score, chance
        )
        left = diffuse_score - overlap @ effects.sum(axis=0)
        doubt = overlap**2 @ squares - np.square(overlap @ effects.T).sum(axis=1)
        tau = _likely_tau(information, left**2 + doubt)

    variance = tau / (1 + tau * information)
    diffuse = rotation @ (variance * left)
    mean = factors.shift.sum() / total + centred @ np.append(diffuse, effects.sum(axis=0)).astype(np.float32)
    spread = centred[:, :n] @ (rotation * np.sqrt(variance)).astype(np.float32)

    def single_variance() -> np.ndarray:
        unexplained = centred[:, n:] - centred[:, :n] @ (rotation @ explained.T).astype(np.float32)
        return np.maximum(unexplained**2 @ squares - np.square(unexplained @ effects.T).sum(axis=1), 0)

    return diffuse, tau, mean, np.einsum("ij,ij->i", spread, spread) + 1 / total, single_variance


def _likely_tau(information: np.ndarray, squared_scores: np.ndarray) -> float:
    """The posterior geometric mean of tau, from each diffuse effect's information and squared score."""
    growth = 1 + TAUS[:, None] * information
    evidence = 0.5 * (TAUS[:, None] / growth * squared_scores - np.log(growth)).sum(axis=1)
    return float(np.exp(softmax(evidence + TAU_LOG_PRIOR) @ np.log(TAUS)))


def _without_own_factor(
    factors: Factors, weights: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each row's f, had one copy of that row been left out."""
    one_copy = 1 / np.maximum(weights, 1)
    left = np.maximum(1 - one_copy * factors.precision * variance, LEAST_PRECISION_LEFT)
    return (mean - one_copy * factors.shift * variance) / left, variance / left


def _safe_step(outcomes: Likelihood, old: np.ndarray, new: np.ndarray) -> float:
    """How far to go from old logits to new. On nearly separable rows a whole step can overshoot."""
    bar, step = (1 + TOLERATED_LOSS) * outcomes.log_likelihood(old) - 1, 1.0
    while step > LEAST_STEP and outcomes.log_likelihood(old + step * (new - old)) < bar:
        step /= 2
    return step


def _refine(factors: Factors, outcomes: Likelihood, mean: np.ndarray, variance: np.ndarray) -> Factors:
    """Match each row's moments, with E sigmoid(N(m, v)) = sigmoid(m / sqrt(1 + pi v / 8))."""
    y, weights, lookalikes = outcomes
    mean, variance = _without_own_factor(factors, weights, mean, variance)
    flatten = 1 / np.sqrt(1 + np.pi / 8 * variance)
    risk = expit(flatten * mean)
    slope = flatten * (y - risk)
    # Far on the wrong side the likelihood has a slope and no curvature, which would ask for an endless step.
    least = np.where(y == (mean < 0), np.abs(slope) / (LONGEST_OVERSHOOT + np.abs(mean)), 0) + LEAST_CURVATURE
    curvature = np.maximum(flatten**2 * risk * (1 - risk), least)
    # The chance that a non-case is not a lookalike, and so has a bearing on f.
    genuine = np.where(y, 1, (1 - risk) / (1 - risk + lookalikes * risk))
    gain = weights * genuine / (1 - np.minimum(variance * curvature, MOST_VARIANCE_REMOVED))
    return Factors(
        factors.precision + DAMPING * (gain * curvature - factors.precision),
        factors.shift + DAMPING * (gain * (slope + curvature * mean) - factors.shift),
    )


def update_effects(
    effects: np.ndarray, hessian: np.ndarray, score: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """Update each effect in turn, under the likelihood exp(score b - b' hessian b / 2) of their sum b.

    Args:
        effects: (effects, columns) posterior means, changed in place.
        chance: (columns,) the prior probability of each column. The rest, up to 1, was screened out.

    Returns:
        (columns,) the effects' second moments, summed.
    """
    growth = 1 + np.maximum(np.diag(hessian), 0)[:, None] * VARIANCES
    variance = VARIANCES / growth
    log_prior = np.log(chance[:, None] * VARIANCE_PRIOR / np.sqrt(growth))
    elsewhere = SCREENED_OUT * max(1 - chance.sum(), 0)
    left, squares = score - hessian @ effects.sum(axis=0), np.zeros(len(score))
    for effect in effects:
        left += hessian @ effect
        size = variance * left[:, None]
        log_odds = log_prior + 0.5 * size * left[:, None]
        top = log_odds.max(initial=0)
        posterior = np.exp(log_odds - top)
        posterior /= posterior.sum() + elsewhere * np.exp(-top)
        effect[:] = (posterior * size).sum(axis=1)
        squares += (posterior * (variance + size**2)).sum(axis=1)
        left -= hessian @ effect
    return squares


def principal_directions(X: np.ndarray, weights: np.ndarray, share: np.ndarray, seed: int) -> np.ndarray:
    """B (columns, components), such that coefficients B u with u ~ N(0, I) give logits of variance 1.

    The columns of B are the leading principal components of the columns scaled by sqrt(`share`). Each gets
    a prior variance in proportion to its eigenvalue: what many items measure in common is likelier to bear
    on the outcome than a contrast between similar items. Outcomes play no part in this.
    """
    row_share = (weights / weights.sum()).astype(np.float32)
    scale = np.sqrt(share).astype(np.float32)
    Z = X - X[0]
    Z -= row_share @ Z
    Z *= scale
    Z *= np.sqrt(row_share)[:, None]
    if Z.shape[1] <= EXACT_COLUMNS:
        values, vectors = np.linalg.eigh((Z.T @ Z).astype(np.float64))
    else:
        basis = _leading_space(Z, seed)
        within = Z @ basis
        values, vectors = np.linalg.eigh((within.T @ within).astype(np.float64))
        vectors = basis @ vectors
    values, vectors = values[::-1][:MAX_COMPONENTS], vectors[:, ::-1][:, :MAX_COMPONENTS]
    real = values > 1e-5 * values.max(initial=0)
    values, vectors = values[real], vectors[:, real]
    return (scale[:, None] * vectors * np.sqrt(values / (values @ values))).astype(np.float32)


def _leading_space(Z: np.ndarray, seed: int) -> np.ndarray:
    """An orthonormal basis that nearly holds the leading components, by subspace iteration."""
    shape = Z.shape[1], MAX_COMPONENTS + SPARE_COMPONENTS
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(PASSES):
        basis = np.linalg.qr(Z.T @ (Z @ basis))[0]
    return basis
