"""Real exports through the command line."""

import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mcbpso_jax import load_result
from mcbpso_jax.cli import runtime
from mcbpso_jax.options import split
from mcbpso_jax.survey import Names, join_names, split_names
from tests.survey.samples import CASES

QUICK = ("--particles", "8", "--iterations", "4", "--outer-folds", "3", "--out", "run")
UNITS = CASES / "wrong-units"


@pytest.fixture
def mcbpso(tmp_path, monkeypatch, command):
    """Runs a command in this process, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        ended, out, err = command(*arguments)
        assert ended == status, out + err
        return out + err

    return run


def test_noise_from_repeated_people_is_chance(mcbpso):
    printed = mcbpso("select", CASES / "redcap-events-same-person" / "data.csv", "--target", "ill", *QUICK)
    assert "record_id repeats" in printed and "cannot be told from chance" in printed
    assert load_result("run").estimate["auc"] < 0.62


def test_a_typo_in_training_and_other_units_in_new_people(mcbpso):
    printed = mcbpso("select", CASES / "one-typo" / "typo.csv", "--target", "ill", *QUICK)
    assert "'6500' in age (line 7)" in printed and "age" in load_result("run").form().items
    printed = mcbpso("validate", "run", UNITS / "ok.csv")
    assert "The study expected" in printed and "fell" not in printed and "age in" not in printed
    printed = mcbpso("validate", "run", UNITS / "tenth.csv", "--out", "tenth.json")
    assert (
        "Sensitivity fell from the expected" in printed
        and "cannot take count as unanswered: age in" in printed
    )
    assert json.loads(Path("tenth.json").read_text())["expected"]["sensitivity"] > 0.7

    people = pd.read_csv(UNITS / "ok.csv").assign(id=["=1+1", "a\x1bb", *range(298)])
    people.to_csv("people.csv", index=False)
    for name in ("scores.csv", "scores.xlsx"):
        mcbpso("predict", "run", "people.csv", "--id", "id", "--out", name)
    np.testing.assert_allclose(
        pd.read_excel("scores.xlsx", engine="openpyxl")["risk"], pd.read_csv("scores.csv")["risk"]
    )
    first = openpyxl.load_workbook("scores.xlsx").active["A2"]
    assert (first.value, first.data_type) == ("=1+1", "s")
    assert ".sav files are not written" in mcbpso("predict", "run", "people.csv", "--out", "a.sav", status=2)


def test_names_with_commas_and_semicolons_and_a_rule_as_the_target(mcbpso):
    tired, smoke = "In the last week, how often were you tired?", "Smoke; or vape?"
    frame = pd.read_csv(CASES / "comma-in-column-name" / "data.csv").rename(columns={"Do you smoke?": smoke})
    frame["total"] = np.where(frame.pop("Ill") == "Yes", 12, 3) + frame.index % 3
    frame.assign(total=frame["total"].mask(frame.index == 0, 99)).to_csv("data.csv", index=False)
    study = ("data.csv", "--target", "total >= 10", "--missing", "99")
    assert "2 items" in mcbpso("inspect", *study, "--exclude", tired)
    mcbpso("select", *study, "--require", f"{tired},{smoke}", *QUICK)
    data = load_result("run").contents.data
    assert (data.rows, data.positives) == (
        199,
        (frame["total"][1:] >= 10).sum(),
    ) and "total" not in data.items
    assert all({tired, smoke} <= set(split_names(text)) for text in pd.read_csv("run/front.csv")["items"])
    assert "199 rows" in mcbpso("validate", "run", "data.csv")
    shutil.copy("data.csv", "again.csv")
    assert "E1" in mcbpso("evaluate", "run", "again.csv", "--items", f"{tired},Which signs do you have?")


def test_lists_of_names():
    assert split(['a, "b, c"', "d"]) == ("a", "b, c", "d")
    names = Names(["a", "b", "a,b", "x, y", "kg, or lb"])
    assert names.rejoined(split("a,b,x, y,KG, or lb:50:70")) == ["a", "b", "x, y", "kg, or lb:50:70"]
    assert split_names(join_names(odd := ["a;b", "c\\", "d"])) == odd


def test_control_characters_never_reach_the_terminal(mcbpso):
    Path("t.csv").write_text("a\x1b[2J,y\n\x9b31m,0\nb\x07,1\n", encoding="utf-8")
    printed = mcbpso("inspect", "t.csv", "--target", "y") + mcbpso(
        "inspect", "t.csv", "--target", "z", status=2
    )
    assert printed.count(r"a\x1b[2J") == 2 and not set(printed) & set("\x1b\x9b\x07")


def test_having_no_home_folder_is_no_error(monkeypatch):
    def homeless():
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(Path, "home", homeless)
    assert runtime.cache_folder() is None
