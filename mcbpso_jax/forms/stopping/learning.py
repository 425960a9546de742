"""Learning the order of a scorecard's questions, and the totals at which to stop.

A person is cleared early only if no answers to the rest could bring them to the cut-off. So stopping misses
no case that the whole card finds, in any group and any population. Referring early is a bet, which costs
specificity. For it the running total is taken as a Markov chain, whose steps are smoothed from the training
rows, and backward induction says where another question is worth its price. The price is the highest at which
the training rows' own paths nearly keep the whole card's specificity. Outcomes enter only through the card's
risks, so the rule does not fit their noise.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from mcbpso_jax.forms.calibration import moments
from mcbpso_jax.forms.stopping.rule import Tally, first_stop

# How far the expected specificity may fall below the whole card's, with this many standard errors to spare.
TOLERANCE, _MARGIN = 0.03, 0.5
# Prices of the whole form, in cases per person over the prevalence.
_PRICES = np.concatenate([[0], np.geomspace(0.001, 1, 50)])
# An order is sought at each of these prices. A higher one may put a cheap question before a better one.
_ORDER_PRICES = (0.02, 0.1, 0.4)
# Orders are improved by moving one of the first questions by a few places.
_IMPROVED, _REACH, _PASSES = 12, 3, 3
# A total that few people reach takes its next step as everyone does, as if from this many rows.
_PRIOR_ROWS = 1.0
_BANDWIDTH = 0.7


@dataclass(frozen=True)
class Course:
    """A card's training rows, and what limits the order of its questions.

    Attributes:
        weights: (rows,), with a mean of 1.
        most: the most that each item can add.
        risks: the card's risk for each total from 0 to the highest.
        burden: of each mask of items (masks, items): their number, or their cost.
        needs: for each item, those that must come before it.
        ranks: for each item, a number. No item comes before one with a lower number.
        earliest: the first step after which the form may stop.
    """

    tally: Tally
    weights: np.ndarray
    most: np.ndarray
    risks: np.ndarray
    burden: Callable[[np.ndarray], np.ndarray]
    needs: Sequence[Collection[int]]
    ranks: Sequence[int]
    earliest: int = 0

    def allows(self, order: Sequence[int]) -> bool:
        """Whether a form may begin with these items."""
        ranked = [self.ranks[item] for item in order] == sorted(self.ranks)[: len(order)]
        return ranked and all(set(self.needs[item]) <= set(order[:step]) for step, item in enumerate(order))

    def too_early(self, order: Sequence[int]) -> np.ndarray:
        """For each step, whether the form must go on. The last always ends it."""
        return np.arange(len(order)) < min(self.earliest, len(order) - 1)

    def hopeless(self, order: Sequence[int], cut: int) -> np.ndarray:
        """For each step, the highest total from which no answers can reach the cut-off, or else -1."""
        most = self.most[list(order)]
        bounds = np.maximum(cut - 1 - (most.sum() - most.cumsum()), -1)
        return np.where(self.too_early(order), -1, bounds)

    def step_burdens(self, order: Sequence[int]) -> np.ndarray:
        """What each step adds on average, as a share of the whole form's burden."""
        masks = np.zeros((len(order) + 1, len(self.needs)), bool)
        masks[:, list(order)] = np.tri(len(order) + 1, len(order), -1, bool)
        applied = np.average(self.tally.applied[:, list(order)], axis=0, weights=self.weights)
        whole = float(self.burden(np.ones((1, len(self.needs)), bool))[0])
        return np.diff(self.burden(masks)) * applied / (whole or 1.0)


class Chain:
    """The steps of the running total. Each is worked out once, for all orders that share it."""

    def __init__(self, course: Course) -> None:
        self.course = course
        self._steps: dict[tuple[frozenset[int], int], tuple[np.ndarray, np.ndarray]] = {}
        self.prevalence = np.average(course.risks[course.tally.points.sum(axis=1)], weights=course.weights)

    def step(self, before: Sequence[int], item: int) -> tuple[np.ndarray, np.ndarray]:
        """(totals, answers), twice: the total that each of the item's answers leads to, and its chance."""
        from scipy.ndimage import gaussian_filter1d

        if (key := (frozenset(before), item)) not in self._steps:
            points, weights, size = self.course.tally.points, self.course.weights, len(self.course.risks)
            totals = points[:, list(before)].sum(axis=1)
            worth, answer = np.unique(points[:, item], return_inverse=True)
            seen = np.bincount(totals * len(worth) + answer, weights, size * len(worth)).reshape(size, -1)
            width = _BANDWIDTH * moments(totals, weights)[1] * len(totals) ** -0.2
            near = gaussian_filter1d(seen, width, axis=0, mode="constant") * max(
                1, width * np.sqrt(2 * np.pi)
            )
            near += _PRIOR_ROWS * seen.sum(axis=0) / seen.sum()
            after = np.minimum(np.arange(size)[:, None] + worth, size - 1)
            self._steps[key] = after, near / near.sum(axis=1, keepdims=True)
        return self._steps[key]

    def solve(self, order: Sequence[int], cut: int, prices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best rule's worth (prices,), and the totals from which it refers (prices, steps).

        Clearing someone is worth 0, and referring them is worth their risk less the risk at the cut-off.
        """
        risks, burdens = self.course.risks, self.course.step_burdens(order)
        totals = np.arange(len(risks))[:, None]
        refer = (risks[:, None] - np.interp(cut - 0.5, totals[:, 0], risks)) / self.prevalence
        best = np.tile(refer * (totals >= cut), len(prices))
        hopeless = self.course.hopeless(order, cut)
        high = np.full((len(prices), len(order)), cut)
        for step in reversed(range(len(order))):
            after, chance = self.step(order[:step], order[step])
            refer, best = (np.einsum("ta,tar->tr", chance, value[after]) for value in (refer, best))
            best -= prices * burdens[step]
            if step > self.course.earliest:
                clears = totals <= hopeless[step - 1]
                refers = (totals >= cut) | (~clears & (refer >= best))
                high[:, step - 1] = len(risks) - np.cumprod(refers[::-1], axis=0).sum(axis=0)
                best = np.where(refers, refer, np.where(clears, 0, best))
            elif step:
                high[:, step - 1] = len(risks)
        return best[0], high


def learn_order(course: Course, cut: int) -> list[int]:
    """The items in the order in which to put them."""
    chain = Chain(course)
    starts = _telling_first(course), _widest_first(course)
    orders = dict.fromkeys(
        tuple(_improved(chain, start, cut, price)) for start in starts for price in _ORDER_PRICES
    )
    return list(min(orders, key=lambda order: _lightest_rule(chain, order, cut)[0]))


def _improved(chain: Chain, order: list[int], cut: int, price: float) -> list[int]:
    course = chain.course

    def worth(order: list[int]) -> float:
        return float(chain.solve(order, cut, np.array([price]))[0][0])

    for _ in range(_PASSES):
        start, reached = order, worth(order)
        for old, new in _moves(len(order)):
            moved = order.copy()
            moved.insert(new, moved.pop(old))
            if course.allows(moved) and (value := worth(moved)) > reached + 1e-9:
                order, reached = moved, value
        if order == start:
            break
    return order


def _moves(items: int) -> Iterator[tuple[int, int]]:
    places = range(min(items, _IMPROVED))
    return ((old, new) for old, new in product(places, places) if 0 < abs(old - new) <= _REACH)


def _by_merit(course: Course, worth: Callable[[list[int]], float]) -> list[int]:
    """Next comes the item that, with its gates, adds most to the `worth` of those so far for its burden."""
    items, order = range(len(course.needs)), list[int]()

    def with_gates(item: int) -> list[int]:
        brought = sorted(set(course.needs[item]) - set(order), key=lambda gate: len(course.needs[gate]))
        return [*order, *brought, item]

    def merit(longer: list[int]) -> float:
        added = course.step_burdens(longer)[len(order) :].sum()
        return (worth(longer) - worth(order)) / (added + 1e-6)

    while len(order) < len(items):
        order = max(filter(course.allows, (with_gates(i) for i in items if i not in order)), key=merit)
    return order


def _telling_first(course: Course) -> list[int]:
    """By how much of the whole total they explain, which soon shows whom to refer."""
    covariance = np.atleast_2d(np.cov(course.tally.points.T, aweights=course.weights))

    def explained(chosen: list[int]) -> float:
        spread = covariance[np.ix_(chosen, chosen)].sum()
        return covariance[chosen].sum() ** 2 / spread if spread > 1e-12 else 0.0

    return _by_merit(course, explained)


def _widest_first(course: Course) -> list[int]:
    """By the points that people usually forgo on them, which soon shows who cannot reach the cut-off."""
    forgone = course.most - np.average(course.tally.points, axis=0, weights=course.weights)
    return _by_merit(course, lambda chosen: float(forgone[chosen].sum()))


def learn_bounds(course: Course, order: Sequence[int], cut: int) -> tuple[np.ndarray, np.ndarray]:
    """For each step, the highest total that clears and the lowest that refers."""
    return _lightest_rule(Chain(course), order, cut)[1]


def _lightest_rule(
    chain: Chain, order: Sequence[int], cut: int
) -> tuple[float, tuple[np.ndarray, np.ndarray]]:
    """The least burden that is within the tolerance, and its rule."""
    course, low = chain.course, chain.course.hopeless(order, cut)
    tally = course.tally.in_order(order)
    running, may_stop, spent = tally.running, tally.may_stop, np.cumsum(course.step_burdens(order))
    others = course.weights * (1 - course.risks[running[:, -1]])
    cleared = others / others.sum() * (running[:, -1] < cut)
    # This rule changes no verdict: points are never negative, so a total that has reached the cut-off stays.
    certain = np.where(course.too_early(order), len(course.risks), cut)
    least, best = np.inf, certain
    for high in np.unique(np.vstack([certain, chain.solve(order, cut, _PRICES)[1]]), axis=0):
        last, referred = first_stop(running, may_stop, low, high)
        lost = cleared[referred]
        within = lost.sum() + _MARGIN * np.sqrt(lost @ lost) <= TOLERANCE
        if within and (burden := course.weights @ spent[last]) < least:
            least, best = burden, high
    return least, (low, best)
