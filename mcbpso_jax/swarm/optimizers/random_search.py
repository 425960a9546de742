"""Random search: the yardstick that any optimiser should beat."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from mcbpso_jax.swarm.archive import Archive
from mcbpso_jax.swarm.limits import Limits
from mcbpso_jax.swarm.optimizers.base import Losses, Masks, Optimizer
from mcbpso_jax.swarm.optimizers.population import sparse_masks
from mcbpso_jax.swarm.rng import derive


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RandomSearch(Optimizer):
    """Every round draws new masks as the other optimisers draw their first. Only the archive remembers.

    Their lengths are spread over those allowed, so it is a stronger rival than a coin for each item.
    """

    title: ClassVar[str] = "random search"

    def init(self, key: PRNGKeyArray, limits: Limits, n_particles: int, n_objectives: int) -> Array:
        return jnp.zeros(n_particles, bool)

    def ask(self, key: PRNGKeyArray, state: Array, archive: Archive, limits: Limits) -> tuple[Masks, Array]:
        return sparse_masks(derive(key, 0), len(state), limits), state

    def tell(self, state: Array, masks: Masks, losses: Losses) -> Array:
        return state
