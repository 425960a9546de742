"""What the tests of the defaults share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax import Settings, run_study
from mcbpso_jax.survey import Reading, load_survey
from tests.surveys import QUICK

CASES = Path(__file__).parents[1] / "survey" / "cases"
SMALL = "--particles 16 --iterations 6 --max-items 6"


def clinic(rows=400, seed=0):
    """`ill` depends on weight, age and mood."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "weight": rng.lognormal(5.1, 0.2, rows).round(),
            "age": rng.integers(20, 81, rows),
            "mood": rng.integers(1, 6, rows),
            **{f"q{n}": rng.integers(1, 6, rows) for n in range(4)},
        }
    )
    logit = (table["weight"] - 165) / 28 + (table["age"] - 50) / 25 + 0.4 * (table["mood"] - 3) - 1.6
    return table.assign(ill=(rng.random(rows) < 1 / (1 + np.exp(-logit))).astype(int))


def study(table, target="ill", reading=None, **settings):
    survey = load_survey(table, target, Reading(**reading or {}))
    return run_study(survey, Settings(**QUICK | {"max_items": 6} | settings))


@pytest.fixture
def mcbpso(tmp_path, monkeypatch, command):
    """Runs a command line in an empty folder, with a cache of its own: (status, all that it printed)."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(line):
        status, out, err = command(*line.split())
        return status, out + err

    return run
