"""Glowworm swarm optimisation.

Krishnanand and Ghose (2009), "Glowworm swarm optimization for simultaneous capture of multiple local optima
of multimodal functions".
"""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from mcbpso_jax.swarm.archive import Archive
from mcbpso_jax.swarm.limits import Limits
from mcbpso_jax.swarm.optimizers.base import Losses, Masks, Optimizer
from mcbpso_jax.swarm.optimizers.motion import Transfer, draw_bits, steep
from mcbpso_jax.swarm.optimizers.population import (
    Scalarisation,
    ScoredMasks,
    distances,
    draw_scalarisation,
    nothing_scored,
    or_start,
    seen_by,
)
from mcbpso_jax.swarm.rng import derive, uniform


class Glow(NamedTuple):
    """Each worm's place in the unit cube, its luciferin, and the radius within which it heeds others."""

    place: Float[Array, "particles items"]
    luciferin: Float[Array, " particles"]
    radius: Float[Array, " particles"]


class Worms(NamedTuple):
    glow: Glow
    now: ScoredMasks
    scalarisation: Scalarisation
    started: Bool[Array, ""]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Glowworm(Optimizer):
    """Each worm steps towards a brighter one nearby, and widens or narrows what it counts as near.

        l <- (1 - ρ) l + γ J
        x <- x + s (x_j - x) / |x_j - x|, with j drawn in proportion to l_j - l
        r <- clip(r + β (n_t - neighbours), 0, the cube's diagonal)

    Binary: worms move in the unit cube from their first masks, and the transfer function draws a mask there.
    Multi-objective: J is the share of the worms it sees that it is at least as good as, by its own weights.

    Attributes:
        decay, gain, step, adaptation, neighbours, luciferin: ρ, γ, s, β, n_t and the first l.
        transfer: turns the way from a worm's last mask to its place into the chance of a 1.
    """

    decay: ArrayLike = 0.4
    gain: ArrayLike = 0.6
    step: ArrayLike = 0.03
    adaptation: ArrayLike = 0.08
    neighbours: ArrayLike = 5
    luciferin: ArrayLike = 5.0
    transfer: Transfer = field(default=steep, metadata={"static": True})
    title: ClassVar[str] = "a binary glowworm swarm (after Krishnanand and Ghose, 2009)"
    usual_particles: ClassVar[int] = 25

    def crawl(self, glow: Glow, worth: Array, draw: Array, widest: ArrayLike) -> Glow:
        """The three updates, given each worm's J and a uniform draw."""
        luciferin, seen = (1 - self.decay) * glow.luciferin + self.gain * worth, seen_by(len(worth))
        apart = distances(glow.place, seen)
        appeal = jnp.maximum(luciferin[seen] - luciferin[:, None], 0) * (apart < glow.radius[:, None])
        running = jnp.cumsum(appeal, axis=1)
        chosen = jnp.arange(len(seen)), (running > draw[:, None] * running[:, -1:]).argmax(1)
        length = jnp.where((running[:, -1] > 0) & (apart[chosen] > 0), self.step / apart[chosen], 0)
        place = glow.place + length[:, None] * (glow.place[seen[chosen]] - glow.place)
        radius = glow.radius + self.adaptation * (self.neighbours - (appeal > 0).sum(1))
        return Glow(place, luciferin, jnp.clip(radius, 0, widest))

    def init(self, key: PRNGKeyArray, limits: Limits, n_particles: int, n_objectives: int) -> Worms:
        now, each = nothing_scored(n_particles, limits, n_objectives), jnp.ones(n_particles)
        glow = Glow(jnp.zeros(now.masks.shape), each * self.luciferin, jnp.sqrt(limits.n_items) * each)
        return Worms(glow, now, draw_scalarisation(key, n_particles, n_objectives), jnp.bool_(False))

    def ask(self, key: PRNGKeyArray, state: Worms, archive: Archive, limits: Limits) -> tuple[Masks, Worms]:
        position, worth = state.now.masks, state.scalarisation.scaled_to(archive).standing(state.now.losses)
        glow = self.crawl(state.glow, worth, uniform(derive(key, 1), worth.shape), jnp.sqrt(limits.n_items))
        masks = draw_bits(derive(key, 2), self.transfer, glow.place - position, position)
        state = state._replace(glow=glow, started=archive.entries.live[0])
        return or_start(derive(key, 0), masks, archive, limits), state

    def tell(self, state: Worms, masks: Masks, losses: Losses) -> Worms:
        glow = state.glow._replace(place=jnp.where(state.started, state.glow.place, masks))
        return state._replace(glow=glow, now=ScoredMasks(masks, losses))
