"""A scorecard that has been exported, as it is printed."""

from pathlib import Path

from mcbpso_jax.cli.console import say, show_table
from mcbpso_jax.cli.summary import with_interval
from mcbpso_jax.forms.scorecard import cut_off_total, group_cut_offs
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.outcomes.screening.record import ScreeningMember, ScreeningRecord
from mcbpso_jax.report.wording import measure_title, stopping_change


def show_card(result: Findings, name: str, directory: Path) -> None:
    member, card = result.entry(name), result.form(name)
    unless = (
        ", unless it stops early" if card.stopping else ", except in the subgroups below" * bool(card.within)
    )
    say(f"\nScorecard {name}: refer at a total of {cut_off_total(card)} or more{unless}.", "bold")
    say(member.note or "")
    if card.within:
        show_table(
            f"By {card.within.bands.column}",
            ["Subgroup", "Refer at"],
            map(list, group_cut_offs(card).items()),
        )
    if card.stopping:
        rows = [
            [
                step.item,
                f"{step.clear.bound} or less" if step.clear else "",
                f"{step.refer.bound} or more" if step.refer else "",
            ]
            for step in card.stopping.steps
        ]
        show_table("The order, and the totals so far that stop it", ["Item", "Do not refer", "Refer"], rows)
    _show_rounding(result.contents, member)
    _show_stopping(result.contents, member)
    say(f"\nThe scorecard is now a form of {directory}. Use it with --form {name}.")


def _show_rounding(record: ScreeningRecord, member: ScreeningMember) -> None:

    if not member.held_out or not member.rounding:
        return
    columns = member.rounding.before, member.held_out
    rows = [
        [
            measure_title(name, record.settings.min_sensitivity),
            *(with_interval(side, name) for side in columns),
        ]
        for name in ("pauc", "auc", "sensitivity", "specificity", "referred")
    ]
    show_table("On held-out rows (95% intervals)", ["", "Before rounding", "Scorecard"], rows)
    say(f"Rounding and banding change that partial AUC by {with_interval(member.rounding.change, 'pauc')}.")


def _show_stopping(record: ScreeningRecord, member: ScreeningMember) -> None:

    early, fixed = member.stopping, record.comparisons
    if not early or not member.held_out or not fixed:
        return
    efforts = {"Questions": early.questions} | ({"Cost": early.cost} if early.cost else {})
    rows = [
        [title, *(f"{s.mean:.1f} ({s.sd:.1f}; {s.high:.4g})" for s in (own.everyone, own.cases, own.others))]
        for title, own in efforts.items()
    ]
    show_table("On held-out rows: mean (SD; 90th percentile)", ["", "Everyone", "Cases", "Others"], rows)
    forms = [
        ("Stopping early", [f"{own.everyone.mean:.1f}" for own in efforts.values()], member.held_out),
        ("The whole card", [f"{own.whole:.1f}" for own in efforts.values()], early.whole),
        *(("Fixed form", [str(one.length), ""][: len(efforts)], one) for one in fixed.by_length),
        *(("Fixed form", ["", f"{one.cost:.4g}"], one) for one in fixed.by_cost),
    ]
    shares = ("sensitivity", "specificity", "referred")
    rows = [[title, *size, *(with_interval(own, name) for name in shares)] for title, size, own in forms]
    show_table("Beside fixed forms (95% intervals)", ["", *efforts, *map(str.capitalize, shares)], rows)
    say(f"Stopping early gives {early.same_verdict:.0%} of people the whole card's verdict.")
    say(stopping_change(member.held_out, early.whole))
    say("Each fold chose its own questions, so its whole card may be longer or shorter than this one.")
