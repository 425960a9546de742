"""The purpose of a screening study: forms that find the cases of a two-valued outcome."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcbpso_jax.evaluation.warnings import warnings_for
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.forms.form import Form
from mcbpso_jax.forms.trees.knowledge import FoldKnowledge, Knowledge, StudyKnowledge, build_knowledge
from mcbpso_jax.structs import typed
from mcbpso_jax.study import experts
from mcbpso_jax.study.checks import check_folds, check_held_out_options, cut_off_folds
from mcbpso_jax.study.estimate import Estimates, pools_of
from mcbpso_jax.study.final_forms import finish_front, form_notes
from mcbpso_jax.study.outer_folds import Fold, try_fold
from mcbpso_jax.study.purpose import Purpose
from mcbpso_jax.study.record import study_fields, table_fields
from mcbpso_jax.study.result import SHOWN_MEASURES, Result
from mcbpso_jax.study.saving.consistency import screening_faults
from mcbpso_jax.study.saving.schema import (
    DataSummary,
    FoldFront,
    ItemScore,
    ItemStability,
    Member,
    Record,
    SavedSettings,
    StandIn,
)
from mcbpso_jax.study.searched import Searched, Split
from mcbpso_jax.study.settings import Settings
from mcbpso_jax.study.validate import Validation, validate_screen
from mcbpso_jax.survey import Encoder, Reading, Survey


class Tried(NamedTuple):
    """An outer fold's forms, and its trees and rules if it grew any."""

    fold: Fold
    knowledge: FoldKnowledge | None


class Screening(Purpose[Survey, Settings, Tried]):
    """Forms with a model, a cut-off and a risk scale."""

    record, member, form = Record, Member, Form
    shown_measures = SHOWN_MEASURES

    def check(self, survey: Survey, settings: Settings) -> None:
        check_folds(survey, settings)
        check_held_out_options(survey, settings)

    def fold_count(self, survey: Survey, settings: Settings) -> int:
        """A cut-off must come from people whom the form never saw, so folds are run even with no estimate."""
        return settings.outer_folds or cut_off_folds(survey, settings.seed)

    def size(self, survey: Survey) -> str:
        return f"{len(survey.y):,} rows, {survey.y.sum():,} cases and {len(survey.items):,} items"

    def problem(self, survey: Survey, encoder: Encoder, settings: Settings) -> Problem:
        X = encoder.matrix(survey)
        return Problem(
            X=X,
            imputed=None if (imputed := encoder.imputed(survey, X)) is X else imputed,
            column_item=np.asarray(encoder.column_item),
            n_items=len(survey.items),
            y=survey.y,
            weights=None if survey.weights is None else survey.weights / survey.weights.mean(),
            groups=survey.groups,
            min_sensitivity=settings.min_sensitivity,
            min_specificity=settings.min_specificity,
            ramps=encoder.ramps,
        )

    def try_fold(self, searched: Searched, split: Split, number: int, settings: Settings) -> Tried:
        fold = try_fold(searched, split.held_out, split.rows, settings)
        # Rules count each person once, so the first repeat alone judges them.
        if not settings.rules or number >= settings.outer_folds:
            return Tried(fold, None)
        known = _knowledge(searched, split.training, split.seed)
        return Tried(fold, FoldKnowledge(known, known.judge(split.held_out)))

    def finish(
        self, survey: Survey, settings: Settings, final: Searched, folds: Sequence[Tried]
    ) -> tuple[Record, dict[str, Form]]:
        pools = pools_of(survey, settings, [tried.fold for tried in folds])
        estimates = pools if isinstance(pools, Estimates) else None
        knowledge = None
        if settings.rules:
            judged = [tried.knowledge for tried in folds if tried.knowledge is not None]
            knowledge = StudyKnowledge(_knowledge(final, survey, settings.seed), judged)
        finished = finish_front(survey, settings, final, pools)
        members, forms = [member for member, _ in finished], {member.id: form for member, form in finished}
        recommended = members[final.recommended]
        estimate = recommended.estimate or None
        data = DataSummary(**table_fields(survey), positives=int(survey.y.sum()), outcome=survey.outcome)
        record = Record(
            **study_fields(survey, settings, final),
            settings=typed(settings.to_dict(), SavedSettings),
            data=data,
            warnings=warnings_for(estimate, settings.min_sensitivity, data.labels)
            + form_notes(forms[recommended.id], settings, forms.values()),
            front=members,
            recommended=recommended.id,
            recommendation_rule=settings.procedure.rule(settings),
            estimate=estimate,
            comparisons=estimates.comparisons(members) if estimates else None,
            stability=_stability(survey, settings, final, estimates) if estimates else None,
            folds=estimates.fold_tables() if estimates else [],
            cut_off_folds=[] if estimates else [FoldFront(t.fold.recommended, t.fold.members) for t in folds],
            item_scores=_item_scores(survey, settings, final),
            knowledge=knowledge,
        )
        return record, forms

    def faults(self, record: Record, forms: Mapping[str, Form]) -> Iterator[str]:
        return screening_faults(record, forms)

    def fit_chosen(self, result: Result, data: Any, items: Sequence[str]) -> tuple[Member, Form]:
        return experts.fit_form(result, experts.reload_survey(result, data), items)

    def validate(
        self,
        result: Result,
        data: Any,
        target: str | None,
        reading: Reading,
        form: str | None,
        recalibrate: bool,
    ) -> Validation:
        return validate_screen(result, data, target, reading, form, recalibrate)

    def in_brief(self, predictions: pd.DataFrame) -> str:
        return f"flags {predictions['flagged'].sum():,} of {len(predictions):,} rows"


SCREENING = Screening()


def _knowledge(searched: Searched, rows: Survey, seed: int) -> Knowledge:
    return build_knowledge(rows, searched.encoder, searched.masks[searched.recommended], seed)


def _stability(
    survey: Survey, settings: Settings, final: Searched, estimates: Estimates
) -> list[ItemStability]:
    """The recommended form's items, then those that only folds chose, the most often chosen first."""
    names, times = survey.names, estimates.times_chosen()
    found = settings.procedure.stand_ins(final.evaluator, final.task, final.masks[final.recommended])
    stand_ins = {
        names[item]: [StandIn(names[other], kept) for other, kept in others] for item, others in found.items()
    }
    order = sorted({*stand_ins, *times}, key=lambda name: (name not in stand_ins, -times[name], name))
    return [ItemStability(name, name in stand_ins, times[name], stand_ins.get(name, [])) for name in order]


def _item_scores(survey: Survey, settings: Settings, final: Searched) -> list[ItemScore] | None:
    found = settings.procedure.item_scores(final.task)
    return None if found is None else [ItemScore(*row) for row in zip(survey.names, *found, strict=True)]
