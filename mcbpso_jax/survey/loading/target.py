"""`--target`: a column, a column of numbers, or a rule such as "total >= 10"."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import key
from mcbpso_jax.survey.codebook.wording import is_non_answer, scale_order
from mcbpso_jax.survey.files.table import Table
from mcbpso_jax.survey.logic.row_rules import named_columns, rule_values
from mcbpso_jax.survey.notes import count, quoted

_COMPARES = re.compile(r"[<>=]| in ?\(| is (not )?blank", re.IGNORECASE)
# A column whose correlation with a scale's total is this high is that total.
_SAME = 0.99


def rule_sources(target: str, table: Table) -> list[str]:
    """The columns that a target reads if it is a rule. A column's own name is never a rule."""
    is_rule = table.names.get(target) is None and _COMPARES.search(target)
    return named_columns(target, table, "--target") if is_rule else []


def with_target(
    table: Table, target: str, named_by: str = "--target", strict: bool = True
) -> tuple[Table, str]:
    """The table and the name of its outcome's column. A rule gets one of 1 and 0, named as it is written."""
    if not rule_sources(target, table):
        return table, table.names.find(target, named_by)
    values = rule_values(target, table, "--target", strict)
    return replace(table, frame=table.frame.assign(**{target: values})), target


def numbers_in(table: Table, name: str, option: str) -> np.ndarray:
    """A column as numbers, with NaN for no answer. Two words, or ordered ones, count from 0."""
    entry = table.entry(name)
    cells = table.cells(name).answers((*entry.unusable, *(entry.off_scale or ())))
    cells = cells.blanked(cells.among(filter(is_non_answer, cells.used_words)))
    words = list(cells.used_words)
    if not words:
        return cells.number
    order = list(entry.levels or [words[i] for i in scale_order(words) or ()] or sorted(words)[:2])
    if len(cells.numbers) or not {key(word) for word in words} <= {key(level) for level in order}:
        rows = count(cells.among(words[:1]).sum(), "row")
        raise InputError(
            f"{option} needs numbers, but {name} holds {quoted(words[0])} ({rows}). In a codebook, list it "
            "under `missing`, or list the column's answers in order under `levels`."
        )
    return np.select([cells.among([level]) for level in order], np.arange(len(order), dtype=float), np.nan)


def _is_total(column: str, members: list[str], table: Table) -> bool:
    numbers = np.array([table.cells(n).answers(table.entry(n).unusable).number for n in [column, *members]])
    signs = np.array([-1.0 if table.entry(name).reversed else 1.0 for name in members])
    pair = np.stack([numbers[0], signs @ numbers[1:]])[:, ~np.isnan(numbers).any(axis=0)]
    return pair.size > 0 and bool(np.ptp(pair, axis=1).all() and np.corrcoef(pair)[0, 1] > _SAME)


def scored_items(sources: Sequence[str], table: Table) -> set[str]:
    """The items that make up the total that a target's rule reads, which are meant to give it away."""
    scales: dict[str, list[str]] = {}
    for name, entry in table.codebook.items():
        if entry.scale and name in table.frame:
            scales.setdefault(entry.scale.casefold(), []).append(name)
    everything = [name for members in scales.values() for name in members]
    found = set(sources) & set(everything)
    for source in set(sources) - found:
        found |= {*(table.entry(source).derived_from or ()), *scales.get(source.casefold(), ())}
        for members in filter(None, (*scales.values(), everything)):
            found |= set(members) if _is_total(source, members, table) else set()
    return found
