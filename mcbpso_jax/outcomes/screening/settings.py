"""The options of a screening study."""

from dataclasses import dataclass, field, make_dataclass
from typing import Any, ClassVar, Self

from mcbpso_jax.errors import InputError
from mcbpso_jax.learners.models.own_learner import NEEDS_LEARNER
from mcbpso_jax.methods import GUIDED, METHODS, Method
from mcbpso_jax.methods.base import OwnCutOff
from mcbpso_jax.methods.cross_validated import LEARNERS
from mcbpso_jax.options import ESTIMATE, SEARCH, SHARE, SWITCH, Options, choice, documented, option
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.outcomes.settings import StudySettings
from mcbpso_jax.survey import Survey

# The options that methods declare for themselves.
_OF_METHODS = {
    name: one
    for method in METHODS.values()
    for name, one in method.options.declared().items()
    if name not in StudySettings.declared()
}
_MethodOptions: Any = make_dataclass(
    "_MethodOptions",
    [(name, Any, field(default=one.default, metadata={"option": one})) for name, one in _OF_METHODS.items()],
    bases=(Options,),
    frozen=True,
    kw_only=True,
)


@dataclass(frozen=True, kw_only=True)
class Settings(StudySettings, _MethodOptions):
    """How to run a screening study with `run_study`. None stands for the method's default."""

    purpose: ClassVar = "screening"
    methods: ClassVar = METHODS

    method: str = option(GUIDED.name, choice(METHODS), SEARCH, f"How to search: {', '.join(METHODS)}.")
    rules: bool | None = option(None, SWITCH, SEARCH, "Also fit three trees and their if-then rules.")
    min_sensitivity: float = option(
        0.8,
        SHARE,
        ESTIMATE,
        "The least share of cases to find: the floor of the cut-off, and of the partial AUC.",
    )
    min_specificity: float = option(0.5, SHARE, ESTIMATE, "The second floor of two_way_pauc.")
    confidence: float | None = option(
        None, SHARE, ESTIMATE, "How sure to be of that sensitivity, such as 0.9."
    )

    @property
    def procedure(self) -> Method:
        return METHODS[self.method]

    @property
    def own_learner(self) -> Any:
        return None if isinstance(self.learner, str) else self.learner

    @property
    def own_cut_off(self) -> OwnCutOff | None:
        """The method's own cut-off, if that is asked for in place of the cross-fitted one."""
        return self.procedure.cut_off if self.paper_cut_off else None

    @classmethod
    def of(cls, result: Findings, survey: Survey, *, additive: bool = False) -> Self:
        """A result's settings, for fitting further forms. With `additive`, under the default method."""
        saved = result.contents.settings
        changes: dict[str, Any] = {"rules": False}
        if additive:
            changes |= {name: one.default for name, one in _OF_METHODS.items()} | {"method": GUIDED.name}
        elif result.learner is not None:
            changes["learner"] = result.learner
        elif saved.learner not in (None, *LEARNERS):
            raise InputError(NEEDS_LEARNER)
        return cls.for_refit(saved, survey, **changes)

    def _check_together(self) -> None:
        super()._check_together()
        if self.confidence is not None and self.paper_cut_off:
            raise InputError("confidence applies to the cross-fitted cut-off, so not with paper_cut_off.")


Settings.__doc__ = documented(Settings.__doc__, Settings.offered())
