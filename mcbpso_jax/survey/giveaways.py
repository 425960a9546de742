"""Items that give the outcome away: those that reproduce it are set aside, and strong ones are named."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from mcbpso_jax.survey.encoding.columns import categories, fit_edges
from mcbpso_jax.survey.items import BLANK, Responses
from mcbpso_jax.survey.notes import Note, listing
from mcbpso_jax.survey.survey import Survey, Withheld

GIVEAWAY_AUC = 0.85
# With fewer rows of either outcome, chance reproduces it too easily.
_FEWEST = 10
# An item that most rows left blank needs this many of each.
_FEWEST_IF_SPARSE = 30
# An item reproduces the outcome if it errs on at most these shares of all rows, and of the rarer outcome's.
_OF_ROWS, _OF_RARER = 0.025, 0.15


def _longest_gain(gains: np.ndarray) -> float:
    """The greatest sum of any run of neighbours."""
    sums = np.concatenate([[0], np.cumsum(gains)])
    return float((sums - np.minimum.accumulate(sums)).max())


def _least_errors(responses: Responses, y: np.ndarray) -> float:
    """The errors of the best verdict for each answer, or for the numbers inside and outside one range."""
    code, number = responses
    errors, rest = 0.0, np.ones(len(y), bool)
    if number is not None:
        rest, own = code != 0, y[code == 0]
        gains = np.bincount(np.unique(number[~rest], return_inverse=True)[1], 2.0 * own - 1)
        errors = min(own.sum() - _longest_gain(gains), (~own).sum() - _longest_gain(-gains))
    size, cases = np.bincount(code[rest] + 2), np.bincount(code[rest] + 2, y[rest])
    # An answer that one row gave would be right whatever the outcome.
    return errors + np.minimum(cases, size - cases).sum() + (size == 1).sum()


def agreement(responses: Responses, y: np.ndarray) -> float | None:
    """The share of answers from which the outcome can be read off, if that is all but every one."""
    given = responses.code != BLANK
    rarer, own = min(y.sum(), (~y).sum()), y[given]
    answered = min(own.sum(), (~own).sum())
    if answered < max(_FEWEST, min(rarer / 2, _FEWEST_IF_SPARSE)):
        return None
    errors = _least_errors(responses.take(given), own)
    # One error is added, since a small sample flatters a strong item.
    close = not errors or errors + 1 <= min(_OF_ROWS * len(own), _OF_RARER * answered)
    return 1 - errors / len(own) if close else None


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
    if fewer < _FEWEST:
        return []
    # On few cases the best of many items looks strong by chance, so the bar rises.
    bar = min(0.98, max(GIVEAWAY_AUC, 0.5 + 2.0 / np.sqrt(fewer)))
    aucs = {}
    for name in (name for name in survey.leaves if name not in scored):
        responses = survey.responses(name)
        given = ~np.isin(responses.code, survey.silent.get(name, ()))
        if min((y := survey.y[given]).sum(), (~y).sum()) >= _FEWEST:
            aucs[name] = _single_auc(responses.take(given), y)
    found = [
        f"{name} (AUC {aucs[name]:.2f})" for name in sorted(aucs, key=lambda n: -aucs[n]) if aucs[name] >= bar
    ]
    text = (
        f"Alone, these nearly give the outcome away: {listing(found)}. Exclude any that would not be known "
        "at screening."
    )
    return [Note("gives the outcome away", text, warning=True)] if found else []
