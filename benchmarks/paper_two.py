"""Ali and others' kidney experiment: item scores, Figures 5 and 6, and rules, beside the paper's figures.

Figures 5 and 6 follow the paper's two stages: swarms that know nothing of costs, then pricing. Errors are
on held-out rows. Every function takes a survey and its costs, so it also works on other tables.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.common import hardware, print_table
from benchmarks.costs_peers import PAPER_ITEMS, folds, load_priced, recommended
from mcbpso_jax import Settings, load_knowledge, run_study
from mcbpso_jax.methods import front
from mcbpso_jax.methods.multiswarm import item_scores
from mcbpso_jax.survey import Encoder

PAPER_SETTINGS = {
    "learner": "knn",
    "objectives": ["error"],
    "n_swarms": 4,
    "partition_size": 100,
    "n_particles": 15,
}
POPULATIONS = (5, 10, 15, 20, 25)
# The F-Score column of the paper's Table 1, in the kidney table's order.
PAPER_SCORES = (
    *(0.20, 0.06, 0.89, 0.79, 0.42, 0.42, 0.59, 0.41, 0.24, 0.40, 0.16, 0.06),
    *(0.06, 0.08, 0.73, 0.59, 0.16, 0.87, 0.88, 0.81, 0.36, 0.71, 0.65, 0.54),
)
# All that the paper's text states of Figure 5, by population.
PAPER_FIGURE_5 = {5: "14 items, cost 0.96, error 2.75%", 15: "10 items, cost 0.55"}


def score_items(survey, costs):
    """Table 1: each item's cost, symmetric uncertainty with the outcome, and score."""
    uncertainty, scores = item_scores(Encoder.fit(survey).codes(survey), survey.y, survey.weights)
    return pd.DataFrame(
        {"item": survey.names, "cost": costs.item, "uncertainty": uncertainty, "score": scores}
    )


def two_stages(fold):
    """The paper's procedure on one fold, with the study's rule for picking one of the priced subsets."""
    pool = fold.blind_pool()
    return pool[front.recommend("error", fold.loss(pool), fold.settings.costs.price(pool), len(fold.train.y))]


def mean_figures(survey, costs, ways, repeats=5, **settings):
    """Mean `items`, `cost` and held-out `error` of each named way of choosing a fold's mask."""
    rows = [
        (name, (mask := choose(fold)).sum(), float(costs.price(mask)), fold.held_out(mask)[0])
        for repeat in folds(survey, repeats, costs=costs, **PAPER_SETTINGS | settings)
        for fold in repeat
        for name, choose in ways.items()
    ]
    frame = pd.DataFrame(rows, columns=["way", "items", "cost", "error"])
    return frame.groupby("way", sort=False, as_index=False).mean()


def figure_5(survey, costs, populations=POPULATIONS, repeats=5, **settings):
    """`items`, `cost` and `error` for each `population`, the number of particles in a swarm."""
    frames = [
        mean_figures(survey, costs, {n: two_stages}, repeats, **settings, n_particles=n) for n in populations
    ]
    return pd.concat(frames, ignore_index=True).rename(columns={"way": "population"})


def figure_6(survey, costs, repeats=5, **settings):
    """`items`, `cost` and `error` of the original table and of each `way` of reducing it."""
    ways = {"all items": lambda _: np.ones(len(survey.names), bool)}
    if set(PAPER_ITEMS) <= set(survey.names):
        ways["the paper's ten items"] = lambda _: np.isin(survey.names, PAPER_ITEMS)
    ways |= {"swarms, then pricing": two_stages, "costs in the search": recommended}
    return mean_figures(survey, costs, ways, repeats, **settings)


def find_rules(survey, costs, **settings):
    """The rules of one search on all rows. Held-out rows are those kept from the trees."""
    options = PAPER_SETTINGS | {"outer_folds": 0} | settings
    result = run_study(survey, Settings(method="multiswarm", costs=costs, **options))
    return pd.DataFrame(
        [
            (
                rule.text,
                *(t[key] for t in (rule.training, rule.held_out) for key in ("support", "confidence")),
            )
            for rule in load_knowledge(result).rules
        ],
        columns=["rule", "support", "confidence", "held-out support", "held-out confidence"],
    )


def show(title, frame):
    print(title, end="\n\n")
    if "error" in frame:
        frame = frame.assign(error=frame["error"].map("{:.2%}".format))
    print_table(list(frame.columns), frame.astype(object).fillna("").to_dict("split")["data"])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--parts", nargs="+", choices=("scores", "5", "6", "rules"))
    parser.add_argument("--quick", action="store_true", help="one repeat of short searches")
    arguments = parser.parse_args()
    parts = arguments.parts or ("scores", "5", "6", "rules")
    repeats, sizes = (1, {"n_iterations": 4}) if arguments.quick else (5, {})
    survey, costs = load_priced("kidney")
    print(f"{hardware()}. {repeats} x 5 outer folds.\n")
    if "scores" in parts:
        scores = score_items(survey, costs).assign(paper=PAPER_SCORES).sort_values("score", ascending=False)
        agreement = scores["score"].corr(scores["paper"], method="spearman")
        show(f"Table 1. Rank correlation with the paper's scores: {agreement:.2f}", scores)
    if "5" in parts:
        figures = figure_5(survey, costs, (5, 15) if arguments.quick else POPULATIONS, repeats, **sizes)
        show("Figure 5", figures.assign(paper=figures["population"].map(PAPER_FIGURE_5)))
    if "6" in parts:
        show(
            "Figure 6. The paper: cost 2.6 to 0.55, and a lower error",
            figure_6(survey, costs, repeats, **sizes),
        )
    if "rules" in parts:
        show("Rules. The paper prints none", find_rules(survey, costs, **sizes))


if __name__ == "__main__":
    main()
