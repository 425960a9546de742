"""The folds and SMOTE's random numbers: drawn once per search, shared by all subsets, and padded."""

from typing import Any, NamedTuple

import numpy as np

from mcbpso_jax.fitness.chunks import padded
from mcbpso_jax.fitness.folds import inner_folds
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.learners.neighbours import NEIGHBOURS
from mcbpso_jax.learners.smote import SMOTE_NEIGHBOURS, sample_sizes
from mcbpso_jax.learners.svm import dual_steps

# Up to this many training rows, counted after SMOTE, kernels and neighbours are exact. Above it the kernel is
# spanned by LANDMARKS random rows, and neighbours come from EXACT_ROWS random rows.
EXACT_ROWS = 512
LANDMARKS = 64
# That machine is fitted to at most this many random rows, 500 for each coefficient, which stay in cache.
SVM_ROWS = 2**15
# SMOTE looks for neighbours among at most this many random rows of the rarer class.
SMOTE_POOL = 128
# Long arrays are worked on in blocks of this many rows, which stay in a core's cache.
BLOCK = 128
# The Super Learner compares all pairs up to this many; above it, pairs within blocks of PAIR_BLOCK rare rows.
ALL_PAIRS = 2**16
PAIR_BLOCK = 16


class TrainingSet(NamedTuple):
    """One training set, shuffled. Row i is `source` moved by `gap` toward a neighbour. Padding has weight 0.

    Attributes:
        source, gap, y, weights: (rows,).
        partner: (rows,): the neighbour, as rank × (size of `rare`) + the source's place in `rare`.
        rare: (blocks, block): the table's rows of the rarer class, then -1. None without SMOTE.
        k, steps: the number of neighbours that vote, and of the exact SVM solver's steps.
    """

    source: Any
    gap: Any
    y: Any
    weights: Any
    partner: Any
    rare: Any
    k: Any
    steps: Any


class Draw(NamedTuple):
    """A training set before padding: its real rows, and each synthetic row's three random numbers."""

    rare: np.ndarray
    common: np.ndarray
    place: np.ndarray
    rank: np.ndarray
    gap: np.ndarray
    order: np.ndarray


class FoldPlan(NamedTuple):
    """Each row's fold, each fold's training set, and the training set of the final model."""

    folds: np.ndarray
    draws: list[Draw]
    final: Draw


def _draw(y: np.ndarray, rows: np.ndarray, rare_class: bool, smote: bool, rng: np.random.Generator) -> Draw:
    rows = rng.permutation(rows)
    rare, common = rows[y[rows] == rare_class], rows[y[rows] != rare_class]
    added, kept = sample_sizes(len(rare), len(common)) if smote else (0, len(common))
    rank = rng.integers(max(1, min(SMOTE_NEIGHBOURS, len(rare) - 1)), size=added)
    order = rng.permutation(len(rare) + kept + added)
    return Draw(rare, common[:kept], np.arange(added) % len(rare), rank, rng.random(added), order)


def plan_folds(problem: Problem, n_folds: int, smote: bool, seed: int) -> FoldPlan:
    """Draw the folds and samples. There are fewer folds if the rarer outcome cannot fill them."""
    y, folds = problem.y, inner_folds(problem.y, problem.groups, n_folds, seed)
    rng, rare_class = np.random.default_rng([seed, 1]), bool(y.mean() <= 0.5)
    draws = [
        _draw(y, np.flatnonzero(folds != fold), rare_class, smote, rng) for fold in range(folds.max() + 1)
    ]
    return FoldPlan(folds, draws, _draw(y, np.arange(len(y)), rare_class, smote, rng))


def fill(values: np.ndarray, size: int, blank: int = 0) -> np.ndarray:
    """A vector padded to `size`, in 32 bits or fewer."""
    dtype = {"f": np.float32, "b": bool}.get(values.dtype.kind, np.int32)
    return np.concatenate([values, np.full(size - len(values), blank)]).astype(dtype)


def blocks(rows: int) -> tuple[int, int]:
    """The padded shape (blocks, block) that holds this many rows."""
    return (1, padded(rows)) if rows <= BLOCK else (-(-padded(rows) // BLOCK), BLOCK)


def pad_sample(problem: Problem, draw: Draw, rows: int, rare: int | None) -> TrainingSet:
    """A draw as arrays with room for `rows` training rows, and `rare` rare ones if there is SMOTE."""
    real = np.concatenate([draw.rare, draw.common])
    source = np.concatenate([real, draw.rare[draw.place]])[draw.order]
    shape = blocks(rare or 0)
    room, size = shape[0] * shape[1], (-(-rows // 16) * 16 if rows <= EXACT_ROWS else padded(rows))

    def of_synthetic(values: np.ndarray) -> np.ndarray:
        return fill(np.pad(values, (len(real), 0))[draw.order], size)

    return TrainingSet(
        source=fill(source, size),
        gap=of_synthetic(draw.gap),
        y=fill(problem.y[source], size),
        weights=fill(np.ones(len(source)) if problem.weights is None else problem.weights[source], size),
        partner=of_synthetic(draw.rank * room + draw.place),
        rare=None if rare is None else fill(draw.rare, room, -1).reshape(shape),
        # In a tiny sample ten neighbours would be nearly everyone, and all rows would score the same.
        k=np.int32(min(NEIGHBOURS, max(1, len(source) // 2))),
        steps=np.int32(dual_steps(len(source))),
    )


def pair_blocks(y: np.ndarray, seed: int, exact: bool) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The cases and the other rows of each block in which the Super Learner compares pairs."""
    rows = np.random.default_rng([seed, 2]).permutation(len(y))
    cases, others = rows[y[rows]], rows[~y[rows]]
    count = (
        1
        if exact or len(cases) * len(others) <= ALL_PAIRS
        else -(-min(len(cases), len(others)) // PAIR_BLOCK)
    )
    return np.array_split(cases, count), np.array_split(others, count)
