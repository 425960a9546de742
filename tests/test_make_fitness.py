"""The fitness as a pure function, under a user's own transformations."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from mcbpso_jax import InputError, MCBPSOSelector, make_fitness, score_subsets, swarm
from mcbpso_jax.fitness.objectives import MAXIMISE, MINIMISE
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.fitness.scoring import Evaluator, Scorer
from mcbpso_jax.hardware.shaping import shaped_for
from mcbpso_jax.methods.base import Method
from mcbpso_jax.methods.search import only, search_each
from mcbpso_jax.methods.task import SearchOptions, Task
from tests.surveys import CODEBOOK, QUICK, SIGNAL, make_table

TABLE = make_table(200).assign(same=1)
X, Y = TABLE.drop(columns="decay"), TABLE["decay"]
SUBSETS = [["pain"], ["pain", "sugar", "visit"], ["brushes", "brand", "same"], ["age", "noise0"]]
BEYOND = [[], ["brand"], ["pain", "sugar", "visit", "age", "noise1"]]


def masks_of(subsets):
    return np.array([X.columns.isin(subset) for subset in subsets])


MASKS = masks_of(SUBSETS + BEYOND)


@pytest.fixture(scope="module")
def paper():
    return make_fitness(X, Y, method="paper", learner="logistic", max_items=4, codebook=CODEBOOK)


@pytest.fixture(scope="module")
def guided():
    return make_fitness(X, Y, max_items=4, codebook=CODEBOOK)


def test_the_paper_fitness_is_that_of_score_subsets_which_works_under_jit_too(paper):
    def areas(masks):
        return score_subsets(X, Y, masks, "logistic", codebook=CODEBOOK)

    assert paper.objectives == ("redundancy", "pauc")
    np.testing.assert_allclose(-paper(MASKS[:4])[:, 1], areas(MASKS[:4]), atol=1e-6)
    np.testing.assert_allclose(jax.jit(areas)(MASKS[:4]), areas(MASKS[:4]), atol=1e-6)


def test_the_guided_fitness_is_the_selectors(guided):
    front = MCBPSOSelector(max_items=4, codebook=CODEBOOK, outer_folds=0, random_state=0, **QUICK)
    front = front.fit(X, Y).front_
    scores = [[one["items"], one["redundancy"], -one["guide_fit"]] for one in front["search_scores"]]
    np.testing.assert_allclose(guided(masks_of(front["items"])), scores, atol=1e-5)


@pytest.mark.parametrize("method", ["paper", "guided"])
def test_jit_vmap_and_scan_take_it_and_a_mask_beyond_the_limits_scores_infinity(method, request):
    fitness = request.getfixturevalue(method)
    expected = np.asarray(fitness(MASKS))
    assert np.isfinite(expected[:4]).all() and np.isposinf(expected[4:]).all()
    twice = np.stack([MASKS, MASKS[::-1]])
    np.testing.assert_allclose(jax.jit(fitness)(MASKS), expected, atol=1e-5)
    np.testing.assert_allclose(jax.vmap(fitness)(twice)[1], expected[::-1], atol=1e-5)
    scanned = jax.lax.scan(lambda carried, masks: (carried, carried(masks)), fitness, twice)[1]
    np.testing.assert_allclose(scanned[0], expected, atol=1e-5)


@pytest.mark.slow
def test_a_program_in_64_bit_mode_gets_the_same_search(guided):
    def run(key):
        return swarm.run(key, guided, guided.limits, "balanced", **QUICK).objectives

    expected = run(jax.random.key(0))
    with jax.enable_x64():
        np.testing.assert_array_equal(run(jax.random.key(0)), expected)
        np.testing.assert_allclose(jax.jit(run)(jax.random.key(0)), expected, atol=1e-5)


@pytest.mark.slow
def test_searches_of_several_draws_run_under_one_vmap():
    whole = make_table(1000)
    whole = whole.drop(columns="decay"), whole["decay"]
    draws = [
        make_fitness(*(part[start:stop] for part in whole), max_items=3, pad_to=whole)
        for start, stop in ((0, 300), (300, 1000))
    ]
    keys = jax.random.split(jax.random.key(0))
    run = jax.vmap(lambda key, fitness: swarm.run(key, fitness, fitness.limits, "balanced", **QUICK))
    found = run(keys, swarm.stack(draws))
    for fitness, masks, losses in zip(draws, found.masks, found.objectives, strict=True):
        np.testing.assert_allclose(fitness(masks), losses, atol=1e-5)
        assert set(whole[0].columns[np.asarray(masks[losses[:, -1].argmin()])]) < SIGNAL | {"brand"}


def test_independent_swarms_search_partitions_and_their_pool_is_scored_on_all_rows():
    fitness = make_fitness(X, Y, method="multiswarm", max_items=3)
    found = swarm.run(jax.random.key(0), fitness, fitness.limits, "independent", 15, 10)
    assert fitness.partitions.limits.allowed.shape == (4, X.shape[1])
    np.testing.assert_allclose(fitness(found.masks), found.objectives, atol=1e-6)
    assert found.masks[found.objectives[:, -1].argmin(), 0]


def test_costs_and_a_users_objective_follow_the_columns():
    def position(mask):
        return mask @ jnp.arange(len(mask))

    table, costs = X[["same", "pain", "sugar", "age"]], {"pain": 1.0, "sugar": 2.0, "age": 8.0}
    fitness = make_fitness(table, Y, objectives=["cost", position, "guide_fit"], costs=costs, budget=9.5)
    losses = fitness(np.array([[1, 1, 0, 1], [0, 1, 1, 0], [0, 0, 1, 1]], bool))
    assert losses[:, :2].tolist() == [[9, 4], [3, 3], [np.inf, np.inf]]


@pytest.mark.parametrize(("method", "rows"), [("guided", 200), ("paper", 200), ("paper", 2000)])
@pytest.mark.slow
def test_a_search_lowers_for_accelerators_with_no_host_call_and_no_loop_but_that_over_blocks(method, rows):
    table = make_table(rows)
    fitness = make_fitness(table.drop(columns="decay"), table["decay"], method=method)

    def run(key, fitness):
        return swarm.run(key, fitness, fitness.limits, "balanced" if method == "guided" else "paper").masks

    leaves, structure = jax.tree.flatten((jax.random.key(0), fitness))
    flat = jax.jit(lambda leaves: run(*jax.tree.unflatten(structure, leaves)))
    text = jax.export.export(flat, platforms=["cuda", "tpu"])(leaves).mlir_module()
    products = [line for line in text.splitlines() if "stablehlo.dot_general" in line]
    assert "xf64>" not in text and "callback" not in text and "lapack" not in text
    assert all("HIGHEST" in line for line in products) and (products or method == "guided")
    with shaped_for("accelerator"):
        steps = str(jax.make_jaxpr(run)(jax.random.key(0), fitness))
    assert (steps.count("while["), steps.count("cond[")) == (1, 0)


def test_what_cannot_be_traced_or_does_not_fit_is_named(guided):
    pytest.importorskip("imblearn")
    with pytest.raises(InputError, match="written in JAX"):
        make_fitness(X, Y, method="paper", learner=LogisticRegression())
    with pytest.raises(InputError, match="have 3 bits, and the fitness has 11"):
        guided(np.ones((2, 3), bool))


def test_a_draw_in_which_a_gate_never_varies_still_stacks_and_another_shape_is_named():
    draws = [
        make_fitness(X[rows], Y[rows], codebook=CODEBOOK, pad_to=(X, Y))
        for rows in (X["brushes"] == "yes", X["age"] > 3)
    ]
    assert swarm.stack(draws).limits.gate.shape == (2, 1)
    with pytest.raises(InputError, match="Number 1 has another shape"):
        swarm.stack([draws[0], make_fitness(X[["pain", "age"]], Y)])


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Worth(Scorer):
    each: np.ndarray

    def measure(self, masks, wanted):
        return {"worth": masks[:, : len(self.each)] @ self.each}


@dataclass
class Appraiser(Evaluator):
    problem: Problem

    def scorer(self, most_columns):
        return Worth(np.arange(self.problem.n_items, dtype=np.float32))

    def fit(self, mask):
        return None


class Appraising(Method):
    """The least that a method can be."""

    name = "appraising"
    measures: ClassVar = {"worth": MAXIMISE}

    def evaluator(self, task):
        return Appraiser(task.problem)


def test_a_method_brings_its_own_scorer_and_the_direction_of_its_measure():
    method, n = Appraising(), 6
    options = SearchOptions(**method.defaults, objectives=method.default_objectives(SearchOptions()))
    problem = Problem(np.zeros((9, n), np.float32), np.arange(n), n, np.arange(9) < 4)
    encoder, limits = SimpleNamespace(names="abcdef"), swarm.make_limits(n, max_items=2)
    task = Task(problem, encoder, np.zeros((9, n), int), limits, options, seed=0)
    [found] = search_each(method, [lambda: task], lambda _, found: found)
    assert [(one.items, one.search_scores["worth"]) for one in found.subsets] == [(["f"], 5), (["e", "f"], 9)]
    assert found.recommended == 1 and found.history[-1]["best"]["worth"] == 9
    assert only(method, task, np.ones(n, bool)).subsets[0].search_scores["worth"] == 15
    with pytest.raises(ValueError, match="other direction"):
        type("Contrary", (Appraising,), {"measures": {"worth": MINIMISE}})
