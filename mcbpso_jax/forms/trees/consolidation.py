"""Many trees' paths to one short list of rules (Ali and others, Figure 4)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np

from mcbpso_jax.forms.trees.conditions import Condition, merge
from mcbpso_jax.survey import Responses

MIN_SUPPORT = 0.01
MIN_CONFIDENCE = 0.7
# A rule is redundant if better rules with its conclusion already cover this share of its rows.
REDUNDANT = 0.95
# A rule is contradicted if better rules with the other conclusion cover more than this share of its rows.
CONTRADICTED = 0.5
_Z = 1.645


class RuleFigures(TypedDict):
    """A rule's figures on some rows."""

    rows: int
    applies: int
    right: int
    support: float | None
    confidence: float | None


class TreePath(NamedTuple):
    """A rule before it is judged: IF all conditions THEN case, or not. `tree` is its tree's rank, from 1."""

    conditions: tuple[Condition, ...]
    case: bool
    tree: int


@dataclass(frozen=True)
class RuleRows:
    """Responses and outcomes on which rules are counted."""

    responses: Mapping[str, Responses]
    y: np.ndarray
    weights: np.ndarray

    def meeting(self, conditions: Iterable[Condition]) -> np.ndarray:
        """Which rows meet all the conditions."""
        return np.all([np.ones(len(self.y), bool), *(c.holds(self.responses) for c in conditions)], axis=0)

    def share(self, rows: np.ndarray, among: np.ndarray | slice = slice(None)) -> float | None:
        """The weighted share that `rows` make up of `among`; None if `among` is empty."""
        weights = self.weights[among]
        return float(weights[rows[among]].sum() / weights.sum()) if len(weights) else None

    def tally(self, conditions: Iterable[Condition], case: bool) -> RuleFigures:
        """A rule's figures.

        Support is the share of rows that meet its conditions, and confidence the share of those that have its
        conclusion. Both are weighted; `applies` and `right` are plain counts.
        """
        met, right = self.meeting(conditions), self.y == case
        return {
            "rows": len(met),
            "applies": int(met.sum()),
            "right": int((met & right).sum()),
            "support": self.share(met),
            "confidence": self.share(right, met),
        }

    def assured(self, conditions: Iterable[Condition], case: bool) -> float:
        """Wilson's one-sided 95% lower bound on a rule's confidence, with Kish's effective size."""
        met = self.meeting(conditions)
        share, weights = self.share(self.y == case, met), self.weights[met]
        if share is None:
            return 0.0
        spread = _Z**2 * np.square(weights).sum() / weights.sum() ** 2
        return float(
            (share + spread / 2 - np.sqrt(spread * (share * (1 - share) + spread / 4))) / (1 + spread)
        )


def shorten(path: TreePath, rows: RuleRows) -> TreePath:
    """Drop a path's conditions one by one, for as long as the assured confidence does not fall."""
    conditions, assured = path.conditions, rows.assured(path.conditions, path.case)
    while len(conditions) > 1:
        shorter = [conditions[:index] + conditions[index + 1 :] for index in range(len(conditions))]
        values = [rows.assured(option, path.case) for option in shorter]
        if max(values) < assured:
            break
        conditions, assured = shorter[int(np.argmax(values))], max(values)
    return path._replace(conditions=merge(conditions))


def consolidate(
    paths: Sequence[TreePath],
    rows: RuleRows,
    min_support: float = MIN_SUPPORT,
    min_confidence: float = MIN_CONFIDENCE,
) -> list[TreePath]:
    """The rules worth stating: those for cases first, and then by falling support.

    A path is shortened, and must reach both thresholds and say more than the outcome's base rate does. Rules
    from better trees are then taken first, and the surer ones within a tree. One that is redundant or
    contradicted, given those already taken, is dropped. So is one whose rows a later rule takes in whole.
    """
    candidates = [shorten(path, rows) for path in paths if path.conditions]
    candidates.sort(key=lambda path: (path.tree, -rows.assured(path.conditions, path.case)))
    kept: list[tuple[TreePath, np.ndarray]] = []
    covered = {case: np.zeros(len(rows.y), bool) for case in (False, True)}
    for path in candidates:
        met, right = rows.meeting(path.conditions), rows.y == path.case
        support, confidence, base_rate, same, opposite = (
            rows.share(*pair) or 0.0
            for pair in (
                (met,),
                (right, met),
                (right,),
                (covered[path.case], met),
                (covered[not path.case], met),
            )
        )
        strong = support >= min_support and confidence >= min_confidence
        informative = rows.assured(path.conditions, path.case) > base_rate
        if strong and informative and same < REDUNDANT and opposite <= CONTRADICTED:
            kept = [(old, its) for old, its in kept if old.case != path.case or (its & ~met).any()]
            kept.append((path, met))
            covered[path.case] |= met
    kept.sort(key=lambda pair: (not pair[0].case, -rows.weights[pair[1]].sum()))
    return [path for path, _ in kept]
