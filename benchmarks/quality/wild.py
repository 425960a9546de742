"""One wild cell in a table's strongest item: does the item stay on the form, and does the form suffer?

Each draw of 380 rows is read and searched twice, once as it is and once with one non-case's answer replaced:
by 666 among yes/no answers, and by 100 times the greatest value among numbers. No codebook is used.

    python -m benchmarks.quality.wild
"""

import argparse

import numpy as np

from benchmarks import tables
from benchmarks.common import hardware, print_table
from benchmarks.searching import run_search
from mcbpso_jax import Settings
from mcbpso_jax.evaluation.measures import pauc
from mcbpso_jax.fitness.guide import strongest_items
from mcbpso_jax.survey import load_survey

TABLES = ("hospital", "lending", "telecom", "remote", "cells")


def searched_form(seen, unseen, seed):
    """The recommended items, their pAUC on the unseen rows, and the strongest item."""
    survey = load_survey(seen, "is_case")
    searched = run_search(survey, Settings().resolve(survey), seed)
    mask = searched.masks[searched.recommended]
    encoder = searched.encoder.select(mask)
    scores = searched.evaluator.fit(mask).score(encoder.read(unseen).matrix)
    area = pauc(unseen["is_case"].to_numpy(bool), scores, np.ones(len(scores)), 0.8)
    return encoder.names, area, survey.names[strongest_items(searched.problem)[0]]


def one_draw(frame, seed):
    """Whether the strongest item is on the form, and the form's pAUC: first clean, then spoiled."""
    seen = frame.sample(380, random_state=seed)
    unseen = frame.drop(seen.index)
    items, clean, strongest = searched_form(seen, unseen, seed)
    column = seen[strongest]
    wild = 100 * column.max() if column.dtype.kind in "if" and column.nunique() > 2 else 666
    spoiled = column.astype(object).mask(seen.index == seen["is_case"].idxmin(), wild)
    after, area, _ = searched_form(seen.assign(**{strongest: spoiled}), unseen, seed)
    return strongest in items, strongest in after, clean, area


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    draws, rows = parser.parse_args().draws, []
    for name in TABLES:
        frame = tables.suite_frame(name)
        before, after, clean, spoiled = np.array([one_draw(frame, seed) for seed in range(draws)]).T
        change = (spoiled - clean) / clean.mean()
        error = change.std(ddof=1) / np.sqrt(draws)
        rows.append([name, int(before.sum()), int(after.sum()), f"{change.mean():+.1%} ± {error:.1%}"])
    print(f"{hardware()}; {draws} draws\n")
    print_table(["Table", "Forms with the item, clean", "With the wild cell", "Change in pAUC ± SE"], rows)


if __name__ == "__main__":
    main()
