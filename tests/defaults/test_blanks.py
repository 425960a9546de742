"""A blank predicts only where it would come again in the field."""

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax import export_form, validate
from mcbpso_jax.survey import Encoder, Reading, inspect_table, load_survey
from tests.defaults.conftest import CASES, clinic, study
from tests.survey.samples import answers, book, noted, survey_of


def ordered_for_the_sick(rows, seed, blank=np.nan, everyone=False):
    """`lab` is noise, and is measured on 85% of cases and 20% of the others."""
    table, rng = clinic(rows, seed), np.random.default_rng(seed + 100)
    measured = everyone | (rng.random(rows) < np.where(table["ill"], 0.85, 0.2))
    return table.assign(
        lab=pd.Series(rng.lognormal(1, 0.6, rows).round(1), dtype=object).where(measured, blank)
    )


def alone(survey, name):
    """How far apart an additive model of one item can put its blanks and its answers, on average."""
    encoder = Encoder.fit(survey, bends=True).select(np.array(survey.names) == name)
    matrix, given = encoder.matrix(survey), survey.responses(name).code
    blank = (given == -1) | np.isin(given, survey.silent.get(name, ()))
    return np.abs(matrix[blank].mean(axis=0) - matrix[~blank & (given >= 0)].mean(axis=0)).max()


def test_the_promised_specificity_holds_once_everyone_is_measured():
    folder = CASES / "test-ordered-for-the-sick"
    result = study(folder / "data.csv", "y")
    found = validate(result, folder / "new.csv").estimate
    assert found["specificity"] == pytest.approx(result.estimate["specificity"], abs=0.07)


@pytest.mark.parametrize(
    ("blank", "reading", "settings"),
    [
        (np.nan, {}, {}),
        (np.nan, {"blanks": "fill"}, {}),
        (-9, {}, {}),
        ("not requested", {}, {}),
        (999.9, {}, {}),
        (np.nan, {}, {"method": "paper", "learner": "knn", "max_items": 4}),
    ],
)
def test_a_test_that_was_ordered_for_the_sick_flatters_nothing(blank, reading, settings):
    options = {"required_items": ["lab", "weight"], "outer_folds": 3} | settings
    result = study(ordered_for_the_sick(800, 0, blank), reading=reading, **options)
    found = validate(result, ordered_for_the_sick(6000, 1, everyone=True)).estimate
    assert result.estimate["auc"] < found["auc"] + 0.05
    assert result.contents.comparisons.all_items.auc < 0.84
    assert result.estimate["specificity"] < found["specificity"] + 0.1


@pytest.mark.parametrize("values", [[0.1, 0.2, 0.4, 90.0], ["a", "b", "b", "c"], ["no"] * 19 + ["yes"]])
def test_no_column_tells_a_blank_from_the_answers(values):
    column = pd.Series(np.resize(values, 1000), dtype=object).mask(np.arange(1000) >= 200)
    assert alone(survey_of({"q": column}), "q") < 1e-5
    assert alone(survey_of({"q": column}, blanks="signal"), "q") > 1


def with_follow_up(unexplained=0.0):
    table, rng = clinic(), np.random.default_rng(1)
    asked = (table["mood"] >= 4) & (table["age"] >= 30) & (rng.random(400) >= unexplained)
    return table.assign(pills=pd.Series(rng.integers(1, 4, 400)).where(asked))


def test_blanks_that_found_skip_logic_explains_predict_and_the_form_says_when_to_skip(tmp_path):
    assert alone(load_survey(with_follow_up(), "ill"), "pills") > 1
    result = study(with_follow_up(), required_items=["pills"], outer_folds=0)
    for path in export_form(
        result, with_follow_up(), tmp_path, formats="scorecard,redcap,web"
    ).files.values():
        assert "Give no answer here if mood is less than “4”, or if age is less than 30." in path.read_text(
            "utf-8"
        )


@pytest.mark.parametrize(
    ("unexplained", "reading"), [(0.3, {}), (0, {"exclude": ["mood"]}), (0, {"blanks": "fill"})]
)
def test_blanks_that_a_gate_explains_only_in_part_or_that_is_not_at_hand_do_not(unexplained, reading):
    assert alone(load_survey(with_follow_up(unexplained), "ill", Reading(**reading)), "pills") < 1e-5


@pytest.mark.parametrize(("label", "predicts"), [("Refused", True), ("Not recorded", False)])
def test_a_refusal_is_a_persons_own_answer(label, predicts):
    entries = {"q": {"missing": "9", "value_labels": f"9={label}", "type": "numeric"}}
    assert (alone(survey_of({"q": [1, 2, 3, 9] * 50}, entries), "q") > 1) == predicts
    columns = Encoder.fit(survey_of({"q": [1, 2, 3, label] * 50})).columns
    assert (f"q={label}" in [column.name for column in columns]) == predicts


def test_undeclared_codes_are_no_answer_in_items_and_in_rules():
    table = pd.DataFrame(
        {"a": [0, 1, 2, 3, 9] * 20, "b": [0, 1, 2, 3] * 25, "kg": [60.5, 71, 83, 95, -9] * 20}
    )
    survey = load_survey(table.assign(y=[0, 0, 1, 1] * 25), "y")
    assert answers(survey, "a")[:5] == ["0", "1", "2", "3", None] and answers(survey, "kg")[4] is None
    assert "a (9), kg (-9)" in noted(survey, "undeclared codes")
    assert len(load_survey(table, "a + b >= 4").y) == 80
    assert answers(survey_of(table, {"a": {"missing": "-"}}), "a")[4] == 9


@pytest.mark.parametrize(
    "values",
    [
        [0, 1, 2, 3, 4, 5, 7],
        [92, 95, 96, 97, 98, 99],
        [1, 3, 5, 7, 9],
        [1, 5, 9],
        [-1, 0, 1, 2],
        [40, 52, 65, 88],
        [0, 1, 2, 3, 4, 7],
        range(-6, 13),
        [0] * 30 + [*range(1, 40)],
    ],
)
def test_answers_that_only_look_like_codes_stay(values):
    assert (survey_of({"q": [*values] * 20}).responses("q").code >= 0).all()


@pytest.mark.parametrize(
    ("centre", "code", "rows"),
    [(80, 0, 3), (80, 0, 200), (80, -100, 9), (80, 999.9, 40), (0, -999, 40), (3, 99.9, 9)],
)
def test_a_heap_far_from_the_measurements_is_no_answer(centre, code, rows):
    values = np.random.default_rng(0).normal(centre, 1 + centre / 8, 400).round(1)
    values[:rows] = code
    assert (survey_of({"q": values}).responses("q").code < 0).tolist() == [True] * rows + [False] * (
        400 - rows
    )


@pytest.mark.parametrize(("decimals", "heap", "rows"), [(0, 0, 290), (1, 216.13436, 9)])
def test_a_count_that_is_mostly_none_and_a_shared_measurement_stay(decimals, heap, rows):
    values = np.random.default_rng(0).normal(30, 5, 400).round(decimals)
    values[:rows] = heap
    assert (survey_of({"q": values}).responses("q").code >= 0).all()


@pytest.mark.parametrize(
    ("target", "exclude"),
    [("ill", ["score"]), ("ill", []), ("score >= 70", ["ill"]), ("score >= 70", ["ill", "score"])],
)
def test_the_outcome_is_never_a_gate(target, exclude):
    table = clinic().assign(score=np.random.default_rng(0).integers(0, 100, 400))
    table["ill"] = (table["score"] >= 70) * 1
    table["treated"] = table["mood"].where(table["ill"] == 1)
    found = inspect_table(table, target, Reading(exclude=exclude, codebook=book(treated={"type": "numeric"})))
    assert found.proposals == {}
    assert alone(found.survey, "treated") < 1e-5
