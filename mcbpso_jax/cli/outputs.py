"""A command's output file, which replaces only what that command wrote.

A digest of each output is noted in the user's cache, under one of the command and the path. So a command
can be run again on newer data, and still stops at a file that is someone else's or has been edited.
"""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mcbpso_jax.cli.runtime import cache_folder
from mcbpso_jax.errors import InputError
from mcbpso_jax.safe_write import protect_inputs, protect_others, same_file, write_files


@dataclass(frozen=True)
class Output:
    """The file that `command` is to write."""

    path: Path
    command: str
    overwrite: bool

    def _receipt(self) -> Path | None:
        folder, name = cache_folder(), self.command.encode() + b" " + os.fsencode(self.path.resolve())
        return folder and folder / "written" / hashlib.sha256(name).hexdigest()[:32]

    def _is_own(self, present: bytes) -> bool:
        receipt = self._receipt()
        return bool(
            receipt and receipt.is_file() and receipt.read_bytes() == hashlib.sha256(present).digest()
        )

    def check(self, contents: bytes) -> None:
        """Refuse if writing these would lose anything."""
        if not self.overwrite:
            protect_others({self.path: contents}, self._is_own)

    def write(self, contents: bytes) -> None:
        self.check(contents)
        write_files({self.path: contents})
        # Without its receipt, the file is only the better protected.
        with suppress(OSError):
            if receipt := self._receipt():
                receipt.parent.mkdir(exist_ok=True)
                receipt.write_bytes(hashlib.sha256(contents).digest())


def check_output(out: Path | None, directory: Path, *inputs: Path | None) -> None:
    """Refuse an output file that is an input, or part of the result in `directory` or of one beside it."""
    from mcbpso_jax.study import storage

    if out is None:
        return
    protect_inputs([out], inputs)
    for folder in (directory, out.resolve().parent):
        if (folder / storage.RECORD).is_file() and any(
            same_file(out, own) for own in storage.own_files(folder)
        ):
            raise InputError(f"{out} is part of the saved result. Choose another name for the output.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. The output needs a file name.")
    storage.check_writable(out.parent)


def write_output(output: Output, contents: bytes) -> None:
    """Write it, unless this is one of a run's other processes."""
    from mcbpso_jax.study.locks import is_writer

    if is_writer():
        output.write(contents)
