"""Three decision trees that vote (Ali and others, Figure 3).

scikit-learn grows the trees. They are then kept as plain arrays, which can be saved as JSON and need no
particular version of scikit-learn to predict.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

N_TREES = 3
MAX_DEPTH = 4
MIN_LEAF_SHARE = 0.005
MIN_LEAF_ROWS = 3


class Branch(NamedTuple):
    """One step of a path: the column's value is above the threshold, or is not."""

    column: int
    threshold: float
    above: bool


@dataclass(frozen=True)
class Tree:
    """A binary tree as arrays over its nodes, with the root first.

    Attributes:
        column: the column that a node tests, or -1 at a leaf.
        threshold: a row goes left if its value is at most this, and otherwise right.
        left: the left child. A leaf is its own child.
        right: the right child.
        case: whether most of the node's training weight is on cases.
        accuracy: scalar, on the training rows that the tree's sample left out.
    """

    column: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    case: np.ndarray
    accuracy: np.ndarray

    def __post_init__(self) -> None:
        nodes, inner = np.arange(len(self.column)), self.column >= 0
        children = np.stack([self.left, self.right])
        if {self.threshold.shape, self.case.shape, self.left.shape} != {nodes.shape} or not np.all(
            np.where(inner, children > nodes, children == nodes) & (children < len(nodes))
        ):
            raise ValueError("Expected the arrays of a tree")

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Whether each row of `X` (rows, columns) ends in a leaf of cases."""
        node = np.zeros(len(X), int)
        while (self.column[node] >= 0).any():
            above = X[np.arange(len(X)), self.column[node]] > self.threshold[node]
            node = np.where(above, self.right[node], self.left[node])
        return self.case[node]

    def paths(
        self, node: int = 0, path: tuple[Branch, ...] = ()
    ) -> Iterator[tuple[tuple[Branch, ...], bool]]:
        """For every leaf, the splits that lead to it and its vote."""
        if self.column[node] < 0:
            yield path, bool(self.case[node])
            return
        for child, above in ((self.left[node], False), (self.right[node], True)):
            split = Branch(int(self.column[node]), float(self.threshold[node]), above)
            yield from self.paths(child, (*path, split))

    @classmethod
    def from_sklearn(cls, fitted: Any, accuracy: float) -> "Tree":
        """The arrays of a tree that was fitted to a boolean outcome."""
        tree = fitted.tree_
        leaf, nodes = tree.children_left < 0, np.arange(tree.node_count)
        return cls(
            column=np.where(leaf, -1, tree.feature),
            threshold=np.where(leaf, 0.0, tree.threshold),
            left=np.where(leaf, nodes, tree.children_left),
            right=np.where(leaf, nodes, tree.children_right),
            case=fitted.classes_[tree.value[:, 0].argmax(axis=1)].astype(bool),
            accuracy=np.array(accuracy),
        )


def grow_trees(X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, seed: int) -> tuple[Tree, ...]:
    """Three trees, each on its own sample of the rows drawn with replacement, the most accurate first."""
    from sklearn.tree import DecisionTreeClassifier  # Opening a result should not wait for this import.

    rng = np.random.default_rng(seed)
    weights = np.ones(len(y)) if weights is None else weights
    if X.shape[1] == 0:
        X = np.zeros((len(y), 1), np.float32)
    trees = []
    for _ in range(N_TREES):
        copies = np.bincount(rng.integers(len(y), size=len(y)), minlength=len(y))
        drawn = copies > 0
        fitted = DecisionTreeClassifier(
            criterion="entropy",
            max_depth=MAX_DEPTH,
            min_samples_leaf=max(MIN_LEAF_ROWS, round(MIN_LEAF_SHARE * drawn.sum())),
            random_state=int(rng.integers(2**31)),
        ).fit(X[drawn], y[drawn], sample_weight=(copies * weights)[drawn])
        left_out = drawn if drawn.all() else ~drawn
        accuracy = fitted.score(X[left_out], y[left_out], sample_weight=weights[left_out])
        trees.append(Tree.from_sklearn(fitted, accuracy))
    return tuple(sorted(trees, key=lambda tree: -tree.accuracy))


def count_votes(trees: Sequence[Tree], X: np.ndarray) -> np.ndarray:
    """How many of the trees call each row a case."""
    return np.sum([tree.predict(X) for tree in trees], axis=0)
