"""L2 logistic regression by Newton's method, differentiable through its optimum."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float

from mcbpso_jax.hardware.shaping import on_accelerator, repeat
from mcbpso_jax.learners.linear import dot

MAX_STEPS = 15
# Newton's error is about the square of its last step, so a step that moves no logit further ends it.
LAST_STEP = 0.1
# Up to this many columns the Hessian is formed. Past it, conjugate gradients keep the cost linear in columns.
DIRECT_COLUMNS = 64
MAX_CONJUGATE_STEPS = 100
# An accelerator takes every step whether it is needed or not. Far from the optimum a step adds about 1 to the
# largest logit, which the penalty keeps near the logarithm of the rows, so it takes that many and these more.
EXTRA_STEPS = 3
ACCELERATOR_DIRECT_COLUMNS = 640
ACCELERATOR_CONJUGATE_STEPS = 40
# Any number above b' A^-1 b keeps a bordered matrix positive definite.
BORDER = 1e30


class Logistic(NamedTuple):
    """A logistic regression from `fit_logistic`. `margin(X)` gives its log-odds, X · coef + intercept."""

    coef: Float[Array, " columns"]
    intercept: Float[Array, ""]

    def margin(self, X: Float[Array, "rows columns"]) -> Float[Array, " rows"]:
        """The log-odds of being a case."""
        return dot(X, self.coef) + self.intercept


def _eliminate(system: Float[Array, "n n+1"]) -> Float[Array, " n"]:
    """Solve a positive definite [A | b]. On a CPU, Gauss-Jordan steps beat LAPACK on small ones."""
    if on_accelerator():
        # With b as its last row, the factor's last row is L^-1 b, which spares one of the two solves.
        corner = (jnp.arange(len(system) + 1) == len(system))[:, None] * BORDER
        factor = lax.linalg.cholesky(jnp.concatenate([system.T, corner], axis=1), symmetrize_input=False)
        return jax.scipy.linalg.solve_triangular(factor[:-1, :-1], factor[-1, :-1], lower=True, trans="T")
    rows = lax.iota(jnp.int32, len(system))[:, None]

    def pivot(i: Array, system: Array) -> Array:
        row, column = (lax.dynamic_index_in_dim(system, i, axis) for axis in (0, 1))
        row = row / lax.dynamic_index_in_dim(row, i, 1)
        return jnp.where(rows == i, row, system - column * row)

    return lax.fori_loop(0, len(system), pivot, system)[:, -1]


def _conjugate(times: Callable[[Array], Array], vector: Array, tolerance: float) -> Array:
    """Solve a positive definite system, known by its products, to a residual relative to `vector`."""
    size = jnp.sum(vector**2)

    def step(state: tuple) -> tuple:
        count, solution, residual, direction, square = state
        image = times(direction)
        length = square / jnp.sum(direction * image)
        residual = residual - length * image
        left = jnp.sum(residual**2)
        return count + 1, solution + length * direction, residual, residual + left / square * direction, left

    def unfinished(state: tuple) -> Array:
        return (state[0] < MAX_CONJUGATE_STEPS) & (state[-1] > tolerance**2 * size)

    return repeat(
        unfinished, step, (0, jnp.zeros_like(vector), vector, vector, size), ACCELERATOR_CONJUGATE_STEPS
    )[1]


@jax.custom_jvp
def _optimum(design: Float[Array, "terms rows"], y: Array, weights: Array, ridge: Array) -> Array:
    def step(state: tuple) -> tuple:
        count, theta, logit, last = state
        risk = lax.logistic(logit)
        curvature = weights * risk * (1 - risk)
        residual = weights * (risk - y)
        if len(design) <= (ACCELERATOR_DIRECT_COLUMNS if on_accelerator() else DIRECT_COLUMNS) + 1:
            # One product gives the Hessian with the gradient beside it.
            system = dot(design, jnp.concatenate([design * curvature, residual[None]]).T)
            move = _eliminate(
                system
                + ridge[:, None] * jnp.concatenate([np.eye(len(design), dtype="float32"), theta[:, None]], 1)
            )
        else:
            gradient = dot(design, residual) + ridge * theta
            move = _conjugate(lambda v: dot(design, curvature * dot(v, design)) + ridge * v, gradient, 0.01)
        # Once a CPU would have stopped, an accelerator's steps are of length zero.
        move = jnp.where(last > LAST_STEP, move, 0) if on_accelerator() else move
        change = dot(move, design)
        return count + 1, theta - move, logit - change, jnp.max(jnp.abs(change))

    start = 0, jnp.zeros_like(ridge), jnp.zeros_like(y), jnp.inf
    if not on_accelerator():
        return lax.while_loop(lambda state: (state[0] < MAX_STEPS) & (state[-1] > LAST_STEP), step, start)[1]
    trips = min(round(np.log(len(y))) + EXTRA_STEPS, MAX_STEPS)
    return lax.fori_loop(0, trips, lambda _, state: step(state), start, unroll=True)[1]


@_optimum.defjvp
def _optimum_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """The implicit function theorem: the optimum moves by -H⁻¹ times the change in the gradient."""
    theta = _optimum(*primals)

    def gradient(theta: Array, design: Array, y: Array, weights: Array, ridge: Array) -> Array:
        return dot(design, weights * (lax.logistic(dot(theta, design)) - y)) + ridge * theta

    change = jax.jvp(lambda *inputs: gradient(theta, *inputs), primals, tangents)[1]
    return theta, -jnp.linalg.solve(jax.jacfwd(gradient)(theta, *primals), change)


def fit_logistic(
    X: Float[Array, "rows columns"],
    y: Bool[Array, " rows"],
    weights: Float[Array, " rows"] | None = None,
    *,
    penalty: ArrayLike = 1.0,
    gates: Float[Array, " columns"] | None = None,
) -> Logistic:
    """Fit an L2 logistic regression: minimise Σ wᵢ logloss(yᵢ, xᵢ·β + b) + penalty |β|² / 2.

    It works under `jit` and `vmap`, and `grad` differentiates its optimum in any argument but `y`. Rows of
    weight 0 and columns of zeros change nothing.

    Args:
        X, y: (rows, columns), and true for a case.
        weights: (rows,); 1 each by default.
        penalty: scikit-learn's 1 / C. The intercept is free.
        gates: a factor on each column: 1 keeps it and 0 drops it. The result takes ungated rows.

    Returns:
        A `Logistic`, so that `jax.nn.sigmoid(fit_logistic(X, y).margin(new))` is the risk of new rows.
    """
    scale = 1.0 if gates is None else gates
    design = jnp.concatenate([(X * scale).T, jnp.ones((1, len(X)))])
    ridge = penalty * (jnp.arange(len(design)) < X.shape[1]).astype(float)
    weights = jnp.ones(len(X)) if weights is None else jnp.asarray(weights, float)
    theta = _optimum(design, jnp.asarray(y, float), weights, ridge)
    return Logistic(theta[:-1] * scale, theta[-1])
