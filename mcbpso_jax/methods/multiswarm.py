"""One swarm on each partition of the rows, and a pool of what they find.

Ali, Khan, Lee and Lee (2020), "Cost-Sensitive Feature Selection using Particle Swarm Optimization: A
Post-Processing Approach".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import jax
import numpy as np

from mcbpso_jax import swarm
from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.fitness import Fitness
from mcbpso_jax.methods import front, objectives
from mcbpso_jax.methods.base import Phrases
from mcbpso_jax.methods.cross_validated import CrossValidated, LearnerOptions
from mcbpso_jax.methods.item_scores import item_scores
from mcbpso_jax.methods.partitions import draw_partitions
from mcbpso_jax.methods.task import Task
from mcbpso_jax.options import SEARCH, option, whole
from mcbpso_jax.survey.notes import count
from mcbpso_jax.swarm.jobs import Found, Job, run_jobs, shape_of
from mcbpso_jax.swarm.optimizers.independent import DECIMALS, SWARMS
from mcbpso_jax.swarm.planning import Effort

LOCAL_SEARCH_ROUNDS = 3
GAIN_KEPT = 0.97


@dataclass(frozen=True, kw_only=True)
class MultiswarmOptions(LearnerOptions):
    """The options of `multiswarm`."""

    n_swarms: int | None = option(None, whole(1), SEARCH, "The number of swarms.", flag="--swarms")
    partition_size: int | None = option(
        None, whole(10), SEARCH, "Rows for each swarm.", unset="an equal share, and at least 100"
    )


class Multiswarm(CrossValidated[MultiswarmOptions]):
    """Independent swarms on a learner's cross-validated loss, then the trade-off with cost.

    The paper counts the errors of nearest neighbours. On a rare outcome no subset errs less than calling
    nobody a case, and ten neighbours hold too few cases to rank people. So the default is a logistic model's
    Brier score.
    """

    name = "multiswarm"
    defaults: ClassVar = {
        "learner": "logistic",
        "n_particles": 15,
        "n_iterations": 30,
        "n_swarms": SWARMS,
        "smote": "off",
        "rules": True,
    }
    options = MultiswarmOptions
    refuses = ("patience",)
    ranks_by_own_objective = False
    progress_caption = (
        "The mean of the swarms' best scores, each on its own partition, and their fronts' total size."
    )

    def default_objectives(self, options: MultiswarmOptions) -> tuple[str, ...]:
        return "items" if options.costs is None else "cost", "brier"

    def optimizer(self, options: MultiswarmOptions) -> swarm.Independent:
        return swarm.Independent().on_partition()

    def fitness(self, task: Task, evaluator: Any) -> Fitness:
        bits = task.problem.n_items
        parts = [objectives.on_device(part, self.evaluator(part), bits) for part in draw_partitions(task)]
        if len({shape_of(part) for part in parts}) > 1:
            raise InputError("Too few groups hold each outcome for every partition to have the same folds.")
        partitions = jax.tree.map(lambda *leaves: np.stack(leaves), *parts)
        return replace(super().fitness(task, evaluator), partitions=partitions)

    def jobs(self, task: Task, evaluator: Any) -> list[Job]:
        """Each swarm optimises the last objective alone. Its archive keeps the cheap end of the front too."""
        parts = draw_partitions(task)
        seeds = np.random.SeedSequence(task.seed).generate_state(len(parts)).tolist()
        return [
            self.job(part, self.evaluator(part), _price_and_loss(task.options), seed)
            for part, seed in zip(parts, seeds, strict=True)
        ]

    def gather(self, task: Task, evaluator: Any, found: Sequence[Found]) -> Found:
        """The pool: each particle's best subset, as in the paper, and each partition's front.

        A swarm sees few rows and seeks no bargains, so with costs a local search on all the rows fills the
        pool's gaps. Scores from different partitions cannot be compared, so the pool is scored again.
        """
        pool = _distinct([*(one.bests for one in found if one.bests is not None), *map(_front, found)])
        evaluations, effort = sum(one.evaluations for one in found), task.options.effort
        if task.options.costs is not None and len(pool):
            # The pool is scored in the first iteration, and the rounds follow.
            local = Effort(effort.n_particles * effort.n_iterations, LOCAL_SEARCH_ROUNDS + 1)
            objective = objectives.on_host(task, evaluator, _price_and_loss(task.options))
            [refined] = run_jobs(
                [Job(objective, task.limits, 2, swarm.LocalSearch(), local, task.seed, pool)]
            )
            pool, evaluations = _distinct([pool, _front(refined)]), evaluations + refined.evaluations
        common = objectives.on_host(task, evaluator)
        losses = common.losses(common.scores(pool))
        history = [_together(steps) for steps in zip(*(one.history for one in found), strict=True)]
        return Found(pool, losses, np.ones(len(pool), bool), evaluations, history)

    def recommend(self, task: Task, loss: np.ndarray, burden: np.ndarray) -> int:
        if not _settles(task.options):
            return super().recommend(task, loss, burden)
        prevalence = np.average(task.problem.y, weights=task.problem.weights)
        slack = (1 - GAIN_KEPT) * max(prevalence * (1 - prevalence) - loss.min(), 0)
        return int(np.lexsort((loss, burden, loss > loss.min() + slack))[0])

    def rule(self, options: MultiswarmOptions) -> str:
        if not _settles(options):
            return super().rule(options)
        return (
            f"The {'shortest' if options.costs is None else 'cheapest'} form that keeps {GAIN_KEPT:.0%} of "
            "the best form's gain in Brier score, in the search, over giving everyone the same risk."
        )

    def item_scores(self, task: Task) -> tuple[np.ndarray, np.ndarray]:
        return item_scores(task.codes, task.problem.y, task.problem.weights)

    def describe(self, settings: Mapping[str, Any], words: Phrases) -> str:
        rows = f" of {settings['partition_size']:,} rows" if settings["partition_size"] else ""
        refined = " refined by a local search," if settings["costs"] else ""
        return (
            f"Following Ali and others, {count(settings['n_swarms'], 'independent binary particle swarm')} "
            f"({words.particles} each, {words.iterations}) each searched a partition{rows} drawn with "
            f"replacement. Their subsets were pooled,{refined} scored on all rows and compared on "
            f"{words.aims}. {self.describe_scoring(settings, words)}"
        )


def _settles(options: MultiswarmOptions) -> bool:
    """Whether nearly the best Brier score will do. A budget asks for the very best within it."""
    names = options.objective_names
    return names[-1] == "brier" and options.budget is None and not front.own_objectives(names)


def _price_and_loss(options: MultiswarmOptions) -> tuple[str, str]:
    return "items" if options.costs is None else "cost", options.objective_names[-1]


def _front(found: Found) -> np.ndarray:
    return found.masks[front.non_dominated(found.objectives.round(DECIMALS))]


def _distinct(parts: Sequence[Any]) -> np.ndarray:
    """The masks without repeats, in order of first appearance."""
    masks = np.concatenate(parts)
    return masks[np.sort(np.unique(masks, axis=0, return_index=True)[1])]


def _together(steps: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """One iteration of all swarms: their counts summed, and the mean of their best losses."""
    bests = [step["best"][-1] for step in steps]
    counts = {name: sum(step[name] for step in steps) for name in ("evaluations", "proposed", "front_size")}
    return {"iteration": steps[0]["iteration"], **counts, "best": [None if None in bests else np.mean(bests)]}
