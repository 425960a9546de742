"""A fitted Super Learner, and its two members that keep training rows: a kernel machine and neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from mcbpso_jax.learners.models.additive import LogisticModel
from mcbpso_jax.learners.models.base import Arrays, Model
from mcbpso_jax.learners.neighbours import TIE
from mcbpso_jax.learners.svm import MARGIN_SLOPE

_BLOCK_ROWS = 2048


def squared_distances(X: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """The distances to `rows`, for one block of X at a time."""
    from scipy.spatial.distance import cdist

    for block in np.array_split(X, len(X) // _BLOCK_ROWS + 1):
        yield cdist(block, rows, "sqeuclidean")


@dataclass(frozen=True)
class NeighbourModel(Model):
    """The cases' share of the weight among the k nearest rows and all tied with the last of them."""

    kind = "knn"
    words = "a nearest-neighbour vote"
    rows: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    k: np.ndarray

    def score(self, X: np.ndarray) -> np.ndarray:
        X, last = np.ascontiguousarray(X, np.float64), int(self.k) - 1
        shares, done = [], 0
        for part in squared_distances(X, self.rows):
            reach = np.partition(part, last, axis=1)[:, last]
            lengths = np.sum(X[done : done + len(part)] ** 2, axis=1)
            votes = (part <= (reach + TIE * (1 + reach + lengths))[:, None]) * self.weights.astype(np.float64)
            shares.append(np.sum(votes * self.y, axis=1) / np.sum(votes, axis=1))
            done += len(part)
        return np.concatenate(shares)


@dataclass(frozen=True)
class SvmModel(Model):
    """sigmoid(2 × margin), with margin = Σ coefⱼ exp(-gamma |x - anchorⱼ|²) + intercept."""

    kind = "svm"
    words = "a support vector machine with a Gaussian kernel"
    anchors: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray
    gamma: np.ndarray

    def score(self, X: np.ndarray) -> np.ndarray:
        parts = squared_distances(X, self.anchors)
        sums = [np.sum(np.exp(-self.gamma * part) * self.coef, axis=1) for part in parts]
        return expit(MARGIN_SLOPE * (np.concatenate(sums) + self.intercept))


@dataclass(frozen=True)
class SuperModel(Model):
    """A weighted mean of the members that have any weight."""

    kind = "super"
    words = "a Super Learner (logistic regression, a support vector machine and nearest neighbours)"
    members: tuple[Model, ...]
    weights: np.ndarray

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for member in self.members)

    def score(self, X: np.ndarray) -> np.ndarray:
        parts = [weight * member.score(X) for weight, member in zip(self.weights, self.members, strict=True)]
        return np.minimum(sum(parts), 1)

    def arrays(self) -> dict[str, np.ndarray]:
        """Each member's arrays and its share, under the member's kind."""
        return {
            f"{member.kind}_{name}": array
            for weight, member in zip(self.weights, self.members, strict=True)
            for name, array in (member.arrays() | {"share": np.asarray(weight)}).items()
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, learner: Any = None) -> Model:
        present = [m for m in (LogisticModel, SvmModel, NeighbourModel) if f"{m.kind}_share" in arrays]
        if not present:
            raise KeyError("logistic_share")
        members = (
            m.from_arrays({k.removeprefix(f"{m.kind}_"): a for k, a in arrays.items()}) for m in present
        )
        return cls(tuple(members), np.array([arrays[f"{m.kind}_share"] for m in present], np.float64))
