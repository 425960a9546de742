"""One person, one fold: rows that share an identifier, or are copies of each other, stay together."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mcbpso_jax.survey.codebook.entry import Entry
from mcbpso_jax.survey.codebook.non_questions import ID_NAME
from mcbpso_jax.survey.files.table import Table
from mcbpso_jax.survey.loading.copies import Copies, comparable, find_copies
from mcbpso_jax.survey.loading.design import NO_GROUPS, clusters, groups_column
from mcbpso_jax.survey.notes import Note, count
from mcbpso_jax.survey.platforms.base import squeezed
from mcbpso_jax.survey.reading import Reading
from mcbpso_jax.survey.versions import guards, interprets

_WHO = "participant|subject|subj|respondent|patient|person|record"
# Matched against squeezed names.
_PERSON = re.compile(
    rf"({_WHO}|resp|case|study|user|worker|child|student|client|member|unique|usubj|prolificp?|pt|p|s|sub)"
    r"(id|identifier|number|num|no|nr|code)|id|idno|idnum(ber)?|seqn|mrn|e?mail(address)?|recipientemail"
)
_NAME = re.compile(rf"({_WHO}|client|full|first|last|sur)?name")
_NOT_PERSON = re.compile(r"s?p?(no|nr|num|number|code)|(study|case|sub|child)(no|nr|num|number|code)")
# An identifier of these is shared by many people, who are not thereby alike.
_PLACE_OR_THING = re.compile(
    r".*(site|cent(er|re)|clinic|hospital|school|class|region|state|county|country|district|city|interviewer"
    r"|enumerator|collector|device|form|survey|item|question|visit|event|wave|arm|group|condition|type|"
    r"category|product|provider|source)id"
)
# An identifier has at least this many values. One whose name may mean something else needs more, and few
# rows for each.
_FEWEST_PEOPLE, _FEWEST_OTHERS, _MOST_ROWS_EACH = 10, 21, 20
# A value in more than this share of the rows, such as "anonymous", stands for no identifier.
_PLACEHOLDER = 0.25


@dataclass(frozen=True)
class People:
    """Each row's group and stratum, the repeated identifier that gave the groups, and what to say of them.

    Where rows are copies of each other, `copies` numbers each row's person.
    """

    groups: np.ndarray | None
    strata: np.ndarray | None
    identifier: str | None = None
    notes: tuple[Note, ...] = ()
    copies: np.ndarray | None = None


def _certainty(name: str, entry: Entry, version: int) -> int:
    """How surely a column's name and entry say that it identifies people, from 0 for not at all."""
    short = squeezed(name)
    if entry.person:
        return 3
    if entry.value_labels or entry.type not in (None, "", "identifier", "metadata", "text"):
        return 0
    if _PERSON.fullmatch(short) and not _NOT_PERSON.fullmatch(short):
        return 2
    named = re.fullmatch(_WHO, short) or (ID_NAME.fullmatch(name) and not _PLACE_OR_THING.fullmatch(short))
    named = named or (guards(version) and _NAME.fullmatch(short))
    return int(bool(named) and entry.type != "metadata")


def _people(table: Table, name: str, entry: Entry, certainty: int) -> np.ndarray | None:
    """Each row's person by this column, if it is an identifier that repeats. A blank is someone new."""
    if table.frame[name].dropna().astype(str).str.lower().is_unique:
        return None
    cells = table.cells(name).answers(entry.missing or ())
    if (cells.numbers != np.round(cells.numbers)).any():
        return None
    index = cells.distinct()[0]
    if len(cells.numbers) and np.abs(cells.numbers).max() >= 2**53:  # long codes that floats would merge
        index = np.where(index < 0, -1, pd.factorize(table.frame[name])[0])
    sizes = np.bincount(index + 1)
    index[(sizes > _PLACEHOLDER * len(index))[index + 1]] = -1
    named, people = int((index >= 0).sum()), len(np.unique(index[index >= 0]))
    plausible = people >= _FEWEST_OTHERS and named <= _MOST_ROWS_EACH * people
    if people == named or not (plausible or (certainty > 1 and people >= _FEWEST_PEOPLE)):
        return None
    return np.unique(np.where(index < 0, -1 - np.arange(len(index)), index), return_inverse=True)[1]


def find_people(table: Table, reading: Reading, jobs: Collection[str]) -> People:
    """The user's groups, or those of the likeliest identifier that repeats. Columns with `jobs` are none."""
    stated = People(*clusters(table, np.arange(len(table.frame)), reading))
    if reading.groups or not interprets(table.version):
        return stated
    if (found := _repeated_identifier(table, jobs)) is None:
        return stated
    name, people = found
    text = (
        f"{name} repeats: the {len(people):,} rows have {people.max() + 1:,} different identifiers. "
        "Rows that share one are kept together as a group, in one fold and in every interval. If they "
        f"are different people, say --groups {NO_GROUPS}."
    )
    return People(people, stated.strata, name, (Note("repeated people", text),))


def _repeated_identifier(table: Table, jobs: Collection[str] = ()) -> tuple[str, np.ndarray] | None:
    entries = {name: table.codebook.get(name, Entry()) for name in table.frame.columns if name not in jobs}
    certainties = {
        name: sure for name, entry in entries.items() if (sure := _certainty(name, entry, table.version))
    }
    for name in sorted(certainties, key=lambda name: -certainties[name]):
        if (people := _people(table, name, entries[name], certainties[name])) is not None:
            return name, people
    return None


def with_people(table: Table, reading: Reading) -> Table:
    """The table, knowing which rows may be one person's: those of one identifier, or of one small group."""
    column = groups_column(table, reading)
    if found := _repeated_identifier(table):
        return replace(table, people=found[1])
    name = column and table.names.get(column)
    return replace(table, people=_people(table, name, Entry(), 0)) if name else table


def _merged(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The smallest groups that keep both kinds of group whole."""
    size = len(one)
    links = coo_array((np.ones(size), (one, other + size)), shape=(2 * size, 2 * size))
    return np.unique(connected_components(links, directed=False)[1][one], return_inverse=True)[1]


def _joined(table: Table, copies: Copies) -> np.ndarray:
    if table.people is None:
        return copies.groups
    return _merged(np.unique(table.people, return_inverse=True)[1], copies.groups)


def persons(table: Table) -> np.ndarray:
    """Each row's person, as far as that can be told before the questions and the outcome are known."""
    rows = len(table.frame)
    repeating = (column for _, column in table.frame.items() if not comparable(column).is_unique)
    if copies := find_copies(repeating, np.zeros(rows, int), None):
        return _joined(table, copies)
    return np.arange(rows) if table.people is None else table.people


def with_copies(
    people: People, table: Table, columns: Sequence[str], y: np.ndarray, reading: Reading
) -> People:
    """The groups joined, with a warning, wherever far more rows agree in `columns` than chance allows.

    With `--groups none` the rows stay apart.
    """
    answers = (table.frame[name] for name in columns)
    copies = find_copies(answers, y, people.groups) if interprets(table.version) else None
    if copies is None:
        return people
    text = f"{count(copies.rows, 'row')} repeat every answer of another, far more than chance allows. "
    if reading.groups and not (guards(table.version) and people.groups is not None):
        text += (
            "--groups does not keep them together, so the estimate may be far too good. Remove the copies."
        )
    else:
        text += (
            "Copies are kept together, in one fold and in every interval. Remove them, or name the column "
            "that identifies each person with --groups."
        )
        joined = copies.groups if people.groups is None else _merged(people.groups, copies.groups)
        people = replace(people, groups=joined)
    return replace(
        people, copies=_joined(table, copies), notes=(*people.notes, Note("copied rows", text, warning=True))
    )
