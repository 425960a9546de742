"""Rows that repeat far more than chance allows.

People do give the same answers, so equal rows prove nothing. Two things do. Chance repeats the common
patterns of answers and seldom the rare ones, whereas copying repeats both, outcome and all. And chance does
not make nearly every pattern come an even number of times, as appending a file to itself does.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

_FEWEST = 5
# The rarer half of the patterns repeats this many times as often as its chances say...
_TIMES_EXPECTED = 4.0
# ...and at least this share of them do, which is at least this part of the share in the commoner half.
_LEAST_SHARE, _BESIDE_COMMON = 0.01, 1 / 3
_SHRINKING = 2.0
_MOST_TIMES, _CHANCE = 10, 1e-4
# Forms that were given up early are alike. They have this share of blanks more than the usual row.
_GIVEN_UP = 0.25
# All the rows of a pattern are one person's if chance gives it fewer rows than this.
_UNEXPECTED = 0.1


class Copies(NamedTuple):
    """How many `rows` repeat an earlier one, and a group for each row that keeps copies together."""

    rows: int
    groups: np.ndarray


class _Patterns(NamedTuple):
    """Per row: its pattern of answers, that pattern's chance going by other rows, and its blanks."""

    pattern: np.ndarray
    chance: np.ndarray
    blanks: np.ndarray


def _chances(columns: list[np.ndarray], size: int) -> np.ndarray:
    """The chance of each of some different patterns, going by the others.

    Each answer has its share among the patterns that agree so far, shrunk toward its share among all.
    """
    index, before, chance = np.zeros(size, np.int64), np.full(size, size - 1), np.ones(size)
    for codes in columns:
        index = pd.factorize(index * (codes.max() + 1) + codes)[0]
        after = np.bincount(index)[index] - 1
        chance *= (after + _SHRINKING * np.bincount(codes)[codes] / size) / (before + _SHRINKING)
        before = after
    return chance


def comparable(column: pd.Series) -> pd.Series:
    """The column in a form that can be hashed. Cells of any Python type become text."""
    return column.map(str, na_action="ignore") if column.dtype == object else column


def _patterns(columns: Iterable[pd.Series], rows: int) -> _Patterns | None:
    """None as soon as too few rows are still alike, which in most tables is after a few columns."""
    index, distinct, blanks, read, telling = np.zeros(rows, np.int64), 1, np.zeros(rows), 0, []
    for column in columns:
        codes = pd.factorize(comparable(column))[0] + 1
        index, kinds = pd.factorize(index * (codes.max() + 1) + codes)
        if rows - len(kinds) < _FEWEST:
            return None
        # A column that the earlier ones determine, such as a total, makes no pattern rarer.
        telling += [codes] if len(kinds) > distinct else []
        distinct, blanks, read = len(kinds), blanks + (codes == 0), read + 1
    first = np.unique(index, return_index=True)[1]
    chance = _chances([codes[first] for codes in telling], distinct)
    return _Patterns(index, chance[index], blanks / max(read, 1))


def _times_appended(counts: np.ndarray) -> int:
    """The greatest number that divides far more of the patterns' counts than the half that chance may."""
    divided = {times: int((counts % times == 0).sum()) for times in range(2, _MOST_TIMES + 1)}
    return max((t for t, n in divided.items() if n and bdtrc(n - 1, len(counts), 0.5) < _CHANCE), default=0)


def _times_rare_repeat(index: np.ndarray, y: np.ndarray, expected: np.ndarray) -> int:
    """How many times a repeated rare pattern usually comes; 0 if chance can explain those that repeat."""
    _, first, pattern, counts = np.unique(index, return_index=True, return_inverse=True, return_counts=True)
    rare, common = np.array_split(np.argsort(expected[first], kind="stable"), 2)
    again = rare[counts[rare] > 1]
    by_chance = -np.expm1(-expected[first[rare]]).sum()
    if len(again) < max(_FEWEST + _TIMES_EXPECTED * by_chance, _LEAST_SHARE * len(rare)):
        return 0
    evenly = len(again) >= _BESIDE_COMMON * (counts[common] > 1).sum()
    # Two people who answer alike differ in outcome twice as often as this allows.
    split = np.bincount(pattern, y)[again] % counts[again] > 0
    return int(np.median(counts[again])) if evenly and split.mean() <= y.var() else 0


def find_copies(columns: Iterable[pd.Series], y: np.ndarray, groups: np.ndarray | None) -> Copies | None:
    """The copies among rows with these answers and outcomes, if any. Those within one group do not count."""
    found = _patterns(columns, len(y))
    if found is None:
        return None
    index, counted = found.pattern, found.blanks <= np.median(found.blanks) + _GIVEN_UP
    if groups is not None:
        counted &= ~pd.Series(index * (groups.max() + 1) + groups).duplicated().to_numpy()
    whole, expected = 2 * index + y, len(y) * found.chance
    times = max(
        _times_appended(np.unique(whole[counted], return_counts=True)[1]),
        _times_rare_repeat(index[counted], y[counted], expected[counted]),
    )
    if not times:
        return None
    # A pattern that many people share is cut into sets of as many rows as one person has.
    turn = pd.Series(whole).groupby(whole).cumcount().to_numpy()
    part = np.where(counted & (expected < _UNEXPECTED), 0, 2 * (turn // times) + y)
    sets = np.unique(index * 2 * len(y) + part, return_inverse=True)[1]
    return Copies(len(y) - int(sets.max()) - 1, sets)
