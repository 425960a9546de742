"""Codes for no answer that nobody declared: 99 beside 1 to 5, or -9, 0 or 999.9 among weights.

A code is known by its digits, or by being a heap of equal values far from all the others.
"""

import re
from dataclasses import replace

import numpy as np

from mcbpso_jax.survey.cells import Cells, text_of
from mcbpso_jax.survey.codebook.entry import Entry
from mcbpso_jax.survey.codebook.infer import is_numeric

# What questionnaires use for "refused", "don't know" and the like.
_CODE = re.compile(r"-[1-9]|-?(9+[5-9]|7{2,}|8{2,}|6{2,}|5{3,})|[789]")
# A code is at least this many times the furthest answer on its side of 0: 7 beside 5, or 99 beside 70.
BEYOND = 1.4
# A suspect may be an answer if it is this common and within so many steps of the rest. A step is 1, or the
# widest among a few values.
_COMMON, _NEAR, _FEW_VALUES = 0.05, 2, 10
# Among fewer answers, a gap says little.
_FEWEST_ROWS = 30
# A heap has at least this many rows, and lies beside at least this many different measurements.
_HEAP, _MEASUREMENTS, _MOST_HEAPS = 3, 15, 3
# Somebody chose a code, so it has no measurement's decimals.
_TYPED = re.compile(r"-?\d+(\.\d|\.(\d)\2+\d?)?")
# 0 is no measurement where the others end at this share of their median, and that is so many quartile ranges.
_CLEAR_OF_ZERO, _QUARTILE_RANGES = 0.3, 2.0


def _by_digits(values: np.ndarray, counts: np.ndarray, labelled: set[str]) -> np.ndarray:
    """The values at either end that are spelled as codes are, and do not continue the rest."""
    whole = bool((values == np.round(values)).all())

    def is_code(place: int) -> bool:
        text = text_of(values[place])
        # Among fractions, a lone 9 may be a measurement.
        marked = whole or len(text) > 1 or counts[place] >= _HEAP
        return bool(_CODE.fullmatch(text) and text not in labelled and marked)

    low, high = 0, len(values)
    while high > 1 and values[high - 1] > 0 and is_code(high - 1):
        high -= 1
    while low < high - 1 and values[low] < 0 and is_code(low):
        low += 1
    # 7 after 6, or 77 after 76, continues the scale.
    gaps = np.diff(values)
    while high < len(values) and gaps[high - 1] <= max(1, 0.25 * (values[high - 1] - values[low])):
        high += 1
    below = values[:low]
    centred = -1 in below and values[low] == 0 and values[0] == -values[high - 1]
    if values[low] < 0 or centred or np.isin([-3, -2, -1, 0], values).all():  # answers can be negative
        below = below[below < min(-10, 2 * values[low])]
    return np.concatenate([below, values[high:]])


def _far_heaps(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Repeated values at either end that are further from the measurements than those are from each other."""
    found = []
    for side in (slice(None), slice(None, None, -1)):
        ordered, rows = values[side], counts[side]
        inner = abs(ordered[_MOST_HEAPS] - ordered[-1 - _MOST_HEAPS])
        for n in range(1, _MOST_HEAPS + 1):
            typed = all(_TYPED.fullmatch(text_of(value)) for value in ordered[:n])
            if typed and rows[:n].min() >= _HEAP and abs(ordered[n] - ordered[n - 1]) > 2 * inner:
                found += ordered[:n].tolist()
    rest = ~np.isin(values, found) & (values != 0)
    mostly_none = counts[values == 0].sum() > counts[rest].sum() and (values[rest] % 1 == 0).all()  # a count
    if 0 in values and values[rest].min() > 0 and not mostly_none:
        low, median, high = np.quantile(
            values[rest], [0.25, 0.5, 0.75], weights=counts[rest], method="inverted_cdf"
        )
        if values[rest].min() >= _CLEAR_OF_ZERO * median and median >= _QUARTILE_RANGES * (high - low):
            found.append(0.0)
    return np.array(found)


def _sort_out(cells: Cells, entry: Entry) -> tuple[list[float], list[float]]:
    """The values that are codes, and those that look it but may well be answers."""
    if entry.levels or () in (entry.missing, entry.off_scale) or entry.type == "tickbox":
        return [], []
    cells = cells.answers((*entry.unusable, *(entry.off_scale or ())))
    values, counts = np.unique(cells.number[~np.isnan(cells.number)], return_counts=True)
    if len(values) < 3 or not (
        counts[[0, -1]].max() >= _HEAP or any(map(_CODE.fullmatch, map(text_of, values[[0, -1]])))
    ):
        return [], []
    # Among amounts, a label that is not understood makes a code no less suspect.
    numeric = is_numeric(cells, entry)
    suspects = _by_digits(values, counts, set() if numeric else set(entry.value_labels or ())).tolist()
    if counts.sum() < _FEWEST_ROWS or entry.type == "nominal":
        return [], suspects
    kept = ~np.isin(values, suspects)
    codes = _far_heaps(values[kept], counts[kept]).tolist() if numeric and kept.sum() > _MEASUREMENTS else []
    rest = [value for value in values[kept].tolist() if value not in codes]
    step = np.diff(rest).max(initial=1) if len(rest) <= _FEW_VALUES else 1
    # 7 and 9 are the usual pair beside a short scale. A 7 alone beside 0 to 4 may count the days of a week.
    paired = step == 1 and {7, 9} <= set(suspects)
    doubtful = []
    for value in sorted(suspects, key=abs):
        near = min(abs(value - other) for other in rest) <= _NEAR * step
        common = counts[values == value][0] >= _COMMON * counts.sum()
        days = value == 7 and rest[0] == 0 and (common or max(rest) >= 4)
        if 0 < value < BEYOND * max(rest) or (not paired and (days or (near and common))):
            rest.append(value)
            doubtful.append(value)
        else:
            codes.append(value)
    return sorted(set(codes)), doubtful


def with_suspects(cells: Cells, entry: Entry) -> Entry:
    """The entry with the column's undeclared codes among its `missing`, and its `doubtful` values noted."""
    codes, doubtful = (tuple(map(text_of, values)) for values in _sort_out(cells, entry))
    if codes:
        entry = replace(entry, missing=(*(entry.missing or ()), *codes), suspected=codes)
    return replace(entry, doubtful=doubtful) if doubtful else entry
