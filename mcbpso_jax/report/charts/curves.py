"""Charts of one form on held-out rows."""

from collections.abc import Mapping

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.evaluation.evidence import Assessment, WithIntervals
from mcbpso_jax.outcomes.screening.words import MEASURES, measure_title
from mcbpso_jax.report.charts.chart import (
    AMBER,
    INK,
    MUTED,
    TEAL,
    Area,
    Axis,
    Chart,
    Dots,
    Mark,
    Polyline,
    Ranges,
    Rows,
    level_line,
    values_of,
)

_SUBGROUP_MEASURES = ("sensitivity", "specificity", "referred")


def roc(estimate: Assessment, floor: float) -> Chart:
    """The ROC curve, with the band of sensitivities from `floor` up shaded."""
    sensitivity = np.array(estimate.roc.sensitivity)
    alarms = 1 - np.array(estimate.roc.specificity)
    inside = int(np.searchsorted(sensitivity, floor))
    entry = np.interp(floor, sensitivity[inside - 1 : inside + 1], alarms[inside - 1 : inside + 1])
    area = [entry, *alarms[inside:], 1, 1], [floor, *sensitivity[inside:], 1, floor]
    point = [1 - estimate.specificity], [estimate.sensitivity]
    return Chart(
        Axis("Non-cases referred (1 − specificity)", 0, 1, "percent"),
        Axis("Cases found (sensitivity)", 0, 1, "percent"),
        [
            Area(*area, opacity=0.25, label=f"{measure_title('pauc', floor)}: {estimate.pauc:.3f}"),
            Area([0, 1, 1, 0], [floor, floor, 1, 1], opacity=0.07),
            Polyline([0, 1], [0, 1], MUTED, width=1, style="dotted", label="Chance"),
            Polyline(alarms, sensitivity),
            Dots(*point, AMBER, size=7, label="At the cut-off", live="cutOff"),
        ],
    )


def calibration(estimate: Assessment) -> Chart:
    """The share of cases against the predicted risk."""
    bins = estimate.calibration.bins
    risk, observed = values_of(bins, "risk"), values_of(bins, "observed")
    low, high = np.array([point.interval for point in bins], float).T
    top = min(1.02, 1.08 * float(np.nanmax([*risk, *high])))
    return Chart(
        Axis("Predicted risk", 0, top, "percent"),
        Axis("Share who are cases", 0, top, "percent"),
        [
            Polyline([0, top], [0, top], MUTED, width=1, style="dotted", label="Perfect calibration"),
            Ranges(risk, low, x_end=risk, y_end=high),
            Dots(risk, observed, label="Groups of held-out people"),
        ],
    )


def decision_curve(estimate: Assessment) -> Chart:
    """Net benefit against the risk at which a referral is worth making."""
    curve, most = estimate.decision_curve, 100 * estimate.prevalence
    by_risk, by_cut_off, everyone = 100 * np.array([curve.by_risk, curve.by_cut_off, curve.everyone], float)
    x = Axis("Risk at which referral is worthwhile", 0, curve.thresholds[-1], "percent")
    return Chart(
        x,
        Axis("Net benefit, cases per 100 people", -0.12 * most, 1.1 * most),
        [
            Polyline(curve.thresholds, by_risk, label="Refer by the form's risk"),
            Polyline(
                curve.thresholds, by_cut_off, AMBER, width=1.4, label="Refer by its cut-off", live="benefit"
            ),
            Polyline(curve.thresholds, everyone, INK, width=1, style="dashed", label="Refer everyone"),
            level_line(x, 0, MUTED, "dotted", "Refer nobody"),
        ],
    )


def subgroups(
    estimate: Assessment, labels: Mapping[str, str], floor: float, measure: str = "sensitivity"
) -> Chart:
    """One measure overall and in each subgroup, under a heading for each column."""
    if not estimate.subgroups:
        raise InputError("This figure needs a study with subgroups.")
    if measure not in _SUBGROUP_MEASURES:
        raise InputError(f"Subgroups have no {measure!r}. Choose from {', '.join(_SUBGROUP_MEASURES)}.")
    rows, y = subgroup_rows(estimate, labels)
    groups: list[WithIntervals] = [estimate, *estimate.subgroups]
    values = values_of(groups, measure)
    low, high = np.array([group.intervals[measure] for group in groups], float).T
    marks: list[Mark] = [Ranges(low, y, x_end=high, y_end=y, live="groupRanges")]
    marks.append(Dots(values, y, TEAL, size=5.5, live="groups"))
    if measure == "sensitivity":
        below = np.array([False, *(group.misses_floor for group in estimate.subgroups)])
        upright = [floor, floor], [rows.low, rows.high]
        marks += [
            Polyline(*upright, INK, width=1, style="dashed", label="Asked for", live="floor"),
            Dots(values[below], y[below], AMBER, size=7, label="Clearly below it", live="groupsBelow"),
        ]
    return Chart(Axis(f"{MEASURES[measure].title}, held out", 0, 1, "percent"), rows, marks)


def subgroup_rows(estimate: Assessment, labels: Mapping[str, str]) -> tuple[Rows, np.ndarray]:
    """The names down the side of `subgroups`, and the row of everyone and of each subgroup."""
    names, headings, places, column = ["Everyone"], [], [0], None
    for group in estimate.subgroups:
        if group.column != column:
            column = group.column
            headings.append(len(names))
            names.append(labels.get(column, column))
        places.append(len(names))
        names.append(group.level)
    return Rows(names, headings), np.array(places)
