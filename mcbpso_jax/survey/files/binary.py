"""Parquet, SPSS, Stata and SAS files, whose columns come with their types."""

import codecs
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcbpso_jax.survey.cells import key, text_of
from mcbpso_jax.survey.codebook.entry import Codebook, Entry
from mcbpso_jax.survey.files.limits import check_size
from mcbpso_jax.survey.notes import Note

# The bytes that describe one column of a SAS transport file.
_XPORT_HEADER = 140


def _as_typed(column: pd.Series) -> np.ndarray:
    """Single-precision numbers as they were typed, so that 1.1 equals the 1.1 of a text file."""
    values, index = np.unique(column.to_numpy(dtype=np.float32, na_value=np.nan), return_inverse=True)
    return values.astype(str).astype(np.float64)[index]


def read_parquet(path: Path, encoding: str | None) -> tuple[pd.DataFrame, Codebook, list[Note]]:
    """A Parquet file. A named index becomes a column."""
    import pyarrow.parquet

    size = pyarrow.parquet.read_metadata(path)
    check_size(size.num_rows, size.num_columns)
    frame = pd.read_parquet(path)
    frame = frame.reset_index(drop=not any(frame.index.names))
    for name in frame.select_dtypes("float32"):
        frame[name] = _as_typed(frame[name])
    return frame, {}, []


def _readstat_entry(name: str, meta: Any) -> Entry:
    labels = {key(code): text_of(text) for code, text in meta.variable_value_labels.get(name, {}).items()}
    ends = [(text_of(span["lo"]), text_of(span["hi"])) for span in meta.missing_ranges.get(name, [])]
    missing = tuple(low if low == high else f"{low}..{high}" for low, high in ends)
    return Entry(
        label=text_of(meta.column_names_to_labels.get(name)) or None,
        # SPSS calls any column with few values nominal unless told otherwise, so only "ordinal" is a choice.
        type="ordinal" if meta.variable_measure.get(name) == "ordinal" else None,
        missing=missing or None,
        value_labels=labels or None,
    )


def _iconv_name(encoding: str) -> str:
    """One of Python's names for an encoding, as the library that ReadStat converts with spells it."""
    name = codecs.lookup(encoding).name.removesuffix("-sig").replace("iso8859", "iso-8859")
    return {"mac-roman": "macintosh"}.get(name, name.replace("euc_", "euc-")).upper()


def _texts(frame: pd.DataFrame, meta: Any) -> Iterator[str]:
    yield from filter(None, meta.column_labels)
    yield from (label for labels in meta.variable_value_labels.values() for label in labels.values())
    for name in frame.columns:
        yield from frame[name].dropna().unique()


def _cut_short(read: Callable[..., Any], path: Path, meta: Any) -> list[Note]:
    """ReadStat silently drops a last byte that is not UTF-8, so look at the bytes, which Latin-1 keeps."""
    worded = [n for n, kind in meta.readstat_variable_types.items() if kind == "string" and n.isascii()]
    chosen = {"usecols": worded} if worded else {"metadataonly": True}
    for text in _texts(*read(str(path), encoding="ISO-8859-1", **chosen)):
        if "\ufffd" in str(text).encode("latin-1", "ignore").decode(errors="replace")[-1:]:
            warning = (
                f"{path.name} has text that is not UTF-8, whose last character was lost. Unless "
                "the file cut it short, name its encoding with --encoding, such as cp1252."
            )
            return [Note("encoding", warning, warning=True)]
    return []


def read_readstat(kind: str, path: Path, encoding: str | None) -> tuple[pd.DataFrame, Codebook, list[Note]]:
    """An SPSS, Stata or SAS file: its codes, and its labels and missing values as a codebook."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    # A portable file carries its own table of characters.
    options: dict[str, Any] = {"encoding": _iconv_name(encoding)} if encoding and kind != "por" else {}
    try:
        _, meta = read(str(path), metadataonly=True, **options)
        # A transport file does not count its rows, but they all have one length.
        length = sum(meta.variable_storage_width.values()) if kind == "xport" else 0
        counted = (
            (path.stat().st_size - _XPORT_HEADER * (meta.number_columns + 10)) // length if length else 0
        )
        check_size(meta.number_rows or counted, meta.number_columns)
        # SPSS's missing values are ordinary codes. Stata's and SAS's (.a to .z) arrive as blanks.
        frame, meta = read(str(path), **options, **({"user_missing": True} if kind == "sav" else {}))
    except pyreadstat.ReadstatError as error:
        if not re.search("encoding|character set", str(error)):
            raise
        raise UnicodeError from error
    for name, stored in meta.readstat_variable_types.items():
        if stored == "float" and frame[name].dtype.kind == "f":
            frame[name] = _as_typed(frame[name])
    notes = _cut_short(read, path, meta) if meta.file_encoding == "UTF-8" else []
    return frame, {name: _readstat_entry(name, meta) for name in frame.columns}, notes
