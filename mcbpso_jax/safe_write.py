"""Writing files so that a reader never meets half of one, and no input is lost."""

import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mcbpso_jax.errors import InputError

_DRAFT = re.compile(r"\.draft-\d+-(.+)")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path` that takes its place if the block ends well, and is removed if not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_drafts(path.parent, of=path.name)
    draft = path.with_name(f".draft-{secrets.randbelow(10**9)}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_files(files: Mapping[Path, bytes], obsolete: Iterable[Path] = ()) -> None:
    """Draft every file, then remove the `obsolete`, then put the drafts in place, the first of them last."""
    with ExitStack() as stack:
        for path, contents in files.items():
            stack.enter_context(replacing(path)).write_bytes(contents)
        for path in obsolete:
            path.unlink(missing_ok=True)


def remove_drafts(folder: Path, of: str | None = None) -> None:
    """Remove what a killed writer left: the drafts `of` one file, or all of them."""
    for path in folder.glob(".draft-*"):
        if (draft := _DRAFT.fullmatch(path.name)) and of in (None, draft[1]):
            path.unlink(missing_ok=True)


def same_file(one: Path, other: Path) -> bool:
    """Whether two paths lead to one file, by any links, or would once it is made."""
    ends = os.path.realpath(one), os.path.realpath(other)
    return ends[0] == ends[1] or (all(map(os.path.exists, ends)) and os.path.samefile(*ends))


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Refuse outputs that would replace an input. Inputs that are not paths are passed over."""
    files = [Path(given) for given in inputs if isinstance(given, str | os.PathLike)]
    for output in outputs:
        for file in files:
            if same_file(output, file):
                raise InputError(
                    f"{output} is the input file {file}, which would be lost. Write the output elsewhere, or "
                    "move that file."
                )


def protect_others(files: Mapping[Path, bytes], is_own: Callable[[bytes], bool]) -> None:
    """Refuse to write `files` over any other contents, unless `is_own` knows those as the writer's."""
    for path, contents in files.items():
        present = path.read_bytes() if path.is_file() else None
        if path.exists() and present not in (b"", contents) and not (present and is_own(present)):
            raise InputError(
                f"{path} exists, and is not as this command wrote it. Choose another name, or replace it "
                "with --overwrite (overwrite=True in Python)."
            )
