"""A partial AUC that has a gradient. The exact one is a step function of the scores."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float

# Rows are compared with all the others this many at a time, which keeps memory linear in the rows.
BLOCK = 256


@jax.jit
def smooth_partial_auc(
    y: ArrayLike,
    score: ArrayLike,
    min_sensitivity: ArrayLike = 0.8,
    weights: ArrayLike | None = None,
    temperature: ArrayLike = 0.1,
) -> Float[Array, ""]:
    """`partial_auc`, with each comparison of a case and a non-case softened to sigmoid(difference / width).

    The area is the sum, over the lowest-scoring share 1 - s of the cases, of the specificity at each one's
    score. Softening that specificity makes it continuous, with a gradient. As the temperature falls it tends
    to the exact area, unless cases tie with non-cases. Its time grows with the square of the rows.

    Args:
        y, score, min_sensitivity, weights: as for `partial_auc`.
        temperature: the width, in standard deviations of the scores. So stretching them changes nothing.
    """
    case, score = jnp.asarray(y).astype(bool), jnp.asarray(score, jnp.float32)
    weights = jnp.ones_like(score) if weights is None else jnp.asarray(weights, jnp.float32)
    score = jnp.where(weights > 0, score, 0)
    score -= jnp.average(score, weights=weights)
    score /= temperature * jnp.sqrt(jnp.average(score**2, weights=weights) + 1e-20)
    cases, others = (weights * side / jnp.sum(weights * side) for side in (case, ~case))

    @jax.checkpoint
    def specificity(own: Array) -> Array:
        return jnp.sum(others * jax.nn.sigmoid(own - score))

    order = jnp.argsort(score)
    mass = cases[order]
    in_band = jnp.clip(1 - min_sensitivity - (jnp.cumsum(mass) - mass), 0, mass)
    return jnp.sum(in_band * lax.map(specificity, score[order], batch_size=min(BLOCK, len(score))))
