"""A survey once it is read."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from mcbpso_jax.survey.cells import key
from mcbpso_jax.survey.expressions import Rule
from mcbpso_jax.survey.items import Item, Responses
from mcbpso_jax.survey.leakage import REPRODUCES, Withheld
from mcbpso_jax.survey.notes import Note
from mcbpso_jax.survey.reading import Reading
from mcbpso_jax.survey.subgroups import Bands
from mcbpso_jax.survey.target import Target

# The reason in `Survey.set_aside` for a column that the user excluded.
EXCLUDED = "excluded"


@dataclass(frozen=True)
class SkipProposal:
    """A rule for `asked_if`, and the share of the item's blanks that it explains.

    It is not `usable` where its gate is excluded or would close a cycle with the declared rules.
    """

    rule: Rule
    share: float
    usable: bool


# A column's name, each row's number, and any words as each row's index into a list of them.
type Contents = tuple[str, np.ndarray, tuple[np.ndarray, list[str]] | None]


@dataclass(frozen=True, kw_only=True, eq=False)
class Survey:
    """Candidate items, everyone's responses and outcomes, and the survey's design.

    It comes from `load_survey`, and `select`, `run_study` and `Encoder.fit` take it. `responses(column)`
    gives the answers, and `take(rows)` some of the people. It is never changed in place.

    Attributes:
        items: the candidates, in the file's order.
        y: bool (rows,), true for a case.
        outcome: the outcome's name, and the values that mean a case and a non-case.
        weights: positive (rows,) as the file has them, or None.
        groups: int (rows,), distinct across strata, or None.
        strata: int (rows,), or None.
        subgroups: per column, each row's band or level in words.
        floor_bands: the bands of `Reading.floor_within`, whose rows are in `subgroups`, or None.
        versus: float (rows,), the verdict of `Reading.versus`: 1, 0, or NaN where it cannot be told.
        where: the rule that the rows meet, spelled so that it holds on a file without a codebook.
        reading: the options by which the table was read.
        notes: what was set aside, assumed or found odd in reading.
        set_aside: why each other column is not a candidate.
        flow: each step of reading, with the number of rows that it left.
        needs: per item, all the items that choosing it brings along: gates, their gates, and sources.
        questions: per item, how many questions it adds to a form.
        scales: the codebook's `scale` of each item that has one.
        silent: per column of the file, the response codes that may not predict, such as an unexplained blank.
        proposals: per column, the skip rule that its blanks suggest.
        withheld: the items that reproduce the outcome and were set aside, if any. See `requiring`.
        rows: each row's position in the table that was read.
    """

    items: tuple[Item, ...]
    y: np.ndarray
    outcome: Target
    needs: list[tuple[int, ...]]
    questions: np.ndarray
    rows: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    strata: np.ndarray | None = None
    subgroups: dict[str, np.ndarray] = field(default_factory=dict)
    floor_bands: Bands | None = None
    versus: np.ndarray | None = None
    where: str | None = None
    reading: Reading = field(default_factory=Reading, repr=False)
    notes: tuple[Note, ...] = ()
    set_aside: dict[str, str] = field(default_factory=dict)
    flow: list[tuple[str, int]] = field(default_factory=list)
    scales: dict[str, str] = field(default_factory=dict)
    silent: Mapping[str, tuple[int, ...]] = field(default_factory=dict, repr=False)
    proposals: Mapping[str, SkipProposal] = field(default_factory=dict, repr=False)
    withheld: Withheld | None = field(default=None, repr=False)
    # Shared by every `take` of one survey, which only picks rows of it.
    stored: Mapping[str, Responses] = field(repr=False)
    picked: np.ndarray | None = field(default=None, repr=False)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The items' names."""
        return tuple(item.name for item in self.items)

    @cached_property
    def leaves(self) -> dict[str, Item]:
        """Every column of the file that holds an item or a part of one, with the item that reads it."""
        return {leaf.name: leaf for item in self.items for leaf in item.leaves}

    def responses(self, source: str) -> Responses:
        """These rows' responses in one column of the file."""
        return self.stored[source] if self.picked is None else self.stored[source].take(self.picked)

    def take(self, rows: np.ndarray) -> Self:
        """The same survey on some of its rows, given by position or as a mask."""
        rows = np.arange(len(self.y))[rows]
        return replace(
            self,
            y=self.y[rows],
            rows=self.rows[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            strata=None if self.strata is None else self.strata[rows],
            versus=None if self.versus is None else self.versus[rows],
            subgroups={name: labels[rows] for name, labels in self.subgroups.items()},
            picked=rows if self.picked is None else self.picked[rows],
        )

    def only(self, names: Sequence[str]) -> Self:
        """The same survey with these of its items, in this order. They must include all that they need."""
        old = {name: index for index, name in enumerate(self.names)}
        new = {old[name]: index for index, name in enumerate(names)}
        return replace(
            self,
            items=tuple(self.items[index] for index in new),
            needs=[tuple(sorted(new[need] for need in self.needs[index])) for index in new],
            questions=self.questions[list(new)],
        )

    def requiring(self, required: Iterable[str]) -> Self:
        """The survey without the items that reproduce the outcome, unless the required ones need them."""
        if self.withheld is None:
            return self
        items, needs, questions, _ = self.withheld
        reasons, warnings = self.withheld.unless(required)
        every = {name for item in items for name in (item.name, *item.sources)}
        set_aside = {name: reason for name, reason in self.set_aside.items() if name not in every}
        for item in (item for item in items if item.name in reasons):
            set_aside |= dict.fromkeys((item.name, *item.sources), reasons[item.name])
        notes = (*(note for note in self.notes if note.kind != REPRODUCES), *warnings)
        whole = replace(self, items=items, needs=needs, questions=questions, set_aside=set_aside, notes=notes)
        return whole.only([name for name in whole.names if name not in reasons])

    def contents(self) -> Iterator[Contents]:
        """Each column that a study reads, in terms that do not depend on the file's format or order."""
        return (self._contents(leaf) for leaf in self.leaves.values())

    def _contents(self, leaf: Item) -> Contents:
        code, number = self.responses(leaf.name)
        numbers = np.zeros(len(code)) if number is None else np.where(code == 0, number, 0)
        return leaf.name, numbers, (code, [*map(key, leaf.answers), "\0not asked", "\0blank"])

    def fingerprint(self) -> str:
        """A hash of all that a search sees. Labels, notes and the file's format do not enter it."""
        digest = hashlib.sha256(
            json.dumps([self.reading.blanks, self.needs, self.questions.tolist()]).encode()
        )
        for array in (self.y, self.weights, self.groups, self.strata):
            digest.update(b"-" if array is None else array.astype(np.float64).tobytes())
        for item in self.items:
            for leaf in item.leaves:
                code, number = self.responses(leaf.name)
                digest.update(json.dumps([item.name, leaf.name, leaf.type, leaf.n_scale]).encode())
                digest.update(code.tobytes())
                digest.update(b"" if number is None else (number[code == 0] + 0.0).tobytes())
        return digest.hexdigest()
