"""A chart as an <svg> element that needs no style sheet, so that it can also be saved as a file."""

from dataclasses import dataclass
from math import ceil, floor, log10
from string import ascii_uppercase
from textwrap import wrap

import numpy as np
from markupsafe import Markup, escape

from mcbpso_jax.report.charts.chart import (
    FAINT,
    INK,
    MUTED,
    PALE,
    Area,
    Axis,
    Bars,
    Chart,
    Dots,
    Labels,
    Mark,
    Numbers,
    Polyline,
    Ranges,
    Rows,
    shortened,
)

WIDTH = 420
FONT = 'font-family="Segoe UI, Roboto, Helvetica, Liberation Sans, Arial, sans-serif" font-size="12.5"'
_HEIGHT, _ROW, _LEADING = 220, 21, 16
# Widths of letters, with room to spare. A page has no way to measure text before it is opened.
_LETTER = 6.9
_OTHER_LETTERS = (
    dict.fromkeys(ascii_uppercase, 8.8) | dict.fromkeys("mwMW%", 10.8) | dict.fromkeys("fijlrtI .,:;()", 4.2)
)
_KEY_WIDTH = 22
_MOST_TICKS, _LONGEST_ROW_NAME, _LONGEST_HEADING, _LONGEST_SIDE_LABEL = 7, 24, 56, 36
# Sizes of marks are in printer's points.
_PER_POINT = 1.3
_DASHES = {"solid": "", "dashed": ' stroke-dasharray="5 4"', "dotted": ' stroke-dasharray="1 3"'}
# Each is drawn from its centre, for a radius r.
_SHAPES = {
    "dot": "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0",
    "diamond": "m-{r} 0l{r}-{r} {r} {r}-{r} {r}z",
}


@dataclass(frozen=True)
class _Scale:
    """Takes an axis's units to the drawing's."""

    axis: Axis | Rows
    start: float
    end: float

    @property
    def slope(self) -> float:
        return (self.end - self.start) / (self.axis.high - self.axis.low)

    def __call__(self, values: Numbers) -> list[float]:
        return (self.start + self.slope * (np.asarray(values, float) - self.axis.low)).round(1).tolist()


def draw(chart: Chart, name: str) -> Markup:
    """The chart, with `name` as its accessible name. `data-scale` lets a script move its live marks."""
    legend, top = _legend([*chart.marks, *(chart.right[1:] if chart.right else ())])
    bottom = top + (_ROW * len(chart.y.names) if isinstance(chart.y, Rows) else _HEIGHT)
    right = WIDTH - (_side_width(chart.right[0]) if chart.right else 16)
    x, y = _Scale(chart.x, _side_width(chart.y), right), _Scale(chart.y, bottom, top)
    parts = [legend, _bottom_axis(chart.x, x, y)]
    parts.append(_row_names(chart.y, y) if isinstance(chart.y, Rows) else _side_axis(chart.y, x, y))
    parts += [_mark(mark, x, y) for mark in chart.marks]
    if chart.right:
        axis, line = chart.right
        parts += [_side_axis(axis, x, own := _Scale(axis, bottom, top), at_right=True), _mark(line, x, own)]
    scale = " ".join(f"{n:.6g}" for s in (x, y) for n in (s.start - s.slope * s.axis.low, s.slope))
    height = bottom + 26 + _LEADING * len(_lines(chart.x.label, _LONGEST_HEADING))
    return Markup(
        f'<svg role="img" aria-label="{escape(name)}" viewBox="0 0 {WIDTH} {height:g}" data-scale="{scale}" '
        f'{FONT} fill="{INK}" stroke-linejoin="round">{"".join(parts)}</svg>'
    )


def ticks(axis: Axis) -> dict[float, str]:
    """Round values within the axis, and their words."""
    rough = (axis.high - axis.low) / _MOST_TICKS
    power = 10.0 ** floor(log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    step = max(step, 1) if axis.ticks == "whole" else step
    times, unit = (100, "%") if axis.ticks == "percent" else (1, "")
    decimals = max(0, -floor(log10(step * times) + 1e-9))
    values = (step * n for n in range(ceil(axis.low / step - 1e-9), floor(axis.high / step + 1e-9) + 1))
    return {value: f"{value * times:z,.{decimals}f}{unit}".replace("-", "−") for value in values}


def _text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}"{attributes}>{escape(words)}</text>'


def _lines(label: str, longest: int) -> list[str]:
    return [label] if len(label) <= longest else wrap(label, longest, break_on_hyphens=False)


def _width(text: str) -> float:
    return sum(_OTHER_LETTERS.get(letter, _LETTER) for letter in text)


def _side_width(axis: Axis | Rows) -> float:
    if isinstance(axis, Rows):
        names = (name for row, name in enumerate(axis.names) if row not in axis.headings)
        return round(22 + max(_width(shortened(name, _LONGEST_ROW_NAME)) for name in names))
    widest = max(map(_width, ticks(axis).values()), default=0)
    return round(_LEADING * len(_lines(axis.label, _LONGEST_SIDE_LABEL)) + 20 + widest)


def _bottom_axis(axis: Axis, x: _Scale, y: _Scale) -> str:
    marked = ticks(axis)
    places = x(list(marked))
    grid = "".join(f"M{at} {y.start:g}V{y.end:g}" for at in places) if isinstance(y.axis, Rows) else ""
    numbers = "".join(_text(at, y.start + 17, w) for at, w in zip(places, marked.values(), strict=True))
    label = "".join(
        _text((x.start + x.end) / 2, y.start + 37 + _LEADING * row, words)
        for row, words in enumerate(_lines(axis.label, _LONGEST_HEADING))
    )
    return (
        f'<path d="{grid}" stroke="{FAINT}"/>'
        f'<path d="M{x.start:g} {y.end:g}V{y.start:g}H{x.end:g}" fill="none" stroke="{PALE}"/>'
        f'<g text-anchor="middle"><g fill="{MUTED}">{numbers}</g>{label}</g>'
    )


def _side_axis(axis: Axis, x: _Scale, y: _Scale, at_right: bool = False) -> str:
    marked, lines = ticks(axis), _lines(axis.label, _LONGEST_SIDE_LABEL)
    places = y(list(marked))
    grid = "" if at_right else "".join(f"M{x.start:g} {at}H{x.end:g}" for at in places)
    edge, anchor, first = (x.end + 6, "start", WIDTH - 5) if at_right else (x.start - 6, "end", 12)
    numbers = "".join(_text(edge, at + 4, words) for at, words in zip(places, marked.values(), strict=True))
    label = "".join(
        _text(-(y.start + y.end) / 2, first + _LEADING * row, words) for row, words in enumerate(lines)
    )
    return (
        f'<path d="{grid}" stroke="{FAINT}"/><g text-anchor="{anchor}" fill="{MUTED}">{numbers}</g>'
        f'<g text-anchor="middle" transform="rotate(-90)">{label}</g>'
    )


def _row_names(rows: Rows, y: _Scale) -> str:
    return "".join(
        _text(0, at + 5, shortened(name, _LONGEST_HEADING), ' font-weight="600"')
        if row in rows.headings
        else _text(8, at + 4, shortened(name, _LONGEST_ROW_NAME))
        for row, (name, at) in enumerate(zip(rows.names, y(range(len(rows.names))), strict=True))
    )


def _legend(marks: list[Mark]) -> tuple[str, float]:
    """The keys in rows above the chart, and where the chart starts below them."""
    keys, left, middle = [], 0.0, 9.0
    for mark in (mark for mark in marks if mark.label):
        width = _KEY_WIDTH + _width(mark.label)
        if left and left + width > WIDTH:
            left, middle = 0, middle + _LEADING + 2
        keys += [_key(mark, left, middle), _text(left + _KEY_WIDTH, middle + 4, mark.label)]
        left += round(width) + 6
    return "".join(keys), middle + 20 if keys else 8


def _key(mark: Mark, left: float, middle: float) -> str:
    if isinstance(mark, Dots):
        path = f"M{left + 9:g} {middle:g}{_shape(mark)}"
    elif isinstance(mark, Polyline):
        path = f"M{left + 1:g} {middle:g}h16"
    else:
        path = f"M{left + 1:g} {middle - 5:g}h16v10h-16z"
    return f'<path d="{path}" {_paint(mark)}/>'


def _shape(points: Dots) -> str:
    diamond = points.shape == "diamond"
    radius = round(points.size * _PER_POINT * (0.75 if diamond else 0.5), 1)
    return _SHAPES["diamond" if diamond else "dot"].format(r=radius, d=2 * radius)


def _paint(mark: Mark) -> str:
    match mark:
        case Polyline():
            width = mark.width * _PER_POINT
            return f'fill="none" stroke="{mark.colour}" stroke-width="{width:g}"{_DASHES[mark.style]}'
        case Dots(shape="ring"):
            return f'fill="none" stroke="{mark.colour}" stroke-width="1.5"'
        case Ranges():
            return f'stroke="{mark.colour}" stroke-width="2.5" stroke-opacity=".45"'
        case Area():
            return f'fill="{mark.colour}" fill-opacity="{mark.opacity}"'
    return f'fill="{mark.colour}"'


def _known(*columns: list[float]) -> list[tuple[float, ...]]:
    """The rows that have no NaN."""
    table = np.array(columns)
    return list(zip(*table[:, ~np.isnan(table).any(axis=0)].tolist(), strict=True))


def _mark(mark: Mark, x: _Scale, y: _Scale) -> str:
    places = _known(x(mark.x), y(mark.y))
    live = f' data-live="{mark.live}"' if mark.live else ""
    match mark:
        case Labels():
            anchor, right, down = ("start", 4, 4) if mark.beside else ("middle", 0, -9)
            named = zip(x(mark.x), y(mark.y), mark.words, strict=True)
            texts = "".join(_text(a + right, b + down, words) for a, b, words in named if np.isfinite(a + b))
            return f'<g text-anchor="{anchor}" font-size="11" fill="{mark.colour}">{texts}</g>'
        case Dots():
            shape = _shape(mark)
            path = "".join(f"M{a} {b}{shape}" for a, b in places)
            live += f' data-shape="{shape}"' if live else ""
        case Ranges():
            ends = _known(x(mark.x), y(mark.y), x(mark.x_end), y(mark.y_end))
            path = "".join(f"M{a} {b} {c} {d}" for a, b, c, d in ends)
        case Bars():
            path = "".join(f"M{x.start:g} {b - 6:g}H{a}v12H{x.start:g}z" for a, b in places)
        case _:
            path = "M" + " ".join(f"{a} {b}" for a, b in places) if places else ""
    drawn = f'<path d="{path}" {_paint(mark)}{live}/>'
    if not isinstance(mark, Polyline):
        return drawn
    # An inner <svg> cuts off a line that leaves the chart.
    left, top, width, height = x.start - 2, y.end - 2, x.end - x.start + 4, y.start - y.end + 4
    box = f'x="{left:g}" y="{top:g}" width="{width:g}" height="{height:g}"'
    dots = _mark(Dots(mark.x, mark.y, mark.colour), x, y) if mark.dots else ""
    return f'<svg {box} viewBox="{left:g} {top:g} {width:g} {height:g}">{drawn}</svg>{dots}'
