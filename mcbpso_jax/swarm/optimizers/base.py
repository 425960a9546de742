"""What an optimiser is, and the one place where a user's own is checked and given the defaults."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from inspect import signature
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from mcbpso_jax.errors import InputError
from mcbpso_jax.hardware.programs import Opaque, unwrapped, wrapped
from mcbpso_jax.swarm.archive import Archive
from mcbpso_jax.swarm.limits import Limits

Masks = Bool[Array, "particles items"]
Losses = Float[Array, "particles objectives"]

OPENING_ROUNDS = 64
SIGNATURES = {
    "init": "init(key, limits, n_particles, n_objectives) -> state",
    "ask": "ask(key, state, archive, limits) -> (masks, state)",
    "tell": "tell(state, masks, losses) -> state",
}


class Optimizer(ABC):
    """Proposes masks, and is told their losses. The driver repairs, scores, remembers and archives them.

    Any object with `init`, `ask` and `tell` is an optimiser, and gets the defaults below for whatever else it
    lacks. Its methods must work under `jit`, and its state is any pytree of arrays that keeps its shapes and
    types. Make the optimiser a pytree too, and changing one of its constants compiles nothing:

        class Coins(NamedTuple):
            chance: float = 0.1

            def init(self, key, limits, n_particles, n_objectives):
                return jnp.zeros((n_particles, len(limits.allowed)), bool)

            def ask(self, key, state, archive, limits):
                return jax.random.bernoulli(key, self.chance, state.shape), state

            def tell(self, state, masks, losses):
                return masks

    Attributes:
        title: names a built-in one in the methods paragraph.
        usual_particles: its size in a comparison.
        keeps_lengths: whether the archive keeps the best subset of each length, even a dominated one.
        uses_hint: whether it has `bases`. Given a hint, `ask` then gets a fifth argument, the pair of those
            masks and their marginal gains.
        opening_rounds: the most rounds for which `opening` counts: 64 if it has that method.
    """

    title: ClassVar[str]
    usual_particles: ClassVar[int] = 64
    keeps_lengths: ClassVar[bool] = False
    uses_hint: ClassVar[bool] = False
    opening_rounds: ClassVar[int] = 0

    @abstractmethod
    def init(self, key: PRNGKeyArray, limits: Limits, n_particles: int, n_objectives: int) -> Any:
        """The state before any mask is scored. Masks have `len(limits.allowed)` bits."""

    @abstractmethod
    def ask(self, key: PRNGKeyArray, state: Any, archive: Archive, limits: Limits) -> tuple[Masks, Any]:
        """A mask for each particle, within the limits or not, and the state to give to `tell`."""

    @abstractmethod
    def tell(self, state: Any, masks: Masks, losses: Losses) -> Any:
        """Take in the masks that were scored in place of those asked for. A failure's losses are infinite."""

    def keep(self, state: Any) -> Array | None:
        """For each mask just asked for, an item that repair is to drop last. By default there is none."""
        return None

    def bases(self, key: PRNGKeyArray, state: Any, archive: Archive, limits: Limits) -> Array | None:
        """The few masks whose marginal gains the next `ask` wants, if it `uses_hint`."""
        return None

    def opening(self, state: Any) -> Array | bool:
        """Just after `ask`, whether this round is an opening, which does not count as an iteration."""
        return False

    def lasting(self, rounds: int) -> "Optimizer":
        """The optimiser for a search of this length. Only one that follows a schedule differs."""
        return self

    def on_partition(self) -> "Optimizer | None":
        """The optimiser to run on each of the fitness's row partitions. By default they are not used."""
        return None

    def bests(self, state: Any) -> Array | None:
        """The masks that a search of a partition adds to the pool beside its front. By default none."""
        return None


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class OwnOptimizer(Optimizer):
    """A user's object as an `Optimizer`. Its checks run while a search is traced, and cost nothing after."""

    given: Any

    def __getattribute__(self, name: str) -> Any:
        """What is optional and needs no check comes from the user's object, if that has it."""
        if name in ("usual_particles", "keeps_lengths", "keep", "bases", "opening", "bests"):
            return getattr(unwrapped(self.given), name, super().__getattribute__(name))
        return super().__getattribute__(name)

    @property
    def uses_hint(self) -> bool:  # type: ignore[override]
        return self._overrides("bases")

    @property
    def opening_rounds(self) -> int:  # type: ignore[override]
        return OPENING_ROUNDS * self._overrides("opening")

    def init(self, key: PRNGKeyArray, limits: Limits, n_particles: int, n_objectives: int) -> Any:
        return self._invoke("init", key, limits, n_particles, n_objectives)

    def ask(
        self, key: PRNGKeyArray, state: Any, archive: Archive, limits: Limits, *hinted: Any
    ) -> tuple[Any, Any]:
        answer, n_items = self._invoke("ask", key, state, archive, limits, *hinted), len(limits.allowed)
        if not (isinstance(answer, tuple) and len(answer) == 2 and hasattr(answer[0], "shape")):
            raise InputError(
                f"ask must return a pair: bool masks of shape (particles, {n_items}), and the state."
            )
        if answer[0].ndim != 2 or answer[0].shape[1] != n_items:
            raise InputError(
                f"ask returned the shape {answer[0].shape}, not (particles, {n_items}). Masks have "
                "len(limits.allowed) bits, of which any after limits.n_items are padding."
            )
        return answer

    def tell(self, state: Any, masks: Masks, losses: Losses) -> Any:
        return self._invoke("tell", state, masks, losses)

    def lasting(self, rounds: int) -> Optimizer:
        return self._variant("lasting", rounds) if self._overrides("lasting") else self

    def on_partition(self) -> Optimizer | None:
        return self._variant("on_partition") if self._overrides("on_partition") else None

    def _overrides(self, name: str) -> bool:
        method = getattr(unwrapped(self.given), name, None)
        return method is not None and getattr(method, "__func__", None) is not getattr(Optimizer, name)

    def _variant(self, name: str, *arguments: Any) -> Optimizer:
        """The optimiser that a method returns. Equal calls give equal ones, which share a compilation."""
        variant = getattr(unwrapped(self.given), name)(*arguments)
        if isinstance(self.given, Opaque):
            return OwnOptimizer(Opaque(variant, (self.given.identity, name, arguments)))
        return OwnOptimizer(wrapped(variant))

    def _invoke(self, name: str, *arguments: Any) -> Any:
        given = unwrapped(self.given)
        method, whose = getattr(given, name), f"{type(given).__name__}.{name}"
        try:
            signature(method).bind(*arguments)
        except TypeError:
            raise InputError(f"{whose} takes other arguments than {SIGNATURES[name]}.") from None
        try:
            return method(*arguments)
        except jax.errors.JAXTypeError as error:
            raise InputError(
                f"{whose} cannot be traced by JAX. Use jax.numpy and jax.random on its arguments, and "
                "jnp.where in place of if."
            ) from error


def as_arrays(state: Any, source: str) -> Any:
    """A state whose leaves are arrays. A loop needs its types to last, so weak ones are settled here."""
    try:
        return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.asarray(leaf).dtype), state)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{source} must return a state of arrays, alone or in tuples, dicts or NamedTuples. {error}"
        ) from error


def check_layout(state: Any, first: Any) -> None:
    """Refuse a state that, after a round, is not built like the one that `init` gave."""
    now, before = (jax.tree.map(lambda a: f"{a.dtype}{list(a.shape)}", one) for one in (state, first))
    if now != before:
        raise InputError(
            f"The state must keep its shapes and types: init gave {before}, and after ask and tell it is "
            f"{now}."
        )
