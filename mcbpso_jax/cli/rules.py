"""`mcbpso rules`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mcbpso_jax.cli import runtime
from mcbpso_jax.cli.arguments import IdColumn, Overwrite, Saved, flag
from mcbpso_jax.cli.console import say, show_notes
from mcbpso_jax.errors import InputError

if TYPE_CHECKING:
    from mcbpso_jax.forms.trees.knowledge import Knowledge
    from mcbpso_jax.outcomes.screening.record import ScreeningRecord


def rules(
    directory: Saved,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="People to apply the trees to.")
    ] = None,
    out: Annotated[Path | None, flag("Write the trees' vote on each row of DATA.", metavar="FILE")] = None,
    target: Annotated[str | None, flag("Judge the rules on DATA's outcomes.", metavar="COLUMN")] = None,
    fold: Annotated[int | None, flag("Show the rules of this outer fold, from 1.", metavar="N")] = None,
    min_support: Annotated[float, flag("Show only rules with this support.", metavar="SHARE")] = 0.0,
    min_confidence: Annotated[float, flag("Show only rules with this confidence.", metavar="SHARE")] = 0.0,
    id_column: IdColumn = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Print a result's if-then rules, or apply its three trees to new people."""
    from mcbpso_jax.cli.outputs import Output, check_output, write_output

    if (data is None) != (out is None and target is None):
        raise InputError("DATA goes with --out (to write the trees' votes) or --target (to judge the rules).")
    if out is not None and fold is not None:
        raise InputError("--out writes the final trees' votes, so it does not go with --fold.")
    if not (0 <= min_support <= 1 and 0 <= min_confidence <= 1):
        raise InputError("--min-support and --min-confidence are shares between 0 and 1, such as 0.9.")
    runtime.start()
    from mcbpso_jax.outcomes.screening.outcome import screening_only
    from mcbpso_jax.study.result import load_result
    from mcbpso_jax.study.rules import load_knowledge, predict_votes
    from mcbpso_jax.survey import read_table
    from mcbpso_jax.survey.files.output import table_writer

    check_output(out, directory, data)
    result = load_result(directory)
    screening_only(result, "rules")
    grown = result.contents.knowledge
    knowledge = load_knowledge(result, fold)
    judged = {"outer fold": grown.folds[fold - 1].held_out} if grown and fold else {}
    if data is not None:
        table = read_table(data, version=knowledge.encoder.version, **options)
        if target is not None:
            judged["new rows"] = knowledge.judge_table(table, target)
        if out is not None:
            votes = predict_votes(knowledge, result.form(), table, id_column)
            write_output(Output(out, "rules", overwrite), table_writer(out)(votes.table))
            show_notes(votes.notes, stderr=True)
            say(f"The trees flag {votes.table['vote'].sum():,} of {len(votes.table):,} rows. Wrote {out}.")
    if out is None or target is not None:
        _show_rules(knowledge, judged, min_support, min_confidence)
        _show_summary(result.contents, judged)


def _show_rules(
    knowledge: "Knowledge", judged: Mapping[str, Any], min_support: float, min_confidence: float
) -> None:

    say(f"Rules from three trees on {', '.join(knowledge.encoder.names)}", "bold")
    shown = 0
    for index, rule in enumerate(knowledge.rules):
        support, confidence = rule.training["support"] or 0, rule.training["confidence"] or 0
        if support < min_support or confidence < min_confidence:
            continue
        shown += 1
        say(f"\n{rule.id}", "bold")
        for position, clause in enumerate(rule.clauses):
            say(f"  {'AND ' if position else 'IF  '} {clause}")
        say(f"  THEN {rule.conclusion}")
        tallies = {"training": rule.training, "held out": rule.held_out}
        for name, tally in (tallies | {name: j["rules"][index] for name, j in judged.items()}).items():
            if tally["rows"]:
                say(f"  {name + ':':<11} {_figures(tally)}")
    if not shown:
        say("\nNo rule has enough support and confidence.")


def _figures(tally: Mapping[str, Any]) -> str:
    support = f"support {tally['support']:.1%} ({tally['applies']:,} of {tally['rows']:,} rows)"
    if not tally["applies"]:
        return support
    return f"{support}, confidence {tally['confidence']:.1%} ({tally['right']:,} of {tally['applies']:,})"


def _show_summary(record: "ScreeningRecord", judged: Mapping[str, Any]) -> None:

    say("\nSupport: the share of rows that a rule applies to. Confidence: the share of those it gets right.")
    say("The held-out rows were kept from the trees, but took part in choosing the items.")
    if record.data.weighted:
        say("Shares are weighted, except on new rows. Counts are not.")
    if record.data.where:
        say(f"The rules are for rows where {record.data.where}.")
    for name, figures in judged.items():
        say(f"Error of the trees' vote on the {name}: {figures['error']:.1%}.")
    if pooled := record.knowledge and record.knowledge.pooled_figures():
        error, confidence = pooled
        rules = "" if confidence is None else f", and the rules' confidence was {confidence:.1%}"
        say(f"In outer folds, which repeat everything, the vote's error was {error:.1%}{rules}.")
