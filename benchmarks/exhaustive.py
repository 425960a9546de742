"""The balanced swarm against the truth: all 8,191 subsets of the heart table, and items planted in 10,000.

python -m benchmarks.exhaustive [--quick]
"""

import argparse

import jax
import numpy as np
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting
from scipy.special import expit

from benchmarks import common, tables
from benchmarks.speed import encoded
from mcbpso_jax import make_fitness
from mcbpso_jax.fitness.wrapper import Wrapper
from mcbpso_jax.methods import GUIDED
from mcbpso_jax.survey.costs import read_costs
from mcbpso_jax.swarm import make_limits, run, search

PARTICLES, ITERATIONS = GUIDED.defaults["n_particles"], GUIDED.defaults["n_iterations"]


def heart(seeds):
    survey = tables.load("heart")
    problem, n = encoded(survey)[0], len(survey.items)
    fitness = tables.fitness(survey, max_items=n)
    masks = (np.arange(1, 2**n)[:, None] >> np.arange(n) & 1).astype(bool)
    length, redundancy, fit = np.asarray(fitness(masks), float).T
    pauc = -Wrapper(problem, "logistic")(masks)["pauc"]
    cost = read_costs(tables.TABLES["heart"].costs, survey.names, ()).price(masks)

    def found(table, hint):
        """For each seed, the rows of the table that the search returns."""
        options = {"n_objectives": table.shape[1], "optimizer": "balanced", "hint": hint}
        options |= {"n_particles": PARTICLES, "n_iterations": 200, "max_evaluations": len(masks) // 4}
        row = 2 ** np.arange(n)
        runs = (search(lambda m: table[m @ row - 1], make_limits(n), seed=s, **options) for s in range(seeds))
        return [one.masks @ row - 1 for one in runs]

    rows = []
    for name, loss, given in (
        ("guide fit, hinted", fit, fitness.hint),
        ("guide fit", fit, None),
        ("pAUC", pauc, None),
    ):
        best = [loss[length == k].min() for k in range(1, n + 1)]
        runs = found(np.c_[length, redundancy, loss], given)
        hits = np.array([[(loss[r][length[r] == k + 1] <= best[k]).any() for k in range(n)] for r in runs])
        front = NonDominatedSorting().do(np.c_[cost, loss], only_non_dominated_front=True)
        share = np.mean([np.isin(front, one).mean() for one in found(np.c_[cost, loss], given)])
        rows.append(
            [name, f"{hits.all(1).sum()} of {seeds}", f"{hits.mean():.1%}", f"{share:.1%} of {len(front)}"]
        )
    common.print_table(
        ["Performance", "Seeds with every length's best", "Bests found", "Cost front found"], rows
    )


def planted(n_items, seeds):
    rng = np.random.default_rng(0)
    X, truth = rng.standard_normal((2000, n_items), np.float32), rng.choice(n_items, 10, replace=False)
    y = rng.random(len(X)) < expit(0.5 * X[:, truth].sum(1) - 1.5)
    fitness = make_fitness(X, y, objectives=["items", "guide_fit"])
    runs = (
        run(jax.random.key(s), fitness, fitness.limits, "balanced", PARTICLES, ITERATIONS)
        for s in range(seeds)
    )
    counts = [int(one.masks[one.objectives[:, -1].argmin()][truth].sum()) for one in runs]
    print(f"Planted items found, of 10 in {n_items:,}, by seed: {counts}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    print(common.hardware(), end="\n\n")
    heart(2 if quick else 10)
    planted(*((500, 1) if quick else (10_000, 2)))
