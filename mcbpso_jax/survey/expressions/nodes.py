"""Rules such as `SMD460 > 0 and RIDAGEYR >= 4`: their meaning, and how they are written out.

A comparison with an unanswered question is neither true nor false, so a rule has two separate
verdicts per row. Every comparison with a question that was rightly skipped is false, so its follow-ups
are skipped too.
"""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from mcbpso_jax.survey.cells import Cells, number_of

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
KEYWORDS = frozenset(["and", "or", "not", "in", "is", "blank"])
_OPPOSITE = {"in": "not in", "<": ">=", ">": "<=", "is blank": "is not blank"}
_OPPOSITE |= {after: before for before, after in _OPPOSITE.items()}
_WORDS = {
    "in": "is",
    "not in": "is not",
    "<": "is less than",
    "<=": "is at most",
    ">": "is more than",
    ">=": "is at least",
}


def _literal(value: str) -> str:
    if number_of(value) is not None:
        return value
    return "'" + value.replace("'", "''") + "'"


@dataclass(frozen=True)
class Comparison:
    """One column against constants. `test` is in, not in, <, <=, >, >=, is blank or is not blank."""

    name: str
    test: str
    values: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that the rule reads."""
        return (self.name,)

    @property
    def comparisons(self) -> tuple["Comparison", ...]:
        """The rule's comparisons, in order."""
        return (self,)

    def negated(self) -> "Rule":
        """The opposite rule."""
        return replace(self, test=_OPPOSITE[self.test])

    def map(self, change: Callable[["Comparison"], "Rule"]) -> "Rule":
        """The rule with each comparison replaced."""
        return change(self)

    def verdicts(
        self, cells: Mapping[str, Cells], skipped: Mapping[str, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows where the rule is known to be true, and those where it is known to be false."""
        column = cells[self.name]
        if not self.values:
            true = column.blank == (self.test == "is blank")
            return true, ~true
        if self.test in ORDERINGS:
            true = ORDERINGS[self.test](column.number, float(self.values[0]))
        else:
            true = column.among(self.values) == (self.test == "in")
        answered = ~column.blank
        return answered & true, (answered & ~true) | skipped.get(self.name, False)

    def __str__(self) -> str:
        plain = re.fullmatch(r"[^\W\d][\w.]*", self.name) and self.name.lower() not in KEYWORDS
        name = self.name if plain else "`" + self.name.replace("`", "``") + "`"
        values = ", ".join(map(_literal, self.values))
        if len(self.values) > 1:
            return f"{name} {self.test} ({values})"
        return f"{name} { {'in': '==', 'not in': '!='}.get(self.test, self.test) } {values}".rstrip()

    def words(
        self, name: Callable[[str], str] = str, answer: Callable[[str, str], str] = lambda _, code: code
    ) -> str:
        """The rule in English. `name(column)` and `answer(column, code)` supply the wording."""
        values = " or ".join(dict.fromkeys(answer(self.name, value) for value in self.values))
        return f"{name(self.name)} {_WORDS.get(self.test, self.test)} {values}".rstrip()


@dataclass(frozen=True)
class SumComparison(Comparison):
    """A sum of columns, each with a factor, against constants. Its `name` only spells the sum out."""

    terms: tuple[tuple[float, str], ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for _, name in self.terms))


@dataclass(frozen=True)
class Junction:
    """Rules joined by "and" or by "or". Its methods are those of `Comparison`."""

    joint: str
    parts: tuple["Rule", ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.names))

    @property
    def comparisons(self) -> tuple[Comparison, ...]:
        return tuple(test for part in self.parts for test in part.comparisons)

    def negated(self) -> "Rule":
        return Junction("or" if self.joint == "and" else "and", tuple(part.negated() for part in self.parts))

    def map(self, change: Callable[[Comparison], "Rule"]) -> "Rule":
        return Junction(self.joint, tuple(part.map(change) for part in self.parts))

    def verdicts(
        self, cells: Mapping[str, Cells], skipped: Mapping[str, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        true, false = zip(*(part.verdicts(cells, skipped) for part in self.parts), strict=True)
        if self.joint == "and":
            return np.all(true, axis=0), np.any(false, axis=0)
        return np.any(true, axis=0), np.all(false, axis=0)

    def _join(self, write: Callable[["Rule"], str]) -> str:
        texts = (f"({write(part)})" if isinstance(part, Junction) else write(part) for part in self.parts)
        return f" {self.joint} ".join(texts)

    def __str__(self) -> str:
        return self._join(str)

    def words(
        self, name: Callable[[str], str] = str, answer: Callable[[str, str], str] = lambda _, code: code
    ) -> str:
        return self._join(lambda part: part.words(name, answer))


type Rule = Comparison | Junction
