"""A scale study's result, or one form's evidence, as it is printed."""

from pathlib import Path
from typing import Any

from mcbpso_jax.cli.console import say, show_notes, show_table
from mcbpso_jax.cli.summary import items_in_brief
from mcbpso_jax.outcomes.scale import words
from mcbpso_jax.outcomes.scale.record import Evidence, ScaleMember, ScaleRecord
from mcbpso_jax.study.validate import Validation
from mcbpso_jax.survey.notes import count

# A longer table is left to the report.
_MOST_ROWS = 16


def show_result(record: ScaleRecord) -> None:
    """Warnings first; then the front, the recommended form and its evidence."""
    show_notes(record.warnings)
    _show_front(record)
    member = next(member for member in record.front if member.id == record.recommended)
    _show_form(record, member, f"Recommended: {member.id}")
    say(record.recommendation_rule)
    if record.estimate:
        _show_evidence(
            f"Expected on new people ({len(record.folds)} outer folds, 95% intervals)", record.estimate
        )


def show_added(record: ScaleRecord, member: ScaleMember, beside: ScaleMember, directory: Path) -> None:
    _show_form(record, member, f"Form {member.id}")
    if member.held_out and member.paired:
        _show_evidence("From the outer folds (95% intervals)", member.held_out)
        header, *rows = words.paired_rows(member.paired)
        show_table(f"Beside the search's form {member.paired.other}, on the same people", header, rows)
    else:
        say("The study has no outer folds, so there is no estimate.")
    say(f"\n{member.note}", "yellow")
    say(f"Added to {directory}. Use it with --form {member.id}.")


def show_validation(validation: Validation) -> None:
    _show_evidence(
        f"Form {validation.form} on {validation.evidence.rows:,} rows (95% intervals)", validation.evidence
    )
    if validation.expected:
        say(f"\nThe study expected a correlation of {words.measured(validation.expected, 'correlation')}.")


def show_card(result: Any, name: str, directory: Path) -> None:
    say(f"\nForm {name}, as `predict --form {name}` scores it", "bold")
    for line in (line for line in result.form(name).lines if line.weights):
        say(f"{line.total} = {words.formula(line)}. {words.flag_rule(line)}")


def _show_evidence(title: str, evidence: Evidence) -> None:
    say(f"\n{title}", "bold")
    if len(evidence.totals) > 1:
        say(f"Mean over the totals that are reproduced: {words.measured(evidence, 'correlation')}.")
    for heading, (header, *rows) in words.evidence_tables(evidence).items():
        show_table(heading, header, rows[:_MOST_ROWS])
        if len(rows) > _MOST_ROWS:
            say(f"And {len(rows) - _MOST_ROWS} more.")


def _show_form(record: ScaleRecord, member: ScaleMember, title: str) -> None:
    keys = {key.item: key for key in record.data.keys}
    times = {entry.item: entry.folds for entry in record.stability or () if member.id == record.recommended}
    rows = []
    for name in member.items:
        scale = keys[name].scale + " (reversed)" * bool(keys[name].reversed) if name in keys else "(a gate)"
        rows.append(
            [
                name,
                record.data.labels.get(name, ""),
                scale,
                *([f"{times[name]}/{len(record.folds)}"] if times else []),
            ]
        )
    cost = f", cost {member.cost:.4g}" if member.cost is not None else ""
    show_table(
        f"{title}, {count(member.length, 'question')}{cost}",
        ["Item", "Label", "Scale", *["Folds"] * bool(times)],
        rows,
    )


def _show_front(record: ScaleRecord) -> None:
    priced, estimated = record.front[0].cost is not None, record.estimate is not None
    several = estimated and sum(total.reproduced for total in record.data.totals) > 1
    header = [
        "Form",
        "Length",
        *["Cost"] * priced,
        "Bits",
        "Search*",
        *["Held out"] * estimated,
        *["Lowest"] * several,
        "Items",
    ]
    rows: list[list[Any]] = []
    for member in record.front:
        row = [member.id + " <" * (member.id == record.recommended), member.length]
        row += [f"{member.cost:.4g}"] if priced else []
        row += [
            words.figure(member.redundancy),
            words.figure(member.search_scores.get(record.ranking), 3),
        ]
        if member.held_out:
            row += [
                words.measured(member.held_out, "correlation"),
                *[words.figure(member.held_out.lowest, 3)] * several,
            ]
        rows.append([*row, items_in_brief(member.items, record.front[: len(rows)])])
    show_table(
        f"The front: {count(len(rows), 'form')}, from {record.evaluations:,} subsets scored", header, rows
    )
    say("* The search's own correlation. It is optimistic, and is not performance. Bits is redundancy.")
    if several:
        say("Held out is the mean over the subscales, and lowest is the weakest of them.")
