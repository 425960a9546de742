"""A scale study's figures and rules in words, for the terminal, the report and the exports."""

from collections.abc import Mapping, Sequence

from mcbpso_jax.evaluation.figures import WithIntervals
from mcbpso_jax.outcomes.scale.form import Line, ScaleForm
from mcbpso_jax.outcomes.scale.record import (
    Agreement,
    Evidence,
    KeptCorrelation,
    Paired,
    ScaleData,
    TotalEvidence,
)
from mcbpso_jax.outcomes.scale.totals import WHOLE, Key
from mcbpso_jax.survey import Item
from mcbpso_jax.survey.notes import listing

type Rows = list[list[str]]

TITLES = {
    "correlation": "Correlation",
    "corrected": "Corrected for shared items",
    "rest": "With the other items",
    "error": "Error (RMS)",
    "bias": "Mean error",
    "alpha": "Alpha",
    "omega": "Omega",
}
FULL_BLANKS = (
    "A full total needs three quarters of its subscale's items, and a blank takes the mean of the person's "
    "other answers in that subscale."
)


def figure(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:z.{digits}f}"


def ranged(value: float | None, interval: Sequence[float | None], digits: int = 2) -> str:
    if value is None or None in interval:
        return figure(value, digits)
    return f"{figure(value, digits)} ({' to '.join(figure(end, digits) for end in interval)})"


def measured(figures: WithIntervals, name: str) -> str:
    """One figure with its interval."""
    return ranged(getattr(figures, name), figures.intervals[name], 3 if name == "correlation" else 2)


def evidence_tables(evidence: Evidence) -> dict[str, Rows]:
    """By its title, each table that has anything in it. The first row is the header."""
    totals = evidence.totals
    agreements = [(total.name, total.agreement) for total in totals if total.agreement]
    tables = {
        "Against the full total": _columns(totals, ("correlation", "corrected", "rest", "error", "bias")),
        "Reliability": _columns(totals, ("alpha", "omega")),
        "Agreement at the cut-off": [
            ["Cut-off", *map(str.capitalize, Agreement.bounded)],
            *(
                [f"{name} ≥ {own.cut_off:g}", *(measured(own, n) for n in own.bounded)]
                for name, own in agreements
            ),
        ],
        "Correlations between subscales": _kept(evidence.between),
        "Correlations with outside columns": _kept(evidence.outside),
    }
    return {title: rows for title, rows in tables.items() if len(rows) > 1 and len(rows[0]) > 1}


def _columns(totals: Sequence[TotalEvidence], names: Sequence[str]) -> Rows:
    known = [name for name in names if any(getattr(total, name) is not None for total in totals)]
    return [
        ["", *map(TITLES.__getitem__, known)],
        *([t.name, *(measured(t, name) for name in known)] for t in totals),
    ]


def _kept(pairs: Sequence[KeptCorrelation]) -> Rows:
    rows = [["", "Full scale", "Short form", "Change"]]
    for pair in pairs:
        if pair.full is not None and pair.short is not None:
            change = ranged(pair.short - pair.full, pair.interval)
            rows.append([f"{pair.total} and {pair.other}", figure(pair.full), figure(pair.short), change])
    return rows


def paired_rows(paired: Paired) -> Rows:
    differences = [*paired.totals, *([paired.mean] if len(paired.totals) > 1 else [])]
    return [
        ["", f"Correlation, less that of {paired.other}"],
        *([d.name, measured(d, "correlation")] for d in differences),
    ]


def formula(line: Line) -> str:
    """From the short total to the full one."""
    sign = "−" if line.slope < 0 else "+"
    kept = f", kept within {line.range[0]:g} to {line.range[1]:g}" if line.range else ""
    return f"{line.intercept:g} {sign} {abs(line.slope):g} × short total{kept}"


def points_of_answers(item: Item, key: Key) -> str:
    """What each answer to an item scores."""
    if key.values:
        pairs = zip(item.level_labels, key.values, strict=True)
        rule = "; ".join(f"{label} = {key.turned(value):g}" for label, value in pairs)
    else:
        rule = f"{key.low + key.high:g} minus the number given" if key.reversed else "the number given"
        rule += f" (from {key.low:g} to {key.high:g})"
    return rule + f"; not asked = {key.low:g}" * bool(item.asked_if)


def blank_rule(form: ScaleForm) -> str:
    """How a short total is made from some of its items."""
    alike = all(len({(form.keys[n].low, form.keys[n].high) for n in line.weights}) < 2 for line in form.lines)
    filled = "the mean of the points of the person's other answers in that total"
    if not alike:
        filled = (
            "the same share of its range as the person's other answers in that total reach of theirs "
            "together, each counted from its lowest points"
        )
    return f"A blank takes {filled}. With under half of its items answered, there is no score."


def short_total(line: Line, names: Mapping[str, str] | None = None) -> str:
    """The sum, with its items under other `names` if given."""
    weights = {(names or {}).get(item, item): weight for item, weight in line.weights.items()}
    terms = (name if weight == 1 else f"{weight:g} × {name}" for name, weight in weights.items())
    return " + ".join(terms).replace("+ -", "− ")


def flag_rule(line: Line) -> str:
    """Who is flagged; empty if there is no cut-off."""
    if line.cut_off is None:
        return ""
    side = "more" if line.slope >= 0 else "less"
    short = f"A short total of {line.short_cut_off:g} or {side}"
    return f"{short} stands for a full one of {line.cut_off:g} or more."


def scale_name(data: ScaleData) -> str:
    """What forms stand in for, to follow "a short form for"."""
    names = list(data.scale.subscales)
    return data.target or ("the scale" if names == [WHOLE] else listing(names, 6))
