"""The usual ways of choosing items under costs, and a held-out trial that is the same for all of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import tables
from benchmarks.searching import finish_search, prepare_search
from mcbpso_jax import Settings
from mcbpso_jax.fitness.objectives import sign
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.outcomes import SCREENING
from mcbpso_jax.survey import Survey
from mcbpso_jax.survey.costs import read_costs
from mcbpso_jax.swarm.jobs import run_jobs

# Items 3, 6, 7, 9, 16, 19, 20, 22, 23 and 24 of the kidney table.
PAPER_ITEMS = ("sg", "rbc", "pc", "ba", "pcv", "htn", "dm", "appet", "pe", "ane")


def load_priced(name):
    """A public table and its costs. Thyroid's FTI is computed from two tests and has no price of its own."""
    survey = tables.load(name, **({"exclude": ("FTI",)} if name == "thyroid" else {}))
    return survey, read_costs(tables.TABLES[name].costs, survey.names, survey.set_aside)


@dataclass(frozen=True)
class Fold:
    """One outer fold under resolved settings. Peers get the study's own learner, inner folds and measure."""

    train: Survey
    test: Survey
    settings: Settings
    seed: int
    padding: Problem
    _losses: dict = field(default_factory=dict)
    _figures: dict = field(default_factory=dict)

    @cached_property
    def _prepared(self):
        return prepare_search(self.train, self.settings, self.seed, self.padding)

    @cached_property
    def _encoded(self):
        task = self._prepared.task
        return task.problem, task.encoder.matrix(self.test), self._prepared.evaluator

    def search(self):
        """The study's search on the training rows."""
        return finish_search(self._prepared, self.settings)

    def blind_pool(self):
        """The pool of swarms that are told nothing of costs: the paper's first stage."""
        names = ("items", self.settings.objective_names[-1])
        settings = replace(self.settings, costs=None, budget=None, objectives=names)
        method, search = settings.procedure, prepare_search(self.train, settings, self.seed, self.padding)
        return method.gather(search.task, search.evaluator, run_jobs(search.jobs)).masks

    def loss(self, masks):
        """The search's measure, cross-validated on the training rows; lower is better."""
        measure = self.settings.objective_names[-1]
        if new := {mask.tobytes(): mask for mask in masks if mask.tobytes() not in self._losses}:
            scores = self._encoded[2](np.array(list(new.values())))[measure]
            self._losses.update(zip(new, sign(measure) * scores.astype(float), strict=True))
        return np.array([self._losses[mask.tobytes()] for mask in masks])

    def held_out(self, mask):
        """Error and AUC on the held-out rows. With no mask, of calling everyone the commoner outcome."""
        y = self.test.y
        if mask is None:
            return np.mean(y != (self.train.y.mean() > 0.5)), 0.5
        if (key := mask.tobytes()) not in self._figures:
            problem, unseen, evaluator = self._encoded
            model = evaluator.fit(mask)
            scores = np.asarray(model.score(unseen[:, problem.columns(mask)]), float)
            self._figures[key] = np.mean((model.scale.logits(scores) > 1e-9) != y), roc_auc_score(y, scores)
        return self._figures[key]


def folds(survey, repeats, **options):
    """For each repeat, the five outer folds that `run_study` uses with that seed."""
    for repeat in range(repeats):
        settings = Settings(**{"method": "multiswarm", **options}, seed=repeat).resolve(survey)
        padding = SCREENING.encode(survey, settings)[1]
        yield [
            Fold(train, test, settings, seed, padding)
            for train, test, _, seed in SCREENING.splits(survey, settings)
        ]


def recommended(fold):
    """The mask that the study recommends on a fold."""
    found = fold.search()
    return found.masks[found.recommended]


def cheapest_first(fold):
    """Ever longer subsets, adding whichever item costs least now. Of equals, the most useful is first."""
    return _forward(fold, lambda gain, extra: np.lexsort((-gain, extra))[0])


def greedy_gain_per_cost(fold, budget=np.inf):
    """Ever longer subsets within a budget, adding the item with the best cross-validated gain per extra cost.

    A free item that gains comes first. Where nothing gains, the least harmful item is added and the path goes
    on.
    """

    def choose(gain, extra):
        return np.argmax(gain / np.maximum(extra, 1e-9)) if gain.max() > 0 else np.lexsort((extra, -gain))[0]

    return _forward(fold, choose, budget)


def _forward(fold, choose, budget=np.inf):
    costs, prevalence = fold.settings.costs, fold.train.y.mean()
    chance = {
        "error": min(prevalence, 1 - prevalence),
        "brier": prevalence * (1 - prevalence),
        "guide_fit": 0,
    }
    mask, loss, path = np.zeros(len(costs.names), bool), chance[fold.settings.objective_names[-1]], []
    while True:
        options = (mask | np.eye(len(mask), dtype=bool))[~mask]
        options = options[costs.price(options) <= budget]
        if not len(options) or mask.sum() == fold.settings.max_items:
            return np.array(path, bool).reshape(-1, len(mask))
        losses = fold.loss(options).round(6)
        best = choose(loss - losses, (costs.price(options) - costs.price(mask)).round(9))
        mask, loss = options[best], losses[best]
        path.append(mask)


def best_within(masks, loss, costs, budget):
    """The mask with the lowest loss among those within the budget, the cheapest of equals; or None."""
    price = costs.price(masks)
    order = [index for index in np.lexsort((price, np.round(loss, 6))) if price[index] <= budget]
    return masks[order[0]] if order else None
