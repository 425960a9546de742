"""NSGA-II, with the usual operators for bits, and non-dominated sorting in memory that is linear in the rows.

Deb, Pratap, Agarwal and Meyarivan (2002), "A fast and elitist multiobjective genetic algorithm: NSGA-II".
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from mcbpso_jax.swarm.archive import Archive
from mcbpso_jax.swarm.limits import Limits
from mcbpso_jax.swarm.memory import fingerprint
from mcbpso_jax.swarm.optimizers.base import Losses, Masks, Optimizer
from mcbpso_jax.swarm.optimizers.population import ScoredMasks, draw_below, nothing_scored, or_start
from mcbpso_jax.swarm.pareto import dominates
from mcbpso_jax.swarm.rng import derive, uniform

BLOCK = 256


def front_numbers(losses: Float[Array, "n objectives"]) -> Int[Array, " n"]:
    """0 for the rows that none dominates, 1 for those that only they dominate, and so on.

    In lexical order a row's dominators all come before it, so blocks of rows can be settled in turn.
    """
    n, block = len(losses), min(BLOCK, len(losses))
    order = jnp.arange(n) if n == block else jnp.lexsort(losses.T[::-1])
    rows = jnp.pad(losses[order], ((0, -n % block), (0, 0)), constant_values=jnp.inf)

    def settle(number: Array, fronts: Array) -> Array:
        own = lax.dynamic_slice_in_dim(rows, number * block, block)
        least = jnp.where(dominates(rows[:, None], own[None]), fronts[:, None] + 1, 0).max(0)
        beats = dominates(own[:, None], own[None])

        def deepen(pair: tuple[Array, Array]) -> tuple[Array, Array]:
            return pair[1], jnp.maximum(least, jnp.where(beats, pair[1][:, None] + 1, 0).max(0))

        settled = lax.while_loop(lambda pair: (pair[0] != pair[1]).any(), deepen, (least - 1, least))[1]
        return lax.dynamic_update_slice_in_dim(fronts, settled, number * block, 0)

    fronts = lax.fori_loop(0, len(rows) // block, settle, jnp.zeros(len(rows), jnp.int32))
    return jnp.zeros(n, jnp.int32).at[order].set(fronts[:n], unique_indices=True)


def crowding_by_front(losses: Float[Array, "n objectives"], fronts: Int[Array, " n"]) -> Float[Array, " n"]:
    """Each row's crowding distance among the rows of its own front, as `pareto.crowding_distance` has it."""
    n = len(fronts)

    def gaps(values: Array) -> Array:
        front, ranked, order = lax.sort((fronts, values, jnp.arange(n)), num_keys=2)
        span = (jax.ops.segment_max(values, fronts, n) - jax.ops.segment_min(values, fronts, n))[front]
        end = (jnp.diff(front, prepend=-1) != 0) | (jnp.diff(front, append=n) != 0)
        gap = jnp.where(end, jnp.inf, (jnp.roll(ranked, -1) - jnp.roll(ranked, 1)) / span)
        return jnp.zeros_like(gap).at[order].set(jnp.where(span > 0, gap, 0), unique_indices=True)

    return jax.vmap(gaps)(losses.T).sum(0)


class Population(NamedTuple):
    """The survivors, and each one's crowding distance within its front."""

    members: ScoredMasks
    crowding: Float[Array, " particles"]


def tournament(population: Population, one: Int[Array, "*n"], other: Int[Array, "*n"]) -> Int[Array, "*n"]:
    """Of each pair, the one that dominates; failing that, the less crowded."""
    a, b = population.members.losses[one], population.members.losses[other]
    roomier = population.crowding[one] >= population.crowding[other]
    return jnp.where(dominates(a, b) | (roomier & ~dominates(b, a)), one, other)


def breed(
    parents: Bool[Array, "2 pairs items"],
    swap: Bool[Array, "pairs items"],
    flip: Bool[Array, "children items"],
) -> Bool[Array, "children items"]:
    """Two children of each pair, who exchange the bits in `swap`. Then the bits in `flip` change."""
    return jnp.where(swap, parents[::-1], parents).reshape(flip.shape) ^ flip


def survive(candidates: ScoredMasks, n: int) -> Population:
    """The best `n`: whole fronts in order, and the least crowded of the next. Copies come last."""
    marks = fingerprint(candidates.masks)
    high, low, order = jax.lax.sort((marks[:, 0], marks[:, 1], jnp.arange(len(marks))), num_keys=2)
    copy = jnp.zeros(len(marks), bool).at[order[1:]].set((high[1:] == high[:-1]) & (low[1:] == low[:-1]))
    losses = jnp.where(copy[:, None], jnp.inf, candidates.losses)
    fronts = front_numbers(losses)
    crowding = crowding_by_front(losses, fronts)
    # A fingerprint settles ties as a coin would.
    best = jnp.lexsort((marks[:, 0], -crowding, fronts))[:n]
    return Population(ScoredMasks(candidates.masks[best], losses[best]), crowding[best])


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class NSGA2(Optimizer):
    """Binary tournaments, uniform crossover and bit flips; parents and children then compete by front.

    It is binary and multi-objective as published. The tournament is that of pymoo, which asks for dominance
    where the paper asks for the lower front.

    Attributes:
        crossover: the chance that a pair of parents is crossed.
        flips: the mean number of bits that mutation flips in a child.
    """

    crossover: ArrayLike = 0.9
    flips: ArrayLike = 1.0
    title: ClassVar[str] = "NSGA-II (Deb and others, 2002)"
    usual_particles: ClassVar[int] = 100

    def init(self, key: PRNGKeyArray, limits: Limits, n_particles: int, n_objectives: int) -> Population:
        return Population(nothing_scored(n_particles, limits, n_objectives), jnp.zeros(n_particles))

    def ask(
        self, key: PRNGKeyArray, state: Population, archive: Archive, limits: Limits
    ) -> tuple[Masks, Population]:
        n, bits = state.members.masks.shape
        pairs = -(-n // 2)
        parents = state.members.masks[tournament(state, *draw_below(derive(key, 1), (2, 2, pairs), n))]
        crossed = uniform(derive(key, 2), (pairs, 1)) < self.crossover
        swap = crossed & (uniform(derive(key, 3), (pairs, bits)) < 0.5)
        flip = uniform(derive(key, 4), (2 * pairs, bits)) < jnp.minimum(self.flips / limits.n_items, 0.5)
        return or_start(derive(key, 0), breed(parents, swap, flip)[:n], archive, limits), state

    def tell(self, state: Population, masks: Masks, losses: Losses) -> Population:
        both = jax.tree.map(
            lambda old, new: jnp.concatenate([old, new]), state.members, ScoredMasks(masks, losses)
        )
        return survive(both, len(masks))
