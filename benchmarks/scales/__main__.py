"""python -m benchmarks.scales [quality] [exhaustive] [speed]. Default: all three."""

import sys
import time
from dataclasses import replace

import numpy as np

from benchmarks.common import hardware, print_table
from benchmarks.scales import data, peers
from benchmarks.searching import prepare_search, run_search
from mcbpso_jax import ScaleSettings, load_scale
from mcbpso_jax.study.run import prepare, run_study
from mcbpso_jax.survey import Reading
from mcbpso_jax.swarm.jobs import run_jobs

ROWS, EVALUATIONS = 300, 150
# For each scale: its table for a draw, the lengths, and the draws.
SCALES = {
    "PHQ-9": (lambda seed: data.phq(), (2, 3, 4), 60),
    "bfi": (lambda seed: data.bfi(), (5, 10, 15), 30),
    "Inventory": (data.inventory, (40,), 8),
}


def split(table, seed):
    order = np.random.default_rng(seed).permutation(len(table))
    return table.iloc[order[:ROWS]], table.iloc[order[ROWS:]]


def mean_and_error(values, sign="+"):
    return f"{np.mean(values):{sign}.4f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.4f}"


def one_draw(table, codebook, lengths, seed):
    """For each length: our estimate, and then the unseen correlation of our form and of each peer's."""
    seen, unseen = split(table, seed)
    (points, member), truth = data.keyed(seen, codebook), peers.Fit(*data.keyed(unseen, codebook))
    result = run_study(
        load_scale(seen, Reading(codebook=codebook)), ScaleSettings(max_items=max(lengths), seed=seed)
    )
    for length in lengths:
        ours = max(
            (m for m in result.contents.front if m.length == length),
            key=lambda m: m.search_scores["scale_fit"],
        )
        masks = [
            table.columns.isin(ours.items),
            *(peer(points, member, length, seed) for peer in peers.PEERS.values()),
        ]
        yield [ours.held_out.correlation, *truth(np.array(masks))]


def quality():
    rows, every = [], []
    for name, (make, lengths, draws) in SCALES.items():
        found = np.array([list(one_draw(*make(seed), lengths, seed)) for seed in range(draws)])
        for length, (estimate, ours, *others) in zip(lengths, found.transpose(1, 2, 0), strict=True):
            every.append([ours.mean(), *((ours - other).mean() for other in (*others, 2 * ours - estimate))])
            gaps = [mean_and_error(ours - other) for other in others]
            rows.append([name, length, draws, f"{ours.mean():.4f}", *gaps, mean_and_error(estimate - ours)])
    ours, *gaps = np.mean(every, axis=0)
    rows.append(["Mean", "", "", f"{ours:.4f}", *(f"{gap:+.4f}" for gap in gaps)])
    print_table(
        ["Scale", "Items", "Draws", "Ours", *(f"Less {name}" for name in peers.PEERS), "Estimate less true"],
        rows,
    )


def ready(table, codebook, most, seed):
    survey = load_scale(table, Reading(codebook=codebook))
    settings = prepare(survey, ScaleSettings(max_items=most))
    return survey, settings, prepare_search(survey, settings, seed)


def exhaustive(runs=30):
    """Whether a search that is stopped early has the best of each length, among all subsets of the PHQ-9."""
    (table, codebook), masks, rows = data.phq(), peers.every_mask(9), []
    for name, take in (
        (f"{ROWS} rows", lambda seed: split(table, seed)[0]),
        ("All rows", lambda seed: table),
    ):
        found = []
        for seed in range(runs):
            search = ready(take(seed), codebook, 9, seed)[2]
            [job], fits = search.jobs, search.evaluator(masks)["scale_fit"]
            [stopped] = run_jobs([replace(job, budget=replace(job.budget, max_evaluations=EVALUATIONS))])
            best = [fits[masks.sum(axis=1) == length].max() for length in range(1, 10)]
            own = [
                -stopped.objectives[stopped.masks.sum(axis=1) == n, -1].min(initial=0) for n in range(1, 10)
            ]
            found.append(np.subtract(best, own))
        hit = np.array(found) < 1e-6
        rows.append(
            [name, f"{hit.all(axis=1).sum()} of {runs}", f"{hit.sum()} of {hit.size}", f"{np.max(found):.4f}"]
        )
    print_table(["Searched", "Runs with every best", "Lengths with the best", "Worst shortfall"], rows)


def speed(draws=5, length=40):
    """Seconds for our search, and for the genetic algorithm to equal its fit on the same covariances."""
    rows = []
    for seed in range(draws):
        table, codebook = data.inventory(seed)
        seen = split(table, seed)[0]
        survey, settings, search = ready(seen, codebook, length, seed)
        began = time.perf_counter()
        run_jobs(search.jobs)
        first, began = time.perf_counter() - began, time.perf_counter()
        run_jobs(search.jobs)
        searching, began = time.perf_counter() - began, time.perf_counter()
        found = run_search(survey, settings, seed)
        whole = time.perf_counter() - began

        fit, scorer, n = peers.Fit(*data.keyed(seen, codebook)), search.evaluator.scorer(), table.shape[1]
        fit.covariance, fit.cross = scorer.covariance[:n, :n].astype(float), scorer.cross[:n].astype(float)
        ours = fit(found.masks).max()
        mask, seconds = peers.evolve(fit, length, seed, enough=ours - 1e-6, patience=np.inf)
        reached = "yes" if fit(mask)[0] >= ours - 1e-6 else f"no, by {ours - fit(mask)[0]:.4f}"
        rows.append([seed, first, searching, whole, seconds, reached, seconds / searching, seconds / whole])
    rows.append(
        [
            "Median",
            *(np.median(c) if isinstance(c[0], float) else "" for c in list(zip(*rows, strict=True))[1:]),
        ]
    )
    header = [
        "Draw",
        "First call, s",
        "Search, s",
        "With set-up, s",
        "Genetic, s",
        "Reached",
        "Ratio",
        "With set-up",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    print(hardware(), end="\n\n")
    parts = {"quality": quality, "exhaustive": exhaustive, "speed": speed}
    for part in sys.argv[1:] or parts:
        parts[part]()
