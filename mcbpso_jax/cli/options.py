"""Arguments and options that several commands share."""

import csv
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from mcbpso_jax.survey import Reading


def option(text: str, panel: str | None, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, metavar=metavar, show_default=False)


def split(text: str | Sequence[str] | None) -> tuple[str, ...]:
    """The parts of a comma-separated option, given once or more. A part in double quotes may hold commas.

    One without them is cut up too, and `Names.rejoined` mends it once the names are known.
    """
    lines = [" ".join(line.splitlines()) for line in ([text] if isinstance(text, str) else text or ())]
    parts = (part for line in lines for part in next(csv.reader([line], skipinitialspace=True)))
    return tuple(filter(None, map(str.strip, parts)))


READING, DESIGN = "Reading the data", "Survey design"

Data = Annotated[Path, typer.Argument(metavar="DATA", help="A table with one row per person.")]
Saved = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a saved result.")]
Overwrite = Annotated[bool, option("Replace a file that this command did not write.", None, "--overwrite")]
FormId = Annotated[
    str | None, option("A form's id. Default: the recommended one.", None, "--form", metavar="ID")
]
IdColumn = Annotated[str | None, option("A column to carry into the output.", None, "--id", metavar="COLUMN")]

Target = Annotated[
    str | None,
    option('The outcome: a column, or a rule such as "total >= 10".', None, "--target", metavar="COLUMN"),
]
Positive = Annotated[str | None, option("The outcome of a case.", READING, "--positive", metavar="VALUE")]
Exclude = Annotated[
    list[str] | None, option("Columns that are not items.", READING, "--exclude", metavar="A,B")
]
CodebookOption = Annotated[
    list[Path] | None,
    option(
        "Items' types, labels and missing codes. Repeat it to overlay.", READING, "--codebook", metavar="FILE"
    ),
]
Missing = Annotated[
    list[str] | None,
    option("Codes that mean no answer in every column.", READING, "--missing", metavar="77,99"),
]
Where = Annotated[
    str | None, option('Keep only these rows, as in "AGE >= 6".', READING, "--where", metavar="RULE")
]
Encoding = Annotated[
    str | None, option("The text encoding. Default: UTF-8.", READING, "--encoding", metavar="NAME")
]
Sheet = Annotated[str | None, option("The sheet of a workbook.", READING, "--sheet", metavar="NAME")]
Blanks = Annotated[
    str,
    option(
        "Which blanks may predict: explained (default), by skip logic or a refusal; signal, all; fill, none.",
        READING,
        "--blanks",
        metavar="KIND",
    ),
]
Weights = Annotated[str | None, option("Sampling weights.", DESIGN, "--weights", metavar="COLUMN")]
Groups = Annotated[
    str | None,
    option(
        "Households or clusters, kept whole. Default: an identifier that repeats, or say none.",
        DESIGN,
        "--groups",
        metavar="COLUMN",
    ),
]
Strata = Annotated[
    str | None, option("Strata within which groups are numbered.", DESIGN, "--strata", metavar="COLUMN")
]
Subgroups = Annotated[
    list[str] | None,
    option("Columns by which to break down performance.", DESIGN, "--subgroups", metavar="A,B"),
]
Versus = Annotated[
    str | None,
    option('The screen in use, to compare with, as in "q1 + q2 >= 3".', DESIGN, "--versus", metavar="RULE"),
]
FloorWithin = Annotated[
    str | None,
    option(
        "Keep the sensitivity in each subgroup of this column.", DESIGN, "--floor-within", metavar="COLUMN"
    ),
]


def fields_of(kind: type, context: typer.Context) -> dict[str, Any]:
    """Those of a command's options that are named as a field of this dataclass."""
    return {field.name: context.params[field.name] for field in fields(kind) if field.name in context.params}


def reading_of(context: typer.Context) -> "Reading":
    """Those of a command's options that say how to read its data."""
    from mcbpso_jax.survey import Reading

    given = fields_of(Reading, context)
    lists: dict[str, Any] = {name: split(given.get(name)) for name in ("exclude", "missing", "subgroups")}
    return Reading(**given | lists)
