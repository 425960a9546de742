"""Warnings about a survey as it was read."""

from collections.abc import Iterable, Sequence

from mcbpso_jax.survey.cells import AMOUNT, number_of, text_of
from mcbpso_jax.survey.codebook.entry import Codebook, Entry
from mcbpso_jax.survey.codebook.scales import beside_a_scale
from mcbpso_jax.survey.expressions.parser import parse_rule
from mcbpso_jax.survey.files.table import Table
from mcbpso_jax.survey.items import Item
from mcbpso_jax.survey.loading.columns import Stray
from mcbpso_jax.survey.notes import Note, count, listing, quoted
from mcbpso_jax.survey.reading import Reading
from mcbpso_jax.survey.survey import Survey


def code_notes(names: Iterable[str], table: Table) -> list[Note]:
    """Say which undeclared values of these columns were taken for codes, and which others may be."""
    taken, kept = [], []
    for name in dict.fromkeys(filter(None, map(table.names.get, names))):
        entry = table.codebook.get(name, Entry())
        taken += [f"{name} ({', '.join(entry.suspected)})"] if entry.suspected else []
        kept += [f"{name} ({', '.join(entry.doubtful)})"] if entry.doubtful else []
    texts = {
        f"were read as no answer in {count(len(taken), 'column')}: {listing(taken)}. To keep them as "
        "answers, give the item `-` under `missing` in a codebook.": taken,
        f"may also be answers, and were read as such: {listing(kept)}. If they are codes, list them under "
        "`missing` in a codebook.": kept,
    }
    return [
        Note("undeclared codes", f"Values that look like codes for no answer {text}", warning=True)
        for text, found in texts.items()
        if found
    ]


def stray_notes(cells: Sequence[Stray]) -> list[Note]:
    """Say where the wild cells are."""
    text = (
        f"Cells that lie far from every other answer were read as no answer: {listing(cells, 12)}. "
        "Correct them in the file, or keep them with `-` under `missing` in a codebook."
    )
    return [Note("stray cells", text, warning=True)] if cells else []


def missing_notes(names: Iterable[str], table: Table, codebook: Codebook, reading: Reading) -> list[Note]:
    """`--missing 77` also takes the age of everyone who is 77, in the named columns and in `--where`."""
    codes = [number for code in reading.missing_codes if (number := number_of(code)) is not None]
    if not codes:
        return []
    ruled = parse_rule(reading.where).names if reading.where else ()
    found = []
    for name in dict.fromkeys(filter(None, map(table.names.get, (*names, *ruled)))):
        cells = table.cells(name)
        values = cells.answers(codebook.get(name, Entry()).missing or ()).numbers
        for code in codes if len(values) > 1 else ():
            inside = values[0] < code <= values[-1] + 1 and code not in values
            if inside and (rows := (cells.number == code).sum()):
                found.append(f"{text_of(code)} in {name} ({count(rows, 'row')})")
    text = (
        f"--missing removed values that lie among real answers: {listing(found)}. If they are answers, "
        "give those items `-` under `missing` in a codebook."
    )
    return [Note("missing codes", text, warning=True)] if found else []


def _odd_answers(leaf: Item) -> list[str]:
    words = [answer for answer in leaf.levels if number_of(answer) is None]
    if len(words) < len(leaf.levels) or all(map(AMOUNT.fullmatch, words)):
        return words
    return beside_a_scale(words)


def odd_answer_notes(survey: Survey, codebook: Codebook) -> list[Note]:
    """One odd answer can turn a scale, or a column of numbers, into unordered categories."""
    found = []
    for leaf in survey.leaves.values():
        entry = codebook.get(leaf.name, Entry())
        inferred = leaf.type == "nominal" and not (entry.type or entry.levels or entry.value_labels)
        if inferred and (odd := _odd_answers(leaf)):
            found.append(f"{leaf.name} ({listing(map(quoted, odd), 3)})")
    text = (
        f"These answers made their items unordered categories: {listing(found)}. Correct any that is "
        "mistyped, or give the item's order as `levels` in the codebook."
    )
    return [Note("odd answers", text, warning=True)] if found else []


def gate_notes(survey: Survey) -> list[Note]:
    """Name the skip logic that was found."""
    found = [f"{name} (answered only if {proposal.rule})" for name, proposal in survey.proposals.items()]
    text = (
        f"Another column explains the blanks of {count(len(found), 'item')}: {listing(found, 12, '; ')}. "
        "An exported form says when to skip such an item. For it to ask the gate and skip by itself, check "
        "the rules with `mcbpso inspect`, which can write them into a codebook."
    )
    return [Note("explained blanks", text)] if found else []
