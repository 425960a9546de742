"""The encoded rows on which subsets are scored."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Problem:
    """The encoded rows that one search may see.

    Attributes:
        X: float32 (rows, columns), standardised, without blanks.
        column_item: int (columns,), ascending: the item that each column belongs to. An item may have none.
        n_items: the number of bits in a mask.
        y: bool (rows,), true for a case.
        weights: positive (rows,) with mean 1, or None.
        groups: int (rows,); rows that share a number stay in one fold. None if rows are independent.
        min_sensitivity: the lower edge of the partial AUC's band.
        min_specificity: the second floor of the two-way partial AUC.
        ramps: bool (columns,): the piecewise-linear basis of the last column before them that is not one.
        imputed: `X` with unexplained blanks drawn from other rows, if it has any. See `for_flexible_models`.
    """

    X: np.ndarray
    column_item: np.ndarray
    n_items: int
    y: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    min_sensitivity: float = 0.8
    min_specificity: float = 0.5
    ramps: np.ndarray | None = None
    imputed: np.ndarray | None = None

    def columns(self, mask: np.ndarray) -> np.ndarray:
        """The indices of the columns of the items in one mask."""
        return np.flatnonzero(np.asarray(mask)[self.column_item])

    def most_columns(self, masks: np.ndarray) -> int:
        """The columns of the widest of these masks."""
        return int(np.asarray(masks, bool)[:, self.column_item].sum(1).max(initial=0))

    def take(self, rows: np.ndarray) -> "Problem":
        """The same problem on some of the rows."""
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].mean()
        groups = None if self.groups is None else self.groups[rows]
        imputed = None if self.imputed is None else self.imputed[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights, groups=groups, imputed=imputed)

    def for_flexible_models(self) -> "Problem":
        """The problem to fit a model to if it is not additive, and so could tell a blank from an answer."""
        return self if self.imputed is None else replace(self, X=self.imputed, imputed=None)
