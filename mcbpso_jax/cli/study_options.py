"""The options of a study, which the commands that search share."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from mcbpso_jax.cli.options import fields_of, option, split

SEARCH, LIMITS, CUT_OFF, RUNNING = "Search", "Limits", "Cut-off and estimate", "Running"

Target = Annotated[
    str, option('The outcome: a column, or a rule such as "total >= 10".', None, metavar="COLUMN")
]
Out = Annotated[Path, option("The folder for the result.", None, metavar="DIR")]

Method = Annotated[str, option("guided (default), paper or multiswarm.", SEARCH, metavar="NAME")]
Optimizer = Annotated[
    str | None, option("Another optimiser than the method's own, such as nsga2.", SEARCH, metavar="NAME")
]
Learner = Annotated[
    str | None, option("super, logistic, svm or knn; not for guided.", SEARCH, metavar="NAME")
]
Objectives = Annotated[
    list[str] | None,
    option(
        "From items, redundancy, cost, guide_fit, pauc, two_way_pauc, auc, error, brier.",
        SEARCH,
        metavar="A,B",
    ),
]
Particles = Annotated[int | None, option("Particles in a swarm.", SEARCH, metavar="N")]
Iterations = Annotated[int | None, option("Iterations of a search.", SEARCH, metavar="N")]
Patience = Annotated[
    int | None, option("Stop once the front is unchanged for N iterations.", SEARCH, metavar="N")
]
Seed = Annotated[int, option("The random seed. Default: 0.", SEARCH, metavar="N")]
Smote = Annotated[
    str | None, option("plain, legal (only possible answers) or off; not for guided.", SEARCH, metavar="KIND")
]
LiteralCrowding = Annotated[
    bool, option("paper: lead with the most crowded forms, as its text reads.", SEARCH, "--literal-crowding")
]
Swarms = Annotated[int | None, option("multiswarm: the number of swarms.", SEARCH, metavar="N")]
PartitionSize = Annotated[int | None, option("multiswarm: rows for each swarm.", SEARCH, metavar="N")]
Rules = Annotated[
    bool | None, option("Also fit trees and rules. Default: for multiswarm.", SEARCH, "--rules/--no-rules")
]

MaxItems = Annotated[
    int | None, option("The most questions on a form. Default: 10 for guided.", LIMITS, metavar="N")
]
PerScale = Annotated[
    int | None, option("The least items from each of the codebook's scales.", LIMITS, metavar="N")
]
Require = Annotated[list[str] | None, option("Items that every form must have.", LIMITS, metavar="A,B")]
Costs = Annotated[Path | None, option("A table of the items' costs.", LIMITS, metavar="FILE")]
Budget = Annotated[float | None, option("The most that a form may cost.", LIMITS, metavar="X")]

MinSensitivity = Annotated[
    float, option("The least share of cases to find. Default: 0.8.", CUT_OFF, metavar="X")
]
MinSpecificity = Annotated[
    float, option("The second floor of two_way_pauc. Default: 0.5.", CUT_OFF, metavar="X")
]
Confidence = Annotated[
    float | None, option("How sure to be of that sensitivity, such as 0.9.", CUT_OFF, metavar="X")
]
PaperCutOff = Annotated[
    bool, option("paper: its source's cut-off, which finds fewer new cases.", CUT_OFF, "--paper-cut-off")
]
OuterFolds = Annotated[int, option("Default: 5. With 0 there is no estimate.", CUT_OFF, metavar="N")]
Repeats = Annotated[
    int, option("Repeat the outer folds, for steadier figures. Default: 1.", CUT_OFF, metavar="N")
]

Devices = Annotated[int | None, option("Devices to use. Default: all; on CPU, cores.", RUNNING, metavar="N")]
Resume = Annotated[bool, option("Go on with an interrupted run.", RUNNING, "--resume")]
Overwrite = Annotated[bool, option("Replace an earlier result in the folder.", RUNNING, "--overwrite")]


def settings_of(context: typer.Context, kind: Any = None) -> Any:
    """Those of a command's options that say how to run a study, as `Settings` or another `kind`."""
    from mcbpso_jax.study.settings import Settings

    given, kind = context.params, kind or Settings
    return replace(
        kind(**fields_of(kind, context)),
        objectives=split(given.get("objectives")) or None,
        n_particles=given.get("particles"),
        n_iterations=given.get("iterations"),
        n_swarms=given.get("swarms"),
        required_items=split(given.get("require")),
        costs=given.get("costs") and Path(given["costs"]),
    )
