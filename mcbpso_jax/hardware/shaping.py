"""One function in two shapes: for a CPU, and for an accelerator.

A CPU core wants one subset at a time, in cache, with loops that stop early. An accelerator wants everything
at once, in loops of known length, since each trip of any other loop makes it wait for the host. Code asks
`on_accelerator()` while it is traced, or uses the loops here, which ask for it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import custom_vmap, sequential_vmap
from jaxtyping import Array, ArrayLike, Bool, Int

# `with shaped_for("cpu")` or `with shaped_for("accelerator")` settles the shape, whatever the device. It is
# part of the key of JAX's caches, so a function traced in one shape is never reused for the other.
shaped_for = jax.make_user_context(None)
# How many copies of the code being traced `each` runs at once.
side_by_side = jax.make_user_context(1)


def on_accelerator() -> bool:
    """Whether the code being traced is to be shaped for a GPU or TPU."""
    return jax.default_backend() != "cpu" if shaped_for.value is None else shaped_for.value == "accelerator"


def in_either_shape(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)` inside someone else's trace, whose platform is known only when it is compiled.

    Both shapes are traced, and the compiler keeps one. Under `vmap` the CPU's runs once for each element,
    since a batched branch would run every arm, and a batched loop would run until the slowest ends.
    """

    def shaped(shape: str, *arguments: Any) -> Any:
        with shaped_for(shape):
            return function(*arguments)

    def in_turn(*arguments: Any) -> Any:
        # Whatever the function closes over becomes an argument, since that too may be mapped over.
        traced, result = jax.make_jaxpr(partial(shaped, "cpu"), return_shape=True)(*arguments)
        run = sequential_vmap(lambda closed, leaves: jax.core.eval_jaxpr(traced.jaxpr, closed, *leaves))
        return jax.tree.unflatten(jax.tree.structure(result), run(traced.consts, jax.tree.leaves(arguments)))

    if shaped_for.value is not None:
        return function(*arguments)
    return lax.platform_dependent(*arguments, cpu=in_turn, default=partial(shaped, "accelerator"))


def each(function: Callable[[Any], Any], blocks: Any) -> Any:
    """`function` of each block along the first axis: in turn on a CPU, and all at once on an accelerator."""
    count = len(jax.tree.leaves(blocks)[0])
    if count == 1:
        result = function(jax.tree.map(lambda leaf: leaf[0], blocks))
        return jax.tree.map(lambda leaf: leaf[None], result)
    if not on_accelerator():
        return lax.map(function, blocks)
    with side_by_side(side_by_side.value * count):
        return jax.vmap(function)(blocks)


@custom_vmap
def batch_max(value: Array) -> Array:
    """The value itself; under `vmap`, its greatest over every mapped axis, which is then not mapped.

    A branch on a mapped value runs every arm. A branch on this runs one.
    """
    return value


@batch_max.def_vmap
def _over_the_batch(size: int, mapped: list[bool], value: Array) -> tuple[Array, bool]:
    return batch_max(value.max(0) if mapped[0] else value), False


def first_true(flags: Bool[Array, " n"], size: int) -> Int[Array, " size"]:
    """The places of the first `size` flags that are set, and then `n`. It needs no sort and no loop."""
    n = len(flags)
    rank = jnp.where(flags, jnp.cumsum(flags, dtype=jnp.int32) - 1, size)
    return jnp.full(size, n, jnp.int32).at[rank].set(jnp.arange(n, dtype=jnp.int32), mode="drop")


def repeat[State](
    unfinished: Callable[[State], ArrayLike], step: Callable[[State], State], state: State, trips: int
) -> State:
    """Take steps while `unfinished`. An accelerator makes exactly `trips` trips, some of them idle."""
    if not on_accelerator():
        return lax.while_loop(unfinished, step, state)

    def trip(_: Array, state: State) -> State:
        return jax.tree.map(partial(jnp.where, unfinished(state)), step(state), state)

    return lax.fori_loop(0, trips, trip, state)
