"""How often pure noise from repeated people is called better than chance.

Each of 75 people has four rows of 40 random ratings and one random outcome. A visit repeats the person's
answers exactly, or draws a fifth of them afresh.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.common import hardware, print_table
from mcbpso_jax import Settings, run_study
from mcbpso_jax.survey import Reading, load_survey

PEOPLE, VISITS, ITEMS = 75, 4, 40
# Per design: the share of answers drawn afresh at each visit, whether there is an identifier, and --groups.
DESIGNS = {
    "visits with an identifier": (0.2, True, None),
    "copies without one": (0.0, False, None),
    "copies, with --groups none": (0.0, False, "none"),
}


def visits(seed, afresh, identified):
    rng, person = np.random.default_rng(seed), np.repeat(np.arange(PEOPLE), VISITS)
    answers = rng.integers(1, 6, (PEOPLE, ITEMS))[person]
    answers = np.where(rng.random(answers.shape) < afresh, rng.integers(1, 6, answers.shape), answers)
    frame = pd.DataFrame(answers).add_prefix("q").assign(ill=rng.permutation(PEOPLE)[person] < PEOPLE // 3)
    return frame.assign(record_id=person) if identified else frame


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--quick", action="store_const", const=1, dest="draws")
    draws, rows = parser.parse_args().draws, []
    for name, (afresh, identified, groups) in DESIGNS.items():
        surveys = (
            load_survey(visits(seed, afresh, identified), "ill", Reading(groups=groups))
            for seed in range(draws)
        )
        found = [
            run_study(survey, Settings(seed=seed)).contents.estimate for seed, survey in enumerate(surveys)
        ]
        beaten = sum(estimate.chance.beaten for estimate in found)
        rows.append([name, f"{np.mean([estimate.auc for estimate in found]):.2f}", f"{beaten} of {draws}"])
    print(f"{hardware()}\n")
    print_table(["Rows", "Mean held-out AUC", "Called better than chance"], rows)


if __name__ == "__main__":
    main()
