"""A scale study's methods paragraph."""

from mcbpso_jax.evaluation.sampling import LEVEL
from mcbpso_jax.fitness.totals import SCORINGS
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.outcomes.scale.record import ScaleRecord
from mcbpso_jax.outcomes.scale.words import FULL_BLANKS
from mcbpso_jax.report.wording import series
from mcbpso_jax.survey.notes import count, listing

_BURDENS = {"items": "length"}


def paragraph(result: Findings) -> str:
    record: ScaleRecord = result.contents
    software = (
        f"The study used mcbpso-jax {record.versions['mcbpso-jax']}, with the seed {record.settings.seed}."
    )
    return " ".join((_data(record), _search(record), _evidence(record), software))


def _data(record: ScaleRecord) -> str:
    data, subscales = record.data, record.data.scale.subscales
    size = f"The data were {data.rows:,} people's answers to {count(len(data.keys), 'item')}"
    size += (
        f" in {len(subscales)} subscales" * (len(subscales) > 1) + ", with sampling weights" * data.weighted
    )
    turned = [key.item for key in data.keys if key.reversed]
    keyed = f" Reversed items were {listing(turned, 30)}." if turned else ""
    if data.target is None:
        return f"{size}.{keyed} {FULL_BLANKS}"
    undirected = any(key.reversed is None for key in data.keys)
    return (
        f"{size}.{keyed}"
        + " Items were scored in the direction of their correlation with the target." * undirected
    )


def _search(record: ScaleRecord) -> str:
    settings, aims = record.settings, [total.name for total in record.data.totals if total.reproduced]
    aim = (
        "the mean correlation with the subscales' totals"
        if len(aims) > 1
        else "the correlation with the full total"
    )
    aim = aim if record.data.target is None else f"the correlation with {record.data.target}"
    burdens = [_BURDENS.get(name, name) for name in settings.objectives[:-1]]
    searcher = (
        f"The optimiser {settings.optimizer}"
        if settings.optimizer
        else "A multi-objective binary particle swarm with local search"
    )
    limits = [f"at most {count(settings.max_items or 0, 'question')}"]
    limits += [f"at least {settings.per_scale} of each scale"] * bool(settings.per_scale)
    limits += [f"always {series(settings.required_items or [''])}"] * bool(settings.required_items)
    limits += [] if settings.budget is None else [f"a cost of at most {settings.budget:g}"]
    smoothed = " For the search, the items' covariances were shrunk towards a factor model." * (
        record.data.target is None
    )
    rule = record.recommendation_rule
    return (
        f"{searcher} ({settings.n_particles} particles, {count(len(record.history), 'iteration')}) chose "
        f"forms by {series([*burdens, aim])}. They had {series(limits)}.{smoothed} A form's short total was "
        f"{SCORINGS[settings.scoring].words}, and a linear regression took it to the full total. "
        f"Recommended was {rule[0].lower()}{rule[1:]}"
    )


def _evidence(record: ScaleRecord) -> str:
    settings = record.settings
    if not record.folds:
        return "No outer folds were run, so there is no estimate for new people."
    repeated = f", repeated {settings.repeats} times" * (settings.repeats > 1)
    grouped = ", which kept groups whole" * bool(record.data.groups)
    corrected = (
        " The corrected correlation leaves out the shared items' unique variance, as one factor for each "
        "subscale gives it."
    ) * (record.data.target is None)
    cut_off = " Short cut-offs had the highest kappa in each fold's training rows." * bool(settings.cut_off)
    return (
        f"The procedure was repeated in {settings.outer_folds} outer folds{grouped}{repeated}, and each "
        f"fold's forms were measured on the people that it left out.{corrected} Omega is the total of one "
        f"factor, fitted by least squares to the standardised items.{cut_off} Intervals "
        f"({LEVEL:.0%}) are from a bootstrap of those people."
    )
