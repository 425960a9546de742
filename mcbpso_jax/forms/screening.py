"""A screening form: some items, their model, a cut-off and a risk scale."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from msgspec import convert

from mcbpso_jax.errors import InputError
from mcbpso_jax.forms.base import Form, Scores
from mcbpso_jax.forms.calibration import Calibration
from mcbpso_jax.forms.group_cutoffs import GroupCutOffs
from mcbpso_jax.forms.risk_curve import RiskCurve
from mcbpso_jax.forms.stopping.rule import Stopping, Tally, Walk, as_put
from mcbpso_jax.learners.models import Model, load_model
from mcbpso_jax.structs import plain
from mcbpso_jax.survey import (
    Answers,
    Data,
    Encoder,
    Item,
    Note,
    Survey,
    Table,
    Target,
    read_table,
)
from mcbpso_jax.survey.expressions import Rule

FIXED_CUT_OFF = (
    "A form that stops early cannot be given another cut-off, since its stops were chosen for this one. "
    "Change the cut-off of the form that it was made from, and export that with --stop-early."
)


class Judged(NamedTuple):
    """A table's rows under a form. Unless `undecided`, one is flagged if its score is above its cut-off."""

    answers: Answers
    scores: np.ndarray
    cut_offs: np.ndarray
    undecided: np.ndarray
    impossible: dict[str, np.ndarray]
    notes: list[Note]


@dataclass(frozen=True, kw_only=True)
class ScreeningForm(Form):
    """A form that finds cases.

    Attributes:
        threshold: a score above it is flagged.
        calibration: takes the score, on the logit scale, to a risk.
        max_unanswered: with more items unanswered than this, a row gets no verdict.
        within: subgroups' own thresholds, which take the place of `threshold` for the people in them.
        stopping: the rule by which a scorecard ends early, if it does.
    """

    model: Model
    threshold: float
    calibration: Calibration
    max_unanswered: int
    outcome: Target
    within: GroupCutOffs | None = None
    stopping: Stopping | None = None

    def __post_init__(self) -> None:
        if self.stopping and self.threshold != self.stopping.cut - 0.5:
            raise InputError(FIXED_CUT_OFF)

    @property
    def is_card(self) -> bool:
        return self.model.scale.whole

    @property
    def stops_early(self) -> bool:
        return self.stopping is not None

    @property
    def group_rules(self) -> dict[str, Rule]:
        return self.within.rules if self.within else {}

    @property
    def headings(self) -> set[str]:
        return super().headings | ({self.within.bands.column} if self.within else set())

    def score(self, rows: Survey | Answers) -> np.ndarray:
        """Scores of rows that have been read already. A row that stops early has the total of like risk."""
        if self.stopping:
            return self.walk(rows).like
        return np.asarray(self.model.score(self._matrix(rows)), float)

    def tally(self, rows: Survey | Answers) -> Tally:
        """What each of a scorecard's items adds."""
        return Tally.of(self.encoder, self.model.arrays()["points"], self._matrix(rows))

    def walk(self, rows: Survey | Answers) -> Walk:
        """Where each row ends, on a form that stops early."""
        assert self.stopping
        return self.stopping.walk(self.items, self.tally(rows))

    def as_put(self, answers: Answers) -> Answers:
        """The answers, with counts and notes that leave out the questions after each row's stop."""
        return as_put(answers, self.encoder, self.walk(answers)) if self.stopping else answers

    def _matrix(self, rows: Survey | Answers) -> np.ndarray:
        return self.encoder.matrix(rows) if isinstance(rows, Survey) else rows.matrix

    def risk(self, scores: np.ndarray) -> np.ndarray:
        return self.calibration(self.model.scale.logits(scores))

    def cut_offs(self, data: Data) -> np.ndarray:
        """Each row's threshold, which is its subgroup's if they have their own."""
        table = read_table(data, version=self.encoder.version, only=self.headings)
        if self.within is None:
            return np.full(len(table.frame), self.threshold)
        return self.within.of(self.within.bands.assign(table), self.threshold)

    def undecided(self, answers: Answers) -> np.ndarray:
        """The rows that answered too little to be given a verdict."""
        return (answers.unanswered > self.max_unanswered) | answers.blank

    def _score_range(self, answers: Answers, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each row could score, whatever its impossible values really were."""
        least, most = scores.copy(), scores.copy()
        for source, rows in answers.impossible.items():
            for bound, extreme in zip(
                (least, most), self._extremes(answers, source, scores[rows]), strict=True
            ):
                bound[rows] += extreme - scores[rows]
        if self.stopping or not self.model.additive:  # the effects of several do not add up
            several = np.sum([np.zeros(len(scores)), *answers.impossible.values()], axis=0) > 1
            least[several], most[several] = -np.inf, np.inf
        return least, most

    def _extremes(self, answers: Answers, source: str, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        least = most = scores
        for other in map(self.score, self.encoder.in_place_of(answers, source)):
            least, most = np.minimum(least, other), np.maximum(most, other)
        return least, most

    def judge(self, table: Table) -> Judged:
        """Read and score a table's rows, and find those that can be given no verdict."""
        answers = self.as_put(self.encoder.read(table))
        scores, cut_offs, impossible = self.score(answers), self.cut_offs(table), dict(answers.impossible)
        lowest = highest = cut_offs
        if self.within is not None:
            column, every = self.within.bands.column, [self.threshold, *self.within.thresholds.values()]
            if (rows := self.within.bands.impossible(table) | impossible.get(column, False)).any():
                impossible[column] = rows
                lowest, highest = (np.where(rows, end(every), cut_offs) for end in (min, max))
        least, most = self._score_range(answers, scores)
        too_little, could_turn = self.undecided(answers), (least <= highest) & (most > lowest)
        reasons = {
            f"are blank or have more than {self.max_unanswered} of the form's {len(self.items)} items "
            "unanswered": too_little,
            "have an impossible value on which the verdict could turn": could_turn & ~too_little,
        }
        notes = [
            Note(
                "undecided", f"{rows.sum():,} of {len(rows):,} rows {why}, and get no verdict.", warning=True
            )
            for why, rows in reasons.items()
            if rows.any()
        ]
        return Judged(
            answers, scores, cut_offs, too_little | could_turn, impossible, [*answers.notes, *notes]
        )

    def scores_of(self, table: Table) -> Scores:
        """`score`, `risk`, `flagged` and `unanswered`.

        `flagged` is empty where too many items are unanswered, or where the verdict could turn on an
        impossible value. For a form that stops early, `score` is the total at the stop, and `asked` is the
        number of questions put.
        """
        answers, scores, cut_offs, undecided, impossible, notes = self.judge(table)
        frame = pd.DataFrame({"score": scores, "risk": self.risk(scores)})
        frame["flagged"] = pd.Series(scores > cut_offs, dtype="Int64").mask(undecided)
        frame["unanswered"] = answers.unanswered
        if self.stopping:
            frame["score"], frame["asked"] = self.walk(answers).total.astype(float), answers.asked
        return Scores(frame, notes, impossible)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.model.arrays()

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self) | {"model": self.model.kind})

    @classmethod
    def from_dict(
        cls, record: Mapping[str, Any], arrays: Mapping[str, np.ndarray], learner: Any = None
    ) -> Self:
        curve = RiskCurve if "bends" in record["calibration"] else Calibration
        return cls(
            encoder=Encoder.from_dict(record["encoder"]),
            model=load_model(record["model"], arrays, learner),
            threshold=record["threshold"],
            calibration=convert(record["calibration"], curve),
            max_unanswered=record["max_unanswered"],
            outcome=Target.from_dict(record["outcome"]),
            where=record["where"],
            within=record.get("within") and GroupCutOffs.from_dict(record["within"]),
            entry=tuple(map(Item.from_dict, record.get("entry", ()))),
            stopping=convert(record.get("stopping"), Stopping | None),
        )


def unanswered_limit(unanswered: np.ndarray, n_items: int) -> int:
    """A third of the items, or what 99% of the training rows stayed within, but never all of them."""
    usual = int(np.quantile(unanswered, 0.99, method="higher"))
    return min(max(n_items // 3, usual), n_items - 1)
