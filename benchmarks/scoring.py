"""`mcbpso predict` on a long table, beside pandas reading and writing only the columns that the form needs.

The tables are simulated: an identifier and 59 questions, answered in codes or in words, some of which need
quotes. The form has four items. Each figure is the least of several runs, which take turns with the peer's.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import call_measured, hardware, print_table, run_measured

COLUMNS, STUDIED = 60, 1500
ITEMS = ["q0", "q1", "q2", "q3"]
ANSWERS = {
    "codes": ["1", "2", "3", "4", "5"],
    "words": ["Never", "Rarely", "Sometimes", "Often", "Yes, always"],
}
PEER = """
import sys, pandas as pd
pd.read_csv(sys.argv[1], usecols=sys.argv[3:]).to_csv(sys.argv[2], index=False)
"""


def simulated(rows, answers, seed):
    """A table and its outcome. Every tenth question is a measurement, and 2% of the others are blank."""
    rng, columns, risk = np.random.default_rng(seed), {"id": np.arange(rows) + 100_000}, np.full(rows, -1.0)
    for i in range(COLUMNS - 1):
        if i % 10 == 0:
            effect = rng.normal(size=rows)
            columns[f"q{i}"] = (50 + 10 * effect).round(1)
        else:
            codes = rng.integers(5, size=rows, dtype=np.int8)
            effect, codes = (codes - 2) / 1.4, np.where(rng.random(rows) < 0.02, -1, codes)
            columns[f"q{i}"] = pd.Categorical.from_codes(codes, ANSWERS[answers])
        risk += effect * (f"q{i}" in ITEMS)
    return pd.DataFrame(columns), (rng.logistic(size=rows) < risk).astype(int)


def prepare(folder, answers, rows):
    """Save a result and tables of `rows` and of three people, and return the id of the form of `ITEMS`."""
    from mcbpso_jax import evaluate, select

    warnings.simplefilter("ignore")
    folder, (studied, ill) = Path(folder), simulated(STUDIED, answers, 0)
    studied.assign(ill=ill).to_csv(path := folder / "study.csv", index=False)
    result = select(path, "ill", max_items=len(ITEMS))
    form = evaluate(result, path, ITEMS)
    result.save(folder / "result", overwrite=True)
    for size in (rows, 3):
        simulated(size, answers, 1)[0].to_csv(folder / f"{size}.csv", index=False)
    return form


def in_process(directory, form, data, out, runs):
    """Seconds to score and write, and for the peer, in a process that has done its imports."""
    from mcbpso_jax import load_result
    from mcbpso_jax.survey import csv_bytes

    warnings.simplefilter("ignore")
    result = load_result(directory)
    ways = (
        lambda: Path(out).write_bytes(csv_bytes(result.predict(data, form, id_column="id"))),
        lambda: pd.read_csv(data, usecols=["id", *ITEMS]).to_csv(out, index=False),
    )

    def seconds(way):
        start = time.perf_counter()
        way()
        return time.perf_counter() - start

    return np.min([list(map(seconds, ways)) for _ in range(runs)], axis=0).tolist()


def measure(folder, form, rows, runs):
    data, out, result = folder / f"{rows}.csv", folder / "scores.csv", folder / "result"
    own = ("-m", "mcbpso_jax", "predict", result, data, "--form", form, "--id", "id", "--overwrite", "--out")
    commands = (*own, out), ("-c", PEER, data, out, "id", *ITEMS)
    # Installed packages have their bytecode, which the first run writes.
    env = {"XDG_CACHE_HOME": str(folder), "PYTHONPYCACHEPREFIX": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
    taken = np.array([[run_measured(*command, env=env)[1:] for command in commands] for _ in range(runs)])
    whole, peak = taken[..., 0].min(axis=0), taken[:, 0, 1].max() * 2**20 / 1e6
    warm = call_measured("benchmarks.scoring", "in_process", str(result), form, str(data), str(out), runs)[0]
    return [*whole, whole[0] / whole[1], peak, *warm, warm[0] / warm[1]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=400_000)
    parser.add_argument("--runs", type=int, default=4)
    options, found = parser.parse_args(), []
    for answers in ANSWERS:
        with tempfile.TemporaryDirectory() as folder:
            # A child's peak memory starts from its parent's, so this process holds no table.
            form = call_measured("benchmarks.scoring", "prepare", folder, answers, options.rows)[0]
            for rows in (options.rows, 3):
                found.append([answers, rows, *measure(Path(folder), form, rows, options.runs)])
    print(hardware(), end="\n\n")
    header = ["Answers", "Rows", "Command, s", "pandas, s", "Ratio", "Peak MB"]
    print_table([*header, "In Python, s", "pandas, s", "Ratio"], found)


if __name__ == "__main__":
    main()
