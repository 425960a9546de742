"""Fitted models on the host. To add one, write a `Model` in a file of its own and list it here.

The built-in ones score in NumPy and in float64, so scoring compiles nothing, and a row's score does not
depend on the device or on the other rows.
"""

from typing import Any

from mcbpso_jax.errors import InputError
from mcbpso_jax.learners.models.additive import AdditiveModel, LogisticModel, PointsModel
from mcbpso_jax.learners.models.base import Arrays, Model
from mcbpso_jax.learners.models.own_learner import CustomModel, SklearnModel
from mcbpso_jax.learners.models.super_learner import NeighbourModel, SuperModel, SvmModel

MODELS: dict[str, type[Model]] = {
    model.kind: model
    for model in (
        AdditiveModel,
        PointsModel,
        LogisticModel,
        SvmModel,
        NeighbourModel,
        SuperModel,
        CustomModel,
        SklearnModel,
    )
}


def load_model(kind: str, arrays: Arrays, learner: Any = None) -> Model:
    """The model that was saved under this kind with these arrays. `learner` is the user's own, if any."""
    if kind not in MODELS:
        raise InputError(
            f"The saved model is of an unknown kind, {kind!r}. Known kinds: {', '.join(MODELS)}."
        )
    try:
        return MODELS[kind].from_arrays(arrays, learner)
    except KeyError as error:
        raise InputError(f"The saved {kind} model lacks its array {error}.") from None
