"""How a scorecard is made, judged and kept."""

import re
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from typer.testing import CliRunner

from mcbpso_jax import InputError, add_cutoff, export_form, load_result, validate
from mcbpso_jax.cli import app
from mcbpso_jax.formats.fields import Fields
from mcbpso_jax.formats.questions import Question
from mcbpso_jax.formats.screening_sheet import risk_table
from mcbpso_jax.forms.calibration import fit_calibration
from mcbpso_jax.forms.risk_curve import fit_risk_curve
from mcbpso_jax.forms.rounding import MOST_BANDS, band_edges, round_model
from mcbpso_jax.forms.scorecard import Points, card_model, read_card
from mcbpso_jax.study.own_table import own_survey
from mcbpso_jax.survey import BLANK, Encoder, Item, Reading, survey_from_arrays
from tests.export.conftest import with_site
from tests.export.readers import circle
from tests.report.studies import TABLE, people, study


def numeric_survey(numbers):
    frame, codebook = pd.DataFrame({"x": numbers}), pd.DataFrame({"item": ["x"], "type": ["numeric"]})
    return survey_from_arrays(frame, np.arange(len(numbers)) % 2 == 0, Reading(codebook=codebook))


@given(
    centre=st.sampled_from([0, -40, 2015, 3e7]),
    spread=st.sampled_from([0.002, 0.7, 3, 250, 1e6]),
    kind=st.sampled_from(["normal", "skewed", "whole", "mostly zero"]),
    sign=st.sampled_from([-1, 1]),
)
def test_bands_are_few_round_and_true_to_the_model(centre, spread, kind, sign):
    rng = np.random.default_rng(0)
    z = rng.normal(size=400)
    z = {"normal": z, "skewed": np.exp(z), "whole": z, "mostly zero": np.arange(400) < 2}[kind]
    numbers = centre + (np.round(z * max(spread, 1)) if kind == "whole" else z * spread)
    survey = numeric_survey(numbers)
    encoder = Encoder.fit(survey)
    card = round_model(encoder, np.array([sign]), 0.3, survey)
    totals, edges = card.totals(survey), card.encoder.edges["x"]
    assert 0 < len(edges) < MOST_BANDS
    assert all(edge == float(f"{edge:.12g}") for edge in edges)
    exact = 0.3 + sign * encoder.matrix(survey)[:, 0]
    assert np.var(card.offset + card.unit * totals - exact) < 0.12 * np.var(exact)


def test_bands_follow_a_step_and_a_bend():
    rng = np.random.default_rng(0)
    numbers = np.exp(rng.normal(-4, 1.5, 3000)).round(4)
    curve = np.array([0, 0.0059, 0.0061, 0.1, 0.5]), np.array([1, 0.0, 3, 3, 1])
    edges = band_edges(numbers, np.ones(3000), curve, allowed=0)
    effect = pd.Series(np.interp(numbers, *curve))
    banded = effect.groupby(np.searchsorted(edges, numbers, side="right")).transform("mean")
    assert 0.006 in edges
    assert len(edges) < MOST_BANDS
    assert (effect - banded).var() < 0.01 * effect.var()


def test_risks_level_off_where_the_outcomes_do():
    rng = np.random.default_rng(0)
    totals = rng.normal(20, 6, 8000).round()
    true = 0.35 * expit((totals - 20) / 3)
    y, top = rng.random(8000) < true, totals >= 30
    assert fit_calibration(totals, y, None)(totals[top]).mean() > true[top].mean() + 0.1
    curve = fit_risk_curve(totals, y, None)
    assert curve(totals[top]).mean() == pytest.approx(true[top].mean(), abs=0.04)
    assert (np.diff(curve(np.arange(60))) > 0).all()


def test_the_stated_share_referred_is_that_of_the_printed_cut_off(case):
    survey = own_survey(case.result, with_site(TABLE) if case.form.within else TABLE)
    flagged = case.form.score(survey) > case.form.cut_offs(TABLE.iloc[survey.rows])
    stated = case.result.entry(case.exported.form).estimate
    assert stated.referred == pytest.approx(np.average(flagged, weights=survey.weights), abs=0.015)
    assert stated.sensitivity > 0.75


def test_a_card_keeps_the_sensitivity_that_its_form_was_given(card, tmp_path):
    result = deepcopy(card.result)
    name = export_form(result, TABLE, tmp_path, form=add_cutoff(result, 0.6, "E1")).form
    assert 0.6 <= validate(result, people(4000, 2), form=name).evidence.sensitivity < 0.8
    assert "sensitivity of 60%" in (tmp_path / f"scorecard-{name}.html").read_text("utf-8")


def test_a_file_of_the_form_that_is_not_written_again_is_kept_and_named(card, tmp_path):
    (tmp_path / "redcap-S1.csv").write_text("edited")
    exported = export_form(deepcopy(card.result), TABLE, tmp_path, form="S1", formats=["web"])
    assert (exported.redcap, list(exported.files)) == (None, ["web"])
    assert "redcap-S1.csv" in exported.notes[-1].text
    assert (tmp_path / "redcap-S1.csv").read_text() == "edited"


def test_one_rare_and_weighty_answer_does_not_round_the_others_away():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((500, 5)) < [0.1, 0.5, 0.5, 0.5, 0.5], columns=list("abcde")).astype(int)
    survey = survey_from_arrays(frame, np.arange(500) % 2 == 0, Reading())
    encoder, effects = Encoder.fit(survey), np.array([8, 0.2, 0.3, 0.4, 0.5])
    card = round_model(encoder, effects * [column.scale for column in encoder.columns], 0.0, survey)
    usual = frame["a"] == 0
    assert np.corrcoef(card.totals(survey)[usual], (frame @ effects)[usual])[0, 1] > 0.97


def test_a_number_on_an_edge_is_in_the_upper_band_even_in_single_precision(card):
    encoder = Encoder.fit(numeric_survey(np.linspace(-1e7, 1e7, 30) + 0.5))
    table = Points(encoder.items[0], {BLANK: 9}, (-0.3, 0.7, 2e7), (0, 5, 2, 7))
    encoder, model = card_model(encoder, [table])
    numbers = [-0.3001, -0.3, 0.6999, 0.7, 19_999_999, 2e7]
    for values in (numbers, np.float32(numbers[:4])):
        totals = model.score(encoder.read(pd.DataFrame({"x": values})).matrix).tolist()
        assert totals == [circle(table.rows(), number) for number in numbers][: len(values)]
    assert model.score(encoder.read(pd.DataFrame({"x": [np.nan]})).matrix).tolist() == [9]
    assert read_card(replace(card.result.form("S1"), encoder=encoder, model=model)) == [table]


def test_a_long_risk_table_is_grouped_but_not_across_the_cut_off(card):
    form = card.result.form("S1")
    finer = replace(
        form,
        model=replace(form.model, points=10 * form.model.points),
        calibration=replace(form.calibration, slope=form.calibration.slope / 10),
        threshold=200.5,
    )
    rows = risk_table(finer)
    spans = [[int(end) for end in totals.split("–")] for totals, _, _ in rows]
    assert len(rows) <= 61
    assert [span[0] for span in spans] == [0, *(span[-1] + 1 for span in spans[:-1])]
    assert [referred for _, _, referred in rows] == [span[-1] > 200 for span in spans]
    assert 201 in [span[0] for span in spans]


def test_field_names_are_valid_and_distinct():
    reserved = [
        "Class",
        "case",
        "action",
        "new",
        "submit",
        "event_id",
        "meta",
        "screen_total",
        "screen_sum_2",
    ]
    wanted = [
        "Age",
        "age",
        "âge",
        "2nd",
        "年齢",
        "性別",
        "record id",
        "redcap_event",
        "x" * 40,
        "x" * 41,
        "a__b_",
        *reserved,
    ]
    items = [Item(name=name, label=name, type="numeric") for name in wanted]
    fields = Fields([Question(1, item) for item in items])
    names = [field.name for field in fields.of.values()]
    assert len({*names, "record_id"}) == len(wanted) + 1
    assert not {name.lower() for name in reserved} & set(names)
    assert all(re.fullmatch(r"(?!redcap_)[a-z](_?[a-z0-9])*", name) and len(name) <= 26 for name in names)


@pytest.mark.parametrize("form", [None, "F2"])
def test_the_loss_is_measured_from_the_folds_own_forms(form, tmp_path):
    """Before rounding, the figures are the study's own, which no refit of the final items could give."""
    result = study("guided")
    member = result.member(export_form(result, TABLE, tmp_path, form=form).form)
    before, original = member["rounding"]["before"], result.member(form)["held_out"]
    for name in ("pauc", "auc", "sensitivity", "specificity"):
        assert before[name] == pytest.approx(original[name], abs=1e-6)
        assert member["rounding"]["change"][name] == pytest.approx(member["held_out"][name] - before[name])
    assert (member["origin"], member["cut_off"], member["refitted"]) == ("scorecard", "cross-fitted", False)


def test_on_new_people_the_cut_off_keeps_the_sensitivity_and_little_is_lost(card):
    new = people(6000, 2)
    exact, rounded = (validate(card.result, new, form=name).estimate for name in ("E1", "S1"))
    assert 0.8 <= rounded["sensitivity"] < 0.97
    assert rounded["auc"] > exact["auc"] - 0.01
    assert rounded["calibration"]["observed_over_expected"] == pytest.approx(1, abs=0.2)
    assert rounded["error"] < 0.3
    assert "optimistic" in card.result.member("S1")["note"]


def test_missing_wording_is_named_and_a_codebook_supplies_it(card, tmp_path):
    notes = {note.kind: note.text for note in card.exported.notes}
    assert "no wording for packs, cough, noise," in notes["wording"]
    assert "answers to noise are bare codes" in notes["answer wording"]
    words = pd.DataFrame({"item": ["packs", "cough", "noise"], "wording": ["How many?", "Cough?", "Noisy?"]})
    words["value_labels"] = ["", "", "0=Quiet;1=Loud"]
    for form in ("E1", "S1"):
        result = deepcopy(card.result)
        again = export_form(result, TABLE, tmp_path, form=form, codebook=words)
        assert (again.form, list(result.forms)) == ("S1", list(card.result.forms))
        assert not {"wording", "answer wording"} & {note.kind for note in again.notes}
        assert "<span>Loud</span>" in again.scorecard.read_text("utf-8")
        assert result.form("S1").predict(card.rows).table.equals(card.verdicts)


def test_a_recalibrated_scorecard_is_printed_with_its_new_cut_off(card, tmp_path):
    result, new = deepcopy(card.result), people(900, 3).query("age < '50'")
    name = validate(result, new, form="S1", recalibrate=True).recalibrated
    page = export_form(result, TABLE, tmp_path, form=name).scorecard.read_text("utf-8")
    verdicts = result.form(name).predict(card.rows).table
    cut = int(re.search(r'id="cut-off">(\d+)', page)[1])
    assert cut == verdicts.query("flagged == 1")["score"].min() < result.form("S1").threshold
    assert "All figures are held out" not in page


def test_other_data_are_refused_and_nothing_is_written(tmp_path):
    result = study("guided")
    with pytest.raises(InputError, match="they differ in noise"):
        export_form(result, TABLE.assign(noise=TABLE["noise"].to_numpy()[::-1]), tmp_path / "out")
    with pytest.raises(InputError, match="may only add wording"):
        export_form(
            result, TABLE, tmp_path / "out", codebook=pd.DataFrame({"item": ["age"], "missing": ["50"]})
        )
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file, not a folder"):
        export_form(result, TABLE, tmp_path / "file" / "out")
    assert "S1" not in result.forms


def test_without_outer_folds_no_performance_is_shown(tmp_path):
    result = study("paper")
    exported = export_form(result, TABLE, tmp_path)
    member, page = result.member(exported.form), exported.scorecard.read_text("utf-8")
    assert (member["held_out"], member["cut_off"], member["refitted"]) == (None, "cross-fitted", False)
    assert "there is no estimate of how the form will do" in page
    assert "Partial AUC" not in page
    logistic, points = (result.form(name).predict(TABLE).table["score"] for name in (None, exported.form))
    assert logistic.corr(points, method="spearman") > 0.95


def test_the_command_refits_a_model_that_is_not_additive_and_says_so(tmp_path):
    saved, data, out = tmp_path / "saved", tmp_path / "data.csv", tmp_path / "scores.csv"
    study("multiswarm").save(saved)
    TABLE.to_csv(data, index=False)
    run = CliRunner().invoke(app, ["export", str(saved), str(data)], catch_exceptions=False)
    assert "refitted as an additive one" in run.output
    assert "refitted as an additive one" in (saved / "export" / "scorecard-S1.html").read_text("utf-8")
    assert 'data-form="S1"' in (saved / "report.html").read_text("utf-8")
    assert load_result(saved).member("S1")["cost"] <= 6
    CliRunner().invoke(app, ["predict", str(saved), str(data), "--form", "S1", "--out", str(out)])
    assert (pd.read_csv(out)["score"] % 1 == 0).all()
