"""One writer at a time for a result's folder. Readers take no lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import jax
from filelock import FileLock, Timeout

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.devices import is_first_process
from mcbpso_jax.safe_write import remove_drafts

LOCK = ".mcbpso.lock"


def is_writer() -> bool:
    """Whether this process writes files. Of a run's several processes only the first does."""
    return not jax.distributed.is_initialized() or is_first_process()


def _lock(directory: Path) -> FileLock:
    return FileLock(directory.resolve() / LOCK, is_singleton=True)


def is_held(directory: Path) -> bool:
    """Whether this thread is inside `locked` for the folder."""
    return _lock(directory).is_locked


@contextmanager
def locked(
    directory: Path, *, wait: bool = True, on_wait: Callable[[], None] | None = None
) -> Iterator[None]:
    """Hold the folder, which is made if need be, against other processes and threads. Blocks may nest.

    The lock is the operating system's, so it ends with the process however that ends.
    """
    if not is_writer():
        yield
        return
    directory.mkdir(parents=True, exist_ok=True)
    lock = _lock(directory)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise InputError(
                f"Another command is writing in {directory}. Let it finish, or choose another folder."
            ) from None
        if on_wait is not None:
            on_wait()
        held = lock.acquire()
    with held:
        if lock.lock_counter == 1:
            remove_drafts(directory)
        yield
