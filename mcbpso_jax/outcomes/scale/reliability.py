"""Internal consistency from covariance matrices, many at once: alpha, one factor, and omega total."""

import numpy as np

# No item is wholly free of error. R's psych keeps the same margin.
LEAST_UNIQUENESS = 0.005
_MOST_STEPS, _SETTLED = 200, 1e-4
_ROWS_AT_ONCE = 1024


def covariances(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(sets, items, items) of points (rows, items), under each set of weights (rows, sets).

    A pair of items counts the rows that answered both. The first set of weights decides what share those are.
    """
    answered, first, n = ~np.isnan(points), weights[:, 0] / weights[:, 0].sum(), points.shape[1]
    tiny = np.finfo(np.float32).tiny
    centred = np.where(
        answered, points - first @ np.nan_to_num(points) / np.maximum(first @ answered, tiny), 0
    )
    shares = weights / np.maximum(weights.sum(axis=0), tiny)
    if weights.shape[1] == 1:
        products = ((centred.T * first) @ centred)[None]
    else:
        products = np.zeros((weights.shape[1], n, n))
        for start in range(0, len(points), _ROWS_AT_ONCE):
            part, rows = (
                centred[start : start + _ROWS_AT_ONCE].astype(np.float32),
                slice(start, start + _ROWS_AT_ONCE),
            )
            pairs = (part[:, :, None] * part[:, None]).reshape(len(part), -1)
            products += (shares[rows].T.astype(np.float32) @ pairs).reshape(-1, n, n)
    means = shares.T @ centred
    return (products - means[:, :, None] * means[:, None]) / np.maximum((answered.T * first) @ answered, tiny)


def correlations(covariance: np.ndarray) -> np.ndarray:
    """The same matrices with a diagonal of 1. An item that never varies is unrelated to the others."""
    spread = np.sqrt(np.maximum(np.diagonal(covariance, axis1=-2, axis2=-1), 0))
    spread = np.where(spread > 1e-6 * spread.max(axis=-1, keepdims=True), spread, np.inf)
    scaled = covariance / spread[..., :, None] / spread[..., None, :]
    return np.where(np.eye(covariance.shape[-1], dtype=bool), 1.0, np.clip(scaled, -1, 1))


def alpha(covariance: np.ndarray) -> np.ndarray:
    """Cronbach's alpha of the plain sum; NaN for one item."""
    n, whole = covariance.shape[-1], covariance.sum(axis=(-2, -1))
    if n < 2:
        return np.full(whole.shape, np.nan)
    return n / (n - 1) * (1 - np.trace(covariance, axis1=-2, axis2=-1) / np.where(whole > 0, whole, np.nan))


def loadings(correlation: np.ndarray) -> np.ndarray:
    """(sets, items): the one factor with the least squared residuals off the diagonal. Their sum is positive.

    Each step moves every loading half way to its best value given the others, from the first set's leading
    principal component.
    """
    n = correlation.shape[-1]
    values, vectors = np.linalg.eigh(correlation[0])
    found = np.tile(vectors[:, -1] * np.sqrt(values[-1] * 0.5), (len(correlation), 1))
    off_diagonal, most = correlation - np.eye(n), np.sqrt(1 - LEAST_UNIQUENESS)
    for _ in range(_MOST_STEPS):
        others = np.maximum((found**2).sum(axis=1, keepdims=True) - found**2, 1e-9)
        step = (np.clip((off_diagonal @ found[..., None])[..., 0] / others, -most, most) - found) / 2
        found += step
        if np.abs(step[0]).max() < _SETTLED and np.abs(step).mean() < 10 * _SETTLED:
            break
    return np.where(found.sum(axis=1, keepdims=True) < 0, -found, found)


def omega(covariance: np.ndarray) -> np.ndarray:
    """McDonald's omega total of the standardised items under one factor; NaN for fewer than three."""
    if covariance.shape[-1] < 3:
        return np.full(len(covariance), np.nan)
    correlation = correlations(covariance)
    whole = correlation.sum(axis=(1, 2))
    return 1 - (1 - loadings(correlation) ** 2).sum(axis=1) / np.where(whole > 0, whole, np.nan)
