"""What forms can be for. To add a kind, write an `Outcome` in a file of its own and list it here."""

from mcbpso_jax.errors import InputError
from mcbpso_jax.outcomes.base import Outcome
from mcbpso_jax.outcomes.scale.outcome import SCALE
from mcbpso_jax.outcomes.screening.outcome import SCREENING

__all__ = ["OUTCOMES", "SCALE", "SCREENING", "Outcome", "get_outcome"]

OUTCOMES: dict[str, Outcome] = {outcome.settings.purpose: outcome for outcome in (SCREENING, SCALE)}


def get_outcome(purpose: str) -> Outcome:
    """The outcome that some settings or a record name as their `purpose`."""
    if purpose not in OUTCOMES:
        raise InputError(f"This version of mcbpso-jax knows no study of the kind {purpose!r}. Upgrade it.")
    return OUTCOMES[purpose]
