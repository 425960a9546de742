"""Rules that score people: `--target "total >= 10"` and `--versus "a + b + c >= 4"`."""

from dataclasses import replace

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import Cells, carried_number, key, number_of
from mcbpso_jax.survey.codebook.entry import Codebook, Entry
from mcbpso_jax.survey.codebook.scales import is_non_answer
from mcbpso_jax.survey.expressions.nodes import Comparison, Rule, Total
from mcbpso_jax.survey.expressions.parser import parse_rule
from mcbpso_jax.survey.files.table import Table
from mcbpso_jax.survey.items import TICKED, UNTICKED
from mcbpso_jax.survey.logic.where import in_own_codes, prepared
from mcbpso_jax.survey.notes import quoted

# Sums are rounded to this many decimals, so that 0.1 + 0.2 is at most 0.3.
_DECIMALS = 9


def _points(name: str, cells: Cells, entry: Entry, option: str) -> np.ndarray:
    """What each row adds to a sum: its number, its label's code or number, or 1 for a yes and 0 for a no."""
    given = cells.answers((*entry.unusable, *(entry.off_scale or ())))
    given = given.blanked(given.among(filter(is_non_answer, given.used_words)))
    worth = dict.fromkeys(TICKED, 1.0) | dict.fromkeys(UNTICKED, 0.0)
    worth |= {key(word): found[0] for word in given.used_words if (found := carried_number(word))}
    codes = {key(label): number_of(code) for code, label in (entry.value_labels or {}).items()}
    worth |= {label: code for label, code in codes.items() if code is not None}
    for word in given.used_words:
        if key(word) not in worth:
            raise InputError(
                f"{option} adds up {name}, but its answer {quoted(word)} has no number. Give the numbers as "
                "value_labels in a codebook (0=Never;1=Sometimes), or list the answer under missing."
            )
    of_words = np.array([*(worth.get(key(word), np.nan) for word in given.words), np.nan])[given.word]
    points = np.where(given.word < 0, given.number, of_words)
    if entry.type == "tickbox":
        return np.where(cells.blank, 0.0, np.minimum(points, 1.0))
    return points


def named_columns(text: str, table: Table, option: str) -> list[str]:
    """The columns that a rule reads, as the table spells them."""
    return [table.names.find(name, option) for name in parse_rule(text, sums=True).names]


def rule_values(text: str, table: Table, codebook: Codebook, option: str, strict: bool = True) -> np.ndarray:
    """float (rows,): 1 where a rule holds, 0 where it does not, and NaN where that cannot be told.

    Missing codes are no answer, and a sum with an unanswered term is unknown. `option` names the rule in
    messages. If `strict`, a word that its column never holds is refused as mistyped.
    """
    cells: dict[str, Cells] = {}
    table = replace(table, codebook=codebook)

    def read(test: Comparison) -> Rule:
        if not isinstance(test, Total):
            name = table.names.find(test.name, option)
            entry = codebook.get(name, Entry())
            return prepared(in_own_codes(replace(test, name=name), table, entry, strict), table, cells)
        total = np.zeros(len(table.frame))
        for factor, term in test.terms:
            name = table.names.find(term, option)
            total += factor * _points(name, table.cells(name), codebook.get(name, Entry()), option)
        cells[test.name] = Cells(total.round(_DECIMALS), np.full(len(total), -1))
        return test

    true, false = parse_rule(text, sums=True).map(read).verdicts(cells, {})
    return np.where(true, 1.0, np.where(false, 0.0, np.nan))
