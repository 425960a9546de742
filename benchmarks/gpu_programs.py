"""The programs that a study would run on an accelerator, found by running that study on the CPU.

The package is told that its device is a GPU, so it batches, pads and shapes its work for one. Each program
that it then calls is noted with its arguments' types. Its result comes from the CPU's shape of the same
function, which is far quicker here.
"""

import warnings
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest import mock

import jax

from mcbpso_jax import DataWarning, run_study
from mcbpso_jax.hardware import programs
from mcbpso_jax.hardware.shaping import shaped_for
from mcbpso_jax.swarm.jobs import _each_lane


@dataclass(frozen=True)
class Program:
    """A function as the package jits it for a GPU, and the shapes of its arguments."""

    name: str
    jitted: Any
    arguments: tuple

    def traced(self, sharding=None):
        """The program in the accelerator's shape, ready to be lowered for the sharding's device."""
        arguments = jax.tree.map(lambda leaf: leaf.update(sharding=sharding), self.arguments)
        with shaped_for("accelerator"):
            return self.jitted.trace(*arguments)


def _name(function, arguments):
    if function is _each_lane:
        first, lanes = arguments[:2]
        return f"`{lanes.function.__name__}`, {len(jax.tree.leaves(first)[0])} searches"
    if scoring := getattr(arguments[0], "scoring", None):
        return f"`{scoring.__qualname__}`, a batch of {len(arguments[2]):,}"
    return f"`{function.__qualname__}`"


def _shape(leaf):
    kind = jax.typeof(leaf)
    return jax.ShapeDtypeStruct(kind.shape, kind.dtype, weak_type=kind.weak_type)


@contextmanager
def noting_programs():
    """Gives a dict whose values are the distinct programs called inside this block, in order."""
    found, jitted = {}, programs._jitted

    def noting(function, platform, lean, donate):
        if platform is None:  # part of another program
            return jitted(function, platform, lean, donate)

        def run(*arguments):
            shapes, real = jax.tree.map(_shape, arguments), jitted(function, platform, lean, donate)
            leaves, structure = jax.tree.flatten(shapes)
            found.setdefault((real, structure, *leaves), Program(_name(function, arguments), real, shapes))
            with shaped_for("cpu"):
                return jitted(function, "cpu", lean, donate)(*arguments)

        return run

    # `shaped_for` would not do: it holds in one thread, and others make the searches ready.
    with (
        mock.patch.object(jax, "default_backend", lambda: "gpu"),
        mock.patch.object(programs, "_jitted", noting),
    ):
        yield found


def of_study(survey, settings):
    """Each `Program` of this study on one accelerator."""
    with noting_programs() as found, warnings.catch_warnings(action="ignore", category=DataWarning):
        run_study(survey, settings)
    return list(found.values())
