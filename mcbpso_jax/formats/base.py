"""What an export format declares."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.survey import Note


@dataclass(frozen=True)
class Format:
    """A file that a scorecard can be written as.

    Attributes:
        file_name: `{id}` stands for the scorecard's id.
        render: takes a result and that id. It gives the file's bytes, the same each time, and any notes that
            concern this format alone.
    """

    name: str
    file_name: str
    render: Callable[[Findings, str], tuple[bytes, list[Note]]]

    def path(self, folder: Path, form: str) -> Path:
        return folder / self.file_name.format(id=form)
