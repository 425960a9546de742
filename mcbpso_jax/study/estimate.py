"""What the outer folds say about a study's forms."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict

from mcbpso_jax.evaluation import measures
from mcbpso_jax.evaluation.assessment import assess
from mcbpso_jax.evaluation.figures import Assessment, Measures, OperatingPoints
from mcbpso_jax.evaluation.operating_points import DIGITS, asked_sensitivities
from mcbpso_jax.evaluation.people import People, screen_in_use
from mcbpso_jax.evaluation.sampling import Sample
from mcbpso_jax.evaluation.sweeps import sweep
from mcbpso_jax.forms.cutoff import Ranking
from mcbpso_jax.forms.group_cutoffs import GroupCutOffs
from mcbpso_jax.methods.front import Subset, best_within
from mcbpso_jax.study.outer_folds import Fold, Trial
from mcbpso_jax.study.pooled import Pooled, Pools
from mcbpso_jax.study.saving.schema import AtCost, AtLength, Comparisons, FoldTable, Tested, TestedSubset
from mcbpso_jax.study.settings import Settings
from mcbpso_jax.survey import Survey


class Estimates(Pools):
    """Held-out performance of ways of choosing a form."""

    def __init__(
        self, survey: Survey, settings: Settings, folds: Sequence[Fold], asked: float | None = None
    ) -> None:
        super().__init__(survey, settings, folds, asked)
        design = survey.weights, survey.groups, survey.strata
        self.sample = Sample(survey.y, *design, settings.seed, self.recommended.repeats)
        self._summaries: dict[Pooled, Measures] = {}
        self._people = People(
            self.sample,
            folds=self.recommended.gather(lambda fold, trial: np.full(len(trial.scores), fold)),
            min_sensitivity=settings.min_sensitivity,
            seed=settings.seed,
            subgroups=survey.subgroups,
            screen=screen_in_use(survey.reading.versus, survey.versus),
        )

    def summary(self, pooled: Pooled) -> Measures:
        """The areas and shares, with intervals."""
        if pooled not in self._summaries:
            floor, mean = self._settings.min_sensitivity, self._fold_mean(pooled)
            self._summaries[pooled] = measures.measure(
                self.sample, pooled.ranks, pooled.flagged(), floor, pooled.called(), mean
            )
        return self._summaries[pooled]

    def assessment(self, pooled: Pooled | None = None) -> Assessment:
        """A procedure in full. Default: the recommended form's."""
        pooled = pooled or self.recommended
        return assess(
            self._people,
            self.summary(pooled),
            scores=pooled.ranks,
            flagged=pooled.flagged(),
            risk=pooled.risk(),
            common=pooled.flagged_by_common(),
            promised=self._asked,
        )

    def operating_points(
        self, pooled: Pooled, scores: np.ndarray, groups: GroupCutOffs | None
    ) -> OperatingPoints:
        """The table of a form that gives the survey's rows these scores."""
        asked, ranking = (
            asked_sensitivities(self._settings.min_sensitivity),
            Ranking(scores, self._survey.weights),
        )
        own = {
            name: pooled.exact_thresholds(ranking, asked, among=rows)
            for name, rows in pooled.group_rows(groups).items()
        }
        common = None if groups is None else pooled.sweep(asked)
        held_out = sweep(self._people, pooled.sweep(asked, groups), common, DIGITS)
        return OperatingPoints(asked, pooled.exact_thresholds(ranking, asked), own or None, held_out)

    def comparisons(self, front: Sequence[Subset]) -> Comparisons:
        """Performance at each of the front's lengths and costs, and of the two comparators."""
        lengths = sorted({member.length for member in front})
        costs = sorted({member.cost for member in front if member.cost is not None})
        return Comparisons(
            by_length=[AtLength(length=n, **asdict(self._best_within(length=n))) for n in lengths],
            by_cost=[AtCost(cost=cost, **asdict(self._best_within(cost=cost))) for cost in costs],
            all_items=self.summary(self._pool(lambda fold: fold.all_items)),
            strongest_items=self.summary(self._pool(lambda fold: fold.strongest_items)),
        )

    def times_chosen(self) -> Counter[str]:
        """In how many folds each item is on the recommended form."""
        return Counter(item for fold in self._folds for item in fold.members[fold.recommended].items)

    def fold_tables(self) -> list[FoldTable]:
        """Each fold's front, every member tested on that fold's held-out rows."""
        all_items, tables = self._pool(lambda fold: fold.all_items), []
        for number, fold in enumerate(self._folds):
            front = []
            for index, (member, trial) in enumerate(zip(fold.members, fold.trials, strict=True)):
                pooled = (
                    self.recommended if index == fold.recommended else self.matching(member, fold.members)
                )
                front.append(TestedSubset(**asdict(member), **asdict(self._tested(number, trial, pooled))))
            cases = int(self._survey.y[fold.rows].sum())
            everything = self._tested(number, all_items.trials[number], all_items)
            tables.append(
                FoldTable(len(fold.rows), cases, fold.evaluations, fold.recommended, front, everything)
            )
        return tables

    def _best_within(self, **limit: float) -> Measures:
        measure = self._settings.objective_names[-1]
        return self.summary(self._pool(lambda fold: fold.trials[best_within(fold.members, measure, **limit)]))

    def _fold_pauc(self, number: int, trial: Trial) -> float:
        rows = self._folds[number].rows
        y, weights = self.sample.y[rows], self.sample.weights[rows]
        return measures.pauc(y, trial.scores, weights, self._settings.min_sensitivity)

    def _fold_mean(self, pooled: Pooled) -> float:
        """The paper's way of averaging, which small folds bias upward."""
        return float(np.nanmean([self._fold_pauc(*pair) for pair in enumerate(pooled.trials)]))

    def _tested(self, number: int, trial: Trial, pooled: Pooled) -> Tested:
        rows = self._folds[number].rows
        y, weights = self.sample.y[rows], self.sample.weights[rows]
        threshold = pooled.threshold(number, trial)
        flagged = pooled.verdicts(number, trial)
        with np.errstate(invalid="ignore"):
            return Tested(
                pauc=self._fold_pauc(number, trial),
                threshold=threshold,
                sensitivity=float(weights @ (flagged & y) / (weights @ y)),
                specificity=float(weights @ (~flagged & ~y) / (weights @ ~y)),
            )


def pools_of(survey: Survey, settings: Settings, folds: Sequence[Fold]) -> Pools | None:
    """What a study's folds give: `Estimates` if they are outer folds, or else only cut-offs and risks."""
    return (Estimates if settings.outer_folds else Pools)(survey, settings, folds) if folds else None
