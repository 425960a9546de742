"""Charts of the front: what a longer or dearer form buys."""

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.outcomes.screening.record import ScreeningMember, ScreeningRecord
from mcbpso_jax.report.charts.chart import (
    AMBER,
    INK,
    MUTED,
    Area,
    Chart,
    Line,
    Mark,
    Names,
    Points,
    Ranges,
    axis_around,
    level_line,
    values_of,
)
from mcbpso_jax.report.source import estimate_of, held_out
from mcbpso_jax.report.wording import MEASURES, measure_title, objective_title

_MOST_NAMED = 14
_LEAST_APART = 0.09
_AREAS = ("pauc", "auc")


def place(
    record: ScreeningRecord, member: ScreeningMember, burden: str, measure: str
) -> tuple[float, float | None]:
    """Where a form stands on `performance`."""
    return getattr(member, burden), getattr(estimate_of(record, member) or member.held_out, measure, None)


def performance(
    record: ScreeningRecord, burden: str, measure: str = "pauc", ringed: str = "Recommended"
) -> Chart:
    """A held-out measure against "length" or "cost". The recommended form has a ring, labelled `ringed`."""
    if burden == "cost" and record.front[0].cost is None:
        raise InputError("This figure needs a study with a table of costs.")
    if measure not in MEASURES:
        raise InputError(f"There is no measure {measure!r}. Choose from {', '.join(MEASURES)}.")
    comparisons, estimate = held_out(record.comparisons), held_out(record.estimate)
    points = getattr(comparisons, f"by_{burden}")
    x, y = values_of(points, burden), values_of(points, measure)
    low, high = np.array([point.intervals[measure] for point in points], float).T
    places = np.array([place(record, member, burden, measure) for member in record.front], float)
    burdens = [*x, *places[:, 0]]
    across = axis_around("Cost", burdens) if burden == "cost" else axis_around("Questions", burdens, "whole")

    marks: list[Mark] = [
        Area([*x, *x[::-1]], [*low, *high[::-1]], opacity=0.13)
        if len(points) > 1
        else Ranges(x, low, x_end=x, y_end=high),
        Line(x, y, dots=True, label="Best form within the limit"),
    ]
    added = np.array([member.origin != "search" for member in record.front]) & ~np.isnan(places[:, 1])
    if added.any():
        added_x, added_y = places[added].T
        marks.append(Points(added_x, added_y, AMBER, shape="diamond", label="Forms added later"))
    chosen = [member.id for member in record.front].index(record.recommended)
    ring_x, ring_y = places[[chosen]].T
    marks.append(
        Points(ring_x, ring_y, INK, size=10, shape="ring", label=ringed, live=f"picked {burden} {measure}")
    )
    if (everything := getattr(comparisons.all_items, measure)) is not None:
        marks.append(level_line(across, everything, INK, "dashed", "All items"))
    if measure in _AREAS:
        chance = estimate.chance.pauc if measure == "pauc" else 0.5
        marks.append(level_line(across, chance, MUTED, "dotted", "Chance"))
    heights = [*low, *high, *places[:, 1], *(value for mark in marks for value in mark.y)]
    title = f"{measure_title(measure, record.settings.min_sensitivity)}, held out"
    return Chart(across, axis_around(title, heights, "number" if measure in _AREAS else "percent"), marks)


def front(record: ScreeningRecord, against: str | None = None) -> Chart:
    """The search's own scores of its forms, with the last objective upward."""
    *others, last = record.settings.objectives
    members = [member for member in record.front if member.origin == "search"]
    rows = [
        {"cost": m.cost, "redundancy": m.redundancy, **m.search_scores, "items": m.length} for m in members
    ]
    choices = [
        name for name in dict.fromkeys(["cost", *others, "items", "redundancy"]) if rows[0][name] is not None
    ]
    against = against or choices[0]
    if against not in choices:
        raise InputError(f"The front cannot be drawn against {against!r}. Choose from {', '.join(choices)}.")
    x, y = (np.array([row[name] for row in rows], float) for name in (against, last))
    chosen = [member.id for member in members].index(record.recommended)
    named = _apart(x, y, chosen)
    return Chart(
        axis_around(
            objective_title(against, record.settings), x, "whole" if against == "items" else "number"
        ),
        axis_around(f"{objective_title(last, record.settings)}, optimistic", y, margin=0.14),
        [
            Points(x, y, AMBER, label="Search score, not performance"),
            Points([x[chosen]], [y[chosen]], INK, size=10, shape="ring", label="Recommended"),
            Names(x[named], y[named], MUTED, words=[members[index].id for index in named]),
        ],
    )


def _apart(x: np.ndarray, y: np.ndarray, first: int) -> list[int]:
    """Points far enough from each other to be named."""
    places = np.stack([x / (np.ptp(x) or 1), y / (np.ptp(y) or 1)], axis=1)
    kept = [first]
    for index, point in enumerate(places):
        if len(kept) < _MOST_NAMED and np.abs(places[kept] - point).max(axis=1).min() > _LEAST_APART:
            kept.append(index)
    return kept
