"""Tables that are safe to open in a spreadsheet."""

import io
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import number_of
from mcbpso_jax.survey.files.formats import FORMATS, UNREAD, WORKBOOKS
from mcbpso_jax.survey.files.lines import as_numpy

_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")
# No text that starts with an ASCII letter or a digit is a formula.
_NOT_PLAIN = r"^[^0-9A-Za-z]"
_TEXT = pa.large_string()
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


def _amended(texts: pa.Array, rows: np.ndarray, others: list[str]) -> pa.Array:
    return pc.replace_with_mask(texts, rows, pa.array(others, texts.type)) if others else texts


def _floats(numbers: np.ndarray) -> pa.Array:
    """Floats as `repr` spells them, and NaN as nothing. Arrow is quicker, and agrees on plain fractions."""
    index, bits = pd.factorize(numbers.view(np.int64))  # as floats, 0.0 and -0.0 would be one
    distinct = bits.view(np.float64)
    odd = ~((abs(distinct) >= 1e-4) & (abs(distinct) < 1e9) & (distinct != np.trunc(distinct)))
    others = [repr(number) if number == number else "" for number in distinct[odd].tolist()]
    return _amended(pa.array(distinct).cast(_TEXT), odd, others).take(index)


def _fields(column: pd.Series, separator: str) -> pa.Array:
    """A column's cells as they are written in a row."""
    if column.dtype == np.float64:
        return _floats(column.to_numpy())
    if column.dtype.kind in "iu":
        return pa.array(column).cast(_TEXT).fill_null("")
    if isinstance(column.dtype, pd.StringDtype):
        texts = pa.chunked_array([pa.array(column, _TEXT)]).combine_chunks().fill_null("")
        odd = as_numpy(pc.match_substring_regex(texts, _NOT_PLAIN))
        texts = _amended(texts, odd, [str(guarded(text)) for text in as_numpy(texts.filter(odd))])
    else:
        cells = zip(column.array if column.dtype.kind == "f" else column.tolist(), column.isna(), strict=True)
        texts = pa.array(["" if blank else str(guarded(cell)) for cell, blank in cells], _TEXT)
    # A lone carriage return is quoted too, since it would start a new row.
    special = as_numpy(pc.match_substring_regex(texts, f'["\\r\\n{re.escape(separator)}]'))
    quoted = ['"' + text.replace('"', '""') + '"' for text in as_numpy(texts.filter(special))]
    return _amended(texts, special, quoted)


def csv_bytes(frame: pd.DataFrame, separator: str = ",") -> bytes:
    """UTF-8 CSV without the index, in which no text can become a formula. Cells are spelled as by pandas."""
    names = _fields(pd.Series(list(frame.columns), dtype=object), separator)
    columns = [
        pa.concat_arrays([names[i : i + 1], _fields(column, separator)])
        for i, (_, column) in enumerate(frame.items())
    ]
    if len(columns) == 1:  # an empty line would be no row
        columns[0] = pc.if_else(pc.equal(columns[0], ""), '""', columns[0])
    if not columns:
        return b"\r\n" * (len(frame) + 1)
    rows = pc.binary_join_element_wise(*columns, pa.scalar(separator, _TEXT))
    lines = pc.binary_join(pa.LargeListArray.from_arrays([0, len(rows)], rows), pa.scalar("\r\n", _TEXT))
    return b"".join([lines[0].as_buffer(), b"\r\n"])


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
