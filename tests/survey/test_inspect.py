"""`inspect`: proposed gates, and the command."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from mcbpso_jax.cli import app
from mcbpso_jax.errors import InputError
from mcbpso_jax.survey import Reading, inspect_table, load_survey
from tests.survey.samples import item, noted


def skipping(n=600):
    rng = np.random.default_rng(0)
    age, school = rng.integers(2, 18, n), rng.choice(["public", "private", "home"], n)

    def asked(rows):
        return np.where(rows & (rng.random(n) > 0.02), rng.integers(0, 4, n), np.nan)

    return pd.DataFrame(
        {
            "age": age,
            "school": np.where(age >= 5, school, None),
            "[b]lunch": asked((age >= 5) & (school != "home")),
            "brushing": asked((age >= 3) & (age < 16)),
            "forgotten": asked(rng.random(n) > 0.3),
            "y": rng.integers(0, 2, n),
        }
    )


def test_gates_are_proposed_only_where_blanks_follow_a_column():
    found = inspect_table(skipping())
    assert {name: str(proposal.rule) for name, proposal in found.proposals.items()} == {
        "school": "age >= 5",
        "[b]lunch": "school != 'home'",
        "brushing": "age >= 3 and age < 16",
    }


def test_accepted_gates_explain_the_blanks():
    frame = skipping()
    survey = load_survey(frame, "y", Reading(codebook=inspect_table(frame).codebook(accept_gates=True)))
    assert survey.needs == [(), (0,), (0, 1), (0,), ()]
    assert not survey.notes
    assert (survey.responses("[b]lunch").code == -1).mean() < 0.03


def test_an_excluded_column_that_explains_blanks_is_warned_of_but_not_made_a_gate():
    found = inspect_table(skipping(), "y", Reading(exclude=["age"]))
    assert "school (answered only if age >= 5)" in noted(found.survey, "explained blanks")
    assert found.codebook(accept_gates=True).set_index("item").asked_if["school"] == ""


def test_the_command_writes_a_codebook_and_never_replaces_one_unasked(tmp_path):
    skipping().to_csv(data := tmp_path / "data.csv", index=False)
    out = tmp_path / "codebook.csv"
    arguments = ["inspect", str(data), "--target", "y", "--out", str(out), "--accept-gates"]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert all(text in result.output for text in ("[b]lunch", "home, private, public", "600 rows", "5 items"))
    assert item(load_survey(data, "y", Reading(codebook=out)), "school").asked_if == "age >= 5"
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    out.write_text(out.read_text() + "mine,My own edit\n")
    with pytest.raises(InputError, match="--overwrite"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
