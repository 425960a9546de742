"""`--target`: a column, or a rule such as "total >= 10"."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcbpso_jax.survey.codebook.entry import Codebook
from mcbpso_jax.survey.files.table import Table
from mcbpso_jax.survey.logic.row_rules import named_columns, rule_values

_COMPARES = re.compile(r"[<>=]| in ?\(| is (not )?blank", re.IGNORECASE)
# A column whose correlation with a scale's total is this high is that total.
_SAME = 0.99


def rule_sources(target: str, table: Table) -> list[str]:
    """The columns that a target reads if it is a rule. A column's own name is never a rule."""
    is_rule = table.names.get(target) is None and _COMPARES.search(target)
    return named_columns(target, table, "--target") if is_rule else []


def with_outcome(
    table: Table, codebook: Codebook, target: str, named_by: str = "--target", strict: bool = True
) -> tuple[Table, str]:
    """The table and the name of its outcome's column. A rule gets one of 1 and 0, named as it is written."""
    if not rule_sources(target, table):
        return table, table.names.find(target, named_by)
    values = rule_values(target, replace(table, codebook=codebook), "--target", strict)
    return replace(table, frame=table.frame.assign(**{target: values})), target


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
