"""The form for paper, as one HTML file."""

from mcbpso_jax.formats.base import Format
from mcbpso_jax.formats.kits import kit_of
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.survey import Note


def render(result: Findings, name: str) -> tuple[bytes, list[Note]]:
    return kit_of(result).page(result, name).encode(), []


SCORECARD = Format("scorecard", "scorecard-{id}.html", render)
