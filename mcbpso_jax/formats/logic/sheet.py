"""What any digital form works out: whom it is for, and what to ask."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from mcbpso_jax.formats.layout import ROLE_HINTS, Question, skip_hint, unit_of
from mcbpso_jax.formats.logic.expressions import ALWAYS, NEVER, Formula, all_of, any_of, choose, value
from mcbpso_jax.formats.logic.fields import Field, Fields
from mcbpso_jax.survey import Item, parse_rule
from mcbpso_jax.survey.possible import Possible

ELIGIBLE, TOTAL, CUT_OFF, UNANSWERED, FLAGGED, RISK = (
    f"screen_{name}" for name in ("eligible", "total", "cut_off", "unanswered", "flagged", "risk")
)


@dataclass(frozen=True)
class Prompt:
    """One field to fill in: a number, a choice, or the boxes of a tick-all-that-apply question.

    Attributes:
        fields: the columns that it holds. There are several only for tick-boxes.
        reached: where the form gets as far as this, whatever the question's own skip rule says.
        seen: the least and greatest number in the study. Empty unless the number is scored.
        possible: the numbers that count as an answer, if it is scored.
    """

    question: Question
    fields: tuple[Field, ...]
    label: str
    hint: str
    reached: Formula
    seen: tuple[float, ...]
    possible: Possible | None

    @property
    def name(self) -> str:
        return self.fields[0].name

    @property
    def leaf(self) -> Item:
        return self.fields[0].leaf

    @property
    def choices(self) -> list[tuple[str, str]]:
        if not self.leaf.tick:
            return self.fields[0].choices()
        return [(box.codes[1], box.leaf.label if self.question.item.parts else "Yes") for box in self.fields]

    @property
    def limits(self) -> tuple[float, float]:
        """Beyond these a number is more likely a slip than an answer, even if it is possible."""
        assert self.possible
        if not self.seen:
            return self.possible.low, self.possible.high
        low, high = self.seen
        least, most = (float(f"{end:.6g}") for end in (low - (high - low) / 2, high + (high - low) / 2))
        return max(least, self.possible.low), min(most, self.possible.high)


@dataclass(frozen=True)
class Calculation:
    """A calculated field. One without a label is a step on the way, and is not shown."""

    name: str
    formula: Formula
    label: str = ""
    hint: str = ""


class Ending(NamedTuple):
    """A closing note, shown where `test` holds. Each {} of its hint stands for one of the `fields`."""

    name: str
    label: str
    hint: str
    fields: tuple[str, ...]
    test: Formula


class Sheet(ABC):
    """A form's `rows`, in which each formula reads only the rows before it, with its `title` and `about`."""

    title: str
    about: str

    def __init__(self, form: Any, questions: list[Question], possible: Mapping[str, Possible]) -> None:
        self.form, self.questions, self._possible = form, questions, possible
        self.fields = Fields(self.questions)
        self.rows: list[Prompt | Calculation] = []
        self._eligible: Formula = ALWAYS
        entry = sum(question.entry for question in self.questions)
        for question in self.questions:
            self.rows += self._prompts(question)
            if question.number == entry and form.where:
                holds = self.fields.holds(parse_rule(form.where))
                label = "The form is for this person (1 = yes, 0 = no)"
                self.rows.append(Calculation(ELIGIBLE, choose(holds, 1, 0), label))
                self._eligible = "=", value(ELIGIBLE), 1
            self._score(question)
        self.rows += self._results()

    @abstractmethod
    def endings(self) -> list[Ending]:
        """What a form that has no script says at its end."""

    @abstractmethod
    def saved(self) -> list[str]:
        """The calculations that are saved with the answers."""

    @abstractmethod
    def _score(self, question: Question) -> None:
        """Add any rows that follow a question."""

    @abstractmethod
    def _results(self) -> list[Calculation]:
        """The rows that follow the last one."""

    @property
    def _going(self) -> Formula:
        """Where the form has not stopped early."""
        return ALWAYS

    def _prompts(self, question: Question) -> Iterator[Prompt]:
        item, seen = question.item, {table.leaf.name: table.seen for table in question.tables}
        for _, sharing in groupby((self.fields.of[name] for name in item.sources), lambda field: field.name):
            group = tuple(sharing)
            leaf, whole = group[0].leaf, len(group) == len(item.leaves)
            label = question.text if whole else f"{question.text}: {leaf.wording or leaf.label}"
            hints = [unit_of(leaf) and f"{unit_of(leaf)}.", ROLE_HINTS.get(item.role), skip_hint(leaf)]
            numbers = seen.get(leaf.name)
            ends = (numbers[0], numbers[-1]) if numbers else ()
            reached, possible = all_of([self._eligible, self._going]), self._possible_of(leaf)
            yield Prompt(question, group, label, " ".join(filter(None, hints)), reached, ends, possible)

    def _possible_of(self, leaf: Item) -> Possible | None:
        return self._possible.get(leaf.name) if leaf.type == "numeric" else None

    def _is_impossible(self, leaf: Item) -> Formula:
        """Where a question that applies has a number that nobody can have given."""
        if (possible := self._possible_of(leaf)) is None:
            return NEVER
        field = self.fields.of[leaf.name]
        given = value(field.name)
        tests = (
            ("<", given, possible.low),
            (">", given, possible.high),
            *(("=", given, c) for c in possible.codes),
        )
        return all_of([self.fields.skipped(leaf, False), field.gives(0), any_of(tests)])

    def _all_possible(self, leaves: Iterable[Item]) -> Formula:
        """Where none of these columns `_is_impossible`."""
        wrong = any_of(map(self._is_impossible, leaves))
        return ALWAYS if wrong == NEVER else ("=", choose(wrong, 1, 0), 0)

    def applies(self, leaves: Sequence[Item], wanted: bool = True) -> Formula:
        """Where any of these columns is not skipped."""
        return (any_of if wanted else all_of)(self.fields.skipped(leaf, not wanted) for leaf in leaves)
