"""Wrapper fitness: a subset is as good as a learner's cross-validated scores on its columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import jax
import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness import devices
from mcbpso_jax.fitness.chunks import ItemColumns
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.fitness.scoring import Evaluator, in_batches
from mcbpso_jax.fitness.wrapper import arrays
from mcbpso_jax.fitness.wrapper.kernel import MEASURES, CrossValidation, Recipe, train
from mcbpso_jax.fitness.wrapper.plan import EXACT_ROWS, fill, pad_sample, pair_blocks, plan_folds
from mcbpso_jax.hardware.processes import check_agreement, replicate
from mcbpso_jax.hardware.programs import call
from mcbpso_jax.hardware.shaping import on_accelerator
from mcbpso_jax.learners.custom import Learner
from mcbpso_jax.learners.ensemble import MEMBERS
from mcbpso_jax.learners.models import CustomModel, LogisticModel, NeighbourModel, SuperModel, SvmModel
from mcbpso_jax.learners.svm import THOROUGH

LEARNERS = ("super", *MEMBERS)
WIDTHS: tuple[int, ...] = (16, 48, 160)
# Scores are kept for at most this many rows times subsets at once.
SCORES_AT_ONCE = 2**21


def check_measures(measures: Sequence[str]) -> tuple[str, ...]:
    """The names of the measures to report, which always include the specificity."""
    if unknown := [name for name in measures if name not in MEASURES]:
        raise InputError(f"A wrapper has no measure {unknown[0]!r}. It has {', '.join(MEASURES)}.")
    return (*measures, "specificity")


class Wrapper(Evaluator):
    """An `Evaluator` that cross-validates a JAX learner on each subset.

    Args:
        problem: the rows.
        learner: "super", "logistic", "svm", "knn", or a `learners.Learner` such as an `OptaxLearner`.
        measures: any of "pauc", "auc" and "two_way_pauc" (means of folds), "error" (at a score of 0.5) and
            "brier". "specificity", at the paper's cut-off, is always given.
        seed: of the folds and of SMOTE.
        n_folds: fewer are used if the rarer outcome cannot fill them.
        smote: whether to rebalance the training folds.
        legal: the encoder's (legal_values(), exclusive), to make SMOTE give only legal answers.
        pad_to: a problem at least as large, such as the one that the outer folds are cut from. Wrappers
            padded to the same problem share their compiled programs. No score changes.
        exact: keep kernels and neighbours exact above `EXACT_ROWS` too, at a cost quadratic in rows.
    """

    def __init__(
        self,
        problem: Problem,
        learner: str | Learner = "super",
        *,
        measures: Sequence[str] = ("pauc",),
        seed: int = 0,
        n_folds: int = 5,
        smote: bool = True,
        legal: tuple[np.ndarray, np.ndarray] | None = None,
        pad_to: Problem | None = None,
        exact: bool = False,
    ) -> None:
        if not (learner in LEARNERS if isinstance(learner, str) else isinstance(learner, Learner)):
            raise InputError(f"The learner must be {', '.join(LEARNERS)} or a Learner, not {learner!r}.")
        self.problem, self.measures = problem, check_measures(measures)
        self.plan = plan = plan_folds(problem, n_folds, smote, seed)
        own = room = arrays.Room.needed(problem, plan, exact)
        if pad_to is not None:
            room = own.widened_to(arrays.Room.needed(pad_to, plan_folds(pad_to, n_folds, smote, 0), exact))

        table = arrays.padded_table(problem, room, arrays.legal_answers(problem, legal if smote else None))
        held, self._slots = arrays.held_out(problem, plan, room, pair_blocks(problem.y, seed, exact))
        self._scorer = CrossValidation(
            table,
            arrays.fold_samples(problem, plan, room, smote),
            held,
            ItemColumns(fill(problem.column_item, len(table.X), -1)),
            Recipe(learner, exact or own.train <= EXACT_ROWS),
            arrays.case_slots(room, held),
        )
        self._columns = room.columns
        final = pad_sample(problem, plan.final, room.final, room.final_rare if smote else None)
        self._final = final._replace(steps=np.int32(THOROUGH * final.steps))
        self._final_recipe = Recipe(learner, exact or own.final <= EXACT_ROWS, THOROUGH)

    def scorer(self, most_columns: int) -> CrossValidation:
        """The scorer of subsets with at most this many columns."""
        return replace(self._scorer, columns=self._scorer.columns.holding(most_columns, WIDTHS))

    @cached_property
    def _placed(self) -> tuple[Any, CrossValidation]:
        mesh = devices.mesh()
        check_agreement(self._scorer, mesh, "data")
        return mesh, replicate(self._scorer, mesh)

    def _run(self, masks: np.ndarray, with_scores: bool) -> dict[str, np.ndarray]:
        # On a CPU the scores cost little, and one program then serves every call.
        with_scores |= not on_accelerator()
        mesh, scorer = self._placed
        # On a table that is not very wide, the first program holds every width that a later call could need.
        widest = self.problem.most_columns(masks)
        usual = self._columns if self._columns <= 4 * WIDTHS[-1] else WIDTHS[-1]
        scorer = replace(scorer, columns=scorer.columns.holding(max(widest, usual), WIDTHS))
        if not with_scores:
            return in_batches(mesh, CrossValidation.measure, scorer, masks, lean=scorer.lean)
        most = max(SCORES_AT_ONCE // scorer.held.y.size, 1)
        return in_batches(mesh, CrossValidation.in_full, scorer, masks, lean=scorer.lean, most=most)

    def __call__(self, masks: np.ndarray) -> dict[str, np.ndarray]:
        """Each measure (subsets,) of bool masks (subsets, items). NaN where the learner failed.

        The masks are dealt among all devices, and share their compiled program with `out_of_fold` and `fit`.
        """
        step = max(8 * SCORES_AT_ONCE // len(self.problem.y), 2048)
        parts = (self._run(masks[i : i + step], False) for i in range(0, max(len(masks), 1), step))
        values = np.concatenate([[part[name] for name in self.measures] for part in parts], axis=1)
        return dict(zip(self.measures, values, strict=True))

    def out_of_fold(self, mask: np.ndarray) -> np.ndarray:
        """Each row's score from the model that did not see its fold."""
        return self._run(np.asarray(mask)[None], True)["scores"].ravel()[self._slots]

    def fit(self, mask: np.ndarray) -> Any:
        """The subset's model, fitted on all rows. A Super Learner keeps the weights that the folds chose."""
        columns, sample, learner = self.problem.columns(mask), self._final, self._final_recipe.learner
        count = len(columns)
        # A user's learner starts from parameters that depend on the width, so it gets the folds' width.
        least = WIDTHS[-1] if isinstance(learner, str) else 0
        width = self._scorer.columns.holding(max(count, least), WIDTHS).widths[-1]
        chosen, live = fill(columns, width), np.arange(width) < count
        fitted = jax.device_get(
            call(train, self._final_recipe, self._scorer.table, sample, chosen, live, keep=True)
        )
        if not isinstance(learner, str):
            return CustomModel(learner, fitted["own"], width)
        rows = fitted["rows"][: len(self.plan.final.order), :count]
        models: dict[str, Any] = {
            "knn": NeighbourModel(rows, sample.y[: len(rows)], sample.weights[: len(rows)], sample.k)
        }
        if "logistic" in fitted:
            coef, intercept = fitted["logistic"]
            models["logistic"] = LogisticModel(coef[:count], intercept)
        if "svm" in fitted:
            coef, intercept, gamma = fitted["svm"]
            support = np.flatnonzero(coef[: len(rows)])
            models["svm"] = SvmModel(rows[support], coef[support], intercept, gamma)
        if learner != "super":
            return models[learner]
        weights = self._run(np.asarray(mask)[None], True)["mix"][0].astype(np.float64).round(1)
        return SuperModel(
            tuple(models[name] for name, w in zip(MEMBERS, weights, strict=True) if w), weights[weights != 0]
        )
