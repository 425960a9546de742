"""The versions of the rules by which a table is read. A saved result reads its table by its own.

Earlier versions stay as they are, since a result must find the very answers that it was made from. Before the
third, nothing `guards` a study: rare words, undeclared codes and copies of the outcome are ordinary answers.
The first differs in two more ways:

- It knows only the two platforms below.
- It takes cells at face value. Where `interprets` is asked, it skips codes labelled as no answer, scales
  of numbers, wild cells, lists of ticks in one cell, and repeated people.
"""

import re
from collections.abc import Sequence

from mcbpso_jax.survey import platforms
from mcbpso_jax.survey.cells import text_of
from mcbpso_jax.survey.codebook.entry import Codebook, Entry
from mcbpso_jax.survey.platforms.base import Header, Platform, Rows
from mcbpso_jax.survey.platforms.qualtrics import NOTE

FIRST, GUARDED, LATEST = 1, 3, 3

_QUALTRICS_OWN = re.compile(
    r"StartDate|EndDate|Status|IPAddress|Progress|Duration \(in seconds\)|Finished|RecordedDate|ResponseId"
    r"|Recipient(LastName|FirstName|Email)|External(Data)?Reference|Location(Latitude|Longitude|Accuracy)"
    r"|DistributionChannel|UserLanguage",
    re.IGNORECASE,
)


class _FirstQualtrics(Platform):
    def entries(self, columns: Sequence[str]) -> Codebook:
        own = {name: Entry(type="metadata") for name in columns if _QUALTRICS_OWN.fullmatch(name)}
        return own if {"startdate", "responseid"} <= {name.lower() for name in own} else {}

    def header(self, columns: Sequence[str], rows: Rows) -> Header | None:
        has_ids = len(rows) > 1 and bool(rows[1]) and rows[1][0].lstrip().startswith('{"ImportId"')
        first = list(zip(columns, rows[0], strict=False)) if rows else []
        start = next((cell for name, cell in first if name.lower() == "startdate"), "")
        if not (has_ids or (self.entries(columns) and start.strip() and not re.search(r"\d", start))):
            return None
        questions = {name: Entry(label=text_of(cell), wording=text_of(cell)) for name, cell in first if name}
        return Header(1 + has_ids, questions, NOTE, comma_lists=True)


class _FirstRedcap(Platform):
    def entries(self, columns: Sequence[str]) -> Codebook:
        boxes = {name: re.fullmatch(r"(.+?)___\w+", name) for name in columns}
        entries = {name: Entry(part_of=box[1]) for name, box in boxes.items() if box and box[1] not in boxes}
        own = [name for name in columns if name.startswith("redcap_") or name.endswith("_complete")]
        return entries | dict.fromkeys(own if "record_id" in boxes else (), Entry(type="metadata"))


def platforms_of(version: int) -> Sequence[Platform]:
    """The platforms whose exports a version knows."""
    return (_FirstQualtrics(), _FirstRedcap()) if version == FIRST else platforms.PLATFORMS


def interprets(version: int) -> bool:
    """Whether a version looks past the face value of cells and rows."""
    return version != FIRST


def guards(version: int) -> bool:
    """Whether a version pools rare words, blanks undeclared codes and sets copies of the outcome aside."""
    return version >= GUARDED
