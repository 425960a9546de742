"""How a scale is scored: each answer's points, and the totals that they add up to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbpso_jax.structs import Struct
from mcbpso_jax.survey import NOT_ASKED, Responses

WHOLE = "total"
# A total is made if at least this share of its items is answered: on the full scale, and on a short form.
FULL_SHARE, SHORT_SHARE = 0.75, 0.5

# Items of one subscale whose whole-number answers span no more than this are taken to share one rating scale.
WIDEST_RATING = 10

type Reader = Callable[[str], Responses]


class Key(Struct, frozen=True):
    """The points of one item's answers.

    Attributes:
        values: the number of each of its levels; empty if its answers are numbers themselves.
        low, high: the least and the most points.
        whole: whether its points are whole numbers.
        reversed: whether the points run from `high` down to `low`. None leaves that to the target.
    """

    item: str
    scale: str
    values: tuple[float, ...]
    low: float
    high: float
    whole: bool
    reversed: bool | None

    @property
    def is_rating(self) -> bool:
        """Whether its answers are a few whole numbers, such as 1 to 5."""
        return self.whole and self.high - self.low <= WIDEST_RATING

    def points(self, responses: Responses) -> np.ndarray:
        """Each row's points: the least for a question that was skipped by rule, and NaN for no answer."""
        code, number = responses
        if number is None:
            on_scale = (code >= 0) & (code < len(self.values))
            number = np.array([*self.values, np.nan])[np.where(on_scale, code, -1)]
        else:
            number = np.where(code == 0, number, np.nan)
        return np.where(code == NOT_ASKED, self.low, self.turned(number))

    def turned[T: (float, np.ndarray)](self, number: T) -> T:
        """The points of an answer with this number."""
        return self.low + self.high - number if self.reversed else number


class Total(Struct, frozen=True):
    """A quantity that forms estimate: a subscale's total, the whole scale's, or a target column.

    Attributes:
        items: those from which it is estimated.
        range: its least and greatest value; None for a target, which is no sum of the items.
    """

    name: str
    items: tuple[str, ...]
    range: tuple[float, float] | None


def points_of(keys: Sequence[Key], read: Reader) -> np.ndarray:
    """(rows, keys), with NaN for no answer."""
    return np.stack([key.points(read(key.item)) for key in keys], axis=1)


def prorated(points: np.ndarray, keys: Sequence[Key], least_share: float = 0.0) -> np.ndarray:
    """The points with each blank filled in; all NaN in a row that answered none, or under `least_share`.

    A blank gets the share of its range that the person's answers reach of theirs. Where items have one range,
    that is the mean of the person's answers.
    """
    low, span = np.array([(key.low, key.high - key.low) for key in keys]).T
    answered = ~np.isnan(points)
    share = np.nansum(points - low, axis=1) / np.maximum(answered @ span, np.finfo(float).tiny)
    enough = answered.any(axis=1) & (answered.mean(axis=1) >= least_share)
    return np.where(enough[:, None], np.where(answered, points, low + share[:, None] * span), np.nan)


@dataclass(frozen=True)
class Scale:
    """A full scale. With a `target`, forms estimate that column in place of the totals."""

    keys: tuple[Key, ...]
    target: str | None = None

    @cached_property
    def subscales(self) -> dict[str, list[int]]:
        """The positions in `keys` of each subscale's items."""
        found: dict[str, list[int]] = {}
        for index, key in enumerate(self.keys):
            found.setdefault(key.scale, []).append(index)
        return found

    @cached_property
    def totals(self) -> tuple[Total, ...]:
        """The whole or the target first, and then any subscales."""
        if self.target is not None:
            return (Total(self.target, tuple(key.item for key in self.keys), None),)
        parts = tuple(self._total(name, self.keys_of(name)) for name in self.subscales)
        return parts if len(parts) == 1 else (self._total(WHOLE, self.keys), *parts)

    def keys_of(self, subscale: str) -> list[Key]:
        return [self.keys[index] for index in self.subscales[subscale]]

    def filled(self, points: np.ndarray, least_share: float = 0.0) -> np.ndarray:
        """Every item's points, `prorated` within its subscale."""
        filled = np.empty_like(points)
        for name, columns in self.subscales.items():
            filled[:, columns] = prorated(points[:, columns], self.keys_of(name), least_share)
        return filled

    def full_totals(self, read: Reader, target: np.ndarray | None) -> np.ndarray:
        """(rows, totals), with NaN where too little is answered. `target` holds that column's values."""
        if target is not None:
            return target[:, None]
        filled = self.filled(points_of(self.keys, read), FULL_SHARE)
        return np.stack([filled[:, held_by(total, self.keys)].sum(axis=1) for total in self.totals], axis=1)

    @staticmethod
    def _total(name: str, keys: Sequence[Key]) -> Total:
        ends = sum(key.low for key in keys), sum(key.high for key in keys)
        return Total(name, tuple(key.item for key in keys), ends)


def held_by(total: Total, keys: Sequence[Key]) -> np.ndarray:
    """bool (keys,): which of them count towards a total."""
    items = set(total.items)
    return np.array([key.item in items for key in keys], bool)
