"""MCBPSO as it was published.

Xiong and Liu (2020), "Super Learning hybridized Multi-objective Particle Swarm Optimization for Feature
Selection with Imbalanced Health Data in Survey Research".
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mcbpso_jax import swarm
from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.forms.cutoff import paper_threshold
from mcbpso_jax.methods.base import OwnCutOff, Phrases
from mcbpso_jax.methods.cross_validated import CrossValidated, LearnerOptions
from mcbpso_jax.options import ESTIMATE, SEARCH, SWITCH, option


def _threshold(evaluator: Any, problem: Problem, mask: np.ndarray) -> float:
    scores = np.asarray(evaluator.out_of_fold(mask), float)
    return paper_threshold(problem.y, scores, problem.weights, problem.min_sensitivity)


@dataclass(frozen=True, kw_only=True)
class PaperOptions(LearnerOptions):
    """The options of `paper`."""

    literal_crowding: bool = option(
        False, SWITCH, SEARCH, "Lead with the most crowded forms, as the paper's text reads."
    )
    paper_cut_off: bool = option(
        False, SWITCH, ESTIMATE, "Use the paper's own cut-off, which finds fewer new cases."
    )


class PaperMethod(CrossValidated[PaperOptions]):
    """The published swarm on redundancy and a Super Learner's partial AUC."""

    name = "paper"
    defaults: ClassVar = {
        "learner": "super",
        "n_particles": 30,
        "n_iterations": 50,
        "smote": "plain",
        "rules": False,
    }
    options = PaperOptions
    shows_fold_mean = True
    cut_off = OwnCutOff(
        kind="paper",
        threshold=_threshold,
        description="The cut-off maximised sensitivity plus specificity among those with a sensitivity of at "
        "least {floor} in the search's cross-validation.",
        caveat="The cut-off was set on the rows that chose the form, so its sensitivity on new people may "
        "fall short.",
    )

    def check(self, options: PaperOptions) -> None:
        if options.literal_crowding and options.optimizer is not None:
            raise InputError("literal_crowding is an option of the method's own optimiser, not of another.")

    def default_objectives(self, options: PaperOptions) -> tuple[str, ...]:
        return ("redundancy", "pauc") if options.costs is None else ("redundancy", "cost", "pauc")

    def optimizer(self, options: PaperOptions) -> swarm.Paper:
        return swarm.Paper(literal_crowding=options.literal_crowding)

    def describe(self, settings: Mapping[str, Any], words: Phrases) -> str:
        leaders = ", leaders drawn from the most crowded" if settings["literal_crowding"] else ""
        return (
            f"The multi-objective binary particle swarm of Xiong and Liu (MCBPSO; {words.particles}, "
            f"{words.iterations}{leaders}) traded off {words.aims}. {self.describe_scoring(settings, words)}"
        )
