import pytest

from mcbpso_jax import Settings, run_study
from mcbpso_jax.survey import Reading, load_survey
from tests.surveys import CODEBOOK, QUICK, make_table


@pytest.fixture(scope="session")
def table():
    return make_table()


@pytest.fixture(scope="session")
def survey(table):
    return load_survey(table, "decay", Reading(codebook=CODEBOOK, subgroups=["age"]))


@pytest.fixture(scope="session")
def guided(survey):
    return run_study(survey, Settings(max_items=6, **QUICK))


@pytest.fixture(scope="session")
def paper(survey):
    return run_study(survey, Settings(method="paper", max_items=3, required_items=["sugar"], seed=3, **QUICK))
