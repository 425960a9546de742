"""Codes that are no quantities, answers that form a scale, wild cells, and new people who have shifted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax.survey import Encoder, Reading, inspect_table, load_survey
from mcbpso_jax.survey.codebook.wording import is_non_answer
from tests.survey.samples import answers, book, item, noted, survey_of

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "label",
    ["Don’t know", "DK/NA", "Refused", "-9. Refused", "Not asked in survey", "Missing; Unknown",
     "Can't choose", "Don't know/Not sure", "Prefer not to say", "Not applicable (N/A)",
     "Legitimate skip", "Weiß nicht"],
)  # fmt: skip
def test_labels_that_say_there_is_no_answer(label):
    assert is_non_answer(label)


@pytest.mark.parametrize(
    "label", ["None", "No", "Never", "Missing teeth", "Refused treatment", "No / unknown", ""]
)
def test_labels_that_are_answers(label):
    assert not is_non_answer(label)


def test_a_labelled_code_is_no_quantity_in_rules_subgroups_or_the_outcome():
    frame = pd.DataFrame({"age": [*range(10, 30), -1, -1], "y": [0, 1] * 10 + [0, 9]})
    codebook = book(age={"value_labels": "-1=Refused"}, y={"value_labels": "0=No;1=Yes;9=Don't know"})
    survey = load_survey(frame, "y", Reading(codebook=codebook, subgroups=["age:18"], versus="age < 18"))
    assert (len(survey.y), survey.subgroups["age"][-1]) == (21, "no answer") and np.isnan(survey.versus[-1])
    assert len(load_survey(frame, "y", Reading(codebook=codebook, where="age < 18")).y) == 8
    kept = survey_of({"age": frame["age"]}, {"age": {"value_labels": "-1=Refused", "off_scale": "-"}})
    assert answers(kept, "age")[-1] == -1


@pytest.mark.parametrize(
    "scale",
    [
        ("1 - Calm", "2", "3", "4", "5 - Tense"),
        ("0 Nothing", "1 Hardly", "2 Plenty", "10 Unbearable"),
        ("Against (-1)", "Torn (0)", "For (1)"),
        ("0", "1", "2", "3 or more"),
        ("1. Calm", "2. Edgy", "3. Tense"),
        ("1=Calm", "2=Edgy", "3=Tense"),
    ],
)
def test_answers_that_carry_their_number_are_ordered_by_it(scale):
    q = item(survey_of({"q": [*sorted(scale), "99 - Don't know"] * 5}), "q")
    assert (q.type, q.levels, q.off_scale) == ("ordinal", scale, ("99 - Don't know",))


@pytest.mark.parametrize(
    "words", [["1 - North", "2 - South", "3 - Other"], ["Ward (1)", "Clinic (1)", "Home (2)"]]
)
def test_numbered_categories_stay_unordered(words):
    assert item(survey_of({"q": words * 5}), "q").type == "nominal"


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ([1, 2, 3, 4, 5] * 10, "12345"),
        ([0, 1, 2, 3] * 10, "0123"),
        ([1, 2, 4, 5] * 10, ""),
        ([*range(12, 18)] * 10, ""),  # ages
        ([0, 1, 2] * 100 + [3], ""),  # a count, which new people may pass
    ],
)
def test_a_few_whole_numbers_in_a_row_are_a_scale(values, levels):
    q = item(survey_of({"q": values}), "q")
    assert (q.type, q.levels) == ("ordinal" if levels else "numeric", tuple(levels))


@pytest.mark.parametrize(
    ("values", "wild"),
    [
        (RNG.integers(0, 2, 300), 666),
        (RNG.integers(1, 3, 300), 11),
        (RNG.choice(["Yes", "No"], 300), 666),
        (RNG.choice(["Male", "Female"], 300), 666),
        (RNG.choice(["Never", "Sometimes", "Often"], 300), "Ofen"),
        (RNG.integers(1, 6, 300), 44),
        (RNG.integers(18, 85, 300), 6500),
        (RNG.normal(27, 5, 300).round(1), -2700),
    ],
)
def test_one_wild_cell_is_no_answer_and_is_named(values, wild):
    clean, frame = (
        survey_of({"q": values}),
        pd.DataFrame({"q": [*values[:7], wild, *values[8:]], "y": [0, 1] * 150}),
    )
    found = inspect_table(frame, "y")
    assert [replace(one, missing=()) for one in found.survey.items] == list(clean.items)
    assert answers(found.survey, "q") == [*answers(clean, "q")[:7], None, *answers(clean, "q")[8:]]
    [warning] = (note.text for note in found.survey.notes if note.warning)
    assert ("a value in q (row 8)" if wild == "Ofen" or len(str(wild)) > 4 else str(wild)) in warning
    assert (
        load_survey(frame, "y", Reading(codebook=found.codebook())).fingerprint()
        == found.survey.fingerprint()
    )
    assert answers(load_survey(frame, "y", Reading(codebook=book(q={"missing": "-"}))), "q")[7] is not None


def test_true_long_tails_lose_no_cell():
    tails = (
        RNG.lognormal(0, 2, (40, 500)),
        RNG.pareto(1, (40, 500)),
        RNG.negative_binomial(0.1, 0.1, (40, 500)),
    )
    survey = survey_of({f"q{i}": values for i, values in enumerate(np.concatenate(tails))})
    assert all((survey.responses(name).code >= 0).all() for name in survey.names)


def people(rows, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "kg": rng.normal(75, 12, rows),
        "age": rng.integers(18, 85, rows),
        "pay": rng.gamma(4, 9, rows),
    }
    columns |= {
        "q": rng.choice(5, rows, p=[0.5, 0.2, 0.1, 0.1, 0.1]) + 1,
        "smokes": (rng.random(rows) < 0.2) * 1,
    }
    return pd.DataFrame(columns | {"area": rng.choice(list("abcd"), rows, p=[0.7, 0.1, 0.1, 0.1])})


@pytest.mark.parametrize("first_format", [False, True])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("kg", lambda kg: kg * 2.2),
        ("pay", lambda pay: pay / 2.5),
        ("age", lambda age: age / 10),
        ("age", lambda age: age.mask(age.index == 3, -9)),
        ("q", lambda q: 6 - q),
        ("smokes", lambda smokes: 1 - smokes),
        ("area", lambda area: area.replace({"a": "b", "b": "a"})),
    ],
)
def test_new_people_in_other_units_or_codes_are_warned_of_by_item(name, change, first_format):
    encoder = Encoder.fit(survey_of(people(600, 0)))
    if first_format:
        encoder = replace(encoder, items=tuple(replace(one, usual=()) for one in encoder.items))
    new = people(200, 1)
    assert not encoder.read(new).notes and not encoder.read(new[:5]).notes
    found = encoder.read(new.assign(**{name: change(new[name])}))
    told = noted(found, "impossible values") + noted(found, "out of range") + noted(found, "shifted answers")
    assert [other for other in new if f" {other} " in told] == [name]
