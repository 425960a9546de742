"""One seed gives one front and one estimate. To alter these on purpose: python -m tests.study.test_pinned"""

import json
from pathlib import Path

import pytest

from mcbpso_jax import Settings, load_survey, run_study
from mcbpso_jax.survey import Reading
from tests.scales import conftest as scales
from tests.surveys import CODEBOOK, QUICK, make_table

PINNED = Path(__file__).with_name("pinned.json")
METHODS = ("guided", "paper", "multiswarm", "scale")


def observe(method):
    if method == "scale":
        result, new = scales.study(scales.make_table(), outer_folds=3), scales.make_table(8, seed=1)
        measures = ("correlation", "lowest")
    else:
        survey, new = load_survey(make_table(), "decay", Reading(codebook=CODEBOOK)), make_table(8, seed=1)
        result = run_study(survey, Settings(method=method, max_items=3, outer_folds=3, seed=3, **QUICK))
        measures = ("pauc", "auc", "sensitivity", "specificity")
    front = result.record["front"]
    return {
        "items": [" ".join(member["items"]) for member in front],
        "recommended": result.recommended,
        "search_scores": [value for member in front for value in member["search_scores"].values()],
        "scores": result.form().predict(new).table["score"].tolist(),
        "estimate": [result.estimate[name] for name in measures] + result.estimate["intervals"][measures[0]],
    }


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_gives_the_pinned_front_scores_and_estimate(method):
    found, pinned = observe(method), json.loads(PINNED.read_text())[method]
    assert (found["items"], found["recommended"]) == (pinned["items"], pinned["recommended"])
    assert found["search_scores"] == pytest.approx(pinned["search_scores"], abs=1e-3)
    assert found["scores"] == pytest.approx(pinned["scores"], abs=1e-3)
    # On another processor a near tie may fall the other way, and move one person's verdict.
    assert found["estimate"] == pytest.approx(pinned["estimate"], abs=0.01)


if __name__ == "__main__":
    PINNED.write_text(json.dumps({method: observe(method) for method in METHODS}, indent=1) + "\n")
