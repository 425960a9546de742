"""Text to `Rule`, by recursive descent. Nothing a user writes is ever evaluated as code.

The grammar takes REDCap's spellings too: `[age] >= 4`, `[sex] = '1'`, `[pets(2)] <> '1'`, `[note] = ''`.
"""

import re
from functools import lru_cache
from typing import NamedTuple, NoReturn

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey.cells import number_of, text_of
from mcbpso_jax.survey.expressions.nodes import KEYWORDS, Comparison, Junction, Rule, SumComparison
from mcbpso_jax.survey.notes import quoted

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

    def test(self, name: str) -> Comparison:
        if sign := self.sign():
            return self.compare(name, sign, self.take("a value", "value", "word"))
        if self.skip("is"):
            test = "is not blank" if self.skip("not") else "is blank"
            self.need("blank")
            return Comparison(name, test)
        test = "not in" if self.skip("not") else "in"
        if not self.skip("in"):
            self.expected("a comparison")
        self.need("(")
        values: list[str] = []
        while not values or self.skip(","):
            values.append(self.take("a value", "value", "word"))
        self.need(")")
        return Comparison(name, test, tuple(values))

    def compare(self, name: str, sign: str, value: str) -> Comparison:
        if not value and sign in ("==", "!="):
            return Comparison(name, "is blank" if sign == "==" else "is not blank")
        number = number_of(value)
        test = {"==": "in", "!=": "not in"}.get(sign, sign)
        return Comparison(name, test, (value if number is None else text_of(number),))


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
