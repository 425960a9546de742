"""report.html: what the templates need beyond the record itself."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import asdict

from mcbpso_jax.methods import get_method
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.outcomes.screening.record import ScreeningRecord
from mcbpso_jax.report import wording
from mcbpso_jax.report.charts import search, tradeoffs
from mcbpso_jax.report.charts.chart import Chart
from mcbpso_jax.report.methods import methods_paragraph
from mcbpso_jax.report.page import scale
from mcbpso_jax.report.page.columns import Columns
from mcbpso_jax.report.page.forms import MOST_LISTED, FormView
from mcbpso_jax.report.rendering import environment

# The record has these for the recommended form. The page makes them for whichever is picked.
_WARNINGS_OF_A_FORM = ("chance", "sensitivity")


def render_report(result: Findings, exports: Mapping[str, Mapping[str, str]] | None = None) -> str:
    """The whole page as text. It needs no other file and no network.

    Args:
        exports: files to link to. For each form's id, the path from the page to its file of each format.
    """
    record, (template, context) = result.contents, _PAGES[result.contents.purpose]
    set_aside: dict[str, list[str]] = {}
    for column, reason in record.data.set_aside.items():
        set_aside.setdefault(reason, []).append(column)
    page = environment().get_template(template)
    return page.render(
        record=record,
        data=record.data,
        settings=record.settings,
        all_settings=asdict(record.settings),
        label=lambda name: record.data.labels.get(name, name),
        set_aside=set_aside,
        methods=methods_paragraph(result),
        most=MOST_LISTED,
        **context(result, exports or {}),
    )


def _screening(result: Findings, exports: Mapping[str, Mapping[str, str]]) -> dict[str, Any]:
    record, columns = result.contents, Columns()
    forms = [FormView(result, member, columns, exports) for member in record.front]
    for_script = {form.id: form.for_script() for form in forms}
    warnings = [note for note in record.warnings if note.kind not in _WARNINGS_OF_A_FORM]
    return dict(
        method=get_method(record.settings.method),
        estimate=record.estimate,
        forms=forms,
        best=next(form for form in forms if form.recommended),
        warnings=warnings + [note for note in record.data.notes if note.warning],
        outcome=result.form().outcome.label,
        case=wording.who_is_a_case(result.form().outcome),
        pauc=wording.measure_title("pauc", record.settings.min_sensitivity),
        charts=_charts(record),
        vote=record.knowledge and record.knowledge.pooled_figures(),
        for_script={"recommended": record.recommended, "forms": for_script, **columns.for_script()},
    )


# For each purpose, its template and what that needs beside the record.
_PAGES = {"screening": ("report.html", _screening), "scale": ("scale/report.html", scale.context)}


def _charts(record: ScreeningRecord) -> dict[str, Chart]:
    """The charts of the whole study, by name."""
    charts = {"front": tradeoffs.front(record)}
    if record.history:
        charts["progress"] = search.progress(record)
    if record.estimate is not None:
        charts["length"] = tradeoffs.performance(record, "length", ringed="Picked")
        if record.front[0].cost is not None:
            charts["cost"] = tradeoffs.performance(record, "cost", ringed="Picked")
        else:
            charts["referred"] = tradeoffs.performance(record, "length", "referred", ringed="Picked")
    return charts
