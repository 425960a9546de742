"""What a fitted model declares. The rest of the package asks a model, and never tests its kind."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from math import floor, log10
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, logit

# A printed cut-off is lower than the true one by this share of its size.
_ROOM = 5e-4
_DECIMALS = 3


class ScoreScale:
    """Scores that are log-odds.

    Attributes:
        noun: what a score is called.
        formula: `logits` as it is written in an equation.
        is_probability: whether scores are a sigmoid's, from 0 to 1.
        whole: whether scores are totals of whole points.
    """

    noun = formula = "score"
    is_probability = whole = False

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """What a form's calibration takes."""
        return np.asarray(scores, float)

    def score_of(self, x: float) -> float:
        """The inverse of `logits`."""
        return x

    def calls_case(self, scores: np.ndarray, risks: np.ndarray) -> np.ndarray:
        """Where the model itself thinks a case likelier than not."""
        return self.logits(scores) > 1e-9

    def shown_cut_off(self, threshold: float) -> tuple[float, int]:
        """A threshold in few digits, rounded down with room to spare, and its number of decimals.

        Many people can tie just above it, and neither this rounding nor a printed equation's may drop them.
        """
        size = threshold if self.is_probability and threshold > 0 else 1
        decimals = _DECIMALS - floor(log10(size))
        return floor((threshold - _ROOM * size) * 10**decimals) / 10**decimals, decimals


class _Probability(ScoreScale):
    formula = "logit(0.01 + 0.98 × score)"
    is_probability = True

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return logit(0.01 + 0.98 * np.clip(np.asarray(scores, float), 0, 1))

    def score_of(self, x: float) -> float:
        return float(expit(x) - 0.01) / 0.98


class _Points(ScoreScale):
    """Totals are logits up to a shift and a stretch, so only a calibration gives them even odds."""

    noun = formula = "total"
    whole = True

    def calls_case(self, scores: np.ndarray, risks: np.ndarray) -> np.ndarray:
        return risks > 0.5

    def shown_cut_off(self, threshold: float) -> tuple[int, int]:
        """The lowest total that is flagged."""
        return max(0, floor(threshold) + 1), 0


LOGIT, PROBABILITY, POINTS = ScoreScale(), _Probability(), _Points()


type Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Model(ABC):
    """A fitted model of one subset. Unless it says otherwise, its fields are the arrays that are saved.

    Attributes:
        kind: the name under which it is saved.
        words: completes "This form's model is".
        scale: what its scores mean.
        additive: whether each answer adds one amount: whole points, or else `coef` to an `intercept`.
    """

    kind: ClassVar[str]
    words: ClassVar[str]
    scale: ClassVar[ScoreScale] = PROBABILITY
    additive: ClassVar[bool] = False

    @property
    def holds_rows(self) -> bool:
        """Whether the saved model contains respondents' answers."""
        return not self.additive

    @abstractmethod
    def score(self, X: np.ndarray) -> np.ndarray:
        """Scores of rows given in the subset's own columns. Higher means "case"."""

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything needed to score again, as arrays that load without pickle."""
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, learner: Any = None) -> "Model":
        """The model that gave these arrays. One that is partly code takes that from `learner`."""
        return cls(**{field.name: arrays[field.name][()] for field in fields(cls)})
