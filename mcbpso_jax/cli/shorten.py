"""`mcbpso shorten`."""

from typing import Annotated

import typer

from mcbpso_jax.cli import options as opt
from mcbpso_jax.cli import study_options as study
from mcbpso_jax.cli.options import option, split
from mcbpso_jax.errors import InputError

SCALE, EVIDENCE = "What to reproduce", "Evidence"


def command(
    context: typer.Context,
    data: opt.Data,
    out: study.Out,
    codebook: opt.CodebookOption = None,
    scales: Annotated[
        list[str] | None, option("The codebook's scales to use. Default: all.", SCALE, metavar="A,B")
    ] = None,
    reproduce: Annotated[
        str, option("Each subscale's total (default), or their sum.", SCALE, metavar="subscales|total")
    ] = "subscales",
    target: Annotated[
        str | None, option("A column of numbers, in place of the totals.", SCALE, metavar="COLUMN")
    ] = None,
    scoring: Annotated[
        str, option("A plain sum (default), or a weight for each item.", SCALE, metavar="sum|weights")
    ] = "sum",
    min_correlation: Annotated[
        float, option("Recommend the shortest form that reaches this. Default: 0.95.", SCALE, metavar="X")
    ] = 0.95,
    max_items: Annotated[
        int | None, option("The most questions on a form. Default: half of them.", study.LIMITS, metavar="N")
    ] = None,
    per_scale: study.PerScale = None,
    require: study.Require = None,
    exclude: Annotated[
        list[str] | None,
        option("Items that stay in the totals, but go on no form.", study.LIMITS, metavar="A,B"),
    ] = None,
    costs: study.Costs = None,
    budget: study.Budget = None,
    cut_off: Annotated[
        list[str] | None,
        option("The full total's clinical cut-off, or subscales'.", EVIDENCE, metavar="X|NAME=X,..."),
    ] = None,
    outside: Annotated[
        list[str] | None,
        option("Columns whose correlations with the totals to check.", EVIDENCE, metavar="A,B"),
    ] = None,
    outer_folds: Annotated[
        int, option("Default: 5. With 0 there is no evidence.", EVIDENCE, metavar="N")
    ] = 5,
    repeats: Annotated[int, option("Repeat the outer folds. Default: 1.", EVIDENCE, metavar="N")] = 1,
    missing: opt.Missing = None,
    where: opt.Where = None,
    encoding: opt.Encoding = None,
    sheet: opt.Sheet = None,
    weights: opt.Weights = None,
    groups: opt.Groups = None,
    strata: opt.Strata = None,
    optimizer: study.Optimizer = None,
    objectives: Annotated[
        list[str] | None, option("From items, redundancy, cost and scale_fit.", study.SEARCH, metavar="A,B")
    ] = None,
    particles: study.Particles = None,
    iterations: study.Iterations = None,
    patience: study.Patience = None,
    seed: study.Seed = 0,
    devices: study.Devices = None,
    resume: study.Resume = False,
    overwrite: study.Overwrite = False,
) -> None:
    """Find a few items that give nearly the same score as a whole scale."""
    from dataclasses import replace

    from mcbpso_jax.cli import runtime
    from mcbpso_jax.cli.running import protect_from_study, run_and_save
    from mcbpso_jax.scales.loading import load_scale
    from mcbpso_jax.scales.settings import ScaleSettings

    cache = runtime.start(devices)
    reading = opt.reading_of(context)
    settings = replace(study.settings_of(context, ScaleSettings), cut_off=_cut_offs(cut_off))
    protect_from_study(out, [data, costs, *reading.codebooks])
    survey = load_scale(data, reading, target=target, scales=split(scales), outside=split(outside))
    run_and_save(survey, settings, out, resume=resume, overwrite=overwrite, cache=cache)


def _cut_offs(given: list[str] | None) -> float | dict[str, float] | None:
    if not given:
        return None
    text = ",".join(given)
    try:
        if "=" not in text:
            return float(text)
        pairs = [(name.strip(), float(value)) for name, value in (part.split("=") for part in split(text))]
    except ValueError:
        raise InputError(
            f"--cut-off is {text!r}. Write one number, or pairs such as anxiety=8,stress=15."
        ) from None
    if len({name.casefold() for name, _ in pairs}) < len(pairs):
        raise InputError(f"--cut-off is {text!r}, which names a total twice. Give each one cut-off.")
    return dict(pairs)
