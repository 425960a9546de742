"""How commands write: one at a time, and never over what they read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcbpso_jax.cli.console import say
from mcbpso_jax.cli.outputs import Output
from mcbpso_jax.errors import InputError
from mcbpso_jax.study.result import Result, load_result
from mcbpso_jax.study.saving import storage
from mcbpso_jax.study.saving.locks import is_writer, locked
from mcbpso_jax.survey.files.drafts import protect_inputs, same_file


def check_output(out: Path | None, directory: Path, *inputs: Path | None) -> None:
    """Refuse an output file that is an input, or part of the result in `directory` or of one beside it."""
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
    if is_writer():
        output.write(contents)


@contextmanager
def holding(directory: Path, *inputs: Path | None) -> Iterator[Result]:
    """The result in a folder, which no other command can change until the block ends."""
    storage.require_result(directory)
    storage.check_writable(directory)
    protect_inputs(storage.own_files(directory), inputs)
    with locked(directory, on_wait=lambda: say(f"Waiting for another command in {directory}.", stderr=True)):
        yield load_result(directory)
