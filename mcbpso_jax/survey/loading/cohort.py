"""The rows that enter a study or a validation, and their weights, clusters and strata."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import Cells, text_of
from mcbpso_jax.survey.expressions import rule_columns
from mcbpso_jax.survey.files.table import Table
from mcbpso_jax.survey.logic.row_rules import matches, rule_values, standalone_rule
from mcbpso_jax.survey.notes import Note, count, listing, quoted
from mcbpso_jax.survey.reading import Reading

# As `--groups`, this says that every row is another person.
NO_GROUPS = "none"
# A few weights dwarf the rest when they are this many times the next, and leave at most this share of the
# effective sample size.
_MOST_DWARFING, _DWARFS, _WORTH_LEFT = 3, 3.0, 0.8


@dataclass(frozen=True)
class Cohort:
    """The rows of a table that are still in, and what is known of them so far. Start with `eligible`.

    Attributes:
        whole: the table with all its rows.
        table: the table with only these.
        rows: their positions in `whole`.
        flow: each step that left rows out, with the number that it kept.
        notes: what to tell the user of those steps.
        where: the rule that the rows meet, spelled so that it holds on a file without a codebook.
        weights: set by `weighted`.
        groups, strata: set by `people.with_groups`.
        identifier: the column that gave the groups, if the user named none.
    """

    whole: Table
    table: Table
    rows: np.ndarray
    flow: tuple[tuple[str, int], ...]
    notes: tuple[Note, ...] = ()
    where: str | None = None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    strata: np.ndarray | None = None
    identifier: str | None = None

    @classmethod
    def of(cls, table: Table) -> "Cohort":
        """Every row of a table."""
        return cls(table, table, np.arange(len(table.frame)), (("in the table", len(table.frame)),))

    def cells(self, column: str) -> Cells:
        """These rows of one column, with its words spelled as the whole table has them."""
        return self.whole.cells(column).take(self.rows)

    def noting(self, *notes: Note) -> "Cohort":
        """The same rows, with more notes."""
        return replace(self, notes=(*self.notes, *notes))

    def keep(self, kept: np.ndarray, step: str, lacking: str) -> "Cohort":
        """Drop rows, before they are grouped. `step` describes those kept, and `lacking` the others."""
        if kept.all():
            return self
        if not kept.any():
            raise InputError(f"No rows are left: all {len(kept):,} are rows {lacking}.")
        return replace(
            self,
            table=self.whole.take(self.rows[kept]),
            rows=self.rows[kept],
            flow=(*self.flow, (step, int(kept.sum()))),
            weights=None if self.weights is None else self.weights[kept],
        ).noting(Note("rows dropped", f"Dropped {count((~kept).sum(), 'row')} {lacking}."))

    def with_outcome(self, known: np.ndarray) -> "Cohort":
        """The rows whose outcome is `known`."""
        return self.keep(known, "with an outcome", "without an outcome")

    def weighted(self, column: str | None) -> "Cohort":
        """The rows with a weight above zero. Surveys give 0 to people outside the sample."""
        if column is None:
            return self
        name = self.table.names.find(column, "--weights")
        cells = self.cells(name).answers()
        if wrong := [*cells.used_words, *map(text_of, cells.numbers[cells.numbers < 0])]:
            raise InputError(f"Weights must be numbers of 0 or more, but {name} holds {quoted(wrong[0])}.")
        positive = cells.number > 0
        cohort = self.keep(positive, "with a weight", f"whose weight {name} is blank or 0")
        weights = cells.number[positive]
        return replace(cohort, weights=weights).noting(*_weight_notes(name, weights, cohort.table))


def _without_previews(table: Table, ruled: Collection[str]) -> Cohort:
    """Without the platform's previews and spam, unless `--where` reads the column that marks them."""
    everyone, columns = Cohort.of(table), list(table.frame.columns)
    marks = {n: m for known in table.rules.platforms for n, m in known.not_people(columns).items()}
    if not marks or set(marks) & set(map(table.names.get, ruled)):
        return everyone
    marked = np.any([table.cells(name).among(values) for name, values in marks.items()], axis=0)
    what = f"a preview, a test, spam or rejected (by {' or '.join(marks)})"
    if marked.all():
        return everyone.noting(Note("previews", f"Every row is marked as {what}.", warning=True))
    return everyone.keep(~marked, "that are not previews or spam", f"marked as {what}")


def require_rows(table: Table) -> None:
    """Refuse a table that has none."""
    if not len(table.frame):
        raise InputError(f"The table has column names but no rows.{table.names.hint}")


def eligible(table: Table, reading: Reading, strict: bool = True) -> Cohort:
    """The rows that are people and meet `--where`. `strict` is as for `standalone_rule`."""
    require_rows(table)
    cohort = _without_previews(table, rule_columns(reading.where) if reading.where else ())
    if not reading.where:
        return cohort
    where = standalone_rule(reading.where, table, strict)
    met = matches(where, table)[cohort.rows]
    return replace(cohort, where=where).keep(
        met, f"with {reading.where}", f"that do not meet {reading.where}"
    )


def _weight_notes(name: str, weights: np.ndarray, table: Table) -> list[Note]:
    """Name the one to three weights that dwarf the rest, if they cost much of the sample."""
    order = np.argsort(-weights)
    ranked = weights[order] / weights.max()
    for top in range(min(_MOST_DWARFING, len(weights) // 10), 0, -1):
        worth, without = (part.sum() ** 2 / np.square(part).sum() for part in (ranked, ranked[top:]))
        if ranked[top - 1] >= _DWARFS * ranked[top] and worth < _WORTH_LEFT * without:
            found = listing(f"{weights[row]:,.6g} ({table.place(row)})" for row in order[:top])
            text = (
                f"A weight dwarfs the rest: {name.strip('<>')} has {found}, and no other is above "
                f"{weights[order[top]]:,.6g}. That leaves {len(weights):,} rows worth {worth:,.0f}, and the "
                "figures mostly describe the heaviest. Correct or trim it."
            )
            return [Note("dominant weight", text, warning=True)]
    return []


def _numbered(table: Table, name: str, option: str) -> np.ndarray:
    """A number from 0 for each row's cluster or stratum."""
    index, values = pd.factorize(table.frame[table.names.find(name, option)])
    texts = [text_of(value) for value in values.tolist()]
    cells = Cells.from_texts(index, texts).answers()
    if blank := int(cells.blank.sum()):
        raise InputError(
            f"{name} ({option}) is blank in {count(blank, 'row')}. Every row needs a value there."
        )
    if len(cells.numbers) and np.abs(cells.numbers).max() >= 2**53:  # long codes that floats would merge
        return np.unique(texts, return_inverse=True)[1][index]
    return cells.distinct()[0]


def groups_column(table: Table, reading: Reading) -> str | None:
    """The column that `--groups` names, if it names one."""
    none = str(reading.groups).lower() == NO_GROUPS and table.names.get(NO_GROUPS) is None
    return None if none else reading.groups


def clusters(table: Table, reading: Reading) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Each row's cluster and stratum. A file may number its clusters from 1 again in each stratum."""
    column = groups_column(table, reading)
    groups = _numbered(table, column, "--groups") if column else None
    strata = _numbered(table, reading.strata, "--strata") if reading.strata else None
    if groups is not None and strata is not None:
        groups = np.unique(strata * (groups.max() + 1) + groups, return_inverse=True)[1]
    return groups, strata


def versus(table: Table, reading: Reading, strict: bool = True) -> np.ndarray | None:
    """The verdict of the screen in use on each row: 1, 0, or NaN where it cannot be told."""
    return rule_values(reading.versus, table, "--versus", strict) if reading.versus else None
