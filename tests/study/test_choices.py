"""What a team can choose after, or beside, the search: cut-offs, floors, repeats and a rival screen."""

from copy import deepcopy
from itertools import pairwise

import numpy as np
import pytest
from msgspec import UNSET

from mcbpso_jax import InputError, MCBPSOSelector, Settings, add_cutoff, load_result, run_study, validate
from mcbpso_jax.evaluation.assessment import assess
from mcbpso_jax.evaluation.held_out import People, Screen
from mcbpso_jax.evaluation.measures import measure
from mcbpso_jax.evaluation.operating_points import assessment_at
from mcbpso_jax.evaluation.sampling import Sample
from mcbpso_jax.outcomes import SCREENING
from mcbpso_jax.survey import Reading, load_survey
from tests.surveys import CODEBOOK, QUICK, SAVED, make_table

RULE = "pain >= 0.3"
NEW = make_table(rows=6000, seed=5)


@pytest.fixture(scope="module")
def banded(table):
    """Cases with little pain score far lower than the others."""
    options = {"floor_within": "pain:0.3", "versus": RULE, "repeats": 2, "codebook": CODEBOOK, "max_items": 6}
    return MCBPSOSelector(random_state=0, **options, **QUICK).fit(table.drop(columns="decay"), table["decay"])


def test_a_cutoff_has_its_sensitivity_on_new_people_and_survives_saving(guided, tmp_path):
    result = deepcopy(guided)
    assert [add_cutoff(result, asked) for asked in (0.6, 0.9, 0.95)] == ["C1", "C2", "C3"]
    result.save(tmp_path)
    result, cases = load_result(tmp_path), NEW[NEW["decay"] == 1]
    for name, asked, room in (("C1", 0.6, 0.08), ("C2", 0.9, 0.05), ("C3", 0.95, 0.04)):
        member = result.entry(name)
        assert (member.asked, member.items) == (asked, result.entry().items)
        assert member.estimate.sensitivity == member.held_out.sensitivity == pytest.approx(asked, abs=0.03)
        assert result.form(name).predict(cases).table["flagged"].mean() == pytest.approx(asked, abs=room)
    assert not [note for note in validate(result, NEW, form="C1").warnings if note.kind == "sensitivity"]


def test_every_form_trades_specificity_for_sensitivity(guided):
    for member in guided.contents.front:
        points = member.operating_points
        shares = points.held_out.shares
        for falling in (points.threshold, shares["specificity"].value, shares["sensitivity"].value[::-1]):
            assert all(high >= low for high, low in pairwise(falling))
            assert falling[0] > falling[-1]
        found = assessment_at(points, member.estimate, points.asked.index(0.7))
        ratio = found.likelihood_ratios.positive
        assert ratio == pytest.approx(found.sensitivity / (1 - found.specificity), rel=2e-3)


def test_a_sensitivity_between_rows_gets_the_next_and_says_so(guided):
    result = deepcopy(guided)
    member = result.entry(add_cutoff(result, 0.883, form="F1"))
    assert (member.asked, member.source) == (0.89, "F1")
    assert "not below 0.883" in member.note
    for wrong in (0, 1, 90, float("nan")):
        with pytest.raises(InputError, match="share above 0"):
            add_cutoff(result, wrong)


@pytest.mark.parametrize("method", ["guided", "paper"])
def test_a_result_of_format_one_needs_its_table(method):
    result = load_result(SAVED / "format-1" / method)
    with pytest.raises(InputError, match="data are needed"):
        add_cutoff(result, 0.9)
    table = SAVED / "format-1" / "survey.csv"
    higher, lower = (result.entry(add_cutoff(result, asked, data=table)) for asked in (0.9, 0.6))
    assert higher.threshold < lower.threshold
    assert (higher.held_out.sensitivity, lower.held_out.sensitivity) == pytest.approx((0.9, 0.6), abs=0.08)


def test_a_recalibrated_form_does_not_borrow_its_sources_table(guided):
    result = deepcopy(guided)
    member = result.entry(validate(result, NEW, recalibrate=True).recalibrated)
    assert (member.operating_points, member.losses, member.estimate) == (None, None, UNSET)
    with pytest.raises(InputError, match=f"came from, {result.recommended}"):
        add_cutoff(result, 0.9, form=member.id)


def test_the_strongest_item_is_missed_and_noise_is_not(guided):
    longest = max(guided.contents.front, key=lambda member: member.length)
    losses = {loss.item: loss for loss in longest.losses}
    assert losses["pain"].folds == 5
    assert losses["pain"].intervals["pauc"][1] < 0
    assert losses["pain"].specificity < -0.05
    weak = [loss.pauc for name, loss in losses.items() if name.startswith(("noise", "age")) and loss.folds]
    assert weak
    assert min(weak) > losses["pain"].pauc / 2


def test_each_subgroup_keeps_the_floor_on_new_people(banded, tmp_path):
    banded.result_.save(tmp_path)
    result, cases = load_result(tmp_path), NEW[NEW["decay"] == 1].reset_index(drop=True)
    predicted = result.form().predict(cases).table
    band = np.select([cases["pain"] == 9, cases["pain"] < 0.3], ["no answer", "under 0.3"], "0.3 or more")
    own = predicted["flagged"].astype(float).groupby(band).mean()
    common = (predicted["score"] > result.form().threshold).groupby(band).mean()
    assert common["under 0.3"] < 0.7
    assert own.drop("no answer").between(0.74, 0.92).all()
    assert (banded.predict(cases.drop(columns="decay")) == predicted["flagged"].fillna(1)).all()
    validated = validate(result, NEW).evidence
    assert {group.level: group.sensitivity for group in validated.subgroups} == pytest.approx(own.to_dict())
    assert validated.within.other.sensitivity == pytest.approx(
        (predicted["score"] > result.form().threshold).mean()
    )
    higher = result.form(add_cutoff(result, 0.9)).within.thresholds
    assert all(higher[name] < threshold for name, threshold in result.form().within.thresholds.items())


def test_the_screen_in_use_is_counted_and_never_refitted(banded, table):
    new = validate(banded.result_, NEW, reading=Reading(versus=RULE)).evidence
    for versus, rows in ((banded.result_.contents.estimate.versus, table), (new.versus, NEW)):
        told = rows[rows["pain"] != 9]
        counted = (told["pain"] >= 0.3).groupby(told["decay"]).mean()
        assert (versus.name, versus.rows) == (RULE, len(told))
        assert (versus.other.sensitivity, versus.other.specificity) == pytest.approx(
            (counted[1], 1 - counted[0])
        )
        assert versus.difference.sensitivity == pytest.approx(versus.form.sensitivity - counted[1])


def test_a_paired_interval_is_that_of_the_people_who_differ():
    rng = np.random.default_rng(0)
    y, scores = rng.random(4000) < 0.3, rng.normal(size=4000)
    sample, flagged, other = Sample(y), scores > 0, scores > 0.2
    people = People(sample, np.zeros(4000, int), 0.8, 0, screen=Screen("rule", other.astype(float)))
    measured = measure(sample, scores, flagged, 0.8, flagged)
    found = assess(people, measured, scores=scores, flagged=flagged, risk=np.full(4000, 0.3)).versus
    differs = (flagged != other)[y]
    half = 1.96 * differs.std() / np.sqrt(y.sum())
    assert np.ptp(found.difference.intervals["sensitivity"]) / 2 == pytest.approx(half, rel=0.15)


def test_repeats_count_each_person_once(banded, guided, survey):
    once, twice = guided.contents, banded.result_.contents
    assert (len(twice.folds), twice.estimate.rows, twice.estimate.cases) == (10, 400, once.estimate.cases)
    widths = [np.ptp(record.estimate.intervals["auc"]) for record in (once, twice)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)
    rows = [split.rows for split in SCREENING.splits(survey, Settings(repeats=2))]
    assert sorted(np.concatenate(rows[5:])) == list(range(400))
    assert not any(np.array_equal(rows[0], later) for later in rows[5:])


def test_another_optimiser_searches_and_is_recorded(survey, guided):
    other = run_study(survey, Settings(max_items=6, optimizer="random", outer_folds=0, **QUICK)).contents
    assert other.settings.optimizer == "random"
    assert other.history != guided.contents.history


@pytest.mark.parametrize(
    ("reading", "settings", "message"),
    [
        ({"floor_within": "visit"}, {"method": "paper", "paper_cut_off": True}, "not with paper_cut_off"),
        ({"versus": RULE}, {"outer_folds": 0}, "versus needs outer folds"),
        ({}, {"repeats": 2, "outer_folds": 0}, "outer_folds is 0"),
        ({}, {"repeats": 0}, "1 or more"),
        ({}, {"optimizer": "ant"}, "Choose from"),
    ],
)
def test_what_cannot_be_done_is_refused(table, reading, settings, message):
    with pytest.raises(InputError, match=message):
        run_study(load_survey(table, "decay", Reading(**reading)), Settings(**settings))
