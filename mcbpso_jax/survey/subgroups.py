"""Subgroups: the bands or levels of a column by which performance is reported."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.structs import Convertible
from mcbpso_jax.survey.cells import Cells, key, number_of, text_of
from mcbpso_jax.survey.codebook.entry import Entry
from mcbpso_jax.survey.codebook.write_ins import own_words, with_other
from mcbpso_jax.survey.files.table import Table
from mcbpso_jax.survey.items import OTHER
from mcbpso_jax.survey.valid_ranges import Possible

NO_ANSWER = "no answer"
_MOST_SUBGROUPS = 60
_FEW_NUMBERS = 7


@dataclass(frozen=True)
class Bands(Convertible):
    """How one column puts people into subgroups.

    Attributes:
        cuts: ascending; a number belongs to the band that starts at the last cut not above it. Empty where
            each answer is a subgroup.
        named: (answer, subgroup) for each answer that is a subgroup by itself.
        missing: the codes that mean no answer, which is the subgroup `NO_ANSWER`.
        possible: with `cuts`, the numbers that the column can hold. Any other is no answer.
    """

    column: str
    cuts: tuple[float, ...] = ()
    named: tuple[tuple[str, str], ...] = ()
    missing: tuple[str, ...] = ()
    possible: Possible | None = None

    @property
    def ranges(self) -> list[str]:
        """The names of the bands between the cuts, from low to high."""
        ends = [text_of(cut) for cut in self.cuts]
        between = [f"{low} to under {high}" for low, high in pairwise(ends)]
        return [f"under {ends[0]}", *between, f"{ends[-1]} or more"] if ends else []

    def _answers(self, table: Table) -> tuple[Cells, Entry]:
        column = table.names.find(self.column, "the form's subgroups")
        entry = table.entry(column)
        missing, answers = (*self.missing, *(entry.missing or ())), [answer for answer, _ in self.named]
        return table.cells(column).answers(missing, answers), entry

    def impossible(self, table: Table) -> np.ndarray:
        """The rows whose number cannot be right, so that their subgroup is not known."""
        return self._impossible(*self._answers(table))

    def _impossible(self, cells: Cells, entry: Entry) -> np.ndarray:
        if self.cuts:
            return (
                self.possible.excludes(cells.number) if self.possible else np.zeros(len(cells.number), bool)
            )
        known = [*(answer for answer, _ in self.named), *(entry.value_labels or ())]
        return ~np.isnan(cells.number) & ~cells.among(known)

    def assign(self, table: Table) -> np.ndarray:
        """Each row's subgroup. A word that the bands lack is "other", and such a number no answer."""
        cells, entry = self._answers(table)
        cells = cells.blanked(self._impossible(cells, entry))
        by_name = {key(name): name for _, name in self.named}
        by_answer = by_name | {key(answer): name for answer, name in self.named}
        # A new file's own labels decide, since files may number the same answers differently.
        labels = (entry.value_labels or {}).items()
        by_answer |= {code: by_name[key(label)] for code, label in labels if key(label) in by_name}
        banded = ~np.isnan(cells.number) & bool(self.cuts)
        index, values = cells.blanked(banded).distinct()
        other = by_answer.get(OTHER, OTHER)
        names = [*self.ranges, *(by_answer.get(key(value), other) for value in values), NO_ANSWER]
        index = np.where(index < 0, -1, index + len(self.ranges))
        return np.array(names)[np.where(banded, np.digitize(cells.number, self.cuts), index)]


def _quartiles(cells: Cells) -> list[float]:
    quartiles = np.quantile(cells.number[~np.isnan(cells.number)], [0.25, 0.5, 0.75], method="higher")
    return [cut for cut in quartiles if cut > cells.numbers[0]] or [cells.numbers[1]]


def _fit(table: Table, name: str, cuts: list[float], option: str) -> Bands:
    cells, entry = table.cells(name), table.entry(name)
    if words := own_words(name, cells.answers(entry.missing or (), entry.levels or ()), entry, table.people):
        cells = with_other(cells, words)
    missing, labels = entry.missing or (), entry.value_labels or {}
    amounts = cells.answers(entry.unusable, entry.levels or ())
    if cuts and not len(amounts.numbers):
        raise InputError(f"{option} cuts {name} into bands, but it holds no numbers.")
    coded = entry.type in ("nominal", "binary") or len(labels) - len(entry.non_answers or ()) >= len(
        amounts.numbers
    )
    if cuts or (len(amounts.numbers) > _FEW_NUMBERS and not coded):
        edges = tuple(np.unique(cuts or _quartiles(amounts)).tolist())
        spread = np.nanquantile(amounts.number, [0, 0.1, 0.9, 1]).tolist()
        possible = Possible.around(*spread) if len(amounts.numbers) > 1 else None
        return Bands(
            name, edges, tuple((word, word) for word in amounts.used_words), entry.unusable, possible
        )
    values = cells.answers(missing, entry.levels or ()).distinct()[1]
    if len(values) > _MOST_SUBGROUPS:
        raise InputError(
            f"{option} {name} would make {len(values):,} groups; the limit is {_MOST_SUBGROUPS}."
        )
    names = [labels.get(key(value), value) for value in values]
    names = [f"{n} ({v})" if names.count(n) > 1 else n for n, v in zip(names, values, strict=True)]
    return Bands(name, (), tuple(zip(values, names, strict=True)), missing)


def _request(request: str, table: Table, option: str) -> tuple[str, list[float]]:
    """The column and the cuts of "income:1.3:3.5". The column's own name may hold colons."""
    name, cuts = request, list[float]()
    while table.names.get(name) is None:
        start, _, last = name.rpartition(":")
        if not start or (cut := number_of(last.strip())) is None:
            break
        name, cuts = start, [cut, *cuts]
    return table.names.find(name, option), cuts


def fit_bands(
    table: Table, subgroups: Sequence[str], floor_within: str | None
) -> tuple[dict[str, Bands], Bands | None]:
    """The bands of each column that is asked for, and among them those of `floor_within`.

    Amounts are cut at their quartiles, or where the user says under either option.
    """
    asked = [(request, "--subgroups") for request in table.names.rejoined(list(map(str, subgroups)))]
    asked += [(floor_within, "--floor-within")] if floor_within else []
    found, stated = dict[str, Bands](), dict[str, list[float]]()
    for request, option in asked:
        name, cuts = _request(request, table, option)
        if cuts and stated.setdefault(name, cuts) != cuts:
            raise InputError(f"{name} is cut into subgroups in two different ways. Give its cuts once.")
        if cuts or name not in found:
            found[name] = _fit(table, name, cuts, option)
    return found, found[name] if floor_within else None


def subgroup_order(labels: Iterable[str]) -> list[str]:
    """The distinct subgroups as a table should list them: bands from low to high, no answer last."""

    def place(label: str) -> tuple[bool, bool, float, str]:
        number = re.match(r"-?\d+\.?\d*(e[+-]\d+)?", label)
        start = float(number[0]) if number else np.inf
        return label == NO_ANSWER, not label.startswith("under "), start, label

    return sorted({str(label) for label in labels}, key=place)
