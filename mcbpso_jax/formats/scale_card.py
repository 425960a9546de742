"""A scale's form for export. It is scored as it is, so nothing is fitted."""

from typing import Any

from mcbpso_jax.formats.cautions import wording_notes
from mcbpso_jax.formats.layout import conditions
from mcbpso_jax.formats.scale_sheet import ScaleSheet, with_choices
from mcbpso_jax.outcomes.record import NO_ESTIMATE
from mcbpso_jax.outcomes.scale import words
from mcbpso_jax.outcomes.scale.cautions import form_notes
from mcbpso_jax.report.rendering import environment
from mcbpso_jax.survey import Note, parse_rule


def cautions(result: Any, name: str) -> list[Note]:
    form = result.form(name)
    keying = [note for note in result.contents.warnings if note.kind == "seems reversed"]
    asked = [with_choices(item, form.keys.get(item.name)) for item in form.encoder.items]
    return [
        *keying,
        *[NO_ESTIMATE] * (not result.contents.folds),
        *form_notes(result.entry(name), form, 0),
        *wording_notes(asked),
    ]


def page(result: Any, name: str) -> str:
    """The printed form."""
    form = result.form(name)
    sheet = ScaleSheet(form)
    condition = conditions(sheet.questions)
    return (
        environment()
        .get_template("scale/card.html")
        .render(
            record=result.contents,
            member=result.entry(name),
            form=form,
            sheet=sheet,
            notes=cautions(result, name),
            words=words,
            numbers={question.item.name: f"Q{question.number}" for question in sheet.questions},
            condition=condition,
            entry_rule=form.entry and condition(parse_rule(form.where)),
        )
    )
