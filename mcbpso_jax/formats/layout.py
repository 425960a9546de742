"""A scorecard's questions, in the order and under the words in which they are put."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mcbpso_jax.forms.entry import in_sequence
from mcbpso_jax.forms.scorecard import Points, read_card
from mcbpso_jax.forms.screening import ScreeningForm
from mcbpso_jax.forms.stopping.rule import Step
from mcbpso_jax.survey import BLANK, Item
from mcbpso_jax.survey.expressions.nodes import Rule

ROLE_HINTS = {"on record": "From the record.", "derived": "Worked out from other answers or measurements."}


@dataclass(frozen=True)
class Question:
    """An item, its number on the card, and the points of each of its columns.

    Attributes:
        tables: empty for a question that only tells whom the form is for.
        entry: whether it is put before that is settled.
        step: its stops, on a form that stops early.
    """

    number: int
    item: Item
    tables: tuple[Points, ...]
    entry: bool = False
    step: Step | None = None

    @property
    def text(self) -> str:
        return self.item.wording or self.item.label

    @property
    def stops(self) -> bool:
        return bool(self.step and (self.step.clear or self.step.refer))


def unit_of(leaf: Item) -> str:
    """A number's label, where its wording is shown instead. Codebooks give the unit there."""
    worded = leaf.wording and leaf.label != leaf.name and leaf.label.casefold() not in leaf.wording.casefold()
    return leaf.label if leaf.type == "numeric" and worded else ""


def skip_hint(leaf: Item) -> str:
    """When to leave a question unanswered, if the study's people did so by a rule that no codebook states."""
    return f"Give no answer here if {leaf.skipped_if}." if leaf.skipped_if else ""


def questions(form: ScreeningForm) -> list[Question]:
    """First the entry questions, and then the rest: as the form stops, or else in the file's order."""
    entry = {leaf.name: leaf for leaf in form.entry}
    tables = {table.leaf.name: _widened(table, entry.get(table.leaf.name)) for table in read_card(form)}
    steps = {step.item: step for step in form.stopping.steps} if form.stopping else {}
    first = {item.name for item in in_sequence(form.encoder.items, entry)}
    unscored = [leaf for name, leaf in entry.items() if name not in tables]
    listed = [Question(number, leaf, (), True) for number, leaf in enumerate(unscored, 1)]
    for item in in_sequence(form.encoder.items, steps or [*entry, *form.items]):
        own = tuple(tables[name] for name in item.sources)
        item = replace(item, parts=tuple(table.leaf for table in own)) if item.parts else own[0].leaf
        listed.append(Question(len(listed) + 1, item, own, item.name in first, steps.get(item.name)))
    return listed


def _widened(table: Points, asked: Item | None) -> Points:
    """With the answers that only people outside the study gave. They score as no answer."""
    if asked is None:
        return table
    known = {code: points for code, points in table.responses.items() if code >= 0}
    added = dict.fromkeys(range(len(table.leaf.answers), len(asked.answers)), table.responses[BLANK])
    return replace(table, leaf=asked, responses=known | added | dict(table.responses))


def question_names(listed: Sequence[Question]) -> dict[str, str]:
    """Each column by the number of its question."""
    return {
        leaf.name: f"question {question.number}" + (f" (“{leaf.label}”)" if question.item.parts else "")
        for question in listed
        for leaf in question.item.leaves
    }


def conditions(listed: Sequence[Question]) -> Callable[[Rule], str]:
    """What words a rule for a printed form."""
    leaves = {leaf.name: leaf for question in listed for leaf in question.item.leaves}

    def answer(leaf_name: str, code: str) -> str:
        leaf = leaves[leaf_name]
        return code if leaf.type == "numeric" and code not in leaf.off_scale else f"“{leaf.label_of(code)}”"

    return lambda rule: rule.words(question_names(listed).__getitem__, answer)
