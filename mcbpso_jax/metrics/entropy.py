"""Redundancy: the items' entropies less their joint entropy, from histograms counted on the device.

A joint code overflows any integer after a few dozen items, so a row's answers are hashed instead, to two
32-bit sums of random multiples of its codes. With codes below L, two different rows share both sums with
probability at most (L / 2³²)²: 10⁻¹⁷ for ten levels. Rows are then counted in a hash table, in time linear
in their number and with integer counts, which are the same on every device.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

from mcbpso_jax.hardware.shaping import on_accelerator


def multipliers(n_items: int) -> UInt32[np.ndarray, "items 2"]:
    """The hash's two random multipliers for each item, the same on every call."""
    return np.random.default_rng(0).integers(2**32, size=(n_items, 2), dtype=np.uint32)


def first_equal_row(keys: UInt32[Array, "2 rows"], real: Bool[Array, " rows"]) -> Int[Array, " rows"]:
    """For each real row the first row with the same keys; for the others, the number of rows.

    In each round the rows still waiting claim a slot chosen by their keys. The first row to claim a slot
    labels all that equal it, and the rest try again with other slots. Three rounds are usually enough.
    """
    rows = len(real)
    bits = (4 * rows - 1).bit_length()
    index = jnp.arange(rows, dtype=jnp.int32)

    def claim(state: tuple[Array, Array]) -> tuple[Array, Array]:
        label, salt = state
        waiting = real & (label == rows)
        mixed = (keys[0] ^ salt) * np.uint32(0x85EBCA6B)
        slot = ((mixed ^ (mixed >> 15) ^ keys[1]) * np.uint32(0xC2B2AE35)) >> (32 - bits)
        table = jnp.full(2**bits, rows, jnp.int32)
        table = table.at[slot].min(jnp.where(waiting, index, rows), mode="promise_in_bounds")
        first = table.at[slot].get(mode="promise_in_bounds")
        same = jnp.all(keys.at[:, first].get(mode="clip") == keys, axis=0)
        return jnp.where(waiting & same, first, label), salt + np.uint32(0x9E3779B9)

    start = jnp.full(rows, rows, jnp.int32), jnp.uint32(0)
    return lax.while_loop(lambda state: jnp.any(real & (state[0] == rows)), claim, start)[0]


def entropy(labels: Int[Array, " rows"]) -> Float[Array, ""]:
    """-Σ p log₂ p over the histogram of the labels that `first_equal_row` gives."""
    counts = jnp.zeros(len(labels), jnp.int32).at[labels].add(1, mode="drop")
    share = counts / counts.sum()
    return -jnp.sum(share * jnp.log2(jnp.where(counts > 0, share, 1)))


def key_entropy(keys: UInt32[Array, "2 rows"], real: Bool[Array, " rows"]) -> Float[Array, ""]:
    """The entropy of the real rows' keys. An accelerator sorts them, and so needs no open-ended loop."""
    if not on_accelerator():
        return entropy(first_equal_row(keys, real))
    # Padding gets the last key of all, and so sorts after the real rows.
    first, second = lax.sort(tuple(jnp.where(real, keys, np.uint32(2**32 - 1))), num_keys=2, is_stable=False)
    place, rows = jnp.arange(len(real)), real.sum()
    starts = (place == 0) | (first != jnp.roll(first, 1)) | (second != jnp.roll(second, 1))
    share = (place + 1 - lax.cummax(jnp.where(starts, place, 0))) / rows
    ends = (jnp.roll(starts, -1) | (place == rows - 1)) & (place < rows)
    return -jnp.sum(jnp.where(ends, share * jnp.log2(share), 0))


@jax.jit
def _redundancy(codes: Int[Array, "rows items"], masks: Bool[Array, "subsets items"]) -> Array:
    real = jnp.ones(len(codes), bool)
    labels = lax.map(
        lambda item: first_equal_row(jnp.stack([item, item * 0]), real), codes.T.astype("uint32")
    )
    alone = lax.map(entropy, labels)
    factors = jnp.asarray(multipliers(len(labels)))

    def one(mask: Array) -> Array:
        keys = (factors.T * mask) @ labels.astype("uint32")
        bits = jnp.sum(alone * mask) - key_entropy(keys, real)
        return jnp.where(mask.sum() > 1, jnp.maximum(bits, 0), 0)

    return lax.map(one, masks)


def redundancy(codes: ArrayLike, masks: ArrayLike) -> Float[Array, " subsets"]:
    """How much each subset's items repeat each other: Σ H(item) - H(all chosen items), in bits.

    One item has 0. The joint entropy cannot exceed log₂(rows), so on a small table the measure grows with
    the number of items whatever they hold.

    Args:
        codes: each row's answer to each item as an integer, (rows, items).
        masks: bool (subsets, items).
    """
    return _redundancy(jnp.asarray(codes), jnp.asarray(masks, bool))
