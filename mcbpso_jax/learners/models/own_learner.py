"""Models that are partly the user's code. Their arrays are saved, and the code is given again on loading."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from scipy.special import expit

from mcbpso_jax.errors import InputError
from mcbpso_jax.learners.models.base import Arrays, Model
from mcbpso_jax.learners.svm import MARGIN_SLOPE

NEEDS_LEARNER = (
    "This study used a learner of your own, whose code a saved result does not hold. To score people or fit "
    "further forms, pass the same learner in Python: load_result(directory, learner=...)."
)
_PROBE_ROWS = 16
# Accelerators multiply matrices in reduced precision.
_PROBE_TOLERANCE = 5e-3


# Two sizes of table, to see which of a learner's parameters grow with it.
_ROWS = 256, 512


@dataclass(frozen=True)
class OwnLearnerModel(Model):
    """Its scores of some invented rows are saved too, and tell the learner that made it from any other."""

    words = "a learner of your own"

    @property
    @abstractmethod
    def n_columns(self) -> int:
        """The width of the rows that it scores."""

    @abstractmethod
    def fitted_arrays(self) -> dict[str, np.ndarray]:
        """What `restore` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, arrays: Arrays, learner: Any) -> "OwnLearnerModel":
        """The model of this learner with these arrays. It raises if they do not go together."""

    def arrays(self) -> dict[str, np.ndarray]:
        return self.fitted_arrays() | {"probe": self._probe()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, learner: Any = None) -> Model:
        if learner is None:
            return AwaitingLearner(cls.kind, dict(arrays))
        refusal = f"This {type(learner).__name__} is not the learner that the result was saved with"
        try:
            model = cls.restore(arrays, learner)
            scores = model._probe()
        except Exception as error:  # The learner is the user's code, and may raise anything.
            raise InputError(f"{refusal}: {error}") from error
        if not np.allclose(scores, arrays["probe"], atol=_PROBE_TOLERANCE, equal_nan=True):
            raise InputError(f"{refusal}: it gives other scores.")
        return model

    def _probe(self) -> np.ndarray:
        return self.score(np.sin(np.arange(_PROBE_ROWS * self.n_columns) ** 2).reshape(_PROBE_ROWS, -1))


@dataclass(frozen=True)
class AwaitingLearner(Model):
    """A model that was loaded without its learner. It can be described and saved again, but cannot score."""

    words = OwnLearnerModel.words
    kind: str  # type: ignore[misc]
    saved: dict[str, np.ndarray]

    def score(self, X: np.ndarray) -> np.ndarray:
        raise InputError(NEEDS_LEARNER)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.saved


@dataclass(frozen=True)
class CustomModel(OwnLearnerModel):
    """The parameters were trained on columns padded to `width`."""

    kind = "custom"
    learner: Any
    params: Any
    width: int

    @property
    def n_columns(self) -> int:
        return self.width

    @property
    def holds_rows(self) -> bool:
        """Parameters that grow with the training rows are taken to hold them."""
        few, more = (jax.tree.leaves(_outline(self.learner, rows, self.width)) for rows in _ROWS)
        return few != more

    def score(self, X: np.ndarray) -> np.ndarray:
        wide = np.pad(np.asarray(X, np.float32), ((0, 0), (0, self.width - X.shape[1])))
        return np.asarray(self.learner.score(self.params, wide), np.float64)

    def fitted_arrays(self) -> dict[str, np.ndarray]:
        leaves = {name: np.asarray(leaf) for name, leaf in _named(self.params).items()}
        return leaves | {"width": np.asarray(self.width)}

    @classmethod
    def restore(cls, arrays: Arrays, learner: Any) -> "CustomModel":
        width = int(arrays["width"])
        few, more = (_outline(learner, rows, width) for rows in _ROWS)
        saved, leaves = [name for name in arrays if name.startswith("params")], []
        if set(_named(few)) != set(saved):
            raise ValueError(f"it fits {', '.join(_named(few))}, and the result has {', '.join(saved)}.")
        for (name, leaf), grown in zip(_named(few).items(), jax.tree.leaves(more), strict=True):
            array = arrays[name]
            if leaf == grown and leaf.shape != array.shape:
                raise ValueError(f"its {name} has the shape {leaf.shape}, not {array.shape}.")
            # NumPy saves a type that it lacks, such as bfloat16, as raw bytes.
            leaves.append(array.view(leaf.dtype) if array.dtype.kind == "V" else array)
        return cls(learner, jax.tree.unflatten(jax.tree.structure(few), leaves), width)


def _named(params: Any) -> dict[str, Any]:
    return {f"params{jax.tree_util.keystr(path)}": leaf for path, leaf in jax.tree.leaves_with_path(params)}


def _outline(learner: Any, rows: int, width: int) -> Any:
    """The shapes of what the learner would fit to a table of this size."""
    X, y, weights = np.zeros((rows, width), np.float32), np.zeros(rows, bool), np.ones(rows, np.float32)
    with jax.enable_x64(False):
        return jax.eval_shape(lambda *table: learner.train(*table), X, y, weights)


@dataclass(frozen=True)
class SklearnModel(OwnLearnerModel):
    """A fitted classifier, with the `training` arrays from which it is fitted again on loading."""

    kind = "scikit-learn"
    classifier: Any
    training: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls, classifier: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, seed: int
    ) -> "SklearnModel":
        """Fit a copy. Any `random_state` that is unset becomes `seed`, so that the rows decide the model."""
        from sklearn.base import clone

        unset = [k for k, v in classifier.get_params().items() if k.endswith("random_state") and v is None]
        copy = clone(classifier).set_params(**dict.fromkeys(unset, seed % 2**32))
        options = {} if weights is None else {"sample_weight": weights}
        return cls(copy.fit(X, y, **options), {"X": X, "y": y, "seed": np.asarray(seed), **options})

    @property
    def n_columns(self) -> int:
        return self.training["X"].shape[1]

    def score(self, X: np.ndarray) -> np.ndarray:
        """Its probability of a case, or else the sigmoid of its margin."""
        if hasattr(self.classifier, "predict_proba"):
            return self.classifier.predict_proba(with_a_column(X))[:, 1]
        return expit(MARGIN_SLOPE * self.classifier.decision_function(with_a_column(X)))

    def fitted_arrays(self) -> dict[str, np.ndarray]:
        return self.training

    @classmethod
    def restore(cls, arrays: Arrays, learner: Any) -> "SklearnModel":
        return cls.fit(learner, arrays["X"], arrays["y"], arrays.get("sample_weight"), int(arrays["seed"]))


def with_a_column(X: np.ndarray) -> np.ndarray:
    """scikit-learn refuses a table without columns, which a subset of constant items has."""
    return np.asarray(X, np.float64) if X.shape[1] else np.zeros((len(X), 1))
