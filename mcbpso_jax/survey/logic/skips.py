"""Skip logic: which questions each row was meant to answer.

A question counts as not asked only where its rule is known to be false. If the rule is true, or
turns on an unanswered gate, a blank is "not answered". An answer given where the rule is false is
ignored, as it would be on a form that enforced its skips, and is counted.
"""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import number_of
from mcbpso_jax.survey.expressions import ORDERINGS, Clause, Junction, Rule
from mcbpso_jax.survey.items import BLANK, NOT_ASKED, Item, Responses
from mcbpso_jax.survey.notes import Note, count, listing, quoted


def in_order(needs: Mapping[str, Iterable[str]]) -> list[str]:
    """The names, each after all that it needs."""
    try:
        return [name for name in TopologicalSorter(needs).static_order() if name in needs]
    except CycleError as error:
        cycle = " needs ".join(reversed(error.args[1]))
        raise InputError(f"The codebook's asked_if and derived_from go round in a cycle: {cycle}.") from None


def reached[T](start: Iterable[T], needs: Mapping[T, Iterable[T]]) -> set[T]:
    """`start`, all that it needs, all that those need, and so on."""
    found, new = set[T](), set(start)
    while new:
        found |= new
        new = {other for one in new for other in needs.get(one, ())} - found
    return found


def in_codes(test: Clause, gate: Item, whose: str) -> Clause:
    """A comparison in the gate's own codes: labels become codes, and `>= 'often'` a list of answers."""
    values = []
    for value in test.values:
        code = gate.code_of(value)
        is_number = number_of(value) is not None
        coded = gate.type == "numeric" or any(number_of(level) is not None for level in gate.levels)
        if is_number and coded:
            values.append(value)
        elif code is None or (test.test in ORDERINGS and (gate.type != "ordinal" or code >= gate.n_scale)):
            held = "numbers" if gate.type == "numeric" else listing(map(quoted, gate.answers))
            raise InputError(f"{whose} has {test}, which does not fit {gate.name}: it holds {held}.")
        elif test.test in ORDERINGS:
            passing = [level for i, level in enumerate(gate.levels) if ORDERINGS[test.test](i, code)]
            return Clause(test.name, "in" if passing else "not in", tuple(passing) or gate.answers)
        else:
            values.append(gate.answers[code])
    return Clause(test.name, test.test, tuple(values))


def with_boxes(rule: Rule, leaves: Mapping[str, Item]) -> Rule:
    """The rule where "blank" covers an empty tick-box, which is otherwise the answer "not ticked"."""

    def change(test: Clause) -> Rule:
        gate = leaves[test.name]
        if test.values or not gate.tick:
            return test
        ticked = Clause(test.name, "in", gate.levels[1:])
        return Junction("or", (test, ticked.negated())) if test.test == "is blank" else ticked

    return rule.map(change)


def verdicts(
    rule: Rule, leaves: Mapping[str, Item], responses: Mapping[str, Responses]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows where a rule on items is known to be true, and known to be false."""
    cells = {name: leaves[name].cells(responses[name]) for name in rule.names}
    skipped = {name: responses[name].code == NOT_ASKED for name in rule.names}
    return with_boxes(rule, leaves).verdicts(cells, skipped)


def apply_skips(
    leaves: Mapping[str, Item], responses: Mapping[str, Responses]
) -> tuple[dict[str, Responses], list[Note]]:
    """Mark each question as not asked where its rule is false."""
    marked, ignored = dict(responses), []
    for name in in_order({name: leaf.gates for name, leaf in leaves.items() if leaf.asked_if}):
        leaf, (code, number) = leaves[name], marked[name]
        assert leaf.rule is not None
        true, false = verdicts(leaf.rule, leaves, marked)
        if stray := int((false & (code >= leaf.tick)).sum()):
            ignored.append(f"{name} in {count(stray, 'row')} (asked if {leaf.asked_if})")
        code = np.where(false, NOT_ASKED, code).astype(np.int16)
        if leaf.tick:  # an empty box says nothing if it may not have been shown
            code[~true & (code == 0)] = BLANK
        marked[name] = Responses(code, number)
    text = (
        "Answers to questions that should have been skipped were ignored, and count as not asked: "
        f"{listing(ignored, separator='; ')}."
    )
    return marked, [Note("answered but skipped", text, warning=True)] if ignored else []


def item_states(
    items: Sequence[Item], responses: Mapping[str, Responses], rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """bool (items, rows), twice: where each item applied, and where it then went unanswered."""
    asked, unanswered = np.empty((2, len(items), rows), bool)
    for i, item in enumerate(items):
        codes = np.stack([responses[name].code for name in item.sources])
        asked[i] = (codes != NOT_ASKED).any(axis=0)
        unanswered[i] = asked[i] & (codes < 0).all(axis=0)
    return asked, unanswered
