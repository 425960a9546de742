"""The questions that tell whether a form is for a person, and which cut-off is theirs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from mcbpso_jax.forms.base import Form
from mcbpso_jax.survey import Item, Survey, parse_rule
from mcbpso_jax.survey.cells import number_of
from mcbpso_jax.survey.codebook.entry import ITEM_TYPES
from mcbpso_jax.survey.codebook.infer import infer_item
from mcbpso_jax.survey.codebook.write_ins import own_words, pool_write_ins
from mcbpso_jax.survey.expressions import ORDERINGS, Clause
from mcbpso_jax.survey.loading.load import open_table

ELSE = "something else"
# A column with more answers than this is asked only as its rule needs.
_MOST_CHOICES = 30


def entry_questions(form: Form, survey: Survey, data: Any) -> tuple[Item, ...]:
    """A question for each column that the form's rule reads, and for that of its subgroups.

    The study's rows all meet the rule, so the answers that fail it come from the whole table.
    """
    every = [*(parse_rule(form.where).comparisons if form.where else ())]
    every += [test for rule in form.group_rules.values() for test in rule.comparisons]
    names = tuple(dict.fromkeys(test.name for test in every))
    whole = dict(_in_whole_table(data, survey, every)) if names and not isinstance(data, Survey) else {}
    asked = []
    for name in names:
        tests = [test for test in every if test.name == name]
        own, full = form.encoder.leaves.get(name), whole.get(name)
        if own is None:
            known = full or survey.leaves.get(name) or Item(name=name, label=name, type="nominal")
            own = _standing_alone(known, tests)
        complete = full is not None and len(full.answers) <= _MOST_CHOICES
        asked.append(_with_answers(own, full if complete else None))
    return tuple(asked)


def _in_whole_table(data: Any, survey: Survey, tests: list[Clause]) -> Iterator[tuple[str, Item]]:
    table = open_table(data, survey.reading)
    for name in dict.fromkeys(test.name for test in tests):
        if column := table.names.get(name):
            entry = table.entry(column)
            entry = replace(entry, type=entry.type if entry.type in ITEM_TYPES else None)
            cells = table.cells(column).answers(entry.missing or (), entry.levels or ())
            named = [value for test in tests if test.name == name for value in test.values]
            if words := own_words(name, cells, entry, table.people, named):
                cells, entry = pool_write_ins(cells, entry, words)
            yield name, infer_item(name, cells, entry, blanks=False)[0]


def _standing_alone(item: Item, tests: list[Clause]) -> Item:
    """A column that is not on the form, as a question that hangs on no other."""
    item = replace(item, asked_if=None, derived_from=())
    if item.type == "numeric" or 1 < len(item.answers) <= _MOST_CHOICES:
        return item
    if any(test.test in ORDERINGS for test in tests):
        return replace(item, type="numeric", levels=(), off_scale=())
    named = tuple(dict.fromkeys(text for test in tests for text in test.values if text not in item.missing))
    # A rule names a coded answer by both its code and its label.
    labels = {label for _, label in item.value_labels}
    levels = tuple(text for text in named if text not in labels or number_of(text) is not None)
    return replace(item, type="nominal", levels=levels or item.answers[:1], off_scale=(ELSE,))


def _with_answers(item: Item, full: Item | None) -> Item:
    """The item with the whole table's other answers after its own, or else with one choice for them all."""
    if item.type == "numeric" or item.tick:
        return item
    others = full.answers if full and full.type != "numeric" else (ELSE,)
    return replace(item, off_scale=(*item.off_scale, *(a for a in others if item.code_of(a) is None)))


def in_sequence(items: Sequence[Item], columns: Iterable[str]) -> list[Item]:
    """The items that hold these columns, each after the items that it depends on, and those."""
    owner = {name: item for item in items for name in (item.name, *item.sources)}
    ordered: dict[str, Item] = {}
    started = set()

    def place(column: str) -> None:
        if (item := owner.get(column)) and item.name not in started:
            started.add(item.name)
            for name in (*item.gates, *item.derived_from):
                place(name)
            ordered[item.name] = item

    for column in columns:
        place(column)
    return list(ordered.values())
