"""Whole searches on landscapes small enough to enumerate. They share shapes, so little is compiled."""

import io
import subprocess
import sys

import jax
import numpy as np
import pytest

from mcbpso_jax.errors import InputError
from mcbpso_jax.metrics.cost import Prices
from mcbpso_jax.swarm import Balanced, Motion, Paper, ask, init, make_limits, search, tell

N = 13
ALL = (np.arange(1, 2**N)[:, None] >> np.arange(N) & 1).astype(bool)
COVERS = np.random.default_rng(0).random((N, 60)) ** 4
both = pytest.mark.parametrize("optimizer", ["paper", "balanced"])


def coverage(masks):
    """Length, and less what the items cover between them: items overlap, so greedy choice is not enough."""
    return np.c_[masks.sum(1), -(masks[:, :, None] * COVERS[: masks.shape[1]]).max(1).sum(1)]


def exact_hint(masks):
    return np.stack([-coverage(mask | np.eye(N, dtype=bool))[:, 1] for mask in masks])


def run(optimizer, objective=coverage, limits=None, **options):
    """The result of a search, and every mask that its objective was given."""
    seen = [np.zeros((0, len(limits.allowed) if limits else N), bool)]
    options = {"n_objectives": 2, "n_particles": 32, "n_iterations": 12, "seed": 0} | options
    found = search(
        lambda masks: seen.append(masks) or objective(masks),
        limits or make_limits(N),
        optimizer=optimizer,
        **options,
    )
    return found, np.concatenate(seen)


def as_set(masks):
    return {tuple(np.flatnonzero(mask).tolist()) for mask in masks}


@both
def test_the_result_is_the_front_of_what_was_scored_once(optimizer):
    found, seen = run(optimizer)
    assert len(as_set(seen)) == len(seen) == found.evaluations == found.history[-1]["evaluations"]
    values = coverage(seen)
    front = [not ((values <= own).all(1) & (values < own).any(1)).any() for own in values]
    assert as_set(found.masks[found.on_front]) == as_set(seen[front])
    np.testing.assert_array_equal(found.objectives, coverage(found.masks))


@pytest.mark.parametrize("seed", range(3))
def test_balanced_finds_the_best_of_every_length_on_a_quarter_of_the_subsets(seed):
    found, _ = run("balanced", n_iterations=100, max_evaluations=2047, seed=seed)
    values = coverage(ALL)
    assert found.evaluations <= 2047
    assert found.objectives.tolist() == [[k, values[values[:, 0] == k, 1].min()] for k in range(1, N + 1)]


def test_balanced_rarely_proposes_a_subset_again():
    found, _ = run("balanced")
    assert found.evaluations > 0.9 * found.history[-1]["proposed"]


def test_with_a_hint_one_iteration_matches_forward_selection():
    found, _ = run("balanced", hint=exact_hint, n_iterations=1)
    mask = np.zeros(N, bool)
    for length in range(1, N + 1):
        mask[np.where(mask, -1, exact_hint(mask[None])[0]).argmax()] = True
        assert found.objectives[found.objectives[:, 0] == length, 1].min() <= coverage(mask[None])[0, 1]


@both
def test_every_scored_subset_keeps_the_limits(optimizer):
    needs = [(), (0,), (0, 1), *[()] * (N - 3)]
    prices = Prices(np.arange(N) / 10, np.where(np.arange(N) % 4 == 1, 0, -1), np.array([0.5]))
    limits = make_limits(N, max_items=4, required=[3], needs=needs, prices=prices, budget=1.8)
    _, seen = run(optimizer, limits=limits, hint=exact_hint, start=np.ones((2, N)))
    assert seen[:, 3].all() and seen[:, 2].any() and (seen.sum(1) <= 4).all()
    assert (seen[:, 0] >= seen[:, 1]).all() and (seen[:, 1] >= seen[:, 2]).all()
    assert (seen @ np.arange(N) + 5 * seen[:, 1::4].any(1)).max() == 18


@both
@pytest.mark.parametrize("n_items", [1, 2, 3])
def test_a_tiny_space_is_exhausted_and_patience_ends_the_search(optimizer, n_items):
    found, _ = run(optimizer, limits=make_limits(n_items), n_iterations=50, patience=5)
    assert found.evaluations == 2**n_items - 1
    assert 6 <= len(found.history) < 12


@both
def test_nan_loses(optimizer):
    found, seen = run(
        optimizer, lambda masks: np.where(masks[:, :1] & [False, True], np.nan, coverage(masks))
    )
    assert seen[:, 0].any() and len(found.masks) and not found.masks[:, 0].any()
    nothing, _ = run(optimizer, lambda masks: coverage(masks) * np.nan, hint=exact_hint)
    assert nothing.masks.shape == (0, N)


@both
def test_a_resumed_search_ends_as_the_unbroken_one(optimizer):
    steps = []
    whole, seen = run(optimizer, hint=exact_hint, on_iteration=steps.append)
    assert [step.done for step in steps] == [False] * 11 + [True]
    for step in (steps[0], steps[6], steps[-1]):
        np.savez(file := io.BytesIO(), **step.snapshot())
        resumed, later = run(optimizer, hint=exact_hint, resume=dict(np.load(io.BytesIO(file.getvalue()))))
        np.testing.assert_array_equal(later, seen[step.evaluations :])
        np.testing.assert_array_equal(resumed.masks, whole.masks)
        assert resumed.history == whole.history
    with pytest.raises(InputError, match="snapshot"):
        run("paper" if optimizer == "balanced" else "balanced", resume=steps[0].snapshot())


def test_every_starting_mask_is_scored_even_beyond_the_swarm_s_size():
    _, seen = run("paper", start=ALL[::100], n_iterations=1)
    assert as_set(ALL[::100]) <= as_set(seen)


@both
def test_seeds_limits_and_similar_widths_compile_nothing(optimizer, caplog):
    run(optimizer)
    with jax.log_compiles():
        other = Paper(literal_crowding=True) if optimizer == "paper" else Balanced(Motion(inertia=0.7))
        run(other, limits=make_limits(7, max_items=3), seed=2**40, n_iterations=3)
        assert "Compiling" not in caplog.text
        run(optimizer, n_particles=33, n_iterations=1)
        assert "Compiling" in caplog.text


def test_a_search_that_outlasts_its_memory_still_scores_nothing_twice():
    found, seen = run("paper", n_iterations=300)
    assert found.history[-1]["proposed"] > 2**13
    assert [step["iteration"] for step in found.history] == list(range(1, 301))
    assert len(as_set(seen)) == len(seen) == found.evaluations


def test_a_mask_outside_the_limits_never_reaches_the_archive():
    needs = [(), (0,), *[()] * (N - 2)]
    prices = Prices(np.ones(N), np.where(np.arange(N) == 5, 0, -1), np.array([9.0]))
    limits = make_limits(N, max_items=4, required=[3], needs=needs, prices=prices, budget=12)
    subsets = [(3, 4), (), (4,), (1, 3), (2, 3, 4, 6, 7), (2, 3, 4, 5)]
    masks = np.array([np.isin(np.arange(N), subset) for subset in subsets])
    state = ask(init(jax.random.key(0), limits, n_objectives=1, n_particles=6), limits)[1]
    archive = tell(state, limits, masks, -np.arange(6.0)[:, None]).archive
    assert as_set(np.asarray(archive.masks[archive.entries.live])) == {(3, 4)}


@pytest.mark.slow
def test_another_process_finds_the_same_front():
    code = "from tests.swarm.test_search import run; print(run('paper')[0].masks.tolist())"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.strip() == str(run("paper")[0].masks.tolist())


def test_ask_and_tell_run_inside_one_jitted_loop_with_one_objective():
    limits, target = make_limits(N), np.arange(N) % 3 == 0

    def step(_, state):
        masks, state = ask(state, limits)
        return tell(state, limits, masks, (masks != target).sum(1, keepdims=True))

    state = init(jax.random.key(0), limits, n_objectives=1, n_particles=32, archive_size=8)
    np.testing.assert_array_equal(jax.lax.fori_loop(0, 40, step, state).archive.masks[0], target)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizer": "best"}, "'best'"),
        ({"n_particles": 0}, "n_particles"),
        ({"n_iterations": 0}, "n_iterations"),
        ({"n_particles": 10**9}, "Use fewer particles"),
        ({"start": np.ones((1, 2))}, "start"),
        ({"objective": lambda masks: masks.sum(1)}, "objective returned"),
        ({"optimizer": "balanced", "hint": lambda masks: masks[0]}, "hint returned"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        run(**{"optimizer": "paper"} | options)
