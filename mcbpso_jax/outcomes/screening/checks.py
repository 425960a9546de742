"""Refusing, before any search, a screening study that cannot be run."""

from math import ceil

from mcbpso_jax.errors import InputError
from mcbpso_jax.fitness.folds import assign_folds, count_units
from mcbpso_jax.outcomes.screening.settings import Settings
from mcbpso_jax.survey import Survey

INNER_FOLDS = 5
# A case and the five neighbours that SMOTE draws from.
_INNERMOST_CASES = 6
_FEWEST = 3
# Without outer folds, the cut-off is set in the first of these numbers of folds that leaves enough to search.
_CUT_OFF_FOLDS = (3, 4, 5)


def cases_needed(outer_folds: int) -> int:
    """The fewest rows of each outcome that leave enough in the innermost training fold."""
    if not outer_folds:
        return _FEWEST

    def innermost(cases: int) -> int:
        training = cases - ceil(cases / outer_folds)
        return training - ceil(training / INNER_FOLDS)

    cases = outer_folds
    while innermost(cases) < _INNERMOST_CASES:
        cases += 1
    return cases


def _fewest_in_training(survey: Survey, folds: int, seed: int) -> int:
    """The fewest rows, or groups, in which any fold's search would find an outcome."""
    fold_of = assign_folds(survey.y, survey.groups, folds, seed)
    parts = (survey.take(fold_of != fold) for fold in range(folds))
    return min(count_units(part.y, part.groups) for part in parts)


def cut_off_folds(survey: Survey, seed: int) -> int:
    """In how many folds a study with no estimate repeats its search, to set its cut-offs. 0 if it cannot."""
    units = count_units(survey.y, survey.groups)
    return next(
        (n for n in _CUT_OFF_FOLDS if n <= units and _fewest_in_training(survey, n, seed) >= _FEWEST), 0
    )


def check_cases(survey: Survey, outer_folds: int, seed: int = 0) -> None:
    """Refuse too few rows, or too few groups, of either outcome."""
    if survey.y.all() or not survey.y.any():
        raise InputError("The rows that are left hold only one class of the outcome; two are needed.")
    needed = cases_needed(outer_folds)
    folds = f"with {outer_folds} outer folds" if outer_folds else "even without outer folds"
    for name, found in (("cases", int(survey.y.sum())), ("non-cases", int((~survey.y).sum()))):
        if found < needed:
            raise InputError(
                f"Too few {name} for the innermost fold: found {found}, and {needed} are needed {folds}."
            )
    if survey.groups is None:
        return
    found = count_units(survey.y, survey.groups)
    needed = max(outer_folds, 2 * _FEWEST if outer_folds == 2 else _FEWEST + 2 * bool(outer_folds))
    if found < needed:
        raise InputError(
            f"Too few groups hold each outcome: found {found}, and {needed} are needed {folds}. "
            "If clusters are numbered within strata, name the strata too."
        )
    if outer_folds and (found := _fewest_in_training(survey, outer_folds, seed)) < _FEWEST:
        raise InputError(
            f"One outcome is concentrated in too few groups: {folds}, a search would find it in {found}, "
            f"and {_FEWEST} are needed. Use more outer folds, or smaller groups."
        )


def check_study(survey: Survey, settings: Settings) -> None:
    """Refuse too few cases for any repeat's folds, and options that need held-out people."""
    for seed in settings.repeat_seeds:
        check_cases(survey, settings.outer_folds, seed)
    if survey.reading.versus is not None and not settings.outer_folds:
        raise InputError("versus needs outer folds: it is worked out on their held-out people.")
    if survey.floor_bands is not None and settings.paper_cut_off:
        raise InputError("floor_within applies to the cross-fitted cut-off, so not with paper_cut_off.")
