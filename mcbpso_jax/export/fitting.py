"""Making a form's scorecard, with a cut-off total and a cost of rounding that come from the outer folds.

Every fold rounds its own matching form, which was chosen without the fold's held-out rows. Rounding
the final form's items in every fold instead would flatter the estimate, and set the cut-off too high.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from msgspec import structs

from mcbpso_jax.evaluation import measures
from mcbpso_jax.evaluation.figures import Measures
from mcbpso_jax.export.fold_cards import FoldCard, FoldCards
from mcbpso_jax.export.rounding import Rounded, round_model, roundings
from mcbpso_jax.forms.calibration import fit_calibration, moments
from mcbpso_jax.forms.cutoff import FLAG_EVERYONE
from mcbpso_jax.forms.form import Form
from mcbpso_jax.forms.group_cutoffs import GroupCutOffs, each_group
from mcbpso_jax.learners.models.additive import AdditiveModel
from mcbpso_jax.study.experts import OPTIMISTIC, saved_settings
from mcbpso_jax.study.limits import item_mask
from mcbpso_jax.study.pooled import Among, Pooled
from mcbpso_jax.study.refits import chosen_as, items_by_fold
from mcbpso_jax.study.result import Result
from mcbpso_jax.study.run import outer_splits
from mcbpso_jax.study.saving.schema import Change, Member, Rounding
from mcbpso_jax.study.search import make_task
from mcbpso_jax.study.settings import Settings
from mcbpso_jax.survey import Encoder, Survey

_COMPARED = ("pauc", "auc", "sensitivity", "specificity", "referred")
# A finer scale is taken, of the next few, while ties on the cut-off refer more than this share of people.
OVERSHOOT, _SCALES = 0.01, 5


def fold_cards(result: Result, member: Member, survey: Survey) -> FoldCards | None:
    """The cards that stand for a member's in the study's folds, unless it has too few cases for any."""
    settings = saved_settings(result, survey, additive=_needs_refit(result, member))
    cards = []
    for split, items in zip(outer_splits(survey, settings), items_by_fold(result, member), strict=False):
        encoder, model = _fit(split.training, settings, split.seed, items)
        exact = model.score(encoder.matrix(split.training)), model.score(encoder.matrix(split.held_out))
        cards.append(
            FoldCard(split, round_model(encoder, model.coef, model.intercept, split.training), exact)
        )
    return FoldCards(cards, survey, settings, member.asked) if cards else None


def fit_scorecard(
    result: Result, member: Member, survey: Survey, folds: FoldCards | None
) -> tuple[Member, Form]:
    """The scorecard of a member of the front, and its own entry for the front."""
    form, refit = result.form(member.id), _needs_refit(result, member)
    settings = saved_settings(result, survey, additive=refit)
    if refit:
        encoder, model = _fit(survey, settings, settings.seed, member.items)
    else:
        encoder, model = reworded(form.encoder, survey), _linear(form.model)
    card = _choose_scale(roundings(encoder, model.coef, model.intercept, survey), survey, folds)
    plain = replace(form, encoder=card.encoder, model=card.model, where=survey.where, within=None)
    totals = card.totals(survey)
    if folds:
        scorecard = _cross_fitted(plain, totals, folds)
    else:
        calibration = fit_calibration(totals, survey.y, survey.weights)
        scorecard = replace(plain, threshold=FLAG_EVERYONE, calibration=calibration)
    entry = member.derived(
        origin="scorecard",
        source=member.id,
        search_scores={},
        model=card.model.kind,
        threshold=scorecard.threshold,
        group_thresholds=scorecard.within and scorecard.within.thresholds,
        cut_off="cross-fitted",
        estimate=None,
        rounding=None,
        refitted=refit,
        recalibrated_on=None,
        usual_total=int(np.quantile(totals, 0.99, method="higher")),
        note=_note(result, member, refit),
    )
    return _measured(entry, scorecard, totals, folds) if folds and settings.outer_folds else entry, scorecard


def reworded(encoder: Encoder, survey: Survey) -> Encoder:
    """With the survey's own items, which may be worded better than the saved ones."""
    return replace(encoder, items=tuple(survey.items[survey.names.index(name)] for name in encoder.names))


def _needs_refit(result: Result, member: Member) -> bool:
    return not result.form(chosen_as(result, member).id).model.additive


def _linear(model: Any) -> AdditiveModel:
    return AdditiveModel(np.asarray(model.coef, float), float(model.intercept))


def _fit(survey: Survey, settings: Settings, seed: int, items: list[str]) -> tuple[Encoder, AdditiveModel]:
    task, mask = make_task(survey, settings, seed), item_mask(survey, items)
    return task.encoder.select(mask), _linear(settings.procedure.evaluator(task).fit(mask))


def _choose_scale(cards: Iterator[Rounded], survey: Survey, folds: FoldCards | None) -> Rounded:
    if folds is None:
        return next(cards)
    return min(islice(cards, _SCALES), key=lambda card: max(folds.overshoot(card.totals(survey)), OVERSHOOT))


def _threshold(cut: int) -> float:
    return cut - 0.5 if cut else FLAG_EVERYONE


def _cross_fitted(card: Form, totals: np.ndarray, folds: FoldCards) -> Form:
    """The card with its cut-offs and risks."""

    def threshold(among: Among = None) -> float:
        return _threshold(folds.cut_off(totals, among))

    survey, within = folds.survey, None
    if bands := survey.floor_bands:
        within = GroupCutOffs(bands, each_group(survey.subgroups[bands.column], threshold))
    return replace(
        card,
        threshold=threshold(),
        calibration=folds.curve().unstandardised(*moments(totals, survey.weights)),
        within=within,
    )


def _measured(entry: Member, card: Form, totals: np.ndarray, folds: FoldCards) -> Member:
    """The entry with the held-out figures of the cut-offs that are printed."""

    def verdicts(thresholds: np.ndarray | float, within: bool) -> list[np.ndarray]:
        cuts = folds.matched_cuts(totals > thresholds, within=within)
        return [fold.totals[1] >= cut for fold, cut in zip(folds.cards, cuts, strict=True)]

    flagged, common = verdicts(card.threshold, False), None
    if card.within:
        own = card.within.of(folds.survey.subgroups[card.within.bands.column], card.threshold)
        flagged, common = verdicts(own, True), flagged
    pooled, held_out, estimate = folds.measure([fold.totals for fold in folds.cards], flagged, common)
    return structs.replace(
        entry, held_out=held_out, estimate=estimate, rounding=_loss(folds, pooled, held_out)
    )


def _loss(folds: FoldCards, after: Pooled, rounded: Measures) -> Rounding:
    """The measures before rounding, their changes, and a paired interval for that of the partial AUC."""
    before, sample, floor = folds.estimates.recommended, folds.sample, folds.settings.min_sensitivity
    exact = folds.estimates.summary(before)
    change = {name: getattr(rounded, name) - getattr(exact, name) for name in _COMPARED}
    old, new = (
        np.array([measures.pauc(sample.y, side.ranks, w, floor) for w in sample.replicates.T])
        for side in (before, after)
    )
    return Rounding(exact, Change({"pauc": sample.interval(change["pauc"], new - old)}, **change))


def _note(result: Result, member: Member, refit: bool) -> str:
    notes = [f"Form {member.id} in whole points."]
    if refit:
        notes.append(
            f"Its model is {result.form(member.id).model.words}, and is not additive, "
            "so it was refitted as an additive one first."
        )
    if member.origin == "recalibrated":
        notes.append(
            "Its recalibration is not kept: this cut-off and these risks come from the study's rows. "
            "Recalibrate the scorecard with `validate`, and export that."
        )
    if chosen_as(result, member).origin == "experts" and result.contents.folds:
        notes.append(OPTIMISTIC)
    return " ".join(notes)
