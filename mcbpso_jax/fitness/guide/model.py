"""The guide: a reference model of all items, which mixes a Bayesian logistic regression and boosted trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import logit, softmax

from mcbpso_jax.fitness.guide.likelihood import effective_weights, log_loss, one_thread
from mcbpso_jax.fitness.guide.regression import fit_regression
from mcbpso_jax.fitness.guide.trees import Boosted, Trees, TreeTask, fit_trees
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.learners.models.additive import AdditiveModel
from mcbpso_jax.learners.models.base import LOGIT

# The trees' share has a normal prior. With a few dozen cases, cross-validation alone is too noisy a judge.
SHARES = np.linspace(0, 1, 41)
USUAL_SHARE, SHARE_SPREAD = 0.5, 0.125


@dataclass(frozen=True)
class Guide:
    """The reference model. `trees` has `tree_share` of the logit, and is None if no item has a column."""

    regression: AdditiveModel
    trees: Trees | None
    tree_share: float = USUAL_SHARE
    scale: ClassVar = LOGIT

    @one_thread()
    def score(self, X: np.ndarray) -> np.ndarray:
        """Logits of rows given in all columns."""
        X = np.ascontiguousarray(X)
        logits = (X @ self.regression.coef.astype(np.float32)).astype(np.float64) + self.regression.intercept
        return logits if self.trees is None else logits + self.tree_share * (self.trees.score(X) - logits)


def fit_guide(problem: Problem, seed: int = 0) -> Guide:
    """Fit the guide on the problem's rows."""
    return fit_guides([problem], [seed])[0]


@one_thread()
def fit_guides(problems: Sequence[Problem], seeds: Sequence[int], room: int = 0) -> list[Guide]:
    """Each problem's guide. All their trees grow in one call to the device, compiled for `room` rows."""
    fits = [(one, effective_weights(one), seed % 2**32) for one, seed in zip(problems, seeds, strict=True)]
    tasks = [TreeTask(*fit) for fit in fits if fit[0].X.size]
    boosted = iter(fit_trees(tasks, room) if tasks else ())
    return [_mixed(*fit, next(boosted)) if fit[0].X.size else _prevalence(*fit[:2]) for fit in fits]


def _prevalence(problem: Problem, weights: np.ndarray) -> Guide:
    return Guide(AdditiveModel(np.empty(0), float(logit(np.average(problem.y, weights=weights)))), None)


def _mixed(problem: Problem, weights: np.ndarray, seed: int, boosted: Boosted) -> Guide:
    """The trees' share is its posterior mean, given each row's logits from fits that left it out."""
    regression, left_out = fit_regression(problem, weights, seed)
    left_out = left_out[boosted.rows]
    mixtures = left_out + SHARES[:, None] * (boosted.held_out - left_out)
    loss = log_loss(problem.y[boosted.rows], mixtures, boosted.weights)
    share = softmax(-loss - 0.5 * ((SHARES - USUAL_SHARE) / SHARE_SPREAD) ** 2) @ SHARES
    return Guide(regression, boosted.trees, float(share))
