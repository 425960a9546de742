"""Tables that are safe to open in a spreadsheet."""

import io
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import number_of
from mcbpso_jax.survey.files.formats import FORMATS, UNREAD, WORKBOOKS

_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SHEET_ROWS = 2**20


def guarded(value: object) -> object:
    """Text that a spreadsheet would run, behind an apostrophe. Anything else is unchanged."""
    if isinstance(value, str) and _FORMULA.match(value) and number_of(value) is None:
        return "'" + value
    return value


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_bytes(frame: pd.DataFrame, separator: str = ",") -> bytes:
    """UTF-8 CSV without the index, in which no text can become a formula."""
    safe = frame.copy(deep=False)
    for i, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "iufb":
            safe.isetitem(i, frame.iloc[:, i].astype(object).map(guarded))
    safe.columns = [guarded(name) for name in frame.columns]
    # Windows line ends make the writer quote a lone carriage return, which would start a new row.
    return safe.to_csv(index=False, sep=separator, lineterminator="\r\n").encode()


def xlsx_bytes(frame: pd.DataFrame) -> bytes:
    """A workbook of one sheet, without the index, in which text is stored as text."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(frame) >= _SHEET_ROWS:
        raise InputError(
            f"A worksheet holds {_SHEET_ROWS - 1:,} rows, not {len(frame):,}. Write a .csv file."
        )
    book, written = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _NOT_XML.sub("\ufffd", value))
        text.data_type = "s"
        return text

    for row in (list(frame.columns), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()):
        sheet.append(list(map(cell, row)))
    book.save(written)
    return written.getvalue()


def table_writer(path: Path) -> Callable[[pd.DataFrame], bytes]:
    """What makes a table the kind of file that `path` names. Any name that is no format's gets CSV."""
    writers = {".xlsx": xlsx_bytes, ".tsv": partial(csv_bytes, separator="\t")}
    suffix = path.suffix.lower()
    if suffix not in writers and suffix in (*WORKBOOKS, *FORMATS, *UNREAD, ".gz"):
        raise InputError(f"{suffix} files are not written. End the name {path.name} in .csv, .tsv or .xlsx.")
    return writers.get(suffix, csv_bytes)  # type: ignore[return-value]
