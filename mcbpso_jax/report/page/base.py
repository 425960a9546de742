"""The page of any result, and its chart of what a longer or dearer form buys."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from msgspec.structs import asdict

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.objectives import sign
from mcbpso_jax.methods.front import non_dominated
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.outcomes.record import Record
from mcbpso_jax.report.charts.chart import (
    AMBER,
    INK,
    Area,
    Axis,
    Chart,
    Dots,
    Mark,
    Polyline,
    Ranges,
    Ticks,
    axis_around,
    values_of,
)
from mcbpso_jax.report.rendering import environment
from mcbpso_jax.report.source import held_out
from mcbpso_jax.survey import Note
from mcbpso_jax.wording import Quantity, percent

# No list on the page is longer, so that 10,000 candidates give a page that still opens.
MOST_LISTED = 150

# For each form's id, the path from the page to its file of each format.
type Links = Mapping[str, Mapping[str, str]]


class Page:
    """A page that is drawn from a record and its outcome's words alone. A subclass adds its own drawings.

    Attributes:
        shows: the kind of record that it is for.
    """

    shows: ClassVar[type[Record]] = Record
    template: ClassVar[str] = "report.html"

    def __init__(self, result: Findings, exports: Links) -> None:
        self.result, self.record, self.words, self.exports = result, result.contents, result.words, exports

    def render(self) -> str:
        record = self.record
        set_aside: dict[str, list[str]] = {}
        for column, reason in record.data.set_aside.items():
            set_aside.setdefault(reason, []).append(column)
        return (
            environment()
            .get_template(self.template)
            .render(
                page=self,
                words=self.words,
                record=record,
                data=record.data,
                settings=record.settings,
                all_settings=asdict(record.settings),
                label=self.words.label,
                set_aside=set_aside,
                most=MOST_LISTED,
                **self.context(),
            )
        )

    def context(self) -> dict[str, Any]:
        """What else its template needs."""
        return {}

    @property
    def warnings(self) -> list[Note]:
        """Those at the top of the page."""
        return [*self.record.warnings, *(note for note in self.record.data.notes if note.warning)]

    @property
    def contents(self) -> dict[str, str]:
        """The titles of its sections, by their ids."""
        record = self.record
        sections = {
            "forms": "Choosing a form",
            "evidence": record.estimate and "Evidence",
            "scoring": "Scoring",
            "stability": record.stability and "Stability",
            "data": "Data",
            "methods": "Methods",
            "others": len(record.front) > 1 and "Other forms",
        }
        return {name: title for name, title in sections.items() if title}

    def answer_figures(self) -> dict[str, tuple[Chart, str, str]]:
        """Charts to stand beside the recommended form, with their titles and captions, by file name."""
        return {}

    @property
    def burdens(self) -> list[str]:
        """What `performance` can be drawn against."""
        return ["length", *["cost"] * (self.record.front[0].cost is not None)] if self.record.estimate else []

    @property
    def measures(self) -> Mapping[str, Quantity]:
        """What `performance` can draw. The first is its default."""
        return self.words.measures

    def performance(self, burden: str, measure: str | None = None, ringed: str = "Recommended") -> Chart:
        """A held-out measure against "length" or "cost". `ringed` labels the recommended form's ring."""
        front, measure = self.record.front, measure or next(iter(self.measures))
        if burden == "cost" and front[0].cost is None:
            raise InputError("This figure needs a study with a table of costs.")
        if measure not in self.measures:
            raise InputError(f"There is no measure {measure!r}. Choose from {', '.join(self.measures)}.")
        held_out(self.record.estimate)
        x, best = self.best_within(burden)
        y = values_of(best, measure)
        low, high = np.array([found.intervals.get(measure, (None, None)) for found in best], float).T
        places = np.array(
            [(getattr(m, burden), getattr(self.words.held_out(m), measure, None)) for m in front], float
        )
        burdens = [*x, *places[:, 0]]
        across = (
            axis_around("Cost", burdens) if burden == "cost" else axis_around("Questions", burdens, "whole")
        )
        marks: list[Mark] = [
            Area([*x, *x[::-1]], [*low, *high[::-1]], opacity=0.13)
            if len(best) > 1
            else Ranges(x, low, x_end=x, y_end=high),
            Polyline(x, y, dots=True, label="Best form within the limit"),
        ]
        added = np.array([member.origin != "search" for member in front]) & ~np.isnan(places[:, 1])
        if added.any():
            added_x, added_y = places[added].T
            marks.append(Dots(added_x, added_y, AMBER, shape="diamond", label="Forms added later"))
        ring_x, ring_y = places[[[member.id for member in front].index(self.record.recommended)]].T
        marks.append(
            Dots(ring_x, ring_y, INK, size=10, shape="ring", label=ringed, live=f"picked {burden} {measure}")
        )
        marks += self.yardsticks(across, measure, x, best)
        heights = [*low, *high, *places[:, 1], *(value for mark in marks for value in mark.y)]
        ticks: Ticks = "percent" if self.measures[measure].write is percent else "number"
        return Chart(
            across, axis_around(f"{self.words.measure_title(measure)}, held out", heights, ticks), marks
        )

    def best_within(self, burden: str) -> tuple[np.ndarray, Sequence[Any]]:
        """Rising limits of length or cost, and the held-out figures of the search's best form within each."""
        searched, ranking = self.record.searched, self.record.ranking
        x = values_of(searched, burden)
        loss = sign(ranking) * np.array([member.search_scores[ranking] for member in searched], float)
        best = non_dominated(np.stack([x, loss], axis=1))
        return x[best], [searched[index].held_out for index in best]

    def yardsticks(self, across: Axis, measure: str, x: np.ndarray, best: Sequence[Any]) -> list[Mark]:
        """Further marks of `performance`, to read its curve against. `x` and `best` are `best_within`'s."""
        return []
