"""The `mcbpso` command. Commands import the library as they run, so `--help` never loads JAX."""

import sys
import warnings
from io import TextIOWrapper
from typing import Annotated, NoReturn

import typer

from mcbpso_jax import __version__
from mcbpso_jax.cli import (
    compare,
    cutoff,
    demo,
    evaluate,
    export,
    inspect,
    interpreter,
    predict,
    price,
    report,
    rules,
    select,
    shorten,
    validate,
)
from mcbpso_jax.cli.repeats import RefusingRepeats
from mcbpso_jax.errors import DataWarning, InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for _module in (
    demo,
    inspect,
    select,
    shorten,
    compare,
    predict,
    validate,
    cutoff,
    evaluate,
    export,
    report,
    rules,
    price,
):
    app.command(_module.__name__.rpartition(".")[2], cls=RefusingRepeats)(_module.command)

_OUT_OF_MEMORY = (
    "Out of memory. Lower --particles, --max-items or --devices, or keep fewer columns (--exclude) "
    "or rows (--where)."
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"mcbpso-jax {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Find the few questions of a long survey that still find the cases."""


def main() -> None:
    """Run a command. Bad input ends with one message and status 2; Ctrl-C ends with 130."""
    if isinstance(sys.stdout, TextIOWrapper):
        # Redirected output on Windows is not UTF-8, and labels can be in any script.
        sys.stdout.reconfigure(errors="replace")
    interpreter.tune()
    try:
        # Commands print these themselves.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            app(prog_name="mcbpso")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.strerror}: {error.filename}" if error.filename else str(error))
    except MemoryError:
        _fail(_OUT_OF_MEMORY)
    except (RuntimeError, ValueError) as error:
        # XLA has no exception type for it.
        if "RESOURCE_EXHAUSTED" not in str(error) and "Out of memory" not in str(error):
            raise
        _fail(_OUT_OF_MEMORY)


def _fail(message: str) -> NoReturn:
    from mcbpso_jax.cli.console import printable

    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
