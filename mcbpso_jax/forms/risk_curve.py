"""Risks that need not rise at one rate: a logistic curve whose slope changes at a few scores.

A sum of points goes on rising where the risk levels off, so one slope overstates the risk of high totals.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mcbpso_jax.forms.calibration import Calibration, fit_calibration, moments

_KNOTS = (0.25, 0.5, 0.75, 0.9)
# The prior standard deviation of a change of slope, as a share of the straight line's slope.
_BEND = 0.3
_LEAST_SHARE = 0.05
# Beyond the scores that this many people reach, nothing shows that the risk goes on rising.
_FEWEST = 10


@dataclass(frozen=True)
class RiskCurve(Calibration):
    """risk = sigmoid(intercept + slope × x + Σ change × max(x − knot, 0)), over `bends` of (knot, change)."""

    bends: tuple[tuple[float, float], ...]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        bent = sum(change * np.maximum(x - knot, 0) for knot, change in self.bends)
        return expit(self.intercept + self.slope * x + bent)

    def unstandardised(self, centre: float, spread: float) -> "RiskCurve":
        line = super().unstandardised(centre, spread)
        bends = tuple((centre + spread * knot, change / spread) for knot, change in self.bends)
        return RiskCurve(line.intercept, line.slope, bends)


def fit_risk_curve(x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> RiskCurve:
    """The rising curve that fits the outcomes best. With few cases it stays near the straight line.

    The weights count people: they are not rescaled.
    """
    from scipy.optimize import minimize

    weights = np.ones(len(y)) if weights is None else weights
    centre, spread = moments(x, weights)
    z = (x - centre) / spread
    line = fit_calibration(z, y, weights)
    knots = np.unique(np.quantile(z, _KNOTS, weights=weights, method="inverted_cdf"))
    # One column for the intercept, and one for the way that each score goes along each stretch.
    stretches = np.clip(z[:, None], [-np.inf, *knots], [*knots, np.inf]) - [0, *knots]
    design = np.column_stack([np.ones(len(z)), stretches])
    changes = np.diff(np.eye(design.shape[1])[1:], axis=0) / (_BEND * line.slope)
    # The line's own slope is finite even where the scores separate the outcomes.
    start = np.array([line.intercept, *[line.slope] * (len(knots) + 1)])

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        logits, bent, moved = design @ beta, changes @ beta, (beta - start) / max(line.slope, 1)
        value = weights @ (np.logaddexp(0, logits) - y * logits) + (bent @ bent + moved @ moved) / 2
        return value, (weights * (expit(logits) - y)) @ design + bent @ changes + moved / max(line.slope, 1)

    bounds = [(None, None), *[(_LEAST_SHARE * line.slope, None)] * (len(knots) + 1)]
    intercept, *slopes = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x.tolist()
    highest = np.quantile(z, max(1 - _FEWEST / weights.sum(), 0), weights=weights, method="inverted_cdf")
    if highest > knots[-1]:
        knots, slopes = np.append(knots, highest), [*slopes, _LEAST_SHARE * line.slope]
    bends = tuple(zip(knots.tolist(), np.diff(slopes).tolist(), strict=True))
    return RiskCurve(intercept, slopes[0], bends).unstandardised(centre, spread)
