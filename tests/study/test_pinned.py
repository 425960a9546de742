"""One seed gives one front. To alter these on purpose: python -m tests.study.test_pinned"""

import json
from pathlib import Path

import pytest

from mcbpso_jax import Settings, run_study
from mcbpso_jax.survey import Reading, load_survey
from tests.surveys import CODEBOOK, QUICK, make_table

PINNED = Path(__file__).with_name("pinned.json")


def observe(method):
    survey = load_survey(make_table(), "decay", Reading(codebook=CODEBOOK))
    result = run_study(survey, Settings(method=method, max_items=3, outer_folds=0, seed=3, **QUICK))
    front = result.record["front"]
    return {
        "items": [" ".join(member["items"]) for member in front],
        "recommended": result.recommended,
        "search_scores": [value for member in front for value in member["search_scores"].values()],
        "scores": result.form().predict(make_table(8, seed=1)).table["score"].tolist(),
    }


@pytest.mark.parametrize("method", ["guided", "paper", "multiswarm"])
def test_a_seed_gives_the_pinned_front_and_scores(method):
    found, pinned = observe(method), json.loads(PINNED.read_text())[method]
    assert (found["items"], found["recommended"]) == (pinned["items"], pinned["recommended"])
    assert found["search_scores"] == pytest.approx(pinned["search_scores"], abs=1e-3)
    assert found["scores"] == pytest.approx(pinned["scores"], abs=1e-3)


if __name__ == "__main__":
    observed = {method: observe(method) for method in ("guided", "paper", "multiswarm")}
    PINNED.write_text(json.dumps(observed, indent=1) + "\n")
