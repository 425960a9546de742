"""A tick-box column for each choice of a question whose cells list the choices."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from mcbpso_jax.survey.cells import Cells, key
from mcbpso_jax.survey.codebook.entry import LIST, Entry
from mcbpso_jax.survey.codebook.lists import find_choices, read_ticks
from mcbpso_jax.survey.codebook.scales import is_stock_non_answer
from mcbpso_jax.survey.codebook.write_ins import FEWEST_PEOPLE, may_quote
from mcbpso_jax.survey.files.table import Table
from mcbpso_jax.survey.items import OTHER
from mcbpso_jax.survey.loading.people import persons
from mcbpso_jax.survey.notes import Note, count, listing
from mcbpso_jax.survey.versions import guards


def _may_list(name: str, frame: pd.DataFrame, entry: Entry) -> bool:
    """A quick look, which most columns fail."""
    if entry.type or entry.levels or entry.part_of:
        return entry.type == LIST
    texts = "\n".join(map(str, frame[name].tolist()))
    return bool(re.search("[;|, ]" if entry.separator == " " else r"[;|,]|\d \d", texts))


def _with_write_ins(
    cells: Cells, entry: Entry, choices: tuple[str, ...], ticks: np.ndarray, people: np.ndarray
) -> tuple[tuple[str, ...], np.ndarray, bool]:
    """The choices and ticks with one box, "other", for words that few people gave, and whether any did."""
    listed = set(map(key, (*(entry.levels or ()), *(entry.value_labels or {}))))
    kept = tuple(
        choice
        for choice, ticked in zip(choices, ticks.T, strict=True)
        if key(choice) in listed
        or may_quote(choice)
        or is_stock_non_answer(choice)
        or len(np.unique(people[ticked])) >= FEWEST_PEOPLE
    )
    ticks, others = read_ticks(cells, kept)
    if not others.any():
        return kept, ticks, False
    if OTHER not in map(key, kept):
        return (*kept, OTHER), np.column_stack([ticks, others]), True
    ticks[:, [*map(key, kept)].index(OTHER)] |= others
    return kept, ticks, True


def with_tick_boxes(table: Table) -> Table:
    """The table with the columns `question/choice` after each list, and their entries in its codebook."""
    parted = {entry.part_of for name, entry in table.codebook.items() if name in table.frame}
    codebook, boxes, order, read = dict(table.codebook), dict[str, np.ndarray](), list[str](), list[str]()
    people = cache(lambda: persons(table))
    for name, dtype in table.frame.dtypes.items():
        entry = codebook.get(name, Entry())
        order.append(name)
        if (
            name in parted
            or (dtype.kind != "O" and entry.type != LIST)
            or not _may_list(name, table.frame, entry)
        ):
            continue
        raw = table.cells(name)
        cells = raw.answers(entry.missing or ())
        choices = entry.levels or tuple(find_choices(cells, entry.separator, entry.type == LIST))
        if not choices or any(f"{name}/{choice}" in table.frame for choice in choices):
            codebook |= {name: replace(entry, type=None)} if entry.type else {}
            continue
        ticks, others = read_ticks(cells, choices)
        pooled = False
        if guards(table.version):
            choices, ticks, pooled = _with_write_ins(cells, entry, choices, ticks, people())
        # A blank is an empty box, so a cell with a missing code gives each box a code of its own.
        values = np.where(raw.among(entry.missing or ())[:, None], -1.0, ticks)
        for choice, column in zip(choices, values.T, strict=True):
            label = (entry.value_labels or {}).get(key(choice), choice)
            box = Entry(label=label, type="tickbox", levels=("1",), part_of=name, option=choice)
            box = replace(box, pooled=True) if pooled and key(choice) == OTHER else box
            order.append(part := f"{name}/{choice}")
            boxes[part] = column
            codebook[part] = replace(
                box.under(codebook.get(part, Entry())), missing=("-1",) if entry.missing else ()
            )
        codebook[name] = replace(entry, type=LIST, levels=choices)
        left = f"; write-ins count as {OTHER!r}" if pooled else "; write-ins not used" * bool(others.any())
        read.append(f"{name} ({count(len(choices), 'choice')}{left})")
    if not boxes:
        return replace(table, codebook=codebook)
    frame = pd.concat([table.frame, pd.DataFrame(boxes, index=table.frame.index)], axis=1)[order]
    text = (
        f'Read as "tick all that apply", with a box for each choice: {listing(read)}. If the cells of one '
        "are single answers, give it the type nominal."
    )
    return replace(table, frame=frame, codebook=codebook, notes=(*table.notes, Note("lists", text)))
