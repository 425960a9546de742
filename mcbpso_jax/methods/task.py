"""What a method is given: the options of a search, and the rows that it may see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcbpso_jax.fitness.objectives import MEASURES, MaskFunction, objective_name
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.metrics.cost import Prices
from mcbpso_jax.options import AMOUNT, FILE, LIMITS, NAMES, SEARCH, Options, named_or_own, option, whole
from mcbpso_jax.structs import Struct
from mcbpso_jax.survey import Encoder
from mcbpso_jax.survey.costs import CostTable
from mcbpso_jax.swarm import Limits
from mcbpso_jax.swarm.optimizers import get_optimizer
from mcbpso_jax.swarm.planning import Effort


class SavedCosts(Struct, frozen=True):
    """A `CostTable`, as a result keeps it."""

    names: list[str]
    item: list[float]
    group: list[int]
    group_cost: list[float]
    group_names: list[str]


def _known_optimizer(name: str, optimizer: Any) -> Any:
    get_optimizer(optimizer)
    return optimizer


_OPTIMIZER = replace(named_or_own(_known_optimizer), check=_known_optimizer)
_OBJECTIVES = replace(NAMES, save=lambda objectives: list(map(objective_name, objectives)))
_COSTS = replace(FILE, saved=SavedCosts, save=CostTable.to_dict)


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Options):
    """The options that every method reads. A method with more of its own declares them in a subclass."""

    optimizer: Any = option(
        None,
        _OPTIMIZER,
        SEARCH,
        "Another optimiser, such as nsga2 or bat:v.",
        python="It may be an object of your own.",
        unset="the method's own",
    )
    objectives: Sequence[str | MaskFunction] | None = option(
        None,
        _OBJECTIVES,
        SEARCH,
        "What the search trades off. The first measure of performance ranks the forms.",
        python="One may be a JAX function from a bool mask to a number, which is minimised.",
    )
    n_particles: int | None = option(None, whole(2), SEARCH, "Particles in a swarm.", flag="--particles")
    n_iterations: int | None = option(None, whole(1), SEARCH, "Iterations of a search.", flag="--iterations")
    patience: int | None = option(
        None, whole(1), SEARCH, "Stop once the front has not changed for so many iterations."
    )
    costs: Any = option(
        None, _COSTS, LIMITS, "A table of the items' costs.", python="A file, a DataFrame or a mapping."
    )
    budget: float | None = option(None, AMOUNT, LIMITS, "The most that a form may cost.")

    @property
    def objective_names(self) -> list[str]:
        return [objective_name(objective) for objective in self.objectives or ()]

    @property
    def measures(self) -> tuple[str, ...]:
        """The objectives that are measures of performance."""
        return tuple(name for name in self.objective_names if name in MEASURES)

    @property
    def prices(self) -> Prices | None:
        """The table of costs as arrays."""
        table = self.costs
        return None if table is None else Prices(table.item, table.group, table.group_cost)

    @property
    def effort(self) -> Effort:
        """The size and length of a search, once the defaults are filled in."""
        return Effort(self.n_particles or 0, self.n_iterations or 0, self.patience)


@dataclass(frozen=True)
class Task:
    """One search to be made.

    Attributes:
        codes: each row's answer to each item as a small integer, (rows, items).
        options: resolved settings, which include the method's own `options`.
        pad_to: a problem at least as large. Tasks padded to the same one share their compiled programs.
    """

    problem: Problem
    encoder: Encoder
    codes: np.ndarray
    limits: Limits
    options: Any
    seed: int
    pad_to: Problem | None = None
