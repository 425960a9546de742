"""Sentences that the digital forms share."""

from typing import Any

from mcbpso_jax.formats.logic.sheet import Sheet
from mcbpso_jax.forms.screening import ScreeningForm
from mcbpso_jax.report.wording import rule_words
from mcbpso_jax.survey import Note

IN_PLACE = "Or, in place of a number"
OUTSIDE = "The form goes on only if the answers so far show that it is for this person."
REFER = "Refer for a proper check."
CLEAR = "No referral on these answers."
UNDECIDED = "There is no result: too few questions were answered, or a number cannot be right."


def audience(form: Any) -> str:
    """The form's rule in words, to follow "people whose". Empty if the form is for everyone."""
    leaves = form.encoder.leaves | {leaf.name: leaf for leaf in form.entry}
    labels = {name: leaf.label for name, leaf in leaves.items()}
    return rule_words(form.where, leaves, labels) if form.where else ""


def purpose(form: ScreeningForm) -> str:
    who = f" It is only for people whose {audience(form)}." if form.where else ""
    return f"This form screens for {form.outcome.label}, and does not diagnose.{who}"


def renaming_notes(sheet: Sheet, kind: str, service: str, where: str) -> list[Note]:
    """A note if a service's exports will not be spelled as the study's table is."""
    changed = [
        name
        for name, field in sheet.fields.of.items()
        if name.lower() != (f"{field.name}___{field.codes[1]}" if field.leaf.tick else field.name)
        or field.other
        or (
            not field.leaf.tick
            and any(field.leaf.answers[code] != text for code, text in field.codes.items())
        )
    ]
    text = (
        f"In {service}, {len(changed)} of the columns have other names or codes than in the study's table. "
        f"{where}, and its choices are labelled with the study's answers."
    )
    return [Note(kind, text)] if changed else []
