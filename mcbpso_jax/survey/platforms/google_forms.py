"""Google Forms, downloaded from the form or from its sheet: its own columns, and a quiz's marks.

"Tick all that apply" is one cell, with `;` between the choices in the form's download and `, ` in the
sheet's. Such cells are told by what they hold, in any file.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from mcbpso_jax.survey.codebook.entry import Codebook
from mcbpso_jax.survey.platforms.base import OWN, Columns, Platform, answers_in, numbered, squeezed

# The first column's heading, in the languages that most forms are made in.
_TIMESTAMP = (
    *("Timestamp", "Zeitstempel", "Horodateur", "Marca temporal", "Carimbo de data/hora", "Tijdstempel"),
    *("Informazioni cronologiche", "Sygnatura czasowa", "Zaman damgası", "Отметка времени", "タイムスタンプ"),
)
_ACCOUNT = ("username", "emailaddress")
_MARKING = re.compile(r"(?i).+ \[(Score|Feedback)\]")
_MARK = re.compile(r"[\d.]+ / [\d.]+")


def _is_export(columns: Sequence[str]) -> bool:
    return bool(columns) and squeezed(columns[0]) in map(squeezed, _TIMESTAMP)


class GoogleForms(Platform):
    def distinct_names(self, columns: Sequence[str]) -> Sequence[str] | None:
        return numbered(columns) if _is_export(columns) else None

    def entries(self, columns: Sequence[str]) -> Codebook:
        if not _is_export(columns):
            return {}
        own = dict.fromkeys((columns[0], *filter(_MARKING.fullmatch, columns)), OWN)
        return own | {name: replace(OWN, person=True) for name in columns if squeezed(name) in _ACCOUNT}

    def questions(self, frame: Columns, codebook: Codebook) -> Codebook:
        """A quiz's total, such as 7 / 10, is among the first columns under a heading in any language."""
        first = frame.columns[:4] if _is_export(list(frame.columns)) else ()
        answers = {name: answers_in(frame[name]) for name in first[1:]}
        return {name: OWN for name, held in answers.items() if held and all(map(_MARK.fullmatch, held))}
