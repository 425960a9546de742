"""`mcbpso compare`."""

from typing import TYPE_CHECKING, Annotated

import typer

from mcbpso_jax.cli import options as opt
from mcbpso_jax.cli import study_options as study
from mcbpso_jax.cli.console import progress_bar, say, show_notes, show_table
from mcbpso_jax.cli.options import option

if TYPE_CHECKING:
    from mcbpso_jax.compare import Comparison

COMPARISON = "Comparison"

Optimizers = Annotated[
    list[str] | None,
    option(
        "Such as balanced,nsga2,wolf,bat:s,pymoo. Default: balanced, paper, bee, firefly, glowworm, roach, "
        "bat, wolf, nsga2 and random.",
        COMPARISON,
        metavar="A,B",
    ),
]
Seeds = Annotated[int, option("Runs of each optimiser. Default: 20.", COMPARISON, metavar="N")]
Evaluations = Annotated[
    int | None,
    option("Distinct subsets that a run scores. Default: particles × iterations.", COMPARISON, metavar="N"),
]
Hint = Annotated[bool, option("Give balanced the guide's hint, as select does.", COMPARISON, "--hint")]
Baseline = Annotated[
    bool | None,
    option("Time pymoo with scikit-learn. Default: if installed.", COMPARISON, "--baseline/--no-baseline"),
]
Particles = Annotated[
    int | None, option("The same number for all. Default: each one's usual.", study.SEARCH, metavar="N")
]
OuterFolds = Annotated[
    int, option("Hold out one of N folds. Default: 5; 0 for none.", COMPARISON, metavar="N")
]


def command(
    context: typer.Context,
    data: opt.Data,
    target: study.Target,
    out: study.Out,
    optimizers: Optimizers = None,
    seeds: Seeds = 20,
    evaluations: Evaluations = None,
    hint: Hint = False,
    baseline: Baseline = None,
    outer_folds: OuterFolds = 5,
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
    method: study.Method = "guided",
    learner: study.Learner = None,
    objectives: study.Objectives = None,
    particles: Particles = None,
    iterations: study.Iterations = None,
    patience: study.Patience = None,
    seed: study.Seed = 0,
    smote: study.Smote = None,
    max_items: study.MaxItems = None,
    require: study.Require = None,
    costs: study.Costs = None,
    budget: study.Budget = None,
    min_sensitivity: study.MinSensitivity = 0.8,
    min_specificity: study.MinSpecificity = 0.5,
    devices: study.Devices = None,
    overwrite: study.Overwrite = False,
) -> None:
    """Run optimisers side by side on one table, and write their figures and a page."""
    from mcbpso_jax.cli import runtime

    runtime.start(devices)

    from mcbpso_jax.compare import Rules, run_comparison
    from mcbpso_jax.report.compare import FILES, PAGE, check_vacant
    from mcbpso_jax.study.run import prepare
    from mcbpso_jax.study.saving.locks import locked
    from mcbpso_jax.study.saving.storage import check_writable
    from mcbpso_jax.survey import load_survey
    from mcbpso_jax.survey.files.drafts import protect_inputs

    named = Rules.optimizers if not optimizers else opt.split(optimizers)
    rules = Rules(optimizers=named, seeds=seeds, evaluations=evaluations, hint=hint, baseline=baseline)
    reading, settings = opt.reading_of(context), study.settings_of(context)
    protect_inputs([out / name for name in FILES], [data, costs, *reading.codebooks])
    survey = settings.candidates(load_survey(data, target, reading))
    prepare(survey, settings)
    check_writable(out)
    with locked(out, wait=False):
        if not overwrite:
            check_vacant(out)
        show_notes(survey.notes, stderr=True)
        with progress_bar() as progress:
            comparison = run_comparison(survey, settings, rules, progress=progress)
        comparison.save(out, overwrite=overwrite)
    _show(comparison)
    say(f"\nSaved in {out}. Open {out / PAGE} for the charts and tests.")


def _show(comparison: "Comparison") -> None:
    columns = {
        "rank": ("Rank", ".1f"),
        "hypervolume": ("Hypervolume", ".4f"),
        "igd_plus": ("IGD+", ".4f"),
        "seconds": ("Seconds", ".3g"),
        "overlap": ("Overlap", ".0%"),
        "held_out_pauc": ("Held-out pAUC", ".4f"),
    }
    table = comparison.summary.filter(list(columns))
    cells = table.apply(lambda column: column.map(f"{{:{columns[column.name][1]}}}".format, "ignore"))
    show_table(
        f"Means over seeds, with {comparison.allowance.evaluations:,} distinct subsets a run",
        ["Optimiser", *(columns[name][0] for name in table)],
        cells.astype(object).fillna("–").itertuples(),
    )
    for text in filter(None, (*comparison.notes, comparison.speed)):
        say(f"\n{text}")
