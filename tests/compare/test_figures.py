"""Indicators and tests, on examples worked by hand."""

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax.compare import statistics
from mcbpso_jax.compare.statistics import Reference, attainment, fronts_by


def test_indicators_are_on_the_reference_s_scale():
    reference = Reference(np.array([[1.0, 0], [3, -8], [5, -10]]))
    # Scaled, the reference is (0, 1), (0.5, 0.2) and (1, 0), and this front is (0.5, 0.6).
    front = np.array([[3.0, -4]])
    assert reference.hypervolume(front) == pytest.approx(0.6 * 0.5 / 1.21)
    assert reference.igd_plus(front) == pytest.approx((0.5 + 0.4 + 0.6) / 3)
    assert reference.igd_plus(reference.front) == reference.hypervolume(np.array([[9.0, -4]])) == 0


def test_a_front_holds_only_what_was_scored_by_then():
    scored = np.array([[2.0, 2], [3, 3], [1, 4], [1, 1]])
    fronts = [sorted(front.tolist()) for front in fronts_by(scored, [2, 3, 9])]
    assert fronts == [[[2, 2]], [[1, 4], [2, 2]], [[1, 1]]]


def test_attainment():
    fronts = [np.array([[1.0, 5]]), np.array([[2.0, 3]]), np.array([[4.0, 1]])]
    assert attainment(fronts, 0).tolist() == [[1, 5], [2, 3], [4, 1]]
    assert attainment(fronts, 0.5).tolist() == [[2, 5], [4, 3]]
    assert attainment(fronts, 1).tolist() == [[4, 5]]


def test_tests_are_paired_and_corrected():
    assert statistics.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    # The seeds differ by far more than the optimisers do.
    seeds = np.arange(7.0)
    by_seed = pd.DataFrame({"a": seeds + np.arange(1, 8) / 100, "b": seeds, "c": seeds + 1e-13})
    tests = statistics.paired_tests(by_seed)
    assert tests["p"].tolist() == [2 / 2**7, 2 / 2**7, 1] and tests["p_holm"][0] == 6 / 2**7 < 0.05
    assert statistics.seeds_needed(3) == 7
    assert statistics.mean_ranks(by_seed).tolist() == [1, 2.5, 2.5]


def test_overlap():
    assert statistics.overlap(["ab", "ab", "bc"]) == pytest.approx((1 + 1 / 3 + 1 / 3) / 3)
