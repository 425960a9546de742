"""From an additive model to whole points, with numbers cut into bands that people can read."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, pairwise
from math import ceil, floor, log10

import numpy as np

from mcbpso_jax.forms.scorecard import Points, card_model
from mcbpso_jax.learners.models.additive import PointsModel
from mcbpso_jax.survey import Encoder, Item, Responses, Survey

# The shares that rounding, and each number's bands, may add to the variance of the scores.
ROUNDING_NOISE, BANDING_NOISE = 0.01, 0.006
_NORMAL_IQR = 1.349
# What the weightiest question may be worth.
_TOP_POINTS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50)


@dataclass(frozen=True)
class Rounded:
    """A scorecard, whose total stands for the logit `offset + unit × total`."""

    encoder: Encoder
    model: PointsModel
    unit: float
    offset: float

    def totals(self, survey: Survey) -> np.ndarray:
        return self.model.score(self.encoder.matrix(survey))


@dataclass(frozen=True)
class _Effects:
    """One source before rounding: the logit that each band, then each code, adds above the least of them."""

    leaf: Item
    codes: list[int]
    edges: np.ndarray
    seen: tuple[float, ...]
    above: np.ndarray
    least: float
    place: np.ndarray  # each training row's position in `above`

    def points(self, unit: float) -> np.ndarray:
        return np.round(self.above / unit).astype(int)

    def table(self, unit: float) -> Points:
        """Neighbouring bands with equal points become one."""
        bands, others = np.split(self.points(unit), [len(self.above) - len(self.codes)])
        steps = np.flatnonzero(np.diff(bands))
        merged = (*bands[:1].tolist(), *bands[steps + 1].tolist())
        responses = dict(zip(self.codes, others.tolist(), strict=True))
        return Points(self.leaf, responses, tuple(self.edges[steps].tolist()), merged, self.seen)


def round_model(encoder: Encoder, coef: np.ndarray, intercept: float, survey: Survey) -> Rounded:
    """The coarsest of `roundings`."""
    return next(roundings(encoder, coef, intercept, survey))


def roundings(encoder: Encoder, coef: np.ndarray, intercept: float, survey: Survey) -> Iterator[Rounded]:
    """The scorecards of logit = intercept + encoder.matrix @ coef that are fine enough, coarsest first.

    No outcomes are read. Each source's least response gets 0 points, so that points are never negative.
    """
    weights = np.ones(len(survey.y)) if survey.weights is None else survey.weights
    allowed = BANDING_NOISE * _bulk_variance(encoder.matrix(survey) @ coef, weights) * weights.sum()
    effects = [
        _effects(leaf, encoder, coef, survey.responses(leaf.name), weights, allowed)
        for item in encoder.items
        for leaf in item.leaves
    ]
    banded = np.sum([effect.above[effect.place] for effect in effects], axis=0)
    widest = max(float(effect.above.max()) for effect in effects) or 1.0
    for top in _TOP_POINTS:
        unit = widest / top
        error = banded - unit * np.sum([effect.points(unit)[effect.place] for effect in effects], axis=0)
        fine = np.cov(error, aweights=weights) <= ROUNDING_NOISE * _bulk_variance(banded, weights)
        if fine or top == _TOP_POINTS[-1]:
            offset = intercept + sum(effect.least for effect in effects) + np.average(error, weights=weights)
            tables = [effect.table(unit) for effect in effects]
            yield Rounded(*card_model(encoder, tables), unit, float(offset))


def _bulk_variance(scores: np.ndarray, weights: np.ndarray) -> float:
    """The variance, or the smaller one that the quartiles imply.

    Where one rare answer outweighs the rest, it makes most of the variance, while the cut-off falls among the
    many who did not give it.
    """
    low, high = np.quantile(scores, [0.25, 0.75], weights=weights, method="inverted_cdf")
    variance = float(np.cov(scores, aweights=weights))
    return min(variance, float((high - low) / _NORMAL_IQR) ** 2) if high > low else variance


def _effects(
    leaf: Item, encoder: Encoder, coef: np.ndarray, given: Responses, weights: np.ndarray, allowed: float
) -> _Effects:
    columns = [(c, float(w)) for c, w in zip(encoder.columns, coef, strict=True) if c.source == leaf.name]

    def adds(responses: Responses) -> np.ndarray:
        return sum(
            (w * column.encode(leaf, responses) for column, w in columns), np.zeros(len(responses.code))
        )

    numeric = given.number is not None
    codes = leaf.response_codes[numeric:]
    values = adds(Responses(np.array(codes), np.zeros(len(codes)) if numeric else None))
    # Negative codes index from the end.
    place_of = np.zeros(len(leaf.answers) + 2, int)
    place_of[codes] = np.arange(len(codes))
    place, edges, seen = place_of[given.code], np.empty(0), tuple[float, ...]()
    if given.number is not None:
        answered = given.code == 0
        numbers = given.number[answered]
        if any(column.kind == "value" for column, _ in columns):
            edges = band_edges(numbers, weights[answered], encoder.curve(leaf.name, coef), allowed)
            seen = _seen(numbers)
        band = np.searchsorted(edges, numbers, side="right")
        # A band is worth what its mean adds. One that nobody fell in is worth what its middle adds.
        typical = (
            np.concatenate([edges[:1], (edges[1:] + edges[:-1]) / 2, edges[-1:]])
            if len(edges)
            else np.zeros(1)
        )
        bands = adds(Responses(np.zeros(len(typical), int), typical))
        mass = np.bincount(band, weights[answered], len(bands))
        sums = np.bincount(band, (weights * adds(given))[answered], len(bands))
        values = np.concatenate([np.divide(sums, mass, out=bands, where=mass > 0), values])
        place += len(bands)
        place[answered] = band
    return _Effects(leaf, codes, edges, seen, values - values.min(), float(values.min()), place)


def _seen(numbers: np.ndarray) -> tuple[float, ...]:
    """The least and the greatest, and between them a fraction if there is one, for bands to allow for."""
    fractions = numbers[numbers != np.floor(numbers)]
    return (float(numbers.min()), *fractions[:1].tolist(), float(numbers.max()))


FEW_BANDS, MOST_BANDS = 10, 16
# Edges to try, the easiest to read first: how many bands, and between how many quantiles to look for edges.
_OPTIONS = ((FEW_BANDS, 0), (FEW_BANDS, 8), (MOST_BANDS, 0), (MOST_BANDS, 16), (MOST_BANDS, 100))
# Edges will do if they miss at most this many times what the closest miss.
_SLACK = 1.5


def band_edges(
    numbers: np.ndarray, weights: np.ndarray, curve: tuple[np.ndarray, np.ndarray], allowed: float
) -> np.ndarray:
    """The edges for a number whose effect is `np.interp(number, *curve)`.

    Equal steps serve a straight line. A step or a bend gets edges of its own. They are the plainest for which
    the weighted sum of squared errors is within `allowed`.
    """
    knots, effect = curve[0], np.interp(numbers, *curve)
    held = np.clip(numbers, knots[0], knots[-1])
    whole = bool(np.all(numbers == np.floor(numbers)))

    def option(most: int, parts: int) -> np.ndarray:
        even = _even_edges(held, whole, most)
        if not parts:
            return even
        marks = np.unique([*np.quantile(held, np.linspace(0, 1, parts + 1), method="nearest"), *knots[1:-1]])
        between = [_roundest(low, high, whole) for low, high in pairwise(marks)]
        return _merged(np.unique([*even, *between]), numbers, effect, weights, most)

    def missed(edges: np.ndarray) -> float:
        _, mass, sums = _cells(edges, numbers, effect, weights)
        return float(weights @ effect**2 - np.sum(sums**2 / mass))

    options = [option(*limits) for limits in _OPTIONS]
    allowed = max(allowed, _SLACK * min(map(missed, options))) + 1e-9
    return next(edges for edges in options if missed(edges) <= allowed)


def _even_edges(numbers: np.ndarray, whole: bool, most: int) -> np.ndarray:
    """The closest round edges, at equal steps, that cut the middle 98% of the numbers into few enough."""
    low, high = np.quantile(numbers, [0.01, 0.99], method="nearest")
    if low == high:
        low, high = numbers.min(), numbers.max()
    for digit, power in _steps((high - low) / most, whole):
        step = digit * 10.0**power
        multiples = range(floor(low / step + 1e-6) + 1, floor(high / step + 1e-6) + 1)
        if len(multiples) < most:
            break
    return np.array([_spelled(multiple * digit, power) for multiple in multiples or [ceil(high / step)]])


def _steps(least: float, whole: bool) -> Iterator[tuple[int, int]]:
    """1, 2, 5, 10, 20, ... from about `least` up, as a digit and a power of ten."""
    first = floor(log10(least))
    return ((digit, power) for power in count(max(first, 0) if whole else first) for digit in (1, 2, 5))


def _spelled(digits: int, power: int) -> float:
    """Read from text, because 3 × 0.1 is not 0.3."""
    return float(f"{digits}e{power}")


def _roundest(low: float, high: float, whole: bool) -> float:
    """The roundest number above `low` and not above `high`."""
    for power in count(ceil(log10(high - low)), -1):
        for digit in (5, 2, 1):
            edge = _spelled((floor(low / (digit * 10.0**power) + 1e-6) + 1) * digit, power)
            if edge <= high:
                return float(ceil(edge)) if whole else edge
    raise AssertionError


def _cells(
    edges: np.ndarray, numbers: np.ndarray, effect: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges at which a band with someone in it starts, and each such band's weight and summed effect."""
    used, band = np.unique(np.searchsorted(edges, numbers, side="right"), return_inverse=True)
    return edges[used[1:] - 1], np.bincount(band, weights), np.bincount(band, weights * effect)


def _merged(
    edges: np.ndarray, numbers: np.ndarray, effect: np.ndarray, weights: np.ndarray, most: int
) -> np.ndarray:
    """Neighbours are joined, those that lose least first, until few enough bands are left."""
    edges, mass, sums = _cells(edges, numbers, effect, weights)
    while len(mass) > most:
        lost = np.diff(sums / mass) ** 2 * mass[1:] * mass[:-1] / (mass[1:] + mass[:-1])
        join = int(np.argmin(lost))
        starts = np.delete(np.arange(len(mass)), join + 1)
        edges, mass, sums = (
            np.delete(edges, join),
            np.add.reduceat(mass, starts),
            np.add.reduceat(sums, starts),
        )
    return edges
