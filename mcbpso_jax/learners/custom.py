"""A learner of your own: any JAX model, trained by any Optax optimiser."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, PRNGKeyArray


@runtime_checkable
class Learner(Protocol):
    """What a search needs of a learner. It must be hashable, and both methods must work under `jit`.

    `X` is padded with columns of zeros and with rows of weight 0, which must change nothing. Pass an
    instance as `learner` to `MCBPSOSelector`, `make_fitness` or `score_subsets`.
    """

    def train(self, X: Float[Array, "rows width"], y: Bool[Array, " rows"], weights: Array) -> Any:
        """The fitted parameters, a pytree of arrays."""

    def score(self, params: Any, X: Float[Array, "rows width"]) -> Float[Array, " rows"]:
        """Scores from 0 to 1. Higher means "case"."""


@dataclass(frozen=True)
class OptaxLearner:
    """A `Learner` made of any JAX model and any Optax optimiser.

    It minimises (Σ wᵢ loss(apply(params, xᵢ), yᵢ) + penalty(params)) / Σ wᵢ by full-batch steps:

        linear = OptaxLearner(lambda key, width: jnp.zeros(width), lambda w, X: X @ w, optax.adam(0.1))
        MCBPSOSelector(method="paper", learner=linear)

    Attributes:
        init: (key, width) -> the first parameters, any pytree.
        apply: (params, X) -> logits (rows,).
        optimizer: any Optax optimiser, including those with a line search such as `optax.lbfgs()`.
        steps: how many updates to make.
        loss: (logits, outcomes as 0.0 and 1.0) -> a loss per row. By default the log-loss.
        penalty: params -> a scalar.
        seed: of the key that `init` gets.
    """

    init: Callable[[PRNGKeyArray, int], Any]
    apply: Callable[[Any, Array], Array]
    optimizer: Any
    steps: int = 100
    loss: Callable[[Array, Array], Array] | None = None
    penalty: Callable[[Any], Array] | None = None
    seed: int = 0

    def train(self, X: Float[Array, "rows width"], y: Bool[Array, " rows"], weights: Array) -> Any:
        """The parameters after the last step."""
        import optax  # A search with the built-in learners should not wait for this import.

        loss = self.loss or optax.losses.sigmoid_binary_cross_entropy
        optimizer = optax.with_extra_args_support(self.optimizer)

        def objective(params: Any) -> Array:
            total = jnp.sum(weights * loss(self.apply(params, X), y.astype(jnp.float32)))
            return (total + (self.penalty(params) if self.penalty else 0)) / weights.sum()

        def step(_: Array, carry: tuple) -> tuple:
            params, state = carry
            value, grad = jax.value_and_grad(objective)(params)
            updates, state = optimizer.update(grad, state, params, value=value, grad=grad, value_fn=objective)
            return optax.apply_updates(params, updates), state

        first = self.init(jax.random.key(self.seed), X.shape[1])
        return lax.fori_loop(0, self.steps, step, (first, optimizer.init(first)))[0]

    def score(self, params: Any, X: Float[Array, "rows width"]) -> Float[Array, " rows"]:
        """The sigmoid of the model's logits."""
        return lax.logistic(self.apply(params, X))
