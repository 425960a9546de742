from dataclasses import dataclass, replace

import jax
import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from mcbpso_jax.fitness.folds import assign_folds
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.fitness.scoring import Evaluator, HostScorer
from mcbpso_jax.methods.multiswarm import Multiswarm, MultiswarmOptions, draw_partition, item_scores
from mcbpso_jax.methods.task import Task
from mcbpso_jax.metrics.cost import Prices
from mcbpso_jax.survey.costs import CostTable
from mcbpso_jax.swarm import Independent, make_limits
from mcbpso_jax.swarm.jobs import run_jobs

ITEMS = 20
TARGET = np.arange(ITEMS) % 4 == 0
PRICES = Prices(np.arange(1.0, ITEMS + 1), np.where(np.arange(ITEMS) < 6, 0, -1), np.array([10.0]))
LOOSE = make_limits(ITEMS, prices=PRICES, budget=1000)


def make_problem(rows=200, cases=40):
    """Column 0 holds the row's number, so that a partition shows which rows it drew."""
    X = np.tile(np.arange(rows, dtype=np.float32)[:, None], (1, ITEMS))
    return Problem(X, np.arange(ITEMS), ITEMS, np.arange(rows) < cases)


@dataclass
class Distance(Evaluator):
    problem: Problem
    asked: list
    fit = None

    def scorer(self, most_columns):
        return HostScorer(self.measure)

    def measure(self, masks):
        self.asked.extend(masks)
        wrong = (masks != TARGET).mean(axis=1)
        return {"error": wrong, "auc": 1 - wrong}


class Seeking(Multiswarm):
    """The method with an evaluator that seeks TARGET, and notes the masks that it is given."""

    def __init__(self):
        self.asked = []

    def evaluator(self, task):
        self.asked.append(own := [])

        return Distance(task.problem, own)


def search(limits=LOOSE, measure="error", seed=0, resume=(None,) * 4, on_step=None):
    """The pool, the history, the evaluations, and the masks given to each partition and then to all rows."""
    costs = CostTable(tuple(map(str, range(ITEMS))), *PRICES, ("draw",))
    options = MultiswarmOptions(
        objectives=("cost", measure), costs=costs, n_particles=15, n_iterations=30, n_swarms=4
    )
    task, method = Task(make_problem(), None, np.zeros((200, ITEMS), int), limits, options, seed), Seeking()
    jobs = zip(method.jobs(task, None), resume, strict=True)
    found = run_jobs([replace(job, resume=saved, on_step=on_step) for job, saved in jobs])
    pool = method.gather(task, method.evaluator(task), found)
    # The pool's last scoring is for the report, and is no part of the search.
    del method.asked[-1][-len(pool.masks) :]
    return pool.masks, pool.history, pool.evaluations, method.asked


def cost(masks):
    return masks @ PRICES.item + 10 * masks[:, :6].any(axis=1)


@pytest.mark.parametrize("measure", ["error", "auc"])
def test_swarms_find_the_best_subset_and_score_nothing_twice(measure):
    pool, history, evaluations, asked = search(measure=measure)
    assert (pool == TARGET).all(axis=1).any()
    assert len(np.unique(pool, axis=0)) == len(pool)
    assert all(len(np.unique(masks, axis=0)) == len(masks) for masks in asked)
    assert evaluations == sum(map(len, asked))
    assert sum(map(len, asked[:4])) == history[-1]["evaluations"] < history[-1]["proposed"] == 1800


def test_the_pool_holds_the_whole_true_front():
    """The front is the cheapest part of TARGET of each size. Items 0 and 4 share a set-up cost."""
    pool = search()[0]
    assert {(8,), (0, 4), (0, 4, 8), (0, 4, 8, 12), (0, 4, 8, 12, 16)} <= {
        tuple(np.flatnonzero(mask)) for mask in pool
    }


def test_no_scored_subset_breaks_the_limits():
    *_, asked = search(make_limits(ITEMS, max_items=4, required=[7], prices=PRICES, budget=35))
    masks = np.concatenate(asked)
    assert cost(masks).max() == 35
    assert masks.sum(axis=1).max() == 4
    assert masks[:, 7].all()


def test_a_resumed_search_is_the_unbroken_one():
    steps = []
    whole = search(on_step=lambda step: steps.append((step.done, step.snapshot())))
    assert [done for done, _ in steps] == ([False] * 29 + [True]) * 4
    for stop in (4, 29):
        pool, history, evaluations, asked = search(resume=[saved for _, saved in steps[stop::30]])
        assert np.array_equal(pool, whole[0])
        assert (history, evaluations) == whole[1:3]
        assert sum(map(len, asked)) == evaluations - history[stop]["evaluations"]
    assert search(seed=1)[1] != whole[1]


def test_a_swarm_does_not_hear_of_the_others():
    key, optimizer, rng = jax.random.key(0), Independent(), np.random.default_rng(0)
    masks, state = optimizer.ask(key, optimizer.init(key, LOOSE, 60, 2), None, LOOSE)
    masks, losses = rng.random(masks.shape) < 0.5, rng.random((60, 2), np.float32)
    other = np.where((np.arange(60) % 4 == 0)[:, None], losses, -losses)
    first, second = (
        np.asarray(optimizer.ask(key, optimizer.tell(state, masks, scores), None, LOOSE)[1].velocity)
        for scores in (losses, other)
    )
    assert (first == second).reshape(15, 4, -1).all(axis=(0, 2)).tolist() == [True, False, False, False]


def test_a_best_changes_for_a_lower_loss_or_an_equal_one_that_is_cheaper():
    optimizer, none = Independent(), np.zeros((5, 1), bool)
    state = optimizer.tell(optimizer.init(None, make_limits(1), 5, 2), none, np.tile([2.0, 0.5], (5, 1)))
    told = optimizer.tell(state, ~none, np.array([[9, 0.4], [1, 0.5], [2, 0.5], [0, 0.6], [np.inf, np.inf]]))
    assert told.best[:, 0].tolist() == [True, True, False, False, False]


def test_partitions_share_a_shape_and_keep_copies_in_one_fold():
    rng = np.random.default_rng(0)
    for _ in range(5):
        part = draw_partition(make_problem(), 100, rng)[0]
        rows, folds = part.X[:, 0], assign_folds(part.y, part.groups, 5, 0)
        assert np.bincount(2 * folds + part.y).tolist() == [16, 4] * 5
        assert np.array_equal(part.y, rows < 40)
        assert len(set(zip(rows, folds, strict=True))) == len(set(rows)) < 100


def test_partitions_keep_households_and_enough_rare_cases():
    problem = replace(make_problem(cases=6), groups=np.arange(200) // 2)
    rng = np.random.default_rng(0)
    for _ in range(20):
        part = draw_partition(problem, 20, rng)[0]
        households = part.X[:, 0] // 2
        assert len(set(zip(households, part.groups, strict=True))) == len(set(households))
        assert set(households[part.y]) == set(part.groups[part.y]) == {0, 1, 2}


def test_item_scores_match_scikit_learn_and_equation_2():
    rng = np.random.default_rng(0)
    y = rng.random(300) < 0.3
    codes = np.stack(
        [rng.integers(4, size=300), y, y + rng.integers(3, size=300), np.zeros(300, int)], axis=1
    )
    expected = [
        2 * mutual_info_score(item, y) / (entropy(np.bincount(item)) + entropy(np.bincount(y)))
        for item in codes.T
    ]
    uncertainty, scores = item_scores(codes, y)
    assert uncertainty == pytest.approx(expected, abs=1e-9)
    assert scores.tolist() == [0.25, 0.75, 0.5, 0]

    copies = rng.integers(1, 4, 300)
    repeated = item_scores(codes.repeat(copies, axis=0), y.repeat(copies))[0]
    assert item_scores(codes, y, copies.astype(float))[0] == pytest.approx(repeated)
