"""Names for fields that REDCap and XLSForm both take."""

import re
import unicodedata

# REDCap warns of longer names, which statistical packages cut short.
LONGEST = 26
_REDCAP = (
    *("action", "case", "catch", "class", "continue", "document", "elements", "enum", "event_id", "focus"),
    *("hidden_edit_flag", "instance", "new", "return", "submit", "super", "switch", "throw"),
    *("record_id", "screening_complete", "screening_timestamp"),
)
# An XForm's own nodes, and the names under which ODK and KoboToolbox collect metadata.
_XLSFORM = (
    *("audit", "data", "deviceid", "email", "end", "entity", "instanceid", "meta", "phonenumber", "start"),
    *("today", "username"),
)
RESERVED = frozenset([*_REDCAP, *_XLSFORM])
_RESERVED_STARTS = ("redcap_", "xml")
# The form's own fields.
_OWN = re.compile(
    r"screen_(about|eligible|outside|unanswered|cut_off|risk|(total|score|flagged)(_\d+)?"
    r"|(sum|stop|say)_\w+)"
)


class Names:
    """Gives out valid names, each once."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, wanted: str) -> str:
        """A name as near to the wanted one as is free."""
        letters = unicodedata.normalize("NFKD", wanted).encode("ascii", "ignore").decode().lower()
        stem = re.sub(r"[^a-z0-9]+", "_", letters).strip("_")
        if (
            not stem[:1].isalpha()
            or stem.startswith(_RESERVED_STARTS)
            or stem in RESERVED
            or _OWN.fullmatch(stem)
        ):
            stem = f"q_{stem}"
        name, number = stem[:LONGEST].rstrip("_"), 1
        while name in self._taken:
            number += 1
            name = f"{stem[: LONGEST - len(str(number)) - 1].rstrip('_')}_{number}"
        self._taken.add(name)
        return name
