"""Arrays and DataFrames, as scikit-learn passes them, made into a survey."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey import Note, Reading, Survey, Target, read_table
from mcbpso_jax.survey.cells import text_of
from mcbpso_jax.survey.codebook.entry import Entry
from mcbpso_jax.survey.files.codebooks import combine_codebooks
from mcbpso_jax.survey.files.limits import check_size
from mcbpso_jax.survey.notes import tell
from mcbpso_jax.survey.target import plain_case


def as_frame(X: Any, estimator: Any = None) -> pd.DataFrame:
    """A table whose columns have names: their own if all are text, and otherwise x0, x1 and so on."""
    if len(getattr(X, "shape", ())) == 2:
        check_size(*X.shape)
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(check_array(X, dtype="numeric", ensure_all_finite="allow-nan", estimator=estimator))
    if all(isinstance(name, str) for name in X.columns):
        return X
    return X.set_axis([f"x{index}" for index in range(X.shape[1])], axis=1)


def _likely_case(classes: np.ndarray, y: np.ndarray, labels: Mapping[str, str]) -> Any:
    """The class that speaks for itself as the case, or else the rarer one."""
    if (plain := plain_case([text_of(value) for value in classes.tolist()], labels)) is not None:
        return classes[plain]
    rows = [int((y == value).sum()) for value in classes]
    case = int(rows[1] <= rows[0])
    why = "it sorts last, and neither is rarer" if rows[0] == rows[1] else "it is the rarer value"
    text = (
        f"Taking {classes.tolist()[case]!r} as the case ({rows[case]:,} of {len(y):,} rows), since {why}. "
        "Say which is the case with pos_label."
    )
    tell([Note("case", text, warning=True)])
    return classes[case]


def _value_labels(name: Any, codebook: Any) -> Mapping[str, str]:
    """What the codebooks call the values of the outcome of this name."""
    table = read_table(pd.DataFrame(columns=[str(name)]))
    entries = combine_codebooks(table, Reading(codebook=codebook).codebooks, None, fitting=False)[0]
    return entries.get(str(name), Entry()).value_labels or {}


def binary_outcome(
    y: Any, frame: pd.DataFrame, pos_label: Any = None, codebook: Any = None
) -> tuple[np.ndarray, Any, np.ndarray]:
    """The two classes, sorted; the one that is a case; and which rows have it."""
    if y is None:
        raise InputError("Selecting items requires y to be passed, but the target y is None.")
    name, y = getattr(y, "name", None), column_or_1d(y, warn=True)
    check_consistent_length(frame, y)
    if blanks := int(pd.isna(y).sum()):
        raise InputError(f"y contains NaN: {blanks} rows have no outcome. Drop them first.")
    if y.dtype == object and not isinstance(y[0], str):
        y = np.array(y.tolist())
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) == 1:
        raise InputError(f"The outcome has only one class, {classes.tolist()[0]!r}; it needs two.")
    if len(classes) > 2:
        raise InputError(f"Only binary classification is supported. The outcome has {len(classes)} values.")
    positive = _likely_case(classes, y, _value_labels(name, codebook)) if pos_label is None else pos_label
    if positive not in classes.tolist():
        raise InputError(f"pos_label is {positive!r}, but the outcome's values are {classes.tolist()}.")
    return classes, positive, np.asarray(y == positive)


def describe_outcome(y: Any, classes: np.ndarray, positive: Any) -> Target:
    """The outcome as a saved form remembers it, under a Series' own name."""
    name = getattr(y, "name", None)
    negative = classes[int(positive == classes[0])]
    return Target("outcome" if name is None else str(name), text_of(positive), text_of(negative))


def column_owner(survey: Survey, frame: pd.DataFrame) -> np.ndarray:
    """For each column of the table, the index of the item that it belongs to; -1 if it was set aside."""
    owner = {
        source: index for index, item in enumerate(survey.items) for source in (item.name, *item.sources)
    }
    return np.array([owner.get(name.strip(), -1) for name in frame.columns])


def named_items(items: Sequence[str | int] | None, frame: pd.DataFrame) -> list[str]:
    """Items given by name or by their column's position."""
    listed = [] if items is None else [items] if isinstance(items, str) else items
    by_position = dict(enumerate(frame.columns))
    return [item if isinstance(item, str) else by_position.get(item, str(item)) for item in listed]


def named_costs(costs: Any, frame: pd.DataFrame) -> Any:
    """A plain list of costs is in the order of the columns."""
    if isinstance(costs, list | tuple | np.ndarray):
        return dict(zip(named_items(range(len(costs)), frame), costs, strict=True))
    return costs
