"""`mcbpso predict`."""

from pathlib import Path
from typing import Annotated

from mcbpso_jax.cli import options as opt
from mcbpso_jax.cli.options import option


def command(
    directory: opt.Saved,
    data: opt.Data,
    out: Annotated[
        Path, option("The .csv or .xlsx file to write, a row for each of DATA's.", None, metavar="FILE")
    ],
    form: opt.FormId = None,
    id_column: opt.IdColumn = None,
    encoding: opt.Encoding = None,
    sheet: opt.Sheet = None,
    overwrite: opt.Overwrite = False,
) -> None:
    """Score people with a saved form."""
    from mcbpso_jax.cli import runtime, saving
    from mcbpso_jax.cli.console import say, show_notes
    from mcbpso_jax.cli.outputs import Output
    from mcbpso_jax.study.result import load_result
    from mcbpso_jax.survey.files.output import table_writer

    runtime.start()
    saving.check_output(out, directory, data)
    as_bytes = table_writer(out)
    result = load_result(directory)
    predictions = result.form(form).predict(data, id_column=id_column, encoding=encoding, sheet=sheet)
    saving.write_output(Output(out, "predict", overwrite), as_bytes(predictions.table))
    show_notes(predictions.notes, stderr=True)
    say(f"Form {result.entry(form).id} {result.purpose.in_brief(predictions.table)}. Wrote {out}.")
