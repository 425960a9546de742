"""`mcbpso export`."""

from pathlib import Path
from typing import Annotated

from mcbpso_jax.cli import options as opt
from mcbpso_jax.cli.options import option


def command(
    directory: opt.Saved,
    data: opt.Data,
    form: opt.FormId = None,
    out: Annotated[
        Path | None, option("Where to write. Default: DIR/export.", None, metavar="FOLDER")
    ] = None,
    codebook: Annotated[
        list[Path] | None, option("A codebook that adds wording and answers' labels.", None, metavar="FILE")
    ] = None,
    formats: Annotated[
        list[str] | None,
        option(
            "Any of scorecard, redcap, web and xlsform. Default: the first two.",
            None,
            "--format",
            metavar="A,B",
        ),
    ] = None,
    stop_early: Annotated[
        bool, option("Stop asking once the verdict is clear.", None, "--stop-early")
    ] = False,
    overwrite: opt.Overwrite = False,
) -> None:
    """Write a form in whole points: for paper, REDCap, a phone's browser, or ODK and KoboToolbox."""
    from mcbpso_jax.cli import runtime, saving
    from mcbpso_jax.cli.console import say, show_notes
    from mcbpso_jax.cli.printers import printer_of
    from mcbpso_jax.export import export_form
    from mcbpso_jax.export.formats import DEFAULT_FORMATS
    from mcbpso_jax.export.result_folder import EXPORTS
    from mcbpso_jax.report.wording import series

    runtime.start()
    with saving.holding(directory, data, *(codebook or ())) as result:
        exported = export_form(
            result,
            data,
            out or directory / EXPORTS,
            form=form,
            codebook=codebook or None,
            formats=opt.split(",".join(formats or DEFAULT_FORMATS)),
            stop_early=stop_early,
            overwrite=overwrite,
        )
        result.save(directory, overwrite=True)
    show_notes(exported.notes)
    printer_of(result.contents).exported(result, exported.form, directory)
    say(f"Wrote {series(map(str, exported.files.values()))}.")
