"""A survey whose outcome is a scale's totals."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from mcbpso_jax.outcomes.scale.reliability import covariances
from mcbpso_jax.outcomes.scale.totals import Key, Reader, Scale, points_of
from mcbpso_jax.structs import encoded
from mcbpso_jax.survey import Item, Survey
from mcbpso_jax.survey.survey import Contents


@dataclass(frozen=True, eq=False)
class Respondents:
    """Rows on which forms are measured: their answers to the full scale, its totals, and their design."""

    scale: Scale
    read: Reader
    totals: np.ndarray
    outside: dict[str, np.ndarray]
    weights: np.ndarray | None
    groups: np.ndarray | None
    strata: np.ndarray | None

    def reader(self, rows: np.ndarray) -> Reader:
        """The responses of some of the rows."""
        return lambda name: self.read(name).take(rows)

    def covariance(self, keys: Sequence[Key]) -> np.ndarray:
        """(1, keys, keys): of these items' points."""
        weights = np.ones(len(self.totals)) if self.weights is None else self.weights
        return covariances(points_of(keys, self.read), weights[:, None])


@dataclass(frozen=True, kw_only=True, eq=False)
class ScaleSurvey(Survey):
    """Its `items` are those that a form may hold. Nobody is a case, so `y` is false throughout.

    Attributes:
        scale: every item that counts towards a total, whether or not a form may hold it.
        columns: what reads each of those items and their gates. `responses` has them all.
        totals: (rows, totals): the value of each of the scale's totals.
        outside: columns whose correlations with the totals are to be kept; NaN where blank.
        chosen_scales: the scales that were asked for by name, if not all.
    """

    scale: Scale
    columns: dict[str, Item] = field(repr=False)
    totals: np.ndarray = field(repr=False)
    outside: dict[str, np.ndarray] = field(repr=False)
    chosen_scales: tuple[str, ...] = ()

    @cached_property
    def shares(self) -> np.ndarray:
        """Each row's weight, as a share of them all."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        return weights / weights.sum()

    @cached_property
    def people(self) -> Respondents:
        design = self.weights, self.groups, self.strata
        return Respondents(self.scale, cache(self.responses), self.totals, self.outside, *design)

    def take(self, rows: np.ndarray) -> Self:
        outside = {name: values[rows] for name, values in self.outside.items()}
        return replace(super().take(rows), totals=self.totals[rows], outside=outside)

    def contents(self) -> Iterator[Contents]:
        yield from map(self._contents, (self.columns | self.leaves).values())
        yield from ((name, values, None) for name, values in self.outside.items() if name not in self.columns)
        if self.scale.target is not None:
            yield self.scale.target, self.totals[:, 0], None

    def fingerprint(self) -> str:
        digest = hashlib.sha256(encoded([super().fingerprint(), self.scale.keys, list(self.outside)]))
        for values in (self.totals, *self.outside.values()):
            digest.update(np.nan_to_num(values.round(9) + 0.0, nan=np.inf).tobytes())
        return digest.hexdigest()
