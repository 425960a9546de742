"""Cut-offs and figures that allow for what was fitted and chosen."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax import DataWarning, InputError, MCBPSOSelector, evaluate, export_form, load_result
from mcbpso_jax.methods.front import Subset, rechosen
from mcbpso_jax.survey import Reading, load_survey
from tests.defaults.conftest import SMALL, clinic, study
from tests.surveys import QUICK, SAVED


def noisy(rows, seed):
    """Weak signal among many items, so that a form's own rows flatter it."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 40)).round(2)
    y = rng.random(rows) < 1 / (1 + np.exp(1.9 - 0.3 * X[:, :4].sum(axis=1)))
    return pd.DataFrame(X).add_prefix("x").assign(ill=y * 1)


def test_without_outer_folds_a_form_and_its_card_keep_their_sensitivity(tmp_path):
    new, found = noisy(4000, 99), []
    for seed in range(6):
        result = study(table := noisy(380, seed), outer_folds=0, max_items=10, seed=seed)
        card = export_form(result, table, tmp_path / str(seed)).form
        found.append([result.predict(new, form)["flagged"][new["ill"] == 1].mean() for form in (None, card)])
    assert result.estimate is None and result.member()["cut_off"] == "cross-fitted"
    assert np.mean(found, axis=0).min() > 0.76
    result.save(tmp_path / "saved")
    assert load_result(tmp_path / "saved").record == result.record


def test_with_too_few_cases_to_hold_any_out_everyone_is_flagged():
    table = clinic(60).assign(ill=[1] * 3 + [0] * 57)
    assert study(table, outer_folds=0).predict(table)["flagged"].all()


def test_the_papers_cut_off_is_used_only_by_name_and_by_results_that_were_made_with_it():
    options = {"method": "paper", "learner": "logistic", "outer_folds": 0}
    assert study(clinic(), **options).member()["cut_off"] == "cross-fitted"
    assert study(clinic(), paper_cut_off=True, **options).member()["cut_off"] == "paper"
    assert load_result(SAVED / "format-1" / "paper").contents.settings.paper_cut_off


def test_independent_swarms_find_the_items_of_a_rare_outcome():
    table = clinic(2400)
    table = pd.concat([table[table["ill"] == 0], table[table["ill"] == 1][:100]]).assign(
        **{
            f"n{i}": np.random.default_rng(i).integers(1, 6, (table["ill"] == 0).sum() + 100)
            for i in range(8)
        }
    )
    result = study(table, method="multiswarm", rules=False, outer_folds=2)
    assert {"weight", "age"} <= set(result.form().items) and result.estimate["auc"] > 0.75


@pytest.fixture(scope="module")
def chosen():
    return study(noisy(380, 0), max_items=10)


def test_evaluating_a_form_of_the_front_gives_that_forms_figures(chosen):
    result = deepcopy(chosen)
    for old in (chosen.entry(), chosen.contents.front[3]):
        new = result.entry(evaluate(result, noisy(380, 0), old.items[::-1]))
        for name in ("pauc", "sensitivity", "specificity"):
            assert getattr(new.held_out, name) == pytest.approx(getattr(old.held_out, name), abs=0.005)
        assert new.threshold == pytest.approx(old.threshold, abs=0.02)


def test_nearly_a_form_of_the_front_is_not_better_than_chance_on_noise():
    aucs = []
    for seed in range(3):
        table = noisy(380, seed).assign(ill=noisy(380, seed + 50)["ill"])
        result = study(table, max_items=10)
        other = next(name for name in table if name not in result.form().items)
        aucs.append(result.entry(evaluate(result, table, [*result.form().items[1:], other])).held_out.auc)
    assert np.mean(aucs) < 0.57


def test_items_that_the_search_did_not_choose_stay_in_every_fold():
    def front(*forms):
        return [Subset(items=list(f), length=len(f), redundancy=0, search_scores={}) for f in forms]

    own, other = front("a", "ab", "abc"), front("a", "ax", "axy")
    expected = {"abc": "axy", "abq": "axq", "acq": "axq", "pq": "pq", "bcq": "xyq"}
    found = {items: "".join(rechosen(list(items), own, other, lambda i: i)) for items in expected}
    assert found == expected


def with_source(flipped=0):
    table = clinic().assign(
        hba1c=lambda t: np.random.default_rng(0).uniform(0, 1.5, 400) + 5 + 1.6 * t["ill"]
    )
    table.loc[: flipped - 1, "ill"] ^= 1
    return table


@pytest.mark.parametrize(
    "change",
    [
        lambda lab: lab,
        lambda lab: lab.mask(lab.index % 3 == 0),
        lambda lab: lab.where((lab < 6.55) | (lab.index % 2 == 0), 10 - lab),
        lambda lab: lab.gt(6.55).map({True: "told", False: "never told"}),
        lambda lab: lab.gt(6.55).map({True: 1}),
    ],
)
@pytest.mark.parametrize("flipped", [0, 3])
def test_an_item_that_reproduces_the_outcome_is_set_aside_and_named(change, flipped):
    table = with_source(flipped)
    survey = load_survey(table.assign(hba1c=change(table["hba1c"])), "ill")
    assert "hba1c" not in survey.names and survey.set_aside["hba1c"] == "reproduces the outcome"
    assert [note.warning for note in survey.notes if "hba1c" in note.text] == [True]


def test_it_stays_if_it_is_required_and_takes_its_follow_ups_along_if_not(mcbpso):
    table = with_source()
    codebook = pd.DataFrame({"item": ["q0"], "asked_if": ["hba1c > 5.5"]})
    assert {"hba1c", "q0"} <= set(load_survey(table, "ill", Reading(codebook=codebook)).set_aside)
    with pytest.warns(DataWarning, match="reproduces the outcome"):
        fitted = MCBPSOSelector(outer_folds=0, **QUICK).fit(table.drop(columns="ill"), table["ill"])
    assert "hba1c" not in fitted.get_feature_names_out()
    with pytest.raises(InputError, match="reproduces the outcome"):
        evaluate(fitted.result_, table, ["hba1c"])
    fitted.set_params(required_items=["hba1c"]).fit(table.drop(columns="ill"), table["ill"])
    assert "hba1c" in fitted.get_feature_names_out()
    table.to_csv("data.csv", index=False)
    assert mcbpso(f"select data.csv --target ill --require hba1c --outer-folds 0 --out run {SMALL}")[0] == 0
    assert "hba1c" in load_result("run").form().items and mcbpso("export run data.csv")[0] == 0


def test_strong_honest_items_stay(data_dir):
    kidney = load_survey(data_dir / "ckd" / "chronic_kidney_disease.arff", "class", Reading(positive="ckd"))
    thyroid = load_survey(data_dir / "turney" / "thyroid" / "thyroid.csv", "disease")
    assert {"hemo", "pcv", "sg"} <= set(kidney.names) and "TSH" in thyroid.names
