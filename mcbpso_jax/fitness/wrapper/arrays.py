"""A problem's rows, folds and samples as the padded arrays that the kernel takes."""

from typing import Any, NamedTuple

import jax
import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.chunks import padded
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.fitness.wrapper.kernel import HeldOutRows, PaddedTable
from mcbpso_jax.fitness.wrapper.plan import (
    EXACT_ROWS,
    FoldPlan,
    TrainingSet,
    blocks,
    fill,
    pad_sample,
    pair_blocks,
)
from mcbpso_jax.learners.smote import Legal

# Narrower tables are padded to this many columns, and so share their compiled programs.
LEAST_COLUMNS = 256
# The kernel finds a cell by one 32-bit index.
MOST_CELLS = 2**31


class Room(NamedTuple):
    """The sizes that a problem's arrays must hold.

    Attributes:
        train, rare: the most rows in a fold's training set after SMOTE, and the most of the rarer class.
        final, final_rare: the same for the model that is fitted on all rows.
        held, held_cases: the most rows that a fold holds out, and the most cases among them.
        pair_blocks, pair_cases, pair_others: the blocks in which the Super Learner compares pairs.
    """

    rows: int
    columns: int
    train: int
    rare: int
    final: int
    final_rare: int
    held: int
    held_cases: int
    pair_blocks: int
    pair_cases: int
    pair_others: int

    @classmethod
    def needed(cls, problem: Problem, plan: FoldPlan, exact: bool) -> "Room":
        cases, others = pair_blocks(problem.y, 0, exact)
        return cls(
            rows=len(problem.y),
            columns=problem.X.shape[1],
            train=max(len(draw.order) for draw in plan.draws),
            rare=max(len(draw.rare) for draw in plan.draws),
            final=len(plan.final.order),
            final_rare=len(plan.final.rare),
            held=np.bincount(plan.folds).max().item(),
            held_cases=np.bincount(plan.folds[problem.y]).max().item(),
            pair_blocks=len(cases),
            pair_cases=len(cases[0]),
            pair_others=len(others[0]),
        )

    def widened_to(self, other: "Room") -> "Room":
        """Room for both, unless their approximations differ: padding would cost much and share nothing."""
        alike = (self.train <= EXACT_ROWS) == (other.train <= EXACT_ROWS)
        alike &= (self.pair_blocks == 1) == (other.pair_blocks == 1)
        return Room(*map(max, self, other)) if alike else self


def legal_answers(problem: Problem, legal: tuple[np.ndarray, np.ndarray] | None) -> Any:
    """The encoder's legal values and one-hot blocks, as SMOTE takes them."""
    if legal is None:
        return None
    values, exclusive = legal
    several = np.bincount(problem.column_item)[problem.column_item] > 1
    return Legal(np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan), (exclusive >= 0) | several)


def floors(problem: Problem) -> np.ndarray:
    """The least sensitivity and specificity of the partial, the whole and the two-way area."""
    s, p = problem.min_sensitivity, problem.min_specificity
    return np.array([[s, 0, s], [0, 0, p]], np.float32)


def padded_table(problem: Problem, room: Room, answers: Legal | None) -> PaddedTable:
    """The table transposed, and the answers that SMOTE is to keep to."""
    (rows, columns), shape = problem.X.shape, (padded(max(room.columns, LEAST_COLUMNS)), padded(room.rows))
    if shape[0] * shape[1] >= MOST_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are too many for a learner. "
            "Use fewer, or the guided method."
        )
    X = np.zeros(shape, np.float32)
    X[:columns, :rows] = problem.X.T
    if answers is None:
        return PaddedTable(X, None)
    values = np.full((len(X), padded(answers.values.shape[1])), np.nan, np.float32)
    values[:columns, : answers.values.shape[1]] = answers.values
    return PaddedTable(X, Legal(values, fill(np.asarray(answers.whole), len(X))))


def fold_samples(problem: Problem, plan: FoldPlan, room: Room, smote: bool) -> TrainingSet:
    """Every fold's training set, stacked."""
    samples = [pad_sample(problem, draw, room.train, room.rare if smote else None) for draw in plan.draws]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *samples)


def held_out(
    problem: Problem, plan: FoldPlan, room: Room, pairs: tuple[list, list]
) -> tuple[HeldOutRows, np.ndarray]:
    """The held-out rows, and each row's place among them."""
    y, folds, shape = problem.y, plan.folds, blocks(room.held)
    cases_first = np.argsort(~y, kind="stable")
    rows = np.stack(
        [fill(cases_first[folds[cases_first] == f], shape[0] * shape[1], -1) for f in range(len(plan.draws))]
    )
    slots = np.empty(len(y), np.int32)
    slots[rows[rows >= 0]] = np.flatnonzero(rows >= 0)

    def places(parts: list[np.ndarray], size: int) -> np.ndarray:
        table = np.full((padded(room.pair_blocks) if room.pair_blocks > 1 else 1, padded(size)), -1, np.int32)
        for row, part in zip(table, parts, strict=False):
            row[: len(part)] = slots[part]
        return table

    weights = np.ones(len(y)) if problem.weights is None else problem.weights
    held = HeldOutRows(
        rows=rows.reshape(-1, *shape),
        y=y[rows],
        weights=(weights[rows] * (rows >= 0)).astype(np.float32),
        cases=places(pairs[0], room.pair_cases),
        others=places(pairs[1], room.pair_others),
        floors=floors(problem),
    )
    return held, slots


def case_slots(room: Room, held: HeldOutRows) -> int:
    """How many of a fold's first slots may hold cases, rounded up to one of few sizes."""
    cases = room.held_cases
    return min(-(-cases // 4) * 4 if cases < 32 else padded(cases), held.y.shape[1])
