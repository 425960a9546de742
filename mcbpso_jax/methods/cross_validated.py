"""What the methods that cross-validate a learner on each subset have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mcbpso_jax.fitness.guide import Projection
from mcbpso_jax.fitness.objectives import MAXIMISE, MINIMISE
from mcbpso_jax.fitness.scoring import Evaluator
from mcbpso_jax.fitness.wrapper import LEARNERS, Wrapper
from mcbpso_jax.methods import front
from mcbpso_jax.methods.base import Method, Phrases
from mcbpso_jax.methods.task import SearchOptions, Task
from mcbpso_jax.options import SEARCH, choice, named_or_own, option

SMOTE_KINDS = {
    "plain": "Training rows were rebalanced by SMOTE.",
    "legal": "Training rows were rebalanced by SMOTE, with synthetic answers rounded to real ones.",
    "off": "Classes were not rebalanced.",
}


def is_scikit_learn(learner: Any) -> bool:
    """Whether a learner is a scikit-learn estimator, which JAX cannot trace."""
    return hasattr(learner, "get_params")


@dataclass(frozen=True, kw_only=True)
class LearnerOptions(SearchOptions):
    """The options of a method that cross-validates a learner."""

    learner: Any = option(
        None,
        named_or_own(choice(LEARNERS).check),
        SEARCH,
        f"The model that judges subsets: {', '.join(LEARNERS)}.",
        python="It may be a `Learner` of your own, or a scikit-learn classifier.",
    )
    smote: str | None = option(
        None,
        choice(SMOTE_KINDS),
        SEARCH,
        "Rebalancing of the classes: plain, legal (only possible answers) or off.",
    )


class CrossValidated[Own: LearnerOptions](Method[Own]):
    """A subset is as good as a learner's cross-validated scores on its columns."""

    measures: ClassVar = {
        **dict.fromkeys(("pauc", "two_way_pauc", "auc"), MAXIMISE),
        **dict.fromkeys(("error", "brier"), MINIMISE),
    }

    def evaluator(self, task: Task) -> Evaluator:
        options, encoder = task.options, task.encoder
        shared: dict[str, Any] = {
            "measures": options.measures or ("pauc",),
            "seed": task.seed,
            "smote": options.smote != "off",
            "legal": (encoder.legal_values(), encoder.exclusive) if options.smote == "legal" else None,
        }
        problem = task.problem if options.learner == "logistic" else task.problem.for_flexible_models()
        if is_scikit_learn(options.learner):
            from mcbpso_jax.fitness.baseline import BaselineWrapper

            return BaselineWrapper(problem, options.learner, **shared)
        return Wrapper(problem, options.learner, pad_to=task.pad_to, **shared)

    def shortlist(self, names: Sequence[str], losses: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The whole front, as the papers have it."""
        return front.non_dominated(losses)

    def stand_ins(self, evaluator: Any, task: Task, mask: np.ndarray) -> dict[int, list[tuple[int, float]]]:
        return Projection(task.problem, seed=task.seed).stand_ins(mask)

    def describe_scoring(self, settings: Mapping[str, Any], words: Phrases) -> str:
        """How subsets were judged, in words."""
        return f"Subsets were scored by cross-validating {words.learner}. {SMOTE_KINDS[settings['smote']]}"
