"""Rules that score people, and the bands of subgroups."""

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax import InputError
from mcbpso_jax.survey import (
    Bands,
    Encoder,
    Reading,
    load_labelled,
    load_survey,
    read_table,
    survey_from_arrays,
)

NAN = np.nan
TABLE = pd.DataFrame(
    {
        "a": [0, 1, 2, 3, 9, None],
        "b": [0, 2, 0, 3, 1, 3],
        "smokes": ["no", "yes", "yes", "no", "no", "yes"],
        "tired": ["Never", "Often", "Rarely", "Always", "Never", "Often"],
        "age": [20, 30, 40, 50, 60, None],
        "ill": [0, 1, 0, 1, 0, 1],
    }
)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("a >= 2", [0, 0, 1, 1, NAN, NAN]),
        ("a + b >= 3", [0, 1, 0, 1, NAN, NAN]),
        ("(A+b) >= 3", [0, 1, 0, 1, NAN, NAN]),
        ("(a + b >= 3) or smokes == yes", [0, 1, 1, 1, NAN, 1]),
        ("not a+2*b > 4", [1, 0, 1, 0, NAN, NAN]),
        ("b * 2 - smokes == 3", [0, 1, 0, 0, 0, 0]),
        ("tired >= 'Often'", [0, 1, 0, 1, 0, 1]),
    ],
)
def test_the_screen_in_use_is_counted_as_it_is_written(rule, expected):
    reading = Reading(versus=rule, missing=[9], exclude=["a"])
    survey = load_survey(TABLE, "ill", reading)
    np.testing.assert_array_equal(survey.versus, expected)
    np.testing.assert_array_equal(survey.take(np.array([3, 4])).versus, expected[3:5])
    arrays = survey_from_arrays(TABLE.drop(columns="ill"), TABLE["ill"].to_numpy(), reading)
    np.testing.assert_array_equal(arrays.versus, expected)
    new = load_labelled(TABLE, Encoder.fit(survey), survey.outcome, None, reading)
    np.testing.assert_array_equal(new.versus, expected)


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        (Reading(versus="a + c >= 3"), "no column 'c', which --versus names"),
        (Reading(versus="a + tired >= 3"), "'Always' has no number"),
        (Reading(versus="a + b"), "a comparison should come last"),
        (Reading(versus="a + b > many"), "only with numbers"),
        (Reading(where="a + b > 1"), "cannot be read"),
    ],
)
def test_a_rule_that_cannot_be_counted_is_refused(reading, message):
    with pytest.raises(InputError, match=message):
        load_survey(TABLE, "ill", reading)


def test_saved_bands_put_new_people_where_the_study_would():
    survey = load_survey(TABLE, "ill", Reading(subgroups=["age:35", "smokes"], floor_within="AGE"))
    assert list(survey.subgroups["age"]) == [*["under 35"] * 2, *["35 or more"] * 3, "no answer"]
    bands = Bands.from_dict(survey.floor_bands.to_dict())
    new = read_table(pd.DataFrame({"Age": [35, 34.9, None]}))
    assert list(bands.assign(new)) == ["35 or more", "under 35", "no answer"]
    levels = load_survey(TABLE, "ill", Reading(floor_within="smokes")).floor_bands
    assert list(levels.assign(read_table(pd.DataFrame({"smokes": ["YES", "quit"]})))) == ["yes", "other"]
