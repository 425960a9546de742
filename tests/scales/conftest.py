import numpy as np
import pandas as pd
import pytest

from mcbpso_jax import ScaleSettings, load_scale, run_study
from mcbpso_jax.survey import Reading

ITEMS = [f"{scale}{number}" for scale in "ab" for number in range(1, 6)]
WORDS = ["never", "rarely", "sometimes", "often", "always"]
CODEBOOK = pd.DataFrame(
    {
        "item": ITEMS,
        "scale": ["calm"] * 5 + ["drive"] * 5,
        "reversed": ["yes" if item in ("a2", "b1") else "" for item in ITEMS],
        "missing": "9",
    }
)


def make_table(rows=300, seed=0, blanks=0.03):
    """Two subscales of five items from 1 to 5, with blanks and the missing code 9, and an outside column."""
    rng = np.random.default_rng(seed)
    traits = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], rows)
    latent = np.repeat(traits, 5, axis=1) * np.tile([0.9, 1.2, 0.5, 0.7, 1.0], 2) + rng.normal(
        size=(rows, 10)
    )
    table = pd.DataFrame(1.0 + np.digitize(latent, [-1.5, -0.5, 0.5, 1.5]), columns=ITEMS)
    table[["a2", "b1"]] = 6 - table[["a2", "b1"]]
    table = table.mask(rng.random(table.shape) < blanks / 2).mask(rng.random(table.shape) < blanks / 2, 9)
    return table.assign(age=(45 + 4 * traits[:, 0] + rng.normal(0, 9, rows)).round())


def points(table):
    own = table[ITEMS].replace(9, np.nan)
    return own.assign(a2=6 - own["a2"], b1=6 - own["b1"])


def totals(table):
    own = points(table)
    parts = {"calm": own[ITEMS[:5]], "drive": own[ITEMS[5:]]}
    found = pd.DataFrame(
        {name: (5 * p.mean(axis=1)).where(p.count(axis=1) >= 4) for name, p in parts.items()}
    )
    return found.assign(total=found["calm"] + found["drive"])


def study(table, codebook=CODEBOOK, reading=None, target=None, outside=(), **settings):
    survey = load_scale(table, Reading(codebook=codebook, **reading or {}), target=target, outside=outside)
    return run_study(survey, ScaleSettings(**{"max_items": 6, "outer_folds": 0} | settings))


@pytest.fixture(scope="session")
def result():
    return study(make_table(), outside=["age"], outer_folds=3, cut_off={"total": 36, "calm": 18})


@pytest.fixture
def mcbpso(tmp_path, monkeypatch, command):
    """Runs a command in this process, beside scale.csv, new.csv and codebook.csv: (status, all output)."""
    monkeypatch.chdir(tmp_path)
    for name, table in (("scale", make_table()), ("new", make_table(seed=1)), ("codebook", CODEBOOK)):
        table.to_csv(f"{name}.csv", index=False)

    def run(line):
        status, out, err = command(*line.split())
        return status, out + err

    return run
