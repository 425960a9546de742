"""A study with the user's own learner is saved without its code, and takes that again on loading."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from mcbpso_jax import InputError, Settings, evaluate, export_form, load_result, run_study
from mcbpso_jax.learners import OptaxLearner
from mcbpso_jax.learners.models import CustomModel, load_model
from mcbpso_jax.survey import load_survey
from tests.surveys import SAVED, make_table

TABLE = make_table(200)


def network(hidden=4, bend=jnp.tanh):
    return OptaxLearner(
        init=lambda key, width: {
            "in": jax.random.normal(key, (width, hidden)) / 3,
            "out": [jnp.ones(hidden)],
        },
        apply=lambda params, X: bend(X @ params["in"]) @ params["out"][0],
        optimizer=optax.adam(0.1),
        steps=10,
    )


CASES = {
    "jax": (
        network,
        [network(5), network(bend=jax.nn.relu), replace(network(), init=lambda *_: 1 / 0), "svm"],
    ),
    "scikit-learn": (lambda: ExtraTreesClassifier(3), [ExtraTreesClassifier(4), network()]),
}


@pytest.fixture(scope="module", params=list(CASES))
def saved(request, tmp_path_factory):
    make, others = CASES[request.param]
    effort = {"n_particles": 4, "n_iterations": 1, "max_items": 2, "outer_folds": 0, "smote": "off"}
    result = run_study(
        load_survey(TABLE, "decay"), Settings(method="paper", learner=make(), seed=5, **effort)
    )
    result.save(folder := tmp_path_factory.mktemp("own"))
    assert ("holds_rows" in [note.kind for note in result.contents.warnings]) == (request.param != "jax")
    return result, folder, make, others


def test_with_its_learner_a_result_scores_and_fits_as_before(saved):
    result, folder, make, _ = saved
    loaded = load_result(folder, learner=make())
    assert loaded.record == result.record
    assert evaluate(loaded, TABLE, result.form().items) == "E1"
    for name, same in [*zip(result.forms, result.forms, strict=True), ("E1", None)]:
        pd.testing.assert_frame_equal(loaded.predict(TABLE, name), result.predict(TABLE, same))


def test_without_it_the_result_opens_exports_and_saves_but_does_not_score(saved, tmp_path, mcbpso):
    result, folder, make, _ = saved
    loaded = load_result(folder)
    pd.testing.assert_frame_equal(loaded.front, result.front)
    for use in (lambda: loaded.predict(TABLE), lambda: evaluate(loaded, TABLE, ["pain"])):
        with pytest.raises(InputError, match=r"load_result\(directory, learner=...\)"):
            use()
    assert len(loaded.predict(TABLE, export_form(loaded, TABLE, tmp_path / "cards").form)) == len(TABLE)
    loaded.save(tmp_path)
    assert mcbpso(f"report {tmp_path}")[0] == 0
    assert "a learner of your own" in (tmp_path / "report.html").read_text("utf-8")
    pd.testing.assert_frame_equal(load_result(tmp_path, make()).predict(TABLE), result.predict(TABLE))


def test_another_learner_is_refused(saved):
    _, folder, make, others = saved
    for other in others:
        with pytest.raises(InputError, match="is not the learner that the result was saved with"):
            load_result(folder, learner=other)
    with pytest.raises(InputError, match="used no learner of your own"):
        load_result(SAVED / "format-1" / "paper", learner=make())


@dataclass(frozen=True)
class Memory:
    """Keeps its training rows, in a type that NumPy lacks."""

    def train(self, X, y, weights):
        return (X * y[:, None]).astype(jnp.bfloat16)

    def score(self, params, X):
        return jax.nn.sigmoid(X @ jnp.asarray(params, jnp.float32).mean(axis=0))


def test_parameters_that_grow_with_the_rows_are_saved_and_said_to_hold_them(tmp_path):
    X = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
    model = CustomModel(Memory(), Memory().train(jnp.asarray(X), X[:, 0] > 0, None), 3)
    np.savez(tmp_path / "model.npz", allow_pickle=False, **model.arrays())
    with np.load(tmp_path / "model.npz") as arrays:
        np.testing.assert_array_equal(load_model(model.kind, arrays, Memory()).score(X), model.score(X))
    assert model.holds_rows
