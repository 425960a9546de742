"""The figures on Matplotlib axes. Matplotlib is slow to import, so that waits until one is drawn.

A figure with a `form` shows the recommended form by default.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mcbpso_jax.errors import InputError
from mcbpso_jax.evaluation.figures import Assessment
from mcbpso_jax.report.charts import curves, scales, search, tradeoffs
from mcbpso_jax.report.charts.chart import Chart
from mcbpso_jax.report.source import Source, estimate_of, held_out, result_of, screening_result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_length(source: Source, ax: Axes | None = None, *, measure: str | None = None) -> Axes:
    """Held-out performance against the number of questions, with 95% intervals.

    Args:
        measure: pauc (the default), auc, sensitivity, specificity, ppv, npv, referred or error. A scale's
            forms have only their correlation.
    """
    return _draw(_performance(source, "length", measure), ax)


def plot_cost(source: Source, ax: Axes | None = None, *, measure: str | None = None) -> Axes:
    """Held-out performance against cost, with 95% intervals. `measure` is as in `plot_length`."""
    return _draw(_performance(source, "cost", measure), ax)


def plot_front(source: Source, ax: Axes | None = None, *, against: str | None = None) -> Axes:
    """The search's own scores of its forms. They are optimistic, and the axis says so.

    Args:
        against: "items", "redundancy", "cost" or another objective. Default: cost if any, else the first.
    """
    return _draw(tradeoffs.front(screening_result(source).contents, against), ax)


def plot_roc(source: Source, ax: Axes | None = None, *, form: str | None = None) -> Axes:
    """The ROC curve, with the sensitivity band shaded. The darker part of the band is the partial AUC."""
    return _draw(
        curves.roc(_estimate(source, form), screening_result(source).contents.settings.min_sensitivity), ax
    )


def plot_calibration(source: Source, ax: Axes | None = None, *, form: str | None = None) -> Axes:
    """The share of cases against the predicted risk, in groups of similar risk, with 95% intervals."""
    return _draw(curves.calibration(_estimate(source, form)), ax)


def plot_decision_curve(source: Source, ax: Axes | None = None, *, form: str | None = None) -> Axes:
    """Net benefit against the risk at which a referral is worth making."""
    return _draw(curves.decision_curve(_estimate(source, form)), ax)


def plot_subgroups(
    source: Source, ax: Axes | None = None, *, form: str | None = None, measure: str = "sensitivity"
) -> Axes:
    """Sensitivity, specificity or the share referred in each subgroup, with 95% intervals."""
    record = screening_result(source).contents
    floor = record.settings.min_sensitivity
    return _draw(curves.subgroups(_estimate(source, form), record.data.labels, floor, measure), ax)


def plot_stability(source: Source, ax: Axes | None = None, *, most: int = 20) -> Axes:
    """In how many outer folds each item was recommended: the form's own items, then others."""
    return _draw(search.stability(screening_result(source).contents, most), ax)


def plot_progress(source: Source, ax: Axes | None = None, *, objective: str | None = None) -> Axes:
    """The best search score so far, and how many subsets the search held. Default: the last objective.

    For independent swarms it is the mean of their best scores, each on its own partition.
    """
    return _draw(search.progress(screening_result(source).contents, objective), ax)


def plot_item_scores(source: Source, ax: Axes | None = None, *, most: int = 25) -> Axes:
    """The items that tell most about the outcome on their own, each marked with its rank score."""
    result = screening_result(source)
    return _draw(search.item_scores(result.contents, result.entry().items, most), ax)


def _performance(source: Source, burden: str, measure: str | None) -> Chart:
    result = result_of(source)
    chart: Any = {"screening": tradeoffs.performance, "scale": scales.performance}[result.contents.purpose]
    return chart(result.contents, burden, measure or result.outcome.shown_measures[0])


def _estimate(source: Source, form: str | None) -> Assessment:
    result = screening_result(source)
    held_out(result.contents.estimate)
    member = result.entry(form)
    if (estimate := estimate_of(result.contents, member)) is None:
        raise InputError(f"Form {member.id} has no curves of its own in this result.")
    return estimate


def _draw(chart: Chart, ax: Axes | None) -> Axes:
    from mcbpso_jax.report.charts.canvas import draw

    return draw(chart, ax)
