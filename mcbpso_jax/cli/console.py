"""Sentences, tables and the progress bar. Users' text is never markup, and never steers the terminal."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

if TYPE_CHECKING:
    from mcbpso_jax.survey import Note
    from mcbpso_jax.wording import Passage

_FILE_WIDTH = 130
# The rest of a longer minor table is left to the report.
_MOST_ROWS = 16
# A terminal that lacks the typographic minus would print a negative figure without its sign.
_SIGNS = re.compile(r"−(?=[\d ])|^–$")
# Control characters but the line feed, and those that turn the direction of writing round.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    r"""Text with its control characters spelled out, as \x1b."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], str(text))


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _FILE_WIDTH
    return console


def say(text: str = "", style: str | None = None, *, stderr: bool = False) -> None:
    _console(stderr).print(printable(text), style=style, soft_wrap=True)


def show_notes(notes: Iterable["Note"], *, stderr: bool = False) -> None:
    for note in notes:
        say(
            f"Warning: {note.text}" if note.warning else note.text,
            "yellow" if note.warning else None,
            stderr=stderr,
        )


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    say()
    say(title, "bold")
    _print_table(header, rows)


def show(*passages: "Passage") -> None:
    """Print passages. The pairs of a lookup are left to the page and the printed form."""
    for passage in passages:
        if passage.title:
            say()
            say(_SIGNS.sub("-", passage.title), "bold")
        if passage.text:
            say(_SIGNS.sub("-", passage.text))
        if passage.rows and passage.layout != "lookup":
            rows = passage.rows[: _MOST_ROWS if passage.minor else None]
            _print_table(passage.header, ([_SIGNS.sub("-", cell) for cell in row] for row in rows))
            if len(rows) < len(passage.rows):
                say(f"And {len(passage.rows) - len(rows)} more.")
        if passage.footnote:
            say(_SIGNS.sub("-", passage.footnote))


def _print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True, padding=(0, 1))
    for name in header:
        table.add_column(printable(name), overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    _console().print(table)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A bar on standard error; in a log, one line for each stage."""
    console = _console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1.0)

        def report(stage: str, done: float) -> None:
            if not console.is_terminal and stage != bar.tasks[0].description:
                console.print(f"{stage} ({done:.0%} done)")
            bar.update(task, description=stage, completed=done)

        yield report
