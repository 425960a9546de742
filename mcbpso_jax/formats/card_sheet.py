"""What a scorecard's digital form works out: when to stop, the total and the verdict."""

import numpy as np

from mcbpso_jax.formats import words
from mcbpso_jax.formats.layout import Question, questions
from mcbpso_jax.formats.logic.expressions import (
    ALWAYS,
    NOTHING,
    Formula,
    all_of,
    any_of,
    choose,
    sum_of,
    value,
)
from mcbpso_jax.formats.logic.sheet import (
    CUT_OFF,
    FLAGGED,
    RISK,
    TOTAL,
    UNANSWERED,
    Calculation,
    Ending,
    Sheet,
)
from mcbpso_jax.forms.risk_curve import RiskCurve
from mcbpso_jax.forms.scorecard import Points, cut_off_total, group_cut_offs
from mcbpso_jax.forms.screening import ScreeningForm
from mcbpso_jax.forms.stopping.rule import Stop
from mcbpso_jax.survey import BLANK, NOT_ASKED, Item

# A long form is added up in parts, since a spreadsheet's cell holds only so much.
_SUBTOTAL_EVERY = 12


class CardSheet(Sheet):
    """The formulas of a scorecard."""

    def __init__(self, form: ScreeningForm) -> None:
        self.title, self.about = f"Screening for {form.outcome.label}", words.purpose(form)
        # The field with the number of the question after which the form stopped, or 0.
        self._stop: str | None = None
        self._total: Formula = 0
        self._unanswered: list[Formula] = []
        self._impossible: list[Formula] = []
        bands = form.within and form.within.bands
        of_bands = {bands.column: bands.possible} if bands and bands.possible else {}
        super().__init__(form, questions(form), of_bands | form.encoder.possible)

    def endings(self) -> list[Ending]:
        figures, fields = "Total: {} points. Risk: about {}%.", (TOTAL, RISK)
        return [
            Ending("say_refer", words.REFER, figures, fields, ("=", value(FLAGGED), 1)),
            Ending("say_clear", words.CLEAR, figures, fields, ("=", value(FLAGGED), 0)),
            Ending("say_nothing", words.UNDECIDED, "", (), all_of([self._eligible, ("empty", FLAGGED)])),
        ]

    def saved(self) -> list[str]:
        return [TOTAL, FLAGGED]

    @property
    def _going(self) -> Formula:
        return ("=", value(self._stop), 0) if self._stop else ALWAYS

    def _score(self, question: Question) -> None:
        self._impossible += [
            all_of([self._going, self._is_impossible(leaf)]) for leaf in question.item.leaves
        ]
        if not question.tables:
            return
        points = sum_of(self._points(table) for table in question.tables)
        self._total = sum_of([self._total, choose(self._going, points, 0)])
        self._unanswered.append(choose(all_of([self._going, self._is_unanswered(question.item)]), 1, 0))
        if question.stops or question.number % _SUBTOTAL_EVERY == 0:
            self.rows.append(Calculation(f"screen_sum_{question.number}", self._total))
            self._total = value(f"screen_sum_{question.number}")
        if question.stops:
            self._add_stop(question)

    def _add_stop(self, question: Question) -> None:
        so_far = [
            leaf for other in self.questions[: question.number] if other.tables for leaf in other.item.leaves
        ]
        ends = all_of(
            [
                any_of(test for test, _ in self._stops(question, self._total)),
                self._is_unanswered(question.item, False),
                self._all_possible(question.item.leaves),
                any_of(map(self._is_marked, so_far)),
            ]
        )
        earlier = value(self._stop) if self._stop else 0
        formula = choose(self._going, choose(ends, question.number, 0), earlier)
        self._stop = f"screen_stop_{question.number}"
        self.rows.append(Calculation(self._stop, formula))

    def _stops(self, question: Question, total: Formula) -> list[tuple[Formula, Stop]]:
        """The test for each of a question's stops."""
        step = question.step
        sides = (("<=", step.clear), (">=", step.refer)) if step else ()
        return [((sign, total, stop.bound), stop) for sign, stop in sides if stop]

    def _points(self, table: Points) -> Formula:
        """One column's points. Choices are summed, not nested, since REDCap limits the depth of nesting."""
        leaf, field, points = table.leaf, self.fields.of[table.leaf.name], table.responses
        if leaf.tick:
            given = choose(
                field.gives(1), points[1], choose(self.fields.shown(leaf), points[0], points[BLANK])
            )
        else:
            terms: list[tuple[Formula, Formula]] = [
                (field.gives(c), points[c]) for c in (*field.codes, BLANK)
            ]
            if table.bands:
                bands: Formula = table.bands[-1]
                for edge, band in zip(table.edges[::-1], table.bands[-2::-1], strict=True):
                    bands = choose(("<", value(field.name), edge), band, bands)
                terms.append((field.gives(0), choose(self._is_impossible(leaf), points[BLANK], bands)))
            given = sum_of(choose(test, worth, 0) for test, worth in terms)
        return choose(self.fields.skipped(leaf), points.get(NOT_ASKED, 0), given)

    def _is_unanswered(self, item: Item, wanted: bool = True) -> Formula:
        every, some = (all_of, any_of) if wanted else (any_of, all_of)
        fields = self.fields
        silent = (
            some([fields.skipped(leaf, wanted), fields.answered(leaf, not wanted)]) for leaf in item.leaves
        )
        return every([self.applies(item.leaves, wanted), *silent])

    def _is_marked(self, leaf: Item, wanted: bool = True) -> Formula:
        """An empty tick-box is an answer, but not a mark."""
        field = self.fields.of[leaf.name]
        given = field.gives(int(wanted)) if leaf.tick else self.fields.answered(leaf, wanted)
        return (all_of if wanted else any_of)([self.fields.skipped(leaf, not wanted), given])

    def _results(self) -> list[Calculation]:
        form, total, cut = self.form, value(TOTAL), cut_off_total(self.form)
        own_cut = self._own_cut_off()
        scored = [question for question in self.questions if question.tables]
        asked = [leaf for q in scored if q.item.role != "on record" for leaf in q.item.leaves]
        blank = all_of([self._going, self.applies(asked), *(self._is_marked(leaf, False) for leaf in asked)])
        undecided = any_of([(">", value(UNANSWERED), form.max_unanswered), blank, *self._impossible])
        stops = [
            (all_of([("=", value(self._stop or ""), question.number), test]), stop)
            for question in scored
            for test, stop in self._stops(question, total)
        ]
        refers = any_of(
            [
                all_of([self._going, (">=", total, value(CUT_OFF) if own_cut else cut)]),
                *(test for test, stop in stops if stop.like >= cut),
            ]
        )
        verdict = choose(self._eligible, choose(undecided, NOTHING, choose(refers, 1, 0)), NOTHING)
        stop_risks = sum_of(
            choose(test, round(100 * float(form.risk(np.array(stop.like))), 1), 0) for test, stop in stops
        )
        risk = choose(self._going, ("percent", self._log_odds(total)), stop_risks)
        rule = f"Refer at {cut} or more{', unless the form stopped early' if stops else ''}."
        empty = (
            f"Empty if the form is blank, or has more than {form.max_unanswered} unanswered or an "
            "impossible number."
        )
        return [
            Calculation(TOTAL, self._total, "Total points", "" if own_cut else rule),
            *own_cut,
            Calculation(UNANSWERED, sum_of(self._unanswered), "Questions unanswered"),
            Calculation(FLAGGED, verdict, "Refer (1 = yes, 0 = no)", empty),
            Calculation(RISK, choose(("empty", FLAGGED), NOTHING, risk), "Risk, %"),
        ]

    def _own_cut_off(self) -> list[Calculation]:
        """The person's cut-off, where subgroups have their own."""
        if not self.form.within or not self.form.entry:
            return []
        cuts, cut = group_cut_offs(self.form), cut_off_total(self.form)
        formula: Formula = cut
        for name, rule in reversed(self.form.group_rules.items()):
            formula = choose(self.fields.holds(rule), cuts[name], formula)
        return [Calculation(CUT_OFF, formula, "Refer at this total or more")]

    def _log_odds(self, total: Formula) -> Formula:
        def short(number: float) -> float:
            return float(f"{number:.8g}")

        curve = self.form.calibration
        terms: list[Formula] = [short(curve.intercept), ("*", short(curve.slope), total)]
        for knot, change in curve.bends if isinstance(curve, RiskCurve) else ():
            beyond = "*", short(change), sum_of([total, -short(knot)])
            terms.append(choose((">", total, short(knot)), beyond, 0))
        return sum_of(terms)
