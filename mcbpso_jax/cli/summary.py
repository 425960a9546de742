"""A result, or one form's estimate, as it is printed."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from mcbpso_jax.cli.console import say, show_notes, show_table
from mcbpso_jax.evaluation.chance import floor_of
from mcbpso_jax.evaluation.figures import Assessment, Measures, Shares, Versus, WithIntervals
from mcbpso_jax.evaluation.warnings import warnings_for
from mcbpso_jax.learners.models import MODELS
from mcbpso_jax.methods import get_method
from mcbpso_jax.outcomes import SCREENING
from mcbpso_jax.outcomes.screening.record import ScreeningMember, ScreeningRecord
from mcbpso_jax.report.wording import MEASURES, fixed, measure_title
from mcbpso_jax.study.validate import Validation
from mcbpso_jax.survey.notes import count

_MOST_NAMES = 12


def number(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:z.{digits}f}"


def with_interval(measures: WithIntervals, name: str) -> str:
    digits, value = 3 if name == "pauc" else 2, getattr(measures, name)
    if value is None:
        return "-"
    low, high = measures.intervals[name]
    return f"{number(value, digits)} ({number(low, digits)} to {number(high, digits)})"


def show_result(record: ScreeningRecord) -> None:
    """Warnings first; then the front, the recommended form and its estimate."""
    for warning in record.warnings:
        say(f"Warning: {warning.text}", "bold yellow")
    _show_front(record)
    member = next(member for member in record.front if member.id == record.recommended)
    show_form(record, member, f"Recommended: {member.id}")
    say(record.recommendation_rule)
    if record.estimate and record.comparisons:
        others = {
            "All items": record.comparisons.all_items,
            "Strongest single items": record.comparisons.strongest_items,
        }
        repeated = f" × {record.settings.repeats}" * (record.settings.repeats > 1)
        title = f"Expected on new people ({record.settings.outer_folds} outer folds{repeated}, 95% intervals)"
        show_estimate(title, record.estimate, others)
        if get_method(record.settings.method).shows_fold_mean:
            mean = number(record.estimate.pauc_fold_mean, 3)
            say(f"The paper's mean over folds, which small folds bias upward, is {mean}.")


def show_added(
    record: ScreeningRecord, member: ScreeningMember, beside: ScreeningMember, directory: Path
) -> None:
    """A form that a command has added, with its estimate beside another form's."""
    show_notes(
        warnings_for(member.estimate, member.asked or record.settings.min_sensitivity, record.data.labels)
    )
    show_form(record, member, f"Form {member.id}")
    if member.estimate and beside.held_out:
        show_estimate("From the outer folds (95% intervals)", member.estimate, {beside.id: beside.held_out})
    if not record.folds:
        say("The study has no outer folds, so there is no estimate.")
    say(f"\n{member.note}", "yellow")
    say(f"Added to {directory}. Use it with --form {member.id}.")


def show_validation(validation: Validation) -> None:
    assessment = validation.evidence
    expected = {"Expected": validation.expected} if validation.expected else {}
    size = f"{assessment.rows:,} rows with {assessment.cases:,} cases"
    show_estimate(f"Form {validation.form} on {size} (95% intervals)", assessment, expected)


def show_form(record: ScreeningRecord, member: ScreeningMember, title: str) -> None:
    """A form's items, with how often the folds chose each and what could replace it."""
    labels = record.data.labels
    header, rows = ["Item", "Label"], [[name, labels.get(name, "")] for name in member.items]
    if record.stability and member.id == record.recommended:
        stability = {entry.item: entry for entry in record.stability}
        header += ["Folds", "Stand-ins"]
        for row in rows:
            entry = stability[row[0]]
            row += [
                f"{entry.folds}/{len(record.folds)}",
                ", ".join(s.item for s in entry.stand_ins),
            ]
    cost = f", cost {member.cost:.4g}" if member.cost is not None else ""
    shown = MODELS[member.model].scale.shown_cut_off
    threshold = fixed(*shown(member.threshold))
    questions = count(member.length, "question")
    show_table(f"{title}, {questions}{cost}; flag a score above {threshold}", header, rows)
    if member.group_thresholds:
        own = [[name, fixed(*shown(value))] for name, value in member.group_thresholds.items()]
        show_table("These subgroups have their own cut-off instead", ["Subgroup", "Flag above"], own)


def show_estimate(title: str, estimate: Assessment, others: Mapping[str, Measures] | None = None) -> None:
    columns = {"This form": estimate, **(others or {})}
    rows = [
        [MEASURES[name], *(with_interval(c, name) for c in columns.values())]
        for name in SCREENING.shown_measures
    ]
    show_table(title, ["", *columns], rows)
    chance, calibration = estimate.chance, estimate.calibration
    if ratios := estimate.likelihood_ratios:
        positive, negative = (with_interval(ratios, name) for name in ratios.bounded)
        say(f"Likelihood ratios: {positive} if flagged, {negative} if not.")
    area = measure_title("pauc", floor_of(chance.pauc))
    say(f"{area}: chance gives {chance.pauc:.3f} (permutation p = {chance.p_value:.3f}).")
    say(
        f"Calibration: slope {with_interval(calibration, 'slope')}; "
        f"cases observed over expected {with_interval(calibration, 'observed_over_expected')}."
    )
    header = ["", "Rows", "Cases", "Sensitivity", "Specificity", "Referred", "Observed/expected"]
    for column, groups in groupby(estimate.subgroups, lambda group: group.column):
        cells = ([g.level, g.rows, g.cases, *(with_interval(g, name) for name in g.bounded)] for g in groups)
        show_table(f"By {column}", header, cells)
    if estimate.within:
        _show_versus("With a cut-off for each subgroup", "One cut-off", estimate.within)
        extra = 1000 * (estimate.within.difference.referred or 0)
        say(f"That refers {abs(extra):.0f} {'more' if extra >= 0 else 'fewer'} of 1,000 people.")
    if versus := estimate.versus:
        _show_versus(f"Against the screen in use: {versus.name}", "In use", versus)
        if untold := estimate.rows - versus.rows:
            say(f"It gives no verdict on {count(untold, 'row')}, left out of both sides.")


def _show_versus(title: str, other: str, versus: Versus) -> None:
    sides = versus.form, versus.other, versus.difference
    rows = [[MEASURES[name], *(with_interval(side, name) for side in sides)] for name in Shares.bounded]
    size = f"{versus.rows:,} rows, {versus.cases:,} cases"
    show_table(f"{title} ({size})", ["", "This form", other, "Difference"], rows)


def items_in_brief(items: list[str], earlier: Sequence[Any]) -> str:
    """The items, or how they differ from an earlier form's where that is shorter to say."""
    spellings = [items]
    for other in reversed(earlier):
        added = [f"+{name}" for name in items if name not in other.items]
        spellings.append([other.id, *added, *(f"-{name}" for name in other.items if name not in items)])
    words = min(spellings, key=len)
    more = len(words) - _MOST_NAMES
    return " ".join(words[:_MOST_NAMES]) + f" and {more} more" * (more > 0)


def _show_front(record: ScreeningRecord) -> None:
    priced, estimated = record.front[0].cost is not None, record.estimate is not None
    objective = record.ranking
    header = [
        "Form",
        "Length",
        *["Cost"] * priced,
        "Bits",
        "Search*",
        *["pAUC", "Sens", "Spec"] * estimated,
        "Items",
    ]
    rows: list[list[Any]] = []
    for member in record.front:
        row = [member.id + " <" * (member.id == record.recommended), member.length]
        row += [f"{member.cost:.4g}"] if priced else []
        row += [number(member.redundancy), number(member.search_scores.get(objective), 3)]
        if estimated:
            shown = {"pauc": 3, "sensitivity": 2, "specificity": 2}
            row += [number(getattr(member.held_out, name, None), digits) for name, digits in shown.items()]
        rows.append([*row, items_in_brief(member.items, record.front[: len(rows)])])
    show_table(f"The front: {len(rows)} forms, from {record.evaluations:,} subsets scored", header, rows)
    say(f"* The search's own {objective}. It is optimistic, and is not performance. Bits is redundancy.")
    if estimated:
        area = measure_title("pauc", record.settings.min_sensitivity)
        say(f"{area}, sensitivity and specificity are held out: those of each fold's matching form.")
