"""Going back to a saved study's outer folds, with its table, to measure a form anew."""

from collections.abc import Iterable, Iterator
from itertools import repeat

from mcbpso_jax.methods.front import matching_form, rechosen
from mcbpso_jax.study.limits import item_mask
from mcbpso_jax.study.outer_folds import Fold, try_fold
from mcbpso_jax.study.result import Result
from mcbpso_jax.study.run import outer_splits
from mcbpso_jax.study.saving.schema import FoldFront, FoldTable, Member
from mcbpso_jax.study.search import padding_for, run_search
from mcbpso_jax.study.searched import Searched, Split
from mcbpso_jax.study.settings import Settings, StudySettings
from mcbpso_jax.survey import Survey


def chosen_as(result: Result, member: Member) -> Member:
    """The form whose choice gave a member its items: itself, or the earlier one that it was made from."""
    if member.origin in ("search", "experts"):
        return member
    if member.source is not None:
        return chosen_as(result, result.entry(member.source))
    return next(other for other in result.contents.front if other.items == member.items)


def items_by_fold(result: Result, member: Member) -> Iterable[list[str]]:
    """For each fold, the items that stand for a member's, and that were chosen without the fold's people."""
    return chosen_by_fold(result, chosen_as(result, member).items)


def chosen_by_fold(result: Result, items: list[str]) -> Iterable[list[str]]:
    """`items_by_fold` for any items.

    If the result keeps no folds' fronts, there is no end to it: every fold has these very items.
    """
    record = result.contents
    own = [member for member in record.front if member.origin == "search"]

    def in_fold(fold: FoldTable | FoldFront) -> list[str]:
        def counterpart(index: int) -> int:
            if own[index].id == record.recommended:
                return fold.recommended
            return matching_form(own[index], own, fold.front, record.settings.ranking)

        return rechosen(items, own, fold.front, counterpart)

    return list(map(in_fold, record.folds or record.cut_off_folds)) or repeat(items)


def fixed_searches(
    survey: Survey, settings: StudySettings, items: Iterable[list[str]]
) -> Iterator[tuple[Searched, Split]]:
    """Each outer fold with a front of one form, of the items given for it."""
    pad_to = padding_for(survey, settings)
    for split, own in zip(outer_splits(survey, settings), items, strict=False):
        only = item_mask(survey, own)
        yield run_search(split.training, settings, split.seed, only=only, pad_to=pad_to), split


def refit_folds(survey: Survey, settings: Settings, items: Iterable[list[str]]) -> list[Fold]:
    """Each outer fold with one form, of the items given for it, tried on its held-out rows."""
    return [
        try_fold(searched, split.held_out, split.rows, settings, compare=False)
        for searched, split in fixed_searches(survey, settings, items)
    ]
