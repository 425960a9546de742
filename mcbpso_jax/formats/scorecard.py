"""The form for paper, as one HTML file: its questions, how to score them, and then how it was made."""

from mcbpso_jax.formats.base import Format
from mcbpso_jax.formats.questions import ROLE_HINTS, conditions, question_names, skip_hint, unit_of
from mcbpso_jax.formats.sheet import FOR_MAKERS, Sheet
from mcbpso_jax.report.rendering import environment
from mcbpso_jax.survey import Note, parse_rule


def write(sheet: Sheet) -> tuple[bytes, list[Note]]:
    form, notes = sheet.form, sheet.cautions()
    names, condition = question_names(sheet.questions), conditions(sheet.questions)
    text = (
        environment()
        .get_template(sheet.paper)
        .render(
            sheet=sheet,
            form=form,
            member=sheet.member,
            words=sheet.words,
            record=sheet.words.record,
            warnings=[note for note in notes if note.kind not in FOR_MAKERS],
            for_makers=[note for note in notes if note.kind in FOR_MAKERS],
            condition=condition,
            entry_rule=form.entry and form.where and condition(parse_rule(form.where)),
            label=lambda column: names.get(column) or sheet.words.label(column),
            role_hints=ROLE_HINTS,
            unit_of=unit_of,
            skip_hint=skip_hint,
        )
    )
    return text.encode(), []


SCORECARD = Format("scorecard", "scorecard-{id}.html", write)
