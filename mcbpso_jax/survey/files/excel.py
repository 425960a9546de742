"""Excel and OpenDocument workbooks."""

import io
import re
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile, is_zipfile

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import text_of
from mcbpso_jax.survey.files.delimited import THOUSANDS
from mcbpso_jax.survey.files.grid import HEAD, Grid, read_grid
from mcbpso_jax.survey.files.limits import MAX_CELLS, check_size
from mcbpso_jax.survey.files.lines import Lines
from mcbpso_jax.survey.notes import Note, listing, quoted
from mcbpso_jax.survey.platforms.base import Platform

_POINTED = re.compile(r"\s*[+\-−]?\d*\.\d+\s*")


_FILLED = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</c>)')
# A cell with a value takes at least this many bytes of a sheet's XML.
_BLOCK, _LEAST_CELL = 2**22, 15


def _check_pointed(cells: list[tuple[int, str]]) -> None:
    """Numbers stored as text: 1.200 is a decimal only if another of them, such as 1.2, shows it."""
    if cells and all(re.fullmatch(THOUSANDS, cell.strip()) for _, cell in cells):
        raise InputError(
            f"Row {cells[0][0]} has {quoted(cells[0][1])} stored as text, where the point could be a decimal "
            "mark or a thousands separator. Convert such cells to numbers in the spreadsheet."
        )


def _text(cell: object) -> str:
    """A cell as a text file would hold it, with every digit."""
    return repr(cell) if isinstance(cell, float) and not cell.is_integer() else text_of(cell)


def _check_extent(path: Path, number: int) -> None:
    """Refuse a sheet past the limits before it is loaded, which takes memory for every empty cell too."""
    with ZipFile(path) as archive:
        book, links = (
            fromstring(archive.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        sheet = book.findall(".//{*}sheet")[number]
        link = next(value for name, value in sheet.items() if name.endswith("}id"))
        target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
        part = archive.getinfo(target[1:] if target.startswith("/") else f"xl/{target}")
        with archive.open(part) as file:
            block = file.read(_BLOCK)
            stated = re.search(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', block)
            rows, columns = (int(stated[2]), _column_number(stated[1])) if stated else (0, 0)
            if stated and (rows * columns <= MAX_CELLS or part.file_size >= _LEAST_CELL * rows * columns):
                return check_size(rows - HEAD, columns)
            # The stated size also counts cells that are only formatted, so those with values are looked for.
            rows = columns = 0
            while block:
                if cells := _FILLED.findall(block):
                    rows = int(cells[-1][1])
                    columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
                    check_size(rows - HEAD, columns)
                block = file.read(_BLOCK)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0)


def read(path: Path, sheet: str | int | None, known: Sequence[Platform] | None) -> Grid:
    """One worksheet, chosen by name or by number from 1. Formulas give their stored values."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
    pages = [page for page in book.sheets_metadata if page.typ == SheetTypeEnum.WorkSheet]
    titles = [page.name for page in pages]
    shown = [page.name for page in pages if page.visible == SheetVisibleEnum.Visible]
    by_number = {str(number): title for number, title in enumerate(titles, 1)}
    title = shown[0] if sheet is None else str(sheet) if sheet in titles else by_number.get(str(sheet))
    if title is None:
        raise InputError(f"{path.name} has no sheet {quoted(str(sheet))}. It has {listing(titles)}.")
    if path.suffix.lower() in (".xlsx", ".xlsm") and is_zipfile(path):
        _check_extent(path, [page.name for page in book.sheets_metadata].index(title))
    page = book.get_sheet_by_name(title, load_merged_cells=False)
    check_size(page.total_height - HEAD, page.total_width)
    rows = list(enumerate(page.to_python(skip_empty_area=False), 1))
    lines = [(number, list(map(_text, row))) for number, row in rows]
    pointed = [
        (n, cell) for n, row in rows for cell in row if isinstance(cell, str) and _POINTED.fullmatch(cell)
    ]
    others = [other for other in shown if other != title] if sheet is None else []
    choice = f"Read the sheet {quoted(title)}. Use --sheet for another: {listing(others)}."
    try:
        grid = read_grid(Lines.of([(number, row if any(row) else []) for number, row in lines]), known)
    except InputError as error:
        raise InputError(f"{error} {choice}" if others else str(error)) from None
    _check_pointed([(n, cell) for n, cell in pointed if len(grid.lines) and n >= grid.lines[0]])
    if others:
        grid.notes.append(Note("sheet", choice, warning=True))
    return grid
