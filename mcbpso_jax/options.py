"""Declaring an option once. Its flag, argument, default, check, help and saved value all come from that.

An option is a field of an `Options` dataclass, made by `option`.
"""

import csv
import inspect
import textwrap
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from math import isfinite
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import msgspec

from mcbpso_jax.errors import InputError
from mcbpso_jax.structs import Struct

# The headings under which `--help` lists options.
READING, DESIGN, SEARCH, LIMITS = "Reading the data", "Survey design", "Search", "Limits"
ESTIMATE, RUNNING = "Estimate", "Running"


def _unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Kind:
    """A kind of value that options take.

    Attributes:
        typed: its type on the command line, and `metavar` what `--help` shows for it.
        saved: its type in result.json.
        check: takes an option's name and value. It gives the value in plain Python types, or refuses it.
        parse: from the command line's value to Python's.
        save: from the checked value to what is saved.
        choices: all the values that it can have, if they are few.
    """

    typed: Any
    saved: Any
    metavar: str | None = None
    check: Callable[[str, Any], Any] = lambda name, value: value
    parse: Callable[[Any], Any] = _unchanged
    save: Callable[[Any], Any] = _unchanged
    choices: Collection[str] = ()


def split(text: str | Sequence[str] | None) -> tuple[str, ...]:
    """The parts of a comma-separated option, given once or more. A part in double quotes may hold commas.

    One without them is cut up too, and `Names.rejoined` mends it once the names are known.
    """
    lines = [" ".join(line.splitlines()) for line in ([text] if isinstance(text, str) else text or ())]
    parts = (part for line in lines for part in next(csv.reader([line], skipinitialspace=True)))
    return tuple(filter(None, map(str.strip, parts)))


def whole(least: int) -> Kind:
    """A whole number, `least` or more."""

    def check(name: str, value: Any) -> int:
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
        return int(value)

    return Kind(int, int, "N", check)


def _number(allowed: Callable[[float], bool], words: str) -> Kind:
    def check(name: str, value: Any) -> float:
        if not (isinstance(value, Real) and allowed(float(value))):
            raise InputError(f"{name} must be {words}, not {value!r}.")
        # Through text, so that a float32 0.8 is still 0.8.
        return float(str(value))

    return Kind(float, float, "X", check)


def choice(names: Collection[str]) -> Kind:
    """One of some names."""

    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in names:
            raise InputError(f"There is no {name} {value!r}. Choose from {', '.join(names)}.")
        return value

    return Kind(str, str, "NAME", check, choices=names)


def named_or_own(check_name: Callable[[str, str], Any]) -> Kind:
    """A name, or in Python an object of the user's own, of which only the type's name is saved."""
    return Kind(
        str,
        str,
        "NAME",
        lambda name, value: check_name(name, value) if isinstance(value, str) else value,
        save=lambda value: value if isinstance(value, str) else f"custom: {type(value).__name__}",
    )


def _switch(name: str, value: Any) -> bool:
    if not isinstance(value, Hashable) or value not in (True, False, None):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _instance(kind: Any, words: str) -> Callable[[str, Any], Any]:
    def check(name: str, value: Any) -> Any:
        if not isinstance(value, kind):
            raise InputError(f"{name} must be {words}, not a value of the type {type(value).__name__}.")
        return value

    return check


SHARE = _number(lambda value: 0 < value < 1, "a share between 0 and 1, such as 0.8")
AMOUNT = _number(lambda value: isfinite(value) and value >= 0, "a number, 0 or more")
SWITCH = Kind(bool, bool, check=_switch)
TEXT = Kind(str, str, "NAME", _instance(str | Integral, "a name"))
RULE = Kind(str, str, "RULE", _instance(str, 'a rule as text, such as "age >= 6"'))
TARGET = Kind(str, str, "COLUMN", _instance(str, "the name of one column, or a rule"))
COLUMN = Kind(str, str | int, "COLUMN", _instance(str | Integral, "the name of one column"))
NAMES = Kind(list[str], list[str], "A,B", parse=split, save=lambda names: list(map(str, names)))
FILE = Kind(Path, str, "FILE", parse=Path)


@dataclass(frozen=True)
class Option:
    """What `option` declares.

    Attributes:
        panel: its heading in `--help`. None keeps it from users, who cannot set it.
        flag: on the command line, if that is not its name with hyphens.
        python: what only Python can give it, in words.
        unset: what a default of None stands for, in words.
    """

    default: Any
    kind: Kind
    panel: str | None
    help: str
    flag: str | None = None
    python: str = ""
    unset: str = ""

    def described(self, *, in_python: bool = False) -> str:
        """Its help, with its default."""
        plain = self.default is not None and not isinstance(self.default, bool | tuple)
        default = self.default if plain else self.unset
        parts = self.help, self.python * in_python, f"Default: {default}." * (default != "")
        return " ".join(filter(None, parts))


def option(default: Any, kind: Kind, panel: str | None, help: str, **more: str) -> Any:
    """A field of an `Options` dataclass. The arguments are those of `Option`."""
    return field(default=default, metadata={"option": Option(default, kind, panel, help, **more)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """A set of options. None always passes where it is the default."""

    @classmethod
    def declared(cls) -> dict[str, Option]:
        """Each option by its name."""
        return {one.name: one.metadata["option"] for one in fields(cls)}

    @classmethod
    def offered(cls) -> dict[str, Option]:
        """Those that users can set: the class's own, and then each base's."""
        order = dict.fromkeys(name for base in cls.__mro__ for name in inspect.get_annotations(base))
        declared = cls.declared()
        return {name: declared[name] for name in order if name in declared and declared[name].panel}

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self:
        """The set with those of the `given` values that are its own."""
        return cls(**{one.name: given[one.name] for one in fields(cls) if one.name in given})

    @classmethod
    def saved_type(cls) -> Any:
        """The type of `to_dict` in a result. An option that the result lacks has its default."""
        saved = [
            (name, one.kind.saved | None, None)
            if one.default is None
            else (name, one.kind.saved, one.kind.save(one.default))
            for name, one in cls.declared().items()
        ]
        return msgspec.defstruct(f"Saved{cls.__name__}", saved, bases=(Struct,), frozen=True, kw_only=True)

    def checked(self) -> Self:
        """The same values in plain Python types. One that cannot be used is refused."""
        values = {
            name: one.kind.check(name, value)
            for name, one in self.declared().items()
            if (value := getattr(self, name)) is not None or one.default is not None
        }
        return replace(self, **values)

    def to_dict(self) -> dict[str, Any]:
        """The values as they are saved."""
        return {
            name: None if (value := getattr(self, name)) is None else one.kind.save(value)
            for name, one in self.declared().items()
        }


def refuse_unknown(given: Collection[str], options: Mapping[str, Option], taker: str) -> None:
    """Refuse a keyword that is none of these options, and name the one that was likely meant."""
    spellings = {name: name for name in options}
    spellings |= {one.flag.strip("-").replace("-", "_"): name for name, one in options.items() if one.flag}
    spellings |= {"random_state": "seed"} if "seed" in options else {}
    for name in given:
        if name not in options:
            near = get_close_matches(name, spellings, n=1)
            advice = f"Did you mean {spellings[near[0]]!r}?" if near else f"help({taker}) lists them."
            raise InputError(f"{taker} has no option {name!r}. {advice}")


def documented(docstring: str | None, options: Mapping[str, Option]) -> str:
    """A docstring with a line for each option at the end of its `Args`, which must come last."""
    text = inspect.cleandoc(docstring or "")
    lines = (
        textwrap.fill(
            f"{name}: {one.described(in_python=True)}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8
        )
        for name, one in options.items()
    )
    return "\n".join([text if "\nArgs:" in text else f"{text}\n\nArgs:", *lines]) + "\n"


def takes[F: Callable[..., Any]](options: Mapping[str, Option]) -> Callable[[F], F]:
    """Show options in the help and the signature of a function that names them or has `**options`."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
        more = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=one.default)
            for name, one in options.items()
            if name not in signature.parameters
        )
        function.__dict__["__signature__"] = signature.replace(parameters=[*own, *more])
        function.__doc__ = documented(function.__doc__, options)
        return function

    return decorate
