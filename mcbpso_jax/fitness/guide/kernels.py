"""The fit of subsets to the guide, and each item's marginal gain, on the device.

Each item's columns come whitened: turned so that their own block of G + P is the identity. That changes no
subset's fit, and lets an item's gain be read off column by column.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Bool, Float, Int

from mcbpso_jax.fitness.chunks import ItemColumns, at_common_width, at_narrowest, map_subsets
from mcbpso_jax.fitness.scoring import Scorer
from mcbpso_jax.learners.linear import dot
from mcbpso_jax.metrics import auc, partial_auc, two_way_pauc

# Gains are summed in whole units of this size: a GPU's sum of floats by index varies from run to run.
GAIN_UNIT = 2.0**-24
# The least share of a column that a subset is taken to leave unexplained.
LEAST_LEFT = 1e-5


# Calibration takes this many Newton steps, each at most this long in logits or logits per standard deviation.
STEPS, LONGEST_STEP = 12, 2.0
# A form that predicts nothing still orders people as it did.
LEAST_SLOPE = 1e-3
_TINY = 1e-6


class Expected(NamedTuple):
    """Rows that each count as a case with the guide's risk p, and as a non-case with 1 - p.

    `columns` times the projection's solution, plus `intercept`, is a row's uncalibrated score.
    """

    columns: Any
    intercept: Any
    case: Any
    control: Any
    min_sensitivity: Any
    min_specificity: Any


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class GuideFit(Scorer):
    """The guided method's `Scorer`: the fit b' (G + P)^-1 b of a subset's columns.

    Attributes:
        gram: (columns, columns), or None on a table too wide for it.
        rows: (columns, rows), whose products give G where there is no `gram`.
        cross: b, (columns,).
        measures: those that are wanted beside the fit, and are taken on `expected`.
    """

    gram: Any
    rows: Any
    cross: Any
    columns: ItemColumns
    expected: Expected | None
    measures: tuple[str, ...] = field(metadata={"static": True})

    def bytes_per_subset(self, width: int | None = None) -> int:
        width, rows = width or self.columns.widths[-1], 0 if self.rows is None else self.rows.shape[1]
        rows += 0 if self.expected is None else len(self.expected.case)
        return 4 * (3 * width**2 + rows * (width + 24) + len(self.cross))

    def measure(self, masks: Bool[Array, "n items"], wanted: Bool[Array, " n"]) -> dict[str, Array]:
        return map_subsets(self._measure_one, self.columns, masks, wanted, self.bytes_per_subset)

    def marginal_gains(self, masks: Bool[Array, "bases items"]) -> Float[Array, "bases items"]:
        """The gain in fit from adding each item to each mask; 0 for one that it has.

        An item's gain is the sum of those of its whitened columns, which is exact for an item of one column.
        """

        def gains(width: int, mask: Array) -> Array:
            chosen, live = self.columns.gather(mask, width)
            products = self.gram[chosen] if self.rows is None else dot(self.rows[chosen], self.rows.T)
            root, half = self._factor(products[:, chosen], chosen, live)
            overlap = solve_triangular(root, jnp.where(live[:, None], products, 0), lower=True)
            left = self.cross - jnp.sum(half[:, None] * overlap, axis=0)
            return left**2 / jnp.maximum(1 - jnp.sum(overlap**2, axis=0), LEAST_LEFT)

        by_column = at_common_width(self.columns, masks, lambda w, m: jax.vmap(partial(gains, w))(m))
        units = (jnp.where(by_column < 2, by_column, 0) / GAIN_UNIT).astype(jnp.int32)
        # Padding belongs to item -1, and gains nothing.
        by_item = jnp.zeros(masks.shape, jnp.int32).at[:, self.columns.item].add(units)
        return jnp.where(masks, 0, by_item * GAIN_UNIT)

    def _factor(self, products: Array, chosen: Int[Array, " width"], live: Array) -> tuple[Array, Array]:
        """L with L L' = G + P, and L^-1 b. Columns that are not live get the identity and zero."""
        item = self.columns.item[chosen]
        between_items = live[:, None] & live & (item[:, None] != item)
        root = jnp.linalg.cholesky(
            jnp.where(between_items, products, jnp.eye(len(live))), symmetrize_input=False
        )
        return root, solve_triangular(root, jnp.where(live, self.cross[chosen], 0), lower=True)

    def _measure_one(self, widths: tuple[int, ...], chosen: Array, live: Array) -> dict[str, Array]:
        fit, logits = at_narrowest(widths, live.sum(), self._project, chosen, live)
        # A failed factorisation gives NaN, which must lose every comparison.
        found = {"guide_fit": jnp.minimum(jnp.nan_to_num(fit), 1)}
        if self.expected is not None:
            found |= {name: expected_measure(name, logits, self.expected) for name in self.measures}
        return found

    def _project(self, width: int, chosen: Array, live: Array) -> tuple[Array, Array | None]:
        """The fit, and the form's logits for the expected rows if there are any."""
        chosen, live = chosen[:width], live[:width]
        if self.rows is None:
            products = self.gram[chosen[:, None], chosen]
        else:
            products = dot(self.rows[chosen], self.rows[chosen].T)
        root, half = self._factor(products, chosen, live)
        if self.expected is None:
            return jnp.sum(half**2), None
        solution = jnp.nan_to_num(solve_triangular(root, half, lower=True, trans="T"))
        logits = self.expected.intercept + jnp.sum(solution[:, None] * self.expected.columns[chosen], axis=0)
        return jnp.sum(half**2), logits


def expected_measure(name: str, logits: Float[Array, " rows"], rows: Expected) -> Float[Array, ""]:
    """A measure of these scores if outcomes were drawn from the guide's risks."""
    weights = jnp.concatenate([rows.case, rows.control])
    if name == "error":
        slope, intercept = calibrating_line(logits, rows.case, rows.control)
        return jnp.where(intercept + slope * logits > 0, rows.control, rows.case).sum() / weights.sum()
    y, score = jnp.arange(len(weights)) < len(logits), jnp.tile(logits, 2)
    if name == "auc":
        return auc(y, score, weights)
    if name == "pauc":
        return partial_auc(y, score, rows.min_sensitivity, weights)
    return two_way_pauc(y, score, rows.min_sensitivity, rows.min_specificity, weights)


def calibrating_line(scores: Any, case: Any, control: Any) -> tuple[Any, Any]:
    """The slope and intercept that give the scores the least log loss. The arrays are NumPy's or JAX's.

    Least squares gives the mean of the guide's logits among people who answer alike. Their mean risk is
    another thing, most of all where the form lacks an item that settles the matter. A straight line mends
    that, and changes no ranking.

    Args:
        case, control: how much each row counts as the one and as the other.
    """
    xp, total = scores.__array_namespace__(), (case + control).sum()
    case, weights = case / total, (case + control) / total
    centre = (weights * scores).sum()
    spread = xp.maximum(xp.sqrt((weights * (scores - centre) ** 2).sum()), 1e-4)
    z = (scores - centre) / spread
    level, slope = xp.log(case.sum() / (control.sum() / total)), 0.0
    for _ in range(STEPS):
        risk = 0.5 + 0.5 * xp.tanh((level + slope * z) / 2)
        residual, curvature = case - weights * risk, weights * risk * (1 - risk)
        mass = curvature.sum() + _TINY
        middle = (curvature * z).sum() / mass
        turn = (residual * (z - middle)).sum() / ((curvature * (z - middle) ** 2).sum() + _TINY)
        rise = residual.sum() / mass - middle * turn
        length = xp.maximum(xp.maximum(abs(turn), abs(rise)) / LONGEST_STEP, 1)
        level, slope = level + rise / length, xp.maximum(slope + turn / length, LEAST_SLOPE)
    return slope / spread, level - slope * centre / spread
