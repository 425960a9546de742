"""The Super Learner's fitness, and a whole search, beside scikit-learn on all cores.

`fitness` scores the same subsets of 4 to 16 columns with `Wrapper` and with `BaselineWrapper`, on the same
folds and sample sizes, in alternating rounds. `search` times one `paper` search in a fresh process, with an
empty compilation cache and again with a full one, beside pymoo's NSGA-II with the scikit-learn fitness at
the same number of evaluations. Neither side's time includes imports or reading the table.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import tables
from benchmarks.common import call_measured, hardware, print_table, use_all_cores
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.survey import Encoder

ROWS = 304
PARTICLES = 30
ROUNDS = 15


def encoded(survey):
    """A survey's problem, and its codes for redundancy."""
    encoder = Encoder.fit(survey)
    problem = Problem(encoder.matrix(survey), np.asarray(encoder.column_item), len(survey.items), survey.y)
    return problem, encoder.codes(survey)


def children(rows=ROWS, seed=0):
    """Random rows of the children's table."""
    return tables.draw(tables.load("children"), rows, seed)[0]


def random_masks(problem, count, fewest=4, most=16, seed=0):
    """Random subsets whose numbers of columns are spread evenly from `fewest` to `most`."""
    rng = np.random.default_rng(seed)
    sizes = np.bincount(problem.column_item, minlength=problem.n_items)
    masks = np.zeros((count, problem.n_items), bool)
    room, subsets = rng.integers(fewest, most + 1, count), np.arange(count)
    for item in np.argsort(rng.random(masks.shape), axis=1).T:
        masks[subsets, item] = (sizes[item] > 0) & (sizes[item] <= room)
        room -= sizes[item] * masks[subsets, item]
    return masks


def timed(function, *arguments):
    """(seconds, result) of one call."""
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def fitness(quick):
    from mcbpso_jax.fitness.baseline import BaselineWrapper
    from mcbpso_jax.fitness.wrapper import Wrapper

    problem = encoded(children())[0]
    masks = random_masks(problem, 200 if quick else 2000)
    shared = masks[: len(masks) // 20]
    ours, baseline = Wrapper(problem), BaselineWrapper(problem, n_jobs=-1)
    starts = timed(ours, masks[:2])[0], timed(baseline, shared[:8])[0]
    rounds = [(timed(ours, masks), timed(baseline, shared)) for _ in range(1 if quick else ROUNDS)]
    each = np.array([(len(masks) / a[0], len(shared) / b[0]) for a, b in rounds])
    rates, ratios = np.median(each, axis=0), each[:, 0] / each[:, 1]
    means = [result["pauc"][: len(shared)].mean() for _, result in rounds[0]]
    names = "Wrapper (JAX)", "BaselineWrapper (scikit-learn)"
    print_table(
        ["Fitness", "Subsets a second", "Times the baseline", "First call, s", "Mean pAUC, same subsets"],
        zip(names, rates, rates / rates[1], starts, means, strict=True),
    )
    print(f"Single rounds gave {ratios.min():.0f} to {ratios.max():.0f} times.\n")


def swarm_search(iterations, cache, particles=PARTICLES, table=children):
    """Seconds and evaluations of a `paper` search, set up as the command line does, and of a second one."""
    import jax

    from benchmarks.searching import run_search
    from mcbpso_jax import Settings
    from mcbpso_jax.hardware.traces import keep_traces

    use_all_cores()
    jax.config.update("jax_compilation_cache_dir", cache)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    survey = table()
    settings = Settings(method="paper", n_particles=particles, n_iterations=iterations).resolve(survey)
    with keep_traces(Path(cache)):
        return [timed(lambda: run_search(survey, settings, 0).evaluations) for _ in range(2)]


def nsga_search(evaluations):
    """Seconds and evaluations of NSGA-II from the swarm's sparse start, with the baseline on all cores."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem as PymooProblem
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.optimize import minimize
    from scipy.stats import entropy

    from mcbpso_jax.fitness.baseline import BaselineWrapper

    problem, codes = encoded(children())
    baseline, items = BaselineWrapper(problem, n_jobs=-1), problem.n_items
    alone = np.array([entropy(np.bincount(item), base=2) for item in codes.T])

    def redundancy(mask):
        counts = np.unique(codes[:, mask], axis=0, return_counts=True)[1]
        return alone[mask].sum() - entropy(counts, base=2) if mask.any() else alone.sum()

    class Selection(PymooProblem):
        def _evaluate(self, masks, out, *args, **kwargs):
            out["F"] = np.stack([[redundancy(mask) for mask in masks], -baseline(masks)["pauc"]], axis=1)

    start = (
        np.random.default_rng(0).random((PARTICLES, items)) < np.geomspace(1 / items, 0.5, PARTICLES)[:, None]
    )
    algorithm = NSGA2(PARTICLES, sampling=start, crossover=UniformCrossover(), mutation=BitflipMutation())
    selection = Selection(n_var=items, n_obj=2, xl=0, xu=1, vtype=bool)
    seconds, result = timed(lambda: minimize(selection, algorithm, ("n_eval", evaluations), seed=0))
    return seconds, result.algorithm.evaluator.n_eval


def search(quick):
    with tempfile.TemporaryDirectory() as cache:
        (cold, again), (warm, _) = (
            call_measured("benchmarks.speed", "swarm_search", 3 if quick else 50, cache)[0] for _ in range(2)
        )
    peer = call_measured("benchmarks.speed", "nsga_search", cold[1])[0]
    runs = {
        "pymoo NSGA-II, scikit-learn fitness": peer,
        "`paper`, first run": cold,
        "`paper`, new process, warm cache": warm,
        "`paper`, again in the same process": again,
    }
    print_table(
        ["Search", "Evaluations", "Seconds", "Times faster per evaluation"],
        [(name, n, seconds, peer[0] / peer[1] / (seconds / n)) for name, (seconds, n) in runs.items()],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["fitness", "search"], help="one part only")
    parser.add_argument("--quick", action="store_true", help="a small run, to check that it works")
    options = parser.parse_args()
    use_all_cores()
    print(f"{hardware()}; {ROWS} rows of the children's table.\n")
    for part in (fitness, search):
        if options.part in (None, part.__name__):
            part(options.quick)


if __name__ == "__main__":
    main()
