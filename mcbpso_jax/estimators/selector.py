"""The study as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mcbpso_jax.estimators.base import StudyEstimator, checked_weights, parameters
from mcbpso_jax.forms.screening import Judged
from mcbpso_jax.options import TEXT, Option
from mcbpso_jax.outcomes import SCREENING
from mcbpso_jax.outcomes.screening.settings import Settings
from mcbpso_jax.study.sklearn_input import binary_outcome, describe_outcome
from mcbpso_jax.survey import Reading, read_table, survey_from_arrays
from mcbpso_jax.survey.notes import tell

_POS_LABEL = Option(
    None,
    TEXT,
    None,
    "The class that is a case.",
    unset="the one that speaks for itself, as yes does, or else the rarer",
)


@parameters(SCREENING, pos_label=_POS_LABEL)
class MCBPSOSelector(ClassifierMixin, StudyEstimator):
    """Chooses a short form from a survey's items, and screens with it.

    It is a binary classifier and a transformer. X may be a DataFrame with text, categories and blanks.

        selector = MCBPSOSelector(max_items=6, random_state=0).fit(X, y)
        selector.get_feature_names_out(), selector.estimate_["sensitivity"], selector.predict(X_new)

    Required items may be given by position, and costs as a list. An objective of your own gets a mask with a
    bit for each column of X.

    Attributes:
        front_: a DataFrame with a row for each form.
        estimate_: held-out performance of the recommended form's procedure; None without outer folds.
        result_: the whole `Result`, which can be saved.
        classes_: the outcome's two values, sorted.
        pos_label_: the one of them that is a case.
    """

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
        reading = Reading.among(self.get_params(deep=False))
        outcome = describe_outcome(y, self.classes_, self.pos_label_)
        survey = survey_from_arrays(frame, cases, reading, sample_weight, groups, strata, outcome)
        self._study(survey, Settings, frame)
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
