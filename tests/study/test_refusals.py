from dataclasses import replace

import numpy as np
import pytest

from mcbpso_jax import InputError, Settings, score_subsets
from mcbpso_jax.study.run import prepare


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "greedy"}, "no method 'greedy'"),
        ({"learner": "svm"}, "learner does not apply to the guided"),
        ({"method": "paper", "learner": "forest"}, "no learner 'forest'"),
        ({"method": "paper", "confidence": 0.9, "paper_cut_off": True}, "not with paper_cut_off"),
        ({"paper_cut_off": True}, "does not apply to the guided"),
        ({"min_sensitivity": 80}, "between 0 and 1"),
        ({"min_sensitivity": float("nan")}, "between 0 and 1"),
        ({"outer_folds": 1}, "2 or more"),
        ({"outer_folds": 300}, "300 are needed"),
        ({"max_items": 0}, "max_items must be"),
        ({"seed": -1}, "seed must be"),
        ({"budget": 3}, "needs a table of costs"),
        ({"required_items": ["pian"]}, "Did you mean 'pain'"),
        ({"required_items": ["decay"]}, "set aside"),
        ({"required_items": ["brand", "pain"], "max_items": 2}, "make 3 questions"),
        ({"objectives": ["items", "redundancy"]}, "need a measure of performance"),
        ({"objectives": ["cost", "auc"]}, "cost needs a table"),
        ({"objectives": ["items", "f1"]}, "no objective 'f1'"),
        ({"objectives": ["auc", "auc"]}, "used twice"),
    ],
)
def test_options_that_cannot_be_met_are_named(survey, options, message):
    with pytest.raises(InputError, match=message):
        prepare(survey, Settings(**options))


def test_budgets_that_cannot_be_met(survey):
    costs = dict.fromkeys(survey.names, 2)
    with pytest.raises(InputError, match="the cheapest costs 2"):
        prepare(survey, Settings(costs=costs, budget=1))
    with pytest.raises(InputError, match="required items cost 4"):
        prepare(survey, Settings(costs=costs, budget=3, required_items=["brand"]))


def test_too_few_cases_are_counted(survey):
    def with_cases(n):
        return survey.take(np.concatenate([np.flatnonzero(survey.y)[:n], np.flatnonzero(~survey.y)]))

    with pytest.raises(InputError, match="found 9, and 10 are needed"):
        prepare(with_cases(9), Settings())
    assert prepare(with_cases(10), Settings()).max_items == 10


def test_the_first_measure_listed_ranks_the_forms(survey):
    settings = prepare(survey, Settings(objectives=["pAUC", "items", "error"]))
    assert settings.objective_names == ["items", "error", "pauc"]
    assert prepare(survey, settings).objective_names == ["items", "error", "pauc"]


def test_numpy_numbers_are_taken_as_pythons(survey):
    settings = prepare(survey, Settings(n_particles=np.int64(16), min_sensitivity=np.float32(0.8)))
    assert repr((settings.n_particles, settings.min_sensitivity)) == "(16, 0.8)"


@pytest.mark.parametrize(
    ("masks", "message"), [([[1, 0]], "2 bits"), ([[0] * 10], "is empty"), ([[2] * 10], "true and false")]
)
def test_bad_masks(table, masks, message):
    with pytest.raises(InputError, match=message):
        score_subsets(table.drop(columns="decay"), table["decay"], masks)


def test_cases_concentrated_in_one_group_are_refused_before_any_search(survey):
    groups, cases = np.arange(400) % 12, np.flatnonzero(survey.y)
    groups[cases], groups[cases[:5]] = 0, np.arange(1, 6)
    lopsided = replace(survey, groups=groups)
    with pytest.raises(InputError, match="would find it in 1, and 3 are needed"):
        prepare(lopsided, Settings(outer_folds=2))
    assert prepare(lopsided, Settings()).outer_folds == 5
