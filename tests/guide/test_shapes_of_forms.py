"""Forms on tables whose truth is not a straight line."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mcbpso_jax import Settings
from mcbpso_jax.fitness.guide import Projection, fit_shrunk
from mcbpso_jax.outcomes import SCREENING
from mcbpso_jax.survey import load_survey
from tests.guide.problems import mask_of, planted, problem_of

AGE = mask_of([0], 4)


def fitted(truth, rows):
    """A table of an age and three other numbers, its projection, and what the form of age alone adds."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 81, rows)} | {q: rng.normal(size=rows) for q in "abc"})
    frame["y"] = rng.random(rows) < expit(truth(frame["age"]) + 0.4 * frame["a"])
    encoder, problem = SCREENING.encode(load_survey(frame, "y"), Settings())
    projection = Projection(problem)
    curve = encoder.select(AGE).curve("age", projection.fit(AGE).coef)
    return frame, problem, projection, lambda ages: np.interp(ages, *curve)


def test_the_search_sees_a_u_shape_and_the_form_follows_it():
    _, problem, projection, adds = fitted(lambda age: ((age - 50) / 18) ** 2 - 2.5, 500)
    assert projection(np.eye(4, dtype=bool))["guide_fit"].argmax() == 0
    assert min(adds([22, 78])) > adds(50) + 1.2
    assert np.count_nonzero(fit_shrunk(problem, AGE).coef) == 1


def test_a_straight_truth_gives_nearly_a_line_on_few_rows():
    adds = fitted(lambda age: (age - 50) / 20 - 1.5, 380)[3]
    ages = np.arange(22, 79)
    assert np.corrcoef(ages, adds(ages))[0, 1] > 0.97


def test_with_many_cases_ages_that_nearly_rule_a_case_out_get_their_own_risk():
    frame, problem, projection, _ = fitted(lambda age: np.minimum(age - 45, 0) / 8 - 1, 8000)
    risk = expit(projection.fit(AGE).score(problem.X[:, problem.columns(AGE)]))
    young = frame["age"] < 30
    assert frame["y"][young].mean() / risk[young].mean() == pytest.approx(1, abs=0.15)


def test_a_form_without_the_deciding_item_gives_everyone_about_the_prevalence():
    X, _ = planted([], rows=500, columns=3)
    X[:, 0] = np.exp(1.5 * X[:, 0])
    problem = problem_of(X, X[:, 0] > np.quantile(X[:, 0], 0.92))
    projection, mask = Projection(problem, measures=("error",)), mask_of([2], 3)
    logits = projection.fit(mask).score(problem.X[:, [2]])
    assert expit(logits).mean() == pytest.approx(0.08, abs=0.02) and logits.max() < 0
    assert projection(mask[None])["error"][0] == pytest.approx(0.08, abs=0.02)
