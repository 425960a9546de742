"""Making forms of a final search's subsets: a model, a cut-off and a risk scale for each."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import asdict, replace

from mcbpso_jax.forms import cutoff
from mcbpso_jax.forms.calibration import fit_calibration
from mcbpso_jax.forms.form import Form, unanswered_limit
from mcbpso_jax.study.estimate import Estimates
from mcbpso_jax.study.item_losses import item_losses
from mcbpso_jax.study.outer_folds import describe_front, own_threshold
from mcbpso_jax.study.pooled import Pooled, Pools
from mcbpso_jax.study.saving.schema import Member
from mcbpso_jax.study.search import Searched
from mcbpso_jax.study.settings import Settings
from mcbpso_jax.survey import Note, Survey


def finish_front(
    survey: Survey, settings: Settings, searched: Searched, pools: Pools | None
) -> list[tuple[Member, Form]]:
    """Each member of the front as it is reported, with its form."""
    finished, members = [], describe_front(searched, survey.names, settings)
    for index, member in enumerate(members):
        mask, pooled = searched.masks[index], None
        if pools is not None:
            pooled = pools.recommended if index == searched.recommended else pools.matching(member, members)
        form, scores = _make_form(survey, settings, searched, mask, pooled)
        own = settings.own_cut_off
        entry = Member(
            **asdict(member),
            id=f"F{index + 1}",
            origin="search",
            model=form.model.kind,
            threshold=form.threshold,
            group_thresholds=form.within.thresholds if form.within else None,
            cut_off=own.kind if own else "cross-fitted",
            held_out=None,
        )
        if isinstance(pools, Estimates) and pooled is not None:
            entry = replace(
                entry,
                held_out=pools.summary(pooled),
                estimate=pools.assessment(pooled),
                operating_points=pools.operating_points(pooled, scores, form.within),
                losses=item_losses(pooled, pools.sample, member.items),
            )
        finished.append((entry, form))
    return finished


def form_notes(form: Form, settings: Settings, others: Iterable[Form] = ()) -> list[Note]:
    """Warnings about a form's cut-off, and about what its model or those saved with it hold."""
    notes = []
    if not settings.outer_folds:
        text = "No outer folds were run, so there is no estimate of how the form will do on new people."
        notes.append(Note("no_estimate", text, warning=True))
    if form.threshold == cutoff.FLAG_EVERYONE:
        sure = "" if settings.confidence is None else f" with confidence {settings.confidence:g}"
        text = (
            f"There are too few cases to keep a sensitivity of {settings.min_sensitivity:g}{sure}, "
            "so the cut-off flags everyone."
        )
        notes.append(Note("flags_everyone", text, warning=True))
    thresholds = form.within.thresholds if form.within else {}
    if few := [name for name, threshold in thresholds.items() if threshold == cutoff.FLAG_EVERYONE]:
        text = (
            f"These subgroups have too few cases to set a cut-off, so everyone in them is flagged: "
            f"{'; '.join(few)}. Choose wider subgroups for --floor-within."
        )
        notes.append(Note("flags_subgroup", text, warning=True))
    if any(saved.model.holds_rows for saved in (form, *others)):
        text = "The saved models contain respondents' answers. Share the result only as you would the data."
        notes.append(Note("holds_rows", text, warning=True))
    return notes


def _make_form(
    survey: Survey, settings: Settings, searched: Searched, mask: np.ndarray, pooled: Pooled | None
) -> tuple[Form, np.ndarray]:
    """The form, and its scores of the survey's rows."""
    problem = searched.problem
    y, weights = problem.y, problem.weights
    model = searched.evaluator.fit(mask)
    scores = np.asarray(model.score(problem.X[:, problem.columns(mask)]), float)
    if pooled is not None:
        threshold, calibration, within = pooled.final(scores, model.scale)
    else:
        # Too few to hold any out are also too few to keep a sensitivity.
        threshold, within = cutoff.FLAG_EVERYONE, None
        calibration = fit_calibration(model.scale.logits(scores), y, weights)
    if (own := own_threshold(searched, mask, settings)) is not None:
        threshold = own
    encoder = searched.encoder.select(mask)
    form = Form(
        encoder=encoder,
        model=model,
        threshold=threshold,
        calibration=calibration,
        max_unanswered=unanswered_limit(encoder.unanswered(survey), int(mask.sum())),
        outcome=survey.outcome,
        where=survey.where,
        within=within,
    )
    return form, scores
