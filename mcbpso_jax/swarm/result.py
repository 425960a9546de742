"""What every search returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class History(Sequence):
    """A search's progress, as arrays with a row for each iteration, and as a sequence of dicts.

    `history.best[:, -1]` is the curve of performance. `history[-1]` is the last iteration as a dict, with its
    number as `iteration`, and with None for a `best` that is not finite. The arrays from `run` have
    `n_iterations` rows, of which any after the last iteration repeat it.

    Attributes:
        iterations: how many were made.
        counts: (iterations, 3): the columns `evaluations`, `proposed` and `front_size`.
        best: (iterations, objectives), the lowest value of each.
    """

    iterations: Any
    counts: Any
    best: Any

    @classmethod
    def empty(cls, n_objectives: int) -> "History":
        """That of subsets which were scored without iterations."""
        return cls(0, np.zeros((0, 3), int), np.zeros((0, n_objectives)))

    @property
    def evaluations(self) -> Any:
        """The distinct subsets scored by the end of each iteration."""
        return self.counts[..., 0]

    @property
    def proposed(self) -> Any:
        """The masks proposed by then, repeats included."""
        return self.counts[..., 1]

    @property
    def front_size(self) -> Any:
        """The subsets on the front then."""
        return self.counts[..., 2]

    def __len__(self) -> int:
        return int(self.iterations)

    def __getitem__(self, index: Any) -> Any:
        row = range(len(self))[index]
        if isinstance(row, range):
            return [self[number] for number in row]
        evaluations, proposed, front_size = np.asarray(self.counts)[row].tolist()
        return {
            "iteration": row + 1,
            "evaluations": evaluations,
            "proposed": proposed,
            "front_size": front_size,
            "best": [float(value) if np.isfinite(value) else None for value in np.asarray(self.best)[row]],
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def pooled(self) -> "History":
        """A stack of independent swarms' histories as one, with their counts summed and their mean bests."""
        return History(self.iterations.max(), self.counts.sum(0), self.best.mean(0))


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Search:
    """The subsets that a search found, and its history. `masks[on_front]` is the front.

    From `run` the arrays are JAX's and have a slot for each of `archive_size` subsets, as `jit` and `vmap`
    need; an empty slot has infinite objectives. From any other search they are NumPy's and hold only the
    subsets found, shortest first. There are none if no subset had finite objectives.

    Attributes:
        masks: bool (subsets, items).
        objectives: the losses (subsets, objectives). A plain Python objective's are exactly as it gave them.
        on_front: bool (subsets,); false for an empty slot, or a subset kept only as the best of its length.
        evaluations: how many distinct subsets were scored.
        history: a `History` of the iterations.
        bests: the particles' own best masks, if the optimiser offers them.
        scored, seconds: only from a timed search, as in a comparison: the losses of every subset that had
            finite ones, in the order in which they were scored, and the time taken by each mark.
    """

    masks: Any
    objectives: Any
    on_front: Any
    evaluations: Any
    history: History
    bests: Any = None
    scored: Any = None
    seconds: Any = None
