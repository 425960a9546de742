"""Xiong and Liu's Figures 6 to 8, drawn from lists of what `paper_one.study` returns."""

import numpy as np
from matplotlib import pyplot
from matplotlib.ticker import MaxNLocator

from mcbpso_jax.methods.front import non_dominated
from mcbpso_jax.report.charts.chart import AMBER, INK, MUTED, TEAL
from mcbpso_jax.report.charts.mpl import drawing

LEARNERS = {"super": "Super Learner", "logistic": "Logistic", "svm": "SVM", "knn": "KNN"}
STYLES = [
    {"color": c, "marker": m} for c, m in zip((TEAL, AMBER, INK, "#9a6fb0", "#6aa84f"), "os^Dv", strict=True)
]
GUIDE = {"color": MUTED, "linestyle": ":", "linewidth": 1}


def _legend(figure, ax):
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=6, fontsize=9, frameon=False
    )
    return figure


def figure_6(studies):
    """The front's mean search scores in each iteration, averaged over runs, for each size of swarm."""
    figure, axes = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    panels = (("redundancy", "Mean redundancy, bits"), ("pauc", "Mean search pAUC (optimistic)"))
    for ax, (measure, label) in zip(axes, panels, strict=True):
        with drawing(ax, "Iteration", label):
            for study, style in zip(studies, STYLES, strict=False):
                means = np.mean([[step[measure] for step in run["iterations"]] for run in study["runs"]], 0)
                ax.plot(
                    np.arange(len(means)) + 1,
                    means,
                    color=style["color"],
                    label=f"{study['particles']} particles",
                )
            ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes[0].set_ylim(bottom=0)
    axes[1].axhline(0.07, **GUIDE, label="Paper, 30 particles")
    return _legend(figure, axes[1])


def figure_7(studies):
    """The least redundancy and the greatest pAUC of each run's front, on its held-out rows."""
    figure, axes = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    panels = (("redundancy", min, "Least held-out redundancy, bits"), ("pauc", max, "Greatest held-out pAUC"))
    runs = np.arange(len(studies[0]["runs"])) + 1
    shifts = 0.13 * (np.arange(len(studies)) - (len(studies) - 1) / 2)
    for ax, (measure, pick, label) in zip(axes, panels, strict=True):
        with drawing(ax, "Run (outer fold)", label):
            for study, style, shift in zip(studies, STYLES, shifts, strict=False):
                values = [pick(form[measure] for form in run["front"]) for run in study["runs"]]
                ax.plot(runs + shift, values, ls="", clip_on=False, label=LEARNERS[study["learner"]], **style)
            ax.set(xticks=runs, ylim=(0, max(ax.get_ylim()[1], 1 if measure == "redundancy" else 0)))
    return _legend(figure, axes[1])


def figure_8(studies):
    """Each run's forms on its held-out rows, with those that no other beats there joined.

    As in the paper, the pAUC is negated so that lower is better, and redundancy above 10 bits is left out.
    """
    count = len(studies[0]["runs"])
    figure, axes = pyplot.subplots(
        1, count, figsize=(min(3.6 * count, 12), 3.8), sharey=True, layout="constrained"
    )
    for number, ax in enumerate(axes):
        with drawing(ax, "Redundancy, bits", "" if number else "− held-out pAUC"):
            for study, style in zip(studies, STYLES, strict=False):
                points = np.array([[f["redundancy"], -f["pauc"]] for f in study["runs"][number]["front"]])
                points = points[points[:, 0] < 10]
                ax.plot(*points.T, ls="", alpha=0.3, **style)
                ax.plot(*points[non_dominated(points)].T, label=LEARNERS[study["learner"]], **style)
            ax.axhline(-studies[0]["runs"][number]["chance"], **GUIDE, label="Random scores, on average")
            ax.set_title(f"Run {number + 1}", fontsize=10)
    return _legend(figure, axes[0])
