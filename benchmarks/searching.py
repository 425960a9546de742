"""One search of some rows, as a study makes it."""

from mcbpso_jax.methods.search import prepare_searches, search_one
from mcbpso_jax.outcomes import get_outcome


def task_of(survey, settings, seed, pad_to=None):
    return get_outcome(settings.purpose).task(survey, settings, seed, pad_to)


def prepare_search(survey, settings, seed, pad_to=None):
    return prepare_searches(settings.procedure, [lambda: task_of(survey, settings, seed, pad_to)])[0]


def run_search(survey, settings, seed, pad_to=None):
    return search_one(settings.procedure, task_of(survey, settings, seed, pad_to))
