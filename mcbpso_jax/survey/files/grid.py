"""From the rows of a text file or a worksheet to named columns.

People put titles above a table and totals below it, and platforms add header rows. What has one
reading is handled and noted. What has two is refused, with the line.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import BLANK_MARKS, key, number_of, text_of
from mcbpso_jax.survey.codebook.entry import Codebook
from mcbpso_jax.survey.files.lines import Line, Lines, as_numpy, is_filled, spelled
from mcbpso_jax.survey.names import ROW_NAMES
from mcbpso_jax.survey.notes import Note, count, listing, quoted
from mcbpso_jax.survey.platforms.base import Header, Platform

HEAD = 60


@dataclass(frozen=True)
class Grid:
    """A table's cells as `codes`, (rows, columns), for their `texts`, with each row's line in the file."""

    names: list[str]
    codes: np.ndarray
    texts: pa.Array
    lines: np.ndarray
    codebook: Codebook
    notes: list[Note]
    comma_lists: bool


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _reach(cells: Sequence[str]) -> int:
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1].strip()), 0)


def _is_number(cell: str) -> bool:
    return number_of(cell.strip().replace(",", ".")) is not None


def _header_place(lines: list[Line]) -> int:
    """The first row that names most columns, passing over titles and details above the table."""
    head = [(place, cells) for place, (_, cells) in enumerate(lines[:HEAD]) if _filled(cells)]
    if not head:
        raise InputError("The file is empty.")
    most = max(_filled(cells) for _, cells in head)
    for i, (place, cells) in enumerate(head):
        if 2 * _filled(cells) <= most:
            continue
        if i + 2 >= len(head) or most == 1:
            return place
        (next_place, below), (_, further) = head[i + 1 : i + 3]
        gap, short = next_place > place + 1, _reach(cells) < _reach(below)
        names_below = (
            _filled(below) == most and not any(map(_is_number, below)) and any(map(_is_number, further))
        )
        if not ((gap and short) or (names_below and (gap or short))):
            return place
    raise InputError("The file has no row of column names.")


def _platform_header(lines: list[Line], place: int, known: Sequence[Platform]) -> tuple[int, Header | None]:
    """A platform's header and its place. A first row that names few columns may have passed for a title."""
    head = [(at, cells) for at, (_, cells) in enumerate(lines[: place + HEAD]) if any(map(str.strip, cells))]
    for i, (at, cells) in enumerate(takewhile(lambda line: line[0] <= place, head)):
        columns, below = list(map(text_of, cells)), [row for _, row in head[i + 1 :]]
        if header := next(filter(None, (platform.header(columns, below) for platform in known)), None):
            return at, header._replace(rows=head[i + header.rows][0] - at)  # with any empty lines among them
    return place, None


def _names(number: int, cells: Sequence[str], known: Sequence[Platform]) -> list[str]:
    names = [text_of(cell) for cell in cells[: _reach(cells)]]
    names[0] = names[0] or ROW_NAMES
    if twice := [name for name, times in Counter(names).items() if name and times > 1]:
        for renamed in filter(None, (platform.distinct_names(names) for platform in known)):
            return list(renamed)
        raise InputError(
            f"Line {number} names two columns {quoted(twice[0])}. The table needs one header row, "
            "with a different name for each column."
        )
    return names


def _body(lines: Lines, start: int, width: int, header: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The places of the data rows, which of them count as blank, and how many empty ones were left out.

    A row of bare separators stays: it may be a blank form, and scores must line up. Only a run of them
    below the data is taken for a spreadsheet's unused rows.
    """
    widths, reaches = lines.widths[start:], lines.reaches[start:]
    filled, kept = reaches > 0, widths >= width
    if not filled.any():
        return start + np.flatnonzero(kept), filled[kept], 0
    for place in np.flatnonzero(filled & (~kept | (reaches > width)))[:1]:
        fields = min(widths[place], max(reaches[place], width))
        raise InputError(
            f"Line {lines.numbers[start + place]} has {count(fields, 'field')}, but the header on line "
            f"{header} has {width}. It starts {quoted(', '.join(lines.cells(start + place)[:8]))}. Remove "
            "it if it is not data; put quotes round any answer that holds a separator."
        )
    end, blank = np.flatnonzero(filled)[-1] + 1, ~filled & (widths != width)
    below = int(kept[end:].sum())
    kept[:end] |= width == 1
    kept[end:] &= below == 1
    blank[end:] = True
    return start + np.flatnonzero(kept), blank[kept], 0 if below == 1 else below


def _check_rows(grid: Grid) -> None:
    """Refuse a second header, a row of units and a row of totals, which would be read as people."""
    names, codes, texts, lines = grid.names, grid.codes, grid.texts, grid.lines

    def holding(text: str, column: np.ndarray) -> np.ndarray:
        return as_numpy(pc.equal(texts, text))[column]

    if len(names) > 1:
        for row in np.flatnonzero(holding(names[-1], codes[:, -1])):
            if [text_of(cell) for cell in spelled(texts, codes[row, 1:])] == names[1:]:
                raise InputError(f"Line {lines[row]} repeats the header. Remove it.")
    if len(codes) < 4:
        return
    first_words = []
    for column in spelled(texts, codes[:HEAD, :200]).T:
        given = [cell for cell in column if cell.strip() and key(cell) not in BLANK_MARKS]
        if len(given) > 3 and given[0] == column[0] and all(map(_is_number, given[1:])):
            first_words.append(None if _is_number(given[0]) else given[0])
    if len(first_words) > 1 and all(first_words):
        raise InputError(
            f"Line {lines[0]} holds text such as {quoted(str(first_words[0]))} above columns of numbers, "
            "like a second header or a row of units. Keep one header row."
        )
    for last, above in zip(spelled(texts, codes[-1, :3]), codes[:-1, :3].T, strict=True):
        if re.fullmatch(r"(grand |sub)?totals?:?|sum:?", key(last)) and not holding(last, above).any():
            raise InputError(f"Line {lines[-1]} ({quoted(last)}) is a row of totals. Remove it.")


def read_grid(lines: Lines, known: Sequence[Platform] | None) -> Grid:
    """Find the header and the data among a file's lines.

    `known` are the platforms that may have written it. None is for a codebook or another list of items, which
    no platform exports and whose last row may well be called "total".
    """
    head = lines.head(2 * HEAD)
    place, more = _platform_header(head, _header_place(head), known or ())
    (header, first), start = head[place], place + 1
    names = _names(header, (more and more.names) or first, known or ())
    notes = []
    if above := [text_of(" ".join(cells)) for _, cells in head[:place] if _filled(cells)]:
        text = f"The header is on line {header}. What is above it ({quoted(above[0])}) was skipped."
        notes.append(Note("layout", text))
    if more:
        start += more.rows
        notes.append(more.note)
    places, blank, dropped = _body(lines, start, len(names), header)
    skipped = np.ones(places.max(initial=0), bool)
    skipped[:start] = skipped[places[:-1]] = False
    if gaps := lines.numbers[np.flatnonzero(skipped)].tolist():
        text = f"Skipped {count(len(gaps), 'empty line')} between rows: {listing(gaps)}."
        notes.append(Note("layout", text))
    if dropped:
        notes.append(Note("layout", f"Skipped {count(dropped, 'empty row')} below the table."))
    # A blank row may have too few cells, so any other line is taken in its place, and cleared.
    texts, codes = lines.texts, lines.block(np.where(blank, lines.widths.argmax(), places), len(names))
    if blank.any():
        texts = pa.concat_arrays([texts, pa.array([""], texts.type)])
        codes = np.where(blank[:, None], len(texts) - 1, codes)
    for i, name in enumerate(names):
        if not name and is_filled(texts.take(codes[:, i])).any():
            raise InputError(
                f"Column {i + 1} has values but no name on line {header}. "
                "The table needs one header row that names every column."
            )
    if not all(names):
        codes, names = codes[:, [bool(name) for name in names]], [name for name in names if name]
    codebook, comma_lists = (more.codebook, more.comma_lists) if more else ({}, False)
    grid = Grid(names, codes, texts, lines.numbers[places], codebook, notes, comma_lists)
    if known is not None:
        _check_rows(grid)
    return grid
