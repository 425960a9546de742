"""What the methods that cross-validate a learner on each subset have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcbpso_jax.fitness.guide import Projection
from mcbpso_jax.methods.base import Method, Phrases
from mcbpso_jax.methods.task import SearchOptions, Task
from mcbpso_jax.options import SEARCH, choice, named_or_own, option

SMOTE_KINDS = {
    "plain": "Training rows were rebalanced by SMOTE.",
    "legal": "Training rows were rebalanced by SMOTE, with synthetic answers rounded to real ones.",
    "off": "Classes were not rebalanced.",
}


LEARNERS = ("super", "logistic", "svm", "knn")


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

    measures = ("pauc", "two_way_pauc", "auc", "error", "brier")

    def evaluator(self, task: Task) -> Any:
        options, encoder = task.options, task.encoder
        shared: dict[str, Any] = {
            "measures": options.measures or ("pauc",),
            "seed": task.seed,
            "smote": options.smote != "off",
            "legal": (encoder.legal_values(), encoder.exclusive) if options.smote == "legal" else None,
        }
        problem = task.problem if options.learner == "logistic" else task.problem.for_flexible_models()
        if hasattr(options.learner, "get_params"):
            from mcbpso_jax.fitness.baseline import BaselineWrapper

            return BaselineWrapper(problem, options.learner, **shared)
        from mcbpso_jax.fitness.wrapper import Wrapper

        return Wrapper(problem, options.learner, pad_to=task.pad_to, **shared)

    def stand_ins(self, evaluator: Any, task: Task, mask: np.ndarray) -> dict[int, list[tuple[int, float]]]:
        return Projection(task.problem, seed=task.seed).stand_ins(mask)

    def describe_scoring(self, settings: Mapping[str, Any], words: Phrases) -> str:
        """How subsets were judged, in words."""
        return f"Subsets were scored by cross-validating {words.learner}. {SMOTE_KINDS[settings['smote']]}"
