"""The recommended form, the strongest single items, and the benchmark's stand-in for scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score

from benchmarks.quality.peers import cross_validated_auc
from mcbpso_jax.fitness.folds import assign_folds
from mcbpso_jax.fitness.guide import fit_shrunk, strongest_items
from mcbpso_jax.methods import front
from tests.guide.problems import mask_of, planted, problem_of
from tests.references import logistic


@pytest.mark.parametrize(
    ("lengths", "fits", "expected"),
    [
        ([3, 4, 5, 7, 10], [0.924, 0.954, 0.96, 0.968, 0.976], 1),
        ([8, 9, 10], [0.88, 0.89, 0.9], 2),
        ([1, 10], [0.86, 0.9], 1),
        ([5, 2, 2], [0.9, 0.893, 0.897], 2),
        ([0, 4], [0.9, 0.8], 0),
        ([3, 1, 2], [0.0, 0.0, 0.0], 1),
        ([1, 2], [np.nan, 0.4], 1),
    ],
)
def test_questions_must_earn_their_place_but_little_fit_may_be_lost(lengths, fits, expected):
    assert front.shortest_as_good(np.array(lengths), np.array(fits)) == expected


def recommended(names, losses):
    losses, lengths = np.array(losses), np.array([3, 4, 4])
    burden = front.weighed_burden(names, losses, lengths)
    return front.recommend(names[-1], losses[:, -1], burden, 380, front.own_objectives(names))


@pytest.mark.parametrize("measure", ["guide_fit", "pauc"])
def test_the_recommendation_weighs_a_users_own_objective(measure):
    losses = [[3, 9, -0.8], [4, 20, -0.9], [4, 10, -0.89]]
    assert recommended(["items", "redundancy", measure], losses) == 1
    assert recommended(["items", "minutes", measure], losses) == 2
    assert recommended(["redundancy", measure], [row[1:] for row in losses]) == 2
    assert "minutes" in front.rule(measure, False, ["minutes"])


@pytest.mark.parametrize(
    ("twin", "listed"),
    [([2, 0.5, -0.897], True), ([2, 1.5, -0.897], False), ([2, 0.5, -0.885], False)],
    ids=["useful", "hardly less redundant", "no better than a shorter form"],
)
def test_a_less_redundant_twin_is_listed_only_if_it_differs_usefully(twin, listed):
    losses = np.array([[1, 0, -0.89], [2, 2, -0.9], twin])
    kept = front.shortlist(["items", "redundancy", "guide_fit"], losses, losses[:, 0])
    assert kept.tolist() == [0, 1, 2][: 2 + listed]


def test_single_columns_rank_as_in_an_f_test_and_empty_items_come_last():
    X, y = planted([0.3, -1.0, 0.6])
    expected = np.argsort(-f_classif(problem_of(X, y).X, y)[0])
    problem = replace(problem_of(np.column_stack([X, np.ones(380)]), y), n_items=22)
    assert strongest_items(problem).tolist() == [*expected, 20, 21]


def test_an_item_pays_for_its_extra_columns():
    X, y = planted([0.5], columns=10)
    X[:, 9] = X[:, 0]
    assert strongest_items(problem_of(X, y, [0] * 9 + [1])).tolist() == [1, 0]


def test_the_shrunk_model_is_a_ridge_fit_even_without_columns():
    problem = replace(problem_of(*planted([1.0, 0.5])), n_items=21)
    reference = logistic(C=0.02, tol=1e-8).fit(problem.X[:, :2], problem.y)
    np.testing.assert_allclose(fit_shrunk(problem, mask_of([0, 1], 21)).coef, reference.coef_[0], atol=1e-4)
    odds = problem.y.sum() / (~problem.y).sum()
    assert fit_shrunk(problem, mask_of([20], 21)).intercept == pytest.approx(np.log(odds), abs=1e-5)


def test_the_benchmarks_scorer_equals_scikit_learns():
    X, y = planted([2.0, 0.5], columns=12)
    folds = assign_folds(y, None, 5, 0)
    expected = cross_val_score(
        LogisticRegression(tol=1e-8), X, y, cv=PredefinedSplit(folds), scoring="roc_auc"
    )
    assert cross_validated_auc(X, y, folds) == pytest.approx(expected.mean(), abs=3e-4)
