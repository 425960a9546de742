"""The wrapper's fitness from scikit-learn and imbalanced-learn, on the same folds and sample sizes.

It is the reference for the tests and benchmarks, and lets a search use any scikit-learn classifier.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.fitness.scoring import Evaluator, HostScorer
from mcbpso_jax.fitness.wrapper import LEARNERS, check_measures
from mcbpso_jax.fitness.wrapper.arrays import floors, legal_answers
from mcbpso_jax.fitness.wrapper.kernel import MEASURES
from mcbpso_jax.fitness.wrapper.plan import Draw, plan_folds
from mcbpso_jax.learners.ensemble import GRID, MEMBERS
from mcbpso_jax.learners.models import SuperModel
from mcbpso_jax.learners.models.own_learner import SklearnModel, with_a_column
from mcbpso_jax.learners.neighbours import NEIGHBOURS
from mcbpso_jax.learners.smote import SMOTE_NEIGHBOURS


def _corners(y: np.ndarray, score: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sensitivity and specificity at the ROC curve's corners."""
    order = np.argsort(-score)
    ends = np.append(np.flatnonzero(np.diff(score[order])), len(y) - 1)
    hits, alarms = (np.pad(np.cumsum((weights * side)[order])[ends], (1, 0)) for side in (y, ~y))
    return hits / hits[-1], 1 - alarms / alarms[-1]


def _area(sensitivity: np.ndarray, specificity: np.ndarray, s: float, p: float) -> float:
    """Trapezoids between the corners, cut where the curve crosses either floor."""
    along = np.arange(len(sensitivity))
    enter, leave = np.interp(s, sensitivity, along), np.interp(-p, -specificity, along)
    points = np.clip(along, enter, max(enter, leave))
    return float(
        np.trapezoid(np.interp(points, along, specificity) - p, np.interp(points, along, sensitivity))
    )


def _best_mix(y: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The point of the grid whose mean of the members' scores (members, rows) has the best AUC."""
    grid = GRID.astype(np.float64).round(1)
    curves = (_corners(y, score, weights) for score in grid @ scores)
    return grid[np.argmax(np.round([np.trapezoid(spec, sens) for sens, spec in curves], 12))]


class BaselineWrapper(Evaluator):
    """An `Evaluator` like `Wrapper`, whose arguments it takes, that fits scikit-learn's classifiers.

    Args:
        learner: a built-in learner's name, for its scikit-learn counterpart, or any classifier.
        n_jobs: worker processes, as in scikit-learn: -1 uses all cores.
    """

    def __init__(
        self,
        problem: Problem,
        learner: Any = "super",
        *,
        measures: Sequence[str] = ("pauc",),
        seed: int = 0,
        n_folds: int = 5,
        smote: bool = True,
        legal: tuple[np.ndarray, np.ndarray] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        named = isinstance(learner, str)
        if not (
            learner in LEARNERS if named else hasattr(learner, "__sklearn_tags__") and is_classifier(learner)
        ):
            raise InputError(f"The learner must be {', '.join(LEARNERS)} or a classifier, not {learner!r}.")
        if not (named or hasattr(learner, "predict_proba") or hasattr(learner, "decision_function")):
            raise InputError(
                f"{type(learner).__name__} gives no scores: it needs predict_proba or decision_function."
            )
        self.problem, self.learner, self.seed, self.n_jobs = problem, learner, seed, n_jobs
        self.measures, self.legal = check_measures(measures), legal_answers(problem, legal)
        self.plan = plan_folds(problem, n_folds, smote, seed)
        self.weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
        for classifier in self._classifiers(2 * NEIGHBOURS):
            if problem.weights is not None and not has_fit_parameter(classifier, "sample_weight"):
                raise InputError(
                    f"{type(classifier).__name__} cannot use weights. Drop them or change the learner."
                )
        if smote:
            try:
                import imblearn  # noqa: F401
            except ImportError:
                raise InputError(
                    "A scikit-learn learner needs imbalanced-learn: pip install 'mcbpso-jax[baseline]'."
                ) from None

    def _classifiers(self, rows: int) -> list[Any]:
        if not isinstance(self.learner, str):
            return [self.learner]
        k = min(NEIGHBOURS, max(1, rows // 2))
        members = LogisticRegression(solver="newton-cholesky"), SVC(), KNeighborsClassifier(k)
        return [
            member for name, member in zip(MEMBERS, members, strict=True) if self.learner in (name, "super")
        ]

    def _fit(self, columns: np.ndarray, draw: Draw) -> list[SklearnModel]:
        rows = np.concatenate([draw.rare, draw.common])
        X, y, weights = (
            with_a_column(self.problem.X[np.ix_(rows, columns)]),
            self.problem.y[rows],
            self.weights[rows],
        )
        if added := len(draw.place):
            from imblearn.over_sampling import SMOTE

            sampler = SMOTE(
                sampling_strategy={y[0]: len(draw.rare) + added},
                k_neighbors=min(SMOTE_NEIGHBOURS, len(draw.rare) - 1),
                random_state=self.seed % 2**32,
            )
            X, y = sampler.fit_resample(X, y)
            if self.problem.weights is not None or self.legal is not None:
                weights = np.append(
                    weights, self._adopt(X[: len(draw.rare)], X[len(rows) :], columns, weights)
                )
        given = None if self.problem.weights is None else weights
        return [SklearnModel.fit(one, X, y, given, self.seed) for one in self._classifiers(len(y))]

    def _adopt(
        self, rare: np.ndarray, new: np.ndarray, columns: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """The synthetic rows' weights, after making their answers legal in place if that is asked.

        imbalanced-learn does not say which rows a synthetic one came from, so the nearest stands in.
        """
        from sklearn.metrics import pairwise_distances_argmin

        parent = pairwise_distances_argmin(new, rare)
        for place, column in enumerate(columns if self.legal is not None else ()):
            values = self.legal.values[column]
            if self.legal.whole[column]:
                new[:, place] = rare[parent, place]
            elif not np.isnan(values).all():
                new[:, place] = values[np.nanargmin(np.abs(new[:, place, None] - values), axis=1)]
        return weights[parent]

    def _cross_validate(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The members' weights, and the out-of-fold scores."""
        columns = self.problem.columns(mask)
        scores = np.empty((len(MEMBERS) if self.learner == "super" else 1, len(self.problem.y)))
        for fold, draw in enumerate(self.plan.draws):
            held = self.plan.folds == fold
            scores[:, held] = [
                model.score(self.problem.X[np.ix_(held, columns)]) for model in self._fit(columns, draw)
            ]
        mix = _best_mix(self.problem.y, scores, self.weights) if len(scores) > 1 else np.ones(1)
        return mix, np.sum(mix[:, None] * scores, axis=0)

    def _measure(self, mask: np.ndarray) -> list[float]:
        y, score, weights, folds = self.problem.y, self.out_of_fold(mask), self.weights, self.plan.folds
        curves = [
            _corners(y[folds == f], score[folds == f], weights[folds == f]) for f in range(folds.max() + 1)
        ]
        areas = np.mean(
            [[_area(*curve, s, p) for s, p in floors(self.problem).T] for curve in curves], axis=0
        )
        sensitivity, specificity = _corners(y, score, weights)
        merit = np.where(sensitivity >= self.problem.min_sensitivity - 1e-9, sensitivity + specificity, 0)
        return [
            *areas,
            *np.average([(score > 0.5) != y, (score - y) ** 2], axis=1, weights=weights),
            specificity[np.argmax(merit.round(9))],
        ]

    def scorer(self, most_columns: int) -> HostScorer:
        return HostScorer(self._measure_all)

    def _measure_all(self, masks: np.ndarray) -> dict[str, np.ndarray]:
        rows = Parallel(self.n_jobs)(delayed(self._measure)(mask) for mask in masks)
        values = np.reshape(rows, (len(masks), len(MEASURES)))
        return {name: values[:, MEASURES.index(name)] for name in self.measures}

    def out_of_fold(self, mask: np.ndarray) -> np.ndarray:
        """Each row's score from the model that did not see its fold."""
        return self._cross_validate(mask)[1]

    def fit(self, mask: np.ndarray) -> Any:
        """The subset's model, fitted on all rows."""
        models = self._fit(self.problem.columns(mask), self.plan.final)
        return SuperModel(tuple(models), self._cross_validate(mask)[0]) if len(models) > 1 else models[0]
