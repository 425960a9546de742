"""A tree's splits on encoded columns, turned back into statements about people's answers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mcbpso_jax.forms.trees.voting import Branch
from mcbpso_jax.survey import BLANK, NOT_ASKED, Column, Item, Responses

_STATES = {BLANK: "not answered", NOT_ASKED: "not asked"}
# A list of answers is written as its complement where that saves at least this many.
_SHORTER_BY = 4


@dataclass(frozen=True)
class Condition:
    """What a person's response in one column of the file must be.

    It is checked against the responses themselves, never the encoded matrix, so it means what it says.

    Attributes:
        codes: the responses that meet it. For a numeric item, code 0 stands for a number within the bounds.
        above: a number must be greater than this, in the item's own units.
        at_most: a number must not be greater than this.
    """

    source: str
    codes: tuple[int, ...]
    above: float | None = None
    at_most: float | None = None

    def holds(self, responses: Mapping[str, Responses]) -> np.ndarray:
        """Which rows meet the condition."""
        code, number = responses[self.source]
        met = np.isin(code, self.codes)
        if number is not None and self.above is not None:
            met &= (code != 0) | (number > self.above)
        if number is not None and self.at_most is not None:
            met &= (code != 0) | (number <= self.at_most)
        return met

    def both(self, other: "Condition") -> "Condition":
        """This condition and another on the same source, as one."""
        above = max((end for end in (self.above, other.above) if end is not None), default=None)
        at_most = min((end for end in (self.at_most, other.at_most) if end is not None), default=None)
        codes = tuple(code for code in self.codes if code in other.codes)
        if above is not None and at_most is not None and above >= at_most:
            codes = tuple(code for code in codes if code != 0)
        return Condition(self.source, codes, above, at_most)

    def words(self, leaf: Item) -> str:
        """Such as `Haemoglobin (hemo) is at most 12.9 or not answered`."""
        name = leaf.name if leaf.label == leaf.name else f"{leaf.label} ({leaf.name})"
        others = [code for code in leaf.response_codes if code not in self.codes]
        if leaf.type != "numeric" and others and len(others) + _SHORTER_BY <= len(self.codes):
            return f"{name} is anything but {' or '.join(self._response(leaf, code) for code in others)}"
        return f"{name} is {' or '.join(self._response(leaf, code) for code in self.codes)}"

    def _response(self, leaf: Item, code: int) -> str:
        if code in _STATES:
            return _STATES[code]
        if leaf.type != "numeric" or code != 0:
            return f'"{leaf.label_of(leaf.answers[code])}"'
        ends = (("above", self.above), ("at most", self.at_most))
        return " and ".join(f"{side} {end:.15g}" for side, end in ends if end is not None) or "any number"


def split_condition(split: Branch, column: Column, leaf: Item, training: Responses) -> Condition:
    """The responses that take one branch of a split.

    A blank goes where its filled-in value goes, and the condition says so. A response that has no place
    on a scale and that no training row gave is left out, since there is no evidence about it.
    """
    on_scale = range(0 if leaf.type == "nominal" else leaf.n_scale)
    codes = np.array([c for c in leaf.response_codes if c in on_scale or c in training.code], np.int16)
    number = None if training.number is None else np.full(len(codes), column.centre)
    meets = _above(column, leaf, Responses(codes, number), split.threshold) == split.above
    if training.number is None or column.kind != "value":
        return Condition(leaf.name, tuple(codes[meets].tolist()))

    kept = tuple(codes[meets | (codes == 0)].tolist())
    is_number = training.code == 0
    above = _above(column, leaf, training, split.threshold)
    numbers, above = training.number[is_number], above[is_number]
    exact = column.centre + split.threshold * column.scale
    # Where the split only parts the filled-in value from all the numbers, there is no gap to choose from.
    gap = above.any() and not above.all()
    cut = plain_number(numbers[~above].max(), numbers[above].min(), exact) if gap else float(f"{exact:.12g}")
    return Condition(leaf.name, kept, above=cut) if split.above else Condition(leaf.name, kept, at_most=cut)


def _above(column: Column, leaf: Item, responses: Responses, threshold: float) -> np.ndarray:
    # The trees saw float32, and compare it with a float64 threshold.
    return column.encode(leaf, responses).astype(np.float32).astype(np.float64) > threshold


def plain_number(low: float, high: float, near: float) -> float:
    """A number with few digits, close to `near`, that is at least `low` and below `high`.

    It has at most 15 significant digits where the gap allows, so that it is exactly what is printed.
    """
    first = -math.floor(math.log10(high - low))
    for decimals in range(first - 1, first + 3):
        step = 10.0**-decimals
        for candidate in (near, near - step, near + step):
            if low <= (rounded := float(f"{round(float(candidate), decimals):.15g}")) < high:
                return rounded + 0.0
    return float(low)


def merge(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """The same conjunction with one condition for each source, in order of first use."""
    merged: dict[str, Condition] = {}
    for condition in conditions:
        merged[condition.source] = merged.get(condition.source, condition).both(condition)
    return tuple(merged.values())
