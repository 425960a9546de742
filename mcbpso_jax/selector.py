"""The study as a scikit-learn estimator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from mcbpso_jax.fitness.objectives import objective_name
from mcbpso_jax.forms.form import Judged
from mcbpso_jax.study.inputs import (
    as_frame,
    binary_outcome,
    column_owner,
    describe_outcome,
    named_costs,
    named_items,
)
from mcbpso_jax.study.run import run_study
from mcbpso_jax.study.settings import Settings
from mcbpso_jax.survey import Reading, Survey, read_table, survey_from_arrays
from mcbpso_jax.survey.notes import tell

_READING = ("codebook", "missing", "blanks", "where", "exclude", "subgroups", "versus", "floor_within")
_OWN = ("pos_label", "random_state", "required_items", "objectives", "costs")


class StudyEstimator(SelectorMixin, BaseEstimator):
    """What the estimators share: a study of X, whose recommended form selects its columns."""

    def transform(self, X: Any) -> Any:
        """The columns of the recommended form's items, as they were given."""
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame):
            self._frame(X, reset=False)
            return X.loc[:, self.support_]
        return super().transform(X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        frame = as_frame(X, self)
        validate_data(
            self, X if isinstance(X, pd.DataFrame) else frame.to_numpy(), reset=reset, skip_check_array=True
        )
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(frame.shape[1])])
        return frame.set_axis(list(names), axis=1)

    def _study(self, survey: Survey, kind: Any, params: dict[str, Any], frame: pd.DataFrame) -> None:
        """Run it under settings of this kind."""
        required = named_items(self.required_items, frame)
        survey = survey.requiring(required)
        owner = column_owner(survey, frame)
        settings = kind(
            **{name: value for name, value in params.items() if name not in _OWN},
            seed=self._seed(),
            required_items=required,
            costs=named_costs(self.costs, frame),
            objectives=_over_items(self.objectives, owner),
        )
        self.result_ = run_study(survey, settings)
        self.front_, self.estimate_ = self.result_.front, self.result_.estimate
        chosen = [survey.names.index(name) for name in self.result_.form().items]
        self.support_ = np.isin(owner, chosen)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


@dataclass(kw_only=True, eq=False, repr=False)
class MCBPSOSelector(ClassifierMixin, StudyEstimator):
    """Chooses a short form from a survey's items, and screens with it.

    It is a binary classifier and a transformer. The parameters are the options of `mcbpso select`, described
    in docs/reference.md; None stands for the method's default. An objective of your own is a JAX function of
    a bool mask over the columns of X, and is minimised.

    Attributes:
        front_: a DataFrame with a row for each form.
        estimate_: held-out performance of the recommended form's procedure; None without outer folds.
        result_: the whole `Result`, which can be saved.
        classes_: the outcome's two values, sorted.
        pos_label_: the one of them that is a case.
    """

    method: str = "guided"
    learner: Any = None
    max_items: int | None = None
    min_sensitivity: float = 0.8
    confidence: float | None = None
    pos_label: Any = None
    required_items: Sequence[str | int] | None = None
    codebook: Any = None
    costs: Any = None
    budget: float | None = None
    objectives: Sequence[str | Callable[[Any], Any]] | None = None
    n_particles: int | None = None
    n_iterations: int | None = None
    outer_folds: int = 5
    random_state: Any = None
    min_specificity: float = 0.5
    patience: int | None = None
    literal_crowding: bool = False
    n_swarms: int | None = None
    partition_size: int | None = None
    smote: str | None = None
    rules: bool | None = None
    devices: int | None = None
    exclude: Sequence[str] = ()
    missing: Sequence[Any] = ()
    blanks: str = "explained"
    where: str | None = None
    subgroups: Sequence[str] = ()
    optimizer: Any = None
    repeats: int = 1
    versus: str | None = None
    floor_within: str | None = None
    per_scale: int | None = None
    paper_cut_off: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, strata: Any = None) -> Self:
        """Run a study.

        Args:
            X: a DataFrame, in which text, categories and blanks are allowed, or an array of numbers.
            y: the outcome, with two values.
            sample_weight: sampling weights.
            groups: households or clusters, each kept in one fold. They may be numbered within `strata`.
        """
        frame = self._frame(X, reset=True)
        self.classes_, self.pos_label_, cases = binary_outcome(y, frame, self.pos_label, self.codebook)
        if sample_weight is not None:
            sample_weight = checked_weights(sample_weight, len(frame))
        params = self.get_params(deep=False)
        reading = Reading(**{name: params.pop(name) for name in _READING})
        outcome = describe_outcome(y, self.classes_, self.pos_label_)
        survey = survey_from_arrays(frame, cases, reading, sample_weight, groups, strata, outcome)
        self._study(survey, Settings, params, frame)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """How far the recommended form's score is from its cut-off, positive towards `classes_[1]`.

        A row that the form can give no verdict is never cleared: it is put just on the side of the cases.
        """
        margin = self._margins(X)
        return margin if self.pos_label_ == self.classes_[1] else -margin

    def predict(self, X: Any) -> np.ndarray:
        """`pos_label_` where the form flags or can give no verdict, and the other class elsewhere."""
        flagged = self._margins(X) > 0
        return self.classes_[(flagged == (self.pos_label_ == self.classes_[1])).astype(int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated risks, with columns in the order of `classes_`."""
        scores = self._judged(X).scores
        risk = self.result_.form().risk(scores)
        return np.column_stack([1 - risk, risk] if self.pos_label_ == self.classes_[1] else [risk, 1 - risk])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _judged(self, X: Any) -> Judged:
        check_is_fitted(self)
        form = self.result_.form()
        judged = form.judge(read_table(self._frame(X, reset=False), version=form.encoder.version))
        tell(judged.notes)
        return judged

    def _margins(self, X: Any) -> np.ndarray:
        judged = self._judged(X)
        margin = judged.scores - judged.cut_offs
        return np.where(judged.undecided, np.maximum(margin, np.finfo(np.float32).eps), margin)


def _over_items(objectives: Any, owner: np.ndarray) -> Any:
    """The user's functions see a bit for each column of X, whatever was set aside or joined."""
    if objectives is None or isinstance(objectives, str):
        return objectives

    def adapt(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        @wraps(function, assigned=(), updated=())
        def over_items(mask: Any) -> Any:
            return function(mask[owner] & (owner >= 0))

        over_items.__name__ = objective_name(function)
        return over_items

    return [adapt(o) if callable(o) else o for o in ([objectives] if callable(objectives) else objectives)]


def checked_weights(given: Any, rows: int) -> np.ndarray:
    """`sample_weight` as floats. One number stands for every row."""
    given = np.full(rows, given) if isinstance(given, Real) else given
    weights = check_array(
        given,
        ensure_2d=False,
        dtype=[np.float64, np.float32],
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {rows:,} rows.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. At least one must be above zero.")
    return weights
