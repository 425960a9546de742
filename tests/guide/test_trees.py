"""The boosted trees against a plain implementation, and what they bring to the guide."""

import jax
import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from mcbpso_jax.fitness.guide import fit_guide, fit_guides, trees
from mcbpso_jax.fitness.guide.regression import fit_regression
from mcbpso_jax.hardware.shaping import shaped_for
from tests.guide.problems import planted, problem_of


def plain_tree(steps, slope, curvature, reach, depth):
    """What one tree adds to each row, by recursion and a search of every step."""

    def value(part):
        return part @ slope / (part @ curvature + trees.RIDGE)

    if not depth:
        return reach * value(reach)
    sides = [(reach * step, reach * (1 - step)) for step in steps]
    best = max(sides, key=lambda parts: sum(part @ slope * value(part) for part in parts))
    return sum(plain_tree(steps, slope, curvature, part, depth - 1) for part in best)


def test_boosting_equals_plain_recursion_and_scores_alike_on_the_host():
    rng = np.random.default_rng(0)
    steps = rng.uniform(-1, 2, (6, 200)).clip(0, 1).astype(np.float32)
    y = (rng.random(200) < expit(3 * steps[0] * steps[1] - 1)).astype(np.float32)
    weights = (rng.uniform(0.5, 2, 200) * (np.arange(200) % 2 != [[0], [1]])).astype(np.float32)
    table = trees.Training(steps, y, weights, np.tile(np.arange(6), (3, 1)), np.ones((3, 3, 2, 6), bool))
    grown = jax.tree.map(
        lambda a: np.asarray(a[0]), jax.jit(trees.boost)(jax.tree.map(lambda a: a[None], table))
    )

    for fold, own in enumerate(weights):
        logits = np.zeros(200)
        for rate in np.geomspace(*trees.LEARNING_RATES, 3):
            risk = expit(logits)
            logits += rate * plain_tree(steps, own * (y - risk), own * risk * (1 - risk), np.ones(200), 3)
        np.testing.assert_allclose(grown.held_out[-1, own == 0], logits[own == 0], atol=1e-5)
        splits = [level[:, fold] for level in grown.splits]
        host = trees.Trees(np.arange(6), np.zeros(6), np.ones(6), splits, grown.leaves[:, fold], 0.0)
        np.testing.assert_allclose(host.score(steps.T), logits, atol=1e-5)


def test_the_trees_get_the_larger_share_only_where_they_are_better():
    rng = np.random.default_rng(0)
    X = np.sign(rng.normal(size=(1500, 6)))
    shares = []
    for logits in (X @ np.full(6, 0.8) - 2, 2 * X[:, 0] * X[:, 1] + 0.5 * X[:, 0] - 2):
        whole = problem_of(X, rng.random(1500) < expit(logits))
        guide = fit_guide(whole.take(np.arange(500)))
        found, ideal = (roc_auc_score(whole.y[500:], s[500:]) for s in (guide.score(whole.X), logits))
        assert found > ideal - 0.03
        shares.append(guide.tree_share)
    assert shares[0] < 0.55 and shares[1] > 0.8


def test_guides_fitted_together_on_an_accelerator_are_those_fitted_singly():
    problems = [problem_of(*planted([1.0, 0.5], rows=rows, seed=rows)) for rows in (300, 380)]
    with shaped_for("accelerator"):
        together = fit_guides(problems, [1, 2])
    for problem, seed, guide in zip(problems, (1, 2), together, strict=True):
        np.testing.assert_allclose(
            guide.score(problem.X), fit_guide(problem, seed).score(problem.X), atol=1e-3
        )


def test_a_sample_of_a_long_table_keeps_the_prevalence(monkeypatch):
    monkeypatch.setattr(trees, "MOST_ROWS", 512)
    problem = problem_of(*planted([1.0], rows=6000, columns=4, intercept=-3))
    assert expit(fit_guide(problem).trees.score(problem.X)).mean() == pytest.approx(
        problem.y.mean(), rel=0.15
    )


def test_the_regressions_left_out_logits_are_near_those_of_refits():
    problem = problem_of(*planted([1.0, 0.5], rows=120, columns=12))
    model, left_out = fit_regression(problem, np.ones(120), 0)
    rows = np.flatnonzero(problem.y)[:12]
    refits = [fit_regression(problem.take(np.arange(120) != row), np.ones(119), 0)[0] for row in rows]
    exact = np.concatenate([refit.score(problem.X[[row]]) for refit, row in zip(refits, rows, strict=True)])
    assert np.abs(left_out[rows] - exact).mean() < 0.4 * np.abs(model.score(problem.X[rows]) - exact).mean()
