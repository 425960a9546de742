"""All that the page shows of one form."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from markupsafe import Markup

from mcbpso_jax.forms.cutoff import FLAG_EVERYONE
from mcbpso_jax.forms.screening import ScreeningForm
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.outcomes.screening.record import ScreeningMember
from mcbpso_jax.report import wording
from mcbpso_jax.report.charts import curves
from mcbpso_jax.report.charts.chart import Chart
from mcbpso_jax.report.equations import Term, equation
from mcbpso_jax.report.page.columns import Columns
from mcbpso_jax.report.page.performance import Performance
from mcbpso_jax.report.page.questions import items_argument, questions
from mcbpso_jax.survey import Item
from mcbpso_jax.survey.notes import count

# No list on the page is longer, so that 10,000 candidates give a page that still opens.
MOST_LISTED = 150
# The origins of forms that keep the model of their `source`.
_SAME_MODEL = ("cutoff",)
_KINDS = {"search": "", "experts": "hand-picked", "cutoff": "other cut-off", "stopping": "stops early"}


@dataclass(frozen=True)
class CutOff:
    """A cut-off in words, and the attributes that show them or "everyone" in their place."""

    score: Markup
    risk: Markup
    some: Markup
    everyone: Markup


class FormView:
    """A member of the front, its fitted form, and the words and charts that are made of them.

    Attributes:
        kind: how it came to be, in a word or two; "" for a form from the search.
        argument: its items as `evaluate --items` takes them.
        performance: None if the form was not measured on held-out people.
        own, moved: attributes that show an element only at the form's own cut-off, or only at another.
        losses_of: the id of the form on which the loss without each question was measured.
        exports: (form id, format, path) of each file that was exported from it.
    """

    def __init__(
        self,
        result: Findings,
        member: ScreeningMember,
        columns: Columns,
        exports: Mapping[str, Mapping[str, str]],
    ) -> None:
        record, form = result.contents, result.form(member.id)
        self._record, self._columns = record, columns
        self.member, self.fitted, self.id = member, form, member.id
        self.recommended = member.id == record.recommended
        self.kind = _KINDS.get(member.origin, member.origin)
        self.performance = None
        if record.estimate and member.held_out:
            self.performance = Performance(record, member, record.estimate.prevalence, columns)
        self.estimate = self.performance.estimate if self.performance else None
        self.table = table = member.operating_points if self.estimate else None

        rows = len(table.asked) if table else 0
        self.own, self.moved = columns.when([True] + [False] * rows), columns.when([False] + [True] * rows)
        self.asked = columns.text([0, *table.asked], _plain) if table else None
        common = [form.threshold, *(table.threshold if table else ())]
        moving = (table and table.group_thresholds) or {}
        groups = {name: [own, *moving.get(name, ())] for name, own in (member.group_thresholds or {}).items()}
        self.cut_off = self._cut_off(common)
        self.group_cut_offs = {name: self._cut_off(thresholds) for name, thresholds in groups.items()}
        self.clears_likely_cases = columns.when(_clears_likely_cases(form, [common, *groups.values()]))
        counts = self.performance.warning_counts if self.performance else [0]
        self.warning_count = columns.text(counts, _warning_count)

        leaves = form.encoder.leaves
        measured = _with_losses(result, member)
        self.losses_of, self.questions = measured.id, questions(form, measured.losses or [], MOST_LISTED)
        self.argument = items_argument(form.items)
        self.who = form.where and wording.rule_words(form.where, leaves, record.data.labels)
        writable = form.model.additive and len(leaves) <= MOST_LISTED
        self.equation = equation(result, member.id) if writable else None
        made = [m.id for m in record.front if m.source == member.id and m.origin not in _SAME_MODEL]
        made += [m.id for m in record.front if m.source in made]
        self.exports = [
            (name, kind, path) for name in (member.id, *made) for kind, path in exports.get(name, {}).items()
        ]

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """Its own charts, by name."""
        if self.estimate is None:
            return {}
        floor = self._record.settings.min_sensitivity
        charts = {
            "roc": curves.roc(self.estimate, floor),
            "calibration": curves.calibration(self.estimate),
            "decision_curve": curves.decision_curve(self.estimate),
        }
        if self.estimate.subgroups:
            labels = self._record.data.labels
            charts["subgroups"] = curves.subgroups(self.estimate, labels, self.member.asked or floor)
        return charts

    def limits_reached(self, leaf: Item, term: Term) -> tuple[float | None, float | None]:
        """The ends within which a number is held, or None for one that nobody in the study went beyond.

        Such an end can be a value that nobody could have, such as a negative age.
        """
        assert term.within
        seen = [
            value
            for column in self.fitted.encoder.columns
            if column.source == leaf.name
            for value in column.seen
        ]
        low, high = term.within
        return low if low > min(seen) else None, high if high < max(seen) else None

    def for_script(self) -> dict[str, Any]:
        """What the script needs beyond the form's HTML."""
        measured = self.performance
        return {
            "rows": self.table.asked if self.table else [],
            "length": self.member.length,
            "cost": self.member.cost,
            "saved": measured and {"pauc": measured.measures.pauc, "referred": measured.measures.referred},
            "figures": measured.for_script() if measured else None,
        }

    def _cut_off(self, thresholds: list[float]) -> CutOff:
        scale, text, when = self.fitted.model.scale, self._columns.text, self._columns.when
        shown = [scale.shown_cut_off(threshold) for threshold in thresholds]
        lowest = [cut for cut, _ in shown] if scale.whole else thresholds
        risks = self.fitted.risk(np.array(lowest, float)).tolist()
        everyone = [
            threshold == FLAG_EVERYONE or (scale.whole and cut == 0)
            for threshold, cut in zip(thresholds, lowest, strict=True)
        ]
        return CutOff(
            score=text([None if skip else cut for cut, skip in zip(shown, everyone, strict=True)], _score),
            risk=text(risks, wording.lowest_risk),
            some=when([not all_referred for all_referred in everyone]),
            everyone=when(everyone),
        )


def _with_losses(result: Findings, member: ScreeningMember) -> ScreeningMember:
    """The form itself, or for a card, the one of the same questions whose losses were measured."""
    while member.losses is None and member.source:
        member = result.entry(member.source)
    return member


def _clears_likely_cases(form: ScreeningForm, thresholds: list[list[float]]) -> list[bool]:
    """For each cut-off, whether someone in some subgroup is cleared with a risk above one half."""
    highest = np.max(thresholds, axis=0)
    return (form.risk(np.floor(highest) if form.model.scale.whole else highest) > 0.5).tolist()


def _score(shown: tuple[float, int] | None) -> str:
    return "" if shown is None else wording.fixed(*shown)


def _plain(share: float) -> str:
    return f"{share:g}"


def _warning_count(number: int) -> str:
    return count(number, "warning") if number else ""
