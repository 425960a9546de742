"""From a table and the user's options to a `Survey`."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcbpso_jax.errors import InputError
from mcbpso_jax.options import takes
from mcbpso_jax.survey.codebook.codes import with_suspects
from mcbpso_jax.survey.codebook.entry import NON_QUESTIONS, Codebook, Entry
from mcbpso_jax.survey.codebook.meanings import with_non_answers
from mcbpso_jax.survey.expressions.parser import rule_columns
from mcbpso_jax.survey.files.codebooks import combine_codebooks
from mcbpso_jax.survey.files.table import Data, Table, read_table
from mcbpso_jax.survey.loading import checks, design, reserved
from mcbpso_jax.survey.loading.blanks import with_blanks_judged
from mcbpso_jax.survey.loading.candidates import find_candidates, needs_and_questions
from mcbpso_jax.survey.loading.giveaways import reproducing, strong_item_notes, without_copies
from mcbpso_jax.survey.loading.people import find_people, with_copies, with_people
from mcbpso_jax.survey.loading.target import rule_sources, scored_items, with_outcome
from mcbpso_jax.survey.loading.tick_lists import with_tick_boxes
from mcbpso_jax.survey.logic.proposals import find_skips
from mcbpso_jax.survey.notes import Note, count, listing
from mcbpso_jax.survey.reading import Reading, reading_with
from mcbpso_jax.survey.subgroups import fit_bands
from mcbpso_jax.survey.survey import Survey
from mcbpso_jax.survey.target import Target, find_target
from mcbpso_jax.survey.versions import guards, interprets

_UNNAMED = Target("outcome", "1", "0")


def described(table: Table, reading: Reading, outcome: str | None = None, fitting: bool = True) -> Table:
    """The table with all that is said of its columns: by the file, the codebooks and `--missing`."""
    codebook, notes = combine_codebooks(table, reading.codebooks, reading.encoding, outcome, fitting)
    for name in table.frame.columns if reading.missing_codes else ():
        entry = codebook.get(name, Entry())
        if entry.missing != ():  # a codebook's "-" keeps a column out of --missing
            codes = dict.fromkeys((*(entry.missing or ()), *reading.missing_codes))
            codebook[name] = replace(entry, missing=tuple(codes))
    if interprets(reading.version):
        codebook = {name: with_non_answers(entry) for name, entry in codebook.items()}
    return replace(table, codebook=codebook, notes=(*table.notes, *notes), version=reading.version)


def with_codes(table: Table, names: Iterable[str]) -> Table:
    """The table, with the undeclared codes for no answer in these of its columns declared."""
    if not guards(table.version):
        return table
    codebook = dict(table.codebook)
    for name in filter(None, map(table.names.get, names)):
        entry = codebook.get(name, Entry())
        if (
            entry.type not in NON_QUESTIONS
            and (coded := with_suspects(table.cells(name), entry)) is not entry
        ):
            codebook[name] = coded
    return replace(table, codebook=codebook)


def open_table(
    data: Data, reading: Reading, target: str | None = None, outcome: str | None = None
) -> tuple[Table, Codebook]:
    """The `described` table, with a tick-box column for each choice that cells list, and its codebook.

    `target` is the outcome's column, in which no code is guessed. `outcome` names one that is given apart.
    """
    table = described(read_table(data, reading.encoding, reading.sheet, reading.version), reading, outcome)
    table = with_people(table, reading)
    table = with_tick_boxes(table) if interprets(table.version) else table
    own = target and table.names.get(target)
    table = with_codes(table, (name for name in table.frame.columns if name != own))
    return table, table.codebook


def _set_aside_notes(set_aside: dict[str, str], noted: Collection[str]) -> list[Note]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in set_aside.items():
        if name not in noted and not reason.startswith("its "):
            by_reason.setdefault(reason, []).append(name)
    return [
        Note("set aside", f"Set aside {count(len(names), 'column')} ({reason}): {listing(names, 40)}.")
        for reason, names in by_reason.items()
    ]


def read_survey(
    table: Table,
    codebook: Codebook,
    target: str | None,
    reading: Reading,
    cases: np.ndarray | None = None,
    measured: Collection[str] = (),
    outcomes: Collection[str] = (),
) -> Survey:
    """The survey, even with no items. Its outcome is in `target`, or `cases`, or (to inspect) neither.

    Args:
        measured: columns that are never taken for identifiers.
        outcomes: excluded columns that hold an outcome.
    """
    table = replace(table, codebook=codebook)
    sources = [] if target is None else rule_sources(target, table)
    scored = scored_items(sources, table, codebook)
    sample = design.eligible(table, codebook, reading)
    outcome, y = _UNNAMED, np.zeros(len(table.frame), bool) if cases is None else cases
    if target is not None:
        table, target = with_outcome(table, codebook, target)
    jobs = reserved.jobs(table, target, reading)
    elsewhere = dict[str, str]()
    if target is not None:
        cells, entry = table.cells(target).take(sample.rows), codebook.get(target, Entry())
        outcome = find_target(target, cells, entry, reading.positive)
        y[sample.rows], known = outcome.read(cells, Entry())
        elsewhere = reserved.on_other_rows(table.take(sample.rows), known)
        sample = sample.keep(known, "with an outcome", "without an outcome")
    sample, weights = design.weighted(sample, table, reading.weights)
    kept = table if len(sample.rows) == len(table.frame) else table.take(sample.rows)
    people = find_people(kept, reading, jobs)
    unasked = dict.fromkeys((name for name in sources if name not in scored), reserved.READ_BY_RULE)
    unasked |= {people.identifier: NON_QUESTIONS["identifier"]} if people.identifier else {}
    chosen = reserved.excluded(table, codebook, reading) | jobs
    elsewhere = {name: reason for name, reason in elsewhere.items() if name not in chosen}
    found = find_candidates(kept, codebook, unasked | elsewhere | chosen, reading.blanks, measured)
    people = with_copies(people, kept, list(found.leaves), y[sample.rows], reading)
    if people.copies is not None and guards(table.version):  # a copy of a row is not another person
        kept = replace(kept, people=people.copies)
        found = find_candidates(kept, codebook, unasked | elsewhere | chosen, reading.blanks, measured)
    needs, questions = needs_and_questions(found.items, codebook)
    bands, floor_bands = fit_bands(kept, codebook, reading.subgroups, reading.floor_within)
    survey = Survey(
        items=found.items,
        y=y[sample.rows],
        outcome=outcome,
        needs=needs,
        questions=questions,
        rows=sample.rows,
        weights=weights,
        groups=people.groups
        if people.groups is None or not guards(table.version)
        else pd.factorize(people.groups)[0],
        strata=people.strata,
        subgroups={name: column.assign(kept) for name, column in bands.items()},
        floor_bands=floor_bands,
        versus=design.versus(kept, codebook, reading),
        where=sample.where,
        reading=reading,
        set_aside=found.set_aside,
        flow=list(sample.flow),
        scales={
            item.name: scale for item in found.items if (scale := codebook.get(item.name, Entry()).scale)
        },
        stored=found.responses,
    )
    copies = reproducing(survey, scored) if guards(table.version) else {}
    proposals, conditions = find_skips(survey, kept, {*outcomes, *sources, *copies})
    survey = without_copies(
        with_blanks_judged(replace(survey, proposals=proposals), kept, conditions), copies
    )
    ruled = [
        *sources,
        *(name for rule in (reading.versus, reading.where) if rule for name in rule_columns(rule)),
    ]
    notes = [*table.notes, *sample.notes, *people.notes, *reserved.other_row_notes(elsewhere)]
    notes += [*_set_aside_notes(found.set_aside, {*chosen, *elsewhere}), *found.notes]
    notes += checks.missing_notes(survey.leaves, table, codebook, reading)
    notes += [*checks.stray_notes(found.strays), *checks.code_notes((*survey.leaves, *ruled), kept)]
    notes += [*checks.odd_answer_notes(survey, codebook), *strong_item_notes(survey, scored)]
    return replace(survey, notes=(*notes, *checks.gate_notes(survey), *survey.notes))


def _usable(survey: Survey) -> Survey:
    if not survey.items:
        reasons = listing(f"{name} ({reason})" for name, reason in survey.set_aside.items())
        raise InputError(f"No column is left to choose from: {reasons or 'the table has none'}.")
    return survey


@takes(Reading.offered())
def load_survey(data: Data, target: str, reading: Reading | None = None, **options: Any) -> Survey:
    """Read a table for a screening study: its candidate items, everyone's answers, and who is a case.

    The survey's `notes` say what was set aside or assumed. `select` and `run_study` take it as their data.

    Args:
        data: a file or a DataFrame, with a row for each person.
        target: the outcome: a column with two values, or a rule such as "total >= 10".
        reading: the options below as one object. Any that is also given by name overrides it.
    """
    reading = reading_with(reading, options, "load_survey").pinned()
    return _usable(read_survey(*open_table(data, reading, target), target, reading))


def _check_length(job: str, values: np.ndarray, table: Table) -> None:
    if np.shape(values) != (len(table.frame),):
        raise InputError(
            f"{job} has the shape {np.shape(values)}, but X has {count(len(table.frame), 'row')}."
        )


def with_design(
    table: Table,
    reading: Reading,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
    strata: np.ndarray | None,
) -> tuple[Table, Reading]:
    """The table with these arrays as the columns <weights>, <groups> and <strata>, and a reading of them."""
    given = {"weights": weights, "groups": groups, "strata": strata}
    arrays = {job: np.asarray(values) for job, values in given.items() if values is not None}
    for job, values in arrays.items():
        _check_length(job, values, table)
    frame = table.frame.assign(**{f"<{job}>": values for job, values in arrays.items()})
    reading = replace(reading, **{job: f"<{job}>" for job in arrays})  # type: ignore[arg-type]
    table = replace(table, frame=frame)
    return with_people(table, reading) if "groups" in arrays else table, reading


def survey_from_arrays(
    X: pd.DataFrame,
    y: np.ndarray,
    reading: Reading | None = None,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    strata: np.ndarray | None = None,
    outcome: Target = _UNNAMED,
) -> Survey:
    """A survey from an estimator's arguments. Rows of weight 0 are dropped; `Survey.rows` lists the rest."""
    stated = (reading or Reading()).pinned()
    own, codebook = open_table(X, stated, outcome=outcome.name)
    _check_length("y", y, own)
    table, reading = with_design(own, stated, weights, groups, strata)
    floats = {name for name, dtype in table.frame.dtypes.items() if dtype.kind == "f"}
    survey = read_survey(table, codebook, None, reading, np.asarray(y, dtype=bool), floats, [outcome.name])
    set_aside = {name: reason for name, reason in survey.set_aside.items() if name in own.frame}
    outcome = replace(outcome, label=codebook.get(outcome.name, Entry()).label or "")
    return _usable(replace(survey, outcome=outcome, set_aside=set_aside, reading=stated))
