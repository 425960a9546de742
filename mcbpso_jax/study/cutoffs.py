"""A saved form at another sensitivity."""

from dataclasses import replace
from typing import Any

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.evaluation.evidence import Assessment, Measures, OperatingPoints
from mcbpso_jax.evaluation.operating_points import assessment_at, row_for
from mcbpso_jax.forms.cutoff import FLAG_EVERYONE
from mcbpso_jax.outcomes.record import OPTIMISTIC
from mcbpso_jax.outcomes.screening.cautions import warnings_for
from mcbpso_jax.outcomes.screening.estimates import Estimates
from mcbpso_jax.outcomes.screening.outcome import screening_only
from mcbpso_jax.outcomes.screening.record import ScreeningMember
from mcbpso_jax.outcomes.screening.scorecards import chosen_as
from mcbpso_jax.outcomes.screening.settings import Settings
from mcbpso_jax.structs import typed
from mcbpso_jax.study.own_table import own_survey
from mcbpso_jax.study.result import Result, Source, changing
from mcbpso_jax.survey.notes import tell

# The origins of forms whose model and risks are those that the outer folds measured.
_MEASURED = ("search", "experts", "cutoff")


def add_cutoff(result: Source, min_sensitivity: float, form: str | None = None, data: Any = None) -> str:
    """Add a copy of a screening form with its cut-off set for another sensitivity.

    Args:
        result: a result, a fitted selector, or a result's folder, in which the copy is then saved.
        min_sensitivity: the share of cases to find. The cut-off is read from the form's table of operating
            points, at the first row that asks for no less.
        form: an id. Default: the recommended form.
        data: the study's own table. Only a result that was saved without operating points needs it.

    Returns:
        The copy's id, such as "C1".
    """
    with changing(result, data) as found:
        screening_only(found, "cutoff")
        return _add(found, min_sensitivity, form, data)


def _add(result: Result, min_sensitivity: float, form: str | None, data: Any) -> str:
    member, old = result.entry(form), result.form(form)
    points, estimate = _table(result, member, data)
    row = row_for(points, min_sensitivity)
    asked, threshold, moved = points.asked[row], points.threshold[row], assessment_at(points, estimate, row)
    groups = {name: own[row] for name, own in (points.group_thresholds or {}).items()}
    new = replace(old, threshold=threshold, within=old.within and replace(old.within, thresholds=groups))

    notes = [f"Form {member.id} with its cut-off set for a sensitivity of {asked:g}."]
    if asked > min_sensitivity + 1e-9:
        notes.append(f"That is the nearest in its table that is not below {min_sensitivity:g}.")
    if threshold == FLAG_EVERYONE:
        notes.append("There are too few cases to keep that, so it flags everyone.")
    elif (risk := float(new.risk(np.array([max([threshold, *groups.values()])]))[0])) > 0.5:
        notes.append(
            f"It clears some people who are more likely cases than not, with risks up to {risk:.0%}."
        )
    if chosen_as(result, member).origin == "experts":
        notes.append(OPTIMISTIC)
    entry = member.derived(
        origin="cutoff",
        source=member.id,
        asked=asked,
        threshold=threshold,
        group_thresholds=groups or None,
        cut_off="cross-fitted",
        held_out=Measures(**{name: getattr(moved, name) for name in Measures.__struct_fields__}),
        estimate=moved,
        operating_points=points,
        losses=member.losses,
        note=" ".join(notes),
    )
    tell(warnings_for(moved, asked, result.contents.data.labels))
    return result.add("C", entry, new)


def _table(result: Result, member: ScreeningMember, data: Any) -> tuple[OperatingPoints, Assessment]:
    if member.operating_points is not None and member.estimate:
        return member.operating_points, member.estimate
    if not result.contents.folds:
        raise InputError("The study has no outer folds, so it has no table of cut-offs. Run it with some.")
    if member.origin not in _MEASURED:
        raise InputError(
            f"Form {member.id} has no table of cut-offs. Choose the cut-off of the form that it came from, "
            f"{chosen_as(result, member).id}, and make it again from that."
        )
    if data is None:
        raise InputError(
            "This result was saved without tables of cut-offs, so the study's data are needed: "
            "mcbpso cutoff DIR DATA (data= in Python)."
        )
    survey = own_survey(result, data)
    settings = Settings.of(result, survey)
    items = result.outcome.items_by_fold(result.contents, survey, chosen_as(result, member).items)
    estimates = Estimates(survey, settings, result.outcome.refit_folds(survey, settings, items))
    points = estimates.operating_points(estimates.recommended, result.form(member.id).score(survey), None)
    return typed(points, OperatingPoints), typed(estimates.assessment(), Assessment)
