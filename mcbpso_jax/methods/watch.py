"""Following a study's searches as they run: progress for the user, and checkpoints."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from mcbpso_jax.errors import InputError
from mcbpso_jax.swarm import SearchStatus
from mcbpso_jax.swarm.jobs import Job

# Told the stage in words, and the share of the study that is done.
Progress = Callable[[str, float], None]


class Snapshots(Protocol):
    """Where each swarm's state is kept, by its number."""

    def load(self, search: int) -> Any:
        """The snapshot from which to resume, or None."""

    def offer(self, search: int, step: SearchStatus) -> None:
        """Keep a step's snapshot, if one is due."""


class Watch:
    """Numbers the swarms of a study in the order in which they come, and keeps how far each has got."""

    def __init__(
        self, folds: int, progress: Progress | None, checkpoint: Snapshots | None, outer: bool
    ) -> None:
        if progress is not None and not callable(progress):
            raise InputError("progress must be a function of the stage and the share done, such as print.")
        self._folds, self._progress, self._checkpoint = folds, progress, checkpoint
        self._kind = "Outer fold" if outer else "For the cut-off: fold"
        self._searches, self._stage = 0, ""
        self._done: list[float] = []

    def follow(self, searches: Sequence[Sequence[Job]]) -> list[list[Job]]:
        """The next searches, each swarm with its snapshot if there is one, and reporting here."""
        first, last = self._searches + 1, self._searches + len(searches)
        self._searches, self._stage = last, _stage(first, last, self._folds, self._kind)
        followed = []
        for search in searches:
            jobs = []
            for job in search:
                number = len(self._done)
                resume = None if self._checkpoint is None else self._checkpoint.load(number)
                jobs.append(replace(job, resume=resume, on_step=partial(self._step, number)))
                self._done.append(0.0)
            followed.append(jobs)
        self._report()
        return followed

    def _step(self, number: int, step: SearchStatus) -> None:
        if self._checkpoint is not None:
            self._checkpoint.offer(number, step)
        self._done[number] = 1.0 if step.done else step.iteration / step.total
        self._report()

    def _report(self) -> None:
        if self._progress is not None:
            swarms_each = len(self._done) / self._searches
            self._progress(self._stage, sum(self._done) / swarms_each / (self._folds + 1))


def _stage(first: int, last: int, folds: int, kind: str) -> str:
    if first < last:
        return f"Searches {first} to {last} of {folds + 1}, as one batch"
    return f"{kind} {first} of {folds}" if first <= folds else "Final search"
