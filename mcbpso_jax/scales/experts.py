"""A short form that people chose, such as a published one, beside the search's form of its length."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict, replace

from mcbpso_jax.errors import InputError
from mcbpso_jax.methods.front import Subset, best_within, matching_form, rechosen
from mcbpso_jax.scales.form import ScaleForm
from mcbpso_jax.scales.loading import load_scale
from mcbpso_jax.scales.record import examiner_of, fitted_front, make_member
from mcbpso_jax.scales.schema import ScaleMember, ScaleRecord
from mcbpso_jax.scales.scorers import FIT
from mcbpso_jax.scales.settings import ScaleSettings
from mcbpso_jax.scales.survey import ScaleSurvey
from mcbpso_jax.structs import plain
from mcbpso_jax.study.limits import item_mask
from mcbpso_jax.study.own_table import in_order_of, the_studys_own
from mcbpso_jax.study.refits import fixed_searches
from mcbpso_jax.study.search import run_search
from mcbpso_jax.survey import Item, Reading
from mcbpso_jax.survey.costs import CostTable

_KEPT = ("reproduce", "scoring", "min_correlation", "cut_off", "outer_folds", "repeats", "seed")


def reload_scale(record: ScaleRecord, data: Any, codebooks: Sequence[Any] = ()) -> ScaleSurvey:
    """The study's table, read as the study read it, under any further codebooks. A survey is only checked."""
    described, survey = record.data, data
    if not isinstance(data, ScaleSurvey):
        reading = Reading.from_dict(plain(described.reading))
        reading = dataclasses.replace(reading, codebook=(*reading.codebooks, *codebooks))
        table = in_order_of(data, reading, [column["name"] for column in described.columns])
        survey = load_scale(
            table, reading, target=described.target, scales=described.chosen_scales, outside=described.outside
        )
    survey = the_studys_own(survey, record, map(Item.from_dict, described.columns))
    if codebooks and list(survey.scale.keys) != described.keys:
        raise InputError(
            "The codebook changes how the scale is scored. Here it may only add wording and labels."
        )
    return survey


def _rechosen(
    items: list[str], own: Sequence[Subset], other: list[Subset], scales: dict[str, str]
) -> list[str]:
    return rechosen(items, own, other, lambda index: matching_form(own[index], own, other, FIT), scales.get)


def fit_chosen(record: ScaleRecord, data: Any, items: Sequence[str]) -> tuple[ScaleMember, ScaleForm]:
    """The form of these items and their gates, and its entry for the front."""
    survey, saved = reload_scale(record, data), asdict(record.settings)
    costs = saved["costs"] and CostTable.from_dict(plain(saved["costs"]))
    settings = ScaleSettings(
        costs=costs, per_scale=0, max_items=len(survey.items), **{name: saved[name] for name in _KEPT}
    ).resolve(survey)
    [subset], [form] = fitted_front(
        run_search(survey, settings, settings.seed, only=item_mask(survey, items)), settings
    )
    if not form.keys:
        raise InputError(f"None of {', '.join(items)} counts towards the scale.")
    member = make_member(survey, subset, form, "", None)
    if not record.folds:
        return member, form

    searched = [other for other in record.front if other.origin == "search"]
    rival = searched[best_within(searched, FIT, length=subset.length)]
    theirs = [fold.front[matching_form(rival, searched, fold.front, FIT)].items for fold in record.folds]
    mine = [_rechosen(subset.items, searched, fold.front, survey.scales) for fold in record.folds]
    parts, own, others = [], [], []
    for (found, split), rival_items in zip(fixed_searches(survey, settings, mine), theirs, strict=True):
        parts.append(split.rows)
        own.append(found.evaluator.fit(found.masks[0]))
        others.append(found.evaluator.fit(item_mask(survey, rival_items)))
    examiner = examiner_of(survey, settings, parts)
    return replace(
        member, held_out=examiner.evidence(own), paired=examiner.paired(own, others, rival.id)
    ), form
