"""How well subsets reproduce totals, in closed form on the device, for each way of scoring a form."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float

from mcbpso_jax.fitness.scoring import Scorer
from mcbpso_jax.hardware.programs import call
from mcbpso_jax.hardware.shaping import first_true

FIT = "scale_fit"
# The share that is added to each item's variance, so that weights exist even for items that are copies.
RIDGE = 1e-3
_TINY = 1e-12


def _product(left: Array, right: Array) -> Array:
    return jnp.matmul(left, right, precision=lax.Precision.HIGHEST)


@dataclass(frozen=True)
class TotalsFit(Scorer):
    """The mean, over the totals, of a total's correlation with the score of a subset's items in it.

    Attributes:
        words: how such a form is scored.
        covariance: (items, items), and 0 between items of different totals.
        cross: each item's covariance with its total, over that total's standard deviation.
        member: (items, totals), 1 where an item counts towards a total. None counts towards two.
        most: the most items in a subset.
    """

    words: ClassVar[str]
    covariance: Any
    cross: Any
    member: Any
    most: int = field(metadata={"static": True})

    @staticmethod
    @abstractmethod
    def weights(covariance: np.ndarray, cross: np.ndarray) -> np.ndarray:
        """On the host, what a form multiplies its items' points by."""

    @abstractmethod
    def squares(self, masks: Bool[Array, "n items"]) -> tuple[Array, Array]:
        """Each total's squared correlation (n, totals), and that of each item's total were it added."""

    def bytes_per_subset(self, width: int | None = None) -> int:
        return 16 * len(self.cross)

    def measure(self, masks: Bool[Array, "n items"], wanted: Bool[Array, " n"]) -> dict[str, Array]:
        return {FIT: _root(self.squares(masks)[0]).mean(1)}

    def __call__(self, masks: np.ndarray) -> dict[str, np.ndarray]:
        """It skips no mask that is unwanted, so these are scored as they come, and not in a larger batch."""
        wide = np.pad(masks, ((0, 0), (0, len(self.cross) - masks.shape[1])))
        return jax.device_get(call(TotalsFit.measure, self, wide, wide.any(1), lean=True))

    def marginal_gains(self, masks: Bool[Array, "n items"]) -> Float[Array, "n items"]:
        """The exact gain from adding each item."""
        now, with_item = map(_root, self.squares(masks))
        return jnp.where(masks, 0, with_item - self.spread(now)) / self.member.shape[1]

    def gathered(self, values: Float[Array, "n items"]) -> Float[Array, "n totals"]:
        return _product(values, self.member)

    def spread(self, values: Float[Array, "n totals"]) -> Float[Array, "n items"]:
        return _product(values, self.member.T)


def _root(squares: Array) -> Array:
    return jnp.sqrt(jnp.clip(squares, 0, 1))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class PlainSum(TotalsFit):
    """A sum's covariance with a total is the sum of its items', and its variance that of their pairs."""

    words = "the plain sum of its items' points"

    @staticmethod
    def weights(covariance: np.ndarray, cross: np.ndarray) -> np.ndarray:
        return np.ones(len(cross))

    def squares(self, masks: Bool[Array, "n items"]) -> tuple[Array, Array]:
        chosen = masks.astype(jnp.float32)
        with_sum = _product(chosen, self.covariance)
        cross, variance = self.gathered(chosen * self.cross), self.gathered(chosen * with_sum)
        grown = self.spread(variance) + 2 * with_sum + jnp.diagonal(self.covariance)
        return (
            cross**2 / jnp.maximum(variance, _TINY),
            (self.spread(cross) + self.cross) ** 2 / jnp.maximum(grown, _TINY),
        )


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Weighted(TotalsFit):
    """Least squares, by taking each of a subset's items out of all the others in turn."""

    words = "a sum of its items' points, each with a least-squares weight"

    @staticmethod
    def weights(covariance: np.ndarray, cross: np.ndarray) -> np.ndarray:
        return np.linalg.solve(covariance + np.diag(RIDGE * np.diag(covariance) + _TINY), cross)

    def bytes_per_subset(self, width: int | None = None) -> int:
        return 4 * (self.most + 4) * len(self.cross)

    def squares(self, masks: Bool[Array, "n items"]) -> tuple[Array, Array]:
        explained, gain = jax.vmap(self._sweep)(masks)
        now = self.gathered(explained)
        return now, self.spread(now) + gain

    def _sweep(self, mask: Bool[Array, " items"]) -> tuple[Array, Array]:
        """The squared correlation that each chosen item adds in its turn, and that any other would."""
        n, covariance = len(mask), jnp.asarray(self.covariance)
        items, floor = first_true(mask, self.most), RIDGE * jnp.diagonal(covariance) + _TINY

        def take_out(turn: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
            basis, cross, variance, explained = state
            item = jnp.minimum(items[turn], n - 1)
            scale = jnp.where(items[turn] < n, lax.rsqrt(jnp.maximum(variance[item], floor[item])), 0)
            row, along = (covariance[item] - _product(basis[:, item], basis)) * scale, cross[item] * scale
            return (
                basis.at[turn].set(row),
                cross - along * row,
                variance - row**2,
                explained.at[item].add(along**2),
            )

        start = (
            jnp.zeros((self.most, n)),
            jnp.asarray(self.cross),
            jnp.diagonal(covariance) + floor,
            jnp.zeros(n),
        )
        _, cross, variance, explained = lax.fori_loop(0, self.most, take_out, start)
        return explained, cross**2 / jnp.maximum(variance, floor)


SCORINGS: dict[str, type[TotalsFit]] = {"sum": PlainSum, "weights": Weighted}
