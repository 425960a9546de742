"""`rules` and `price` on a whole multiswarm study."""

import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.printed_rules import recount
from mcbpso_jax import Result, Settings, load_knowledge, run_study
from mcbpso_jax.forms.trees.knowledge import rows_kept_back
from mcbpso_jax.outcomes import SCREENING
from mcbpso_jax.survey import Reading, load_survey
from tests.surveys import CODEBOOK, make_table

TABLE = make_table(strength=2.0)
COSTS = {name: 1.0 for name in TABLE.columns[:-1]} | {"pain": 2.5, "visit": 0.5, "age": 0}
SETTINGS = Settings(
    method="multiswarm",
    learner="logistic",
    objectives=["cost", "error"],
    costs=COSTS,
    budget=5,
    n_iterations=8,
    outer_folds=2,
)


@pytest.fixture(scope="module")
def survey():
    return load_survey(TABLE, "decay", Reading(codebook=CODEBOOK))


@pytest.fixture(scope="module")
def result(survey):
    return run_study(survey, SETTINGS)


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("costs") / "result"
    result.save(folder)
    return folder


@pytest.fixture
def mcbpso(command):

    def run(*arguments, status=0):
        ended, out, err = command(*arguments)
        assert ended == status, err
        return err if status else out

    return run


def check_printed(output, **rows):
    """Every rule in the output has the counts that it states, on each named set of rows."""
    blocks = re.findall(r"^(  IF .*?THEN .*?)\n(.*?)\n\n", output, re.DOTALL | re.MULTILINE)
    assert len(blocks) >= 3
    for rule, figures in blocks:
        for name, frame in rows.items():
            frame = frame.assign(pain=frame["pain"].replace(9, np.nan))
            found = recount(" ".join(rule.split()), frame, skipped={"brand": frame["brushes"] == "no"})
            line = re.search(rf"{name.replace('_', ' ')}: +(.*)", figures)[1]
            assert line.startswith(
                f"support {found['support']:.1%} ({found['applies']} of {len(frame)} rows)"
            )
            if found["applies"]:
                assert line.endswith(f"{found['confidence']:.1%} ({found['right']} of {found['applies']})")


def test_the_front_is_priced_and_within_the_budget(result):
    front = result.record["front"]
    for member in front + [member for fold in result.record["folds"] for member in fold["front"]]:
        assert member["cost"] == sum(COSTS[name] for name in member["items"]) <= 5
    assert np.all(np.diff([member["search_scores"]["error"] for member in front]) < 0)
    assert "pain" in result.member()["items"]


def test_printed_rules_hold_on_training_held_out_and_new_rows(mcbpso, saved, survey, tmp_path):
    kept_back, new = rows_kept_back(survey, 0), make_table(seed=1)
    new.to_csv(tmp_path / "new.csv", index=False)
    output = mcbpso("rules", saved, tmp_path / "new.csv", "--target", "decay")
    check_printed(output, training=TABLE[~kept_back], held_out=TABLE[kept_back], new_rows=new)
    _, _, rows, _ = list(SCREENING.splits(survey, SETTINGS))[1]
    check_printed(mcbpso("rules", saved, "--fold", 2), outer_fold=TABLE.iloc[rows])
    assert "No rule has enough" in mcbpso("rules", saved, "--min-support", 0.99)


def test_votes_are_written_row_by_row_and_a_blank_form_gets_none(mcbpso, saved, result, tmp_path):
    new = make_table(seed=1, strength=2.0)
    new = new.drop(columns="decay").where(new.index.to_series() > 0, axis=0).assign(vote=new.index + 100)
    new.to_csv(tmp_path / "new.csv", index=False)
    mcbpso("rules", saved, tmp_path / "new.csv", "--out", tmp_path / "votes.csv", "--id", "vote")
    votes = pd.read_csv(tmp_path / "votes.csv")
    assert list(votes) == ["id_vote", "vote", "trees", "rules", "unanswered", "impossible"]
    assert votes["id_vote"].tolist() == list(range(100, 500))
    assert votes["vote"].isna().tolist() == [True] + [False] * 399
    assert votes["vote"][1:].tolist() == load_knowledge(result.record).predict(new)["vote"][1:].tolist()


def test_a_result_and_its_front_file_are_priced_again_alike(mcbpso, saved, result, tmp_path):
    changed = {name: 0.0 for name in COSTS} | {"pain": 7.0}
    pd.Series(changed, name="cost").rename_axis("item").to_csv(tmp_path / "costs.csv")
    for source in (saved, saved / "front.csv"):
        mcbpso("price", source, "--costs", tmp_path / "costs.csv", "--out", tmp_path / "priced.csv")
        priced = pd.read_csv(tmp_path / "priced.csv")
        assert priced["cost"].tolist() == [7.0 * ("pain" in result.member(i)["items"]) for i in priced["id"]]
        # The front's error falls with its cost, so the last form at each new price beats the others there.
        assert priced["dominated"].tolist() == priced["cost"].duplicated(keep="last").tolist()
        assert priced["dominated"].any()
    assert "yes" not in mcbpso("price", saved)


def test_mistakes_get_one_message(mcbpso, saved, result, tmp_path):
    plain = result.record | {"knowledge": None, "settings": result.record["settings"] | {"costs": None}}
    Result(plain, result.forms).save(tmp_path / "plain")
    (tmp_path / "costs.csv").write_text("item,cost\nage,1\n")
    for arguments, message in [
        (("rules", tmp_path / "plain"), "--rules"),
        (("rules", saved, "--fold", 3), "no outer fold 3"),
        (("rules", saved, "--out", tmp_path / "x.csv"), "DATA goes with"),
        (("price", tmp_path / "plain"), "--costs"),
        (("price", saved / "front.csv"), "--costs"),
        (("price", saved, "--costs", tmp_path / "costs.csv"), "no cost for 'pain'"),
        (("price", saved, "--out", saved / "front.csv"), "part of the saved result"),
        (("price", saved, "--budget", -1), "0 or more"),
    ]:
        assert message in mcbpso(*arguments, status=2)
