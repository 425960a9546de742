"""Charts of the search and of single items."""

from collections.abc import Sequence

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.outcomes.screening.record import ScreeningRecord
from mcbpso_jax.report.charts.chart import (
    AMBER,
    INK,
    MUTED,
    PALE,
    TEAL,
    Axis,
    Bars,
    Chart,
    Line,
    Names,
    Rows,
    axis_around,
    values_of,
)
from mcbpso_jax.report.source import held_out
from mcbpso_jax.report.wording import objective_title, series


def stability(record: ScreeningRecord, most: int) -> Chart:
    """In how many outer folds each item was recommended."""
    items, folds = held_out(record.stability)[:most], len(record.folds)
    return Chart(
        Axis(f"Outer folds, of {folds}, that chose the item", 0, folds, "whole"),
        Rows([record.data.labels.get(item.item, item.item) for item in items]),
        _bars(values_of(items, "folds"), [item.on_form for item in items]),
    )


def progress(record: ScreeningRecord, objective: str | None = None) -> Chart:
    """The best search score so far, and how many subsets the search held."""
    history, objective = record.history, objective or record.ranking
    if objective not in history[0].best:
        raise InputError(f"The search did not follow {objective!r}, only {series(history[0].best)}.")
    best = np.array([step.best[objective] for step in history], float)
    scored, sizes = values_of(history, "evaluations"), values_of(history, "front_size")
    steps = np.repeat(scored, 2)[1:], np.repeat(best, 2)[:-1]
    return Chart(
        Axis("Distinct subsets scored", 0, 1.04 * scored.max(), "whole"),
        axis_around(f"{objective_title(objective, record.settings)}, optimistic", best),
        [Line(*steps, AMBER, dots=len(history) == 1, label="Best score")],
        right=(
            Axis("Subsets held", 0, 1.5 * sizes.max(), "whole"),
            Line(scored, sizes, MUTED, width=1, label="Subsets held"),
        ),
    )


def item_scores(record: ScreeningRecord, chosen: Sequence[str], most: int) -> Chart:
    """The items that tell most about the outcome on their own."""
    if record.item_scores is None:
        raise InputError("Item scores come from the multiswarm method only.")
    items = sorted(record.item_scores, key=lambda item: -item.score)[:most]
    lengths = values_of(items, "symmetric_uncertainty")
    scores = Names(
        lengths, range(len(items)), INK, words=[f"{item.score:.2f}" for item in items], beside=True
    )
    return Chart(
        Axis("Symmetric uncertainty with the outcome (bar) and item score", 0, 1.1 * lengths.max() or 1),
        Rows([record.data.labels.get(item.item, item.item) for item in items]),
        [*_bars(lengths, [item.item in chosen for item in items]), scores],
    )


def _bars(lengths: np.ndarray, on_form: Sequence[bool]) -> list[Bars]:
    """The bars of the items on the form, and those of the others."""
    on = np.array(on_form, bool)
    kinds = ((on, TEAL, "On the form"), (~on, PALE, "Not on it"))
    return [
        Bars(lengths[rows], np.flatnonzero(rows), colour, label=label)
        for rows, colour, label in kinds
        if rows.any()
    ]
