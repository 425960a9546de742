"""The binary grey wolf optimiser.

The second variant (bGWO2) of Emary, Zawbaa and Hassanien (2016), "Binary grey wolf optimization approaches
for feature selection".
"""

from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from mcbpso_jax.swarm.archive import Archive
from mcbpso_jax.swarm.limits import Limits
from mcbpso_jax.swarm.optimizers.base import Losses, Masks, Optimizer
from mcbpso_jax.swarm.optimizers.motion import Transfer, draw_bits, steep
from mcbpso_jax.swarm.optimizers.population import Scalarisation, draw_scalarisation, or_start
from mcbpso_jax.swarm.rng import derive, uniform

LEADERS = 3


class Pack(NamedTuple):
    position: Bool[Array, "particles items"]
    scalarisation: Scalarisation
    rounds: Int[Array, ""]


def encircle(
    position: Bool[Array, "*shape"],
    leaders: Bool[Array, " leaders *shape"],
    a: ArrayLike,
    r1: Float[Array, " leaders *shape"],
    r2: Float[Array, " leaders *shape"],
) -> Float[Array, "*shape"]:
    """The mean over the leaders of leader - A |C leader - x|, with A = 2 a r1 - a and C = 2 r2."""
    return (leaders - (2 * r1 - 1) * a * jnp.abs(2 * r2 * leaders - position)).mean(0)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Wolf(Optimizer):
    """Each wolf closes in on three leaders, in a circle that shrinks as `a` falls from 2 to 0.

        x <- the mean over the leaders of leader - a (2 r1 - 1) |2 r2 leader - x|

    Binary: as in the source, a bit is 1 with probability sigmoid(10 (x - 1/2)) of where the wolf lands.
    Multi-objective: a wolf's alpha, beta and delta are the archive's three best members by its own weights.

    Attributes:
        rounds: over which `a` falls. The driver sets it to the length of the search.
        transfer: turns the step into the chance of a 1.
    """

    rounds: ArrayLike = 70.0
    transfer: Transfer = field(default=steep, metadata={"static": True})
    title: ClassVar[str] = "the binary grey wolf optimiser (Emary and others, 2016)"
    usual_particles: ClassVar[int] = 8

    def lasting(self, rounds: int) -> "Wolf":
        return replace(self, rounds=float(rounds))

    def init(self, key: PRNGKeyArray, limits: Limits, n_particles: int, n_objectives: int) -> Pack:
        nowhere = jnp.zeros((n_particles, len(limits.allowed)), bool)
        return Pack(nowhere, draw_scalarisation(key, n_particles, n_objectives), jnp.int32(0))

    def ask(self, key: PRNGKeyArray, state: Pack, archive: Archive, limits: Limits) -> tuple[Masks, Pack]:
        leaders = archive.masks[state.scalarisation.scaled_to(archive).best_slots(archive, LEADERS).T]
        a = 2 * jnp.maximum(1 - state.rounds / self.rounds, 0)
        r1, r2 = (uniform(derive(key, number), leaders.shape) for number in (1, 2))
        step = encircle(state.position, leaders, a, r1, r2) - state.position
        masks = draw_bits(derive(key, 3), self.transfer, step, state.position)
        return or_start(derive(key, 0), masks, archive, limits), state

    def tell(self, state: Pack, masks: Masks, losses: Losses) -> Pack:
        return state._replace(position=masks, rounds=state.rounds + 1)
