"""Ridge regression of the guide's logits on any few columns, in closed form on the host."""

from functools import cached_property

import numpy as np
from scipy import sparse

from mcbpso_jax.fitness.problem import Problem

GRAM_COLUMNS = 3072
MIN_PENALTY = 1e-4


class LeastSquares:
    """Weighted columns z and target t, centred and scaled to length 1.

    The fit of columns S is b' (G + P)^-1 b, with G = z_S' z_S, b = z_S' t and P the diagonal of penalties.
    It is 1 less the smallest penalised sum of squares, so it lies in [0, 1] and never falls as S grows.

    Attributes:
        gram: (columns, columns) all of G, or None on tables too wide for it.
        columns: (columns, rows) all of z where there is no `gram`.
    """

    def __init__(
        self, problem: Problem, target: np.ndarray, weights: np.ndarray, penalty: np.ndarray
    ) -> None:
        X, self.column_item = problem.X, problem.column_item
        weights = weights / weights.sum()
        self.target_mean = float(weights @ target)
        self.target_scale = max(float(np.sqrt(weights @ (target - self.target_mean) ** 2)), 1e-6)
        # Taking off the first row makes a constant column exactly zero.
        z = np.subtract(X.T, X[0, :, None], order="C")
        offset = z @ weights.astype(np.float32)
        z -= offset[:, None]
        z *= np.sqrt(weights).astype(np.float32)
        length = np.sqrt(np.einsum("ij,ij->i", z, z))
        self.centre = X[0] + offset
        self.scale = np.where(length > 0, length, 1)
        z /= self.scale[:, None]
        t = np.sqrt(weights) * (target - self.target_mean) / self.target_scale
        self.cross = z @ t.astype(np.float32)
        self.penalty = np.maximum(penalty, MIN_PENALTY).astype(np.float32)
        self.gram = z @ z.T if len(z) <= GRAM_COLUMNS else None
        self.columns = z if self.gram is None else z[:0].copy()

    def products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Blocks of G, for column indices (..., a) and (..., b): (..., a, b)."""
        if self.gram is not None:
            return self.gram[left[..., :, None], right[..., None, :]].astype(np.float64)
        return (self.columns[left] @ np.swapaxes(self.columns[right], -1, -2)).astype(np.float64)

    def system(self, columns: np.ndarray) -> np.ndarray:
        """G + P for column indices (..., a)."""
        return self.products(columns, columns) + self.penalty[columns][..., None] * np.eye(columns.shape[-1])

    def solve(self, columns: np.ndarray) -> tuple[np.ndarray, float, float]:
        """The coefficients and intercept in the units of X and the target, and the fit."""
        solution = np.linalg.solve(self.system(columns), self.cross[columns])
        coef = solution * self.target_scale / self.scale[columns]
        return (
            coef,
            self.target_mean - float(coef @ self.centre[columns]),
            float(solution @ self.cross[columns]),
        )

    def with_all(self, columns: np.ndarray) -> np.ndarray:
        """The rows of G for these columns."""
        return self.columns[columns] @ self.columns.T if self.gram is None else self.gram[columns]

    def marginal_gains(self, masks: np.ndarray) -> np.ndarray:
        """The exact gain in fit from adding each item to each mask, by the Schur complement."""
        chosen = masks[:, self.column_item]
        used = np.flatnonzero(chosen.any(axis=0))
        products = self.with_all(used)
        gains = np.zeros(masks.shape)
        for gain, mask, own in zip(gains, masks, chosen[:, used], strict=True):
            columns, rows = used[own], products[own].astype(np.float64)
            whiten = np.linalg.inv(np.linalg.cholesky(rows[:, columns] + np.diag(self.penalty[columns])))
            overlap = rows.T @ whiten.T
            left = self.cross - overlap @ (whiten @ self.cross[columns])
            for items, block, system in self._item_blocks:
                new = ~mask[items]
                part, cross = overlap[block[new]], left[block[new]]
                schur = system[new] - part @ np.swapaxes(part, 1, 2)
                gain[items[new]] = (cross * np.linalg.solve(schur, cross[..., None])[..., 0]).sum(axis=1)
        return gains

    def whitening(self) -> sparse.csr_array:
        """The block-diagonal W for which each item's own block of W (G + P) W' is the identity."""
        whole = sparse.csr_array((len(self.cross), len(self.cross)), dtype=np.float32)
        for _, columns, system in self._item_blocks:
            blocks = np.linalg.inv(np.linalg.cholesky(system)).astype(np.float32)
            rows, across = np.broadcast_arrays(columns[:, :, None], columns[:, None])
            whole += sparse.csr_array((blocks.ravel(), (rows.ravel(), across.ravel())), shape=whole.shape)
        return whole

    @cached_property
    def _item_blocks(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each number of columns: the items with so many, their columns, and their blocks of G + P."""
        counts = np.bincount(self.column_item)
        first, blocks = np.cumsum(counts) - counts, []
        for width in np.unique(counts[counts > 0]):
            items = np.flatnonzero(counts == width)
            columns = first[items, None] + np.arange(width)
            blocks.append((items, columns, self.system(columns)))
        return blocks
