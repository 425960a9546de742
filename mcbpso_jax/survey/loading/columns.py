"""Each column of a table, read by itself: as an item with its responses, or set aside."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from mcbpso_jax.survey.cells import BLANK_MARKS, Cells, key, text_of
from mcbpso_jax.survey.codebook.entry import LIST, NON_QUESTIONS, Codebook, Entry
from mcbpso_jax.survey.codebook.infer import infer_item
from mcbpso_jax.survey.codebook.meanings import implied
from mcbpso_jax.survey.codebook.non_questions import non_question_type
from mcbpso_jax.survey.codebook.strays import stray_rows
from mcbpso_jax.survey.codebook.write_ins import (
    FEWEST_PEOPLE,
    may_quote,
    own_words,
    pool_write_ins,
    rare_words,
)
from mcbpso_jax.survey.files.table import Table
from mcbpso_jax.survey.items import BLANK, OTHER, Item, Responses
from mcbpso_jax.survey.notes import Note, count, listing, quoted
from mcbpso_jax.survey.versions import guards, interprets

NEVER_ASK = "never to be asked"

# Per kind of note: its text, with a place for the columns that it is about.
_REMARKS = {
    "non-answers": "Answers that say there is no answer are kept apart, off the scale: {}.",
    "numbered answers": (
        "Ordered by the numbers that their answers carry: {}. If one has no order, give it the type nominal."
    ),
    "write-ins": (
        f"Answers that fewer than {FEWEST_PEOPLE} people gave are not kept, and count as {OTHER!r}: {{}}. To "
        "keep one that is a choice, list it under `levels` in a codebook."
    ),
    "spelling": "Read as the commoner spelling of the same answer: {}.",
}


class Stray(NamedTuple):
    """A wild cell that was read as no answer. Its `value` is empty if it may be a person's own."""

    column: str
    value: str
    place: str

    def __str__(self) -> str:
        return f"{quoted(self.value) if self.value else 'a value'} in {self.column} ({self.place})"


@dataclass
class Candidates:
    """The columns of a table, sorted into items and the rest."""

    leaves: dict[str, Item] = field(default_factory=dict)
    responses: dict[str, Responses] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    strays: list[Stray] = field(default_factory=list)
    items: tuple[Item, ...] = ()

    def drop(self, name: str, reason: str) -> None:
        """Set a column aside."""
        self.leaves.pop(name, None)
        self.responses.pop(name, None)
        self.set_aside[name] = reason


def _implied(name: str, cells: Cells, entry: Entry, remarks: dict[str, list[str]]) -> Entry:
    """The entry with what the answers imply, of which `remarks` are told."""
    known = implied(cells, entry)
    apart = [c for c in known.off_scale or () if c not in (entry.off_scale or ()) and cells.among([c]).any()]
    if apart:
        labels = entry.value_labels or {}
        said = (f"{code} = {labels[code]}" if code in labels else code for code in apart)
        remarks["non-answers"].append(f"{name} ({listing(said, 4)})")
    if not entry.levels and any(word in (known.levels or ()) for word in cells.used_words):
        remarks["numbered answers"].append(name)
    return known


def read_columns(
    table: Table,
    entries: Codebook,
    found: Candidates,
    blanks: bool,
    measured: Collection[str],
    named: Mapping[str, Collection[str]],
) -> None:
    """Put each column that is not yet set aside into `found`. `named` are the answers in rules."""
    marks, remarks = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for name, entry in entries.items():
        if name in found.set_aside or entry.type == LIST:  # a list is read through its boxes
            continue
        if entry.role == "never ask":
            found.drop(name, NEVER_ASK)
            continue
        raw = table.cells(name)
        cells = raw.answers(entry.missing or (), (*(entry.levels or ()), *(entry.off_scale or ())))
        described = entry.type or entry.levels or (entry.value_labels and len(cells.numbers))
        kind = entry.type if described else non_question_type(name, cells, may_identify=name not in measured)
        if kind in NON_QUESTIONS:
            found.drop(name, NON_QUESTIONS[kind])
            continue
        for word in raw.used_words:
            if key(word) in BLANK_MARKS and word not in cells.used_words:
                marks[word].append(name)
        rare = set(map(key, rare_words(cells, table.people))) if raw.respelled else ()
        remarks["spelling"] += [
            f"{quoted(word)} in {name}" for word in raw.respelled if key(word) not in rare
        ]
        strays, words = np.empty(0, int), []
        if interprets(table.version):
            strays = stray_rows(cells, entry)
            for row in strays:
                value = text_of(cells.number[row])
                found.strays.append(Stray(name, value * may_quote(value), table.place(row)))
            cells = cells.blanked(np.isin(np.arange(len(cells.number)), strays)) if len(strays) else cells
        if guards(table.version) and (
            words := own_words(name, cells, entry, table.people, named.get(name, ()))
        ):
            if len(words) == len(cells.distinct()[1]) and not (
                entry.type or entry.levels or entry.value_labels
            ):
                found.drop(name, NON_QUESTIONS["text"])
                continue
            remarks["write-ins"].append(f"{name} ({count(cells.among(words).sum(), 'row')})")
            cells, entry = pool_write_ins(cells, entry, words)
        if interprets(table.version):
            entry = _implied(name, cells, entry, remarks)
        leaf, notes = infer_item(name, cells, entry, blanks=blanks)
        found.leaves[name] = replace(leaf, pooled=True) if words or entry.pooled else leaf
        found.responses[name], _ = found.leaves[name].respond(raw)
        found.responses[name].code[strays] = BLANK
        found.notes += notes
    for word, names in marks.items():
        text = f"{quoted(word)} was read as a blank in {listing(names)}. To keep it, list it in `levels`."
        found.notes.append(Note("blank marks", text, warning=word.startswith("#")))
    for kind, text in _REMARKS.items():
        if remarks[kind]:
            found.notes.append(Note(kind, text.format(listing(remarks[kind], 12))))
