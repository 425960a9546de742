"""What to know about a scorecard before using it, in any format."""

from collections.abc import Sequence

from mcbpso_jax.evaluation.warnings import warnings_for
from mcbpso_jax.formats.layout import questions
from mcbpso_jax.forms.scorecard import Points, cut_off_total, group_cut_offs
from mcbpso_jax.forms.screening import ScreeningForm
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.survey import Item, Note
from mcbpso_jax.survey.cells import key, number_of
from mcbpso_jax.survey.notes import listing

# The kinds of note that concern those who make a card, and not those who fill it in.
FOR_MAKERS = ("wording", "answer wording", "idle")


def cautions(result: Findings, name: str) -> list[Note]:
    """The notes on a scorecard, the gravest first."""
    member, form = result.entry(name), result.form(name)
    floor = member.asked or result.contents.settings.min_sensitivity
    notes = warnings_for(member.estimate, floor, result.contents.data.labels)
    if not result.contents.folds and member.cut_off != "new rows":
        text = "The study ran without outer folds, so this card's performance is unknown."
        if member.cut_off == "uncorrected":
            text += (
                f" Its cut-off is uncorrected, and finds too few cases: export form {member.source} again."
            )
        notes.append(Note("no_estimate", text, warning=True))
    if everyone := [name for name, cut in group_cut_offs(form).items() if not cut]:
        text = (
            f"The card refers everyone in these subgroups, to keep their sensitivity: {'; '.join(everyone)}."
        )
        notes.append(Note("flags_subgroup", text, warning=True))
    if not cut_off_total(form):
        text = "The cut-off total is 0, so this card refers everyone. No higher one keeps the sensitivity."
        notes.append(Note("flags_everyone", text, warning=True))
    return notes + wording_notes(form.encoder.items) + _idle_notes(form)


def _is_bare(leaf: Item, answer: str) -> bool:
    return number_of(answer) is not None and not leaf.tick and key(answer) not in dict(leaf.value_labels)


def wording_notes(items: Sequence[Item]) -> list[Note]:
    """What must be put into words before the card is handed to anyone."""
    notes = []
    if unworded := [item.name for item in items if item.role == "asked" and not item.wording]:
        text = (
            f"There is no wording for {listing(unworded, 50)}, so the label or name stands in. "
            "Give it in a codebook's `wording` column."
        )
        notes.append(Note("wording", text, warning=True))
    bare = [
        leaf.name
        for item in items
        for leaf in item.leaves
        if any(_is_bare(leaf, answer) for answer in (*leaf.levels, *leaf.off_scale))
    ]
    if bare:
        text = (
            f"The answers to {listing(bare, 50)} are bare codes. Give their meanings in a codebook's "
            "`value_labels` column."
        )
        notes.append(Note("answer wording", text, warning=True))
    return notes


def _idle_notes(form: ScreeningForm) -> list[Note]:
    """The questions that rounding left with nothing to say."""
    needed = {name for item in form.encoder.items for name in (*item.gates, *item.derived_from)}

    def matters(table: Points) -> bool:
        worth = {*table.bands, *(points for code, points in table.responses.items() if code >= 0)}
        return len(worth) > 1 or table.leaf.name in needed

    idle = [
        question.item.name
        for question in questions(form)
        if not question.entry and not any(map(matters, question.tables))
    ]
    text = (
        f"After rounding, every answer to {listing(idle, 50)} has the same points. "
        "To try the form without, use `evaluate` on the other items and export that."
    )
    return [Note("idle", text)] if idle else []
