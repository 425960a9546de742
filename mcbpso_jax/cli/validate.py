"""`mcbpso validate`."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from mcbpso_jax.cli import options as opt
from mcbpso_jax.cli.options import option


def command(
    context: typer.Context,
    directory: opt.Saved,
    data: opt.Data,
    target: opt.Target = None,
    form: opt.FormId = None,
    recalibrate: Annotated[
        bool,
        option("Also save a new form with its risks and cut-off set on these rows.", None, "--recalibrate"),
    ] = False,
    out: Annotated[
        Path | None, option("Also write the figures to this JSON file.", None, metavar="FILE")
    ] = None,
    positive: opt.Positive = None,
    codebook: opt.CodebookOption = None,
    missing: opt.Missing = None,
    where: opt.Where = None,
    encoding: opt.Encoding = None,
    sheet: opt.Sheet = None,
    weights: opt.Weights = None,
    groups: opt.Groups = None,
    strata: opt.Strata = None,
    subgroups: opt.Subgroups = None,
    versus: opt.Versus = None,
    overwrite: opt.Overwrite = False,
) -> None:
    """Measure a saved form on new labelled rows."""
    from mcbpso_jax.cli import runtime, saving
    from mcbpso_jax.cli.console import say, show_notes
    from mcbpso_jax.cli.outputs import Output
    from mcbpso_jax.cli.printers import printer_of
    from mcbpso_jax.study.result import load_result
    from mcbpso_jax.study.validate import validate

    runtime.start()
    inputs, reading = (data, *(codebook or ())), opt.reading_of(context)
    saving.check_output(out, directory, *inputs)
    output = out and Output(out, "validate", overwrite)
    with saving.holding(directory, *inputs) if recalibrate else nullcontext(load_result(directory)) as result:
        validation = validate(result, data, target, reading, form=form, recalibrate=recalibrate)
        figures = json.dumps(validation.to_dict(), indent=1).encode()
        if output:
            output.check(figures)
        if recalibrate:
            result.save(directory, overwrite=True)
    show_notes(validation.notes, stderr=True)
    show_notes(validation.warnings)
    printer_of(result.contents).validation(validation)
    if recalibrate:
        say(f"\n{result.entry(validation.recalibrated).note}")
        say(f"It is saved beside the old one. Use it with --form {validation.recalibrated}.")
    if output:
        saving.write_output(output, figures)
