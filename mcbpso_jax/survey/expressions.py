"""The language of `asked_if`, `--where`, `--target` and `--versus`, as in `SMD460 > 0 and RIDAGEYR >= 4`.

It is parsed by recursive descent, and nothing that a user writes is evaluated as code. The grammar takes
REDCap's spellings too: `[age] >= 4`, `[sex] = '1'`, `[pets(2)] <> '1'`, `[note] = ''`.
A comparison with an unanswered question is neither true nor false, so a rule has two separate
verdicts per row. Every comparison with a question that was rightly skipped is false, so its follow-ups
are skipped too.
"""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, NoReturn

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import Cells, number_of, text_of
from mcbpso_jax.survey.notes import quoted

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
class Clause:
    """One column against constants. `test` is in, not in, <, <=, >, >=, is blank or is not blank."""

    name: str
    test: str
    values: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that the rule reads."""
        return (self.name,)

    @property
    def comparisons(self) -> tuple["Clause", ...]:
        """The rule's comparisons, in order."""
        return (self,)

    def negated(self) -> "Rule":
        """The opposite rule."""
        return replace(self, test=_OPPOSITE[self.test])

    def map(self, change: Callable[["Clause"], "Rule"]) -> "Rule":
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
class SumComparison(Clause):
    """A sum of columns, each with a factor, against constants. Its `name` only spells the sum out."""

    terms: tuple[tuple[float, str], ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for _, name in self.terms))


@dataclass(frozen=True)
class Junction:
    """Rules joined by "and" or by "or". Its methods are those of `Clause`."""

    joint: str
    parts: tuple["Rule", ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.names))

    @property
    def comparisons(self) -> tuple[Clause, ...]:
        return tuple(test for part in self.parts for test in part.comparisons)

    def negated(self) -> "Rule":
        return Junction("or" if self.joint == "and" else "and", tuple(part.negated() for part in self.parts))

    def map(self, change: Callable[[Clause], "Rule"]) -> "Rule":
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


type Rule = Clause | Junction


_TOKEN = re.compile(
    r"""\s*(?:
      (?P<value>[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?![\w.]))
    | (?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")
    | (?P<name>`(?:[^`]|``)+`|\[[^\]]+\])
    | (?P<word>\w[\w.]*)
    | (?P<sign><=|>=|==|!=|<>|&&|\|\||[=<>(),&|+*-])
    )""",
    re.VERBOSE,
)
_SIGNS = {"=": "==", "<>": "!=", "&": "and", "&&": "and", "|": "or", "||": "or"}
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_MAX_DEPTH = 40


class _Token(NamedTuple):
    kind: str  # value, name, word (a name or a value, by its place), sign or end
    text: str


def checkbox_column(field: str, code: str) -> str:
    """The column in which REDCap exports one box of a checkbox field."""
    return f"{field}___{re.sub(r'[^a-z0-9]', '_', code.lower())}"


def _token(kind: str, text: str) -> _Token:
    if kind == "text":
        return _Token("value", text_of(text[1:-1].replace(text[0] * 2, text[0])))
    if kind == "name":
        box = re.fullmatch(r"\[(\w+)\((.+)\)\]", text)
        return _Token("name", checkbox_column(box[1], box[2]) if box else text[1:-1].replace("``", "`"))
    if kind == "sign" or text.lower() in KEYWORDS:
        return _Token("sign", _SIGNS.get(text, text.lower()))
    return _Token(kind, text)


class _Parser:
    def __init__(self, text: str, sums: bool) -> None:
        self.text, self.sums = text.strip(), sums
        self.tokens: list[_Token] = []
        self.at = position = 0
        while position < len(self.text):
            match = _TOKEN.match(self.text, position)
            if not match or not match.lastgroup:
                self.fail(f"it has {quoted(self.text[position:].strip())}")
            self.tokens.append(_token(match.lastgroup, match[match.lastgroup]))
            position = match.end()
        self.tokens.append(_Token("end", ""))

    def fail(self, why: str) -> NoReturn:
        raise InputError(
            f"The rule {quoted(self.text)} cannot be read: {why}. Rules look like "
            "age >= 6 and (smokes == 'yes' or region in (1, 2)); put `backticks` round a name with spaces."
        )

    def expected(self, what: str) -> NoReturn:
        token = self.tokens[self.at]
        self.fail(
            f"{what} should come " + ("last" if token.kind == "end" else f"before {quoted(token.text)}")
        )

    def skip(self, sign: str) -> bool:
        found = self.tokens[self.at] == ("sign", sign)
        self.at += found
        return found

    def need(self, sign: str) -> None:
        if not self.skip(sign):
            self.expected(f"'{sign}'")

    def take(self, what: str, *kinds: str) -> str:
        if self.tokens[self.at].kind not in kinds:
            self.expected(what)
        self.at += 1
        return self.tokens[self.at - 1].text

    def sign(self) -> str | None:
        return next((sign for sign in _MIRRORED if self.skip(sign)), None)

    def joined(self, joint: str, depth: int) -> Rule:
        parts: list[Rule] = []
        while not parts or self.skip(joint):
            parts.append(self.joined("and", depth) if joint == "or" else self.term(depth))
        return parts[0] if len(parts) == 1 else Junction(joint, tuple(parts))

    def term(self, depth: int) -> Rule:
        if depth > _MAX_DEPTH:
            self.fail(f"it is nested more than {_MAX_DEPTH} deep")
        if self.skip("not"):
            return self.term(depth + 1).negated()
        if self.sums and (total := self.total()):
            return total
        if self.skip("("):
            rule = self.joined("or", depth + 1)
            self.need(")")
            return rule
        if self.tokens[self.at].kind != "value":
            return self.test(self.take("a column's name", "name", "word"))
        value = self.take("a value", "value")
        sign = self.sign() or self.expected("a comparison")
        name = self.take("a column's name", "name", "word")
        first = self.compare(name, _MIRRORED[sign], value)
        chained = self.tokens[self.at].text in _MIRRORED
        return Junction("and", (first, self.test(name))) if chained else first

    def summands(self) -> list[tuple[float, str]]:
        """The terms of a + 2 * b - c, as far as the tokens are such."""
        terms: list[tuple[float, str]] = []
        while True:
            start, signed = self.at, self.tokens[self.at].text[:1] in ("+", "-")
            factor = -1.0 if self.skip("-") else 1.0
            self.skip("+")
            if self.tokens[self.at].kind == "value" and self.tokens[self.at + 1] == ("sign", "*"):
                factor *= self.factor()
                self.need("*")
            if self.tokens[self.at].kind not in ("name", "word") or (terms and not signed):
                self.at = start
                return terms
            name = self.take("a column's name", "name", "word")
            terms.append((factor * self.factor() if self.skip("*") else factor, name))

    def factor(self) -> float:
        number = number_of(self.take("a number", "value"))
        return self.fail("columns can be multiplied only by numbers") if number is None else number

    def total(self) -> SumComparison | None:
        """A sum, in brackets or not, and its comparison; None, with nothing consumed, if none starts here."""
        start, opened = self.at, self.skip("(")
        terms = self.summands()
        if [factor for factor, _ in terms] in ([], [1.0]) or (opened and not self.skip(")")):
            self.at = start
            return None
        test = self.test(" + ".join(f"{factor:g} * {name}" for factor, name in terms))
        if any(number_of(value) is None for value in test.values):
            self.fail("a sum can be compared only with numbers")
        return SumComparison(test.name, test.test, test.values, tuple(terms))

    def test(self, name: str) -> Clause:
        if sign := self.sign():
            return self.compare(name, sign, self.take("a value", "value", "word"))
        if self.skip("is"):
            test = "is not blank" if self.skip("not") else "is blank"
            self.need("blank")
            return Clause(name, test)
        test = "not in" if self.skip("not") else "in"
        if not self.skip("in"):
            self.expected("a comparison")
        self.need("(")
        values: list[str] = []
        while not values or self.skip(","):
            values.append(self.take("a value", "value", "word"))
        self.need(")")
        return Clause(name, test, tuple(values))

    def compare(self, name: str, sign: str, value: str) -> Clause:
        if not value and sign in ("==", "!="):
            return Clause(name, "is blank" if sign == "==" else "is not blank")
        number = number_of(value)
        test = {"==": "in", "!=": "not in"}.get(sign, sign)
        return Clause(name, test, (value if number is None else text_of(number),))


@lru_cache(maxsize=4096)
def parse_rule(text: str, sums: bool = False) -> Rule:
    """The rule that `text` states. `str` of the result reads back as the same rule, unless it has `sums`."""
    parser = _Parser(text, sums)
    rule = parser.joined("or", 0)
    if parser.tokens[parser.at].kind != "end":
        parser.expected("'and' or 'or'")
    return rule


def rule_columns(rule: str) -> tuple[str, ...]:
    """The columns that a rule reads."""
    return parse_rule(rule, sums=True).names
