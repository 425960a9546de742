"""Whether masks are within the limits, and bringing any mask within them, on the device."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from mcbpso_jax.hardware.shaping import on_accelerator
from mcbpso_jax.swarm.limits import BUDGET_UNITS, Limits
from mcbpso_jax.swarm.rng import derive, uniform

# Bits that a CPU repairs at once, so that its passes over them stay in cache.
CPU_CHUNK_BITS = 2**16


def within(masks: Bool[Array, "*batch items"], limits: Limits) -> Bool[Array, "*batch"]:
    """Whether each of the masks (..., items) is within the limits.

    Such a mask holds an item, every required one, its gates and each quota, and is short and cheap enough.
    """
    legal = masks.any(-1) & jnp.where(masks, limits.allowed, ~limits.required).all(-1)
    legal &= jnp.where(masks, limits.questions, 0).sum(-1) <= limits.max_items
    if len(limits.gate):
        legal &= (masks[..., limits.gate] | ~masks[..., limits.follower]).all(-1)
    if limits.quotas is not None:
        legal &= (limits.quotas.spare(masks) >= 0).all(-1)
    paid = jnp.where(masks, limits.cost, 0)
    if len(limits.group_cost) > 1:
        paid = jnp.concatenate([paid, jnp.where(groups_opened(masks, limits), limits.group_cost, 0)], -1)
    return legal & _affordable(paid, limits)


def groups_opened(masks: Bool[Array, "*batch items"], limits: Limits) -> Bool[Array, "*batch groups"]:
    """The groups whose set-up each mask pays for."""
    return (masks[..., None, :] & (limits.group == jnp.arange(len(limits.group_cost))[:, None])).any(-1)


def _affordable(paid: Int[Array, "*batch costs"], limits: Limits) -> Bool[Array, "*batch"]:
    # The integer sum is exact but can wrap round; the rough one rules that out.
    return (paid.sum(-1) <= limits.budget) & (paid.sum(-1, dtype=jnp.float32) < 2.0 * BUDGET_UNITS)


@jax.jit
def repair(
    key: PRNGKeyArray,
    masks: Bool[Array, "*batch items"],
    limits: Limits,
    keep: Int[Array, "*batch"] | None = None,
) -> Bool[Array, "*batch items"]:
    """Bring masks within the limits, and leave those that meet them as they are.

    It adds required items, gates and what quotas lack, then drops items at random. An empty mask gains one.

    Args:
        key: decides which items go.
        masks: (..., items).
        limits: from `make_limits`.
        keep: for each mask, an item that is the last to be dropped.
    """
    flat = masks.reshape(-1, masks.shape[-1]).astype(bool)
    n, n_items = flat.shape
    kept = jnp.full(n, n_items) if keep is None else keep.ravel()

    @jax.vmap
    def mend(number: Array, mask: Array, kept: Array) -> Array:
        order = uniform(derive(key, number), (n_items,))
        return trim(mask, jnp.where(jnp.arange(n_items) == kept, 0, order), limits)

    size = max(CPU_CHUNK_BITS // n_items, 1)
    if on_accelerator() or n <= size:
        return mend(jnp.arange(n), flat, kept).reshape(masks.shape)

    def mend_chunk(chunk: Array, flat: Array) -> Array:
        # The last chunk overlaps the one before it, whose masks are legal by then and stay as they are.
        at = jnp.minimum(chunk * size, n - size)
        part = (lax.dynamic_slice_in_dim(array, at, size) for array in (flat, kept))
        return lax.dynamic_update_slice_in_dim(flat, mend(at + jnp.arange(size), *part), at, 0)

    return lax.fori_loop(0, -(-n // size), mend_chunk, flat).reshape(masks.shape)


def _first(
    chosen: Bool[Array, " items"], order: Float[Array, " items"], limits: Limits
) -> Bool[Array, " items"]:
    """Items that are legal by themselves, beside the required ones; as far as may be, of those `chosen`."""
    if limits.quotas is None:
        # Any one allowed item fits, so putting one first makes sure that the result is not empty.
        pool = jnp.where(chosen.any(), chosen, limits.allowed & ~limits.required.any())
        return pool & (jnp.arange(len(chosen)) == jnp.argmin(jnp.where(pool, order, 2.0)))
    turn = jnp.select([limits.required, chosen, limits.allowed], [0, 1, 2], 3)
    first = limits.quotas.first(turn + order / 2) | limits.required
    first = first.at[limits.gate].max(first[limits.follower])
    return jnp.where(within(first, limits), first, limits.quotas.fallback)


def trim(mask: Bool[Array, " items"], order: Float[Array, " items"], limits: Limits) -> Bool[Array, " items"]:
    """Keep the longest run of a mask's items, taken by rising `order` in [0, 1), that meets the limits.

    A gate, or a group's set-up cost, enters with the first item that needs it. Length and cost then only
    grow along the run, so its end is found by bisection in a fixed number of passes and without a sort.
    `order` is read to a few more binary places than the items need; items that tie go or stay together.
    """
    n = len(mask)
    bits = n.bit_length() + 2
    never = 2**bits
    chosen = mask & limits.allowed & ~limits.required
    rank = jnp.where(chosen, 1 + (order * (never - 1)).astype(jnp.int32), never)
    rank = jnp.where(_first(chosen, order, limits) | limits.required, 0, rank)
    rank = rank.at[limits.gate].min(rank[limits.follower])

    entry, cost = rank, jnp.asarray(limits.cost)
    if len(limits.group_cost) > 1:
        opened = jnp.full(len(limits.group_cost), never).at[limits.group].min(rank)
        entry, cost = jnp.concatenate([rank, opened]), jnp.concatenate([cost, limits.group_cost])

    def extend(step: Int[Array, ""], end: Int[Array, ""]) -> Int[Array, ""]:
        further = end + (never >> (step + 1))
        length = jnp.where(rank <= further, limits.questions, 0).sum()
        affordable = _affordable(jnp.where(entry <= further, cost, 0), limits)
        return jnp.where((length <= limits.max_items) & affordable, further, end)

    return rank <= lax.fori_loop(0, bits, extend, jnp.int32(0))
