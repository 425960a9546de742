"""CSV and TSV: the separator, the decimal mark, and which columns are numbers."""

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.files.grid import HEAD, Grid, Line, read_grid
from mcbpso_jax.survey.files.limits import check_size
from mcbpso_jax.survey.notes import Note, quoted
from mcbpso_jax.survey.platforms.base import Platform

_SEPARATORS = ",;\t|"
_QUOTED = re.compile(r'"(?<![^,;|\s]")(?:[^"]++|"")*+"')
_SAMPLE, _BLOCK, _LONGEST_CELL = 1_000_000, 2**22, 2**31 - 1
# Numbers that lose nothing as floats. Not 007 or a 20-digit code, which may be identifiers.
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?$"
_COMMA_NUMBER = r"^[+\-−]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?$"
_POINT_NUMBER = r"^[+\-−]?[0-9]*\.[0-9]+([eE][+-]?[0-9]+)?$"
THOUSANDS = r"^[+\-−]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def text_blocks(path: Path, encoding: str | None) -> Iterator[str]:
    """A text file, gzipped or not, in blocks. The encoding is the user's, or UTF-8; it is never guessed."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=encoding or "utf-8", newline="") as file:
        yield from iter(partial(file.read, _BLOCK), "")


def read_text(path: Path, encoding: str | None) -> str:
    """All of a text file."""
    return "".join(text_blocks(path, encoding)).lstrip("\ufeff")


def check_rows(blocks: Iterable[str], columns: int, other_lines: int) -> None:
    """Refuse a long table by counting its lines, which takes far less time and memory than parsing them.

    Empty lines, and line ends within quotes, do not count.
    """
    rows, quotes, before = -other_lines, 0, b"\n"
    for block in blocks:
        chars = np.frombuffer(before + block.encode(), np.uint8)
        breaks = (chars == ord("\n")) | (chars == ord("\r"))
        starts, marks = np.flatnonzero(breaks[:-1] & ~breaks[1:]), np.flatnonzero(chars[1:] == ord('"'))
        rows += int(((np.searchsorted(marks, starts) + quotes) % 2 == 0).sum())
        quotes, before = quotes + len(marks), chars[-1:].tobytes()
        check_size(rows, columns)


def _separator(text: str) -> str:
    """The separator that most of the first rows hold equally often, outside their quoted cells."""
    rows = list(filter(str.strip, _QUOTED.sub('""', text[:_SAMPLE]).splitlines()))[:HEAD]
    found = Counter((s, row.count(s)) for s in _SEPARATORS for row in rows if s in row) or Counter([(",", 0)])
    # Semicolons win a tie, since files that use them have decimal commas.
    (best, _), alike = max(found.items(), key=lambda pair: (pair[1], pair[0][0] == ";", pair[0][1]))
    # A table of one column has no separator, whatever a few of its answers hold.
    return best if rows and (best in rows[0] or 2 * alike > len(rows)) else ","


def _lines(path: Path, text: str, most: int | None = None) -> tuple[list[Line], str]:
    stated = re.match(r'"?sep=(.)"?(?=[\r\n])', text)
    text, separator = (text[stated.end() :], stated[1]) if stated else (text, _separator(text))
    # The parser allows no space between a closing quote and the separator.
    text = re.sub(rf'"[^\S\r\n{re.escape(separator)}]+(?={re.escape(separator)}|[\r\n]|$)', '"', text)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    lines: list[Line] = []
    start, longest = 1, csv.field_size_limit(_LONGEST_CELL)
    try:
        for cells in islice(reader, most):
            lines.append((start, tuple(cells)))  # which, unlike lists, cost the garbage collector nothing
            start = reader.line_num + 1
            if len(lines) % HEAD == 0:
                check_size(len(lines) - HEAD, len(cells))
    except csv.Error as error:
        raise InputError(
            f"Line {start} of {path.name} cannot be read: {error}. Look there for a quotation mark "
            "that is not closed."
        ) from error
    finally:
        csv.field_size_limit(longest)
    return lines, separator


def _check_length(path: Path, encoding: str | None, known: Sequence[Platform] | None) -> None:
    """Refuse a table that is past the limits, going by its first lines and a count of the rest."""
    blocks = text_blocks(path, encoding)
    first = next(blocks, "")
    if len(first) < _BLOCK:
        return
    try:
        head = _lines(path, first[: max(map(first.rfind, "\r\n"))].lstrip("\ufeff"), 2 * HEAD)[0]
        grid = read_grid(head, known)
    except InputError:  # whatever is wrong there is found again when the whole file is read
        return
    check_rows(
        chain([first], blocks), len(grid.names), sum(bool(cells) for _, cells in head) - len(grid.lines)
    )


def _trimmed(column: np.ndarray) -> pa.Array:
    return pc.utf8_trim_whitespace(pa.array(column, type=pa.large_string()))


def _matching(column: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(column, pattern).to_numpy(zero_copy_only=False)


def _with_decimal_points(grid: Grid, separator: str) -> Grid:
    """Turn decimal commas into points. 1,234 or 1.234 counts as a decimal only where the file shows so."""
    flat = _trimmed(grid.cells.ravel())
    comma, point, either, lists = (
        _matching(flat, pattern).reshape(grid.cells.shape)
        for pattern in (_COMMA_NUMBER, _POINT_NUMBER, THOUSANDS, r"^[0-9]+(,[0-9]+){2,}$")
    )
    comma = comma & ~lists.any(axis=0)
    uses_comma, uses_point = (comma & ~either).any(), (point & ~either).any()
    if uses_point:
        # Commas are then not this file's decimal mark. They stay as text, which no numeric item accepts.
        return grid
    doubtful = point if uses_comma or separator == ";" else comma
    if doubtful.any():
        row, column = np.argwhere(doubtful)[0]
        raise InputError(
            f"Line {grid.lines[row]} has {quoted(grid.cells[row, column])} in column {grid.names[column]}, "
            "where the mark could be a decimal mark or a thousands separator. Save the file without "
            "thousands separators, as comma-separated CSV with decimal points or as .xlsx."
        )
    if not comma.any():
        return grid
    cells = grid.cells.copy()
    cells[comma] = [cell.replace(",", ".") for cell in cells[comma]]
    text = f"Commas in numbers were read as decimal marks, as in {grid.cells[comma][0]}."
    note = Note("layout", text, warning=separator != ";")
    return replace(grid, cells=cells, notes=[*grid.notes, note])


def read(path: Path, encoding: str | None, known: Sequence[Platform] | None, decimals: bool = True) -> Grid:
    """The cells of a text table, as `read_grid` finds them. With `decimals`, numbers get a decimal point."""
    _check_length(path, encoding, known)
    lines, separator = _lines(path, read_text(path, encoding))
    grid = read_grid(lines, known)
    commas_may_be_decimal = decimals and separator != "," and not grid.comma_lists
    return _with_decimal_points(grid, separator) if commas_may_be_decimal else grid


def typed_frame(grid: Grid) -> pd.DataFrame:
    """Columns of plain numbers as numbers, and all others as the text that they hold."""
    encoded = _trimmed(grid.cells.ravel()).dictionary_encode()
    index, texts = encoded.indices.to_numpy().reshape(grid.cells.shape).T, encoded.dictionary
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    plain = pc.match_substring_regex(texts, _PLAIN_NUMBER).fill_null(True)
    numbers = pc.if_else(plain, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    is_numeric = plain.to_numpy(zero_copy_only=False)[index].all(axis=1)
    words = texts.to_numpy(zero_copy_only=False)
    columns = zip(grid.names, index, is_numeric, strict=True)
    return pd.DataFrame({name: (numbers if numeric else words)[i] for name, i, numeric in columns})
