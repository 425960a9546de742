"""The scorecard that a screening form is exported as: its id, and its making on the study's own data."""

from dataclasses import replace
from typing import Any

from msgspec import structs

from mcbpso_jax.errors import InputError
from mcbpso_jax.export.entry import entry_questions
from mcbpso_jax.export.fitting import fit_scorecard, fold_cards, reworded
from mcbpso_jax.export.stopping import check_can_stop, fit_stopping
from mcbpso_jax.forms.form import Form
from mcbpso_jax.study.experts import reload_survey, saved_settings
from mcbpso_jax.study.result import Result
from mcbpso_jax.study.saving.schema import Member
from mcbpso_jax.survey import Reading, Survey


def name_of(result: Result, member: Member, stop_early: bool) -> str:
    """The member's own id if it is what is wanted, or that of its earlier export, or a new one."""
    if stop_early:
        check_can_stop(result.form(member.id), member.id)
    form = result.form(member.id)
    if form.stopping or (form.model.scale.whole and not stop_early):
        return member.id
    origin, prefix = ("stopping", "A") if stop_early else ("scorecard", "S")
    earlier = (old.id for old in result.contents.front if (old.origin, old.source) == (origin, member.id))
    return next(earlier, result.next_id(prefix))


def make(
    result: Result, member: Member, name: str, data: Any, codebook: Any, stop_early: bool
) -> tuple[Member, Form]:
    """The scorecard of this id, with its wording and the questions that tell whom it is for."""
    survey = _study_rows(result, data, codebook)
    entry, card = member, result.form(member.id)
    if name != member.id:
        entry, card = _made(result, member, survey, stop_early)
    if codebook is not None:
        card = replace(card, encoder=reworded(card.encoder, survey))
    if codebook is not None or name != member.id or member.origin == "recalibrated" or not card.entry:
        card = replace(card, entry=entry_questions(card, survey, data))
    return entry, card


def _made(result: Result, member: Member, survey: Survey, stop_early: bool) -> tuple[Member, Form]:
    card = result.form(member.id)
    is_card = card.model.scale.whole
    # The folds say nothing of a cut-off that was set on other people.
    folds = None if is_card and member.origin == "recalibrated" else fold_cards(result, member, survey)
    if is_card:
        entry = structs.replace(member, source=member.id)
    else:
        entry, card = fit_scorecard(result, member, survey, folds)
    if not stop_early:
        return entry, card
    return fit_stopping(entry, card, survey, saved_settings(result, survey, additive=True).costs, folds)


def _study_rows(result: Result, data: Any, codebook: Any) -> Survey:
    survey = reload_survey(result, data)
    if codebook is None:
        return survey
    if isinstance(data, Survey):
        raise InputError("A codebook cannot be laid over a survey that is read already. Pass the table.")
    changed = "The codebook changes how the data are read. Here it may only add wording and labels."
    try:
        worded = reload_survey(result, data, Reading(codebook=codebook).codebooks)
    except InputError as error:
        raise InputError(f"{changed} With it: {error}") from None
    if worded.fingerprint() != survey.fingerprint():
        raise InputError(changed)
    return worded
