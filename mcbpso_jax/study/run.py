"""A whole study: outer folds that repeat everything, then the final search on all rows."""

from collections.abc import Iterator
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np

from mcbpso_jax.fitness.devices import use_devices
from mcbpso_jax.fitness.folds import assign_folds
from mcbpso_jax.fitness.guide.threads import one_thread
from mcbpso_jax.study.checkpoint import Checkpoint, as_checkpointed
from mcbpso_jax.study.limits import check_limits
from mcbpso_jax.study.purpose import get_purpose
from mcbpso_jax.study.result import Result
from mcbpso_jax.study.schedule import in_batches, made_ahead, prepared_together
from mcbpso_jax.study.search import Prepared, padding_for, prepare_searches, run_searches
from mcbpso_jax.study.searched import Split
from mcbpso_jax.study.settings import Settings, StudySettings
from mcbpso_jax.study.watch import Progress, Watch
from mcbpso_jax.survey import Survey
from mcbpso_jax.survey.notes import tell
from mcbpso_jax.swarm.jobs import FIRST_ROUNDS


def prepare[S: StudySettings](survey: Survey, settings: S) -> S:
    """The settings resolved, once it is certain that they can be run on this survey."""
    settings = settings.resolve(survey)
    get_purpose(settings.purpose).check(survey, settings)
    check_limits(survey, settings)
    settings.effort.check_room(len(survey.items), min(settings.effort.n_iterations, FIRST_ROUNDS))
    return settings


def outer_splits(survey: Survey, settings: StudySettings) -> Iterator[Split]:
    """Each outer fold of each repeat in turn. With none, the folds in which the cut-offs are set."""
    if not (folds := get_purpose(settings.purpose).fold_count(survey, settings)):
        return
    for repeat_seed in settings.repeat_seeds:
        fold_of = assign_folds(survey.y, survey.groups, folds, repeat_seed)
        seeds = np.random.SeedSequence(repeat_seed).generate_state(folds) // 2
        for fold, seed in enumerate(seeds.tolist()):
            rows = np.flatnonzero(fold_of == fold)
            yield Split(survey.take(np.flatnonzero(fold_of != fold)), survey.take(rows), rows, seed)


def run_study(
    survey: Survey,
    settings: StudySettings | None = None,
    *,
    progress: Progress | None = None,
    checkpoints: str | Path | None = None,
    resume: bool = False,
) -> Result:
    """Find a front of forms, and estimate how they will do on new people.

    Args:
        settings: they say what kind of study it is. Default: screening, by the default method.
        checkpoints: a folder in which to keep the searches' state as they run.
        resume: go on from the state in that folder. The result is that of an unbroken run.

    What the command line would warn of, in the table or in the result, is raised as a `DataWarning`.
    """
    settings = settings or Settings()
    survey = settings.candidates(survey)
    if checkpoints and resume:
        survey = as_checkpointed(survey, Path(checkpoints))
    settings, purpose = prepare(survey, settings), get_purpose(settings.purpose)
    n_folds = purpose.fold_count(survey, settings) * settings.repeats
    tell(survey.notes)
    # The devices and the host's own threads use the cores. BLAS's would only take turns with them.
    with use_devices(settings.devices), one_thread():
        checkpoint = Checkpoint(Path(checkpoints), survey, settings, resume=resume) if checkpoints else None
        watch, pad_to = (
            Watch(n_folds, progress, checkpoint, bool(settings.outer_folds)),
            padding_for(survey, settings),
        )

        def make_ready(group: tuple[Split, ...]) -> list[tuple[Prepared, Split]]:
            searches = prepare_searches([(split.training, split.seed) for split in group], settings, pad_to)
            return list(zip(searches, group, strict=True))

        splits = chain(
            outer_splits(survey, settings), [Split(survey, survey, np.empty(0, int), settings.seed)]
        )
        folds: list[Any] = []
        together = prepared_together(pad_to.X.nbytes)
        makers = (partial(make_ready, group) for group in batched(splits, together))
        with made_ahead(makers, together * pad_to.X.nbytes) as ready:
            for batch in in_batches(chain.from_iterable(ready)):
                searches = watch.follow([search for search, _ in batch])
                for searched, (_, split) in zip(run_searches(searches, settings), batch, strict=True):
                    if len(folds) == n_folds:
                        final = searched
                        break
                    folds.append(purpose.try_fold(searched, split, len(folds), settings))
                # A fold's matrices would otherwise stay in memory beside the next ones.
                del batch, searches, searched

        own_learner = None if isinstance(settings.learner, str) else settings.learner
        result = Result(*purpose.finish(survey, settings, final, folds), own_learner)
    tell(result.contents.warnings)
    return result
