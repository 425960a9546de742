"""Ramps, the curves that they add up to, and wild numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax.survey import Encoder, Responses, load_survey
from mcbpso_jax.survey.encoding.columns import knot_quantiles

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "age": np.where(RNG.random(400) < 0.1, np.nan, RNG.integers(20, 81, 400)),
        "spent": np.where(RNG.random(400) < 0.9, 0, RNG.lognormal(3, 2, 400).round(2)),
        "mood": RNG.choice(["Never", "Sometimes", "Often", "Always"], 400),
        "smokes": RNG.choice(["Yes", "No"], 400),
        "y": RNG.integers(2, size=400),
    }
)
SURVEY = load_survey(FRAME, "y")
ENCODER = Encoder.fit(SURVEY, bends=True)


def ramps_of(encoder, source):
    return [column.ends for column in encoder.columns if column.ramp and column.source == source]


def test_ramps_join_given_values_and_leave_the_other_columns_as_they_were():
    assert ramps_of(ENCODER, "mood") == [(0, 1), (1, 2), (2, 3)] and not ramps_of(ENCODER, "smokes")
    assert len(ramps_of(ENCODER, "age")) == 8
    assert ramps_of(ENCODER, "spent")[0] == (0, FRAME["spent"][FRAME["spent"] > 0].min())
    straight = ENCODER.matrix(SURVEY)[:, ~ENCODER.ramps]
    np.testing.assert_allclose(straight, Encoder.fit(SURVEY).matrix(SURVEY), atol=0.15)


@pytest.mark.parametrize("encoder", [ENCODER, Encoder.fit(SURVEY)], ids=["bends", "straight"])
def test_a_curve_is_what_the_columns_add_for_any_possible_number(encoder):
    encoder = Encoder.from_dict(encoder.to_dict()).select([True, False, False, False])
    coef = RNG.normal(size=len(encoder.columns))
    ages = np.linspace(encoder.possible["age"].low, encoder.possible["age"].high, 101)
    rest = encoder.choices(0)[0].values @ coef
    found = encoder.read(pd.DataFrame({"age": ages})).matrix @ coef
    np.testing.assert_allclose(found, rest + np.interp(ages, *encoder.curve("age", coef)), atol=1e-5)


def test_a_blank_is_the_average_on_every_ramp():
    ramps = ENCODER.matrix(SURVEY)[:, ENCODER.ramps & (ENCODER.column_item == 0)]
    np.testing.assert_allclose(ramps[FRAME["age"].isna()][0], ramps.mean(axis=0), atol=1e-5)


def test_a_wild_number_leaves_everyone_elses_columns_nearly_as_they_were():
    code, number = SURVEY.responses("age")
    assert code[0] == 0
    wild = Responses(code, np.append(6500, number[1:]))
    survey = replace(SURVEY, stored={**SURVEY.stored, "age": wild})
    moved = Encoder.fit(survey, bends=True).matrix(survey) - ENCODER.matrix(SURVEY)
    assert np.abs(moved[1:, 0]).max() < 0.15


def test_a_table_of_many_numbers_gets_fewer_knots():
    assert [len(knot_quantiles(n)) for n in (128, 129, 512, 513)] == [9, 5, 3, 0]
