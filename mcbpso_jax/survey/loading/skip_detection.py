"""Finding undeclared skip logic in the pattern of blanks.

A gate explains an item when the item is (all but) never answered at some of the gate's answers,
more often than chance allows, and those rows hold most of the item's blanks. A gate must have
fewer blanks than its follow-up, so proposals never form a cycle among themselves.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse

from mcbpso_jax.survey.cells import number_of, text_of
from mcbpso_jax.survey.expressions import Clause, Junction, Rule
from mcbpso_jax.survey.files.table import Table
from mcbpso_jax.survey.items import BLANK, Item, Responses
from mcbpso_jax.survey.leakage import agreement
from mcbpso_jax.survey.logic.skips import reached
from mcbpso_jax.survey.survey import EXCLUDED, SkipProposal, Survey

_MOST_ROWS = 8_000
_MOST_STEPS = 128
# Rows x gates x follow-ups. Past it, only the first columns are tried as gates.
_MOST_WORK = 3e9
# The share of a skipped answer's rows that may have answered anyway.
_STRAYS = 0.01
# Minus the log of the chance that so many rows are all blank: for one answer or end, and for the rule.
_PART_EVIDENCE, _EVIDENCE = 5.0, 20.0
_EXPLAINED = 0.6
# A question may hang on this many others, which are sought among those that explain most by themselves.
_MOST_CONDITIONS, _MOST_TRIED = 3, 40


@dataclass(frozen=True)
class _Gate:
    """A column cut into steps: each row's step (-1 for no answer), and each step's lowest value."""

    name: str
    step: np.ndarray
    values: list[str]
    ordered: bool


def _gate(leaf: Item, responses: Responses) -> _Gate:
    code, number = responses
    if number is None:
        coded = [number_of(answer) for answer in leaf.answers]
        ordered = leaf.type == "ordinal" and None not in coded and bool((np.diff(np.array(coded)) > 0).all())
        return _Gate(leaf.name, np.maximum(code, -1), list(leaf.answers), ordered)
    values = np.unique(number[code == 0])
    values = values[:: len(values) // _MOST_STEPS + 1]
    step = np.where(code == 0, np.searchsorted(values, number, side="right") - 1, -1)
    return _Gate(leaf.name, step, list(map(text_of, values)), True)


def _gates(survey: Survey, table: Table, rows: np.ndarray, outcomes: Collection[str]) -> Iterator[_Gate]:
    for name, leaf in survey.leaves.items():
        if name not in outcomes:
            yield _gate(leaf, survey.responses(name).take(rows))
    for name, reason in survey.set_aside.items():
        if reason == EXCLUDED and name not in outcomes:
            missing = table.entry(name).missing or ()
            leaf = Item(name=name, label=name, type="numeric", missing=missing)
            responses = leaf.respond(table.cells(name).take(rows))[0]
            if not agreement(responses, survey.y[rows]):
                yield _gate(leaf, responses)


def _skipped_steps(gate: _Gate, answered: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """bool (steps, follow-ups): where each is skipped. Then, (follow-ups,) each: the blanks at those steps,
    and all that the gate would explain as the one rule. They are 0 where chance could explain as much.
    """
    rows = np.flatnonzero(gate.step >= 0)
    one_hot = sparse.csr_array(
        (np.ones(len(rows), np.float32), (gate.step[rows], rows)), (len(gate.values), len(gate.step))
    )
    given, size = one_hot @ answered, one_hot.sum(axis=1)[:, None]
    skipped = given <= _STRAYS * size
    if gate.ordered:
        parts = [np.cumprod(skipped, axis=0) > 0, np.cumprod(skipped[::-1], axis=0)[::-1] > 0]
        skipped = parts[0] | parts[1]
    rest = (size * ~skipped).sum(axis=0)
    surprise = -np.log((rest - (given * ~skipped).sum(axis=0) + 1) / (rest + 1))
    if gate.ordered:
        low, high = (part & ((size * part).sum(axis=0) * surprise > _PART_EVIDENCE) for part in parts)
        skipped = low | high
    else:
        skipped &= size * surprise > _PART_EVIDENCE
    explained = ((size - given) * skipped).sum(axis=0)
    # Where the gate has no answer and the follow-up has none either, a gate further up skipped both.
    unknown, stray = len(gate.step) - len(rows), answered.sum(axis=0) - given.sum(axis=0)
    explained = np.where(explained * surprise > _EVIDENCE, explained, 0)
    fits = (explained > 0) & (stray <= _STRAYS * len(gate.step) + 0.5)
    return skipped, explained, np.where(fits, explained + unknown - stray, 0)


def _rule(gate: _Gate, skipped: np.ndarray) -> Rule:
    asked = np.flatnonzero(~skipped)
    if not gate.ordered or (len(asked) == 1 and len(gate.values) < 4):
        if skipped.sum() < len(asked):
            return Clause(gate.name, "not in", tuple(gate.values[i] for i in np.flatnonzero(skipped)))
        return Clause(gate.name, "in", tuple(gate.values[i] for i in asked))
    ends = [Clause(gate.name, ">=", (gate.values[asked[0]],))] if skipped[0] else []
    ends += [Clause(gate.name, "<", (gate.values[asked[-1] + 1],))] if skipped[-1] else []
    return ends[0] if len(ends) == 1 else Junction("and", tuple(ends))


def _cover(blank: np.ndarray, partial: list[tuple[float, _Gate, np.ndarray]]) -> list[Rule]:
    """A few rules whose failures together hold most of a column's blanks, the widest first."""
    tried = sorted(partial, key=lambda one: -one[0])[:_MOST_TRIED]
    held = np.stack([np.append(steps, False)[gate.step] & blank for _, gate, steps in tried])
    rules: list[Rule] = []
    while len(rules) < _MOST_CONDITIONS and (counts := held.sum(axis=1)).max() > _STRAYS * len(blank):
        rules.append(_rule(*tried[counts.argmax()][1:]))
        held &= ~held[counts.argmax()]
    return rules


def find_skips(
    survey: Survey, table: Table, outcomes: Collection[str] = ()
) -> tuple[dict[str, SkipProposal], dict[str, list[Rule]]]:
    """Undeclared skip logic, per column: the best rule that explains its blanks by itself, and the conditions
    on other items of which any one's failure leaves it blank.

    Nobody knows the outcome at screening, so no gate is one of the `outcomes`, or a copy of the survey's.
    """
    rows = np.arange(0, len(survey.y), len(survey.y) // _MOST_ROWS + 1)
    leaves = survey.leaves
    blank = {
        name: survey.responses(name).code[rows] == BLANK for name, leaf in leaves.items() if not leaf.tick
    }
    least = max(10, 0.01 * len(rows))
    names = [n for n, b in blank.items() if least <= b.sum() <= len(rows) - 10 and not leaves[n].asked_if]
    if not names:
        return {}, {}
    answered = np.stack([~blank[name] for name in names], axis=1).astype(np.float32)
    blanks = len(rows) - answered.sum(axis=0)
    best, found, partial = _EXPLAINED * blanks, {}, defaultdict(list)
    for gate in islice(_gates(survey, table, rows, outcomes), int(_MOST_WORK / answered.size) + 1):
        if len(gate.values) > 1:
            skipped, some, explained = _skipped_steps(gate, answered)
            earlier = (gate.step < 0).sum() < blanks
            for i in np.flatnonzero((explained > best) & earlier):
                best[i], found[i] = explained[i], _rule(gate, skipped[:, i])
            for i in np.flatnonzero((some > 0) & earlier) if gate.name in leaves else ():
                partial[names[i]].append((some[i], gate, skipped[:, i]))
    needs = {name: {*leaf.gates, *leaf.derived_from} for name, leaf in leaves.items()}
    proposals = {}
    for i, rule in sorted(found.items()):
        usable = rule.names[0] in leaves and names[i] not in reached(rule.names, needs)
        needs[names[i]].update(rule.names if usable else ())
        proposals[names[i]] = SkipProposal(rule, float(best[i] / blanks[i]), usable)
    return proposals, {name: _cover(blank[name], own) for name, own in partial.items()}
