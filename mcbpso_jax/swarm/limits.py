"""What a subset must satisfy, as arrays that the device can check."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Int
from numpy.typing import ArrayLike

from mcbpso_jax.errors import InputError
from mcbpso_jax.metrics.cost import Prices
from mcbpso_jax.swarm.quotas import Quotas, make_quotas

# Costs are counted in whole units, of which the budget holds this many, so that their sums are exact.
BUDGET_UNITS = 2**29


class Limits(NamedTuple):
    """Limits on subsets. Every field is an array, so a new budget or size compiles nothing.

    Attributes:
        n_items: the number of real items; any further bits are padding.
        required: the items of every subset, with the items that they need.
        allowed: the items that fit within the limits beside the required ones.
        questions: what each item adds to a subset's length.
        max_items: the greatest length.
        follower, gate: pairs in which choosing `follower` also chooses `gate`. Padding is (0, 0).
        cost, group_cost, budget: in units of the budget / `BUDGET_UNITS`. The last group is "none".
        group: each item's index into `group_cost`.
        quotas: sets of items of which a subset must hold some, or None.
    """

    n_items: Int[Array | np.ndarray, ""]
    required: Bool[Array | np.ndarray, " items"]
    allowed: Bool[Array | np.ndarray, " items"]
    questions: Int[Array | np.ndarray, " items"]
    max_items: Int[Array | np.ndarray, ""]
    follower: Int[Array | np.ndarray, " pairs"]
    gate: Int[Array | np.ndarray, " pairs"]
    cost: Int[Array | np.ndarray, " items"]
    group: Int[Array | np.ndarray, " items"]
    group_cost: Int[Array | np.ndarray, " groups"]
    budget: Int[Array | np.ndarray, ""]
    quotas: Quotas | None = None


def make_limits(
    n_items: int,
    *,
    max_items: int | None = None,
    required: Iterable[int] = (),
    needs: Sequence[Iterable[int]] | None = None,
    questions: ArrayLike | None = None,
    prices: Prices | None = None,
    budget: float | None = None,
    quotas: Sequence[tuple[Iterable[int], int]] = (),
) -> Limits:
    """Check a set of limits and put them into arrays.

    Args:
        n_items: the number of bits in a mask.
        max_items: the most `questions` that a subset may hold.
        required: indices of the items that every subset holds.
        needs: for each item, the indices of the items that it brings with it.
        questions: what each item counts towards `max_items`; 1 each by default.
        prices: costs of items and of their groups. They matter only with a `budget`.
        budget: the most that a subset may cost. Costing exactly this is allowed.
        quotas: pairs of item indices and the least of them that a subset holds. No item is in two.

    Raises:
        InputError: if no subset meets the limits.
    """
    if n_items < 1:
        raise InputError("There are no items to choose from.")
    counts = np.ones(n_items, np.int32) if questions is None else np.asarray(questions, np.int32)
    if counts.shape != (n_items,) or (counts < 0).any():
        raise InputError(f"questions must hold a count of 0 or more for each of the {n_items} items.")
    follower, gate = _pairs(needs, n_items)
    held = np.zeros(n_items, bool)
    held[_indices(required, n_items, "required")] = True
    held[gate[held[follower]]] = True
    longest = counts.sum() if max_items is None else min(max_items, counts.sum())
    limits = Limits(
        np.asarray(n_items, np.int32),
        held,
        np.ones(n_items, bool),
        counts,
        np.asarray(longest, np.int32),
        follower,
        gate,
        *_cost_units(prices, budget, n_items),
    )
    length, cost = _totals_with_each(held, limits)
    allowed = (length <= limits.max_items) & (cost <= limits.budget)
    if not allowed.any():
        what = "The required items do not fit" if held.any() else "No item fits"
        short, cheap = length <= limits.max_items, cost <= limits.budget
        binding = [f"max_items = {max_items}"] if cheap.any() or not short.any() else []
        binding += [f"a budget of {budget}"] if short.any() else []
        raise InputError(f"{what} within {' and '.join(binding)}.")
    limits = limits._replace(allowed=allowed)
    wanted = [(_indices(items, n_items, "quotas"), least) for items, least in quotas if least > 0]
    if not wanted:
        return limits
    if (made := make_quotas(wanted, limits)) is None:
        stated = [f"max_items = {max_items}"] * (max_items is not None)
        stated += [f"a budget of {budget}"] * (budget is not None)
        raise InputError(f"No subset meets every quota within {' and '.join(stated) or 'these items'}.")
    return limits._replace(quotas=made)


def _totals_with_each(mask: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """The length and the cost, each (items,), of a closed mask once an item and its needs are added."""
    n = len(mask)
    item = np.concatenate([np.arange(n), limits.follower])
    brought = np.concatenate([np.arange(n), limits.gate])
    item, brought = item[~mask[brought]], brought[~mask[brought]]
    questions, cost, group = (np.asarray(a) for a in (limits.questions, limits.cost, limits.group))
    set_up = np.array(limits.group_cost, np.float64)
    paid = np.unique(group[mask])
    spent = cost[mask].sum(dtype=np.float64) + set_up[paid].sum()
    set_up[paid] = 0
    opener, opened = np.divmod(np.unique(item * len(set_up) + group[brought]), len(set_up))
    return (
        questions[mask].sum() + np.bincount(item, questions[brought], n),
        spent + np.bincount(item, cost[brought], n) + np.bincount(opener, set_up[opened], n),
    )


def pad_limits(limits: Limits, width: int) -> Limits:
    """The same limits on masks of `width` bits, whose extra bits are never set."""
    extra = (0, width - len(limits.allowed))
    return limits._replace(
        required=np.pad(limits.required, extra),
        allowed=np.pad(limits.allowed, extra),
        questions=np.pad(limits.questions, extra),
        cost=np.pad(limits.cost, extra),
        group=np.pad(limits.group, extra, constant_values=len(limits.group_cost) - 1),
        quotas=limits.quotas and limits.quotas.padded(extra[1]),
    )


def _indices(items: Iterable[int], n_items: int, name: str) -> list[int]:
    indices = [int(item) for item in items]
    for index in indices:
        if not 0 <= index < n_items:
            raise InputError(f"{name} holds the index {index}, but there are {n_items} items.")
    return indices


def _pairs(needs: Sequence[Iterable[int]] | None, n_items: int) -> tuple[np.ndarray, np.ndarray]:
    """Every (item, item that it needs directly or through others)."""
    if needs is not None and len(needs) != n_items:
        raise InputError(f"needs has {len(needs)} entries for {n_items} items.")
    direct = [] if needs is None else [set(_indices(gates, n_items, "needs")) for gates in needs]
    pairs = []
    for item, gates in enumerate(direct):
        reached: set[int] = set()
        while gates:
            reached |= gates
            gates = set().union(*(direct[gate] for gate in gates)) - reached
        pairs += [(item, gate) for gate in sorted(reached - {item})]
    follower, gate = np.array(pairs, np.int32).reshape(-1, 2).T
    return follower, gate


def _cost_units(
    prices: Prices | None, budget: float | None, n_items: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Item costs, groups, group costs and the budget in whole units.

    Costs are rounded down, and the budget is raised by the precision that the prices came in. So a subset
    that costs exactly the budget always fits, and one that fits is over it by rounding at most.
    """
    if budget is None or budget == np.inf:
        zeros = np.zeros(n_items, np.int32)
        return zeros, zeros, np.zeros(1, np.int32), np.zeros((), np.int32)
    if prices is None:
        raise InputError("A budget needs the items' costs.")
    if not budget >= 0:
        raise InputError(f"The budget must be 0 or more, not {budget}.")
    item, group, set_up = (np.asarray(a) for a in (prices.item, prices.group, prices.group_cost))
    if item.shape != (n_items,) or not ((item >= 0).all() and (set_up >= 0).all()):
        raise InputError(f"prices must hold a cost of 0 or more for each of the {n_items} items.")

    def units(cost: np.ndarray) -> np.ndarray:
        share = cost.astype(np.float64) / float(budget) if budget else 2.0 * (cost > 0)
        return (np.minimum(share, 2.0) * BUDGET_UNITS).astype(np.int32)

    single = any(np.asarray(given).dtype == np.float32 for given in (item, set_up, budget))
    slack = BUDGET_UNITS * np.finfo(np.float32).eps if single else 0
    return (
        units(item),
        np.where(group < 0, len(set_up), group).astype(np.int32),
        units(np.pad(set_up, (0, 1))),
        np.asarray(BUDGET_UNITS + int(slack), np.int32),
    )
