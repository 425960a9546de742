"""A chart as data: two axes, and marks in the units of those axes. NaN stands for what was not measured."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

INK, MUTED, PALE, FAINT, TEAL, AMBER = "#1d2b33", "#5d6b73", "#b4bec3", "#e3e8ea", "#14697a", "#b3600f"

type Numbers = Sequence[float] | np.ndarray
type Ticks = Literal["number", "whole", "percent"]


@dataclass(frozen=True)
class Axis:
    """A scale from `low`, at the left or the bottom, to `high`."""

    label: str
    low: float
    high: float
    ticks: Ticks = "number"


@dataclass(frozen=True)
class Rows:
    """Names down the side of a chart, at y = 0, 1, ... from the top. Those in `headings` have no marks."""

    names: Sequence[str]
    headings: Sequence[int] = ()
    label = ""
    high = -0.6

    @property
    def low(self) -> float:
        return len(self.names) - 0.4


@dataclass(frozen=True)
class Mark:
    """Something drawn at x and y.

    Attributes:
        label: its entry in the legend, if it has one.
        live: the function of charts.js, and any arguments, that moves it when the reader's choice changes.
    """

    x: Numbers
    y: Numbers
    colour: str = TEAL
    _: KW_ONLY
    label: str = ""
    live: str = ""


@dataclass(frozen=True, kw_only=True)
class Polyline(Mark):
    width: float = 1.8
    style: Literal["solid", "dashed", "dotted"] = "solid"
    dots: bool = False


@dataclass(frozen=True, kw_only=True)
class Dots(Mark):
    size: float = 4.5
    shape: Literal["dot", "ring", "diamond"] = "dot"


@dataclass(frozen=True, kw_only=True)
class Area(Mark):
    """The polygon with these corners."""

    opacity: float


@dataclass(frozen=True, kw_only=True)
class Ranges(Mark):
    """An interval from each (x, y) to its (x_end, y_end)."""

    x_end: Numbers
    y_end: Numbers


@dataclass(frozen=True, kw_only=True)
class Bars(Mark):
    """A bar from 0 to x in each row y."""


@dataclass(frozen=True, kw_only=True)
class Labels(Mark):
    """Words above their points, or beside them."""

    words: Sequence[str]
    beside: bool = False


@dataclass(frozen=True)
class Chart:
    """Marks are drawn in order. `right` is a line with a scale of its own at the right edge."""

    x: Axis
    y: Axis | Rows
    marks: Sequence[Mark]
    right: tuple[Axis, Polyline] | None = None


def values_of(rows: Iterable[object], name: str) -> np.ndarray:
    """One field of each row, with NaN for what could not be measured."""
    return np.array([getattr(row, name) for row in rows], float)


def axis_around(label: str, values: Numbers, ticks: Ticks = "number", margin: float = 0.07) -> Axis:
    """An axis with room for all of the values."""
    known = np.array(values, float)
    known = known[np.isfinite(known)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    room = margin * (high - low) or (0.5 if ticks == "whole" else margin * abs(high) or margin)
    return Axis(label, low - room, high + room, ticks)


def level_line(x: Axis, y: float, colour: str, style: Literal["dashed", "dotted"], label: str) -> Polyline:
    """A thin line across the chart."""
    return Polyline([x.low, x.high], [y, y], colour, width=1, style=style, label=label)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
