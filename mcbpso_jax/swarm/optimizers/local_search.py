"""Pareto local search: the members of the front, each with one item added or dropped."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from mcbpso_jax.hardware.shaping import first_true
from mcbpso_jax.swarm.archive import Archive
from mcbpso_jax.swarm.limits import Limits
from mcbpso_jax.swarm.optimizers.base import Losses, Masks, Optimizer
from mcbpso_jax.swarm.rng import uniform

Flipped = Int[Array, " particles"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LocalSearch(Optimizer):
    """Pareto local search: each particle takes a member of the front, and adds or drops one item.

    It tries every such move if there are enough particles, and otherwise a systematic sample of them.
    Repair turns an addition that breaks a limit into a swap. Of members with equal objectives, one is used.
    """

    title: ClassVar[str] = "Pareto local search"

    def init(self, key: PRNGKeyArray, limits: Limits, n_particles: int, n_objectives: int) -> Flipped:
        return jnp.zeros(n_particles, jnp.int32)

    def ask(
        self, key: PRNGKeyArray, state: Flipped, archive: Archive, limits: Limits
    ) -> tuple[Masks, Flipped]:
        equal = (archive.objectives[:, None] == archive.objectives).all(-1) & archive.on_front
        distinct = archive.on_front & ~jnp.tril(equal, -1).any(1)
        moves = jnp.maximum(distinct.sum(), 1) * limits.n_items
        # One move is drawn from each of as many equal stretches of all the moves as there are particles.
        place = (jnp.arange(len(state)) + uniform(key, state.shape)) / len(state)
        move = (
            jnp.where(moves <= len(state), jnp.arange(len(state)), (place * moves).astype(jnp.int32)) % moves
        )
        member, item = first_true(distinct, len(distinct))[move // limits.n_items], move % limits.n_items
        return archive.masks[member] ^ (item[:, None] == jnp.arange(len(limits.allowed))), item

    def keep(self, state: Flipped) -> Flipped:
        return state

    def tell(self, state: Flipped, masks: Masks, losses: Losses) -> Flipped:
        return state
