"""A form's model in the questions' own units: what each answer adds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mcbpso_jax.errors import InputError
from mcbpso_jax.forms.scorecard import read_card
from mcbpso_jax.forms.screening import ScreeningForm
from mcbpso_jax.report.source import Source, screening_result
from mcbpso_jax.survey import Item


@dataclass(frozen=True)
class Term:
    """What one response adds.

    A number has either one term with `within`, or several with `at`.

    Attributes:
        within: `adds` is per unit of the number, which is first held within these ends.
        at: `adds` is what this very number adds. A number between two such adds in proportion, and one
            beyond the first or the last adds the same as that.
    """

    answer: str
    adds: float
    within: tuple[float, float] | None = None
    at: float | None = None


@dataclass(frozen=True)
class Equation:
    """sum = constant + one term for each of the form's columns.

    The sum is the score of an additive model or a scorecard, and the logit of a logistic model's score.

    Attributes:
        terms: for each column of the file, its item and the term of each response.
    """

    constant: float
    terms: list[tuple[Item, list[Term]]]


def equation(source: Source, form: str | None = None) -> Equation:
    """The full equation of a screening form whose model is additive, in the units of its answers.

    Args:
        source: a result or a fitted selector. `load_result` opens a saved one.
        form: an id such as "F3". Default: the recommended form.

    Returns:
        Its `constant`, and its `terms`: for each column, the item and a `Term(answer, adds, within, at)` for
        each response. A number has one term that `adds` for each unit `within` two ends, or several that say
        what it adds `at` some values.
    """
    chosen = screening_result(source).form(form)
    if not chosen.model.additive:
        raise InputError(
            f"This form's model is {chosen.model.words}, which has no equation. `export` refits it as one."
        )
    if not chosen.model.scale.whole:
        return _unstandardised(chosen)
    return Equation(0, [(t.leaf, [Term(*row) for row in t.rows()]) for t in read_card(chosen)])


def _unstandardised(form: ScreeningForm) -> Equation:
    """Each question's first answer, or its least number or 0, adds nothing; the constant has the rest."""
    model: Any = form.model
    coef, constant, terms = np.asarray(model.coef, float), float(model.intercept), []
    lines = {c.source: c for c in form.encoder.columns if c.kind == "value" and not c.ramp}
    for index, item in enumerate(form.encoder.items):
        choices = form.encoder.choices(index)
        for leaf in item.leaves:
            first, *rest = (choice for choice in choices if choice.source == leaf.name)
            base, lead = float(first.values @ coef), [Term(first.label, 0.0)]
            if first.kind == "number" and leaf.name in lines:
                points, adds = (part.tolist() for part in form.encoder.curve(leaf.name, coef))
                if lines[leaf.name].ends:
                    base += adds[0]
                    lead = [Term(f"{x:.12g}", y - adds[0], at=x) for x, y in zip(points, adds, strict=True)]
                else:
                    slope = (adds[1] - adds[0]) / (points[1] - points[0])
                    base += adds[0] - slope * points[0]
                    lead = [Term("per unit", slope, (points[0], points[1]))]
            constant += base
            terms.append((leaf, [*lead, *(Term(c.label, float(c.values @ coef) - base) for c in rest)]))
    return Equation(constant, terms)
