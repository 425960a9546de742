"""Typed values that are kept as JSON."""

from collections.abc import Mapping
from typing import Any, Self

import msgspec
import numpy as np

# A measured value. What could not be measured is NaN while it is computed, and None once it is in a result.
type Figure = float | None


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
    return msgspec.convert(plain(value), kind, dec_hook=_array)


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
