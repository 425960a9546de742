"""Codes for no answer that nobody declared, such as 99 beside 1 to 5 or -9 among weights."""

import re
from dataclasses import replace

import numpy as np

from mcbpso_jax.survey.cells import Cells, text_of
from mcbpso_jax.survey.codebook.entry import Entry
from mcbpso_jax.survey.codebook.infer import is_numeric

# What questionnaires use for "refused", "don't know" and the like.
CODE = re.compile(r"-[1-9]|-?(9+[5-9]|7{2,}|8{2,}|6{2,}|5{3,})|[789]")
# A positive code is at least this many times the greatest answer: 7 beside 5, or 99 beside 70.
BEYOND = 1.4
# A suspect may be an answer, such as 7 days a week, if it is this common and within so many steps of the
# rest. A step is 1, or the widest among a few values.
_COMMON, _NEAR, _FEW_VALUES = 0.05, 2, 10
# Among fewer answers, a gap says little.
_FEWEST_ROWS = 30


def suspect_codes(cells: Cells, entry: Entry) -> list[str]:
    """Values that look like codes and lie apart from the rest. What a codebook settles is never one."""
    if entry.levels or () in (entry.missing, entry.off_scale) or entry.type == "tickbox":
        return []
    cells = cells.answers((*entry.unusable, *(entry.off_scale or ())))
    values = cells.numbers
    if len(values) < 3 or not any(CODE.fullmatch(text_of(end)) for end in values[[0, -1]]):
        return []
    whole = bool((values == np.round(values)).all())
    # Among amounts, a label that is not understood makes a code no less suspect.
    labelled = {} if is_numeric(cells, entry) else entry.value_labels or {}

    def is_code(value: float) -> bool:
        text = text_of(value)
        # Among fractions, a lone 9 may be a measurement.
        marked = whole or len(text) > 1 or (cells.number == value).sum() > 2
        return bool(CODE.fullmatch(text) and text not in labelled and marked)

    low, high = 0, len(values)
    while high > 1 and values[high - 1] > 0 and is_code(values[high - 1]):
        high -= 1
    while low < high - 1 and values[low] < 0 and is_code(values[low]):
        low += 1
    # 7 after 6, or 77 after 76, continues the scale.
    gaps = np.diff(values)
    while high < len(values) and gaps[high - 1] <= max(1, 0.25 * (values[high - 1] - values[low])):
        high += 1
    centred = low and values[low - 1] == -1 and values[low] == 0 and values[0] == -values[high - 1]
    below = values[:low] if values[low] >= 0 and not centred else values[:0]
    return [text_of(value) for value in (*below, *values[high:])]


def with_suspected(cells: Cells, entry: Entry) -> Entry:
    """The entry with the suspects among its `missing`, apart from any that may well be an answer."""
    suspects = [] if entry.type == "nominal" else suspect_codes(cells, entry)
    if not suspects or (~cells.blank).sum() < _FEWEST_ROWS:
        return entry
    rest, codes = cells.answers((*entry.unusable, *suspects)).numbers.tolist(), []
    step = np.diff(rest).max(initial=1) if len(rest) <= _FEW_VALUES else 1
    for code in sorted(suspects, key=lambda code: abs(float(code))):
        value = float(code)
        near = min(abs(value - other) for other in rest) <= _NEAR * step
        common = (cells.number == value).sum() >= _COMMON * (~cells.blank).sum()
        may_be_answer = (near and common) or 0 < value < BEYOND * max(rest)
        (rest if may_be_answer else codes).append(value)
    found = tuple(map(text_of, sorted(codes)))
    return replace(entry, missing=(*(entry.missing or ()), *found), suspected=found) if found else entry
