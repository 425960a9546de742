"""The printable scorecard."""

from math import ceil

import numpy as np

from mcbpso_jax.formats.cautions import FOR_MAKERS, cautions
from mcbpso_jax.formats.layout import conditions, question_names, questions, skip_hint, unit_of
from mcbpso_jax.formats.words import audience
from mcbpso_jax.forms.scorecard import cut_off_total, group_cut_offs, highest_total
from mcbpso_jax.forms.screening import ScreeningForm
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.report import wording
from mcbpso_jax.report.rendering import environment
from mcbpso_jax.survey import parse_rule

_MOST_RISKS = 60


def page(result: Findings, name: str) -> str:
    """The card as one HTML file: the questions, and then a page on how it was made and how well it does."""
    form, member, record = result.form(name), result.entry(name), result.contents
    listed, labels = questions(form), record.data.labels
    names, condition = question_names(listed), conditions(listed)
    return (
        environment()
        .get_template("scorecard.html")
        .render(
            record=record,
            member=member,
            source=result.entry(member.source),
            notes=cautions(result, name),
            questions=listed,
            condition=lambda leaf: condition(leaf.rule) if leaf.rule else "",
            label=lambda column: names.get(column) or labels.get(column, column),
            outcome=form.outcome.label,
            case=wording.case_words(form.outcome),
            who=audience(form),
            entry_rule=form.entry and form.where and condition(parse_rule(form.where)),
            unit_of=unit_of,
            skip_hint=skip_hint,
            possible=form.encoder.possible,
            for_makers=FOR_MAKERS,
            form=form,
            group_cuts=group_cut_offs(form),
            risk_words=lambda total: _risk_words(float(form.risk(total))),
            cut=cut_off_total(form),
            max_unanswered=form.max_unanswered,
            risks=risk_table(form),
            people=member.estimate and wording.per_thousand(member.estimate),
        )
    )


def risk_table(form: ScreeningForm) -> list[tuple[str, str, bool]]:
    """Totals, their risk, and whether they are referred. No group of totals spans the cut-off."""
    top, cut = highest_total(form), cut_off_total(form)
    totals = np.arange(top + 1)
    risks = [_risk_words(risk) for risk in form.risk(totals)]
    # Runs of one printed risk share a line; longer runs are needed only if there are still too many.
    starts = [0, *(total for total in range(1, top + 1) if risks[total] != risks[total - 1] or total == cut)]
    step, anchor = ceil(len(starts) / _MOST_RISKS), starts.index(cut) if cut <= top else 0
    starts = sorted({0, *starts[anchor % step :: step]})
    return [
        (_span(str(low), str(end - 1)), _span(risks[low], risks[end - 1]), low >= cut)
        for low, end in zip(starts, [*starts[1:], top + 1], strict=True)
    ]


def _risk_words(risk: float) -> str:
    return "<1%" if risk < 0.01 else ">95%" if risk > 0.95 else f"{risk:.0%}"


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low}–{high}"
