"""Forms whose items people chose."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs

from mcbpso_jax.errors import InputError
from mcbpso_jax.evaluation.warnings import warnings_for
from mcbpso_jax.forms.form import Form
from mcbpso_jax.learners.models.own_learner import NEEDS_LEARNER
from mcbpso_jax.structs import plain
from mcbpso_jax.study.estimate import pools_of
from mcbpso_jax.study.final_forms import finish_front
from mcbpso_jax.study.limits import item_mask
from mcbpso_jax.study.own_table import in_order_of, the_studys_own
from mcbpso_jax.study.refits import chosen_by_fold, refit_folds
from mcbpso_jax.study.result import Result
from mcbpso_jax.study.saving.schema import Member
from mcbpso_jax.study.search import padding_for, run_search
from mcbpso_jax.study.settings import LEARNERS, Settings
from mcbpso_jax.survey import Reading, Survey
from mcbpso_jax.survey.costs import CostTable
from mcbpso_jax.survey.loading.load import open_table, read_survey
from mcbpso_jax.survey.notes import tell

OPTIMISTIC = (
    "Its estimate allows for the search's choice of the items that it shares with the front. It is "
    "optimistic only if you picked among several forms by their figures: confirm such a one with `validate`."
)


def reload_survey(result: Result, data: Any, codebooks: Sequence[Any] = ()) -> Survey:
    """The study's table, read as the study read it, under any more codebooks. A `Survey` is only checked."""
    record, described = result.contents, result.contents.data
    # The selector's `pos_label` is not among the saved reading options.
    reading = replace(Reading.from_dict(plain(described.reading)), positive=described.outcome.positive)
    if isinstance(data, Survey):
        survey = replace(data, reading=replace(data.reading, blanks=reading.blanks))
    else:
        reading = replace(reading, codebook=(*reading.codebooks, *codebooks)).pinned()
        table, name = in_order_of(data, reading, described.items), described.outcome.name
        survey = read_survey(*open_table(table, reading, name), name, reading, measured=described.items)
    return the_studys_own(
        survey, record, [leaf for form in result.forms.values() for leaf in form.encoder.items]
    )


def saved_settings(result: Result, survey: Survey, *, additive: bool = False) -> Settings:
    """The study's settings, for fitting further forms. With `additive`, under the default method's model."""
    saved = result.contents.settings
    costs = saved.costs and CostTable.from_dict(plain(saved.costs))
    shared = ("min_sensitivity", "min_specificity", "confidence", "outer_folds", "repeats", "seed")
    settings = Settings(costs=costs, **{name: getattr(saved, name) for name in shared})
    if not additive:
        if result.learner is None and saved.learner not in (None, *LEARNERS):
            raise InputError(NEEDS_LEARNER)
        learner = saved.learner if result.learner is None else result.learner
        settings = replace(
            settings,
            method=saved.method,
            learner=learner,
            paper_cut_off=saved.paper_cut_off,
            smote=saved.smote if isinstance(saved.smote, str) else None,
        )
    return settings.resolve(survey)


def fit_form(result: Result, survey: Survey, items: Sequence[str]) -> tuple[Member, Form]:
    """The form of these items and their gates on a study's own survey, and its entry for the front."""
    settings, only = saved_settings(result, survey), item_mask(survey, items)
    chosen = [name for name, on_form in zip(survey.names, only, strict=True) if on_form]
    pools = pools_of(survey, settings, refit_folds(survey, settings, chosen_by_fold(result, chosen)))
    final = run_search(survey, settings, settings.seed, only=only, pad_to=padding_for(survey, settings))
    [(member, form)] = finish_front(survey, settings, final, pools)
    tell(warnings_for(member.estimate, settings.min_sensitivity, result.contents.data.labels))
    return structs.replace(member, estimate=member.estimate or None), form


def evaluate(result: Result, data: Any, items: Sequence[str]) -> str:
    """Fit a form of the given items on the study's data, add it to `result`, and return its id."""
    if not items:
        raise InputError("Name at least one item.")
    member, form = result.purpose.fit_chosen(result, data, items)
    note = OPTIMISTIC
    if brought := [name for name in member.items if name not in items]:
        note = f"Added, because chosen items depend on them: {', '.join(brought)}. {note}"
    saved = result.contents.settings
    for name, limit, value in (
        ("max_items", saved.max_items, member.length),
        ("budget", saved.budget, member.cost),
    ):
        if limit is not None and (value or 0) > limit:
            note = f"This form is over the study's {name} of {limit:g}. {note}"
    return result.add("E", structs.replace(member, origin="experts", note=note), form)
