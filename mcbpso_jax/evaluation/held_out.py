"""The labelled people on whom forms are judged. What is the same for every form is worked out here, once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcbpso_jax.evaluation.chance import Shuffles
from mcbpso_jax.evaluation.sampling import Sample
from mcbpso_jax.forms.group_cutoffs import subgroup_rows


class Band(NamedTuple):
    """One subgroup: a level of a column, and which rows have it."""

    column: str
    level: str
    rows: np.ndarray


class Screen(NamedTuple):
    """The screen in use: its rule, and its verdict on each person as 1, 0 or NaN where it gives none."""

    rule: str
    verdicts: np.ndarray


def screen_in_use(rule: str | None, verdicts: np.ndarray | None) -> Screen | None:
    return None if rule is None or verdicts is None else Screen(rule, verdicts)


@dataclass(frozen=True)
class People:
    """People with their outcomes and design.

    Attributes:
        sample: a row for each person in each repeat of the outer folds.
        folds: the fold of each of the sample's rows.
        subgroups: per column, each person's level.
    """

    sample: Sample
    folds: np.ndarray
    min_sensitivity: float
    seed: int
    subgroups: Mapping[str, np.ndarray] = field(default_factory=dict)
    screen: Screen | None = None

    @cached_property
    def bands(self) -> list[Band]:
        return [
            Band(column, level, np.tile(rows, self.sample.repeats))
            for column, labels in self.subgroups.items()
            for level, rows in subgroup_rows(labels)
        ]

    @cached_property
    def shuffles(self) -> Shuffles:
        return Shuffles(self.sample, self.folds, self.seed)
