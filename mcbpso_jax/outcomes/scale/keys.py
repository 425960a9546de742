"""From a scale's items, as they were read, to the points of their answers."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from mcbpso_jax.errors import InputError
from mcbpso_jax.outcomes.scale.totals import WIDEST_RATING, Key
from mcbpso_jax.survey import Item, Note, Responses
from mcbpso_jax.survey.cells import carried_number, key, number_of, text_of
from mcbpso_jax.survey.codebook.entry import Entry
from mcbpso_jax.survey.codebook.scales import is_non_answer
from mcbpso_jax.survey.items import OTHER
from mcbpso_jax.survey.notes import count, listing, quoted


def unscorable(item: Item, responses: Responses, entry: Entry) -> str | None:
    """Why an item's answers cannot be added up, or None if they can."""
    if item.type == "nominal":
        return f"its answers ({listing(map(quoted, item.levels), 5)}) have no known order"
    declared = {key(answer) for answer in (*(entry.off_scale or ()), *entry.unusable)}
    for code, answer in enumerate(item.off_scale, item.n_scale):
        rows = int((responses.code == code).sum())
        if rows and key(answer) not in declared and not is_non_answer(item.label_of(answer)):
            held = "words" if item.pooled and key(answer) == OTHER else quoted(answer)
            return f"it holds {held} in {count(rows, 'row')}, which its scale does not have"
    return None


def refusal(name: str, scale: str, reason: str) -> InputError:
    return InputError(
        f"{name} cannot count towards the scale {scale}: {reason}. In the codebook, list its answers "
        "in order under `levels`, and any that mean no answer under `missing`, or leave its `scale` empty."
    )


def make_keys(
    items: Mapping[str, Item],
    responses: Mapping[str, Responses],
    scales: Mapping[str, str],
    directions: Mapping[str, bool | None],
) -> tuple[tuple[Key, ...], list[Note]]:
    """The key of each item that `scales` names, and what was assumed in making them."""
    keys, counted = {}, []
    for name, scale in scales.items():
        code, number = responses[name]
        values = () if number is not None else _numbers(items[name])
        if values is None:
            values = tuple(map(float, range(len(items[name].levels))))
            counted += [name] * (len(values) > 2)
        seen = values if number is None else number[code == 0]
        keys[name] = Key(
            name,
            scale,
            values,
            float(np.min(seen)),
            float(np.max(seen)),
            not np.mod(seen, 1).any(),
            directions[name],
        )
    for scale in dict.fromkeys(scales.values()):
        numeric = [one for one in keys.values() if one.scale == scale and not one.values]
        if numeric and all(one.whole for one in numeric):
            low, high = min(one.low for one in numeric), max(one.high for one in numeric)
            if high - low <= WIDEST_RATING:
                keys |= {one.item: replace(one, low=low, high=high) for one in numeric}
    return tuple(keys.values()), _assumptions(keys, counted)


def _numbers(item: Item) -> tuple[float, ...] | None:
    """The numbers that an item's levels are or carry, if they all do."""
    if item.tick:
        return 0.0, 1.0
    numbers = [number_of(level) for level in item.levels]
    if None in numbers:
        numbers = [(carried_number(level) or [None])[0] for level in item.levels]
    return None if None in numbers else tuple(float(number or 0) for number in numbers)


def _assumptions(keys: Mapping[str, Key], counted: list[str]) -> list[Note]:
    turned: dict[float, list[str]] = {}
    for one in keys.values():
        if one.reversed:
            turned.setdefault(one.low + one.high, []).append(one.item)
    notes = [
        Note("reversed", f"Reversed as {text_of(ends)} minus the answer: {listing(names, 12)}.")
        for ends, names in turned.items()
    ]
    if counted:
        text = (
            f"The answers to {listing(counted)} are words, and score 0, 1, 2 and so on, in their order. For "
            "other points, give `levels` such as 1=Never;2=Sometimes in the codebook."
        )
        notes.append(Note("worded answers", text))
    return notes
