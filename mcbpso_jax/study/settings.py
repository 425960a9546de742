"""A study's options, their checks, and each method's defaults."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from math import isfinite
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.objectives import BURDENS, MEASURES, MaskFunction, objective_name
from mcbpso_jax.methods import METHODS, Method, get_method
from mcbpso_jax.methods.base import OwnCutOff, Searcher
from mcbpso_jax.methods.cross_validated import SMOTE_KINDS
from mcbpso_jax.methods.task import Options
from mcbpso_jax.survey import Names, Survey
from mcbpso_jax.survey.costs import CostTable, read_costs
from mcbpso_jax.swarm.optimizers import get_optimizer

LEARNERS = ("super", "logistic", "svm", "knn")
_LEAST = {
    "max_items": 1,
    "per_scale": 0,
    "n_particles": 2,
    "n_iterations": 1,
    "patience": 1,
    "n_swarms": 1,
    "partition_size": 10,
    "outer_folds": 0,
    "repeats": 1,
    "seed": 0,
    "devices": 1,
}


class _Ordered(tuple[str | MaskFunction, ...]):
    """Resolved objectives. The last ranks forms, whereas in a user's list it is the first measure."""


@dataclass(frozen=True, kw_only=True)
class StudySettings(Options, ABC):
    """How to run a study of any purpose: the `Options` of its searches, and these."""

    purpose: ClassVar[str]
    # The fields that lie between 0 and 1.
    shares: ClassVar[tuple[str, ...]]
    max_items: int | None = None
    required_items: Sequence[str] = ()
    per_scale: int | None = None
    outer_folds: int = 5
    repeats: int = 1
    seed: int = 0
    devices: int | None = None

    @property
    @abstractmethod
    def procedure(self) -> Searcher:
        """The way in which it searches."""

    @property
    def required(self) -> list[str]:
        """`required_items` as a list."""
        return [self.required_items] if isinstance(self.required_items, str) else list(self.required_items)

    def candidates(self, survey: Survey) -> Survey:
        """The survey to search: with any required item that was set aside for reproducing the outcome."""
        return survey.requiring(self.required)

    @property
    def repeat_seeds(self) -> list[int]:
        """A seed for each repeat of the outer folds. The first is the study's own."""
        later = np.random.SeedSequence([self.seed, 1]).generate_state(self.repeats - 1)
        return [self.seed, *later.tolist()]

    def resolve(self, survey: Survey) -> Self:
        """Checked settings with the defaults filled in, the costs read and the objectives in order."""
        self._check_numbers()
        self._check_choices()
        filled = {key: value for key, value in self.procedure.defaults.items() if getattr(self, key) is None}
        if "patience" in filled and (self.n_iterations is not None or self._has_other_optimizer()):
            # Whoever asks for so many iterations gets them all, as does an optimiser that may move slowly.
            del filled["patience"]
        if self.costs is not None and not isinstance(self.costs, CostTable):
            free = [item.name for item, n in zip(survey.items, survey.questions, strict=True) if n == 0]
            filled["costs"] = read_costs(self.costs, survey.names, ignore=tuple(survey.set_aside), free=free)
        # NumPy's numbers become Python's; through text, so that a float32 0.8 is still 0.8.
        filled |= {name: int(value) for name in _LEAST if (value := getattr(self, name)) is not None}
        filled |= {
            name: float(str(value))
            for name in (*self.shares, "budget")
            if (value := getattr(self, name)) is not None
        }
        if not isinstance(self.objectives, _Ordered):
            filled["objectives"] = _Ordered(self._ordered_objectives())
        return replace(self, required_items=tuple(Names(survey.names).rejoined(self.required)), **filled)

    def to_dict(self) -> dict[str, Any]:
        """Resolved settings as JSON. A learner, optimiser or objective of the user's own is only named."""
        record = {field.name: getattr(self, field.name) for field in fields(self)}
        record |= {"objectives": self.objective_names, "required_items": list(self.required_items)}
        if self.costs is not None:
            record["costs"] = self.costs.to_dict()
        for name in ("learner", "optimizer"):
            if not isinstance(record[name], str | None):
                record[name] = f"custom: {type(record[name]).__name__}"
        return record

    def _has_other_optimizer(self) -> bool:
        own = type(self.procedure.optimizer(self))
        return self.optimizer is not None and type(get_optimizer(self.optimizer)) is not own

    def _check_numbers(self) -> None:
        for name, least in _LEAST.items():
            value = getattr(self, name)
            if value is None and name not in ("outer_folds", "repeats", "seed"):
                continue
            if not isinstance(value, Integral) or int(value) < least:
                raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
        if self.seed >= 2**32:
            raise InputError(f"seed must be below 2**32, not {self.seed}.")
        if self.outer_folds == 1:
            raise InputError("outer_folds must be 2 or more, or 0 for no estimate.")
        for name in self.shares:
            value = getattr(self, name)
            if value is None and getattr(type(self), name) is None:
                continue
            if not (isinstance(value, Real) and 0 < float(value) < 1):
                raise InputError(f"{name} must be a share between 0 and 1, such as 0.8, not {value!r}.")
        budget = self.budget
        if budget is not None and not (isinstance(budget, Real) and isfinite(budget) and budget >= 0):
            raise InputError(f"budget must be a number, 0 or more, not {budget!r}.")

    def _check_choices(self) -> None:
        method = self.procedure
        for name, choices in (("learner", LEARNERS), ("smote", tuple(SMOTE_KINDS))):
            value = getattr(self, name)
            if isinstance(value, str) and value not in choices:
                raise InputError(f"There is no {name} {value!r}. Choose from {', '.join(choices)}.")
        for field in fields(self):
            value = getattr(self, field.name)
            takers = [other.name for other in METHODS.values() if field.name in other.accepts]
            if takers and method.name not in takers and value is not None and value is not False:
                only = " and ".join(takers)
                raise InputError(f"{field.name} does not apply to the {method.name} method, only to {only}.")
        if self.repeats > 1 and not self.outer_folds:
            raise InputError("repeats repeats the outer folds, and outer_folds is 0.")
        if self.optimizer is not None:
            get_optimizer(self.optimizer)
            if self.literal_crowding:
                raise InputError(
                    "literal_crowding is an option of the method's own optimiser, not of another."
                )
        if self.budget is not None and self.costs is None:
            raise InputError("A budget needs a table of costs.")

    def _ordered_objectives(self) -> tuple[str | MaskFunction, ...]:
        """The objectives with the one that ranks forms last: the first measure of performance listed."""
        if self.objectives is None:
            return self.procedure.default_objectives(self)
        single = isinstance(self.objectives, str) or callable(self.objectives)
        objectives: list[Any] = [self.objectives] if single else list(self.objectives)
        known = BURDENS + tuple(name for name in MEASURES if name in self.procedure.measures)
        objectives = [o.lower().replace("-", "_") if isinstance(o, str) else o for o in objectives]
        for objective in objectives:
            if not callable(objective) and objective not in known:
                raise InputError(f"There is no objective {objective!r}. Choose from {', '.join(known)}.")
        if "cost" in objectives and self.costs is None:
            raise InputError("The objective cost needs a table of costs.")
        if self.costs is not None and self.budget is None and "cost" not in objectives:
            objectives.insert(0, "cost")
        names = [objective_name(objective) for objective in objectives]
        for objective, name in zip(objectives, names, strict=True):
            if names.count(name) > 1 or (callable(objective) and name in BURDENS + MEASURES):
                raise InputError(f"The objective name {name!r} is used twice. Give each its own name.")
        ranking = [o for o in objectives if o in MEASURES] or [o for o in objectives[::-1] if callable(o)]
        if not ranking or (callable(ranking[0]) and not self.procedure.ranks_by_own_objective):
            raise InputError(f"The objectives need a measure of performance: one of {', '.join(known[3:])}.")
        return (*(o for o in objectives if o is not ranking[0]), ranking[0])


@dataclass(frozen=True, kw_only=True)
class Settings(StudySettings):
    """How to run a screening study. docs/reference.md describes each setting."""

    purpose: ClassVar[str] = "screening"
    shares: ClassVar[tuple[str, ...]] = ("min_sensitivity", "min_specificity", "confidence")
    method: str = "guided"
    min_sensitivity: float = 0.8
    min_specificity: float = 0.5
    confidence: float | None = None
    rules: bool | None = None
    paper_cut_off: bool = False

    @property
    def procedure(self) -> Method:
        """The method that `method` names."""
        return get_method(self.method)

    @property
    def own_cut_off(self) -> OwnCutOff | None:
        """The method's own cut-off, if that is asked for in place of the cross-fitted one."""
        return self.procedure.cut_off if self.paper_cut_off else None

    def _check_choices(self) -> None:
        super()._check_choices()
        if self.confidence is not None and self.paper_cut_off:
            raise InputError("confidence applies to the cross-fitted cut-off, so not with paper_cut_off.")
