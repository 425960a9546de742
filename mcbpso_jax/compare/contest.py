"""A whole comparison: one table, one fitness, and the same allowance for every optimiser."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import jax
import numpy as np

from mcbpso_jax.compare import tables
from mcbpso_jax.compare.baseline import has_baseline
from mcbpso_jax.compare.comparison import Comparison, Split
from mcbpso_jax.compare.forms import Trials
from mcbpso_jax.compare.rivals import Rival, run_rival
from mcbpso_jax.compare.rules import DEFAULT_OPTIMIZERS, Rules
from mcbpso_jax.compare.runs import Allowance, run_seeds
from mcbpso_jax.compare.speed import time_baseline
from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness import devices
from mcbpso_jax.fitness.fitness import Fitness
from mcbpso_jax.hardware.processes import replicate
from mcbpso_jax.outcomes import SCREENING
from mcbpso_jax.outcomes.screening.settings import Settings
from mcbpso_jax.study.arrays import as_frame, binary_outcome, named_costs, named_items
from mcbpso_jax.study.run import prepare
from mcbpso_jax.survey import Reading, Survey, survey_from_arrays
from mcbpso_jax.survey.notes import tell


def compare_optimizers(
    X: Any,
    y: Any,
    optimizers: Any = DEFAULT_OPTIMIZERS,
    *,
    seeds: int = 20,
    evaluations: int | None = None,
    hint: bool = False,
    baseline: bool | None = None,
    random_state: int = 0,
    pos_label: Any = None,
    codebook: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    **options: Any,
) -> Comparison:
    """Run optimisers on one table, with the same objectives, limits and number of distinct subsets scored.

    `Rules` describes the arguments from `optimizers` to `baseline`. The others, and `options` such as
    `method`, `max_items` and `costs`, are those of `MCBPSOSelector` and its `fit`. One of `outer_folds` folds
    is held out from every search.
    """
    rules = Rules(optimizers=optimizers, seeds=seeds, evaluations=evaluations, hint=hint, baseline=baseline)
    if unknown := options.keys() - {field.name for field in fields(Settings)}:
        raise InputError(f"compare_optimizers has no option {min(unknown)!r}.")
    frame = as_frame(X)
    cases = binary_outcome(y, frame, pos_label, codebook)[2]
    survey = survey_from_arrays(
        frame, cases, Reading(codebook=codebook), weights=sample_weight, groups=groups
    )
    options["required_items"] = named_items(options.get("required_items"), frame)
    options["costs"] = named_costs(options.get("costs"), frame)
    options.setdefault("seed", random_state)
    return run_comparison(survey, Settings(**options), rules)


def run_comparison(
    survey: Survey,
    settings: Settings,
    rules: Rules,
    *,
    held_out: Survey | None = None,
    progress: Callable[[str, float], None] = lambda stage, done: None,
) -> Comparison:
    """Compare optimisers on a survey that is loaded already.

    Args:
        held_out: other rows of the same survey, on which forms are tried in place of an outer fold.
    """
    if jax.process_count() > 1:
        raise InputError("A comparison runs in one process. Start it without MCBPSO_COORDINATOR.")
    given = settings if held_out is None else replace(settings, outer_folds=0)
    survey = settings.candidates(survey)
    settings = prepare(survey, given)
    tell(survey.notes)
    # A method's default particles and patience suit its own optimiser, so only those that were given apply.
    evaluations = rules.evaluations or settings.effort.n_particles * settings.effort.n_iterations
    allowance = Allowance(int(evaluations), given.n_particles, given.patience, rules.hint)
    if settings.outer_folds:
        fold = next(SCREENING.splits(survey, settings))
        survey, held_out = fold.training, fold.held_out

    with devices.use_devices(settings.devices):
        progress("Preparing the fitness", 0.0)
        method, names = settings.procedure, settings.objective_names
        task = SCREENING.task(survey, settings, settings.seed)
        evaluator = method.evaluator(task)
        fitness = method.job(task, evaluator, names, task.seed).objective
        if not isinstance(fitness, Fitness):
            raise InputError("A comparison needs a learner written in JAX, not a scikit-learn classifier.")

        entrants = rules.entrants()
        entries: dict[str, tables.Entry] = {}
        seeds = range(settings.seed, settings.seed + rules.seeds)
        for label, optimizer in entrants.items():
            progress(f"Running {label}", len(entries) / (len(entrants) + 1))
            entries[label] = _enter(optimizer, fitness, allowance, seeds)

        progress("Measuring the fronts", len(entries) / (len(entrants) + 1))
        stages = tables.progress_table(entries, allowance.marks)
        trials = Trials(method, task, evaluator, survey.names, held_out)
        fronts = tables.fronts_table(entries, names, trials)
        light = trials.half_burden([run for entry in entries.values() for run in entry.runs])
        runs, speed, remarks = tables.runs_table(entries, stages, trials, light), None, []
        if has_baseline() if rules.baseline is None else rules.baseline:
            progress("Timing pymoo with scikit-learn", len(entries) / (len(entrants) + 1))
            try:
                speed = time_baseline(survey, settings, allowance)
            except InputError as error:
                remarks.append(f"The scikit-learn baseline was not timed. {error}")
        unseen = np.zeros(0, bool) if held_out is None else held_out.y
        counts = (int(count) for y in (survey.y, unseen) for count in (len(y), y.sum()))
        return Comparison(
            runs=runs,
            progress=stages,
            fronts=fronts,
            settings=settings,
            allowance=allowance,
            split=Split(len(survey.items), *counts),
            burden=trials.burden,
            light=light,
            device=devices.describe(),
            speed=speed,
            remarks=tuple(remarks),
        )


def _enter(optimizer: Any, fitness: Fitness, allowance: Allowance, seeds: range) -> tables.Entry:
    particles = allowance.particles_of(optimizer)
    if not isinstance(optimizer, Rival):
        return tables.Entry(*run_seeds(optimizer, fitness, allowance, seeds), particles)
    placed, limits = replicate(replace(fitness, mesh=None), None), fitness.limits

    def losses(masks: np.ndarray) -> Any:
        return placed(np.pad(masks, ((0, 0), (0, len(limits.allowed) - masks.shape[1]))))

    # The first call compiles the fitness.
    run_rival(optimizer, losses, limits, fitness.n_objectives, allowance._replace(evaluations=1), 0)
    runs = [run_rival(optimizer, losses, limits, fitness.n_objectives, allowance, seed) for seed in seeds]
    return tables.Entry(runs, np.nan, particles)
