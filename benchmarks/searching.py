"""One search of some rows, as a study makes it."""

import numpy as np

from mcbpso_jax.fitness.objectives import sign
from mcbpso_jax.methods.search import prepare_searches, search_each, shortlist
from mcbpso_jax.outcomes import get_outcome
from mcbpso_jax.swarm.jobs import run_jobs


def task_of(survey, settings, seed, pad_to=None):
    return get_outcome(settings.purpose).task(survey, settings, seed, pad_to)


def prepare_search(survey, settings, seed, pad_to=None):
    return prepare_searches(settings.procedure, [lambda: task_of(survey, settings, seed, pad_to)])[0]


def run_search(survey, settings, seed, pad_to=None):
    task = task_of(survey, settings, seed, pad_to)
    return search_each(settings.procedure, [lambda: task], lambda _, found: found)[0]


def finish_search(search, settings):
    """The shortlist of a search that is prepared already."""
    method = settings.procedure
    found = method.gather(search.task, search.evaluator, run_jobs(search.jobs))
    return shortlist(method, search.task, search.evaluator, found)


def ranking_loss(found):
    """The loss of each subset of a shortlist in the objective that ranks forms."""
    measure = found.task.options.objective_names[-1]
    return sign(measure) * np.array([subset.search_scores[measure] for subset in found.subsets])
