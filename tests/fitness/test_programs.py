"""The programs that a study would run on an accelerator, as `benchmarks.gpu --compile-only` has them."""

import jax
import numpy as np
import pandas as pd
import pytest
from jax.extend.core import subjaxprs

from benchmarks import gpu_programs
from mcbpso_jax import Settings
from mcbpso_jax.survey import survey_from_arrays


def factorised(jaxpr):
    """The sizes of the Cholesky factors that a program takes whatever happens, and of those in branches."""
    always, branched = set(), set()
    for step in jaxpr.eqns:
        if step.primitive.name == "cholesky":
            always.add(step.invars[0].aval.shape[-1])
        for inner in subjaxprs(jaxpr.replace(eqns=[step])):
            sure, perhaps = factorised(inner)
            (branched if step.primitive.name == "cond" else always).update(sure)
            branched |= perhaps
    return always, branched


@pytest.mark.slow
@pytest.mark.parametrize(("method", "options"), [("guided", {}), ("paper", {"learner": "logistic"})])
def test_a_studys_searches_are_one_program_that_factorises_at_one_width(method, options):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 60))).add_prefix("q")
    survey = survey_from_arrays(X, X["q0"] + rng.normal(size=200) > 0.5)
    settings = Settings(
        method=method, max_items=55, n_particles=128, n_iterations=2, outer_folds=2, **options
    )
    found = gpu_programs.of_study(survey, settings)
    assert jax.default_backend() == "cpu"
    [searches] = [program for program in found if program.name.startswith("`advance`")]
    assert searches.name == "`advance`, 3 searches"
    always, branched = factorised(searches.traced().jaxpr.jaxpr)
    assert len(always) <= 1 < len(branched)
    for program in found:
        assert "callback" not in program.traced().lower(lowering_platforms=("cuda",)).as_text()
