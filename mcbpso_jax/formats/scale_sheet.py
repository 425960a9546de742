"""A scale's form: each item's points, and the formulas of the short totals and the full ones."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mcbpso_jax.formats.expressions import NOTHING, Formula, all_of, any_of, choose, sum_of, value
from mcbpso_jax.formats.questions import Question
from mcbpso_jax.formats.sheet import FLAGGED, TOTAL, UNDECIDED, Calculation, Ending, PrintedAnswer, Sheet
from mcbpso_jax.outcomes.scale.form import Line, ScaleForm, possible_numbers
from mcbpso_jax.outcomes.scale.totals import SHORT_SHARE, Key
from mcbpso_jax.outcomes.scale.words import number_rule, totals
from mcbpso_jax.survey import Item
from mcbpso_jax.survey.cells import text_of
from mcbpso_jax.survey.valid_ranges import Possible
from mcbpso_jax.wording import Passage

SCORE = "screen_score"
# A prorated total that is on its cut-off may be worked out as a hair short of it.
_HAIR = 1e-9
_DECIMALS = 2


def _with_choices(item: Item, key: Key | None) -> Item:
    """A rating that was read as a number, as the choices that it was."""
    if key is None or item.type != "numeric" or not key.is_rating:
        return item
    return replace(item, type="ordinal", levels=tuple(map(text_of, np.arange(key.low, key.high + 1))))


class ScaleSheet(Sheet):
    """Its form is exported as it is, so nothing is fitted."""

    scores = ScaleForm

    def points(self, leaf: Item) -> list[PrintedAnswer]:
        if (key := self.form.keys.get(leaf.name)) is None:
            return []
        given = [PrintedAnswer(*choice) for choice in self._choices(leaf)]
        skipped = [PrintedAnswer("not asked", key.low, absent=True)] * bool(leaf.asked_if)
        return (given or [PrintedAnswer(f"The points are {number_rule(key)}.")]) + skipped

    def scoring(self) -> list[Passage]:
        names = {question.item.name: f"Q{question.number}" for question in self.questions}
        return [Passage(text="Q stands for the question of that number."), *totals(self.form, names)]

    def endings(self) -> list[Ending]:
        nothing = Ending("say_nothing", UNDECIDED, "", (), all_of([self._eligible, ("empty", SCORE)]))
        return [*super().endings(), nothing]

    def _questions(self) -> list[Question]:
        entry = {leaf.name for leaf in self.form.entry}
        return [
            replace(question, item=_with_choices(question.item, self.form.keys.get(question.item.name)))
            if question.item.name not in entry
            else question
            for question in super()._questions()
        ]

    def _possible(self) -> Mapping[str, Possible]:
        return possible_numbers(self.form.encoder.leaves, self.form.keys.values())

    def _choices(self, item: Item) -> list[tuple[str, float]]:
        """Each choice of a scored item, with its points. A number has none."""
        key = self.form.keys[item.name]
        numbers = key.values or tuple(map(float, item.levels))
        return [
            (item.label_of(level), key.turned(own)) for level, own in zip(item.levels, numbers, strict=True)
        ]

    def _score(self, question: Question) -> None:
        """Two steps: whether the item has points, and how many it has above its least."""
        item, fields = question.item, self.fields
        if (key := self.form.keys.get(item.name)) is None:
            return
        field = fields.of[item.name]
        if item.type == "numeric":
            given = value(field.name)
            above = sum_of([key.high, ("*", -1, given)]) if key.reversed else sum_of([given, -key.low])
            answers = [(field.gives(0), above)]
        else:
            answers = [
                (field.gives(code), own - key.low) for code, (_, own) in enumerate(self._choices(item))
            ]
        scored = fields.answered(item) if item.tick else any_of(test for test, _ in answers)
        has, points = self._steps(item.name)
        self.rows += [
            Calculation(has, choose(any_of([fields.skipped(item), scored]), 1, 0)),
            Calculation(
                points, choose(fields.skipped(item), 0, sum_of(choose(test, own, 0) for test, own in answers))
            ),
        ]

    def _steps(self, item: str) -> tuple[str, str]:
        number = next(question.number for question in self.questions if question.item.name == item)
        return f"screen_sum_has_{number}", f"screen_sum_above_{number}"

    def _results(self) -> list[Calculation]:
        lines = (self._line(line, index) for index, line in enumerate(self.form.lines) if line.weights)
        return [row for rows in lines for row in rows]

    def _line(self, line: Line, index: int) -> list[Calculation]:
        """`Line.short_total`, `estimate` and `flags` as formulas."""
        share, exact, estimate = (f"screen_sum_{step}_{index}" for step in ("share", "short", "full"))
        steps = []
        for name, weight in line.weights.items():
            has, above = map(value, self._steps(name))
            steps.append((self.form.keys[name], weight, has, above))
        reach = sum_of(("*", key.high - key.low, has) for key, _, has, _ in steps)
        reached = choose((">", reach, 0), ("/", sum_of(above for *_, above in steps), reach), 0)
        short = sum_of(
            (
                "*",
                weight,
                sum_of([key.low, choose(("=", has, 1), above, ("*", key.high - key.low, value(share)))]),
            )
            for key, weight, has, above in steps
        )
        possible = self._all_possible(q.item for q in self.questions if q.item.name in line.weights)
        enough = all_of(
            [
                self._eligible,
                possible,
                (">=", sum_of(has for _, _, has, _ in steps), SHORT_SHARE * len(steps)),
            ]
        )
        full = value(estimate)
        if line.range:
            low, high = line.range
            full = choose(("<", full, low), low, choose((">", full, high), high, full))
        shown: list[tuple[str, Formula, str]] = [
            (TOTAL, ("round", value(exact), _DECIMALS), "Short total"),
            (SCORE, ("round", full, _DECIMALS), "Estimate of the full total" if line.range else "Estimate"),
        ]
        if line.short_cut_off is not None:
            sign, hair = (">=", -_HAIR) if line.slope >= 0 else ("<=", _HAIR)
            flags: Formula = choose((sign, value(exact), line.short_cut_off + hair), 1, 0)
            shown.append((FLAGGED, flags, f"Stands for {line.cut_off:g} or more (1 = yes, 0 = no)"))
        ending, whose = (f"_{index}", f", {line.total}") if index else ("", "")
        return [
            Calculation(share, reached),
            Calculation(exact, short),
            Calculation(estimate, sum_of([line.intercept, ("*", line.slope, value(exact))])),
            *(
                Calculation(name + ending, choose(enough, formula, NOTHING), label + whose)
                for name, formula, label in shown
            ),
        ]
