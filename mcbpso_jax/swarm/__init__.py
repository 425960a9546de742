"""Multi-objective search over bool masks. It knows masks and losses, and nothing of classifiers.

An `Optimizer` proposes masks within some `Limits`, a `Fitness` gives their losses, and a `Search` comes back.

    run                a JAX fitness, as one program that works under `jit` and `vmap`
    search             any objective, plain Python too, with progress and resuming
    init, ask, tell    the steps of those two, for a loop of your own

`OPTIMIZERS` has the built-in optimisers by name. A name may end in that of a transfer function, as "bat:s".
"""

from mcbpso_jax.swarm.archive import Archive
from mcbpso_jax.swarm.fitness import Fitness
from mcbpso_jax.swarm.jobs import SearchStatus
from mcbpso_jax.swarm.limits import Limits, make_limits
from mcbpso_jax.swarm.optimizers import (
    NSGA2,
    OPTIMIZERS,
    Balanced,
    Bat,
    Bee,
    Firefly,
    Glowworm,
    Independent,
    LocalSearch,
    Optimizer,
    Paper,
    RandomSearch,
    Roach,
    Wolf,
)
from mcbpso_jax.swarm.optimizers.motion import (
    Motion,
    move,
    s_shaped,
    spread_start,
    steep,
    update_position,
    update_velocity,
    v_shaped,
)
from mcbpso_jax.swarm.repair import repair, within
from mcbpso_jax.swarm.result import History, Search
from mcbpso_jax.swarm.searches import run, search, stack
from mcbpso_jax.swarm.steps import State, ask, init, tell

__all__ = [
    "NSGA2",
    "OPTIMIZERS",
    "Archive",
    "Balanced",
    "Bat",
    "Bee",
    "Firefly",
    "Fitness",
    "Glowworm",
    "History",
    "Independent",
    "Limits",
    "LocalSearch",
    "Motion",
    "Optimizer",
    "Paper",
    "RandomSearch",
    "Roach",
    "Search",
    "SearchStatus",
    "State",
    "Wolf",
    "ask",
    "init",
    "make_limits",
    "move",
    "repair",
    "run",
    "s_shaped",
    "search",
    "spread_start",
    "stack",
    "steep",
    "tell",
    "update_position",
    "update_velocity",
    "v_shaped",
    "within",
]
