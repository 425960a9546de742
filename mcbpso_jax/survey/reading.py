"""The options for reading a table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import text_of
from mcbpso_jax.survey.files.codebooks import CodebookSource, codebook_frame
from mcbpso_jax.survey.versions import FIRST, LATEST


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a table.

    Attributes:
        positive: the outcome's value for a case. Not needed for 0/1, no/yes or false/true.
        exclude: columns that are not candidates.
        codebook: a file or DataFrame, or several, of which later ones override earlier ones.
        missing: codes that mean "no answer" in every item and in the outcome.
        where: a rule that rows must meet.
        weights: the column of survey weights.
        groups: the column of households or clusters, which may be numbered within strata.
        strata: the column of strata.
        subgroups: columns to report by. "income:1.3:3.5" cuts a numeric one at those values.
        encoding: of a text file and its codebooks; UTF-8 if None.
        sheet: of an Excel file, by name or by number from 1.
        blanks: which blanks may predict. "explained": those that would come again in the field, because skip
            logic explains them or they are a person's own answer. "signal": all. "fill": only declared skips.
        versus: the screen in use, as a rule such as "a + b >= 3". It may read any column.
        floor_within: a column, written as in `subgroups` and added to them, in each of whose subgroups the
            sensitivity is to be kept.
        version: of the rules by which the table is read. A saved result keeps its own.
    """

    positive: object = None
    exclude: Sequence[str] = ()
    codebook: CodebookSource | Sequence[CodebookSource] | None = None
    missing: Sequence[object] = ()
    where: str | None = None
    weights: str | None = None
    groups: str | None = None
    strata: str | None = None
    subgroups: Sequence[str] = ()
    encoding: str | None = None
    sheet: str | int | None = None
    blanks: str = "explained"
    versus: str | None = None
    floor_within: str | None = None
    version: int = LATEST

    def __post_init__(self) -> None:
        if self.blanks not in ("explained", "signal", "fill"):
            raise InputError(f"blanks must be 'explained', 'signal' or 'fill', not {self.blanks!r}.")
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
        return tuple(filter(None, map(text_of, self.missing)))

    def within(self, rule: str | None) -> "Reading":
        """The same options, for the rows that also meet this rule."""
        both = f"({rule}) and ({self.where})" if rule and self.where else rule or self.where or None
        return replace(self, where=both)

    def pinned(self) -> "Reading":
        """The same options with the codebooks' contents in place of their files, which may change."""
        return replace(self, codebook=tuple(codebook_frame(book, self.encoding) for book in self.codebooks))

    def to_dict(self) -> dict[str, Any]:
        """The options as JSON can hold them, codebooks included."""
        books = [codebook_frame(book, self.encoding) for book in self.codebooks]
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "positive": None if self.positive is None else text_of(self.positive),
            "exclude": list(map(str, self.exclude)),
            "codebook": [{"columns": list(book.columns), "data": book.to_numpy().tolist()} for book in books],
            "missing": list(self.missing_codes),
            "subgroups": list(self.subgroups),
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Reading":
        """The inverse of `to_dict`."""
        return cls(
            **{
                "version": FIRST,
                **saved,
                "codebook": tuple(pd.DataFrame(**book) for book in saved["codebook"]),
            }
        )
