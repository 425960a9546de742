"""The guide's boosted trees: grown on the device for all folds of a cross-validation, and scored on the host.

A column is a *step*: 0 for the rows on one side, 1 for those on the other, and in between on a ramp, where a
row goes partly down each branch. The sums that choose a split, for every fold, node and step, are then one
matrix product. No loop has an open length and nothing is scattered, so one seed gives one result on a GPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from mcbpso_jax.fitness.folds import assign_folds
from mcbpso_jax.fitness.guide.likelihood import BLOCK_CELLS, lines_of, log_loss, strongest_columns
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.hardware.programs import call
from mcbpso_jax.hardware.shaping import each
from mcbpso_jax.learners.linear import dot

DEPTH = 3
# It rises from round to round. Weak signals then get an average of many trees, and strong ones a close fit.
LEARNING_RATES = (0.08, 0.5)
# Added to each leaf's curvature. It is about that of thirty rows.
RIDGE = 7.5


FOLDS = 5
LEAST_ROUNDS, ROUNDS = 16, 64
# Rows are padded to a power of two between these, so that few programs are compiled. More are sampled.
LEAST_ROWS, MOST_ROWS = 512, 4096
STEPS = 384
# A round looks at this many steps, and each of its levels at about this share of the items.
TRIED, ITEM_SHARE = 64, 0.15


class Training(NamedTuple):
    """One table's rows and random draws. A logit starts at 0, so the classes should weigh alike.

    Attributes:
        steps: (steps, rows), from 0 to 1.
        y: (rows,), 1 for a case.
        weights: (folds, rows); 0 for padding and for the rows that a fold leaves out.
        tried: int (rounds, tried): the steps that each round looks at.
        allowed: bool (rounds, DEPTH, folds, tried): those of them on which a level may split.
    """

    steps: Any
    y: Any
    weights: Any
    tried: Any
    allowed: Any


class Grown(NamedTuple):
    """A tree for each round and fold. Node i of a level of n has children i, at step 1, and n + i, at step 0.

    Attributes:
        splits: for each level, int (rounds, folds, nodes): each node's step.
        leaves: (rounds, folds, leaves): what each leaf adds to the logit.
        held_out: (rounds, rows): each row's logit after each round, from the fold that left it out.
    """

    splits: Any
    leaves: Any
    held_out: Any


def boost(tables: Training) -> Grown:
    """Boost a stack of tables: in turn on a CPU, and all at once on an accelerator."""
    return each(_boost_one, tables)


def _boost_one(table: Training) -> Grown:
    def add_trees(logits: Array, draws: tuple[Array, ...]) -> tuple[Array, Grown]:
        tried, allowed, rate = draws
        risk, steps = jax.nn.sigmoid(logits), table.steps[tried]
        moments = table.weights * jnp.stack([table.y - risk, risk * (1 - risk)])
        places, leaves, added = _grow(steps, moments, allowed)
        logits += rate * added
        held_out = jnp.where(table.weights == 0, logits, 0).sum(axis=0)
        return logits, Grown([tried[place] for place in places], rate * leaves, held_out)

    rates = jnp.asarray(np.geomspace(*LEARNING_RATES, len(table.tried), dtype=np.float32))
    return jax.lax.scan(add_trees, jnp.zeros_like(table.weights), (table.tried, table.allowed, rates))[1]


def _grow(
    steps: Float[Array, "tried rows"], moments: Float[Array, "2 folds rows"], allowed: Array
) -> tuple[list[Array], Array, Array]:
    """One tree a fold, from each row's slope and curvature: its splits, its leaves, and what it adds."""
    _, folds, rows = moments.shape
    # A last column of ones gives each node's own sums.
    across = jnp.concatenate([steps, jnp.ones((1, rows))]).T
    reach, places = jnp.ones((folds, 1, rows)), []
    for level in range(DEPTH):
        sums = dot((moments[:, :, None] * reach).reshape(-1, rows), across).reshape(2, folds, 2**level, -1)
        slope, curvature = jnp.concatenate([sums[..., :-1], sums[..., -1:] - sums[..., :-1]], axis=2)
        value = slope / (curvature + RIDGE)
        gain = (slope * value).reshape(folds, 2, 2**level, -1).sum(axis=1)
        places.append(jnp.argmax(jnp.where(allowed[level, :, None], gain, -1), axis=2))
        upper = reach * steps[places[-1]]
        reach = jnp.concatenate([upper, reach - upper], axis=1)
    chosen = jnp.tile(places[-1], (1, 2))[..., None]
    leaves = jnp.take_along_axis(value, chosen, axis=2)
    return places, leaves[..., 0], (leaves * reach).sum(axis=1)


@dataclass(frozen=True)
class Trees:
    """logit = intercept + the sum of the trees, laid out as in `Grown` with one axis of trees.

    Attributes:
        columns: the column that each step reads. The step rises from 0 at `low` to 1 at `low + span`.
    """

    columns: np.ndarray
    low: np.ndarray
    span: np.ndarray
    splits: list[np.ndarray]
    leaves: np.ndarray
    intercept: float

    def score(self, X: np.ndarray) -> np.ndarray:
        """Logits of rows given in all columns."""
        blocks = np.array_split(X, 1 + 16 * len(X) * self.leaves.size // BLOCK_CELLS)
        return self.intercept + np.concatenate([self._sum(block) for block in blocks])

    def _sum(self, X: np.ndarray) -> np.ndarray:
        steps, values = _steps(X, self.columns, self.low, self.span), self.leaves[..., None]
        for splits in reversed(self.splits):
            upper, lower = np.split(values, 2, axis=1)
            values = lower + steps[splits] * (upper - lower)
        return values.sum(axis=(0, 1), dtype=np.float64)


class Boosted(NamedTuple):
    """The trees, the rows that they saw with their weights, and those rows' cross-validated logits."""

    trees: Trees
    rows: np.ndarray
    weights: np.ndarray
    held_out: np.ndarray


class TreeTask:
    """One problem made ready for `boost`. Cases and non-cases get equal weight in all.

    That makes the trees attend to the low risks among which a screen's cut-off lies.
    """

    def __init__(self, problem: Problem, weights: np.ndarray, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.rows, self._weights = _sample(problem.y, weights, rng)
        X, self._y = problem.for_flexible_models().X[self.rows], problem.y[self.rows]
        base = float(np.average(self._y, weights=self._weights))
        self._intercept = float(np.log(base / (1 - base)))
        balanced = self._weights / np.where(self._y, 2 * base, 2 * (1 - base))
        # A column that has ramps is read through them.
        columns = np.setdiff1d(np.arange(X.shape[1]), lines_of(problem))
        strongest = strongest_columns(X[:, columns], balanced * (self._y - 0.5), balanced / 4, STEPS)
        self._columns = columns[np.sort(strongest)]
        self._low, high = X.min(axis=0)[self._columns], X.max(axis=0)[self._columns]
        self._span = np.where(high > self._low, high - self._low, 1)
        folds = assign_folds(
            self._y, None if problem.groups is None else problem.groups[self.rows], FOLDS, seed
        )
        self._training = Training(
            _steps(X, self._columns, self._low, self._span),
            self._y,
            balanced * (folds != np.arange(FOLDS)[:, None]),
            *_draws(problem.column_item[self._columns], rng),
        )

    def padded(self, rows: int) -> Training:
        """The arrays for the device, with room for this many rows."""
        steps, y, weights, tried, allowed = self._training
        below = (0, rows - len(y))
        return Training(
            np.pad(steps, ((0, STEPS - len(steps)), below)),
            np.pad(y, below).astype(np.float32),
            np.pad(weights, ((0, 0), below)).astype(np.float32),
            tried,
            allowed,
        )

    def finish(self, grown: Grown) -> Boosted:
        """The mean of the folds' trees, up to the round with the least cross-validated loss."""
        held_out = self._intercept + grown.held_out[:, : len(self.rows)]
        rounds = LEAST_ROUNDS + int(np.argmin(log_loss(self._y, held_out[LEAST_ROUNDS - 1 :], self._weights)))
        *splits, leaves = (a[:rounds].reshape(rounds * FOLDS, -1) for a in (*grown.splits, grown.leaves))
        trees = Trees(self._columns, self._low, self._span, splits, leaves / FOLDS, self._intercept)
        return Boosted(trees, self.rows, self._weights, held_out[rounds - 1])


def fit_trees(tasks: Sequence[TreeTask], room: int = 0) -> list[Boosted]:
    """Boost all the tasks in one call to the device, in a program for at least `room` rows."""
    most = max(min(room, MOST_ROWS), LEAST_ROWS, *(len(task.rows) for task in tasks))
    tables = [task.padded(2 ** (most - 1).bit_length()) for task in tasks]
    grown = jax.device_get(call(boost, jax.tree.map(lambda *a: np.stack(a), *tables), lean=True))
    return [task.finish(jax.tree.map(lambda a, i=i: a[i], grown)) for i, task in enumerate(tasks)]


def _steps(X: np.ndarray, columns: np.ndarray, low: np.ndarray, span: np.ndarray) -> np.ndarray:
    return np.clip((X.T[columns] - low[:, None]) / span[:, None], 0, 1).astype(np.float32, copy=False)


def _sample(y: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At most `MOST_ROWS` rows, up to half of them of the rarer outcome, and weights that undo the choice."""
    rare, common = sorted((np.flatnonzero(y), np.flatnonzero(~y)), key=len)
    kept = [rng.permutation(rare)[: MOST_ROWS // 2]]
    kept.append(rng.permutation(common)[: MOST_ROWS - len(kept[0])])
    rows = np.concatenate(kept)
    stands_for = np.bincount(y, weights) / np.bincount(y[rows], weights[rows])
    return rows, weights[rows] * stands_for[y[rows].astype(int)] * len(rows) / len(y)


def _draws(item: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`Training.tried` and `Training.allowed` for steps of these items. An item's steps come together."""
    item = np.unique(item, return_inverse=True)[1]
    order = np.argsort(rng.random((ROUNDS, item.max() + 1))[:, item], axis=1, kind="stable")
    tried = order[:, np.arange(TRIED) % len(item)]
    share = ITEM_SHARE * max(len(item) / TRIED, 1)
    drawn = rng.random((ROUNDS, DEPTH, FOLDS, item.max() + 1)) < share
    return tried.astype(np.int32), np.take_along_axis(drawn, item[tried][:, None, None], axis=3)
