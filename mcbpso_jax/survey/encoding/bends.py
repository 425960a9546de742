"""Columns that let the effect of a number, or of an ordered answer, bend.

A source's knots are values that training rows gave. Each two neighbouring knots get a ramp: a column that
rises in a straight line from -1 at the one to 1 at the other, and is flat outside them. A weighted sum of
ramps can follow any steps or curve. Knots are quantiles, so a wild value or a long tail does not move them.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mcbpso_jax.survey.encoding.columns import Column
from mcbpso_jax.survey.items import Item, Responses

# The quantiles at which knots stand. They are closer in the tails, where thresholds tend to lie.
QUANTILES = (0.01, 0.06, 0.16, 0.32, 0.5, 0.68, 0.84, 0.94, 0.99)
# A table with many numbers gets fewer knots for each, so that its ramps come to about this many at most.
MOST_RAMPS = 1024
# A least or greatest value that this share of the rows gave, as 0 often is, gets a step of its own.
HEAPED = 0.25


def knot_quantiles(n_sources: int) -> tuple[float, ...]:
    """The quantiles for a table with this many numbers and ordered answers; none if it has very many."""
    fewer = (QUANTILES[::stride] for stride in (1, 2, 4))
    return next((levels for levels in fewer if n_sources * (len(levels) - 1) <= MOST_RAMPS), ())


def with_ramps(line: Column, leaf: Item, responses: Responses, quantiles: tuple[float, ...]) -> list[Column]:
    """A source's value column, and then its ramps. A number is held within the values that rows gave."""
    values = np.sort(leaf.on_scale(responses)).astype(float)
    if leaf.type == "numeric":
        line = replace(line, ends=_ends(line, values))
    ramps = []
    for low, high in pairwise(_knots(values, quantiles)):
        ramp = replace(
            line,
            name=f"{line.name}[{low:.12g} to {high:.12g}]",
            description=f"{line.description}, from {low:.12g} to {high:.12g}",
            centre=low / 2 + high / 2,
            scale=high / 2 - low / 2,
            fill=float(np.clip(values, low, high).mean()),
            clip=1.0,
            ends=(low, high),
            seen=(),
            discrete=False,
            ramp=True,
        )
        ramps.append(ramp)
    return [line, *ramps]


def _knots(values: np.ndarray, quantiles: tuple[float, ...]) -> list[float]:
    """The knots of sorted values; none if they would give only one straight piece."""
    if not quantiles:
        return []
    knots = set(values[np.round(np.multiply(quantiles, len(values) - 1)).astype(int)].tolist())
    for ordered in (values, values[::-1]):
        heap = np.count_nonzero(ordered == ordered[0])
        if heap >= HEAPED * len(values) and min(knots) < ordered[heap] < max(knots):
            knots.add(float(ordered[heap]))
    return sorted(knots) if len(knots) > 2 else []


def _ends(line: Column, values: np.ndarray) -> tuple[float, float]:
    """The least and greatest of sorted values or, where they lie beyond the clip, round numbers within it."""
    digits, reach = 1 - math.floor(math.log10(line.scale)), line.clip * line.scale
    inside = reach - 10.0**-digits
    low, high = (round(line.centre + side * inside, digits) for side in (-1, 1))
    return max(float(values[0]), low), min(float(values[-1]), high)
