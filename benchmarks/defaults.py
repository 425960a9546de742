"""Do the defaults keep their promises on people whom the study never saw?

`blanks`: a column of noise is measured on 85% of cases and 20% of the others, and then on everyone.
`unfolded`: the sensitivity of a study of 380 rows with `outer_folds=0`, and of its scorecard.
`multiswarm`: that method's default beside `guided`.

    python -m benchmarks.defaults [blanks] [unfolded] [multiswarm] [--draws N]
"""

import argparse
import warnings

import numpy as np
from sklearn.model_selection import train_test_split

from benchmarks import common, tables
from mcbpso_jax import DataWarning, Settings, demo, run_study
from mcbpso_jax.outcomes.screening.scorecards import fit_scorecard, fold_cards
from mcbpso_jax.survey import Reading, load_survey

SUITE = ("attrition", "watson", "email", "credit", "hospital", "telecom")
METHODS = {"guided": {}, "multiswarm": {"rules": False}, "paper": {"n_iterations": 10}}


def blanks(draws):
    rows = []
    for method, options in METHODS.items():
        found = []
        for name, draw in ((name, draw) for name in SUITE[:4] for draw in range(draws // 2)):
            frame, rng = tables.suite_frame(name), np.random.default_rng(draw)
            frame["lab"] = rng.normal(5, 1, len(frame)).round(1)
            seen, unseen = train_test_split(
                frame, train_size=600, stratify=frame["is_case"], random_state=draw
            )
            measured = rng.random(len(seen)) < np.where(seen["is_case"], 0.85, 0.2)
            survey = load_survey(seen.assign(lab=seen["lab"].where(measured)), "is_case")
            result = run_study(survey, Settings(method=method, max_items=10, seed=draw, **options))
            cleared = result.predict(unseen)["score"] <= result.form().threshold
            kept = cleared[unseen["is_case"].to_numpy() == 0].mean()
            found.append([result.estimate["specificity"], kept, "lab" in result.form().items])
        promised, kept, chosen = np.array(found).T
        error = np.std(kept - promised, ddof=1) / np.sqrt(len(kept))
        gap = f"{np.mean(kept - promised):+.3f} ± {error:.3f}"
        rows.append([method, promised.mean(), kept.mean(), gap, f"{int(chosen.sum())} of {len(chosen)}"])
    common.print_table(["Method", "Specificity promised", "Found", "Gap ± SE", "Noise on the form"], rows)


def unfolded(draws):
    rows = []
    for name in ("children", "adults_oral", "hba1c", *SUITE):
        survey, found = tables.load(name), []
        for draw in range(draws):
            seen, unseen = tables.draw(survey, 380, draw)
            result, cases = run_study(seen, Settings(outer_folds=0, seed=draw)), unseen.take(unseen.y)
            card = fit_scorecard(result, result.entry(), seen, fold_cards(result, result.entry(), seen))[1]
            found.append([np.mean(form.score(cases) > form.threshold) for form in (result.form(), card)])
        rows.append([name, *np.mean(found, axis=0)])
    rows.append(["Mean", *np.mean([row[1:] for row in rows], axis=0)])
    common.print_table(["Table", "Sensitivity of the form", "Of its scorecard"], rows)


def multiswarm(draws):
    table, codebook = demo.load_demo()
    surveys = {
        "demo": load_survey(table, demo.TARGET, Reading(codebook=codebook)),
        "children": tables.load("children"),
    }
    rows = []
    for name, survey in surveys.items():
        results = [run_study(survey, Settings(method=method, seed=1)) for method in ("guided", "multiswarm")]
        rows.append([name, *(r.estimate["auc"] for r in results), *(r.entry().length for r in results)])
    common.print_table(["Table", "AUC, guided", "multiswarm", "Questions, guided", "multiswarm"], rows)
    kidney, costs = tables.load("kidney"), tables.TABLES["kidney"].costs
    results = [
        run_study(kidney, Settings(method="multiswarm", costs=costs, seed=s + 1)) for s in range(draws)
    ]
    figures = {
        "Accuracy at even odds": [1 - result.estimate["error"] for result in results],
        "Accuracy at the cut-off": [
            e["prevalence"] * e["sensitivity"] + (1 - e["prevalence"]) * e["specificity"]
            for e in (result.estimate for result in results)
        ],
        "Cost": [result.entry().cost for result in results],
    }
    rows = [[name, np.mean(values), min(values), max(values)] for name, values in figures.items()]
    common.print_table([f"Kidney, {draws} seeds", "Mean", "Least", "Most"], rows)


def main():
    parts = {part.__name__: part for part in (blanks, unfolded, multiswarm)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--draws", type=int, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    print(common.hardware(), end="\n\n")
    for name in options.parts:
        parts[name](options.draws)


if __name__ == "__main__":
    main()
