"""A cut-off for each subgroup of one column, so that each keeps the sensitivity."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mcbpso_jax.forms.cutoff import FLAG_EVERYONE
from mcbpso_jax.structs import Convertible
from mcbpso_jax.survey import Bands, subgroup_order
from mcbpso_jax.survey.cells import key, text_of
from mcbpso_jax.survey.expressions import Clause, Junction, Rule
from mcbpso_jax.survey.items import OTHER
from mcbpso_jax.survey.subgroups import NO_ANSWER


@dataclass(frozen=True)
class GroupCutOffs(Convertible):
    """The subgroups and their thresholds. Anyone in none of them gets the form's common threshold."""

    bands: Bands
    thresholds: dict[str, float]

    @property
    def rules(self) -> dict[str, Rule]:
        """Each subgroup that has a cut-off of its own, as a rule on its column."""
        bands = self.bands
        from_cut = [Clause(bands.column, ">=", (text_of(cut),)) for cut in bands.cuts]
        under = [test.negated() for test in from_cut]
        between = [Junction("and", ends) for ends in zip(from_cut, under[1:], strict=False)]
        rules = dict(zip(bands.ranges, [*under[:1], *between, *from_cut[-1:]], strict=True))
        rules |= {name: Clause(bands.column, "in", (answer,)) for answer, name in bands.named}
        for answer, name in bands.named:
            # As when scoring, it takes any answer that has no subgroup.
            if key(answer) == OTHER and not bands.cuts:
                rules[name] = Clause(bands.column, "not in", tuple(a for a, _ in bands.named if a != answer))
        rules[NO_ANSWER] = Clause(bands.column, "is blank")
        return {name: rule for name, rule in rules.items() if name in self.thresholds}

    def of(self, labels: np.ndarray, common: float) -> np.ndarray:
        """Each row's threshold, from its subgroup's name."""
        names, index = np.unique(labels, return_inverse=True)
        return np.array([self.thresholds.get(str(name), common) for name in names])[index]


def subgroup_rows(labels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each subgroup's name and rows, in the order of a table."""
    return ((name, np.asarray(labels == name)) for name in subgroup_order(np.unique(labels)))


def each_group(labels: np.ndarray, threshold: Callable[[np.ndarray], float]) -> dict[str, float]:
    """A threshold for each subgroup's rows.

    One with too few cases keeps its sensitivity only by flagging everyone. Those who gave no answer are then
    left to the common threshold.
    """
    found = {name: threshold(rows) for name, rows in subgroup_rows(labels)}
    return {name: value for name, value in found.items() if (name, value) != (NO_ANSWER, FLAG_EVERYONE)}
