"""Short screening forms from long surveys.

The public names load on first use, so that importing the package does not start JAX.
"""

import sys
from importlib import import_module
from typing import Any

from mcbpso_jax.released.old_paths import OldPaths

__version__ = "0.3.0"

_HOMES = {
    "DataWarning": "errors",
    "InputError": "errors",
    "MCBPSOSelector": "selector",
    "ScaleShortener": "shortener",
    "add_cutoff": "study.other_cutoffs",
    "compare_optimizers": "compare",
    "load_result": "study.result",
    "make_fitness": "study.subsets",
    "score_subsets": "study.subsets",
}

__all__ = sorted([*_HOMES, "swarm"])

sys.meta_path.append(OldPaths())


def __getattr__(name: str) -> Any:
    if name == "swarm":
        return import_module(f"{__name__}.swarm")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
