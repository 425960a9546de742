"""Refusing a scale study that cannot be run, and warning about one that has been."""

from collections.abc import Iterator

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.totals import FIT
from mcbpso_jax.outcomes.scale import reliability
from mcbpso_jax.outcomes.scale.form import ScaleForm
from mcbpso_jax.outcomes.scale.loading import FEWEST_ROWS
from mcbpso_jax.outcomes.scale.record import ScaleMember
from mcbpso_jax.outcomes.scale.settings import ScaleSettings
from mcbpso_jax.outcomes.scale.survey import ScaleSurvey
from mcbpso_jax.survey import Note
from mcbpso_jax.survey.cells import text_of
from mcbpso_jax.survey.notes import count, listing

FEWEST_ROWS_A_FOLD = 4
# An item's loading must be this far below 0, in standard errors, to suggest that it is keyed the wrong way.
_SURELY_NEGATIVE = 2.5
# A subscale is singled out if its correlation is this far below that which was asked for.
_WELL_BELOW = 0.05


def check_study(survey: ScaleSurvey, settings: ScaleSettings) -> None:
    """Refuse too few rows or groups, a total that never varies, and a cut-off that divides nobody."""
    rows, folds = len(survey.y), settings.outer_folds
    if rows < (needed := max(FEWEST_ROWS, FEWEST_ROWS_A_FOLD * folds)):
        raise InputError(
            f"Too few rows: found n_samples = {rows}, and {needed} are needed with {folds} outer folds."
        )
    if survey.groups is not None and (groups := len(np.unique(survey.groups))) < folds:
        raise InputError(f"Too few groups: found {groups}, and each of {folds} outer folds needs one.")
    for total, values in zip(survey.scale.totals, survey.totals.T, strict=True):
        low, high = values.min(), values.max()
        if np.isclose(low, high, rtol=1e-12, atol=0):
            what = f"The total of {total.name}" if total.range else f"The target {total.name}"
            raise InputError(
                f"{what} is constant: it is {low:g} in every row, so there is nothing to reproduce."
            )
        cut_off = dict(settings.cut_off or {}).get(total.name)  # type: ignore[arg-type]
        if cut_off is not None and not low < cut_off <= high:
            raise InputError(
                f"The cut_off of {total.name} is {cut_off:g}, but its values run from {low:g} to {high:g}."
            )
    for name, values in survey.outside.items():
        if len(np.unique(values[~np.isnan(values)])) < 2:
            raise InputError(f"The outside column {name} is constant or empty, so it has no correlations.")


def keying_notes(survey: ScaleSurvey) -> list[Note]:
    """Warn of items that load against most of their subscale."""
    found, bar = [], _SURELY_NEGATIVE * np.sqrt((survey.shares**2).sum())
    for name in survey.scale.subscales:
        keys = survey.scale.keys_of(name)
        if any(key.reversed is None for key in keys):
            continue
        loadings = reliability.loadings(reliability.correlations(survey.people.covariance(keys)))[0]
        loadings *= -1 if (loadings < -bar).sum() > (loadings > bar).sum() else 1
        against = [
            key.item + " (marked reversed)" * bool(key.reversed)
            for key, own in zip(keys, loadings, strict=True)
            if own < -bar
        ]
        found += [f"{listing(against, 12)} in {name}"] if against else []
    text = (
        f"These items run against the rest of their scale, and seem to need reversing: {'; '.join(found)}. "
        "Check `reversed` in the codebook. They were scored as it says."
    )
    return [Note("seems reversed", text, warning=True)] if found else []


def form_notes(member: ScaleMember, form: ScaleForm, min_correlation: float) -> Iterator[Note]:
    """Warnings about one form."""
    if uncovered := [line.total for line in form.lines if not line.weights]:
        text = (
            f"Form {member.id} has no item of {listing(uncovered)}, so gives no score there. See --per-scale."
        )
        yield Note("uncovered", text, warning=True)
    held_out = member.held_out and member.held_out.correlation
    if (member.search_scores[FIT] or 0) < min_correlation:
        text = (
            f"Form {member.id}, of {count(member.length, 'question')}, does not reach the correlation of "
            f"{text_of(min_correlation)} that was asked for. A longer form may."
        )
        yield Note("short of the correlation", text, warning=True)
    elif member.held_out and held_out is not None:
        if (member.held_out.intervals["correlation"][1] or 1) < min_correlation:
            text = (
                f"Form {member.id} is close enough in the search, but has {held_out:.3f} on held-out people."
            )
            yield Note("short of the correlation", text, warning=True)
        weak = [
            f"{total.name} ({total.correlation:.2f})"
            for total in member.held_out.totals[1:]
            if total.correlation is not None and total.correlation < min_correlation - _WELL_BELOW
        ]
        if weak:
            text = f"Form {member.id} does much less well on {listing(weak)}. Raise --per-scale."
            yield Note("weak subscales", text, warning=True)
