"""A saved result's trees and rules, and their votes on new people."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from msgspec import ValidationError

from mcbpso_jax.errors import InputError
from mcbpso_jax.forms.base import Predictions
from mcbpso_jax.forms.screening import ScreeningForm
from mcbpso_jax.forms.trees.knowledge import Knowledge, StudyKnowledge
from mcbpso_jax.structs import typed
from mcbpso_jax.study.result import Source, opened
from mcbpso_jax.survey import Data, read_table


def load_knowledge(record: Source | Mapping[str, Any], fold: int | None = None) -> Knowledge:
    """The three trees and the if-then rules of a study that was run with `rules=True`.

    The answer has `rules`, each with its `text` and its `held_out` figures; `predict(data)`, for the trees'
    votes; and `judge_table(data, target)`, for how the rules do on labelled rows.

    Args:
        record: a result, a fitted selector, a result's folder, or its `record`.
        fold: an outer fold, counted from 1, for that fold's own. Default: the final ones.
    """
    given = (record if isinstance(record, Mapping) else opened(record).record).get("knowledge")
    if not given:
        raise InputError(
            "This result has no trees or rules. Select with --rules, or with --method multiswarm."
        )
    try:
        saved = typed(given, StudyKnowledge)
    except ValidationError as error:
        raise InputError(f"The result's trees and rules are damaged: {error}.") from error
    if fold is not None and not 1 <= fold <= len(saved.folds):
        raise InputError(f"There is no outer fold {fold}: the result has {len(saved.folds)}.")
    return saved.final if fold is None else saved.folds[fold - 1].knowledge


def predict_votes(
    knowledge: Knowledge, form: ScreeningForm, data: Data, id_column: str | None = None
) -> Predictions:
    """The trees' votes on new people, under the safeguards of their form: what `mcbpso rules --out` writes.

    A row that answered too little for the form, or has an impossible value, gets no vote. The form's warnings
    and its columns `unanswered`, `eligible` and `impossible` are carried over.

    Args:
        knowledge: from `load_knowledge`.
        form: the same result's recommended form.
        data: a file or a DataFrame.
        id_column: a column to carry into the answer's `table`.
    """
    table = read_table(data, version=form.encoder.version)
    checked, votes = form.predict(table, id_column=id_column), knowledge.predict(table)
    decided = checked.table["flagged"].notna() & (checked.table["impossible"] == "")
    votes = votes.astype({"vote": "Int64", "trees": "Int64"}).where(decided, axis=0)
    carried = checked.table.drop(columns=["score", "risk", "flagged"])
    carried = carried.rename(columns={name: f"id_{name}" for name in votes.columns})
    first = 0 if id_column is None else 1
    return Predictions(
        pd.concat([carried.iloc[:, :first], votes, carried.iloc[:, first:]], axis=1), checked.notes
    )
