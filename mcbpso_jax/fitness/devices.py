"""Which devices score subsets, on one machine or several."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from mcbpso_jax.errors import InputError
from mcbpso_jax.hardware.launch import start_distributed as start_distributed
from mcbpso_jax.hardware.processes import ready_process

AXIS = "subsets"

_count: ContextVar[int | None] = ContextVar("devices", default=None)


@contextmanager
def use_devices(count: int | None) -> Iterator[None]:
    """Score subsets on `count` devices of each process inside this block. None, the default, means all."""
    ready_process()
    found = jax.local_device_count()
    if count is not None and not 1 <= count <= found:
        raise InputError(f"Cannot use {count} devices: JAX finds {found} ({jax.default_backend()}).")
    token = _count.set(count)
    try:
        yield
    finally:
        _count.reset(token)


def devices() -> list[Any]:
    """The devices in use, over all processes."""
    return [d for p in range(jax.process_count()) for d in jax.local_devices(p)[: _count.get()]]


def mesh() -> Mesh | None:
    """The devices in use, along one axis over which subsets are dealt; None if there is one."""
    used = devices()
    return Mesh(np.array(used), (AXIS,)) if len(used) > 1 else None


def describe() -> str:
    """The devices in use, such as "cpu x2" or "NVIDIA H100 x8 in 2 processes"."""
    used = devices()
    processes = f" in {jax.process_count()} processes" if jax.process_count() > 1 else ""
    return f"{used[0].device_kind} x{len(used)}{processes}"


def is_first_process() -> bool:
    """Whether this is the process that prints and writes. All processes compute the same result."""
    return jax.process_index() == 0
