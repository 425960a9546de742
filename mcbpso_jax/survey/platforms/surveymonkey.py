"""SurveyMonkey: questions in one header row and their rows or choices in a second, and its own columns.

"Tick all that apply" has a column for each choice, which holds that choice's words or number.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import pandas as pd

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

_NOTE = Note("surveymonkey", "Read as a SurveyMonkey export: columns are named from both its header rows.")
# Matched against squeezed names, in the spellings of its spreadsheets and of its SPSS files.
_OWN = re.compile(
    r"respondentid|collector(id|nm|name)|(start|end)date|date(created|modified)|ipaddress|emailaddress"
    r"|(first|last)name|custom(data)?\d*"
)
# What stands below a question that has one column.
_SINGLE = ("response", "open-ended response")
_SPSS_CHOICE = re.compile(r"(?i)(q\d{4})_(\d{4})")
_WRITE_IN = re.compile(r".* - Other \(please specify\)|q\d{4}_other", re.IGNORECASE)


def _is_export(columns: Sequence[str]) -> bool:
    names = set(map(squeezed, columns))
    return bool(names & {"collectorid", "collectornm"}) and "respondentid" in names


def _own(columns: Sequence[str]) -> Codebook:
    return {name: OWN for name in columns if _OWN.fullmatch(squeezed(name))}


def _is_second_header(columns: Sequence[str], below: Sequence[str]) -> bool:
    if _OWN.fullmatch(squeezed(columns[0])) and not below[0] and any(below):
        return _is_export(columns) or not all(columns) or any(key(cell) in _SINGLE for cell in below)
    # With its own columns removed, the file shows itself by the questions' placeholders.
    pairs = list(zip(columns, below, strict=False))
    return sum(bool(name) and cell in ("Response", "Open-Ended Response") for name, cell in pairs) > 1


class SurveyMonkey(Platform):
    def header(self, columns: Sequence[str], rows: Rows) -> Header | None:
        below = list(map(text_of, rows[0])) if rows else []
        if not below or not columns[0] or not _is_second_header(columns, below):
            return None
        # A header does not stand above more of the same, as an answer of "Response" to treatment does.
        if below[0] and any("Response" in row for row in rows[1:]):
            return None
        pairs = list(zip_longest(numbered(columns), below, fillvalue=""))
        questions = pd.Series([name or None for name, _ in pairs]).ffill()
        parts = ["" if key(cell) in _SINGLE else cell for _, cell in pairs]
        names = numbered(
            (f"{question} - {part}" if part else question) if any(pair) else ""
            for question, part, pair in zip(questions, parts, pairs, strict=True)
        )
        entries = {name: Entry(option=part) for name, part in zip(names, parts, strict=True) if part}
        return Header(1, entries | _own(names), _NOTE, names=names)

    def entries(self, columns: Sequence[str]) -> Codebook:
        return _own(columns) if _is_export(columns) else {}

    def questions(self, frame: Columns, codebook: Codebook) -> Codebook:
        parts = {n: e.option for n, e in codebook.items() if e.option and n.endswith(f" - {e.option}")}
        if not (parts or _is_export(list(frame.columns))):
            return {}
        found = write_ins(frame, filter(_WRITE_IN.fullmatch, frame.columns))
        choices = defaultdict[str, dict[str, str]](dict)
        for name in (name for name in frame.columns if name not in found):
            if spss := _SPSS_CHOICE.fullmatch(name):
                choices[spss[1]][name] = spss[2]
            elif name in parts:
                # In a grid of tick-boxes the second header is "row - choice", and each row is a question.
                last = parts[name].rpartition(" - ")[2]
                whole_mark = key(parts[name]) in map(key, answers_in(frame[name]))
                option = parts[name] if whole_mark else last
                choices[name.removesuffix(f" - {option}")][name] = option
        for question, options in choices.items():
            if len(options) > 1 and question not in frame and any(frame[n].isna().any() for n in options):
                for name, box in tick_boxes(frame, question, options).items():
                    found[name] = replace(box, label=box.option if name in parts else None)
        return found
