"""What the optimisers from single-objective sources share: a start, scalarisation weights and neighbourhoods.

Each particle has fixed weights for the objectives, by which it turns any vector of losses into one number.
It can then follow its source's rules for "better" and "best" as they are written, and the spread of weights
spreads the swarm along the front. This is decomposition, as in MOEA/D.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from mcbpso_jax.swarm.archive import Archive
from mcbpso_jax.swarm.limits import Limits
from mcbpso_jax.swarm.optimizers.motion import spread_densities
from mcbpso_jax.swarm.rng import uniform

# Where a source lets every particle see every other, each sees at most this many, so work stays linear.
MOST_SEEN = 31
# The weight of the plain sum, which settles ties in the largest term.
AUGMENTATION = 0.05


def sparse_masks(key: PRNGKeyArray, n_particles: int, limits: Limits) -> Bool[Array, "particles items"]:
    """Random masks that hold from about one item up to about `max_items`, or half of all if that is fewer."""
    densest = jnp.minimum(0.5, jnp.maximum(limits.max_items, 1) / limits.n_items)
    density = spread_densities(n_particles, limits.n_items, densest)
    return uniform(key, (n_particles, len(limits.allowed))) < density[:, None]


def draw_below(key: PRNGKeyArray, shape: tuple[int, ...], limit: ArrayLike) -> Int[Array, "..."]:
    """Whole numbers from 0 to `limit` - 1."""
    return (uniform(key, shape) * limit).astype(jnp.int32)


def seen_by(n_particles: int) -> Int[Array, "particles seen"]:
    """The particles that each one sees: the next `MOST_SEEN` round a ring. In a small swarm, all others."""
    offsets = jnp.arange(1, max(min(n_particles - 1, MOST_SEEN), 1) + 1)
    return (jnp.arange(n_particles)[:, None] + offsets) % n_particles


def distances(places: Array, seen: Int[Array, "particles seen"]) -> Float[Array, "particles seen"]:
    """The Euclidean distance from each particle to each that it sees."""
    places = places.astype(jnp.float32)
    return jax.lax.map(lambda others: jnp.linalg.norm(places[others] - places, axis=1), seen.T).T


class Scalarisation(NamedTuple):
    """Each particle's weights, and the least value and the range of each objective on the front."""

    weights: Float[Array, "particles objectives"]
    ideal: Float[Array, " objectives"]
    span: Float[Array, " objectives"]

    def scaled_to(self, archive: Archive) -> "Scalarisation":
        """The same weights, on the scale of this archive's front."""
        on_front = archive.on_front[:, None]
        ideal = jnp.where(on_front, archive.objectives, jnp.inf).min(0)
        span = jnp.where(on_front, archive.objectives, -jnp.inf).max(0) - ideal
        return self._replace(ideal=jnp.where(on_front.any(), ideal, 0), span=jnp.where(span > 0, span, 1))

    def scalarise(
        self, losses: Float[Array, "#particles *others objectives"]
    ) -> Float[Array, " particles *others"]:
        """Each particle's row of losses as one number to minimise: the augmented Chebyshev function."""
        weights = jnp.expand_dims(self.weights, tuple(range(1, losses.ndim - 1)))
        terms = weights * (losses - self.ideal) / self.span
        return terms.max(-1) + AUGMENTATION * terms.sum(-1)

    def best_slots(self, archive: Archive, count: int) -> Int[Array, "particles count"]:
        """Each particle's best slots of the archive. Its very best stands in for any that are lacking."""
        value, slots = jax.lax.top_k(
            -self.scalarise(archive.objectives[None]), min(count, len(archive.masks))
        )
        slots = jnp.where(jnp.isfinite(value), slots, slots[:, :1])
        return jnp.pad(slots, ((0, 0), (0, count - slots.shape[1])), mode="edge")

    def standing(self, losses: Float[Array, "particles objectives"]) -> Float[Array, " particles"]:
        """The share of those it sees that each particle is at least as good as, by its own weights."""
        return (self.scalarise(losses)[:, None] <= self.scalarise(losses[seen_by(len(losses))])).mean(1)


def draw_scalarisation(key: PRNGKeyArray, n_particles: int, n_objectives: int) -> Scalarisation:
    """Weights that are uniform on the simplex, and never 0."""
    weights = 1e-6 - jnp.log1p(-uniform(key, (n_particles, n_objectives)))
    return Scalarisation(
        weights / weights.sum(1, keepdims=True), jnp.zeros(n_objectives), jnp.ones(n_objectives)
    )


class ScoredMasks(NamedTuple):
    """A mask for each particle, and its losses. They are infinite until it has been scored."""

    masks: Bool[Array, "particles items"]
    losses: Float[Array, "particles objectives"]

    def replaced(self, where: Bool[Array, " particles"], other: "ScoredMasks") -> "ScoredMasks":
        """These, with the other's rows in some places."""
        return jax.tree.map(lambda new, old: jnp.where(where[:, None], new, old), other, self)

    def take(self, rows: Int[Array, " n"]) -> "ScoredMasks":
        return ScoredMasks(self.masks[rows], self.losses[rows])


def nothing_scored(n_particles: int, limits: Limits, n_objectives: int) -> ScoredMasks:
    """Empty masks, which lose every comparison."""
    return ScoredMasks(
        jnp.zeros((n_particles, len(limits.allowed)), bool), jnp.full((n_particles, n_objectives), jnp.inf)
    )


def or_start(
    key: PRNGKeyArray, masks: Bool[Array, "particles items"], archive: Archive, limits: Limits
) -> Bool[Array, "particles items"]:
    """These masks, or `sparse_masks` for as long as nothing has been scored. One key gives all one start."""
    return jnp.where(archive.entries.live[0], masks, sparse_masks(key, len(masks), limits))
