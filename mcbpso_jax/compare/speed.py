"""How much faster a search is here than with pymoo and scikit-learn, on the user's own table and device."""

import time
from dataclasses import dataclass

import numpy as np
from joblib import cpu_count

from mcbpso_jax.compare.baseline import Pymoo
from mcbpso_jax.compare.rivals import run_rival
from mcbpso_jax.compare.runs import Allowance, Run, run_seeds
from mcbpso_jax.fitness import devices
from mcbpso_jax.fitness.baseline import BaselineWrapper
from mcbpso_jax.methods import PAPER, objectives
from mcbpso_jax.outcomes import SCREENING
from mcbpso_jax.outcomes.screening.settings import Settings
from mcbpso_jax.survey import Survey
from mcbpso_jax.swarm import NSGA2

# The baseline stops at the first batch that ends after this long. A batch has so many subsets a core.
SECONDS, PER_CORE = 10.0, 16


@dataclass(frozen=True)
class Speed:
    """NSGA-II twice, on one cross-validated learner, for the same number of subsets.

    Attributes:
        ours, theirs: subsets scored a second. Neither counts compiling, or starting worker processes.
    """

    learner: str
    evaluations: int
    ours: float
    theirs: float
    compile_seconds: float
    device: str
    cores: int

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    def __str__(self) -> str:
        return (
            f"NSGA-II with the cross-validated {self.learner} learner scored {self.ours:,.1f} subsets a "
            f"second on {self.device}, after {self.compile_seconds:,.1f} s of compiling. pymoo's, with "
            f"scikit-learn on {self.cores} cores, scored {self.theirs:,.1f}. That is {self.ratio:,.1f} times "
            f"the speed, over the first {self.evaluations:,} subsets of a search."
        )


def time_baseline(
    survey: Survey, settings: Settings, allowance: Allowance, seconds: float = SECONDS
) -> Speed:
    """Time both under resolved settings.

    A fitness that scikit-learn has no counterpart of gives way to the `paper` method's, with logistic models.
    """
    if not isinstance(settings.learner, str):
        kept = ("max_items", "required_items", "costs", "budget", "min_sensitivity", "seed")
        limits = {name: getattr(settings, name) for name in kept}
        settings = Settings(method=PAPER.name, learner="logistic", **limits).resolve(survey)
    method, task, cores = settings.procedure, SCREENING.task(survey, settings, settings.seed), cpu_count()
    wrapper = BaselineWrapper(
        task.problem,
        settings.learner,
        measures=settings.measures or ("pauc",),
        seed=task.seed,
        smote=settings.smote != "off",
        n_jobs=cores,
    )
    on_host, ends = objectives.on_host(task, wrapper), []
    wrapper(np.resize(np.eye(1, task.problem.n_items, dtype=bool), (2 * cores, task.problem.n_items)))

    def until_time_is_up(masks: np.ndarray) -> np.ndarray:
        ends.append(time.perf_counter() + seconds)
        losses = [np.zeros((0, len(on_host.names)))]
        for first in range(0, len(masks), PER_CORE * cores):
            if time.perf_counter() < ends[0]:
                losses.append(on_host.losses(on_host.scores(masks[first : first + PER_CORE * cores])))
        return np.concatenate(losses)

    allowance = Allowance(allowance.evaluations, allowance.n_particles)
    theirs = run_rival(Pymoo(), until_time_is_up, task.limits, len(on_host.names), allowance, settings.seed)
    fitness = method.job(task, method.evaluator(task), on_host.names, task.seed).objective
    seeds = range(settings.seed, settings.seed + 2 * len(devices.devices()))
    ours, compiling = run_seeds(NSGA2(), fitness, allowance._replace(evaluations=theirs.evaluations), seeds)
    return Speed(
        settings.learner,
        theirs.evaluations,
        _rate(ours),
        _rate([theirs]),
        compiling,
        devices.describe(),
        cores,
    )


def _rate(runs: list[Run]) -> float:
    return float(sum(run.evaluations for run in runs) / sum(run.seconds[-1] for run in runs))
