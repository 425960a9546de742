"""`init`, `ask` and `tell` are the driver's own steps, and every way of searching gives one type."""

import inspect
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mcbpso_jax import InputError, learners, metrics, swarm
from mcbpso_jax.hardware.shaping import shaped_for
from mcbpso_jax.swarm import jobs
from mcbpso_jax.swarm.driver import SearchBudget
from mcbpso_jax.swarm.fitness import JaxFitness
from mcbpso_jax.swarm.jobs import Job, run_jobs
from mcbpso_jax.swarm.optimizers import get_optimizer
from tests.swarm.test_run import Coins, Coverage, Hinted, PlainCoins, front
from tests.swarm.test_search import COVERS, N, coverage, exact_hint

KEY, LIMITS = jax.random.key(4), swarm.make_limits(N, max_items=5)
FITNESS = Coverage(COVERS.astype(np.float32))


def by_hand(optimizer, rounds, hint=None):
    state = swarm.init(KEY, LIMITS, n_objectives=2, n_particles=8, optimizer=optimizer, n_iterations=rounds)
    for _ in range(rounds):
        masks, state = swarm.ask(state, LIMITS, hint)
        assert swarm.within(masks, LIMITS).all()
        state = swarm.tell(state, LIMITS, masks, FITNESS(masks))
    return state


@pytest.mark.parametrize(
    "optimizer",
    [*swarm.OPTIMIZERS, "bat:s", swarm.Bat(loudness=0.9), Coins(0.3), PlainCoins(0.3)],
    ids=lambda one: str(one).partition("(")[0],
)
def test_a_loop_over_ask_and_tell_finds_what_run_finds(optimizer):
    state, found = by_hand(optimizer, 5), swarm.run(KEY, FITNESS, LIMITS, optimizer, 8, 5)
    assert front(state.archive) == front(found) and state.rounds == len(found.history) == 5


def test_ask_takes_a_hint_in_plain_python():
    found = swarm.run(KEY, Hinted(*FITNESS), LIMITS, "balanced", 8, 3)
    state = by_hand(
        "balanced", found.history[-1]["proposed"] // 8, lambda masks: exact_hint(np.asarray(masks))
    )
    assert front(state.archive) == front(found)


def test_the_steps_work_under_scan_and_vmap():
    def best(key):
        def step(state, _):
            masks, state = swarm.ask(state, LIMITS)
            return swarm.tell(state, LIMITS, masks, FITNESS(masks)), None

        state = swarm.init(key, LIMITS, n_objectives=2, n_particles=8, optimizer="wolf", n_iterations=5)
        return jax.lax.scan(step, state, length=5)[0].archive.masks

    masks = jax.vmap(best)(jnp.stack([jax.random.key(0), KEY]))
    np.testing.assert_array_equal(masks[1], by_hand("wolf", 5).archive.masks)


def test_bad_steps_are_named():
    with pytest.raises(InputError, match="n_particles must be"):
        swarm.init(KEY, LIMITS, n_objectives=2, n_particles=0)
    masks, state = swarm.ask(swarm.init(KEY, LIMITS, n_objectives=2, n_particles=8), LIMITS)
    with pytest.raises(InputError, match=r"not \(8, 2\)"):
        swarm.tell(state, LIMITS, masks, masks.sum(1))


def test_run_and_search_give_one_type_with_one_history():
    options = {"n_particles": 8, "n_iterations": 90, "patience": 70}
    searched = swarm.search(coverage, LIMITS, n_objectives=2, seed=0, **options)
    ran = swarm.run(np.random.SeedSequence(0).generate_state(2), FITNESS, LIMITS, **options)
    for found in (searched, ran):
        history = found.history
        assert type(found) is swarm.Search and history[-1]["evaluations"] == found.evaluations
        assert [step["proposed"] for step in history] == [8 * n for n in range(1, len(history) + 1)]
        assert history[-1]["front_size"] == found.on_front.sum() and history[-2:][1] == history[-1]
        assert (np.diff(history.best, axis=0) <= 0).all()
        np.testing.assert_allclose(history.best[-1], found.objectives.min(0), rtol=1e-6)


def test_histories_come_through_vmap():
    keys = jnp.stack([jax.random.key(0), KEY])
    both = jax.jit(jax.vmap(lambda key: swarm.run(key, FITNESS, LIMITS, "paper", 8, 5)))(keys)
    second = jax.tree.map(lambda leaf: leaf[1], both)
    assert second.history == swarm.run(KEY, FITNESS, LIMITS, "paper", 8, 5).history
    assert both.history.best.shape[:2] == both.history.evaluations.shape == (2, 5)


@dataclass
class Scheduled(PlainCoins):
    """A user's optimiser with optional behaviour: an opening that never ends, and a schedule."""

    keeps_lengths, usual_particles = True, 5

    def opening(self, state):
        return True

    def lasting(self, rounds):
        return replace(self, chance=1 / rounds)


def test_a_users_object_gets_the_defaults_for_what_it_lacks():
    plain, full = get_optimizer(Coins(0.3)), get_optimizer(Scheduled(0.3))
    assert (plain.keeps_lengths, plain.usual_particles, plain.uses_hint) == (False, 64, False)
    assert (full.keeps_lengths, full.usual_particles, full.on_partition()) == (True, 5, None)
    assert plain.lasting(3) is plain and get_optimizer(full) is full
    assert full.lasting(4) == full.lasting(4) and full.lasting(4).given.value.chance == 0.25
    assert swarm.run(KEY, FITNESS, LIMITS, full, 8, 2).history[-1]["proposed"] == 8 * (64 + 2)


def job_of(covers, seed, **options):
    fitness = JaxFitness.of(Coverage(covers.astype(np.float32)), jax.ShapeDtypeStruct((8, N), bool))
    return Job(fitness, LIMITS, swarm.Wolf(), SearchBudget(8, 12), seed, **options)


@pytest.mark.parametrize("kind", ["seeds", "problems"])
def test_batches_on_an_accelerator_give_each_search_as_it_is_alone(kind, monkeypatch):
    first = job_of(COVERS, 0)
    some = [replace(first, seed=n) if kind == "seeds" else job_of(np.roll(COVERS, n, 0), n) for n in range(3)]
    # There is room for two at once, so the second batch has a spare lane.
    monkeypatch.setattr(jobs, "accelerator_bytes", lambda: 5 * first.device_bytes())
    with shaped_for("accelerator"):
        together = run_jobs(some)
    for found, alone in zip(together, run_jobs(some), strict=True):
        np.testing.assert_array_equal(found.masks, alone.masks)
        assert found.evaluations == alone.evaluations


def test_a_timed_search_keeps_all_that_it_scored():
    [timed], [plain] = run_jobs([job_of(COVERS, 0, marks=(10, 1000))]), run_jobs([job_of(COVERS, 0)])
    assert timed.history == plain.history and plain.scored is None
    assert len(timed.scored) == timed.evaluations and 0 < timed.seconds[0] < timed.seconds[1]


def test_a_fitness_of_your_own_need_not_be_a_pytree():
    class Own(swarm.Fitness):
        n_objectives = 2

        def with_merit(self, masks):
            return FITNESS(masks), jnp.zeros(len(masks))

    assert swarm.run(KEY, Own(), LIMITS, n_iterations=2).on_front.any()
    assert swarm.search(Own(), LIMITS, n_objectives=2, n_particles=8, n_iterations=2, seed=0).on_front.any()


@pytest.mark.parametrize("module", [swarm, learners, metrics], ids=lambda module: module.__name__)
def test_the_help_of_each_public_function_names_its_arguments(module):
    for name in module.__all__:
        public = getattr(module, name)
        assert public.__doc__ and not public.__doc__.startswith(f"{name}(")
        if "Args:" in public.__doc__:
            assert [one for one in inspect.signature(public).parameters if one not in public.__doc__] == []
