"""`mcbpso report`."""

from mcbpso_jax.cli import options as opt


def command(directory: opt.Saved) -> None:
    """Draw a saved result's report.html again."""
    from mcbpso_jax.cli import saving
    from mcbpso_jax.cli.console import say
    from mcbpso_jax.cli.outputs import Output
    from mcbpso_jax.export.result_folder import render_page
    from mcbpso_jax.study.saving.storage import REPORT

    with saving.holding(directory) as result:
        saving.write_output(
            Output(directory / REPORT, "report", overwrite=True), render_page(result, directory)
        )
    say(f"Wrote {directory / REPORT}.")
