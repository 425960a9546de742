"""Which columns become candidate items, and what each item brings with it."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.codebook.entry import Codebook, Entry
from mcbpso_jax.survey.expressions.nodes import Rule
from mcbpso_jax.survey.expressions.parser import parse_rule
from mcbpso_jax.survey.files.table import Table
from mcbpso_jax.survey.items import Item, Responses
from mcbpso_jax.survey.loading.columns import NEVER_ASK, Candidates, read_columns
from mcbpso_jax.survey.logic.skips import apply_skips, in_codes, in_order, reached
from mcbpso_jax.survey.logic.where import rule_verdicts, standalone_rule
from mcbpso_jax.survey.names import Names
from mcbpso_jax.survey.notes import Note, listing


def column_entries(table: Table, codebook: Codebook) -> Codebook:
    """Each column's entry. A part takes its role and rule from the row of the item that it is part of."""
    entries = {}
    for name in table.frame.columns:
        entry = codebook.get(name, Entry())
        if entry.part_of and entry.part_of in codebook:
            whole = codebook[entry.part_of]
            shared = Entry(role=whole.role, asked_if=whole.asked_if, derived_from=whole.derived_from)
            entry = shared.under(entry)
        entries[name] = entry
    return entries


def _varies(responses: Responses) -> bool:
    code, number = responses
    given = code[code >= 0]
    if number is not None and not given.any():
        given = number[code == 0]
    return bool((given != given[:1]).any())


def _named_rule(name: str, text: str, names: Names) -> Rule:
    whose = f"the asked_if of {name}"
    try:
        rule = parse_rule(text)
    except InputError as error:
        raise InputError(f"In {whose}: {error}") from None
    return rule.map(lambda test: replace(test, name=names.find(test.name, whose)))


def _coded_rule(name: str, rule: Rule, leaves: Mapping[str, Item]) -> Rule:
    return rule.map(lambda test: in_codes(test, leaves[test.name], f"The asked_if of {name}"))


def _link(
    table: Table, codebook: Codebook, entries: Codebook, rules: Mapping[str, Rule], found: Candidates
) -> None:
    """Tie follow-ups to their gates and derived items to their sources, or set them aside."""
    known = Names([*entries, *codebook, *(entry.part_of for entry in entries.values() if entry.part_of)])
    sources = {
        name: tuple(known.find(source, f"the derived_from of {name}") for source in entry.derived_from)
        for name, entry in entries.items()
        if entry.derived_from
    }
    needs = {
        name: (*(rules[name].names if name in rules else ()), *sources.get(name, ()))
        for name in (*rules, *sources)
    }
    lost, needless = [], []
    for name in in_order(needs):
        if name not in found.leaves:
            continue
        rule, cause = rules.get(name), None
        if rule and any(g not in found.leaves or not _varies(found.responses[g]) for g in rule.names):
            gone = [gate for gate in rule.names if gate not in found.leaves]
            if rule_verdicts(standalone_rule(str(rule), table, entries, strict=False), table)[0].all():
                rule = None
                needless.append(name)
            elif gone:
                cause = f"its gate {gone[0]} is set aside ({found.set_aside[gone[0]]})"
        for source in sources.get(name, ()):
            if codebook.get(source, Entry()).role == "never ask":
                cause = f"its source {source} is {NEVER_ASK}"
        if cause:
            found.drop(name, cause)
            lost.append(f"{name}, as {cause}")
            continue
        bound = rule and _coded_rule(name, rule, found.leaves)
        leaf = found.leaves[name]
        role = entries[name].role or ("derived" if name in sources else "asked")
        found.leaves[name] = replace(
            leaf, asked_if=str(bound) if bound else None, derived_from=sources.get(name, ()), role=role
        )
    if lost:
        text = (
            f"No form could ask these, so they are set aside: {listing(lost, separator='; ')}. To keep one, "
            "let its gate be asked or on record, restrict the rows with --where, or remove its asked_if."
        )
        found.notes.append(Note("gate set aside", text, warning=True))
    if needless:
        text = f"Every row meets the asked_if of {listing(needless)}, so no gate is needed."
        found.notes.append(Note("gate not needed", text))


def _drop_uninformative(entries: Codebook, found: Candidates) -> None:
    """Set empty and constant columns aside, unless a rule reads them or they are part of a wider item."""
    kept = {name for name in found.leaves if _varies(found.responses[name])}
    wholes = {entries[name].part_of for name in kept} - {None, ""}
    kept |= {name for name, leaf in found.leaves.items() if entries[name].part_of in wholes and leaf.answers}
    gates = {name: leaf.gates for name, leaf in found.leaves.items() if leaf.asked_if}
    kept = reached(kept, gates)
    for name in [name for name in found.leaves if name not in kept]:
        found.drop(name, "constant" if (found.responses[name].code >= 0).any() else "empty")


def _gather(leaves: Mapping[str, Item], entries: Codebook, codebook: Codebook) -> tuple[Item, ...]:
    """Columns with the same `part_of` as one item, in the place of the first."""
    wholes: dict[str, list[Item]] = {}
    for name, leaf in leaves.items():
        wholes.setdefault(entries[name].part_of or name, []).append(leaf)
    items = []
    for name, parts in wholes.items():
        if len(parts) == 1 and parts[0].name == name:
            items.append(parts[0])
            continue
        if len({part.role for part in parts}) > 1:
            raise InputError(f"The parts of {name} have different roles. One item has one role.")
        entry, rules = codebook.get(name, Entry()), {part.asked_if for part in parts}
        whole = Item(
            name=name,
            label=entry.label or name,
            wording=entry.wording or "",
            type="multiple",
            role=parts[0].role,
            asked_if=rules.pop() if len(rules) == 1 else None,
            derived_from=tuple(dict.fromkeys(source for part in parts for source in part.derived_from)),
            parts=tuple(parts),
        )
        items.append(whole)
    return tuple(items)


def find_candidates(
    table: Table, codebook: Codebook, reserved: Mapping[str, str], blanks: str, measured: Collection[str] = ()
) -> Candidates:
    """Read every column but the `reserved` ones. Those in `measured` are never taken for identifiers."""
    entries, found = column_entries(table, codebook), Candidates(set_aside=dict(reserved))
    rules = {n: _named_rule(n, e.asked_if, table.names) for n, e in entries.items() if e.asked_if}
    named: dict[str, list[str]] = {}
    for test in (test for rule in rules.values() for test in rule.comparisons):
        named.setdefault(test.name, []).extend(test.values)
    read_columns(table, entries, found, blanks != "fill", measured, named)
    _link(table, codebook, entries, rules, found)
    found.responses, notes = apply_skips(found.leaves, found.responses)
    found.notes += notes
    _drop_uninformative(entries, found)
    found.leaves = {
        n: replace(leaf, usual=leaf.spread(found.responses[n])) for n, leaf in found.leaves.items()
    }
    found.items = _gather(found.leaves, entries, codebook)
    found.set_aside = {name: found.set_aside[name] for name in entries if name in found.set_aside}
    return found


def needs_and_questions(
    items: tuple[Item, ...], codebook: Codebook
) -> tuple[list[tuple[int, ...]], np.ndarray]:
    """Per item, every item that it brings along, and the questions that it adds by itself.

    A derived item adds no question for a source that it brings along or that is on record.
    """
    owner = {name: i for i, item in enumerate(items) for name in (item.name, *item.sources)}
    direct, questions = {}, []
    for i, item in enumerate(items):
        sources = item.derived_from if item.role == "derived" else ()
        direct[i] = {owner[name] for name in (*item.gates, *sources) if name in owner}
        outside = [s for s in sources if s not in owner and codebook.get(s, Entry()).role != "on record"]
        questions.append(len(outside) if sources else int(item.role != "on record"))
    needs = [tuple(sorted(reached(first, direct) - {i})) for i, first in direct.items()]
    return needs, np.array(questions, dtype=int)
