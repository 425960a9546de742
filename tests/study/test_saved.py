import copy
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcbpso_jax import InputError, evaluate, load_result, validate
from mcbpso_jax.study.migrations import FORMAT_VERSION
from mcbpso_jax.survey import Reading
from tests.surveys import make_table


@pytest.fixture(scope="module")
def reloaded(guided, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guided")
    guided.save(folder)
    return load_result(folder)


def test_a_saved_result_opens_whole(guided, reloaded, paper, table, tmp_path):
    paper.save(tmp_path)
    for before, after in ((guided, reloaded), (paper, load_result(tmp_path))):
        assert after.record == before.record
        for name, form in before.forms.items():
            pd.testing.assert_frame_equal(after.form(name).predict(table).table, form.predict(table).table)
    assert "holds_rows" in [warning["kind"] for warning in paper.record["warnings"]]


@given(seed=st.integers(0, 10_000), rows=st.integers(1, 12))
def test_a_row_scores_the_same_in_any_company_and_column_order(guided, reloaded, table, seed, rows):
    rng = np.random.default_rng(seed)
    holed = table.mask(rng.random(table.shape) < 0.1)
    picked = rng.choice(len(table), rows)
    own_columns = holed.iloc[picked][rng.permutation(guided.form().items)].assign(extra="x")
    expected = guided.form().predict(holed).table.iloc[picked].reset_index(drop=True)
    pd.testing.assert_frame_equal(reloaded.form().predict(own_columns).table, expected)


def test_a_blank_form_gets_no_verdict(guided, table):
    rows = table.head(3).astype(object).assign(id=["a", "b", "c"])
    rows.loc[1, guided.form().items] = None
    found = guided.form().predict(rows, id_column="id")
    assert found.table["flagged"].isna().tolist() == [False, True, False]
    assert found.table["id"].tolist() == ["a", "b", "c"]
    assert "undecided" in [note.kind for note in found.notes]


def test_an_earlier_result_is_kept_unless_overwriting_is_asked_for_and_completes(
    guided, paper, tmp_path, monkeypatch
):
    guided.save(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match="already holds"):
        paper.save(tmp_path)

    write_bytes = type(tmp_path).write_bytes

    def disk_fills(path, contents):
        if path.suffix == ".npz":
            raise OSError("No space left on device")
        return write_bytes(path, contents)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(type(tmp_path), "write_bytes", disk_fills)
        paper.save(tmp_path, overwrite=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before

    paper.save(tmp_path, overwrite=True)
    assert load_result(tmp_path).record == paper.record
    assert len(list(tmp_path.iterdir())) == len(before)


def test_damaged_and_newer_results_are_named(guided, tmp_path):
    with pytest.raises(InputError, match="holds no result"):
        load_result(tmp_path)
    guided.save(tmp_path)
    next(tmp_path.glob("*.npz")).write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match="damaged"):
        load_result(tmp_path)
    (tmp_path / "result.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="Upgrade"):
        load_result(tmp_path)


def test_recalibrating_keeps_the_old_form_and_fits_the_new_population(guided):
    def population(seed):
        table = make_table(8000, seed)
        return table[(table["decay"] == 1) | (np.arange(8000) % 3 == 0)]

    result = copy.deepcopy(guided)
    old = validate(result, population(1), recalibrate=True)
    new = validate(result, population(2), form=old.recalibrated).estimate
    assert old.estimate["calibration"]["observed_over_expected"] > 1.2
    assert new["calibration"]["observed_over_expected"] == pytest.approx(1, abs=0.05)
    assert new["sensitivity"] == pytest.approx(0.8, abs=0.03)
    assert result.member() == guided.member()


def test_experts_forms_bring_their_gates_and_a_caveat(reloaded, table):
    result = copy.deepcopy(reloaded)
    member = result.member(evaluate(result, table, ["pain", "brand"]))
    assert (member["id"], member["items"]) == ("E1", ["pain", "brushes", "brand"])
    assert "optimistic" in member["note"]
    assert 0.03 < member["estimate"]["pauc"] < result.estimate["pauc"]
    with pytest.raises(InputError, match="not the study's data"):
        evaluate(result, table.head(300), ["pain"])


def test_a_recalibrated_form_knows_its_rows_and_its_rules_missing_codes(guided):
    result, new = copy.deepcopy(guided), make_table(seed=1)
    form = validate(result, new, reading=Reading(where="pain > -1"), recalibrate=True).recalibrated
    assert validate(result, new, form=form).warnings[0].kind == "same_rows"
    eligible = result.form(form).predict(new).table["eligible"].fillna(0)
    assert eligible.tolist() == ((new["pain"] > -1) & (new["pain"] != 9)).tolist()
