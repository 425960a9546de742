"""Sharing a machine's GPUs among processes. Left alone, each opens every card and takes 75% of it."""

import atexit
import hashlib
import multiprocessing
import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import jax

_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
_FRACTIONS = ("XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION")
_VISIBLE = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES")
_OPENED = ("jax_cuda_visible_devices", "jax_rocm_visible_devices")


def share_memory_among_workers() -> None:
    """In a worker of joblib or multiprocessing, have JAX take a card's memory only as it needs it.

    JAX reads this as it starts. The user's own process is left alone, and so is any choice that they made.
    """
    if multiprocessing.parent_process() is not None and not any(map(os.environ.get, _FRACTIONS)):
        os.environ.setdefault(_PREALLOCATE, "false")


@contextmanager
def own_card(run: str, rank: int, total: int) -> Iterator[None]:
    """Give one card each to those of a run's processes that see the same cards. One that is alone keeps all.

    Each process locks a byte of a file on its machine, and after the block sees whose bytes are locked. So
    the block must wait for all the processes, and must not start JAX's devices.

    Args:
        run: what tells this run from others.
    """
    visible = [os.environ.get(name, "") for name in _VISIBLE]
    one_card = any(cards not in ("", "all") and "," not in cards for cards in visible)
    roll = None if one_card else _sign_in(repr((run, socket.gethostname(), visible)), rank)
    yield
    if roll is None or any(jax.config.read(name) != "all" for name in _OPENED):
        return
    if others := [other for other in range(total) if other != rank and not _lock(roll, other, shared=True)]:
        for name in _OPENED:
            jax.config.update(name, str(sum(other < rank for other in others)))


def _sign_in(group: str, rank: int) -> int | None:
    """The group's file, with this process's byte locked until it ends; None if there can be no such file."""
    if sys.platform != "win32":
        digest = hashlib.sha256(f"{os.getuid()} {group}".encode()).hexdigest()[:32]
        with suppress(OSError):
            path = Path(tempfile.gettempdir()) / f"mcbpso-cards-{digest}"
            roll = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            atexit.register(path.unlink, missing_ok=True)
            if _lock(roll, rank, shared=False):
                return roll
    return None


def _lock(file: int, byte: int, *, shared: bool) -> bool:
    """Lock a byte, unless another process has."""
    import fcntl

    try:
        fcntl.lockf(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB, 1, byte)
    except (BlockingIOError, PermissionError):
        return False
    return True
