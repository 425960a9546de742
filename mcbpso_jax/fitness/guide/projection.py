"""The guided method's evaluator: how well a subset's additive model reproduces the guide."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.chunks import ItemColumns, padded
from mcbpso_jax.fitness.guide.kernels import Expected, GuideFit, calibrating_line
from mcbpso_jax.fitness.guide.least_squares import LeastSquares
from mcbpso_jax.fitness.guide.likelihood import (
    effective_weights,
    log_loss,
    one_thread,
    ramps_of,
    spread,
    support,
)
from mcbpso_jax.fitness.guide.model import Guide, fit_guides
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.fitness.scoring import Evaluator
from mcbpso_jax.learners.models.additive import AdditiveModel

MEASURES = ("guide_fit", "pauc", "auc", "two_way_pauc", "error")
NEUTRAL_RESPONDENTS = 15.0
STRAIGHT_RESPONDENTS = 15.0
# Few widths, since a compilation costs more than the padding does.
WIDTHS = (32, 128)
# Between these, columns are padded to a power of two, so that draws from one table have one shape.
LEAST_COLUMNS, COARSE_COLUMNS = 128, 512
EXPECTED_ROWS = 2048
STAND_INS = 3
OVERLAP = 0.4


# With this many cases a form goes half way to the outcomes. With a tenth as many it goes 1% of the way.
PLENTY_OF_CASES = 600.0


class Projection(Evaluator):
    """Fits the guide, a reference model of all items, then judges subsets by how well they reproduce it.

    A subset's fit is that of a ridge regression of the guide's logits on its columns.
    An answer given by m respondents keeps m / (m + `NEUTRAL_RESPONDENTS`) of its least-squares weight.
    A ramp with m beyond it keeps about m / (m + `STRAIGHT_RESPONDENTS`), so few rows give nearly a line.

    Args:
        problem: the rows.
        seed: of the guide.
        measures: "guide_fit" is always given. The others are expected under the guide, not observed.
        pad_to: a problem at least as large. Projections padded to the same one share their compiled programs.
        guide: the problem's guide, if it is fitted already.
    """

    @one_thread()
    def __init__(
        self,
        problem: Problem,
        *,
        measures: Sequence[str] = ("guide_fit",),
        seed: int = 0,
        pad_to: Problem | None = None,
        guide: Guide | None = None,
    ) -> None:
        for name in measures:
            if name not in MEASURES:
                raise InputError(f"The guided method has no measure {name!r}. It has {', '.join(MEASURES)}.")
        self.problem, self._seed = problem, seed
        self._room = np.maximum(problem.X.shape, (pad_to or problem).X.shape).tolist()
        self._measures = tuple(name for name in measures if name != "guide_fit")
        self.guide = guide or fit_guides([problem], [seed], self._room[0])[0]
        logits, self._weights = self.guide.score(problem.X), effective_weights(problem)
        self._risks = expit(logits)
        self.squares = LeastSquares(problem, logits, self._weights, _penalty(problem, self._weights))

    @one_thread()
    def scorer(self, most_columns: int) -> GuideFit:
        """The scorer of subsets with at most this many columns."""
        problem, squares = self.problem, self.squares
        whiten = squares.whitening()
        rows, columns = padded(self._room[0]), _room_for(self._room[1])
        item = np.full(columns, -1, np.int32)
        item[: len(problem.column_item)] = problem.column_item
        return GuideFit(
            gram=None if squares.gram is None else _pad(whiten @ (whiten @ squares.gram).T, columns, columns),
            rows=_pad(whiten @ squares.columns, columns, rows) if squares.gram is None else None,
            cross=_pad(whiten @ squares.cross, columns),
            columns=ItemColumns(item).holding(most_columns, WIDTHS),
            expected=self._expected(whiten, columns, min(rows, EXPECTED_ROWS)) if self._measures else None,
            measures=self._measures,
        )

    @one_thread()
    def fit(self, mask: np.ndarray) -> AdditiveModel:
        """The subset's additive model: its least-squares fit, calibrated and then corrected."""
        columns, squares, weights = self.problem.columns(mask), self.squares, self._weights
        coef, intercept, _ = squares.solve(columns)
        X = self.problem.X.take(columns, axis=1).astype(np.float64)
        scores = intercept + X @ coef
        slope, shift = calibrating_line(scores, weights * self._risks, weights * (1 - self._risks))
        model = AdditiveModel(slope * coef, float(shift + slope * intercept))
        penalty = squares.penalty[columns] * squares.scale[columns] ** 2
        return toward_outcomes(model, X, self.problem.y, weights, penalty)

    @one_thread()
    def hint(self, masks: np.ndarray) -> np.ndarray:
        """The marginal gain in "guide_fit" of each item for each mask, (subsets, items); 0 for its own."""
        return self.squares.marginal_gains(np.asarray(masks, bool))

    def stand_ins(self, mask: np.ndarray) -> dict[int, list[tuple[int, float]]]:
        """For each item of the form, the best other items to swap in and the share of its fit they keep.

        A stand-in must overlap with the item, and not just be the next best addition: dropping the item
        must raise its gain by at least `OVERLAP` of what is lost.
        """
        mask = np.asarray(mask, bool)
        items = np.flatnonzero(mask)
        beside, *instead = self.hint(np.vstack([mask, mask & (np.arange(len(mask)) != items[:, None])]))
        whole = self.squares.solve(self.problem.columns(mask))[2]
        found = {}
        for item, gains in zip(items.tolist(), instead, strict=True):
            loss = gains[item]
            others = np.flatnonzero(~mask & (gains - beside >= OVERLAP * loss) & (loss > 0))
            best = others[np.argsort(-gains[others], kind="stable")[:STAND_INS]]
            found[item] = [(int(other), float(1 + (gains[other] - loss) / whole)) for other in best]
        return found

    def _expected(self, whiten: Any, n_columns: int, n_rows: int) -> Expected:
        problem, squares = self.problem, self.squares
        rows = np.random.default_rng(self._seed).permutation(len(problem.y))[:EXPECTED_ROWS]
        risk, weights = self._risks[rows], self._weights[rows]
        columns = (problem.X[rows] - squares.centre) * (squares.target_scale / squares.scale)
        return Expected(
            columns=_pad(whiten @ columns.T, n_columns, n_rows),
            intercept=np.float32(squares.target_mean),
            case=_pad(weights * risk, n_rows),
            control=_pad(weights * (1 - risk), n_rows),
            min_sensitivity=np.float32(problem.min_sensitivity),
            min_specificity=np.float32(problem.min_specificity),
        )


def _penalty(problem: Problem, weights: np.ndarray) -> np.ndarray:
    """Each column's ridge penalty, once it is scaled to a variance of 1."""
    penalty, ramps = NEUTRAL_RESPONDENTS / np.maximum(support(problem.X, weights), 1e-3), ramps_of(problem)
    # A ramp rises by 2.
    penalty[ramps] = STRAIGHT_RESPONDENTS / (weights.sum() * (spread(problem.X[:, ramps], weights) / 2) ** 2)
    return penalty


def _room_for(columns: int) -> int:
    return (
        padded(columns) if columns > COARSE_COLUMNS else max(2 ** (columns - 1).bit_length(), LEAST_COLUMNS)
    )


def _pad(values: np.ndarray, *shape: int) -> np.ndarray:
    """The values in float32, with zeros up to a shape."""
    out = np.zeros(shape, np.float32)
    out[tuple(map(slice, values.shape))] = values
    return out


def toward_outcomes(
    model: AdditiveModel, X: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: np.ndarray
) -> AdditiveModel:
    """The model after part of one Newton step of ridge logistic regression, unless that fits the rows worse.

    The guide shrinks every effect. With a few dozen cases that is all gain. With hundreds it leaves risks too
    high where an answer nearly rules a case out, and the outcomes are by then enough to say so.

    Args:
        weights: (rows,) how many independent rows each counts for.
        penalty: (columns,) the ridge, for a unit of information.
    """
    cases = min(weights @ y, weights @ ~y)
    share, logits = cases**2 / (cases**2 + PLENTY_OF_CASES**2), model.intercept + X @ model.coef
    risk = expit(logits)
    residual, curvature = weights * (y - risk), weights * risk * (1 - risk) + 1e-12
    centre = curvature @ X / curvature.sum()
    scaled = X - centre
    scaled *= np.sqrt(curvature)[:, None]
    hessian = scaled.T @ scaled + np.diag(curvature.sum() * penalty)
    step = share * np.linalg.solve(hessian, residual @ X - residual.sum() * centre)
    rise = share * residual.sum() / curvature.sum() - centre @ step
    if log_loss(y, logits + X @ step + rise, weights) > log_loss(y, logits, weights):
        return model
    return AdditiveModel(model.coef + step, float(model.intercept + rise))
