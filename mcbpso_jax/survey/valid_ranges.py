"""The numbers that a person can have given to an item, going by those of the study.

The range is wide on purpose. A number beyond it is a code, a slip or another unit, and counts as no answer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcbpso_jax.survey.cells import text_of
from mcbpso_jax.survey.codebook.invalid_values import BEYOND
from mcbpso_jax.survey.items import Item

# The range goes beyond each end of the study's by that range, or by this many times its outermost tenth.
_TAILS = 3.0
# Zero is impossible if the study's numbers end further from it than this share of their lowest tenth. So is
# anything under this share of the least.
_CLEAR_OF_ZERO, _OF_LEAST = 0.5, 0.5
# Within the range, these are impossible if they are well `BEYOND` the study's numbers.
_CODES = [int(digit * length) for length in range(2, 8) for digit in "789"]
_CODES += [int("9" * length + last) for length in range(1, 7) for last in "78"] + [555, 666, 5555, 6666]


@dataclass(frozen=True)
class Possible:
    """The numbers from `low` to `high`, apart from some `codes`."""

    low: float
    high: float
    codes: tuple[float, ...] = ()

    @classmethod
    def around(cls, least: float, first_tenth: float, last_tenth: float, most: float) -> "Possible":
        """From the ends of a study's numbers, and their first and last deciles."""
        below, above = (max(most - least, _TAILS * tail) for tail in (first_tenth - least, most - last_tenth))
        low, high = least - below, most + above
        if least >= 0:
            low = max(low, _OF_LEAST * least) if least > _CLEAR_OF_ZERO * (first_tenth - least) else 0.0
        codes = [code for code in _CODES if 0 < BEYOND * most <= code <= high]
        codes += [-code for code in (7, 8, 9, *_CODES) if low <= -code <= BEYOND * least < 0]
        digits = 1 - math.floor(math.log10(min(most - least, low) if low > 0 else most - least))
        unit = 10.0**-digits
        ends = round(math.floor(low / unit) * unit, digits), round(math.ceil(high / unit) * unit, digits)
        return cls(*ends, tuple(map(float, sorted(codes))))

    @classmethod
    def of(cls, leaf: Item, seen: Sequence[float] = ()) -> "Possible | None":
        """For a numeric item that varied. `seen` are any of its values that a form holds besides `usual`."""
        points = [*seen, *(point for point, _ in leaf.usual)]
        if leaf.type != "numeric" or len(set(points)) < 2:
            return None
        least, most = min(points), max(points)
        first, last = (
            next((point for point, below in leaf.usual if below >= share), least + share * (most - least))
            for share in (0.1, 0.9)
        )
        return cls.around(least, first, last, most)

    def excludes(self, numbers: np.ndarray) -> np.ndarray:
        """Which numbers are impossible. NaN is not."""
        return (numbers < self.low) | (numbers > self.high) | np.isin(numbers, self.codes)

    def __str__(self) -> str:
        return f"{text_of(float(self.low))} to {text_of(float(self.high))}"
