"""The formats that results have been saved in, and how an earlier one becomes the present one."""

import hashlib
import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

FORMAT_VERSION = 3


def _naming_the_papers_cut_off(record: dict[str, Any]) -> dict[str, Any]:
    """Until format 3, the `paper` method always used its source's cut-off."""
    settings = record.get("settings")
    if isinstance(settings, dict) and settings.get("method") == "paper":
        return record | {"settings": settings | {"paper_cut_off": True}}
    return record


# For each earlier format, what turns its record into one of the next. Format 2 changed only the digests.
_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {
    1: lambda record: record,
    2: _naming_the_papers_cut_off,
}


def migrate(record: dict[str, Any]) -> dict[str, Any]:
    """The record in the present format."""
    while (version := record.get("format_version")) in tuple(_MIGRATIONS):
        record = _MIGRATIONS[version](record) | {"format_version": version + 1}
    return record


def forms_name(version: int, described: bytes, packed: bytes, arrays: Iterable[np.ndarray]) -> str:
    """The stem of the forms' two files: a digest of both. Format 1 took only the values from the .npz."""
    # Version control may have changed the line ends.
    digest = hashlib.sha256(described.replace(b"\r\n", b"\n"))
    for part in (array.tobytes() for array in arrays) if version == 1 else [packed]:
        digest.update(part)
    return f"forms-{digest.hexdigest()[:12]}"


def record_digest(version: int, saved: dict[str, Any]) -> str | None:
    """A digest of the values read from result.json, whatever their layout or order. Format 1 had none."""
    if version == 1:
        return None
    return hashlib.sha256(json.dumps(saved, sort_keys=True).encode()).hexdigest()[:12]
