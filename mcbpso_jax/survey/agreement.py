"""Whether one column reproduces the outcome, as one that the outcome was computed from does."""

import numpy as np

from mcbpso_jax.survey.items import BLANK, Responses

# With fewer rows of either outcome, chance reproduces it too easily.
FEWEST = 10
# An item that most rows left blank needs this many of each.
_IF_SPARSE = 30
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
    if answered < max(FEWEST, min(rarer / 2, _IF_SPARSE)):
        return None
    errors = _least_errors(responses.take(given), own)
    # One error is added, since a small sample flatters a strong item.
    close = not errors or errors + 1 <= min(_OF_ROWS * len(own), _OF_RARER * answered)
    return 1 - errors / len(own) if close else None
