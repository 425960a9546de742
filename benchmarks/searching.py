"""One search of some rows, as a study makes it."""

from mcbpso_jax.methods.search import prepare_searches, search_one, shortlist
from mcbpso_jax.outcomes import get_outcome
from mcbpso_jax.swarm.jobs import run_jobs


def task_of(survey, settings, seed, pad_to=None):
    return get_outcome(settings.purpose).task(survey, settings, seed, pad_to)


def prepare_search(survey, settings, seed, pad_to=None):
    return prepare_searches(settings.procedure, [lambda: task_of(survey, settings, seed, pad_to)])[0]


def run_search(survey, settings, seed, pad_to=None):
    return search_one(settings.procedure, task_of(survey, settings, seed, pad_to))


def finish_search(search, settings):
    """The shortlist of a search that is prepared already."""
    method = settings.procedure
    found = method.gather(search.task, search.evaluator, run_jobs(search.jobs))
    return shortlist(method, search.task, search.evaluator, found)
