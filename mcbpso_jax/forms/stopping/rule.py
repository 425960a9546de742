"""The rule by which a scorecard stops, and what it does to people's answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcbpso_jax.structs import Convertible
from mcbpso_jax.survey import BLANK, NOT_ASKED, Answers, Encoder
from mcbpso_jax.survey.encoding.new_answers import drift_notes


@dataclass(frozen=True)
class Tally:
    """Arrays of (rows, items).

    Attributes:
        points: what the item adds to the total.
        applied: the item was not skipped.
        unanswered: it applied, and has no answer.
        marked: it has an answer other than an empty tick-box.
    """

    points: np.ndarray
    applied: np.ndarray
    unanswered: np.ndarray
    marked: np.ndarray

    @classmethod
    def of(cls, encoder: Encoder, points: np.ndarray, matrix: np.ndarray) -> "Tally":
        """From a scorecard's encoder, points and matrix, which has a column for every response."""
        added = np.zeros((len(matrix), len(encoder.items)), int)
        applied, answered, marked = np.zeros((3, *added.shape), bool)
        for column, worth, given in zip(encoder.columns, points.tolist(), matrix.T >= 0, strict=True):
            added[:, column.item] += worth * given
            for code in column.codes:
                applied[:, column.item] |= given & (code != NOT_ASKED)
                answered[:, column.item] |= given & (code > BLANK)
                marked[:, column.item] |= given & (code >= encoder.leaves[column.source].tick)
        return cls(added, applied, applied & ~answered, marked)

    def take(self, rows: np.ndarray) -> "Tally":
        """Some of the rows."""
        return Tally(*(array[rows] for array in vars(self).values()))

    def in_order(self, order: Sequence[int]) -> "Tally":
        """The items in the order in which they are put."""
        return Tally(*(array[:, list(order)] for array in vars(self).values()))

    @property
    def running(self) -> np.ndarray:
        """The total after each item."""
        return np.cumsum(self.points, axis=1)

    @property
    def may_stop(self) -> np.ndarray:
        """A form never stops on an unanswered question, or while nothing on it is marked.

        Otherwise a form that is filled in from the top would stop before it was begun.
        """
        return ~self.unanswered & np.logical_or.accumulate(self.marked, axis=1)


def first_stop(
    running: np.ndarray, may_stop: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's last step, and whether it is referred there.

    A step clears at a total of `low` or less and refers at `high` or more. The last one decides everyone.
    """
    refers = running >= high
    stops = may_stop & (refers | (running <= low))
    stops[:, -1] = True
    last = stops.argmax(axis=1)
    return last, refers[np.arange(len(last)), last]


# The notes that take every question to have been put to everyone.
_OF_EVERYONE = ("blank rates", "shifted answers")


@dataclass(frozen=True)
class Stop:
    """One way of ending early.

    Attributes:
        bound: the highest running total that is cleared, or the lowest that is referred.
        like: the whole card's total whose risk is that of the people who stop here.
    """

    bound: int
    like: float


@dataclass(frozen=True)
class Step:
    """An item, the number of questions that it puts, and the stops that follow it."""

    item: str
    questions: int
    clear: Stop | None = None
    refer: Stop | None = None


@dataclass(frozen=True)
class Walk:
    """Where each row ends.

    Attributes:
        reached: bool (rows, items), in the encoder's order: the items up to the stop.
        early: whether the form stopped before its last item.
        total: the running total at the stop.
        like: that total where the form ran to its end, and otherwise the stop's `like`.
        asked: how many questions were put.
    """

    tally: Tally
    reached: np.ndarray
    early: np.ndarray
    total: np.ndarray
    like: np.ndarray
    asked: np.ndarray

    @property
    def put(self) -> np.ndarray:
        """The items that were reached and not skipped."""
        return self.reached & self.tally.applied


@dataclass(frozen=True)
class Stopping(Convertible):
    """A scorecard's steps in order. Whoever reaches the end is referred at a total of `cut` or more."""

    steps: tuple[Step, ...]
    cut: int

    def walk(self, names: Sequence[str], tally: Tally) -> Walk:
        """Follow the rule on a tally of these items. Answers after a row's stop play no part."""
        order = [names.index(step.item) for step in self.steps]
        ordered = tally.in_order(order)
        low = np.array([step.clear.bound if step.clear else -1 for step in self.steps])
        high = np.array([step.refer.bound if step.refer else np.inf for step in self.steps])
        last, referred = first_stop(ordered.running, ordered.may_stop, low, high)
        total, early = ordered.running[np.arange(len(last)), last], last < len(order) - 1
        likes = np.array([[stop.like if stop else 0 for stop in (s.clear, s.refer)] for s in self.steps])
        reached = np.argsort(order) <= last[:, None]
        asked = (reached & tally.applied)[:, order] @ [step.questions for step in self.steps]
        return Walk(tally, reached, early, total, np.where(early, likes[last, referred * 1], total), asked)


def as_put(answers: Answers, encoder: Encoder, walk: Walk) -> Answers:
    """The answers without the questions after each row's stop, which are blank for a good reason."""
    unanswered = walk.reached & walk.tally.unanswered
    # A blank rate can be set beside training's only if the item was put to the same kind of people.
    to_all = walk.put & walk.reached.all(axis=0)
    owner = {source: index for index, item in enumerate(encoder.items) for source in item.sources}
    reached = {
        name: rows & walk.reached[:, owner[name]] if name in owner else rows
        for name, rows in answers.impossible.items()
    }
    drift = drift_notes(encoder.items, encoder.blank_rates, to_all.T, (to_all & unanswered).T)
    return replace(
        answers,
        unanswered=np.where(walk.early, unanswered.sum(axis=1), answers.unanswered),
        asked=walk.asked,
        blank=answers.blank & ~walk.early,
        impossible={name: rows for name, rows in reached.items() if rows.any()},
        notes=(*(note for note in answers.notes if note.kind not in _OF_EVERYONE), *drift),
    )
