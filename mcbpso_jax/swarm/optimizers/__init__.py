"""The optimisers. To add one, write an `Optimizer` in a file of its own and list it here."""

from dataclasses import replace
from typing import Any

from mcbpso_jax.errors import InputError
from mcbpso_jax.hardware.programs import wrapped
from mcbpso_jax.swarm.optimizers.balanced import Balanced
from mcbpso_jax.swarm.optimizers.base import SIGNATURES, Optimizer, OwnOptimizer
from mcbpso_jax.swarm.optimizers.bat import Bat
from mcbpso_jax.swarm.optimizers.bee import Bee
from mcbpso_jax.swarm.optimizers.firefly import Firefly
from mcbpso_jax.swarm.optimizers.glowworm import Glowworm
from mcbpso_jax.swarm.optimizers.independent import Independent
from mcbpso_jax.swarm.optimizers.local_search import LocalSearch
from mcbpso_jax.swarm.optimizers.motion import TRANSFERS
from mcbpso_jax.swarm.optimizers.nsga2 import NSGA2
from mcbpso_jax.swarm.optimizers.paper import Paper
from mcbpso_jax.swarm.optimizers.random_search import RandomSearch
from mcbpso_jax.swarm.optimizers.roach import Roach
from mcbpso_jax.swarm.optimizers.wolf import Wolf

OPTIMIZERS: dict[str, Any] = {
    "paper": Paper,
    "balanced": Balanced,
    "independent": Independent,
    "local": LocalSearch,
    "nsga2": NSGA2,
    "bee": Bee,
    "firefly": Firefly,
    "glowworm": Glowworm,
    "roach": Roach,
    "bat": Bat,
    "wolf": Wolf,
    "random": RandomSearch,
}


def get_optimizer(optimizer: Any) -> Optimizer:
    """The optimiser of that name with its default constants, or an object as an `Optimizer`.

    A name may end in that of a transfer function, as "bat:s" does.
    """
    if isinstance(optimizer, str):
        name, colon, transfer = optimizer.partition(":")
        if name in OPTIMIZERS:
            return _with_transfer(name, transfer) if colon else OPTIMIZERS[name]()
    elif type(optimizer) in (*OPTIMIZERS.values(), OwnOptimizer) and wrapped(optimizer) is optimizer:
        return optimizer
    elif all(hasattr(optimizer, name) for name in SIGNATURES) and not isinstance(optimizer, type):
        return OwnOptimizer(wrapped(optimizer))
    raise InputError(
        f"There is no optimiser {optimizer!r}. Choose from {', '.join(OPTIMIZERS)}. In Python it may also be "
        f"an instance of your own class, with the methods {'; '.join(SIGNATURES.values())}."
    )


def _with_transfer(name: str, transfer: str) -> Any:
    takers = [other for other, kind in OPTIMIZERS.items() if hasattr(kind, "transfer")]
    if name not in takers:
        raise InputError(f"{name} has no transfer function. These have: {', '.join(takers)}.")
    if transfer not in TRANSFERS:
        raise InputError(f"There is no transfer function {transfer!r}. Choose from {', '.join(TRANSFERS)}.")
    return replace(OPTIMIZERS[name](), transfer=TRANSFERS[transfer])
