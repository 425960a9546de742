"""Answers keep their meaning, and the user hears of whatever is doubtful."""

import json

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey import Encoder, Reading, Target, load_survey, subgroup_order, survey_from_arrays
from mcbpso_jax.survey.loading import load
from mcbpso_jax.survey.loading.cohort import eligible
from tests.survey.samples import answers, book, item, noted, people, survey_of


def test_missing_codes_are_per_item_and_reach_the_outcome():
    frame = pd.DataFrame({"a": [1, 7, 9, 2, 3], "b": [7, 9, 1, 2, 3], "y": [0, 1, 1, 0, 9]})
    codebook = book(a={"missing": "7;9"}, y={"missing": 9, "label": "Ill"})
    survey = load_survey(frame, "y", Reading(codebook=codebook))
    assert answers(survey, "a") == ["1", None, None, "2"]
    assert answers(survey, "b") == [7, 9, 1, 2]
    assert survey.flow == [("in the table", 5), ("with an outcome", 4)]
    saved = json.loads(json.dumps(survey.outcome.to_dict()))
    assert Target.from_dict(saved) == Target("y", "1", "0", ("9",), label="Ill")


def test_missing_for_all_columns_warns_where_it_takes_real_answers():
    columns = {"age": [70, 77, 80, 60], "q": [1, 77, 2, 3]}
    assert "77 in age (1 row)." in noted(survey_of(columns, missing=[77]), "missing codes")
    spared = survey_of(columns, {"age": {"missing": "-"}}, missing=[77])
    assert (answers(spared, "age")[1], answers(spared, "q")[1]) == (77, None)
    assert "missing codes" not in [note.kind for note in spared.notes]


def test_missing_for_all_columns_warns_where_it_takes_people_out_of_the_rule():
    columns = {"age": [70, 77, 80, 60, 65, 50], "q": [1, 2, 2, 3, 1, 3]}
    survey = survey_of(columns, missing=[77], where="age >= 60", exclude=["age"])
    assert "77 in age (1 row)." in noted(survey, "missing codes")


def test_none_is_an_answer_and_a_blank_mark_can_be_one():
    columns = {"q": ["None", "N/A", "NA", "EU"] * 5}
    assert answers(survey_of(columns), "q") == ["None", "N/A", None, "EU"] * 5
    declared = survey_of(columns, {"q": {"type": "nominal", "levels": "None;N/A;NA;EU"}})
    assert answers(declared, "q") == columns["q"]


@pytest.mark.parametrize(
    "scale",
    [
        ("No", "Yes"),
        ("3 - Poor", "2 - Fair", "1 - Good"),
        ("Never", "Rarely", "Sometimes", "Often", "Always"),
        ("Strongly disagree", "Disagree", "Neither agree nor disagree", "Somewhat agree", "Strongly agree"),
        ("Not at all", "Several days", "More than half the days", "Nearly every day"),
        ("Poor", "Fair", "Good", "Very good", "Excellent"),
        ("None", "Mild", "Moderate", "Severe"),
    ],
)
def test_worded_scales_are_ordered(scale):
    q = item(survey_of({"q": [*sorted(scale), "Don’t know"] * 2}), "q")
    assert (q.levels, q.off_scale) == (scale, ("Don’t know",))


def test_an_unknown_word_is_not_forced_onto_a_scale():
    survey = survey_of({"q": ["Never", "Now and then", "Often", "Always"] * 5})
    assert item(survey, "q").type == "nominal"
    assert "'Now and then'" in noted(survey, "odd answers")


def test_levels_order_any_scale_and_leave_the_rest_off_it():
    survey = survey_of(
        {"q": ["big", "small", "never been", "middling"]}, {"q": {"levels": "small;middling;big"}}
    )
    encoder = Encoder.fit(survey)
    assert [column.name for column in encoder.columns] == ["q", "q=never been"]
    assert np.sign(encoder.matrix(survey)).tolist() == [[1, -1], [-1, -1], [0, 1], [0, -1]]


def test_a_tick_box_is_yes_or_no_and_a_refusal_is_neither():
    survey = survey_of({"box": [14, None, 99, 14]}, {"box": {"type": "binary", "missing": "99"}})
    assert answers(survey, "box") == ["14", "0", None, "14"]


def test_a_constant_answer_that_one_person_missed_is_no_tick_box():
    assert survey_of({"age": np.arange(50) % 7, "q": [2] * 49 + [None]}).set_aside["q"] == "constant"


def test_parts_are_one_item():
    columns = {"cat": [1, None, 1, None], "age": [1, 2, 3, 4], "dog": [0, 1, 1, 0]}
    survey = survey_of(columns, {"cat": {"part_of": "pets"}, "dog": {"part_of": "pets"}})
    encoder = Encoder.fit(survey)
    assert [(i.name, i.sources) for i in survey.items] == [("pets", ("cat", "dog")), ("age", ("age",))]
    assert encoder.column_item.tolist() == [0, 0, 1]
    assert sorted(encoder.codes(survey)[:, 0]) == [0, 1, 2, 3]
    assert survey_of(columns, {"cat": {"part_of": "pets"}}, exclude=["pets"]).names == ("age", "dog")


def test_columns_that_are_not_questions_are_set_aside():
    n, rng = 40, np.random.default_rng(0)
    columns = {
        "row": rng.permutation(n) + 100,
        "household_id": np.arange(n) // 3 * 7 % 50 + np.arange(n) % 2,
        "code": [f"R_{i:x}z" for i in range(n)],
        "said": [f"it hurt on day {i}" for i in range(n)],
        "day": pd.date_range("2024-01-01", periods=n),
        "typed_day": ["3/4/2024", "5/4/2024"] * (n // 2),
        "nothing": None,
        "same": 1,
        "income": rng.choice(90_000, n, replace=False),
        "paid": rng.integers(0, 50, n),
    }
    survey = survey_of(columns)
    assert survey.names == ("income", "paid")
    assert list(survey.set_aside.values()) == [
        *["an identifier"] * 3,
        "free text",
        *["a date or time"] * 2,
        *("empty", "constant", "the outcome"),
    ]
    assert "row" in survey_of(columns, {"row": {"type": "numeric"}}).names


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2, 3, 4, 5, 99], "q (99)"),
        ([1, 2, 7, 9], "q (7, 9)"),
        ([-9, -1, 1, 2, 3], "q (-9, -1)"),
        ([55.5, 80.1, 120, 999], "q (999)"),
        (list(range(10)), None),
        (list(range(18, 100, 3)), None),
        ([-2, -1, 0, 1, 2], None),
    ],
)
def test_undeclared_codes_are_warned_of(values, codes):
    text = noted(survey_of({"q": values * 2}), "undeclared codes")
    assert codes in text if codes else not text


def test_an_item_that_gives_the_outcome_away_is_warned_of():
    frame = people(200).assign(told=lambda f: np.where(np.arange(200) < 10, 1 - f.sick, f.sick))
    text = noted(load_survey(frame, "sick"), "gives the outcome away")
    assert "told (AUC 0.95)." in text


@pytest.mark.parametrize(
    ("y", "positive", "message"),
    [
        ([1, 1, 1], None, "two values, but it has 1"),
        ([0, 1, 9], None, r"it has 3: .*'9' \(1 row\)"),
        ([1, 2, 2], None, "Say which is a case with --positive"),
        (["a", "b", "a"], "c", "--positive is 'c'"),
    ],
)
def test_bad_outcomes(y, positive, message):
    with pytest.raises(InputError, match=message):
        load_survey(pd.DataFrame({"q": [1, 2, 3], "y": y}), "y", Reading(positive=positive))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"type": "likert"}, "type 'likert'"),
        ({"role": "secret"}, "role 'secret'"),
        ({"missing": "7,9"}, "Separate codes with ';'"),
        ({"levels": "a,b,c"}, "None of the answers"),
        ({"levels": "a;A"}, "twice"),
        ({"type": "ordinal"}, "order of 'a', 'b', 'c' is not known"),
        ({"type": "numeric"}, "calls q numeric"),
    ],
)
def test_bad_codebooks(entry, message):
    with pytest.raises(InputError, match=message):
        survey_of({"q": ["a", "b", "c"] * 5}, {"q": entry})


def test_too_many_levels():
    with pytest.raises(InputError, match="more than 1,000 different answers"):
        survey_of({"q": np.arange(1001)}, {"q": {"type": "nominal"}})


def test_later_codebooks_override_and_a_saved_reading_needs_no_files(tmp_path):
    book(age={"label": "Age", "missing": "18..30", "role": "never ask"}).to_csv(first := tmp_path / "a.csv")
    survey = load_survey(people(), "sick", Reading(codebook=[first, book(AGE={"role": "on_record"})]))
    age = item(survey, "age")
    assert (age.label, age.role, age.missing) == ("Age", "on record", ("18..30",))
    first.unlink()
    again = Reading.from_dict(json.loads(json.dumps(survey.reading.to_dict())))
    assert load_survey(people(), "sick", again).items == survey.items


def test_design_columns():
    columns = {
        "q": range(6),
        "w": [1, 2, 0, 4, None, 6],
        "psu": [1, 2, 1, 1, 2, 1],
        "stratum": list("aaabbb"),
    }
    survey = survey_of(columns, weights="w", groups="psu", strata="stratum")
    assert survey.names == ("q",)
    assert survey.weights.tolist() == [1, 2, 4, 6]
    assert (survey.groups.tolist(), survey.strata.tolist()) == ([0, 1, 2, 2], [0, 0, 1, 1])
    part = survey.take([3, 1, 0]).take(np.array([True, False, True]))
    assert (answers(part, "q"), part.weights.tolist(), part.rows.tolist()) == ([5, 0], [6, 1], [5, 0])
    with pytest.raises(InputError, match="w holds '-1'"):
        survey_of(columns | {"w": -1}, weights="w")
    with pytest.raises(InputError, match="blank in 1 row"):
        survey_of(columns, groups="w")


def test_subgroups_of_excluded_and_numeric_columns():
    columns = {"q": [1, 2] * 5, "income": [*range(4, 20, 2), 99, None], "sex": [1, 2] * 5}
    codebook = {"income": {"missing": 99}, "sex": {"value_labels": "1=M;2=F"}}
    found = survey_of(columns, codebook, exclude=["income"], subgroups=["income", "sex"]).subgroups
    bands = ["under 8", "8 to under 12", "12 to under 16", "16 or more", "no answer"]
    assert found["income"].tolist() == np.repeat(bands, 2).tolist()
    assert subgroup_order(found["income"][::-1]) == bands
    assert found["sex"].tolist() == ["M", "F"] * 5
    cut = survey_of(columns, codebook, subgroups=["income:5"]).subgroups["income"]
    assert cut[:2].tolist() == ["under 5", "5 or more"]


def test_arrays_of_any_size():
    tiny = survey_from_arrays(pd.DataFrame([[0.5], [1.5], [2.5]]), np.array([0, 1, 1]))
    np.testing.assert_allclose(Encoder.fit(tiny).matrix(tiny)[:, 0], [-(1.5**0.5), 0, 1.5**0.5], rtol=1e-6)
    rising = pd.DataFrame({"id": np.arange(50.0)}, index=np.arange(50) // 2)
    survey = survey_from_arrays(rising, np.arange(50) % 2, weights=np.arange(50), groups=list("ab") * 25)
    assert (survey.names, survey.rows[0], survey.groups[:2].tolist()) == (("id",), 1, [0, 1])


def test_a_numeric_outcome_loads_by_the_shared_steps():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(10, 80, 90), "bmi": rng.normal(25, 3, 90), "w": [0, 1, 2] * 30})
    frame.loc[:9, "bmi"] = np.nan
    reading = Reading(where="age >= 18", weights="w")

    cohort = eligible(load.open_table(frame, reading, "bmi"), reading)
    known = ~cohort.cells("bmi").blank
    survey = load.survey_of(cohort.with_outcome(known), reading, load.OutcomeColumns(column="bmi"))

    assert survey.names == ("age",) and survey.set_aside == {"bmi": "the outcome", "w": "the weights"}
    np.testing.assert_array_equal(survey.rows, frame.query("age >= 18 and w > 0").dropna().index)
    np.testing.assert_array_equal(survey.weights, frame.w[survey.rows])
