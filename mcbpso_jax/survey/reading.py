"""The options for reading a table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcbpso_jax.errors import InputError
from mcbpso_jax.options import (
    COLUMN,
    DESIGN,
    NAMES,
    READING,
    RULE,
    TEXT,
    Kind,
    Option,
    Options,
    choice,
    documented,
    option,
    refuse_unknown,
    whole,
)
from mcbpso_jax.structs import Struct
from mcbpso_jax.survey.cells import text_of
from mcbpso_jax.survey.files.codebooks import CodebookSource, codebook_frame
from mcbpso_jax.survey.reading_rules import FIRST, LATEST


class SavedCodebook(Struct, frozen=True):
    """A codebook's cells, as a result keeps them."""

    columns: list[Any]
    data: list[list[Any]]


_VALUE = Kind(str, str, "VALUE", save=text_of)
_CODES = replace(NAMES, metavar="77,99", save=lambda codes: list(filter(None, map(text_of, codes))))
_COLUMNS = replace(NAMES, saved=list[str | int], save=list)
_CODEBOOKS = Kind(
    list[Path],
    list[SavedCodebook],
    "FILE",
    save=lambda books: [{"columns": list(book.columns), "data": book.to_numpy().tolist()} for book in books],
)


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """How to read a table."""

    positive: object = option(
        None, _VALUE, READING, "The outcome's value for a case. Not needed for 0/1, no/yes or false/true."
    )
    exclude: Sequence[str] = option((), NAMES, READING, "Columns that go on no form.")
    codebook: CodebookSource | Sequence[CodebookSource] | None = option(
        None,
        _CODEBOOKS,
        READING,
        "Items' types, labels and missing codes. Of several, the later override the earlier.",
        python="A file or a DataFrame.",
    )
    missing: Sequence[object] = option((), _CODES, READING, "Codes that mean no answer in every column.")
    where: str | None = option(None, RULE, READING, 'Keep only these rows, as in "AGE >= 6".')
    blanks: str = option(
        "explained",
        choice(("explained", "signal", "fill")),
        READING,
        "Which blanks may predict: explained (by skip logic or a refusal), signal (all) or fill (none).",
    )
    encoding: str | None = option(
        None, TEXT, READING, "The encoding of a text file and its codebooks.", unset="UTF-8"
    )
    sheet: str | int | None = option(
        None, replace(TEXT, saved=str | int), READING, "The sheet of a workbook, by name or by number from 1."
    )
    weights: str | None = option(None, COLUMN, DESIGN, "The column of sampling weights.")
    groups: str | None = option(
        None,
        COLUMN,
        DESIGN,
        "The column of households or clusters, which are kept whole; or none.",
        unset="an identifier that repeats",
    )
    strata: str | None = option(
        None, COLUMN, DESIGN, "The column of strata, within which groups may be numbered."
    )
    subgroups: Sequence[str] = option(
        (),
        _COLUMNS,
        DESIGN,
        'Columns by which to break down performance. "income:1.3:3.5" cuts a number at those values.',
    )
    versus: str | None = option(
        None,
        RULE,
        DESIGN,
        'The screen in use, to compare with, as in "q1 + q2 >= 3". It may read any column.',
    )
    floor_within: str | None = option(
        None, COLUMN, DESIGN, "Keep the sensitivity in each subgroup of this column."
    )
    version: int = option(
        LATEST, whole(FIRST), None, "Of the rules by which the table is read. A saved result keeps its own."
    )

    def __post_init__(self) -> None:
        self.declared()["blanks"].kind.check("kind of blanks", self.blanks)
        for name, one in self.declared().items():
            if one.default is None and (value := getattr(self, name)) is not None:
                one.kind.check(name, value)
        if not FIRST <= self.version <= LATEST:
            raise InputError(f"The table was read by rules of version {self.version}. Update mcbpso-jax.")
        for name in ("exclude", "missing", "subgroups"):
            value = getattr(self, name)
            values = () if value is None else (value,) if np.isscalar(value) else tuple(value)
            object.__setattr__(self, name, values)

    @property
    def codebooks(self) -> tuple[CodebookSource, ...]:
        """The codebooks, in order."""
        if isinstance(self.codebook, str | os.PathLike | pd.DataFrame):
            return (self.codebook,)
        return tuple(self.codebook or ())

    @property
    def missing_codes(self) -> tuple[str, ...]:
        """`missing` as text."""
        return tuple(_CODES.save(self.missing))

    def within(self, rule: str | None) -> "Reading":
        """The same options, for the rows that also meet this rule."""
        both = f"({rule}) and ({self.where})" if rule and self.where else rule or self.where or None
        return replace(self, where=both)

    def pinned(self) -> "Reading":
        """The same options with the codebooks' contents in place of their files, which may change."""
        return replace(self, codebook=tuple(codebook_frame(book, self.encoding) for book in self.codebooks))

    def to_dict(self) -> dict[str, Any]:
        """The options as they are saved, with the codebooks' contents."""
        return Options.to_dict(self.pinned())

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Reading":
        """The inverse of `to_dict`."""
        return cls(**{**saved, "codebook": tuple(pd.DataFrame(**book) for book in saved["codebook"])})


Reading.__doc__ = documented(Reading.__doc__, Reading.offered())


def reading_with(
    reading: Reading | None,
    options: Mapping[str, Any],
    taker: str,
    offered: Mapping[str, Option] | None = None,
) -> Reading:
    """The reading of a function that takes one, or its options as keywords."""
    refuse_unknown(options, offered or Reading.offered(), taker)
    if not isinstance(reading, Reading | None):
        raise InputError(
            f"{taker} got a {type(reading).__name__} as its `reading`. Give each option by name."
        )
    return replace(reading or Reading(), **options)
