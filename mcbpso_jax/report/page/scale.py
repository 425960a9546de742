"""A scale study's report.html: what its templates need beyond the record."""

from collections.abc import Mapping
from typing import Any

from mcbpso_jax.outcomes.scale import words
from mcbpso_jax.outcomes.scale.cautions import form_notes
from mcbpso_jax.report.charts import scales


def context(result: Any, exports: Mapping[str, Mapping[str, str]]) -> dict[str, Any]:
    record = result.contents
    burdens = ("length", *["cost"] * (record.front[0].cost is not None)) if record.estimate else ()
    whole = record.data.totals[0]
    return {
        "forms": result.forms,
        "best": result.entry(),
        "name": words.scale_name(record.data),
        "full": whole.name if record.data.target else "the full total",
        "several": sum(total.reproduced for total in record.data.totals) > 1,
        "warnings": [*record.warnings, *(note for note in record.data.notes if note.warning)],
        "own_warnings": lambda member: list(form_notes(member, result.form(member.id), 0)),
        "charts": {burden: scales.performance(record, burden) for burden in burdens},
        "chart_of": scales.totals,
        "exports": exports,
        "words": words,
    }
