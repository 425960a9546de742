"""The state of a study's searches on disk, so that a broken run can go on."""

import hashlib
import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from mcbpso_jax import __version__
from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.devices import is_first_process
from mcbpso_jax.outcomes.settings import StudySettings
from mcbpso_jax.safe_write import replacing
from mcbpso_jax.structs import plain, typed
from mcbpso_jax.study.own_table import with_items
from mcbpso_jax.survey import Survey
from mcbpso_jax.survey.digest import FOR_NEW_ROWS, TableDigest, as_digested, digest_of
from mcbpso_jax.survey.notes import listing

FOLDER = "checkpoint"
SECONDS_BETWEEN = 5.0
_MANIFEST = "run.json"
_START_AGAIN = (
    "Restore that, or start again with --overwrite in place of any --resume (resume=False in Python)."
)
# Snapshots, and drafts that a killed run left.
_OWN = re.compile(r"search-\d+\.npz|\.draft-\d+-.+")


class Identity(NamedTuple):
    """What tells a study from any other: all that is `decisive` for its result, its items, and its table."""

    decisive: dict[str, Any]
    items: Sequence[str]
    table: TableDigest


def identify(survey: Survey, settings: StudySettings) -> Identity:
    """The identity of a study under resolved settings."""
    return Identity(decisive(survey, settings), survey.names, digest_of(survey))


def decisive(survey: Survey, settings: StudySettings) -> dict[str, Any]:
    """Everything that decides a study's result."""
    record = plain(settings.to_dict())
    del record["devices"]
    record["costs"] = hashlib.sha256(json.dumps(record["costs"]).encode()).hexdigest()
    reading = survey.reading
    record |= {
        "subgroups": list(reading.subgroups),
        "versus": reading.versus,
        "floor_within": reading.floor_within,
    }
    return {"data": survey.fingerprint(), "version": __version__, **record}


def refuse_changes(before: dict[str, Any], now: dict[str, Any]) -> None:
    """Name what differs between the run to be resumed and this one."""
    changes = [
        f"the {key} changed"
        if key in ("data", "costs")
        else f"{key} was {before.get(key)!r} and is {value!r}"
        for key, value in now.items()
        if before.get(key) != value
    ]
    if changes:
        raise InputError(f"Cannot resume: {'; '.join(changes)}. {_START_AGAIN}")


def has_checkpoint(directory: Path) -> bool:
    return (directory / FOLDER / _MANIFEST).exists()


def saved_identity(directory: Path) -> dict[str, Any]:
    try:
        return json.loads((directory / FOLDER / _MANIFEST).read_bytes())
    except ValueError as error:
        raise InputError(
            f"The checkpoint in {directory} is damaged. Start again without resuming."
        ) from error


def as_checkpointed(survey: Survey, directory: Path) -> Survey:
    """The survey as the folder's unfinished run had it, if there is one and it is of the same table."""
    saved = saved_identity(directory) if has_checkpoint(directory) else {}
    return (
        as_before(survey, saved["items"], typed(saved["table"], TableDigest)) if "table" in saved else survey
    )


def as_before(survey: Survey, items: list[str], digest: TableDigest) -> Survey:
    """The survey in the order of a run that is to be resumed."""
    try:
        if changed := set(items) ^ set(survey.names):
            raise InputError(f"Only one of the two tables has the items {listing(sorted(changed))}.")
        return as_digested(with_items(survey, items), digest)
    except InputError as error:
        reason = str(error).removesuffix(FOR_NEW_ROWS)
        raise InputError(f"Cannot resume: the data changed. {reason} {_START_AGAIN}") from None


def own_files(directory: Path) -> list[Path]:
    """A run's files, the manifest last. The user may have had a folder of that name already."""
    folder = directory / FOLDER
    return [*(path for path in folder.glob("*") if _OWN.fullmatch(path.name)), folder / _MANIFEST]


def remove_checkpoint(directory: Path) -> None:
    """Delete a run's own files, and their folder if that leaves it empty."""
    if has_checkpoint(directory) and is_first_process():
        for path in own_files(directory):
            path.unlink()
        with suppress(OSError):
            (directory / FOLDER).rmdir()


class Checkpoint:
    """One snapshot for each swarm of a study. All else is recomputed, and comes out the same."""

    def __init__(self, directory: Path, identity: Identity, *, resume: bool) -> None:
        self._folder = directory / FOLDER
        self._identity = identity.decisive
        self._table = {"items": identity.items, "table": plain(identity.table)}
        self._began = time.monotonic()
        self._saved_at: dict[int, float] = {}
        self._resumed = resume and has_checkpoint(directory)
        if self._resumed:
            refuse_changes(saved_identity(directory), self._identity)
        else:
            remove_checkpoint(directory)

    def load(self, search: int) -> dict[str, np.ndarray] | None:
        path = self._folder / f"search-{search}.npz"
        if not (self._resumed and path.exists()):
            return None
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                return dict(arrays)
        except (ValueError, EOFError, BadZipFile) as error:
            raise InputError(f"The checkpoint {path} is damaged. Delete it to repeat that search.") from error

    def offer(self, search: int, step: Any) -> None:
        """Save a search's step if it is the last, or if the previous save is old enough."""
        waited = time.monotonic() - self._saved_at.get(search, self._began)
        if not is_first_process() or not (step.done or waited >= SECONDS_BETWEEN):
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._folder / _MANIFEST) as path:
            path.write_text(json.dumps(self._identity | self._table), "utf-8")
        with replacing(self._folder / f"search-{search}.npz") as path, path.open("wb") as file:
            np.savez(file, **step.snapshot())
        self._saved_at[search] = time.monotonic()
