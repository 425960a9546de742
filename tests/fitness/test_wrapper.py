"""The compiled wrapper against a plain rebuild from scikit-learn, and what it promises a search."""

import pickle
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.svm import SVC

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.baseline import BaselineWrapper
from mcbpso_jax.fitness.chunks import use_chunk_size
from mcbpso_jax.fitness.wrapper import Wrapper
from mcbpso_jax.fitness.wrapper.kernel import MEASURES
from mcbpso_jax.fitness.wrapper.plan import plan_folds
from mcbpso_jax.learners import OptaxLearner
from mcbpso_jax.learners.ensemble import GRID
from mcbpso_jax.learners.models import load_model
from tests.fitness.problems import MASKS, make_problem, masks_of

PROBLEM = make_problem()
LARGE = make_problem(1500)


def wrap(problem=PROBLEM, learner="super", **options):
    """Padded to one problem, so that the tests share compilations."""
    return Wrapper(problem, learner, **{"measures": MEASURES, "pad_to": PROBLEM} | options)


def rebuilt(problem, draw, mask, new):
    """The three members' scores of new rows, from the draw's random numbers and scikit-learn alone."""
    X = problem.X[:, problem.columns(mask)].astype(float)
    rare = X[draw.rare]
    partner = NearestNeighbors().fit(rare).kneighbors()[1][draw.place, draw.rank]
    train = np.vstack(
        [rare, rare[draw.place] + draw.gap[:, None] * (rare[partner] - rare[draw.place]), X[draw.common]]
    )
    y = problem.y[np.concatenate([draw.rare, draw.rare[draw.place], draw.common])]
    return np.array([
        LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(train, y).predict_proba(X[new])[:, 1],
        expit(2 * SVC().fit(train, y).decision_function(X[new])),
        KNeighborsClassifier(10).fit(train, y).predict_proba(X[new])[:, 1],
    ])  # fmt: skip


@pytest.mark.parametrize("mask", MASKS[:5], ids=range(5))
def test_super_learner_matches_one_built_from_scikit_learn(mask):
    wrapper, y = wrap(), PROBLEM.y
    members = np.empty((3, len(y)))
    for fold, draw in enumerate(wrapper.plan.draws):
        members[:, wrapper.plan.folds == fold] = rebuilt(PROBLEM, draw, mask, wrapper.plan.folds == fold)
    model = wrapper.fit(mask)
    shares = dict(zip((member.kind for member in model.members), model.weights, strict=True))
    mix = np.array([shares.get(kind, 0) for kind in ("logistic", "svm", "knn")])
    assert np.sqrt(np.mean((wrapper.out_of_fold(mask) - mix @ members) ** 2)) < 0.01
    assert roc_auc_score(y, mix @ members) > max(roc_auc_score(y, point @ members) for point in GRID) - 0.003
    expected = mix @ rebuilt(PROBLEM, wrapper.plan.final, mask, slice(None))
    np.testing.assert_allclose(model.score(PROBLEM.X[:, PROBLEM.columns(mask)]), expected, atol=0.01)


@pytest.mark.parametrize("weighted", [False, True])
def test_every_measure_matches_the_baseline_on_the_same_rows(weighted):
    weights = np.random.default_rng(0).uniform(0.2, 1.8, 150) if weighted else None
    problem = replace(PROBLEM, weights=weights, min_sensitivity=0.7, min_specificity=0.3)
    ours = wrap(problem, "logistic", smote=False)(MASKS)
    theirs = BaselineWrapper(problem, "logistic", measures=MEASURES, smote=False)(MASKS)
    for name in MEASURES:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-3, err_msg=name)


@pytest.mark.parametrize("problem", [PROBLEM, LARGE], ids=["exact", "low rank"])
def test_equal_answers_tie_and_no_columns_score_chance(problem):
    wrapper = wrap(problem)
    scores = wrapper.out_of_fold(masks_of([3, 5])[0])
    patterns = np.column_stack([wrapper.plan.folds, problem.X[:, 3:7]])
    assert len(np.unique(np.column_stack([patterns, scores]), axis=0)) == len(np.unique(patterns, axis=0))
    np.testing.assert_allclose(wrapper(masks_of([4], []))["pauc"], 0.02, atol=1e-6)
    assert np.isfinite(wrapper.fit(masks_of([4])[0]).score(np.empty((2, 0)))).all()


def test_a_score_depends_on_the_subset_alone():
    together = wrap()(MASKS[np.arange(70) % 6])["pauc"]
    np.testing.assert_array_equal(together, np.resize([wrap()(mask[None])["pauc"][0] for mask in MASKS], 70))
    assert wrap()(MASKS[:0])["pauc"].shape == (0,)


@pytest.mark.slow
def test_a_program_in_64_bit_mode_gets_the_same_scores():
    expected = wrap()(MASKS)["pauc"], wrap().fit(MASKS[0]).score(PROBLEM.X[:, :3])
    with jax.enable_x64():
        np.testing.assert_array_equal(wrap()(MASKS)["pauc"], expected[0])
        np.testing.assert_array_equal(wrap().fit(MASKS[0]).score(PROBLEM.X[:, :3]), expected[1])


def test_padding_and_chunk_size_change_no_score():
    problem = PROBLEM.take(np.arange(100))
    padded = wrap(problem)
    expected = [padded.out_of_fold(mask) for mask in MASKS[:3]]
    with use_chunk_size(4):
        tight = wrap(problem, pad_to=None)
        np.testing.assert_allclose([tight.out_of_fold(mask) for mask in MASKS[:3]], expected, atol=1e-4)


def test_seeds_outer_folds_and_batch_sizes_compile_nothing(caplog):
    wrap().fit(MASKS[0])
    with jax.log_compiles():
        for seed in range(3):
            rows = np.random.default_rng(seed).permutation(150)[: 118 + seed]
            wrapper = wrap(replace(PROBLEM.take(rows), min_sensitivity=0.9), seed=seed, measures=["auc"])
            wrapper(MASKS[np.arange(1 + 20 * seed) % 6])
            wrapper.out_of_fold(MASKS[seed])
            wrapper.fit(MASKS[seed + 2])
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(1)
        assert "Compiling" in caplog.text


def test_long_tables_lose_little_to_the_approximations():
    pytest.importorskip("imblearn")
    ours = wrap(LARGE)
    theirs = BaselineWrapper(LARGE, measures=MEASURES)(MASKS[:3])
    np.testing.assert_allclose(ours(MASKS[:3])["pauc"], theirs["pauc"], atol=0.006)
    new = make_problem(1500, seed=1)
    assert roc_auc_score(new.y, ours.fit(MASKS[0]).score(new.X[:, :3])) > 0.87


def test_a_saved_model_scores_each_row_alike_alone_or_in_company(tmp_path):
    kinds = set()
    for mask in MASKS:
        model, X = wrap().fit(mask), PROBLEM.X[:, PROBLEM.columns(mask)]
        for part in (model, *model.members):
            np.savez(tmp_path / "model.npz", **part.arrays())
            loaded = pickle.loads(pickle.dumps(load_model(part.kind, dict(np.load(tmp_path / "model.npz")))))
            np.testing.assert_array_equal([loaded.score(row[None])[0] for row in X[:9]], part.score(X)[:9])
            assert loaded.score(X[:0]).shape == (0,)
            kinds.add((part.kind, loaded.holds_rows))
    assert kinds >= {("super", True), ("logistic", False), ("svm", True), ("knn", True)}
    with pytest.raises(InputError, match="unknown kind"):
        load_model("forest", {})
    with pytest.raises(InputError, match="lacks its array 'coef'"):
        load_model("logistic", {})


def test_legal_smote_makes_only_legal_answers():
    values = np.full((PROBLEM.X.shape[1], 2), np.nan, np.float32)
    values[3:7] = [np.unique(column) for column in PROBLEM.X.T[3:7]]
    legal = values, np.where(PROBLEM.column_item == 5, 0, -1)
    rows = wrap(learner="knn", legal=legal).fit(masks_of([0, 3, 5])[0]).rows
    assert {tuple(row) for row in rows[:, 1:]} <= {tuple(row) for row in PROBLEM.X[:, 3:7]}
    assert (~np.isin(rows[:, 0], PROBLEM.X[:, 0])).sum() == 2 * PROBLEM.y.sum()


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_training_sets_rebalance_the_rarer_class_and_never_see_their_fold(share):
    problem = make_problem(200, share=share, groups=np.arange(200) // 2)
    plan = plan_folds(problem, 5, True, 0)
    for fold, draw in enumerate(plan.draws):
        seen = problem.groups[np.concatenate([draw.rare, draw.common])]
        assert not np.isin(seen, problem.groups[plan.folds == fold]).any()
        assert (problem.y[draw.rare] == (share < 0.5)).all()
        assert (len(draw.place), len(draw.common)) == (2 * len(draw.rare), 4 * len(draw.rare))


def test_folds_shrink_to_three_rows_of_a_class():
    problem = make_problem(9, share=1 / 3)
    problem.X[:, 0] += 9 * problem.y
    wrapper = Wrapper(problem, "knn")
    assert len(wrapper.plan.draws) == 3
    assert wrapper(masks_of([0]))["pauc"] == pytest.approx(0.2)
    with pytest.raises(InputError, match="at least 2 rows; the rarer is in 1"):
        Wrapper(make_problem(9, share=0.1))


def test_a_users_learner_is_searched_and_fitted():
    learner = OptaxLearner(
        init=lambda key, width: (jnp.zeros(width), jnp.zeros(())),
        apply=lambda params, X: X @ params[0] + params[1],
        optimizer=optax.adam(0.1),
        steps=200,
        penalty=lambda params: jnp.sum(params[0] ** 2) / 2,
    )
    own, builtin = wrap(learner=learner, smote=False), wrap(learner="logistic", smote=False)
    np.testing.assert_allclose(own.out_of_fold(MASKS[0]), builtin.out_of_fold(MASKS[0]), atol=2e-3)
    model, X = own.fit(MASKS[0]), PROBLEM.X[:, :3]
    np.testing.assert_allclose(model.score(X), builtin.fit(MASKS[0]).score(X), atol=2e-3)
    np.testing.assert_array_equal(load_model(model.kind, model.arrays(), learner).score(X), model.score(X))


def test_a_users_learner_that_fails_gets_no_score():
    learner = OptaxLearner(
        init=lambda key, width: jnp.full(width, jnp.nan),
        apply=lambda params, X: jnp.maximum(X @ params, 0),
        optimizer=optax.sgd(0.1),
        steps=1,
    )
    assert np.isnan(wrap(learner=learner, smote=False)(MASKS[:1])["pauc"]).all()


@pytest.mark.parametrize(
    ("options", "message"), [({"learner": "tree"}, "'tree'"), ({"measures": ["f1"]}, "'f1'")]
)
@pytest.mark.parametrize("wrapper", [Wrapper, BaselineWrapper])
def test_unknown_names_are_refused(wrapper, options, message):
    with pytest.raises(InputError, match=message):
        wrapper(PROBLEM, **options)
