"""Nearest neighbours by passes of minima and maxima, which beat sorting when few are wanted.

Survey answers put many rows at the same distance. Distances that differ only by rounding count as tied, so
that neither the order of rows nor the device decides who votes.
"""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from mcbpso_jax.hardware.shaping import on_accelerator
from mcbpso_jax.learners.linear import dot, squared_distances

NEIGHBOURS = 10
# Squared distances are tied if they differ by this share of 1 + the distance + the query's squared length.
TIE = 1e-5


def vote(
    distances: Float[Array, "reference queries"],
    lengths: Float[Array, " queries"],
    y: Bool[Array, " reference"],
    weights: Float[Array, " reference"],
    k: ArrayLike,
    most: int = NEIGHBOURS,
) -> Float[Array, " queries"]:
    """The cases' share of the weight among the k nearest rows and all tied with the last of them.

    Args:
        distances: squared.
        lengths: the queries' squared lengths, which bound the rounding in their distances.
        weights: rows of weight 0 are not neighbours.
        most: a bound on k that is known when compiling.
    """
    distances = jnp.where(weights[:, None] > 0, distances, jnp.inf)
    reach = _by_passes(distances, k, most) if on_accelerator() else _by_insertion(distances, k, most)
    near = distances <= reach + TIE * (1 + reach + lengths)
    cases, total = dot(jnp.stack([weights * y, weights]), near.astype(jnp.float32))
    return cases / total


def _by_insertion(distances: Float[Array, "reference queries"], k: ArrayLike, most: int) -> Array:
    """Each query's k-th smallest distance, keeping its smallest in order as one more row is seen."""

    def insert(least: Array, row: Array) -> tuple[Array, None]:
        before = lax.pad(least, -jnp.inf, ((1, -1, 0), (0, 0, 0)))
        return lax.min(least, jnp.maximum(before, row)), None

    least = lax.scan(insert, jnp.full((most, distances.shape[1]), jnp.inf), distances)[0]
    return lax.dynamic_index_in_dim(least, k - 1)


def _by_passes(distances: Float[Array, "reference queries"], k: ArrayLike, most: int) -> Array:
    """The same in a pass over all rows for each neighbour: go out to the next distance until k are in."""

    def widen(_: Array, reach: Array) -> Array:
        inside = distances <= reach
        return jnp.where(inside.sum(0) < k, jnp.where(inside, jnp.inf, distances).min(0), reach)

    return lax.fori_loop(1, most, widen, distances.min(0), unroll=True)


def knn_share(
    X: Float[Array, "rows columns"],
    y: Bool[Array, " rows"],
    queries: Float[Array, "queries columns"],
    weights: Float[Array, " rows"] | None = None,
    *,
    k: int = NEIGHBOURS,
) -> Float[Array, " queries"]:
    """Each query's share of cases, by weight, among its k nearest rows. Rows tied with the last all vote.

    Args:
        X, y: the training rows (rows, columns), and true for a case.
        queries: (queries, columns), the rows to score.
        weights: (rows,); 1 each by default. A row of weight 0 is nobody's neighbour.
        k: static under `jit`.
    """
    weights = jnp.ones(len(X)) if weights is None else weights
    return vote(squared_distances(X, queries), jnp.sum(queries**2, axis=1), y, weights, min(k, len(X)), k)


def nearest(distances: Float[Array, "reference ..."], k: int) -> Int[Array, "k ..."]:
    """The k nearest rows to each query, nearest first; of tied rows, the earlier.

    Args:
        distances: squared, from differences and so without cancellation; infinite for rows to leave out.
    """
    index = lax.broadcasted_iota(jnp.int32, distances.shape, 0)

    def take(left: Array, _: None) -> tuple[Array, Array]:
        tied = left <= left.min(axis=0) * (1 + TIE)
        chosen = jnp.min(jnp.where(tied, index, len(index)), axis=0)
        return jnp.where(index == chosen, jnp.inf, left), chosen

    return lax.scan(take, distances, length=k, unroll=on_accelerator())[1]
