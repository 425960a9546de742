import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from mcbpso_jax.evaluation import measures
from mcbpso_jax.evaluation.assessment import assess
from mcbpso_jax.evaluation.chance import Shuffles
from mcbpso_jax.evaluation.held_out import People
from mcbpso_jax.evaluation.sampling import Sample
from mcbpso_jax.fitness.folds import assign_folds
from mcbpso_jax.forms.calibration import fit_calibration
from mcbpso_jax.metrics import partial_auc
from mcbpso_jax.outcomes.screening.cautions import warnings_for
from tests.references import logistic


def scored(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=rows).round(1)
    return rng.random(rows) < expit(1.5 * scores - 1), scores, rng.integers(1, 4, rows)


def assessed(sample, scores, flagged, subgroups=None):
    people = People(sample, np.zeros(len(scores), int), 0.8, 0, subgroups or {})
    measured = measures.measure(sample, scores, flagged, 0.8, scores > 1)
    return assess(people, measured, scores=scores, flagged=flagged, risk=expit(1.5 * scores - 1))


def test_measures_agree_with_scikit_learn_and_the_device():
    y, scores, weights = scored()
    flagged = scores > 0
    found = measures.measure(Sample(y, weights), scores, flagged, 0.8, flagged)
    assert found.pauc == pytest.approx(float(partial_auc(y, scores, 0.8, weights)), abs=1e-5)
    assert found.auc == pytest.approx(metrics.roc_auc_score(y, scores, sample_weight=weights))
    assert found.sensitivity == pytest.approx(metrics.recall_score(y, flagged, sample_weight=weights))
    assert found.specificity == pytest.approx(metrics.recall_score(~y, ~flagged, sample_weight=weights))
    assert found.ppv == pytest.approx(metrics.precision_score(y, flagged, sample_weight=weights))
    assert found.npv == pytest.approx(metrics.precision_score(~y, ~flagged, sample_weight=weights))


def test_integer_weights_give_the_metrics_of_repeated_rows():
    y, scores, weights = scored()
    weighted = assessed(Sample(y, weights), scores, scores > 0)
    scores = np.repeat(scores, weights)
    repeated = assessed(Sample(np.repeat(y, weights)), scores, scores > 0)
    for name in (
        "pauc",
        "auc",
        "sensitivity",
        "specificity",
        "ppv",
        "npv",
        "referred",
        "error",
        "prevalence",
    ):
        assert getattr(weighted, name) == pytest.approx(getattr(repeated, name))
    for name in ("slope", "intercept", "observed_over_expected"):
        assert getattr(weighted.calibration, name) == pytest.approx(
            getattr(repeated.calibration, name), abs=1e-4
        )


def test_intervals_cover_the_truth():
    y, scores, _ = scored(200_000, seed=1)
    truth = {"pauc": measures.pauc(y, scores, np.ones(len(y)), 0.8), "sensitivity": np.mean(scores[y] > 0)}
    covered = []
    for seed in range(150):
        y, scores, _ = scored(200, seed)
        ends = measures.measure(Sample(y, seed=seed), scores, scores > 0, 0.8, scores > 1).intervals
        covered.append([ends[name][0] <= value <= ends[name][1] for name, value in truth.items()])
    assert all(0.89 <= share <= 0.995 for share in np.mean(covered, axis=0))


def test_intervals_respect_clusters_and_strata():
    cluster = np.repeat(np.arange(40), 20)
    hits, everyone = cluster < 20, np.ones(800, bool)

    def width(**design):
        return np.ptp(Sample(hits, **design).share(hits, everyone)[1])

    assert width(groups=cluster) > 4 * width()
    # Strata that explain the differences between clusters take that variance away again.
    assert width(groups=cluster, strata=cluster // 2) < 1.2 * width()


def test_a_subgroup_that_misses_the_floor_is_named():
    y, scores, _ = scored()
    side = np.where(np.arange(600) < 300, "east", "west")
    found = assessed(Sample(y), scores, scores > np.where(side == "east", -2, 1), {"side": side})
    assert [group.misses_floor for group in found.subgroups] == [False, True]
    assert any("side is west" in note.text for note in warnings_for(found, 0.8))


def test_calibration_is_a_logistic_fit_that_never_slopes_down():
    y, scores, weights = scored()
    reference = logistic(C=1e9).fit(scores[:, None], y, sample_weight=weights)
    fitted = fit_calibration(scores, y, weights)
    assert (fitted.intercept, fitted.slope) == pytest.approx(
        (*reference.intercept_, *reference.coef_[0]), abs=0.01
    )
    reversed_ = fit_calibration(-scores, y, None)
    assert reversed_.slope > 0
    assert reversed_(-scores).mean() == pytest.approx(y.mean(), abs=1e-4)


def test_folds_spread_cases_and_keep_groups_whole():
    y, _, _ = scored()
    assert np.ptp(np.bincount(assign_folds(y, None, 5, 0)[y])) <= 1
    groups = np.arange(600) // 7
    folds = assign_folds(y, groups, 5, 0)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert np.ptp(np.bincount(folds[y])) <= 2


def test_copies_of_people_do_not_make_noise_significant():
    found = {"rows": [], "people": []}
    for seed in range(30):
        rng = np.random.default_rng(seed)
        y, scores, person = (
            np.repeat(a, 8) for a in (rng.random(60) < 0.4, rng.normal(size=60), np.arange(60))
        )
        for name, groups in (("rows", None), ("people", person)):
            shuffles = Shuffles(Sample(y, groups=groups), np.zeros(len(y), int), 0)
            found[name].append(shuffles.p_value(scores, 0.8) < 0.05)
    assert sum(found["people"]) <= 3 < sum(found["rows"])
