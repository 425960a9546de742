"""`mcbpso select`."""

import typer

from mcbpso_jax.cli import options as opt
from mcbpso_jax.cli import study_options as study

# `mcbpso demo` takes it too.
Overwrite = study.Overwrite


def command(
    context: typer.Context,
    data: opt.Data,
    target: study.Target,
    out: study.Out,
    positive: opt.Positive = None,
    exclude: opt.Exclude = None,
    codebook: opt.CodebookOption = None,
    missing: opt.Missing = None,
    where: opt.Where = None,
    blanks: opt.Blanks = "explained",
    encoding: opt.Encoding = None,
    sheet: opt.Sheet = None,
    weights: opt.Weights = None,
    groups: opt.Groups = None,
    strata: opt.Strata = None,
    subgroups: opt.Subgroups = None,
    versus: opt.Versus = None,
    floor_within: opt.FloorWithin = None,
    method: study.Method = "guided",
    optimizer: study.Optimizer = None,
    learner: study.Learner = None,
    objectives: study.Objectives = None,
    particles: study.Particles = None,
    iterations: study.Iterations = None,
    patience: study.Patience = None,
    seed: study.Seed = 0,
    smote: study.Smote = None,
    literal_crowding: study.LiteralCrowding = False,
    swarms: study.Swarms = None,
    partition_size: study.PartitionSize = None,
    rules: study.Rules = None,
    max_items: study.MaxItems = None,
    per_scale: study.PerScale = None,
    require: study.Require = None,
    costs: study.Costs = None,
    budget: study.Budget = None,
    min_sensitivity: study.MinSensitivity = 0.8,
    min_specificity: study.MinSpecificity = 0.5,
    confidence: study.Confidence = None,
    paper_cut_off: study.PaperCutOff = False,
    outer_folds: study.OuterFolds = 5,
    repeats: study.Repeats = 1,
    devices: study.Devices = None,
    resume: study.Resume = False,
    overwrite: study.Overwrite = False,
) -> None:
    """Search for short forms, estimate how they will do, and save them."""
    from mcbpso_jax.cli import runtime
    from mcbpso_jax.cli.running import protect_from_study, run_and_save
    from mcbpso_jax.survey import load_survey

    cache = runtime.start(devices)
    reading, settings = opt.reading_of(context), study.settings_of(context)
    protect_from_study(out, [data, costs, *reading.codebooks])
    run_and_save(
        load_survey(data, target, reading), settings, out, resume=resume, overwrite=overwrite, cache=cache
    )
