"""Numbers, measures and rules as readers see them. What could not be measured is a dash."""

from collections.abc import Iterable, Mapping
from math import floor, log10
from typing import Any

from mcbpso_jax.evaluation.figures import Assessment, WithIntervals
from mcbpso_jax.evaluation.wording import DASH
from mcbpso_jax.evaluation.wording import level as level
from mcbpso_jax.evaluation.wording import percent as percent
from mcbpso_jax.survey import Item, Target, parse_rule
from mcbpso_jax.survey.cells import key, number_of

MEASURES = {
    "pauc": "Partial AUC",
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "referred": "Share referred",
    "error": "Error rate",
}
_OBJECTIVES = {
    "items": "Questions",
    "redundancy": "Redundancy, bits",
    "cost": "Cost",
    "guide_fit": "Fit to the guide",
    "brier": "Brier score",
}
_YES = ("1", "yes", "true")
_DECIMALS = {"pauc": 3, "auc": 2, "slope": 2, "intercept": 2, "observed_over_expected": 2}


def measure_title(name: str, start: float) -> str:
    """A measure's name. That of the partial AUC gives its band, from `start` up."""
    return f"{MEASURES[name]} (sensitivity {_band(start)})" if name == "pauc" else MEASURES[name]


def objective_title(name: str, settings: Any) -> str:
    """An objective's name, with its bands if it has any."""
    if name == "two_way_pauc":
        bands = (
            f"sensitivity {_band(settings.min_sensitivity)}, specificity {_band(settings.min_specificity)}"
        )
        return f"Two-way partial AUC ({bands})"
    return measure_title(name, settings.min_sensitivity) if name in MEASURES else _OBJECTIVES.get(name, name)


def _band(start: float) -> str:
    return f"{level(start)} to 100%"


def fixed(value: float | None, decimals: int = 2) -> str:
    return DASH if value is None else f"{value:z,.{decimals}f}".replace("-", "−")


def figures(value: float | None, digits: int = 4) -> str:
    """A number to some significant digits, without an exponent unless it is tiny."""
    if value is None:
        return DASH
    return (f"{value:,.0f}" if abs(value) >= 10**digits - 1 else f"{value:z,.{digits}g}").replace("-", "−")


def points(difference: float | None) -> str:
    """A difference between two shares, in percentage points with its sign."""
    return DASH if difference is None else _signed(100 * round(difference, 2))


def in_thousand(difference: float | None) -> str:
    """A difference between two shares, in people of 1,000 with its sign."""
    return DASH if difference is None else _signed(1000 * difference)


def _signed(number: float) -> str:
    return f"{number:+,.0f}".replace("-", "−") if round(number) else "0"


def lowest_risk(risk: float) -> str:
    """The risk from which people are referred, rounded down so that those exactly on it are too."""
    nearest_end = max(min(risk, 1 - risk), 1e-6)
    decimals = max(1, -1 - floor(log10(nearest_end)))
    return f"{floor(risk * 10 ** (decimals + 2)) / 10**decimals:.{decimals}f}%"


def shown(value: float | None, name: str) -> str:
    """A value of the named measure."""
    return fixed(value, _DECIMALS[name]) if name in _DECIMALS else percent(value)


def interval(measures: WithIntervals, name: str) -> str:
    """The named measure's interval, or "" if it has none."""
    low, high = measures.intervals[name]
    return "" if low is None or high is None else f"{shown(low, name)} to {shown(high, name)}"


def series(parts: Iterable[str]) -> str:
    """The parts as in a sentence: a, b and c."""
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last


def case_words(outcome: Target) -> str:
    """What makes a case, such as "decay is Yes"."""
    if _is_condition(outcome):
        return outcome.name
    return f"{outcome.name} is {_case_answer(outcome)}"


def who_is_a_case(outcome: Target) -> str:
    """The same by the outcome's label, to follow "A case is anyone"."""
    answer = _case_answer(outcome)
    if _is_condition(outcome) and outcome.label == outcome.name:
        return f"for whom {outcome.name}"
    if key(answer) in _YES and outcome.label != outcome.name:
        return f"recorded as having {outcome.label}"
    return f"whose “{outcome.label}” is recorded as “{answer}”"


def outcome_title(outcome: Target) -> str:
    """What is screened for. A column such as "class" says little without the answer that makes a case."""
    answer = _case_answer(outcome)
    says_no_more = key(answer) in _YES or number_of(answer) is not None
    return outcome.label if says_no_more else f"{outcome.label}: {answer}"


def _case_answer(outcome: Target) -> str:
    return dict(outcome.value_labels).get(key(outcome.positive), outcome.positive)


def _is_condition(outcome: Target) -> bool:
    """Whether the outcome's name says what a case is, as that of a rule such as "total >= 10" does."""
    return outcome.positive == "1" and any(sign in outcome.name for sign in "<>=")


def rule_words(rule: str, leaves: Mapping[str, Item], names: Mapping[str, str]) -> str:
    """A rule in English. Columns go by `names`, and answers by the labels in `leaves`, if any."""
    return parse_rule(rule).words(
        lambda column: names.get(column, column),
        lambda column, code: leaves[column].label_of(code) if column in leaves else code,
    )


def per_thousand(estimate: Assessment) -> dict[str, int]:
    """The `fates` of 1,000 people under a form's own cut-off."""
    return fates(estimate.prevalence, estimate.sensitivity, estimate.specificity)


def fates(prevalence: float, sensitivity: Any, specificity: Any) -> dict[str, int]:
    """What happens to 1,000 people, in whole numbers that add up."""
    cases = round(1000 * prevalence)
    found = round(cases * sensitivity)
    alarms = round((1000 - cases) * (1 - specificity))
    return {
        "cases": cases,
        "found": found,
        "missed": cases - found,
        "alarms": alarms,
        "cleared": 1000 - cases - alarms,
        "referred": found + alarms,
    }


def stopping_change(early: Any, whole: Any) -> str:
    """What stopping early does to a card's held-out sensitivity and specificity."""
    found, cleared = (getattr(early, name) - getattr(whole, name) for name in ("sensitivity", "specificity"))
    return f"Stopping changes the sensitivity by {found:+z.3f}, and the specificity by {cleared:+z.3f}."
