"""What a form that can be fielded costs in partial AUC, on the children's table.

Forms of at most 10 questions are chosen on the same draws under three codebooks: as published, with the gates
of docs/examples/children_gates.csv, and with its roles too. An orphan is a follow-up on a form that lacks its
gate.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks import tables
from benchmarks.common import hardware, print_table
from benchmarks.searching import run_search
from mcbpso_jax import Settings
from mcbpso_jax.evaluation import measures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=380)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--quick", action="store_const", const=2, dest="draws")
    arguments = parser.parse_args()
    published = tables.TABLES["children"].reading.codebook
    overlay = pd.read_csv(tables.CHILDREN_GATES, dtype=str)
    surveys = {
        "no gates": tables.load("children"),
        "gates": tables.load("children", codebook=[published, overlay[["item", "asked_if"]]]),
        "gates and roles": tables.load("children", codebook=[published, overlay]),
    }
    gates = {item.name: set(item.gates) for item in surveys["gates"].items}

    rows, free = [], None
    for name, survey in surveys.items():
        areas, orphaned, forms = [], 0, 0
        for seed in range(arguments.draws):
            seen, unseen = tables.draw(survey, arguments.rows, seed)
            found = run_search(seen, Settings().resolve(seen), seed)
            for mask in found.masks:
                items = {survey.names[index] for index in np.flatnonzero(mask)}
                orphaned += any(not gates.get(item, set()) <= items for item in items)
            forms += len(found.masks)
            mask = found.masks[found.recommended]
            scores = found.evaluator.fit(mask).score(found.encoder.select(mask).matrix(unseen))
            areas.append(measures.pauc(unseen.y, scores, np.ones(len(scores)), 0.8))
        free = np.array(areas) if free is None else free
        change = np.array(areas) - free
        error = change.std(ddof=1) / np.sqrt(len(change))
        rows.append(
            [name, f"{np.mean(areas):.4f}", f"{change.mean():+.4f} ± {error:.4f}", f"{orphaned} of {forms}"]
        )
    print(f"{hardware()}; {arguments.draws} draws of {arguments.rows:,} rows\n")
    print_table(["Codebook", "pAUC on unseen rows", "Change ± SE", "Forms with an orphan"], rows)


if __name__ == "__main__":
    main()
