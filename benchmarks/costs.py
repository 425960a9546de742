"""Choosing items under costs, judged on held-out rows only, over repeats of five outer folds.

kidney: the second paper's settings against all items, and a budget of half its cost against its ten items.
fronts: the best form within each of several budgets, against cheapest-first, greedy gain per cost and pricing
    afterwards. All share the folds, the logistic learner and the measure, and choose on training rows alone.
guided: guided search against the two greedy rules, once on its own measure and model and once on logistic
    models' cross-validated error and Brier score.
rules: the printed rules, applied to the raw cells by separate code, against their stated figures.
"""

import argparse
from collections import defaultdict

import moocore
import numpy as np

from benchmarks import tables
from benchmarks.common import hardware, print_table
from benchmarks.costs_peers import (
    PAPER_ITEMS,
    best_within,
    cheapest_first,
    folds,
    greedy_gain_per_cost,
    load_priced,
    recommended,
)
from benchmarks.printed_rules import recount
from benchmarks.searching import ranking_loss
from mcbpso_jax.forms.trees.knowledge import build_knowledge, rows_kept_back
from mcbpso_jax.survey import read_table

PRICED = ("kidney", "heart", "hepatitis", "thyroid")
MEASURES = ("error", "brier")
PARTS = ("kidney", "fronts", "guided", "rules")
# Budgets, as shares of the cost of all items.
SHARES = (0.025, 0.05, 0.1, 0.2, 0.4, 0.7, 1.0)


def trials(repeated_folds, ways):
    """For each way that `ways(fold)` names, its figures as an array (repeats, folds, ...)."""
    found = [[ways(fold) for fold in repeat] for repeat in repeated_folds]
    return {name: np.array([[fold[name] for fold in repeat] for repeat in found]) for name in found[0][0]}


def spread(values, form):
    """The mean of figures (repeats, ...), and the standard deviation of the repeats' means."""
    means = values.reshape(len(values), -1).mean(axis=1)
    return f"{means.mean():{form}} ± {means.std(ddof=min(1, len(means) - 1)):{form.lstrip('+')}}"


def kidney(repeats, **sizes):
    survey, costs = load_priced("kidney")
    fixed = {"the paper's ten items": np.isin(survey.names, PAPER_ITEMS)}
    fixed["all 24 items"] = np.ones(len(survey.names), bool)
    rows = []
    for learner, budget in (("knn", None), ("logistic", 0.275)):

        def ways(fold, budget=budget):
            masks = {f"multiswarm, budget {budget}" if budget else "multiswarm": recommended(fold)} | fixed
            return {
                name: (costs.price(mask), mask.sum(), *fold.held_out(mask)) for name, mask in masks.items()
            }

        options = {"learner": learner, "costs": costs, "budget": budget, "partition_size": 100, **sizes}
        options["objectives"] = ["cost", "brier" if budget else "error"]
        for name, figures in trials(folds(survey, repeats, **options), ways).items():
            cost, items, error, auc = np.moveaxis(figures, -1, 0)
            rows.append(
                [
                    learner,
                    name,
                    cost.mean(),
                    cost.max(),
                    items.mean(),
                    spread(error, ".2%"),
                    f"{auc.mean():.4f}",
                ]
            )
    print_table(["learner", "items chosen by", "mean cost", "highest cost", "items", "error", "AUC"], rows)


def along(fold, masks, loss):
    """Held-out error and AUC of the best-scoring mask within each budget."""
    costs = fold.settings.costs
    return [fold.held_out(best_within(masks, loss, costs, share * costs.total)) for share in SHARES]


def greedy_ways(fold):
    costs, cheapest = fold.settings.costs, cheapest_first(fold)

    def greedy(budget):
        path = greedy_gain_per_cost(fold, budget)
        return fold.held_out(best_within(path, fold.loss(path), costs, budget))

    return {
        "cheapest first": along(fold, cheapest, fold.loss(cheapest)),
        "greedy gain per cost": [greedy(share * costs.total) for share in SHARES],
    }


def wrapper_ways(fold):
    swarms, blind = fold.search(), fold.blind_pool()
    return {
        "multiswarm": along(fold, swarms.masks, ranking_loss(swarms)),
        **greedy_ways(fold),
        "pricing afterwards": along(fold, blind, fold.loss(blind)),
    }


def fronts(name, measures, repeats, **sizes):
    survey, costs = load_priced(name)
    rows = []
    for measure in measures:
        options = {"learner": "logistic", "objectives": [measure], "costs": costs, **sizes}
        found = trials(folds(survey, repeats, **options), wrapper_ways)
        for way, figures in found.items():
            error, auc = 100 * figures[..., 0], figures[..., 1]
            by_budget = (f"{value:.1f}" for value in error.mean(axis=(0, 1)))
            rows.append([way, measure, *by_budget, spread(error, ".2f"), spread(auc, ".3f")])
    print(f"{name}: error (%) within each budget; all items cost {costs.total:g}\n")
    budgets = (f"{share * costs.total:.3g}" for share in SHARES)
    print_table(["way", "ranked by", *budgets, "mean error", "mean AUC"], rows)


def hypervolume(fold, masks):
    """The area that subsets dominate, in shares of all items' cost and of the guide's variance."""
    costs = fold.settings.costs
    return moocore.hypervolume(np.c_[costs.price(masks) / costs.total, fold.loss(masks)], ref=[1, 0])


def guided(name, measures, repeats, **sizes):
    survey, costs = load_priced(name)
    volumes = defaultdict(list)

    def ways(fold):
        found, paths = fold.search(), [greedy_gain_per_cost(fold, share * costs.total) for share in SHARES]
        offered = found.masks, cheapest_first(fold), np.concatenate(paths)
        figures = {"guided": along(fold, found.masks, ranking_loss(found))} | greedy_ways(fold)
        for way, masks in zip(figures, offered, strict=True):
            volumes[way].append(hypervolume(fold, masks))
        return figures

    found = {"guide_fit": trials(folds(survey, repeats, method="guided", costs=costs, **sizes), ways)}
    for measure in measures:
        options = {"learner": "logistic", "objectives": [measure], "costs": costs}
        found[measure] = trials(folds(survey, repeats, **options), greedy_ways)
    rows, ours = [], found["guide_fit"]["guided"]
    for measure, by_way in found.items():
        for way, figures in by_way.items():
            # Repeats share their rows, so the standard error is that of one repeat's five folds.
            excess = 100 * (ours - figures)[..., 0].mean(axis=2)
            error = np.sqrt(excess.var(axis=1, ddof=1).mean() / excess.shape[1])
            volume = f"{np.mean(volumes[way]):.4f}" if measure == "guide_fit" else "–"
            means = f"{100 * figures[..., 0].mean():.2f}", f"{figures[..., 1].mean():.3f}"
            rows.append([name, way, measure, volume, *means, f"{excess.mean():+.2f} ± {error:.2f}"])
    print_table(
        ["table", "way", "ranked by", "hypervolume", "error, %", "AUC", "guided's excess error"], rows
    )


def rules(names, repeats, **sizes):
    rows = []
    for name in names:
        survey, costs = load_priced(name)
        raw = read_table(tables.TABLES[name].path).frame
        raw = raw.map(lambda cell: None if cell in ("?", "") else cell)
        tallies, errors = defaultdict(list), []
        differing = 0
        for fold in (fold for repeat in folds(survey, repeats, costs=costs, **sizes) for fold in repeat):
            found = fold.search()
            knowledge = build_knowledge(fold.train, found.encoder, found.masks[found.recommended], fold.seed)
            kept_back, judged = rows_kept_back(fold.train, fold.seed), knowledge.judge(fold.test)
            errors.append(judged["error"])
            for rule, outer in zip(knowledge.rules, judged["rules"], strict=True):
                for kind, stated, where in (
                    ("training", rule.training, fold.train.rows[~kept_back]),
                    ("held out", rule.held_out, fold.train.rows[kept_back]),
                    ("outer fold", outer, fold.test.rows),
                ):
                    counted = recount(rule.text, raw.iloc[where])
                    differing += any(counted[key] != stated[key] for key in counted)
                    tallies[kind].append((stated["right"], stated["applies"]))
        confidences = [f"{np.divide(*np.sum(pairs, axis=0)):.1%}" for pairs in tallies.values()]
        rows.append([name, len(tallies["training"]), differing, *confidences, f"{np.mean(errors):.1%}"])
    header = ["table", "rules", "recounts that differ", "confidence: training", "held out", "outer fold"]
    print_table([*header, "vote's error, outer fold"], rows)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS)
    parser.add_argument("--tables", nargs="+", choices=PRICED)
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--quick", action="store_true", help="one repeat of short searches, on the heart table"
    )
    arguments = parser.parse_args()
    repeats, sizes = (1, {"n_iterations": 4}) if arguments.quick else (arguments.repeats, {})
    names = arguments.tables or (["heart"] if arguments.quick else PRICED)
    parts = arguments.parts or PARTS
    print(f"{hardware()}. {repeats} x 5 outer folds; ± is the standard deviation over repeats.\n")
    if "kidney" in parts:
        kidney(repeats, **sizes)
    for name in names if "fronts" in parts else ():
        fronts(name, arguments.measures, repeats, **sizes)
    for name in names if "guided" in parts else ():
        guided(name, arguments.measures, repeats, **sizes)
    if "rules" in parts:
        rules(names, repeats, **sizes)


if __name__ == "__main__":
    main()
