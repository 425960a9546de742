"""The artificial bee colony, with a move for bits.

Karaboga and Basturk (2007), "A powerful and efficient algorithm for numerical function optimization:
artificial bee colony (ABC) algorithm". The move is that of Kiran and Gündüz (2013), "XOR-based artificial
bee colony algorithm for binary optimization".
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from mcbpso_jax.swarm.archive import Archive
from mcbpso_jax.swarm.limits import Limits
from mcbpso_jax.swarm.optimizers.base import Losses, Masks, Optimizer
from mcbpso_jax.swarm.optimizers.population import (
    Scalarisation,
    ScoredMasks,
    draw_below,
    draw_scalarisation,
    nothing_scored,
    or_start,
    sparse_masks,
)
from mcbpso_jax.swarm.rng import derive, uniform

# Keeps the worst source in the onlookers' draw.
LEAST_APPEAL = 0.1


class Colony(NamedTuple):
    """Half as many food sources as bees. The first bees are employed, one at each; the rest look on.

    Attributes:
        failures: the visits to each source since it last improved.
        visited, item: each bee's source in this round, and the bit that it changed.
    """

    sources: ScoredMasks
    scalarisation: Scalarisation
    failures: Int[Array, " sources"]
    visited: Int[Array, " particles"]
    item: Int[Array, " particles"]


def forage(
    own: Masks, other: Masks, item: Int[Array, " particles"], negate: Bool[Array, " particles"]
) -> Masks:
    """In one bit, x XOR φ(x XOR x_k), where φ is NOT for the bees that `negate`."""
    return own ^ ((item[:, None] == jnp.arange(own.shape[1])) & (own ^ other ^ negate[:, None]))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Bee(Optimizer):
    """Bees change one bit of a source and keep it if it is better. Onlookers favour the better sources.

        x <- x XOR φ(x XOR x_k) in one random bit, where k is another source and φ is NOT half of the time

    Binary: the move is made of logical operations, so it has no transfer function.
    Multi-objective: each source has its own weights, which judge its changes and compare it with others.
    Employed bees and onlookers fly in the same round, so that they are scored as one batch.

    Attributes:
        limit: the failures after which a scout replaces a source with a random one.
    """

    limit: ArrayLike = 100
    title: ClassVar[str] = "a binary artificial bee colony (Kiran and Gündüz, 2013)"
    usual_particles: ClassVar[int] = 40

    def init(self, key: PRNGKeyArray, limits: Limits, n_particles: int, n_objectives: int) -> Colony:
        n, none = -(-n_particles // 2), jnp.zeros(n_particles, jnp.int32)
        sources = nothing_scored(n, limits, n_objectives)
        return Colony(sources, draw_scalarisation(key, n, n_objectives), none[:n], none, none)

    def ask(self, key: PRNGKeyArray, state: Colony, archive: Archive, limits: Limits) -> tuple[Masks, Colony]:
        sources, scalarisation = state.sources, state.scalarisation.scaled_to(archive)
        n, shape = len(state.failures), state.visited.shape
        appeal = jnp.cumsum(LEAST_APPEAL + (1 - LEAST_APPEAL) * scalarisation.standing(sources.losses))
        watched = jnp.searchsorted(appeal[:-1], uniform(derive(key, 1), (shape[0] - n,)) * appeal[-1])
        # In the first round the bees' masks rise in length, and each source takes the better of two.
        visited = jnp.concatenate([jnp.arange(n), watched])
        visited = jnp.where(archive.entries.live[0], visited, jnp.arange(shape[0]) // 2)

        other = (visited + 1 + draw_below(derive(key, 2), shape, n - 1)) % n
        item, negate = draw_below(derive(key, 3), shape, limits.n_items), uniform(derive(key, 4), shape) < 0.5
        masks = forage(sources.masks[visited], sources.masks[other], item, negate)

        spent = state.failures >= self.limit
        masks = jnp.where(spent[visited, None], sparse_masks(derive(key, 5), n, limits)[visited], masks)
        sources = sources._replace(losses=jnp.where(spent[:, None], jnp.inf, sources.losses))
        colony = Colony(sources, scalarisation, state.failures, visited, item)
        return or_start(derive(key, 0), masks, archive, limits), colony

    def keep(self, state: Colony) -> Int[Array, " particles"]:
        return state.item

    def tell(self, state: Colony, masks: Masks, losses: Losses) -> Colony:
        scalarisation, visited, n, bees = state.scalarisation, state.visited, len(state.failures), len(masks)
        value = scalarisation._replace(weights=scalarisation.weights[visited]).scalarise(losses)
        best = jax.ops.segment_min(value, visited, n)
        finder = jax.ops.segment_max(jnp.where(value == best[visited], jnp.arange(bees), 0), visited, n)
        better = best < scalarisation.scalarise(state.sources.losses)
        return state._replace(
            sources=state.sources.replaced(better, ScoredMasks(masks, losses).take(finder)),
            failures=jnp.where(better, 0, state.failures + jnp.bincount(visited, length=n)),
        )
