"""The firefly algorithm of Yang (2009), "Firefly algorithms for multimodal optimization"."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, PRNGKeyArray

from mcbpso_jax.swarm.archive import Archive
from mcbpso_jax.swarm.limits import Limits
from mcbpso_jax.swarm.optimizers.base import Losses, Masks, Optimizer
from mcbpso_jax.swarm.optimizers.motion import Transfer, draw_bits, steep
from mcbpso_jax.swarm.optimizers.population import (
    Scalarisation,
    ScoredMasks,
    draw_scalarisation,
    nothing_scored,
    or_start,
    seen_by,
)
from mcbpso_jax.swarm.rng import derive, uniform


class Fireflies(NamedTuple):
    now: ScoredMasks
    scalarisation: Scalarisation
    rounds: Int[Array, ""]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Firefly(Optimizer):
    """Each firefly moves towards every brighter one in turn, the more the nearer it is.

        x <- x + β0 exp(-γ r²) (x_j - x) + α (u - 1/2)

    Binary: the moves are made in the unit cube, and the transfer function takes their sum to bits. The random
    term is added once a round, so the brightest firefly moves by it alone.
    Multi-objective: a firefly judges brightness by its own scalarisation weights.

    Attributes:
        attraction, absorption, noise: β0, γ and α.
        cooling: multiplies α in each round.
        transfer: turns the round's step into the chance of a 1.
    """

    attraction: ArrayLike = 1.0
    absorption: ArrayLike = 0.01
    noise: ArrayLike = 1.0
    cooling: ArrayLike = 0.97
    transfer: Transfer = field(default=steep, metadata={"static": True})
    title: ClassVar[str] = "a binary firefly algorithm (after Yang, 2009)"
    usual_particles: ClassVar[int] = 20

    def approach(self, place: Float[Array, "*n items"], other: Array) -> Float[Array, "*n items"]:
        """A place after its attraction to a brighter one."""
        squared = jnp.sum((other - place) ** 2, axis=-1, keepdims=True)
        return place + self.attraction * jnp.exp(-squared * self.absorption) * (other - place)

    def init(self, key: PRNGKeyArray, limits: Limits, n_particles: int, n_objectives: int) -> Fireflies:
        now = nothing_scored(n_particles, limits, n_objectives)
        return Fireflies(now, draw_scalarisation(key, n_particles, n_objectives), jnp.int32(0))

    def ask(
        self, key: PRNGKeyArray, state: Fireflies, archive: Archive, limits: Limits
    ) -> tuple[Masks, Fireflies]:
        (position, losses), scalarisation = state.now, state.scalarisation.scaled_to(archive)
        seen = seen_by(len(position))
        brighter = scalarisation.scalarise(losses[seen]) < scalarisation.scalarise(losses)[:, None]

        def visit(turn: Array, place: Array) -> Array:
            return jnp.where(brighter[:, turn, None], self.approach(place, position[seen[:, turn]]), place)

        place = jax.lax.fori_loop(0, seen.shape[1], visit, position.astype(jnp.float32))
        noise = self.noise * jnp.power(self.cooling, state.rounds)
        step = place - position + noise * (uniform(derive(key, 1), place.shape) - 0.5)
        masks = draw_bits(derive(key, 2), self.transfer, step, position)
        return or_start(derive(key, 0), masks, archive, limits), state

    def tell(self, state: Fireflies, masks: Masks, losses: Losses) -> Fireflies:
        return state._replace(now=ScoredMasks(masks, losses), rounds=state.rounds + 1)
