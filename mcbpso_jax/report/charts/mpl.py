"""A chart on Matplotlib axes. Global settings are left as they were."""

from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import axis as matplotlib_axis
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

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
    Polyline,
    Ranges,
    Rows,
    shortened,
)

_RC: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.handlelength": 1.6,
    "legend.labelspacing": 0.3,
    "lines.markersize": 4.5,
}
_LONGEST_ROW_NAME, _LONGEST_SIDE_LABEL = 48, 36


def draw(chart: Chart, ax: Axes | None) -> Axes:
    """The chart on these axes, or on a new pyplot figure."""
    rows = len(chart.y.names) + 1 if isinstance(chart.y, Rows) else None
    with drawing(ax, chart.x.label, fill(chart.y.label, _LONGEST_SIDE_LABEL), rows) as ax:
        for mark in chart.marks:
            _mark(ax, mark)
        ax.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
        _ticks(ax.xaxis, chart.x)
        if isinstance(chart.y, Rows):
            _name_rows(ax, chart.y)
            ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0, **_keys(ax))
        elif chart.right:
            _ticks(ax.yaxis, chart.y)
            _right_side(ax, *chart.right)
        else:
            _ticks(ax.yaxis, chart.y)
            ax.legend(loc="best")
    return ax


@contextmanager
def drawing(ax: Axes | None, xlabel: str, ylabel: str = "", rows: int | None = None) -> Iterator[Axes]:
    """Labelled axes, on a new pyplot figure if none are given. Text made inside is never read as mathematics.

    A chart with one line of text for each of `rows` gets a figure to fit them.
    """
    # Outside the context: a first figure starts the backend, and undoing its settings would stop a notebook
    # from showing any later figure.
    if ax is None:
        from matplotlib import pyplot

        size = (6.0, 4.0) if rows is None else (7.5, 1.1 + 0.3 * rows)
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    with rc_context(_RC):
        ax.set_xlabel(xlabel, parse_math=False)
        ax.set_ylabel(ylabel, parse_math=False)
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(PALE)
        ax.tick_params(length=0, pad=5, labelcolor=MUTED, labelsize=9)
        ax.grid(True, axis="y" if rows is None else "x", color=FAINT, linewidth=0.7)
        ax.set_axisbelow(True)
        yield ax


def _keys(*axes: Axes) -> dict[str, Any]:
    return {"handles": [handle for ax in axes for handle in ax.get_legend_handles_labels()[0]]}


def _right_side(ax: Axes, axis: Axis, line: Polyline) -> None:
    with drawing(ax.twinx(), "", axis.label) as right:
        _mark(right, line)
        right.set_ylim(axis.low, axis.high)
        _ticks(right.yaxis, axis)
        right.grid(False)
        right.legend(loc="lower right", **_keys(ax, right))


def _ticks(drawn: matplotlib_axis.Axis, axis: Axis) -> None:
    whole = axis.ticks == "whole"
    drawn.set_major_locator(
        MaxNLocator(10 if whole else 6, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1)
    )
    if whole:
        drawn.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    elif axis.ticks == "percent":
        drawn.set_major_formatter(lambda share, _: f"{round(100 * share, 6):zg}%")


def _name_rows(ax: Axes, rows: Rows) -> None:
    names = [shortened(name, _LONGEST_ROW_NAME) for name in rows.names]
    ax.set_yticks(range(len(names)), names, parse_math=False, usetex=False, color=INK)
    for row in rows.headings:
        ax.get_yticklabels()[row].set_fontweight("bold")


def _mark(ax: Axes, mark: Mark) -> None:
    x, y = np.array(mark.x, float), np.array(mark.y, float)
    look: dict[str, Any] = {"color": mark.colour, "label": mark.label or None}
    match mark:
        case Polyline():
            ax.plot(x, y, marker="o" if mark.dots else "", linestyle=mark.style, linewidth=mark.width, **look)
        case Dots():
            marker, filled = (
                "D" if mark.shape == "diamond" else "o",
                "none" if mark.shape == "ring" else "full",
            )
            # An empty line that is not clipped would count in the figure's layout.
            ax.plot(x, y, marker, markersize=mark.size, fillstyle=filled, clip_on=not len(x), **look)
        case Area():
            ax.add_collection(PolyCollection([np.c_[x, y]], alpha=mark.opacity, linewidth=0, **look))
        case Ranges():
            ends = np.stack([np.c_[x, y], np.c_[mark.x_end, mark.y_end]], axis=1)
            ax.add_collection(LineCollection(list(ends), alpha=0.45, linewidth=2, **look))
        case Bars():
            ax.barh(y, x, 0.6, **look)
        case Labels():
            offset, across, down = (
                ((3, 0), "left", "center") if mark.beside else ((0, 8), "center", "baseline")
            )
            place: dict[str, Any] = {
                "xytext": offset,
                "textcoords": "offset points",
                "ha": across,
                "va": down,
            }
            for words, point in zip(mark.words, zip(x, y, strict=True), strict=True):
                ax.annotate(words, point, fontsize=8, color=mark.colour, **place)
