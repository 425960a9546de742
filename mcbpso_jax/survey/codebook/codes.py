"""Codes for no answer that nobody declared, such as 99 beside 1 to 5 or -9 among weights."""

import re
from dataclasses import replace

import numpy as np

from mcbpso_jax.survey.cells import Cells, text_of
from mcbpso_jax.survey.codebook.entry import Entry
from mcbpso_jax.survey.codebook.infer import is_numeric

# What questionnaires use for "refused", "don't know" and the like.
CODE = re.compile(r"-[1-9]|-?(9+[5-9]|7{2,}|8{2,}|6{2,}|5{3,})|[789]")
# A code of one digit may be an answer, such as 7 days a week, if it is this near the rest and this common.
_NEAR, _COMMON = 2, 0.05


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
        return bool(CODE.fullmatch(text)) and text not in labelled and (whole or len(text) > 1)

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
    if not suspects:
        return entry
    rest = cells.answers((*entry.unusable, *suspects)).numbers

    def may_be_answer(value: float) -> bool:
        near = abs(value) < 10 and np.abs(rest - value).min() <= _NEAR
        return bool(near and (cells.number == value).sum() >= _COMMON * (~cells.blank).sum())

    codes = tuple(code for code in suspects if not may_be_answer(float(code)))
    return replace(entry, missing=(*(entry.missing or ()), *codes), suspected=codes) if codes else entry
