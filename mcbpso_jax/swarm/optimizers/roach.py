"""Roach infestation optimisation, with hunger.

Havens, Spain, Salmon and Keller (2008), "Roach infestation optimization".
"""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from mcbpso_jax.swarm.archive import Archive
from mcbpso_jax.swarm.limits import Limits
from mcbpso_jax.swarm.optimizers.base import Losses, Masks, Optimizer
from mcbpso_jax.swarm.optimizers.motion import Motion, Transfer, draw_bits, steep, update_velocity
from mcbpso_jax.swarm.optimizers.population import (
    Scalarisation,
    ScoredMasks,
    distances,
    draw_below,
    draw_scalarisation,
    nothing_scored,
    or_start,
    seen_by,
    sparse_masks,
)
from mcbpso_jax.swarm.rng import derive, uniform

SCURRY = Motion(inertia=0.7, cognitive=1.43, social=1.43, max_speed=jnp.inf)


class Roaches(NamedTuple):
    """`best` is the darkest place that each roach has been to, and `heard` the one that it last agreed on."""

    position: Bool[Array, "particles items"]
    velocity: Float[Array, "particles items"]
    best: ScoredMasks
    heard: Bool[Array, "particles items"]
    hunger: Int[Array, " particles"]
    scalarisation: Scalarisation


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Roach(Optimizer):
    """Roaches seek the dark, tell those nearby where it is, and leave for a random place when hungry.

        v <- C0 v + Cmax r1 (best - x) + Cmax r2 (heard - x)

    Binary: the transfer function takes v to bits. Two roaches are near if closer than the median pair.
    Multi-objective: a roach judges darkness by its own scalarisation weights.

    Attributes:
        motion: C0 is its inertia, and Cmax its two pulls.
        sociability: the chance of hearing from a near roach, with one, two, and three or more of them.
        hunger: the rounds between meals.
        transfer: turns v into the chance of a 1.
    """

    motion: Motion = SCURRY
    sociability: tuple[ArrayLike, ...] = (0.49, 0.63, 0.65)
    hunger: ArrayLike = 100
    transfer: Transfer = field(default=steep, metadata={"static": True})
    title: ClassVar[str] = "binary roach infestation optimisation (after Havens and others, 2008)"
    usual_particles: ClassVar[int] = 20

    def socialise(self, state: Roaches, draws: Float[Array, "particles seen"]) -> Masks:
        """What each roach has heard: the darkest of its own best and those of the roaches that it met."""
        seen, scalarisation = seen_by(len(draws)), state.scalarisation
        apart = distances(state.position, seen)
        near = apart < jnp.median(apart)
        chance = jnp.array([0, *self.sociability])[jnp.minimum(near.sum(1), len(self.sociability))]
        met = near & (draws < chance[:, None])
        told = jnp.where(met, scalarisation.scalarise(state.best.losses[seen]), jnp.inf)
        rows, darker = jnp.arange(len(seen)), told.min(1) < scalarisation.scalarise(state.best.losses)
        darkest = state.best.masks[jnp.where(darker, seen[rows, told.argmin(1)], rows)]
        return jnp.where((met.any(1) | ~state.heard.any(1))[:, None], darkest, state.heard)

    def init(self, key: PRNGKeyArray, limits: Limits, n_particles: int, n_objectives: int) -> Roaches:
        best = nothing_scored(n_particles, limits, n_objectives)
        hunger = draw_below(derive(key, 0), (n_particles,), jnp.asarray(self.hunger))
        scalarisation = draw_scalarisation(derive(key, 1), n_particles, n_objectives)
        return Roaches(best.masks, jnp.zeros(best.masks.shape), best, best.masks, hunger, scalarisation)

    def ask(
        self, key: PRNGKeyArray, state: Roaches, archive: Archive, limits: Limits
    ) -> tuple[Masks, Roaches]:
        state, position = state._replace(scalarisation=state.scalarisation.scaled_to(archive)), state.position
        heard = self.socialise(state, uniform(derive(key, 1), seen_by(len(position)).shape))
        r1, r2 = (uniform(derive(key, number), position.shape) for number in (2, 3))
        velocity = update_velocity(state.velocity, position, state.best.masks, heard, r1, r2, self.motion)
        hungry, food = state.hunger >= self.hunger, sparse_masks(derive(key, 4), len(position), limits)
        masks = jnp.where(hungry[:, None], food, draw_bits(derive(key, 5), self.transfer, velocity, position))
        state = state._replace(velocity=velocity, heard=heard, hunger=jnp.where(hungry, 0, state.hunger + 1))
        return or_start(derive(key, 0), masks, archive, limits), state

    def tell(self, state: Roaches, masks: Masks, losses: Losses) -> Roaches:
        darker = state.scalarisation.scalarise(losses) < state.scalarisation.scalarise(state.best.losses)
        return state._replace(position=masks, best=state.best.replaced(darker, ScoredMasks(masks, losses)))
