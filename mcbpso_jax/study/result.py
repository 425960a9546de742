"""A finished study: its record and its forms."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd
from msgspec import ValidationError
from msgspec.structs import replace

from mcbpso_jax.errors import InputError
from mcbpso_jax.forms.form import Form
from mcbpso_jax.learners.models.own_learner import OwnLearnerModel
from mcbpso_jax.structs import plain, typed
from mcbpso_jax.study.purpose import get_purpose, purpose_of
from mcbpso_jax.study.saving import storage
from mcbpso_jax.study.saving.schema import Member, Record, StudyRecord
from mcbpso_jax.study.saving.versions import migrate
from mcbpso_jax.survey.notes import tell

SHOWN_MEASURES = ("pauc", "auc", "sensitivity", "specificity", "ppv", "npv", "referred")
_FIELDS = ("id", "items", "length", "redundancy", "cost", "relative_cost", "search_scores", "threshold")
# A saved folder holds the report and the exports, which lie above this layer. So its writer is named here,
# and not imported.
_WRITER = "mcbpso_jax.export.result_folder:save_result"


class Result:
    """What a study found.

    Attributes:
        contents: what result.json holds, typed. `record`, `member` and `estimate` give copies as dicts.
        purpose: what its forms are for. The types of `contents` and of the forms are that purpose's.
        forms: each form of the front, by id.
        learner: the study's learner, with which further forms are fitted, if it is the user's own.
        revisions: for each folder that this result was loaded from or saved in, what that then held.
    """

    def __init__(
        self, record: Record | Mapping[str, Any], forms: Mapping[str, Form], learner: Any = None
    ) -> None:
        given = record if isinstance(record, StudyRecord) else migrate(dict(record))
        self.purpose = purpose_of(given) if isinstance(given, dict) else get_purpose(given.purpose)
        self.contents: Record = _checked(given, self.purpose.record)
        self.forms, self.learner = dict(forms), learner
        self.revisions: dict[Path, str | None] = {}

    def __repr__(self) -> str:
        return f"<Result: {len(self.forms)} forms; recommended {self.recommended}: {self.form().items}>"

    @property
    def record(self) -> dict[str, Any]:
        """The contents of result.json."""
        return plain(self.contents)

    @property
    def recommended(self) -> str:
        """The id of the recommended form."""
        return self.contents.recommended

    @property
    def estimate(self) -> dict[str, Any] | None:
        """Held-out performance of the procedure that chose the recommended form; None without outer folds."""
        return plain(self.contents.estimate)

    @property
    def front(self) -> pd.DataFrame:
        """One row for each form. `held_out_*` come from the outer folds; `search_scores` are optimistic."""
        return pd.DataFrame(
            {field: member[field] for field in _FIELDS if field in member}
            | {"recommended": member["id"] == self.recommended, "origin": member["origin"]}
            | {
                f"held_out_{name}": member["held_out"][name]
                for name in self.purpose.shown_measures
                if member["held_out"]
            }
            for member in plain(self.contents.front)
        )

    def entry(self, form: str | None = None) -> Member:
        """A form's entry in the front. Default: the recommended form."""
        wanted = self.recommended if form is None else str(form).upper()
        for member in self.contents.front:
            if member.id == wanted:
                return member
        raise InputError(f"There is no form {form!r}. The forms are {', '.join(self.forms)}.")

    def member(self, form: str | None = None) -> dict[str, Any]:
        """`entry` as a dict."""
        return plain(self.entry(form))

    def form(self, form: str | None = None) -> Form:
        """A form by its id. Default: the recommended form."""
        return self.forms[self.entry(form).id]

    def predict(self, data: Any, form: str | None = None, **options: Any) -> pd.DataFrame:
        """The table of `Form.predict`, whose options it takes. Its warnings are raised as Python warnings."""
        predictions = self.form(form).predict(data, **options)
        tell(predictions.notes)
        return predictions.table

    def next_id(self, prefix: str) -> str:
        """The first free id with this prefix."""
        return f"{prefix}{1 + sum(other.startswith(prefix) for other in self.forms)}"

    def add(self, prefix: str, member: Member | Mapping[str, Any], form: Form) -> str:
        """Put a further form on the front, and return its id: the next free one with `prefix`."""
        return self.put(self.next_id(prefix), member, form)

    def put(self, name: str, member: Member | Mapping[str, Any], form: Form) -> str:
        """Put a form on the front under this id, in the place of any that has it."""
        front = {old.id: old for old in self.contents.front}
        front[name] = _checked(plain(member) | {"id": name}, self.purpose.member)
        self.contents, self.forms[name] = replace(self.contents, front=list(front.values())), form
        return name

    def save(self, directory: str | Path, *, overwrite: bool = False) -> None:
        """Write result.json, front.csv, report.html and the forms. An earlier result needs `overwrite`.

        A folder that has changed since this result was loaded from it, or saved in it, is refused.
        """
        resolve_name(_WRITER)(self, Path(directory), overwrite)


def load_result(directory: str | Path, learner: Any = None) -> Result:
    """Open a saved result. If its study used a learner of your own, its forms need that again to score."""
    record, forms, revision = storage.read(Path(directory), learner)
    if learner is not None and not any(isinstance(form.model, OwnLearnerModel) for form in forms.values()):
        raise InputError(f"The study in {directory} used no learner of your own. Load it without one.")
    result = Result(record, forms, learner)
    result.revisions[Path(directory).resolve()] = revision
    return result


def _checked(value: Any, kind: type) -> Any:
    try:
        return typed(value, kind)
    except ValidationError as error:
        raise InputError(f"This is not a result's {kind.__name__.lower()}: {error}.") from error
