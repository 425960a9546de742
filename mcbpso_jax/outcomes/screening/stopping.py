"""Making a scorecard stop early, and measuring that in the outer folds.

Each fold learns its own order and stops from its training rows, for its own card and cut-off.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from mcbpso_jax.errors import InputError
from mcbpso_jax.evaluation.evidence import Burden, EarlyStopping, burden
from mcbpso_jax.forms.eligibility import in_sequence
from mcbpso_jax.forms.scorecard import cut_off_total, highest_total, read_card
from mcbpso_jax.forms.screening import ScreeningForm
from mcbpso_jax.forms.stopping.learning import Course, learn_bounds, learn_order
from mcbpso_jax.forms.stopping.rule import Step, Stop, Stopping, Walk, first_stop
from mcbpso_jax.outcomes.screening.record import ScreeningMember
from mcbpso_jax.outcomes.screening.scorecards import FoldCards
from mcbpso_jax.survey import Survey, rule_columns
from mcbpso_jax.survey.costs import CostTable
from mcbpso_jax.survey.logic.skips import reached

# The rule is learned on at most this many rows.
_MOST_ROWS = 20_000
# With costs, a question still weighs this share of the whole form's cost, so that free ones are saved too.
_TROUBLE = 0.002


def check_can_stop(form: ScreeningForm, name: str) -> None:
    if form.within:
        raise InputError(
            f"Form {name} has a cut-off for each subgroup of {form.within.bands.column}, and a form that "
            "stops early has one for everyone. Export it without --stop-early, or run the study without "
            "--floor-within."
        )


def fit_stopping(
    entry: ScreeningMember,
    card: ScreeningForm,
    survey: Survey,
    costs: CostTable | None,
    folds: FoldCards | None,
) -> tuple[ScreeningMember, ScreeningForm]:
    """A card that stops early, and its entry for the front, from those of the whole card."""
    if not (cut := cut_off_total(card)):
        raise InputError("This form's card refers everyone, so there is no verdict to reach early.")
    learner = StopLearner(card, survey, costs, cut)
    form = replace(card, threshold=cut - 0.5, stopping=learner.rule(cut))
    note = (
        f"{entry.note} It clears early only those who can no longer reach the cut-off, and refers early "
        "those who very likely will."
    )
    entry = entry.derived(
        origin="stopping", threshold=form.threshold, estimate=None, rounding=None, note=note
    )
    return _measured(entry, card, costs, folds) if folds and folds.settings.outer_folds else entry, form


class StopLearner:
    """One card's order of questions, and its stops for any cut-off near the one given."""

    def __init__(self, card: ScreeningForm, rows: Survey, costs: CostTable | None, cut: int) -> None:
        if len(rows.y) > _MOST_ROWS:
            rows = rows.take(np.random.default_rng(0).choice(len(rows.y), _MOST_ROWS, replace=False))
        self._card, self._costs = card, costs
        self._places = [rows.names.index(name) for name in card.items]
        self._questions = rows.questions[self._places]
        own = {place: item for item, place in enumerate(self._places)}
        needs = {
            item: [own[need] for need in rows.needs[place] if need in own] for place, item in own.items()
        }
        # First comes what tells whom the form is for, and then what is on record, unless a question gates it.
        first = {
            item.name
            for item in in_sequence(card.encoder.items, rule_columns(card.where) if card.where else ())
        }
        recorded = [item.role == "on record" for item in card.encoder.items]
        ranks = [
            0 if name in first else 1 if all(recorded[other] for other in reached([item], needs)) else 2
            for item, name in enumerate(card.items)
        ]
        worth = {table.leaf.name: table.most for table in read_card(card)}
        self.course = Course(
            tally=card.tally(rows),
            weights=np.ones(len(rows.y)) if rows.weights is None else rows.weights / rows.weights.mean(),
            most=np.array([sum(worth[name] for name in item.sources) for item in card.encoder.items]),
            risks=card.risk(np.arange(max(highest_total(card), cut) + 2)),
            burden=self._burden,
            needs=list(needs.values()),
            ranks=ranks,
            earliest=max(len(first) - 1, 0),
        )
        self.order = learn_order(self.course, cut)

    def price(self, masks: np.ndarray) -> np.ndarray:
        """The cost of each mask of the card's items."""
        assert self._costs
        distinct, index = np.unique(masks, axis=0, return_inverse=True)
        among_all = np.zeros((len(distinct), len(self._costs.names)), bool)
        among_all[:, self._places] = distinct
        return self._costs.price(among_all)[index]

    def count(self, masks: np.ndarray) -> np.ndarray:
        """The number of questions in each mask of the card's items."""
        return masks @ self._questions

    def _burden(self, masks: np.ndarray) -> np.ndarray:
        if self._costs is None:
            return self.count(masks)
        *prices, whole = self.price(np.vstack([masks, np.ones(masks.shape[1], bool)]))
        return np.array(prices) + _TROUBLE * (whole or 1) * self.count(masks)

    def rule(self, cut: int) -> Stopping:
        """The stops that can be reached, each with the risk of the training rows that end there."""
        course, tally = self.course, self.course.tally.in_order(self.order)
        low, high = learn_bounds(course, self.order, cut)
        running, totals = tally.running, np.arange(len(course.risks))
        last, referred = first_stop(running, tally.may_stop, low, high)
        most = np.cumsum(course.most[self.order])

        def stop(step: int, refers: bool) -> Stop | None:
            bound = int((high if refers else low)[step])
            if (
                step == len(self.order) - 1
                or not running[:, step].min() * (not refers) <= bound <= most[step]
            ):
                return None
            # One made-up person, on the bound and average from there on, stands in where few stop.
            rest = np.average(running[:, -1] - running[:, step], weights=course.weights)
            here = (last == step) & (referred == refers)
            risks = np.append(course.risks[running[here, -1]], np.interp(bound + rest, totals, course.risks))
            risk = np.average(risks, weights=np.append(course.weights[here], 1))
            like = float(np.interp(risk, course.risks, totals))
            return Stop(bound, max(like, cut) if refers else min(like, cut - 1))

        steps = (
            Step(self._card.items[item], int(self._questions[item]), stop(step, False), stop(step, True))
            for step, item in enumerate(self.order)
        )
        return Stopping(tuple(steps), cut)


def _measured(
    entry: ScreeningMember, card: ScreeningForm, costs: CostTable | None, folds: FoldCards
) -> ScreeningMember:
    """The entry with the held-out figures of stopping early, beside those of the whole card."""
    matched = folds.matched_cuts(card.score(folds.survey) > card.threshold)
    scores, flagged, whole, questions, prices = [], [], [], [], []
    for fold, curve, cuts in zip(folds.cards, folds.curves, matched, strict=True):
        own = replace(card, encoder=fold.card.encoder, model=fold.card.model, calibration=curve)
        usual = int(np.median(cuts))
        learner = StopLearner(own, fold.split.training, costs, usual)
        # Ties are spread, so a fold's people fall under one of two neighbouring cut-offs.
        rules = {cut: learner.rule(cut) for cut in {usual, *cuts.tolist()}}
        tally = own.tally(fold.split.held_out)
        walks = {cut: rule.walk(own.items, tally) for cut, rule in rules.items()}
        like, put = (_each_own(walks, cuts, part) for part in ("like", "put"))
        scores.append((fold.totals[0], like))
        flagged.append(like >= cuts)
        whole.append(fold.totals[1] >= cuts)
        questions.append([learner.count(put), learner.count(tally.applied)])
        prices.append([learner.price(put), learner.price(tally.applied)] if costs else [])

    def summed_up(amounts: Sequence[Sequence[np.ndarray]]) -> Burden:
        with_stops, without = map(folds.gather, zip(*amounts, strict=True))
        return burden(with_stops, without, folds.sample.y, folds.sample.weights)

    _, held_out, estimate = folds.measure(scores, flagged)
    figures = EarlyStopping(
        questions=summed_up(questions),
        cost=summed_up(prices) if costs else None,
        whole=folds.measure([fold.totals for fold in folds.cards], whole)[1],
        same_verdict=float(
            np.average(folds.gather(flagged) == folds.gather(whole), weights=folds.sample.weights)
        ),
    )
    return structs.replace(entry, held_out=held_out, estimate=estimate, stopping=figures)


def _each_own(walks: dict[int, Walk], cuts: np.ndarray, part: str) -> np.ndarray:
    """For each person, a part of the walk under their own cut-off."""
    parts = np.stack([getattr(walks[cut], part) for cut in sorted(walks)])
    return parts[np.searchsorted(sorted(walks), cuts), np.arange(len(cuts))]
