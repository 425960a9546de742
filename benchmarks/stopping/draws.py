"""One study of one draw, its scorecard, and the same card stopping early."""

import numpy as np

from benchmarks import tables
from mcbpso_jax import Settings, run_study
from mcbpso_jax.outcomes.screening.scorecards import fit_scorecard, fold_cards
from mcbpso_jax.outcomes.screening.stopping import StopLearner, fit_stopping
from mcbpso_jax.survey.costs import read_costs

MOST_UNSEEN = 30_000
# "High totals" are those of this share of the people.
HIGH = 0.05


def run_study_of(table, rows, draw, priced):
    """The result, the rows that it saw, the others, and the costs if any."""
    # Thyroid's FTI is worked out from two tests, and has no price of its own.
    survey = tables.load(table, **({"exclude": ("FTI",)} if priced and table == "thyroid" else {}))
    costs = read_costs(tables.TABLES[table].costs, survey.names, survey.set_aside) if priced else None
    seen, unseen = tables.draw(survey, rows, draw)
    if len(unseen.y) > MOST_UNSEEN:
        unseen = tables.draw(unseen, MOST_UNSEEN, 0)[0]
    return run_study(seen, Settings(max_items=10, costs=costs, seed=draw)), seen, unseen, costs


def specificity_at(y, scores, sensitivity):
    """On the ROC curve, with straight lines across ties."""
    step = np.unique(-scores, return_inverse=True)[1]
    found, alarmed = (np.cumsum([0, *np.bincount(step, side)]) / side.sum() for side in (y, ~y))
    reached = np.searchsorted(found, sensitivity - 1e-12)
    return 1 - np.interp(sensitivity, found[reached - 1 : reached + 1], alarmed[reached - 1 : reached + 1])


def run_draw(table, rows, draw, priced):
    """The figures of the recommended form and, with costs, also of the longest one."""
    result, *rest = run_study_of(table, rows, draw, priced)
    best = {m.length: m for m in sorted(result.contents.front, key=lambda m: m.search_scores["guide_fit"])}
    members = {"recommended": result.entry()} | ({"longest": best[max(best)]} if priced else {})
    return [measure(result, member, best, *rest) | {"which": name} for name, member in members.items()]


def measure(result, member, best, seen, unseen, costs):
    """A form's figures on the unseen rows. `best` has the front's best form of each length."""
    folds = fold_cards(result, member, seen)
    card_entry, card = fit_scorecard(result, member, seen, folds)
    early_entry, early = fit_stopping(card_entry, card, seen, costs, folds)
    y, walk, found = unseen.y, early.walk(unseen), {}
    for name, form in (("form", result.form(member.id)), ("card", card), ("early", early)):
        flagged = form.score(unseen) > form.threshold
        found |= {f"{name} sensitivity": flagged[y].mean(), f"{name} specificity": 1 - flagged[~y].mean()}
    for name, entry, form in (("card", card_entry, card), ("early", early_entry, early)):
        found[f"{name} share error"] = entry.held_out.referred - np.mean(form.score(seen) > form.threshold)
        found[f"{name} stated sensitivity"] = entry.held_out.sensitivity
        found[f"{name} stated specificity"] = entry.held_out.specificity

    totals, learner = card.score(unseen), StopLearner(card, seen, costs, early.stopping.cut)
    high = totals >= np.quantile(totals, 1 - HIGH)
    found |= {"high risk": card.risk(totals[high]).mean(), "high seen": y[high].mean()}
    found |= {"asked": walk.asked.mean(), "whole": learner.count(walk.tally.applied).mean()}
    found["whole stated sensitivity"] = early_entry.stopping.whole.sensitivity
    found["whole stated specificity"] = early_entry.stopping.whole.specificity
    found["sent home"] = np.sum((totals > card.threshold) & (walk.like < early.stopping.cut))
    found["stated asked"] = early_entry.stopping.questions.everyone.mean
    if costs:
        found |= {"cost": learner.price(walk.put).mean(), "whole cost": member.cost}
    else:
        # A fixed form of a fractional length is a lottery between the best forms on either side of it.
        fixed = [
            specificity_at(y, result.form(best[length].id).score(unseen), found["early sensitivity"])
            for length in sorted(best)
        ]
        found["fixed specificity"] = np.interp(found["asked"], sorted(best), fixed)
    return {name: float(value) for name, value in found.items()}
