"""Pricing afterwards: the second stage of Ali and others, for subsets from any search."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.objectives import MEASURES, sign
from mcbpso_jax.structs import plain
from mcbpso_jax.study.result import Result, Source, opened
from mcbpso_jax.survey import Data, Table, read_table, split_names
from mcbpso_jax.survey.costs import CostSource, CostTable, read_costs
from mcbpso_jax.survey.names import Names
from mcbpso_jax.swarm.pareto import on_front


def price(
    source: Source | Data,
    costs: CostSource | None = None,
    *,
    budget: float | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Price a result's forms, or any list of subsets, cheapest first, and mark those that another beats.

    Args:
        source: a result, a fitted estimator or a result's folder. Or a file or a DataFrame of subsets, with
            the column `items` (names separated by ";"), and perhaps `id` and a measure such as `error`.
        costs: a file, a DataFrame or a mapping. Default: those that the result was run with.
        budget: adds the column `within_budget`.
        encoding: of the text files. Default: UTF-8.
    """
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path is not None and not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if not (isinstance(source, pd.DataFrame | Table) or (path and not path.is_dir())):
        return price_result(opened(source), costs, budget=budget, encoding=encoding)
    if costs is None:
        raise InputError("A list of subsets needs a cost table. Name one with --costs.")
    return price_list(cast(Data, source), costs, budget=budget, encoding=encoding)


def undominated(cost: np.ndarray, loss: np.ndarray) -> np.ndarray:
    """Which subsets no other one beats: as good on both counts and better on one.

    Equal subsets all stay. So does one whose loss is NaN, which beats nothing.
    """
    return on_front(np.column_stack([cost, loss]))


def price_subsets(
    subsets: Sequence[Sequence[str]],
    costs: CostSource | CostTable,
    *,
    scores: Sequence[float] | np.ndarray | None = None,
    measure: str = "error",
    budget: float | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """One row for each list of item names: its `items`, `cost` and `relative_cost`.

    Args:
        scores: each subset's performance, all on the same rows. It is listed, with `dominated`.
        measure: what `scores` are, which says whether higher is better.
        budget: adds the column `within_budget`.
    """
    if budget is not None and not (math.isfinite(budget) and budget >= 0):
        raise InputError(f"budget must be a number, 0 or more, not {budget!r}.")
    if any(isinstance(subset, str) for subset in subsets):
        raise InputError('Each subset must be a list of item names, such as ["age", "sex"].')
    named = list(dict.fromkeys(name for subset in subsets for name in subset))
    if not isinstance(costs, CostTable):
        costs = read_costs(costs, encoding=encoding)
    spellings, place = Names(costs.names), {name: index for index, name in enumerate(costs.names)}
    if absent := [name for name in named if spellings.get(name) is None]:
        raise InputError(f"The cost table gives no cost for {', '.join(map(repr, absent))}.")
    masks = np.zeros((len(subsets), len(place)), bool)
    for mask, subset in zip(masks, subsets, strict=True):
        mask[[place[spellings.find(name, "a subset")] for name in subset]] = True

    table = pd.DataFrame({"items": map(list, subsets), "cost": costs.price(masks)})
    table["relative_cost"] = costs.relative(masks)
    if scores is not None:
        if len(scores) != len(subsets):
            raise InputError(f"There are {len(scores)} scores for {len(subsets)} subsets.")
        table[measure] = np.asarray(scores, float)
        table["dominated"] = ~undominated(table["cost"].to_numpy(), sign(measure) * table[measure].to_numpy())
    if budget is not None:
        table["within_budget"] = table["cost"] <= budget
    return table


def price_list(
    subsets: Data, costs: CostSource, *, budget: float | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Price a table of subsets, cheapest first.

    The table has the column `items`, with names separated by ";". It may have `id`, and a column of
    performance named after its measure, such as `error` or `search_pauc`.
    """
    table = read_table(subsets, encoding)
    if table.frame.empty:
        raise InputError("The list of subsets is empty.")
    texts = table.text("items", "a list of subsets")
    lists = [split_names(text) for text in texts]
    found = [(m, c) for m in MEASURES for name in (m, f"search_{m}") if (c := table.names.get(name))]
    measure, scores = "error", None
    if found:
        measure, column = found[0]
        cells = table.cells(column)
        if cells.words:
            raise InputError(f"The column {column} must hold numbers, not {cells.words[0]!r}.")
        scores = cells.number
    priced = price_subsets(lists, costs, scores=scores, measure=measure, budget=budget, encoding=encoding)
    priced.insert(0, "id", table.text("id") if table.names.get("id") else np.arange(1, len(lists) + 1))
    return priced.sort_values("cost", kind="stable", ignore_index=True)


def price_result(
    result: Result,
    costs: CostSource | None = None,
    *,
    budget: float | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Price a result's forms, cheapest first. Default: by the costs that it was run with.

    Forms are compared on their search scores, which all come from the same rows. Choosing among them by their
    held-out figures would make those optimistic too.
    """
    settings, members = result.contents.settings, result.contents.front
    if costs is None and settings.costs is None:
        raise InputError("The result was run without costs. Name a cost table with --costs.")
    measure = result.contents.ranking
    priced = price_subsets(
        [member.items for member in members],
        CostTable.from_dict(plain(settings.costs)) if costs is None else _table(result, costs, encoding),
        scores=np.array([member.search_scores.get(measure) for member in members], float),
        measure=measure,
        budget=budget,
    ).rename(columns={measure: f"search_{measure}"})
    priced.insert(0, "id", [member.id for member in members])
    shown = measure if measure in ("error", "auc") else result.outcome.shown_measures[0]
    if any(member.held_out for member in members):
        priced[f"held_out_{shown}"] = np.array([getattr(m.held_out, shown, None) for m in members], float)
    return priced.sort_values("cost", kind="stable", ignore_index=True)


def _table(result: Result, costs: CostSource, encoding: str | None) -> CostTable:
    """The costs of a result's candidates. Only those that a form asks must have one."""
    data = result.contents.data
    needed = {
        item.name
        for form in result.forms.values()
        for item in form.encoder.items
        if item.role != "on record" and not (item.derived_from and set(item.derived_from) <= set(form.items))
    }
    free = [name for name in data.items if name not in needed]
    return read_costs(costs, data.items, ignore=data.set_aside, free=free, encoding=encoding)
