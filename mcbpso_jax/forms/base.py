"""What every fitted form is: some items, and a way to score new people with them alone."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from msgspec import convert

from mcbpso_jax.structs import plain
from mcbpso_jax.survey import (
    Data,
    Encoder,
    Item,
    Note,
    Survey,
    Table,
    join_names,
    read_table,
    rule_columns,
    rule_verdicts,
)
from mcbpso_jax.survey.expressions import Rule

OUTPUT_COLUMNS = ("score", "risk", "flagged", "unanswered", "asked", "eligible", "impossible")


class Predictions(NamedTuple):
    """What a form makes of a table: a row for each row given, and what the user should know about them."""

    table: pd.DataFrame
    notes: tuple[Note, ...]


class Scores(NamedTuple):
    """A form's own columns of `Predictions`, and the rows in which each source's value is `impossible`."""

    columns: pd.DataFrame
    notes: list[Note]
    impossible: Mapping[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Form(ABC):
    """A fitted form.

    Attributes:
        encoder: reads the form's own items, by name.
        where: the rule that says whom the form is for, if not everyone.
        entry: the questions that an exported form puts first, to tell whether it is for the person.
    """

    encoder: Encoder
    where: str | None = None
    entry: tuple[Item, ...] = ()

    @property
    def items(self) -> list[str]:
        """The names of its items."""
        return list(self.encoder.names)

    @property
    def is_card(self) -> bool:
        """Whether it is exported as it is."""
        return True

    @property
    def stops_early(self) -> bool:
        """Whether it may end before its last question."""
        return False

    @property
    def group_rules(self) -> dict[str, Rule]:
        """Each subgroup that is scored in a way of its own, as a rule."""
        return {}

    @property
    def headings(self) -> set[str]:
        """The columns and tick-box questions of a file that `predict` reads."""
        return self.encoder.headings.union(rule_columns(self.where) if self.where is not None else ())

    @abstractmethod
    def scores_of(self, table: Table) -> Scores:
        """Its own columns for each row of a table. The first is `score`."""

    def predict(
        self,
        data: Data,
        *,
        id_column: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> Predictions:
        """Score a file or a DataFrame, which needs only the form's own items.

        The table has `id_column` if one is named, and the columns of `scores_of`. Then come `eligible`, if
        the form is not for everyone, and `impossible`, which names the columns whose values could not be
        used.
        """
        wanted = self.headings if id_column is None else {*self.headings, id_column}
        table = read_table(data, encoding, sheet, self.encoder.version, wanted)
        frame, notes, impossible = self.scores_of(table)
        if self.where is not None:
            frame["eligible"], more = _eligibility(self.where, table, impossible)
            notes = notes + more
        named = np.full(len(frame), "", object)
        for name, rows in impossible.items():
            named[rows] += f";{join_names([name])}"
        frame["impossible"] = pd.Series(named, dtype=str).str[1:]
        if id_column is not None:
            id_column = table.names.find(id_column, "--id")
            name = f"id_{id_column}" if id_column in (*OUTPUT_COLUMNS, *frame) else id_column
            frame.insert(0, name, np.asarray(table.text(id_column)))
        return Predictions(frame, tuple(notes))

    def to_dict(self) -> dict[str, Any]:
        """All of it but its `arrays`, as JSON."""
        return plain(self)

    def arrays(self) -> dict[str, np.ndarray]:
        """What is saved beside `to_dict`."""
        return {}

    @classmethod
    def from_dict(
        cls, record: Mapping[str, Any], arrays: Mapping[str, np.ndarray], learner: Any = None
    ) -> Self:
        """The inverse of `to_dict` and `arrays`. `learner` is the user's own, if its model needs that."""
        return convert(record, cls)


def _eligibility(
    rule: str, table: Table, impossible: Mapping[str, np.ndarray]
) -> tuple[pd.Series, list[Note]]:
    """1 for a row that the form is for, 0 for one that it is not for, empty where the row does not say."""
    eligible = pd.Series(pd.NA, index=range(len(table.frame)), dtype="Int64")
    if absent := [name for name in rule_columns(rule) if table.names.get(name) is None]:
        text = f"Without {', '.join(absent)} that cannot be checked, so `eligible` is empty."
    else:
        inside, outside = rule_verdicts(rule, table)
        for name in set(rule_columns(rule)) & set(impossible):
            inside = inside & ~impossible[name]
        eligible[inside], eligible[outside] = 1, 0
        if inside.all():
            return eligible, []
        text = f"{(~inside).sum():,} rows are outside that rule, or do not say: see `eligible`."
    return eligible, [Note("eligible", f"The form is for rows where {rule}. {text}", warning=True)]


def reworded(encoder: Encoder, survey: Survey) -> Encoder:
    """The encoder with the survey's own items, which may be worded better than the saved ones."""
    return replace(encoder, items=tuple(survey.items[survey.names.index(name)] for name in encoder.names))
