"""What a study's forms are for: screening for an outcome, or standing in for a scale.

Splits, searches, checkpoints, the `Result` and its files are the same for both. They ask a `Purpose` for all
that depends on the outcome, and never test which it is.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, ClassVar

import pandas as pd

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.study.searched import Searched, Split
from mcbpso_jax.survey import Encoder, Reading

# A purpose is built on the code that asks it. So each is named here, and imported when it is first needed.
PURPOSES = {
    "screening": "mcbpso_jax.study.screening:SCREENING",
    "scale": "mcbpso_jax.scales.purpose:SHORTENING",
}


class Purpose[Rows, Options, Fold](ABC):
    """One kind of study: of a survey of the type `Rows`, under `Options`, keeping a `Fold` of each split.

    Attributes:
        record, member, form: the types of its result.json, of an entry in the front, and of a fitted form.
        shown_measures: the fields of a member's `held_out` that are columns of `Result.front`.
        refusals: why, for each thing that makes no sense for its results.
    """

    record: ClassVar[Any]
    member: ClassVar[Any]
    form: ClassVar[Any]
    shown_measures: ClassVar[tuple[str, ...]]
    refusals: ClassVar[Mapping[str, str]] = {}

    @abstractmethod
    def check(self, survey: Rows, settings: Options) -> None:
        """Refuse an outcome that cannot be studied under these resolved settings."""

    @abstractmethod
    def size(self, survey: Rows) -> str:
        """What is searched, as in "500 rows and 20 items"."""

    @abstractmethod
    def problem(self, survey: Rows, encoder: Encoder, settings: Options) -> Problem:
        """The rows and their outcome as numbers."""

    @abstractmethod
    def try_fold(self, searched: Searched, split: Split, number: int, settings: Options) -> Fold:
        """The forms of one outer fold, tried on its held-out rows. Folds are numbered across repeats."""

    @abstractmethod
    def finish(
        self, survey: Rows, settings: Options, final: Searched, folds: Sequence[Fold]
    ) -> tuple[Any, dict[str, Any]]:
        """The record of a finished study, and its forms by id."""

    @abstractmethod
    def faults(self, record: Any, forms: Mapping[str, Any]) -> Iterator[str]:
        """Each disagreement within a record, or with its forms, beyond those that any record may have."""

    @abstractmethod
    def fit_chosen(self, result: Any, data: Any, items: Sequence[str]) -> tuple[Any, Any]:
        """The entry and the form of these items, fitted and estimated on the study's own table."""

    @abstractmethod
    def validate(
        self,
        result: Any,
        data: Any,
        target: str | None,
        reading: Reading,
        form: str | None,
        recalibrate: bool,
    ) -> Any:
        """A form of a result, measured on new rows."""

    @abstractmethod
    def in_brief(self, predictions: pd.DataFrame) -> str:
        """What a form made of some rows, as in "flags 20 of 500 rows"."""

    def fold_count(self, survey: Rows, settings: Any) -> int:
        """In how many folds each repeat makes its search again."""
        return settings.outer_folds

    def allow(self, action: str) -> None:
        """Refuse a command or option that makes no sense for this kind of result."""
        if action in self.refusals:
            raise InputError(f"{action} does not apply to this result: {self.refusals[action]}")


def get_purpose(name: str) -> Purpose:
    """The purpose that some settings or a record name."""
    if name not in PURPOSES:
        raise InputError(f"This version of mcbpso-jax knows no study of the kind {name!r}. Upgrade it.")
    return resolve_name(PURPOSES[name])


def purpose_of(saved: Mapping[str, Any]) -> Purpose:
    """The purpose of a record that is still JSON. A screening result does not name its own."""
    return get_purpose(saved.get("purpose", "screening"))
