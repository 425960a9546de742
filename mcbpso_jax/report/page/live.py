"""What changes on the page when its reader asks for another sensitivity.

A *column* has one entry for a form's own cut-off, then one for each row of its table of operating points.
Every entry is worded here, so the page's script only looks words up, and cannot round them another way.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from markupsafe import Markup, escape

from mcbpso_jax.evaluation.evidence import Series
from mcbpso_jax.wording import DASH

type Writer = Callable[[Any], Hashable]


class _Written(dict[Hashable, int]):
    """The place among the page's values of what a writer makes of each figure."""

    def __init__(self, write: Writer, values: dict[Hashable, int]) -> None:
        self._write, self._values = write, values

    def __missing__(self, figure: Hashable) -> int:
        self[figure] = place = self._values.setdefault(self._write(figure), len(self._values))
        return place


class LiveColumns:
    """All of a page's columns. Each distinct value, and each distinct column, is kept once."""

    def __init__(self) -> None:
        self._values: dict[Hashable, int] = {}
        self._columns: dict[tuple[int, ...], int] = {}
        self._written: dict[Writer, _Written] = {}

    def add(self, figures: Iterable[Hashable], write: Writer) -> int:
        """The number by which the script finds these figures, as `write` gives them."""
        if write not in self._written:
            self._written[write] = _Written(write, self._values)
        column = tuple(map(self._written[write].__getitem__, figures))
        return self._columns.setdefault(column, len(self._columns))

    def text(self, figures: Sequence[Hashable], write: Writer, tag: str = "span") -> Markup:
        """An element that holds the words of a column."""
        first = escape(write(figures[0]))
        if len(figures) == 1:
            return first
        return Markup(f'<{tag} data-words="{self.add(figures, write)}">{first}</{tag}>')

    def interval(self, series: Series, write: Writer) -> Markup:
        """An element that holds an interval in brackets, or nothing where there is none."""
        low, high = series.low, series.high
        first = "" if low[0] is None else escape(f"({write(low[0])} to {write(high[0])})")
        moving = f' data-ends="{self.add(low, write)} {self.add(high, write)}"' if len(low) > 1 else ""
        return Markup(f"<small{moving}>{first}</small>")

    def when(self, flags: list[bool]) -> Markup:
        """The attributes of an element that is shown only where its flag is set."""
        moving = f' data-when="{self.add(flags, int)}"' if len(set(flags)) > 1 else ""
        return Markup(moving + ("" if flags[0] else " hidden"))

    def for_script(self) -> dict[str, Any]:
        return {"values": list(self._values), "columns": list(self._columns), "unmeasured": DASH}
