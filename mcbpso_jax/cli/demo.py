"""`mcbpso demo`."""

from pathlib import Path
from typing import Annotated

from mcbpso_jax.cli.options import option
from mcbpso_jax.cli.select import Overwrite


def command(
    out: Annotated[
        Path, option("The folder for the result. Default: runs/demo.", None, metavar="DIR")
    ] = Path("runs/demo"),
    overwrite: Overwrite = False,
) -> None:
    """Screen US adults for high HbA1c from questionnaire items (NHANES 2017-18)."""
    from mcbpso_jax.cli import runtime, saving
    from mcbpso_jax.cli.console import say
    from mcbpso_jax.cli.outputs import Output
    from mcbpso_jax.cli.running import run_and_save
    from mcbpso_jax.demo import AUDIENCE, CREDIT, TARGET, WHERE, load_demo
    from mcbpso_jax.study.saving.locks import locked
    from mcbpso_jax.study.settings import Settings
    from mcbpso_jax.survey import Reading, csv_bytes, load_survey

    cache = runtime.start()
    say(f"{CREDIT}\n{AUDIENCE}", stderr=True)
    table, codebook = load_demo()
    survey = load_survey(
        table, TARGET, Reading(codebook=codebook, where=WHERE, subgroups=("Gender", "AgeInYearsAtScreening"))
    )
    # The demo always gives the same result, so a second run finishes or shows the first.
    run_and_save(survey, Settings(), out, resume=not overwrite, overwrite=overwrite, cache=cache)
    for path, frame in ((out / "adults.csv", table), (out / "codebook.csv", codebook)):
        if overwrite or not path.exists():
            with locked(out):
                saving.write_output(Output(path, "demo", overwrite), csv_bytes(frame))
    say(f"To try the other commands, the data are in {out / 'adults.csv'} and {out / 'codebook.csv'}.")
