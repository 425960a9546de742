"""From a table and its codebook to a scale's items, the points of their answers, and its totals."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from msgspec import structs

from mcbpso_jax.errors import InputError
from mcbpso_jax.options import COLUMN, ESTIMATE, NAMES, Options, option, takes
from mcbpso_jax.outcomes.scale.form import read_scale_answers
from mcbpso_jax.outcomes.scale.record import ScaleData
from mcbpso_jax.outcomes.scale.survey import Respondents, ScaleSurvey
from mcbpso_jax.outcomes.scale.totals import FULL_SHARE, WHOLE, WIDEST_RATING, Key, Scale
from mcbpso_jax.survey import Data, Item, Note, Reading, Responses, Survey, Table, rule_columns
from mcbpso_jax.survey.cells import carried_number, key, number_of, text_of
from mcbpso_jax.survey.codebook.entry import Entry
from mcbpso_jax.survey.codebook.infer import infer_item
from mcbpso_jax.survey.codebook.wording import is_non_answer
from mcbpso_jax.survey.items import OTHER
from mcbpso_jax.survey.loading.candidates import Candidates, find_candidates
from mcbpso_jax.survey.loading.cohort import Cohort, eligible
from mcbpso_jax.survey.loading.load import OutcomeColumns, float_columns, open_table, survey_of
from mcbpso_jax.survey.loading.new_rows import open_as_studied
from mcbpso_jax.survey.loading.same_person import with_groups
from mcbpso_jax.survey.loading.target import numbers_in
from mcbpso_jax.survey.logic.skips import reached
from mcbpso_jax.survey.notes import count, listing, quoted
from mcbpso_jax.survey.reading import reading_with

FEWEST_ROWS = 5
TO_REPRODUCE = "What to reproduce"
_NOT_OF_IT = "not an item of the scale"


@dataclass(frozen=True, kw_only=True)
class ScaleColumns(Options):
    """Which columns of a table a scale study reads."""

    scales: Sequence[str] = option((), NAMES, TO_REPRODUCE, "The codebook's scales to shorten.", unset="all")
    outside: Sequence[str] = option(
        (), NAMES, ESTIMATE, "Columns of numbers whose correlations with the totals should be kept."
    )


@takes(ScaleColumns.offered())
def load_scale(
    data: Data,
    reading: Reading | None = None,
    *,
    target: str | None = None,
    scales: Sequence[str] = (),
    outside: Sequence[str] = (),
) -> ScaleSurvey:
    """Read a scale's answers for `run_study`. The codebook's `scale` and `reversed` define its totals.

    An excluded item still counts towards its total. Without a codebook, the columns make one scale.

    Args:
        data: a file or a DataFrame.
        reading: how to read it.
        target: a column of numbers, to be reproduced in place of the totals.
    """
    reading = reading_with(reading, {}, "load_scale").pinned()
    return read_scale(open_table(data, reading), reading, target, scales, outside)


def read_scale(
    table: Table,
    reading: Reading,
    target: str | None,
    scales: Sequence[str] = (),
    outside: Sequence[str] = (),
) -> ScaleSurvey:
    """`load_scale` of a table that is open."""
    # In so few rows the items would be set aside as constant, which hides the cause.
    if len(table.frame) < FEWEST_ROWS:
        raise InputError(f"Too few rows: found n_samples = {len(table.frame)}, and {FEWEST_ROWS} are needed.")
    target = None if target is None else table.names.find(COLUMN.check("The target", target), "--target")
    scales, outside = (
        [names] if isinstance(names, str) else list(names or ()) for names in (scales, outside)
    )
    outside = [table.names.find(name, "--outside") for name in table.names.rejoined(outside)]
    listed, notes = _listed_scales(table, reading, target, scales), []
    members = listed or _every_column(table, reading, target, outside)
    if not listed and target is None:
        text = f"No codebook names a `scale`, so these columns make one: {listing(members, 30)}."
        notes.append(Note("one scale", text, warning=True))

    table = replace(table, codebook=table.codebook | {name: _as_number(table, name) for name in members})
    needed = _gates_of(members, table)
    others = {name: _NOT_OF_IT for name in table.frame.columns if name not in needed}
    survey = _survey_without(others, table, reading, target)
    kept = table.take(survey.rows)
    found = _read_members(kept, members, others)
    # Where no codebook makes the scale, the target decides which way up an item is scored.
    unstated = None if target is not None and not listed else False
    directions = {n: unstated if (said := table.entry(n).reversed) is None else said for n in members}
    keys, assumed = _make_keys(found.leaves, found.responses, members, directions)
    if not survey.items:
        raise InputError(f"No item of the scale is left to choose from: {listing(members)} are set aside.")
    if unaskable := [name for name in members if name not in survey.names]:
        notes.append(Note("in total only", f"In the totals, but on no form: {listing(unaskable)}."))

    scale = Scale(keys, target)
    values = None if target is None else numbers_in(kept, target, "--target")
    totals = scale.full_totals(found.responses.__getitem__, values)
    correlates = {name: numbers_in(kept, name, "--outside") for name in outside}
    totalled = _keep_totalled(replace(Cohort.of(kept), flow=tuple(survey.flow)), totals, scale)
    survey = replace(
        survey,
        reading=reading,
        stored=found.responses | dict(survey.stored),
        scales={name: members[name] for name in survey.names if name in members},
        set_aside=survey.set_aside | others | ({} if target is None else {target: "the target"}),
        flow=list(totalled.flow),
        notes=(*notes, *survey.notes, *assumed, *totalled.notes),
    )
    return ScaleSurvey(
        **{field.name: getattr(survey, field.name) for field in fields(Survey)},
        scale=scale,
        columns=found.leaves,
        totals=totals,
        outside=correlates,
        chosen_scales=tuple(scales),
    ).take(totalled.rows)


def load_respondents(
    data: Data, study: ScaleData, leaves: Mapping[str, Item], target: str | None, reading: Reading
) -> tuple[Respondents, Cohort]:
    """New people's answers to these columns, with their totals or `target`, and the rows that were kept."""
    table, scale = open_as_studied(data, leaves, reading, study.read_as), study.scale
    cohort = eligible(table, reading, strict=False).weighted(reading.weights)
    responses, _, notes = read_scale_answers(leaves, scale.keys, cohort.table)
    column = None if target is None else table.names.find(COLUMN.check("The target", target), "--target")
    values = None if column is None else numbers_in(cohort.table, column, "--target")
    totals = scale.full_totals(responses.__getitem__, values)
    known = ~np.isnan(totals).any(axis=1)
    cohort = with_groups(_keep_totalled(cohort, totals, scale).noting(*notes), reading, leaves)
    responses = {name: own.take(known) for name, own in responses.items()}
    outside = {
        name: numbers_in(cohort.table, column, "The outside column")
        for name in study.outside
        if (column := table.names.get(name))
    }
    design = cohort.weights, cohort.groups, cohort.strata
    people = Respondents(scale, responses.__getitem__, totals[known], outside, *design)
    return people, replace(cohort, notes=(*table.notes, *cohort.notes))


def _keep_totalled(cohort: Cohort, totals: np.ndarray, scale: Scale) -> Cohort:
    """The rows that have every total, or the target."""
    known = ~np.isnan(totals).any(axis=1)
    if scale.target is not None:
        return cohort.keep(known, f"with {scale.target}", f"without {scale.target}")
    return cohort.keep(known, "with every total", f"that answered under {FULL_SHARE:.0%} of a scale's items")


def _survey_without(
    columns: Iterable[str], table: Table, reading: Reading, target: str | None, measured: Collection[str] = ()
) -> Survey:
    """The survey of the table's other columns. No blank predicts a total."""
    reading = replace(reading, exclude=(*reading.exclude, *columns), blanks="fill")
    outcome = OutcomeColumns(excluded=[target] if target else ())
    return survey_of(eligible(table, reading), reading, outcome, measured=measured)


def _as_number(table: Table, name: str) -> Entry:
    """An item whose levels are not listed holds numbers, even if the sample shows only one or two of them."""
    entry = table.entry(name)
    described = entry.type not in (None, "", "ordinal", "binary") or entry.levels or entry.value_labels
    numbers = table.cells(name).answers(entry.missing or ()).numbers
    return entry if described or not len(numbers) else replace(entry, type="numeric")


def _every_column(
    table: Table, reading: Reading, target: str | None, outside: Sequence[str]
) -> dict[str, str]:
    """Every question as an item of one scale. For a target, those that cannot be added up are left out."""
    apart = outside if target is None else (*outside, target)
    survey = _survey_without(apart, table, reading, target, float_columns(table))
    names = [
        item.name
        for item in survey.items
        if not item.parts
        and (target is None or not _unscorable(item, survey.responses(item.name), table.entry(item.name)))
    ]
    if len(names) < (2 if target is None else 1):
        raise InputError(f"Too few columns can be added up to a scale: {listing(names) or 'none'}.")
    return dict.fromkeys(names, WHOLE)


def _read_members(table: Table, members: Mapping[str, str], others: Mapping[str, str]) -> Candidates:
    """Every item of the scale, with those that no form may ask and those that nobody's answers vary on."""
    askable = {
        name: replace(e, role=None) if e.role == "never ask" else e for name, e in table.codebook.items()
    }
    found = find_candidates(replace(table, codebook=askable), others, "fill")
    for name, scale in members.items():
        entry, reason = askable[name], found.set_aside.get(name)
        if reason == "constant":
            cells = table.cells(name)
            answers = cells.answers(entry.missing or (), entry.levels or ())
            found.leaves[name] = infer_item(name, answers, replace(entry, asked_if=None), blanks=False)[0]
            found.responses[name] = found.leaves[name].respond(cells)[0]
        elif reason is not None:
            raise _refusal(name, scale, f"it is set aside ({reason})")
        if reason := _unscorable(found.leaves[name], found.responses[name], entry):
            raise _refusal(name, scale, reason)
    return found


def _listed_scales(
    table: Table, reading: Reading, target: str | None, chosen: Sequence[str]
) -> dict[str, str]:
    """The scale of each column that has one, in the table's order. Empty if the codebook need name none."""
    scales: dict[str, list[str]] = {}
    for name, entry in table.codebook.items():
        if entry.scale and name != target:
            scales.setdefault(entry.scale, []).append(name)
    # A codebook may describe more than one table, and a scale that is wholly excluded is not wanted.
    usable = set(table.frame.columns) - {table.names.get(str(name)) for name in reading.exclude}
    scales = {scale: names for scale, names in scales.items() if usable & set(names)}
    for scale in chosen:
        if scale not in scales:
            raise InputError(
                f"There is no scale {quoted(scale)}. The table has: {listing(scales) or 'none'}."
            )
    scales = {scale: names for scale, names in scales.items() if scale in chosen or not chosen}
    if not scales and reading.codebooks and target is None:
        raise InputError(
            "The codebook puts no column of the table into a scale. Give it a column `scale` that names "
            "each item's scale or subscale, or name a column to reproduce with --target."
        )
    _check_scales(scales, table)
    owner = {name: scale for scale, names in scales.items() for name in names}
    return {name: owner[name] for name in table.frame.columns if name in owner}


def _check_scales(scales: dict[str, list[str]], table: Table) -> None:
    spelled: dict[str, str] = {}
    for scale, names in scales.items():
        if (other := spelled.setdefault(key(scale), scale)) != scale:
            raise InputError(f"The codebook spells one scale as both {quoted(other)} and {quoted(scale)}.")
        if absent := [name for name in names if name not in table.frame.columns]:
            raise InputError(f"The scale {scale} has no total, as the table lacks its {listing(absent)}.")
        if len(names) == 1:
            raise InputError(
                f"The scale {scale} has only one item, {names[0]}, so it cannot be shortened. Correct that "
                "item's `scale` in the codebook, or leave it empty."
            )
        if parts := [name for name in names if table.entry(name).part_of]:
            raise InputError(f"{parts[0]} is in the scale {scale}, so it cannot also be `part_of` an item.")
    if WHOLE in spelled and len(scales) > 1:
        raise InputError(f"{quoted(WHOLE)} names the sum of the subscales. Give that subscale another name.")


def _gates_of(names: Iterable[str], table: Table) -> set[str]:
    """These columns, and all that decide whether they are asked."""
    gates = {
        name: [table.names.find(gate, f"the asked_if of {name}") for gate in rule_columns(entry.asked_if)]
        for name, entry in table.codebook.items()
        if entry.asked_if and name in table.frame.columns
    }
    return reached(names, gates)


def _unscorable(item: Item, responses: Responses, entry: Entry) -> str | None:
    """Why an item's answers cannot be added up, or None if they can."""
    if item.type == "nominal":
        return f"its answers ({listing(map(quoted, item.levels), 5)}) have no known order"
    declared = {key(answer) for answer in (*(entry.off_scale or ()), *entry.unusable)}
    for code, answer in enumerate(item.off_scale, item.n_scale):
        rows = int((responses.code == code).sum())
        if rows and key(answer) not in declared and not is_non_answer(item.label_of(answer)):
            held = "words" if item.pooled and key(answer) == OTHER else quoted(answer)
            return f"it holds {held} in {count(rows, 'row')}, which its scale does not have"
    return None


def _refusal(name: str, scale: str, reason: str) -> InputError:
    """The error for an item that cannot be scored."""
    return InputError(
        f"{name} cannot count towards the scale {scale}: {reason}. In the codebook, list its answers "
        "in order under `levels`, and any that mean no answer under `missing`, or leave its `scale` empty."
    )


def _make_keys(
    items: Mapping[str, Item],
    responses: Mapping[str, Responses],
    scales: Mapping[str, str],
    directions: Mapping[str, bool | None],
) -> tuple[tuple[Key, ...], list[Note]]:
    """The key of each item that `scales` names, and what was assumed in making them."""
    keys, counted = {}, []
    for name, scale in scales.items():
        code, number = responses[name]
        values = () if number is not None else _numbers(items[name])
        if values is None:
            values = tuple(map(float, range(len(items[name].levels))))
            counted += [name] * (len(values) > 2)
        seen = values if number is None else number[code == 0]
        keys[name] = Key(
            name,
            scale,
            values,
            float(np.min(seen)),
            float(np.max(seen)),
            not np.mod(seen, 1).any(),
            directions[name],
        )
    for scale in dict.fromkeys(scales.values()):
        numeric = [one for one in keys.values() if one.scale == scale and not one.values]
        if numeric and all(one.whole for one in numeric):
            low, high = min(one.low for one in numeric), max(one.high for one in numeric)
            if high - low <= WIDEST_RATING:
                keys |= {one.item: structs.replace(one, low=low, high=high) for one in numeric}
    return tuple(keys.values()), _assumptions(keys, counted)


def _numbers(item: Item) -> tuple[float, ...] | None:
    """The numbers that an item's levels are or carry, if they all do."""
    if item.tick:
        return 0.0, 1.0
    numbers = [number_of(level) for level in item.levels]
    if None in numbers:
        numbers = [(carried_number(level) or [None])[0] for level in item.levels]
    return None if None in numbers else tuple(float(number or 0) for number in numbers)


def _assumptions(keys: Mapping[str, Key], counted: list[str]) -> list[Note]:
    turned: dict[float, list[str]] = {}
    for one in keys.values():
        if one.reversed:
            turned.setdefault(one.low + one.high, []).append(one.item)
    notes = [
        Note("reversed", f"Reversed as {text_of(ends)} minus the answer: {listing(names, 12)}.")
        for ends, names in turned.items()
    ]
    if counted:
        text = (
            f"The answers to {listing(counted)} are words, and score 0, 1, 2 and so on, in their order. For "
            "other points, give `levels` such as 1=Never;2=Sometimes in the codebook."
        )
        notes.append(Note("worded answers", text))
    return notes
