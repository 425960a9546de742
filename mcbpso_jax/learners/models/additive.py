"""Models whose score rests on a weighted sum of a form's encoded columns."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mcbpso_jax.learners.models.base import LOGIT, POINTS, Model


@dataclass(frozen=True)
class AdditiveModel(Model):
    """logit = intercept + X @ coef.

    Attributes:
        coef: (columns,) log-odds per unit of each encoded column.
        intercept: the log-odds of a row whose encoded columns are all zero.
    """

    kind = "additive"
    words = "an additive model"
    scale = LOGIT
    additive = True
    coef: np.ndarray
    intercept: float

    def score(self, X: np.ndarray) -> np.ndarray:
        # Summed column by column: a matrix product may round equal rows differently, and so split a tie.
        logits = np.full(len(X), self.intercept, np.float64)
        for column, weight in zip(np.asarray(X).T, self.coef.astype(np.float64), strict=True):
            logits += weight * column
        return logits


@dataclass(frozen=True)
class LogisticModel(Model):
    """sigmoid(X · coef + intercept)."""

    kind = "logistic"
    words = "a logistic regression"
    additive = True
    coef: np.ndarray
    intercept: np.ndarray

    def score(self, X: np.ndarray) -> np.ndarray:
        return expit(np.sum(np.ascontiguousarray(X, np.float64) * self.coef, axis=1) + self.intercept)


@dataclass(frozen=True)
class PointsModel(Model):
    """total = the `points`, int (columns,), of the columns that are not negative.

    Only signs are read, so float32 cannot move a number across the edge of a band.
    """

    kind = "points"
    words = "a table of whole points"
    scale = POINTS
    additive = True
    points: np.ndarray

    def score(self, X: np.ndarray) -> np.ndarray:
        return ((np.asarray(X) >= 0) @ self.points).astype(np.float64)
