"""A saved short form on new people who answered the full scale."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.scales.cautions import FEWEST_ROWS
from mcbpso_jax.scales.evidence import Examiner
from mcbpso_jax.scales.form import ScaleForm, read_scale_answers
from mcbpso_jax.scales.loading import keep_totalled
from mcbpso_jax.scales.membership import numbers_in
from mcbpso_jax.scales.schema import Evidence, ScaleData, ScaleMember, ScaleRecord
from mcbpso_jax.scales.survey import People
from mcbpso_jax.structs import plain, typed
from mcbpso_jax.survey import Item, Note, Reading
from mcbpso_jax.survey.loading import design
from mcbpso_jax.survey.loading.labelled import open_as_studied
from mcbpso_jax.survey.loading.people import find_people


@dataclass(frozen=True)
class ScaleValidation:
    """A form's `evidence` on new rows, and what the study's outer folds `expected` of it."""

    form: str
    evidence: Evidence
    expected: Evidence | None
    warnings: tuple[Note, ...]
    notes: tuple[Note, ...]
    flow: list[tuple[str, int]]

    @property
    def estimate(self) -> dict[str, Any]:
        """The evidence as a dict, with the same fields as a study's estimate."""
        return plain(self.evidence)

    def to_dict(self) -> dict[str, Any]:
        return {"estimate" if name == "evidence" else name: value for name, value in plain(self).items()}


def validate_form(
    record: ScaleRecord, member: ScaleMember, form: ScaleForm, data: Any, target: str | None, reading: Reading
) -> ScaleValidation:
    """Only rows within the form's own rule count. Outside columns are used if the rows have them."""
    study = record.data
    if target is not None and study.target is None:
        raise InputError("This form reproduces the scale's own totals, so --target does not apply.")
    people, sample = _read(study, form, data, target or study.target, reading.within(form.where))
    if len(people.totals) < FEWEST_ROWS:
        raise InputError(f"Found {len(people.totals)} rows, and {FEWEST_ROWS} are needed to validate a form.")
    aims = [index for index, total in enumerate(study.totals) if total.reproduced]
    examiner = Examiner(people, [np.arange(len(people.totals))], aims, record.settings.seed)
    evidence, expected, warnings = typed(examiner.evidence([form]), Evidence), member.held_out, []
    if len(people.totals) == study.rows and np.isclose(
        np.average(people.totals[:, 0], weights=people.weights), study.totals[0].mean, rtol=0.02
    ):
        text = "These look like rows that the form was fitted to. If so, the figures are optimistic."
        warnings.append(Note("same_rows", text, warning=True))
    if expected and (evidence.intervals["correlation"][1] or 1) < (expected.intervals["correlation"][0] or 0):
        text = (
            f"The correlation is {evidence.correlation:.3f}, well below the {expected.correlation:.3f} that "
            "the study expected. Check that the items are coded alike, and that the people are alike."
        )
        warnings.append(Note("collapse", text, warning=True))
    return ScaleValidation(member.id, evidence, expected, tuple(warnings), sample.notes, list(sample.flow))


def _read(
    study: ScaleData, form: ScaleForm, data: Any, target: str | None, reading: Reading
) -> tuple[People, design.Sample]:
    """With a target only the form's own questions are needed, and otherwise the full scale's."""
    scale = study.scale
    leaves = (
        form.encoder.leaves if target else {saved["name"]: Item.from_dict(saved) for saved in study.columns}
    )
    table = open_as_studied(data, leaves, reading, Reading.from_dict(plain(study.reading)))
    sample, _ = design.weighted(
        design.eligible(table, table.codebook, reading, strict=False), table, reading.weights
    )
    kept = table.take(sample.rows)
    responses, _, notes = read_scale_answers(leaves, scale.keys, kept)
    values = (
        None
        if target is None
        else numbers_in(kept, table.codebook, table.names.find(target, "--target"), "--target")
    )
    totals = scale.full_totals(responses.__getitem__, values)
    known, sample = ~np.isnan(totals).any(axis=1), keep_totalled(sample, totals, scale)
    kept, responses = table.take(sample.rows), {name: own.take(known) for name, own in responses.items()}
    outside = {
        name: numbers_in(kept, table.codebook, column, "The outside column")
        for name in study.outside
        if (column := table.names.get(name))
    }
    found = find_people(kept, reading, leaves)
    weights = design.weighted(sample, table, reading.weights)[1]
    people = People(scale, responses.__getitem__, totals[known], outside, weights, found.groups, found.strata)
    return people, replace(sample, notes=(*table.notes, *sample.notes, *notes, *found.notes))
