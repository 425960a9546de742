"""Going back to a study's own table. The folds are drawn again, so it must be that table, in that order."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from mcbpso_jax.errors import InputError
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.outcomes.record import Record
from mcbpso_jax.survey import Data, Item, Reading, Survey, Table, read_table
from mcbpso_jax.survey.digest import another_table, as_digested
from mcbpso_jax.survey.notes import listing


def own_survey(result: Findings, data: Data | Survey, codebook: Any = None) -> Survey:
    """The study's table, read as the study read it. A `Survey` is only checked.

    A `codebook` is laid over the study's own, and may only add wording and labels.
    """
    described, reading = result.contents.data, result.contents.data.read_as
    known = [*described.saved_items, *(item for form in result.forms.values() for item in form.encoder.items)]
    if isinstance(data, Survey):
        if codebook is not None:
            raise InputError("A codebook cannot be laid over a survey that is read already. Pass the table.")
        survey = replace(data, reading=replace(data.reading, blanks=reading.blanks))
        return _as_studied(survey, result.contents, known)
    table = _in_order_of(data, reading, described.column_order)
    survey = _as_studied(result.outcome.reload(described, table, reading), result.contents, known)
    if codebook is None:
        return survey
    changed = "The codebook changes how the data are read or scored. Here it may only add wording and labels."
    reading = replace(reading, codebook=(*reading.codebooks, *Reading(codebook=codebook).codebooks))
    try:
        worded = _as_studied(result.outcome.reload(described, table, reading), result.contents, known)
    except InputError as error:
        raise InputError(f"{changed} With it: {error}") from None
    if worded.fingerprint() != survey.fingerprint():
        raise InputError(changed)
    return worded


def _in_order_of(data: Data, reading: Reading, names: Sequence[str]) -> Table:
    """The table with these columns in this order, and any others where they were."""
    table = read_table(data, reading.encoding, reading.sheet, reading.version)
    known = [name for name in names if name in table.frame]
    moved, in_turn = set(known), iter(known)
    return replace(
        table, frame=table.frame[[next(in_turn) if n in moved else n for n in table.frame.columns]]
    )


def with_items[S: Survey](survey: S, names: Sequence[str]) -> S:
    """The survey with a study's items, in their order, and no others."""
    survey = replace(survey.requiring(names), withheld=None)
    if lost := [name for name in names if name not in survey.names]:
        reasons = (f"{n} ({survey.set_aside[n]})" if n in survey.set_aside else n for n in lost)
        raise another_table(f"they lack the study's {listing(reasons)}")
    return survey.only(names)


def _as_studied(survey: Survey, record: Record, known: Iterable[Item]) -> Survey:
    """The survey as a study had it. Any other is refused, by the columns that differ.

    A result that was saved without a digest can name only those of `known` items, and knows no other order.
    """
    described = record.data
    design = {"weights": described.weighted, "groups": described.groups, "strata": described.strata}
    if lost := [name for name, used in design.items() if used and getattr(survey, name) is None]:
        columns = ", ".join(f"{name}=COLUMN" for name in lost)
        raise InputError(
            f"The study was given its {' and '.join(lost)} apart from the table. In Python, pass "
            f"load_survey(table, target, {columns}, ...), with the study's codebook, in "
            "place of the table."
        )
    if len(survey.y) != described.rows:
        raise another_table(f"they have {len(survey.y):,} rows, and the study had {described.rows:,}")
    survey = with_items(survey, described.items)
    if described.digest is not None:
        return as_digested(survey, described.digest)
    if survey.fingerprint() == record.identity["data"]:
        return survey
    saved = {leaf.name: leaf.usual for item in known for leaf in item.leaves if leaf.usual}
    if differ := [name for name, leaf in survey.leaves.items() if saved.get(name, leaf.usual) != leaf.usual]:
        raise another_table(f"they differ in {listing(differ)}")
    raise another_table("answers differ, or the rows are in another order, which so old a result cannot undo")
