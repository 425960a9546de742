"""Items that give the outcome away: those that reproduce it are set aside, and strong ones are named."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from mcbpso_jax.survey.agreement import FEWEST, agreement
from mcbpso_jax.survey.encoding.columns import categories, fit_edges
from mcbpso_jax.survey.items import Responses
from mcbpso_jax.survey.notes import Note, listing
from mcbpso_jax.survey.survey import Survey, Withheld

GIVEAWAY_AUC = 0.85


def reproducing(survey: Survey, scored: Collection[str]) -> dict[str, float]:
    """The `agreement` of each column that reproduces the outcome. Those `scored` in it are meant to."""
    shares = {
        name: agreement(survey.responses(name), survey.y) for name in survey.leaves if name not in scored
    }
    return {name: share for name, share in shares.items() if share}


def without_copies(survey: Survey, copies: dict[str, float]) -> Survey:
    """The survey without the items that hold these columns, until `Survey.requiring` asks for one.

    If that would leave nothing, the table is a toy, and they stay.
    """
    found = {item.name: copies[name] for item in survey.items for name in item.sources if name in copies}
    withheld = Withheld(survey.items, survey.needs, survey.questions, found) if found else None
    rest = replace(survey, withheld=withheld).requiring(())
    return rest if rest.items else survey


def _single_auc(responses: Responses, y: np.ndarray) -> float:
    """The AUC of ranking an item's answers by their share of cases; 0.5 if it has too many to tell."""
    edges = () if responses.number is None else fit_edges(responses, min(10, max(2, len(y) // 20)))
    category = categories(responses, edges)
    size, cases = np.bincount(category), np.bincount(category, weights=y)
    if 10 * len(size) > len(y):
        return 0.5
    order = np.argsort(cases / size)
    cases, others = cases[order], (size - cases)[order]
    return float((cases * (np.cumsum(others) - others / 2)).sum() / (cases.sum() * others.sum()))


def strong_item_notes(survey: Survey, scored: Collection[str]) -> list[Note]:
    """Warn of items so strong that they may be known only after the outcome. Only the user can tell."""
    fewer = min(int(survey.y.sum()), int((~survey.y).sum()))
    if fewer < FEWEST:
        return []
    # On few cases the best of many items looks strong by chance, so the bar rises.
    bar = min(0.98, max(GIVEAWAY_AUC, 0.5 + 2.0 / np.sqrt(fewer)))
    aucs = {}
    for name in (name for name in survey.leaves if name not in scored):
        responses = survey.responses(name)
        given = ~np.isin(responses.code, survey.silent.get(name, ()))
        if min((y := survey.y[given]).sum(), (~y).sum()) >= FEWEST:
            aucs[name] = _single_auc(responses.take(given), y)
    found = [
        f"{name} (AUC {aucs[name]:.2f})" for name in sorted(aucs, key=lambda n: -aucs[n]) if aucs[name] >= bar
    ]
    text = (
        f"Alone, these nearly give the outcome away: {listing(found)}. Exclude any that would not be known "
        "at screening."
    )
    return [Note("gives the outcome away", text, warning=True)] if found else []
