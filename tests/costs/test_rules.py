import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from benchmarks.printed_rules import meets, recount
from mcbpso_jax.forms.trees.conditions import Condition, plain_number
from mcbpso_jax.forms.trees.consolidation import RuleRows, TreePath, consolidate
from mcbpso_jax.forms.trees.knowledge import Knowledge, build_knowledge, rows_kept_back
from mcbpso_jax.forms.trees.voting import Tree, grow_trees
from mcbpso_jax.structs import plain, typed
from mcbpso_jax.survey import Encoder, Reading, Responses, load_survey

CODEBOOK = pd.DataFrame(
    [
        {"item": "hemo", "label": "Haemoglobin, g/dl", "type": "numeric"},
        {"item": "town", "label": "Town", "type": "nominal"},
        {"item": "brush", "label": "Brushing", "type": "ordinal", "levels": "never;weekly;daily"},
        {"item": "packs", "label": "Packs a year", "type": "numeric", "asked_if": "smokes = 1"},
    ]
)


def make_frame(rows=1500):
    """Blanks, a skip, a nominal item and a long tail all bear on the outcome."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "hemo": np.where(rng.random(rows) < 0.15, np.nan, rng.normal(13, 2, rows).round(1)),
            "town": np.where(rng.random(rows) < 0.05, None, rng.choice(list("ABCDEFGH"), rows)),
            "brush": rng.choice(np.array(["never", "weekly", "daily", None]), rows),
            "smokes": rng.integers(2, size=rows),
            "weight": rng.uniform(1, 5, rows),
        }
    )
    frame["packs"] = np.where(frame["smokes"], rng.lognormal(3, 1.2, rows).round(2), np.nan)
    ill = (frame["hemo"] < 11) | (frame["town"] == "C") | (frame["packs"] > 60)
    ill |= frame["hemo"].isna() & (frame["brush"] == "never")
    return frame.assign(ill=np.where(ill ^ (rng.random(rows) < 0.04), "yes", "no"))


def learn(frame, seed=0, **reading):
    exclude = () if "weights" in reading else ("weight",)
    survey = load_survey(frame, "ill", Reading(codebook=CODEBOOK, exclude=exclude, **reading))
    return survey, build_knowledge(survey, Encoder.fit(survey), np.ones(len(survey.items), bool), seed)


@pytest.mark.parametrize("reading", [{}, {"blanks": "fill"}, {"weights": "weight"}])
def test_printed_rules_give_their_stated_figures_on_the_raw_rows(reading):
    frame, texts = make_frame(), ""
    for seed in range(4):
        survey, knowledge = learn(frame, seed, **reading)
        kept_back = rows_kept_back(survey, seed)
        assert kept_back.sum() == 375
        for rule in knowledge.rules:
            for rows, stated in ((frame[~kept_back], rule.training), (frame[kept_back], rule.held_out)):
                weights = rows["weight"] if "weights" in reading else None
                found = recount(rule.text, rows, weights, skipped={"packs": rows["smokes"] == 0})
                assert found == pytest.approx(stated), rule.text
            texts += rule.text
    for words in (
        "Haemoglobin, g/dl (hemo) is at most 10.9",
        "not answered",
        "not asked",
        'is anything but "C"',
    ):
        assert words in texts


def test_saved_trees_find_the_pattern_and_vote_the_same():
    frame = make_frame()
    survey, knowledge = learn(frame)
    saved = typed(json.loads(json.dumps(plain(knowledge))), Knowledge)
    votes = saved.predict(frame)
    assert saved.rules == knowledge.rules
    assert votes.equals(knowledge.predict(frame))
    error = (votes["vote"] != survey.y).mean()
    assert error < 0.1
    assert saved.judge(survey)["error"] == pytest.approx(error)
    assert saved.judge_table(frame, "ill") == saved.judge(survey)
    for rule in saved.rules:
        met = [meets(clause, frame, skipped={"packs": frame["smokes"] == 0}) for clause in rule.clauses]
        assert [rule.id in ids.split(";") for ids in votes["rules"]] == np.all(met, axis=0).tolist()


def test_held_out_outcomes_do_not_shape_the_rules(monkeypatch):
    frame = make_frame()
    kept_back = np.arange(len(frame)) % 4 == 0
    monkeypatch.setattr("mcbpso_jax.forms.trees.knowledge.rows_kept_back", lambda *_: kept_back)
    flipped = frame.assign(ill=frame["ill"].where(~kept_back, frame["ill"].map({"yes": "no", "no": "yes"})))
    for rule, twin in zip(learn(frame)[1].rules, learn(flipped)[1].rules, strict=True):
        assert (rule.text, rule.training) == (twin.text, twin.training)
        assert rule.held_out["right"] + twin.held_out["right"] == rule.held_out["applies"]


def test_arrays_predict_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + rng.normal(size=600) > 0
    fitted = DecisionTreeClassifier(max_depth=6, random_state=0).fit(X[:300], y[:300])
    assert np.array_equal(Tree.from_sklearn(fitted, 1.0).predict(X), fitted.predict(X))
    accuracies = [float(tree.accuracy) for tree in grow_trees(X, y, None, 0)]
    assert accuracies == sorted(set(accuracies), reverse=True)


def test_consolidation_on_a_worked_example():
    x = np.arange(200.0)
    responses = {"x": Responses(np.zeros(200, np.int16), x), "odd": Responses((x % 2).astype(np.int16))}
    rows = RuleRows(responses, (x > 99) & ~((x > 150) & (x <= 160)), np.ones(200))
    high, low = Condition("x", (0,), above=99), Condition("x", (0,), at_most=99)
    paths = [
        TreePath((high, Condition("odd", (1,))), True, 1),  # its second condition adds nothing
        TreePath((Condition("x", (0,), at_most=49),), False, 1),  # taken in whole by a later rule
        TreePath((Condition("x", (0,), above=170),), True, 2),  # redundant
        TreePath((Condition("x", (0,), above=150, at_most=160),), False, 2),  # contradicts a better tree
        TreePath((Condition("odd", (0,)),), False, 2),  # low confidence
        TreePath((low,), False, 3),
    ]
    assert consolidate(paths, rows, 0.01, 0.7) == [TreePath((high,), True, 1), TreePath((low,), False, 3)]
    assert consolidate(paths[2:3], rows, 0.2, 0.7) == []


@given(st.floats(-1e9, 1e9), st.floats(1e-4, 1e6), st.floats(0, 1))
def test_a_plain_number_lies_in_the_gap(low, gap, place):
    assert low <= plain_number(low, low + gap, low + place * gap) < low + gap


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(12.9, 13.0, 12.9), (1, 2, 1), (0.0061, 0.0064, 0.0062), (170, 263, 200)]
)
def test_a_plain_number_is_short(low, high, expected):
    assert plain_number(low, high, 0.51 * low + 0.49 * high) == expected


def test_three_cases_or_no_columns_still_give_a_predictor():
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5, 7.5, 8.5, 9.5], "ill": [0, 0, 0, 1, 1, 1]})
    survey = load_survey(frame, "ill")
    for mask in ([True], [False]):
        knowledge = build_knowledge(survey, Encoder.fit(survey), np.array(mask), 0)
        assert len(knowledge.predict(frame)) == 6
