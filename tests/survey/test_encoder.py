"""Encoding, and scoring new people."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey import Encoder, Reading, csv_bytes, inspect_table, load_labelled, load_survey
from tests.survey.samples import book, noted, people, survey_of

FRAME = people(200)
SURVEY = load_survey(FRAME, "sick")
ENCODER = Encoder.fit(SURVEY)

POOLS = [
    [-2.5, 0.001, 1, 7.25, 1e6, None],
    [1, 2, 3, 4, 5, "refused", None],
    ["Never", "Sometimes", "Always", "Don't know", None],
    ["a;b", "=c", "1=d", "é\\", "-", "'q'", 'x,"y"', "None", None],
    ["Yes", "no", "NO", None],
    [True, False],
    [3, None],
]


@st.composite
def tables(draw):
    """A table of mixed columns, of which some follow a gate, and its codebook."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n = draw(st.integers(6, 120))
    pools = draw(st.lists(st.sampled_from(POOLS), min_size=1, max_size=6))
    frame = pd.DataFrame({f"q{i}": rng.choice(np.array(pool, object), n) for i, pool in enumerate(pools)})
    codebook = {
        name: draw(st.sampled_from([{}, {"asked_if": "gate > 0"}, {"part_of": "all"}])) for name in frame
    }
    return frame.assign(gate=np.arange(n) % 3, y=np.arange(n) % 2), book(**codebook)


@given(tables(), st.sampled_from(["signal", "fill"]), st.data())
def test_encode_save_load_score(tmp_path_factory, table, blanks, data):
    frame, codebook = table
    survey = load_survey(frame, "y", Reading(codebook=codebook, blanks=blanks))
    encoder = Encoder.fit(survey.take(np.arange(len(frame)) % 4 > 0))
    mask = np.array([data.draw(st.booleans()) for _ in survey.items])
    mask[-1] = True
    expected = encoder.matrix(survey)[:, mask[encoder.column_item]]
    loaded = Encoder.from_dict(json.loads(json.dumps(encoder.select(mask).to_dict(), allow_nan=False)))
    assert loaded == encoder.select(mask)
    assert np.isfinite(expected).all() and np.abs(expected).max(initial=0) <= 4
    np.testing.assert_array_equal(loaded.matrix(survey), expected)
    path = tmp_path_factory.mktemp("new") / "people.csv"
    frame.iloc[:, ::-1].to_csv(path, index=False)
    np.testing.assert_array_equal(loaded.read(path).matrix, expected)
    row = data.draw(st.integers(0, len(frame) - 1))
    frame.iloc[[row]][[*loaded.leaves]].to_csv(path, index=False)
    np.testing.assert_array_equal(loaded.read(path).matrix, expected[[row]])


@given(tables())
def test_the_written_codebook_gives_the_same_reading(tmp_path_factory, table):
    frame, codebook = table
    found = inspect_table(frame, "y", Reading(codebook=codebook, missing=[-2.5]))
    (path := tmp_path_factory.mktemp("book") / "codebook.csv").write_bytes(csv_bytes(found.codebook()))
    again = load_survey(frame, "y", Reading(codebook=path))
    assert (again.items, again.fingerprint()) == (found.survey.items, found.survey.fingerprint())


@given(tables())
def test_a_row_is_the_sum_of_its_choices(table):
    frame, codebook = table
    survey = load_survey(frame, "y", Reading(codebook=codebook))
    encoder, total = Encoder.fit(survey), 0
    choices = [choice for i in range(len(survey.items)) for choice in encoder.choices(i)]
    for name, leaf in encoder.leaves.items():
        code, number = survey.responses(name)
        values = {(c.kind, c.answer): c.values for c in choices if c.source == name}
        keys = [("answer", answer) for answer in leaf.answers] + [("not asked", ""), ("blank", "")]
        if number is not None:
            keys[0] = ("number", "")
        rows = np.array([values[keys[c]] for c in code])
        for i, column in enumerate(encoder.columns):
            if column.source == name and column.kind == "value" and number is not None:
                rows[code == 0, i] = column.standardise(number[code == 0])
        total = total + rows
    np.testing.assert_allclose(total, encoder.matrix(survey), atol=1e-6)


def test_numbers_are_encoded_as_scikit_learn_would_from_training_rows_only():
    survey = load_survey(FRAME[["age", "change", "sick"]], "sick", Reading(blanks="signal"))
    train, test = np.arange(120), np.arange(120, 200)
    reference = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    expected = reference.fit(FRAME.iloc[train, :2]).transform(FRAME.iloc[test, :2]).clip(-4, 4)
    np.testing.assert_allclose(Encoder.fit(survey.take(train)).matrix(survey.take(test)), expected, atol=1e-5)


def test_with_fill_a_blank_is_never_a_predictor():
    survey = load_survey(FRAME, "sick", Reading(blanks="fill"))
    signal = Encoder.fit(load_survey(FRAME, "sick", Reading(blanks="signal")))
    assert "change=(blank)" in [column.name for column in signal.columns]
    assert not [column for column in Encoder.fit(survey).columns if column.kind == "blank"]
    assert "box" not in survey.names


def test_rare_answers_are_pooled():
    listed = {"q": {"type": "nominal", "levels": "a;b;c;d;e"}}
    survey = survey_of({"q": ["a"] * 50 + ["b"] * 44 + list("ccddee")}, listed)
    assert [column.name for column in Encoder.fit(survey).columns] == ["q=a", "q=b", "q=(rare answers)"]


def test_codes_are_quantile_bins_and_a_category_for_no_answer():
    values = np.random.default_rng(0).normal(size=100)
    survey = survey_of({"x": [*values, None], "rare": [0] * 98 + [1, 2, 2]})
    codes = Encoder.fit(survey).codes(survey)
    assert codes[:, 0].tolist() == [*(pd.qcut(values, 5, labels=False) + 1), 0]
    assert np.bincount(codes[:, 1]).tolist() == [98, 1, 2]


def test_legal_values_are_those_of_real_answers():
    matrix, legal = ENCODER.matrix(SURVEY), ENCODER.legal_values()
    for i, column in enumerate(ENCODER.columns):
        expected = [] if column.name in ("age", "change") else np.unique(matrix[:, i])
        np.testing.assert_array_equal(legal[i][~np.isnan(legal[i])], expected)
    assert [c.source for c, block in zip(ENCODER.columns, ENCODER.exclusive, strict=True) if block >= 0] == [
        "region"
    ] * 3


def test_a_survey_read_from_another_table_is_matched_by_answer():
    rows = (FRAME.pain != "Never") & (FRAME.region != "None")
    other = load_survey(FRAME[rows].iloc[:, ::-1], "sick")
    np.testing.assert_array_equal(ENCODER.matrix(other), ENCODER.matrix(SURVEY)[rows])


def test_codes_and_labels_are_the_same_answers_across_files(tmp_path):
    codebook = {"q": {"type": "nominal", "value_labels": "1=Bus;2=Car;3=Foot;9=Refused", "missing": 9}}
    survey = survey_of({"q": [1, 2, 3, 9]}, codebook)
    encoder = Encoder.fit(survey)
    labels = {"q": {3: "Bus", 1: "Car", 2: "Foot", 8: "Unsure"}}
    renumbered = pd.DataFrame({"q": [3, 1, 2, 8]})
    pyreadstat.write_sav(
        renumbered, str(path := tmp_path / "new.sav"), variable_value_labels=labels, missing_ranges={"q": [8]}
    )
    for data in (path, pd.DataFrame({"Q": ["bus", "Car", "Foot", "Refused"]})):
        new = encoder.read(data)
        np.testing.assert_array_equal(new.matrix, encoder.matrix(survey))
        assert not new.notes


def test_unseen_answers_and_odd_numbers_are_reported():
    new = ENCODER.read(FRAME[:3].assign(region=["Mars", "Mars", "None"], age=[30, 999, 30], change=0))
    told = noted(new, "impossible values")
    assert "region in 2 rows" in told and "age in 1 row ('999')" in told and "Mars" not in told
    assert new.unanswered.tolist() == [1, 2, 0]
    assert "age in 1 row (such as 130" in noted(ENCODER.read(FRAME[:1].assign(age=130)), "out of range")
    with pytest.raises(InputError, match="age needs a number, but holds '30 years'"):
        ENCODER.read(FRAME[:1].assign(age="30 years"))


def test_blank_rate_drift():
    assert not ENCODER.read(people(200, seed=1)).notes
    assert "smokes 100% (training 0%)" in noted(ENCODER.read(FRAME.assign(smokes=None)), "blank rates")


def test_a_blank_form_is_unanswered_even_if_it_holds_only_boxes_and_records():
    survey = survey_of({"age": [1, 2, 3, 4], "box": [1, None, 1, None]}, {"age": {"role": "on record"}})
    new = Encoder.fit(survey).read(pd.DataFrame({"age": [3, 3, None], "box": [1, None, None]}))
    assert (new.blank.tolist(), new.unanswered.tolist()) == ([False, True, True], [0, 2, 2])


def test_labelled_rows():
    frame = FRAME.rename(columns={"sick": "ill"}).assign(w=2.0)
    frame.loc[:9, "ill"] = None
    reading = Reading(where="age >= 40 and region != 'Mars'", weights="w", subgroups=["smokes"])
    rows = load_labelled(frame, ENCODER, SURVEY.outcome, "ill", reading)
    kept = (frame.age >= 40) & frame.ill.notna()
    np.testing.assert_array_equal(rows.answers.matrix, ENCODER.matrix(SURVEY)[kept])
    assert rows.y.tolist() == (frame.ill[kept] == 1).tolist()
    assert rows.subgroups["smokes"].tolist() == frame.smokes[kept].tolist()
    with pytest.raises(InputError, match="outcome holds '2'"):
        load_labelled(FRAME.assign(sick=FRAME.sick + 1), ENCODER, SURVEY.outcome)
