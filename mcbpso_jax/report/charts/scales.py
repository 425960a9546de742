"""Charts of a scale study: what a longer or dearer form buys, and how each subscale fares."""

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.methods.front import non_dominated
from mcbpso_jax.outcomes.scale.record import Evidence, ScaleRecord
from mcbpso_jax.report.charts.chart import (
    AMBER,
    INK,
    MUTED,
    Area,
    Chart,
    Line,
    Mark,
    Points,
    Ranges,
    Rows,
    axis_around,
    level_line,
    values_of,
)
from mcbpso_jax.report.source import held_out


def performance(record: ScaleRecord, burden: str, measure: str = "correlation") -> Chart:
    """The held-out correlation against "length" or "cost", of the forms that are the best within a limit."""
    if measure != "correlation":
        raise InputError(f"A scale's forms are drawn by their correlation, not by {measure!r}.")
    if burden == "cost" and record.front[0].cost is None:
        raise InputError("This figure needs a study with a table of costs.")
    front, evidence = record.front, [held_out(member.held_out) for member in record.front]
    x, y = values_of(front, burden), values_of(evidence, "correlation")
    low, high = np.array([own.intervals["correlation"] for own in evidence], float).T
    added = np.array([member.origin != "search" for member in front])
    scores = np.array([member.search_scores[record.ranking] for member in front], float)
    best = non_dominated(np.stack([x, np.where(added, np.nan, -scores)], axis=1))
    across = axis_around("Cost", x) if burden == "cost" else axis_around("Questions", x, "whole")
    several = sum(total.reproduced for total in record.data.totals) > 1

    marks: list[Mark] = [
        Area([*x[best], *x[best][::-1]], [*low[best], *high[best][::-1]], opacity=0.13)
        if len(best) > 1
        else Ranges(x[best], low[best], x_end=x[best], y_end=high[best]),
        Line(x[best], y[best], dots=True, label="Mean of the subscales" if several else "Best form"),
    ]
    if several:
        marks.append(
            Line(x[best], values_of(evidence, "lowest")[best], MUTED, width=1, label="Weakest subscale")
        )
    if added.any():
        marks.append(Points(x[added], y[added], AMBER, shape="diamond", label="Forms added later"))
    chosen = [[member.id for member in front].index(record.recommended)]
    marks.append(Points(x[chosen], y[chosen], INK, size=10, shape="ring", label="Recommended"))
    marks.append(level_line(across, record.settings.min_correlation, INK, "dashed", "Asked for"))
    return Chart(
        across, axis_around("Correlation, held out", [value for mark in marks for value in mark.y]), marks
    )


def totals(evidence: Evidence) -> Chart:
    """Each total's correlation with its interval, and the same without the error of the shared items."""
    rows, y = evidence.totals, np.arange(len(evidence.totals))
    low, high = np.array([total.intervals["correlation"] for total in rows], float).T
    corrected = values_of(rows, "corrected")
    marks: list[Mark] = [
        Ranges(low, y, x_end=high, y_end=y),
        Points(values_of(rows, "correlation"), y, label="As scored"),
    ]
    if not np.isnan(corrected).all():
        marks.append(Points(corrected, y, AMBER, shape="diamond", label="Corrected for shared items"))
    across = axis_around("Correlation with the full total, held out", [*low, *high, *corrected])
    return Chart(across, Rows([total.name for total in rows]), marks)
