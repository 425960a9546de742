"""New people who do not look like the old: values outside the training range, and shifted answers."""

from collections.abc import Mapping, Sequence

import numpy as np

from mcbpso_jax.survey.encoding.columns import Column
from mcbpso_jax.survey.items import Item, Responses
from mcbpso_jax.survey.notes import Note, count, listing

# Beyond an end of the training range, a number is odd once it is further out than this many times the
# length of the outermost tenth. That margin is kept between these shares of the whole range.
_TAILS, _MARGINS = 1.5, (0.1, 0.5)
# Answers have shifted when this share of them would have to move, and this many times 1 / sqrt(rows).
_MOVED, _MOVED_ERRORS = 0.25, 2.0
# For a form that holds only means: by this many standard deviations, and this many standard errors more.
_MEAN, _MEAN_ERRORS = 0.6, 3.0


def _usual_range(leaf: Item, seen: tuple[float, ...]) -> tuple[float, float]:
    low, high = seen[0], seen[-1]
    margins = np.full(2, np.inf)
    if leaf.usual:
        points, shares = np.array(leaf.usual).T
        margins = _TAILS * np.abs(points[np.searchsorted(shares, [0.1, 0.9])] - [low, high])
    below, above = np.clip(margins, _MARGINS[0] * (high - low), _MARGINS[1] * (high - low))
    return low - below, high + above


def _outside(leaf: Item, seen: tuple[float, ...], numbers: np.ndarray) -> str | None:
    low, high = _usual_range(leaf, seen)
    far = numbers[(numbers <= low) | (numbers >= high)]
    if not len(far):
        return None
    example = f"such as {far[0]:g}; training had {seen[0]:g} to {seen[-1]:g}"
    return f"{leaf.name} in {count(len(far), 'row')} ({example})"


def _moved(leaf: Item, values: np.ndarray) -> str | None:
    """The widest gap between the two cumulative shares or, without an order, the share that differs."""
    points, before = np.array(leaf.usual).T
    now = np.asarray(np.searchsorted(np.sort(values), points, side="right")) / len(values)
    if leaf.type == "nominal":
        before, now = np.diff(before, prepend=0), np.diff(now, prepend=0)
    gaps = np.abs(now - before)
    distance = gaps.sum() / 2 if leaf.type == "nominal" else gaps.max()
    noise = np.sqrt((1 + len(points) / 10 * (leaf.type == "nominal")) / len(values))
    if distance <= max(_MOVED, _MOVED_ERRORS * noise):
        return None
    at = gaps.argmax()
    answer = f"{points[at]:g}" if leaf.type == "numeric" else leaf.label_of(leaf.answers[int(points[at])])
    answer = f"up to {answer}" if leaf.type in ("numeric", "ordinal") else answer
    return f"{leaf.name} ({answer}: {now[at]:.0%}, and {before[at]:.0%} in training)"


def _mean_moved(leaf: Item, columns: Sequence[Column], responses: Responses) -> str | None:
    """A form of the first format holds each column's mean and spread, and no more."""
    means = [
        column.encode(leaf, responses).mean() for column in columns if column.kind in ("value", "answer")
    ]
    furthest = max(map(abs, means), default=0.0)
    if furthest <= _MEAN + _MEAN_ERRORS / np.sqrt(len(responses.code)):
        return None
    return f"{leaf.name} (its mean is {furthest:.1f} standard deviations or more from training's)"


def shift_notes(
    leaves: Mapping[str, Item], columns: Sequence[Column], responses: Mapping[str, Responses]
) -> list[Note]:
    """Warn, by item, of what another unit, another coding or an undeclared code would cause."""
    outside, moved = [], []
    for name, leaf in leaves.items():
        own = [column for column in columns if column.source == name]
        values = leaf.on_scale(responses[name])
        if not len(values):
            continue
        if seen := next((column.seen for column in own if column.seen), None):
            outside.append(_outside(leaf, seen, values))
        answered = responses[name].take(responses[name].code >= 0)
        moved.append(_moved(leaf, values) if leaf.usual else _mean_moved(leaf, own, answered))
    texts = {
        "out of range": (
            outside,
            "Unusual numbers, well outside those of the study, were scored as given: {}.",
        ),
        "shifted answers": (
            moved,
            "Answers are spread very differently from training's, so the form may not perform as estimated: "
            "{}. Check their units and codes.",
        ),
    }
    return [
        Note(kind, text.format(listing(filter(None, found), 30, "; ")), warning=True)
        for kind, (found, text) in texts.items()
        if any(found)
    ]
