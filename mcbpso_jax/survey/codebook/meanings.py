"""What a column's labels and answers imply where its codebook is silent: which codes are no quantities, and
which answers form a scale."""

from dataclasses import replace

import numpy as np

from mcbpso_jax.survey.cells import AMOUNT, Cells, carried_number, key, number_of, text_of
from mcbpso_jax.survey.codebook.entry import Entry
from mcbpso_jax.survey.codebook.scales import is_non_answer, is_stock_non_answer, scale_order

# Whole numbers in a row are a scale if there are at most this many, in at least this many rows.
_MOST_POINTS, _FEWEST_ROWS = 7, 30
# From 0, a highest number that is rarer than this is the tail of a count, which new people may pass.
_TAIL_SHARE = 0.01
# Answers that carry their number span no more than this, as 0 to 10 does.
_WIDEST = 11


def with_non_answers(entry: Entry) -> Entry:
    """The entry, knowing its codes that are labelled "Don't know", "Refused" and the like.

    Those that a codebook puts in the middle of its `levels` stay, and with `-` under `off_scale` all do.
    """
    if not entry.value_labels or entry.off_scale == ():
        return entry
    codes = [
        c for c, label in entry.value_labels.items() if number_of(c) is not None and is_non_answer(label)
    ]
    levels = [key(level) for level in entry.levels or ()]
    rated = [i for i, level in enumerate(levels) if level not in codes]
    inner = levels[rated[0] : rated[-1]] if rated else []
    codes = [code for code in codes if code not in inner]
    gone = Cells.from_texts(np.arange(len(codes)), codes).among(entry.missing or ())
    return replace(entry, non_answers=tuple(c for c, g in zip(codes, gone, strict=True) if not g) or None)


def numbered_levels(answers: list[str]) -> tuple[str, ...] | None:
    """Answers such as "Agree (4)" or "2 - A bit" in the order of their numbers; None for any others."""
    carried = [found for answer in answers if (found := carried_number(answer))]
    numbers, words = [number for number, _ in carried], {key(text) for _, text in carried} - {""}
    if len(carried) < len(answers) or len(set(numbers)) < max(3, len(answers)) or np.ptp(numbers) > _WIDEST:
        return None
    with_unit = len(words) == 1 and any(AMOUNT.fullmatch(a) and " " in a for a in answers)  # 1, 2, "3 kg"
    if with_unit or any(word.startswith("other") for word in words):  # only categories have an "other"
        return None
    return tuple(answer for _, answer in sorted(zip(numbers, answers, strict=True)))


def _worded(cells: Cells, entry: Entry) -> Entry:
    answers = cells.distinct()[1]
    if len(answers) > 2 * _WIDEST or scale_order(answers):
        return entry
    apart = tuple(answer for answer in answers if is_non_answer(answer))
    rated = [answer for answer in answers if answer not in apart]
    off_scale = (*(entry.off_scale or ()), *apart) or None
    if apart and scale_order(rated):
        return replace(entry, off_scale=off_scale)
    if any(number_of(answer) is None for answer in rated) and (levels := numbered_levels(rated)):
        return replace(entry, type="ordinal", levels=levels, off_scale=off_scale)
    return entry


def _is_scale(cells: Cells) -> bool:
    """Whether a column holds a few whole numbers in a row, as the answers to a rating do."""
    points = cells.numbers
    if not 3 <= len(points) <= _MOST_POINTS or (points != round(points[0]) + np.arange(len(points))).any():
        return False
    given = cells.number[~np.isnan(cells.number)]
    if points[0] == 0 and (given == points[-1]).mean() < _TAIL_SHARE:
        return False
    usual = (points[0] >= 0 and points[-1] <= _MOST_POINTS) or points[0] == -points[-1]
    return bool(usual) and len(given) >= _FEWEST_ROWS


def implied(cells: Cells, entry: Entry) -> Entry:
    """The entry, with what the answers imply. `cells` are the answers, without missing codes."""
    if entry.non_answers and not cells.blanked(cells.among(entry.non_answers)).blank.all():
        entry = replace(entry, off_scale=tuple(dict.fromkeys((*(entry.off_scale or ()), *entry.non_answers))))
    if entry.levels or entry.type not in (None, "", "ordinal"):
        return entry
    cells = cells.blanked(cells.among(entry.off_scale)) if entry.off_scale else cells
    labels = entry.value_labels or {}
    if len(cells.numbers) <= 2 * _WIDEST and cells.used_words:
        entry = _worded(cells, entry)
    if entry.levels or not all(map(is_stock_non_answer, cells.used_words)) or not _is_scale(cells):
        return entry
    # Codes that all have words may be categories. Words at the ends alone mark a scale.
    points = list(map(text_of, cells.numbers))
    if any(point in labels for point in points[1:-1]) and not all(
        carried_number(labels.get(point, point)) for point in points
    ):
        return entry
    ends = [
        n for code in labels if code not in (entry.off_scale or ()) and (n := number_of(code)) is not None
    ]
    if any(abs(end - cells.numbers.mean()) > _MOST_POINTS for end in ends):
        return entry
    span = np.arange(min([*ends, cells.numbers[0]]), max([*ends, cells.numbers[-1]]) + 1)
    return replace(entry, type="ordinal", levels=tuple(map(text_of, span)))
