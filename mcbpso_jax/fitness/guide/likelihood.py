"""Statistics of a problem's rows and columns that the guide's parts share.

A *ramp* is a column of the piecewise-linear basis of a number or of an ordered answer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from mcbpso_jax.fitness.problem import Problem

BLOCK_CELLS = 4_000_000
DESIGN_COLUMNS = 256


_controller = cache(ThreadpoolController)


def column_blocks(X: np.ndarray) -> Iterator[slice]:
    """Slices of the columns, so that temporary arrays stay small on wide and on long tables."""
    step = max(1, BLOCK_CELLS // len(X))
    return (slice(start, start + step) for start in range(0, X.shape[1], step))


def effective_weights(problem: Problem) -> np.ndarray:
    """Row weights that sum to the number of independent, equally weighted rows the sample is worth.

    Unequal weights cost Kish's factor. Groups cost the design effect of the columns' scores
    w (y - mean y) (x - mean x): the variance of their sums within groups over their variance by row.
    Five copies of each row, kept in one group, therefore count once.
    """
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights.astype(np.float64)
    weights = weights * weights.sum() / (weights @ weights)
    if problem.groups is None:
        return weights

    X = problem.X[:, :: max(1, problem.X.shape[1] // DESIGN_COLUMNS)]
    residual = weights * (problem.y - np.average(problem.y, weights=weights))
    group = np.unique(problem.groups, return_inverse=True)[1]
    member = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
    by_row = by_group = 0.0
    for block in column_blocks(X):
        scores = residual[:, None] * (X[:, block] - np.average(X[:, block], axis=0, weights=weights))
        scores -= np.outer(weights, scores.sum(axis=0) / weights.sum())
        by_row += np.square(scores).sum()
        by_group += np.square(member @ scores).sum()
    return weights * by_row / by_group if by_group > by_row else weights


def marginal_scores(
    X: np.ndarray, residual: np.ndarray, curvature: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's score and information for entering a model alone, beside a free intercept.

    Args:
        residual: (rows,) the log-likelihood's slope in each row's logit, w (y - p).
        curvature: (rows,) minus its second derivative, w p (1 - p).
    """
    score, information = np.empty((2, X.shape[1]))
    residual, curvature = residual.astype(np.float32), curvature.astype(np.float32)
    for block in column_blocks(X):
        # Taking off the first row makes a constant column exactly zero.
        centred = X[:, block] - X[0, block]
        centred -= curvature @ centred / curvature.sum()
        score[block] = residual @ centred
        information[block] = curvature @ np.square(centred, out=centred)
    return score, information


def strongest_columns(X: np.ndarray, residual: np.ndarray, curvature: np.ndarray, count: int) -> np.ndarray:
    """The `count` columns with the largest score statistics. The arguments are those of `marginal_scores`."""
    score, information = marginal_scores(X, residual, curvature)
    return np.argsort(-(score**2) / (information + 1), kind="stable")[:count]


def softplus(x: np.ndarray) -> np.ndarray:
    """log(1 + exp(x)), from functions that NumPy vectorises, which `logaddexp` is not."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def log_loss(y: np.ndarray, logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Minus the log-likelihood of the outcomes, under each row of logits (..., rows)."""
    return (softplus(logits) - y * logits) @ weights


def support(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the rows that differ from each column's median: for an answer, those who gave it."""
    median = np.quantile(X[:: max(1, len(X) // 256)], 0.5, axis=0, method="lower")
    held = np.empty(X.shape[1])
    for block in column_blocks(X):
        held[block] = weights.astype(np.float32) @ (X[:, block] != median[block])
    return held


def ramps_of(problem: Problem) -> np.ndarray:
    """The indices of the ramps."""
    return np.empty(0, int) if problem.ramps is None else np.flatnonzero(problem.ramps)


def lines_of(problem: Problem) -> np.ndarray:
    """For each ramp, the index of the column whose effect it bends."""
    ramps = ramps_of(problem)
    straight = np.setdiff1d(np.arange(problem.X.shape[1]), ramps)
    return straight[np.searchsorted(straight, ramps) - 1]


def spread(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column's standard deviation; 1 for one that never varies."""
    share = (weights / weights.sum()).astype(np.float32)
    centred = X - X[:1]
    centred -= share @ centred
    found = np.sqrt(share @ np.square(centred, out=centred))
    return np.where(found > 0, found, 1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Use one BLAS thread. On the guide's small products more only wait, and change the rounding."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
