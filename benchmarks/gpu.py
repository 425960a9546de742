"""One command for a GPU or TPU machine: check its results against the CPU's, time it, and write the figures.

Each step runs in a process of its own with a time limit. A step that fails or runs out of time is reported
while the others go on, and the page is written after every step. The exit status is 1 if any failed, or if
the results disagree. Without the children's table, a simulated one of the same shape is used.

With --compile-only it needs no card, and prints what each program of a `guided` and a `paper` study would
launch on an H100. It runs both studies on the CPU to find those programs.
"""

import argparse
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import speed, tables
from benchmarks.common import call_measured, hardware, markdown_table, print_table, use_all_cores
from benchmarks.speed import ROWS, random_masks, timed
from mcbpso_jax.survey import survey_from_arrays

# A near tie that rounding flips moves one subset's area by a step, so the limit is on the mean difference.
TOLERANCE = {
    "pauc": 5e-4,
    "pauc, wide subsets": 1e-3,
    "pauc, long table": 5e-4,
    "redundancy": 1e-4,
    "guide_fit": 1e-4,
    "guided search's best fit": 5e-3,
}
LONG_ROWS = 5000
ON_CPU = {"JAX_PLATFORMS": "cpu"}
# Without a card JAX must be kept from looking for one, and XLA from asking cub how much memory a sort takes.
NO_CARD = ON_CPU | {"XLA_FLAGS": "--xla_gpu_enable_cub_radix_sort=false"}


def table(rows=ROWS):
    """Random rows of the children's table, or of a simulated one if that is absent."""
    if tables.TABLES["children"].path.exists():
        return speed.children(rows)
    rng = np.random.default_rng(0)
    y = rng.permutation(rows) < 0.134 * rows
    codes = np.minimum(rng.integers(0, 4, (rows, 97)) + (y[:, None] & (rng.random((rows, 97)) < 0.1)), 3)
    return survey_from_arrays(pd.DataFrame(codes).add_prefix("q"), y)


def compile_study(method, rows):
    """A row of counts for each program of a study with this method's defaults."""
    from benchmarks import gpu_programs, h100
    from mcbpso_jax import Settings

    found = gpu_programs.of_study(table(rows), Settings(method=method))
    return [[program.name, *h100.describe(program)] for program in found]


def compile_only(rows):
    if not any(importlib.util.find_spec(f"jax_cuda{version}_plugin") for version in (12, 13)):
        sys.exit("Compiling for a GPU needs its compiler, but no card: pip install '.[cuda]'")
    for method in ("guided", "paper"):
        counts = call_measured("benchmarks.gpu", "compile_study", method, rows, env=NO_CARD)[0]
        print_table([f"`{method}`, {rows:,} rows", "Launches", "Waits", "Host callbacks", "GB"], counts)


def objectives():
    """The hardware, and the objectives of fixed subsets and of a search."""
    import jax

    from mcbpso_jax import swarm

    short, long = table(), table(LONG_ROWS)
    paper, guided = tables.fitness(short, method="paper"), tables.fitness(short, max_items=16)
    problem = speed.encoded(short)[0]
    narrow, wide = random_masks(problem, 64), random_masks(problem, 64, 60, 200)
    bits, pauc = paper(narrow).T
    searched = swarm.run(jax.random.key(0), guided, guided.limits, "balanced", 64, 30)
    found = {
        "pauc": pauc,
        "pauc, wide subsets": paper(wide)[:, 1],
        "pauc, long table": tables.fitness(long, method="paper", objectives=["pauc"], max_items=3)(
            np.eye(len(long.items), dtype=bool)[:16] | np.eye(len(long.items), k=20, dtype=bool)[:16]
        )[:, 0],
        "redundancy": bits,
        "guide_fit": guided(narrow)[:, -1],
        "guided search's best fit": searched.objectives[:, -1].min(keepdims=True),
    }
    return {name: np.asarray(found[name]).tolist() for name in TOLERANCE}


def machine():
    import jax

    return hardware(), jax.default_backend()


def rates(counts):
    """Subsets a second and the first call's seconds, for batches of each size."""
    from mcbpso_jax.fitness.wrapper import Wrapper

    use_all_cores()
    problem = speed.encoded(table())[0]
    wrapper, results = Wrapper(problem), []
    for count in counts:
        masks = random_masks(problem, count)
        first, *later = (timed(wrapper, masks)[0] for _ in range(3))
        results.append((f"{count:,} subsets at once", count / min(later), first))
    return results


def baseline_rate(count):
    """The same for scikit-learn on all cores, without SMOTE if imbalanced-learn is absent."""
    from mcbpso_jax.fitness.baseline import BaselineWrapper

    problem, smote = speed.encoded(table())[0], importlib.util.find_spec("imblearn") is not None
    baseline, masks = BaselineWrapper(problem, smote=smote, n_jobs=-1), random_masks(problem, count)
    first, later = (timed(baseline, masks)[0] for _ in range(2))
    return [("scikit-learn, all cores" + ("" if smote else ", no SMOTE"), count / later, first)]


def large_search(particles, iterations):
    """A `paper` search, with and without compilation."""
    with tempfile.TemporaryDirectory() as cache:
        first, again = speed.swarm_search(iterations, cache, particles, table)
    return [(particles, iterations, first[1], first[0], again[0])]


def study(method, rows, iterations):
    """The seconds of a whole study with compilation and without, and its front. Nothing is cached on disk."""
    from mcbpso_jax import Settings, run_study

    use_all_cores()
    survey, settings = table(rows), Settings(method=method, n_iterations=iterations)
    (first, _), (again, result) = (timed(run_study, survey, settings) for _ in range(2))
    return first, again, result.record["front"]


class Page:
    """The figures so far. It is written out whenever it changes, so a run cut short still leaves it."""

    def __init__(self, folder, command):
        source = "the children's table" if tables.TABLES["children"].path.exists() else "a simulated table"
        self.folder, self.name, self.failures = folder, "an unknown device", []
        self.parts = [f"From `{command}`, on {ROWS} rows of {source} unless stated."]

    def step(self, limit, function, *arguments, env=None):
        """A function's result from a process of its own, or None if it fails."""
        began = time.monotonic()
        try:
            return call_measured("benchmarks.gpu", function, *arguments, env=env, timeout=limit)[0]
        except subprocess.CalledProcessError as error:
            self.failures.append(
                f"`{function}{arguments}` failed or passed {limit} s (status {error.returncode})."
            )
            return None
        finally:
            print(f"{function}{arguments}: {time.monotonic() - began:.0f} s", file=sys.stderr, flush=True)

    def write(self, *parts):
        self.parts += parts
        failures = (f"**Failed:** {failure}" for failure in self.failures)
        text = "\n\n".join([f"# Speed on {self.name}", *self.parts, *failures]) + "\n"
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / (re.sub(r"\W+", "-", self.name.split(",")[0].split(" with ")[0]).lower() + ".md")
        path.write_text(text, encoding="utf-8")
        return text, path


def check_agreement(page, quick):
    found, reference = page.step(300, "objectives"), page.step(120, "objectives", env=ON_CPU)
    rows = []
    for measure, limit in TOLERANCE.items() if found and reference else ():
        gap = np.abs(np.subtract(found[measure], reference[measure]))
        rows.append((measure, gap.mean(), gap.max(), limit))
        if not gap.mean() <= limit:
            page.failures.append(f"{measure} differs from the CPU's.")
    page.write(markdown_table(["Beside the CPU", "Mean difference", "Largest", "Limit on the mean"], rows))


def time_fitness(page, quick):
    rows = page.step(240, "rates", [30, 200] if quick else [30, 100_000]) or []
    rows += page.step(60, "baseline_rate", 8 if quick else 200) or []
    page.write(markdown_table(["Super Learner, 4 to 16 columns", "Subsets a second", "First call, s"], rows))


def time_large_swarm(page, quick):
    rows = page.step(300, "large_search", 60 if quick else 100_000, 2) or []
    page.write(
        markdown_table(["Particles", "Iterations", "Evaluations", "First search, s", "Again, s"], rows)
    )


def time_studies(page, quick):
    """Each study twice on the device, each compiled afresh, and once on the CPU."""
    rows = []
    for method in ("guided", "paper"):
        options = method, ROWS if quick else LONG_ROWS, 2 if quick else None
        runs = [page.step(420, "study", *options, env=env) for env in (None, None, ON_CPU)]
        if all(runs):
            ours, twin, cpu = runs
            rows.append([method, options[1], *ours[:2], *cpu[:2], cpu[1] / ours[1], ours[2] == twin[2]])
            if ours[2] != twin[2]:
                page.failures.append(f"Two runs of one seed give different {method} fronts.")
    header = ["Study", "Rows", "First, s", "Again, s", "CPU first, s", "CPU again, s", "Times faster again"]
    page.write(markdown_table([*header, "One seed, one front"], rows))


PARTS = {
    "agreement": check_agreement,
    "fitness": time_fitness,
    "swarm": time_large_swarm,
    "studies": time_studies,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only some of: {', '.join(PARTS)}")
    parser.add_argument("--out", type=Path, default=os.environ.get("OUT", "docs/benchmarks"), help="a folder")
    parser.add_argument("--quick", action="store_true", help="a small run, which also works on a CPU")
    parser.add_argument("--compile-only", action="store_true", help="counts for an H100, with no card")
    parser.add_argument("--rows", type=int, default=ROWS, help="of the table, with --compile-only")
    options = parser.parse_args()
    if options.compile_only:
        return compile_only(options.rows)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")

    page = Page(
        options.out, " ".join(["python -m benchmarks.gpu", *options.parts]) + " --quick" * options.quick
    )
    page.name, backend = page.step(90, "machine") or (page.name, None)
    if backend == "cpu" and not options.quick:
        sys.exit(
            "JAX finds no accelerator. Install the cuda or tpu extra, or pass --quick or --compile-only."
        )
    for part in options.parts or PARTS:
        PARTS[part](page, options.quick)
    text, path = page.write()
    print(f"{text}\nWritten to {path}")
    sys.exit(bool(page.failures))


if __name__ == "__main__":
    main()
