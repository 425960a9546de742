"""LimeSurvey, headed by question codes, by texts or by both: its own columns, timings and tick-boxes.

"Tick all that apply" has a column `question[choice]` for each choice: Y or a blank, or Yes and No in the
survey's language. N/A is a box that was not shown.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from mcbpso_jax.survey.cells import key, text_of
from mcbpso_jax.survey.codebook.entry import Codebook, Entry
from mcbpso_jax.survey.notes import Note
from mcbpso_jax.survey.platforms.base import (
    OWN,
    Columns,
    Header,
    Platform,
    Rows,
    answers_in,
    numbered,
    squeezed,
    tick_boxes,
    write_ins,
)

# Each of its own columns by code, and by its English text.
_HEADINGS = {
    "id": "Response ID",
    "submitdate": "Date submitted",
    "lastpage": "Last page",
    "startlanguage": "Start language",
    "seed": "Seed",
    "token": "Access code",
    "startdate": "Date started",
    "datestamp": "Date last action",
    "ipaddr": "IP address",
    "refurl": "Referrer URL",
    "quotaexit": "Quota exit",
    "interviewtime": "Total time",
}
_CODES = {spelling: code for code, text in _HEADINGS.items() for spelling in (code, squeezed(text))}
_TIMING = re.compile(r"(?i)groupTime\d+.*|(Group|Question) time: .*")
# question[choice], "question [choice]", and SPSS's and R's question_choice and question.choice.
_CHOICE = re.compile(r"(.+?) ?\[([^\[\]]+)\]|([^\W_]+)[_.]([^\W_]+)\.?")
_WRITE_IN = re.compile(r".+[\[_.](other|sonstiges|autre|otro|\w*comment)[\].]?(\. .*)?", re.IGNORECASE)
# The question's words and the choice's, after any code.
_TEXTS = re.compile(r"(?:\w+\[\w+\]\. )?(.+) \[([^\[\]]+)\]")
_NO_AND_YES = (("Nein", "Ja"), ("Non", "Oui"), ("No", "Sí"), ("No", "Sì"), ("Não", "Sim"), ("Nee", "Ja"))
_NOTE = Note("limesurvey", "Read as a LimeSurvey export: its first row gives the questions.")


def _code(name: str) -> str | None:
    """The code of one of its own columns, however it is headed: lastpage, Last page, lastpage. Last page."""
    return _CODES.get(squeezed(name.partition(". ")[0]))


def _is_export(columns: Sequence[str]) -> bool:
    return len({"submitdate", "lastpage", "startlanguage", "seed"} & set(map(_code, columns[:12]))) > 1


def _boxes(frame: Columns, question: str, options: dict[str, str], codebook: Codebook) -> Codebook:
    """The columns as one question, by their answers. An array of yes, no and uncertain has other answers."""
    labels = {name: codebook.get(name, Entry()).value_labels or {} for name in options}
    held = {key(labels[n].get(answer, answer)) for n in options for answer in answers_in(frame[n])} - {"n/a"}
    if held <= {"y"} or held <= {"1"} or held <= {"yes", "no", "not selected"}:
        boxes = tick_boxes(frame, question, options, ("0", "no", "not selected", "n/a"))
    elif pair := next((pair for pair in _NO_AND_YES if held <= set(map(key, pair))), None):
        boxes = dict.fromkeys(options, Entry(type="binary", levels=pair, part_of=question))
    else:
        return {}
    texts = {name: _TEXTS.fullmatch(name) for name in boxes}
    asked = next((text[1] for text in texts.values() if text), None)
    whole = {question: Entry(label=asked, wording=asked)} if asked else {}
    return whole | {
        name: replace(boxes[name], missing=("N/A",), label=text and text[2]) for name, text in texts.items()
    }


class LimeSurvey(Platform):
    def header(self, columns: Sequence[str], rows: Rows) -> Header | None:
        """The export for re-importing has the texts first, and the codes below them."""
        if not (rows and _is_export(rows[0]) and all(columns[:4]) and len(columns) == len(rows[0]) > 4):
            return None
        names = list(map(text_of, rows[0]))
        entries = {name: Entry(label=text, wording=text) for name, text in zip(names, columns, strict=True)}
        return Header(1, entries, _NOTE, names=names)

    def distinct_names(self, columns: Sequence[str]) -> Sequence[str] | None:
        return numbered(columns) if _is_export(columns) else None

    def entries(self, columns: Sequence[str]) -> Codebook:
        if not _is_export(columns):
            return {}
        codes = dict(zip(columns, map(_code, columns), strict=True))
        timed = {f"{re.split(r'[\[_.]', name)[0]}time".lower() for name in columns}
        own = [
            n for n in columns if codes[n] or _TIMING.fullmatch(n) or n.partition(". ")[0].lower() in timed
        ]
        # One access code may be used for several responses.
        return {name: replace(OWN, person=codes[name] == "token") for name in own}

    def questions(self, frame: Columns, codebook: Codebook) -> Codebook:
        if not _is_export(list(frame.columns)):
            return {}
        found = write_ins(frame, filter(_WRITE_IN.fullmatch, frame.columns))
        choices = defaultdict[str, dict[str, str]](dict)
        for name in frame.columns:
            both = re.match(r"(\w+)\[(\w+)\]\. ", name)
            if (match := both or _CHOICE.fullmatch(name)) and not _WRITE_IN.fullmatch(name):
                question, option = filter(None, match.groups())
                choices[question][name] = option
        for question, options in choices.items():
            if len(options) > 1 and question not in frame:
                found |= _boxes(frame, question, options, codebook)
        return found
