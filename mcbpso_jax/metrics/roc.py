"""Areas under the ROC curve, exact with ties and weights.

A higher score always means "case". Rows with equal scores form one diagonal segment of the curve, and a row
of weight 0 changes nothing, so arrays may be padded.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float

# Up to this many pairs, comparing them all is faster than sorting.
PAIRS = 2**16


class Curve(NamedTuple):
    """The ROC curve as one segment per row: the one traced as the cut-off passes that row's score.

    Attributes:
        mass: the row's share of the cases' weight; 0 for a non-case.
        start, end: sensitivity before and after the rows with this score are flagged.
        high, low: specificity before and after.
    """

    mass: Float[Array, " rows"]
    start: Float[Array, " rows"]
    end: Float[Array, " rows"]
    high: Float[Array, " rows"]
    low: Float[Array, " rows"]


def _weight_above(score: Array, weights: Float[Array, "rows 2"], leading: int) -> tuple[Array, Array, Array]:
    """For at least the leading rows, in any order: their weights, and the sums over higher scores and over
    scores at least as high."""
    rows = len(score)
    if leading * rows <= PAIRS:
        own, other = score[:leading], score[:, None]
        above, reached = (
            jnp.matmul(weights.T, flagged.astype(weights.dtype), precision="highest").T
            for flagged in (other > own, other >= own)
        )
        return weights[:leading], above, reached
    index = jnp.arange(rows)
    key, order = lax.sort((-score, index), num_keys=1, is_stable=False)
    weights = weights[order]
    total = jnp.pad(jnp.cumsum(weights, axis=0), ((1, 0), (0, 0)))
    changes = key[1:] != key[:-1]
    first = lax.cummax(jnp.where(jnp.pad(changes, (1, 0)), index, 0))
    last = lax.cummin(jnp.where(jnp.pad(changes, (0, 1)), index, rows - 1), reverse=True)
    return weights, total[first], total[last + 1]


def roc_curve(
    y: ArrayLike, score: ArrayLike, weights: ArrayLike | None = None, leading: int | None = None
) -> Curve:
    """The curve of a score. It is NaN if a class is absent or a row that counts has a NaN score.

    If all cases are known to lie among the first `leading` rows, saying so saves work.
    """
    case, score = jnp.asarray(y).astype(bool), jnp.asarray(score, jnp.float32)
    weights = jnp.ones_like(score) if weights is None else jnp.asarray(weights, jnp.float32)
    by_class = jnp.stack([weights * case, weights * ~case], axis=1)
    totals = jnp.where(jnp.isnan(score) & (weights > 0), jnp.nan, by_class.T).sum(axis=1)
    own, above, reached = (part / totals for part in _weight_above(score, by_class, leading or len(score)))
    return Curve(own[:, 0], above[:, 0], reached[:, 0], 1 - above[:, 1], 1 - reached[:, 1])


def area(
    curve: Curve, min_sensitivity: ArrayLike = 0.0, min_specificity: ArrayLike = 0.0
) -> Float[Array, ""]:
    """The integral of specificity above its floor, over sensitivity from its floor to 1."""
    span, drop = curve.end - curve.start, curve.high - curve.low
    height = curve.high - min_specificity
    # The part of each segment that counts, as fractions of the segment.
    enter = jnp.clip((min_sensitivity - curve.start) / jnp.where(span > 0, span, 1), 0, 1)
    leave = jnp.clip(jnp.where(drop > 0, height / jnp.where(drop > 0, drop, 1), 1), enter, 1)
    return jnp.sum(curve.mass * (leave - enter) * jnp.maximum(height - drop * (enter + leave) / 2, 0))


def best_specificity(curve: Curve, min_sensitivity: ArrayLike) -> Float[Array, ""]:
    """Specificity at the cut-off that maximises sensitivity + specificity among those sensitive enough.

    Of equally good cut-offs, the most specific is taken.
    """
    rounding = 1e-6
    merit = jnp.where((curve.end >= min_sensitivity - rounding) & (curve.mass > 0), curve.end + curve.low, 0)
    return jnp.max(jnp.where(merit >= merit.max() - rounding, curve.low, 0))


@jax.jit
def two_way_pauc(
    y: ArrayLike,
    score: ArrayLike,
    min_sensitivity: ArrayLike,
    min_specificity: ArrayLike,
    weights: ArrayLike | None = None,
) -> Float[Array, ""]:
    """The area under the ROC curve in the corner where sensitivity and specificity both pass their floors.

    It runs from 0 to (1 - s)(1 - p), and is NaN if a class is absent or a score is NaN.

    Args:
        y: (rows,), true for a case.
        score: (rows,); higher means "case". Ties count exactly.
        min_sensitivity, min_specificity: s and p.
        weights: (rows,); 1 each by default. A row of weight 0 changes nothing.
    """
    return area(roc_curve(y, score, weights), min_sensitivity, min_specificity)


def partial_auc(
    y: ArrayLike, score: ArrayLike, min_sensitivity: ArrayLike = 0.8, weights: ArrayLike | None = None
) -> Float[Array, ""]:
    """The partial area under the ROC curve: the integral of specificity over sensitivity from s to 1.

    It runs from 0 to 1 - s, and chance is (1 - s)² / 2. It is NaN if a class is absent or a score is NaN.

    Args:
        y: (rows,), true for a case.
        score: (rows,); higher means "case". Ties count exactly.
        min_sensitivity: s.
        weights: (rows,); 1 each by default. A row of weight 0 changes nothing.
    """
    weights = None if weights is None else jnp.asarray(weights)
    return two_way_pauc(jnp.asarray(y), jnp.asarray(score), min_sensitivity, 0.0, weights)


def auc(y: ArrayLike, score: ArrayLike, weights: ArrayLike | None = None) -> Float[Array, ""]:
    """The area under the ROC curve: the chance that a case outscores a non-case, with a tie as one half.

    It is NaN if a class is absent or a score is NaN.

    Args:
        y: (rows,), true for a case.
        score: (rows,); higher means "case". Ties count exactly.
        weights: (rows,); 1 each by default. A row of weight 0 changes nothing.
    """
    return partial_auc(y, score, 0.0, weights)
