"""A scorecard's tables of points, and the same as a form's encoder and model.

A saved scorecard is an ordinary form. It has a column for each response, positive where that response is
given, and one for each edge between bands, which holds the number less the edge.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import floor

import numpy as np

from mcbpso_jax.forms.screening import ScreeningForm
from mcbpso_jax.learners.models.additive import PointsModel
from mcbpso_jax.learners.models.base import POINTS
from mcbpso_jax.survey import BLANK, NOT_ASKED, Column, Encoder, Item

STATES = {BLANK: "no answer", NOT_ASKED: "not asked"}


@dataclass(frozen=True)
class Points:
    """The points for one column of the file.

    Attributes:
        responses: points by response code, for every response but a number.
        edges: a numeric item's bands, each from one edge up to but not including the next.
        bands: the points of each band, one more than there are edges. Empty unless the item is numeric.
        seen: a numeric item's values in training, as in `Column`.
    """

    leaf: Item
    responses: Mapping[int, int]
    edges: tuple[float, ...] = ()
    bands: tuple[int, ...] = ()
    seen: tuple[float, ...] = ()

    @property
    def whole(self) -> bool:
        """Whether the bands are written in whole numbers, which a fraction must be rounded down to."""
        return bool(self.edges) and all(value == floor(value) for value in (*self.edges, *self.seen))

    @property
    def most(self) -> int:
        return max((*self.bands, *self.responses.values()))

    def rows(self) -> list[tuple[str, int]]:
        """Every response in words, with its points."""
        leaf = self.leaf
        words = [STATES.get(code) or leaf.label_of(leaf.answers[code]) for code in self.responses]
        return list(zip([*self._band_words(), *words], [*self.bands, *self.responses.values()], strict=True))

    def _band_words(self) -> list[str]:
        if not self.edges:
            return ["any number"] * len(self.bands)

        def between(low: float, high: float) -> str:
            if not self.whole:
                return f"{low:.12g} to under {high:.12g}"
            return f"{low:.12g}" if high - low == 1 else f"{low:.12g} to {high - 1:.12g}"

        inner = [between(*ends) for ends in pairwise(self.edges)]
        return [f"under {self.edges[0]:.12g}", *inner, f"{self.edges[-1]:.12g} or more"]


def card_model(encoder: Encoder, tables: Sequence[Points]) -> tuple[Encoder, PointsModel]:
    """The encoder and model that add up these tables, one for each source of the encoder's items in turn."""
    owner = {source: index for index, item in enumerate(encoder.items) for source in item.sources}
    columns, points = [], []
    for table in tables:
        name = table.leaf.name
        given = Column(
            name=name,
            item=owner[name],
            source=name,
            kind="answer",
            description="",
            centre=0.5,
            scale=1,
            fill=0,
        )
        if table.bands:
            columns.append(replace(given, codes=(0,), seen=table.seen))
            columns += [_from_edge(given, edge) for edge in table.edges]
            points += np.diff(table.bands, prepend=0).tolist()
        columns += [replace(given, name=f"{name}#{code}", codes=(code,)) for code in table.responses]
        points += table.responses.values()
    edges = {table.leaf.name: table.edges for table in tables if table.bands}
    return replace(encoder, columns=tuple(columns), edges=edges), PointsModel(np.array(points, np.int64))


def _from_edge(column: Column, edge: float) -> Column:
    # A file that stores 0.7 in single precision holds a little less, and means 0.7.
    single = np.float32(edge)
    start = min(edge, float(single)) if float(str(single)) == edge and edge != floor(edge) else edge
    return replace(
        column, name=f"{column.name}>={edge:.12g}", kind="value", centre=start, fill=-1 - 2 * abs(start)
    )


def read_card(form: ScreeningForm) -> list[Points]:
    """The inverse of `card_model`."""
    assert isinstance(form.model, PointsModel)
    by_source: dict[str, list[tuple[Column, int]]] = {}
    for column, points in zip(form.encoder.columns, form.model.points.tolist(), strict=True):
        by_source.setdefault(column.source, []).append((column, points))
    tables = []
    for name, columns in by_source.items():
        leaf, edges = form.encoder.leaves[name], form.encoder.edges.get(name, ())
        n_bands = len(edges) + 1 if leaf.type == "numeric" else 0
        bands = tuple(np.cumsum([points for _, points in columns[:n_bands]], dtype=int).tolist())
        responses = {column.codes[0]: points for column, points in columns[n_bands:]}
        tables.append(Points(leaf, responses, edges, bands, columns[0][0].seen))
    return tables


def cut_off_total(form: ScreeningForm) -> int:
    """The lowest total that a scorecard flags."""
    return POINTS.shown_cut_off(form.threshold)[0]


def group_cut_offs(form: ScreeningForm) -> dict[str, int]:
    """The same for each subgroup that has its own."""
    thresholds = form.within.thresholds if form.within else {}
    return {name: POINTS.shown_cut_off(threshold)[0] for name, threshold in thresholds.items()}


def highest_total(form: ScreeningForm) -> int:
    return sum(table.most for table in read_card(form))
