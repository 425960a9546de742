"""Do the cut-offs do what they say?

    python -m benchmarks.cutoffs [kidney] [asked] [bands] [versus] [--draws N]

Each draw is a whole default study, and is judged on all the rows that it did not see.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks import tables
from benchmarks.common import hardware, print_table
from mcbpso_jax import Settings, add_cutoff, demo, run_study
from mcbpso_jax.survey import Reading, load_survey, subgroup_order

ROWS = 2000
ASKED = (0.7, 0.9, 0.95)
AGE = "AgeInYearsAtScreening"
PHQ9 = [f"DPQ0{number}0" for number in range(1, 10)]


def flagged(form, rows):
    """Whom a form flags among rows that are read already."""
    if form.within is None:
        return form.score(rows) > form.threshold
    return form.score(rows) > form.within.of(rows.subgroups[form.within.bands.column], form.threshold)


def mean_and_error(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def kidney(draws):
    """Held-out figures where the classes are nearly separable."""
    survey, rows = tables.load("kidney"), []
    for method in ("guided", "multiswarm"):
        estimates = [
            run_study(survey, Settings(method=method, rules=False, seed=seed)).estimate
            for seed in range(draws)
        ]
        figures = [[estimate[name] for estimate in estimates] for name in ("sensitivity", "specificity")]
        rows.append([method, *(f"{np.mean(values):.3f} (least {min(values):.3f})" for values in figures)])
    print_table(["Kidney, held out", "Sensitivity", "Specificity"], rows)


def asked(draws):
    """The sensitivity on unseen rows of the default cut-off, and of those that `add_cutoff` sets."""
    rows = []
    for name in ("children", "adults_oral", "hba1c"):
        survey, found = tables.load(name), []
        for seed in range(draws):
            seen, unseen = tables.draw(survey, ROWS, seed)
            result = run_study(seen, Settings(seed=seed))
            forms = [result.recommended, *(add_cutoff(result, sensitivity) for sensitivity in ASKED)]
            found.append([flagged(result.form(form), unseen)[unseen.y].mean() for form in forms])
        rows.append([name, *map(mean_and_error, np.transpose(found))])
    print_table(["Unseen sensitivity", "Default (0.8)", *(f"Asked {one}" for one in ASKED)], rows)


def bands(draws):
    """The demo's age bands, with one cut-off and with one for each."""
    table, codebook = demo.load_demo()
    survey = load_survey(table, demo.TARGET, Reading(codebook=codebook, floor_within=AGE))
    names, found = subgroup_order(survey.subgroups[AGE]), []
    for seed in range(draws):
        seen, unseen = tables.draw(survey, len(survey.y) * 2 // 3, seed)
        form = run_study(seen, Settings(seed=seed)).form()
        sides = form.score(unseen) > form.threshold, flagged(form, unseen)
        among = [
            *(unseen.y & (unseen.subgroups[AGE] == name) for name in names),
            np.ones(len(unseen.y), bool),
        ]
        found.append([[side[rows].mean() for side in sides] for rows in among])
    labels = [*(f"Sensitivity, age {name}" for name in names), "Share referred"]
    cells = np.transpose(found, (1, 2, 0))
    print_table(
        ["Unseen", "One cut-off", "One for each band"],
        [[label, *map(mean_and_error, pair)] for label, pair in zip(labels, cells, strict=True)],
    )


def versus(draws):
    """A PHQ-9 total of 10 or more from two of its items, beside the PHQ-2 and a direct count of that."""
    items = pd.read_csv(tables.TABLES["adults_oral"].path, usecols=PHQ9).replace([7, 9], np.nan).dropna()
    table = items.assign(total=items.sum(axis=1))
    survey = load_survey(table, "total >= 10", Reading(versus="DPQ010 + DPQ020 >= 3"))
    found = run_study(survey, Settings(max_items=2)).contents.estimate.versus
    cases, positive = table["total"] >= 10, items["DPQ010"] + items["DPQ020"] >= 3
    counted = {"sensitivity": positive[cases].mean(), "specificity": 1 - positive[~cases].mean()}
    print_table(
        ["PHQ-9 ≥ 10", "Two-item form", "PHQ-2", "PHQ-2, counted", "Difference (95%)"],
        [
            [
                name,
                *(
                    f"{value:.4f}"
                    for value in (getattr(found.form, name), getattr(found.other, name), direct)
                ),
                "{:+.3f} ({:+.3f} to {:+.3f})".format(
                    getattr(found.difference, name), *found.difference.intervals[name]
                ),
            ]
            for name, direct in counted.items()
        ],
    )


PARTS = {part.__name__: part for part in (kidney, asked, bands, versus)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument("--draws", type=int, default=10)
    arguments = parser.parse_args()
    print(hardware(), end="\n\n")
    for name in arguments.parts or PARTS:
        PARTS[name](arguments.draws)
