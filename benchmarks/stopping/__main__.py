"""Scorecards, and stopping early, on rows that the study never saw. Draws are stored as they finish."""

import argparse
import json
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.common import ROOT, hardware, print_table
from benchmarks.quality.draws import LEAST_UNSEEN, REAL, load
from benchmarks.stopping.draws import run_draw

# Each is a table, the rows drawn, and whether its costs are used.
CASES = [(table, rows, False) for rows in (380, 2000) for table in REAL]
CASES += [("heart", 200, True), ("thyroid", 2000, True)]
# So few rows are left unseen that this table is drawn more often.
MORE_DRAWS = {"heart": 3}


def stored(folder, table, rows, priced, draw):
    path = folder / f"{table}-{rows}-{'costs-' * priced}{draw}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(run_draw(table, rows, draw, priced)))
    return [
        found | {"table": f"{table}, {found['which']}" if priced else table, "rows": rows, "priced": priced}
        for found in json.loads(path.read_text())
    ]


def show(draws, columns):
    """Each table's means, and those of all the tables. `columns` maps a title to (values, format)."""
    values = pd.DataFrame({title: value for title, (value, _) in columns.items()}).loc[draws.index]
    means = values.groupby([draws["table"], draws["rows"]], sort=False).mean()
    lines = [
        [table, f"{rows:,}", *row] for (table, rows), row in zip(means.index, means.to_numpy(), strict=True)
    ]
    formats = ["", "", *(spec for _, spec in columns.values())]
    lines = [
        [format(*pair) for pair in zip(line, formats, strict=True)]
        for line in [*lines, ["Mean", "", *means.mean()]]
    ]
    print_table(["Table", "Rows", *columns], lines)


def print_summary(draws):
    def change(measure, before, after):
        return draws[f"{after} {measure}"] - draws[f"{before} {measure}"], "+z.3f"

    plain, priced = draws[~draws["priced"]], draws[draws["priced"]]
    changes = {f"Change in {name}": change(name, "card", "early") for name in ("sensitivity", "specificity")}
    asked = {"Questions, whole": (draws["whole"], ".1f"), "Stopping": (draws["asked"], ".1f")}
    asked["Share"] = draws["asked"] / draws["whole"], ".0%"
    if len(plain):
        show(
            plain,
            asked | changes | {"Specificity over the fixed form's": change("specificity", "fixed", "early")},
        )
        card = {f"Change in {name}": change(name, "form", "card") for name in ("sensitivity", "specificity")}
        card |= {
            "Sensitivity stated": (draws["card stated sensitivity"], ".2f"),
            "Seen": (draws["card sensitivity"], ".2f"),
        }
        show(
            plain,
            card
            | {
                "Risk of high totals": (draws["high risk"], ".2f"),
                "Cases there": (draws["high seen"], ".2f"),
            },
        )
        means = plain.mean(numeric_only=True)
        print(
            f"Questions stated by the outer folds: {means['stated asked']:.2f}. Asked: {means['asked']:.2f}."
        )
        for name in ("sensitivity", "specificity"):
            stated = means[f"early stated {name}"] - means[f"whole stated {name}"]
            seen = means[f"early {name}"] - means[f"card {name}"]
            print(f"Change in {name} stated: {stated:+.4f}. Seen: {seen:+.4f}.")
        print(f"People whom the whole card refers and a stop clears: {draws['sent home'].sum():.0f}.\n")
    if len(priced):
        cost = {"Cost, whole": (draws["whole cost"], ".1f"), "Stopping": (draws["cost"], ".1f")}
        show(priced, cost | {"Share": (draws["cost"] / draws["whole cost"], ".0%")} | changes)
    for name in ("card", "early"):
        errors = draws[f"{name} share error"].abs().groupby(draws["rows"]).max().round(4).to_dict()
        print(f"Largest error of the stated share referred ({name}), by rows: {errors}")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stopping", description=__doc__)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--store", type=Path, default=ROOT / "runs" / "stopping")
    parser.add_argument("--quick", action="store_true", help="one draw of one table")
    options = parser.parse_args()
    cases, draws = (CASES[:1], 1) if options.quick else (CASES, options.draws)
    found = []
    for draw, case in product(range(draws), cases):
        times = MORE_DRAWS.get(case[0], int(len(load(case[0]).y) >= case[1] + LEAST_UNSEEN))
        for number in range(draw * times, (draw + 1) * times):
            found += stored(options.store, *case, number)
    print(f"{draws} draws. {hardware()}\n")
    print_summary(pd.DataFrame(found))


if __name__ == "__main__":
    main()
