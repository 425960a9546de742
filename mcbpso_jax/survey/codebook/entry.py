"""What a codebook, or a file's own metadata, says about one column."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

ITEM_TYPES = ("binary", "ordinal", "nominal", "numeric", "tickbox")
# The type of a column that lists the ticked choices of one question in each cell.
LIST = "multiple"
# Types that set a column aside, with the reason that is given.
NON_QUESTIONS = {
    "identifier": "an identifier",
    "text": "free text",
    "date": "a date or time",
    "metadata": "the survey platform's own record",
}
ROLES = ("asked", "on record", "derived", "never ask")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One row of a codebook. None means that nothing is said, so an earlier codebook or the data decides."""

    label: str | None = None
    wording: str | None = None
    type: str | None = None
    missing: tuple[str, ...] | None = None
    levels: tuple[str, ...] | None = None
    off_scale: tuple[str, ...] | None = None
    value_labels: Mapping[str, str] | None = None
    part_of: str | None = None
    role: str | None = None
    asked_if: str | None = None
    derived_from: tuple[str, ...] | None = None
    scale: str | None = None
    reversed: bool | None = None
    # The rest is never written in a codebook.
    # The codes whose labels say that they are no answer, such as "Refused".
    non_answers: tuple[str, ...] | None = None
    # Those of `missing` that nobody declared, and that were taken for codes by their look.
    suspected: tuple[str, ...] | None = None
    # Values that look like such codes, but were kept as answers.
    doubtful: tuple[str, ...] | None = None
    # The choice that this column's tick stands for, among those of `part_of`.
    option: str | None = None
    # Whether this is the box of a list that is ticked for whatever is written in.
    pooled: bool | None = None
    # What the platform puts between the choices in one cell; "" where a cell is never a list.
    separator: str | None = None
    # Whether the platform names the person in this column.
    person: bool | None = None

    @property
    def unusable(self) -> tuple[str, ...]:
        """The codes that are no quantity: missing codes and non-answers."""
        return (*(self.missing or ()), *(self.non_answers or ()))

    def under(self, later: "Entry") -> "Entry":
        """This entry, with whatever `later` states in place of its own."""
        stated = {field.name: getattr(later, field.name) for field in fields(later)}
        return replace(self, **{name: value for name, value in stated.items() if value is not None})


type Codebook = dict[str, Entry]
