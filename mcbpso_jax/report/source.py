"""What a figure or a text is drawn from: a result, or a fitted estimator that holds one."""

from typing import Protocol

from mcbpso_jax.errors import InputError
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.outcomes.screening.outcome import screening_only


class Fitted(Protocol):
    """A fitted selector."""

    result_: Findings


type Source = Findings | Fitted


def result_of(source: Source) -> Findings:
    """The result itself, or that of a fitted selector."""
    result = getattr(source, "result_", source)
    if not isinstance(result, Findings):
        raise InputError(
            f"This needs a fitted selector or a result, not a {type(source).__name__} without one. "
            "Open a result's folder with `load_result`."
        )
    return result


def screening_result(source: Source) -> Findings:
    """`result_of`, for what can be drawn of a screening study alone."""
    result = result_of(source)
    screening_only(result, "This figure or equation")
    return result


def held_out[T](part: T | None) -> T:
    """A part of the record that only outer folds can fill."""
    if part is None:
        raise InputError("This figure shows held-out rows, and the study ran without outer folds.")
    return part
