"""ARFF files, tidied and then read by SciPy."""

import io
import re
from pathlib import Path

import pandas as pd

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import key, text_of
from mcbpso_jax.survey.codebook.entry import Codebook, Entry
from mcbpso_jax.survey.files.delimited import check_rows, read_text, text_blocks
from mcbpso_jax.survey.files.limits import check_size
from mcbpso_jax.survey.notes import Note, count, listing

_FIELD = re.compile(r"""(?:^|,)(\s*(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")\s*|[^,]*)""")


def _repaired(text: str) -> tuple[str, list[Note]]:
    """The file without spaces round values, and without empty fields in rows that have too many."""
    lines = [line.strip() for line in text.splitlines()]
    start = next((i + 1 for i, line in enumerate(lines) if line.lower().startswith("@data")), None)
    if start is None:
        raise InputError("The ARFF file has no @data line.")
    width = sum(line.lower().startswith("@attribute") for line in lines[:start])
    check_size(len(lines) - start, width)
    spaced, commas = [], []
    for i in range(start, len(lines)):
        if not lines[i] or lines[i].startswith("%"):
            continue
        raw = _FIELD.findall(lines[i])
        fields = [field.strip() for field in raw]
        if fields != raw:
            spaced.append(i + 1)
        if len(fields) > width:
            fields = [field for field in fields if field]
            commas.append(i + 1)
        if len(fields) != width or lines[i].startswith("{"):
            raise InputError(
                f"Line {i + 1} has {count(len(fields), 'value')} for {count(width, 'attribute')}. "
                "Each row needs one value per attribute; sparse ARFF is not read."
            )
        # One kind of quote throughout, since the reader takes its dialect from the first row.
        values = [field[1:-1] if field[:1] in ("'", '"') else field or "?" for field in fields]
        lines[i] = ",".join('"' + value.replace('"', '""') + '"' for value in values)
    notes = [
        Note("repair", f"Removed stray {what} on {count(len(found), 'line')}: {listing(found)}.")
        for what, found in (("spaces or tabs", spaced), ("commas", commas))
        if found
    ]
    return "\n".join(lines) + "\n", notes


def _restored(value: object) -> str:
    return re.sub(r"&(\d+);", lambda code: chr(int(code[1])), text_of(value))


def read(path: Path, encoding: str | None) -> tuple[pd.DataFrame, Codebook, list[Note]]:
    """An ARFF file of numeric, nominal and date attributes."""
    from scipy.io import arff

    header = re.split("(?im)^\\s*@data", next(text_blocks(path, encoding), ""))[0]
    check_rows(text_blocks(path, encoding), header.lower().count("@attribute"), header.count("\n") + 1)
    text, notes = _repaired(read_text(path, encoding))
    # SciPy keeps nominal values as ASCII, so other characters pass through it as numbered references.
    records, meta = arff.loadarff(io.StringIO(re.sub(r"[^\0-\x7f]|&", lambda c: f"&{ord(c[0])};", text)))
    columns, codebook = {}, {}
    for name in meta.names():
        kind, levels = meta[name]
        column = pd.Series(records[name])
        if kind == "nominal":
            column = column.map(_restored).replace("?", None)
            codebook[_restored(name)] = Entry(value_labels={key(v): v for v in map(_restored, levels)})
        columns[_restored(name)] = column
    return pd.DataFrame(columns), codebook, notes
