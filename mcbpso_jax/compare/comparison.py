"""The outcome of a comparison, as tables."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mcbpso_jax.compare import statistics
from mcbpso_jax.compare.page import render_comparison
from mcbpso_jax.compare.runs import Allowance
from mcbpso_jax.compare.speed import Speed
from mcbpso_jax.errors import InputError
from mcbpso_jax.outcomes.screening.settings import Settings
from mcbpso_jax.study.locks import locked
from mcbpso_jax.study.storage import check_writable
from mcbpso_jax.survey.files.drafts import write_files
from mcbpso_jax.survey.files.output import csv_bytes


@dataclass(frozen=True)
class Split:
    """The table, and the rows of it that were searched and held out."""

    items: int
    rows: int
    cases: int
    held_out_rows: int
    held_out_cases: int


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Optimisers side by side. Only the columns named `held_out_…` say how forms do on new people.

    Attributes:
        runs: a row for each optimiser and seed, with its indicators and its recommended form.
        progress: the same runs' indicators at rising counts of evaluations.
        fronts: a row for each subset of each run's front, with its objectives in their natural direction.
        burden: the column of `fronts` that performance is traded against, "items" or "cost".
        light: the burden within which the forms of `held_out_pauc_light` were chosen.
        speed: beside pymoo and scikit-learn, if that was timed.
    """

    runs: pd.DataFrame
    progress: pd.DataFrame
    fronts: pd.DataFrame
    settings: Settings
    allowance: Allowance
    split: Split
    burden: str
    light: float
    device: str
    speed: Speed | None = None
    remarks: tuple[str, ...] = ()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each optimiser, best first: its mean rank, and means over the seeds.

        A column that ends in `_se` is a standard error, and `overlap` is how alike the seeds' forms are.
        """
        groups, spread = self.runs.drop(columns="seed").groupby("optimizer"), {}
        for name in ("hypervolume", "held_out_pauc"):
            if name in self.runs:
                spread[f"{name}_se"] = groups[name].sem()
        table = groups.mean(numeric_only=True).assign(
            **spread, overlap=groups["form"].agg(statistics.overlap)
        )
        table.insert(0, "rank", statistics.mean_ranks(self._volumes))
        return table.sort_values(["rank", "hypervolume"], ascending=[True, False])

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Each pair's difference in hypervolume, with a test paired by seed and corrected for all pairs."""
        return statistics.paired_tests(self._volumes[self.summary.index])

    def beaten_by(self, optimizer: str) -> list[str]:
        """The optimisers whose hypervolume is lower than this one's, beyond chance."""
        clear = self.tests[self.tests["p_holm"] < statistics.LEVEL]
        won = np.where(clear["difference"] > 0, clear["optimizer"], clear["other"])
        lost = np.where(clear["difference"] > 0, clear["other"], clear["optimizer"])
        return lost[won == optimizer].tolist()

    @property
    def notes(self) -> list[str]:
        """What a reader must know in order not to misread the tables."""
        notes, due = list(self.remarks), self.allowance.evaluations
        short = self.runs[self.runs["evaluations"] < due].groupby("optimizer")["evaluations"].min()
        if len(short):
            named = ", ".join(f"{name} (as few as {least:,})" for name, least in short.items())
            cause = "stopped improving or " if self.allowance.patience else ""
            notes.append(f"Some runs {cause}ran out of new subsets to propose before {due:,}: {named}.")
        seeds, needed = len(self._volumes), statistics.seeds_needed(len(self.summary))
        if seeds < needed and len(self.summary) > 1:
            notes.append(f"The tests need {needed} seeds or more to tell any of these optimisers apart.")
        return notes

    @property
    def _volumes(self) -> pd.DataFrame:
        return self.runs.pivot(index="seed", columns="optimizer", values="hypervolume")

    def save(self, directory: str | Path, *, overwrite: bool = False) -> None:
        """Write compare.html, runs.csv, progress.csv, fronts.csv and tests.csv."""
        save_comparison(self, Path(directory), overwrite)

    def __repr__(self) -> str:
        return "\n".join([self.summary.round(4).to_string(), *self.notes])


PAGE = "compare.html"
_TABLES = ("runs", "progress", "fronts", "tests")
FILES = (PAGE, *(f"{name}.csv" for name in _TABLES))


def check_vacant(directory: Path) -> None:
    """Refuse a folder whose files a new comparison would replace."""
    if present := [name for name in FILES if (directory / name).exists()]:
        raise InputError(
            f"{directory} already holds {present[0]}. Choose another folder, or replace it with --overwrite "
            "(overwrite=True in Python)."
        )


def save_comparison(comparison: Comparison, directory: Path, overwrite: bool) -> None:
    """Write the page and the tables, all or none."""
    check_writable(directory)
    files = {directory / PAGE: render_comparison(comparison).encode()}
    for name in _TABLES:
        table = getattr(comparison, name)
        if "form" in table:
            table = table.assign(form=table["form"].map("; ".join))
        files[directory / f"{name}.csv"] = csv_bytes(table)
    with locked(directory):
        if not overwrite:
            check_vacant(directory)
        write_files(files)
