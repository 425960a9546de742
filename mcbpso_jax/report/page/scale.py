"""What a scale study adds to the page: how each subscale fares."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mcbpso_jax.outcomes.scale.record import Evidence, ScaleRecord
from mcbpso_jax.report.charts.chart import (
    AMBER,
    INK,
    MUTED,
    Axis,
    Chart,
    Dots,
    Mark,
    Polyline,
    Ranges,
    Rows,
    axis_around,
    level_line,
    values_of,
)
from mcbpso_jax.report.page.base import Page


class ScalePage(Page):
    shows = ScaleRecord

    def answer_figures(self) -> dict[str, tuple[Chart, str, str]]:
        found = self.record.estimate
        caption = (
            "Lines are 95% intervals. The corrected figure is what a short form given apart from the full "
            "scale would reach."
        )
        return {"totals": (_totals(found), "Each total", caption)} if found and len(found.totals) > 1 else {}

    def yardsticks(self, across: Axis, measure: str, x: np.ndarray, best: Sequence[Any]) -> list[Mark]:
        asked = level_line(across, self.record.settings.min_correlation, INK, "dashed", "Asked for")
        if not self.words.several or measure == "lowest":
            return [asked]
        return [Polyline(x, values_of(best, "lowest"), MUTED, width=1, label="Weakest subscale"), asked]


def _totals(evidence: Evidence) -> Chart:
    """Each total's correlation with its interval, and the same without the error of the shared items."""
    rows, y = evidence.totals, np.arange(len(evidence.totals))
    low, high = np.array([total.intervals["correlation"] for total in rows], float).T
    corrected = values_of(rows, "corrected")
    marks: list[Mark] = [
        Ranges(low, y, x_end=high, y_end=y),
        Dots(values_of(rows, "correlation"), y, label="As scored"),
    ]
    if not np.isnan(corrected).all():
        marks.append(Dots(corrected, y, AMBER, shape="diamond", label="Corrected for shared items"))
    across = axis_around("Correlation with the full total, held out", [*low, *high, *corrected])
    return Chart(across, Rows([total.name for total in rows]), marks)
