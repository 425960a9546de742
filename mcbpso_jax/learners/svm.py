"""A support vector machine with the kernel exp(-γ |x - z|²), exact or of low rank.

It minimises |f|² / 2 + Σ wᵢ max(0, 1 - yᵢ (f(xᵢ) + b)) / penalty. The penalty is scikit-learn's 1 / C. Both
solvers take a fixed number of steps, so `jax.grad` differentiates exactly what they compute.
"""

from functools import partial
from math import sqrt
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float

from mcbpso_jax.hardware.shaping import on_accelerator
from mcbpso_jax.learners.linear import dot, row_sums, squared_distances

SPLITTING_STEPS = 20
# A model that is kept takes this many times the steps of one that only ranks a subset.
THOROUGH = 4
# Written out side by side, an accelerator's steps share kernels.
UNROLLED_STEPS = 10
JITTER = 1e-3
# A score is sigmoid(MARGIN_SLOPE × margin): 0.12 and 0.88 on the two margins.
MARGIN_SLOPE = 2.0


class Svm(NamedTuple):
    """A machine from `fit_svm`: margin(x) = Σ coefⱼ exp(-γ |gates x - anchorⱼ|²) + intercept."""

    anchors: Float[Array, "anchors columns"]
    coef: Float[Array, " anchors"]
    intercept: Float[Array, ""]
    gamma: Float[Array, ""]
    gates: Float[Array, " columns"]

    def margin(self, X: Float[Array, "rows columns"]) -> Float[Array, " rows"]:
        """Positive on the cases' side."""
        kernel = decay(-self.gamma * squared_distances(self.anchors, X * self.gates))
        return dot(self.coef, kernel) + self.intercept


def scale_gamma(X: Float[Array, "rows width"], weights: Float[Array, " rows"], columns: ArrayLike) -> Array:
    """1 / (columns × the variance of their values), where the rest of the width holds zeros."""
    mean, square = dot(jnp.stack([X.sum(axis=1), (X * X).sum(axis=1)]), weights) / weights.sum()
    spread = square - mean**2 / jnp.maximum(columns, 1)
    return 1 / jnp.where(spread > 1e-5 * square, spread, 1)


def decay(exponent: Array) -> Array:
    """exp of a number that is not positive, within 10⁻⁵, in half the time: a cubic in x / 32, to the 32nd."""
    x = jnp.maximum(exponent, -32.0)
    value = 1 + x * (1 / 32 + x * (1 / (2 * 32**2) + x * (1 / (6 * 32**3))))
    return lax.integer_pow(value, 32)


def dual_steps(rows: int) -> int:
    """Steps that bring `solve_dual` within about 0.02 rms of the exact margins: enough to rank subsets."""
    return max(24, round(2.5 * sqrt(rows)))


def rbf_exponents(X: Float[Array, "rows columns"], gamma: Array, real: Array, anchors: int) -> Array:
    """-γ |x - z|² between the first `anchors` rows and all rows, in one product.

    It is far below zero where either row is not `real`, so that the kernel vanishes there.
    """
    X, ones = X.T, jnp.ones((1, len(X)))
    own = jnp.where(real, -gamma * jnp.sum(X * X, axis=0), -1e4)[None]
    left, right = jnp.concatenate([2 * gamma * X, own, ones]), jnp.concatenate([X, ones, own])
    return dot(left[:, :anchors].T, right)


def solve_dual(
    kernel: Float[Array, "rows rows"],
    y: Bool[Array, " rows"],
    limit: Float[Array, " rows"],
    steps: ArrayLike,
    most: int | None = None,
) -> tuple[Float[Array, " rows"], Float[Array, ""]]:
    """Coefficients and intercept, by accelerated projected gradient on the dual.

    Minimises c·K·c / 2 - y·c with y = ±1, subject to 0 ≤ yᵢ cᵢ ≤ limitᵢ and Σ c = 0. Each projection
    refines the last constraint's multiplier by one guarded Newton step.
    The kernel must be 0 in the rows and columns whose limit is 0. If `steps` is traced, `most` bounds it.
    """
    sign = jnp.where(y, 1.0, -1.0)
    low, high = jnp.minimum(sign * limit, 0), jnp.maximum(sign * limit, 0)
    cases, others, count = dot(jnp.stack([high, -low, limit > 0]), jnp.ones_like(sign))
    # Where Σ c = 0 the kernel may be centred. That removes its largest eigenvalue, and with it the harm of an
    # inexact projection. The Frobenius norm bounds the rest, and steps up to 4/3 of its inverse are stable.
    means = dot(jnp.ones_like(sign), kernel) / count
    real = limit > 0
    centred = jnp.where(real[:, None] & real, kernel - means[:, None] - (means - means.sum() / count), 0)
    rate = 1.3 * lax.rsqrt(jnp.maximum(jnp.sum(centred * centred), 2))
    momentum = jnp.maximum(1 - 2 * lax.rsqrt(count), 0.5)

    def step(_: Array, state: tuple) -> tuple:
        coef, ahead, shift = state
        moved = ahead - rate * (dot(ahead, centred) - sign) - shift
        clipped = lax.clamp(low, moved, high)
        excess, free = row_sums(jnp.stack([clipped, clipped == moved]))
        # Rows with equal answers leave their bounds together, so Newton's step may overshoot. It is kept
        # short, and shortened again if the secant to its end is the steeper.
        reach = (0.1 * (cases + others) + 2 * jnp.abs(excess)) / count
        slope = lax.stop_gradient(jnp.maximum(jnp.maximum(free, 1), jnp.abs(excess) / reach))
        trial = excess / slope
        left = jnp.sum(lax.clamp(low, moved - trial, high))
        secant = jnp.where(jnp.abs(trial) > 1e-4, lax.stop_gradient((excess - left) / trial), 0)
        correction = excess / jnp.maximum(slope, secant)
        new = lax.clamp(low, moved - correction, high)
        return new, new + momentum * (new - coef), shift + correction

    # Survey classes overlap, so most coefficients end near their limit.
    start = 0.7 * jnp.minimum(cases, others) * (high / cases + low / others)
    state = start, start, jnp.zeros(())
    if most is not None and on_accelerator():

        def trip(i: Array, old: tuple) -> tuple:
            return jax.tree.map(partial(jnp.where, i < steps), step(i, old), old)

        coef, _, shift = lax.fori_loop(0, most, trip, state, unroll=UNROLLED_STEPS)
    else:
        coef, _, shift = lax.fori_loop(0, steps, step, state)
    # Rows strictly inside their bounds lie on the margin, which fixes the intercept. Failing those,
    # it is the multiplier.
    inside = (coef - low) * (high - coef)
    intercept = (dot(inside, sign - dot(coef, centred)) + 1e-3 * shift / rate) / (inside.sum() + 1e-3)
    return coef, intercept - dot(means, coef)


def solve_low_rank(
    kernel: Float[Array, "landmarks rows"], y: Bool[Array, " rows"], limit: Float[Array, " rows"]
) -> tuple[Float[Array, " landmarks"], Float[Array, ""]]:
    """Coefficients of the first rows, the landmarks, and the intercept, at a cost linear in rows.

    The landmarks' Cholesky factor turns kernel values into Nyström features. A linear machine on those is
    solved by over-relaxed ADMM, which alternates a ridge regression with the hinge loss's proximal step.
    """
    rank = len(kernel)
    sign = jnp.where(y, 1.0, -1.0)
    factor = jnp.linalg.cholesky(kernel[:, :rank] + JITTER * jnp.eye(rank))
    whiten = jax.scipy.linalg.solve_triangular(factor, jnp.eye(rank), lower=True)
    features = jnp.concatenate([dot(whiten, kernel), jnp.ones((1, len(y)))])
    ridge = jnp.diag(jnp.append(jnp.ones(rank), 0))
    inverse = jnp.linalg.inv(dot(features * limit, features.T) + ridge)

    def step(_: Array, state: tuple) -> tuple:
        _, slack, dual = state
        theta = dot(inverse, dot(features, limit * sign * (slack - dual)))
        margin = 1.7 * sign * dot(theta, features) - 0.7 * slack + dual
        slack = margin + jnp.clip(1 - margin, 0, 1)
        return theta, slack, margin - slack

    start = jnp.zeros(rank + 1), jnp.ones_like(sign), jnp.zeros_like(sign)
    theta = lax.fori_loop(0, SPLITTING_STEPS, step, start)[0]
    return dot(theta[:-1], whiten), theta[-1]


def fit_svm(
    X: Float[Array, "rows columns"],
    y: Bool[Array, " rows"],
    weights: Float[Array, " rows"] | None = None,
    *,
    penalty: ArrayLike = 1.0,
    gamma: ArrayLike | None = None,
    gates: Float[Array, " columns"] | None = None,
    steps: int | None = None,
    landmarks: int | None = None,
) -> Svm:
    """Fit a support vector machine with the kernel exp(-γ |x - z|²) and the hinge loss.

    It works under `jit` and `vmap`, and `grad` differentiates it in the penalty, γ and the gates. Rows of
    weight 0 change nothing, except that they span nothing as landmarks.

    Args:
        X, y: (rows, columns), and true for a case.
        weights: (rows,); 1 each by default.
        penalty: scikit-learn's 1 / C.
        gamma: the kernel's inverse squared width; by default `scale_gamma` of the ungated columns.
        gates: a factor on each column: 1 keeps it and 0 drops it. The result takes ungated rows.
        steps: of the exact solver; by default four times `dual_steps(rows)`. A small penalty needs more.
        landmarks: use a kernel of this rank, spanned by the first rows, so shuffle them.

    Returns:
        An `Svm`, whose `margin(new)` is positive for the rows that it calls cases.
    """
    X = jnp.asarray(X, float)
    weights = jnp.ones(len(X)) if weights is None else jnp.asarray(weights, float)
    gamma = scale_gamma(X, weights, X.shape[1]) if gamma is None else jnp.asarray(gamma)
    gates = jnp.ones(X.shape[1]) if gates is None else gates
    X = X * gates
    anchors = X[:landmarks]
    kernel = decay(rbf_exponents(X, gamma, weights > 0, len(anchors)))
    if landmarks is None:
        coef, intercept = solve_dual(kernel, y, weights / penalty, steps or THOROUGH * dual_steps(len(X)))
    else:
        coef, intercept = solve_low_rank(kernel, y, weights / penalty)
    return Svm(anchors, coef, intercept, gamma, gates)
