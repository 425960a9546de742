"""From a table and its codebook to a `ScaleSurvey`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.scales.cautions import FEWEST_ROWS
from mcbpso_jax.scales.keys import make_keys, refusal, unscorable
from mcbpso_jax.scales.membership import gates_of, listed_scales, numbers_in
from mcbpso_jax.scales.survey import ScaleSurvey
from mcbpso_jax.scales.totals import FULL_SHARE, WHOLE, Scale
from mcbpso_jax.survey import Data, Note, Reading, Survey, Table
from mcbpso_jax.survey.codebook.entry import Codebook, Entry
from mcbpso_jax.survey.codebook.infer import infer_item
from mcbpso_jax.survey.loading import design
from mcbpso_jax.survey.loading.candidates import Candidates, find_candidates
from mcbpso_jax.survey.loading.load import open_table, read_survey
from mcbpso_jax.survey.notes import listing

_NOT_OF_IT = "not an item of the scale"


def load_scale(
    data: Data,
    reading: Reading | None = None,
    *,
    target: str | None = None,
    scales: Sequence[str] = (),
    outside: Sequence[str] = (),
) -> ScaleSurvey:
    """Read a file or DataFrame of a scale's answers. The codebook's `scale` and `reversed` define its totals.

    An excluded item still counts towards its total. Without a codebook, the columns make one scale.

    Args:
        target: a column of numbers, to be reproduced in place of the totals.
        scales: the codebook's scales to shorten. Default: all.
        outside: columns of numbers whose correlations with the totals should be kept.
    """
    reading = (reading or Reading()).pinned()
    return read_scale(*open_table(data, reading), reading, target, scales, outside)


def read_scale(
    table: Table,
    codebook: Codebook,
    reading: Reading,
    target: str | None,
    scales: Sequence[str] = (),
    outside: Sequence[str] = (),
) -> ScaleSurvey:
    """`load_scale` of a table that is open."""
    # In so few rows the items would be set aside as constant, which hides the cause.
    if len(table.frame) < FEWEST_ROWS:
        raise InputError(f"Too few rows: found n_samples = {len(table.frame)}, and {FEWEST_ROWS} are needed.")
    target = None if target is None else table.names.find(target, "--target")
    scales, outside = (
        [names] if isinstance(names, str) else list(names or ()) for names in (scales, outside)
    )
    outside = [table.names.find(name, "--outside") for name in table.names.rejoined(outside)]
    members, notes = listed_scales(table, codebook, reading, target, scales), []
    listed = bool(members)
    if not listed:
        members = _every_column(table, codebook, reading, target, outside)
    if not listed and target is None:
        text = f"No codebook names a `scale`, so these columns make one: {listing(members, 30)}."
        notes.append(Note("one scale", text, warning=True))

    codebook = codebook | {name: _as_number(table, name, codebook.get(name, Entry())) for name in members}
    needed = gates_of(members, table, codebook)
    others = {name: _NOT_OF_IT for name in table.frame.columns if name not in needed}
    survey = read_survey(
        table,
        codebook,
        None,
        replace(reading, exclude=(*reading.exclude, *others), blanks="fill"),
        outcomes=[target] if target else (),
    )
    kept = table.take(survey.rows)
    found = _read_members(kept, codebook, members, others)
    undirected = None if target is not None and not listed else False
    directions = {name: codebook[name].reversed for name in members}
    directions = {name: undirected if said is None else said for name, said in directions.items()}
    keys, assumed = make_keys(found.leaves, found.responses, members, directions)
    if not survey.items:
        raise InputError(f"No item of the scale is left to choose from: {listing(members)} are set aside.")
    if unaskable := [name for name in members if name not in survey.names]:
        notes.append(Note("in total only", f"In the totals, but on no form: {listing(unaskable)}."))

    scale = Scale(keys, target)
    values = None if target is None else numbers_in(kept, codebook, target, "--target")
    reasons = others | ({} if target is None else {target: "the target"})
    survey = replace(
        survey,
        reading=reading,
        stored=found.responses | dict(survey.stored),
        scales={name: members[name] for name in survey.names if name in members},
        set_aside=survey.set_aside | reasons,
        notes=(*notes, *survey.notes, *assumed),
    )
    whole = ScaleSurvey(
        **{field.name: getattr(survey, field.name) for field in fields(Survey)},
        scale=scale,
        columns=found.leaves,
        totals=scale.full_totals(found.responses.__getitem__, values),
        outside={name: numbers_in(kept, codebook, name, "--outside") for name in outside},
        chosen_scales=tuple(scales),
    )
    return _with_totals(whole)


def keep_totalled(sample: design.Sample, totals: np.ndarray, scale: Scale) -> design.Sample:
    """The rows that have every total, or the target."""
    known = ~np.isnan(totals).any(axis=1)
    if scale.target is not None:
        return sample.keep(known, f"with {scale.target}", f"without {scale.target}")
    return sample.keep(known, "with every total", f"that answered under {FULL_SHARE:.0%} of a scale's items")


def _with_totals(survey: ScaleSurvey) -> ScaleSurvey:
    everyone = design.Sample(np.arange(len(survey.y)), tuple(survey.flow), survey.notes)
    sample = keep_totalled(everyone, survey.totals, survey.scale)
    return replace(survey.take(sample.rows), flow=list(sample.flow), notes=sample.notes)


def _as_number(table: Table, name: str, entry: Entry) -> Entry:
    """An item whose levels are not listed holds numbers, even if the sample shows only one or two of them."""
    described = entry.type not in (None, "", "ordinal", "binary") or entry.levels or entry.value_labels
    numbers = table.cells(name).answers(entry.missing or ()).numbers
    return entry if described or not len(numbers) else replace(entry, type="numeric")


def _every_column(
    table: Table, codebook: Codebook, reading: Reading, target: str | None, outside: Sequence[str]
) -> dict[str, str]:
    """Every question as an item of one scale. For a target, those that cannot be added up are left out."""
    apart = (*reading.exclude, *outside, *([] if target is None else [target]))
    floats = {name for name, dtype in table.frame.dtypes.items() if dtype.kind == "f"}
    survey = read_survey(table, codebook, None, replace(reading, exclude=apart, blanks="fill"), None, floats)
    names = [
        item.name
        for item in survey.items
        if not item.parts
        and (
            target is None
            or not unscorable(item, survey.responses(item.name), codebook.get(item.name, Entry()))
        )
    ]
    if len(names) < (2 if target is None else 1):
        raise InputError(f"Too few columns can be added up to a scale: {listing(names) or 'none'}.")
    return dict.fromkeys(names, WHOLE)


def _read_members(
    table: Table, codebook: Codebook, members: Mapping[str, str], others: Mapping[str, str]
) -> Candidates:
    """Every item of the scale, with those that no form may ask and those that nobody's answers vary on."""
    askable = {name: replace(e, role=None) if e.role == "never ask" else e for name, e in codebook.items()}
    found = find_candidates(table, askable, others, "fill")
    for name, scale in members.items():
        entry, reason = askable[name], found.set_aside.get(name)
        if reason == "constant":
            cells = table.cells(name)
            answers = cells.answers(entry.missing or (), entry.levels or ())
            found.leaves[name] = infer_item(name, answers, replace(entry, asked_if=None), blanks=False)[0]
            found.responses[name] = found.leaves[name].respond(cells)[0]
        elif reason is not None:
            raise refusal(name, scale, f"it is set aside ({reason})")
        if reason := unscorable(found.leaves[name], found.responses[name], entry):
            raise refusal(name, scale, reason)
    return found
