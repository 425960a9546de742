"""What must hold between the parts of a result, beyond their types."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import UNSET
from msgspec.structs import fields

from mcbpso_jax.forms.form import Form
from mcbpso_jax.methods import METHODS
from mcbpso_jax.study.purpose import get_purpose
from mcbpso_jax.study.saving.schema import Member, Record

_CUT_OFFS = ("cross-fitted", "uncorrected", "new rows")
_AMISS = "a part that comes from the outer folds is amiss"


def faults(record: Record, forms: Mapping[str, Form]) -> Iterator[str]:
    """Each disagreement within the record, or between it and the forms."""
    settings, front, folds = record.settings, record.front, record.folds
    fronts: list[Any] = [*folds, *getattr(record, "cut_off_folds", ())]
    if sorted(member.id for member in front) != sorted(forms):
        yield f"its front does not list the forms {', '.join(forms)}"
        return
    if not settings.objectives:
        yield "its settings name no objective"
        return
    identity = {"data", "version", "subgroups", *(f.name for f in fields(settings) if f.required)} - {
        "devices"
    }
    searched = [member for member in front if member.origin == "search"]
    subsets = [*searched, *(subset for fold in fronts for subset in fold.front)]
    priced = {value is not None for one in (*front, *subsets) for value in (one.cost, one.relative_cost)}
    from_folds = (record.estimate, record.stability)
    checks = {
        "`recommended` is not a form from the search": record.recommended in [one.id for one in searched],
        "`versions` lacks mcbpso-jax": "mcbpso-jax" in record.versions,
        "`identity` is incomplete": set(record.identity) >= identity,
        "`folds` are not the `outer_folds` of its settings": len(folds)
        == settings.outer_folds * settings.repeats,
        _AMISS: all((p is None) != bool(folds) for p in from_folds),
        "a fold recommends no form of its own": all(0 <= f.recommended < len(f.front) for f in fronts),
        "`search_scores` lack an objective": all(
            set(s.search_scores) == set(settings.objectives) for s in subsets
        ),
        "`history` lacks the last objective": all(settings.ranking in step.best for step in record.history),
        "a `cost` or `relative_cost` is missing": priced == {True}
        or (priced == {False} and not settings.costs),
    }
    yield from (fault for fault, holds in checks.items() if not holds)
    yield from get_purpose(record.purpose).faults(record, forms)


def screening_faults(record: Record, forms: Mapping[str, Form]) -> Iterator[str]:
    """The disagreements that only a screening result can have."""
    if record.settings.method not in METHODS:
        yield "its settings name no known method"
        return
    if (record.comparisons is None) == bool(record.folds):
        yield _AMISS
    own = METHODS[record.settings.method].cut_off
    for member in record.front:
        if member.cut_off not in (*_CUT_OFFS, own and own.kind):
            yield f"form {member.id} has an unknown `cut_off`"
        yield from _form_faults(member, forms)


def _form_faults(member: Member, forms: Mapping[str, Form]) -> Iterator[str]:
    form = forms[member.id]
    for name, listed, fitted in (
        ("threshold", member.threshold, form.threshold),
        ("model", member.model, form.model.kind),
        ("items", sorted(member.items), sorted(form.items)),
    ):
        if listed != fitted:
            yield f"it gives the {name} of form {member.id} as {listed!r}, but the form has {fitted!r}"
    details = (member.note, member.refitted, member.usual_total)
    if form.model.scale.whole and (None in details or member.source not in forms or member.rounding is UNSET):
        yield f"scorecard {member.id} lacks its `note`, `source`, `refitted`, `usual_total` or `rounding`"
