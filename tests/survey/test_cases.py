"""Invented tables in the shapes of real exports that were once refused or misread."""

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax import InputError
from mcbpso_jax.survey import Encoder, Reading, csv_bytes, inspect_table, load_survey, read_table
from tests.survey.samples import CASES, answers, item, layout, noted, ticks

TIRED = "In the last week, how often were you tired?"
SYMPTOMS = {"Tired?": "ordinal", "Symptoms": ["Cough", "Fever", "Rash"]}


def case(name, target="ill", **options):
    path = CASES / name if "/" in name else next((CASES / name).glob("data.*"))
    codebook = next(path.parent.glob("dictionary.csv"), None)
    return load_survey(path, target, Reading(codebook=codebook, **options))


@pytest.mark.parametrize(
    ("name", "target", "items"),
    [
        ("qualtrics-tabs-in-question", "ill", {"Q1": "ordinal", "Q2": "ordinal"}),
        ("qualtrics-timing-columns", "ill", {"Q1": "ordinal", "Q2": "ordinal"}),
        ("qualtrics-multiselect-codes", "ill", {"Q1": list("123456"), "Q2": "ordinal"}),
        ("kobo-select-multiple", "ill", {"signs": ["cough", "fever", "rash"], "tired": "ordinal"}),
        ("redcap-label-export/one_form.csv", "Ill?", SYMPTOMS),
        ("redcap-label-export/two_forms.csv", "Ill?", SYMPTOMS),
        (
            "surveymonkey-two-rows",
            "Are you ill?",
            {"Do you smoke?": "binary", "How often are you tired?": "ordinal"},
        ),
        ("numbered-scale-labels", "ill", dict.fromkeys("abc", "ordinal")),
        ("redcap-self-calc", "ill", {"tired": "ordinal", "running": "numeric"}),
        ("redcap-long-descriptive", "ill", {"tired": "ordinal"}),
    ],
)
def test_the_items_of_an_export(name, target, items):
    survey = case(name, target)
    assert (layout(survey), len(survey.y)) == (items, 200)
    assert not any(note.warning for note in survey.notes)


def test_timers_and_the_browser_are_named():
    assert "T1_Page Submit, T1_Click Count, M1_Browser" in noted(
        case("qualtrics-timing-columns"), "set aside"
    )


def test_a_cell_of_ticked_choices_is_one_question():
    survey, name = case("google-forms-checkboxes", "Ill"), "Which signs do you have?"
    boxes = pd.read_csv(CASES / "google-forms-checkboxes" / "data.csv")[name].str.get_dummies(";")
    assert sorted(layout(survey)[name]) == list(boxes) and survey.questions.tolist() == [1, 1, 1]
    np.testing.assert_array_equal(ticks(survey, name), boxes[layout(survey)[name]])


@pytest.mark.parametrize(("name", "people"), [("redcap-events-same-person", 75), ("duplicated-rows", 300)])
def test_a_person_is_one_group_with_or_without_an_identifier(name, people):
    frame = pd.read_csv(CASES / name / "data.csv")
    survey, nameless = case(name), load_survey(frame.iloc[:, 1:], "ill")
    assert noted(survey, "repeated people") and noted(nameless, "copied rows")
    for groups in (survey.groups, nameless.groups):
        assert len(set(zip(groups, frame.iloc[:, 0], strict=True))) == len(set(groups)) == people


def test_a_repeating_instrument_is_named_with_what_to_do():
    text = noted(case("redcap-repeating"), "on other rows")
    assert all(words in text for words in ("pain", "repeating instrument diary", "one row per person"))


def test_labelled_codes_leave_the_scale():
    survey = case("labelled-negative-codes")
    assert layout(survey) == {
        "trust": "numeric",
        "age": "numeric",
        "children": "numeric",
        "health": "ordinal",
    }
    assert min(age for age in answers(survey, "age") if isinstance(age, float)) == 18
    assert item(survey, "health").levels == tuple("12345")
    assert "age (-5 = Missing; Unknown" in noted(survey, "non-answers")


def test_a_typo_costs_one_cell():
    clean, typo = case("one-typo/clean.csv"), case("one-typo/typo.csv")
    ages = answers(clean, "age")
    assert typo.items == clean.items and answers(typo, "age") == [*ages[:5], None, *ages[6:]]
    assert "'6500' in age (line 7)" in noted(typo, "stray cells")


@pytest.mark.parametrize("name", ["zero", "tenth", "minus9", "ok"])
def test_other_units_are_warned_of(name):
    notes = Encoder.fit(case("wrong-units/train.csv")).read(CASES / "wrong-units" / f"{name}.csv").notes
    assert {(note.warning, ": age " in note.text) for note in notes} == (
        set() if name == "ok" else {(True, True)}
    )


def test_a_codebook_may_end_with_an_item_called_total(tmp_path):
    folder = CASES / "codebook-last-item-total"
    found = inspect_table(folder / "data.csv", "ill", Reading(codebook=folder / "dictionary.csv"))
    (path := tmp_path / "codebook.csv").write_bytes(csv_bytes(found.codebook()))
    assert (
        load_survey(folder / "data.csv", "ill", Reading(codebook=path)).fingerprint()
        == found.survey.fingerprint()
    )


def test_a_name_with_a_comma_is_put_together_again():
    pieces = TIRED.split(", ")
    survey = case("comma-in-column-name", "Ill", exclude=[*pieces, "Do you smoke?"], subgroups=pieces)
    assert (survey.names, list(survey.subgroups)) == (("Which signs do you have?",), [TIRED])


def test_a_bad_byte_points_to_the_encoding():
    assert "--encoding" in noted(read_table(CASES / "sav-bad-byte" / "end.sav"), "encoding")
    with pytest.raises(InputError, match="--encoding"):
        read_table(CASES / "sav-bad-byte" / "middle.sav")


def test_the_first_release_took_a_second_header_for_a_person():
    assert len(read_table(CASES / "surveymonkey-two-rows" / "data.csv", version=1).frame) == 201


# The start of each table's fingerprint, as the first release read it.
FIRST_RELEASE = {
    ("duplicated-rows", "ill"): "7c7b9cf30c7f",
    ("google-forms-checkboxes", "Ill"): "7b5f4497078a",
    ("kobo-select-multiple", "ill"): "9edefcc2d7be",
    ("labelled-negative-codes", "ill"): "53644ba74194",
    ("numbered-scale-labels", "ill"): "846667f064e9",
    ("one-typo/typo.csv", "ill"): "fd8a2758968a",
    ("qualtrics-timing-columns", "ill"): "9752d6087750",
    ("redcap-events-same-person", "ill"): "6f84a8faefc5",
    ("redcap-label-export/one_form.csv", "Ill?"): "1bf4a3c106a2",
    ("redcap-repeating", "ill"): "e6fcd4817735",
}


@pytest.mark.parametrize(("name", "target"), FIRST_RELEASE)
def test_a_reading_saved_by_the_first_release_reads_as_it_did(name, target):
    saved = case(name, target).reading.to_dict() | {"blanks": "signal", "version": 1}
    path = CASES / name if "/" in name else next((CASES / name).glob("data.*"))
    survey = load_survey(path, target, Reading.from_dict(saved))
    assert survey.fingerprint().startswith(FIRST_RELEASE[name, target])
    encoder = Encoder.from_dict(Encoder.fit(survey).to_dict())
    np.testing.assert_array_equal(encoder.read(path).matrix[survey.rows], encoder.matrix(survey))
