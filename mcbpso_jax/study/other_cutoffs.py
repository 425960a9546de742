"""A saved form at another sensitivity."""

from dataclasses import replace
from typing import Any

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.evaluation.figures import Assessment, Measures, OperatingPoints
from mcbpso_jax.evaluation.operating_points import assessment_at, row_for
from mcbpso_jax.evaluation.warnings import warnings_for
from mcbpso_jax.forms.cutoff import FLAG_EVERYONE
from mcbpso_jax.structs import typed
from mcbpso_jax.study.estimate import Estimates
from mcbpso_jax.study.experts import OPTIMISTIC, reload_survey, saved_settings
from mcbpso_jax.study.refits import chosen_as, items_by_fold, refit_folds
from mcbpso_jax.study.result import Result
from mcbpso_jax.study.saving.schema import Member
from mcbpso_jax.survey.notes import tell

# The origins of forms whose model and risks are those that the outer folds measured.
_MEASURED = ("search", "experts", "cutoff")


def add_cutoff(result: Result, min_sensitivity: float, form: str | None = None, data: Any = None) -> str:
    """Add a copy of a form with its cut-off set for exactly this sensitivity, and return the copy's id.

    It is read from the form's table of operating points, at the first row that asks for no less. A result
    that was saved without such tables needs `data`, the study's own table.
    """
    result.purpose.allow("cutoff")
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


def _table(result: Result, member: Member, data: Any) -> tuple[OperatingPoints, Assessment]:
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
    survey = reload_survey(result, data)
    settings = saved_settings(result, survey)
    folds = refit_folds(survey, settings, items_by_fold(result, member))
    estimates = Estimates(survey, settings, folds)
    points = estimates.operating_points(estimates.recommended, result.form(member.id).score(survey), None)
    return typed(points, OperatingPoints), typed(estimates.assessment(), Assessment)
