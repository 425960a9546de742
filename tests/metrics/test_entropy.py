"""Redundancy against R's infotheo and exact counts."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import entropy

from mcbpso_jax.fitness.redundancy import exact_redundancy
from mcbpso_jax.metrics import redundancy

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())["redundancy"]


def counted(codes, mask):
    def bits(columns):
        return entropy(np.unique(columns, axis=0, return_counts=True)[1], base=2)

    return sum(bits(item) for item in codes.T[mask]) - bits(codes[:, mask]) if mask.any() else 0


@pytest.mark.parametrize("case", REFERENCE, ids=range(len(REFERENCE)))
def test_redundancy_matches_infotheo(case):
    codes = np.array(case["codes"])
    assert redundancy(codes, np.ones((1, codes.shape[1]), bool))[0] == pytest.approx(case["bits"], abs=1e-3)


def test_hundreds_of_items_match_exact_counts():
    rng = np.random.default_rng(0)
    # Rows that differ in one answer out of hundreds must stay apart, and equal rows together.
    codes = rng.integers(0, 4, (40, 400))[rng.integers(40, size=700)]
    codes[np.arange(300), rng.integers(400, size=300)] = 300
    masks = rng.random((12, 400)) < np.geomspace(0.004, 1, 12)[:, None]
    masks[0], masks[1] = False, np.arange(400) == 7
    expected = [counted(codes, mask) for mask in masks]
    for found in (exact_redundancy(codes, masks), redundancy(codes * 2**20 - 5, masks)):
        np.testing.assert_allclose(found, expected, atol=1e-3, rtol=0)
        assert found[0] == found[1] == 0
