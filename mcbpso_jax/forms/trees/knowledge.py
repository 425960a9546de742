"""Trees and rules for a form's items: a predictor that votes, and what it has learned, in words."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np
import pandas as pd

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.folds import assign_folds, count_units
from mcbpso_jax.forms.trees.conditions import Condition, split_condition
from mcbpso_jax.forms.trees.consolidation import (
    RuleFigures,
    RuleRows,
    TreePath,
    consolidate,
)
from mcbpso_jax.forms.trees.voting import Tree, count_votes, grow_trees
from mcbpso_jax.structs import Struct
from mcbpso_jax.survey import Data, Encoder, Survey, Target, read_table
from mcbpso_jax.survey.codebook.entry import Entry
from mcbpso_jax.survey.loading.target import with_target

# One row in this many is kept from the trees, to judge their rules.
HOLD_OUT_ONE_IN = 4


@dataclass(frozen=True)
class TreeRule:
    """IF all the conditions THEN the conclusion.

    Attributes:
        clauses: the conditions in words, with the items' labels and original units.
        conclusion: in words.
        tree: the rank of the tree that it came from; 1 is the most accurate.
        training: its figures on the rows that grew the trees.
        held_out: the same on the rows kept from the trees.
    """

    id: str
    conditions: tuple[Condition, ...]
    case: bool
    clauses: tuple[str, ...]
    conclusion: str
    tree: int
    training: RuleFigures
    held_out: RuleFigures

    @property
    def text(self) -> str:
        """The rule on one line."""
        clauses = (f"({c})" if " or " in c and len(self.clauses) > 1 else c for c in self.clauses)
        return f"IF {' AND '.join(clauses)} THEN {self.conclusion}"


class RuleTally(RuleFigures):
    id: str


class Judgement(TypedDict):
    """How the trees' vote, and each rule, did on some labelled rows."""

    rows: int
    error: float
    sensitivity: float | None
    specificity: float | None
    rules: list[RuleTally]


@dataclass(frozen=True)
class Knowledge:
    """Three trees, the most accurate first, and their consolidated rules."""

    encoder: Encoder
    outcome: Target
    trees: tuple[Tree, ...]
    rules: tuple[TreeRule, ...]

    def predict(self, data: Data, encoding: str | None = None, sheet: str | None = None) -> pd.DataFrame:
        """For each row: the `vote` (1 for a case), how many `trees` say case, and the `rules` it meets."""
        table = read_table(data, encoding, sheet, self.encoder.version)
        answers = self.encoder.read(table)
        votes, responses = count_votes(self.trees, answers.matrix), answers.responses
        met = np.full(len(votes), "", object)
        for rule in self.rules:
            met[np.all([condition.holds(responses) for condition in rule.conditions], axis=0)] += (
                f"{rule.id};"
            )
        rules = [text.rstrip(";") for text in met]
        return pd.DataFrame({"vote": self._majority(votes).astype(int), "trees": votes, "rules": rules})

    def judge(self, held_out: Survey) -> Judgement:
        """The vote's `error`, `sensitivity` and `specificity` on labelled rows, and each rule's figures."""
        return self._judge(self.encoder.matrix(held_out), _rows(self.encoder, held_out))

    def judge_table(
        self, data: Data, target: str, encoding: str | None = None, sheet: str | None = None
    ) -> Judgement:
        """`judge`, on those rows of a file or DataFrame that have an outcome in the column `target`."""
        table = read_table(data, encoding, sheet, self.encoder.version)
        table, name = with_target(table, target)
        y, known = self.outcome.read(table.cells(name), table.codebook.get(name, Entry()))
        if not known.any():
            raise InputError(f"No row has an outcome in the column {name}.")
        answers = self.encoder.read(table.take(np.flatnonzero(known)))
        return self._judge(answers.matrix, RuleRows(answers.responses, y[known], np.ones(known.sum())))

    def _judge(self, matrix: np.ndarray, rows: RuleRows) -> Judgement:
        vote = self._majority(count_votes(self.trees, matrix))
        return {
            "rows": len(rows.y),
            "error": rows.share(vote != rows.y) or 0.0,
            "sensitivity": rows.share(vote, rows.y),
            "specificity": rows.share(~vote, ~rows.y),
            "rules": [{"id": rule.id, **rows.tally(rule.conditions, rule.case)} for rule in self.rules],
        }

    def _majority(self, votes: np.ndarray) -> np.ndarray:
        return 2 * votes > len(self.trees)


class FoldKnowledge(Struct, frozen=True):
    knowledge: Knowledge
    held_out: Judgement


class StudyKnowledge(Struct, frozen=True):
    """The trees and rules of a study's recommended form, and those of each outer fold's."""

    final: Knowledge
    folds: list[FoldKnowledge]

    def pooled_figures(self) -> tuple[float, float | None] | None:
        """The vote's error and the rules' confidence on the outer folds' held-out rows.

        Each rule counts by its support. None without outer folds.
        """
        folds = [fold.held_out for fold in self.folds]
        if not folds:
            return None
        rules = [rule for fold in folds for rule in fold["rules"] if rule["applies"]]
        reach = [(rule["support"] or 0) * rule["rows"] for rule in rules]
        return (
            float(np.average([f["error"] for f in folds], weights=[f["rows"] for f in folds])),
            float(np.average([r["confidence"] or 0 for r in rules], weights=reach)) if rules else None,
        )


def _rows(encoder: Encoder, survey: Survey) -> RuleRows:
    responses = {name: encoder.responses(survey, name) for item in encoder.items for name in item.sources}
    return RuleRows(responses, survey.y, np.ones(len(survey.y)) if survey.weights is None else survey.weights)


def rows_kept_back(survey: Survey, seed: int) -> np.ndarray:
    """Which rows `build_knowledge` keeps from the trees: a stratified quarter, in whole groups, or none."""
    if count_units(survey.y, survey.groups) < HOLD_OUT_ONE_IN:
        return np.zeros(len(survey.y), bool)
    return assign_folds(survey.y, survey.groups, HOLD_OUT_ONE_IN, seed) == HOLD_OUT_ONE_IN - 1


def build_knowledge(train: Survey, encoder: Encoder, mask: np.ndarray, seed: int) -> Knowledge:
    """Grow three trees on the items of one mask, and consolidate their rules.

    All three see the same items, so that their vote needs no test that the form has not paid for.
    """
    encoder, kept_back = encoder.select(mask), rows_kept_back(train, seed)
    growing = train.take(~kept_back)
    rows, held_out = _rows(encoder, growing), _rows(encoder, train.take(kept_back))
    trees = grow_trees(encoder.imputed(growing, encoder.matrix(growing)), growing.y, growing.weights, seed)

    paths = []
    for rank, tree in enumerate(trees, 1):
        for splits, case in tree.paths():
            columns = [encoder.columns[split.column] for split in splits]
            conditions = tuple(
                split_condition(split, column, encoder.leaves[column.source], rows.responses[column.source])
                for split, column in zip(splits, columns, strict=True)
            )
            paths.append(TreePath(conditions, case, rank))
    rules = tuple(
        TreeRule(
            id=f"Rule {number}",
            conditions=path.conditions,
            case=path.case,
            clauses=tuple(condition.words(encoder.leaves[condition.source]) for condition in path.conditions),
            conclusion=_conclusion(train.outcome, path.case),
            tree=path.tree,
            training=rows.tally(path.conditions, path.case),
            held_out=held_out.tally(path.conditions, path.case),
        )
        for number, path in enumerate(consolidate(paths, rows), 1)
    )
    return Knowledge(encoder, train.outcome, trees, rules)


def _conclusion(outcome: Target, case: bool) -> str:
    value = outcome.positive if case else outcome.negative
    return f'{outcome.name} is "{dict(outcome.value_labels).get(value, value)}"'
