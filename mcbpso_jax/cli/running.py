"""Running a study in a folder, for `select`, `shorten` and `demo`."""

from collections.abc import Iterable
from pathlib import Path

import typer

from mcbpso_jax.cli.console import progress_bar, say, show_notes
from mcbpso_jax.cli.printers import printer_of
from mcbpso_jax.errors import InputError
from mcbpso_jax.export.result_folder import replaced_files
from mcbpso_jax.fitness.devices import describe, use_devices
from mcbpso_jax.hardware.traces import keep_traces
from mcbpso_jax.study import checkpoint
from mcbpso_jax.study.purpose import get_purpose
from mcbpso_jax.study.result import load_result
from mcbpso_jax.study.run import prepare, run_study
from mcbpso_jax.study.saving import storage
from mcbpso_jax.study.saving.locks import is_writer, locked
from mcbpso_jax.study.settings import StudySettings
from mcbpso_jax.survey import Survey
from mcbpso_jax.survey.files.drafts import protect_inputs


def protect_from_study(out: Path, inputs: Iterable[object]) -> None:
    """Refuse inputs that a study in this folder would replace."""
    protect_inputs([*replaced_files(out), *checkpoint.own_files(out)], inputs)


def run_and_save(
    survey: Survey,
    settings: StudySettings,
    out: Path,
    *,
    resume: bool,
    overwrite: bool,
    cache: Path | None,
) -> None:
    """Run a study with checkpoints in `out`, save it there, and print it. Traces are kept in `cache`."""
    survey = settings.candidates(survey)
    if resume:
        survey = checkpoint.as_checkpointed(survey, out)
    settings = prepare(survey, settings)
    if resume and not overwrite and not checkpoint.has_checkpoint(out) and (out / storage.RECORD).exists():
        finished = load_result(out).contents
        if finished.data.digest is not None:
            survey = checkpoint.as_before(survey, finished.data.items, finished.data.digest)
        checkpoint.refuse_changes(finished.identity, checkpoint.identity(survey, settings))
        printer_of(finished).result(finished)
        say(f"\nThis run had already finished: {out / storage.REPORT}")
        return
    storage.check_writable(out)
    with use_devices(settings.devices):
        device = describe()
    with locked(out, wait=False), keep_traces(cache):
        resuming = _check_folder(survey, settings, out, resume=resume, overwrite=overwrite)
        if not is_writer():
            run_study(survey, settings, checkpoints=out, resume=resume)
            return
        show_notes(survey.notes, stderr=True)
        size = get_purpose(settings.purpose).size(survey)
        say(f"{'Resuming' if resuming else 'Searching'} {size} on {device}.", stderr=True)
        try:
            with progress_bar() as progress:
                result = run_study(survey, settings, progress=progress, checkpoints=out, resume=resume)
            result.save(out, overwrite=overwrite or resuming)
        except KeyboardInterrupt:
            say("Interrupted. To go on, repeat the command with --resume.", stderr=True)
            raise typer.Exit(130) from None
        checkpoint.remove_checkpoint(out)
    printer_of(result.contents).result(result.contents)
    say(f"\nSaved in {out}. Open {out / storage.REPORT} to choose a form.")


def _check_folder(
    survey: Survey, settings: StudySettings, out: Path, *, resume: bool, overwrite: bool
) -> bool:
    """Refuse to lose anything in the folder unasked. Returns whether there is a run to go on with."""
    unfinished = checkpoint.has_checkpoint(out)
    if unfinished and resume:
        # A run that was allowed to start over an earlier result may also finish over it.
        checkpoint.refuse_changes(checkpoint.saved_identity(out), checkpoint.identity(survey, settings))
    elif unfinished and not overwrite:
        raise InputError(
            f"{out} holds an unfinished run. Go on with --resume, or start again with --overwrite."
        )
    elif not overwrite:
        storage.check_vacant(out)
    return unfinished and resume
