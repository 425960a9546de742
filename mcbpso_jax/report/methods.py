"""A methods paragraph that states what this study did, in the order of TRIPOD+AI."""

from mcbpso_jax.forms.cutoff import NEARLY_FREE
from mcbpso_jax.learners.models import MODELS
from mcbpso_jax.methods import get_method
from mcbpso_jax.methods.base import Phrases
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.outcomes.screening.record import ScreeningRecord
from mcbpso_jax.report import scale_methods
from mcbpso_jax.report.source import Source, result_of
from mcbpso_jax.report.wording import case_words, figures, level, percent, series
from mcbpso_jax.structs import plain
from mcbpso_jax.survey.notes import count, listing
from mcbpso_jax.swarm.optimizers import OPTIMIZERS

_AIMS = {
    "items": "the number of questions",
    "redundancy": "redundancy (the items' total correlation)",
    "cost": "cost",
    "guide_fit": "fit to the guide's logits",
    "pauc": "the partial AUC",
    "two_way_pauc": "the two-way partial AUC",
    "auc": "the AUC",
    "error": "the error rate",
    "brier": "the Brier score",
}
_BLANKS = {
    "explained": "An unanswered item was scored as the average answer, unless skip logic or the person's own "
    "refusal explained its blanks, in which case it had its own indicator.",
    "signal": "An unanswered item had its own indicator where blanks were common enough, and was otherwise "
    "scored as the average answer.",
    "fill": "An unanswered item had no indicator, and was scored as a typical answer.",
}
_LOWERED = (
    f"It was then lowered for as long as each point of sensitivity cost on average at most {NEARLY_FREE:g} "
    "of a point of specificity and the risk stayed above the prevalence, and in any event until nobody with "
    "a risk above 50% was cleared."
)


def methods_paragraph(source: Source) -> str:
    """The study's data, search, cut-off and evaluation in words, with its settings and versions."""
    result = result_of(source)
    return _PARAGRAPHS[result.contents.purpose](result)


def _screening(result: Findings) -> str:
    record = result.contents
    parts = (_data(record, case_words(result.form().outcome)), _search(record), _choice(record))
    return " ".join((*parts, _cut_off(record), _evaluation(record), _software(record)))


_PARAGRAPHS = {"screening": _screening, "scale": scale_methods.paragraph}


def _data(record: ScreeningRecord, case: str) -> str:
    data = record.data
    who = f" who met the rule {data.where}" if data.where else ""
    weights = " Sampling weights were used in fitting and evaluation." if data.weighted else ""
    return (
        f"We developed a screening form on {data.rows:,} participants{who}, of whom {data.positives:,} "
        f"({percent(data.positives / data.rows)}) were cases ({case}), "
        f"from {count(len(data.items), 'candidate item')}. Numeric and ordered answers were standardised, "
        "with extreme values capped, and other answers entered as indicators. "
        f"{_BLANKS[data.reading.blanks]}{weights}"
    )


def _search(record: ScreeningRecord) -> str:
    settings = record.settings
    aims = series(_AIMS.get(name, f"an objective of our own ({name})") for name in settings.objectives)
    size = f"{settings.n_particles:,} particles"
    length = ("up to " if settings.patience else "") + count(settings.n_iterations, "iteration")
    if settings.patience:
        length += f", stopping after {settings.patience} without progress"
    scored = f"The final search scored {count(record.evaluations, 'distinct subset')}."
    learner = settings.learner or ""
    model = (
        MODELS[learner].words
        if learner in MODELS
        else f"a learner of our own ({learner.removeprefix('custom: ')})"
    )
    words = Phrases(size, length, aims, model, record.as_made)
    method = get_method(settings.method).describe(plain(settings), words)
    return f"{method}{_optimizer(settings.optimizer)} {scored}"


def _optimizer(name: str | None) -> str:
    """A sentence on the optimiser, if it was not the method's own."""
    if name is None:
        return ""
    kind, _, transfer = name.partition(":")
    if kind not in OPTIMIZERS:
        title = f"an optimiser of our own ({name.removeprefix('custom: ')})"
    else:
        title = OPTIMIZERS[kind].title + (f" with the transfer function “{transfer}”" if transfer else "")
    return f" In place of the method's own optimiser, subsets were proposed by {title}."


def _choice(record: ScreeningRecord) -> str:
    settings, limits = record.settings, []
    if settings.max_items is not None:
        limits.append(f"have at most {count(settings.max_items, 'question')}")
    if settings.budget is not None:
        limits.append(f"cost at most {figures(settings.budget, 6)}")
    if settings.required_items:
        limits.append(f"include {listing(settings.required_items, 20)}")
    rule = record.recommendation_rule
    if rule.startswith(("The shortest", "The cheapest", "The form")):
        rule = f"We chose t{rule[1:]}"
    return (f"Forms had to {series(limits)}. " if limits else "") + rule


def _cut_off(record: ScreeningRecord) -> str:
    settings = record.settings
    floor = level(settings.min_sensitivity)
    held_out = record.folds or record.cut_off_folds
    risks = "Risks came from a logistic calibration of the score on " + (
        "the held-out rows." if held_out else "the development rows."
    )
    if settings.paper_cut_off and (own := get_method(settings.method).cut_off):
        return f"{own.description.format(floor=floor)} {risks}"
    lowered = record.as_made.get("lowering", f" {_LOWERED}")
    if not held_out:
        return (
            f"The cut-off was set for a sensitivity of {floor} on the development rows, uncorrected."
            f"{lowered} {risks}"
        )
    within = record.data.reading.floor_within
    each = f" Each subgroup of {within} had its own cut-off, by the same rule." if within else ""
    sure = (
        "" if settings.confidence is None else f" with approximately {level(settings.confidence)} confidence"
    )
    return (
        f"The cut-off was cross-fitted to keep a sensitivity of {floor}{sure}, from the ranks of "
        f"held-out cases among their folds' training scores.{lowered}{each} {risks}"
    )


def _evaluation(record: ScreeningRecord) -> str:
    data, floor = record.data, level(record.settings.min_sensitivity)
    if record.estimate is None:
        return "Performance was not estimated."
    whole = f", keeping each of {data.groups:,} clusters whole" if data.groups else ""
    units = ("clusters" if data.groups else "participants") + (
        f" within {data.strata:,} strata" if data.strata else ""
    )
    columns = dict.fromkeys(group.column for group in record.estimate.subgroups)
    subgroups = f" Performance was also broken down by {series(columns)}." if columns else ""
    settings, versus = record.settings, ""
    drawn = f" The folds were drawn {settings.repeats} times." if settings.repeats > 1 else ""
    if screen := record.estimate.versus:
        versus = (
            f" The form was compared with the screen in use ({screen.name}), which was not refitted, by "
            f"paired differences on the {screen.rows:,} participants to whom that gave a verdict."
        )
    return (
        f"Performance was estimated by nested cross-validation: {settings.outer_folds} outer folds each "
        f"repeated the encoding, search, choice of form and cut-off{whole}.{drawn} Held-out scores were "
        f"pooled as ranks. We report the partial AUC over sensitivities from {floor} to 100%, tested against "
        "chance by permuting outcomes within folds, with accuracy at the cut-off, calibration and net "
        f"benefit. 95% intervals come from a rescaled bootstrap of {units} on the held-out predictions."
        f"{subgroups}{versus} This is an internal validation."
    )


def _software(record: ScreeningRecord) -> str:
    versions = dict(record.versions)
    own = versions.pop("mcbpso-jax")
    others = ", ".join(f"{name} {version}" for name, version in versions.items())
    return f"We used mcbpso-jax {own} ({others}) on {record.device}, with seed {record.settings.seed}."
