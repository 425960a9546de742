"""Typed values that are kept as JSON."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, Self

import msgspec
import numpy as np

# A measured value. What could not be measured is NaN while it is computed, and None once it is in a result.
type Figure = float | None

# Fields of items, columns and encoders that the trees of an earlier result lack.
_SINCE_FORMAT_1 = {"choice", "usual", "version", "ends", "ramp", "pooled", "skipped_if"}


class Struct(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A part of a result. A field with a default may be absent from the JSON, and any other may not."""


class Convertible:
    """Gives a dataclass its way to JSON and back."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON can hold them."""
        return plain(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        return msgspec.convert(saved, cls)


def encoded(value: Any) -> bytes:
    """The value as JSON. NaN and infinity become null."""
    return msgspec.json.encode(value, enc_hook=_builtin)


def plain(value: Any) -> Any:
    """A copy of the value in JSON's own types. NaN and infinity become None."""
    return msgspec.json.decode(encoded(value))


def typed[T](value: Any, kind: type[T]) -> T:
    """A checked copy of the value as that type. A `msgspec.ValidationError` says where it is not one."""
    given = plain(value)
    made = msgspec.convert(given, kind, dec_hook=_array)
    _check_dataclasses(made, given, "$")
    return made


def _builtin(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    raise TypeError(f"JSON cannot hold a {type(value).__name__}.")


def _array(kind: type, value: Any) -> np.ndarray:
    array = np.array(value)
    if array.dtype.kind not in "bif":
        raise TypeError("Expected numbers")
    return array


def _check_dataclasses(made: Any, given: Any, path: str) -> None:
    """msgspec would let a dataclass's default stand in for a key that is lost or misspelled."""
    if isinstance(made, list | tuple) and not (made and isinstance(made[0], float | None)):
        for index, part in enumerate(made):
            _check_dataclasses(part, given[index], f"{path}[{index}]")
    elif is_dataclass(made) or isinstance(made, Struct):
        if is_dataclass(made) and (
            odd := ({field.name for field in fields(made)} ^ set(given)) - _SINCE_FORMAT_1
        ):
            raise msgspec.ValidationError(f"Object has a missing or unknown field `{min(odd)}` - at `{path}`")
        for name, part in given.items():
            _check_dataclasses(getattr(made, name), part, f"{path}.{name}")
