"""Arrays shared among devices and processes, and the ways in which processes can go wrong unnoticed."""

import hashlib
import os
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from mcbpso_jax.errors import InputError
from mcbpso_jax.hardware.cards import share_memory_among_workers

_forked_after_start = False


def _note_fork() -> None:
    """In a forked child, learn whether JAX had started: from then on it refuses to change its devices."""
    global _forked_after_start
    count = jax.config.jax_num_cpu_devices
    try:
        jax.config.update("jax_num_cpu_devices", count + 1)
    except RuntimeError:
        _forked_after_start = True
    else:
        jax.config.update("jax_num_cpu_devices", count)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def ready_process() -> None:
    """Call this before anything that may start JAX.

    It stops a process that was forked after JAX had started, which has lost JAX's threads and would hang.
    """
    share_memory_among_workers()
    if _forked_after_start:
        raise InputError(
            "This process was forked after JAX had started, and JAX cannot run in it. Use joblib's default "
            "backend (loky), or multiprocessing's start method 'spawn'."
        )


def replicate[T](data: T, mesh: Mesh | None) -> T:
    """A copy of a pytree of arrays on every device of the mesh; without one, on the default device."""
    ready_process()
    if mesh is None:
        with jax.enable_x64(False):
            return jax.device_put(data)
    everywhere = NamedSharding(mesh, PartitionSpec())

    def place(array: Any) -> jax.Array:
        if isinstance(array, jax.Array) and array.sharding == everywhere:
            return array
        if not mesh.is_multi_process:
            return jax.device_put(array, everywhere)
        return jax.make_array_from_process_local_data(everywhere, np.asarray(array))

    with jax.enable_x64(False):
        return jax.tree.map(place, data)


def check_agreement(data: Any, mesh: Mesh | None, what: str) -> None:
    """Stop every process unless all hold the same arrays. JAX takes that on trust, and mixes scores up."""
    if mesh is None or not mesh.is_multi_process:
        return
    from jax.experimental.multihost_utils import process_allgather

    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(data):
        digest.update(np.asarray(leaf).tobytes())
    digests = process_allgather(np.frombuffer(digest.digest(), np.uint8))
    if (differs := (digests != digests[0]).any(axis=1)).any():
        raise InputError(
            f"Processes 0 and {differs.argmax()} hold different {what}. Every process needs the same data, "
            "options and kind of device, and --resume needs a folder that they all share."
        )
