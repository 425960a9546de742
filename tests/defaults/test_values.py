"""Signs, cases, impossible values, and what Python is told."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer

from mcbpso_jax import DataWarning, MCBPSOSelector, export_form, validate
from mcbpso_jax.study.sklearn_input import binary_outcome
from mcbpso_jax.survey.valid_ranges import Possible
from tests.defaults.conftest import clinic, study
from tests.surveys import QUICK

TABLE = clinic()
X = TABLE.drop(columns="ill")


@pytest.mark.parametrize("values", [{1: 1, 0: 2}, {1: "ill", 0: "well"}, {1: 1, 0: 0}])
def test_scikit_learns_scorers_see_a_good_screen_whichever_class_sorts_first(values):
    new = clinic(2000, 1)
    fitted = MCBPSOSelector(outer_folds=0, random_state=0, **QUICK).fit(X, TABLE["ill"].map(values))
    rows, y = new.drop(columns="ill"), new["ill"].map(values)
    assert fitted.pos_label_ == values[1]
    assert get_scorer("roc_auc")(fitted, rows, y) > 0.78
    assert np.mean(fitted.predict(rows)[new["ill"] == 1] == values[1]) > 0.72
    np.testing.assert_array_equal(
        fitted.predict(rows), fitted.classes_[(fitted.decision_function(rows) > 0) * 1]
    )


@pytest.mark.parametrize(
    ("common", "rare", "case", "said"),
    [
        (2, 1, 1, True),
        (1, 2, 2, True),
        ("well", "ill", "ill", True),
        (1, 0, 1, False),
        (1, -1, 1, False),
        ("Yes", "No", "Yes", False),
        ("case", "control", "case", False),
        (True, False, True, False),
    ],
)
def test_the_case_is_the_value_that_speaks_for_itself_or_else_the_rarer(common, rare, case, said):
    with warnings.catch_warnings(record=True, action="always") as heard:
        assert binary_outcome([common] * 300 + [rare] * 100, X)[1] == case
    assert [f"Taking {case!r} as the case" in str(one.message) for one in heard] == [True] * said


def test_a_codebooks_labels_speak_for_the_values():
    codebook = pd.DataFrame({"item": ["ill"], "value_labels": ["1=Yes;2=No"]})
    assert binary_outcome(pd.Series([1] * 300 + [2] * 100, name="ill"), X, None, codebook)[1] == 1


def test_python_hears_the_warnings_of_the_command_line():
    with pytest.warns(DataWarning) as heard:
        fitted = MCBPSOSelector(method="paper", learner="knn", max_items=3, outer_folds=0, **QUICK)
        fitted.fit(X, TABLE["ill"])
    saved = fitted.result_.contents.warnings
    assert {"holds_rows", "no_estimate"} <= {note.kind for note in saved}
    assert {note.text for note in saved} <= {str(one.message) for one in heard}
    with pytest.warns(DataWarning, match="rows that the form was fitted to"):
        validate(fitted.result_, TABLE)


@pytest.fixture(scope="module", params=["additive", "card", "early", "neighbours"])
def form(request, tmp_path_factory):
    options = {"method": "paper", "learner": "knn"} if request.param == "neighbours" else {}
    result = study(TABLE, required_items=["weight", "age", "mood"], outer_folds=0, **options)
    if request.param in ("card", "early"):
        exported = export_form(
            result, TABLE, tmp_path_factory.mktemp("x"), stop_early=request.param == "early"
        )
        return result.form(exported.form)
    return result.form()


@pytest.mark.parametrize(
    ("name", "value"),
    [("weight", -9), ("weight", 0), ("weight", 999), ("weight", 9999), ("mood", 9), ("mood", "god")],
)
def test_an_impossible_value_is_no_answer_is_named_and_clears_nobody(form, name, value):
    new = clinic(500, 1)
    right, wrong, blank = (
        form.predict(rows).table for rows in (new, *(new.assign(**{name: v}) for v in (value, None)))
    )
    reached = (wrong["impossible"] == name).to_numpy()
    assert reached.all() or (form.stopping and reached.any())
    assert (right["impossible"] == "").all()
    assert wrong["score"].tolist() == blank["score"].tolist()
    decided = wrong["flagged"].notna()
    assert (wrong["flagged"] == right["flagged"])[decided].mean() >= (1 if form.model.additive else 0.99)
    assert 0 < decided.sum() < len(new)


def test_ordinary_extremes_are_scored_as_given(form):
    scored = form.predict(X[:3].assign(weight=[75, 380, 200], age=[18, 99, 50])).table
    assert scored["flagged"].notna().all() and (scored["impossible"] == "").all()


def test_zero_and_long_tails_are_possible_where_the_study_comes_near_them():
    income = Possible.around(500, 8000, 90_000, 400_000)
    assert (
        not income.excludes(np.array([0, 1_000_000])).any() and income.excludes(np.array([-1, 999_999])).all()
    )


def test_the_selector_refers_whoever_an_impossible_value_might_clear():
    fitted = MCBPSOSelector(outer_folds=0, random_state=0, **QUICK).fit(X, TABLE["ill"])
    with pytest.warns(DataWarning, match="cannot take"):
        assert (fitted.predict(X.assign(weight=-9)) >= fitted.predict(X)).all()


def test_an_impossible_value_picks_no_subgroups_cut_off():
    reading = {"floor_within": "age:50", "exclude": ["age"]}
    form = study(TABLE, reading=reading, outer_folds=0).form()
    right, wrong = form.predict(X).table, form.predict(X.assign(age=-9)).table
    assert (wrong["impossible"] == "age").all() and wrong["flagged"].isna().any()
    assert (wrong["flagged"] == right["flagged"]).all()


def test_a_code_in_a_list_of_ticks_or_in_place_of_a_subgroup_clears_nobody():
    rng = np.random.default_rng(0)
    signs = np.where(TABLE["weight"] > 180, rng.choice(["Cough;Rash", "Rash;Cough", "Cough"], 400), "Rash")
    table = TABLE.assign(signs=signs, area=rng.choice(["north", "south"], 400)).drop(columns="weight")
    table.loc[0, "signs"] = "Rash;my knee"
    reading = {"floor_within": "area", "exclude": ["area"]}
    form = study(table, reading=reading, required_items=["signs"], outer_folds=0).form()
    for name in ("signs", "area"):
        wrong = form.predict(table.assign(**{name: "-9"})).table
        assert wrong["impossible"].str.contains(name).all() and wrong["flagged"].isna().any()
        assert (wrong["flagged"] == form.predict(table).table["flagged"]).all()
