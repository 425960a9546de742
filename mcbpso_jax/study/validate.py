"""A saved form on new labelled rows."""

from dataclasses import dataclass, replace
from typing import Any

from mcbpso_jax.errors import InputError
from mcbpso_jax.evaluation.figures import Assessment, Measures
from mcbpso_jax.evaluation.validation import assess_form, collapse_notes, recalibrate_form
from mcbpso_jax.evaluation.warnings import warnings_for
from mcbpso_jax.forms.cutoff import FLAG_EVERYONE, Floor
from mcbpso_jax.forms.form import FIXED_CUT_OFF
from mcbpso_jax.structs import plain, typed
from mcbpso_jax.study.checks import cases_needed
from mcbpso_jax.study.result import Result
from mcbpso_jax.study.saving.schema import Member
from mcbpso_jax.survey import Labelled, Note, Reading, load_labelled
from mcbpso_jax.survey.notes import count, tell


@dataclass(frozen=True)
class Validation:
    """A form's performance on new rows.

    Attributes:
        recalibrated: the id of the new form, if one was asked for.
        expected: what the study's outer folds expected of the form, if they measured it.
    """

    form: str
    assessment: Assessment
    warnings: tuple[Note, ...]
    notes: tuple[Note, ...]
    flow: list[tuple[str, int]]
    recalibrated: str | None = None
    expected: Measures | None = None

    @property
    def estimate(self) -> dict[str, Any]:
        """The assessment as a dict, with the same fields as a study's estimate."""
        return plain(self.assessment)

    def to_dict(self) -> dict[str, Any]:
        return {"estimate" if name == "assessment" else name: value for name, value in plain(self).items()}


def validate(
    result: Result,
    data: Any,
    target: str | None = None,
    reading: Reading | None = None,
    *,
    form: str | None = None,
    recalibrate: bool = False,
) -> Any:
    """Measure a form on labelled rows that played no part in it.

    Only rows within the form's own rule count. With `recalibrate`, a copy of the form with its risks and
    cut-off set on these rows is added to `result`; the figures returned are still the old form's.

    Returns:
        A `Validation`, or for a scale's form a `ScaleValidation`.
    """
    found = result.purpose.validate(result, data, target, reading or Reading(), form, recalibrate)
    tell((*found.notes, *found.warnings))
    return found


def validate_screen(
    result: Result, data: Any, target: str | None, reading: Reading, form: str | None, recalibrate: bool
) -> Validation:
    """`validate` of a screening result."""
    chosen, member = result.form(form), result.entry(form)
    if recalibrate and chosen.stopping:
        raise InputError(FIXED_CUT_OFF)
    rows = load_labelled(
        data,
        chosen.encoder,
        chosen.outcome,
        target,
        reading.within(chosen.where),
        bands=chosen.within.bands if chosen.within else None,
        study=Reading.from_dict(plain(result.contents.data.reading)),
    )
    put = chosen.as_put(rows.answers)
    rows = replace(rows, answers=put, notes=tuple(n for n in rows.notes if n not in rows.answers.notes))
    cases = int(rows.y.sum())
    needed = cases_needed(5) if recalibrate else 1
    if min(cases, len(rows.y) - cases) < needed:
        raise InputError(
            f"Found {cases} cases and {len(rows.y) - cases} non-cases, and {needed} of each are needed to "
            f"{'recalibrate' if recalibrate else 'validate'} a form."
        )

    settings, study = result.contents.settings, result.contents.data
    assessment = typed(
        assess_form(chosen, rows, settings.min_sensitivity, settings.seed, reading.versus, member.asked),
        Assessment,
    )
    warnings = warnings_for(assessment, member.asked or settings.min_sensitivity, study.labels)
    expected = member.held_out or member.estimate or None
    warnings += collapse_notes(expected, assessment)
    if (len(rows.y), cases) in ((study.rows, study.positives), member.recalibrated_on):
        text = "These look like rows that the form was fitted to. If so, the figures are optimistic."
        warnings.insert(0, Note("same_rows", text, warning=True))
    notes = list(dict.fromkeys([*rows.notes, *rows.answers.notes]))
    if undecided := int(chosen.undecided(rows.answers).sum()):
        text = f"{count(undecided, 'row')} answered too little to get a verdict; here their scores count."
        notes.append(Note("undecided", text))
    # Spelled out, a further rule holds on files that come without their missing codes.
    where = rows.where if reading.where else chosen.where
    new_id = _add_recalibrated(result, member, rows, where) if recalibrate else None
    return Validation(member.id, assessment, tuple(warnings), tuple(notes), list(rows.flow), new_id, expected)


def _add_recalibrated(result: Result, member: Member, rows: Labelled, where: str | None) -> str:
    settings = result.contents.settings
    floor = Floor(
        member.asked or settings.min_sensitivity, settings.confidence, exact=member.asked is not None
    )
    form = recalibrate_form(result.form(member.id), rows, floor)
    note = (
        f"Form {member.id} with its cut-off and risks set again on {len(rows.y):,} new rows. "
        "Those rows cannot also measure it, so it has no estimate."
    )
    if form.threshold == FLAG_EVERYONE:
        note += " They hold too few cases to keep the sensitivity, so it flags everyone."
    entry = member.derived(
        origin="recalibrated",
        threshold=form.threshold,
        cut_off="new rows",
        group_thresholds=form.within and form.within.thresholds,
        recalibrated_on=(len(rows.y), int(rows.y.sum())),
        note=note,
    )
    return result.add("R", entry, replace(form, where=where))
