"""The parts of a record that are the same whatever the study's purpose."""

import platform
from importlib.metadata import version
from typing import Any

from mcbpso_jax import __version__
from mcbpso_jax.fitness import devices
from mcbpso_jax.structs import typed
from mcbpso_jax.study.checkpoint import identity
from mcbpso_jax.study.saving.schema import FlowStep, Iteration, SavedReading
from mcbpso_jax.study.saving.versions import FORMAT_VERSION
from mcbpso_jax.study.searched import Searched
from mcbpso_jax.study.settings import StudySettings
from mcbpso_jax.survey import Survey
from mcbpso_jax.survey.digest import digest_of

_LIBRARIES = ("jax", "optax", "numpy", "scipy", "pandas", "scikit-learn")


def study_fields(survey: Survey, settings: StudySettings, final: Searched) -> dict[str, Any]:
    """The fields of a record that say how the study was run."""
    return dict(
        format_version=FORMAT_VERSION,
        versions={"mcbpso-jax": __version__, "python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        device=devices.describe(),
        identity=identity(survey, settings),
        evaluations=final.evaluations,
        history=[Iteration(**step) for step in final.history],
    )


def table_fields(survey: Survey) -> dict[str, Any]:
    """Those of a `TableSummary`."""
    return dict(
        rows=len(survey.y),
        items=list(survey.names),
        labels={item.name: item.label for item in survey.items if item.label != item.name},
        where=survey.where,
        weighted=survey.weights is not None,
        groups=None if survey.groups is None else len(set(survey.groups.tolist())),
        strata=None if survey.strata is None else len(set(survey.strata.tolist())),
        reading=typed(survey.reading.to_dict(), SavedReading),
        set_aside=dict(survey.set_aside),
        flow=[FlowStep(*step) for step in survey.flow],
        notes=list(survey.notes),
        digest=digest_of(survey),
    )
